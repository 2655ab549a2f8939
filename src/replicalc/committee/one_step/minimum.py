"""The least value of a smooth and costly function of one or two logarithms, with its errors.

A general optimiser would spend dozens of values on the finest rule. Newton's method with the curvature of a
coarse rule needs three.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from replicalc.committee.one_step.trial import Array
from replicalc.errors import Unresolved

# The value, followed by changes to it whose root sum of squares estimates its error.
Objective = Callable[[Array], Array]

_LONGEST_STEP = 1.0
_SHORT_STEP = 0.15  # over which the curvature is taken to hold
_MOST_STEPS = 40


@dataclass(frozen=True)
class Minimum:
    """The place and value of a minimum with their errors, and the curvature and last slope seen near it."""

    point: Array
    point_error: Array
    value: float
    rule_error: float  # of the function at that place
    misplacement: float  # what the error of the place adds to the value
    curvature: Array
    slope: float

    @property
    def error(self) -> float:
        """A bound on the error of the value."""
        return self.rule_error + self.misplacement


def least(
    objective_near: Callable[[Array], Objective],
    point: Array,
    difference: float,
    enough: float,
    curvature: Array | None = None,
) -> Minimum:
    """Descend from ``point`` until a step is short and gains less than ``enough``.

    ``objective_near`` gives the function by a rule that suits the neighbourhood of a point.
    """
    objective = objective_near(point)
    for _ in range(_MOST_STEPS):
        centre = objective(point)
        nudges = difference * np.eye(len(point))
        rises = np.array([objective(point + nudge) - centre for nudge in nudges])
        # The slopes come from one-sided differences, corrected by the curvature.
        doubt = difference if curvature is None else 0.25
        if curvature is None:
            curvature = _curvature(objective, point, nudges, centre[0], rises[:, 0])
        slopes = rises / difference
        slopes[:, 0] -= difference * np.diag(curvature) / 2
        bias = doubt * difference * abs(np.diag(curvature))
        # Where the function is concave, as it is towards the symmetric solution, this still leads downhill.
        sizes, axes = np.linalg.eigh(curvature)
        inverse = (axes / np.maximum(abs(sizes), 1e-14)) @ axes.T
        moves = -inverse @ slopes
        step, length = moves[:, 0], float(abs(moves[:, 0]).max())
        gain = float(-step @ slopes[:, 0] / 2)
        if length < _SHORT_STEP and gain < enough and sizes[0] > 0:
            # The curvature may be a coarser rule's. These allow it to be out by half.
            return Minimum(
                point=point + step,
                point_error=2 * np.linalg.norm(moves[:, 1:], axis=1) + length + abs(inverse) @ bias,
                value=centre[0] - gain,
                rule_error=float(np.linalg.norm(centre[1:])),
                misplacement=gain - float(np.sum(moves[:, 1:] * slopes[:, 1:])),
                curvature=curvature,
                slope=float(abs(slopes[:, 0]).max()),
            )
        point = point + step / max(1.0, length / _LONGEST_STEP)
        if length >= _SHORT_STEP or sizes[0] <= 0:
            objective, curvature = objective_near(point), None
    raise Unresolved("the search for the least capacity over q0 and c did not settle")


def _curvature(objective: Objective, point: Array, nudges: Array, centre: float, rises: Array) -> Array:
    """Second differences, which reuse the values at the centre and one nudge on."""
    second = np.diag([objective(point - nudge)[0] - centre for nudge in nudges] + rises)
    if len(point) == 2:
        second[0, 1] = second[1, 0] = objective(point + nudges.sum(axis=0))[0] - centre - rises.sum()
    return second / nudges[0, 0] ** 2
