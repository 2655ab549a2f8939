"""Free energies typed in from the paper and summed on tensor grids. They share no code with the product."""

from itertools import product

import numpy as np
from scipy.special import log_ndtr, logsumexp

COMMITTEE_3 = (0, 0, 1, 1)


def gaussian(count, reach=7.0):
    x = np.linspace(-reach, reach, count)
    weights = np.exp(-x * x / 2)
    return x, weights / weights.sum()


def hermite(count):
    x, weights = np.polynomial.hermite_e.hermegauss(count)
    return x, weights / weights.sum()


def log_kernel(h, q, q_star, r):
    """ln Int Dy H((h + y sqrt(q*-q)) / sqrt(1-q*))^r"""
    y, weights = gaussian(601, 15.0)
    u = (h[..., None] + y * np.sqrt(q_star - q)) / np.sqrt(1 - q_star)
    return logsumexp(r * log_ndtr(-u), b=weights, axis=-1)


def log_trace(log_plus, log_minus, outputs, output):
    """ln D on the tensor grid of the units' nodes, from one unit's ln b for its two votes."""
    K, total = len(outputs) - 1, -np.inf
    for votes in product((0, 1), repeat=K):
        if outputs[sum(votes)] == output:
            term = np.zeros(())
            for vote in votes:
                term = np.add.outer(term, log_plus if vote else log_minus)
            total = np.logaddexp(total, term)
    return total


def mean(values, weights):
    while np.ndim(values):
        values = values @ weights
    return float(values)


def energy(log_b, q, outputs=COMMITTEE_3, nodes=41):
    """E ln D over the fields and both outputs, for a kernel given as a function of h."""
    x, weights = gaussian(nodes)
    plus = log_b(np.sqrt(q) * x)
    return np.mean([mean(log_trace(plus, plus[::-1], outputs, output), weights) for output in (0, 1)])


def phi(q, q_star, r, alpha, outputs=COMMITTEE_3, nodes=41):
    """-r g(r), from (5) and (6)."""
    lam = 1 - q_star + r * (q_star - q)
    entropic = (r - 1) / 2 * np.log(1 - q_star) + np.log(lam) / 2 + r * q / (2 * lam)
    return entropic + alpha * energy(lambda h: log_kernel(h, q, q_star, r), q, outputs, nodes)


def slope(function, at, step=1e-4):
    near, far = (function(at + k * step) - function(at - k * step) for k in (1, 2))
    return (8 * near - far) / (12 * step)
