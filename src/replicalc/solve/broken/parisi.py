"""Gardner's entropy and capacity with broken replica symmetry, for one output field and spherical weights.

Both functions return the fields of a result as a dict, or None where breaking gains nothing. Their values are
replica estimates: the least value of Parisi's functional that the ansatz reaches.
"""

import functools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from replicalc.errors import InvalidInput, NoSolution, Unresolved
from replicalc.model.activations.overlap_map import Covariance
from replicalc.model.ansatz import MOST_STEPS, Steps
from replicalc.parisi.functional import Functional
from replicalc.parisi.trials import SYMMETRIC_DEPTH, AnyPoint, Trial
from replicalc.solve.broken import jumps
from replicalc.solve.broken.ascent import descend
from replicalc.solve.broken.estimates import Estimate, counted
from replicalc.solve.broken.fields import Fields, fields_of, infinite_capacity
from replicalc.solve.broken.full import estimate_of
from replicalc.solve.broken.steps import COLD_STARTS, at_onset, first_step, lowest, settled

MARGINS = (-5.0, 20.0)
STEPS_TOLERANCE, FULL_TOLERANCE = 1e-6, 1e-4


def capacity(covariance: Covariance, margin: float, steps: Steps, tol: float | None = None) -> Fields | None:
    """The load at which the entropy with this many ``steps`` falls to minus infinity.

    ``overlaps`` ends with 1. ``parisi`` holds x / (1 - q_max) from each overlap on, and so ends with infinity.
    """
    tol = _checked(margin, steps, tol)
    is_rough = math.isinf(covariance.slope_at_one)
    if is_rough and steps != "full":
        return infinite_capacity()
    estimate = _least_load(covariance, margin, steps, tol, True)
    if estimate is None:
        return None
    fields = fields_of(
        estimate, steps, tol, 1 / estimate.trial.sizes[0] if is_rough else covariance.slope_at_one
    )
    if is_rough:
        fields["notes"] += ("x/(1 - q_max) is infinite for this activation, so parisi holds x(q)/x(q0).",)
    elif estimate.is_extrapolated:
        fields["notes"] += (
            "Only the ratios within parisi have a limit: x/(1 - q_max) grows with the number of levels.",
        )
    return fields


def entropy(
    covariance: Covariance, margin: float, steps: Steps, alpha: float, tol: float | None = None
) -> Fields | None:
    """Gardner's entropy with this many ``steps`` at the load ``alpha``. Raises `NoSolution` past their capacity.

    ``parisi`` holds x from each of the ``overlaps`` on, and so ends with 1.
    """
    tol = _checked(margin, steps, tol)
    _require_solutions(covariance, margin, steps, alpha)
    functional = Functional(jumps.continued(covariance), margin, alpha)
    starts = _near_capacity(covariance, margin)
    try:
        estimate = _least(functional, steps, tol, True, starts) or at_onset(symmetric(functional))
    except Unresolved:  # right above an onset, rounding may show a minimum that a finer rule does not
        if (estimate := at_onset(symmetric(functional))) is None:
            raise
    return None if estimate is None else fields_of(estimate, steps, tol)


def _checked(margin: float, steps: Steps, tol: float | None) -> float:
    """Refuse what is out of range, and return the tolerance."""
    if steps != "full" and steps not in range(1, MOST_STEPS + 1):
        raise InvalidInput(
            f"{steps} steps of breaking are not covered. Give from 1 to {MOST_STEPS} steps, or ansatz='full'."
        )
    if not MARGINS[0] <= margin <= MARGINS[1]:
        raise InvalidInput(
            f"margin={margin} is not covered with broken symmetry. Give a margin from {MARGINS[0]:g} to {MARGINS[1]:g}."
        )
    return tol or (FULL_TOLERANCE if steps == "full" else STEPS_TOLERANCE)


@functools.lru_cache(maxsize=2)
def symmetric(functional: Functional) -> AnyPoint:
    """The replica-symmetric minimum. At the capacity it has one level, which is too deep to matter."""
    if functional.at_capacity:
        return replace(functional, grade=4)(Trial.single(SYMMETRIC_DEPTH))
    low, high = functional.depth_range
    points = [functional(Trial.single(depth)) for depth in (low, *np.geomspace(0.03, min(high, 12.0), 16))]
    values = np.array([np.inf, *(each.value for each in points), np.inf])
    dips = np.flatnonzero((values[1:-1] <= values[:-2]) & (values[1:-1] <= values[2:]))
    return settled(lowest(descend(points[each]) for each in dips), replace(functional, grade=3))


def _least(
    functional: Functional,
    steps: Steps,
    tol: float,
    needs_overlaps: bool,
    starts: Iterable[Trial] = COLD_STARTS,
) -> Estimate | None:
    """The least value that the ansatz reaches, or None if that is the symmetric one."""
    least = first_step(symmetric(functional), starts)
    return estimate_of(least, steps if steps == "full" else steps - 1, tol, needs_overlaps) if least else None


def _least_load(
    covariance: Covariance, margin: float, steps: Steps, tol: float, needs_overlaps: bool
) -> Estimate | None:
    """The logarithm of the capacity."""
    if math.isinf(covariance.slope_at_one):
        functional = Functional(jumps.continued(covariance), margin, None, jumps.cut_off(tol))
        if (estimate := _least(functional, steps, tol, needs_overlaps)) is None:
            raise Unresolved("no Parisi function gives a finite capacity")
        return jumps.without_cut_off(estimate)
    estimate = _least(
        Functional(covariance, margin, None, 1 / covariance.slope_at_one), steps, tol, needs_overlaps
    )
    return estimate and replace(estimate, error=estimate.error + covariance.slope_error)


@functools.lru_cache(maxsize=64)
def capacity_bounds(
    covariance: Covariance, margin: float, steps: Steps, tol: float
) -> tuple[float, float, Trial | None]:
    """The capacity, its relative error and its Parisi function. A sweep over loads needs them once."""
    if math.isinf(covariance.slope_at_one) and steps != "full":
        return math.inf, 0.0, None
    if estimate := _least_load(covariance, margin, steps, tol, False):
        return math.exp(estimate.value), estimate.error, estimate.trial
    point = symmetric(Functional(covariance, margin, None, 1 / covariance.slope_at_one))
    return math.exp(point.value), point.noise + covariance.slope_error, None


def _require_solutions(covariance: Covariance, margin: float, steps: Steps, alpha: float) -> None:
    """A local minimum may outlive the capacity, so the load is held against that, to the accuracy that it takes."""
    ansatz = "full breaking" if steps == "full" else f"{counted(steps)} of breaking"
    for tol in (1e-2, 1e-4, 1e-6) if steps == "full" else (1e-6, 1e-10):
        load, error, _ = capacity_bounds(covariance, margin, steps, tol)
        if alpha < load * math.exp(-error):
            return
        if error < 1e-10 or (alpha > load * math.exp(error) and error < 2 * FULL_TOLERANCE):
            digits = min(int(-math.log10(error)) + 1, 10)
            raise NoSolution(
                f"alpha={alpha:.10g} is not below the capacity {load:.{digits}g} with {ansatz}, so no weights store "
                "the patterns. Give a lower load."
            )
    raise Unresolved(f"the load cannot be told from the capacity {load:.10g} with {ansatz}")


def _near_capacity(covariance: Covariance, margin: float) -> Iterator[Trial]:
    """Starts for one step at a load that owe nothing to the symmetric solution."""
    if math.isinf(covariance.slope_at_one):
        depth, size = 0.7, 3.0
    elif trial := capacity_bounds(covariance, margin, 1, STEPS_TOLERANCE)[2]:
        depth, size = trial.depths[0], trial.sizes[0] * covariance.slope_at_one
    else:
        return
    for m in (0.5, 0.02):
        yield Trial(np.array([depth, max(math.log(size / m), depth + 0.5)]), np.array([m, 1.0]))
