"""The expansion at the ends of its range, where a careless form would cancel or divide by zero."""

import numpy as np
import pytest
from scipy.special import log_ndtr
from scipy.stats import binom

from replicalc import NotConverged
from replicalc.averages.votes.interface import UnitLaw
from replicalc.averages.votes.methods.edgeworth import MAX_TERMS, Edgeworth
from replicalc.averages.votes.scenarios import RandomLabels, TeacherLabels
from vote_laws import SCENARIOS


def uniform(*means):
    m = np.array([*(-np.array(means[::-1])), *means])
    return UnitLaw(np.full(m.size, 1 / m.size), 2 * np.arctanh(m))


def mostly_decided(share):
    """Only ``share`` of the units are in doubt."""
    return UnitLaw(np.array([1 - share, share, share, 1 - share]) / 2, np.array([-1e4, -1.0, 1.0, 1e4]))


def test_first_term_has_its_known_closed_form():
    law, K = uniform(0.3, 0.7), 1001
    Q2, Q4 = (0.3**2 + 0.7**2) / 2, (0.3**4 + 0.7**4) / 2
    v = 1 - Q2
    x, weights = np.polynomial.hermite_e.hermegauss(120)
    u = x * np.sqrt(Q2 / v)
    R = np.exp(-(u**2) / 2 - log_ndtr(-u)) / np.sqrt(2 * np.pi)
    terms = R * u * (u**2 + 2 * v - 3) + Q2**2 * (R**2 * u**2 - 4 * R**3 * u) + (3 * Q2**2 - Q4) * R**4
    expected = weights @ terms / weights.sum() / (4 * v**2)

    leading, first = (Edgeworth(K, RandomLabels(), n).averages(law).log_chance for n in (0, 1))
    assert K * (first - leading) == pytest.approx(expected, rel=1e-9)
    assert expected == pytest.approx(-0.06404, abs=1e-5)


@pytest.mark.parametrize("K", [1000, 1001])
@pytest.mark.parametrize("mean", [0.0, 1e-200, 1e-158, 1e-13])
def test_fair_coins(K, mean):
    law = uniform(mean / 2, mean)
    needs = np.array([K // 2 + 1, (K + 1) // 2])
    P = binom.sf(needs - 1, K, 0.5)
    d = binom.pmf(needs - 1, K - 1, 0.5) / 4 / P
    c = (binom.pmf(needs - 2, K - 2, 0.5) - binom.pmf(needs - 1, K - 2, 0.5)) / 16 / P - d**2

    storage = Edgeworth(K, RandomLabels(), MAX_TERMS)
    averages = storage.averages(law)
    assert averages.log_chance == pytest.approx(np.log(P).mean(), rel=1e-10)
    assert averages.shift[1] == pytest.approx(K * np.mean(d**2), rel=1e-10)
    assert storage.pair_covariance(law, np.ones(4)) == pytest.approx(K * (K - 1) * np.mean(c**2), rel=1e-9)
    errors = Edgeworth(K, TeacherLabels(), MAX_TERMS).errors(law)
    assert errors == pytest.approx((2 * P.prod(), P.min()), rel=1e-10)


@pytest.mark.parametrize("odd", [0, 1])
@pytest.mark.parametrize("terms", range(MAX_TERMS + 1))
def test_with_a_teacher_only_the_number_of_undecided_units_matters(terms, odd):
    def scaled(digits):
        share = 10.0**-digits
        trace, law = Edgeworth(20 * 10**digits + odd, TeacherLabels(), terms), mostly_decided(share)
        averages = trace.averages(law)
        return np.array([averages.log_chance, share * averages.shift[1, 1], *trace.errors(law)]) / share**0.5

    assert scaled(90) == pytest.approx(scaled(12), rel=1e-10)


@pytest.mark.parametrize("terms", range(1, MAX_TERMS + 1))
def test_storage_keeps_its_accuracy_when_few_units_are_undecided(terms):
    def scaled(digits, terms):
        share = 10.0**-digits
        trace = Edgeworth(10 ** (2 * digits + 3) + 1, RandomLabels(), terms)
        law = mostly_decided(share)
        averages = trace.averages(law)
        pair = trace.pair_covariance(law, np.ones(4))
        return np.array([share * averages.log_chance, share**2 * averages.shift[1, 1], pair])

    far, near = (scaled(digits, terms) - scaled(digits, terms - 1) for digits in (5, 4))
    assert far == pytest.approx(near, rel=0.02, abs=1e-9)


@pytest.mark.parametrize("scenario", SCENARIOS, ids=str)
def test_the_largest_committees_have_no_correction(scenario):
    law = uniform(0.3, 0.9)
    limit = Edgeworth(10**100 + 1, scenario, 0).averages(law)
    for K in (10**100, 10**101 - 1):
        averages = Edgeworth(K, scenario, MAX_TERMS).averages(law)
        assert averages.log_chance == pytest.approx(limit.log_chance, rel=1e-13)
        assert averages.shift == pytest.approx(limit.shift, rel=1e-13)


def test_no_undecided_unit_is_refused():
    with pytest.raises(NotConverged, match="undecided"):
        Edgeworth(101, RandomLabels(), 2).averages(mostly_decided(0.0))


@pytest.mark.parametrize(("K", "terms"), [(2, 1), (101, -1), (101, MAX_TERMS + 1)])
def test_out_of_range(K, terms):
    with pytest.raises(ValueError, match="K must be at least 3"):
        Edgeworth(K, RandomLabels(), terms)
