"""The one quadrature in mpmath: panels that are halved until each meets the tolerance.

It imports nothing of ours, since the generated mpmath package holds a copy of this file.
"""

from collections.abc import Callable, Iterable, Set
from typing import Any, TypeAlias

Context: TypeAlias = Any  # an mpmath.MPContext
Number: TypeAlias = Any  # one of its numbers

_HALVINGS = 10


class Singular(ArithmeticError):
    """A panel that no halving resolves. Its integral may or may not have come out finite."""

    is_finite = True


def over_panels(
    mp: Context,
    f: Callable[[Number], Number],
    panels: Iterable[tuple[Number, Number]],
    singular: Set[Number],
    size: Number,
    digits: int,
) -> tuple[Number, Number]:
    """The integral of ``f`` and its estimated error, which aims at ``digits`` digits of ``size``.

    ``f`` is smooth within each panel, but for the ends that are in ``singular``.
    """
    tolerance = mp.mpf(10) ** -digits
    value = error = mp.zero
    waiting = [(a, b, 0) for a, b in panels]
    while waiting:
        a, b, halvings = waiting.pop()
        part, part_error = _panel(mp, f, a, b, size, digits, "gauss-legendre")
        if not part_error <= tolerance and singular & {a, b}:  # slower, but it takes a singular end
            part, part_error = _panel(mp, f, a, b, size, digits, "tanh-sinh")
        if part_error <= tolerance:
            value, error = value + part, error + part_error + tolerance / 1000
        elif halvings < _HALVINGS and mp.isfinite(part) and mp.isfinite(b - a):
            waiting += [(a, (a + b) / 2, halvings + 1), ((a + b) / 2, b, halvings + 1)]
        else:
            failure = Singular(
                f"it is singular, or changes too quickly, from {mp.nstr(a, 6)} to {mp.nstr(b, 6)}"
            )
            failure.is_finite = bool(mp.isfinite(part))
            raise failure
    return value * size, error * size


def _panel(
    mp: Context, f: Callable[[Number], Number], a: Number, b: Number, size: Number, digits: int, method: str
) -> tuple[Number, Number]:
    """The integral from a to b and its error, in units of ``size``, since mpmath's tolerance is absolute."""
    precision = mp.prec

    def mapped(t: Number) -> Number:
        with mp.workprec(max(precision, mp.prec)):
            if mp.isfinite(b - a):
                point, stretch = (a + (b - a) * t if t < 0.5 else b - (b - a) * (1 - t)), b - a
            else:
                end = b if mp.isfinite(b) else a
                point, stretch = end / t, abs(end) / t**2
            return mp.zero if point in (a, b) else f(point) * stretch / size

    is_gauss = method == "gauss-legendre"
    # A singular end such as 1/sqrt(x) has weight at distances that need twice the digits.
    with mp.workdps(digits + 3 if is_gauss else 2 * digits):
        degree = (4 if digits < 35 else 5) if is_gauss else digits.bit_length() + 1
        return mp.quad(mapped, [0, 1], method=method, error=True, maxdegree=degree)
