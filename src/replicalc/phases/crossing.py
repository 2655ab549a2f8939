"""`Potential.crossing`: the first zero of an expression, on the equilibrium or on the branch of a start."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from replicalc.errors import Ambiguous, NoSolution, NotConverged, ReplicalcError
from replicalc.phases.ranges import checked, family_of
from replicalc.solve.accuracy import Targets
from replicalc.solve.continuation.branches import Branches, Stretch
from replicalc.solve.continuation.curve import Node
from replicalc.solve.continuation.family import Family
from replicalc.solve.continuation.located import Located
from replicalc.solve.continuation.reports import reported
from replicalc.solve.continuation.section import Section
from replicalc.solve.continuation.surveys import Survey, first_positions, survey
from replicalc.solve.continuation.transitions import gaps_of, zeros_on
from replicalc.solve.continuation.zeros import zeros_of
from replicalc.solve.stationary.answer import targets_of
from replicalc.solve.stationary.landscape import Landscape
from replicalc.solve.stationary.point import Point
from replicalc.solve.stationary.scrutiny import Observable

_CONDITION = "\0condition"  # a name that no observable has


class _Zero(NamedTuple):
    """Where the expression changes sign. It has no ``place`` if that is by a jump."""

    position: float
    place: Located | None


def crossing(
    landscape: Landscape, condition: Observable, parameters: Mapping[str, Any], start: object, tol: object
) -> Point:
    """The stationary point at which ``condition`` vanishes. One of ``parameters`` is a range to look in."""
    targets, own = targets_of(tol), landscape.observables
    family, _ = family_of(
        replace(landscape, observables={**own, _CONDITION: condition}), parameters, 1, is_lenient=True
    )

    def work(family: Family) -> Point:
        is_equilibrium = start is None and bool(family.landscape.extremize) and family.size > 0
        zeros = (
            _on_the_equilibrium(family, targets)
            if is_equilibrium
            else _on_followed_branches(family, start, targets)
        )
        (axis,) = family.axes
        if not zeros:
            raise NoSolution(
                f"The expression keeps its sign at each {axis.name} from {axis.low:g} to {axis.high:g} that has "
                "a solution. Give another range, or start= for another branch. For the place where it leaves 0, use "
                "transitions."
            )
        if (place := zeros[0].place) is None:
            advice = "Try a start nearer to that" if start else "To follow one branch, give start="
            if len(zeros) > 1:
                advice += f", or a range around the next change, near {axis.at(zeros[1].position):.3g}"
            raise NoSolution(
                f"The expression changes sign at {family.place([zeros[0].position])}, but not by a simple zero: "
                f"it jumps, or the stationary point changes branch. {advice}."
            )
        notes = (f"The expression changes sign {len(zeros)} times in this range. This is the first.",) * (
            len(zeros) > 1
        )
        point = reported(place, targets, "equilibrium" if is_equilibrium else _kind(place), notes)
        kept = (
            {name: each for name, each in entries.items() if name != _CONDITION}
            for entries in (point.values, point.uncertainty)
        )
        return replace(
            point,
            values=next(kept),
            uncertainty=next(kept),
            notes=tuple(each for each in point.notes if _CONDITION not in each),
        )

    return checked(family, work)


def _kind(place: Located) -> str | None:
    """That which `solve` gives the same point."""
    family, landscape = place.family, place.family.landscape
    if not (landscape.extremize and family.size):
        return None
    if place.condition.sheets[0].critical or abs(_node_at(place).velocity[0]) < 1e-6:
        return "metastable"  # a fold, at which the solver finds no simple root
    found = survey(
        family, float(place.positions[0]), {name: place.solution.fields[name] for name in landscape.unknowns}
    )
    return found.found[0][1] if found.found else None


def _node_at(place: Located) -> Node:
    branch = replace(place.condition, tests=()).locus(place.family)
    normals = np.eye(len(place.point))[::-1]
    return next(filter(None, (branch.node(place.point, each) for each in normals)), place.node)


def _sign(stretch: Stretch, position: float) -> float:
    point = stretch.guess(position).point
    value, error = stretch.family.sample(point[:, None], stretch.family.rule, [_CONDITION]).fields[_CONDITION]
    return float(np.sign(value[0]) * (abs(value[0]) > 10 * error[0]))


def _on_the_equilibrium(family: Family, targets: Targets) -> list[_Zero]:
    section = Section(family, targets, [_CONDITION])
    zeros = [_Zero(each.position, each.place) for each in zeros_on(section, _CONDITION)]
    for before, after in section.changes():
        if before.best and after.best and all(abs(each.position - before.high) > 1e-6 for each in zeros):
            inside = 1e-3 * min(before.high - before.low, after.high - after.low)
            if _sign(before.best, before.high - inside) * _sign(after.best, after.low + inside) < 0:
                zeros.append(_Zero(before.high, None))
    zeros.sort(key=lambda each: each.position)
    unstable = [end.node for each in section.stretches if each not in section.wells for end in each.ends]
    for gap in gaps_of(section):
        if (
            gap.node.point[-1] < min([each.position for each in zeros], default=2.0)
            and gap.node not in unstable
        ):
            raise NotConverged(
                f"{gap.reason} ({family.place(gap.node.positions)}), so a zero may be missed. Give a narrower range."
            )
    for doubt in section.doubts() if not zeros else ():
        raise NotConverged(doubt)
    return zeros


def _on_followed_branches(family: Family, start: object, targets: Targets) -> list[_Zero]:
    """Those through the only point, or through the points to which a start leads.

    The zeros on the stretches of those points come first. Only if there are none do those beyond a fold count.
    """
    follower, surveys = Branches(family, targets, [_CONDITION]), list[Survey]()
    branches: list[list[Stretch]] = []
    reached: dict[Stretch, float] = {}  # how near each comes to the start
    for position in first_positions(family):
        try:
            surveys.append(survey(family, position, start))
        except Ambiguous as error:
            surveys.append(Survey(position, error=error))
        for candidate, _ in surveys[-1].found[:1]:
            if not any(each.holds(position, candidate) for branch in branches for each in branch):
                branches += filter(None, [follower.through(position, candidate)])
            for each in (each for branch in branches for each in branch if each.holds(position, candidate)):
                reached[each] = min(
                    reached.get(each, np.inf), _offset(family, position, candidate.place, start)
                )
    if not branches:
        errors = [each.error for each in surveys[::-1] if each.error]
        raise (
            errors[0]
            if errors
            else NotConverged("No branch could be followed through the stationary points.")
        )

    found = [
        (each, stretches)
        for branch in branches
        for each in zeros_of(_CONDITION, branch, targets)
        if (stretches := each.stretches(branch))
    ]
    # Far from its own branch a start leads to another, whose end may lie at a lower parameter.
    nearest = min(reached, key=reached.__getitem__, default=None)
    groups = [[each for each, on in found if nearest in on]] * (start is not None)
    groups += [
        [each for each, on in found if reached.keys() & on],
        [each for each, _ in found if start is not None],
    ]
    zeros = sorted(
        (_Zero(each.position, each.place) for each in next(filter(None, groups), [])),
        key=lambda each: each.position,
    )
    first = min([each.position for each in zeros], default=2.0)
    _check_unique(family, start, surveys, first)
    for end in (end for each in reached for end in each.ends if end.kind == "lost" and end.position < first):
        raise NotConverged(
            f"The branch could not be followed beyond {family.place([end.position])}, so a zero may be missed. "
            "Give a narrower range."
        )
    return zeros


def _offset(family: Family, position: float, place: Any, start: object) -> float:
    if start is None:
        return 0.0
    origin = family.landscape.coordinates(
        start, family.parameters([position]), bool(family.landscape.extremize)
    )
    return float(np.abs(np.tanh(place / 2) - np.tanh(origin / 2)).max(initial=0.0))


def _check_unique(family: Family, start: object, surveys: list[Survey], first: float) -> None:
    """With nothing to choose by, there must be one point only, up to the first zero."""
    errors: list[ReplicalcError | None] = [
        each.error for each in sorted(surveys, key=lambda each: each.position) if each.position < first
    ]
    for error in errors:
        if isinstance(error, Ambiguous):
            raise error
    if start is None and first < 2:
        survey(family, first)
