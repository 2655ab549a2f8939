"""An expression in x as a NumPy function, and the places where it is not smooth."""

import functools
import itertools
from collections.abc import Callable

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike, NDArray
from scipy import optimize, special

from replicalc.model.activations.overlap_map import Array
from replicalc.scaled import Scaled, add, multiply
from replicalc.symbolic.nodes import LogAddExp, Logistic
from replicalc_derivations.symbols import x

MAX_BREAKS = 8
FARTHEST = 36  # the Gaussian density underflows soon after
SAMPLES = np.linspace(-FARTHEST, FARTHEST, 14401)
_MODULES = [
    {"Heaviside": np.heaviside, "LogAddExp": np.logaddexp, "Logistic": special.expit},
    "scipy",
    "numpy",
]


def numpy_function(expr: sp.Expr) -> Callable[[Array], Array]:
    """``expr``, an expression in x, as a function of arrays. It is NaN where it has no real value.

    Parts of it may leave the range of doubles, as in log(cosh(100 x)).
    """
    plain = sp.lambdify(x, expr, _MODULES)

    def function(at: Array) -> Array:
        at, troubles = np.asarray(at, dtype=float), []
        with np.errstate(all="ignore", over="call", call=lambda *report: troubles.append(report)):
            values = _real(plain(at))
        if troubles or not np.isfinite(values).all():
            with np.errstate(all="ignore"):  # the callers look for what is not finite
                number = _scaled(expr, at)
                values = _real(np.sign(number.mantissa) * np.exp(number.log_size()))
                values = np.where(np.isfinite(direct := _real(number.value)), direct, values)
        return np.broadcast_to(values, at.shape)

    return function


def _real(values: ArrayLike) -> Array:
    values = np.asarray(values)
    if np.iscomplexobj(values):
        values = np.where(values.imag == 0, values.real, np.nan)
    return values.astype(float, copy=False)


def _scaled(expr: sp.Expr, at: Array) -> Scaled:
    """``expr`` with an exponent of its own. Slower, so it serves only where plain doubles fail."""
    if expr.is_Add or expr.is_Mul:
        return (add if expr.is_Add else multiply)([_scaled(each, at) for each in expr.args])
    if expr.is_Pow and expr.exp.is_number:
        return _scaled(expr.base, at).power(float(expr.exp))
    if isinstance(expr, sp.log):
        return Scaled(_scaled(expr.args[0], at).log())
    if isinstance(expr, sp.Abs):
        number = _scaled(expr.args[0], at)
        return Scaled(abs(number.mantissa), number.scale)
    if isinstance(expr, sp.exp | sp.cosh | sp.sinh | sp.erfc | Logistic):
        z = _scaled(expr.args[0], at).value
        if isinstance(expr, sp.cosh | sp.sinh):
            less = np.expm1(-2 * abs(z)) / 2
            return Scaled(1 + less if isinstance(expr, sp.cosh) else -np.sign(z) * less, abs(z))
        if isinstance(expr, sp.erfc):
            return Scaled(np.float64(2), special.log_ndtr(-np.sqrt(2) * z))
        return Scaled(np.float64(1), z if isinstance(expr, sp.exp) else special.log_expit(z))
    function, parts = _of_parts(expr)
    return Scaled(_real(function(at, *(_scaled(each, at).value for each in parts))))


@functools.lru_cache(maxsize=256)
def _of_parts(expr: sp.Expr) -> tuple[Callable[..., Array], list[sp.Expr]]:
    """``expr`` as a NumPy function of x and of the values of its arguments, and those arguments."""
    if isinstance(expr, sp.Piecewise):
        parts = [value for value, _ in expr.args]
        conditions = sp.lambdify(x, [condition for _, condition in expr.args], _MODULES)
        return lambda at, *values: np.select(
            np.broadcast_arrays(*conditions(at), at > 0)[:-1], values, np.nan
        ), parts
    parts = list(expr.args)
    names = [sp.Dummy(real=True) for _ in parts]
    return sp.lambdify([x, *names], expr.func(*names) if parts else expr, _MODULES), parts


def smooth_derivative(g: sp.Expr) -> sp.Expr:
    """The derivative between the breaks."""
    g = g.replace(sp.Abs, lambda z: z * sp.sign(z))
    steps = {node: sp.Dummy(real=True) for node in g.atoms(sp.sign, sp.Heaviside)}
    return g.xreplace(steps).diff(x).xreplace({name: node for node, name in steps.items()})


def breaks_of(g: sp.Expr) -> Array:
    """The sorted places, for |x| < 36, where ``g`` may have a kink, a jump, a pole or a steep step.

    They are 0 and the zeros of all that a function or a root acts on. Of each such argument only the
    ``2 * MAX_BREAKS`` zeros nearest to 0 are found, so refuse a result that is longer than `MAX_BREAKS`.
    """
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
    function = numpy_function(expr)
    signs = np.sign(function(SAMPLES))
    crossings = _central(signs[:-1] * signs[1:] < 0)
    zeros = [optimize.bisect(function, *SAMPLES[k : k + 2], xtol=1e-17, disp=False) for k in crossings]
    exact = np.flatnonzero((signs[1:-1] == 0) & (signs[:-2] != 0) & (signs[2:] != 0)) + 1
    zeros += list(SAMPLES[exact])

    # A zero that is only touched, or two that lie between neighbouring samples, show as a dip.
    sizes = abs(function(SAMPLES))
    middle, sides = sizes[1:-1], np.array([sizes[:-2], sizes[2:]])
    dips = (middle > 0) & (middle <= sides.min(0)) & (middle < sides.max(0) / 2) & (signs[:-2] == signs[2:])
    for k in _central(dips):
        slope, ends = numpy_function(smooth_derivative(expr)), SAMPLES[[k, k + 2]]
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
    return sorted(map(int, np.flatnonzero(marked)), key=lambda k: abs(SAMPLES[k]))[: 2 * MAX_BREAKS]
