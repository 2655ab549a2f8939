"""The sum over the multisets of a short Gauss rule, for any decoder and up to a few thousand units."""

from collections.abc import Iterator

import numpy as np

from replicalc.errors import NotConverged
from replicalc.numerics.votes import tallies
from replicalc.numerics.votes.cavity import BATCH
from replicalc.numerics.votes.interface import Array, Scenario, UnitLaw
from replicalc.numerics.votes.logits import TINY, mean_variance
from replicalc.numerics.votes.outputs import output_rows, with_complements
from replicalc.numerics.votes.rules import corrected_rule, gauss_rule
from replicalc.numerics.votes.short_sums import Configurations, ShortSum
from replicalc.numerics.work import spend

_SMALLEST_CHANCE = 1e-250


class Multisets(ShortSum):
    """The two halves of the rule are filled apart, and each multiset's P is then one scalar product."""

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
        tables = sum(len(half.units) * float(half.units.max()) ** 2 for half in (first, last))
        each = (150 if self.scenario is Scenario.TEACHER else 70) * self.size + 3 * int(first.units.max())
        return len(output_rows(self.decoder)) * multisets * each + tables / 3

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
        rule, rows = gauss_rule(law, self.variable, self.size), output_rows(self.decoder)
        if self.scenario is Scenario.TEACHER:
            rows = with_complements(rows)
        first, last, log_floor = self._halves(rule)
        order, starts, lengths = tallies.partners(first, last, self.decoder.K - 2, log_floor)
        left = np.repeat(np.arange(len(starts)), lengths)
        right = order[np.arange(len(left)) + (starts + lengths - np.cumsum(lengths))[left]]
        weights = tallies.faded(first.log_weight[left] + last.log_weight[right], log_floor)
        votes = first.votes(rule.logit)
        width = votes.shape[1]
        chances = tallies.output_chances(last.votes(rule.logit[len(first.stages) :]), rows, width + 2)
        spend(1e6 + 4 * len(rows) * len(left) * width)
        table, step = np.empty((len(rows), 3, len(left))), max(1, BATCH // width)
        for start in range(0, len(left), step):
            batch = slice(start, start + step)
            some, rest = votes[left[batch]], chances.take(right[batch], axis=1)
            for extra in range(3):
                table[:, extra, batch] = np.einsum("nk,onk->on", some, rest[:, :, extra : extra + width])
        if self.scenario is Scenario.STORAGE and not self.rough:
            self._check_reach(mean_variance(law), table)
        weights /= weights.sum()
        yield Configurations(weights, table, weights.max())
