"""E ln Z for a committee of many units.

ln Z depends on the fields x through the number of units at each node of a grid, and mostly through the sum of
their mean votes. So that sum is integrated over, the numbers are put at their means given the sum, and their
scatter is added to second order. For each set of numbers, which need not be whole, Z is an integral over the last
field t that is needed, and the count of votes under it comes from its saddle point, with the first correction.
"""

import math

import numpy as np
from scipy import special

from replicalc.averages.work import spend
from replicalc.committee.one_step.trial import Array, Trial, log_sum, wrong_side
from replicalc_generated import one_step
from replicalc_generated.prelude import gauss_legendre, gaussian_rule

_SUMS = np.linspace(-6.0, 6.0, 21)  # of the mean votes, in standard deviations
_NUDGE = 0.4  # of the numbers of units, in standard deviations, for a second difference
_DEPTH = 16.0  # how far the logarithm of the integrand in t is followed down
_NODES_IN_T = 18
_PILOT = 0.7 ** np.arange(26)


class LargeCommittee:
    """E ln Z where ``needed`` of the K fields must be positive, by rules that suit trials near ``near``."""

    def __init__(self, K: int, needed: int, near: Trial) -> None:
        self._K, self._needed = K, needed
        self._x, chances = gaussian_rule(1.2 / near.steepness, 0.3)
        self._x, chances = self._x[chances > 1e-9], chances[chances > 1e-9]
        self._weights, self._numbers, self._nudges = _numbers_given_sum(K, near.steepness * self._x, chances)
        # The weights can only draw t towards 0, from where the median of K normal fields lies.
        widest = 10 * math.sqrt(math.pi / 2 / K)
        nodes, weights = gauss_legendre(_NODES_IN_T)
        pilot = np.tile(widest * np.concatenate([-_PILOT, _PILOT[:12]]), (len(_SUMS), 1))
        logs = self._log_integrand(near, pilot, self._numbers[None])[0] + np.log(abs(pilot))
        matters = logs > logs.max(axis=1, keepdims=True) - _DEPTH
        ends = [
            side
            * np.max(side * pilot * matters, axis=1, keepdims=True, initial=widest * _PILOT[-1])
            / _PILOT[1]
            for side in (-1, 1)
        ]
        self._t = np.hstack([end * nodes for end in ends])
        self._t_weights = np.hstack([abs(end) * weights for end in ends])

    def __call__(self, trial: Trial, scatter: bool = True) -> tuple[float, float]:
        """E ln Z with the numbers of units at their means, and what their scatter adds."""
        nudges = _NUDGE * self._nudges[: None if scatter else 0]
        numbers = self._numbers + np.concatenate([np.zeros((1, *self._numbers.shape)), nudges, -nudges])
        means = log_sum(self._log_integrand(trial, self._t, numbers), self._t_weights) @ self._weights
        return float(means[0]), float((means[1:] - means[0]).sum() / (2 * _NUDGE**2))

    def _log_integrand(self, trial: Trial, t: Array, numbers: Array) -> Array:
        """The log of the integrand of Z, by set of numbers, sum and t."""
        spend(100 * (len(numbers) + 2) * t.size * len(self._x))
        negative, places = t[0] < 0, t[..., None]
        below, density, above = np.empty((3, *t.shape, len(self._x)))
        below[:, negative], density[:, negative], above[:, negative] = wrong_side(
            trial, self._x, places[:, negative]
        )
        below[:, ~negative], density[:, ~negative], above[:, ~negative] = one_step.field_law(
            math.sqrt(trial.q0) * self._x, places[:, ~negative], trial.one_minus_q0
        )
        log_weight = one_step.log_weight(np.minimum(t, 0), trial.c)[0]
        tilt, logs = np.zeros_like(t), []
        for each in numbers:
            tilt = _saddle_point(above - below, each, self._needed - 1, tilt)
            logs.append(_log_count(below, density, above, each, self._needed - 1, tilt))
        return log_weight + np.array(logs)


def _numbers_given_sum(K: int, fields: Array, chances: Array) -> tuple[Array, Array, Array]:
    """A rule for the sum of the mean votes; the mean numbers at the nodes, given it; and two ways they scatter.

    The units of a given sum follow a tilted law. The two ways are those of the squared mean vote and of the
    density at 0, since all others change ln Z by less than 1 / K.
    """
    vote = special.erf(fields / math.sqrt(2))
    tilt = _SUMS[:, None] / math.sqrt(K * (chances @ vote**2))
    excess = np.expm1(tilt * vote) @ chances / chances.sum()
    law = special.softmax(np.log(chances) + tilt * vote, axis=1)
    mean = law @ vote
    deviation = np.sqrt(law @ vote**2 - mean**2)
    weights = special.softmax(K * (np.log1p(excess) - tilt[:, 0] * mean) + np.log(deviation))
    score = (vote - mean[:, None]) / deviation[:, None]
    skew = (law * score**3).sum(axis=1, keepdims=True)
    numbers = law * (K + (1 + skew * score - score**2) / 2)
    shapes = np.column_stack([np.ones_like(vote), vote, vote**2, np.exp(-(fields**2) / 2)])
    root = np.sqrt(law)[..., None]
    directions = (root * np.linalg.qr(root * shapes)[0])[..., 2:]
    return weights, numbers, math.sqrt(K - 2) * np.moveaxis(directions, -1, 0)


def _over_units(values: Array, numbers: Array) -> Array:
    return (values @ numbers[..., None])[..., 0]


def _saddle_point(log_odds: Array, numbers: Array, count: float, tilt: Array) -> Array:
    """The tilt of the odds at which ``count`` units lie above t on average, by Newton's steps from ``tilt``."""
    for _ in range(30):
        chance = special.expit(log_odds + tilt[..., None])
        variance = np.maximum(_over_units(chance * (1 - chance), numbers), 1e-3)
        step = np.clip((count - _over_units(chance, numbers)) / variance, -1.5, 1.5)
        tilt = tilt + step
        if np.max(step**2 * np.sqrt(variance)) < 1e-5:
            break
    return tilt


def _log_count(below: Array, density: Array, above: Array, numbers: Array, count: int, tilt: Array) -> Array:
    """The log of the weight with one unit at t and ``count`` above it: Laplace's method on Cauchy's integral."""
    both = np.logaddexp(below, above + tilt[..., None])
    chance, marked = np.exp(above + tilt[..., None] - both), np.exp(density - both)
    scatter, lean = chance * (1 - chance), 1 - 2 * chance
    second, third, fourth = (_over_units(scatter * each, numbers) for each in (1, lean, 1 - 6 * scatter))
    # The unit at t is a factor of the integrand. These are it and its derivatives in the tilt.
    factor, slope, curvature = (_over_units(marked * each, numbers) for each in (1, -chance, -chance * lean))
    correction = (
        fourth / 4 - 5 * third**2 / (12 * second) + (slope * third - curvature * second) / factor
    ) / (2 * second**2)
    return (
        _over_units(both, numbers)
        - count * tilt
        + np.log(factor / np.sqrt(2 * math.pi * second))
        + correction
    )
