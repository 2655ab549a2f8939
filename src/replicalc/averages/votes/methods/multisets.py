"""The sum over the multisets of a short Gauss rule, for any decoder and up to a few thousand units."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from replicalc.averages.votes.interface import Array, UnitLaw
from replicalc.averages.votes.logits import TINY, mean_variance
from replicalc.averages.votes.methods.condensation import Condensation
from replicalc.averages.votes.methods.short_sums import Configurations, ShortSum
from replicalc.averages.votes.outputs import output_rows
from replicalc.averages.votes.rules import tallies
from replicalc.averages.votes.rules.gauss import corrected_rule, gauss_rule
from replicalc.averages.work import spend
from replicalc.errors import NotConverged

_SMALLEST_CHANCE = 1e-250
_LISTING = 100.0  # the work of listing a multiset, for one output
_CAVITY = {"storage": 70.0, "teacher": 150.0}  # and of its cavity field, for one node of unit 2
_TABLE_ENTRY = 150.0  # far above an entry's time, so that the limit on work also bounds the memory
_LONGEST_BATCH = 2**18


class Multisets(ShortSum):
    """The two halves of the rule are filled apart, and each multiset's P is then one entry of a matrix product."""

    method = "multisets"

    def _second_unit(self, law: UnitLaw) -> tuple[UnitLaw, UnitLaw]:
        short, long = (gauss_rule(law, self.variable, size) for size in (self.size, self._long_size))
        return short, corrected_rule(short, long, self.decoder.K - 1)

    def _strides(self, law: UnitLaw) -> tuple[int, ...]:
        rule = gauss_rule(law, self.variable, self.size)
        rest = int(np.argmax(rule.weights))  # the node that takes the units left over
        vote, weights = np.tanh(rule.logit / 2), np.maximum(rule.weights, TINY)
        # The summand narrows the multinomial law: it changes as the sum of mean votes moves by sqrt(K v).
        sharpness = (vote - vote[rest]) ** 2 / max(mean_variance(law), TINY)
        steps = tallies.strides(self.decoder.K / (1 / weights + 1 / weights[rest] + sharpness), self.depth)
        return (*steps[:rest], 1, *steps[rest + 1 :])

    def _halves(self, rule: UnitLaw) -> tuple[tallies.Tallies, tallies.Tallies, float]:
        """The ways to fill the first and the last nodes, and the log of the smallest weight of a pair."""
        units, steps = self.decoder.K - 2, self._steps_for(rule)
        means, middle = units * rule.weights, (len(steps) + 1) // 2
        peaks = tallies.log_peaks(means, steps)
        first, last = (
            tallies.deal(means[half], steps[half], units, peaks[half].sum() - self.depth)
            for half in (slice(middle), slice(middle, None))
        )
        return first, last, peaks.sum() - self.depth

    def work(self, law: UnitLaw) -> float:
        first, last, log_floor = self._halves(gauss_rule(law, self.variable, self.size))
        multisets = int(tallies.partners(first, last, self.decoder.K - 2, log_floor)[2].sum())
        tables = sum(
            len(half.units) * float(half.units.max()) * (half.units.max() / 6 + _TABLE_ENTRY)
            for half in (first, last)
        )
        each = _CAVITY[self.scenario.name] * self.size
        if self._condensation(law).pays(multisets):
            each = Condensation.WORK
        return len(output_rows(self.decoder)) * multisets * (_LISTING + each) + tables

    def _check_reach(self, variance: float, table: Array) -> None:
        """Where the cavity fields outgrow the rule, finer rules agree with each other but not with the truth."""
        voters = self.decoder.K * variance**2
        outgrown = voters * self.variable.scale < 2.5 or (voters < 0.8 and variance < 0.125)
        if outgrown or table.max(axis=1).min() < _SMALLEST_CHANCE:
            raise NotConverged(
                f"At K={self.decoder.K}, 1-Q2={variance:.3g} the votes are too certain for the sum over multisets. "
                "This happens near the Gardner capacity, and at large r: use a smaller alpha or r."
            )

    def _configurations(self, law: UnitLaw) -> Iterator[Configurations]:
        rule, rows = gauss_rule(law, self.variable, self.size), self.scenario.rows(output_rows(self.decoder))
        first, last, log_floor = self._halves(rule)
        blocks = list(tallies.pairings(first, last, self.decoder.K - 2, log_floor))
        total = sum(block.weights.sum() for block in blocks)
        heaviest = max(block.weights.max() for block in blocks) / total
        votes = first.votes(rule.logit)
        chances = tallies.output_chances(
            last.votes(rule.logit[len(first.stages) :]), rows, votes.shape[1] + 2
        )
        spend(1e6)
        for batch in _batches(blocks):
            weights = np.concatenate([block.weights for block in batch]) / total
            spend(_LISTING * len(output_rows(self.decoder)) * len(weights))
            table = np.concatenate([_table(block, votes, chances) for block in batch], axis=2)
            if self.scenario.largest_field == math.inf and not self.rough:
                self._check_reach(mean_variance(law), table)
            yield Configurations(weights, table, heaviest)


def _batches(blocks: list[tallies.Pairing]) -> list[list[tallies.Pairing]]:
    """The blocks in runs of about equal size."""
    ends = np.cumsum([len(block.weights) for block in blocks])
    count = math.ceil(ends[-1] / _LONGEST_BATCH)
    cuts = np.searchsorted(ends, np.linspace(0, ends[-1], count + 1), side="right")
    return [blocks[start:end] for start, end in pairwise(cuts) if end > start]


def _table(block: tallies.Pairing, votes: Array, chances: Array) -> Array:
    """P by output, + votes of units 1 and 2, and multiset."""
    width = block.units + 1
    shifted = np.zeros((3, len(block.first), width + 2))
    for extra in range(3):
        shifted[extra, :, extra : extra + width] = votes[block.first, :width]
    products = shifted.reshape(-1, width + 2) @ chances[:, block.last, : width + 2].transpose(0, 2, 1)
    return products.reshape(len(chances), 3, -1).compress(block.likely, axis=2)
