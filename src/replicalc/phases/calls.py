"""From a user's arguments, by the solver, to a result."""

import itertools
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from replicalc.errors import InvalidInput
from replicalc.phases.ranges import family_of
from replicalc.phases.regimes import Found, in_each_regime
from replicalc.phases.results import Branches, Line, LostWarning, PhaseDiagram, Transitions, check_names
from replicalc.progress import progress_bar
from replicalc.solve.continuation.diagram import Diagram, first_cuts
from replicalc.solve.continuation.family import Family
from replicalc.solve.continuation.located import Located
from replicalc.solve.continuation.reports import (
    branch_points,
    divergent_points,
    last_good_point,
    line_points,
    reported,
)
from replicalc.solve.continuation.section import Gap, Section
from replicalc.solve.continuation.surveys import first_positions
from replicalc.solve.continuation.transitions import Transition, transitions_of
from replicalc.solve.stationary.answer import targets_of
from replicalc.solve.stationary.landscape import Landscape
from replicalc.solve.stationary.point import Point, hint, own_name

_KINDS = (
    "first order",
    "continuous",
    "spinodal",
    "dynamic",
    "critical",
    "tricritical",
    "triple",
    "multicritical",
)


def ranged(
    call: str, landscape: Landscape, parameters: Mapping[str, Any], count: int
) -> tuple[Family, tuple[str, ...]]:
    if not landscape.extremize:
        raise InvalidInput(
            f"{call} needs extremize, to tell the equilibrium from the other stationary points. Give Potential "
            "extremize='min' for a free energy, 'max' for ln Z, or a dictionary with one of those for each unknown."
        )
    check_names([*landscape.parameters, *landscape.unknowns, *landscape.observables])
    return family_of(landscape, parameters, count)


def observables(zeros: object, landscape: Landscape) -> list[str]:
    known = list(landscape.observables)
    listed = (
        zeros if isinstance(zeros, Iterable) and not isinstance(zeros, str) else [zeros] * (zeros is not None)
    )
    names = [
        own_name(str(getattr(each, "name", each)), known) for each in itertools.islice(listed, len(known) + 1)
    ]
    for name in names:
        if name not in known:
            raise InvalidInput(
                f"zeros names {name[:60]!r}, which is not an observable.{hint(name, known)} The observables are: "
                f"{', '.join(known) or 'none'}. Give them to Potential, as in observables={{'replicon': ...}}."
            )
        if name in _KINDS:
            raise InvalidInput(
                f"The zeros of {name!r} would pass for transitions of that kind. Rename the observable."
            )
    return list(dict.fromkeys(names))


@contextmanager
def progress(description: str, total: int, show: bool) -> Iterator[Callable[[], None]]:
    """How much more work the first steps bring up is not known, so the count waits at the last."""
    steps = itertools.count(1)
    with progress_bar(description, total + 1, show=show) as advance:
        yield lambda: advance(next(steps) <= total)


def _lost(gaps: Iterable[Gap], section: Section | Diagram) -> tuple[tuple[Point, ...], tuple[str, ...]]:
    """The last good point of each gap; and a note on it, and on each doubt. Mirror images count once."""
    points: dict[str, Point] = {}
    for gap in gaps:
        place = gap.family.landscape.place(gap.family.parameters(gap.node.positions), 5).removeprefix(" at ")
        note = f"{gap.reason} ({place})."
        points[note] = points.get(note) or last_good_point(gap, section.targets)
    return tuple(points.values()), (*points, *section.doubts())


def warn(lost: Sequence[str]) -> None:
    if lost:
        more = f" Its notes have {len(lost) - 1} more." * (len(lost) > 1)
        warnings.warn(f"The result is incomplete. {lost[0]}{more}", LostWarning, stacklevel=4)


def _reported(found: Iterable[Transition], section: Section | Diagram) -> list[Point]:
    return [reported(each.place, section.targets, each.kind, each.notes) for each in found]


def ranges(family: Family) -> dict[str, tuple[float, float]]:
    return {each.name: (each.low, each.high) for each in family.axes}


def transitions(
    landscape: Landscape,
    parameters: Mapping[str, Any],
    zeros: object,
    tol: object,
    show: bool,
    warns: bool = True,
) -> Transitions:
    """`Potential.transitions`."""
    (family, notes), names = ranged("transitions", landscape, parameters, 1), observables(zeros, landscape)

    def work(family: Family) -> Found:
        with progress("transitions", len(first_positions(family)), show) as advance:
            section = Section(family, targets_of(tol), names, advance)
            found, gaps = transitions_of(section, names)
            return Found([], _reported(found, section), *_lost(gaps, section))

    _, points, lost, reasons = in_each_regime(family, work)
    warn(reasons * warns)
    return Transitions(points, ranges(family), lost, notes + reasons)


def branches(landscape: Landscape, parameters: Mapping[str, Any], tol: object, show: bool) -> Branches:
    """`Potential.branches`."""
    family, notes = ranged("branches", landscape, parameters, 1)

    def work(family: Family) -> Found:
        with progress("branches", len(first_positions(family)), show) as advance:
            section = Section(family, targets_of(tol), (), advance)
            found, gaps = transitions_of(section)
        curves = []
        with progress_bar("points of branches", len(section.branches), show=show) as step:
            for branch in section.branches:
                curves += _parted(branch_points(section, branch, found), gaps)
                step(1)
        return Found(curves + divergent_points(section), _reported(found, section), *_lost(gaps, section))

    curves, points, lost, reasons = in_each_regime(family, work)
    warn(reasons)
    return Branches.of(curves, Transitions(points, ranges(family), lost, notes + reasons), landscape.unknowns)


def _parted(items: Iterable[Any], gaps: list[Gap]) -> list[list[Any]]:
    """The runs of points between gaps, which are added to the others."""
    runs: list[list[Any]] = [[]]
    for each in items:
        if isinstance(each, Gap):
            gaps.append(each)
            runs.append([])
        else:
            runs[-1].append(each)
    return [each for each in runs if each]


def phase_diagram(
    landscape: Landscape, parameters: Mapping[str, Any], zeros: object, tol: object, show: bool, source: Any
) -> PhaseDiagram:
    """`Potential.phase_diagram`. The ``source`` gives the landscape again, for a shading."""
    (family, notes), names = (
        ranged("phase_diagram", landscape, parameters, 2),
        observables(zeros, landscape),
    )

    def work(family: Family) -> Found:
        with progress("sections of the diagram", len(first_cuts(family)), show) as advance:
            diagram = Diagram(family, targets_of(tol), names, advance)
        lines, gaps = list[list[Point]](), diagram.gaps
        with progress_bar("lines of the diagram", len(diagram.pieces), show=show) as step:
            for piece in diagram.pieces:
                for run in _parted(line_points(piece, diagram.targets), gaps):
                    lines += [_line(run, kind, diagram) for kind in sorted(piece.kinds)]
                step(1)
        return Found(lines, _reported(diagram.points, diagram), *_lost(gaps, diagram))

    curves, points, lost, reasons = in_each_regime(family, work)
    order, axes = [*_KINDS, *names], [each.name for each in family.axes]
    lines = sorted(
        (Line.of(each, axes) for each in curves),
        key=lambda line: (order.index(line.kind), [line[each].mean() for each in axes]),
    )
    warn(reasons)
    given = dict(zip(landscape.parameters, family.given, strict=True))
    return PhaseDiagram(tuple(lines), tuple(points), ranges(family), lost, notes + reasons, given, source)


def _line(run: list[Located], kind: str, diagram: Diagram) -> list[Point]:
    """It runs the way in which the horizontal parameter rises; or the vertical, if only that moves."""
    travel = run[-1].positions - run[0].positions
    run = run[:: -1 if travel[int(abs(travel[0]) < 1e-6)] < 0 else 1]
    return [reported(each, diagram.targets, kind) for each in run]
