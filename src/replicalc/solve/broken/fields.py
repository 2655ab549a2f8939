"""From a minimum of Parisi's functional to the fields of a result."""

import math
from typing import Any

import numpy as np

from replicalc.solve.accuracy import Targets
from replicalc.solve.broken.estimates import Estimate, counted, limit_note, spare_note

Fields = dict[str, Any]


def fields_of(estimate: Estimate, steps: int | str, tol: float, unit: float = 1.0) -> Fields:
    """The result for the ``steps`` that were asked for. The Parisi function is ``unit`` times the sizes."""
    trial, functional = estimate.trial, estimate.point.functional
    lowest = functional.depth_range[0]
    rest_errors = np.minimum(trial.complements * np.expm1(np.minimum(estimate.depth_errors, 100.0)), 1.0)
    overlaps = np.where(trial.depths > lowest, trial.overlaps, 0.0).tolist()
    errors = (rest_errors + max(lowest, 1e-16)).tolist()
    sizes, size_errors = (unit * trial.sizes).tolist(), (unit * estimate.size_errors).tolist()

    if functional.at_capacity:
        overlaps, errors, sizes = [*overlaps, 1.0], [*errors, 0.0], [*sizes, math.inf]
        load = math.exp(estimate.value)
        found = {"alpha": (load, load * math.expm1(estimate.error))}
    else:
        found = {
            "gardner_entropy": (estimate.value, estimate.error),
            "q": (overlaps[-1], errors[-1]),
            "one_minus_q": (trial.complements[-1], rest_errors[-1]),
        }
    taken = len(overlaps) - 1
    found["q0"] = overlaps[0], errors[0]
    if taken == 1:
        found["q1"] = overlaps[1], errors[1]
        found["m"] = (0.0, 0.0) if functional.at_capacity else (sizes[0], size_errors[0])
    values, uncertainty = ({name: float(pair[part]) for name, pair in found.items()} for part in (0, 1))

    notes = Targets(tol).notes(values, uncertainty)
    uncertainty |= {"overlaps": max(errors), "parisi": max(size_errors)}
    if estimate.is_extrapolated:
        # The staircase stands for a curve, which it meets on every step.
        uncertainty["overlaps"] = max(errors[0], errors[-1], *np.diff(overlaps).tolist())
        uncertainty["parisi"] = max(np.diff(sizes[:-1]).tolist())
        notes += (limit_note(taken),)
    else:
        if taken > 1 and not notes and not estimate.is_within(tol):
            notes += (f"The accuracy {tol:.0e} was not reached for overlaps and parisi. See uncertainty.",)
        if taken != steps:
            notes += (spare_note(taken),)
    return {
        "q1": None,
        "m": None,
        **values,
        "overlaps": tuple(overlaps),
        "parisi": tuple(sizes),
        "uncertainty": uncertainty,
        "residual": estimate.residual,
        "method": f"Parisi recursion, {counted(taken)}" + ", extrapolated" * estimate.is_extrapolated,
        "branch": "broken",
        "notes": notes,
    }


def infinite_capacity() -> Fields:
    """The result for finitely many steps where Q'(1) is infinite."""
    return dict.fromkeys(("q0", "q1", "m", "overlaps", "parisi")) | {
        "alpha": math.inf,
        "uncertainty": {"alpha": 0.0},
        "residual": 0.0,
        "method": "closed form",
        "branch": "broken",
        "notes": (
            "Q'(1) is infinite for this activation, so the capacity is infinite with any finite number of steps. "
            "With ansatz='full' it is finite.",
        ),
    }
