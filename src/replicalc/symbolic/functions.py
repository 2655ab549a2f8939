"""SymPy's rarer functions, written in those that have code."""

from collections.abc import Callable

import sympy as sp
from sympy.codegen import cfunctions, numpy_nodes, scipy_nodes

from replicalc.symbolic.nodes import LogAddExp


def _binomial(n: sp.Expr, k: sp.Expr) -> sp.Expr:
    if k.is_Integer and 0 <= k <= 30:
        return sp.Mul(*(n - j for j in range(k))) / sp.factorial(k)
    return sp.gamma(n + 1) * ReciprocalGamma(k + 1) * ReciprocalGamma(n - k + 1)


class ReciprocalGamma(sp.Function):
    """``1 / gamma(u)``, which has no poles."""

    nargs = 1

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -self * sp.polygamma(0, self.args[0])


class LogAbsGamma(sp.Function):
    """``ln |gamma(u)|``."""

    nargs = 1

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.polygamma(0, self.args[0])


class GammaSign(sp.Function):
    """The sign of ``gamma(u)``, which changes only at its poles."""

    nargs = 1

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.S.Zero


def _log_of_gammas(product: sp.Expr) -> sp.Expr:
    """The logarithm of a binomial or the like. Its derivative would lose digits as a quotient of two huge numbers."""
    logarithms, rest = [], []
    for factor in sp.Mul.make_args(product):
        base, power = factor.as_base_exp()
        if isinstance(base, sp.gamma | ReciprocalGamma) and power.is_Integer:
            logarithms.append((power if isinstance(base, sp.gamma) else -power) * LogAbsGamma(*base.args))
            factor = GammaSign(*base.args) ** abs(power)
        rest.append(factor)
    return sp.Add(*logarithms, sp.log(sp.Mul(*rest)))


def in_sympy(expr: sp.Expr) -> sp.Expr:
    """``expr`` without the functions of this module."""
    expr = expr.replace(ReciprocalGamma, lambda u: 1 / sp.gamma(u))
    expr = expr.replace(GammaSign, lambda u: sp.sign(sp.gamma(u)))
    return expr.replace(LogAbsGamma, lambda u: sp.log(abs(sp.gamma(u))))


def _harmonic(n: sp.Expr, order: sp.Expr = sp.S.One) -> sp.Expr:
    return sp.polygamma(0, n + 1) + sp.EulerGamma if order == 1 else sp.zeta(order) - sp.zeta(order, n + 1)


_IN_OTHERS: dict[type, Callable[..., sp.Expr]] = {
    sp.sech: lambda u: 1 / sp.cosh(u),
    sp.csch: lambda u: 1 / sp.sinh(u),
    sp.coth: lambda u: 1 / sp.tanh(u),
    sp.sec: lambda u: 1 / sp.cos(u),
    sp.csc: lambda u: 1 / sp.sin(u),
    sp.cot: lambda u: sp.cos(u) / sp.sin(u),
    sp.acot: lambda u: sp.Piecewise((-sp.atan2(1, -u), u < 0), (sp.atan2(1, u), True)),
    sp.asec: lambda u: sp.acos(1 / u),
    sp.acsc: lambda u: sp.asin(1 / u),
    sp.acoth: lambda u: sp.atanh(1 / u),
    sp.asech: lambda u: sp.acosh(1 / u),
    sp.acsch: lambda u: sp.asinh(1 / u),
    sp.sinc: lambda u: sp.Piecewise((sp.sin(u) / u, sp.Ne(u, 0)), (1, True)),
    sp.factorial: lambda u: sp.gamma(u + 1),
    sp.binomial: _binomial,
    sp.beta: lambda a, b=None: (
        sp.gamma(a) * sp.gamma(a if b is None else b) * ReciprocalGamma(a + (a if b is None else b))
    ),
    sp.RisingFactorial: lambda u, k: sp.gamma(u + k) * ReciprocalGamma(u),
    sp.FallingFactorial: lambda u, k: sp.gamma(u + 1) * ReciprocalGamma(u - k + 1),
    sp.harmonic: _harmonic,
    sp.erf2: lambda u, v: sp.erf(v) - sp.erf(u),
    sp.li: lambda u: sp.Ei(sp.log(u)),
    sp.Li: lambda u: sp.Ei(sp.log(u)) - sp.Ei(sp.log(2)),
    sp.jn: lambda n, u: sp.sqrt(sp.pi / (2 * u)) * sp.besselj(n + sp.S.Half, u),
    sp.yn: lambda n, u: sp.sqrt(sp.pi / (2 * u)) * sp.bessely(n + sp.S.Half, u),
    sp.ceiling: lambda u: -sp.floor(-u),
    sp.frac: lambda u: u - sp.floor(u),
    sp.Mod: lambda u, v: u - v * sp.floor(u / v),
    sp.KroneckerDelta: lambda u, v, *_: sp.Piecewise((0, sp.Ne(u, v)), (1, True)),
    sp.conjugate: lambda u: u,
    sp.re: lambda u: u,
    cfunctions.log2: lambda u: sp.log(u) / sp.log(2),
    cfunctions.log10: lambda u: sp.log(u) / sp.log(10),
    cfunctions.exp2: lambda u: 2**u,
    cfunctions.Sqrt: sp.sqrt,
    cfunctions.hypot: lambda u, v: sp.sqrt(u**2 + v**2),
    numpy_nodes.logaddexp: LogAddExp,
    scipy_nodes.cosm1: lambda u: -2 * sp.sin(u / 2) ** 2,
}


def in_known_functions(expr: sp.Expr) -> sp.Expr:
    """``expr`` with no rare function, and with whole powers and halves that were typed as floats made exact."""
    if expr.is_Atom:
        return expr
    parts = tuple(map(in_known_functions, expr.args))
    if expr.func in _IN_OTHERS:
        return _IN_OTHERS[expr.func](*parts)
    if isinstance(expr, sp.log) and parts[0].has(sp.gamma, ReciprocalGamma):
        return _log_of_gammas(parts[0])
    if expr.is_Pow and expr.exp.is_Float and abs(expr.exp) < 100 and float(2 * expr.exp).is_integer():
        return parts[0] ** sp.Rational(expr.exp)
    return expr if parts == expr.args else expr.func(*parts)
