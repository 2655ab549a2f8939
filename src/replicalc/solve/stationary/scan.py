"""The roots of one equation in one unknown, roughly: from its signs on a grid, or from a bracket around a guess."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from replicalc.solve.stationary.system import Table

# Takes an array. Is NaN where the equation has no value, or rounding decides its sign.
Equation = Callable[[Table], Table]

_MOST_CELLS = 64  # that are divided at once


class SignChange(NamedTuple):
    """A cell in which the equation changes sign, and where it seems to."""

    low: float
    high: float
    root: float
    is_rising: bool


class Turn(NamedTuple):
    """The vertex of a parabola through three neighbouring values."""

    place: float
    height: float
    is_peak: bool


def scan(
    equation: Equation, grid: Table, parts: int, rounds: int, known: Table | None = None
) -> tuple[Table, Table]:
    """The places at which the equation has a value, and those values.

    A cell of the ``grid`` that may hide roots is divided into ``parts``, up to ``rounds`` times over. Two roots within
    a cell show as a dip, and three as a change of sign at which the equation is far from straight. The values
    on the grid may be ``known``.
    """
    places, values, fresh = np.empty(0), np.empty(0), grid
    for _ in range(rounds + 1):
        found = known if known is not None and fresh is grid else equation(fresh)
        if (is_known := np.isfinite(found)).any() or fresh is grid:
            places, values = np.append(places, fresh[is_known]), np.append(values, found[is_known])
        else:
            break
        order = np.argsort(places)
        places, values = places[order], values[order]
        cells = _doubtful_cells(places, values, parts)[:_MOST_CELLS]
        if not cells.size:
            break
        fresh = (places[cells, None] + np.diff(places)[cells, None] * np.arange(1, parts) / parts).ravel()
    return places, values


def _doubtful_cells(places: Table, values: Table, parts: int) -> NDArray[np.intp]:
    if len(places) < 3:
        return np.empty(0, dtype=int)
    sizes, widths = np.abs(values), np.diff(places)
    changes = (values[:-1] > 0) != (values[1:] > 0)
    middle, left, right = sizes[1:-1], sizes[:-2], sizes[2:]
    share = widths[:-1] / (widths[:-1] + widths[1:])
    dips = (middle <= np.minimum(left, right)) & (middle < np.maximum(left, right) / 3)
    dips |= (middle < left ** (1 - share) * right**share / 2) & (parts > 2)  # on the flank of a steep power
    dips &= ~changes[:-1] & ~changes[1:]
    is_doubtful = np.zeros(len(widths), dtype=bool)
    is_doubtful[:-1] = dips
    is_doubtful[1:] |= dips
    if parts > 2 and changes.any():
        slopes = np.diff(values) / widths
        is_bent = np.abs(np.diff(slopes)) > np.minimum(np.abs(slopes[:-1]), np.abs(slopes[1:]))
        is_bent &= changes[:-1] | changes[1:]
        is_doubtful[:-1] |= is_bent
        is_doubtful[1:] |= is_bent
    return np.flatnonzero(is_doubtful & (widths > 1e-11 * np.maximum(np.abs(places[1:]), 1e-3)))


def sign_changes(places: Table, values: Table) -> list[SignChange]:
    """Each change of sign in a scan, in rising order."""
    found = []
    for cell in np.flatnonzero((values[:-1] > 0) != (values[1:] > 0)).tolist():
        (low, high), (left, right) = places[cell : cell + 2].tolist(), values[cell : cell + 2].tolist()
        root, near = low + (high - low) * left / (left - right), slice(max(cell - 3, 0), cell + 5)
        heights = values[near].tolist()
        if heights == sorted(
            set(heights), reverse=left > 0
        ):  # it can be inverted, and a polynomial saves a step
            closer = sum(
                place * math.prod([other / (other - height) for other in heights if other != height])
                for place, height in zip(places[near].tolist(), heights, strict=True)
            )
            root = closer if abs(closer - root) < (high - low) / 4 and low <= closer <= high else root
        found.append(SignChange(low, high, root, right > 0))
    return found


def turns(places: Table, values: Table, noise: Table | float = 0.0) -> list[Turn]:
    """The peaks and troughs of a scan that stand out from its ``noise``."""
    left, right = values[1:-1] - values[:-2], values[1:-1] - values[2:]
    is_clear = np.maximum(np.abs(left), np.abs(right)) > np.broadcast_to(noise, values.shape)[1:-1]
    found = []
    for k in np.flatnonzero((np.sign(left) * np.sign(right) > 0) & is_clear).tolist():
        bend, slope, height = np.polyfit(places[k : k + 3] - places[k + 1], values[k : k + 3], 2).tolist()
        found.append(Turn(places[k + 1] - slope / bend / 2, height - slope**2 / bend / 4, bend < 0))
    return found


def root_between(function: Callable[[float], float], low: float, high: float, xtol: float) -> float:
    """Where ``function`` changes sign between two places at which its signs differ."""
    return float(optimize.brentq(function, low, high, xtol=xtol, rtol=4 * math.ulp(1.0)))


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
            return root_between(function, x, ahead, xtol)
        # Aim a little past the secant's root, so that the next point closes the bracket.
        fall, travelled = abs(function(x)) - abs(function(ahead)), abs(ahead - x)
        step = (
            min(1.1 * travelled * abs(function(ahead)) / fall, 8 * travelled) if fall > 0 else 2 * travelled
        )
        x = ahead
    return x
