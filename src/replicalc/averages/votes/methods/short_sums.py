"""What the sums share that put a Gauss rule of a few nodes, the *short rule*, in place of a unit's law.

K - 2 units sit on the short rule, and a subclass lists their configurations. Unit 2 has the signed rule that
cancels their error to first order, and unit 1 has the whole grid.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from replicalc.averages.votes import cavity
from replicalc.averages.votes.generalization import IN_CHANCE, bayes_error, gibbs_error
from replicalc.averages.votes.interface import Array, TraceAverages, UnitLaw
from replicalc.averages.votes.logits import TINY
from replicalc.averages.votes.methods.condensation import Condensation
from replicalc.averages.votes.pairs import pair_sum
from replicalc.averages.votes.rules.gauss import Variable, gauss_rule
from replicalc.averages.votes.rules.tallies import Indices
from replicalc.averages.votes.scenarios import Scenario
from replicalc.model.decoders import Decoder

_CORRECTED_DEPTH = 0.55  # the share of the depth down to which configurations get the correction


class Configurations(NamedTuple):
    """A batch of configurations of K - 2 units, and the largest weight in any batch.

    ``table`` holds P by output, + votes of units 1 and 2, and configuration.
    """

    weights: Array
    table: Array
    heaviest: float


def _with_unit(rule: UnitLaw, weights: Array, table: Array) -> cavity.Cavities:
    vote = expit(np.array([-rule.logit, rule.logit]).T)
    for batch in cavity.batched(np.flatnonzero(weights), max(1, cavity.BATCH // len(vote))):
        chances = table.take(batch, axis=2)
        plus, minus = vote @ chances[:, 1:], vote @ chances[:, :2]
        joint = np.outer(rule.weights, weights[batch])
        yield joint.ravel(), plus.reshape(len(table), -1), minus.reshape(len(table), -1)


@dataclass(frozen=True)
class ShortSum(ABC):
    """A sum over a rule of ``size`` nodes in ``variable``, for K >= 3.

    Weights below exp(-depth) of the largest are dropped. ``steps`` is the stride through each node's count.
    A ``rough`` sum only guides a search, so it carries on where the others refuse.
    """

    decoder: Decoder
    scenario: Scenario
    variable: Variable
    size: int
    depth: float
    steps: tuple[int, ...] = ()
    rough: bool = False

    @property
    @abstractmethod
    def method(self) -> str:
        """The name under which results report the method."""

    @abstractmethod
    def work(self, law: UnitLaw) -> float:
        """About how many nanoseconds `averages` takes."""

    @abstractmethod
    def _strides(self, law: UnitLaw) -> tuple[int, ...]:
        """The longest strides that keep the accuracy."""

    @abstractmethod
    def _configurations(self, law: UnitLaw) -> Iterator[Configurations]:
        """The configurations of K - 2 units on the short rule."""

    @abstractmethod
    def _second_unit(self, law: UnitLaw) -> tuple[UnitLaw, UnitLaw]:
        """The short rule, and the signed one."""

    @property
    def _long_size(self) -> int:
        return 2 * self.size + 2

    def strided(self, law: UnitLaw) -> Self:
        """This sum, with strides fixed for laws near this one."""
        return replace(self, steps=self._strides(law))

    def _steps_for(self, rule: UnitLaw) -> Indices:
        """A law with few distinct logits gives a shorter rule than was planned, which is summed in full."""
        return np.array(self.steps if len(self.steps) == len(rule.logit) else [1] * len(rule.logit))

    def _condensation(self, law: UnitLaw) -> Condensation:
        return Condensation(self.decoder, self.scenario, law, self.depth)

    def _shares(self, batch: Configurations) -> tuple[Array, Array]:
        """The weights for which unit 2 has the short rule, and those for which it has the signed one.

        The many light configurations go without the correction. Its rule is long, and in a large machine they
        are where the first order fails.
        """
        floor = batch.heaviest * math.exp(-_CORRECTED_DEPTH * self.depth)
        corrected = batch.weights * np.clip(np.log((batch.weights + TINY) / (floor + TINY)), 0.0, 1.0)
        return batch.weights - corrected, corrected

    def _cavities(
        self, law: UnitLaw, parts: Sequence[tuple[UnitLaw, Condensation | None]] = ()
    ) -> cavity.Cavities:
        """Batches of weights, P+ and P- for all the units but the first.

        ``parts`` pairs each of unit 2's rules with a condensation, which takes those batches that it pays to.
        """
        parts = parts or [(rule, None) for rule in self._second_unit(law)]
        for batch in self._configurations(law):
            for (rule, condensed), weights in zip(parts, self._shares(batch), strict=True):
                if not (condensed and condensed.absorb(weights, batch.table)):
                    yield from _with_unit(rule, weights, batch.table)

    def averages(self, law: UnitLaw, moments: int = 2) -> TraceAverages:
        parts = [(rule, self._condensation(law)) for rule in self._second_unit(law)]
        # This is read last, once the listed configurations have been gathered.
        gathered = (batch for rule, each in parts for batch in _with_unit(rule, *each.configurations()))
        found = self.scenario.averages(self.decoder.K, law, moments, self._cavities(law, parts), gathered)
        factored = sum(condensed.log_factor(rule) for rule, condensed in parts)
        form = tuple(condensed.is_used for _, condensed in parts)
        return TraceAverages(found.log_chance + factored, found.shift, form)

    def pair_covariance(self, law: UnitLaw, factor: Array) -> float:
        pair = gauss_rule(UnitLaw(law.weights * factor, law.logit), self.variable, self._long_size)

        def summed(weights: Array, tables: Array) -> float:
            return sum(pair_sum(pair, weights / len(tables), np.log(table + TINY)) for table in tables)

        total, condensed = 0.0, self._condensation(law)
        for weights, tables, _ in self._configurations(law):
            if not condensed.absorb(weights, tables):
                total += summed(weights, tables)
        return self.decoder.K * (self.decoder.K - 1) * (total + summed(*condensed.configurations()))

    def errors(self, law: UnitLaw) -> tuple[float, float]:
        exact = replace(self, variable=IN_CHANCE, size=3, depth=self.depth + 4).strided(law)
        # The Bayes error converges faster than the other averages, and is wanted less accurately.
        size = min(self.size, (self.size + 5) // 2)
        rough = replace(self, variable=IN_CHANCE, size=size, depth=min(self.depth, 12 + size / 2)).strided(
            law
        )
        return gibbs_error(law, exact._cavities(law)), bayes_error(
            self.decoder, law, rough._cavities(law), size
        )
