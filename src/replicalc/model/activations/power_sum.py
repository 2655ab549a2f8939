"""An overlap map with no closed form, as a sum of powers of q.

By Mehler's formula Q2 = sum_k w_k q^k, where w_k is the squared k-th Hermite coefficient of the activation
over its variance. After a kink or a jump the w_k fall so slowly that no partial sum serves near q = 1. So the
first terms are kept as they are, and the rest are lumped into powers in geometric steps, whose weights are
fitted to 1 - Q2 from a quadrature. The sum keeps its relative accuracy at both ends, as do its derivatives.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from replicalc.model.activations.overlap_map import Array
from replicalc.model.activations.profile import MARGIN, Profile
from replicalc_generated.prelude import panel_rule

HERMITE_TERMS = 48  # 2^-48 is at the level of rounding, so these alone give Q2 for q < 1/2
_CLOSEST = 1e-16  # the least 1 - q that is fitted
LEVELS = 3


def sum_of_powers(q: ArrayLike, one_minus_q: ArrayLike, powers: Array, weights: Array) -> tuple[Array, ...]:
    """Q2 = sum(weights * q**powers), 1 - Q2, and the first two derivatives of Q2 in q."""
    far, near = np.log(np.maximum(q, 1e-308)), np.log1p(-np.minimum(one_minus_q, 0.5))
    log_q = np.where(np.less(q, 0.5), far, near)[..., None]
    return (
        np.exp(log_q * powers) @ weights,
        -np.expm1(log_q * powers) @ weights,
        np.exp(log_q * (powers - 1)) @ (weights * powers),
        np.exp(log_q * np.maximum(powers - 2, 0)) @ (weights * powers * (powers - 1)),
    )


@dataclass(frozen=True, eq=False)
class PowerSum:
    """The powers of q and their weights, and the derivative of Q2 at q = 1 from a quadrature of its own."""

    powers: Array
    weights: Array
    slope_at_one: float
    variance: float

    def __call__(self, q: ArrayLike, one_minus_q: ArrayLike) -> tuple[Array, ...]:
        return sum_of_powers(q, one_minus_q, self.powers, self.weights)


def power_sum(profile: Profile, level: int) -> PowerSum:
    """The sum at one of the `LEVELS` of resolution. No two share a rule or their lumped powers."""
    x, lengths = _rule(profile.breaks, profile.reach + MARGIN, 2.0 ** -(4 + level))
    measure = lengths * _density(x, 1.0)
    values = _finite(profile.g(x))
    values = values - measure @ values
    variance = float(measure @ values**2)
    slope = float(measure @ _finite(profile.derivative(x)) ** 2) / variance

    orders = np.arange(1.0, HERMITE_TERMS + 1)
    hermite = (
        special.eval_hermitenorm(orders.astype(int)[:, None], x) / np.sqrt(special.factorial(orders))[:, None]
    )
    head = (hermite @ (measure * values)) ** 2 / variance
    head[head < 1e-26] = 0.0  # rounding, where a symmetry makes the coefficient vanish

    step = 0.2 - 0.015 * level
    gaps = 0.5 * np.exp(-np.arange(0, -math.log(2 * _CLOSEST), 0.75 * step))
    lumped = HERMITE_TERMS + np.unique(np.round(np.exp(np.arange(0, math.log(30 / _CLOSEST), step))))
    complement = _half_mean_square_change(profile, gaps, level) / variance
    left = complement + np.expm1(np.outer(np.log1p(-gaps), orders)) @ head

    # Rounding in the differences of g grows as they shrink, so those rows count for less.
    trust = 1 / (complement * (1 + 1e-3 / np.sqrt(gaps)))
    columns = -np.expm1(np.outer(np.log1p(-gaps), lumped)) * trust[:, None]
    norms = np.linalg.norm(columns, axis=0)
    tail = np.linalg.lstsq(columns / norms, left * trust, rcond=1e-14)[0] / norms
    kept = head > 0
    return PowerSum(
        np.concatenate([orders[kept], lumped]), np.concatenate([head[kept], tail]), slope, variance
    )


def _half_mean_square_change(profile: Profile, gaps: Array, level: int) -> Array:
    """E (g(u) - g(v))^2 / 2 at each 1 - q. The mean z and half difference d of u and v are independent."""
    apart = [abs(a - b) / 2 for a, b in itertools.combinations(profile.breaks, 2)]
    edges = np.unique([0, *2.0 ** np.arange(-42, 0), *np.arange(1, profile.reach / 2 + 1, 0.5), *apart])

    total, spread = np.zeros_like(gaps), np.sqrt(gaps / 2)
    for d, length in zip(*panel_rule(edges, 9 + 4 * level), strict=True):
        z, lengths = _rule(
            np.concatenate([profile.breaks - d, profile.breaks + d]), profile.reach, 2.0 ** -(3 + level)
        )
        squares = lengths * _finite(profile.g(z + d) - profile.g(z - d)) ** 2
        felt = d < profile.reach * spread
        over_z = _density(z, np.sqrt(1 - gaps[felt, None] / 2)) @ squares
        total[felt] += length * _density(d, spread[felt]) * over_z
    return total


def _rule(breaks: Array, reach: float, step: float) -> tuple[Array, Array]:
    """The tanh-sinh rule on panels that end at the breaks, where it copes with roots and thin layers."""
    edges = np.unique(np.concatenate([np.linspace(-reach, reach, 2 * math.ceil(reach / 3) + 1), breaks]))
    t = np.arange(step / 2, 3.2, step)
    inset = special.expit(-math.pi * np.sinh(t))
    widths = np.diff(edges)[:, None]
    lengths = widths * (step * math.pi * np.cosh(t) * inset * (1 - inset))
    return np.ravel([edges[:-1, None] + widths * inset, edges[1:, None] - widths * inset]), np.ravel(
        [lengths] * 2
    )


def _density(x: ArrayLike, spread: ArrayLike) -> Array:
    return np.exp(-0.5 * np.divide(x, spread) ** 2) / np.multiply(spread, math.sqrt(2 * math.pi))


def _finite(values: Array) -> Array:
    """A node that rounds onto a break may find no value there. Its weight is at the level of rounding."""
    return np.where(np.isfinite(values), values, 0.0)
