"""Pseudo-arclength continuation: a predictor along the tangent, and Newton's method on the plane across it.

The last coordinates of a point are *positions*, which measure the parameters and run from 0 to 1.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.interpolate import CubicHermiteSpline, PPoly

from replicalc.errors import InvalidInput
from replicalc.solve.stationary.linear import ROUGHLY, Linear
from replicalc.solve.stationary.newton import newton
from replicalc.solve.stationary.scan import scan
from replicalc.solve.stationary.system import Sample, Table

_SHORTEST_STEP = 1e-7
ON_THE_BORDER = 1e-9
# How far a step may turn the tangent, and the corrector move the point as a share of that step.
_MOST_TURN, _MOST_CORRECTION = 0.5, 0.1
_DIFFERENCE, _CLOSELY = 1e-5, 1e-7


def on_plane(sample: Sample, points: Table, anchor: Table, normal: Table) -> Sample:
    """``sample`` with the equation of a plane."""
    return sample._replace(equations=[*sample.equations, (normal @ (points.T - anchor).T, 0.0)])


class _Corrector(Linear):
    """Takes whole steps. Near a singular point the residual may grow at first, and a trust region would then stall."""

    most_steps = 7

    def __init__(
        self, sample: Callable[[Table], Sample], point: Table, positions: int, tol: float, noise: Any = 0.0
    ) -> None:
        self.positions, self._noise = positions, noise
        super().__init__(sample, point, np.ones(point.shape, dtype=bool), tol)

    def _first_width(self) -> Table:
        # Towards an edge an equation is a power of the distance, of which rounding leaves ever fewer digits.
        return np.fmin(
            np.maximum(np.where(np.abs(self.point) > 6, 1e-4, _DIFFERENCE), 100 * self._noise), 1e-3
        )

    def is_finished(self, radius: Any) -> bool:
        return self.has_settled or not self.length[0] < self.longest_step

    @property
    def has_settled(self) -> bool:
        """Near an edge or a branch point the parameters hardly move. Only a tangent right on the curve shows that."""
        if self._tol >= ROUGHLY:
            return bool(self.length[0] <= self._tol)
        tangent = np.abs(self.inverse[0, :, -1])
        moving = (
            tangent[-self.positions :].max() / np.maximum(tangent.max(), 1e-300) if self.positions else 1.0
        )
        allowed = min(max(1e-2 * moving**2, 1e-12), self._tol) + 2 * self.noise
        return bool(self.is_resolved[0] and (np.abs(self.step) <= allowed).all())

    def after_step(self, radius: Any) -> tuple["_Corrector", Any, Any]:
        return (
            _Corrector(self._sample, self.point + self.step, self.positions, self._tol, self.noise),
            self.length,
            1.0,
        )


def corrected(
    sample: Callable[[Table], Sample], guess: Table, positions: int = 0, tol: float = _CLOSELY
) -> Linear | None:
    """The last model of Newton's method from a close ``guess``, unless that fails. A curve has ``positions``."""
    try:
        model = newton(_Corrector(sample, guess[None], positions, tol), 1.0)
    except InvalidInput:  # beyond the model's domain
        return None
    return model if model.has_settled else None


@dataclass(frozen=True, eq=False)
class Locus:
    """Where the equations of ``sample`` hold, one fewer than the coordinates. The corrector stops at ``tol``."""

    sample: Callable[[Table], Sample]
    positions: int
    context: Any = None
    tol: float = _CLOSELY
    anchor: Any = 0.0
    zoom: float = math.inf

    def scales(self, point: Table) -> Table:
        """The change in each coordinate that counts as much as a whole range does. It is greater towards an edge.

        In a narrow range all branches may lie close together. So next to the ``anchor`` it is less, by the ``zoom``.
        """
        scales = np.minimum(6 + 2 * np.abs(point), 6 * (self.zoom + np.abs(point - self.anchor)))
        scales[..., -self.positions :] = 1.0
        return scales

    def length(self, point: Table, change: Table) -> float:
        return float(np.linalg.norm(change / self.scales(point)))

    def node(self, guess: Table, normal: Table) -> "Node | None":
        """Where it passes the plane through ``guess``, heading to the side of the ``normal``. None if not nearby."""

        def sample(points: Table) -> Sample:
            return on_plane(self.sample(points), points, guess, normal)

        model = corrected(sample, guess, self.positions, self.tol)
        if model is None:
            return None
        point, tangent = model.point[0] + model.step[0], model.inverse[0, :, -1]
        tangent = tangent / np.float64(self.length(point, tangent))
        return Node(point, tangent, self, model) if np.isfinite(point + tangent).all() else None


@dataclass(frozen=True, eq=False)
class Node:
    """A point of a locus, with its unit tangent. The ``model`` is the last of Newton's method, if that found it."""

    point: Table
    tangent: Table
    locus: Locus
    model: Any = None

    @property
    def positions(self) -> Table:
        return self.point[-self.locus.positions :]

    @property
    def velocity(self) -> Table:
        """Of the positions."""
        return self.tangent[-self.locus.positions :]

    @property
    def normal(self) -> Table:
        """Of the plane across the curve."""
        return self.tangent / self.locus.scales(self.point) ** 2

    @cached_property
    def orientation(self) -> float:
        """The determinant of the Jacobian with the tangent. It changes sign where another curve crosses this one."""
        return float(np.linalg.det(np.vstack([self.model.jacobian[0, : len(self.point) - 1], self.normal])))

    def reversed(self) -> "Node":
        return Node(self.point, -self.tangent, self.locus, self.model)

    def gradient(self, name: str) -> Table:
        """Of a field, in every coordinate."""
        return self.model.jacobian[0, len(self.point) + self.model.names.index(name)]

    def field(self, name: str) -> tuple[float, float]:
        """Its value, and how far rounding may have moved that."""
        model, row = self.model, len(self.point) + self.model.names.index(name)
        slopes = model.jacobian[0, row]
        error = model.rounding[0, row] + np.abs(slopes) @ (model.noise[0] + 1e-3 * np.abs(model.step[0]))
        error += model.curvatures[0, row] * model.length[0] ** 2
        return float(model.values[0, row] + slopes @ model.step[0]), float(error)

    def clear(self, name: str) -> float:
        """That value; NaN if rounding decides its sign."""
        value, error = self.field(name)
        return value if abs(value) > 10 * error else math.nan

    def distance(self, point: Table) -> float:
        return self.locus.length(self.point, point - self.point)

    def is_leaving(self) -> bool:
        """Whether it lies at an end of a range, and heads out."""
        outwards = (self.positions > 1 - ON_THE_BORDER).astype(int) - (self.positions < ON_THE_BORDER)
        return bool((outwards * self.velocity > 1e-6 * np.abs(self.velocity).max()).any())


def predicted(parameters: Any, points: Any, parameter: float) -> Table:
    """The predictor where no tangent is known: the polynomial through the last few points of a branch."""
    weights = [
        math.prod((parameter - other) / (each - other) for other in parameters if other != each)
        for each in parameters
    ]
    return np.array(weights) @ np.asarray(points)


def follow(
    node: Node,
    is_clear: Callable[[Node, Node], bool],
    step: float,
    longest: float,
    shortest: float = _SHORTEST_STEP,
) -> Iterator[Node]:
    """The nodes after this one, until the curve leaves the ranges, or no step succeeds.

    A step is taken only if it ``is_clear`` what happens between its two ends.
    """
    bend = np.zeros(len(node.point))
    while step > shortest and not node.is_leaving():
        guess = node.point + step * node.tangent + step**2 / 2 * bend
        new = _within_the_ranges(node, guess, (node.tangent + step * bend) / node.locus.scales(guess) ** 2)
        if new is None or (taken := node.distance(new.point)) == 0:
            step /= 3
            continue
        miss = new.point - node.point - taken * (node.tangent + new.tangent) / 2
        turn = node.locus.length(new.point, new.tangent - node.tangent)
        strain = max(
            turn / _MOST_TURN, math.sqrt(node.locus.length(new.point, miss) / taken / _MOST_CORRECTION)
        )
        if strain > 1 or taken > 1.5 * step or not is_clear(node, new):
            step = min(step, max(taken, step / 4)) / 2
            continue
        yield new
        node, bend = new, (new.tangent - node.tangent) / taken
        step = min(step * 0.65 / max(strain, 0.3), longest)


def _within_the_ranges(node: Node, guess: Table, normal: Table) -> Node | None:
    """The corrected point; or, if that lies beyond the end of a range, the one at that end."""
    count = node.locus.positions

    def is_inside(point: Table) -> bool:
        return bool((np.abs(point[-count:] - 0.5) <= 0.5 + ON_THE_BORDER).all())

    # A curve may run along a border.
    is_along = (np.abs(node.positions - 0.5) > 0.5 - ON_THE_BORDER) & (np.abs(guess[-count:] - 0.5) > 0.5)
    guess[-count:] = np.where(
        is_along & (np.abs(guess[-count:] - node.positions) < 0.5), node.positions, guess[-count:]
    )
    if is_inside(guess):
        if (new := node.locus.node(guess, normal)) is None or is_inside(new.point):
            return new
        guess = new.point
    ends, travel = np.clip(guess[-count:], 0, 1), guess[-count:] - node.positions
    shares = np.where(np.abs(ends - guess[-count:]) > ON_THE_BORDER, (ends - node.positions) / travel, np.inf)
    first = int(shares.argmin())
    guess = node.point + shares[first] * (guess - node.point)
    guess[first - count] = ends[first]
    new = node.locus.node(guess, np.sign(travel[first]) * np.eye(len(guess))[first - count])
    return new if new and is_inside(new.point) else None


class Curve:
    """Two or more nodes, and cubics between them. An *arc* is the length along it from the first.

    Where the equations change their form, two nodes lie in the same place, with a locus each.
    """

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes, self.points = list(nodes), np.array([each.point for each in nodes])
        scales = nodes[0].locus.scales((self.points[1:] + self.points[:-1]) / 2)
        lengths = np.linalg.norm(np.diff(self.points, axis=0) / scales, axis=1)
        self.is_smooth = np.array(
            [a.locus is b.locus and (a.point != b.point).any() for a, b in itertools.pairwise(nodes)]
        )
        self.arcs = np.append(0.0, np.cumsum(np.maximum(lengths * self.is_smooth, 1e-13)))
        self.spline = CubicHermiteSpline(self.arcs, self.points, [each.tangent for each in nodes])

    def guess(self, arc: float) -> Node:
        """The node at this arc, as the cubics have it."""
        cell = int(np.clip(np.searchsorted(self.arcs, arc), 1, len(self.arcs) - 1))
        if not self.is_smooth[cell - 1]:
            return self.nodes[cell]
        return Node(self.spline(arc), self.spline(arc, 1), self.nodes[cell].locus)

    def node(self, arc: float) -> Node | None:
        """That node, corrected."""
        guess = self.guess(arc)
        found = guess.locus.node(guess.point, guess.normal)
        return found if found and found.distance(guess.point) < np.diff(self.arcs).max() / 4 else None

    def arcs_at(self, position: float) -> Table:
        """Where the last position has this value."""
        return PPoly(self.spline.c[..., -1], self.arcs).solve(position, extrapolate=False)

    def nearest(self, point: Table) -> tuple[float, float]:
        """The arc at which it comes closest to a point, and how close."""
        scales, arc = self.nodes[0].locus.scales(point), 0.0
        arcs = np.linspace(self.arcs[:-1], self.arcs[1:], 5).T.ravel()
        for _ in range(6):
            distances = np.linalg.norm((self.spline(arcs) - point) / scales, axis=1)
            arc = arcs[best := int(distances.argmin())]
            arcs = np.linspace(arcs[max(best - 2, 0)], arcs[min(best + 2, len(arcs) - 1)], 41)
        return float(arc), float(distances[best])

    def scanned(self, test: Callable[[Node], float], rounds: int = 8) -> "Curve":
        """With more nodes wherever two zeros of a ``test`` may lie between neighbours."""
        nodes = dict(zip(self.arcs.tolist(), self.nodes, strict=True))

        def tests(arcs: Table) -> Table:
            fresh = {arc: node for arc in arcs.tolist() if arc not in nodes and (node := self.node(arc))}
            nodes.update(fresh)
            return np.array([test(fresh[arc]) if arc in fresh else np.nan for arc in arcs.tolist()])

        known = np.array([test(each) if each.model else np.nan for each in self.nodes])
        scan(tests, self.arcs, 2, rounds, known)
        return Curve([nodes[arc] for arc in sorted(nodes)]) if len(nodes) > len(self.nodes) else self
