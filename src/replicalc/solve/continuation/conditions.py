"""The equations of a branch, and of the places where something happens to it.

A `Condition` has one or more copies of the unknowns, each stationary on a `Sheet`, and a test for each parameter that
it fixes. With as many tests as parameters it is a point, and with one fewer a curve.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from replicalc.solve.continuation.curve import Locus, Node
from replicalc.solve.continuation.family import Family
from replicalc.solve.stationary.system import Bounded, Mask, Sample, Table

# Fourth-order differences, for the Hessian. They narrow from rule to rule, so that a refinement measures their error.
_OFFSETS, _WEIGHTS = np.array([-2.0, -1, 1, 2]), np.array([1, -8, 8, -1]) / 12
_NARROWING = 4.0
_OF_A_POSITION = 1 / 64  # of that width, so that the differences hardly leave a range


def of_copy(name: str, copy: int) -> str:
    """What a field of this copy is called."""
    return f"{name}\0{copy}" if copy else name


def slope(index: int, copy: int = 0) -> str:
    """The field that holds the equation of this unknown."""
    return of_copy(f"\0slope {index}", copy)


@dataclass(frozen=True, eq=False)
class Sheet:
    """In what way one copy of the unknowns is stationary.

    Attributes
    ----------
    fixed
        NaN for an unknown that is free. One on an edge is held at this coordinate, just beside it.
    rows
        For each unknown, the equation that fixes it. In the cold two may exchange theirs.
    critical
        The unknowns in which the potential is flat, as the others follow.
    is_branching
        Whether another branch crosses here. Then the equations of the critical unknowns are singular, and their
        derivatives in the parameters stand in for them.
    width
        Of the differences for the Hessian, on the first rule.
    """

    fixed: Table
    rows: Any
    critical: tuple[int, ...] = ()
    is_branching: bool = False
    width: float = 4e-3

    @property
    def pinned(self) -> Mask:
        return ~np.isnan(self.fixed)

    @property
    def following(self) -> list[int]:
        """The unknowns that are free, and not critical."""
        return [k for k in np.flatnonzero(~self.pinned).tolist() if k not in self.critical]

    def holding(self, index: Any, coordinate: Any) -> "Sheet":
        """With this unknown fixed there, or free if that is NaN."""
        fixed = self.fixed.copy()
        fixed[index] = coordinate
        return replace(self, fixed=fixed)


class Test(NamedTuple):
    """One more equation.

    ======== ==========================================================================================
    flat     The copy's curvature vanishes in the unknowns ``of``: a fold, or a branch point
    onset    The equation of the unknown ``of`` holds on its edge, so that a branch leaves there
    zero     The observable ``of`` vanishes
    tie      The copy ``of`` has the same value
    apart    ``of`` is another copy, an unknown, and the distance of this copy's coordinate from that one's
    ======== ==========================================================================================
    """

    kind: Literal["flat", "onset", "zero", "tie", "apart"]
    copy: int
    of: Any


class _Copy:
    """One copy at a batch of points, with its derivatives as they are asked for."""

    def __init__(
        self, family: Family, sheet: Sheet, points: Table, rule: int, across: Table, observed: Sequence[str]
    ):
        self._family, self._sheet, self.points, self._rule, self._across = family, sheet, points, rule, across
        self.at = family.sample(points, rule, observed)
        self.slopes = [self.at.equations[row] for row in sheet.rows]

    @cached_property
    def reduced(self) -> tuple[Table, Table]:
        """The derivatives of the critical equations as the other unknowns follow, for each point; and their errors.

        There is a column for each critical unknown, and at a branch point one for the parameters.
        """
        sheet, (size, count) = self._sheet, self.points.shape
        order, k = [*sheet.following, *sheet.critical], len(sheet.following)
        directions = np.eye(size)[order]
        if sheet.is_branching:
            directions = np.vstack([directions, np.append(0 * sheet.rows, _OF_A_POSITION * self._across)])
        width = sheet.width / _NARROWING ** (self._rule - 2)
        points = self.points[:, None, None] + width * (directions.T[..., None] * _OFFSETS)[..., None]
        equations = self._family.sample(points.reshape(size, -1), self._rule).equations
        values, errors = np.array([equations[sheet.rows[each]] for each in order]).swapaxes(0, 1)
        matrix, noise = (
            np.einsum("ijkp,k->pij", each.reshape(len(order), -1, 4, count), weights) / width
            for each, weights in ((values, _WEIGHTS), (errors, np.abs(_WEIGHTS)))
        )
        try:
            inverse = np.linalg.inv(matrix[:, :k, :k])
        except np.linalg.LinAlgError:
            inverse = np.full((count, k, k), np.nan)
        rows, columns = (np.tile(np.eye(each - k), (count, 1, 1)) for each in matrix.shape[1:])
        left = np.concatenate([-matrix[:, k:, :k] @ inverse, rows], axis=2)
        right = np.concatenate([-inverse @ matrix[:, :k, k:], columns], axis=1)
        return left @ matrix @ right, np.abs(left) @ noise @ np.abs(right)

    def equations(self) -> list[Bounded]:
        sheet, equations = self._sheet, list(self.slopes)
        for index in np.flatnonzero(sheet.pinned).tolist():
            equations[index] = (self.points[index] - sheet.fixed[index], 0.0)
        for row, index in enumerate(sheet.critical * sheet.is_branching):
            equations[index] = (self.reduced[0][:, row, -1], self.reduced[1][:, row, -1])
        return equations

    def curvature(self, unknowns: Sequence[int]) -> Bounded:
        rows = [self._sheet.critical.index(each) for each in unknowns]
        value, error = (each[:, rows, rows].sum(axis=1) for each in self.reduced)
        return value, error


@dataclass(frozen=True, eq=False)
class Condition:
    """Its points hold the coordinates of each copy, and then the positions.

    ``across`` is a direction among the positions in which a branch point is passed.
    """

    sheets: tuple[Sheet, ...]
    tests: tuple[Test, ...] = ()
    across: tuple[float, ...] = (1.0,)

    def testing(self, *tests: Test) -> "Condition":
        return replace(self, tests=(*self.tests, *tests))

    def on(self, copy: int, sheet: Sheet) -> "Condition":
        """With another sheet for this copy."""
        return replace(self, sheets=(*self.sheets[:copy], sheet, *self.sheets[copy + 1 :]))

    @property
    def onsets(self) -> list[tuple[int, int]]:
        """The copy and the unknown of each such test."""
        return [(each.copy, each.of) for each in self.tests if each.kind == "onset"]

    @property
    def edges(self) -> list[tuple[int, int]]:
        """Likewise, the other unknowns that are pinned."""
        pinned = [
            (c, k) for c, sheet in enumerate(self.sheets) for k in np.flatnonzero(sheet.pinned).tolist()
        ]
        return [each for each in pinned if each not in self.onsets]

    def sample(self, family: Family, points: Table, rule: int, observed: Sequence[str] = ()) -> Sample:
        """The equations; and as fields the moving parameters, and those of each copy with its equations."""
        n, positions = family.size, points[len(self.sheets) * family.size :]
        observed = list(dict.fromkeys([*observed, *(each.of for each in self.tests if each.kind == "zero")]))
        copies = [
            _Copy(
                family,
                sheet,
                np.vstack([points[c * n : c * n + n], positions]),
                rule,
                np.array(self.across),
                observed,
            )
            for c, sheet in enumerate(self.sheets)
        ]
        equations = [each for copy in copies for each in copy.equations()]
        equations += [_equation(test, copies) for test in self.tests]
        fields: dict[str, Bounded] = {}
        for axis, position in zip(family.axes, positions, strict=True):
            value = axis.at(position)
            fields[axis.name] = (value, 1e-15 * np.abs(value))
        for c, copy in enumerate(copies):
            fields |= {of_copy(name, c): each for name, each in copy.at.fields.items()}
            fields |= {slope(k, c): each for k, each in enumerate(copy.slopes)}
        return Sample(equations, fields)

    def locus(self, family: Family, observed: Sequence[str] = ()) -> Locus:
        """Its curve, on the rule that serves to follow one."""
        locus = Locus(
            lambda points: self.sample(family, points, family.rule, observed), len(family.axes), self
        )
        # The slope on an edge is tiny, and shows only once the other unknowns are right at their roots.
        return replace(locus, tol=1e-11) if any(each.pinned.any() for each in self.sheets) else locus


def _equation(test: Test, copies: Sequence[_Copy]) -> Bounded:
    copy = copies[test.copy]
    match test.kind:
        case "flat":
            return copy.curvature(test.of)
        case "onset":
            return copy.slopes[test.of]
        case "zero":
            return copy.at.fields[test.of]
        case "tie":
            (first, error), (second, other_error) = (
                copy.at.fields["value"],
                copies[test.of].at.fields["value"],
            )
            return first - second, error + other_error
    other, index, distance = test.of
    return copy.points[index] - copies[other].points[index] - distance, 0.0


def hessian(node: Node, copy: int = 0) -> Table:
    """The derivatives of a copy's equations at a node: in its own coordinates, and then in the positions."""
    n = len(node.locus.context.sheets[copy].rows)
    columns = [*range(copy * n, copy * n + n), *range(-node.locus.positions, 0)]
    return np.array([node.gradient(slope(k, copy))[columns] for k in range(n)]).reshape(n, len(columns))


def morse_index(node: Node, copy: int = 0) -> int:
    """The number of directions in which a copy's value curves downwards, but for the critical and the pinned.

    It is the number of changes of sign among the principal minors, which no scale of a row or a column alters.
    """
    sheet: Sheet = node.locus.context.sheets[copy]
    own = [k for k in sheet.following if sheet.rows[k] == k]
    order = own + [k for k in sheet.following if k not in own]
    matrix = hessian(node, copy)[np.ix_(order, order)]
    minors = [np.linalg.slogdet(matrix[k:, k:])[0] for k in range(len(own) + 1)]
    return int(np.count_nonzero(np.diff([each for each in minors if each] + [1.0])))


def flattest(node: Node, copy: int, count: int, beside: Sequence[Node] = ()) -> tuple[int, ...]:
    """The ``count`` unknowns that move most in the directions in which the Hessian is nearest to singular.

    The nodes ``beside`` this one show the usual size of each equation.
    """
    sheet: Sheet = node.locus.context.sheets[copy]
    n, free = len(sheet.rows), np.flatnonzero(~sheet.pinned)
    scales = np.append(node.locus.scales(node.point)[copy * n : copy * n + n], np.ones(node.locus.positions))
    matrices = np.array([hessian(each, copy) * scales for each in (node, *beside)])
    matrix = matrices[0] / np.abs(matrices).max(axis=(0, 2), initial=1e-300)[:, None]
    null, chosen = np.linalg.svd(np.nan_to_num(matrix[np.ix_(free, free)]))[2][-count:], []
    for _ in range(count):  # pivots, so that they are independent
        chosen.append(int(np.linalg.norm(null, axis=0).argmax()))
        pivot = null[:, chosen[-1]]
        null = null - np.outer(pivot, pivot @ null) / (pivot @ pivot)
    return tuple(sorted(free[chosen].tolist()))
