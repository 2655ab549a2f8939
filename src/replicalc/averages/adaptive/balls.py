"""Arrays of numbers that neither overflow nor underflow, each with a bound on its error."""

import math
from typing import Any, NamedTuple

import numpy as np

UNIT_ROUNDOFF = 2.0**-53
LN_2 = math.log(2)
_OF_ZERO = -1e305  # the exponent of 0, below any other
_LARGEST_LOGARITHM = 1e300  # any larger one is taken for this
_SMALLEST = 5e-324


class Ball(NamedTuple):
    """(mid ± radius) 2^exponent exp(± drift), where |mid| + radius lies between 1/2 and 1.

    A mid of NaN says that there is no real value, and a radius that is not finite that nothing is known of it. The
    drift keeps the sign and the order of magnitude of an exponential that has no digits left. It is None if all are 0.
    """

    mid: Any
    radius: Any
    exponent: Any
    drift: Any = None

    def at(self, index: Any) -> "Ball":
        return Ball(*(each[index] if np.ndim(each) else each for each in self))

    @property
    def is_known(self) -> Any:
        return (self.radius < np.inf) & (self.mid == self.mid)

    @property
    def sign(self) -> Any:
        """0 if the ball holds 0."""
        return np.where(np.abs(self.mid) > self.radius, np.sign(self.mid), 0.0)


def ball(mid: Any, radius: Any = 0.0, exponent: Any = 0.0, drift: Any = None) -> Ball:
    """A ball from parts of any size."""
    if drift is not None:
        is_small = ~(drift > 0.01)
        radius = radius + np.where(is_small, 1.01 * drift * (np.abs(mid) + radius), 0.0)
        drift = None if is_small.all() else np.where(is_small, 0.0, drift)
    size = np.abs(mid) + radius
    shift = np.frexp(size)[1]
    exponent = np.where(size == 0, _OF_ZERO, np.fmax(exponent + shift, _OF_ZERO / 2))
    return Ball(np.ldexp(mid, -shift), np.ldexp(radius, -shift), exponent, drift)


UNKNOWN = Ball(np.float64(0.0), np.float64(np.inf), np.float64(0.0))
NOT_REAL = Ball(np.float64(np.nan), np.float64(0.0), np.float64(0.0))


def _drift(a: Ball) -> Any:
    return 0.0 if a.drift is None else a.drift


def select(condition: Any, a: Ball, b: Ball) -> Ball:
    """``a`` where the condition holds, and ``b`` elsewhere."""
    drift = None if a.drift is None and b.drift is None else np.where(condition, _drift(a), _drift(b))
    mid, radius, exponent = (np.where(condition, *pair) for pair in zip(a[:3], b[:3], strict=True))
    return Ball(mid, radius, exponent, drift)


def log_bounds(a: Ball) -> tuple[Any, Any]:
    """Bounds on ln |a|."""
    size, scale = np.abs(a.mid), a.exponent * LN_2
    upper = np.where(a.is_known, np.log(size + a.radius) + scale + _drift(a), np.inf)
    return np.log(np.fmax(size - a.radius, 0.0)) + scale - _drift(a), upper


def in_doubles(a: Ball, unit: Any = 0.0) -> tuple[Any, Any]:
    """The value and its error in units of 2^unit. One that is surely beyond all doubles is infinite, with no error."""
    exponent = a.exponent - unit
    shift = np.clip(exponent, -2200, 2200).astype(np.int32)
    value, error = np.ldexp(a.mid, shift), np.ldexp(a.radius, shift)
    if a.drift is not None:
        error = np.where(a.drift > 0, np.abs(value) + np.exp(exponent * LN_2 + a.drift), error)
    if (np.abs(exponent) > 960).any():
        error = error + 2 * _SMALLEST * (a.exponent > _OF_ZERO)
        is_beyond = log_bounds(a)[0] - unit * LN_2 > 710
        error = np.where(is_beyond, 0.0, np.where(np.isinf(value), np.inf, error))
    return value, np.where(error == error, error, np.inf)


def negative(a: Ball) -> Ball:
    return Ball(-a.mid, *a[1:])


def absolute(a: Ball) -> Ball:
    return Ball(np.abs(a.mid), *a[1:])


def add(a: Ball, b: Ball) -> Ball:
    drift = None
    if a.drift is not None or b.drift is not None:
        a, b, drift = _with_one_drift(a, b)
    exponent = np.maximum(a.exponent, b.exponent)
    # A term that would underflow is taken too large, and counts as rounding.
    first, second = (np.exp2(np.maximum(each.exponent - exponent, -900.0)) for each in (a, b))
    u, v = a.mid * first, b.mid * second
    mid = u + v
    rounding = np.fmin(UNIT_ROUNDOFF * np.abs(mid), 2 * np.minimum(np.abs(u), np.abs(v)))
    return ball(mid, a.radius * first + b.radius * second + rounding, exponent, drift)


def _with_one_drift(a: Ball, b: Ball) -> tuple[Ball, Ball, Any]:
    """Two terms without drift, and the drift of their sum. A term whose own would be lost becomes a bare bound."""
    (low_a, high_a), (low_b, high_b) = log_bounds(a), log_bounds(b)
    a_leads, b_leads = low_a > high_b + 50, low_b > high_a + 50
    is_kept = a_leads | b_leads | (a.sign * b.sign > 0)
    drift = np.where(a_leads, _drift(a), np.where(b_leads, _drift(b), np.maximum(_drift(a), _drift(b))))

    def without_drift(term: Ball, high: Any) -> Ball:
        bound = Ball(0.0 * term.mid, 1.0 + term.radius, np.ceil(high / LN_2))
        return select(is_kept | ~(np.asarray(_drift(term)) > 0) | ~term.is_known, Ball(*term[:3]), bound)

    return without_drift(a, high_a), without_drift(b, high_b), np.where(is_kept, drift, 0.0)


def multiply(a: Ball, b: Ball) -> Ball:
    mid, exponent = a.mid * b.mid, a.exponent + b.exponent
    radius = a.radius * (np.abs(b.mid) + b.radius) + b.radius * np.abs(a.mid)
    rounding = UNIT_ROUNDOFF * np.abs(mid)
    if not radius.any():  # so that 2 a - 1 is known to vanish at a = 1/2
        is_short = (a.mid.astype(np.float32) == a.mid) & (b.mid.astype(np.float32) == b.mid)
        rounding = np.where(is_short | (np.abs(a.mid) == 0.5) | (np.abs(b.mid) == 0.5), 0.0, rounding)
    drift = None if a.drift is None and b.drift is None else np.asarray(_drift(a) + _drift(b))
    return ball(mid, radius + rounding, exponent, drift)


def _in_doubt(a: Ball) -> Any:
    """The mid of the inverse or the logarithm of a ball that holds 0. If it holds nothing else, there is no value."""
    return np.where(a.radius == 0, np.nan, 0.0 * a.mid)


def whole_power(a: Ball, n: int) -> Ball:
    """For 0 < |n| < 900."""
    size = np.abs(a.mid)
    if n < 0:
        is_apart = ~(size <= a.radius) & (a.radius < np.inf)
        mid = np.where(is_apart, 1 / a.mid, _in_doubt(a))
        radius = a.radius / (size * (size - a.radius)) + UNIT_ROUNDOFF * np.abs(mid) * (size != 0.5)
        inverse = ball(mid, np.where(is_apart, radius, np.inf), np.where(is_apart, -a.exponent, 0.0), a.drift)
        return inverse if n == -1 else whole_power(inverse, -n)
    if n <= 2:
        return multiply(a, a) if n == 2 else a
    mid = a.mid**n
    radius = n * a.radius * (size + a.radius) ** (n - 1) + 2 * UNIT_ROUNDOFF * np.abs(mid)
    return ball(mid, radius, n * a.exponent, None if a.drift is None else n * a.drift)


def square_root(a: Ball) -> Ball:
    """Of a ball that holds 0, a bound: the root of what rounding has made negative counts as real."""
    half = np.floor(a.exponent / 2)
    odd = 1 + (a.exponent - 2 * half)
    mid, radius, is_apart = a.mid * odd, a.radius * odd, np.abs(a.mid) > a.radius
    root = np.where(is_apart, np.sqrt(mid), 0.0 * mid)
    error = np.where(is_apart, radius / (root + np.sqrt(mid - radius)), np.sqrt(np.abs(mid) + radius))
    return ball(root, error + UNIT_ROUNDOFF * root, half, a.drift)


def exponential(a: Ball) -> Ball:
    u, error = in_doubles(a)
    is_far, is_beyond = np.abs(u) > 700, np.abs(u) - 2 * error > _LARGEST_LOGARITHM
    is_known = is_beyond | (error + np.abs(u) < 2 * _LARGEST_LOGARITHM)
    u = np.where(is_known, np.clip(u, -_LARGEST_LOGARITHM, _LARGEST_LOGARITHM), 0.0 * a.mid)
    exponent = np.where(is_far, np.rint(u / LN_2), 0.0)
    mid = np.exp(np.where(is_far, np.clip(u - exponent * LN_2, -1.0, 1.0), u))
    drift = np.where(is_known & ~is_beyond, error, 0.0) + 4 * UNIT_ROUNDOFF * np.abs(u) * is_far
    return ball(mid, np.where(is_known, 2 * UNIT_ROUNDOFF * mid * (u != 0), np.inf), exponent, drift)


def logarithm(a: Ball) -> Ball:
    is_apart = (np.abs(a.mid) > a.radius) & (np.abs(a.exponent) < _LARGEST_LOGARITHM / 1e3)
    near = np.clip(a.exponent, -900, 900)  # taken together with the mid, since the two cancel around 1
    value = np.log(a.mid * np.exp2(near)) + (a.exponent - near) * LN_2
    error = 4 * UNIT_ROUNDOFF * np.abs(value) - np.log1p(-a.radius / np.abs(a.mid)) + _drift(a)
    return select(is_apart, ball(value, error), Ball(_in_doubt(a), *UNKNOWN[1:]))


def power(a: Ball, p: Ball) -> Ball:
    """A negative number has only its whole powers."""
    n, error = in_doubles(p)
    size = exponential(multiply(p, logarithm(absolute(a))))
    if (a.mid > a.radius).all():
        return size
    is_whole = (n == np.rint(n)) & (error == 0)
    undecided = select(np.abs(n - np.rint(n)) > error, NOT_REAL, UNKNOWN)
    of_negative = select(is_whole, select(n % 2 == 1, negative(size), size), undecided)
    reach = exponential(multiply(p, logarithm(ball(np.abs(a.mid) + a.radius, 0.0, a.exponent, a.drift))))
    is_zero = (a.mid == 0) & (a.radius == 0)
    bound = ball(0.0 * a.mid, np.where(is_zero, 0.0, reach.mid + reach.radius), reach.exponent, reach.drift)
    of_zero = select(p.sign > 0, bound, select(is_whole & (n == 0), ball(1.0 + 0.0 * a.mid), size))
    return select(a.sign > 0, size, select(a.sign < 0, of_negative, of_zero))


def cases(u: Ball, above: Ball, below: Ball) -> Ball:
    """``above`` where u > 0, and ``below`` elsewhere. Where the sign of u is in doubt, a ball that holds both."""
    chosen = select(u.mid > 0, above, below)
    if (in_doubt := ~(np.abs(u.mid) > u.radius) & (u.radius != 0)).any():
        both = add(above, multiply(add(below, negative(above)), ball(np.float64(0.5), 0.5)))
        chosen = select(in_doubt, select(both.is_known & u.is_known, both, UNKNOWN), chosen)
    return select(np.isnan(u.mid), NOT_REAL, chosen)
