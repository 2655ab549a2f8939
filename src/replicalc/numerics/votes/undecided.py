"""The teacher's averages when most units are decided, for a committee of any size or a spelled decoder.

A Lobatto rule has nodes at logits of +-inf. The units there vote like fair coins whose result is known, so
they only shift the count by a binomial number. The few others are dealt out to the rule's inner nodes.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import poch

from replicalc.decoders import Decoder
from replicalc.numerics.votes import cavity, tallies
from replicalc.numerics.votes.grid import output_table
from replicalc.numerics.votes.interface import Array, TraceAverages, UnitLaw
from replicalc.numerics.votes.logits import TINY
from replicalc.numerics.votes.multisets import Batch, Resolution, teacher_averages, teacher_errors, with_unit
from replicalc.numerics.votes.rules import corrected_rule, undecided_rule


def _coin_chances(coins: int, first: int, count: int) -> Array:
    """The chances of first, first + 1, ... heads. Built outwards from the centre, so any K will do."""
    lead = np.abs(2 * first - coins + 2 * np.arange(count))
    steps = np.arange(coins % 2, lead.max(), 2.0)
    falls = np.cumprod(np.maximum(float(coins) - steps, 0.0) / (float(coins) + steps + 2))
    centre = poch((coins + 1) // 2 + 1.0, -0.5) / math.sqrt(math.pi)
    return centre * np.concatenate([[1.0], falls])[lead // 2]


@dataclass(frozen=True)
class FewUndecided:
    """The sum over the undecided units at one resolution, for K >= 3."""

    decoder: Decoder
    resolution: Resolution
    method = "few undecided units"

    def _rule(self, law: UnitLaw, size: int) -> UnitLaw:
        return undecided_rule(law, size, self.resolution.scale)

    def strided(self, law: UnitLaw) -> "FewUndecided":
        """This sum with the longest strides that keep its accuracy for laws near this one."""
        weights = self._rule(law, self.resolution.size).weights
        means = float(self.decoder.K) * weights * (1 - weights.sum()) / (1 - weights.sum() + weights)
        steps = tallies.strides(means, self.resolution.depth - 4)
        return replace(self, resolution=replace(self.resolution, steps=steps))

    def _undecided(self, rule: UnitLaw) -> tuple[tallies.Tallies, Array]:
        """The ways to fill the inner nodes with some of K - 2 units, and their multinomial weights."""
        units, steps = self.decoder.K - 2, self.resolution.steps_for(rule)
        means, share = float(units) * rule.weights, min(float(rule.weights.sum()), 1 - 1e-15)
        # Even the rarest undecided unit is kept: without one there is no entropy.
        log_floor = tallies.log_peaks(means, steps).sum() - self.resolution.depth
        log_floor += math.log(np.clip(means.sum(), 1e-200, 1.0))
        ways = tallies.deal(means, steps, units, log_floor)
        counts = np.arange(ways.units.max() + 1)
        falling = np.concatenate([[0.0], np.cumsum(np.log1p(-counts[:-1] / float(units)))])
        to_binomial = falling + (float(units) - counts) * math.log1p(-share)
        weights = (
            tallies.faded(ways.log_weight, log_floor) * np.exp(to_binomial - to_binomial.max())[ways.units]
        )
        return ways, weights / weights.sum()

    def work(self, law: UnitLaw) -> float:
        """About how many nanoseconds a call takes."""
        ways, _ = self._undecided(self._rule(law, self.resolution.size))
        shifts = int(ways.units.max()) + 3 if self.decoder.family == "committee" else self.decoder.K
        return len(ways.units) * shifts * (100.0 * self.resolution.size + shifts)

    def _tables(self, rule: UnitLaw) -> Iterator[tuple[Array, Array]]:
        """Batches of weights, and of P by output, + votes of units 1 and 2, and configuration."""
        K = self.decoder.K
        ways, weights = self._undecided(rule)
        votes, most = ways.votes(rule.logit), int(ways.units.max())
        if self.decoder.family == "committee":  # only a count near the tie leaves the output in doubt
            first = max(0, K // 2 - most - 1)
            shifts = K // 2 + 1 - first
            wins = np.arange(shifts + most + 2) >= shifts
            outputs = np.array([wins, ~wins], dtype=float)
        else:
            first, shifts, outputs = 0, K - 1, output_table(self.decoder)
        coins = np.array([_coin_chances(K - 2 - units, first, shifts) for units in range(most + 1)])
        step = max(1, cavity.BATCH // shifts)
        for start in range(0, len(weights), step):
            batch = slice(start, start + step)
            chances = tallies.output_chances(votes[batch], outputs, shifts + 2)
            table = np.stack([chances[:, :, extra : extra + shifts] for extra in range(3)], axis=1)
            joint = weights[batch, None] * coins[ways.units[batch]]
            doubt = joint * table.max(axis=1).min(axis=0)
            kept = doubt > 1e-18 * min(1.0, float(rule.weights.sum()) * K) * doubt.max()
            yield joint[kept], table[:, :, kept]

    def _batches(self, law: UnitLaw) -> Iterator[Batch]:
        short, long = self._rule(law, self.resolution.size), self._rule(law, self.resolution.long_size)
        second = with_decided(corrected_rule(short, long, float(self.decoder.K - 1)))
        for weights, table in self._tables(short):
            yield from with_unit(second, weights, table)

    def averages(self, law: UnitLaw, moments: int = 2) -> TraceAverages:
        return teacher_averages(self.decoder, law, self._batches(law), moments)

    def pair_covariance(self, law: UnitLaw, factor: Array) -> float:
        raise TypeError("The pair covariance belongs to storage, and this method to the teacher.")

    def errors(self, law: UnitLaw) -> tuple[float, float]:
        return teacher_errors(law, self._batches(law), None, self.decoder.K, self.resolution.size)


def with_decided(inner: UnitLaw) -> UnitLaw:
    """The whole Lobatto rule, from its inner nodes."""
    decided = (1 - inner.weights.sum()) / 2
    return UnitLaw(np.append(inner.weights, [decided, decided]), np.append(inner.logit, [-np.inf, np.inf]))
