"""Which method takes the average, and how finely."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from replicalc.decoders import Decoder
from replicalc.numerics.votes.edgeworth import MAX_TERMS, Edgeworth
from replicalc.numerics.votes.grid import Grid, SingleUnit
from replicalc.numerics.votes.interface import Array, Scenario, TraceAverages, UnitLaw, VoteTrace
from replicalc.numerics.votes.logits import TINY, mean_variance
from replicalc.numerics.votes.multisets import Multisets, Resolution, is_threshold
from replicalc.numerics.votes.products import Conjunction, Parity
from replicalc.numerics.votes.undecided import FewUndecided

MOST_WORK = 3e9  # nanoseconds a call, roughly
MOST_LISTED_UNITS = 3000


def _exact(decoder: Decoder, scenario: Scenario, digits: float) -> VoteTrace | None:
    """The method that adds no error to that of the grid, if there is one."""
    if decoder.K == 1:
        return SingleUnit(scenario)
    if decoder.family == "parity":
        return Parity(float(decoder.K), scenario, digits)
    if decoder.family == "and" or decoder.K == 2:
        return Conjunction(float(decoder.K), scenario, digits)
    return Grid(decoder, scenario) if decoder.K == 3 else None


def _voters(decoder: Decoder, scenario: Scenario, variance: float) -> float:
    """The large number of the Edgeworth expansion: K v with a teacher, and K v^2 in storage."""
    return max(decoder.K * variance ** (1 if scenario is Scenario.TEACHER else 2), TINY)


def _listed(decoder: Decoder, scenario: Scenario, law: UnitLaw, level: int) -> Multisets | FewUndecided:
    """The sum over short rules at a level of accuracy: 0 is coarse, and each level gains a factor of about 10."""
    K, variance = decoder.K, mean_variance(law)
    voters, depth = _voters(decoder, scenario, variance), 10.0 + 3 * level
    if scenario is Scenario.TEACHER:
        if variance < 0.2:
            size = 1 + level if voters > 3 else 2 + 2 * level
            return FewUndecided(decoder, Resolution(size, 2 if voters > 3 else 4, depth)).strided(law)
        size = 3 + level if voters > 6 else 4 + 2 * level
        return Multisets(decoder, scenario, Resolution(size, 2 if voters > 6 else 4, depth)).strided(law)
    if not is_threshold(decoder):
        size = 3 + level if K > 20 else 4 + 2 * level if K > 7 else round(8 * 1.45**level)
        return Multisets(decoder, scenario, Resolution(size, 4 if voters > 2 else 8, depth)).strided(law)
    size = (
        2 + level
        if K > 30
        else 3 + level + level // 2
        if K > 12
        else 4 + 2 * level
        if K > 7
        else round(6 * 1.45**level)
    )
    return Multisets(decoder, scenario, Resolution(size, min(3 + 6 / voters, 40), depth)).strided(law)


def ladder(decoder: Decoder, scenario: Scenario, law: UnitLaw) -> Iterator[VoteTrace]:
    """Traces of rising accuracy for laws near ``law``. It ends where they cost too much, or never if exact."""
    if exact := _exact(decoder, scenario, 32.0):
        yield from itertools.repeat(exact)
    voters, first = _voters(decoder, scenario, mean_variance(law)), 1
    too_many = decoder.K > MOST_LISTED_UNITS and (scenario is Scenario.STORAGE or voters > 300)
    if decoder.family == "committee" and (voters > 30 or too_many):
        for terms in range(1, MAX_TERMS + 1):
            yield Edgeworth(decoder.K, scenario, terms)
            if voters ** -(terms + 1) < 1e-15:
                yield from itertools.repeat(Edgeworth(decoder.K, scenario, terms))
        if too_many:
            return
        first = 4
    for level in range(first, 9):
        trace = _listed(decoder, scenario, law, level)
        if trace.work(law) > MOST_WORK:
            return
        yield trace


@dataclass(frozen=True)
class _Coarse:
    decoder: Decoder
    scenario: Scenario
    method = "coarse"

    def _chosen(self, law: UnitLaw) -> VoteTrace:
        voters = _voters(self.decoder, self.scenario, mean_variance(law))
        too_many = self.scenario is Scenario.STORAGE and self.decoder.K > 200
        if self.decoder.family == "committee" and (voters > 4 or too_many):
            return Edgeworth(self.decoder.K, self.scenario, int(voters > 4))
        return _listed(self.decoder, self.scenario, law, 0)

    def averages(self, law: UnitLaw, moments: int = 2) -> TraceAverages:
        return self._chosen(law).averages(law, moments)

    def pair_covariance(self, law: UnitLaw, factor: Array) -> float:
        return self._chosen(law).pair_covariance(law, factor)

    def errors(self, law: UnitLaw) -> tuple[float, float]:
        return self._chosen(law).errors(law)


def coarse_trace(decoder: Decoder, scenario: Scenario) -> VoteTrace:
    """A cheap trace, good to about 1%, for any law: to bracket roots and to look for branches."""
    return _exact(decoder, scenario, 10.0) or _Coarse(decoder, scenario)
