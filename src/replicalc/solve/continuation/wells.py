"""Which stretches are locally stable, and where two of those have the same value."""

import itertools
from collections.abc import Sequence

import numpy as np

from replicalc.solve.accuracy import Targets
from replicalc.solve.continuation.branches import Spot, Stretch
from replicalc.solve.continuation.conditions import Condition, Test, slope
from replicalc.solve.continuation.located import Located
from replicalc.solve.continuation.locating import locate
from replicalc.solve.stationary.kinds import kind_of
from replicalc.solve.stationary.linear import Linear
from replicalc.solve.stationary.scan import root_between
from replicalc.solve.stationary.surface import Candidate
from replicalc.solve.stationary.system import Solution

_OFF_CENTRE = 0.4142
_ROUGH = 1e-5  # of a value, what the cubics may leave


def is_a_well(stretch: Stretch, reference: Candidate | None) -> bool:
    """By the solver's own rule, at one of its points. The ``reference`` is an equilibrium, for the conjugates' sake."""
    if "equilibrium" in stretch.kinds:
        return True
    family, curve = stretch.family, stretch.curve
    inner = [each for each in curve.nodes[1:-1] if each.model]
    middle = curve.guess(curve.arcs[-1] / 2)
    node = min(
        inner,
        key=lambda each: (each.locus.context.sheets[0].pinned.sum(), middle.distance(each.point)),
        default=None,
    )
    node = node or curve.node(curve.arcs[-1] / 2)
    if node is None or (stretch.kinds and node.locus.context.sheets[0].pinned.any()):
        return "metastable" in stretch.kinds
    (sheet,), place = node.locus.context.sheets, node.point[:-1]
    surface = family.landscape.surface([float(each) for each in family.parameters(node.positions)])
    paired = surface.paired(sheet.rows)
    model = Linear(lambda at: paired.equations(at, family.rule), place[None], ~sheet.pinned[None], 1e-8)
    exchanged = sheet.rows != np.arange(family.size)
    slopes = np.array([node.clear(slope(k)) for k in range(family.size)])
    rises = np.nan_to_num(np.sign(slopes * place)) * (sheet.pinned & ~exchanged)
    solution = Solution(place, {"value": node.field("value")[0]}, {"value": 0.0}, model=model)
    return (
        kind_of(surface, Candidate(solution, place, sheet.pinned, rises, exchanged), reference) != "unstable"
    )


def mirror_images(wells: Sequence[Stretch]) -> dict[Stretch, Stretch]:
    """For each well that ties with another throughout: the one of them that has the greatest first unknown."""

    def probe(well: Stretch) -> float:
        return well.span[0] + _OFF_CENTRE * (well.span[1] - well.span[0])

    images: dict[Stretch, Stretch] = {}
    ordered = sorted(wells, key=lambda each: (-each.guess(probe(each)).point[:-1]).round(3).tolist())
    for first, second in itertools.combinations(ordered, 2):
        if first in images or second in images or np.abs(np.subtract(first.span, second.span)).max() > 1e-4:
            continue
        if not difference(first, second, probe(first)):
            images[second] = first
    return images


def difference(first: Stretch, second: Stretch, position: float) -> float:
    """Of their values; 0 if it is no more than rounding."""
    (a, error), (b, other_error) = first.value(position), second.value(position)
    return a - b if abs(a - b) > 3 * (error + other_error) else 0.0


def ties(first: Stretch, second: Stretch, targets: Targets) -> list[Spot]:
    """Where the values of two wells cross: roughly, on the first; and as it is located, unless that fails."""
    low, high = max(first.span[0], second.span[0]), min(first.span[1], second.span[1])
    if high - low < 1e-12:
        return []
    nodes = np.concatenate([each.curve.points[:, -1] for each in (first, second)])
    grid = np.union1d(np.linspace(low, high, 17), nodes[(low < nodes) & (nodes < high)])
    values = first.values(grid), second.values(grid)
    differences = values[0] - values[1]
    for k in np.flatnonzero(~(np.abs(differences) > _ROUGH * np.abs(values).max(axis=0, initial=1.0))):
        differences[k] = difference(first, second, grid[k])

    def attempt(position: float) -> Spot:
        guesses = first.guess(position), second.guess(position)
        condition = Condition(tuple(each.locus.context.sheets[0] for each in guesses), (Test("tie", 0, 1),))
        found = locate(first.family, condition, np.append(guesses[0].point[:-1], guesses[1].point), targets)
        is_right = found and all(_lies_on(each, found, copy) for copy, each in enumerate((first, second)))
        return Spot(guesses[0], found if is_right else None)

    found, clear = [], np.flatnonzero(differences)
    for left, right in itertools.pairwise(clear):
        if (differences[left] > 0) != (differences[right] > 0):
            share = differences[left] / (differences[left] - differences[right])
            node, place = attempt(grid[left] + share * (grid[right] - grid[left]))
            if place is None and np.prod([difference(first, second, grid[k]) for k in (left, right)]) < 0:
                xtol = 1e-6 * (grid[right] - grid[left])
                node, place = attempt(
                    root_between(lambda at: difference(first, second, at), grid[left], grid[right], xtol)
                )
            found.append(Spot(node, place))
    # A tie right at an end of the range changes no sign.
    ends = [
        grid[k] for k in (0, -1) if len(clear) and not differences[k] and abs(grid[k] - 0.5) > 0.5 - 1e-12
    ]
    return found + [each for each in map(attempt, ends) if each.place]


def _lies_on(stretch: Stretch, found: Located, copy: int) -> bool:
    n, (position,) = stretch.family.size, found.positions
    point = np.append(found.point[copy * n : copy * n + n], position)
    reach = min(0.01, stretch.curve.arcs[-1] / 10)
    return stretch.covers(position, 1e-12 + found.radius) and stretch.curve.nearest(point)[1] < reach
