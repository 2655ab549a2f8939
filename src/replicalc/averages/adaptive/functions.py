"""SciPy's functions on balls. The error of a result is what the function changes by over the ball, plus SciPy's own."""

import functools
import math
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from replicalc.averages.adaptive.balls import (
    NOT_REAL,
    UNIT_ROUNDOFF,
    Ball,
    ball,
    in_doubles,
    multiply,
    select,
)

_ELEMENTARY = 6 * UNIT_ROUNDOFF
_TINY = 1e-150
_PRIVATE = threading.local()  # mpmath's own precision is shared by all threads
_LONGEST_SUM = 1e4  # SciPy's Hurwitz zeta takes a term for each unit of a negative argument
WAVES = ("sin", "cos", "jv", "yv", "ci")
_WHOLE = ("floor", "gammasgn")  # their values are exact


class Function(NamedTuple):
    """A function of doubles, and what bounds its error.

    Attributes
    ----------
    domain
        Of the last argument.
    width
        Of the widest ball around the last argument over which the function changes most at the ends.
    accuracy
        SciPy's relative error, both in the result and in the last argument. Tests compare it with mpmath.
    envelope
        Where the ball is wider, or SciPy gives up: a value, and how far the function strays from it further out.
    has_simple_zero
        Whether it is a multiple of its argument near 0, and so has a value where that underflows.
    """

    of_doubles: Callable[..., Any]
    domain: tuple[float, float] = (-math.inf, math.inf)
    width: Callable[[Any], Any] = lambda u: math.inf
    accuracy: float = 4e-14
    has_simple_zero: bool = False
    envelope: Callable[..., tuple[Any, Any]] = lambda *arguments: (0.0, math.inf)


def _wavy(u: Any) -> Any:
    return 0.1 / (1 + np.sqrt(np.abs(u)))


def _to_pole(u: Any) -> Any:
    return np.where(u > 0, u, np.abs(u - np.rint(u))) / 4


def _towards(limit: float) -> Callable[[Any], tuple[Any, Any]]:
    return lambda u: (limit * np.sign(u), 2 / np.abs(u) + _ELEMENTARY * limit)


def _waning(order: Any, u: Any) -> tuple[Any, Any]:
    """Of the Bessel functions J and Y, well past their first zeros."""
    return 0.0, np.where(u > 10 * (1 + order**2), u**-0.5, np.inf)


def _leading(factor: float) -> Callable[[Any, Any], tuple[Any, Any]]:
    """Of the scaled Bessel functions I and K, which SciPy has only up to 1e9."""

    def envelope(order: Any, u: Any) -> tuple[Any, Any]:
        value, share = factor / np.sqrt(u), (1 + order**2) / u
        return value, np.where(share < 1e-4, value * (share + 1e-12), np.inf)

    return envelope


def _odd(function: Callable[..., Any], *domain: float, **more: Any) -> Function:
    return Function(
        function, (domain[0], domain[1]) if domain else (-math.inf, math.inf), has_simple_zero=True, **more
    )


_POSITIVE = (0.0, math.inf)
FUNCTIONS = {
    **{
        each.__name__: _odd(each, accuracy=0.0)
        for each in (np.expm1, np.sinh, np.tanh, np.arctan, np.arcsinh)
    },
    **{each.__name__: _odd(each, -1, 1, accuracy=0.0) for each in (np.arcsin, np.arctanh)},
    "sin": _odd(np.sin, width=lambda u: 0.5, accuracy=0.0, envelope=lambda u: (0.0, 1.0)),
    "cos": Function(np.cos, width=lambda u: 0.5, accuracy=0.0, envelope=lambda u: (0.0, 1.0)),
    "log1p": _odd(np.log1p, -1, math.inf, accuracy=0.0),
    "arccos": Function(np.arccos, (-1, 1), accuracy=0.0),
    "arccosh": Function(np.arccosh, (1, math.inf), accuracy=0.0),
    "floor": Function(np.floor, accuracy=0.0),
    "erf": _odd(special.erf, accuracy=4e-16),
    "softplus": Function(special.softplus, accuracy=2e-16),
    "erfcx": Function(special.erfcx, accuracy=2e-15),
    "erfinv": _odd(special.erfinv, -1, 1, accuracy=1e-15),
    "erfcinv": Function(special.erfcinv, (0, 2), accuracy=1e-15),
    "dawsn": _odd(special.dawsn),
    "gamma": Function(special.gamma, width=_to_pole, accuracy=2e-15),
    "gammaln": Function(special.gammaln, width=_to_pole, accuracy=2e-15),
    "gammasgn": Function(special.gammasgn, width=_to_pole, accuracy=0.0),
    "psi": Function(special.psi, width=_to_pole, accuracy=2e-15),
    "gammainc": Function(special.gammainc, _POSITIVE),
    "gammaincc": Function(special.gammaincc, _POSITIVE),
    "betainc": Function(special.betainc, (0, 1)),
    "zeta": Function(special.zeta, width=lambda u: np.where(u > 0, np.abs(u - 1) / 4, 0.1)),
    "hurwitz": Function(lambda s, u: special.zeta(s, np.where(u > -_LONGEST_SUM, u, np.nan)), width=_to_pole),
    "lambertw": _odd(lambda u: special.lambertw(u, 0, 1e-15).real, -1 / math.e, math.inf),
    "lambertw_lower": Function(lambda u: special.lambertw(u, -1, 1e-15).real, (-1 / math.e, 0)),
    "i0e": Function(special.i0e, accuracy=1e-15),
    "i1e": _odd(special.i1e, accuracy=2e-15),
    "k0e": Function(special.k0e, _POSITIVE, accuracy=2e-15),
    "k1e": Function(special.k1e, _POSITIVE, accuracy=2e-15),
    "ive": Function(special.ive, _POSITIVE, envelope=_leading((2 * math.pi) ** -0.5)),
    "kve": Function(special.kve, _POSITIVE, envelope=_leading((math.pi / 2) ** 0.5)),
    "jv": Function(special.jv, _POSITIVE, lambda u: 0.1, envelope=_waning),
    "yv": Function(special.yv, _POSITIVE, lambda u: np.minimum(u / 4, 0.1), envelope=_waning),
    **{f"airy{k}": Function(lambda u, k=k: special.airy(u)[k], width=_wavy) for k in range(4)},
    **{f"airye{k}": Function(lambda u, k=k: special.airye(u)[k], _POSITIVE) for k in range(4)},
    "expi": Function(special.expi, width=lambda u: np.abs(u) / 4),
    "expn": Function(special.expn, _POSITIVE),
    "si": _odd(lambda u: special.sici(u)[0], width=lambda u: 0.1, envelope=_towards(math.pi / 2)),
    "ci": Function(lambda u: special.sici(u)[1], _POSITIVE, lambda u: 0.1, envelope=_towards(0.0)),
    "shi": _odd(lambda u: special.shichi(u)[0]),
    "chi": Function(lambda u: special.shichi(u)[1], _POSITIVE),
    **{
        f"fresnel{k}": Function(
            lambda u, k=k: special.fresnel(u)[k],
            width=lambda u: 0.1 / (1 + np.abs(u)),
            envelope=_towards(0.5),
        )
        for k in range(2)
    },
    "ellipkm1": Function(special.ellipkm1, _POSITIVE),
    "ellipe": Function(special.ellipe, (-math.inf, 1)),
    "ellipkinc": Function(special.ellipkinc, (-math.inf, 1)),
    "ellipeinc": Function(special.ellipeinc, (-math.inf, 1)),
    "spence": Function(special.spence, _POSITIVE),
}


@functools.cache
def _from_mpmath(name: str, count: str = "0") -> Function:
    """One number at a time, and so slowly. A hypergeometric function has ``count`` upper parameters."""
    import mpmath  # here, so that a written module needs it only for these functions

    def one(*arguments: float) -> float:
        if not max(map(abs, arguments)) < _LONGEST_SUM or math.isnan(sum(arguments)):
            return math.nan
        mp = _PRIVATE.__dict__.get("mp") or _PRIVATE.__dict__.setdefault("mp", mpmath.MPContext())
        *given, last = arguments
        parts, earlier = (given[: int(count)], given[int(count) :]) if name == "hyper" else given, math.nan
        for digits in (18, 36, 100, 300):  # mpmath does not always notice that its terms cancel
            try:
                with mp.workdps(digits):
                    value = getattr(mp, name)(*parts, last)
            except (ArithmeticError, ValueError, NotImplementedError, mp.NoConvergence):
                break
            if abs(value - earlier) <= 1e-15 * abs(value):
                return float(mp.re(value)) if abs(mp.im(value)) <= 1e-18 * abs(value) else math.nan
            earlier = value
        return math.nan

    return Function(np.vectorize(one, [float]), width=lambda u: 1e-6 * np.abs(u), accuracy=UNIT_ROUNDOFF)


def call(name: str, arguments: Sequence[Ball]) -> Ball:
    """One of `FUNCTIONS`, or "mpmath" and a name. Where it has no finite value within the domain, nothing is known."""
    f, (low, high), width, accuracy, has_simple_zero, envelope = FUNCTIONS.get(name) or _from_mpmath(
        *name.split()[1:]
    )
    *leading, (u, error) = map(in_doubles, arguments)
    others, finite = [value for value, _ in leading], np.clip(u, -1.7e308, 1.7e308)
    is_outside = (
        (u + error < low) | (u - error > high) | np.isnan(u + sum(0.0 * each.mid for each in arguments))
    )
    reach = _at_least_an_ulp(finite, error + accuracy * np.abs(finite))
    value = f(*others, np.clip(u, low, high))
    change = np.maximum(
        *(np.abs(f(*others, np.clip(finite + side * reach, low, high)) - value) for side in (-1, 1))
    )
    for index, (other, off) in enumerate(leading):
        if np.any(off):
            off = _at_least_an_ulp(other, off)
            moved = (f(*others[:index], other + side * off, *others[index + 1 :], u) for side in (-1, 1))
            change = change + np.where(
                off < 0.01, np.maximum(*(np.abs(each - value) for each in moved)), np.inf
            )
    radius = 1.01 * change + (accuracy + _ELEMENTARY) * np.abs(value) * (name not in _WHOLE)
    if accuracy:  # the result may have underflowed, unless its argument is exactly 0
        radius = radius + 1e-290 * ((np.abs(value) < 1e-290) & ((u != 0) | (error != 0)))
    is_known = np.isfinite(value + radius) & (reach <= width(u))
    if not is_known.all():
        centre, spread = envelope(*others, np.sign(u) * np.fmax(np.abs(finite) - reach, 0.0))
        spread = spread + np.abs(centre) * np.fmin(reach / np.fmax(np.abs(finite), 1.0), 1.0)
        value, radius = np.where(is_known, value, centre), np.where(is_known, radius, spread)
    # What is not known may be a division by 0, which no bounded function mends.
    result = ball(
        value,
        np.where(functools.reduce(np.logical_and, (each.is_known for each in arguments)), radius, np.inf),
    )
    if has_simple_zero and (is_tiny := np.abs(u) + error < _TINY).any():
        slope = ball(f(_TINY) / np.float64(_TINY), accuracy + _ELEMENTARY)
        result = select(is_tiny, multiply(arguments[-1], slope), result)
    return select(is_outside, NOT_REAL, result)


def _at_least_an_ulp(u: Any, error: Any) -> Any:
    """So that the ends of a ball are other doubles than its middle."""
    return np.where(error > 0, error + 2 * UNIT_ROUNDOFF * np.abs(u), 0.0)
