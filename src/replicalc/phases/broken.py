"""The transitions and the phase diagram of a theory with broken symmetry."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from replicalc.errors import NoSolution, NotConverged, Unresolved
from replicalc.phases import calls
from replicalc.phases.results import Line, PhaseDiagram, Transitions
from replicalc.progress import progress_bar
from replicalc.solve.broken.boundaries import LOST, Cut, located
from replicalc.solve.broken.equilibrium import Breaking
from replicalc.solve.broken.lines import CUTS, SPOTS, Plane
from replicalc.solve.broken.margins import DISTANT, Phase
from replicalc.solve.broken.points import point_of
from replicalc.solve.continuation.family import Family
from replicalc.solve.stationary.answer import targets_of
from replicalc.solve.stationary.landscape import quietly
from replicalc.solve.stationary.point import Point
from replicalc.solve.stationary.system import Table

_SPOTS = 13
_ROUGH = 1e-6


def _lost(lost: Sequence[tuple[Phase, str]]) -> tuple[tuple[Point, ...], tuple[str, ...]]:
    """The last good points, and a note on each."""
    points = {}
    for phase, reason in lost:
        point = point_of(phase.breaking, phase.given, phase.state, math.inf, is_final=False)
        rough = {
            name: each + _ROUGH if phase.signature.steps < math.inf else math.inf
            for name, each in point.uncertainty.items()
        }
        place = phase.breaking.symmetric.place(phase.given, 5).removeprefix(" at ")
        points[f"{reason} ({place})."] = replace(point, uncertainty=rough)
    return tuple(points.values()), tuple(points)


def _given(family: Family, values: Sequence[float]) -> tuple[float, ...]:
    moved = {axis.name: float(each) for axis, each in zip(family.axes, values, strict=True)}
    return tuple(moved.get(*pair) for pair in zip(family.landscape.parameters, family.given, strict=True))


def transitions(
    breaking: Breaking, parameters: Mapping[str, Any], zeros: object, tol: object, show: bool
) -> Transitions:
    """`Potential.transitions`."""
    family, notes = calls.ranged("transitions", breaking.symmetric, parameters, 1)
    names, accuracy = calls.observables(zeros, breaking.symmetric), targets_of(tol).tol

    def path(position: float) -> tuple[float, ...]:
        return _given(family, [family.axes[0].at(position)])

    with quietly(), calls.progress("transitions", _SPOTS, show) as advance:
        cut = Cut(breaking, path, names).scan(_SPOTS, advance)
        points = [located(each.boundary, path, each.position, each.slope, accuracy) for each in cut.crossings]
    (name,) = ranges = calls.ranges(family)
    for pair in cut.borders:  # which the symmetric theory knows
        ends = tuple(sorted(each.given[family.landscape.parameters.index(name)] for each in pair))
        own = dict(zip(family.landscape.parameters, family.given, strict=True)) | {name: ends}
        found = [
            each
            for each in calls.transitions(breaking.symmetric, own, (), tol, False, warns=False)
            if "chi" in each.edges
        ]
        points += found
        cut.lost += [(pair[0], "The ground states cease to be many beyond this place")] * (not found)
    with quietly():
        lost, reasons = _lost(cut.lost)
    calls.warn(reasons)
    return Transitions(sorted(points, key=lambda each: each[name]), ranges, lost, notes + reasons)


def phase_diagram(
    breaking: Breaking, parameters: Mapping[str, Any], zeros: object, tol: object, show: bool, source: Any
) -> PhaseDiagram:
    """`Potential.phase_diagram`."""
    family, notes = calls.ranged("phase_diagram", breaking.symmetric, parameters, 2)
    names, accuracy = calls.observables(zeros, breaking.symmetric), targets_of(tol).tol
    axes, (low, high) = [each.name for each in family.axes], np.transpose([*calls.ranges(family).values()])

    def given(place: Table) -> tuple[float, ...]:
        return _given(family, low * (1 - place) + high * place)

    with quietly():
        with calls.progress("sections of the diagram", 2 * len(CUTS) * SPOTS, show) as advance:
            plane = Plane(breaking, given, names).survey(advance)
        lines, junctions = [], list[tuple[Point, str]]()
        with progress_bar("lines of the diagram", len(plane.lines), show=show) as step:
            for line in plane.lines:
                points = []
                for node in line.nodes:
                    try:
                        points.append(plane.point(node, accuracy))
                    except Unresolved as error:
                        plane.lost.append(
                            (node.boundary.phases[0], f"A point of a line is left out: {error}")
                        )
                ends = zip(points[:1] + points[-1:], line.ends, strict=False)
                junctions += [
                    (each, end)
                    for each, end in ends
                    if end not in ("edge", LOST) and each.kind in ("continuous", "first order")
                ]
                lines += (
                    [Line.of(points[:: 1 if points[0][axes[0]] <= points[-1][axes[0]] else -1], axes)]
                    if points[1:]
                    else []
                )
                step(1)
        lost, reasons = _lost(plane.lost)
    calls.warn(reasons)
    given_values = dict(zip(family.landscape.parameters, family.given, strict=True))
    lines.sort(key=lambda each: each.kind)
    special = _junctions(junctions, dict(zip(axes, high - low, strict=True)))
    return PhaseDiagram(
        tuple(lines), special, calls.ranges(family), lost, notes + reasons, given_values, source
    )


def rough_field(breaking: Breaking, given: Sequence[float], name: str) -> float:
    """One of the equilibrium, for a picture. It is NaN where there is none."""
    try:
        with quietly():
            phase = Phase.at(breaking, tuple(given))
            point = point_of(breaking, given, phase.state, math.inf, is_final=False)
    except (NoSolution, NotConverged):
        return math.nan
    return ({"value": point.value} | point.values).get(name, math.nan)


def _junctions(ends: Sequence[tuple[Point, str]], widths: Mapping[str, float]) -> tuple[Point, ...]:
    """One for each place at which lines end. It is located by halving the last step."""
    found: list[Point] = []
    for end, cause in sorted(ends, key=lambda each: each[1] == DISTANT):
        doubt = 1e-2 if cause == DISTANT else 1e-4  # an overlap is seen only at some distance from the others
        if all(
            max(abs(end[name] - each[name]) / width for name, width in widths.items()) > 2 * doubt + 2e-3
            for each in found
        ):
            errors = {
                name: each + 10 * doubt * max(abs(end.values.get(name, end.value)), 1.0)
                for name, each in end.uncertainty.items()
            }
            errors |= {name: doubt * width for name, width in widths.items()}
            found.append(replace(end, kind="multicritical", notes=(), uncertainty=errors))
    return tuple(found)
