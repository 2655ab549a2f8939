"""The capacity with full breaking where Q'(1) is infinite, as for sign units.

In the units of the recursion the innermost eigenvalue is 1/Q'(1) = 0, where every staircase gives an infinite
load. So it is kept at a small cut-off. The load rises to its limit like a power of the cut-off, and its derivative
at two cut-offs gives that power and the part that is missing.
"""

import math
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from replicalc.errors import Unresolved
from replicalc.model.activations.overlap_map import FULL_RANGE, Array, Covariance
from replicalc.parisi.functional import Point
from replicalc.solve.broken.ascent import descend
from replicalc.solve.broken.estimates import Estimate

_JOINT = 24.0  # the logit from which a series is continued
_WIDER = 100.0


def cut_off(tol: float) -> float:
    """At a jump the missing part is about the root of the cut-off."""
    return min(max((tol / 100) ** 2, 1e-16), 1e-8)


def without_cut_off(estimate: Estimate) -> Estimate:
    """The estimate with the missing part added, to its value and to its error."""
    point = cast(Point, estimate.point)
    functional = point.functional
    wider = replace(functional, innermost=_WIDER * functional.innermost, grade=0)
    rate, wider_rate = (
        -point.by_innermost(),
        -cast(Point, descend(wider(point.trial), 1e-9).point).by_innermost(),
    )
    power = math.log(wider_rate / rate, _WIDER)
    if power < 0.1 or point.trial.depths[-1] > functional.depth_range[1] - 2:
        raise Unresolved("Q'(q) diverges too slowly at q = 1 for the limit of full breaking to be taken")
    return replace(estimate, value=estimate.value + rate / power, error=estimate.error + rate / power)


def continued(covariance: Covariance) -> Covariance:
    """The map, with 1 - Q continued as a power of 1 - q if it is steep and known only so close to q = 1."""
    if covariance.limits[1] >= FULL_RANGE[1] or math.isfinite(covariance.slope_at_one):
        return covariance
    logits = np.array([_JOINT - 4, _JOINT])
    rests = expit(-logits)
    _, complements, slopes, _ = covariance.values(expit(logits), rests)
    earlier, power = rests * slopes / complements
    drift = abs(power - earlier) + float(covariance.error(_JOINT))

    def values(q: ArrayLike, one_minus_q: ArrayLike) -> tuple[Array, ...]:
        rest = np.asarray(one_minus_q)
        v = complements[1] * (rest / rests[1]) ** power
        beyond = 1 - v, v, power * v / rest, power * (1 - power) * v / rest**2
        return tuple(np.where(rest < rests[1], beyond, covariance.values(q, one_minus_q)))

    def error(logit: ArrayLike) -> Array:
        return covariance.error(np.minimum(logit, _JOINT)) + drift * np.maximum(
            np.subtract(logit, _JOINT), 0.0
        )

    return replace(covariance, values=values, error=error, limits=(covariance.limits[0], FULL_RANGE[1]))
