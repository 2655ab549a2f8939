"""The equilibrium of a derived theory with broken symmetry.

Each well of the symmetric theory is broken as far as the ansatz allows, which can only lower its ln Z. The well whose
ln Z is then greatest is the equilibrium.
"""

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, cast

import numpy as np

from replicalc.errors import NoSolution, NotConverged, Unresolved
from replicalc.parisi.derived import Derived, DerivedPoint, Guess
from replicalc.parisi.pieces import Pieces, Scales
from replicalc.parisi.terms import coordinates
from replicalc.parisi.trials import SYMMETRIC_DEPTH, AnyPoint, NoValue, Trial
from replicalc.solve.broken.ascent import descend, remaining
from replicalc.solve.broken.descent import ARRIVED, Staircase
from replicalc.solve.broken.estimates import Estimate
from replicalc.solve.broken.openings import openings
from replicalc.solve.broken.steps import COLD_STARTS, RanAway, first_step, lowest, minima
from replicalc.solve.stationary.answer import stationary_point
from replicalc.solve.stationary.landscape import Landscape
from replicalc.solve.stationary.point import Point

Count = int | Literal["full"]
Finish = Callable[[Staircase, Count], Estimate]  # takes a minimum, and how many more steps it may have

_WITHOUT_A_WELL = {"R": 0.5, "R_hat": 0.5, "V_hat": 1.0, "norm": 0.0}
_MOST_DOUBLINGS = 24
_LARGE_CHI = 1e6
_SHARES_OF_THE_RANGE = (0.1, 1.0, 3.0)  # coordinates of the symmetric theory
_BESIDE_A_KINK = (
    Trial.single(2.0),
    *(Trial(np.array([0.05, each]), np.array([0.7, 1.0])) for each in (1.2, 3.0)),
)


@dataclass(frozen=True)
class Breaking:
    """The numerical side of a theory with this many ``steps``.

    Its ``regimes`` are ``usual``; ``frozen`` if the greatest overlap can be the norm above T = 0, or with chi = 0; and
    ``many`` if the ground states can have an entropy. A convex problem has none.
    """

    symmetric: Landscape
    regimes: Mapping[str, Pieces]
    steps: Count

    def height(self, regime: str, given: Sequence[float], well: Point) -> float:
        """The value of a symmetric point as that of a `State`."""
        return well.value if regime == "many" else well.value / unit_of(self.regimes[regime], given)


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
        except (NoSolution, NotConverged) as error:
            # With broken symmetry the ground state may be a point where the symmetric one is not.
            if failure and (found := self._broken("usual", None)):
                return [found]
            if isinstance(error, NotConverged) and (found := self._beside_a_kink()):
                return [found]
            raise
        return self._of_wells("usual", point)

    def _beside_a_kink(self) -> State | None:
        """Where two symmetric overlaps of a spin glass tie at its best outer unknowns, a mixture of them is better."""
        pieces, steps, found = (
            self.breaking.regimes["usual"],
            self.breaking.steps,
            list[tuple[Staircase, int]](),
        )
        if pieces.is_cold or not pieces.is_a_glass or not pieces.outer:
            return None
        functional, landscape = _functional(pieces, self.given, None), self.breaking.symmetric
        for share in _SHARES_OF_THE_RANGE:
            values = dict(
                zip(
                    landscape.unknowns,
                    landscape.placed([share] * len(landscape.unknowns), self.given)[::3],
                    strict=False,
                )
            )
            place = coordinates(
                {name: float(values[name]) for name in pieces.outer}, _scales(pieces, self.given)
            )
            for least in minima(replace(functional, outer=tuple(place.values())), _BESIDE_A_KINK):
                is_stable = len(least.point.trial) > 1 or not openings(least.point)
                if remaining(least) < ARRIVED and not least.is_degenerate and is_stable:
                    found.append((least, len(least.point.trial) - 1))
        # Each is the least of all Parisi functions at its outer unknowns, unless a further step would gain.
        if not any(count for _, count in found):
            return None
        least, taken = max(found, key=lambda each: each[0].value)
        estimate = self.finish(least, steps if steps == "full" else steps - taken)
        return State("usual", estimate.value, None, None, estimate)

    def _symmetric(self, landscape: Landscape) -> Point:
        return stationary_point(
            landscape, dict(zip(landscape.parameters, self.given, strict=True)), None, self.tol
        )

    def _of_wells(self, regime: str, point: Point) -> list[State]:
        pieces, states = self.breaking.regimes[regime], list[State]()
        height_of = functools.partial(self.breaking.height, regime, self.given)
        rivals = [each for each in point.others if pieces.outer and each.kind != "unstable"]
        for well in (point, *sorted(rivals, key=height_of, reverse=True)):
            height = height_of(well)
            is_new = all(
                any(abs(abs(well[name]) - abs(each.symmetric[name])) > 1e-6 for name in pieces.outer)
                for each in states
                if each.symmetric
            )
            if states and not (is_new and max(each.value for each in states) < height <= height_of(point)):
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
        """None if no weights are left."""
        pieces, steps = self.breaking.regimes[regime], self.breaking.steps
        more: Count = steps if steps == "full" else steps - 1
        base = frozen = broken = None
        try:
            base = base_of(pieces, self.given, well) if well else None
            if base or not well:
                frozen = self._frozen(well, base, more) if regime == "usual" else None
                if least := first_step(base, self._starts(pieces, base)) if base else self._from_afar(pieces):
                    estimate = self.finish(least, more)
                    broken = State(regime, estimate.value, well, base, estimate)
        except Unresolved as error:
            if isinstance(error, RanAway) and _is_past_the_capacity(error.point):
                return None
            if not frozen:  # to which it may have been on its way
                raise NotConverged(
                    f"The solution with broken symmetry was not found{self._place}: {error}."
                ) from error
        if not broken and well:
            broken = State(regime, self.breaking.height(regime, self.given, well), well, base)
        best = min(filter(None, (broken, frozen)), key=lambda each: each.value, default=None)
        return None if best and best.estimate and pieces.is_a_count and best.value < 0 else best

    def _starts(self, pieces: Pieces, base: AnyPoint) -> Iterator[Trial]:
        """Those that owe nothing to an opening. A spin glass's functional is convex, and needs none above T = 0."""
        if pieces.is_cold:
            unit = base.fields["chi"] / base.fields["span"] if "chi" in base.fields else 1 / base.magnitude
            yield from (
                Trial.single(depth, unit * math.exp(depth)) for depth in (0.5, 3.0)[: 2 - pieces.is_a_glass]
            )
        elif not (pieces.is_a_glass or pieces.has_a_loss or pieces.weights):
            # Past the capacity a minimum may live on, though the functional has no lower bound.
            depth = 0.7 * float(base.trial.depths[0])
            deep = min(depth + 8, base.functional.depth_range[1] - 3)
            yield Trial(np.array([depth, deep]), np.array([min(6 * math.exp(depth - deep), 0.5), 1.0]))

    def _from_afar(self, pieces: Pieces) -> Staircase | None:
        """One step at T = 0, where the symmetric chi is infinite. Discrete weights are frozen there instead."""
        functional = holding(_functional(pieces, self.given, None), "chi", _LARGE_CHI)
        starts = (
            Trial.single(each.depths[0], _LARGE_CHI * each.sizes[0])
            for each in COLD_STARTS * (not pieces.weights)
        )
        # There the energy is positive only past the capacity.
        found = [
            each.point
            for each in minima(functional, starts, 1e-9)
            if each.value < 0 and not each.is_degenerate
        ]
        return _released(min(found, key=lambda each: each.value)) if found else None

    def _frozen_start(self, well: Point | None, base: AnyPoint | None, most: float) -> Staircase | None:
        """The symmetric minimum over the strength too, if that is at most ``most``. There the entropy vanishes."""
        pieces = self.breaking.regimes["frozen"]
        is_warm = well is not None and not pieces.is_at_zero
        trial = base.trial if is_warm and base else Trial.single(0.7)
        functional = _functional(pieces, self.given, well if is_warm else None)
        for strength in itertools.takewhile(lambda each: each <= most, 2.0 ** np.arange(_MOST_DOUBLINGS)):
            point = cast(DerivedPoint, descend(holding(functional, "strength", strength)(trial), 1e-9).point)
            if point.inner_slope("strength") > 0:
                return _released(point)
            functional, trial = point.functional, point.trial
        return None

    def _frozen(self, well: Point | None, base: AnyPoint | None, more: Count) -> State | None:
        if not (pieces := self.breaking.regimes.get("frozen")):
            return None
        with contextlib.suppress(NoValue, RanAway):
            if least := self._frozen_start(
                well, base, math.inf if pieces.is_at_zero else 2.0 if more else 1.0
            ):
                estimate = self.finish(least, more)
                if pieces.is_at_zero or estimate.point.fields["strength"] < 1:
                    return State("frozen", estimate.value, well, None, estimate)
        return None


def _functional(pieces: Pieces, given: tuple[float, ...], well: Point | None, depth: float = 1.0) -> Derived:
    """With its unknowns at those of a symmetric point, whose greatest overlap has this depth."""
    values = {name: well[name] for name in pieces.unknowns if name in well} if well else {}
    place = coordinates(values, _scales(pieces, given))
    place = {
        name: place[name] if math.isfinite(place.get(name, math.nan)) else _WITHOUT_A_WELL.get(name, 0.0)
        for name in pieces.unknowns
    }
    conjugate = well["q_hat"] if well and "q_hat" in well else 1.0
    rises = (conjugate, *[1e-6 * conjugate] * pieces.is_cold) if pieces.has_conjugates else ()
    guess = Guess(
        (SYMMETRIC_DEPTH if pieces.is_cold else depth,),
        rises,
        {name: place[name] for name in pieces.inner},
    )
    return Derived(pieces, given, guess, outer=tuple(place[name] for name in pieces.outer))


def base_of(pieces: Pieces, given: tuple[float, ...], well: Point) -> AnyPoint | None:
    """The symmetric point as one of the functional. None if it lies on an edge, where there is nothing to break."""
    scales = _scales(pieces, given)
    place = coordinates({name: well[name] for name in pieces.unknowns}, scales)
    if not all(map(math.isfinite, [well.value, *place.values(), well.values.get("q_hat", 0.0)])):
        return None
    depth, functional = SYMMETRIC_DEPTH, _functional(pieces, given, well)
    if not pieces.is_cold:
        rest = well["one_minus_q"] if "one_minus_q" in well else well["norm"] - well["q"]
        span = well["norm"] - (well["R"] ** 2 / scales.teacher_norm if "R" in place else 0.0)
        depth = max(-float(np.log(rest / span)), functional.depth_range[0]) if rest > 0 else math.inf
        if not depth < functional.depth_range[1] - 2:
            return None
    return replace(_functional(pieces, given, well, depth), grade=1)(Trial.single(depth))


def holding(functional: Derived, name: str, value: float) -> Derived:
    """With a positive inner unknown held at this value."""
    others = {**functional.guess.others, name: math.log(value)}
    return replace(functional, guess=replace(functional.guess, others=others), held=(name,))


def _released(point: AnyPoint) -> Staircase:
    """The minimum over that unknown too."""
    return lowest([descend(replace(cast(Derived, point.functional), held=())(point.trial))])


def _is_past_the_capacity(point: AnyPoint) -> bool:
    """Whether a value that has run away falls like 1/(1 - q). It does not if the overlap map is steep at q = 1."""
    pieces, given = cast(DerivedPoint, point).functional.pieces, cast(DerivedPoint, point).terms.given
    slopes = (
        pieces.covariance.routine(np.array([1 - 1e-4, 1 - 1e-8]), *given)[1]
        if pieces.covariance
        else (1.0, 1.0)
    )
    return bool(
        point.value < -1e3 and slopes[1] < 1.1 * slopes[0] and not (pieces.has_a_loss or pieces.is_a_glass)
    )
