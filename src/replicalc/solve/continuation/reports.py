"""Roots as points, and curves as lists of those, each solved for again with error bounds."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from replicalc.solve.accuracy import Targets
from replicalc.solve.continuation.branches import Stretch
from replicalc.solve.continuation.curve import Curve, Node
from replicalc.solve.continuation.diagram import Piece
from replicalc.solve.continuation.family import Family
from replicalc.solve.continuation.lines import distances
from replicalc.solve.continuation.located import Located
from replicalc.solve.continuation.locating import locate
from replicalc.solve.continuation.section import Gap, Section
from replicalc.solve.continuation.transitions import Transition
from replicalc.solve.stationary.answer import Question
from replicalc.solve.stationary.observables import each_alone
from replicalc.solve.stationary.point import Point
from replicalc.solve.stationary.system import Solution, Table

_SMOOTH = 5e-4  # of a range or a domain, how far a branch may stray from the chord between two of its points
_LONGEST_CHORD = 0.05
_UNSOLVED = "The error of this line could not be bounded beyond this point"


def _solved(family: Family, guess: Node, targets: Targets, plane: Table) -> Located | None:
    """With its observables, if they all have a value."""
    condition, names = guess.locus.context, list(family.landscape.observables)
    found = locate(family, condition, guess.point, targets, plane, names)
    found = found or (locate(family, condition, guess.point, targets, plane) if names else None)
    return found if found and np.abs(found.positions - guess.positions).max() < 2e-3 else None


def reported(place: Located, targets: Targets, kind: str | None, notes: tuple[str, ...] = ()) -> Point:
    """With its observables. Of its copies, that with the greatest first unknown leads, and has the others."""
    family, copies = place.family, len(place.condition.sheets)
    coordinates, positions = np.split(place.point, [copies * family.size])
    family.check(coordinates.reshape(copies, family.size).T, positions)

    def solve(observed: Sequence[str]) -> Solution | None:
        found = locate(family, place.condition, place.point, targets, place.plane, observed)
        return found.solution if found else None

    names, fields, errors = (
        list(family.landscape.observables),
        place.solution.fields,
        place.solution.uncertainty,
    )
    for each in each_alone(solve, names) if set(names) - set(fields) else ():
        fields, errors = each.fields | fields, each.uncertainty | errors
    whole = replace(place, solution=replace(place.solution, fields=fields, uncertainty=errors))
    first, *others = sorted(
        (whole.as_point(copy, targets) for copy in range(copies)),
        key=lambda each: [-round(each[name], 9) for name in family.landscape.unknowns],
    )
    return replace(
        first, kind=kind, notes=notes + first.notes, others=() if place.is_merged else tuple(others)
    )


def last_good_point(gap: Gap, targets: Targets) -> Point:
    """With the reason among its notes. If it cannot be solved for again, its errors are infinite."""
    node = gap.node
    plane = node.normal if len(node.locus.context.tests) < node.locus.positions else None
    found = locate(gap.family, node.locus.context, node.point, targets, plane)
    if found is None or np.abs(found.positions - node.positions).max() > 1e-3:
        found = Located.unbounded(gap.family, node)
    return reported(found, targets, gap.kind, (f"{gap.reason}.",))


def _dense(curve: Curve) -> Table:
    """Arcs between which a branch is straight, in the position, the shares of the domains and their logarithms."""

    def shares(arcs: Table) -> Table:
        points = curve.spline(arcs)
        return np.column_stack(
            [np.tanh(points[:, :-1] / 2) / 2, np.clip(points[:, :-1] / 60, -0.5, 0.5), points[:, -1]]
        )

    arcs = curve.arcs[np.append(True, curve.is_smooth)]
    for _ in range(8):
        middles, ends = (arcs[:-1] + arcs[1:]) / 2, shares(arcs)
        is_long = np.abs(np.diff(ends, axis=0)).max(axis=1) > _LONGEST_CHORD
        arcs = np.union1d(
            arcs, middles[is_long | (distances(shares(middles), ends[:-1], ends[1:])[0] > _SMOOTH)]
        )
    # On the way to an edge the nodes crowd, and show nothing new.
    return arcs[
        np.append(np.abs(np.diff(np.tanh(curve.spline(arcs) / 2), axis=0)).max(axis=1) > 1e-5, True)
        | (arcs == 0)
    ]


def branch_points(
    section: Section, branch: list[Stretch], transitions: list[Transition]
) -> Iterator[Point | Gap]:
    """In order along a branch. A point at which the kind changes has the better of the two."""
    family, targets, ranks = section.family, section.targets, ["equilibrium", "metastable", "unstable"]
    for number, stretch in enumerate(branch):
        marks = [
            each.place.positions[0] for each in transitions if stretch.covers(each.place.positions[0], -1e-6)
        ]
        exact = {stretch.arc_at(each): each for each in marks if stretch in section.wells}
        arcs, failures = np.union1d(_dense(stretch.curve), list(exact)), []
        for arc in arcs[bool(number) :].tolist():
            guess = stretch.guess(exact[arc]) if arc in exact else stretch.curve.guess(arc)
            end = stretch.ends[bool(arc)] if arc in arcs[[0, -1]] else None
            guess = end.node if end else guess
            is_steep = abs(guess.velocity[0]) < 0.01 and arc not in exact
            plane = guess.normal if is_steep else np.eye(len(guess.point))[-1]
            found = (end and end.located) or _solved(family, guess, targets, plane)
            if found is None:
                failures.append(guess)
                continue
            if (
                failures
                and max(abs(each.point[-1] - found.positions[0]) for each in failures) > _LONGEST_CHORD
            ):
                yield Gap(_UNSOLVED.replace("line", "branch"), family, failures[0])
            sides = branch[number : number + 1 + (arc == arcs[-1])]
            position = float(found.positions[0])
            yield reported(
                found, targets, min((section.kind_at(each, position) for each in sides), key=ranks.index)
            )
            failures = []
        if len(failures) > 1 and abs(failures[0].point[-1] - failures[-1].point[-1]) > 1e-3:
            yield Gap(_UNSOLVED.replace("line", "branch"), family, failures[0])


def divergent_points(section: Section) -> list[list[Point]]:
    """A branch for each interval in which the equilibrium is the corner with an infinite value."""
    family, found = section.family, []
    for low, high in itertools.pairwise([0.0, *family.divergence_borders, 1.0]):
        if family.diverges((low + high) / 2):
            positions = np.linspace(
                low + 1e-9 * (low > 0), high - 1e-9 * (high < 1), 2 + int((high - low) / _LONGEST_CHORD)
            )
            questions = (
                Question(family.landscape, [*map(float, family.parameters([each]))], section.targets)
                for each in positions
            )
            found.append([each.point(each.corner, "equilibrium") for each in questions])
    return found


def line_points(piece: Piece, targets: Targets) -> Iterator[Located | Gap]:
    """In order along a line. A gap parts it where points are missing that its chords do not pass."""
    line, arcs, kind = piece.line, piece.own_arcs, " and ".join(sorted(piece.kinds))
    last, failures = None, list[Node]()
    for arc in arcs.tolist():
        guess = line.curve.guess(arc)
        found = piece.ends[0] if arc == arcs[0] else piece.ends[1] if arc == arcs[-1] else None
        # Next to a located end, the points crowd and their equations turn singular.
        if not found and any(
            end and np.abs(end.positions - guess.positions).max() < 2e-4 for end in piece.ends
        ):
            continue
        if (found := found or _solved(line.family, guess, targets, _plane(guess))) is None:
            failures.append(guess)
            continue
        start = (last or found).positions
        if any(distances(each.positions, start, found.positions)[0] > 7e-4 for each in failures):
            yield Gap(_UNSOLVED, line.family, (last or found).node, kind)
        yield found
        last, failures = found, []
    if failures and (last is None or np.abs(failures[-1].positions - last.positions).max() > 1e-3):
        yield Gap(_UNSOLVED, line.family, last.node if last else failures[0], kind)


def _plane(guess: Node) -> Table:
    """One parameter is held, so that the bound of the other says where the line is. At a cusp neither moves."""
    if np.abs(guess.velocity).max() < 1e-2 and not any(
        each.pinned.any() for each in guess.locus.context.sheets
    ):
        return guess.normal
    is_at_a_border = (np.abs(guess.positions - 0.5) > 0.5 - 1e-9) & (
        np.abs(guess.velocity) > 1e-3 * np.abs(guess.velocity).max()
    )
    return np.eye(len(guess.point))[int((np.abs(guess.velocity) + is_at_a_border).argmax()) - 2]
