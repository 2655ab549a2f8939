"""Replacing the many configurations of a committee's K - 2 units by a few that have the same averages.

A configuration holds the chances P0 <= P1 <= P2 of the output when none, one or both of units 1 and 2 vote +1.
A common factor of the three only adds a logarithm to ln P. What is left are two fields, ln(P1 / P0) and
ln(P2 / P1), in which every average is smooth, so that a plane of nodes can hold their law.
"""

import math

import numpy as np
from scipy.special import expit

from replicalc.averages.votes.cavity import BATCH, batched
from replicalc.averages.votes.interface import Array, UnitLaw
from replicalc.averages.votes.logits import mean_variance
from replicalc.averages.votes.rules.interpolation import Plane
from replicalc.averages.votes.scenarios import Scenario
from replicalc.averages.work import spend
from replicalc.model.decoders import Decoder

_SOME_DOUBT = 0.01  # undecided units; with fewer, the entropy may be too small for an absolute error
_RESOLUTION = {"storage": 0.55, "teacher": 1.4}
_FEWEST = {"storage": 15.0, "teacher": 50.0}


class Condensation:
    """Gathers configurations. Its error falls like exp(-depth), so that the change between two rules shows it."""

    WORK = 140.0  # for a configuration and an output

    def __init__(self, decoder: Decoder, scenario: Scenario, law: UnitLaw, depth: float) -> None:
        self._scenario = scenario
        applies = decoder.family == "committee" and decoder.K * mean_variance(law) > _SOME_DOUBT
        # The more units, the smaller the fields. This form is fitted to the errors.
        resolution = min(_RESOLUTION[scenario.name] * math.sqrt(decoder.K), 7.0) * math.exp(depth / 8)
        # The nodes that the plane comes to have grow as the square of its resolution.
        self._fewest = min(_FEWEST[scenario.name] * math.exp(depth / 4), 1e5) if applies else math.inf
        self._plane = Plane(resolution, scenario.largest_field)
        self._factored = np.zeros(3)  # what P2 adds to E ln P, by the + votes of units 1 and 2

    @property
    def is_used(self) -> bool:
        """Whether it has taken any configurations."""
        return self._plane.size > 0

    def pays(self, configurations: int) -> bool:
        """Whether condensing applies, and would leave fewer configurations than these."""
        return configurations > self._fewest

    def absorb(self, weights: Array, table: Array) -> bool:
        """Take a batch if that pays, and say so. ``table`` is that of `Configurations`."""
        used = np.flatnonzero(weights)
        if not (self.is_used or self.pays(len(used))):
            return False
        step = max(BATCH // 8, self._plane.size // 2)  # each step also costs in proportion to the plane
        for batch in batched(used, step):
            for shares, logs, factored in self._scenario.factored(weights[batch], table.take(batch, axis=2)):
                spend(self.WORK * len(batch))
                self._factored += factored
                self._plane.add(logs[1] - logs[0], logs[2] - logs[1], shares)
        return True

    def configurations(self) -> tuple[Array, Array]:
        """Weights, some of them negative, and a table with a single output, for which P2 = 1."""
        first, second, weights = self._plane.nodes()
        table = np.exp(-np.array([[first + second, second, 0 * second]]))
        return weights, self._scenario.rows(table)

    def log_factor(self, second_unit: UnitLaw) -> float:
        """What the common factors add to E ln P."""
        # Twice the chances of 0, 1 and 2 + votes: unit 1 votes either way equally often.
        up = second_unit.weights @ expit(second_unit.logit)
        return float(self._factored @ (1 - up, 1, up))
