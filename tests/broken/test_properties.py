"""What must hold of broken symmetry at any margin, load and activation."""

import math
import subprocess
import sys

import numpy as np
import pytest

from overlap_maps import overlap_map
from replicalc import InvalidInput, NoSolution, NotConverged, solve
from replicalc.parisi.functional import Functional
from replicalc.parisi.trials import Trial
from replicalc.solve.broken import parisi
from replicalc.solve.broken.ascent import descend
from replicalc.solve.broken.openings import openings
from replicalc.solve.broken.parisi import symmetric

PERCEPTRON, SIGN, RELU = map(overlap_map, ("perceptron", "sign", "relu"))
slow = pytest.mark.slow


def solved(name, margin, steps, alpha=None, tol=None):
    if alpha is None:
        return parisi.capacity(overlap_map(name), margin, steps, tol)
    return parisi.entropy(overlap_map(name), margin, steps, alpha, tol)


def assert_bounds_hold(result, finer, names):
    for name in names:
        error = np.abs(np.nan_to_num(result[name]) - np.nan_to_num(finer[name])).max()
        assert error <= result["uncertainty"][name], name


def test_more_steps_give_a_lower_entropy():
    entropies = [parisi.entropy(SIGN, 0.0, steps, 5.0)["gardner_entropy"] for steps in (1, 2, 3, "full")]
    assert np.all(np.diff([solve.gardner(K=math.inf, alpha=5.0).gardner_entropy, *entropies]) < 0)


@pytest.mark.parametrize(("name", "margin"), [("perceptron", -3.0), pytest.param("abs", 3.0, marks=slow)])
def test_more_steps_give_a_lower_capacity(name, margin):
    loads = [solved(name, margin, steps)["alpha"] for steps in (1, 2, 3, "full")]
    assert np.all(np.diff(loads) < 0)


@pytest.mark.parametrize("name", ["sign", pytest.param("relu", marks=slow), pytest.param("erf", marks=slow)])
def test_breaking_sets_in_where_the_replicon_vanishes(name):
    onset = solve.capacity(K=math.inf, activation=name, criterion="at").alpha
    for steps in (1, 2, "full"):
        assert solved(name, 0.0, steps, onset * (1 - 1e-5)) is None
    # The gap opens in proportion to the distance, also where its gain is far below rounding.
    found = {distance: solved(name, 0.0, 1, onset * (1 + distance)) for distance in (1e-6, 1e-3)}
    slope = (found[1e-3]["q1"] - found[1e-3]["q0"]) / 1e-3
    nearest = found[1e-6]
    assert 0 < nearest["q1"] - nearest["q0"] < 1e-4
    assert nearest["q1"] - nearest["q0"] == pytest.approx(slope * 1e-6, abs=2 * nearest["uncertainty"]["q1"])
    assert nearest["m"] == pytest.approx(found[1e-3]["m"], abs=nearest["uncertainty"]["m"])
    expected = solve.gardner(K=math.inf, activation=name, alpha=onset * (1 + 1e-6)).gardner_entropy
    assert nearest["gardner_entropy"] == pytest.approx(expected, abs=1e-9)


def test_a_discontinuous_onset_is_found_while_the_symmetric_point_is_locally_stable():
    """A distant overlap enters with the weight 1 - m = 0, so m, continued to 1, marks the onset."""
    loads = np.array([1600.0, 1620.0, 1640.0])
    sizes = [parisi.entropy(PERCEPTRON, -3.0, 1, alpha)["m"] for alpha in loads]
    onset = np.polyval(np.polyfit(sizes, loads, 2), 1.0)
    assert parisi.entropy(PERCEPTRON, -3.0, 1, onset * (1 - 2e-4)) is None
    above = parisi.entropy(PERCEPTRON, -3.0, 1, onset * (1 + 2e-4))
    assert 0.99 < above["m"] < 1
    assert above["q1"] - above["q0"] > 0.8
    base = symmetric(Functional(PERCEPTRON, -3.0, onset * (1 + 2e-4)))
    assert [each.depth > 2 for each in openings(base)] == [True]


@pytest.mark.parametrize(("margin", "alpha"), [(0.0, None), (1.0, None), (0.0, 2 - 1e-7), (0.5, 1e-9)])
def test_a_convex_problem_stays_symmetric(margin, alpha):
    assert solved("perceptron", margin, 1, alpha) is None


def test_a_slightly_negative_margin_breaks_the_symmetry_at_the_capacity():
    found = parisi.capacity(PERCEPTRON, -0.03, 1)
    assert 0 < symmetric(Functional(PERCEPTRON, -0.03, None, 1.0)).load - found["alpha"] < 1e-4
    assert found["overlaps"] == (found["q0"], 1.0)
    assert (found["q1"], found["m"], found["parisi"][1]) == (1.0, 0.0, math.inf)


def test_an_even_activation_leaves_the_overlap_zero_only_where_that_gains():
    assert solved("x^2", 0.0, 1)["alpha"] == pytest.approx(3.3747, abs=5e-5)  # 3.3810 with q0 = 0
    assert solved("x^2", -3.0, 1)["q0"] == 0


def test_steps_that_gain_nothing_are_left_out():
    one, two = (parisi.entropy(PERCEPTRON, -3.0, steps, 2000.0) for steps in (1, 2))
    assert two["overlaps"] == one["overlaps"]
    assert "Beyond 1 step" in two["notes"][-1]


@pytest.mark.parametrize(("steps", "alpha"), [(1, 2.665), (2, 2.66), ("full", 2.652), (1, 1e300)])
def test_past_the_capacity_of_the_ansatz_there_is_no_solution(steps, alpha):
    with pytest.raises(NoSolution, match=r"capacity 2\.6"):
        parisi.entropy(RELU, 0.0, steps, alpha)


def test_the_symmetric_capacity_bounds_a_convex_problem():
    with pytest.raises(NoSolution, match="capacity 2 "):
        parisi.entropy(PERCEPTRON, 0.0, 1, 2.0)


def test_the_entropy_leads_into_the_capacity():
    limit = parisi.capacity(RELU, 0.0, 1)
    near = parisi.entropy(RELU, 0.0, 1, limit["alpha"] * (1 - 1e-6))
    assert near["q0"] == pytest.approx(limit["q0"], rel=1e-4)
    assert near["m"] / near["one_minus_q"] == pytest.approx(limit["parisi"][0], rel=1e-3)


def test_sign_units_have_no_capacity_with_finitely_many_steps():
    found = parisi.capacity(SIGN, 0.0, 3)
    assert found["alpha"] == math.inf
    assert "full" in found["notes"][0]
    assert parisi.entropy(SIGN, 0.0, 1, 10.0)["one_minus_q"] < 1e-10


@pytest.mark.parametrize(("margin", "steps"), [(0, 0), (0, 11), (0, 1.5), (0, "all"), (-6, 1), (math.nan, 1)])
def test_what_is_out_of_range_is_refused(margin, steps):
    with pytest.raises(InvalidInput, match="not covered"):
        parisi.capacity(RELU, margin, steps)


@pytest.mark.parametrize(
    "case", [("perceptron", -4.0, 1, None), ("erf", 0.3, 2, None), ("relu", 5.0, 1, 0.055)], ids=str
)
def test_the_bounds_hold_against_a_finer_resolution(case):
    result = solved(*case)
    assert not any("not reached" in note for note in result["notes"])
    assert_bounds_hold(result, solved(*case, tol=1e-11), result["uncertainty"])


def test_solving_imports_no_sympy():
    program = (
        "import sys; from replicalc.model.activations.covariance import covariance_of\n"
        "from replicalc.solve.broken import parisi\n"
        "parisi.capacity(covariance_of('relu'), 0.0, 1); assert 'sympy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@slow
@pytest.mark.parametrize(
    "case",
    [("sign", 0.0, "full", None), ("perceptron", -2.0, "full", None), ("relu", 0.0, "full", 2.6)],
    ids=str,
)
def test_the_bounds_of_full_breaking_hold_against_more_levels(case):
    rough, finer = solved(*case, tol=3e-3), solved(*case, tol=1e-5)
    assert len(finer["overlaps"]) > len(rough["overlaps"])
    assert_bounds_hold(rough, finer, rough["uncertainty"].keys() - {"overlaps", "parisi"})


@slow
def test_steep_units_approach_the_capacity_of_sign_units():
    """erf(x / sqrt(2 s)) at s = 1e-8 has a finite Q'(1), and so needs no cut-off."""
    assert solved("erf(5000*sqrt(2)*x)", 0.0, "full")["alpha"] == pytest.approx(6.4904, rel=1e-4)


@slow
def test_a_jump_without_a_closed_form():
    """A threshold of 0.001 changes the overlap map of sign units by about its square."""
    assert solved("sign(x - 1/1000)", 0.0, "full")["alpha"] == pytest.approx(6.6834, rel=5e-5)


@slow
def test_limits_that_are_out_of_reach_are_refused():
    with pytest.raises(NotConverged, match="too slowly"):
        solved("sign(x)*abs(x)^0.48", 0.0, "full")
    with pytest.raises(NotConverged, match="1 - q falls below"):
        parisi.entropy(SIGN, 0.0, 1, 20.0)


@slow
@pytest.mark.parametrize("seed", range(12))
def test_no_random_start_finds_a_lower_minimum(seed):
    rng = np.random.default_rng(seed)
    name, margin = rng.choice(["perceptron", "relu", "erf", "x^2", "x + x^7/100"]), rng.uniform(-3, 0)
    steps = int(rng.integers(1, 3))
    alpha = solved(name, margin, steps)["alpha"] * rng.uniform(0.5, 0.99)
    functional, found = (
        Functional(overlap_map(name), margin, alpha, grade=1),
        solved(name, margin, steps, alpha),
    )
    least = found["gardner_entropy"] if found else symmetric(functional).value
    for _ in range(3):
        sizes = np.append(np.sort(np.exp(rng.uniform(-4, 0, steps))), 1.0)
        start = Trial(np.sort(np.exp(rng.uniform(-2.5, 2, steps + 1))), sizes)
        other = descend(functional(start), 1e-9)
        assert other.is_degenerate or other.point.value > least - other.point.noise
