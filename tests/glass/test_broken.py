"""Spin glasses with broken symmetry: published values, formulas typed by hand, and exact ground states."""

import functools
import math
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize
from scipy.special import logsumexp

from replicalc import InvalidInput, solve, spin_glass

slow = pytest.mark.slow
glass = functools.cache(spin_glass)


def sk(ansatz):
    return glass("q^2/2", field="h", ansatz=ansatz)


def by_hand(overlaps, sizes, T, h):
    """Parisi's free energy with a few steps, on a grid of all fields."""
    nodes = np.linspace(-8.5, 8.5, 121)
    logs = -(nodes**2) / 2 - logsumexp(-(nodes**2) / 2)
    field = functools.reduce(np.add.outer, np.outer(np.sqrt(np.diff(overlaps, prepend=0.0)), nodes)) + h
    f = np.logaddexp(field / T, -field / T)
    for m in sizes[::-1]:
        f = logsumexp(m * f + logs, axis=-1) / m
    squares = np.diff(np.square([*overlaps, 1.0])) @ [*sizes, 1.0]
    return -T * np.exp(logs) @ f - (1 - overlaps[-1]) / (2 * T) + squares / (4 * T)


@pytest.mark.parametrize(
    ("ansatz", "T", "h", "expected"),
    [("1RSB", 0.3, 0.3, -0.8118127231), ("1RSB", 0.5, 0, -0.7912088427), ("2RSB", 0.5, 0, -0.7911821415)],
)
def test_sherrington_and_kirkpatricks_free_energy(ansatz, T, h, expected):
    point = sk(ansatz).solve(T=T, h=h)
    assert point.value == pytest.approx(expected, abs=1e-9)
    assert point.value == pytest.approx(by_hand(point.overlaps, point.parisi[:-1], T, h), abs=1e-11)
    assert max(point.uncertainty.values()) < 1e-8


@slow
def test_the_point_is_the_maximum_of_the_formula_typed_by_hand():
    point = sk("1RSB").solve(T=0.3, h=0.3)
    best = optimize.minimize(
        lambda at: -by_hand(at[:2], at[2:], 0.3, 0.3), [0.5, 0.85, 0.3], method="Nelder-Mead", tol=1e-13
    )
    assert [point["q0"], point["q1"], point["m"]] == pytest.approx(best.x, abs=1e-6)


@slow
@pytest.mark.parametrize("T", [0.99, 0.9, 0.5, 0.1, 0.01, 0])
def test_the_errors_hold_and_more_steps_are_never_worse(T):
    points = [sk(each).solve(T=T, h=0) for each in ("RS", "1RSB", "2RSB", "3RSB")]
    for fewer, more in zip(points, points[1:], strict=False):  # noqa: RUF007
        assert more.value >= fewer.value - more.uncertainty["value"] - fewer.uncertainty["value"]
    for steps, point in enumerate(points[1:], 1):
        finer, rough = (sk(f"{steps}RSB").solve(T=T, h=0, tol=each) for each in (1e-11, 1e-4))
        for one in (point, rough):
            for name in one.uncertainty.keys() & {"value", *finer.values}:
                if math.isfinite(one[name]):
                    assert abs(one[name] - finer[name]) <= one.uncertainty[name] + finer.uncertainty[name], (
                        name
                    )


def test_the_ground_state_with_one_step():
    point = sk("1RSB").solve(T=0, h=0)
    assert point.value == pytest.approx(-0.765259, abs=5e-7)
    assert (point["q1"], point["m"], point.parisi) == (1, 0, (point["c"], math.inf))


@slow
def test_the_ground_state_with_full_breaking():
    """Oppermann, Schmidt and Sherrington's value."""
    assert sk("2RSB").solve(T=0, h=0).value == pytest.approx(-0.76361, abs=5e-6)
    point = sk("full").solve(T=0, h=0)
    assert abs(point.value + 0.7631667265) <= point.uncertainty["value"] < 1e-5


@slow
def test_full_breaking_has_the_susceptibility_1():
    point = sk("full").solve(T=0.5, h=0)
    assert abs(point["q"] - 0.5) <= point.uncertainty["q"]
    assert abs(point["q"] - 0.5) < 2e-5
    assert any("was not reached" in each for each in point.notes)
    assert point["q0"] <= point.uncertainty["q0"]
    assert len(point.plot().axes) == 2


@pytest.mark.parametrize(
    "spins", ["spherical", *(pytest.param(each, marks=slow) for each in ("binary", (0, 1), (-1, 0, 1)))]
)
def test_the_ground_state_is_the_limit_of_low_temperatures(spins):
    model = glass("q^2/2 + q^4", spins, field=0.1, ansatz="1RSB")
    cold, low, lower = (model.solve(T=each) for each in (0, 0.002, 0.001))
    # The sphere's entropy adds T ln T.
    first, second = (
        each.value + each["T"] * math.log(each["T"]) / 2 * (spins == "spherical") for each in (low, lower)
    )
    assert 2 * second - first == pytest.approx(cold.value, abs=1e-5)
    assert lower["m"] / 0.001 == pytest.approx(cold["c"], rel=0.02)


def test_three_spins_live_on_the_edge_q0_0():
    binary, sphere = (
        glass("q^3/2", ansatz="1RSB").solve(T=0.5),
        glass("q^3/2", "spherical", ansatz="1RSB").solve(T=0.4),
    )
    assert (binary.value, sphere.value) == pytest.approx((-0.8231361420, -0.5817547444), abs=1e-10)
    assert (sphere["q0"], sphere["q1"], sphere["m"]) == pytest.approx((0, 0.779614, 0.513630), abs=5e-7)
    assert binary.edges == sphere.edges == ("q0",)


@slow
def test_many_spins_in_a_coupling_tend_to_the_random_energy_model():
    model = glass("q^20/2", ansatz="2RSB")
    assert model.solve(T=1).value == pytest.approx(-math.log(2) - 1 / 4, abs=1e-12)
    for T in (0.3, 0):
        point = model.solve(T=T)
        assert (point["q0"], point.value) == (0, pytest.approx(-math.sqrt(math.log(2)), abs=1e-6))


@slow
@pytest.mark.parametrize("T", [0, 0.001])
def test_a_faint_step_close_to_the_norm_is_found(T):
    one, two = (glass("q^5/2", ansatz=each).solve(T=T) for each in ("1RSB", "2RSB"))
    assert one["replicon"] > 0
    assert 1e-6 < two.value - one.value < 1e-5


@slow
def test_a_kink_of_the_symmetric_theory_is_no_obstacle():
    point = glass("q^3/2", "spherical", ferromagnetic=0.7, ansatz="1RSB").solve(T=0.5)
    # On the sphere the magnetization is the field times (1 - q)/T.
    assert (point["q"], point.value) == pytest.approx((1 - 0.5 / 0.7, -0.49446082), abs=1e-8)


@slow
def test_breaking_that_is_too_faint_widens_the_uncertainty():
    for point in (sk("1RSB").solve(T=0, h=4), sk("1RSB").solve(T=0.99999, h=0)):
        assert "less here than can be resolved" in point.notes[0]
        assert 1e-6 < point.uncertainty["q0"] < 1e-4


@slow
@pytest.mark.parametrize("T", [0.95, 0.9, 0.3])
def test_the_errors_of_full_breaking_hold_on_the_sphere(T):
    point = glass("q^2/2 + 0.04*q^4", "spherical", ansatz="full").solve(T=T)
    assert abs(point["q"] - (1 - T)) <= point.uncertainty["q"] < 1e-4


@slow
def test_a_ground_state_has_a_module_of_its_own(tmp_path):
    path = spin_glass("q^2/2", temperature=0, ansatz="1RSB").write(tmp_path)
    assert runpy.run_path(str(path))["solve"]().value == sk("1RSB").solve(T=0, h=0).value


def test_what_gains_nothing_is_said():
    point = sk("2RSB").solve(T=1.5, h=0.1)
    assert (point.value, point["q0"], point["m1"]) == (sk("RS").solve(T=1.5, h=0.1).value, point["q2"], 1)
    assert "gains nothing" in point.notes[0]
    assert "Beyond 1 step" in glass("q^3/2", "spherical", ansatz="full").solve(T=0.4).notes[0]


@slow
def test_breaking_can_bring_a_magnetization_that_symmetry_lacks():
    symmetric, broken = (
        glass("q^2/2", ferromagnetic=1.1, ansatz=each).solve(T=0.3) for each in ("RS", "1RSB")
    )
    assert abs(symmetric["magnetization"]) < 1e-9
    # At the same field the model without that coupling has the same magnetization.
    M = broken["magnetization"]
    assert M > 0.2
    assert sk("1RSB").solve(T=0.3, h=1.1 * M).value + 1.1 * M**2 / 2 == pytest.approx(broken.value, abs=1e-10)


def test_full_breaking_has_no_expression(tmp_path):
    full = sk("full")
    for call in (lambda: full.expr, lambda: full.equations, lambda: full.write(tmp_path)):
        with pytest.raises(InvalidInput, match="2RSB"):
            call()
    assert "Parisi" in " ".join(each.text for each in full.steps)
    assert not list(tmp_path.iterdir())


def test_it_is_pickled_swept_drawn_and_written(tmp_path):
    model = pickle.loads(pickle.dumps(glass("q^3/2", "spherical", ansatz="1RSB")))
    table = solve.sweep(model.solve, T=[0.4, 0.5, 0.7], jobs=1)
    assert table["m"] == pytest.approx([0.513630, 0.736148, 1], abs=1e-6)
    assert "parisi" in table.to_csv().splitlines()[0]
    assert len(table.plot(y="parisi").axes[0].lines) == 3
    table.results[0].plot(tmp_path / "law.png")
    assert "from replicalc" not in (path := model.write(tmp_path)).read_text()
    assert runpy.run_path(str(path))["solve"](T=0.4).value == table["value"][0]


@slow
def test_exact_ground_states_tend_to_the_broken_estimate():
    study = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "ground_states.py"))
    rng = np.random.default_rng(1)
    limit, error = study["extrapolated"]({N: study["mean_energy"](N, 4000, rng) for N in (12, 16, 20)})
    # The exponent of the correction is a heuristic, which leaves about 0.01.
    assert (
        abs(limit - sk("2RSB").solve(T=0, h=0).value)
        < 3 * error + 0.01
        < abs(limit - sk("RS").solve(T=0, h=0).value)
    )
