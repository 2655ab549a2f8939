"""Every stationary point of a potential that can be found, inside its domains and on their edges.

`starts` looks within a box of the coordinates, and `rays` beyond it. What they find is refined here.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from replicalc.solve.accuracy import Targets
from replicalc.solve.stationary.rays import Rough, beyond_the_walls
from replicalc.solve.stationary.refinement import root
from replicalc.solve.stationary.starts import Starts, starts
from replicalc.solve.stationary.surface import Candidate, Surface
from replicalc.solve.stationary.system import Mask, Solution, Table

# From the last depth one step back shows how far the fields are from their limits: less than this many times what that
# changes, if they converge no more slowly than the fourth root of the distance.
_TO_THE_LIMIT = 4.0
_FURTHER = 24.0


@dataclass
class Survey:
    """What a search has found. ``unresolved`` are the places that seemed stationary, but could not be refined."""

    starts: Starts
    candidates: list[Candidate] = field(default_factory=list)
    unresolved: list[Table] = field(default_factory=list)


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
        if not may_count[rough.pinned].all():
            continue
        found = _refined(surface.paired(rough.rows), rough, free, targets)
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
    marks = rough.pinned, rough.rises, rough.rows != np.arange(len(free))
    if rough.diverges:
        fields = {"value": math.copysign(math.inf, rough.rises[rough.pinned][-1])}
        point = np.where(rough.pinned, sides * np.inf, rough.place)
        return Candidate(Solution(point, fields, {"value": 0.0}), rough.place, *marks)
    deep = root(surface.system, rough.place, targets, moving)
    if deep is None or not rough.pinned.any():
        return Candidate(deep, deep.point, *marks) if deep else None

    retreat = np.where(rough.pinned, sides, 0.0)
    if (shallow := root(surface.system, deep.point - retreat, targets, moving)) is None:
        return None
    (slopes, errors), (before, _) = _equations(deep), _equations(shallow)
    vanishes = (np.abs(slopes) <= errors) | (np.abs(slopes) < 0.9 * np.abs(before))
    if not (vanishes | (slopes * sides * surface.senses < 0))[rough.pinned].all():
        return None
    drift = deep.point - shallow.point
    # An unknown that moves further in that step than one with a limit would is on its way to an edge too.
    settled = np.clip(math.exp(-np.abs(deep.point[rough.pinned]).min() / _TO_THE_LIMIT), 1e-7, 1e-3)
    is_drifting = (np.abs(drift) > settled + deep.radius + shallow.radius) & (drift * deep.point > 0)
    on_edge = rough.pinned | is_drifting
    # A root may lie closer to the edge, but far closer if the equation is proportional to the distance.
    doubts = np.nan_to_num(np.abs(math.e * slopes / before - 1) + errors / np.abs(slopes), nan=1.0)
    share = min(1.0, 4 * np.where(rough.pinned, doubts, is_drifting).max())
    limit, other = (_on_edges(surface, each, on_edge) for each in (deep, shallow))
    rates = (surface.rates(list(each.point)) for each in (deep, shallow))
    ratios = np.abs(slopes * next(rates) / (before * next(rates)))[
        rough.pinned & (np.abs(slopes) > 100 * errors)
    ]
    to_the_limit = max(
        _TO_THE_LIMIT, 3 / (1 - ratios[ratios < 1].max(initial=0.0))
    )  # if it converges more slowly
    left = {name: to_the_limit * abs(value - other.fields[name]) for name, value in limit.fields.items()}
    # Where rounding has ended the ray early, the others can still follow it further.
    is_early = share < 1 and targets.shortfall(limit.fields, left) > 0.1
    if is_early and (far := root(surface.system, deep.point + _FURTHER * retreat, targets, moving)):
        limit = _on_edges(surface, far, on_edge)
        left = {name: each * math.exp(-_FURTHER / _TO_THE_LIMIT) for name, each in left.items()}
    uncertainty = {
        name: limit.uncertainty[name] + share * abs(value - deep.fields[name]) + left[name]
        if math.isfinite(value)
        else 0.0
        for name, value in limit.fields.items()
    }
    return Candidate(replace(limit, uncertainty=uncertainty), deep.point, *marks)


def _equations(solution: Solution) -> tuple[Table, Table]:
    """All of them at a root of some, and their errors."""
    n, models = len(solution.point), (solution.model, (solution.coarser or solution).model)
    fine, coarse = ((each.values[0] + each.jacobian[0] @ each.step[0])[:n] for each in models)
    carried = np.abs(models[0].jacobian[0, :n]).sum(axis=1) * solution.radius
    return fine, models[0].rounding[0, :n] + 3 * np.abs(fine - coarse) + carried


def _on_edges(surface: Surface, solution: Solution, on_edge: Mask) -> Solution:
    point = np.where(on_edge, np.sign(solution.point) * np.inf, solution.point)
    exact = {name: float(value) for name, (value, _) in surface.unknowns(list(point)).items()}
    return replace(solution, point=point, fields=solution.fields | exact)


def _add(surface: Surface, candidates: list[Candidate], new: Candidate) -> None:
    """Of two that are the same point, the one that is known more closely stays.

    But the slope at an edge tells its kind only if the inner unknowns have followed the outermost there.
    """

    def doubt(each: Candidate) -> tuple[bool, float]:
        is_inside_out = np.isinf(each.solution.point[surface.order[0]]) and not each.pinned[surface.order[0]]
        return bool(is_inside_out), sum(each.solution.uncertainty.values())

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
