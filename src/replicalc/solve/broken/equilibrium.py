"""The equilibrium of a derived theory with broken symmetry.

Each well of the symmetric theory is broken as far as the ansatz allows, which can only lower its ln Z. The well whose
ln Z is then greatest is the equilibrium.
"""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from replicalc.errors import NoSolution, NotConverged, Unresolved
from replicalc.parisi.derived import Derived, Guess
from replicalc.parisi.pieces import Pieces, Scales
from replicalc.parisi.terms import coordinates
from replicalc.parisi.trials import SYMMETRIC_DEPTH, AnyPoint, NoValue, Trial
from replicalc.solve.broken.ascent import descend
from replicalc.solve.broken.descent import Staircase
from replicalc.solve.broken.estimates import Estimate
from replicalc.solve.broken.steps import RanAway, first_step, lowest, minima
from replicalc.solve.stationary.answer import stationary_point
from replicalc.solve.stationary.landscape import Landscape
from replicalc.solve.stationary.point import Point

Count = int | Literal["full"]
Finish = Callable[[Staircase, Count], Estimate]  # takes a minimum, and how many more steps it may have

_WITHOUT_A_WELL = {"R": 0.5, "R_hat": 0.5, "V_hat": 1.0, "chi": 2.0, "norm": 0.0, "strength": 0.0}
_MOST_DOUBLINGS = 14


@dataclass(frozen=True)
class Breaking:
    """The numerical side of a theory with this many ``steps``.

    Its ``regimes`` are ``usual``; ``frozen`` if the greatest overlap can be the norm above T = 0, or with chi = 0; and
    ``many`` if the ground states can have an entropy. A convex problem has none.
    """

    symmetric: Landscape
    regimes: Mapping[str, Pieces]
    steps: Count


class State(NamedTuple):
    """A well in one regime, with its ln Z / N as ``value``. At T = 0 that is minus the energy, or the entropy of many.

    ``estimate`` is None if it stays the ``symmetric`` point. ``base`` is that as a point of the functional.
    """

    regime: str
    value: float
    symmetric: Point | None
    base: AnyPoint | None = None
    estimate: Estimate | None = None


def unit_of(pieces: Pieces, given: Sequence[float]) -> float:
    """The value of a theory, over ln Z / N."""
    return -1.0 if pieces.is_at_zero else -_scales(pieces, given).temperature if pieces.is_a_glass else 1.0


def _scales(pieces: Pieces, given: Sequence[float]) -> Scales:
    return Scales(*map(float, pieces.scales(*given, 1.0, 1)))


@dataclass(frozen=True)
class Search:
    """At the ``given`` parameters. ``tol`` is for the symmetric points, and ``finish`` settles a minimum."""

    breaking: Breaking
    given: tuple[float, ...]
    tol: float
    finish: Finish

    @property
    def _place(self) -> str:
        return self.breaking.symmetric.place(self.given)

    def states(self) -> list[State]:
        """The equilibrium, and then the other wells that had to be compared with it."""
        landscape, regimes, failure = self.breaking.symmetric, self.breaking.regimes, None
        if landscape.degenerate and "many" in regimes:
            try:
                return self._of_wells("many", self._symmetric(landscape.degenerate))
            except (NoSolution, NotConverged) as error:
                failure = error
        try:
            point = self._symmetric(landscape)
        except (NoSolution, NotConverged):
            # With broken symmetry the ground state may be a point where the symmetric one is not.
            if failure is None or not (found := self._broken("usual", None)):
                raise
            return [found]
        return self._of_wells("usual", point)

    def _symmetric(self, landscape: Landscape) -> Point:
        return stationary_point(landscape, dict(zip(landscape.parameters, self.given, strict=True)), None, self.tol)

    def _of_wells(self, regime: str, point: Point) -> list[State]:
        pieces = self.breaking.regimes[regime]
        unit, states = 1.0 if regime == "many" else unit_of(pieces, self.given), list[State]()
        rivals = [each for each in point.others if pieces.outer and each.kind != "unstable"]
        for well in (point, *sorted(rivals, key=lambda each: -each.value / unit)):
            height = well.value / unit
            is_new = all(any(abs(abs(well[name]) - abs(each.symmetric[name])) > 1e-6 for name in pieces.outer) for each in states if each.symmetric)
            if states and not (is_new and max(each.value for each in states) < height <= point.value / unit):
                continue
            if pieces.is_a_count and height < -well.uncertainty["value"]:
                states.append(State(regime, -math.inf, well))
            else:
                states.append(self._broken(regime, well) or State(regime, -math.inf, well))
        states = sorted((each for each in states if each.value > -math.inf), key=lambda each: -each.value)
        if not states:
            raise NoSolution(
                f"No weights meet every constraint{self._place}: with broken symmetry their entropy is "
                f"{'negative' if pieces.is_a_count else 'unbounded below'}. Give a lower load."
            )
        return states

    def _broken(self, regime: str, well: Point | None) -> State | None:
        """None if its entropy has no lower bound."""
        pieces, steps = self.breaking.regimes[regime], self.breaking.steps
        more: Count = steps if steps == "full" else steps - 1
        unit = 1.0 if regime == "many" else unit_of(pieces, self.given)
        base = well and self.base(pieces, well)
        found = [State(regime, well.value / unit, well, base)] if well else []
        if well and not base:
            return found[0]
        if regime == "usual" and (frozen := self._frozen(well, more)):
            found.append(frozen)
        try:
            if base:
                least = first_step(base, self._starts(pieces, base))
            else:
                reached = minima(self.functional(pieces, None), self._starts(pieces, None))
                least = min((each for each in reached if each.has_arrived), key=lambda each: each.value, default=None)
            if least:
                estimate = self.finish(least, more)
                found.append(State(regime, estimate.value, well, base, estimate))
        except Unresolved as error:
            if isinstance(error, RanAway) and not (pieces.has_a_loss or pieces.is_a_glass):
                return None
            if not any(each.regime == "frozen" for each in found):  # to which it may have been on its way
                raise NotConverged(f"The solution with broken symmetry was not found{self._place}: {error}.") from error
        best = min(found, key=lambda each: each.value - 1e-7 * (each.estimate is not None and each.regime == regime and len(found) == 2), default=None)
        return None if best is None or (pieces.is_a_count and best.value < 0 and best.estimate) else best

    def functional(self, pieces: Pieces, well: Point | None, depth: float = 1.0) -> Derived:
        """With its unknowns at those of a symmetric point, whose greatest overlap has this depth."""
        values = {name: well[name] for name in pieces.unknowns if name in well} if well else {}
        place = coordinates(values, _scales(pieces, self.given))
        place = {name: place[name] if math.isfinite(place.get(name, math.nan)) else _WITHOUT_A_WELL.get(name, 0.0) for name in pieces.unknowns}
        conjugate = well["q_hat"] if well and "q_hat" in well else 1.0
        rises = (conjugate, *[1e-12 * conjugate] * pieces.is_cold) if pieces.has_conjugates else ()
        guess = Guess((SYMMETRIC_DEPTH if pieces.is_cold else depth,), rises, {name: place[name] for name in pieces.inner})
        return Derived(pieces, self.given, guess, outer=tuple(place[name] for name in pieces.outer))

    def base(self, pieces: Pieces, well: Point) -> AnyPoint | None:
        """The symmetric point as one of the functional. None if it lies on an edge, where there is nothing to break."""
        scales = _scales(pieces, self.given)
        place = coordinates({name: well[name] for name in pieces.unknowns}, scales)
        if not all(map(math.isfinite, [well.value, *place.values(), well.values.get("q_hat", 0.0)])):
            return None
        depth, functional = SYMMETRIC_DEPTH, self.functional(pieces, well)
        if not pieces.is_cold:
            rest = well["one_minus_q"] if "one_minus_q" in well else well["norm"] - well["q"]
            span = well["norm"] - (well["R"] ** 2 / scales.teacher_norm if "R" in place else 0.0)
            depth = max(-float(np.log(rest / span)), functional.depth_range[0]) if rest > 0 else math.inf
            if not depth < functional.depth_range[1] - 2:
                return None
        point = replace(self.functional(pieces, well, depth), grade=1)(Trial.single(depth))
        return point

    def _starts(self, pieces: Pieces, base: AnyPoint | None) -> Iterator[Trial]:
        """Those that owe nothing to an opening. The functional of a spin glass is convex, and needs none above T = 0."""
        if pieces.is_cold:
            fields = base.fields if base else {"chi": math.exp(_WITHOUT_A_WELL["chi"]), "span": 1.0}
            unit = fields["chi"] / fields["span"] if "chi" in fields else 1 / base.magnitude  # type: ignore[union-attr]
            yield from (Trial.single(depth, unit * math.exp(depth)) for depth in (0.5, 3.0)[: 2 - pieces.is_a_glass])
        elif base and not (pieces.is_a_glass or pieces.has_a_loss or pieces.weights):
            # Past the capacity a minimum may live on, though the functional has no lower bound.
            depth = 0.7 * float(base.trial.depths[0])
            deep = min(depth + 8, base.functional.depth_range[1] - 3)
            yield Trial(np.array([depth, deep]), np.array([min(6 * math.exp(depth - deep), 0.5), 1.0]))

    def frozen_start(self, well: Point | None, most: float) -> Staircase | None:
        """The symmetric minimum over the strength too, if that is at most ``most``. There the entropy vanishes."""
        pieces = self.breaking.regimes["frozen"]
        is_warm = well is not None and not pieces.is_at_zero
        base = self.base(self.breaking.regimes["usual"], well) if is_warm and well else None
        trial = base.trial if base else Trial.single(0.7)
        functional = replace(self.functional(pieces, well if is_warm else None), held=("strength",))
        for doublings in range(_MOST_DOUBLINGS):
            if 2**doublings > most:
                return None
            others = {**functional.guess.others, "strength": doublings * math.log(2)}
            point = descend(replace(functional, guess=replace(functional.guess, others=others))(trial), 1e-9).point
            functional, trial = point.functional, point.trial  # type: ignore[assignment]
            if point.inner_slope("strength") > 0:  # type: ignore[attr-defined]
                return lowest([descend(replace(functional, held=())(trial))])
        return None

    def _frozen(self, well: Point | None, more: Count) -> State | None:
        if not (pieces := self.breaking.regimes.get("frozen")):
            return None
        with contextlib.suppress(NoValue, RanAway):
            if least := self.frozen_start(well, math.inf if pieces.is_at_zero else 2.0 if more else 1.0):
                estimate = self.finish(least, more)
                if pieces.is_at_zero or estimate.point.fields["strength"] < 1:
                    return State("frozen", estimate.value, well, None, estimate)
        return None
