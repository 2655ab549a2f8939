"""The capacity of finitely many sign units with one step of replica symmetry breaking.

It is the least, over q0 and c = m / (1 - q1), of the load at which the entropy vanishes as q1 -> 1.
"""

import math
from typing import Any

import numpy as np

from replicalc.committee.one_step import methods as methods
from replicalc.committee.one_step.methods import Method
from replicalc.committee.one_step.minimum import Minimum
from replicalc.committee.one_step.trial import Array
from replicalc.errors import InvalidInput, Unresolved
from replicalc.model.decoders import Decoder, parse_decoder
from replicalc.solve.accuracy import ROUNDING, Targets
from replicalc.solve.arguments import gardner_capacity
from replicalc.solve.broken.one_step_search import least_load, log_load, trial_at

# The largest K of each method.
MULTISETS = 9
SAMPLED = 64  # for a committee; other thresholds are always sampled
SADDLE_POINT = 10**9
RESOLVED_AND = 7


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
        needed = _needed(decoder)
        if K in needed and K > RESOLVED_AND:
            return _nearly_symmetric(decoder, tol)
        method, start = _threshold_method(K, needed)
        minimum = least_load(method, start, tol)
    fields = _fields(minimum)
    if fields["alpha"] - fields["uncertainty"]["alpha"] > gardner_capacity(decoder)[0]:
        raise Unresolved("the least capacity that was found lies above the symmetric one")
    return fields | {"method": method.name, "notes": _shortfall(fields, tol)}


def _needed(decoder: Decoder) -> list[int]:
    """How many fields each output needs on its side, without repeats."""
    if decoder.family in ("committee", "and"):
        first = decoder.K // 2 + 1 if decoder.family == "committee" else decoder.K
    else:
        changes = np.flatnonzero(np.diff(decoder.outputs()))
        if len(changes) > 1:
            raise InvalidInput(
                f"ansatz='1RSB' does not cover decoder={decoder.name!r}, whose output changes {len(changes)} "
                "times as the positive votes grow. It covers 'committee', 'parity', 'and', and every decoder "
                "whose output changes once, such as '00011'. ansatz='RS' covers this one."
            )
        first = int(changes[0]) + 1
    return sorted({first, decoder.K + 1 - first})


def _threshold_method(K: int, needed: list[int]) -> tuple[Method, Array]:
    """The method for this threshold, and a rough place to start from: well away from the symmetric solution."""
    if K in needed:
        return methods.all_or_one(K), np.array([K + 0.3, 1.7 + 0.57 * K])
    off_centre = needed[-1] - needed[0]
    start = committee_start(math.log(K))
    if off_centre > 1:
        start = np.array([1.0, 2.7 + (start[1] - 2.7) / (1 + 1.5 * off_centre / math.sqrt(K))])
    if K <= MULTISETS:
        return methods.product_rule(K, needed), start
    if K <= SAMPLED or off_centre > 1:
        return methods.sampled(K, needed), start
    return methods.saddle_point(K, needed) if K <= SADDLE_POINT else methods.many_units(math.log(K)), start


def committee_start(log_K: float) -> Array:
    """A rough logit of q0, and ln c."""
    return np.array([math.log(1.1 + log_K / 2.5), log_K / 2 + 1.8 + 2.5 * math.log(log_K + 0.2)])


def _parity(K: int, tol: float) -> tuple[Method, Minimum]:
    """q0 = 0 is always stationary, and the least capacity unless a scan of q0 finds a lower one."""
    method = methods.parity_without_overlap(K)
    minimum = least_load(method, np.array([2 * math.log(K) + 2 + 2 * math.log(1 + math.log(K))]), tol)
    if K <= MULTISETS:
        overlapping = methods.parity_product_rule(K)
        scan = [
            np.array([logit, minimum.point[0] + shift]) for logit in range(-2, 3) for shift in (-0.7, 0, 0.7)
        ]
        values = [log_load(overlapping, 0)(point)(point)[0] for point in scan]
        if min(values) < minimum.value:
            return overlapping, least_load(overlapping, scan[int(np.argmin(values))], tol)
    return method, minimum


def _fields(minimum: Minimum) -> dict[str, Any]:
    trial, alpha = trial_at(minimum.point), math.exp(minimum.value)
    ends = (trial_at(minimum.point + side * minimum.point_error) for side in (-1, 1))
    q0_error = max(abs(end.q0 - trial.q0) for end in ends)
    return {
        "alpha": alpha,
        "q0": trial.q0,
        "q1": 1.0,
        "m": 0.0,
        "overlaps": (trial.q0, 1.0),
        "parisi": (trial.c, math.inf),
        "uncertainty": {
            "alpha": alpha * (minimum.error + ROUNDING),
            "q0": q0_error,
            "overlaps": q0_error,
            "parisi": trial.c * math.expm1(minimum.point_error[-1]),
        },
        "residual": minimum.slope,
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
