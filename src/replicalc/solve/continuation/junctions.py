"""Where two lines of a diagram meet."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from replicalc.solve.accuracy import Targets
from replicalc.solve.continuation.conditions import Condition, Sheet, Test
from replicalc.solve.continuation.curve import Node
from replicalc.solve.continuation.lines import Line
from replicalc.solve.continuation.located import Located
from replicalc.solve.continuation.locating import locate
from replicalc.solve.stationary.system import Table

NEAR = 3e-3  # positions, within which an end of one line lies on another


def _extended(line: Line) -> Table:
    """Its polygon, a little longer at either end: a line stops just short of one that ends it, or just beyond."""
    polygon = line.polygon.copy()
    for end, side in ((0, -1), (-1, 1)):
        heading = side * line.curve.nodes[end].velocity
        polygon[end] += NEAR * heading / np.linalg.norm(heading)
    return polygon


def _cross(first: Table, second: Table) -> Table:
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]


def meetings(first: Line, second: Line, targets: Targets) -> Iterator[Located]:
    """The points at which two lines cross with the same value. Elsewhere they belong to different states."""
    a, b = _extended(first), _extended(second)
    along, across, offsets = (
        np.diff(a, axis=0)[:, None],
        np.diff(b, axis=0)[None],
        b[None, :-1] - a[:-1, None],
    )
    areas = _cross(along, across)
    shares = _cross(offsets, across) / areas, _cross(offsets, along) / areas
    is_slanted = np.abs(areas) > 0.01 * np.linalg.norm(along, axis=2) * np.linalg.norm(across, axis=2)
    for cell in np.argwhere(is_slanted & (np.abs(np.array(shares) - 0.5) <= 0.5).all(axis=0)):
        nodes = [
            line.curve.guess(line.arcs[k] + share[*cell] * (line.arcs[k + 1] - line.arcs[k]))
            for line, k, share in zip((first, second), cell, shares, strict=True)
        ]
        found = locate(first.family, *_both(*nodes), targets)
        if found and np.abs(found.positions - nodes[0].positions).max() < 3 * NEAR and _is_level(found):
            yield found


def _is_level(found: Located) -> bool:
    fields, errors = found.solution.fields, found.solution.uncertainty
    names = [name for name in fields if name.split("\0")[0] == "value"]
    return bool(np.ptp([fields[name] for name in names]) <= 1e-12 + 3 * sum(errors[name] for name in names))


def _both(first: Node, second: Node) -> tuple[Condition, Table]:
    """The condition of two lines at once, and a guess. A state that they share is one copy, with the tests of both."""
    a: Condition = first.locus.context
    b: Condition = second.locus.context
    sheets, points = list(a.sheets), list(first.point[:-2].reshape(len(a.sheets), -1))
    copies: list[int] = []
    for own, (sheet, point) in enumerate(
        zip(b.sheets, second.point[:-2].reshape(len(b.sheets), -1), strict=True)
    ):
        gaps = [np.abs(np.tanh(each / 2) - np.tanh(point / 2)).max() for each in points[: len(a.sheets)]]
        if gaps[copy := int(np.argmin(gaps))] < 0.02 and copy not in copies:
            sheets[copy] = _merged(sheets[copy], sheet, [index for each, index in b.onsets if each == own])
            points[copy] = np.where(sheets[copy].pinned, sheets[copy].fixed, points[copy])
        else:
            copy, sheets, points = len(sheets), [*sheets, sheet], [*points, point]
        copies.append(copy)
    tests = (Test(kind, copies[copy], copies[of] if kind == "tie" else of) for kind, copy, of in b.tests)
    # The bisector of the wider angle between the lines passes both.
    headings = [each.velocity / np.linalg.norm(each.velocity) for each in (first, second)]
    across = max((headings[0] + side * headings[1] for side in (1, -1)), key=lambda each: -float(each @ each))
    across = tuple(across / np.linalg.norm(across))
    return Condition(tuple(sheets), (*a.tests, *tests), across), np.concatenate([*points, first.positions])


def _merged(sheet: Sheet, other: Sheet, onsets: list[int]) -> Sheet:
    fixed = np.where(sheet.pinned, sheet.fixed, other.fixed)
    fixed[onsets] = other.fixed[onsets]
    critical = tuple(sorted({*sheet.critical, *other.critical}))
    return replace(
        sheet, fixed=fixed, critical=critical, is_branching=sheet.is_branching or other.is_branching
    )
