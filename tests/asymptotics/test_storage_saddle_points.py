"""The generated storage laws, against solved saddle points."""

import math
from functools import cache

import numpy as np
import pytest

from asymptotics.convergence import (
    HUGE_K,
    assert_each_term_helps,
    assert_falls,
    assert_ratio_tends_to_one,
    fitted_exponent,
)
from replicalc import solve
from replicalc_generated import asymptotics

LOADS = (100.0, 1000.0, 10000.0)
SIZES = (10**3 + 1, 10**5 + 1, 10**7 + 1)

dominant, count = cache(solve.dominant), cache(solve.count)


@pytest.mark.parametrize("solver", [dominant, count], ids=["dominant", "count"])
@pytest.mark.parametrize(("field", "exponent"), [("one_minus_q", -2), ("one_minus_Q2", -1)])
def test_overlaps_follow_their_laws_in_alpha(solver, field, exponent):
    law = getattr(asymptotics, f"storage_{field}")
    solved = [getattr(solver(K=HUGE_K, alpha=alpha), field) for alpha in LOADS]
    assert fitted_exponent(LOADS[1:], solved[1:]) == pytest.approx(exponent, abs=0.005)
    assert_ratio_tends_to_one(solved, law(LOADS), within=1e-3)
    assert_each_term_helps(solved[-1], [law(LOADS[-1], terms=n) for n in (1, 2, 3, 4)], within=0.1)


def test_mu_and_q_star_follow_their_laws_in_K():
    narrow = [dominant(K=K, alpha=3.0).one_minus_q_star for K in SIZES]
    stiff = [count(K=K, alpha=3.0).mu for K in SIZES]
    assert fitted_exponent(SIZES, narrow) == pytest.approx(-2, abs=1e-3)
    assert fitted_exponent(SIZES, stiff) == pytest.approx(2, abs=1e-3)
    assert_ratio_tends_to_one(narrow, asymptotics.storage_one_minus_q_star(3.0, SIZES), within=1e-6)
    assert_ratio_tends_to_one(stiff, asymptotics.storage_mu(3.0, SIZES), within=1e-6)


def test_q_star_and_mu_follow_their_laws_in_alpha():
    narrow = [dominant(K=HUGE_K, alpha=alpha).one_minus_q_star for alpha in LOADS]
    assert fitted_exponent(LOADS, narrow) == pytest.approx(-2, abs=1e-6)
    assert narrow == pytest.approx(asymptotics.storage_one_minus_q_star(LOADS, HUGE_K), rel=1e-6, abs=0)
    stiff = [count(K=HUGE_K, alpha=alpha).mu for alpha in LOADS]
    assert stiff == pytest.approx(asymptotics.storage_mu(LOADS, HUGE_K), rel=1e-6)


def test_solved_q_star_measures_gamma_and_rules_out_the_printed_26():
    K, alpha = SIZES[-1], 3.0
    narrow = dominant(K=K, alpha=alpha).one_minus_q_star
    assert alpha * K * math.sqrt(2 * narrow) / math.pi == pytest.approx(asymptotics.GAMMA, rel=1e-6)
    printed = asymptotics.GAMMA**2 / (2 * math.pi**2 * K**2 * alpha**2)
    assert narrow / printed == pytest.approx(math.pi**4, rel=1e-6)


def test_entropies_are_gardners_plus_an_offset():
    alpha, gap = 3.0, 0.5 + math.log(math.pi * asymptotics.GAMMA / math.sqrt(2))
    errors = []
    for K in SIZES:
        typical, every = dominant(K=K, alpha=alpha), count(K=K, alpha=alpha)
        expected = math.log(alpha * K) + 1 + typical.gardner_entropy
        errors.append((every.entropy - expected, typical.entropy - (expected - gap)))
    for error in np.transpose(errors):
        assert fitted_exponent(SIZES, error) == pytest.approx(-1, abs=0.1)
        assert abs(error[-1]) < 1e-6


@pytest.mark.parametrize(
    ("solver", "law"), [(dominant, asymptotics.dominant_entropy), (count, asymptotics.count_entropy)]
)
def test_entropies_follow_their_laws_in_alpha(solver, law):
    solved = np.array([solver(K=HUGE_K, alpha=alpha).entropy for alpha in LOADS])
    log_K = math.log(HUGE_K)
    assert fitted_exponent(LOADS[1:], solved[1:] - log_K) == pytest.approx(2, abs=0.02)
    assert_ratio_tends_to_one(solved - log_K, law(LOADS, HUGE_K) - log_K, within=0.01)
    assert_each_term_helps(solved[1], [law(LOADS[1], HUGE_K, terms=n) for n in (1, 2, 3, 4)], within=0.1)
    # What four terms leave is the fifth, and no mistake in the constant.
    remainder = solved - law(LOADS, log_K=log_K, terms=4)
    assert_falls(remainder)
    assert fitted_exponent(LOADS, remainder) == pytest.approx(-0.5, abs=0.05)
