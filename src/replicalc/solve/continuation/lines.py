"""A transition, followed in two parameters."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from replicalc.solve.accuracy import Targets
from replicalc.solve.continuation.conditions import Condition, Test, flattest, morse_index
from replicalc.solve.continuation.curve import Curve, Node
from replicalc.solve.continuation.family import Family
from replicalc.solve.continuation.located import Located
from replicalc.solve.continuation.locating import locate
from replicalc.solve.continuation.tracing import Ending, Guide, Tracer, approach, have_turned
from replicalc.solve.stationary.scan import root_between
from replicalc.solve.stationary.system import Table

STRAIGHT = 2e-4  # of each range, how far a line may stray from the chord between two of its points
_LAST_STEP = 3e-4  # within which a line ends, where one of its copies changes its nature
_MERGING = 0.04  # of their domains, how near two copies come before their limit is taken
_NUDGE = 4e-3


def nature(condition: Condition) -> str:
    """Of its line: a ``"tie"``, a ``"fold"``, a ``"junction"`` of two branches, or the zero of an observable."""
    test = condition.tests[0]
    if test.kind == "zero":
        return f"zero {test.of}"
    return (
        "tie"
        if test.kind == "tie"
        else "junction"
        if test.kind == "onset" or condition.sheets[0].is_branching
        else "fold"
    )


@dataclass(frozen=True, eq=False)
class Line:
    """A ``curve`` of transitions, how it ends at either end, and the ``limits`` there that have been located."""

    family: Family
    curve: Curve
    endings: tuple[Ending, Ending]
    limits: tuple[Located | None, Located | None]

    @property
    def nature(self) -> str:
        return nature(self.curve.nodes[0].locus.context)

    @cached_property
    def arcs(self) -> Table:
        """So many that chords between them stray little, in the positions and in the parameters themselves."""
        curve = self.curve
        arcs = curve.arcs[np.append(True, curve.is_smooth)]
        for _ in range(12):
            inner = arcs[:-1] + np.diff(arcs) * np.array([[0.25], [0.5], [0.75]])
            strays = np.zeros(len(arcs) - 1)
            for measure in (lambda each: each, self._shares):
                ends, points = measure(curve.spline(arcs)[:, -2:]), measure(curve.spline(inner)[..., -2:])
                strays = np.maximum(strays, _strays(points, ends[:-1], ends[1:]).max(axis=0))
            if not (strays > STRAIGHT).any():
                break
            arcs = np.union1d(arcs, inner[1][strays > STRAIGHT])
        return arcs

    def _shares(self, positions: Table) -> Table:
        return np.stack(
            [
                (axis.at(positions[..., k]) - axis.low) / (axis.high - axis.low)
                for k, axis in enumerate(self.family.axes)
            ],
            axis=-1,
        )

    @cached_property
    def polygon(self) -> Table:
        """The positions at those arcs."""
        return self.curve.spline(self.arcs)[:, -2:]

    @cached_property
    def cusps(self) -> list[float]:
        """The arcs at which it turns back on itself."""
        found = []
        for k, (node, new) in enumerate(itertools.pairwise(self.curve.nodes)):
            if node.velocity @ new.velocity < 0 and self.curve.is_smooth[k]:

                def onwards(arc: float, heading: Table = node.velocity) -> float:
                    return float(self.curve.spline(arc, 1)[-2:] @ heading)

                found.append(root_between(onwards, self.curve.arcs[k], self.curve.arcs[k + 1], 1e-9))
        return found


def _strays(points: Table, starts: Table, ends: Table) -> Table:
    """How far points lie from chords. Where a chord is not steep, that is measured along each axis too."""
    chords, offsets = ends - starts, points - starts
    across = np.abs(offsets[..., 0] * chords[:, 1] - offsets[..., 1] * chords[:, 0])
    lengths = np.linalg.norm(chords, axis=1)
    slanted = across / np.maximum(np.abs(chords).min(axis=1), lengths / 10 + 1e-300) / 3
    return np.maximum(distances(points, starts, ends)[0], slanted)


def distances(points: Table, starts: Table, ends: Table) -> tuple[Table, Table]:
    """Of points from chords, and the shares of those at which they are nearest."""
    chords = ends - starts
    shares = np.clip(
        ((points - starts) * chords).sum(axis=-1) / np.maximum((chords**2).sum(axis=-1), 1e-300), 0, 1
    )
    return np.linalg.norm(starts + shares[..., None] * chords - points, axis=-1), shares


def _gaps(node: Node) -> Table:
    """Between the two copies of a tie, as shares of the domains."""
    first, second = np.split(np.tanh(node.point[:-2] / 2) / 2, 2)
    return first - second


class Lines(Guide):
    """Follows lines in a family with two axes."""

    def __init__(self, family: Family, targets: Targets) -> None:
        self._family, self._targets, self._tracer = family, targets, Tracer(family, self)
        self._merged: dict[bytes, Located] = {}

    def through(self, place: Located, axis: int, other: float) -> Line | None:
        """The line through a transition along this axis, where the ``other`` position is as given.

        None if the transition does not outlast a change of that, as where a field breaks a symmetry.
        """
        start = place.within(self._family, axis, other).node
        node = self._tracer.start(start.locus.context, start.point, start.tangent)
        if node is None or not self._persists(node, axis) or (trace := self._tracer.both_ways(node)) is None:
            return None
        first, last = trace.curve.nodes[0], trace.curve.nodes[-1]
        limits = (self._limit(first.reversed(), trace.endings[0]), self._limit(last, trace.endings[1]))
        return Line(self._family, trace.curve, trace.endings, limits)

    def _persists(self, node: Node, axis: int) -> bool:
        condition = node.locus.context
        if nature(condition) in ("tie", "fold") and not condition.edges:
            return True
        for side in (1, -1):
            guess = node.point + side * _NUDGE * node.tangent
            if abs(guess[-1 - axis] - 0.5) > 0.5 or abs(node.velocity[1 - axis]) < 1e-2 * abs(
                node.velocity[axis]
            ):
                continue
            if (new := node.locus.node(guess, np.eye(len(guess))[-1 - axis])) is None:
                continue
            found = locate(self._family, condition, new.point, Targets(1e-6), np.eye(len(guess))[-1 - axis])
            if found and np.abs(found.positions - new.positions).max() < 1e-3 and not have_turned(node, new):
                return True
        return False

    def is_clear(self, node: Node, new: Node) -> bool:
        if nature(node.locus.context) == "tie":  # the copies must not pass through each other
            before, after = _gaps(node), _gaps(new)
            if after @ before < 0.5 * before @ before and np.abs(before).max() > 1e-3:
                return False
        return not _has_changed(node, new) or node.distance(new.point) < _LAST_STEP

    def stops(self, node: Node, new: Node, turned: Sequence[tuple[int, int]]) -> bool:
        return bool(turned) or _has_changed(node, new) or self._has_merged(node, new)

    def recast(self, node: Node) -> Condition | None:
        """With the unknown that moves most as the critical one, and a branch point passed at a right angle."""
        condition: Condition = node.locus.context
        sheet = condition.sheets[0]
        if sheet.is_branching:
            normal = np.array([-node.velocity[1], node.velocity[0]]) / np.linalg.norm(node.velocity)
            return replace(condition, across=tuple(normal)) if abs(normal @ condition.across) < 0.5 else None
        if sheet.critical and (critical := flattest(node, 0, 1)) != sheet.critical:
            return Condition((replace(sheet, critical=critical),), (Test("flat", 0, critical),))
        return None

    def _has_merged(self, node: Node, new: Node) -> bool:
        """Whether the copies of a tie are about to become one, at a point that can be located."""
        condition: Condition = new.locus.context
        if nature(condition) != "tie" or not np.abs(_gaps(new)).max() < min(
            np.abs(_gaps(node)).max(), _MERGING
        ):
            return False
        n, index = self._family.size, int(np.abs(_gaps(new)).argmax())
        is_free = [not sheet.pinned[index] for sheet in condition.sheets]
        if all(is_free):
            if abs(gap := new.point[index] - new.point[n + index]) > 0.3:
                return False
            condition = condition.testing(Test("apart", 0, (1, index, gap)))
        elif any(is_free):
            copy = is_free.index(True)
            condition = condition.on(copy, condition.sheets[copy].holding(index, new.point[copy * n + index]))
            condition = condition.testing(Test("onset", copy, index))
        else:
            return False
        found = locate(self._family, condition, new.point, self._targets)
        if found is None or np.abs(found.positions - new.positions).max() > 0.01:
            return False
        if np.abs(found.positions - 0.5).max() > 0.5 + found.radius:  # the line leaves the ranges first
            return False
        self._merged[new.point.tobytes()] = found
        return True

    def _limit(self, node: Node, ending: Ending) -> Located | None:
        if ending != "edge":
            return self._merged.get(node.point.tobytes())
        condition, column = node.locus.context, approach(node)[0]
        copy, index = divmod(column, self._family.size)
        condition = condition.on(copy, condition.sheets[copy].holding(index, node.point[column]))
        found = locate(self._family, condition.testing(Test("onset", copy, index)), node.point, self._targets)
        return found if found and np.abs(found.positions - node.positions).max() < 0.01 else None


def _has_changed(node: Node, new: Node) -> bool:
    """Whether another curve crosses between two nodes, or a copy gains or loses its stability."""
    copies = range(len(node.locus.context.sheets))
    is_crossed = np.sign(node.orientation) != np.sign(new.orientation)
    return (
        is_crossed
        or have_turned(node, new)
        or any(morse_index(node, c) != morse_index(new, c) for c in copies)
    )
