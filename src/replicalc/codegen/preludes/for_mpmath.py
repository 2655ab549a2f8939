"""Special functions and Gaussian averages in mpmath, at the caller's precision."""

import functools
import itertools
import numbers
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ParamSpec, TypeAlias

from mpmath import mp
from mpmath.calculus.quadrature import GaussLegendre

Number: TypeAlias = Any  # an mpmath.mpf; as an argument, also an integer, a float or decimal text
Integrands: TypeAlias = Callable[[Number], tuple[Number, ...]]
_Arguments = ParamSpec("_Arguments")

_GUARD_DIGITS = 30
_LEGENDRE = GaussLegendre(mp)


def guarded(function: Callable[_Arguments, Any]) -> Callable[_Arguments, Any]:
    """Run ``function`` with guard digits, and round its result to the caller's precision."""

    @functools.wraps(function)
    def rounded(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Any:
        with mp.extradps(_GUARD_DIGITS):
            result = function(*args, **kwargs)
        return tuple(map(mp.mpf, result)) if isinstance(result, tuple) else mp.mpf(result)

    return rounded


def as_float(value: Number) -> Number:
    """``value`` as an mpmath number."""
    return mp.convert(value)


def constant(digits: str) -> Number:
    """A number that keeps all its ``digits``, whatever the precision at import."""
    return mp.mpf(digits, dps=len(digits) + 5)


def log_of_K(K: Number, log_K: Number) -> Number:
    """ln K from whichever of the two is given."""
    if (K is None) == (log_K is None):
        raise TypeError("Give either K or log_K, and not both.")
    if K is not None and not as_float(K) >= 1:
        raise ValueError(f"K={K} is not valid. Give a number from 1 up.")
    return as_float(log_K) if K is None else mp.log(as_float(K))


def check_terms(terms: int, available: int) -> None:
    """Refuse a number of terms that the expansion does not have."""
    if isinstance(terms, bool) or not isinstance(terms, numbers.Integral) or not 1 <= terms <= available:
        raise ValueError(f"terms={terms!r} is not valid. Give a whole number from 1 to {available}.")


def _is_far(u: Number) -> bool:
    """Whether a short continued fraction gives the tail at ``u``."""
    return bool(u > 0 and u * u > 4 * mp.prec)


def H(u: Number) -> Number:
    """The Gaussian tail: the chance that a standard normal exceeds ``u``."""
    if _is_far(-u):
        return mp.one
    with mp.extraprec(10 + 2 * max(mp.mag(u), 0)):
        return mp.npdf(u) / hazard(u) if _is_far(u) else mp.erfc(u / mp.sqrt(2)) / 2


def log_H(u: Number) -> Number:
    """ln H(u)."""
    if _is_far(u):
        return -u * u / 2 - mp.log(hazard(u) * mp.sqrt(2 * mp.pi))
    return mp.log(H(u)) if u > 0 else mp.log1p(-H(-u))


def hazard(u: Number) -> Number:
    """R(u), the Gaussian density over its tail H(u)."""
    return u + hazard_excess(u) if _is_far(u) else mp.npdf(u) / H(u)


def hazard_excess(u: Number) -> Number:
    """R(u) - u, from Laplace's continued fraction where the difference cancels."""
    if not _is_far(u):
        with mp.extraprec(30):
            return hazard(u) - u
    # Level k of the fraction gains a factor u^2 / k.
    depth, bits = 1, 0
    while bits < mp.prec:
        depth += 1
        bits += 2 * mp.mag(u) - 2 - depth.bit_length()
    excess = mp.zero
    for level in range(depth, 0, -1):
        excess = level / (u + excess)
    return excess


def log_add_exp(a: Number, b: Number) -> Number:
    """ln(exp(a) + exp(b))."""
    return max(a, b) + mp.log1p(mp.exp(-abs(a - b)))


def _quadrature_digits() -> int:
    """The accuracy that a rule aims at: the caller's digits, and a few more."""
    return max(mp.dps - _GUARD_DIGITS, 15) + 8


def _weighted_sums(integrands: Integrands, rule: Iterable[tuple[Number, Number]]) -> list[Number]:
    rows = []
    for x, length in rule:
        weight = length * mp.npdf(x)
        rows.append([weight * value for value in integrands(x)])
    return [mp.fsum(column) for column in zip(*rows, strict=True)]


def average(integrands: Integrands, slopes: Sequence[Number]) -> list[Number]:
    """The means of ``integrands(x)`` over a standard normal x, for functions of ``slope * x``."""
    digits = _quadrature_digits()
    scale = 1 / max([mp.one, *map(abs, slopes)])
    step = mp.mpf(1.7) / digits
    count = int(mp.asinh(mp.sqrt(5 * digits + 20) / scale) / step) + 1
    mapped = (index * step for index in range(-count, count + 1))
    return _weighted_sums(integrands, ((scale * mp.sinh(t), step * scale * mp.cosh(t)) for t in mapped))


def panel_average(integrands: Integrands, layers: Sequence[tuple[Number, Number]]) -> list[Number]:
    """Like `average`, for functions of ``slope * x + offset``, which may have a kink where that is zero."""
    digits = _quadrature_digits()
    # A layer pulls the weight of the integrand towards itself, but no further than this.
    pull = max(min(abs(offset / slope), abs(offset * slope)) if slope else 0 for slope, offset in layers)
    reach = int(mp.sqrt(5 * digits + 20) + min(pull, 100)) + 1
    edges = {mp.mpf(edge) for edge in range(-reach, reach + 1)}
    for slope, offset in layers:
        if slope:
            halvings = range(5 + max(mp.mag(slope), 0))
            edges |= {-offset / slope + mp.ldexp(side, -level) for side in (-1, 0, 1) for level in halvings}
    nodes = _LEGENDRE.get_nodes(-1, 1, (digits // 3).bit_length() + 1, mp.prec)
    panels = itertools.pairwise(sorted(edge for edge in edges if abs(edge) <= reach))
    return _weighted_sums(
        integrands, ((a + (b - a) * (1 + t) / 2, (b - a) * w / 2) for a, b in panels for t, w in nodes)
    )
