"""The overlap map Q2(q) as the solvers need it: its values, its range and its error."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

CLOSED_FORM = "closed form"

# The range of ln(q / (1-q)) in which a closed form neither overflows nor underflows.
FULL_RANGE = (-690.0, 230.0)
ROUNDING = 2e-14


@dataclass(frozen=True, eq=False)
class Covariance:
    """The normalised covariance Q2(q) of one activation.

    Attributes
    ----------
    name
        Text that gives this activation again.
    method
        How Q2 was found.
    values
        Takes q and 1 - q; returns Q2, 1 - Q2, and the first two derivatives of Q2 in q.
    error
        Takes ln(q / (1-q)), within ``limits``; returns a bound on the relative error of those values.
    slope_at_one, slope_error
        The derivative of Q2 at q = 1, which may be infinite, and a bound on its relative error.
    starts_flat
        Whether the derivative vanishes at q = 0, as for an even activation. Then q = 0 is a saddle point.
    """

    name: str
    method: str
    values: Callable[[ArrayLike, ArrayLike], tuple[Array, ...]]
    slope_at_one: float
    slope_error: float = ROUNDING
    error: Callable[[ArrayLike], Array] = lambda logit: np.full(np.shape(logit), ROUNDING)
    limits: tuple[float, float] = FULL_RANGE
    starts_flat: bool = False
