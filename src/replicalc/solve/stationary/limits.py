"""A point on an edge of the domains, as the limit of roots beside it.

Two roots, a step of 1 apart in the pinned coordinates, show how far the fields are from their limits.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from replicalc.solve.accuracy import Targets
from replicalc.solve.stationary.extrapolation import limit
from replicalc.solve.stationary.refinement import root
from replicalc.solve.stationary.surface import Surface
from replicalc.solve.stationary.system import Mask, Solution, Table

_SLOWEST = (
    4.0  # unless the equations show otherwise, a field converges at least like this root of the distance
)
_FURTHER = 24.0


def on_the_edge(
    surface: Surface, deep: Solution, pinned: Mask, moving: Mask, targets: Targets, has_root_beyond: Mask
) -> Solution | None:
    """The limit of a ``deep`` root of the ``moving`` unknowns. None unless the others are stationary or held there."""
    outwards = np.sign(deep.point) * pinned
    if (shallow := root(surface.system, deep.point - outwards, targets, moving)) is None:
        return None
    (slopes, errors), (before, _) = _equations(deep), _equations(shallow)
    vanishes = (np.abs(slopes) <= errors) | (np.abs(slopes) < 0.9 * np.abs(before))
    if not (vanishes | has_root_beyond | (slopes * outwards * surface.senses < 0))[pinned].all():
        return None

    # An unknown that moves further than one with a limit would is on its way to an edge too.
    drift = deep.point - shallow.point
    settled = np.clip(math.exp(-np.abs(deep.point[pinned]).min() / _SLOWEST), 1e-7, 1e-3)
    is_leaving = (drift * deep.point > 0) | (np.abs(deep.point[pinned]).min() >= _FURTHER)
    on_edge = pinned | ((np.abs(drift) > settled + deep.radius + shallow.radius) & is_leaving)
    sides = np.sign(drift) * on_edge
    edge, other = (_on_edges(surface, each, sides) for each in (deep, shallow))

    # The changes that are still to come form a geometric series.
    ratios = np.abs(slopes / before) * surface.rates(list(deep.point)) / surface.rates(list(shallow.point))
    ratio = float(ratios.max(initial=0.0, where=pinned & (np.abs(slopes) > 100 * errors) & (ratios < 1)))
    steps = max(_SLOWEST, 3 / (1 - ratio))
    left = {name: steps * abs(value - other.fields[name]) for name, value in edge.fields.items()}

    # A root may lie nearer to the edge than this, but only far nearer if the equation is proportional to the distance.
    misfits = np.nan_to_num(np.abs(math.e * slopes / before - 1) + errors / np.abs(slopes), nan=1.0)
    share = min(1.0, 4 * float(np.where(pinned, misfits, on_edge).max()))
    is_early = share < 1 and targets.shortfall(edge.fields, left) > 0.1  # since rounding has ended the ray
    if is_early and (far := root(surface.system, deep.point + _FURTHER * outwards, targets, moving)):
        edge = _on_edges(surface, far, sides)
        left = {name: each * math.exp(-_FURTHER / _SLOWEST) for name, each in left.items()}

    def error(name: str, value: float) -> float:
        own = edge.uncertainty[name] + left[name]
        return own + share * abs(value - deep.fields[name]) if math.isfinite(value) else 0.0

    edge = replace(edge, uncertainty={name: error(name, value) for name, value in edge.fields.items()})
    if (
        share < 1
        or targets.allowed("value", edge.fields["value"]) >= edge.uncertainty["value"]
        or has_root_beyond.any()
    ):
        return edge
    return _with_extrapolated_value(surface, deep, outwards, moving, targets, edge)


def _with_extrapolated_value(
    surface: Surface, deep: Solution, outwards: Table, moving: Mask, targets: Targets, edge: Solution
) -> Solution:
    """Where rounding has ended a ray early, the value further up is known better, and has a limit."""
    start, steps = deep.point, np.arange(12, 24) * math.log(2)

    def roots() -> Iterator[Solution | None]:
        nonlocal start
        for step in steps:
            found = root(
                surface.system, np.where(outwards, deep.point - step * outwards, start), targets, moving
            )
            start = found.point if found else start
            yield found and replace(found, fields={"value": found.fields["value"]})

    far = limit(roots(), 2.0, targets.tol / 10) if np.abs(deep.point * outwards).max() > _FURTHER else None
    if (
        far is None
        or not abs(far.fields["value"] - edge.fields["value"]) + far.uncertainty["value"]
        < 2 * edge.uncertainty["value"]
    ):
        return edge
    return replace(edge, fields=edge.fields | far.fields, uncertainty=edge.uncertainty | far.uncertainty)


def _equations(solution: Solution) -> tuple[Table, Table]:
    """All of them at a root of some, and their errors."""
    n, models = len(solution.point), (solution.model, (solution.coarser or solution).model)
    fine, coarse = ((each.values[0] + each.jacobian[0] @ each.step[0])[:n] for each in models)
    carried = np.abs(models[0].jacobian[0, :n]).sum(axis=1) * solution.radius
    return fine, models[0].rounding[0, :n] + 3 * np.abs(fine - coarse) + carried


def _on_edges(surface: Surface, solution: Solution, sides: Table) -> Solution:
    point = np.where(sides, sides * np.inf, solution.point)
    exact = {name: float(value) for name, (value, _) in surface.unknowns(list(point)).items()}
    return replace(solution, point=point, fields=solution.fields | exact)
