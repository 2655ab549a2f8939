"""The capacity of finitely many sign units with one step of replica symmetry breaking.

It is the least, over q0 and c = m / (1 - q1), of the load at which the entropy vanishes as q1 -> 1.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from replicalc.committee.one_step import methods as methods
from replicalc.committee.one_step.methods import Method
from replicalc.committee.one_step.selection import MULTISETS, RESOLVED_AND, needed_fields, threshold_method
from replicalc.committee.one_step.trial import trial_at
from replicalc.committee.storage import gardner_capacity
from replicalc.errors import Unresolved
from replicalc.model.decoders import Decoder, parse_decoder
from replicalc.solve.accuracy import ROUNDING, Targets
from replicalc.solve.broken.one_step_search import least_load
from replicalc.solve.stationary.system import Solution


def default_tolerance(K: int) -> float:
    """The accuracy of the capacity, if the user asks for none."""
    return 1e-6 if K <= 3 else 1e-4 if K <= MULTISETS else 2e-3


def capacity(decoder: Decoder, tol: float | None) -> dict[str, Any] | None:
    """The fields of the result, or None if breaking gains nothing. ``tol`` is for ``alpha`` alone."""
    K, tol = decoder.K, tol or default_tolerance(decoder.K)
    if K == 1:
        return None  # the solutions form a convex set
    if decoder.family == "parity":
        method, minimum = _parity(K, tol)
    else:
        needed = needed_fields(decoder)
        if K in needed and K > RESOLVED_AND:
            return _nearly_symmetric(decoder, tol)
        method, start = threshold_method(K, needed)
        minimum = least_load(method, start, tol)
    fields = _fields(minimum)
    if fields["alpha"] - fields["uncertainty"]["alpha"] > gardner_capacity(decoder)[0]:
        raise Unresolved("the least capacity that was found lies above the symmetric one")
    return fields | {"method": method.name, "notes": _shortfall(fields, tol)}


def may_exceed_capacity(decoder: Decoder, alpha: float) -> bool:
    """False if the load clearly lies below the capacity, which can be dear to find."""
    return alpha > _lowest_capacity(decoder)


@lru_cache(maxsize=64)
def _lowest_capacity(decoder: Decoder) -> float:
    """The load at a search's start lies above the least one, but not by a third."""
    if decoder.family == "parity" or decoder.K in (needed := needed_fields(decoder)):
        return 0.0 if decoder.family == "parity" else 0.9 * gardner_capacity(decoder)[0]
    method, start = threshold_method(decoder.K, needed)
    return 0.75 * math.exp(method.log_load(0, start)(start)[0])


def _parity(K: int, tol: float) -> tuple[Method, Solution]:
    """q0 = 0 is always stationary, and the least capacity unless a scan of q0 finds a lower one."""
    method = methods.parity_without_overlap(K)
    minimum = least_load(method, np.array([2 * math.log(K) + 2 + 2 * math.log(1 + math.log(K))]), tol)
    if K <= MULTISETS:
        overlapping = methods.parity_product_rule(K)
        scan = [
            np.array([logit, minimum.point[0] + shift]) for logit in range(-2, 3) for shift in (-0.7, 0, 0.7)
        ]
        values = [overlapping.log_load(0, point)(point)[0] for point in scan]
        if min(values) < math.log(minimum.fields["alpha"]):
            return overlapping, least_load(overlapping, scan[int(np.argmin(values))], tol)
    return method, minimum


def _fields(minimum: Solution) -> dict[str, Any]:
    trial, alpha = trial_at(minimum.point), minimum.fields["alpha"]
    ends = (trial_at(minimum.point + side * minimum.model.point_error) for side in (-1, 1))
    q0_error = max(abs(end.q0 - trial.q0) for end in ends)
    return {
        "alpha": alpha,
        "q0": trial.q0,
        "q1": 1.0,
        "m": 0.0,
        "overlaps": (trial.q0, 1.0),
        "parisi": (trial.c, math.inf),
        "uncertainty": {
            "alpha": minimum.uncertainty["alpha"] + ROUNDING * alpha,
            "q0": q0_error,
            "overlaps": q0_error,
            "parisi": trial.c * math.expm1(minimum.model.point_error[-1]),
        },
        "residual": minimum.residual,
        "branch": "broken",
    }


def _nearly_symmetric(decoder: Decoder, tol: float) -> dict[str, Any] | None:
    """AND of many units, as the symmetric solution with a bound on what breaking gains.

    The output that needs all its fields is a convex constraint and gains nothing. By Jensen's inequality the
    other gains at most c (1 - q0) times its share of the mean squared distance. That factor is below 1 from
    K = 4 on and falls, as does 1 - q0, which is below 1e-3 from K = 7 on.
    """
    alpha, error = gardner_capacity(decoder)
    share = 1 - alpha / (2 * gardner_capacity(parse_decoder("and", 1))[0] / decoder.K)
    if share < ROUNDING:
        return None
    fields = {"alpha": alpha, "q0": 1.0, "q1": 1.0, "m": 0.0, "overlaps": (1.0,), "parisi": (math.inf,)}
    fields |= {"uncertainty": {"alpha": error + share * alpha, "q0": 1e-3, "overlaps": 1e-3}, "residual": 0.0}
    note = "These are the symmetric values. Breaking lowers this capacity, but by less than its uncertainty."
    return fields | {
        "branch": "q = 1",
        "method": "order statistics",
        "notes": (note, *_shortfall(fields, tol)),
    }


def _shortfall(fields: dict[str, Any], tol: float) -> tuple[str, ...]:
    return Targets(tol).notes(fields, {"alpha": fields["uncertainty"]["alpha"]})
