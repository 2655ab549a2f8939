"""The steps of the one-step derivation that are argued or quoted, against brute force."""

import itertools
import math

import numpy as np
import pytest
from scipy import integrate, special, stats

from replicalc.committee.one_step import parity, wide_committee
from replicalc.committee.one_step.fields import FieldRule, gauss_rule, multisets
from replicalc.committee.one_step.large_committee import LargeCommittee
from replicalc.committee.one_step.threshold import Threshold
from replicalc.committee.one_step.trial import Trial
from replicalc.model.decoders import parse_decoder
from replicalc.solve.broken import one_step
from replicalc_generated import one_step as generated


def normals(K, power):
    return special.ndtri(stats.qmc.Sobol(K, seed=1).random_base2(power))


def allowed_votes(decoder, output):
    votes = np.array(list(itertools.product((-1, 1), repeat=decoder.K)))
    return votes[np.array(decoder.outputs())[(votes > 0).sum(axis=1)] == output]


@pytest.mark.parametrize(("K", "name"), [(3, "committee"), (2, "parity"), (2, "and")])
def test_the_functional_is_the_limit_of_the_entropy_with_one_step(K, name):
    """The entropy at a small m, with the trace over the votes inside the power, vanishes at the capacity."""
    decoder = parse_decoder(name, K)
    found = one_step.capacity(decoder, None)
    q0, m = found["q0"], 1e-5
    delta = m / found["parisi"][0]
    gap = 1 - q0 - delta
    # Each x gets a wide share of y, since a wrong output is put right only in the tails.
    rule, y = multisets(*gauss_rule(24 if K == 2 else 9), K, 1e-5), normals(K, 12)
    spread = 1.5 if K == 3 else 2.5
    weights = spread**K * np.exp(-(spread**2 - 1) * (y**2).sum(axis=1) / 2) / len(y)
    energy = 0.0
    for x, weight in zip(rule.nodes[rule.picks], rule.weights, strict=True):
        fields = (math.sqrt(q0) * x + math.sqrt(gap) * spread * y) / math.sqrt(delta)
        yes, no = special.log_ndtr(fields), special.log_ndtr(-fields)
        for output in (True, False):
            votes = allowed_votes(decoder, output)
            log_trace = np.logaddexp.reduce((votes > 0) @ yes.T + (votes < 0) @ no.T)
            energy += weight * math.log(weights @ np.exp(m * log_trace) / weights.sum()) / 2
    lam = delta + m * gap
    entropic = ((m - 1) * math.log(delta) + math.log(lam) + m * q0 / lam) / 2
    assert -entropic / energy == pytest.approx(found["alpha"], rel=3e-3)


@pytest.mark.parametrize("name", ["011111", "001111", "000111", "000011", "000001", "parity"])
def test_Z_against_sampled_fields(name):
    decoder, trial = parse_decoder(name, 5), Trial(0.4, 0.6, math.log(3.0))
    x = np.array([-1.1, -0.6, -0.6, 0.1, 0.9])
    fields = math.sqrt(trial.q0) * x + math.sqrt(trial.one_minus_q0) * normals(5, 15)

    def log_Z(output):
        votes = allowed_votes(decoder, output)
        distances = (votes > 0) @ np.minimum(fields.T, 0) ** 2 + (votes < 0) @ np.maximum(fields.T, 0) ** 2
        return math.log(np.exp(-trial.c * distances.min(axis=0) / 2).mean())

    rule = FieldRule(x, np.arange(5)[None], np.ones(1))
    if name == "parity":
        assert parity.mean_log_Z(rule, trial, 20) == pytest.approx((log_Z(True) + log_Z(False)) / 2, rel=3e-3)
    else:
        assert Threshold(rule, name.index("1"), trial, 20)(trial)[0] == pytest.approx(log_Z(True), abs=1e-3)


def test_the_limit_of_many_units_is_approached_like_one_over_root_K():
    def scaled_gap(K):
        trial = Trial(0.8, 0.2, math.log(300 * math.sqrt(K)))
        finite = sum(LargeCommittee(K, K // 2 + 1, trial)(trial))
        return (wide_committee.mean_log_Z(math.log(K), trial) / finite - 1) * math.sqrt(K)

    gaps = [scaled_gap(10**power + 1) for power in (4, 5, 6)]
    assert gaps == pytest.approx([gaps[-1]] * 3, rel=0.05)
    assert 1 < -gaps[-1] < 3


def test_the_reach_of_the_weight():
    reach = integrate.quad(lambda s: math.exp(-math.exp(generated.log_majority_cost(s, 5.0, 4.0))), 0, 5)[0]
    assert reach == pytest.approx(math.gamma(4 / 3) * (24 / (math.pi * math.exp(3))) ** (1 / 3), rel=1e-8)
