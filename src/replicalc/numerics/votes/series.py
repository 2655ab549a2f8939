"""Sums over j = 0, 1, 2, ... of terms that hold f^j, for a factor f in [0, 1] at each node of a unit's law.

They converge slowly when f is near 1. The rule here is the trapezoid rule in u, for j = u + c (exp(h u) - 1)
with a tiny c: the sum itself while j is small, and an integral in ln j beyond. Everything is kept as a
logarithm, since j reaches the exponential of the largest logit.
"""

import math

import numpy as np

from replicalc.errors import NotConverged
from replicalc.numerics.votes.interface import Array
from replicalc.numerics.votes.logits import TINY, log_add

_LARGEST_LOGIT = 1e14  # beyond it, doubles cannot tell neighbouring values of ln j apart


class PowerSeries:
    """The rule for one law, with errors of about exp(-digits).

    Each node's f^j falls from 1 to 0 within a window of terms, and only that window is stored. Between windows
    the summand is constant in ln j, and one term stands for the gap. A series that falls like 1/j^2 whatever
    the law is ``fast``, and ends with the first window.
    """

    def __init__(
        self, weights: Array, log_factor: Array, log_complement: Array, digits: float, fast: bool
    ) -> None:
        self._weights = weights
        log_rate = np.where(log_complement < -36, log_complement, np.log(np.clip(-log_factor, 1e-20, 2000.0)))
        self._rate = np.exp(log_rate)[:, None]
        step, last = 7.0 / digits, -float(log_rate.min())
        if last > _LARGEST_LOGIT and not fast:
            raise NotConverged(
                f"A logit of {last:.3g} is beyond the limit of {_LARGEST_LOGIT:g} for this decoder. This happens "
                "at the Gardner capacity: use a smaller alpha."
            )
        window = np.arange(math.ceil((digits + (digits if fast else np.clip(last, 0, digits)) + 5) / step))
        starts = (
            np.zeros(len(weights), int) if fast else (np.maximum(-log_rate - digits, 0) / step).astype(int)
        )
        edges = np.unique(np.append(starts, 0))
        lengths = np.minimum(np.diff(edges, append=edges[-1] + len(window)), len(window))
        u = (edges[:, None] + window)[window < lengths[:, None]].astype(float)
        growth = step * u - digits
        self._log_index = log_add(np.log(np.maximum(u - math.exp(-digits), TINY)), growth)
        self._log_index[0] = -1e4
        self.log_weight = log_add(0 * u, growth + math.log(step)) + np.log(np.diff(u, append=u[-1] + 1))
        self._terms = np.searchsorted(u, starts)[:, None] + window
        self.log_power = -np.exp(np.minimum(log_rate[:, None] + self._log_index[self._terms], 60.0))

    def log_linear(self, slope: float, offset: float) -> Array:
        """ln(slope j + offset)."""
        return log_add(self._log_index + math.log(slope), np.full(1, math.log(offset)))

    def log_binomial(self, slope: int, top: int, bottom: int) -> Array:
        """ln C(slope j + top, bottom)."""
        logs = [self.log_linear(slope, top - i) - math.log(i + 1) for i in range(bottom)]
        return sum(logs, np.zeros_like(self._log_index))

    def _over_nodes(self, values: Array, weights: Array) -> Array:
        return np.bincount(self._terms.ravel(), (weights[:, None] * values).ravel(), len(self._log_index))

    def log_moment(self, offset: int) -> Array:
        """ln E f^(j + offset), accurate near 0 too, where a large K multiplies it."""
        logs, count = self.log_power - offset * self._rate, len(self._log_index)
        waiting = np.cumsum(np.bincount(self._terms[:, 0], self._weights, count + 1)[::-1])[-2::-1]
        gone = np.cumsum(np.bincount(self._terms[:, -1] + 1, self._weights, count + 1))[:-1]
        moment = self._over_nodes(np.exp(np.maximum(logs, -700.0)), self._weights) + waiting
        deficit = self._over_nodes(np.expm1(logs), self._weights) - gone
        return np.where(moment < 0.5, np.log(moment + TINY), np.log1p(np.maximum(deficit, -0.75)))

    def total(self, log_terms: Array) -> float:
        """The sum of the terms."""
        return float(np.exp(self.log_weight + log_terms).sum())

    def by_node(self, log_front: Array, log_terms: Array) -> Array:
        """The sum of the terms times f^j, times a factor in front, at each node."""
        return np.exp(log_front[:, None] + self.log_power + (self.log_weight + log_terms)[self._terms]).sum(
            axis=1
        )

    def over_pairs(self, factor: Array, log_front: Array, log_terms: Array) -> float:
        """The sum of the terms times the square of E[factor front f^j]."""
        logs = log_front[:, None] + self.log_power + (self.log_weight + log_terms)[self._terms] / 2
        return float((self._over_nodes(np.exp(logs), self._weights * factor) ** 2).sum())
