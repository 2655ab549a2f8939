"""Saddle points with label noise, by every method."""

import math

import numpy as np
import pytest

from replicalc import solve
from replicalc.averages.votes import coarse_trace
from replicalc.committee.problem import Rule
from replicalc.committee.teacher import Teacher
from replicalc.model.decoders import parse_decoder
from replicalc.solve.accuracy import Targets, default_tolerance
from replicalc.solve.votes.branches import branches
from replicalc.solve.votes.saddle import find_saddle

MACHINES = [("committee", 2, 9.0), ("committee", 3, 3.0), ("committee", 5, 2.0), ("committee", 6, 300.0)]
MACHINES += [("committee", 1000, 3.0), ("committee", 10**6, 1e7), ("parity", 4, 9.0), ("and", 4, 1e4)]


def solved(name, K, alpha, noise, tol):
    unit = solve.teacher(K=1, alpha=alpha * K).bayes_entropy
    problem = Teacher(parse_decoder(name, K), alpha, complete=True, noise=noise, unit_entropy=unit)
    return find_saddle(problem, Targets(tol, {"bayes_error": 1e-3})).solution


def loads(problem, logits):
    """The load at which each logit of q is a saddle point."""
    rule = Rule(coarse_trace(problem.decoder, problem.scenario), 0.3)
    return problem.alpha / np.exp([problem.evaluate(np.array([each]), rule).residuals[0] for each in logits])


def test_three_units_against_an_independent_implementation():
    fields = solved("committee", 3, 3.0, 0.1, 1e-8).fields
    assert (fields["q"], fields["value"]) == pytest.approx((0.6055961003, 1.901541462), abs=1e-9)


@pytest.mark.parametrize(("name", "K", "alpha"), MACHINES)
@pytest.mark.parametrize("noise", [1e-6, 0.49])
@pytest.mark.slow
def test_the_bounds_hold_at_both_ends_of_the_noise(name, K, alpha, noise):
    tol, alpha = default_tolerance(K), alpha / (1 - 2 * noise) ** 2
    result, finer = (solved(name, K, alpha, noise, each) for each in (tol, tol / 30))
    assert not Targets(tol, {"bayes_error": 1e-3}).notes(result.fields, result.uncertainty)
    for field, bound in result.uncertainty.items():
        assert abs(result.fields[field] - finer.fields[field]) <= bound, field


@pytest.mark.parametrize(("name", "K", "alpha"), MACHINES)
def test_faint_noise_changes_nothing(name, K, alpha):
    clean, noisy = (solved(name, K, alpha, noise, 1e-5).fields for noise in (0.0, 1e-18))
    assert noisy == pytest.approx(clean, rel=1e-7, abs=0)


def test_labels_that_tell_nothing_leave_every_representation():
    """M_D is then all that the units' own votes tell, and S_G is the entropy of fair coins."""
    fields = solved("committee", 3, 2.0, 0.4999, 1e-8).fields
    assert fields["entropy"] == pytest.approx(solve.teacher(K=1, alpha=6.0).bayes_entropy, abs=1e-7)
    assert fields["value"] == pytest.approx(2 * math.log(2), abs=1e-12)


@pytest.mark.parametrize("K", [2, 3, 4, 30, 1001])
@pytest.mark.parametrize("noise", [0.01, 0.45])
def test_a_noisy_committee_still_has_one_branch(K, noise):
    problem = Teacher(parse_decoder("committee", K), 1.0, noise=noise)
    assert np.all(np.diff(loads(problem, np.arange(-6.0, 24.0, 1.5))) > 0)


def test_noise_gives_a_large_and_a_branch_at_tiny_overlaps():
    decoder = parse_decoder("and", 60)
    peak = loads(Teacher(decoder, 1.0, noise=0.1), np.arange(-6.0, -2.0, 0.2)).max()
    overlaps = [each.evaluation.fields["q"] for each in branches(Teacher(decoder, 0.95 * peak, noise=0.1))]
    assert min(overlaps) < 0.03 < 0.99 < max(overlaps)
