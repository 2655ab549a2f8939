"""The table from SymPy's functions to SciPy's. One that may overflow is its scaled form times an exponential."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy.codegen.cfunctions import expm1, log1p

from replicalc.errors import DerivationError
from replicalc.symbolic import nodes
from replicalc.symbolic.calculus import Magnitude
from replicalc.symbolic.functions import GammaSign, LogAbsGamma, ReciprocalGamma
from replicalc.symbolic.shorthands import LogCosh


class ScaledI(sp.Function):
    """``besseli(n, u) exp(-|u|)``."""


class ScaledK(sp.Function):
    """``besselk(n, u) exp(u)``."""


class Wiring:
    """The operations of a circuit so far. Equal ones are made once."""

    def __init__(self) -> None:
        self.operations: dict[tuple[str, tuple[int, ...], Any], Wire] = {}

    def add(self, name: str, *operands: "Wire", data: Any = None, known: Any = None) -> "Wire":
        operation = (name, tuple(each.position for each in operands), data)
        return self.operations.setdefault(operation, Wire(self, len(self.operations), known))

    def number(self, value: Any) -> "Wire":
        """A wire as it is, and a real number of any size as a mid, a radius and an exponent."""
        if isinstance(value, Wire):
            return value
        number = sp.S(value)
        if number is sp.nan or not number.is_finite or number.is_zero:
            data = (
                (math.nan, 0.0, 0.0) if number is sp.nan else (0.0, 0.0 if number.is_zero else math.inf, 0.0)
            )
            return self.add("number", data=data, known=number)
        sign, mantissa, exponent, bits = number.evalf(40)._mpf_
        is_exact = bits <= 53 and (
            number.is_Float
            or (number.is_Rational and number.q.bit_count() == 1 and abs(number.p).bit_length() <= 130)
        )
        mid = (-1) ** sign * int(mantissa) / 2**bits
        return self.add(
            "number", data=(mid, 0.0 if is_exact else 2.0**-54, float(exponent + bits)), known=number
        )


@dataclass(frozen=True, eq=False)
class Wire:
    """The result of an operation. It is ``known`` if it is a plain number."""

    wiring: Wiring
    position: int
    known: Any = None

    def then(self, name: str, *others: Any, data: Any = None) -> "Wire":
        return self.wiring.add(name, self, *map(self.wiring.number, others), data=data)

    def __add__(self, other: Any) -> "Wire":
        return self.then("add", other)

    def __mul__(self, other: Any) -> "Wire":
        return self.then("multiply", other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Wire":
        return self * -1

    def __sub__(self, other: Any) -> "Wire":
        return self + -other

    def __rsub__(self, other: Any) -> "Wire":
        return -self + other

    def __pow__(self, n: int) -> "Wire":
        return self if n == 1 else self.then("whole_power", data=n)

    def __truediv__(self, other: "Wire") -> "Wire":
        return self * other**-1

    def __abs__(self) -> "Wire":
        return self.then("absolute")


def cases(u: Wire, above: Any, below: Any) -> Wire:
    """``above`` where u > 0, and ``below`` elsewhere."""
    return u.then("cases", above, below)


def _scipy(name: str) -> Callable[..., Wire]:
    """The function of this name in `replicalc.averages.adaptive.functions`."""
    return lambda first, *others: first.then("call", *others, data=name)


def in_mpmath(name: str) -> Callable[..., Wire]:
    """A function that SciPy lacks, or has only with errors that nobody has bounded."""
    return _scipy(f"mpmath {name}")


def _exp(u: Wire) -> Wire:
    return u.then("exponential")


def _log(u: Wire) -> Wire:
    return u.then("logarithm")


def _within(size: Any, name: str, beyond: Callable[[Wire], Wire]) -> Callable[[Wire], Wire]:
    """SciPy's function up to this size of its argument."""
    return lambda u: cases(size - abs(u), _scipy(name)(u), beyond(u))


_log1p = _within(0.53125, "log1p", lambda u: _log(1 + u))
_gamma = _within(160.25, "gamma", lambda u: _scipy("gammasgn")(u) * _exp(_scipy("gammaln")(u)))
_ROOT_HALF, _HALF = sp.sqrt(sp.S.Half), sp.S.Half


def _log_of_one_and(gap: Wire) -> Wire:
    """ln(1 + exp(-gap)). The first form needs no digits of the gap, and the second cannot underflow."""
    return (600 - gap).then("either", _scipy("softplus")(-gap), _log1p(_exp(-gap)))


def _small_erfc(u: Wire) -> Wire:
    """erfc(|u|)."""
    return _scipy("erfcx")(abs(u)) * _exp(-(u**2))


def _erfc(u: Wire) -> Wire:
    return cases(u, _small_erfc(u), 2 - _small_erfc(u))


def _log_tail(u: Wire) -> Wire:
    small = _small_erfc(u * _ROOT_HALF) * _HALF
    return cases(u, _log(small), _log1p(-small))


def _hazard(u: Wire) -> Wire:
    z = u * _ROOT_HALF
    return sp.sqrt(2 / sp.pi) * cases(u, _scipy("erfcx")(abs(z)) ** -1, _exp(-(z**2)) / _erfc(z))


def _angle(y: Wire, x: Wire) -> Wire:
    flat = _scipy("arctan")(y / x) + cases(x, 0, cases(-y, -sp.pi, sp.pi))
    return cases(abs(x) - abs(y), flat, cases(y, sp.pi / 2, -sp.pi / 2) - _scipy("arctan")(x / y))


def _reciprocal_gamma(u: Wire) -> Wire:
    """By the reflection formula on the left, where it is 0 at whole numbers."""
    floor = _scipy("floor")
    nearest = floor(u + 0.4871)  # no round number is then in doubt
    sine = _scipy("sin")((u - nearest) * sp.pi) * (1 - 2 * (nearest - 2 * floor(nearest * _HALF)))
    return cases(u - 0.265625, _gamma(u) ** -1, sine * _gamma(1 - u) * (1 / sp.pi))


def _even_or_odd(name: str, order: Wire, u: Wire) -> Wire:
    """A Bessel function that is real for a negative argument if its order is whole."""
    return _scipy(name)(order, abs(u)) * cases(-u, u.wiring.number(-1).then("power", order), 1)


def _is_whole(order: Wire) -> bool:
    return order.known is not None and order.known.is_Integer and 0 <= order.known <= 100


def _polygamma(order: Wire, u: Wire) -> Wire:
    if not _is_whole(order):
        raise DerivationError("The order of polygamma has to be a whole number from 0 to 100.")
    if not (n := order.known):
        return _scipy("psi")(u)
    return _scipy("hurwitz")(order.wiring.number(n + 1), u) * ((-1) ** (n + 1) * sp.factorial(n))


def _lambert(u: Wire, branch: Wire | None = None) -> Wire:
    if branch is not None and branch.known != -1:
        raise DerivationError("LambertW is real only on its branches 0 and -1.")
    return _scipy("lambertw" if branch is None else "lambertw_lower")(u)


def _polylogarithm(order: Wire, u: Wire) -> Wire:
    if order.known not in (1, 2):
        return in_mpmath("polylog")(order, u)
    return -_log1p(-u) if order.known == 1 else _scipy("spence")(1 - u)


def _airy(k: int) -> Callable[[Wire], Wire]:
    def function(u: Wire) -> Wire:
        growth = u * abs(u).then("square_root") * sp.Rational(2 if k > 1 else -2, 3)
        return cases(u - 1.125, _scipy(f"airye{k}")(u) * _exp(growth), _scipy(f"airy{k}")(u))

    return function


def _far_ei(u: Wire) -> Wire:
    """SciPy has no scaled Ei. Where its own overflows, this term of the asymptotic series is below rounding."""
    return _exp(u) * sum(u ** -(n + 1) * math.factorial(n) for n in range(9))


def _incomplete_beta(a: Wire, b: Wire, low: Wire, high: Wire) -> Wire:
    return _scipy("betainc")(a, b, high) - _scipy("betainc")(a, b, low)


WIRED: dict[type, Callable[..., Wire]] = {
    sp.exp: _exp,
    sp.log: _log,
    sp.Abs: abs,
    Magnitude: abs,
    log1p: _log1p,
    expm1: _within(1.125, "expm1", lambda u: _exp(u) - 1),
    sp.sinh: _within(1.125, "sinh", lambda u: (_exp(u) - _exp(-u)) * _HALF),
    sp.cosh: lambda u: (_exp(u) + _exp(-u)) * _HALF,
    sp.tan: lambda u: _scipy("sin")(u) / _scipy("cos")(u),
    sp.asinh: _within(3e99, "arcsinh", lambda u: cases(u, 1, -1) * _log(2 * abs(u))),
    sp.acosh: _within(3e99, "arccosh", lambda u: _log(2 * u)),
    sp.atan2: _angle,
    **{getattr(sp, f"a{name}"): _scipy(f"arc{name}") for name in ("sin", "cos", "tan", "tanh")},
    **{
        getattr(sp, name): _scipy(name)
        for name in ("sin", "cos", "tanh", "floor", "erf", "erfinv", "erfcinv")
    },
    sp.erfc: _erfc,
    sp.erfi: lambda u: _scipy("dawsn")(u) * _exp(u**2) * (2 / sp.sqrt(sp.pi)),
    nodes.H: lambda u: _erfc(u * _ROOT_HALF) * _HALF,
    nodes.LogH: _log_tail,
    nodes.Hazard: _hazard,
    nodes.HazardExcess: lambda u: _hazard(u) - u,
    nodes.Logistic: lambda u: (1 + _exp(-u)) ** -1,
    nodes.Bose: lambda u: WIRED[expm1](u) ** -1,
    nodes.LogAddExp: lambda a, b: cases(a - b, a, b) + _log_of_one_and(abs(a - b)),
    LogCosh: lambda u: cases(
        20.25 - abs(u),
        _log1p(2 * WIRED[sp.sinh](u * _HALF) ** 2),
        abs(u) - sp.log(2) + _log1p(_exp(-2 * abs(u))),
    ),
    sp.gamma: _gamma,
    ReciprocalGamma: _reciprocal_gamma,
    LogAbsGamma: _scipy("gammaln"),
    GammaSign: _scipy("gammasgn"),
    sp.loggamma: lambda u: cases(u, _scipy("gammaln")(u), sp.nan),
    sp.polygamma: _polygamma,
    sp.lowergamma: lambda a, u: _gamma(a) * _scipy("gammainc")(a, u),
    sp.uppergamma: lambda a, u: _gamma(a) * _scipy("gammaincc")(a, u),
    sp.betainc_regularized: _incomplete_beta,
    sp.betainc: lambda a, b, *ends: _incomplete_beta(a, b, *ends) * _gamma(a) * _gamma(b) / _gamma(a + b),
    sp.zeta: lambda s, *shift: _scipy("hurwitz" if shift else "zeta")(s, *shift),
    sp.polylog: _polylogarithm,
    sp.LambertW: _lambert,
    ScaledI: lambda n, u: _scipy(f"i{n.known}e")(u) if n.known in (0, 1) else _even_or_odd("ive", n, u),
    ScaledK: lambda n, u: _scipy(f"k{n.known}e")(u) if n.known in (0, 1) else _scipy("kve")(n, u),
    sp.besselj: lambda n, u: _even_or_odd("jv", n, u),
    sp.bessely: _scipy("yv"),
    **{each: _airy(k) for k, each in enumerate((sp.airyai, sp.airyaiprime, sp.airybi, sp.airybiprime))},
    sp.Ei: _within(700.25, "expi", _far_ei),
    sp.expint: lambda n, u: (_scipy("expn") if _is_whole(n) else in_mpmath("expint"))(n, u),
    **{getattr(sp, name): _scipy(name.lower()) for name in ("Si", "Ci")},
    sp.Shi: _within(700.25, "shi", lambda u: cases(u, _HALF, -_HALF) * _far_ei(abs(u))),
    sp.Chi: _within(700.25, "chi", lambda u: cases(u, _far_ei(u) * _HALF, sp.nan)),
    sp.fresnels: _scipy("fresnel0"),
    sp.fresnelc: _scipy("fresnel1"),
    sp.elliptic_k: lambda m: _scipy("ellipkm1")(1 - m),
    sp.elliptic_e: lambda *each: _scipy("ellipeinc" if each[1:] else "ellipe")(*each),
    sp.elliptic_f: _scipy("ellipkinc"),
    **{
        getattr(sp, name): in_mpmath(name)
        for name in ("legendre", "hermite", "gegenbauer", "jacobi", "lerchphi")
    },
    sp.laguerre: lambda n, u: in_mpmath("laguerre")(n, n.wiring.number(0), u),
    sp.assoc_laguerre: in_mpmath("laguerre"),
    sp.chebyshevt: in_mpmath("chebyt"),
    sp.chebyshevu: in_mpmath("chebyu"),
    sp.dirichlet_eta: in_mpmath("altzeta"),
    sp.elliptic_pi: in_mpmath("ellippi"),
}
