"""Which method takes the average, and how finely."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from replicalc.averages.votes.interface import Array, TraceAverages, UnitLaw, VoteTrace
from replicalc.averages.votes.logits import mean_variance
from replicalc.averages.votes.methods.edgeworth import MAX_TERMS, Edgeworth
from replicalc.averages.votes.methods.multisets import Multisets
from replicalc.averages.votes.methods.products import StoredAnd, StoredParity, TaughtAnd, TaughtParity
from replicalc.averages.votes.methods.short_sums import ShortSum
from replicalc.averages.votes.methods.tensor_grid import TensorGrid
from replicalc.averages.votes.methods.undecided import FewUndecided
from replicalc.averages.votes.outputs import is_threshold
from replicalc.averages.votes.rules.gauss import MOSTLY_DECIDED, OneSided, Symmetric, Variable
from replicalc.averages.votes.scenarios import Scenario
from replicalc.averages.work import OutOfWork
from replicalc.model.decoders import Decoder

_MOST_WORK = 3.5e9  # nanoseconds a call, roughly
_MOST_LISTED_UNITS = 3000


# For K up to the first entry: the nodes of the coarse rule and then of each rung, and the first rung's depth.
# Each rung is 5 to 10 times as accurate as the one before.
_LADDERS: tuple[tuple[float, tuple[int, ...], float], ...] = (
    (6, (6, 13, 19, 27, 39, 56, 81), 17.0),
    (11, (4, 8, 11, 14, 18, 23, 29), 20.0),
    (17, (3, 5, 7, 9, 11, 14, 18), 19.0),
    (30, (3, 4, 5, 6, 8, 10), 14.0),
    (math.inf, (3, 3, 4, 5, 6, 7, 8), 13.0),
)


class _Tuning(NamedTuple):
    """A scenario's methods, and the limits between them, which are fitted to the errors.

    "Voters" are the large number of the Edgeworth expansion, as the scenario counts it.
    """

    parity: Callable[..., VoteTrace]
    conjunction: Callable[..., VoteTrace]
    scale: Callable[[float, int], float]  # of a short rule's variable, from the voters and the nodes
    fewest_nodes: int
    deepening: Callable[
        [int, float, int], float
    ]  # of a rung over the first, from K, the voters and its number
    decided_below: Callable[[int], float]  # the variance below which decided units are summed apart, from K
    expanded_from: Callable[[int], float]  # the voters from which a ladder starts with the expansion, from K
    well_expanded: float  # and from which the sums need one more rung to beat it
    roughly_expanded: float  # and from which one correction does for a search
    listed_voters: float  # up to which any number of units can be listed
    roughly_listed_units: float


def _storage_deepening(K: int, voters: float, rung: int) -> float:
    """With many units and few voters, the dropped multisets would cost more accuracy than the short rule does."""
    need = min(max((8.5 - voters) / 2, 0.0), 1.0) if K > 30 and rung else 0.0
    return 3.2 * rung + need * (2.8 if rung == 1 else 1.1)


_TUNING = {
    "storage": _Tuning(
        StoredParity,
        StoredAnd,
        scale=lambda voters, size: min(3 + 6 / voters, 40, 3 * size),
        fewest_nodes=3,
        deepening=_storage_deepening,
        decided_below=lambda K: 0.0,
        # The sums are slow from a few hundred units on, and the expansion serves as long as it converges.
        expanded_from=lambda K: 10 if K <= 150 else 1.2,
        well_expanded=4,
        roughly_expanded=2,
        listed_voters=0,
        roughly_listed_units=200,
    ),
    "teacher": _Tuning(
        TaughtParity,
        TaughtAnd,
        scale=lambda voters, size: min(4 + size / 8, 8, 1 + 0.55 * size),
        fewest_nodes=4,
        deepening=lambda K, voters, rung: 2.7 * rung,
        # The more units there are, the more it saves.
        decided_below=lambda K: 0.35 if K > 30 else MOSTLY_DECIDED,
        expanded_from=lambda K: 13,
        well_expanded=40,
        roughly_expanded=6,
        listed_voters=300,
        roughly_listed_units=math.inf,
    ),
}


def _exact(decoder: Decoder, scenario: Scenario, digits: float) -> VoteTrace | None:
    """The method that adds no error to that of the grid, if there is one."""
    if decoder.K == 1:
        raise ValueError("A single unit has no votes to average over: it is a model with one field.")
    if decoder.family == "parity":
        return _TUNING[scenario.name].parity(float(decoder.K), scenario, digits)
    if decoder.family == "and" or decoder.K == 2:
        return _TUNING[scenario.name].conjunction(float(decoder.K), scenario, digits)
    return TensorGrid(decoder, scenario) if decoder.K == 3 else None


def _variable(decoder: Decoder, scenario: Scenario, variance: float, size: int) -> Variable:
    """The scale reaches for the cavity fields, as far as the nodes allow."""
    scale = _TUNING[scenario.name].scale(scenario.voters(decoder.K, variance), size)
    return OneSided(scale) if is_threshold(decoder) else Symmetric(2 * int(min(scale, size - 1) / 2))


def _short_sums(decoder: Decoder, scenario: Scenario, law: UnitLaw, first: int) -> Iterator[ShortSum]:
    """The sums over short rules from this level up. Level 0 is the coarse one."""
    variance, tuning = mean_variance(law), _TUNING[scenario.name]
    voters = scenario.voters(decoder.K, variance)
    sizes, depth = next((sizes, depth) for most, sizes, depth in _LADDERS if most >= decoder.K)
    sizes = (max(sizes[0], tuning.fewest_nodes), *(size for size in sizes[1:] if size >= tuning.fewest_nodes))
    method = FewUndecided if variance < tuning.decided_below(decoder.K) else Multisets
    for level, size in list(enumerate(sizes))[first:]:
        # A symmetric rule spends nodes on both signs of the logit.
        nodes = size if is_threshold(decoder) else size + size // 3
        variable = _variable(decoder, scenario, variance, nodes)
        deeper = depth + tuning.deepening(decoder.K, voters, level - 1) if level else 10.0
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
    voters, tuning, first = scenario.voters(decoder.K, mean_variance(law)), _TUNING[scenario.name], 1
    if decoder.family == "committee" and voters > tuning.expanded_from(decoder.K):
        for terms in range(1, MAX_TERMS + 1):
            yield Edgeworth(decoder.K, scenario, terms)
            if voters ** -(terms + 1) < 1e-15:
                yield from itertools.repeat(Edgeworth(decoder.K, scenario, terms))
        first = 3 if voters < tuning.well_expanded else 4  # the first level that beats the expansion
    if decoder.K > _MOST_LISTED_UNITS and voters > tuning.listed_voters:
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
        tuning = _TUNING[self.scenario.name]
        too_many = tuning.roughly_listed_units < self.decoder.K
        enough = self.scenario.voters(self.decoder.K, mean_variance(law)) > tuning.roughly_expanded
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
