"""A root of a `Condition`, and how it becomes a `Point`."""

import math
from dataclasses import dataclass, replace

import numpy as np

from replicalc.solve.accuracy import Targets
from replicalc.solve.continuation.conditions import Condition, of_copy
from replicalc.solve.continuation.curve import Node
from replicalc.solve.continuation.family import Family
from replicalc.solve.stationary.observables import missing_note
from replicalc.solve.stationary.point import Point
from replicalc.solve.stationary.system import Solution, Table


@dataclass(frozen=True, eq=False)
class Located:
    """The ``solution`` of a condition. Its coordinates are infinite on an edge.

    ``point`` is the nearest root of the equations themselves, which lies beside any limit.
    """

    family: Family
    condition: Condition
    point: Table
    solution: Solution
    plane: Table | None = None

    @property
    def positions(self) -> Table:
        return np.array([axis.position(self.solution.fields[axis.name]) for axis in self.family.axes])

    @property
    def radius(self) -> float:
        """A bound on the error of the positions."""
        fields, errors = self.solution.fields, self.solution.uncertainty
        moved = [axis.position(fields[axis.name] + errors[axis.name]) for axis in self.family.axes]
        return float(np.abs(moved - self.positions).max())

    @property
    def is_merged(self) -> bool:
        """Whether it is the limit in which the two copies of a tie become one."""
        kinds = [each.kind for each in self.condition.tests]
        return kinds == ["tie", "apart"] or (kinds == ["tie", "onset"] and self._is_one_state)

    @property
    def _is_one_state(self) -> bool:
        return bool(np.abs(np.tanh(self.coordinates(0) / 2) - np.tanh(self.coordinates(1) / 2)).max() < 0.1)

    @property
    def node(self) -> Node:
        """The same, for what takes a place on a curve."""
        heading = np.eye(len(self.point))[-1] if self.plane is None else self.plane
        return Node(self.point, heading, self.condition.locus(self.family))

    @classmethod
    def unbounded(cls, family: Family, node: Node) -> "Located":
        """A node as it stands, with infinite errors."""
        fields = node.locus.context.sample(family, node.point[:, None], family.rule).fields
        values = {name: float(np.ravel(value)[0]) for name, (value, _) in fields.items()}
        return cls(
            family,
            node.locus.context,
            node.point,
            Solution(node.point, values, dict.fromkeys(values, math.inf)),
        )

    def within(self, family: Family, axis: int, other: float) -> "Located":
        """This point of a section along one axis of a ``family``, as a point of that."""
        at, name = len(self.point) - axis, family.axes[1 - axis].name
        solution = replace(
            self.solution,
            fields=self.solution.fields | {name: float(family.axes[1 - axis].at(other))},
            uncertainty=self.solution.uncertainty | {name: 0.0},
        )
        condition, point = (
            replace(self.condition, across=tuple(np.eye(2)[axis])),
            np.insert(self.point, at, other),
        )
        return Located(family, condition, point, solution, np.eye(len(point))[at])

    def coordinates(self, copy: int = 0) -> Table:
        return self.solution.point[copy * self.family.size :][: self.family.size]

    def as_point(self, copy: int, targets: Targets) -> Point:
        """One of its copies."""
        landscape, solution, coordinates = self.family.landscape, self.solution, self.coordinates(copy)
        values, errors = dict(zip(landscape.parameters, self.family.given, strict=True)), {}
        for axis in self.family.axes:
            value, errors[axis.name] = solution.fields[axis.name], solution.uncertainty[axis.name]
            round_ = (
                each
                for each in (axis.low, axis.high, 0.0)
                if abs(value - each) <= min(errors[axis.name], 1e-6)
            )
            values[axis.name] = next(round_, value)
            errors[axis.name] += abs(values[axis.name] - value)
        edges = tuple(name for name, t in zip(landscape.unknowns, coordinates, strict=True) if math.isinf(t))
        given = list(values.values())
        exact = landscape.unknowns_at(landscape.placed(list(coordinates), given))
        on_edge = {*edges, *map(landscape.complements.get, edges)}
        for name in (*exact, *landscape.observables, "value"):
            value, error = (
                each.get(of_copy(name, copy), math.inf) for each in (solution.fields, solution.uncertainty)
            )
            if name in landscape.infinite(self.point[copy * self.family.size :][: self.family.size], given):
                value, error = math.inf, 0.0
            if name in on_edge:
                end = float(exact[name][0])
                value, error = end, error + abs(value - end) if math.isfinite(end) else 0.0
            if edges and name in landscape.observables and abs(value) <= error < math.inf:
                value, error, on_edge = 0.0, abs(value) + error, on_edge | {name}
            if math.isfinite(error) or name not in landscape.observables:
                values[name], errors[name] = value, error
        # A distance of 0 has no relative accuracy.
        bounds = {name: error for name, error in errors.items() if values[name] or name not in on_edge}
        notes = targets.notes(values, bounds) + missing_note(
            [each for each in landscape.observables if each not in values]
        )
        return Point(
            value=values.pop("value"),
            values=values,
            residual=solution.residual,
            uncertainty=errors,
            notes=notes,
            kind="equilibrium",
            edges=edges,
        )
