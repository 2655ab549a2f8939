"""A minimum with its errors, from finer and finer resolutions."""

from dataclasses import dataclass, replace

import numpy as np

from replicalc.averages.chain.tables import Array
from replicalc.errors import Unresolved
from replicalc.parisi.functional import Point, Trial
from replicalc.solve.broken.descent import Quadratic, descend

_FINEST = 7


@dataclass(frozen=True)
class Estimate:
    """The least value of the functional and where it lies, each with a bound on its absolute error.

    ``point`` is the last evaluation beside it. ``is_extrapolated`` marks a limit of infinitely many steps.
    """

    value: float
    error: float
    trial: Trial
    depth_errors: Array
    size_errors: Array
    point: Point
    is_extrapolated: bool = False

    def is_within(self, tol: float) -> bool:
        """Whether the value, each 1 - q and each size have this relative accuracy."""
        sizes = self.size_errors / np.maximum(self.trial.sizes, 1.0)
        return self.has_value_within(tol) and max(*self.depth_errors, *sizes) <= tol

    def has_value_within(self, tol: float) -> bool:
        return self.error <= tol * (1.0 if self.point.functional.at_capacity else max(abs(self.value), 1.0))


def refined(least: Quadratic, tol: float) -> Estimate:
    """Refine until the accuracy is ``tol``, or rounding takes over. Two grades gain about two digits."""
    functional = least.point.functional
    while True:
        functional = replace(functional, grade=functional.grade + 2)
        coarse, least = least, descend(functional(least.minimum()[1]), 0.0, min(1e-4, tol**0.5 / 10))
        if least.is_degenerate:
            raise Unresolved("a minimum with broken symmetry vanishes at a finer resolution")
        estimate = compared(least, coarse)
        if estimate.is_within(tol) or functional.grade >= _FINEST:
            return estimate


def compared(fine: Quadratic, coarse: Quadratic) -> Estimate:
    """The finer of two minima. Its error is put at twice that of the coarser."""
    (value, trial), (coarse_value, coarse_trial), (error, errors) = (
        fine.minimum(),
        coarse.minimum(),
        fine.errors(),
    )
    changes = np.abs([trial.depths - coarse_trial.depths, np.log(trial.sizes / coarse_trial.sizes)])
    # The error of the coarser may pass through 0 for one quantity, but not for all at once.
    depth_errors, size_errors = errors.reshape(-1, 2).T + 2 * changes + changes.max() / 20
    error += 2 * abs(value - coarse_value) + fine.point.noise / 10
    return Estimate(value, error, trial, depth_errors, trial.sizes * size_errors, fine.point)
