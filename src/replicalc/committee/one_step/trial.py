"""A trial q0 and c, and what one unit contributes there."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from replicalc_generated import one_step

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Trial:
    """The overlap q0 between blocks with its complement, and the logarithm of c = m / (1 - q1)."""

    q0: float
    one_minus_q0: float
    log_c: float

    @property
    def c(self) -> float:
        return math.exp(self.log_c)

    @property
    def steepness(self) -> float:
        """A unit's mean vote changes sign over a range of x of the inverse of this."""
        return math.sqrt(self.q0 / self.one_minus_q0)


def trial_at(point: Array) -> Trial:
    """The trial at the logit of q0 and ln c; or at q0 = 0, for ln c alone."""
    logit = point[0] if len(point) == 2 else -math.inf
    return Trial(float(special.expit(logit)), float(special.expit(-logit)), float(point[-1]))


# E ln Z at a trial, followed by any number of changes to it. Their root sum of squares estimates its error.
MeanLogZ = Callable[[Trial], Array]


def wrong_side(trial: Trial, x: Array, t: Array) -> tuple[Array, Array, Array]:
    """For t < 0, the logarithms of a field's chance to lie below t, its density at t, and its mean weight above t."""
    h, spread = math.sqrt(trial.q0) * x, trial.one_minus_q0
    below, density, _ = one_step.field_law(h, t, spread)
    positive = one_step.field_law(h, 0.0, spread)[2]
    from_t, from_zero = (one_step.log_weighted_tail(h, edge, spread, trial.c) for edge in (t, 0.0))
    # The sum is at least as large as each of its terms, so the difference loses nothing.
    top = np.maximum(positive, from_t)
    above = top + np.log(np.exp(positive - top) + np.exp(from_t - top) - np.exp(from_zero - top))
    return below, density, above


def log_sum(logs: Array, factors: Array | float = 1.0) -> Array:
    """The logarithm of the sum of ``factors * exp(logs)`` along the last axis."""
    top = logs.max(axis=-1, keepdims=True)
    return top[..., 0] + np.log((factors * np.exp(logs - top)).sum(axis=-1))
