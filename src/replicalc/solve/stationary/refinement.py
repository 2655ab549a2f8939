"""From near a stationary point to the point, with a bound on the error of everything that depends on it.

It is solved on one rule for the averages, and then on the next finer. The change between the two measures the error
of the first, and so bounds that of the second.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from replicalc.errors import Unresolved
from replicalc.solve.accuracy import ROUNDING, Targets, scale
from replicalc.solve.stationary.linear import Broyden, Linear
from replicalc.solve.stationary.newton import newton
from replicalc.solve.stationary.system import Sample, Solution, System, Table

_SAFETY = 3.0  # covers an error that falls only in proportion to the step of a rule
_USELESS = 0.1  # an error of the coordinates at which a root may be an artefact of rounding

# Takes a rule, the solution on the rule before, and the shortfall so far. None says that this rule has no solution
# nearby, though the next may. It raises `Unresolved` where no further rule can be afforded.
SolveOn = Callable[[Any, Solution | None, float], Solution | None]


def refine(
    solve_on: SolveOn,
    rules: Iterable[Any],
    targets: Targets,
    *,
    bounds_itself: bool = False,
    is_erratic: bool = False,
) -> Solution | None:
    """The solution as accurately as asked, or as the finest rule allows. None if no two rules in a row have one.

    Parameters
    ----------
    bounds_itself
        Whether the uncertainty that comes with a solution covers the error of its rule already.
    is_erratic
        Whether the error of a field may change its sign from rule to rule, so that two agree on it by accident.
    """
    history: list[Solution] = []
    best, shortfall, failures = None, math.inf, 0
    for rule in rules:
        try:
            solution = solve_on(rule, history[-1] if history else None, shortfall)
        except Unresolved:
            if best is None:
                raise
            break
        if solution is None:
            history, failures = [], failures + 1
            if failures > 1:
                break
            continue
        history.append(solution)
        if len(history) < 2 and not bounds_itself:
            continue
        bounded, is_settled = (solution, False) if bounds_itself else _compared(history, targets, is_erratic)
        missed = targets.shortfall(bounded.fields, bounded.uncertainty)
        if (
            best is None or missed < 10 * shortfall
        ):  # a finer rule is the better one, unless rounding has taken over
            best, shortfall = bounded, missed
        if is_settled or shortfall <= 1:
            break
    return best


def _compared(history: list[Solution], targets: Targets, is_erratic: bool) -> tuple[Solution, bool]:
    """The last solution with the error of its rule, and whether no finer rule could lower that."""
    coarser, last = history[-2:]
    names = list(last.fields)
    own = np.array(list(last.uncertainty.values()))
    scales = np.array([scale(name, value) for name, value in last.fields.items()])
    *earlier, change = np.abs(np.diff([list(each.fields.values()) for each in history[-3:]], axis=0))
    is_smooth = np.array([name not in targets.rough for name in names])
    largest = float((change / scales).max(initial=0.0, where=is_smooth))
    moved = float(np.abs(np.nan_to_num(last.point) - np.nan_to_num(coarser.point)).max(initial=0.0))

    # If the changes shrink slowly, those still to come add up to more.
    before = float((earlier[0] / scales).max(initial=0.0, where=is_smooth)) if earlier else 0.0
    ratio = min(largest / before, 0.8) if before else 0.0
    safety = max(_SAFETY, 2 * ratio / (1 - ratio))
    if is_erratic:
        # No field is trusted much further than the one that changed most, nor than a fraction of its tolerance.
        is_overlap = [f"one_minus_{name}" in names for name in names]
        sizes = np.where(is_overlap, np.abs(list(last.fields.values())), scales)
        allowed = np.array([targets.allowed(*each) for each in last.fields.items()])
        floor = np.where(is_smooth, max(targets.tol / 50, safety * largest / 2) * sizes, allowed / 3)
        errors = np.maximum(safety * change, floor) + own + ROUNDING * sizes
    else:
        # Two rules may agree on one field by accident, but hardly on the point as well.
        change = np.maximum(change, last.sensitivity * moved)
        if earlier and ratio > 1 / 30:  # as at a cusp, where the last change alone says too little
            change = np.where(change > own, np.maximum(change, earlier[0]), change)
        errors = safety * change + own
    bounds = dict(zip(names, errors.tolist(), strict=True))
    for name in names:
        bounds[name] = min(bounds[name], bounds.get(f"one_minus_{name}", math.inf) + math.ulp(1.0))
    radius = last.radius + _SAFETY * moved
    bounded = replace(last, uncertainty=bounds, radius=radius, coarser=coarser)
    return bounded, not is_erratic and bool((change <= own).all())


def root_on(
    system: System, rule: Any, start: Table, targets: Targets, before: Any = None, free: Any = None
) -> Solution | None:
    """The root on one rule. ``before`` is the Jacobian of a costly system nearby, or else the last local model.

    Only the coordinates that are ``free`` move: by default, those that are finite.
    """

    def sample(points: Table) -> Sample:
        return system.sample(points, rule)

    def allowed(at: Sample) -> Table:
        fields = (targets.allowed(name, value) for name, (value, _) in at.fields.items())
        return np.array([*[targets.tol] * len(at.equations), *fields]) / 4

    if system.is_costly:
        return newton(Broyden(sample, start, allowed, before), 2.0).solution(rule)
    free = np.isfinite(start) if free is None else free
    with np.errstate(all="ignore"):  # whatever goes wrong shows in the values
        model = Linear(sample, start[None], free[None], max(targets.tol / 1e3, 1e-15), before=before)
        model.most_steps = system.most_steps
        return newton(model, 2.0).solution(rule)


def rough_root(residuals: Callable[[Table], Sequence[float]], start: Table, xtol: float) -> Table | None:
    """Where Newton's method leads on one rule of costly equations, if it converges."""

    def sample(point: Table) -> Sample:
        # The unknowns count as fields, since a flat equation's residual does not show how far they are off.
        unknowns = {str(index): (each, 0.0) for index, each in enumerate(point[np.isfinite(point)])}
        return Sample([(each, 0.0) for each in residuals(point)], unknowns)

    end = newton(Broyden(sample, start, lambda at: xtol), 2.0)
    return end.moved() if end.has_converged else None


def root(system: System, start: Table, targets: Targets, free: Any = None) -> Solution | None:
    """The root of a system that is not costly, near ``start``. None if there is none, or it may be an artefact."""
    attempt = partial(root_on, system, targets=targets, free=free)

    def solve_on(rule: Any, last: Solution | None, shortfall: float) -> Solution | None:
        return attempt(rule, last.point, before=last.model) if last else attempt(rule, start)

    found = refine(solve_on, system.rules, targets, bounds_itself=system.is_exact)
    return found if found and found.radius < _USELESS else None
