"""Where an observable changes sign along a branch."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from replicalc.solve.accuracy import Targets
from replicalc.solve.continuation.branches import Spot, Stretch, pinpointed
from replicalc.solve.continuation.conditions import Test
from replicalc.solve.continuation.curve import Curve, Node
from replicalc.solve.continuation.located import Located
from replicalc.solve.continuation.locating import locate


class Zero(NamedTuple):
    """Roughly, and as it is located. It has no ``place`` if that has failed, or if it ``is_a_jump`` or a pole."""

    node: Node
    place: Located | None
    is_a_jump: bool = False

    @property
    def position(self) -> float:
        return Spot(self.node, self.place).position

    @property
    def margin(self) -> float:
        return 2e-9 + (self.place.radius if self.place else 0.0)

    def stretches(self, branch: Sequence[Stretch]) -> list[Stretch]:
        """That of its branch on which it lies; or the two that meet there."""
        near = {
            each: each.curve.nearest(self.node.point)[1]
            for each in branch
            if each.covers(self.position, self.margin)
        }
        at_an_end = [
            each for each in near if not each.covers(self.position, -self.margin) and near[each] < 0.02
        ]
        return at_an_end or sorted(near, key=near.__getitem__)[:1]


def zeros_of(name: str, branch: Sequence[Stretch], targets: Targets) -> list[Zero]:
    """All of them within the range."""

    def test(node: Node) -> float:
        return node.clear(name)

    def attempt(guess: Node) -> Located | None:
        condition = replace(guess.locus.context, tests=(Test("zero", 0, name),))
        return locate(branch[0].family, condition, guess.point, targets)

    nodes = [node for each in branch for node in each.curve.nodes if node.model]
    if len(nodes) < 2:
        return []
    curve, found = Curve(nodes).scanned(test, 12), []
    clear = [k for k, node in enumerate(curve.nodes) if not math.isnan(test(node))]
    for low, high in itertools.pairwise(clear):
        if np.sign(test(curve.nodes[low])) != np.sign(test(curve.nodes[high])):
            step = Curve(curve.nodes[low : high + 1])
            node, place = pinpointed(step, test, attempt)
            place = place or _at_a_branch_point(name, branch, step, targets)
            found.append(Zero(node, place, place is None and _jumps(step, test)))
    for end, near in ((0, 1), (-1, -2)):  # a zero right at an end of the range changes no sign
        if math.isnan(test(curve.nodes[end])) and not math.isnan(test(curve.nodes[near])):
            found += [Zero(curve.nodes[end], place) for place in [attempt(curve.nodes[end])] if place]
    return [each for each in found if abs(each.position - 0.5) <= 0.5 + each.margin]


def _jumps(step: Curve, test: Callable[[Node], float]) -> bool:
    """Whether the sign changes by a step or a pole, so that the test does not fall as its bracket narrows."""
    (low, high), (left, right) = step.arcs[[0, -1]], (test(step.nodes[0]), test(step.nodes[-1]))
    size = abs(left) + abs(right)
    for _ in range(10):
        node = step.node((low + high) / 2)
        if node is None or math.isnan(value := test(node)):
            break
        low, left, high, right = (
            ((low + high) / 2, value, high, right)
            if value * left > 0
            else (low, left, (low + high) / 2, value)
        )
    return bool(abs(left) + abs(right) > size / 3)


def _at_a_branch_point(name: str, branch: Sequence[Stretch], step: Curve, targets: Targets) -> Located | None:
    """The branch point within a step, if the observable vanishes there. The equations of a zero are singular then."""
    for end in (each.ends[1] for each in branch):
        if end.kind == "branching" and end.located and step.nearest(end.node.point)[1] < 1e-3:
            found = locate(
                branch[0].family, end.located.condition, end.located.point, targets, observed=[name]
            )
            if found and abs(found.solution.fields[name]) <= found.solution.uncertainty[name]:
                return found
    return None
