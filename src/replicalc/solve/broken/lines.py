"""The boundaries between phases with broken symmetry, traced through a plane of parameters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from replicalc.averages.chain.levels import Array
from replicalc.errors import NoSolution, Unresolved
from replicalc.solve.broken.boundaries import LOST, Boundary, Cut, Path, located, obstacle
from replicalc.solve.broken.equilibrium import Breaking
from replicalc.solve.broken.margins import Phase
from replicalc.solve.stationary.point import Point

CUTS, SPOTS = (0.03, 0.35, 0.66, 0.97), 8
_LONGEST, _SHORTEST = 0.12, 2e-5
_BEND = 2.5e-3  # how far a step may land from its tangent. The chord is then off by a quarter of that
_NUDGE = 1e-6
_NEAR = 0.01
_MOST_NODES = 400
_BORDER = "The line at which many ground states shrink to one is not traced. With ansatz='RS' it is"


class Node(NamedTuple):
    """A point of a line in the unit square, and the gradient of its margin."""

    place: Array
    gradient: Array
    boundary: Boundary


class Traced(NamedTuple):
    """A line. Each of its two ``ends`` is ``"edge"``, `LOST`, or the name of the margin that stops it."""

    nodes: list[Node]
    ends: tuple[str, str]

    def distance(self, place: Array) -> float:
        places = np.array([each.place for each in self.nodes])
        first, chords = places[:-1], np.diff(places, axis=0)
        shares = np.clip(((place - first) * chords).sum(axis=1) / ((chords**2).sum(axis=1) + 1e-300), 0, 1)
        return float(
            np.linalg.norm(first + shares[:, None] * chords - place, axis=1).min(
                initial=np.linalg.norm(places[0] - place)
            )
        )


@dataclass
class Plane:
    """``given`` takes a place in the unit square to all parameters. Lines are found on a few cuts, and then traced."""

    breaking: Breaking
    given: Callable[[Array], tuple[float, ...]]
    zeros: Sequence[str]
    lines: list[Traced] = field(default_factory=list)
    lost: list[tuple[Phase, str]] = field(default_factory=list)

    def _path(self, start: Array, direction: Array) -> Path:
        return lambda position: self.given(start + position * direction)

    def survey(self, advance: Callable[[], None]) -> "Plane":
        failures = []
        for direction, across in (np.eye(2), np.eye(2)[::-1]):
            for other in CUTS:
                try:
                    cut = Cut(self.breaking, self._path(other * across, direction), self.zeros).scan(
                        SPOTS, advance
                    )
                except NoSolution as error:
                    failures.append(error)
                    continue
                self.lost += [*cut.lost, *((each, _BORDER) for each, _ in cut.borders)]
                for position, _, boundary in cut.crossings:
                    place = other * across + position * direction
                    alike = (each for each in self.lines if each.nodes[0].boundary.kind == boundary.kind)
                    if all(each.distance(place) > 2 * _BEND for each in alike):
                        self._trace(self._node(boundary, place))
        if len(failures) == 2 * len(CUTS):
            raise failures[0]
        for line in self.lines:
            for node, end in zip((line.nodes[0], line.nodes[-1]), line.ends, strict=True):
                is_near = (
                    min(
                        *node.place,
                        *(1 - node.place),
                        *(each.distance(node.place) for each in self.lines if each is not line),
                    )
                    < _NEAR
                )
                if end == LOST and not is_near:
                    self.lost.append(
                        (
                            node.boundary.phases[0],
                            f"A {node.boundary.kind} line could not be followed further",
                        )
                    )
        return self

    def _node(self, boundary: Boundary, place: Array) -> Node:
        nudges = np.diag(np.where(place > 0.5, -_NUDGE, _NUDGE))
        changes = [boundary.followed(self.given(place + each)).margin for each in nudges]
        return Node(place, (np.array(changes) - boundary.margin) / np.diag(nudges), boundary)

    def _trace(self, seed: Node) -> None:
        (before, first), (after, last) = (self._onwards(seed, side) for side in (-1, 1))
        self.lines.append(Traced([*before[::-1], seed, *after], (first, last)))

    def _onwards(self, node: Node, side: int) -> tuple[list[Node], str]:
        nodes, length, end, longest = list[Node](), 0.04, LOST, _LONGEST
        heading = side * np.array([node.gradient[1], -node.gradient[0]])
        while length > _SHORTEST and len(nodes) < _MOST_NODES:
            tangent = np.array([node.gradient[1], -node.gradient[0]]) / np.linalg.norm(node.gradient)
            tangent *= np.sign(tangent @ heading)
            room = np.where(tangent > 0, 1 - node.place, node.place) / (np.abs(tangent) + 1e-300)
            if room.min() < _SHORTEST:
                return nodes, "edge"
            length = min(length, float(room.min()))
            target = np.clip(node.place + length * tangent, 0, 1)
            direction = np.eye(2)[1 - room.argmin()] if length == room.min() else node.gradient
            found = self._corrected(node, target, direction / np.linalg.norm(direction))
            if found is None or (bend := float(np.linalg.norm(found.place - target))) > min(
                _BEND, length / 3
            ):
                length, end = length / 2, LOST
            elif name := obstacle(found.boundary):
                length, longest, end = length / 2, length / 2, name
            else:
                # Towards a junction only the last node is kept.
                is_close = (
                    len(nodes) > 1
                    and longest < _LONGEST
                    and np.linalg.norm(found.place - nodes[-2].place) < _BEND
                )
                nodes[len(nodes) - is_close :] = [found]
                node, heading, longest = found, tangent, min(1.3 * longest, _LONGEST)
                length = min(length * min(0.85 * (_BEND / (bend + 1e-12)) ** 0.5, 2.0), longest)
        return nodes, end

    def _corrected(self, node: Node, target: Array, direction: Array) -> Node | None:
        """The point of the line that lies in this direction from the target, by the secant method."""
        boundary, position, slope, last = node.boundary, 0.0, float(node.gradient @ direction), None
        try:
            for _ in range(8):
                place = target + position * direction
                if not ((place >= 0) & (place <= 1)).all():
                    return None
                boundary = boundary.followed(self.given(place))
                margin = boundary.margin
                slope = (margin - last[1]) / (position - last[0]) if last else slope
                if not slope or not abs(step := -margin / slope) < 4 * _BEND:
                    return None
                if abs(step) < 1e-8:
                    return self._node(boundary, place)
                last, position = (position, margin), position + step
        except Unresolved:
            pass
        return None

    def point(self, node: Node, tol: float) -> Point:
        """With its errors. On an edge of the plane it stays there."""
        is_on_an_edge = (node.place == 0) | (node.place == 1)
        direction = np.eye(2)[
            int(is_on_an_edge[0]) if is_on_an_edge.any() else int(np.abs(node.gradient).argmax())
        ]
        return located(
            node.boundary, self._path(node.place, direction), 0.0, float(node.gradient @ direction), tol
        )
