"""An activation as a numerical function: where it is not smooth, how far it reaches, and whether it is valid."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import sympy as sp
from mpmath import mp
from numpy.typing import NDArray
from scipy import optimize, special

from replicalc.activations.covariance import Array
from replicalc.codegen.preludes import for_mpmath
from replicalc.codegen.preludes.for_mpmath import Number
from replicalc.errors import InvalidInput
from replicalc.symbolic.nodes import LogAddExp
from replicalc_derivations.symbols import x

MAX_BREAKS = 8
_FARTHEST = 36  # the Gaussian density underflows soon after
_SAMPLES = np.linspace(-_FARTHEST, _FARTHEST, 14401)
_NEAR, _NEARER = 1e-10, 1e-12
_DIGITS = 100

IN_MPMATH = [
    {
        "H": for_mpmath.H,
        "Heaviside": lambda z, at_zero=0.5: (1 + mp.sign(z)) / 2,
        "LogAddExp": for_mpmath.log_add_exp,
        "Logistic": mp.sigmoid,
    },
    "mpmath",
]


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
    function, breaks = _numerical(g), _breaks(g)
    samples = _SAMPLES + math.pi * 1e-4  # off the breaks, where 0/0 does no harm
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
    if reach >= _FARTHEST or np.isinf(values).any():
        raise refuse(
            "Its variance is infinite, or beyond the range of floating point. Give a function that grows more "
            "slowly than exp(x^2/5)"
        )

    breaks = breaks[abs(breaks) < reach]
    if len(breaks) > MAX_BREAKS:
        raise refuse(f"It has more than {MAX_BREAKS} kinks, jumps or steps. Give a function with fewer")
    # Right beside a break, floating point could fake a jump or a pole, as in (exp(x) - 1) / x.
    precise, rough_part = _precise(g), 0.0
    for place in breaks:
        with mp.workdps(_DIGITS):
            near, nearer = (
                [precise(mp.mpf(place) + k * h) for k in (-2, -1, 1, 2)] for h in (_NEAR, _NEARER)
            )
            if (
                any(nearer)
                and not _NEARER * max(map(abs, nearer)) ** 2 < 0.99 * _NEAR * max(map(abs, near)) ** 2
            ):
                raise refuse(
                    f"Its variance is infinite, through a pole at x = {place:.6g}. Give a function without it"
                )
            rough_part += _rough_part(near, nearer) * math.exp(-(place**2) / 2)
    return Profile(function, _careful(_derivative(g), breaks), breaks, reach, rough_part)


def _largest_term(g: sp.Expr) -> float:
    """The size against which rounding is measured."""
    centre = np.linspace(-1.1, 1.2, 7)
    return max(np.nan_to_num(abs(_numerical(term)(centre))).max() for term in sp.Add.make_args(g))


def _numerical(expr: sp.Expr) -> Callable[[Array], Array]:
    ours = {"Heaviside": np.heaviside, "LogAddExp": np.logaddexp, "Logistic": special.expit}
    plain = sp.lambdify(x, expr, [ours, "scipy", "numpy"])

    def function(at: Array) -> Array:
        with np.errstate(all="ignore"):  # the callers look for what is not finite
            values = np.asarray(plain(np.asarray(at)))
        if np.iscomplexobj(values):
            values = np.where(values.imag == 0, values.real, np.nan)
        return np.broadcast_to(values.astype(float, copy=False), np.shape(at))

    return function


def _precise(expr: sp.Expr) -> Callable[[Number], Number]:
    """``expr`` in mpmath. As in `_numerical`, it is NaN where it has no real value."""
    plain = sp.lambdify(x, expr, IN_MPMATH)

    def function(at: Number) -> Number:
        try:
            return mp.mpf(plain(at))
        except (TypeError, ValueError, ArithmeticError):
            return mp.nan

    return function


def _careful(expr: sp.Expr, breaks: Array) -> Callable[[Array], Array]:
    """``expr`` in floating point, but with more digits close to the breaks."""
    quick, precise = _numerical(expr), _precise(expr)

    def function(at: Array) -> Array:
        values, is_close = quick(at).copy(), (abs(at[:, None] - breaks) < 1e-3).any(axis=1)
        with mp.workdps(_DIGITS):
            values[is_close] = [float(precise(mp.mpf(each))) for each in at[is_close]]
        return values

    return function


def _derivative(g: sp.Expr) -> sp.Expr:
    """The derivative between the breaks."""
    g = g.replace(sp.Abs, lambda z: z * sp.sign(z))
    steps = {node: sp.Dummy(real=True) for node in g.atoms(sp.sign, sp.Heaviside)}
    return g.xreplace(steps).diff(x).xreplace({name: node for node, name in steps.items()})


def _breaks(g: sp.Expr) -> Array:
    """The zeros of all that a function or a root acts on: every kink, jump, pole and steep step is at one."""
    watched = {x}
    for node in sp.preorder_traversal(g):
        if isinstance(node, sp.Max | sp.Min | LogAddExp | sp.Rel):
            watched |= {a - b for a, b in itertools.combinations(node.args, 2)}
        elif isinstance(node, sp.Function) and not isinstance(node, sp.Piecewise | sp.sin | sp.cos):
            watched.add(node.args[0])
        elif node.is_Pow and not (node.exp.is_Integer and node.exp > 0):
            watched.add(node.base)
    zeros = np.sort([zero for expr in watched if expr.has(x) for zero in _zeros(expr)])
    return zeros[np.diff(zeros, prepend=-np.inf) > 1e-13]


def _zeros(expr: sp.Expr) -> list[float]:
    function = _numerical(expr)
    signs = np.sign(function(_SAMPLES))
    crossings = _central(signs[:-1] * signs[1:] < 0)
    zeros = [optimize.bisect(function, *_SAMPLES[k : k + 2], xtol=1e-17, disp=False) for k in crossings]
    exact = np.flatnonzero((signs[1:-1] == 0) & (signs[:-2] != 0) & (signs[2:] != 0)) + 1
    zeros += list(_SAMPLES[exact])

    # A zero that is only touched, or two that lie between neighbouring samples, show as a dip.
    sizes = abs(function(_SAMPLES))
    middle, sides = sizes[1:-1], np.array([sizes[:-2], sizes[2:]])
    dips = (middle > 0) & (middle <= sides.min(0)) & (middle < sides.max(0) / 2) & (signs[:-2] == signs[2:])
    for k in _central(dips):
        slope, ends = _numerical(_derivative(expr)), _SAMPLES[[k, k + 2]]
        if np.prod(np.sign(slope(ends))) < 0:
            turn = optimize.bisect(slope, *ends, xtol=1e-17, disp=False)
            is_pair = function(turn) * signs[k] < 0
            zeros += (
                [optimize.bisect(function, turn, end, xtol=1e-17, disp=False) for end in ends]
                if is_pair
                else [turn]
            )
    return zeros


def _central(marked: NDArray[np.bool_]) -> list[int]:
    """The marked samples that are nearest to x = 0: enough to see that there are too many."""
    return sorted(map(int, np.flatnonzero(marked)), key=lambda k: abs(_SAMPLES[k]))[: 2 * MAX_BREAKS]


def _rough_part(near: list[Number], nearer: list[Number]) -> float:
    """The squared derivative, integrated over a tiny range at a break, from how it scales with that range."""
    wide, narrow = (max(abs(a - b) for a, b in itertools.pairwise(each)) for each in (near, nearer))
    if narrow < 1e-30:
        return 0.0
    ratio = (narrow / max(wide, narrow)) ** 2 * _NEAR / _NEARER
    return float(20 * narrow**2 / _NEARER / (1 - ratio)) if ratio < 0.99 else math.inf
