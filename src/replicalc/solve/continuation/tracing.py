"""The curve of a `Condition`, followed until it ends: on the way, unknowns may come to lie on an edge, and leave it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from replicalc.solve.continuation.conditions import Condition, hessian, slope
from replicalc.solve.continuation.curve import Curve, Locus, Node, follow
from replicalc.solve.continuation.family import Family
from replicalc.solve.stationary.scan import root_between
from replicalc.solve.stationary.system import Table

# It leaves the ranges; closes; runs into an edge of the domains; is stopped by its `Guide`; or cannot be followed.
Ending = Literal["range", "loop", "edge", "stopped", "lost"]

_MOST_NODES, _LONGEST_STEP = 1500, 0.12
_DEEP, _BEYOND_DOUBLES, _DEEPEST = 5.0, 36.0, 50.0  # coordinates, on the way to an edge
_BLURRED = 3e-6  # the rounding of a coordinate at which differences soon fail
_CLEAR = 1e6  # times its rounding, the slope at an edge shows where it changes sign


class Guide:
    """What one kind of curve adds to the rules by which all are followed."""

    def is_clear(self, node: Node, new: Node) -> bool:
        """Whether this step may be taken."""
        return True

    def stops(self, node: Node, new: Node, turned: Sequence[tuple[int, int]]) -> bool:
        """Whether the curve ends with this step, in which the slopes on these edges have ``turned``."""
        return False

    def recast(self, node: Node) -> Condition | None:
        """The same condition in a better form, if that is due."""
        return None


class Trace(NamedTuple):
    """A curve, and how it ends at its first node and at its last."""

    curve: Curve
    endings: tuple[Ending, Ending]


def approach(node: Node) -> tuple[int, float]:
    """The coordinate that leads the way to an edge, and how far the positions move as it does by 1. That may be inf."""
    count = len(node.point) - node.locus.positions
    point, tangent = node.point[:count], node.tangent[:count]
    is_leaving = (np.abs(point) > _DEEP) & (tangent * np.sign(point) > np.abs(tangent).max(initial=0.0) / 5)
    if not is_leaving.any():
        return 0, math.inf
    index = int(np.where(is_leaving, np.abs(point), np.inf).argmin())
    return index, float(np.abs(node.velocity).max() / abs(tangent[index]))


def _rate(node: Node, copy: int, index: int) -> float:
    """How fast the slope of a pinned unknown changes with its coordinate, as the others follow."""
    column = copy * len(node.locus.context.sheets[copy].rows) + index
    return float(node.gradient(slope(index, copy)) @ node.model.inverse[0][:, column])


def growth(node: Node, copy: int, index: int) -> float:
    """Of the logarithm of a pinned unknown's slope, with its depth. Negative if its equation holds on the edge."""
    side = np.sign(node.locus.context.sheets[copy].fixed[index])
    return float(side * _rate(node, copy, index) / node.field(slope(index, copy))[0])


def have_turned(node: Node, new: Node) -> bool:
    """Whether the slope on an edge has another sign at one node than at the other."""
    names = (slope(index, copy) for copy, index in node.locus.context.edges)
    return any(np.sign(node.clear(name)) * new.clear(name) < 0 for name in names)


def _clarity(node: Node, copy: int, index: int) -> float:
    value, error = node.field(slope(index, copy))
    return abs(value) / max(error, 1e-300)


class Tracer:
    """Follows curves in a ``family``, with these observables among the fields of their nodes."""

    def __init__(self, family: Family, guide: Guide, observed: Sequence[str] = ()) -> None:
        self._family, self._guide, self._observed = family, guide, observed

    def _locus(self, condition: Condition) -> Locus:
        return replace(
            condition.locus(self._family, self._observed), anchor=self._anchor, zoom=self._family.zoom
        )

    def start(self, condition: Condition, guess: Table, normal: Table) -> Node | None:
        """A first node, with each unknown on an edge as near it as leaves its slope clear."""
        self._anchor = guess
        node = self._locus(condition).node(guess, normal)
        while node and (pinned := self._pinned(node, _BEYOND_DOUBLES + 4)):
            node = pinned
        return node and self._at_clear_depths(node, node.locus.context.edges)

    def _at_clear_depths(self, node: Node, edges: Sequence[tuple[int, int]]) -> Node:
        for copy, index in edges:
            while (depth := abs(node.locus.context.sheets[copy].fixed[index])) > 12:
                value, error = node.field(slope(index, copy))
                blur = math.log(_CLEAR * error / max(abs(value), error, 1e-300) + 1e-300)
                # Where the slope does not die away, the value may near its limit slowly.
                deepest = _DEEPEST * (3 if growth(node, copy, index) > 0.1 else 1)
                rise = max(depth - deepest, max(blur / 2, 2.0) * (blur > 0))
                tries = (
                    self._at_depth(node, copy, index, depth - rise / 4**k) for k in range(3 * (rise > 1e-9))
                )
                if not (higher := next(filter(None, tries), None)):
                    break
                if depth <= deepest and _clarity(higher, copy, index) < 2 * _clarity(node, copy, index) > 20:
                    break  # the rounding is in proportion to the slope, at any depth
                node = higher
        return node

    def both_ways(self, node: Node) -> Trace | None:
        """The whole curve through a node. None if no step can be taken."""
        ahead, ending = self._onwards(node)
        behind, beginning = ([node], ending) if ending == "loop" else self._onwards(node.reversed())
        nodes = [each.reversed() for each in behind[:0:-1]] + ahead
        return Trace(Curve(nodes), (beginning, ending)) if len(nodes) > 1 else None

    def _onwards(self, first: Node) -> tuple[list[Node], Ending]:
        nodes, step, signs = [first], _LONGEST_STEP / 2, dict[tuple[int, int], float]()
        while True:  # for each form of the equations
            kept = {each: signs[each] for each in nodes[-1].locus.context.edges if each in signs}
            signs, recast = _signs(nodes[-1]) | kept, None
            for new in follow(nodes[-1], self._guide.is_clear, step, _LONGEST_STEP):
                node, step = nodes[-1], nodes[-1].distance(new.point)
                turned = [each for each, sign in _signs(new).items() if sign * signs.get(each, 0) < 0]
                returns = filter(None, (self._freed(node, new, *each) for each in turned))
                if freed := min(returns, key=lambda each: node.distance(each[0].point), default=None):
                    new, recast = freed
                elif len(nodes) > 3 and _has_passed(node, new, first):
                    return [*nodes, replace(first, locus=new.locus)], "loop"
                signs |= {} if freed else _signs(new)
                nodes += [new] * (new is not node)
                if not recast and self._guide.stops(node, new, turned):
                    return nodes, "stopped"
                if _has_reached_an_edge(node, new):
                    return nodes, "edge"
                if len(nodes) > _MOST_NODES:
                    return nodes, "lost"
                recast = (
                    recast or self._pinned(new, _BEYOND_DOUBLES, is_moving=True) or self._raised(node, new)
                )
                if recast := recast or self._recast(new):
                    break
            if recast is None:
                is_near_an_edge = approach(nodes[-1])[1] < 1e-3
                return nodes, "range" if nodes[-1].is_leaving() else "edge" if is_near_an_edge else "lost"
            nodes.append(recast)
            step = max(step, _LONGEST_STEP / 30)

    def _on(self, condition: Condition, guess: Table, beside: Node) -> Node | None:
        """A node of another condition at the same positions, heading the same way."""
        normal = np.append(
            0 * guess[: -len(beside.velocity)], beside.velocity / np.abs(beside.velocity).max()
        )
        return self._locus(condition).node(guess, normal)

    def _recast(self, node: Node) -> Node | None:
        condition = self._guide.recast(node)
        return self._locus(condition).node(node.point, node.normal) if condition else None

    def _raised(self, node: Node, new: Node) -> Node | None:
        """The new node further from an edge, if rounding has come to hide the slope there."""
        fields = {
            each: [at.field(slope(*each[::-1])) for at in (node, new)] for each in new.locus.context.edges
        }
        blurred = [
            each for each, pairs in fields.items() if all(abs(value) < 1e3 * error for value, error in pairs)
        ]
        higher = self._at_clear_depths(new, blurred)
        return None if higher is new else higher

    def _at_depth(self, node: Node, copy: int, index: int, depth: float) -> Node | None:
        condition, column = node.locus.context, copy * self._family.size + index
        change = math.copysign(depth, node.point[column]) - node.point[column]
        condition = condition.on(copy, condition.sheets[copy].holding(index, node.point[column] + change))
        # Rounding in the others' slopes must not be multiplied by the whole way.
        rates = node.model.inverse[0][:, column]
        return self._on(condition, node.point + change * np.where(np.abs(rates) > 1e-3, rates, 0.0), node)

    def _pinned(self, node: Node, deepest: float, is_moving: bool = False) -> Node | None:
        """The node with an unknown pinned, if its root is so near an edge that nothing else depends on how near."""
        condition, n = node.locus.context, self._family.size
        count = n * len(condition.sheets)
        depths = np.abs(node.point[:count])
        is_due = (depths > deepest) | ((depths > 12) & (node.model.noise[0, :count] > _BLURRED))
        is_due &= (node.tangent * node.point > 0)[:count] | (not is_moving)
        for column in np.flatnonzero(is_due).tolist():
            copy, index = divmod(column, n)
            sheet = condition.sheets[copy]
            if index not in sheet.following:
                continue
            # Its equation is the one that takes up a change of its coordinate.
            shares = np.abs(
                hessian(node, copy)[:, index] * node.model.inverse[0][column, copy * n : copy * n + n]
            )
            partner, rows = max(sheet.following, key=shares.__getitem__), sheet.rows.copy()
            rows[[index, partner]] = rows[[partner, index]]
            guess = node.point.copy()
            guess[column] = math.copysign(min(depths[column], _BEYOND_DOUBLES) - 1, guess[column])
            sheet = replace(sheet.holding(index, guess[column]), rows=rows)
            found = self._on(condition.on(copy, sheet), guess, node)
            if found and np.abs(np.delete(found.model.inverse[0][:, column], column)).max() < 1e-4:
                return found
        return None

    def _freed(self, node: Node, new: Node, copy: int, index: int) -> tuple[Node, Node] | None:
        """Where the root of a pinned unknown comes back into reach: the last node without it, and the first with it.

        None if the slope turns at the edge itself, wherever the unknown is held.
        """
        name, step = slope(index, copy), Curve([node, new])

        def slope_at(arc: float) -> float:
            return (step.node(arc) or new).field(name)[0]

        last: Node | None = node  # where two turn at once, the second has done so already
        if np.sign(slope_at(0.0)) != np.sign(slope_at(step.arcs[-1])):
            last = step.node(root_between(slope_at, 0.0, step.arcs[-1], 1e-4 * step.arcs[-1]))
        if last is None:
            return None
        rate, along = abs(_rate(last, copy, index)), abs(last.gradient(name) @ last.tangent)
        distance = math.exp(-abs(last.locus.context.sheets[copy].fixed[index]))
        if (
            rate < 3 * last.field(name)[1] / last.model.width[0, copy * self._family.size + index]
            or rate < 10 * math.sqrt(distance) * along
        ):
            return None
        condition = last.locus.context
        first = self._on(condition.on(copy, condition.sheets[copy].holding(index, np.nan)), last.point, last)
        return (last, first) if first else None


def _signs(node: Node) -> dict[tuple[int, int], float]:
    """Of the slopes on edges, where they are clear."""
    slopes = {(copy, index): node.clear(slope(index, copy)) for copy, index in node.locus.context.edges}
    return {each: math.copysign(1, value) for each, value in slopes.items() if not math.isnan(value)}


def _has_passed(node: Node, new: Node, first: Node) -> bool:
    length = node.distance(new.point)
    is_near = node.distance(first.point) <= length and first.normal @ new.tangent > 0.7
    return bool(is_near and Curve([node, new]).nearest(first.point)[1] < length / 100)


def _has_reached_an_edge(node: Node, new: Node) -> bool:
    """Whether the positions have all but stopped, as a coordinate runs off."""
    (_, before), (index, speed) = approach(node), approach(new)
    # It has to fall like a power of the distance. That of a root which only sinks, as in the cold, falls more slowly.
    falls = speed < before * math.exp(-abs(new.point[index] - node.point[index]) / 5)
    rounding = new.model.noise[0, -new.locus.positions :].max() / new.model.width.max()
    return bool(falls and before < 1e-2 and speed < max(3 * new.model.width.max() ** 2, 100 * rounding))
