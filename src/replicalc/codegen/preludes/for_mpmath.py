"""Special functions and Gaussian averages in mpmath, at the caller's precision.

All threads share mpmath's global precision, so it is only read. Each thread works in its own context.
"""

import functools
import itertools
import numbers
import threading
import types
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeAlias

import mpmath

from replicalc.symbolic.panels import over_panels

Number: TypeAlias = Any  # an mpmath.mpf; as an argument, also an integer, a float or decimal text
Integrands: TypeAlias = Callable[[Number], tuple[Number, ...]]
_Arguments = ParamSpec("_Arguments")

_GUARD_DIGITS = 30


class _Contexts(threading.local):
    """This thread's own context during a `guarded` call, and otherwise mpmath's global one."""

    def __init__(self) -> None:
        self.own, self.current = mpmath.MPContext(), mpmath.mp

    def __getattr__(self, name: str) -> Any:
        return getattr(self.current, name)


mp = _Contexts()


def guarded(function: Callable[_Arguments, Any]) -> Callable[_Arguments, Any]:
    """Run ``function`` with guard digits, and round its result to the caller's precision."""

    @functools.wraps(function)
    def rounded(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Any:
        if mp.current is mp.own:
            return _in_own_context(function)(*args, **kwargs)
        mp.own.prec = mpmath.mp.prec
        mp.own.dps += _GUARD_DIGITS
        mp.current = mp.own
        try:
            result = _in_own_context(function)(*args, **kwargs)
        finally:
            mp.current = mpmath.mp
        return (
            type(result)(map(mpmath.mpf, result)) if isinstance(result, tuple | list) else mpmath.mpf(result)
        )

    return rounded


def _in_own_context(function: Any) -> Callable[..., Any]:
    """``function`` with its module's ``mp`` and constants moved into this thread's context."""
    if function.__globals__ is globals():
        return function
    constants = {
        name: mp.convert(each) for name, each in function.__globals__.items() if type(each) is mpmath.mpf
    }
    names = {**function.__globals__, **constants, "mp": mp.own}
    copy = types.FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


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


@guarded
def H(u: Number) -> Number:
    """The Gaussian tail: the chance that a standard normal exceeds ``u``."""
    u = as_float(u)
    if _is_far(-u):
        return mp.one
    with mp.extraprec(10 + 2 * max(mp.mag(u), 0)):
        return mp.npdf(u) / hazard(u) if _is_far(u) else mp.erfc(u / mp.sqrt(2)) / 2


@guarded
def log_H(u: Number) -> Number:
    """ln H(u)."""
    u = as_float(u)
    if _is_far(u):
        return -u * u / 2 - mp.log(hazard(u) * mp.sqrt(2 * mp.pi))
    return mp.log(H(u)) if u > 0 else mp.log1p(-H(-u))


@guarded
def hazard(u: Number) -> Number:
    """R(u), the Gaussian density over its tail H(u)."""
    u = as_float(u)
    return u + hazard_excess(u) if _is_far(u) else mp.npdf(u) / H(u)


@guarded
def hazard_excess(u: Number) -> Number:
    """R(u) - u, from Laplace's continued fraction where the difference cancels."""
    u = as_float(u)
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


@guarded
def log_add_exp(a: Number, b: Number) -> Number:
    """ln(exp(a) + exp(b))."""
    a, b = as_float(a), as_float(b)
    return max(a, b) + mp.log1p(mp.exp(-abs(a - b)))


def scaled_i0(u: Number) -> Number:
    """The Bessel function I_0(u), times exp(-|u|)."""
    return mp.besseli(0, u) * mp.exp(-abs(u))


def scaled_i1(u: Number) -> Number:
    """The same for I_1."""
    return mp.besseli(1, u) * mp.exp(-abs(u))


def cases(u: Number, above: Number, below: Number) -> Number:
    """``above`` where u > 0, and ``below`` elsewhere."""
    return above if u > 0 else below


def average(integrands: Integrands, slopes: Sequence[Number]) -> list[Number]:
    """The means of ``integrands(x)`` over a standard normal x, for functions of ``slope * x``."""
    return panel_average(integrands, [(slope, 0) for slope in slopes])


@guarded
def panel_average(integrands: Integrands, layers: Sequence[tuple[Number, Number]]) -> list[Number]:
    """Like `average`, for functions of ``slope * x + offset``, which may have a kink where that is zero.

    Raises `ArithmeticError` if a mean cannot be had to the caller's digits.
    """
    digits = max(mp.dps - _GUARD_DIGITS, 15) + 6
    steepness: dict[Number, Number] = {}  # by the centre of each layer
    for slope, offset in (map(as_float, layer) for layer in layers):
        if slope:
            steepness[-offset / slope] = max(abs(slope), steepness.get(-offset / slope, 0))
    # A layer pulls the weight of the integrand towards itself, but no further than this.
    pull = max((abs(centre) * min(slope, 1) ** 2 for centre, slope in steepness.items()), default=0)
    reach = 4 * int((mp.sqrt(5 * digits + 20) + min(pull, 100)) / 4 + 1)
    edges = {mp.mpf(edge) for edge in range(-reach, reach + 1, 4)}
    for centre, slope in steepness.items():
        distances = [mp.ldexp(1, -level) for level in range(mp.mag(slope))]
        edges |= {centre, *(centre + side * each for each in distances for side in (-1, 1))}
    panels = list(itertools.pairwise(sorted(edge for edge in edges if abs(edge) <= reach)))

    @functools.cache
    def weighted(x: Number) -> list[Number]:
        density = mp.npdf(x)
        return [density * value for value in integrands(x)]

    def mean(index: int) -> Number:
        size = mp.fsum(abs(weighted(a + (b - a) / 2)[index]) * (b - a) for a, b in panels)
        return over_panels(mp.own, lambda x: weighted(x)[index], panels, set(steepness), size or 1, digits)[0]

    return [mean(index) for index in range(len(weighted(sum(panels[0]) / 2)))]
