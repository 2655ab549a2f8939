"""Sums over the multisets of a short Gauss rule, for any decoder and up to a few thousand units.

K - 2 units sit on the short rule. Unit 2 has the signed rule that cancels their error to first order, and
unit 1 has the whole grid.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from replicalc.decoders import Decoder
from replicalc.errors import NotConverged
from replicalc.numerics.votes import cavity, tallies
from replicalc.numerics.votes.grid import distinct_outputs, output_table
from replicalc.numerics.votes.interface import Array, Scenario, TraceAverages, UnitLaw
from replicalc.numerics.votes.logits import TINY, mean_variance
from replicalc.numerics.votes.rules import corrected_rule, one_sided_rule, symmetric_rule

Batch = tuple[Array, Array, Array]


@dataclass(frozen=True)
class Resolution:
    """How finely the units are resolved.

    The short rule has ``size`` nodes and the long one twice as many and two. Weights below exp(-depth) of the
    largest are dropped. ``steps`` holds the stride through each node's count, if any is above 1.
    """

    size: int
    scale: float
    depth: float
    steps: tuple[int, ...] = ()

    @property
    def long_size(self) -> int:
        return 2 * self.size + 2

    def steps_for(self, rule: UnitLaw) -> tallies.Indices:
        """The strides for this rule. A law with few distinct logits gives a shorter one, summed in full."""
        return np.array(self.steps if len(self.steps) == len(rule.logit) else [1] * len(rule.logit))


def with_unit(rule: UnitLaw, weights: Array, table: Array) -> Iterator[Batch]:
    """Batches of weights, P+ and P-, once unit 2 joins configurations whose ``table`` lacks units 1 and 2."""
    vote = expit(np.array([-rule.logit, rule.logit]).T)
    step = max(1, cavity.BATCH // len(vote))
    for start in range(0, len(weights), step):
        batch = table[:, :, start : start + step]
        plus, minus = vote @ batch[:, 1:], vote @ batch[:, :2]
        joint = np.outer(rule.weights, weights[start : start + step])
        yield joint.ravel(), plus.reshape(len(table), -1), minus.reshape(len(table), -1)


def teacher_averages(decoder: Decoder, law: UnitLaw, batches: Iterable[Batch], moments: int) -> TraceAverages:
    """The teacher's averages over the batches of `with_unit`."""
    outputs = distinct_outputs(decoder)
    log_chances, shifts = zip(*(cavity.teacher_sums(law, *batch, outputs) for batch in batches), strict=True)
    return TraceAverages(sum(log_chances), float(decoder.K) * sum(shifts)[:moments])


def is_threshold(decoder: Decoder) -> bool:
    """Whether the output changes once as the + votes go from none to all."""
    return decoder.family == "committee" or np.count_nonzero(np.diff(decoder.outputs())) == 1


@dataclass(frozen=True)
class Multisets:
    """The sum over multisets at one resolution, for K >= 3."""

    decoder: Decoder
    scenario: Scenario
    resolution: Resolution
    method = "multisets"

    @cached_property
    def _one_sided(self) -> bool:
        return self.scenario is Scenario.STORAGE and is_threshold(self.decoder)

    @cached_property
    def _outputs(self) -> Array:
        """The rows of the output table that are summed, mirrored where the one-sided rule needs it."""
        table = output_table(self.decoder)
        if self.scenario is Scenario.STORAGE:
            table = table[: distinct_outputs(self.decoder)]
        return np.array([row if row[-1] else row[::-1] for row in table]) if self._one_sided else table

    def _rule(self, law: UnitLaw, size: int) -> UnitLaw:
        return (one_sided_rule if self._one_sided else symmetric_rule)(law, size, self.resolution.scale)

    def strided(self, law: UnitLaw) -> "Multisets":
        """This sum with the longest strides that keep its accuracy for laws near this one."""
        rule, K = self._rule(law, self.resolution.size), self.decoder.K
        rest = int(np.argmax(rule.weights))  # the node that takes the units left over
        vote, weights = np.tanh(rule.logit / 2), np.maximum(rule.weights, TINY)
        # The summand narrows the multinomial law: it changes as the sum of mean votes moves by sqrt(K v).
        sharpness = (vote - vote[rest]) ** 2 / max(mean_variance(law), TINY)
        steps = list(
            tallies.strides(K / (1 / weights + 1 / weights[rest] + sharpness), self.resolution.depth - 4)
        )
        steps[rest] = 1
        return replace(self, resolution=replace(self.resolution, steps=tuple(steps)))

    def _halves(self, rule: UnitLaw) -> tuple[tallies.Tallies, tallies.Tallies, float]:
        """The ways to fill the lower and the upper nodes, and the log of the smallest weight of a pair."""
        units, steps = self.decoder.K - 2, self.resolution.steps_for(rule)
        means, middle = units * rule.weights, (len(steps) + 1) // 2
        peaks = tallies.log_peaks(means, steps)
        low, high = (
            tallies.deal(means[half], steps[half], units, peaks[half].sum() - self.resolution.depth)
            for half in (slice(middle), slice(middle, None))
        )
        return low, high, peaks.sum() - self.resolution.depth

    def work(self, law: UnitLaw) -> float:
        """About how many nanoseconds a call takes."""
        low, high, log_floor = self._halves(self._rule(law, self.resolution.size))
        multisets = int(tallies.partners(low, high, self.decoder.K - 2, log_floor)[2].sum())
        tables = sum(len(half.units) * float(half.units.max()) ** 2 for half in (low, high))
        each = 100 * self.resolution.size + 3 * int(low.units.max())
        return len(self._outputs) * multisets * each + tables / 3

    def _tables(self, rule: UnitLaw) -> tuple[Array, Array]:
        """The weights of the multisets of K - 2 units, and P by output, + votes of units 1 and 2, and multiset.

        The two halves of the rule are dealt apart, and each multiset is then one scalar product.
        """
        low, high, log_floor = self._halves(rule)
        order, starts, lengths = tallies.partners(low, high, self.decoder.K - 2, log_floor)
        first = np.repeat(np.arange(len(starts)), lengths)
        second = order[np.arange(len(first)) + (starts + lengths - np.cumsum(lengths))[first]]
        weights = tallies.faded(low.log_weight[first] + high.log_weight[second], log_floor)
        low_votes = low.votes(rule.logit)
        width = low_votes.shape[1]
        chances = tallies.output_chances(high.votes(rule.logit[len(low.stages) :]), self._outputs, width + 2)
        table, step = np.empty((len(chances), 3, len(first))), max(1, cavity.BATCH // width)
        for start in range(0, len(first), step):
            batch = slice(start, start + step)
            votes, rest = low_votes[first[batch]], chances.take(second[batch], axis=1)
            for extra in range(3):
                table[:, extra, batch] = np.einsum("nk,onk->on", votes, rest[:, :, extra : extra + width])
        if self.scenario is Scenario.STORAGE and not table.max(axis=1).min() > 1e-250:
            raise NotConverged(
                f"At K={self.decoder.K} the chance of an output falls below 1e-250, too small for the sum over "
                "multisets. This happens near the Gardner capacity: use a smaller alpha."
            )
        return weights / weights.sum(), table

    def _batches(self, law: UnitLaw) -> Iterator[Batch]:
        short, long = self._rule(law, self.resolution.size), self._rule(law, self.resolution.long_size)
        return with_unit(corrected_rule(short, long, self.decoder.K - 1), *self._tables(short))

    def averages(self, law: UnitLaw, moments: int = 2) -> TraceAverages:
        if self.scenario is Scenario.TEACHER:
            return teacher_averages(self.decoder, law, self._batches(law), moments)
        sums = [
            cavity.storage_sums(
                law, weights / len(pluses), np.log(plus + TINY), np.log(minus + TINY), moments
            )
            for weights, pluses, minuses in self._batches(law)
            for plus, minus in zip(pluses, minuses, strict=True)
        ]
        log_chances, shifts = zip(*sums, strict=True)
        return TraceAverages(sum(log_chances), self.decoder.K * sum(shifts))

    def pair_covariance(self, law: UnitLaw, factor: Array) -> float:
        weights, tables = self._tables(self._rule(law, self.resolution.size))
        pair = self._rule(UnitLaw(law.weights * factor, law.logit), self.resolution.long_size)
        total = sum(cavity.pair_sum(pair, weights, np.log(table + TINY)) for table in tables)
        return self.decoder.K * (self.decoder.K - 1) * total / len(tables)

    def errors(self, law: UnitLaw) -> tuple[float, float]:
        return teacher_errors(
            law,
            self._batches(law),
            self._rule(law, self.resolution.size),
            self.decoder.K,
            self.resolution.size,
        )


def teacher_errors(law, batches, short, K, size):
    variance = mean_variance(law)
    width = min(1, math.sqrt(1 - variance + TINY)) * 2 / size**0.5
    long = symmetric_rule(law, 2 * size + 2, 4)
    gibbs = bayes = 0.0
    for batch in batches:
        gibbs += cavity.gibbs_sum(variance, *batch)
        bayes += cavity.bayes_sum(long, *batch, width)
    return gibbs, bayes
