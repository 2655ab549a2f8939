"""Every stationary point of a potential that can be found, inside its domains and on their edges.

`starts` looks within a box of the coordinates, and `walls` beyond it. What they find is refined here.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from replicalc.solve.accuracy import Targets
from replicalc.solve.stationary.limits import on_the_edge
from replicalc.solve.stationary.refinement import root
from replicalc.solve.stationary.starts import Starts, starts
from replicalc.solve.stationary.surface import CONJUGATE, NESTED, Candidate, Rough, Surface
from replicalc.solve.stationary.system import Mask, Solution, Table
from replicalc.solve.stationary.walls import beyond_the_walls


@dataclass
class Survey:
    """What a search has found. ``unresolved`` are the places that seemed stationary, but could not be refined."""

    starts: Starts
    candidates: list[Candidate] = field(default_factory=list)
    unresolved: list[Table] = field(default_factory=list)


def resolutions(surface: Surface) -> tuple[int, int]:
    """The rules for a search. The finer serves only where the coarser leaves a doubt."""
    return (0, 2) if surface.cost == NESTED else (1, 3) if len(surface.order) > 1 else (2, 4)


def search(
    surface: Surface,
    fixed: Table,
    targets: Targets,
    resolution: int,
    edges: Mask,
    known: Sequence[Candidate] = (),
) -> Survey:
    """The points that are stationary in the unknowns at which ``fixed`` is NaN, with those that are ``known``.

    ``edges`` has a row for the lower and one for the upper ends. It marks those that can count.
    """
    free = np.isnan(fixed)
    survey = Survey(starts(surface, fixed, resolution), list(known))
    for rough in beyond_the_walls(surface, survey.starts.points, free, resolution):
        may_count = edges[(rough.place > 0).astype(int), np.arange(len(fixed))]
        if not may_count[rough.pinned & ~rough.has_root_beyond].all():
            continue
        found = None if rough.is_unresolved else _refined(surface.paired(rough.rows), rough, free, targets)
        # At a kink Newton's method moves on, to a root that may be worse.
        if found is None or np.abs(found.place - rough.place).max() > (
            0.02 if surface.senses[free].all() else 1
        ):
            survey.unresolved.append(rough.place)
        if found:
            _add(surface, survey.candidates, found)
    return survey


def _refined(surface: Surface, rough: Rough, free: Mask, targets: Targets) -> Candidate | None:
    moving, sides = free & ~rough.pinned, np.sign(rough.place)
    marks = (
        rough.pinned,
        rough.rises,
        (rough.rows != np.arange(len(free))) | rough.has_root_beyond,
        rough.lags,
        rough.rows,
    )
    if rough.infinity:
        point = np.where(rough.pinned, sides * np.inf, rough.place)
        return Candidate(Solution(point, {"value": rough.infinity}, {"value": 0.0}), rough.place, *marks)
    deep = root(surface.system, rough.place, targets, moving)
    found = deep
    if deep and rough.pinned.any():
        found = on_the_edge(surface, deep, rough.pinned, moving, targets, rough.has_root_beyond)
    return Candidate(found, deep.point, *marks) if deep and found else None


def _add(surface: Surface, candidates: list[Candidate], new: Candidate) -> None:
    """Of two that are the same point, the one that is known more closely stays.

    But the slope at an edge tells its kind only if the inner unknowns and the conjugates have followed the outermost.
    """

    def doubt(each: Candidate) -> tuple[bool, bool, float]:
        is_inside_out = np.isinf(each.solution.point[surface.order[0]]) and not each.pinned[surface.order[0]]
        is_led = each.pinned & ~each.exchanged & (surface.senses == CONJUGATE)
        return (
            bool(is_inside_out),
            bool(is_led.any() and surface.senses.any()),
            sum(each.solution.uncertainty.values()),
        )

    for k, old in enumerate(candidates):
        if is_same_point(old, new):
            candidates[k] = min(old, new, key=doubt)
            return
    candidates.append(new)


def is_same_point(first: Candidate, second: Candidate) -> bool:
    """Whether their coordinates agree within their errors. One on an edge reaches as far in as it was evaluated."""
    a, b = first.solution, second.solution

    def covers(edge: Candidate, other: Table) -> Any:
        return np.isinf(edge.solution.point) & (other * np.sign(edge.place) >= np.abs(edge.place))

    is_near = (
        np.abs(a.point - b.point) <= a.radius + b.radius + 1e-11 + 1e-6 * np.isinf(a.point + b.point).any()
    )
    return bool((is_near | covers(first, b.point) | covers(second, a.point)).all())
