"""A saddle-point problem, as the solver sees it.

The unknowns are logarithmic, so that an overlap may lie 10^-200 from 1. The first is always
``ln(q / (1-q))``, or for binary weights a coordinate within a few units of that. It is -inf on the branch
q = 0, where it has no equation.
"""

import math
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from replicalc.averages.votes.interface import Array, TraceAverages, UnitLaw, VoteTrace
from replicalc.averages.votes.scenarios import RandomLabels, Scenario
from replicalc.errors import Unresolved
from replicalc.model.decoders import Decoder
from replicalc_generated import kernels

LOGARITHM_LIMIT = 660.0  # exp stays a normal double within this
LOWEST_LOGIT = -300.0  # a smaller q counts as 0: the averages in its equation may underflow
# Near the Gardner capacity a coarse grid has no root, so finer ones follow.
COARSE_STEPS = (0.45, 0.2, 0.07)
SMALL_OVERLAPS = (-23.0, -12.0, -8.0, -5.0, -4.0)  # ln q, for a scan
_SCAN_SPACING = 0.6
_SPARE_REACH = 24.0  # no branch lies this far beyond ln(alpha)
_REMEMBERED = 4


@dataclass(frozen=True)
class Rule:
    """How to take the averages: over the K votes, and over one unit's field with this trapezoid step."""

    trace: VoteTrace
    step: float
    rung: int = 0  # its number among the rules of a refinement
    _recent: dict[tuple[bytes, bytes, int], TraceAverages] = field(
        default_factory=dict, compare=False, repr=False
    )

    def averages(self, law: UnitLaw, moments: int = 2) -> TraceAverages:
        """The trace's averages. They are remembered, as at r = 1 a change of q* leaves the law as it is."""
        key = (law.weights.tobytes(), law.logit.tobytes(), moments)
        if key not in self._recent:
            if len(self._recent) >= _REMEMBERED:
                del self._recent[next(iter(self._recent))]
            self._recent[key] = self.trace.averages(law, moments)
        return self._recent[key]


@dataclass(frozen=True)
class Evaluation:
    """The equations' residuals at one point, one an unknown, and the fields of a result there.

    A residual is the logarithm of the ratio of an equation's sides, and is positive below its root. The field
    ``value`` is the free energy that decides between branches: the lowest wins. ``cancelled`` is the size
    of the terms that cancel in it, which sets its rounding error. ``form`` lists the choices among equivalent
    ways to take the averages: a rule's error changes smoothly from point to point only while they stay the same.
    """

    residuals: tuple[float, ...]
    fields: dict[str, float]
    law: UnitLaw
    cancelled: float = 0.0
    form: tuple[object, ...] = ()


@dataclass(frozen=True)
class Problem:
    """The equations of one machine at one load."""

    decoder: Decoder
    alpha: float

    # The range of the second unknown, if there is one.
    inner_limits: ClassVar[tuple[float, float] | None] = None

    @property
    def K(self) -> float:
        return float(self.decoder.K)

    @property
    def scenario(self) -> Scenario:
        return RandomLabels()

    @property
    def coordinates(self) -> tuple[float, ...]:
        """The logarithms of the parameters along which a sweep may follow a saddle point."""
        return (math.log(self.alpha),)

    @property
    def kind(self) -> "Problem":
        """What the problems that differ only in their `coordinates` have in common."""
        return replace(self, alpha=1.0)

    @property
    def has_one_branch(self) -> bool:
        """Whether the load rises with q throughout, so that the saddle point is unique. Tests confirm it."""
        return self.decoder.family == "committee" and not self.has_perfect_branch

    @property
    def has_symmetric_branch(self) -> bool:
        """Whether q = 0 is a saddle point: it is if one vote says nothing about the output."""
        return not _tells_about_output(self.decoder, 1)

    @property
    def has_continuous_onset(self) -> bool:
        """Whether a branch grows out of q = 0, as it does if two votes together say something."""
        return self.has_symmetric_branch and _tells_about_output(self.decoder, 2)

    @property
    def has_perfect_branch(self) -> bool:
        """Whether q = 1 is a saddle point too. The search looks only for the others, of which there may be none."""
        return False

    @property
    def q_stands_alone(self) -> bool:
        """Whether the equation for q is free of the other unknowns, and so is that of `at_one_replica`."""
        return self.inner_limits is None

    @property
    def reach(self) -> float:
        """The largest first unknown that the rules resolve. Beyond it they would show false roots."""
        raise NotImplementedError

    @property
    def lowest_structure(self) -> float:
        """The first unknown below which the load is monotonic in q."""
        return -3.0

    @property
    def highest_structure(self) -> float:
        """Where the layer of undecided fields holds one of the K units. Branches that need all votes begin here."""
        return 2 * math.log(self.K)

    def scan_points(self) -> Array:
        """Values of the first unknown so close that no branch hides between two, and none but the last beyond them."""
        lowest, near_one = self.lowest_structure, self.highest_structure
        points = [each for each in SMALL_OVERLAPS if self.has_symmetric_branch and each < lowest]
        points += [*np.arange(lowest, 3.0, _SCAN_SPACING)]
        points += [*np.arange(max(points[-1] + _SCAN_SPACING, near_one - 9.0), near_one + 6.5, _SCAN_SPACING)]
        if points[-1] > self.reach and math.log(self.alpha) + _SPARE_REACH > self.reach:
            raise Unresolved("a branch may lie too close to q = 1 to be resolved")
        return np.array([each for each in points if each < self.reach])

    def cancelling_terms(self, point: Array) -> float:
        """The size of the terms whose difference is the free energy, if that is far above its own."""
        return 0.0

    def evaluate(self, point: Array, rule: Rule) -> Evaluation:
        raise NotImplementedError

    def plain(self) -> "Problem":
        """The same equations, without the fields that are costly and play no part in finding the root."""
        return self

    def at_one_replica(self) -> "Problem":
        """The equation for q alone at r = 1, whose root lies near this problem's."""
        return self.plain()


def _tells_about_output(decoder: Decoder, votes: int) -> bool:
    """Whether the product of one vote, or of two, is correlated with the output."""
    K = decoder.K
    if decoder.family != "spelled":
        return decoder.family != "parity" or votes == K
    # Summed over the choices of those votes, their product is the margin, or half of its square less K.
    products = [2 * k - K if votes == 1 else (2 * k - K) ** 2 - K for k in range(K + 1)]
    return sum(math.comb(K, k) * products[k] for k, output in enumerate(decoder.outputs()) if output) != 0


def split(total: float, logit: float) -> tuple[float, float]:
    """The two parts of ``total`` whose ratio has this logarithm, each at full relative precision."""
    odds = math.exp(-abs(logit))
    small, large = total * odds / (1 + odds), total / (1 + odds)
    return (large, small) if logit > 0 else (small, large)


def log_ratio(ratio: float) -> float:
    """The residual of an equation. A side that vanishes to rounding gives a large negative number."""
    return math.log(max(ratio, 1e-300))


def overlap_fields(q: float, one_minus_q: float, law: UnitLaw) -> dict[str, float]:
    """q and Q2, with their complements."""
    square, variance = (law.weights @ each for each in kernels.vote_moments(law.logit))
    # Near 1, a sum's rounding would exceed the error bound that Q2 takes from its complement.
    return {
        "q": q,
        "one_minus_q": one_minus_q,
        "Q2": square if square < 0.5 else 1 - variance,
        "one_minus_Q2": variance,
    }
