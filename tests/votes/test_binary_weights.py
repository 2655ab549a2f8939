"""The equations at r = 1 with binary weights, against an independent implementation and closed forms."""

import math
from functools import cache

import pytest

from replicalc import solve
from replicalc.committee.storage import Gardner
from replicalc.committee.teacher import Teacher
from replicalc.errors import Unresolved
from replicalc.model.decoders import parse_decoder
from replicalc.model.weights import BINARY
from replicalc.solve.accuracy import Targets, default_tolerance
from replicalc.solve.votes.saddle import find_saddle, imperfect_saddle


@cache
def loads(name, K, noise=0.0, tol=None):
    return solve.perfect_learning(K=K, decoder=name, noise=noise, tol=tol)


def zero_entropy_load(name, K):
    return solve.capacity(K=K, decoder=name, criterion="entropy", weights="binary").alpha


@pytest.mark.parametrize(
    ("name", "K", "alpha"),
    [
        ("committee", 3, 0.920619401),
        ("committee", 10**100, 0.9469524269),
        ("parity", 3, 1),
        ("parity", 10**100, 1),
    ],
    ids=["3", "wide", "parity", "huge parity"],
)
def test_the_entropy_of_storage_vanishes(name, K, alpha):
    assert zero_entropy_load(name, K) == pytest.approx(alpha, abs=2e-9)


def test_the_replicon_at_q_zero_is_that_of_spherical_weights():
    """For the parity of two units, q = 0 turns unstable at pi^2 / 8 whatever the weights are."""
    problem = Gardner(parse_decoder("parity", 2), 1.1, replicons=True, weights=BINARY)
    found = find_saddle(problem, Targets(1e-8)).solution.fields["replicon_011"]
    assert found == pytest.approx(1.1 / (math.pi**2 / 8) - 1, abs=1e-8)


def test_the_replicon_of_a_huge_committee_is_that_of_the_wide_tree():
    problem = Gardner(parse_decoder("committee", 10**100), 0.9, replicons=True, weights=BINARY)
    wide = solve.stability(K=math.inf, alpha=0.9, r=1, weights="binary").replicon_011
    assert find_saddle(problem, Targets(1e-7)).solution.fields["replicon_011"] == pytest.approx(
        wide, abs=1e-7
    )


def test_a_branch_beyond_double_precision_is_not_passed_over():
    with pytest.raises(Unresolved, match="too close to q = 1"):
        find_saddle(Gardner(parse_decoder("parity", 10**40), 1e79, weights=BINARY), Targets(1e-6))


@pytest.mark.parametrize(
    ("K", "expected"),
    [(3, (1.10434716, 1.455771523)), (10**100, (1.064711817, 1.95621163))],
    ids=["3", "wide"],
)
def test_perfect_learning_of_a_committee(K, expected):
    assert (loads("committee", K).alpha, loads("committee", K).spinodal) == pytest.approx(expected, abs=5e-9)


@pytest.mark.parametrize("noise", [0.0, 0.2])
def test_parity_learns_at_the_information_bound_and_has_no_spinodal(noise):
    found = loads("parity", 4, noise)
    bits = -sum(each * math.log2(each) for each in (noise, 1 - noise) if each)
    assert found.alpha == pytest.approx(1 / (1 - bits), rel=1e-7)
    assert found.spinodal == math.inf


@pytest.mark.parametrize(
    ("name", "K", "noise"), [("committee", 3, 0.0), ("parity", 2, 0.0), ("and", 30, 0.05)]
)
def test_the_imperfect_branch_wins_up_to_the_transition_and_lasts_up_to_the_spinodal(name, K, noise):
    def saddle(alpha):
        problem = Teacher(parse_decoder(name, K), alpha, noise=noise, weights=BINARY)
        found = imperfect_saddle(problem, Targets(1e-6))
        return found and problem.perfect_entropy - found.solution.fields["value"]

    transition, spinodal = loads(name, K, noise).alpha, loads(name, K, noise).spinodal
    assert saddle(0.999 * transition) > 0 > saddle(1.001 * transition)
    assert saddle(0.995 * spinodal) < 0
    assert saddle(1.0001 * spinodal) is None


@pytest.mark.parametrize(
    ("name", "K", "noise"), [("committee", 3, 0.49), ("committee", 101, 1e-6), ("0110", 3, 0.0)]
)
def test_the_bounds_of_both_loads_hold(name, K, noise):
    found, finer = loads(name, K, noise), loads(name, K, noise, default_tolerance(K) / 100)
    for field in ("alpha", "spinodal"):
        assert abs(getattr(found, field) - getattr(finer, field)) <= found.uncertainty[field]
        assert found.uncertainty[field] <= default_tolerance(K) * getattr(found, field)
