"""The ways to find E ln Z with one step of breaking, each as a ladder of ever finer rules.

Rung 0 is only for the search, and has no error estimate.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from replicalc.committee.one_step import parity, wide_committee
from replicalc.committee.one_step.fields import FieldRule, from_the_top, gauss_rule, last_needed, multisets
from replicalc.committee.one_step.large_committee import LargeCommittee
from replicalc.committee.one_step.sampled import sampled_rule
from replicalc.committee.one_step.threshold import Threshold, mean_log_Z_of_one_unit
from replicalc.committee.one_step.trial import Array, MeanLogZ, Trial, trial_at
from replicalc_generated import one_step

_MOST_ROWS = 1_500_000  # of a product rule, before its lightest are dropped
_MOST_NODES = 160
_MOST_SAMPLES = 100_000  # for the memory
_MOST_SAMPLED_WORK = 5e7  # samples times K^2

Mean = Callable[[Trial], float]


@dataclass(frozen=True)
class Method:
    """``at(rung, near)`` is E ln Z for trials near ``near``."""

    name: str
    rungs: int
    at: Callable[[int, Trial], MeanLogZ]
    difference: float = 1e-3  # a step for derivatives that outweighs its rounding
    costly: bool = False
    two_rungs: float = 10.0  # an error so many times too large needs at least two more rungs

    def log_load(self, rung: int, centre: Array) -> Callable[[Array], Array]:
        """By this rung's rule for the neighbourhood of a point: the logarithm of the load, and changes to it."""
        mean_log_Z = self.at(rung, trial_at(centre))

        def at(point: Array) -> Array:
            trial = trial_at(point)
            means = mean_log_Z(trial)
            load = one_step.load(trial.q0, trial.one_minus_q0, trial.log_c, means[0])
            return np.append(np.log(load), means[1:] / means[0])

        return at


def _counts(first: int, fits: Callable[[int], bool]) -> list[int]:
    """Numbers of nodes that grow by a fifth, as long as their rule fits."""
    counts = [first]
    while (count := math.ceil(1.2 * counts[-1])) <= _MOST_NODES and fits(count):
        counts.append(count)
    return counts


def _multisets_fit(K: int, count: int) -> bool:
    return math.comb(count + K - 1, K) <= _MOST_ROWS


def _by_nodes(name: str, counts: Sequence[int], mean: Callable[[int, float, Trial], Mean]) -> Method:
    """The ladder of ``mean(nodes, digits, near)``. Its error is judged by two rules that are coarser in every way."""

    def at(rung: int, near: Trial) -> MeanLogZ:
        count = counts[rung]
        # Two, since one may be right by accident: the error of a Gauss rule changes sign as nodes are added.
        fewer = (count - max(1, round(count / 7)), count - max(2, round(count / 3.5))) if rung else ()
        means = [mean(each, 3.5 + 3.2 * math.sqrt(each), near) for each in (count, *fewer)]

        def mean_log_Z(trial: Trial) -> Array:
            best, *coarser = (each(trial) for each in means)
            return np.array([best, *(1.5 * (each - best) for each in coarser)])

        return mean_log_Z

    return Method(name, len(counts), at)


def _threshold_mean(rule: FieldRule, needed: int, near: Trial, digits: float) -> Callable[[Trial], Array]:
    log_Z = Threshold(rule, needed, near, digits)
    return lambda trial: rule.weights @ log_Z(trial)


def product_rule(K: int, needed: Sequence[int]) -> Method:
    """For a few units, of which ``needed`` must be positive: one number for each output that differs."""

    @cache
    def rule(count: int, digits: float, threshold: int) -> FieldRule:
        if 2 * threshold < K:  # this output is mostly right as it is, and weighs little
            count -= count // 6
        return multisets(*gauss_rule(count, last_needed(K, threshold) - 0.25), K, math.exp(-digits))

    def mean(count: int, digits: float, near: Trial) -> Mean:
        outputs = [_threshold_mean(rule(count, digits, each), each, near, digits) for each in needed]
        return lambda trial: float(np.mean([each(trial) for each in outputs]))

    counts = _counts(max(6, 42 // K), partial(_multisets_fit, K))
    return replace(_by_nodes("multisets", counts, mean), costly=K > 6)


def all_or_one(K: int) -> Method:
    """For AND. Where all fields must be positive Z factorises; where one must, it is 1 unless no x is above 0."""

    def mean(count: int, digits: float, near: Trial) -> Mean:
        digits += 2
        highest = math.sqrt(2 * digits + 2) / near.steepness
        rule = from_the_top(K, count, near.steepness / 6, highest, math.exp(-digits))
        any_unit = _threshold_mean(rule, 1, near, digits)
        return lambda trial: float(K * mean_log_Z_of_one_unit(trial) + any_unit(trial)) / 2

    counts = _counts(9, lambda count: count ** min(K, 4) <= 200_000)
    return replace(_by_nodes("order statistics", counts, mean), difference=3e-3)


def sampled(K: int, needed: Sequence[int]) -> Method:
    """For any threshold of up to about a hundred units."""
    sizes = [max(192, 32 * (400 // K))]
    while len(sizes) < 3 or 2 * sizes[-1] <= min(_MOST_SAMPLES, _MOST_SAMPLED_WORK / K**2):
        sizes.append(2 * sizes[-1])

    @cache
    def rule(size: int, threshold: int) -> FieldRule:
        return sampled_rule(K, threshold, size)

    def one_output(rung: int, threshold: int, near: Trial) -> MeanLogZ:
        rows = rule(sizes[rung], threshold)
        if rung == 0:
            return _threshold_mean(FieldRule(rows.nodes, rows.picks, rows.weights[:1]), threshold, near, 9.0)
        log_Z = Threshold(rows, threshold, near, 13.0)
        finer = Threshold(FieldRule(rows.nodes, rows.picks[:32], rows.weights[:, :32]), threshold, near, 18.0)

        def mean_log_Z(trial: Trial) -> Array:
            values = log_Z(trial)
            return np.append(rows.weights @ values, 3 * np.mean(finer(trial) - values[:32]))

        return mean_log_Z

    def at(rung: int, near: Trial) -> MeanLogZ:
        outputs = [one_output(rung, each, near) for each in needed]
        return lambda trial: _joined([each(trial) for each in outputs])

    return Method("sampled fields", len(sizes), at, costly=True, two_rungs=1.5)


def _joined(outputs: Sequence[Array]) -> Array:
    """The mean over outputs whose errors are independent."""
    return np.concatenate([[sum(each[0] for each in outputs)], *(each[1:] for each in outputs)]) / len(
        outputs
    )


def saddle_point(K: int, needed: Sequence[int]) -> Method:
    """For a committee of many units. The first order left out is below the last one kept by about 1 / sqrt K."""

    def at(rung: int, near: Trial) -> MeanLogZ:
        outputs = [LargeCommittee(K, each, near) for each in needed]

        def mean_log_Z(trial: Trial) -> Array:
            mean, scatter = np.mean([each(trial, scatter=rung > 0) for each in outputs], axis=0)
            return np.array([mean + scatter, 3 * scatter / math.sqrt(K), 2e-5 * mean])

        return mean_log_Z

    return Method("saddle point in the votes", 2, at, difference=0.02)


def many_units(log_K: float) -> Method:
    """For a committee in the limit, which misplaces the threshold by a vote or two."""

    def mean_log_Z(trial: Trial) -> Array:
        mean = wide_committee.mean_log_Z(log_K, trial)
        spared = wide_committee.mean_log_Z(log_K, trial, 4 * math.exp(-log_K / 2))
        return np.array([mean, spared - mean, 1e-10 * mean])

    return Method("limit of many units", 2, lambda rung, near: mean_log_Z)


def parity_product_rule(K: int) -> Method:
    """For parity of a few units, at any q0."""

    @cache
    def rule(count: int, digits: float) -> FieldRule:
        nodes, weights = gauss_rule(2 * count)
        return multisets(nodes[nodes > 0], 2 * weights[nodes > 0], K, math.exp(-digits - 8))

    def mean(count: int, digits: float, near: Trial) -> Mean:
        return lambda trial: parity.mean_log_Z(rule(count, digits), trial, digits + 8)

    return _by_nodes("multisets", _counts(max(5, 20 // K), partial(_multisets_fit, K)), mean)


def parity_without_overlap(K: int) -> Method:
    """For parity at q0 = 0, where the x drop out."""

    def mean_log_Z(trial: Trial) -> Array:
        best, coarser = (parity.log_Z_without_overlap(K, trial, digits) for digits in (60.0, 45.0))
        return np.array([best, coarser - best])

    return Method("quadrature", 2, lambda rung, near: mean_log_Z)
