"""The generated laws of the capacities, against solved ones."""

import math

import numpy as np
import pytest

from asymptotics.convergence import (
    HUGE_K,
    assert_each_term_helps,
    assert_falls,
    assert_ratio_tends_to_one,
    fitted_exponent,
    root_near,
)
from replicalc import formulas, solve
from replicalc_generated import asymptotics, large_k

CRITERIA = ["count", "dominant"]


def vanishing_load(criterion, log_K):
    """The zero of the entropy at large K, for a K that no solver takes."""
    gap = 0.5 + math.log(math.pi * asymptotics.GAMMA / math.sqrt(2)) if criterion == "dominant" else 0

    def entropy(alpha):
        guess = asymptotics.storage_one_minus_q(alpha)
        eps = root_near(lambda eps: large_k.gardner_saddle(eps, alpha), min(guess, 0.04))
        return log_K + math.log(alpha) + 1 - gap + large_k.gardner_free_energy(eps, alpha)

    return root_near(entropy, max(asymptotics.count_capacity(log_K=log_K), 200))


@pytest.mark.parametrize("criterion", CRITERIA)
def test_solved_capacities_approach_the_papers_law(criterion):
    sizes = (10**6 + 1, 10**25 + 1, HUGE_K)
    solved = [solve.capacity(K=K, criterion=criterion).alpha for K in sizes]
    law = getattr(asymptotics, f"{criterion}_capacity")
    assert_ratio_tends_to_one(solved, [law(K) for K in sizes], within=0.15)
    assert_falls([alpha - law(K, terms=4) for alpha, K in zip(solved, sizes, strict=True)])
    assert vanishing_load(criterion, math.log(HUGE_K)) == pytest.approx(solved[-1], rel=1e-6)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_far_out_each_term_of_a_capacity_helps(criterion):
    logs = np.array([1e4, 1e6, 1e8])
    solved = np.array([vanishing_load(criterion, log_K) for log_K in logs])
    law = getattr(asymptotics, f"{criterion}_capacity")
    assert fitted_exponent(logs[1:], solved[1:]) == pytest.approx(0.5, abs=1e-3)
    assert_ratio_tends_to_one(solved, law(log_K=logs), within=1e-3)
    assert_falls([solved[0] - law(log_K=logs[0], terms=n) for n in (1, 2, 3, 4)])
    assert_each_term_helps(solved[-1], [law(log_K=logs[-1], terms=n) for n in (1, 2, 3, 4)], within=0.2)


def test_the_two_capacities_differ_by_their_fourth_terms():
    log_K = 1e6
    assert vanishing_load("count", 1e4) == pytest.approx(493.781, abs=5e-4)
    solved = vanishing_load("count", log_K) - vanishing_load("dominant", log_K)
    law = asymptotics.count_capacity(log_K=log_K, terms=4) - asymptotics.dominant_capacity(
        log_K=log_K, terms=4
    )
    assert solved == pytest.approx(law, rel=0.01)


@pytest.mark.parametrize(("K", "alpha"), [(3, 3.0), (8, 5.0)])
def test_parity_machine_has_covers_count(K, alpha):
    solved = solve.count(K=K, alpha=alpha, decoder="parity")
    assert solved.q == 0
    assert solved.entropy == pytest.approx(formulas.get("parity_count_entropy").lambdify()(K=K, alpha=alpha))


def test_each_term_of_the_parity_capacity_helps():
    solved = solve.capacity(K=10001, criterion="count", decoder="parity").alpha
    assert_each_term_helps(
        solved, [asymptotics.parity_capacity(10001, terms=n) for n in (1, 2, 3)], within=0.15
    )


def test_parity_capacity_is_the_zero_of_covers_count_far_out():
    def covers_count(alpha):
        a = alpha * HUGE_K
        return math.log(a) - (a - 1) * math.log1p(-1 / a) - alpha * math.log(2)

    sums = [asymptotics.parity_capacity(HUGE_K, terms=n) for n in (1, 2, 3)]
    assert_each_term_helps(root_near(covers_count, sums[0]), sums, within=0.02)


@pytest.mark.parametrize("odd", [1, 0])
def test_gardner_capacity_of_a_large_committee(odd):
    sizes = np.array([10**3, 10**4, 10**5]) + odd
    solved = np.array([solve.capacity(K=K, criterion="gardner").alpha for K in sizes])
    assert_ratio_tends_to_one(solved, asymptotics.gardner_capacity(sizes), within=0.01)
    remainder = solved - asymptotics.gardner_capacity(sizes, terms=2)
    assert fitted_exponent(sizes, remainder) == pytest.approx(-0.5, abs=0.05)
