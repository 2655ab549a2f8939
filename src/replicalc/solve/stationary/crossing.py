"""Where, as one parameter moves, a field crosses zero, one branch takes over from another, or one ends.

The parameter is measured by a *position*. The equilibrium is followed roughly until the field changes sign. The
position then becomes one more unknown, so that one refinement gives the parameter with its error bound.
"""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from replicalc.solve.stationary.scan import falling_root, root_between, scan, sign_changes
from replicalc.solve.stationary.system import Bounded, Sample, Sampler, Solution, Table

_HALVINGS = 24


class Visit(NamedTuple):
    """The equilibrium at one position, roughly, and the ``field`` there. ``context`` is the back end's own."""

    point: Table
    field: float
    has_rivals: bool
    context: Any = None


class Family(ABC):
    """A model along one parameter. The solutions that it gives have the position as their last coordinate.

    ``reported`` names the fields that are wanted of those, and ``xtol`` is how closely visits place a change of sign.
    """

    reported: tuple[str, ...]
    xtol: float

    def __init__(self) -> None:
        self.visits: dict[float, Visit | None] = {}

    @abstractmethod
    def visit(self, position: float) -> Visit | None:
        """The equilibrium, or None if there is none."""

    @abstractmethod
    def sample(self, points: Table, rule: Any) -> Sample:
        """The equations in the unknowns and then the position. The fields include ``"value"``."""

    @abstractmethod
    def solved(self, equations: Sampler, start: Table, near: Visit) -> Solution | None:
        """The refined root of these equations, which lies ``near`` a visit."""

    def at(self, position: float) -> Visit | None:
        """`visit`, once for each position."""
        if position not in self.visits:
            self.visits[position] = self.visit(position)
        return self.visits[position]

    def _field(self, position: float, otherwise: float = math.nan) -> float:
        visit = self.at(position)
        return otherwise if visit is None else visit.field

    def falls_from(self, guess: float, limits: tuple[float, float], max_step: float) -> float | None:
        """Roughly where the field falls through zero or the equilibrium ends, searching from a guess."""
        position = falling_root(lambda each: self._field(each, -1.0), guess, limits, self.xtol / 2, max_step)
        return None if position in limits else position

    def sign_changes(self, grid: Table) -> list[float]:
        """Roughly where the field changes sign, from a scan. Only the first is narrowed down."""
        fields = np.vectorize(self._field, otypes=[float])
        places, values = scan(fields, grid, 2, 12)
        for _ in range(_HALVINGS):  # the sign may change just after the equilibrium starts, or before it ends
            tried = np.array(sorted(self.visits))
            first = next((each.low for each in sign_changes(places, values)), math.inf)
            ends = np.flatnonzero(np.diff(np.isnan(fields(tried))) & (tried[1:] <= first))
            if not ends.size:
                break
            tried = np.union1d(tried, (tried[ends] + tried[ends + 1]) / 2)
            places = tried[np.isfinite(fields(tried))]
            values = fields(places)
        changes = sign_changes(places, values)
        found = [each.root for each in changes]
        for each in changes[:1]:
            beyond = self._field(each.high)
            found[0] = root_between(lambda at: self._field(at, beyond), each.low, each.high, self.xtol / 2)  # noqa: B023
        zeros = places[values == 0][:1].tolist()
        return sorted(zeros + [each for each in found if not zeros or abs(each - zeros[0]) > self.xtol])

    def sides(self, position: float) -> list[Visit]:
        """The equilibria just below and above a change of sign, as far as there are any."""
        near = sorted(each for each in self.visits if abs(each - position) <= self.xtol)
        if not near or self._field(near[0], -1.0) * self._field(near[-1], -1.0) >= 0:
            near = [position - self.xtol, position + self.xtol]
        return [visit for each in (near[0], near[-1]) if (visit := self.at(each))]

    def crossing(self, position: float, field: str | None) -> tuple[Solution | None, bool]:
        """The zero of ``field`` near this position, or else the jump in which it changes sign; and whether it is that.

        With None for the field it is where the equilibrium leaves an edge. A jump has two points in its solution.
        """
        if not (sides := self.sides(position)):
            return None, False
        if _is_jump(sides[0], sides[-1]):
            start = np.concatenate([sides[0].point, sides[-1].point, [position]])
            return self.solved(self._coexisting, start, sides[-1]), True
        # A branch may grow out of an edge right here, and the edge is the simpler of the two.
        near = min(sides, key=lambda each: np.isfinite(each.point).sum())
        return self._onset(position, near) if field is None else self.zero(position, near, field), False

    def zero(self, position: float, near: Visit, field: str) -> Solution | None:
        """Where ``field`` vanishes on the branch of this visit."""

        def equations(points: Table, rule: Any) -> Sample:
            at = self.sample(points, rule)
            return self._with(at, [*at.equations, at.fields[field]])

        return self.solved(equations, np.append(near.point, position), near)

    def fold(self, position: float, near: Visit, tol: float) -> Solution | None:
        """Where a branch in one unknown ends: in a double root, or on an edge where another branch meets it."""
        if math.isinf(near.point[0]):
            return self._onset(position, near)
        # The position is stationary, so an error in the slope enters squared. Both scales leave it well within tol.
        width, weight = tol**0.25 / 2, 10 * math.sqrt(tol)

        def equations(points: Table, rule: Any) -> Sample:
            below, at, above = (
                self.sample(np.array([points[0] + side * width, points[1]]), rule) for side in (-1, 0, 1)
            )
            ((low, _),), ((middle, error),), ((high, _),) = below.equations, at.equations, above.equations
            slope = (weight * (high - low) / (2 * width), weight * error / width)
            return self._with(at, [(middle, error), slope])

        return self.solved(equations, np.append(near.point, position), near)

    def _onset(self, position: float, near: Visit) -> Solution | None:
        """Where the equation of one unknown holds in the limit of the edge that it lies on."""

        def equations(points: Table, rule: Any) -> Sample:
            coordinates = -np.sign(near.point[0]) * np.log([1e-7, 2e-7])
            first, second = (
                self.sample(np.array([0 * points[1] + each, points[1]]), rule) for each in coordinates
            )
            ((a, error),), ((b, _),) = first.equations, second.equations
            return self._with(first, [(0.0, 0.0), (2 * a - b, 3 * error + 100 * (a - b) ** 2)])

        return self.solved(equations, np.append(near.point, position), near)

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


def _is_jump(below: Visit, above: Visit) -> bool:
    """Whether the equilibria at two neighbouring positions lie on different branches."""
    pairs = zip(below.point.tolist(), above.point.tolist(), strict=True)
    is_far = any(
        abs(math.tanh(a / 2) - math.tanh(b / 2)) > 0.1 or 3 < abs(a - b) < math.inf for a, b in pairs
    )
    return is_far and (below.has_rivals or above.has_rivals)
