"""Functions of a logit that keep their relative accuracy however large or small it is."""

import math

import numpy as np

from replicalc.averages.votes.interface import Array, UnitLaw

TINY = 1e-300
_DECIDED_LOGIT = 45.0


def log_add(a: Array, b: Array) -> Array:
    """`numpy.logaddexp` for finite arguments, from functions that NumPy vectorises: several times faster."""
    return np.maximum(a, b) + np.log1p(np.exp(-np.minimum(np.abs(a - b), 700.0)))


def log_chance(logit: Array) -> Array:
    """The logarithm of the chance of voting +1."""
    return -np.logaddexp(0.0, -logit)


def log_variance(logit: Array) -> Array:
    """ln(1 - m^2), for the mean vote m = tanh(logit / 2)."""
    size = np.abs(logit)
    return math.log(4) - size - 2 * np.log1p(np.exp(-size))


def mean_variance(law: UnitLaw) -> float:
    """E[1 - m^2]: the fraction of the units that are undecided."""
    return float(law.weights @ np.exp(log_variance(law.logit)))


def entropy(rarer: Array) -> Array:
    """The entropy of two outcomes, from the chance of the rarer one."""
    return -rarer * np.log(np.maximum(rarer, TINY)) - (1 - rarer) * np.log1p(-rarer)


def lumped(weights: Array, *logits: Array) -> list[UnitLaw]:
    """The laws of these logits with each decided tail in one node: a teacher's averages cannot tell them apart."""
    undecided = np.flatnonzero(np.abs(logits).min(axis=0) < _DECIDED_LOGIT)
    tail = max(int(undecided.min(initial=len(weights) // 2)) - 1, 0)
    kept = slice(tail, len(weights) - tail)
    merged = weights[kept].copy()
    merged[[0, -1]] += weights[:tail].sum()
    return [UnitLaw(merged, logit[kept]) for logit in logits]


def central_spacing(law: UnitLaw) -> float:
    """The distance between neighbouring logits near 0."""
    middle = len(law.logit) // 2
    return float(abs(law.logit[middle] - law.logit[middle - 1]))
