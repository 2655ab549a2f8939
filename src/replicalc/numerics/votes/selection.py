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
from replicalc.numerics.votes.multisets import Multisets
from replicalc.numerics.votes.outputs import is_threshold
from replicalc.numerics.votes.products import Conjunction, Parity
from replicalc.numerics.votes.rules import MOSTLY_DECIDED, OneSided, Symmetric, Variable
from replicalc.numerics.votes.short_sums import ShortSum
from replicalc.numerics.votes.undecided import FewUndecided
from replicalc.numerics.work import OutOfWork

_MOST_WORK = 3.5e9  # nanoseconds a call, roughly
_MOST_LISTED_UNITS = 3000
_MOST_LISTED_VOTERS = 300


# For K up to the first entry: the nodes of the coarse rule and then of each rung, and the first rung's depth.
# Each rung is 5 to 10 times as accurate as the one before.
_LADDERS: tuple[tuple[float, tuple[int, ...], float], ...] = (
    (6, (6, 13, 19, 27, 39, 56, 81), 17.0),
    (11, (4, 8, 11, 14, 18, 23, 29), 20.0),
    (17, (3, 5, 7, 9, 11, 14, 18), 19.0),
    (30, (3, 4, 5, 6, 8, 10), 14.0),
    (math.inf, (3, 3, 4, 5, 6, 7, 8), 13.0),
)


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


def _variable(decoder: Decoder, scenario: Scenario, variance: float, size: int) -> Variable:
    """The scale reaches for the cavity fields, as far as the nodes allow. These forms are fitted to the errors."""
    if scenario is Scenario.TEACHER:
        wanted, allowed = min(4 + size / 8, 8), 1 + 0.55 * size
    else:
        wanted, allowed = min(3 + 6 / _voters(decoder, scenario, variance), 40), 3 * size
    if is_threshold(decoder):
        return OneSided(min(wanted, allowed))
    return Symmetric(2 * int(min(wanted, size - 1) / 2))


def _short_sums(decoder: Decoder, scenario: Scenario, law: UnitLaw, first: int) -> Iterator[ShortSum]:
    """The sums over short rules from this level up. Level 0 is the coarse one."""
    variance, teacher = mean_variance(law), scenario is Scenario.TEACHER
    sizes, depth = next((sizes, depth) for most, sizes, depth in _LADDERS if most >= decoder.K)
    if teacher:  # three nodes are too few here
        sizes = (max(sizes[0], 4), *(size for size in sizes[1:] if size > 3))
    # The more units there are, the more it saves to sum the decided ones apart.
    decided = teacher and variance < (0.35 if decoder.K > 30 else MOSTLY_DECIDED)
    method = FewUndecided if decided else Multisets
    for level, size in list(enumerate(sizes))[first:]:
        # A symmetric rule spends nodes on both signs of the logit.
        nodes = size if is_threshold(decoder) else size + size // 3
        variable = _variable(decoder, scenario, variance, nodes)
        deeper = depth + (2.7 if teacher else 3.2) * (level - 1) if level else 10.0
        yield method(decoder, scenario, variable, nodes, deeper, rough=level == 0).strided(law)


def _affordable(trace: ShortSum, law: UnitLaw) -> bool:
    try:
        return trace.work(law) <= _MOST_WORK
    except OutOfWork:  # too long even to count
        return False


def ladder(decoder: Decoder, scenario: Scenario, law: UnitLaw) -> Iterator[VoteTrace]:
    """Traces of rising accuracy for laws near ``law``. It ends where they cost too much, or never if exact."""
    if exact := _exact(decoder, scenario, 32.0):
        yield from itertools.repeat(exact)
    voters, first = _voters(decoder, scenario, mean_variance(law)), 1
    teacher = scenario is Scenario.TEACHER
    # In storage the sums are slow from a few hundred units on, and the expansion serves as long as it converges.
    if decoder.family == "committee" and voters > (13 if teacher else 10 if decoder.K <= 150 else 1.2):
        for terms in range(1, MAX_TERMS + 1):
            yield Edgeworth(decoder.K, scenario, terms)
            if voters ** -(terms + 1) < 1e-15:
                yield from itertools.repeat(Edgeworth(decoder.K, scenario, terms))
        first = 3 if voters < (40 if teacher else 4) else 4  # the first level that beats the expansion
    if decoder.K > _MOST_LISTED_UNITS and (not teacher or voters > _MOST_LISTED_VOTERS):
        return
    for trace in _short_sums(decoder, scenario, law, first):
        if not _affordable(trace, law):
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
        enough = voters > (6 if self.scenario is Scenario.TEACHER else 2)
        if self.decoder.family == "committee" and self.decoder.K > 12 and (enough or too_many):
            return Edgeworth(self.decoder.K, self.scenario, int(enough))
        return next(_short_sums(self.decoder, self.scenario, law, 0))

    def averages(self, law: UnitLaw, moments: int = 2) -> TraceAverages:
        return self._chosen(law).averages(law, moments)

    def pair_covariance(self, law: UnitLaw, factor: Array) -> float:
        return self._chosen(law).pair_covariance(law, factor)

    def errors(self, law: UnitLaw) -> tuple[float, float]:
        return self._chosen(law).errors(law)


def coarse_trace(decoder: Decoder, scenario: Scenario) -> VoteTrace:
    """A cheap trace, good to about 1%, for any law: to bracket roots and to look for branches."""
    return _exact(decoder, scenario, 10.0) or _Coarse(decoder, scenario)
