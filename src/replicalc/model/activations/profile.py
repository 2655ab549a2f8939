"""An activation as a numerical function: where it is not smooth, how far it reaches, and whether it is valid."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import sympy as sp

from replicalc.errors import InvalidInput
from replicalc.model.activations.numerical import (
    FARTHEST,
    MAX_BREAKS,
    SAMPLES,
    breaks_of,
    numpy_function,
    smooth_derivative,
)
from replicalc.model.activations.overlap_map import Array
from replicalc.symbolic.precise import evaluate
from replicalc.symbolic.precision import Number, working_digits
from replicalc_derivations.symbols import x

_NEAR, _NEARER = 1e-10, 1e-12
_DIGITS = 100


@dataclass(frozen=True)
class Profile:
    """``g`` is smooth between the ``breaks``, and adds nothing to a Gaussian average beyond ``reach``.

    ``rough_part`` bounds the integral of the squared ``derivative`` right beside the breaks, where no
    quadrature rule sees it. It is infinite at a jump.
    """

    g: Callable[[Array], Array]
    derivative: Callable[[Array], Array]
    breaks: Array
    reach: float
    rough_part: float


def profile_of(g: sp.Expr, name: str) -> Profile:
    """Examine ``g``. Raises `InvalidInput` unless it is real, varies, and has a finite variance."""

    def refuse(cause: str) -> InvalidInput:
        return InvalidInput(f"activation={name!r} is not valid. {cause}.")

    g = g.as_independent(x, as_Add=True)[1]  # a constant changes nothing, but would cost digits
    function = numpy_function(g)
    samples = SAMPLES + math.pi * 1e-4  # off the breaks, where 0/0 does no harm
    values = function(samples)
    if np.isnan(values[abs(samples) < 9]).any():
        missing = samples[np.isnan(values) & (abs(samples) < 9)]
        place = missing[len(missing) // 4]
        raise refuse(f"It has no real value near x = {place:.3g}. Give a function that is defined for all x")
    if np.ptp(np.nan_to_num(values[abs(samples) < 9] / 4)) <= 1e-14 * _largest_term(g):
        raise refuse(
            "It is a constant wherever a Gaussian field falls. Give a function that varies near x = 0"
        )

    with np.errstate(all="ignore"):
        log_share = np.nan_to_num(2 * np.log(abs(values)) - samples**2 / 2, nan=np.inf)
    matters = log_share >= log_share[abs(samples) < 9].max() - 50
    reach = max(10, math.ceil(abs(samples[matters]).max()))
    if reach >= FARTHEST or np.isinf(values).any():
        raise refuse(
            "Its variance is infinite, or beyond the range of floating point. Give a function that grows more "
            "slowly than exp(x^2/5)"
        )

    if (breaks := breaks_of(g, reach)) is None:
        raise refuse(f"It has more than {MAX_BREAKS} kinks, jumps or steps. Give a function with fewer")
    # Right beside a break, floating point could fake a jump or a pole, as in (exp(x) - 1) / x.
    rough_part = 0.0
    for place in breaks:
        with working_digits(_DIGITS) as mp:
            near, nearer = (
                [evaluate(mp, g, {x: mp.mpf(place) + k * h}) for k in (-2, -1, 1, 2)]
                for h in (_NEAR, _NEARER)
            )
            if (
                any(nearer)
                and not _NEARER * max(map(abs, nearer)) ** 2 < 0.99 * _NEAR * max(map(abs, near)) ** 2
            ):
                raise refuse(
                    f"Its variance is infinite, through a pole at x = {place:.6g}. Give a function without it"
                )
            rough_part += _rough_part(near, nearer) * math.exp(-(place**2) / 2)
    return Profile(function, _careful(smooth_derivative(g), breaks), breaks, reach, rough_part)


def _largest_term(g: sp.Expr) -> float:
    """The size against which rounding is measured."""
    centre = np.linspace(-1.1, 1.2, 7)
    return max(np.nan_to_num(abs(numpy_function(term)(centre))).max() for term in sp.Add.make_args(g))


def _careful(expr: sp.Expr, breaks: Array) -> Callable[[Array], Array]:
    """``expr`` in floating point, but with more digits close to the breaks."""
    quick = numpy_function(expr)

    def function(at: Array) -> Array:
        values, is_close = quick(at).copy(), (abs(at[:, None] - breaks) < 1e-3).any(axis=1)
        with working_digits(_DIGITS) as mp:
            values[is_close] = [float(evaluate(mp, expr, {x: mp.mpf(each)})) for each in at[is_close]]
        return values

    return function


def _rough_part(near: list[Number], nearer: list[Number]) -> float:
    """The squared derivative, integrated over a tiny range at a break, from how it scales with that range."""
    wide, narrow = (max(abs(a - b) for a, b in itertools.pairwise(each)) for each in (near, nearer))
    if narrow < 1e-30:
        return 0.0
    ratio = (narrow / max(wide, narrow)) ** 2 * _NEAR / _NEARER
    return float(20 * narrow**2 / _NEARER / (1 - ratio)) if ratio < 0.99 else math.inf
