"""The root of a `Condition`, with error bounds. What lies on an edge, or where two copies merge, is a limit."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from replicalc.errors import InvalidInput
from replicalc.solve.accuracy import Targets
from replicalc.solve.continuation.conditions import Condition, Sheet, of_copy, slope
from replicalc.solve.continuation.curve import corrected, on_plane, predicted
from replicalc.solve.continuation.family import Family
from replicalc.solve.continuation.located import Located
from replicalc.solve.stationary.extrapolation import limit, with_root_beyond
from replicalc.solve.stationary.observables import without_poles
from replicalc.solve.stationary.refinement import root
from replicalc.solve.stationary.system import Sample, Solution, Table

_DEEPEST_ONSET, _SHALLOWEST_ONSET = 20.0, 9.0
_USELESS = 1e-2  # an error of a position


# Takes a condition and a guess. Gives the nearest root of the equations, and the limit that it stands for.
_Solve = Callable[[Condition, Table], tuple[Solution, Solution] | None]


def locate(
    family: Family,
    condition: Condition,
    guess: Table,
    targets: Targets,
    plane: Table | None = None,
    observed: Sequence[str] = (),
) -> Located | None:
    """The root near ``guess``; for a curve, that on the ``plane`` through it with this normal. None if it fails."""
    found = _locate(family, condition, guess, targets, plane, observed)
    if not any(each.critical for each in condition.sheets) or (found and found.radius < targets.tol):
        return found
    # In the cold the potential may bend on a scale that the differences do not resolve.
    narrower = replace(
        condition, sheets=tuple(replace(each, width=Sheet.width / 32) for each in condition.sheets)
    )
    other = _locate(family, narrower, found.point if found else guess, targets, plane, observed)
    return other if other and not (found and found.radius < other.radius) else found


def _locate(
    family: Family,
    condition: Condition,
    guess: Table,
    targets: Targets,
    plane: Table | None,
    observed: Sequence[str],
) -> Located | None:
    is_limit = any(sheet.pinned.any() for sheet in condition.sheets) or _is_merging(condition)
    finer = Targets(max(targets.tol / 30, 1e-13)) if is_limit else targets

    def plain(condition: Condition, start: Table) -> tuple[Solution, Solution] | None:
        def sample(points: Table, rule: int) -> Sample:
            at = condition.sample(family, points, rule, observed)
            return at if plane is None else on_plane(at, points, guess, plane)

        system = replace(family.landscape.system(sample), most_steps=8)
        if near := corrected(lambda points: sample(points, family.rule), start):
            start = near.point[0] + near.step[0]
        try:
            found = root(system, start, finer)
            names = [of_copy(name, copy) for name in observed for copy in range(len(condition.sheets))]
            found = found and without_poles(found, sample, names)
        except InvalidInput:  # beyond the model's domain
            return None
        return (found, found) if found and not found.is_singular else None

    condition, start = _at_a_clear_depth(family, condition, guess, plain, finer)
    solve = partial(_on_the_edges, targets, partial(_at_the_onsets, family, targets, plain))
    if (found := solve(condition, start)) is None:
        return None
    nearest, solution = found
    if not all(
        math.isfinite(solution.fields[axis.name] + solution.uncertainty[axis.name]) for axis in family.axes
    ):
        return None
    result = Located(family, condition, nearest.point, solution, plane)
    return result if result.radius < _USELESS and _is_stationary(condition, solution) else None


def _is_merging(condition: Condition) -> bool:
    return any(each.kind == "apart" for each in condition.tests)


def _is_stationary(condition: Condition, solution: Solution) -> bool:
    """Whether the equations hold that a branch point leaves out. If not, two branches only come close here."""
    left_out = [
        slope(k, c) for c, sheet in enumerate(condition.sheets) for k in sheet.critical * sheet.is_branching
    ]
    return all(abs(solution.fields[name]) <= 10 * solution.uncertainty[name] + 1e-300 for name in left_out)


def _raised(condition: Condition, pinned: Sequence[tuple[int, int]], rise: float) -> Condition:
    """With these unknowns further from their edges."""
    for copy, index in pinned:
        sheet = condition.sheets[copy]
        condition = condition.on(
            copy, sheet.holding(index, sheet.fixed[index] - rise * np.sign(sheet.fixed[index]))
        )
    return condition


def _further(family: Family, condition: Condition, start: Table, ratio: float) -> Condition:
    """With its onsets this many times as far from their edges, and merging copies from each other."""
    given = family.parameters(start[-len(family.axes) :])
    for copy, index in condition.onsets:
        depth = abs(condition.sheets[copy].fixed[index])
        # A symmetry shows in the powers of the distance itself, and not in those of its odds.
        has_two_ends = np.isfinite(
            family.landscape.ends_at(list(start[copy * family.size :][: family.size]), given)[:, index]
        ).all()
        share = min(ratio * special.expit(-depth), 0.49)
        condition = _raised(
            condition, [(copy, index)], depth + special.logit(share) if has_two_ends else math.log(ratio)
        )
    tests = (
        each._replace(of=(*each.of[:2], each.of[2] * ratio)) if each.kind == "apart" else each
        for each in condition.tests
    )
    return replace(condition, tests=tuple(tests))


def _moved(condition: Condition, start: Table) -> Table:
    """A start with the pinned unknowns where this condition has them."""
    fixed = np.concatenate([sheet.fixed for sheet in condition.sheets])
    return np.append(np.where(np.isnan(fixed), start[: len(fixed)], fixed), start[len(fixed) :])


def _depth(condition: Condition) -> float:
    return min((abs(condition.sheets[copy].fixed[index]) for copy, index in condition.onsets), default=0.0)


def _at_a_clear_depth(
    family: Family, condition: Condition, start: Table, solve: _Solve, targets: Targets
) -> tuple[Condition, Table]:
    """The condition with its onsets as near their edges as rounding allows, and a start for it."""
    while (room := _depth(condition) - _SHALLOWEST_ONSET) > 1e-9:
        near = found[0] if (found := solve(condition, start)) else None
        blur = (
            max(near.uncertainty[each.name] / (each.high - each.low) for each in family.axes)
            if near
            else math.inf
        )
        rise = max(_depth(condition) - _DEEPEST_ONSET, math.log(blur / targets.tol + 1e-300) if near else 3.0)
        if near and rise < 0.5:
            return condition, near.point
        condition = _raised(condition, condition.onsets, min(rise, room))
        start = _moved(condition, near.point if near else start)
    return condition, start


def _limit_of(
    targets: Targets, solve: _Solve, further: Callable[[float], Condition], start: Table, ratio: float
) -> list[tuple[Solution, Solution]]:
    """The first root with what it stands for, and then with the limit. Nothing if there is none.

    ``further`` gives the condition at a multiple of the first distance from that limit.
    """
    found: dict[float, tuple[Solution, Solution]] = {}

    def guess(distance: float) -> Table:
        """A coordinate that runs off goes as the logarithm of the distance, and the others as polynomials."""
        known = list(found)[-3:]
        points = np.array([found[each][0].point for each in known] or [start])
        if len(known) < 2:
            return points[0]
        plain, logarithmic = (predicted(f(known), points, float(f(distance))) for f in (np.array, np.log))
        return np.where(
            np.abs(points[-1] - points[-2]) > math.log(known[-1] / known[-2]) / 4, logarithmic, plain
        )

    def reached(distance: float, splits: int) -> tuple[Solution, Solution] | None:
        condition = further(distance)
        if root := solve(condition, _moved(condition, guess(distance))):
            found[distance] = root
        elif (
            found and splits and reached(max(found) ** 0.75 * distance**0.25, splits - 1)
        ):  # for a better guess
            return reached(distance, splits - 1)
        return root

    pairs = (reached(ratio**k, 2) for k in itertools.count())
    end = limit((pair[1] if pair else None for pair in pairs), ratio, targets.tol)
    return [first := found[min(found)], (first[0], end)] if end else []


def _at_the_onsets(
    family: Family, targets: Targets, solve: _Solve, condition: Condition, start: Table
) -> tuple[Solution, Solution] | None:
    """The limit in which the unknowns of onsets reach their edges, or two copies each other."""
    if not (condition.onsets or _is_merging(condition)):
        return solve(condition, start)
    # The values of two copies that merge differ in a high power of their distance, so that there is little room.
    ratio = math.sqrt(2) if any(each.kind == "tie" for each in condition.tests) else 2.0

    found = _limit_of(targets, solve, partial(_further, family, condition, start), start, ratio)
    return found[-1] if found else None


def _on_the_edges(
    targets: Targets, solve: _Solve, condition: Condition, start: Table
) -> tuple[Solution, Solution] | None:
    """The limit in which the other pinned unknowns reach theirs."""
    if not condition.edges:
        return solve(condition, start)

    def higher(distance: float) -> Condition:
        return _raised(condition, condition.edges, math.log(distance))

    if not (found := _limit_of(targets, solve, higher, start, 2.0)):
        return None
    (nearest, beside), (_, edge) = found
    return nearest, with_root_beyond(edge, beside, [slope(index, copy) for copy, index in condition.edges])
