"""Where the labels come from. That sets the weight of each output in an average, and so how to take it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import ClassVar

import numpy as np

from replicalc.averages.votes import cavity
from replicalc.averages.votes.cavity import Cavities
from replicalc.averages.votes.interface import Array, TraceAverages, UnitLaw
from replicalc.averages.votes.logits import TINY, lumped
from replicalc.averages.votes.outputs import with_complements
from replicalc_generated import _edgeworth, _votes, prelude


@dataclass(frozen=True)
class RandomLabels:
    """Storage: each output has the weight 1/2, however unlikely it is."""

    name: ClassVar = "storage"
    largest_field: ClassVar = math.inf

    def voters(self, K: int, variance: float) -> float:
        """The large number of the Edgeworth expansion, from the mean variance of a vote."""
        return max(K * variance**2, TINY)

    def rows(self, outputs: Array) -> Array:
        """The outputs whose chances the averages take, from those of `output_rows`."""
        return outputs

    def resolved(self, law: UnitLaw) -> UnitLaw:
        """The law, without the nodes that the averages cannot tell apart."""
        return law

    def averages(
        self, K: int, law: UnitLaw, moments: int, listed: Cavities, condensed: Cavities
    ) -> TraceAverages:
        """The averages over unit 1, from configurations of the others, and from those of a `Condensation`."""
        logs = (
            (weights, np.log(plus + TINY), np.log(minus + TINY))
            for weights, plus, minus in chain(listed, condensed)
        )
        return self.averages_from_logs(K, law, moments, logs)

    def averages_from_logs(self, K: int, law: UnitLaw, moments: int, logs: Cavities) -> TraceAverages:
        """The same, from the logarithms of the chances."""
        return cavity.storage_averages(K, law, logs, moments)

    def factored(self, weights: Array, table: Array) -> Iterable[tuple[Array, Array, Array]]:
        """Divide P2 out of the chances P0, P1 and P2 of each output, for 0, 1 and 2 positive votes of two units.

        Yields the weights that are left, the logarithms of the three chances, and what P2 adds to E ln P for each
        number of positive votes.
        """
        for chances in table:
            logs, share = np.log(chances + TINY), weights / len(table)
            yield share, logs, np.full(3, share @ logs[2] / 2)

    def tails(self, u: Array) -> tuple[Array, ...]:
        """What the Edgeworth tables take."""
        return _edgeworth.storage_tails(u)

    def leading_term(self, u: Array, tails: tuple[Array, ...]) -> Array:
        """The integrand of E ln P in the central limit, where P = H(u)."""
        return _edgeworth.storage_log_0(*tails)[0]


@dataclass(frozen=True)
class TeacherLabels:
    """A teacher's outputs, of which the share ``noise`` is flipped. Each label has its own chance as weight.

    The methods are those of `RandomLabels`. They take the chances of the clean output.
    """

    noise: float = 0.0
    name: ClassVar = "teacher"

    @property
    def _noise(self) -> float:
        return max(self.noise, TINY)  # so that its logarithm is finite

    @property
    def largest_field(self) -> float:
        """The most that votes can change the logarithm of a label's chance, or that it matters to know."""
        return min(math.log(_votes.seen_chance(1.0, self._noise) / self._noise), cavity.DECISIVE_FIELD)

    @property
    def log_contrast(self) -> float:
        """The logarithm of the factor by which the noise shrinks a difference of two chances."""
        return float(_votes.log_contrast(self.noise))

    def own_entropy(self, alpha: float) -> float:
        """What the noise adds to the entropy of ``alpha`` labels. The averages leave it out."""
        return float(_votes.noise_entropy(alpha, self.noise)) if self.noise else 0.0

    def voters(self, K: int, variance: float) -> float:
        return max(K * variance, TINY)

    def rows(self, outputs: Array) -> Array:
        return with_complements(outputs)

    def resolved(self, law: UnitLaw) -> UnitLaw:
        return lumped(law.weights, law.logit)[0]

    def averages(
        self, K: int, law: UnitLaw, moments: int, listed: Cavities, condensed: Cavities
    ) -> TraceAverages:
        # The noise is already in the condensed chances.
        return cavity.teacher_averages(K, law, [(listed, self._noise), (condensed, TINY)], moments)

    def averages_from_logs(self, K: int, law: UnitLaw, moments: int, logs: Cavities) -> TraceAverages:
        chances = ((weights, np.exp(plus), np.exp(minus)) for weights, plus, minus in logs)
        return self.averages(K, law, moments, chances, iter(()))

    def factored(self, weights: Array, table: Array) -> Iterable[tuple[Array, Array, Array]]:
        outputs, complements = np.split(table, 2)
        for chances, others in zip(outputs, complements, strict=True):
            seen, share = _votes.seen_chance(chances, self._noise), weights / len(outputs)
            logs = np.log(seen)
            chord = _votes.certain_term(chances @ share, others @ share, self._noise)
            yield share * seen[2], logs, seen @ (share * logs[2]) - chord

    def tails(self, u: Array) -> tuple[Array, ...]:
        return _votes.noisy_tails(u, self._noise)

    def leading_term(self, u: Array, tails: tuple[Array, ...]) -> Array:
        # The chord that this leaves out is linear in P, whose mean over the two outputs has no corrections.
        return 2 * _votes.doubt_term(prelude.H(u), prelude.H(-u), self._noise)


Scenario = RandomLabels | TeacherLabels
