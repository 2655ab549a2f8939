"""Stated models with broken symmetry: the solver's terms against the derived expression, and reference results."""

import functools
import math

import numpy as np
import pytest

from replicalc import NoSolution, NotConverged, solve, spin_glass, theory
from replicalc.parisi.terms import Terms
from replicalc.parisi.trials import Trial
from replicalc.solve.stationary.landscape import quietly

slow = pytest.mark.slow
NOISY = {"teacher": "normal", "label": "sign(z)*bernoulli(0.8, 1, -1)"}


@functools.cache
def errors(weights, ansatz="1RSB"):
    return theory(loss="errors", weights=weights, temperature="T", ansatz=ansatz)


@pytest.mark.parametrize(
    ("model", "parameters"),
    [
        (lambda: spin_glass("q^2/2 + q^3", "spherical", field=0.2, ansatz="1RSB"), {"T": 0.3}),
        *(
            pytest.param(*each, marks=slow)
            for each in [
                (
                    lambda: spin_glass("q^2/2", [-1, 0, 1], field="normal(0.1, 0.2)", ansatz="2RSB"),
                    {"T": 0.2},
                ),
                (
                    lambda: theory(
                        **NOISY, loss="errors", weights="spherical", temperature=0.1, ansatz="1RSB"
                    ),
                    {"alpha": 8},
                ),
                (
                    lambda: theory(loss="hinge", weights="binary", temperature=0.1, ansatz="2RSB"),
                    {"alpha": 2},
                ),
                (lambda: theory(loss="square", weights="binary", ansatz="1RSB"), {"alpha": 2}),
                (lambda: theory(**NOISY, loss="errors", weights="spherical", ansatz="1RSB"), {"alpha": 8}),
            ]
        ),
    ],
)
def test_the_pieces_add_up_to_the_derived_potential(model, parameters):
    """The expression with that many steps is evaluated as any typed one is, and is stationary at the point."""
    model = model()
    point = model.solve(**parameters)
    value, *gradient = model._code.landscape.at(
        {each.name: point[each] for each in model.unknowns} | parameters
    )
    assert value == pytest.approx(point.value, abs=1e-8)
    assert np.abs(gradient).max() < 1e-5


@pytest.mark.parametrize(
    ("model", "regime"),
    [
        ({"teacher": "normal", "loss": "hinge", "weights": "ternary", "temperature": 0.4}, "usual"),
        pytest.param({**NOISY, "loss": "errors", "weights": "binary"}, "usual", marks=slow),
        pytest.param({**NOISY, "loss": "errors", "weights": "binary"}, "frozen", marks=slow),
    ],
)
def test_the_derivatives_are_those_of_the_value(model, regime):
    pieces = theory(**model, ansatz="1RSB")._breaking().regimes[regime]
    count = 2 + pieces.is_cold

    def terms(at):
        others = dict(zip(pieces.unknowns, at[4 + count :], strict=True))
        return Terms(pieces, Trial(at[:4:2], np.exp(at[1:4:2])), at[4 : 4 + count], others, (2.0,), 3, {})

    place = np.array(
        [0.5, -1.0, 1.4, 0.0, *[0.8, 0.5, 0.4][:count], *np.linspace(0.2, 0.5, len(pieces.unknowns))]
    )
    with quietly():
        here, free = terms(place), [k for k in range(len(place)) if k != 3 or pieces.is_cold]
        for k in free:
            up, down = (terms(place + side * 1e-4 * np.eye(len(place))[k]) for side in (1, -1))
            assert here.gradient[k] == pytest.approx((up.value - down.value) / 2e-4, abs=1e-6)
            assert here.hessian[k, free] == pytest.approx(
                (up.gradient - down.gradient)[free] / 2e-4, abs=1e-5
            )


def test_the_spherical_perceptron_that_counts_errors():
    point = errors("spherical").solve(T=0.1, alpha=4)
    assert (point["q0"], point["q1"], point["m"]) == pytest.approx((0.752947, 0.967948, 0.363219), abs=5e-7)
    assert point["training_loss"] == pytest.approx(0.0984331, abs=5e-8)


@slow
def test_its_ground_state():
    assert errors("spherical").solve(T=0, alpha=3)["training_loss"] == pytest.approx(0.0390975325, abs=1e-10)
    energies = [
        errors("spherical", each).solve(T=0, alpha=3).value for each in ("RS", "1RSB", "2RSB", "3RSB")
    ]
    assert energies == sorted(set(energies))
    assert errors("spherical").solve(T=0, alpha=1.5)["chi"] == math.inf


@slow
def test_its_ground_states_cease_to_be_many_at_covers_load():
    (border,) = errors("spherical").transitions(T=0, alpha=(1.5, 2.5))
    assert border["alpha"] == pytest.approx(2, abs=1e-9)


@slow
def test_binary_weights_freeze():
    (onset,) = errors("binary").transitions(T=(0.15, 0.3), alpha=1)
    assert onset["T"] == pytest.approx(0.1871009, abs=5e-8)
    warm, cold = (errors("binary").solve(T=each, alpha=1) for each in (0.1, 0))
    assert (warm["q1"], warm.edges) == (1, ("q1",))
    assert (warm["m"], cold["c"]) == pytest.approx((0.1 / onset["T"], 1 / onset["T"]), abs=1e-8)
    assert (warm["training_loss"], cold.value) == pytest.approx((0.0262676797,) * 2, abs=1e-10)


@slow
def test_frozen_weights_are_the_edge_of_the_derived_potential():
    model = errors("binary")
    point, symmetric = model.solve(T=0.1, alpha=1), errors("binary", "RS")
    m, q0 = point["m"], point["q0"]
    shared = symmetric.solve(T=0.1 / m, alpha=1)["q_hat"] / m**2
    near = [
        model._code.landscape.at(
            {"q0": q0, "q1": 1 - rest, "m": m, "q0_hat": shared, "q1_hat": 100.0, "T": 0.1, "alpha": 1}
        )[0]
        for rest in (4e-10, 1e-10)
    ]
    # The distance falls like the root of 1 - q1.
    assert 2 * near[1] - near[0] == pytest.approx(point.value, abs=1e-6)


@pytest.mark.parametrize(
    ("model", "alpha"),
    [({"K": 1, "margin": -1}, 11.5), pytest.param({"K": math.inf, "activation": "relu"}, 2.55, marks=slow)],
)
def test_the_trees_solver_agrees(model, alpha):
    point, found = (
        theory(**model, ansatz="2RSB").solve(alpha=alpha),
        solve.gardner(**model, alpha=alpha, ansatz="2RSB"),
    )
    assert (
        abs(point.value - found.gardner_entropy)
        <= point.uncertainty["value"] + found.uncertainty["gardner_entropy"]
    )
    assert point.overlaps == pytest.approx(found.overlaps, abs=1e-6)


@slow
def test_the_capacity_parts_many_ground_states_from_one():
    load = solve.capacity(K=1, margin=-0.5, criterion="gardner", ansatz="1RSB").alpha
    stored, soft = (
        theory(margin=-0.5, ansatz="1RSB"),
        theory(loss="max(0, -0.5 - y*z)^2", weights="spherical", ansatz="1RSB"),
    )
    assert stored.solve(alpha=0.999 * load)["q1"] < 1
    with pytest.raises(NoSolution, match="lower load"):
        stored.solve(alpha=1.001 * load)
    assert soft.solve(alpha=0.999 * load).value == 0 < soft.solve(alpha=1.001 * load).value


@slow
def test_no_capacity_is_claimed_where_there_is_none():
    with pytest.raises(NotConverged, match="least that is resolved"):
        theory(K=math.inf, ansatz="1RSB").solve(alpha=12)


def test_a_convex_problem_stays_symmetric():
    model = {"teacher": "normal", "loss": "square", "penalty": "w^2"}
    point = theory(**model, ansatz="full").solve(alpha=2)
    assert (point.value, "convex" in point.notes[0]) == (theory(**model).solve(alpha=2).value, True)
