"""A field of the equilibrium over the plane of a diagram, on triangles. It is a picture, and has no error bounds."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial import Delaunay

from replicalc.errors import NoSolution, NotConverged
from replicalc.phases import broken
from replicalc.phases.ranges import checked
from replicalc.phases.results import Line, PhaseDiagram
from replicalc.progress import progress_bar
from replicalc.solve.accuracy import Targets
from replicalc.solve.continuation.family import Axis, Family
from replicalc.solve.continuation.section import Section
from replicalc.solve.stationary.answer import Question
from replicalc.solve.stationary.system import Table

_ALONG = np.linspace(0, 1, 81)
_COARSE = np.linspace(0, 1, 14).tolist()  # with broken symmetry each point is a search of its own
_SIDE = 2e-4  # of the ranges, how far from a line of jumps the points of either side lie
_SPACING = 4e-3


class Mesh(NamedTuple):
    """Pairs of parameters, the field at each, and triples of those."""

    points: Table
    values: Table
    triangles: Table


def names(diagram: PhaseDiagram) -> list[str]:
    """What can be shaded."""
    return [*diagram.potential._fields, "value"]


def mesh(diagram: PhaseDiagram, name: str) -> Mesh:
    """From sections across the plane, and from the lines themselves, so that a jump is sharp."""
    axes = tuple(Axis(each, *ends) for each, ends in diagram.ranges.items())

    def work(family: Family) -> Table:
        others = np.linspace(0, 1, 40 if family.is_cheap else 14)
        rows: list[tuple[float, float, float]] = []
        with progress_bar(f"shading {name}", len(others)) as advance:
            for other in others.tolist():
                rows += _section(family, other, name)
                advance(1)
        return np.array(rows).reshape(-1, 3)

    if (breaking := diagram.potential._breaking()) is None:
        table = checked(Family(diagram.potential._landscape(), tuple(diagram.given.values()), axes), work)
    else:
        family, rows = Family(breaking.symmetric, tuple(diagram.given.values()), axes), []
        with progress_bar(f"shading {name}", len(_COARSE) ** 2) as advance:
            for place in itertools.product(_COARSE, repeat=2):
                rows.append(
                    (*place, broken.rough_field(breaking, [*map(float, family.parameters(place))], name))
                )
                advance(1)
        table = np.array(rows)
    known = table[np.isfinite(table[:, 2])]
    if len(known) < 3 or not np.ptp(known[:, 0]):
        raise NoSolution(f"The equilibrium has no finite {name} to shade.")
    lines = np.vstack([np.empty((0, 3)), *(_on_a_line(each, axes, name, known) for each in diagram.lines)])
    table = np.vstack([table, lines])
    triangles = Delaunay(table[:, :2]).simplices
    is_finite = np.isfinite(table[:, 2])
    points = np.column_stack([axis.at(each) for axis, each in zip(axes, table.T, strict=False)])
    return Mesh(
        points, np.where(is_finite, table[:, 2], known[0, 2]), triangles[is_finite[triangles].all(axis=1)]
    )


def _section(family: Family, other: float, name: str) -> Iterator[tuple[float, float, float]]:
    """Positions and the field along the vertical axis. It is NaN where there is no equilibrium."""
    along, observed = family.along(1, other), [name] * (name in family.landscape.observables)
    try:
        phases = Section(along, Targets(1e-5)).phases
    except (NoSolution, NotConverged):
        phases = []
    values = np.full(len(_ALONG), np.nan)
    for low, high, best in phases:
        if best and (inside := (low <= _ALONG) & (high >= _ALONG)).any():
            points = np.transpose([best.guess(each).point for each in _ALONG[inside].tolist()])
            values[inside] = along.sample(points, along.rule, observed).fields[name][0]
    for k in np.flatnonzero(np.broadcast_to(along.diverges(_ALONG), _ALONG.shape)):
        question = Question(along.landscape, [*map(float, along.parameters([_ALONG[k]]))], Targets(1e-5))
        place = np.append(question.corner.place, _ALONG[k])[:, None]
        values[k] = (
            np.nan if name == "value" else along.sample(place, along.rule, observed).fields[name][0][0]
        )
    return zip([other] * len(values), _ALONG.tolist(), values.tolist(), strict=True)


def _on_a_line(line: Line, axes: tuple[Axis, ...], name: str, known: Table) -> Table:
    """Points so close together that no triangle reaches across it. Each side of a jump has its own."""
    if line.kind not in ("first order", "continuous") or len(line) < 2:
        return np.empty((0, 3))
    rows = np.array(
        [
            [
                *(axis.position(each[axis.name]) for axis in axes),
                *(
                    ({"value": one.value} | one.values).get(name, np.nan)
                    for one in (each, *(each.others or [each])[:1])
                ),
            ]
            for each in line.results
        ]
    )
    lengths = np.append(0.0, np.cumsum(np.linalg.norm(np.diff(rows[:, :2], axis=0), axis=1)))
    even = np.linspace(0, lengths[-1], int(lengths[-1] / _SPACING) + 2)
    x, y, first, second = (np.interp(even, lengths, each) for each in rows.T)
    if line.kind == "continuous":
        return np.column_stack([x, y, first])
    points, normals = np.column_stack([x, y]), np.column_stack([-np.gradient(y), np.gradient(x)])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    # The left has the value that the sections show there, a little way off.
    left, right = (
        known[np.linalg.norm(known[:, :2] - (points + each * normals)[:, None], axis=2).argmin(axis=1), 2]
        for each in (0.04, -0.04)
    )
    sign = np.sign(np.nansum(np.sign(left - right) * np.abs(first - second))) or 1.0
    greater, lesser = np.fmax(first, second), np.fmin(first, second)
    sides = [
        np.column_stack([points + side * sign * _SIDE * normals, values])
        for side, values in ((1, greater), (-1, lesser))
    ]
    return np.vstack([each[(np.abs(each[:, :2] - 0.5) <= 0.5 + _SIDE / 2).all(axis=1)] for each in sides])
