"""One branch of stationary points along one parameter, cut into stretches where its stability may change."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Literal, NamedTuple

import numpy as np

from replicalc.solve.accuracy import Targets
from replicalc.solve.continuation.conditions import Condition, Sheet, Test, flattest, morse_index, slope
from replicalc.solve.continuation.curve import Curve, Node
from replicalc.solve.continuation.family import Family
from replicalc.solve.continuation.located import Located
from replicalc.solve.continuation.locating import locate
from replicalc.solve.continuation.tracing import Ending, Guide, Tracer, approach, growth, have_turned
from replicalc.solve.stationary.scan import root_between
from replicalc.solve.stationary.surface import CONJUGATE, Candidate
from replicalc.solve.stationary.system import Table

_ACROSS_AN_ONSET = 0.03  # the longest step
_SHALLOW = 24.0  # a coordinate
_APART = 1e-5  # a step so short that what happens in it happens at once


class Spot(NamedTuple):
    """Where something happens on a branch: roughly, and as it is located, unless that has failed."""

    node: Node
    place: Located | None

    @property
    def position(self) -> float:
        return float(self.place.positions[0] if self.place else self.node.point[-1])


@dataclass(frozen=True, eq=False)
class Event:
    """An end of a stretch: where it is roughly, and how to locate it."""

    kind: Literal["fold", "branching", "onset"] | Ending
    node: Node
    _locate: Callable[[], Located | None] = lambda: None

    @cached_property
    def located(self) -> Located | None:
        return self._locate()

    @property
    def position(self) -> float:
        return float(self.node.point[-1])

    @property
    def is_junction(self) -> bool:
        """Whether another branch is to be expected here."""
        return self.kind in ("branching", "onset", "edge")


@dataclass(eq=False)
class Stretch:
    """A piece of a branch, along which the parameter only rises or only falls. Its ``ends`` are in the curve's order.

    ``kinds`` are those that the solver gave its points on it.
    """

    family: Family
    curve: Curve
    ends: tuple[Event, Event]
    kinds: list[str | None] = field(default_factory=list)

    @property
    def span(self) -> tuple[float, float]:
        low, high = sorted(each.position for each in self.ends)
        return low, high

    def covers(self, position: float, margin: float = 1e-9) -> bool:
        return self.span[0] - margin <= position <= self.span[1] + margin

    def arc_at(self, position: float) -> float:
        arcs = self.curve.arcs_at(position)
        if len(arcs := arcs[np.isfinite(arcs)]):
            return float(np.median(arcs))
        return float(self.curve.arcs[np.abs(self.curve.points[:, -1] - position).argmin()])

    def guess(self, position: float) -> Node:
        node = self.curve.guess(self.arc_at(position))
        return replace(node, point=np.append(node.point[:-1], position))

    def node(self, position: float) -> Node | None:
        """The corrected point at this position."""
        guess = self.guess(position)
        found = guess.locus.node(guess.point, np.eye(len(guess.point))[-1])
        return found if found and found.distance(guess.point) < 0.02 else None

    def values(self, positions: Table) -> Table:
        """The potential, roughly. It is stationary, so that the error of the cubics enters squared."""
        points = np.transpose([self.guess(each).point for each in positions.tolist()])
        return self.family.sample(points, self.family.rule).fields["value"][0]

    def value(self, position: float) -> tuple[float, float]:
        """The same at the corrected point, with its rounding. Right at a fold the cubics are as good."""
        point = np.append((self.node(position) or self.guess(position)).point[:-1], position)
        value, error = self.family.sample(point[:, None], self.family.rule).fields["value"]
        return float(value[0]), float(error[0])

    def holds(self, position: float, candidate: Candidate) -> bool:
        """Whether this point of the solver lies on it."""
        if not self.covers(position):
            return False
        distance = _distance(self.guess(position), candidate)
        if 3e-4 < distance < 0.03 and (node := self.node(position)):
            distance = _distance(node, candidate)
        return distance <= 3e-4


def _distance(node: Node, candidate: Candidate) -> float:
    """An unknown on an edge lies anywhere beyond the place at which it is held."""
    ours, theirs = node.point[:-1], candidate.solution.point
    is_pinned = node.locus.context.sheets[0].pinned
    reach = np.where(np.isinf(theirs), 2.0 if is_pinned.any() else 25.0, np.inf)
    is_beyond = (np.abs(ours) > reach) | (is_pinned & (np.abs(theirs) > np.abs(ours) - 1))
    distances = (
        np.maximum(np.abs(ours - theirs) - candidate.solution.radius, 0.0)
        / node.locus.scales(node.point)[:-1]
    )
    return float(np.where(is_beyond & (ours * theirs > 0), 0.0, distances).max(initial=0.0))


def pinpointed(step: Curve, test: Callable[[Node], float], attempt: Callable[[Node], Located | None]) -> Spot:
    """Where a ``test`` changes sign between the ends of a piece of a curve."""
    ends = {0.0: step.nodes[0], float(step.arcs[-1]): step.nodes[-1]}
    (low, high), (left, right) = ends, map(test, ends.values())

    def test_at(arc: float) -> float:
        node = ends.get(arc) or step.node(arc)
        return 0.0 if node is None or math.isnan(value := test(node)) else value

    def guesses() -> Iterator[float]:
        if not step.nodes[0].locus.context.edges:  # beside an edge, Newton's method needs a closer start
            yield high * left / (left - right)
        yield from (root_between(test_at, low, high, share * high) for share in (1e-3, 1e-7))

    for guess in (step.node(arc) or step.guess(arc) for arc in guesses()):
        if found := attempt(guess):
            # An onset is located at another depth, which a coarse rule may have moved.
            is_onset = bool(found.condition.onsets)
            point = np.append(guess.point[:-1] if is_onset else found.point[:-1], found.positions)
            arc, distance = step.nearest(point)
            if distance < (0.02 if is_onset else high / 20 * (0 < arc < high) + 1e-7 + found.radius):
                return Spot(guess, found)
    return Spot(guess, None)


class Branches(Guide):
    """Follows branches of a family with one axis, with these observables among the fields of their nodes."""

    def __init__(self, family: Family, targets: Targets, observed: Sequence[str] = ()) -> None:
        self._family, self._targets, self._tracer = family, targets, Tracer(family, self, observed)
        self._before: dict[Node, Node] = {}
        self._branch_points: list[Located] = []
        self._folds: dict[frozenset[bytes], Spot] = {}  # by the ends of a step

    @staticmethod
    def condition_of(candidate: Candidate) -> Condition:
        rows = np.arange(len(candidate.place)) if candidate.rows is None else candidate.rows
        return Condition((Sheet(np.where(candidate.pinned, candidate.place, np.nan), rows),))

    def through(self, position: float, candidate: Candidate) -> list[Stretch] | None:
        """The stretches of the branch through a point of the solver, in order. None if it cannot be followed."""
        n, condition = self._family.size, self.condition_of(candidate)
        node = self._tracer.start(condition, np.append(candidate.place, position), np.eye(n + 1)[-1])
        if (
            node is None and candidate.pinned.any()
        ):  # so deep down, rounding may be all that is left of a step
            higher = replace(
                candidate,
                place=np.where(
                    candidate.pinned, np.clip(candidate.place, -_SHALLOW, _SHALLOW), candidate.place
                ),
            )
            node = self._tracer.start(
                self.condition_of(higher), np.append(higher.place, position), np.eye(n + 1)[-1]
            )
        if not (trace := node and self._tracer.both_ways(node)):
            return None
        curve = trace.curve.scanned(lambda each: each.orientation, 5)
        for index in range(n):
            curve = curve.scanned(partial(_slope_on_edge, index), 5)
        first, last = (
            self._end(trace.endings[0], curve.nodes[0], -1),
            self._end(trace.endings[1], curve.nodes[-1], 1),
        )
        pieces, nodes, begin = [], [first.node] * (first.node is not curve.nodes[0]), first
        marks: list[tuple[float, Node | Event]] = [
            *zip(curve.arcs, curve.nodes, strict=True),
            *self._events(curve),
        ]
        for _, each in sorted(marks, key=lambda each: each[0]):
            nodes.append(each.node if isinstance(each, Event) else each)
            if isinstance(each, Event):
                pieces.append((nodes, begin, each))
                nodes, begin = [each.node], each
        nodes += [last.node] * (last.node is not curve.nodes[-1])
        if last.kind == "loop" and pieces:  # its first node is no border
            (ahead, _, last), *pieces = pieces
            nodes += ahead
        pieces.append((nodes, begin, last))
        # The last step of a stopped curve went past its end. And an edge may count at one value of the parameter alone.
        return [
            Stretch(self._family, Curve(nodes), (begin, end))
            for nodes, begin, end in pieces
            if len(nodes) > 1
            and "stopped" not in (begin.kind, end.kind)
            and not (
                {begin.kind, end.kind} == {"range", "onset"} and abs(begin.position - end.position) < 1e-7
            )
        ]

    def _end(self, kind: Ending, node: Node, side: int) -> Event:
        """Where rounding stops a branch well short of the edge that it runs into, it is drawn on to its limit there."""
        outwards = node if side > 0 else node.reversed()
        speed, heading = approach(outwards)[1], np.sign(node.velocity[0])
        if kind == "lost" and abs(node.point[-1] - 0.5) > 0.5 - _APART:  # where the model itself is singular
            return Event("range", node)
        found = self._on_the_edge(outwards) if kind in ("edge", "lost") and 1e-4 < speed < 1 else None
        if found and 0 < (found.positions[0] - node.point[-1]) * heading * side < 3 * speed:
            point = np.append(node.point[:-1], np.clip(found.positions, 0, 1))
            end = Node(point, heading * np.eye(len(point))[-1], replace(node.locus))
            return Event("edge", end, lambda: found)
        return Event(kind, node, lambda: self._on_the_edge(outwards) if kind == "edge" else None)

    def is_clear(self, node: Node, new: Node) -> bool:
        length = node.distance(new.point)
        if length > 10 * _APART and _may_fold_twice(node, new):
            return False
        if length > _ACROSS_AN_ONSET and have_turned(node, new):
            return False
        if _is_crossed(node, new):  # or the step has jumped to a branch that only comes close
            return self._branch_point(Curve([node, new])) is not None
        if length > _APART and length > self._to_a_branch_point(node):
            return False  # with no change of sign, it may have passed to the other branch there
        if _turns(node, new) != (morse_index(node) != morse_index(new)):
            return length < _APART
        # A jump to the other branch of a pitchfork looks like a fold.
        return not _turns(node, new) or self._fold(Curve([node, new])).located is not None

    def _to_a_branch_point(self, node: Node) -> float:
        """How far ahead the orientation would vanish, if it went on as it does here."""
        if (np.abs(node.point * node.tangent)[:-1] > 25).any():
            return math.inf  # on the way to an edge it falls exponentially
        before = self._before.get(node) or node.locus.node(
            node.point - 10 * _APART * node.tangent, node.normal
        )
        fall = before.orientation / node.orientation - 1 if before else 0.0
        return node.distance(before.point) / fall if before and fall > 0 else math.inf

    def stops(self, node: Node, new: Node, turned: Sequence[tuple[int, int]]) -> bool:
        """Past an onset, an edge counts only if its equation holds there; and for a conjugate, not at all."""
        senses = self._family.landscape.senses
        self._before[new] = node
        return any(senses[index] == CONJUGATE or not growth(new, 0, index) < -0.1 for _, index in turned)

    def _events(self, curve: Curve) -> list[tuple[float, Event]]:
        events = []
        for k, (node, new) in enumerate(itertools.pairwise(curve.nodes)):
            if node.locus is new.locus and (_is_crossed(node, new) or _turns(node, new)):
                step = Curve([node, new])
                event = self._branching(step) if _is_crossed(node, new) else self._fold(step)
                events.append((curve.arcs[k] + _within(step, event.node), event))
        for index in range(self._family.size):
            test = partial(_slope_on_edge, index)
            # Where its root comes back into reach the slope turns too, at the last node that has it pinned.
            is_pinned = np.pad(
                [each.locus.context.sheets[0].pinned[index] for each in curve.nodes], 1, "edge"
            )
            clear = [
                k
                for k, node in enumerate(curve.nodes)
                if is_pinned[k : k + 3].all() and not math.isnan(test(node))
            ]
            for low, high in itertools.pairwise(clear):
                if (
                    test(curve.nodes[low]) * np.sign(test(curve.nodes[high])) < 0
                    and is_pinned[low + 1 : high + 2].all()
                ):
                    step = Curve(curve.nodes[low : high + 1])
                    event = _event("onset", step, *pinpointed(step, test, partial(self._onset, index)))
                    events.append((curve.arcs[low] + _within(step, event.node), event))
        return events

    def _fold(self, step: Curve) -> Event:
        def attempt(guess: Node) -> Located | None:
            critical = flattest(min(step.nodes, key=lambda each: abs(each.velocity[0])), 0, 1)
            sheet = replace(guess.locus.context.sheets[0], critical=critical)
            return locate(
                self._family, Condition((sheet,), (Test("flat", 0, critical),)), guess.point, self._targets
            )

        key = frozenset(each.point.tobytes() for each in step.nodes)
        if key not in self._folds:
            self._folds[key] = pinpointed(step, lambda each: each.velocity[0], attempt)
        return _event("fold", step, *self._folds[key])

    def _branching(self, step: Curve) -> Event:
        return _event("branching", step, step.guess(step.arcs[-1] / 2), self._branch_point(step))

    def _branch_point(self, step: Curve) -> Located | None:
        (node, new), sheet = step.nodes, step.nodes[0].locus.context.sheets[0]
        for known in self._branch_points:
            if (
                node.distance(known.point) < 2 * step.arcs[-1]
                and step.nearest(known.point)[1] < step.arcs[-1] / 20
            ):
                return known
        left, right = node.orientation, new.orientation
        guess = step.guess(step.arcs[-1] * (left / (left - right) if left * right < 0 else 0.5))
        near = step.node(0.9 * step.nearest(guess.point)[0]) or node
        # A symmetry may make several directions flat at once.
        least = max(abs(morse_index(new) - morse_index(node)), 1)
        for count in range(least, min(len(sheet.following), least + 3) + 1):
            critical = flattest(near, 0, count, step.nodes)
            condition = Condition(
                (replace(sheet, critical=critical, is_branching=True),), (Test("flat", 0, critical),)
            )
            found = locate(self._family, condition, guess.point, self._targets)
            if (
                found
                and step.nearest(found.point)[1] < step.arcs[-1] / 20 + 1e-7
                and self._is_flat_in_each(found)
            ):
                self._branch_points.append(found)
                return found
        return None

    def _is_flat_in_each(self, found: Located) -> bool:
        """Whether the critical unknowns turn flat at once, and not one after the other."""
        critical = found.condition.sheets[0].critical
        if len(critical) == 1:
            return True
        alone = replace(found.condition, tests=(Test("flat", 0, critical[:1]),))
        other = locate(self._family, alone, found.point, self._targets)
        return bool(
            other and abs(other.positions - found.positions)[0] <= other.radius + found.radius + 1e-12
        )

    def _onset(self, index: int, guess: Node) -> Located | None:
        return locate(
            self._family, guess.locus.context.testing(Test("onset", 0, index)), guess.point, self._targets
        )

    def _on_the_edge(self, node: Node) -> Located | None:
        (index, speed), condition = approach(node), node.locus.context
        condition = condition.on(0, condition.sheets[0].holding(index, node.point[index]))
        found = locate(self._family, condition.testing(Test("onset", 0, index)), node.point, self._targets)
        return found if found and abs(found.positions[0] - node.point[-1]) < 10 * speed + 1e-4 else None


def _event(
    kind: Literal["fold", "branching", "onset"], step: Curve, guess: Node, found: Located | None
) -> Event:
    if found is None:
        return Event(kind, step.guess(step.nearest(guess.point)[0]))
    point = np.append(guess.point[:-1] if kind == "onset" else found.point[:-1], found.positions)
    guess = step.guess(step.nearest(point)[0])
    tangent = (
        np.append(guess.tangent[:-1], 0.0) if _turns(*step.nodes[:: len(step.nodes) - 1]) else guess.tangent
    )
    return Event(
        kind,
        Node(np.append(guess.point[:-1], point[-1]) if kind == "onset" else point, tangent, guess.locus),
        lambda: found,
    )


def _within(step: Curve, node: Node) -> float:
    return float(np.clip(step.nearest(node.point)[0], 2e-14, step.arcs[-1] - 2e-14))


def _slope_on_edge(index: int, node: Node) -> float:
    return node.clear(slope(index)) if node.locus.context.sheets[0].pinned[index] else math.nan


def _turns(node: Node, new: Node) -> bool:
    return bool(node.velocity[0] * new.velocity[0] < 0)


def _is_crossed(node: Node, new: Node) -> bool:
    """Whether the signs at two nodes show that another branch crosses between them."""
    return (
        np.sign(node.orientation) != np.sign(new.orientation) or abs(morse_index(new) - morse_index(node)) > 1
    )


def _may_fold_twice(node: Node, new: Node) -> bool:
    """Whether the cubic between two nodes all but stops in the parameter, as it does near a critical point."""
    first, last = node.velocity[0], new.velocity[0]
    mean = (new.point[-1] - node.point[-1]) / node.distance(new.point)
    shares = np.linspace(0, 1, 21)
    velocities = first + (last - first) * shares + 6 * (mean - (first + last) / 2) * shares * (1 - shares)
    return bool(first * last > 0 and (velocities / min(first, last, key=abs)).min() < 0.2)
