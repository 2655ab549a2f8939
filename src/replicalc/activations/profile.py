"""An activation as a numerical function: where it is not smooth, how far it reaches, and whether it is valid."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import sympy as sp
from numpy.typing import NDArray
from scipy import optimize, special

from replicalc.activations.covariance import Array
from replicalc.errors import InvalidInput
from replicalc.symbolic.nodes import LogAddExp
from replicalc_derivations.symbols import x

MAX_BREAKS = 8
_FARTHEST = 36  # the Gaussian density underflows soon after
_SAMPLES = np.linspace(-_FARTHEST, _FARTHEST, 14401)
_NEAR, _NEARER = 1e-10, 1e-12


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
    for place in breaks:
        near, nearer = (h * np.max(function(place + np.array([-h, h])) ** 2) for h in (_NEAR, _NEARER))
        if nearer > 0 and not nearer < 0.99 * near:
            raise refuse(
                f"Its variance is infinite, through a pole at x = {place:.6g}. Give a function without it"
            )
    rough_part = sum(_rough_part(function, place) for place in breaks)
    return Profile(function, _numerical(_derivative(g)), breaks, reach, rough_part)


def _largest_term(g: sp.Expr) -> float:
    """The size against which rounding is measured."""
    centre = np.linspace(-1.1, 1.2, 7)
    return max(np.nan_to_num(abs(_numerical(term)(centre))).max() for term in sp.Add.make_args(g))


def _numerical(expr: sp.Expr) -> Callable[[Array], Array]:
    ours = {"Heaviside": np.heaviside, "LogAddExp": np.logaddexp, "Logistic": special.expit}
    plain = sp.lambdify(x, expr, [ours, "scipy", "numpy"])

    def function(at: Array) -> Array:
        with np.errstate(all="ignore"):  # the callers look for what is not finite
            return np.broadcast_to(np.asarray(plain(np.asarray(at)), dtype=float), np.shape(at))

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


def _rough_part(g: Callable[[Array], Array], place: float) -> float:
    """The squared derivative, integrated over a tiny range at a break, from how it scales with that range."""
    near, nearer = (g(place + h * np.array([-2.0, -1.0, 1.0, 2.0])) for h in (_NEAR, _NEARER))
    wide, narrow = (abs(np.diff(each)).max() for each in (near, nearer))
    if narrow <= 1e-13 * abs(nearer).max() or narrow < 1e-15:
        return 0.0
    ratio = (narrow / wide) ** 2 * _NEAR / _NEARER
    if not ratio < 0.99:
        return math.inf
    return 20 * narrow**2 / _NEARER * math.exp(-(place**2) / 2) / (1 - ratio)
