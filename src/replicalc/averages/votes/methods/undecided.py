"""The teacher's averages when most units are decided, for a committee of any size or a spelled decoder.

A Lobatto rule has nodes at logits of +-inf. The units there vote like coins whose result is known, so they
only shift the count by a binomial number. The few others are dealt out to the rule's inner nodes.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import poch

from replicalc.averages.votes.cavity import BATCH
from replicalc.averages.votes.interface import Array, UnitLaw
from replicalc.averages.votes.methods.short_sums import Configurations, ShortSum
from replicalc.averages.votes.outputs import output_rows, with_complements
from replicalc.averages.votes.rules import tallies
from replicalc.averages.votes.rules.gauss import corrected_rule, lobatto_rule, with_decided


def _coin_chances(coins: list[int], bias: float, first: int, count: int) -> Array:
    """The chances of first, first + 1, ... heads (column), for each number of coins whose mean vote is ``bias``.

    They are built outwards from the centre, which keeps their accuracy for any number of coins.
    """
    lead = np.array([2 * first - each for each in coins])[:, None] + 2 * np.arange(count)
    total, odd = np.array(coins, dtype=float)[:, None], lead[:, :1] % 2
    leads = odd + 2.0 * np.arange(-1, np.abs(lead).max() // 2)
    falls = np.maximum(total - leads, 0.0) / (total + np.maximum(leads, 0.0) + 2)
    falls[:, :1] = poch((total + odd) / 2 + 1, -0.5) / math.sqrt(math.pi)
    fair = np.take_along_axis(np.cumprod(falls, axis=1), np.abs(lead) // 2, axis=1)
    return fair * np.exp(total / 2 * math.log1p(-bias * bias) + lead * math.atanh(bias))


class FewUndecided(ShortSum):
    """The sum over the undecided units, and over the counts of the decided ones that leave a doubt."""

    method = "few undecided units"

    def _second_unit(self, law: UnitLaw) -> tuple[UnitLaw, UnitLaw]:
        short, short_excess = lobatto_rule(law, self.variable, self.size)
        long, long_excess = lobatto_rule(law, self.variable, self._long_size)
        units = float(self.decoder.K - 1)
        excess = short_excess + units * (long_excess - short_excess)
        return with_decided(short, short_excess), with_decided(corrected_rule(short, long, units), excess)

    def _strides(self, law: UnitLaw) -> tuple[int, ...]:
        weights = lobatto_rule(law, self.variable, self.size)[0].weights
        decided = 1 - weights.sum()
        return tallies.strides(
            float(self.decoder.K) * weights * decided / (decided + weights), self.depth - 3
        )

    def _undecided(self, inner: UnitLaw) -> tuple[tallies.Tallies, Array, float]:
        """The ways to fill the inner nodes with some of K - 2 units, their weights, and the depth of the sum."""
        units, steps = self.decoder.K - 2, self._steps_for(inner)
        means = float(units) * inner.weights
        # However rare one undecided unit is, it is kept: without it there is no entropy.
        depth = self.depth - math.log(np.clip(means.sum(), 1e-200, 1.0))
        log_floor = tallies.log_peaks(means, steps).sum() - depth
        ways = tallies.deal(means, steps, units, log_floor)
        counts = np.arange(ways.units.max() + 1)
        falling = np.concatenate([[0.0], np.cumsum(np.log1p(-counts[:-1] / float(units)))])
        to_binomial = falling - counts * math.log1p(-inner.weights.sum())
        weights = (
            tallies.faded(ways.log_weight, log_floor) * np.exp(to_binomial - to_binomial.max())[ways.units]
        )
        return ways, weights / weights.sum(), depth

    def _window(self, most: int) -> tuple[int, int, Array]:
        """The first count of decided + votes that matters, how many do, and the outputs from that count on."""
        K = self.decoder.K
        if self.decoder.family != "committee":
            return 0, K - 1, output_rows(self.decoder)
        needed = [K // 2 + 1] if K % 2 else [K // 2 + 1, K // 2]
        first = max(0, needed[-1] - most - 2)
        shifts = needed[0] - first
        return (
            first,
            shifts,
            np.array([np.arange(shifts + most + 2) >= each - first for each in needed], float),
        )

    def work(self, law: UnitLaw) -> float:
        ways, _, _ = self._undecided(lobatto_rule(law, self.variable, self.size)[0])
        _, shifts, rows = self._window(int(ways.units.max()))
        return len(rows) * len(ways.units) * shifts * (30.0 * self.size + shifts / 2)

    def _configurations(self, law: UnitLaw) -> Iterator[Configurations]:
        inner, excess = lobatto_rule(law, self.variable, self.size)
        ways, weights, depth = self._undecided(inner)
        votes, most = ways.votes(inner.logit), int(ways.units.max())
        first, shifts, rows = self._window(most)
        decided = [self.decoder.K - 2 - units for units in range(most + 1)]
        coins = _coin_chances(decided, excess / (1 - inner.weights.sum()), first, shifts)
        heaviest, step = weights.max() * coins.max(), max(1, BATCH // shifts)
        floor = heaviest * math.exp(-depth - 2)
        if self.decoder.family != "committee":  # a spelled decoder's doubt may lie far out in the tails
            heaviest = floor = 0.0
        for start in range(0, len(weights), step):
            batch = slice(start, start + step)
            chances = tallies.output_chances(votes[batch], with_complements(rows), shifts + 2)
            table = np.stack([chances[:, :, extra : extra + shifts] for extra in range(3)], axis=1)
            joint = weights[batch, None] * coins[ways.units[batch]]
            # A configuration adds nothing when its output is certain, whatever units 1 and 2 do.
            doubt = joint * np.minimum(*np.split(table.max(axis=1), 2)).max(axis=0)
            kept = doubt > floor
            yield Configurations(joint[kept], table[:, :, kept], heaviest)
