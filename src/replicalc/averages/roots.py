"""Roots of one equation, found by bracketing first."""

import math
from collections.abc import Callable
from functools import cache

from scipy import optimize


def falling_root(
    function: Callable[[float], float],
    guess: float,
    limits: tuple[float, float],
    xtol: float,
    max_step: float = math.inf,
) -> float:
    """Where ``function`` falls through zero, searching from ``guess``.

    If the sign does not change within ``limits``, the limit at which the search ended is returned: callers
    that need a root must check for it.
    """
    function = cache(function)
    x = min(max(guess, limits[0]), limits[1])
    direction = 1 if function(x) > 0 else -1
    step = min(abs(function(x)), 4.0)
    while function(x) != 0:
        ahead = min(max(x + direction * min(max(step, xtol), max_step), limits[0]), limits[1])
        if ahead == x:
            break
        if function(ahead) * direction <= 0:
            return float(optimize.brentq(function, x, ahead, xtol=xtol, rtol=4 * math.ulp(1.0)))
        # Aim a little past the secant's root, so that the next point closes the bracket.
        fall, travelled = abs(function(x)) - abs(function(ahead)), abs(ahead - x)
        step = (
            min(1.1 * travelled * abs(function(ahead)) / fall, 8 * travelled) if fall > 0 else 2 * travelled
        )
        x = ahead
    return x
