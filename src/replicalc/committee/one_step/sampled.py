"""A rule of sampled fields, for more units than a product rule can take.

ln Z is close to a smooth function of the sum of the mean votes, plus terms that are linear in other sums over
the units. Such functions have exact means, so they serve as control variates: the weights are those that get all
of their means right. What is left varies by about 1%, and a jackknife measures its effect.
"""

import math

import numpy as np
from scipy import fft, special

from replicalc.committee.one_step.fields import FieldRule, Picks, last_needed
from replicalc.committee.one_step.trial import Array

_NODES = np.linspace(-6.0, 6.0, 121)
_CHANCES = special.softmax(-(_NODES**2) / 2)
_SEED = 9601122
_WIDENING = 1.4  # of the mean of the fields, whose tails weigh most
_LEVELS = 128  # a mean vote is rounded to so many steps, and the law of their sum is then a convolution
_GROUPS = 32
STANDARD_ERRORS = 5.0  # in an error estimate. Student's law for 32 groups puts 2e-5 beyond


def sampled_rule(K: int, needed: int, size: int) -> FieldRule:
    """``size`` rows for a function that turns on whether ``needed`` fields are positive.

    The first row of the weights gives the mean. The root sum of squares of what the others give is its error.
    """
    normal = np.random.default_rng((_SEED, needed)).standard_normal((size, K))
    mean = normal.mean(axis=1)
    likelihood = _WIDENING * np.exp(-(_WIDENING**2 - 1) * K * mean**2 / 2)
    shares = special.ndtr(normal + (_WIDENING - 1) * mean[:, None])
    picks = np.sort(np.searchsorted(np.cumsum(_CHANCES)[:-1], shares), axis=1)
    columns, means = zip(*_of_sums(picks, needed), *_of_order(picks, needed), strict=True)
    controls = np.column_stack([np.ones(size), likelihood[:, None] * np.column_stack(columns)])
    return FieldRule(_NODES, picks, likelihood * _jackknife(controls, np.array([1.0, *means])))


def _of_sums(picks: Picks, needed: int) -> list[tuple[Array, float]]:
    """Functions of sums over the units, each with its exact mean."""
    K = picks.shape[1]
    steps = np.rint(_LEVELS * special.ndtr(1.3 * (_NODES - last_needed(K, needed) / 2))).astype(np.intp)
    centre = _CHANCES @ steps
    deviation = math.sqrt(_CHANCES @ (steps - centre) ** 2)
    powers = np.vander((steps - centre) / deviation, 4, increasing=True)
    root = np.sqrt(_CHANCES)[:, None]
    orthogonal = np.linalg.qr(root * powers)[0] / root

    length = K * _LEVELS + 1
    total = (np.arange(length) - K * centre) / (deviation * math.sqrt(K))
    shapes = [
        np.ones(length),
        total,
        *(np.logaddexp(0, 2 * (knot - total)) ** 2 / 4 for knot in range(-2, 3)),
    ]
    size = fft.next_fast_len(length, real=True)

    def transform(factor: Array) -> Array:
        return fft.rfft(np.bincount(steps, _CHANCES * factor), size)

    others, sums = transform(np.ones(len(steps))) ** (K - 1), steps[picks].sum(axis=1)
    found = []
    for factor, used in (
        (np.full(len(steps), 1 / K), shapes),
        (orthogonal[:, 2] / math.sqrt(K), shapes[:2] + shapes[3:6]),
        (orthogonal[:, 3] / math.sqrt(K), shapes[:2] + shapes[4:5]),
    ):
        law = K * fft.irfft(others * transform(factor), size)[:length]
        found += [(factor[picks].sum(axis=1) * shape[sums], float(law @ shape)) for shape in used]
    for factor in (np.minimum(_NODES, 0) ** 2, *(np.exp(-2 * (_NODES - at) ** 2) for at in (0, -0.7, -1.4))):
        found.append(((factor[picks].sum(axis=1) - K * _CHANCES @ factor) / math.sqrt(K), 0.0))
    return found


def _of_order(picks: Picks, needed: int) -> list[tuple[Array, float]]:
    """The squared distance to an allowed orthant, and powers of the last field that is needed, with their means."""
    K = picks.shape[1]
    ranks = np.arange(K - needed + 1, K + 1)[:, None]
    reached = special.betainc(ranks, K + 1 - ranks, np.minimum(np.cumsum(_CHANCES), 1))
    laws, short = np.diff(reached, axis=1, prepend=0), np.minimum(_NODES, 0)
    distance = (short[picks[:, K - needed :]] ** 2).sum(axis=1), float(laws.sum(axis=0) @ short**2)
    return [distance, *((each[picks[:, K - needed]], float(laws[0] @ each)) for each in (_NODES, _NODES**2))]


def _jackknife(controls: Array, means: Array) -> Array:
    """The least weights that give the controls their means, rid of their bias; then the rows for the error."""
    sizes = np.linalg.norm(controls, axis=0)
    seen = np.count_nonzero(controls, axis=0) > len(controls) / 4  # a rare event cannot be fitted
    controls, means = controls[:, seen] / sizes[seen], means[seen] / sizes[seen]
    gram = controls.T @ controls + 1e-12 * np.eye(len(means))
    without = np.empty((_GROUPS, len(controls)))
    for group in range(_GROUPS):
        left_out = controls[group::_GROUPS]
        without[group] = controls @ np.linalg.solve(gram - left_out.T @ left_out, means)
        without[group, group::_GROUPS] = 0
    typical = without.mean(axis=0)
    estimate = _GROUPS * controls @ np.linalg.solve(gram, means) - (_GROUPS - 1) * typical
    return np.vstack([estimate, STANDARD_ERRORS * math.sqrt(1 - 1 / _GROUPS) * (without - typical)])
