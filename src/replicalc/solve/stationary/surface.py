"""A potential at given parameters, as the search sees it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from replicalc.solve.stationary.system import ROUNDING_SHARE, Bounded, Mask, Sample, Solution, System, Table

CLOSED, AVERAGED, NESTED = range(3)  # what a point costs: it has no average, plain ones, or nested ones
MINIMUM, MAXIMUM, CONJUGATE = 1, -1, 0
BOX = 12.0  # the coordinates within which a grid is laid out. Beyond, each unknown is followed on its own


@dataclass(frozen=True)
class Surface:
    """Its functions take one coordinate for each unknown, and broadcast.

    Attributes
    ----------
    evaluate
        Also takes a resolution. Gives rows: the value and then the derivative in each unknown, each followed by the
        size of the terms that cancel in it.
    values, rates
        Each unknown, and its derivative in its coordinate.
    unknowns
        The fields that the coordinates set directly. They may be infinite here.
    system
        The equations with all fields, to be refined.
    senses, order
        Whether the value is least or greatest in each unknown, and their indices from the outermost inwards.
    is_signed
        Whether an unknown takes both signs. The balance of its equation may then jump right at a root.
    stairs
        For each unknown its index; or, for a later step of a staircase such as q0 < q1 < q2, that of the first step.
    starts, has_one_root, may_have_no_root
        The coordinates that the model offers as starts, in rows; whether it has one stationary point at most; and
        whether it may have none.
    has_explicit_conjugate
        Whether it has two unknowns, and the equation of the first is linear in the second, which is positive.
    iterate
        One round of its fixed-point iteration, if it has one, for points in columns.
    with_ridge
        That of a student with half this factor times its norm, the last unknown but one, as a further penalty.
    """

    evaluate: Callable[[Sequence[Any], int], Table]
    values: Callable[[Sequence[Any]], Table]
    rates: Callable[[Sequence[Any]], Table]
    unknowns: Callable[[Sequence[Any]], dict[str, Bounded]]
    system: System
    senses: Table
    order: tuple[int, ...]
    cost: int
    is_signed: Mask
    stairs: Any
    starts: Table
    has_one_root: bool
    may_have_no_root: bool
    has_explicit_conjugate: bool
    iterate: Callable[[Table], Table] | None
    with_ridge: Callable[[float], "Surface"]

    def has_one_sense(self, free: Mask) -> bool:
        """Whether it is least in all of these unknowns, or greatest."""
        return bool(abs(self.senses[free].sum()) == free.sum())

    def paired(self, rows: Any) -> "Surface":
        """With the equations in this order."""
        if (rows == np.arange(len(rows))).all():
            return self
        order = np.add.outer(2 * np.append(0, rows + 1), [0, 1]).ravel()

        def sample(points: Table, rule: Any) -> Sample:
            at = self.system.sample(points, rule)
            return at._replace(equations=[at.equations[row] for row in rows])

        system = replace(self.system, sample=sample)
        return replace(self, evaluate=lambda at, rule: self.evaluate(at, rule)[order], system=system)

    def equations(self, points: Table, resolution: int, balanced: Mask | None = None) -> Sample:
        """The equations alone. One that is ``balanced`` is half the logarithm of its positive terms over the others.

        Near an edge the terms are powers of the distance, so that their balance is linear in the coordinates.
        """
        table = self.evaluate(list(points), resolution)
        values, sizes = table[2::2], table[3::2]
        if balanced is not None:
            shares = values[balanced] / sizes[balanced]
            values[balanced], sizes[balanced] = np.arctanh(shares), 1 / (1 - shares**2)
        return Sample(list(zip(values, ROUNDING_SHARE * sizes, strict=True)), {})


@dataclass(frozen=True)
class Candidate:
    """A point that is stationary in the unknowns that are not ``pinned`` to an edge.

    Attributes
    ----------
    place
        The finite coordinates at which it was evaluated, where those of the ``solution`` are infinite.
    rises
        For a pinned unknown, 1 if the value rises towards its edge, -1 if it falls, and 0 if that cannot be told.
    exchanged
        The unknowns that are fixed by each other's equations, and those with a root out of reach. One that is pinned
        then has a root closer to its edge than any double.
    lags
        Whether a conjugate is on its way to a finite end, but so far behind that it may never get there.
    rows
        For each unknown, the index of the equation that fixes it. By default that is its own.
    """

    solution: Solution
    place: Table
    pinned: Mask
    rises: Table
    exchanged: Mask
    lags: bool = False
    rows: Any = None

    @property
    def value(self) -> float:
        """It is infinite on an edge at which the potential diverges."""
        return self.solution.fields["value"]

    @property
    def shallower(self) -> Table:
        """Its place, but no deeper than leaves room for other unknowns to go as a power of the distance."""
        return np.clip(self.place, -80.0, 80.0)


def inner_candidate(solution: Solution) -> Candidate:
    """A solution that is pinned to no edge."""
    nowhere = np.zeros(len(solution.point), dtype=bool)
    return Candidate(solution, solution.point, nowhere, 0.0 * nowhere, nowhere)


class Rough(NamedTuple):
    """A `Candidate` before it is refined.

    Attributes
    ----------
    rows
        For each unknown, the index of the equation that fixes it.
    has_root_beyond
        For each pinned unknown, whether its equation is on its way to a root that lies out of reach.
    infinity
        The value, if it diverges on this edge. Otherwise 0.
    is_unresolved
        Whether it is not known what lies beyond.
    """

    place: Table
    pinned: Mask
    rises: Table
    rows: NDArray[np.intp]
    has_root_beyond: Any = np.False_
    infinity: float = 0.0
    is_unresolved: bool = False
    lags: bool = False

    def is_like(self, other: "Rough") -> bool:
        is_near = np.abs(self.place - other.place) < 5e-3
        return bool((is_near & (self.pinned == other.pinned) & (self.rows == other.rows)).all())
