"""Rules for the mean of a symmetric function of K standard normal fields x."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, special

from replicalc.averages.work import check_table_size
from replicalc.committee.one_step.trial import Array
from replicalc_generated.prelude import gauss_legendre

Picks = NDArray[np.intp]

_REACH = 9.0  # the normal density is below 1e-17 from here on
_FINE_NODES = 600


@dataclass(frozen=True)
class FieldRule:
    """Each row of ``picks`` gives the K fields, in rising order, by their places in ``nodes``."""

    nodes: Array
    picks: Picks
    weights: Array


def _gauss(
    density: Callable[[Array], Array], ends: tuple[float, float], count: int, bend: float
) -> tuple[Array, Array]:
    """Gauss's rule for a density of x, in the variable asinh(bend x), which crowds the nodes near 0."""
    low, high = np.arcsinh(bend * np.array(ends))
    share, width = gauss_legendre(_FINE_NODES)
    variable = low + (high - low) * share
    mass = (high - low) * width * np.cosh(variable) / bend * density(np.sinh(variable) / bend)
    # Lanczos's recurrence for the orthogonal polynomials of that measure.
    previous, current = np.zeros_like(mass), np.sqrt(mass / mass.sum())
    centres, couplings = [], [0.0]
    for _ in range(count):
        centres.append(float(variable @ current**2))
        following = (variable - centres[-1]) * current - couplings[-1] * previous
        couplings.append(float(np.linalg.norm(following)))
        previous, current = current, following / couplings[-1]
    roots, vectors = linalg.eigh_tridiagonal(np.array(centres), np.array(couplings[1:-1]))
    weights = vectors[0] ** 2 * mass.sum()
    return np.sinh(roots[weights > 0]) / bend, weights[weights > 0]


def _normal(x: Array) -> Array:
    return np.exp(-x * x / 2) / math.sqrt(2 * math.pi)


def gauss_rule(count: int, centre: float = 0.0) -> tuple[Array, Array]:
    """Nodes and weights for one standard normal, for a function that changes fastest within 1 of ``centre``."""
    x, weights = _gauss(lambda x: _normal(x + centre), (-_REACH - centre, _REACH - centre), count, 1.0)
    return x + centre, weights


def last_needed(K: int, needed: int) -> float:
    """About where the lowest of the ``needed`` largest fields lies, or 0 if that is above 0."""
    return min(float(special.ndtri((K - needed + 0.5) / K)), 0.0)


def from_the_top(K: int, count: int, bend: float, highest: float, dropped: float) -> FieldRule:
    """A rule for a function of the largest few fields, which vanishes unless all K lie below ``highest``.

    It runs over the largest field and the gaps down to the next ones, with ever fewer nodes. Ties, where such a
    function has its ridges, then lie at the ends of the ranges. Its lightest rows, up to ``dropped``, are left out.
    """
    x, weights = _gauss(
        lambda x: K * special.ndtr(x) ** (K - 1) * _normal(x), (-_REACH, highest), count, bend
    )
    nodes, picks = x, np.arange(len(x))[:, None]
    for place in range(1, K):
        # Below a field, the logarithm of the normal's share falls to the next by an exponential variable.
        gaps, chances = _gauss(lambda gap: np.exp(-gap), (0, 40), math.ceil(count / 1.9**place), 1.5)
        product = np.outer(weights, chances).ravel()
        kept = _heavy(product, dropped * product.sum() / K)
        row, gap = np.divmod(kept, len(gaps))
        x = special.ndtri_exp(special.log_ndtr(x[row]) - gaps[gap] / (K - place))
        picks = np.column_stack([len(nodes) + np.arange(len(x)), picks[row]])
        nodes, weights = np.append(nodes, x), product[kept] * product.sum() / product[kept].sum()
    return FieldRule(nodes, picks, weights)


def _heavy(weights: Array, dropped: float) -> Picks:
    """The places of all but the lightest weights, whose sum is at most ``dropped``."""
    order = np.argsort(weights, kind="stable")
    return np.sort(order[np.cumsum(weights[order]) > dropped])


def multisets(nodes: Array, weights: Array, K: int, dropped: float) -> FieldRule:
    """The product of K rules, with one row for all the orders of the same nodes.

    The lightest rows are left out, up to the share ``dropped`` of the weight.
    """
    log_weights, from_here = np.log(weights), np.log(np.cumsum(weights[::-1])[::-1])
    picks, logs = np.zeros((1, 0), dtype=np.intp), np.array([special.gammaln(K + 1)])
    last, run = np.zeros(1, dtype=np.intp), np.zeros(1)
    for left in range(K - 1, -1, -1):
        check_table_size(len(picks) * len(nodes) // 3)
        row, node = np.nonzero(np.arange(len(nodes)) >= last[:, None])
        run = np.where(node == last[row], run[row] + 1, 1)
        logs = logs[row] + log_weights[node] - np.log(run)
        # This bounds the weight of all the rows that begin so.
        bound = np.exp(logs + left * from_here[node] - math.lgamma(left + 1))
        kept = _heavy(bound, dropped / (2 * K if left else 2))
        picks, logs, last, run = (
            np.column_stack([picks[row[kept]], node[kept]]),
            logs[kept],
            node[kept],
            run[kept],
        )
    return FieldRule(nodes, picks, special.softmax(logs))
