"""`Potential.crossing`: a potential along the range of one parameter, for the solver's search for a crossing."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from replicalc.errors import Ambiguous, InvalidInput, NoSolution, NotConverged, ReplicalcError
from replicalc.inputs import real_number
from replicalc.solve.accuracy import Targets
from replicalc.solve.stationary.answer import Question, targets_of
from replicalc.solve.stationary.coordinates import Generated
from replicalc.solve.stationary.crossing import Family, Visit
from replicalc.solve.stationary.landscape import CONDITION, Landscape, quietly
from replicalc.solve.stationary.point import Point
from replicalc.solve.stationary.refinement import root
from replicalc.solve.stationary.system import Sample, Sampler, Solution, Table

_ROUGHLY = Targets(1e-5)


def crossing(
    landscape: Landscape, condition: Generated, parameters: Mapping[str, Any], start: object, tol: object
) -> Point:
    """The stationary point at which ``condition`` vanishes. One of ``parameters`` is a range to look in."""
    ranges = {
        name: value for name, value in parameters.items() if np.iterable(value) and not isinstance(value, str)
    }
    if len(ranges) != 1 or len(ends := list(itertools.islice(next(iter(ranges.values())), 3))) != 2:
        raise InvalidInput(
            "Give one parameter as the two ends of a range, as in alpha=(0.5, 1.0), and the others as numbers."
        )
    (name,) = ranges
    landscape.numbers({**parameters, name: max(real_number(name, each) for each in ends)})
    low, high = sorted(real_number(name, each) for each in ends)
    given, targets = landscape.numbers({**parameters, name: low}), targets_of(tol)
    if low == high:
        raise InvalidInput(f"The range of {name} is empty. Give two different ends.")
    with quietly():
        return _Range(landscape, condition, given, name, (low, high), start, targets).first_zero()


class _Range(Family):
    """The potential at positions from 0 to 1 along the range: evenly in the logarithm, if that is positive."""

    xtol = 1e-6

    def __init__(
        self,
        landscape: Landscape,
        condition: Generated,
        given: list[float],
        name: str,
        ends: tuple[float, float],
        start: object,
        targets: Targets,
    ) -> None:
        super().__init__()
        complements = (landscape.complements.get(each) for each in landscape.unknowns)
        own = (each for pair in zip(landscape.unknowns, complements, strict=True) for each in pair if each)
        self.reported = (name, *own, "value")
        self._landscape, self._condition, self._given, self._name = landscape, condition, given, name
        self._ends, self._start, self._targets = ends, start, targets
        self._failures: dict[float, ReplicalcError] = {}

    def _moving(self, position: Any) -> Any:
        low, high = self._ends
        return low * np.exp(position * math.log(high / low)) if low > 0 else low + position * (high - low)

    def _parameters(self, position: Any) -> list[Any]:
        pairs = zip(self._landscape.parameters, self._given, strict=True)
        return [self._moving(position) if name == self._name else value for name, value in pairs]

    def visit(self, position: float) -> Visit | None:
        given = self._parameters(position)
        try:
            question, answer = Question(self._landscape, given, _ROUGHLY).checked(self._start)
        except (NoSolution, NotConverged, Ambiguous) as error:
            self._failures[position] = error
            return None
        self._landscape = question.landscape  # generated code that has failed once is not asked again
        value = float(self._condition(*self._landscape.placed(list(answer.point.place), given), 3)[0])
        return (
            Visit(answer.point.solution.point, value, bool(answer.others), answer)
            if math.isfinite(value)
            else None
        )

    def sample(self, points: Table, resolution: int) -> Sample:
        at = self._landscape.sample(self._parameters(points[-1]), points[:-1], resolution, self._condition)
        moving = self._moving(points[-1])
        return Sample(at.equations, {self._name: (moving, 1e-15 * abs(moving))} | at.fields)

    def solved(self, equations: Sampler, start: Table, near: Visit) -> Solution | None:
        place, free = (
            np.append(near.context.point.place, start[-1]),
            np.append(~near.context.point.pinned, True),
        )
        return root(self._landscape.system(equations), place, self._targets, free)

    def first_zero(self) -> Point:
        """The point at the first zero in the range."""
        grid = np.linspace(0, 1, 5 if self._landscape.is_nested else 17)
        changes = self.sign_changes(grid)
        for position, error in sorted(self._failures.items(), key=lambda each: each[0]):
            if isinstance(error, Ambiguous) and position < min(changes, default=2.0) + 10 * self.xtol:
                raise error
        if not any(self.visits.values()) and self._failures:
            raise self._failures.get(0.5) or next(iter(self._failures.values()))
        if not changes:
            raise NoSolution(
                f"The expression keeps its sign at each {self._name} that was tried, from {self._ends[0]:g} to "
                f"{self._ends[1]:g}. Give another range, or a narrower one if it has two zeros close together."
            )
        position = changes[0]
        for near in sorted(self.sides(position), key=lambda each: np.isfinite(each.point).sum()):
            zero = self.zero(position, near, CONDITION)
            if zero and abs(zero.point[-1] - position) < 100 * self.xtol + zero.radius:
                moved = np.abs(np.tanh(zero.point[:-1] / 2) - np.tanh(near.point / 2))
                if (moved < 0.05).all():  # and not on the unstable branch between the two sides of a jump
                    break
        else:
            advice = "Try a start nearer to that" if self._start else "To follow one branch, give start="
            if len(changes) > 1:
                advice += f", or a range around the next change, near {self._moving(changes[1]):.3g}"
            raise NoSolution(
                f"The expression changes sign at {self._name}={self._moving(position):.6g}, but not by a simple zero: "
                f"it jumps, or the stationary point changes branch. {advice}."
            )
        found, kind, _, notes = near.context
        if len(changes) > 1:
            notes += (f"The expression changes sign {len(changes)} times in this range. This is the first.",)
        question = Question(self._landscape, self._parameters(zero.point[-1]), self._targets)
        solution = _with_edges(zero, found.solution, self._landscape)
        return question.point(replace(found, solution=solution), kind, (), notes)


def _with_edges(zero: Solution, near: Solution, landscape: Landscape) -> Solution:
    """The unknowns that lie on an edge ``near`` the zero do so at the zero, and were evaluated just beside it."""
    names = [name for name, t in zip(landscape.unknowns, near.point, strict=True) if math.isinf(t)]
    names += [landscape.complements[name] for name in names if name in landscape.complements]
    fields, uncertainty = dict(zero.fields), dict(zero.uncertainty)
    for name in names:
        moved = abs(fields[name] - near.fields[name]) if math.isfinite(near.fields[name]) else 0.0
        fields[name], uncertainty[name] = near.fields[name], near.uncertainty[name] + moved
    uncertainty["value"] += near.uncertainty["value"] * bool(names)
    point = np.where(np.isinf(near.point), near.point, zero.point[:-1])
    return replace(zero, point=point, fields=fields, uncertainty=uncertainty)
