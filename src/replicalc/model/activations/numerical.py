"""An expression in x as a NumPy function, and the places where it is not smooth."""

import functools
from collections.abc import Callable

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike
from scipy import special

from replicalc.errors import DerivationError
from replicalc.model.activations.overlap_map import Array
from replicalc.scaled import Scaled, add, multiply
from replicalc.symbolic.nodes import Logistic
from replicalc.symbolic.precise import zeros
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


def breaks_of(g: sp.Expr, reach: float = FARTHEST, most: int = MAX_BREAKS) -> Array | None:
    """0, and the places within ``reach`` where ``g`` may have a kink, a jump, a pole or a steep step.

    They are sorted. None if there are more than ``most``.
    """
    try:
        found = np.unique([0.0, *zeros(g, x, {}, reach)])
    except DerivationError:
        return None
    found = found[np.diff(found, prepend=-np.inf) > 1e-13]
    return found if len(found) <= most else None
