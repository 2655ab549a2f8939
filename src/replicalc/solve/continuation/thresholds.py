"""The first load at which a margin of a built-in model turns negative, and the last at which it has a branch.

The equilibrium is followed roughly, and the model's own search confirms that no rival has taken over. The load then
becomes one more unknown, so that one refinement gives it with its error bound.
"""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from replicalc.errors import Unresolved
from replicalc.solve.continuation.walks import Walk
from replicalc.solve.stationary.system import Bounded, Sample, Sampler, Solution, Table

_MOST_SURVEYS = 120
_NEAR_ITS_EDGE = (
    -3.0
)  # the first coordinate, from which a branch is about to run into the edge that another lies on


class State(NamedTuple):
    """A stationary point, roughly: its coordinates, and then the position. ``context`` is the back end's own."""

    point: Table
    margin: float
    value: float
    context: Any = None

    @property
    def position(self) -> float:
        return float(self.point[-1])

    def is_far_from(self, other: "State") -> bool:
        pairs = zip(self.point[:-1].tolist(), other.point[:-1].tolist(), strict=True)
        return any(
            abs(math.tanh(a / 2) - math.tanh(b / 2)) > 0.1 or 3 < abs(a - b) < math.inf for a, b in pairs
        )


class Thresholds(ABC):
    """A model along its load, which is measured by a *position*. Of its states, that of least value is the equilibrium.

    Attributes
    ----------
    reported
        The fields that are wanted of a solution.
    xtol, tol
        How closely a rough search places a position, and the coordinates.
    is_unique
        Whether there is known to be no rival.
    """

    reported: tuple[str, ...]
    xtol: float
    tol: float
    is_unique: bool

    @abstractmethod
    def survey(self, position: float) -> State | None:
        """The equilibrium, or None if there is none."""

    @abstractmethod
    def residuals(self, points: Table) -> Table:
        """The equations on the rule of a survey, as a `Walk` takes them."""

    @abstractmethod
    def state(self, point: Table) -> State:
        """The state at one of their roots."""

    @abstractmethod
    def sample(self, points: Table, rule: Any) -> Sample:
        """The equations on any rule. The fields include ``"value"``."""

    @abstractmethod
    def solved(self, equations: Sampler, start: Table, near: State) -> Solution | None:
        """The refined root of these equations, which lies ``near`` a state."""

    def _walk(self, state: State, end: float) -> Walk:
        return Walk(self.residuals, state.point[:-1], state.position, end, self.tol)

    def change(self, guess: float, limits: tuple[float, float], stride: float) -> list[State]:
        """The equilibrium at which its margin falls through zero; or the two between which it jumps across.

        The search starts from a guess, and surveys at least once in a ``stride``. It finds none if it reaches a limit,
        or the end of the only branch.
        """
        low, high, below, above = -math.inf, math.inf, None, None
        position, expected = float(np.clip(guess, *limits)), list[State]()
        for count in range(_MOST_SURVEYS):
            state = self.survey(position)
            if state and not all(map(state.is_far_from, expected)):
                return expected
            if state and state.margin > 0:
                low, below = position, state
            else:
                high, above = position, state
            if high - low <= self.xtol:
                return [each for each in (below, above) if each]
            if position == limits[math.isinf(high)] and math.isinf(high - low):
                return []
            reach = stride * max(1.0, 1.5 ** (count - 12))
            ends = (
                max(low if below else high - reach, limits[0]),
                min(high if high < math.inf else low + reach, limits[1]),
            )
            rising = self._walk(below, ends[1]) if below else None
            expected = (self._rising_zero(rising) if rising else []) or (
                self._falling_change(above, ends[0], rising) if above else []
            )
            if rising and rising.has_run_off and self.is_unique and not expected:
                return []
            if expected and self.is_unique:
                return expected
            if expected and ends[0] < expected[0].position < ends[1]:
                position = expected[0].position
            else:
                position, expected = (
                    ends[math.isinf(high)] if math.isinf(high - low) else (low + high) / 2,
                    [],
                )
        raise Unresolved("the sign of the margin did not settle")

    def _rising_zero(self, rising: Walk) -> list[State]:
        for step in rising.steps():
            if rising.fold(step) is not None and not self.is_unique:
                break
            if self._margin(rising.last) <= 0:
                return self._zero_in(rising, step)
        return []

    def _falling_change(self, above: State, low: float, rising: Walk | None) -> list[State]:
        """Down the branch of an equilibrium beyond the change: its zero, or its tie with the ``rising`` one."""
        falling = self._walk(above, low)

        def rival(point: Table) -> State | None:
            there = rising.at(point[-1]) if rising else None
            return None if there is None else self.state(there)

        def lead(point: Table) -> float:
            other = rival(point)
            return other.value - self.state(point).value if other else 1.0

        for step in falling.steps():
            point, is_tied = falling.last, lead(falling.last) < 0 < lead(falling.placed(step.points[0]))
            point = falling.root(step, lead, self.xtol / 4) if is_tied else point
            if (other := rival(point)) and (state := self.state(point)).margin <= 0:
                if is_tied or (
                    math.isinf(other.point[0]) and point[0] < min(_NEAR_ITS_EDGE, step.points[0, 0])
                ):
                    return [other, state]
            elif self._margin(falling.last) > 0:
                return self._zero_in(falling, step)
            if falling.fold(step) is not None:
                break
        return []

    def _margin(self, point: Table) -> float:
        return self.state(point).margin

    def _zero_in(self, walk: Walk, step: Any) -> list[State]:
        first, last = (self.state(walk.placed(each)) for each in step.points)
        if (first.margin > 0) == (last.margin > 0):  # the survey's own point lay within the error of the walk
            return [first]
        return [self.state(walk.root(step, self._margin, self.xtol / 4))]

    def located(self, change: list[State], field: str | None) -> tuple[Solution | None, bool]:
        """The zero of ``field`` at a change, or else the jump in which it changes sign; and whether it is that.

        With None for the field it is where the equilibrium leaves an edge. A jump has two points in its solution.
        """
        if change[0].is_far_from(change[-1]) and not self.is_unique:
            return self.solved(
                self._coexisting, np.append(change[0].point[:-1], change[-1].point), change[-1]
            ), True
        # A branch may grow out of an edge right here, and the edge is the simpler of the two.
        near = min(change, key=lambda each: np.isfinite(each.point).sum())
        return self._onset(near) if field is None else self._zero(near, field), False

    def last_end(self, state: State, tol: float) -> Solution:
        """Where the branch of this state ends as the load rises; or, if others outlast it, the last of those."""
        found = None
        for _ in range(_MOST_SURVEYS):
            if (end := self._end(state, tol)) is None:
                break
            if found and end.point[-1] < found.point[-1] + self.xtol:
                return max(found, end, key=lambda each: each.point[-1])
            if (beyond := self.survey(end.point[-1] + 2 * self.xtol)) is None:
                return end
            found, state = end, beyond
        raise Unresolved("the spinodal was not found")

    def _end(self, state: State, tol: float) -> Solution | None:
        if math.isinf(state.point[0]):
            return self._onset(state)
        for reach in 2.0 ** np.arange(10):
            walk = self._walk(state, state.position + reach)
            for step in walk.steps():
                if (point := walk.fold(step)) is not None:
                    return self._fold(self.state(point), tol)
            if not walk.has_arrived:
                break
            state = self.state(walk.last)
        return None

    def _zero(self, near: State, field: str) -> Solution | None:
        """Where ``field`` vanishes on the branch of this state."""

        def equations(points: Table, rule: Any) -> Sample:
            at = self.sample(points, rule)
            return self._with(at, [*at.equations, at.fields[field]])

        return self.solved(equations, near.point, near)

    def _fold(self, near: State, tol: float) -> Solution | None:
        """Where a branch in one unknown ends in a double root."""
        # The position is stationary, so an error in the slope enters squared. Both scales leave it well within tol.
        width, weight = tol**0.25 / 2, 10 * math.sqrt(tol)

        def equations(points: Table, rule: Any) -> Sample:
            below, at, above = (
                self.sample(np.array([points[0] + side * width, points[1]]), rule) for side in (-1, 0, 1)
            )
            ((low, _),), ((middle, error),), ((high, _),) = below.equations, at.equations, above.equations
            slope = (weight * (high - low) / (2 * width), weight * error / width)
            return self._with(at, [(middle, error), slope])

        return self.solved(equations, near.point, near)

    def _onset(self, near: State) -> Solution | None:
        """Where the equation of one unknown holds in the limit of the edge that it lies on."""

        def equations(points: Table, rule: Any) -> Sample:
            coordinates = -np.sign(near.point[0]) * np.log([1e-7, 2e-7])
            first, second = (
                self.sample(np.array([0 * points[1] + each, points[1]]), rule) for each in coordinates
            )
            ((a, error),), ((b, _),) = first.equations, second.equations
            return self._with(first, [(0.0, 0.0), (2 * a - b, 3 * error + 100 * (a - b) ** 2)])

        return self.solved(equations, near.point, near)

    def _coexisting(self, points: Table, rule: Any) -> Sample:
        first, second = (
            self.sample(np.concatenate([each, points[-1:]]), rule) for each in np.split(points[:-1], 2)
        )
        (a, a_error), (b, b_error) = first.fields["value"], second.fields["value"]
        size = np.maximum(np.abs(a), 1.0)  # like the other equations, it is to be of order 1
        return self._with(
            second, [*first.equations, *second.equations, ((b - a) / size, (a_error + b_error) / size)]
        )

    def _with(self, sample: Sample, equations: list[Bounded]) -> Sample:
        return Sample(equations, {name: sample.fields[name] for name in self.reported}, sample.context)
