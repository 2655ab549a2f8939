"""A formula in x in mpmath, where no part overflows: the places that matter, and its values there."""

import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np
import sympy as sp

from replicalc.errors import DerivationError
from replicalc.model.activations.overlap_map import Array
from replicalc.symbolic.features import Kind, arguments
from replicalc.symbolic.nodes import in_tails
from replicalc.symbolic.precise import Known, evaluate, zeros
from replicalc.symbolic.precision import Context, Number, working_digits
from replicalc_derivations.symbols import x

MAX_BREAKS = 8
FARTHEST = 36  # the Gaussian density underflows soon after
NEAR, NEARER = 1e-10, 1e-12  # distances from a break

_WAVES_REACH = 14  # how far a search of the whole line follows a wave
_DIGITS = (40, 160, 640)
_KEPT_BITS = 80
_NEGLIGIBLE = 1e-100
_ROUGH = (sp.Heaviside, sp.sign, sp.Abs, sp.Max, sp.Min, sp.Piecewise)
_GRID = np.arange(-FARTHEST, FARTHEST, 0.75) + math.pi / 8  # off round numbers, where 0/0 may lie
# The smallest number that the text can hold takes over from x^2 before the last of these.
_FAR = [1.1 * 2.0**power for power in (*range(6, 14), 16, 20, 30, 60, 120, 240, 480)]

_with_whole_tails = functools.lru_cache(maxsize=64)(in_tails)


def value_at(g: sp.Expr, place: float, shift: float = 0.0, tries: int = len(_DIGITS)) -> Number | None:
    """``g`` at ``place + shift``, to more digits than a double has. It is NaN where it has no real value.

    None if its terms cancel beyond all the digits that are tried, or a part is too large even for mpmath.
    """
    found = []
    for digits in _DIGITS[:tries]:
        with working_digits(digits) as mp:
            known: Known = {x: mp.mpf(place) + shift}
            value = evaluate(mp, _with_whole_tails(g), known)
            lost, spare = list(_lost_bits(mp, known)), mp.prec - _KEPT_BITS
            if sum(lost) < spare:
                is_beyond = any(isinstance(each, mp.mpf) and abs(each) > 2**1000 for each in known.values())
                return None if is_beyond and not mp.isfinite(value) else value
            found.append(value)
    # A sum that is 0 at every precision, as x + |x| is, may be so exactly.
    if mp.isfinite(value) and sum(filter(math.isfinite, lost)) < spare:
        return value
    return mp.zero if len(found) > 1 and all(abs(each) < _NEGLIGIBLE for each in found[-2:]) else None


def _lost_bits(mp: Context, known: Known) -> Iterator[float]:
    """What cancels in each sum, and in each logarithm of a number near 1."""
    for node, value in known.items():
        if (node.is_Add or isinstance(node, sp.log)) and node.has(x) and mp.isfinite(value):
            largest = max(abs(known[each]) for each in node.args) if node.is_Add else 1
            if abs(value) < largest:
                yield min(mp.mag(largest / value), 1e6) if value else math.inf


@functools.lru_cache(maxsize=64)
def _zeros(g: sp.Expr, reach: float) -> tuple[float, ...] | None:
    try:
        return tuple(zeros(g, x, {}, reach))
    except DerivationError:
        return None


def _distinct(places: list[float]) -> Array:
    found = np.unique([0.0, *places])
    return found[np.diff(found, prepend=-np.inf) > 1e-13]


def breaks_of(g: sp.Expr, reach: float = FARTHEST, most: int = MAX_BREAKS) -> Array | None:
    """0, and the places within ``reach`` where ``g`` may have a kink, a jump, a pole or a steep step.

    They are sorted. None if there are more than ``most``.
    """
    found = None if _waves(g) and reach > _WAVES_REACH else _zeros(g, math.inf)
    if found is None and (found := _zeros(g, reach)) is None:
        return None
    breaks = _distinct([each for each in found if abs(each) < reach])
    return breaks if len(breaks) <= most else None


def all_breaks(g: sp.Expr) -> Array:
    """The same on the whole line, as far as the search gets. A slow wave is followed for one period."""
    slopes = (each.args[0].diff(x) for each in _waves(g))
    periods = [float(2 * sp.pi / abs(each)) for each in slopes if each.is_number and 0 < abs(each) < 1]
    found = _zeros(g, math.inf)
    if found is None or periods:
        found = (*(found or ()), *(_zeros(g, max([FARTHEST, *periods])) or ()))
    if waves := _waves(g):  # they end the search early, for the other parts too
        found = (*found, *(_zeros(g.xreplace(dict.fromkeys(waves, sp.Rational(3, 7))), math.inf) or ()))
    return _distinct(list(found))


def _waves(g: sp.Expr) -> list[sp.Expr]:
    """The sines and cosines that stand inside another function, and so may give breaks without end."""
    return [each.node for each in arguments(g, x) if each.kind is Kind.WAVE and each.inside]


def _between(breaks: Array) -> list[float]:
    """A place on each stretch that the breaks leave."""
    edges = [breaks[0] - 2, *breaks, breaks[-1] + 2]
    return [low + (high - low) * 0.4817 for low, high in itertools.pairwise(edges)]


def smooth_pieces(g: sp.Expr, breaks: Array) -> list[sp.Expr]:
    """What ``g`` is before the first of its breaks, between each two, and after the last."""
    return [_smooth_part(g, each) for each in _between(breaks)]


def _smooth_part(function: sp.Expr, inside: float) -> sp.Expr:
    """``function`` with each kink and step settled as it is at this place."""
    at = {x: sp.Float(inside)}

    def settled(node: sp.Expr) -> sp.Expr:
        if isinstance(node, sp.Piecewise):
            return next((value for value, condition in node.args if condition.xreplace(at)), sp.nan)
        if isinstance(node, sp.Max | sp.Min):
            return (max if isinstance(node, sp.Max) else min)(node.args, key=lambda each: each.evalf(subs=at))
        sign = sp.sign(node.args[0].evalf(subs=at))
        return {sp.Heaviside: (1 + sign) / 2, sp.sign: sign, sp.Abs: sign * node.args[0]}[node.func]

    try:
        return function.replace(lambda node: isinstance(node, _ROUGH), settled)
    except TypeError:  # SymPy's refusal to order numbers that are not real
        return sp.nan


def survey(g: sp.Expr, breaks: Array) -> dict[float, Number]:
    """The values of ``g`` on a grid, between and beside its breaks, and far into both tails, in order of |x|."""
    values = {
        float(each): value_at(g, each, tries=2) for each in (*_GRID, *_between(breaks), *(breaks + 30 * NEAR))
    }
    for each in _between(breaks) if g.has(sp.Abs) else ():
        if _smooth_part(g, each).has(sp.I):  # mpmath gives the size of a number that is not real
            values[float(each)] = math.nan
    for side in (-1, 1):
        for low, high in itertools.pairwise((FARTHEST, *_FAR)):
            values[side * high] = value_at(g, side * high, tries=2)
            if values[side * high] is None:  # as far out as it can be known
                for _ in range(24):
                    middle = math.sqrt(low * high)
                    values[side * middle] = value_at(g, side * middle, tries=1)
                    low, high = (low, middle) if values[side * middle] is None else (middle, high)
                break
    return {place: value for place in sorted(values, key=abs) if (value := values[place]) is not None}


def beside(g: sp.Expr, place: float) -> tuple[list[Number], list[Number]] | None:
    """``g`` at four points around a break, and at four nearer ones. Doubles could fake a jump or a pole there."""
    scale = max(1.0, abs(place) / FARTHEST)
    near, nearer = ([value_at(g, place, k * h * scale) for k in (-2, -1, 1, 2)] for h in (NEAR, NEARER))
    return None if any(each is None for each in (*near, *nearer)) else (near, nearer)


def log_size(value: Number) -> Number:
    """ln |value|, which may itself be beyond the range of doubles."""
    return value.context.log(abs(value))
