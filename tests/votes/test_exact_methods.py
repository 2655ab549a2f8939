"""The methods that are exact on a given grid, against the definitions and against mpmath."""

import math

import mpmath
import numpy as np
import pytest

from replicalc.averages.votes import ladder, spectrum_averages
from replicalc.averages.votes.generalization import unit_errors
from replicalc.averages.votes.interface import UnitLaw
from replicalc.averages.votes.scenarios import TeacherLabels
from replicalc.errors import InvalidInput, NotConverged
from replicalc.model.decoders import parse_decoder
from vote_laws import SCENARIOS, brute_force, headline, one_unit, unit_law

STORAGE, TEACHER, NOISY = SCENARIOS
SMALL = [("committee", 2), ("committee", 3), ("parity", 2), ("parity", 3), ("and", 3)]
SMALL += [("0110", 3), ("0010", 3)]


def exact_trace(name, K, scenario, law):
    return next(ladder(parse_decoder(name, K), scenario, law))


@pytest.mark.parametrize(("name", "K"), SMALL)
@pytest.mark.parametrize("one_minus_q", [1.0, 0.999, 0.4])
@pytest.mark.parametrize("scenario", SCENARIOS, ids=str)
def test_every_average_matches_its_definition(name, K, one_minus_q, scenario):
    law, factor = unit_law(one_minus_q, step=0.2)
    expected = brute_force(parse_decoder(name, K), scenario, law, factor)
    trace, moments = exact_trace(name, K, scenario, law), 4 if scenario is STORAGE else 2
    found = trace.averages(law, moments)
    assert found.log_chance == pytest.approx(expected["log_chance"], abs=1e-9)
    assert np.abs(law.weights * (found.shift - expected["shift"][:moments])).max() < 1e-9
    if scenario is STORAGE:
        assert trace.pair_covariance(law, factor) == pytest.approx(expected["pair"], rel=1e-11)
    else:
        assert trace.errors(law)[0] == pytest.approx(expected["gibbs"], rel=1e-11)


@pytest.mark.parametrize(("name", "K"), [("parity", 2), ("parity", 3), ("and", 3)])
def test_the_series_hold_for_logits_in_the_tens_of_thousands(name, K):
    law, factor = unit_law(1e-3, step=0.3)
    expected = brute_force(parse_decoder(name, K), STORAGE, law, factor)
    trace = exact_trace(name, K, STORAGE, law)
    found = trace.averages(law, 4)
    assert found.log_chance == pytest.approx(expected["log_chance"], rel=1e-10)
    assert np.abs(law.weights * (found.shift - expected["shift"])).max() < 1e-10
    assert trace.pair_covariance(law, factor) == pytest.approx(expected["pair"], rel=1e-8)


def test_the_pair_covariance_holds_where_chances_underflow():
    law, factor = unit_law(2e-3, step=0.3)
    expected = brute_force(parse_decoder("committee", 3), STORAGE, law, factor)["pair"]
    found = exact_trace("committee", 3, STORAGE, law).pair_covariance(law, factor)
    assert found == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("name", "K", "pivotal"), [("committee", 3, 1 / 2), ("parity", 7, 1), ("and", 4, 1 / 8)]
)
@pytest.mark.parametrize("noise", [0.0, 1e-6, 0.49])
def test_a_nearly_perfect_student_keeps_relative_accuracy(name, K, pivotal, noise):
    """As q -> 1 one unit at a time is undecided, and matters when its vote is pivotal."""
    law, factor = unit_law(1e-24)
    many = exact_trace(name, K, TeacherLabels(noise), law)
    assert headline(many, law, factor) == pytest.approx(
        K * pivotal * one_unit(law, factor, noise), rel=1e-9, abs=0
    )
    errors = K * pivotal * np.array([math.sqrt(2), 1]) * 1e-12 / math.pi
    assert many.errors(law) == pytest.approx(errors, rel=1e-4, abs=0)


@pytest.mark.parametrize("noise", [1e-30, 1e-6, 0.1, 0.49])
@pytest.mark.parametrize(("K", "logit"), [(2, 0.3), (5, 8.0), (20, 1.0), (60, 3.0), (200, 0.01)])
def test_noisy_and_against_mpmath(K, logit, noise):
    """With two values of the logit, Pi depends on a binomial number only."""
    law = UnitLaw(np.full(2, 0.5), np.array([-logit, logit]))
    with mpmath.workdps(250):
        eta, p = mpmath.mpf(noise), 1 / (1 + mpmath.exp(-logit))

        def mean(function, units):
            terms = (math.comb(units, k) * function(p**k * (1 - p) ** (units - k)) for k in range(units + 1))
            return mpmath.fsum(terms) / 2**units

        def logs(chance):
            seen = eta + (1 - 2 * eta) * chance
            return seen * mpmath.log(seen) + (1 - seen) * mpmath.log(1 - seen)

        def square(others):
            seen = [eta + (1 - 2 * eta) * each * others for each in (p, 1 - p)]
            return sum(((1 - 2 * eta) * p * (1 - p) * others) ** 2 / each / (1 - each) for each in seen) / 2

        expected = [float(mean(logs, K) - logs(0)), float(K * mean(square, K - 1))]
    found = headline(exact_trace("and", K, TeacherLabels(noise), law), law, 1.0)
    assert found == pytest.approx(expected, rel=1e-10, abs=0)


def test_a_huge_parity_machine_against_mpmath():
    """Two kinds of unit, one of them rare: their number is Poisson, and mpmath sums over it."""
    K, rare, logit = 10**40, 1.5e-40, 2.0
    law = UnitLaw(np.array([0.5, rare / 2, rare / 2, 0.5]), np.array([-1e30, -logit, logit, 1e30]))

    def mean_entropy(undecided):
        p = (1 + mpmath.tanh(logit / 2) ** undecided) / 2
        return (
            mpmath.exp(-1.5)
            * 1.5**undecided
            / mpmath.factorial(undecided)
            * mpmath.fsum(each * mpmath.log(each) for each in (p, 1 - p))
        )

    expected = float(mpmath.fsum(mean_entropy(undecided) for undecided in range(1, 40)))
    assert exact_trace("parity", K, TEACHER, law).averages(law).log_chance == pytest.approx(
        expected, rel=1e-12
    )


def test_a_huge_parity_machine_takes_huge_logits_and_scales_with_its_undecided_units():
    found = []
    for K in (10**9, 10**100):
        law, factor = unit_law(1 / K**2, step=0.15)
        found.append(headline(exact_trace("parity", K, STORAGE, law), law, factor))
    assert found[0] == pytest.approx(found[1], rel=2e-2)  # the two grids meet the ridges differently


def test_logits_beyond_doubles_are_refused():
    law, _ = unit_law(1e-16, step=0.4)
    with pytest.raises(NotConverged, match="Gardner capacity"):
        exact_trace("parity", 2, STORAGE, law).averages(law)


@pytest.mark.parametrize("one_minus_q", [0.9, 0.3, 1e-6])
def test_the_bayes_error_of_one_unit_is_the_angle(one_minus_q):
    law, _ = unit_law(one_minus_q, step=0.2)
    found = unit_errors(law)[1]
    assert found == pytest.approx(math.asin(math.sqrt(one_minus_q)) / math.pi, rel=3e-5)


def test_the_bayes_error_of_and_against_quadrature():
    """E min(p1 p2, 1 - p1 p2) at q = 1/2, where p is uniform: 1/4 - E max(2 p1 p2 - 1, 0)."""
    law, _ = unit_law(0.5, step=0.07)
    expected = 0.25 - float(mpmath.quad(lambda product: -(2 * product - 1) * mpmath.log(product), [0.5, 1]))
    assert exact_trace("and", 2, TEACHER, law).errors(law)[1] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("name", "K"), [*SMALL, ("committee", 4), ("01101", 4)])
def test_spectrum_averages_match_their_definition(name, K):
    (law, factor), decoder = unit_law(0.3, step=0.4), parse_decoder(name, K)
    teacher_logit = unit_law(0.3, step=0.4)[0].logit * 1.3 + np.tanh(law.logit)
    expected = brute_force(decoder, TEACHER, law, factor, teacher_logit)
    found, cross = spectrum_averages(decoder, law.weights, teacher_logit, law.logit)
    assert found.log_chance == pytest.approx(expected["log_chance"], abs=1e-9)
    assert np.abs(law.weights * (found.shift - expected["shift"][:2])).max() < 1e-9
    assert np.abs(law.weights * (cross - expected["cross"])).max() < 1e-9


def test_spectrum_averages_keep_relative_accuracy_where_most_units_are_decided():
    (law, factor), decoder = unit_law(1e-5, step=0.25), parse_decoder("committee", 3)
    expected = brute_force(decoder, TEACHER, law, factor, 0.6 * law.logit)
    found, cross = spectrum_averages(decoder, law.weights, 0.6 * law.logit, law.logit)
    assert found.log_chance == pytest.approx(expected["log_chance"], rel=1e-9)
    assert law.weights @ cross == pytest.approx(law.weights @ expected["cross"], rel=1e-9)


def test_spectrum_averages_refuse_what_they_cannot_afford():
    law, _ = unit_law(0.3, step=0.02)
    with pytest.raises(InvalidInput, match="from 1 to 5"):
        spectrum_averages(parse_decoder("committee", 6), law.weights, law.logit, law.logit)
    with pytest.raises(NotConverged, match="larger tol"):
        spectrum_averages(parse_decoder("committee", 5), law.weights, law.logit, law.logit)
