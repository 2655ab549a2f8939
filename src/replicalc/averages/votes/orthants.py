"""How far K standard normal fields lie from the nearest orthant that gives a required output.

To reach another count of + votes, the fields nearest to 0 are moved to 0, at the cost of their squares. The
identities of order statistics that are typed here are listed, with their tests, in docs/vote-averages.md.
"""

import itertools
import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import integrate, special

from replicalc.averages.votes.interface import Array
from replicalc.averages.votes.outputs import is_threshold
from replicalc.model.decoders import Decoder
from replicalc_generated import _votes

_NORMAL_LIMIT = 10**11  # from here on a committee's count is normal, up to terms of relative size 1/K
_ROUNDING = 1e-13


def orthant_distance(decoder: Decoder) -> tuple[float, float]:
    """The mean squared distance, with both outputs equally likely, and a bound on its error."""
    K = decoder.K
    if decoder.family in ("parity", "and"):
        distance = (
            _votes.parity_distance if decoder.family == "parity" else partial(_votes.and_distance, float(K))
        )
        weakest, error = _smallest_square(K)
        value, error = distance(weakest), distance(weakest + error) - distance(weakest)
    elif is_threshold(decoder):
        needed = (
            K // 2 + 1 if decoder.family == "committee" else int(np.argmax(np.diff(decoder.outputs()))) + 1
        )
        value, error = np.mean([_to_threshold(K, needed), _to_threshold(K, K + 1 - needed)], axis=0)
    else:
        value, coarser = _to_either_side(decoder.outputs(), 32.0), _to_either_side(decoder.outputs(), 26.0)
        error = 2 * abs(value - coarser)
    return float(value), float(error + _ROUNDING * value)


def _integral(integrand: Callable[[float], float], end: float, tolerance: float) -> tuple[float, float]:
    value, error, *_ = integrate.quad(
        integrand, 0, end, epsabs=0, epsrel=tolerance, limit=200, full_output=True
    )
    return value, error


def _smallest_square(K: int) -> tuple[float, float]:
    """The mean of the smallest of K squares. That field is of order 1 / K."""
    value, error = _integral(
        lambda y: K * _votes.weakest_integrand(y / K, float(K)), min(60.0, 8.2 * K), 1e-12
    )
    return value / K / K, error / K / K


def _to_threshold(K: int, needed: int) -> tuple[float, float]:
    """The mean cost of having at least ``needed`` + votes.

    A field at -x is moved when fewer than ``needed`` of the others lie above it.
    """
    root = math.sqrt(K)

    def integrand(y: float) -> float:
        x = y / root
        if K >= _NORMAL_LIMIT:
            moved = special.ndtr((2 * needed - K) / root - root * math.erf(x / math.sqrt(2)))
        else:  # through the complement, since betainc loses digits at large K before SciPy 1.17
            moved = special.betaincc(needed, K - needed, special.ndtr(x)) if needed < K else 1.0
        return y * y * math.exp(-x * x / 2) * moved

    end = 9 * root if abs(2 * needed - K) > 2 else min(9 * root, 20.0)
    value, error = _integral(integrand, end, 1e-12)
    # The binomial law magnifies the rounding of its chance by sqrt K.
    error += value * (10 / K if K >= _NORMAL_LIMIT else 1e-15 * root)
    return value / math.sqrt(2 * math.pi * K), error / math.sqrt(2 * math.pi * K)


def _to_either_side(outputs: tuple[bool, ...], digits: float) -> float:
    """The mean cost for any decoder, with quadrature errors of about exp(-digits).

    From a wrong count, let X and Y be the costs of the nearest right counts above and below. They are
    independent, so by Parseval E min(X, Y) is the integral of (1 - E e^-iwX) (1 - E e^iwY) / (2 pi w^2).
    """
    K = len(outputs) - 1
    longest = max(len(list(run)) for _, run in itertools.groupby(outputs))
    costs = _FlipCosts(K, longest, digits)
    total = 0.0
    for count, output in enumerate(outputs):
        right = [other - count for other in range(K + 1) if outputs[other] != output]
        up, down = (
            min((gap for gap in right if gap > 0), default=0),
            -max((gap for gap in right if gap < 0), default=0),
        )
        if up and down:
            product = costs.deficit(K - count, up) * costs.deficit(count, down).conj()
            cost = costs.step * float((product.real / costs.frequency).sum()) / math.pi
        else:
            cost = costs.mean(K - count, up) if up else costs.mean(count, down)
        total += math.comb(K, count) * 0.5 ** (K + 1) * cost
    return total


class _FlipCosts:
    """The law of the sum of the smallest few of some squared normal fields.

    Given the largest field x of those few, the others are independent, so the transform is one integral over x.
    It runs along a ray below the real axis, where it does not oscillate, by the trapezoid rule in ln x.
    """

    def __init__(self, K: int, longest: int, digits: float) -> None:
        angle = min(math.pi / 9, 1.2 / math.sqrt(longest))
        self.step = 2 * math.pi * min(1.0, 2.5 / math.sqrt(longest)) / digits
        self.frequency = np.exp(np.arange(-digits, digits + 2 * math.log(K), self.step))
        logs = np.arange(-1.2 * digits - math.log(K), 2.6, 2 * math.pi * angle / (digits + 6))
        self._x = np.exp(logs - 1j * angle)
        rate = np.append(0.5 + 1j * self.frequency, 0.5)[:, None]  # the last row, at frequency 0, normalises
        self._log_below = np.log(special.erf(self._x * np.sqrt(rate)) / np.sqrt(2 * rate))
        self._log_largest = np.log(self._x) - rate * self._x**2
        self._log_above = np.log(special.erfcx(self._x / math.sqrt(2))) - self._x**2 / 2

    def _log_density(self, fields: int, moved: int, rows: slice) -> Array:
        return (
            self._log_largest[rows] + (moved - 1) * self._log_below[rows] + (fields - moved) * self._log_above
        )

    def deficit(self, fields: int, moved: int) -> Array:
        """1 - E exp(-i w X) at each frequency w, for the cost X of the smallest ``moved`` of ``fields``."""
        logs = self._log_density(fields, moved, slice(None))
        transform = np.exp(logs, out=np.zeros_like(logs), where=logs.real > logs[-1].real.max() - 50).sum(
            axis=1
        )
        return 1 - transform[:-1] / transform[-1]

    def mean(self, fields: int, moved: int) -> float:
        """E X."""
        x, density = self._x, np.exp(self._log_density(fields, moved, slice(-1, None))[0])
        smaller = 1 - math.sqrt(2 / math.pi) * x * np.exp(-(x**2) / 2 - self._log_below[-1])
        return float((density @ (x**2 + (moved - 1) * smaller) / density.sum()).real)
