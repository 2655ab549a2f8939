"""What the sums over a short rule share.

K - 2 units sit on the short rule, and a subclass lists their configurations. Unit 2 has the signed rule that
cancels their error to first order, and unit 1 has the whole grid.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from replicalc.decoders import Decoder
from replicalc.numerics.votes import cavity
from replicalc.numerics.votes.interface import Array, Scenario, TraceAverages, UnitLaw
from replicalc.numerics.votes.logits import TINY
from replicalc.numerics.votes.mistakes import IN_CHANCE, machine_errors
from replicalc.numerics.votes.rules import Variable, gauss_rule
from replicalc.numerics.votes.tallies import Indices

Configurations = Iterator[tuple[Array, Array]]


@dataclass(frozen=True)
class ShortSum(ABC):
    """A sum over a rule of ``size`` nodes in ``variable``, for K >= 3.

    Weights below exp(-depth) of the largest are dropped. ``steps`` is the stride through each node's count.
    """

    decoder: Decoder
    scenario: Scenario
    variable: Variable
    size: int
    depth: float
    steps: tuple[int, ...] = ()

    @abstractmethod
    def work(self, law: UnitLaw) -> float:
        """About how many nanoseconds `averages` takes."""

    @abstractmethod
    def _strides(self, law: UnitLaw) -> tuple[int, ...]:
        """The longest strides that keep the accuracy."""

    @abstractmethod
    def _configurations(self, law: UnitLaw) -> Configurations:
        """Batches of weights, and of P by output, + votes of units 1 and 2, and configuration of the others."""

    @abstractmethod
    def _second_unit(self, law: UnitLaw) -> UnitLaw:
        """Unit 2's signed rule."""

    @property
    def _long_size(self) -> int:
        return 2 * self.size + 2

    def strided(self, law: UnitLaw) -> Self:
        """This sum, with strides fixed for laws near this one."""
        return replace(self, steps=self._strides(law))

    def _steps_for(self, rule: UnitLaw) -> Indices:
        """A law with few distinct logits gives a shorter rule than was planned, which is summed in full."""
        return np.array(self.steps if len(self.steps) == len(rule.logit) else [1] * len(rule.logit))

    def _cavities(self, law: UnitLaw) -> Iterator[tuple[Array, Array, Array]]:
        """Batches of weights, P+ and P- for all the units but the first."""
        second = self._second_unit(law)
        vote = expit(np.array([-second.logit, second.logit]).T)
        step = max(1, cavity.BATCH // len(vote))
        for weights, table in self._configurations(law):
            for start in range(0, len(weights), step):
                batch = table[:, :, start : start + step]
                plus, minus = vote @ batch[:, 1:], vote @ batch[:, :2]
                joint = np.outer(second.weights, weights[start : start + step])
                yield joint.ravel(), plus.reshape(len(table), -1), minus.reshape(len(table), -1)

    def averages(self, law: UnitLaw, moments: int = 2) -> TraceAverages:
        batches = self._cavities(law)
        if self.scenario is Scenario.TEACHER:
            sums = [cavity.teacher_sums(law, *batch) for batch in batches]
        else:
            sums = [
                cavity.storage_sums(
                    law, weights / len(pluses), np.log(plus + TINY), np.log(minus + TINY), moments
                )
                for weights, pluses, minuses in batches
                for plus, minus in zip(pluses, minuses, strict=True)
            ]
        log_chances, shifts = zip(*sums, strict=True)
        return TraceAverages(sum(log_chances), float(self.decoder.K) * sum(shifts)[:moments])

    def pair_covariance(self, law: UnitLaw, factor: Array) -> float:
        pair = gauss_rule(UnitLaw(law.weights * factor, law.logit), self.variable, self._long_size)
        total = sum(
            cavity.pair_sum(pair, weights / len(tables), np.log(table + TINY))
            for weights, tables in self._configurations(law)
            for table in tables
        )
        return self.decoder.K * (self.decoder.K - 1) * total

    def errors(self, law: UnitLaw) -> tuple[float, float]:
        size = min(self.size, 3 + self.size // 2)  # these averages converge faster than the others
        in_chance = replace(self, variable=IN_CHANCE, size=size).strided(law)
        return machine_errors(self.decoder, law, in_chance._cavities(law), size)
