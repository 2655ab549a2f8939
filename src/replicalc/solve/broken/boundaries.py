"""Where a phase with broken symmetry ends, along a path through the parameters."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from replicalc.errors import NoSolution, NotConverged, Unresolved
from replicalc.parisi.trials import Trial
from replicalc.solve.accuracy import Targets
from replicalc.solve.broken.equilibrium import Breaking
from replicalc.solve.broken.margins import DISTANT, DYNAMIC, ENTROPY, NEGLIGIBLE, ORDER, Phase
from replicalc.solve.broken.points import point_of
from replicalc.solve.stationary.point import Point

Path = Callable[[float], tuple[float, ...]]  # from a position to all parameters

RIVAL, LOST = "rival", "lost"
_FIRST_TRY, _LAST_TRY = 1, 10  # halvings of a stretch
_INSIDE = 1e-5  # an end of a range may have a symmetry that its neighbours lack
_NOTES = {
    DISTANT: "An overlap appears at a distance from the others, with no weight at first. So there is no latent heat.",
    DYNAMIC: "States with the overlap q1 appear, though they do not yet change the value. This is the edge m = 1.",
    ENTROPY: "The entropy vanishes here.",
    ORDER: "The mean of the weights or spins leaves 0 here.",
    "replicon": "The replicon vanishes here.",
}


class Boundary(NamedTuple):
    """The margin with this ``name`` vanishes for one phase. With the name `RIVAL`, two have the same value."""

    name: str
    phases: tuple[Phase, ...]

    @property
    def kind(self) -> str:
        is_an_end = self.name in (DISTANT, ENTROPY, ORDER) or self.name.startswith("replicon ")
        return "first order" if self.name == RIVAL else "continuous" if is_an_end else self.name

    @property
    def margin(self) -> float:
        first, *rest = self.phases
        return first.state.value - rest[0].state.value if rest else first.margin(self.name)

    def followed(self, given: tuple[float, ...], grade: int = 1) -> "Boundary":
        return Boundary(self.name, tuple(each.followed(given, grade) for each in self.phases))

    def reported(self) -> Point:
        """Without errors."""
        phase, *rivals = self.phases
        state, notes = phase.state, tuple(filter(None, [_NOTES.get(self.name.partition(" ")[0])]))
        if self.name in (DISTANT, DYNAMIC) and (estimate := state.estimate) and not phase.taken:
            depths, none = np.append(estimate.trial.depths, phase.distant(self.name)[1]), np.zeros(2)
            if depths[1] > depths[0]:
                edge = replace(estimate, trial=Trial(depths, np.ones(2)), depth_errors=none, size_errors=none)
                state = state._replace(estimate=edge)
        point = point_of(phase.breaking, phase.given, state, math.inf, is_final=False)
        others = tuple(replace(Boundary("", (each,)).reported(), kind="equilibrium") for each in rivals)
        return replace(point, kind=self.kind, notes=notes, others=others)


def located(boundary: Boundary, path: Path, position: float, slope: float, tol: float) -> Point:
    """The point near this position, where the margin has this slope; with errors from its last two resolutions."""
    coarse, names = None, boundary.phases[0].breaking.symmetric.parameters
    moving = [name for name, here, there in zip(names, path(0.0), path(1.0), strict=True) if here != there]
    for grade in (1, 3, 5, 7):
        for _ in range(5):
            boundary = boundary.followed(path(position), grade)
            position += (step := -boundary.margin / slope)
            if abs(step) < 1e-3 * tol or (abs(step) < 1e-7 and coarse is None):
                break
        fine = boundary.reported()
        if coarse is not None:
            # What is left of the root counts like a change of the resolution.
            moved = boundary.followed(path(position + math.copysign(1e-12, step)), grade).reported()
            errors = {
                name: fine.uncertainty.get(name, 0.0) + _distance(fine[name], coarse[name], moved[name])
                for name in ("value", *fine.values)
                if name in fine.uncertainty or name in moving
            }
            own = {name: each for name, each in errors.items() if not name.startswith("one_minus_")}
            if not (notes := Targets(tol).notes({name: fine[name] for name in own}, own)):
                break
        coarse = fine
    sizes = [each for name, each in errors.items() if name.rstrip("0123456789") in ("m", "c")]
    overlaps = [each for name, each in errors.items() if name[0] == "q" and not name.endswith("_hat")]
    errors |= {"overlaps": max(overlaps), "parisi": max(sizes, default=0.0)}
    return replace(fine, uncertainty=errors, notes=fine.notes + notes)


def _distance(value: float, *others: float) -> float:
    return (
        3 * sum(abs(value - each) for each in others) + 1e-12 * max(abs(value), 1.0)
        if math.isfinite(value)
        else 0.0
    )


class Crossing(NamedTuple):
    """A boundary at a position on a path, with the slope of its margin there."""

    position: float
    slope: float
    boundary: Boundary


def root_of(boundary: Boundary, path: Path, ends: tuple[float, float]) -> Crossing | None:
    """Between the boundary's own position and another, if its margin changes sign there and has no jump."""
    known = {ends[0]: (boundary, boundary.margin)}

    def margin(position: float) -> float:
        if position not in known:
            there = known[min(known, key=lambda each: abs(each - position))][0].followed(path(position))
            known[position] = there, there.margin
        return float(np.clip(known[position][1], -1e100, 1e100))

    try:
        if not margin(ends[0]) * margin(ends[1]) < 0:
            return None
        root = brentq(margin, *ends, xtol=1e-9)
        slope = (margin(root + 1e-6) - margin(root - 1e-6)) / 2e-6
    except Unresolved:
        return None
    is_smooth = abs(margin(root)) < 1e-7 * abs(slope) and abs(
        margin(root + 1e-6) + margin(root - 1e-6)
    ) < 3e-7 * abs(slope)
    return Crossing(root, slope, known[root][0]) if is_smooth else None


@dataclass
class Cut:
    """The ``crossings`` along a ``path`` from 0 to 1; and for each stretch that was ``lost``, a phase and a reason.

    In the stretches that are ``borders``, symmetric ground states that were many shrink to one.
    """

    breaking: Breaking
    path: Path
    zeros: Sequence[str]
    crossings: list[Crossing] = field(default_factory=list)
    lost: list[tuple[Phase, str]] = field(default_factory=list)
    borders: list[tuple[Phase, Phase]] = field(default_factory=list)

    def scan(self, count: int, advance: Callable[[], None]) -> "Cut":
        positions = np.linspace(0, 1, count) + 0.0618 / count  # off the middle, which may be special
        positions[[0, -1]] = _INSIDE, 1 - _INSIDE
        spots, errors = [], []
        for position in positions.tolist():
            try:
                spots.append((position, Phase.at(self.breaking, self.path(position))))
            except (NoSolution, NotConverged) as error:
                errors.append((position, error))
            advance()
        if not spots:
            raise errors[0][1]
        for first, second in itertools.pairwise(spots):
            self._between(first, second, 0)
        for position, failure in errors:
            self._beside(min(spots, key=lambda each: abs(each[0] - position)), position, failure)
        self.crossings.sort(key=lambda each: each.position)
        return self

    def _beside(self, spot: tuple[float, Phase], position: float, error: Exception) -> None:
        """Towards a position without an equilibrium. A count ends where its entropy vanishes."""
        phase = spot[1]
        if isinstance(error, NoSolution) and phase.point and phase.point.functional.pieces.is_a_count:
            if any(each.boundary.name == ENTROPY for each in self.crossings):
                return
            if found := root_of(Boundary(ENTROPY, (phase,)), self.path, (spot[0], position)):
                self.crossings.append(found)
                return
        if not any(each is phase for each, _ in self.lost):
            self.lost.append((phase, f"Beyond this place there is no result. {error}".rstrip(".")))

    def _solved(self, first: float, second: float, shares: Sequence[float]) -> Iterator[tuple[float, Phase]]:
        for share in shares:
            with contextlib.suppress(NoSolution, NotConverged):
                position = first + share * (second - first)
                yield position, Phase.at(self.breaking, self.path(position))

    def _between(self, first: tuple[float, Phase], second: tuple[float, Phase], halvings: int) -> None:
        if _is_one_phase(first[1], second[1]):
            self._zeros(first, second)
        elif halvings > _FIRST_TRY and _is_a_border(first[1], second[1]):
            self.borders.append((first[1], second[1]))
        elif halvings < _FIRST_TRY or not self._has_located(first, second):
            middle = (
                next(self._solved(first[0], second[0], (0.5, 0.3, 0.7)), None)
                if halvings < _LAST_TRY
                else None
            )
            if middle:
                self._between(first, middle, halvings + 1)
                self._between(middle, second, halvings + 1)
            else:
                self.lost.append((first[1], self._why_not(first[1], second[1])))

    def _why_not(self, *phases: Phase) -> str:
        if all(each.signature.steps == math.inf for each in phases):
            return (
                "A transition within full breaking cannot be located. With ansatz='2RSB' or more steps it can"
            )
        return "The phase changes just beyond this place, but the transition could not be located"

    def _zeros(self, first: tuple[float, Phase], second: tuple[float, Phase]) -> None:
        for name in (DYNAMIC, *self.zeros):
            here, there = (phase.margin(name) for _, phase in (first, second))
            if here * there < 0 and min(abs(here), abs(there)) > NEGLIGIBLE:
                if first[1].signature.steps == math.inf:
                    self.lost.append((first[1], self._why_not(first[1])))
                elif found := root_of(Boundary(name, (first[1],)), self.path, (first[0], second[0])):
                    self.crossings.append(found)
                elif name != DYNAMIC:
                    self.lost.append(
                        (first[1], f"{name} changes its sign beyond this place, but no zero was found")
                    )

    def _has_located(self, first: tuple[float, Phase], second: tuple[float, Phase]) -> bool:
        """Whether a single transition parts the two."""
        for (start, phase), (end, other) in sorted(
            [(first, second), (second, first)], key=lambda each: each[0][1].signature.steps
        ):
            if phase.signature.steps == math.inf:
                continue
            ways = [Boundary(name, (phase,)) for name in phase.ways_to_end]
            if (
                other.signature.steps < math.inf
                and phase.state.regime == other.state.regime
                and phase.breaking.regimes[phase.state.regime].outer
            ):
                with contextlib.suppress(Unresolved):
                    ways.append(Boundary(RIVAL, (phase, other.followed(phase.given))))
            found = (
                each for way in ways if way.margin > 0 and (each := root_of(way, self.path, (start, end)))
            )
            if not (crossing := next((each for each in found if not obstacle(each.boundary)), None)):
                continue
            (edge, *_), name = crossing.boundary.phases, crossing.boundary.name
            beyond = next(self._solved(crossing.position, end, (0.2, 0.6)), (end, other))
            if _is_one_phase(beyond[1], other):
                self.crossings.append(crossing)
                if (
                    "replicon" in self.zeros
                    and name.startswith("replicon ")
                    and other.observable("replicon") > 0
                ):
                    self.crossings.append(
                        Crossing(crossing.position, -crossing.slope, Boundary("replicon", (edge,)))
                    )
                inside = crossing.position + 1e-4 * (start - crossing.position)
                self._zeros((start, phase), (inside, edge.followed(self.path(inside))))
                self._zeros(beyond, (end, other))
                return True
        return False


def obstacle(boundary: Boundary) -> str | None:
    """The name of another way in which its phase has ended already, if there is one."""
    phase = boundary.phases[0]
    if not all(each.is_a_minimum for each in boundary.phases):
        return LOST
    for name in phase.ways_to_end:
        if boundary.name not in (name, name.split()[0]) and phase.margin(name) < -1e-7:
            return name
    if not phase.breaking.regimes[phase.state.regime].outer:
        return None
    try:
        best = Phase.at(phase.breaking, phase.given).state.value
    except NotConverged:  # as it may, right at a transition
        return None
    return RIVAL if abs(best - phase.state.value) > 1e-6 * max(abs(best), 1.0) else None


def _is_a_border(*phases: Phase) -> bool:
    many = [each for each in phases if each.state.regime == "many"]
    return len(many) == 1 and not many[0].signature.steps and not many[0].breaking.regimes["many"].is_a_count


def _is_one_phase(first: Phase, second: Phase) -> bool:
    if first.signature != second.signature:
        return False
    if not (first.point and second.point and first.point.functional.outer):
        return True
    if np.abs(np.subtract(first.point.functional.outer, second.point.functional.outer)).max() < 0.02:
        return True
    try:
        value = first.followed(second.given).state.value
    except Unresolved:
        return False
    return first.taken != second.taken or abs(value - second.state.value) < 1e-7 * max(abs(value), 1.0)
