"""Newton's method for a few equations, carrying along the quantities that depend on their solution."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from replicalc.averages.votes.interface import Array

_DIFFERENCE = 1e-5  # the unknowns are logarithms, so one step suits them all
_LONGEST_STEP = 2.0
_MAX_ITERATIONS = 20


@dataclass(frozen=True)
class Iterate:
    """Where the iteration ended. ``values`` holds the residuals, then the dependent quantities.

    The last step is applied to ``point`` but not evaluated: ``correction`` is its linear effect on the values.
    """

    point: Array
    values: Array
    correction: Array
    jacobian: Array
    converged: bool


def differences(function: Callable[[Array], Array], point: Array, values: Array) -> Array:
    """The Jacobian of a function that has these values at this point."""
    nudged = point + _DIFFERENCE * np.eye(len(point))
    return np.array([function(each) - values for each in nudged]).T / _DIFFERENCE


def newton(
    function: Callable[[Array], Array],
    start: Array,
    allowed: Callable[[Array], Array],
    jacobian: Array | None = None,
) -> Iterate:
    """Solve the first ``len(start)`` components of ``function``, until a step changes none by more than allowed.

    The Jacobian comes from differences, is kept up by Broyden's updates, and is renewed when progress stalls.
    """
    count, point, values = len(start), start, function(start)
    stalls = 0
    for _ in range(_MAX_ITERATIONS):
        fresh = jacobian is None
        if jacobian is None:
            jacobian = differences(function, point, values)
        inverse = np.linalg.pinv(jacobian[:count])
        step = -inverse @ values[:count]
        correction, distance = jacobian @ step, np.linalg.norm(step)
        correction[:count] = -values[:count]
        step /= max(1.0, np.abs(step).max() / _LONGEST_STEP)
        result = Iterate(
            point + step, values, correction, jacobian, bool(np.all(abs(correction) <= allowed(values)))
        )
        if result.converged:
            break

        # Progress is judged by the next step's length: near a capacity, one residual is far flatter than the other.
        for _ in range(5 if fresh else 1):
            trial = function(point + step)
            if (left := np.linalg.norm(inverse @ trial[:count])) < distance:
                break
            step /= 2
        stalls += fresh and bool(left > distance - np.linalg.norm(step) / 4)
        if stalls > 2 or (fresh and left >= distance):
            break  # rounding rules the residual, or no root is near
        update = np.outer(trial - values - jacobian @ step, step) / (step @ step)
        jacobian = jacobian + update if left < distance / 2 else None
        if left < distance:
            point, values = point + step, trial
    return result
