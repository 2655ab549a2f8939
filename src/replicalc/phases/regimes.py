"""The transitions of a ground state that has one potential where it is a point, and another where it is a set."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from replicalc.errors import NoSolution
from replicalc.phases.ranges import checked
from replicalc.solve.continuation.family import Family
from replicalc.solve.continuation.transitions import CONTINUOUS, NOTHING_BEYOND
from replicalc.solve.stationary.point import Point
from replicalc.solve.stationary.regimes import as_ground_state

_SHRINKS = "On one side the minimisers are many. Here their set shrinks to a point."


class Found(NamedTuple):
    """Branches or lines; transitions or special points; the last good points of what was lost, and why it was."""

    curves: list[list[Point]]
    points: list[Point]
    lost: tuple[Point, ...]
    reasons: tuple[str, ...]


def in_each_regime(family: Family, work: Callable[[Family], Found]) -> Found:
    """What ``work`` finds for a landscape, together with what it finds for the degenerate one."""
    landscape = family.landscape
    if landscape.degenerate is None:
        return checked(family, work)
    results, errors = [], []
    for each in (landscape, landscape.degenerate):
        try:
            results.append(checked(replace(family, landscape=each), work))
        except NoSolution as error:
            results.append(Found([], [], (), ()))
            errors.append(error)
    if len(errors) > 1:
        raise errors[0]
    one, many = results

    def converted(point: Point) -> Point:
        own = as_ground_state(point, landscape)
        if point.kind != "spinodal" or not point.edges:
            return own
        return replace(
            own, kind=CONTINUOUS, notes=(_SHRINKS, *(each for each in point.notes if each != NOTHING_BEYOND))
        )

    def is_the_border(point: Point) -> bool:
        """Both potentials end there. The second knows the overlaps."""
        return point.kind == "spinodal" and "chi" in point.edges and not errors

    (axis, *_) = family.axes
    points = [*(each for each in one.points if not is_the_border(each)), *map(converted, many.points)]
    return Found(
        [[*map(converted, each)] for each in many.curves]
        + [each for each in one.curves if not is_the_border(each[0])],
        sorted(points, key=lambda each: each[axis.name]),
        one.lost + many.lost,
        one.reasons + many.reasons,
    )
