"""Sums over j = 0, 1, 2, ... of terms that hold f^j, for a factor f in [0, 1] at each node of a unit's law.

They converge slowly when f is near 1. The rule here is the trapezoid rule in u, for j = u + c (exp(h u) - 1)
with a tiny c: the sum itself while j is small, and an integral in ln j beyond. Everything is kept as a
logarithm, since j reaches the exponential of the largest logit.
"""

import math

import numpy as np

from replicalc.averages.votes.interface import Array
from replicalc.averages.votes.logits import TINY, log_add
from replicalc.averages.work import spend
from replicalc.errors import NotConverged

_LARGEST_LOGIT = 1e14  # beyond it, doubles cannot tell neighbouring values of ln j apart


def log_rate(log_factor: Array, log_complement: Array) -> Array:
    """ln(-ln f), from ln f and ln(1 - f). f^j dies away where ln j is minus this."""
    return np.where(log_complement < -36, log_complement, np.log(np.clip(-log_factor, 1e-20, 2000.0)))


def _reach(weights: Array, log_rates: Array, K: float, digits: float) -> float:
    """The ln j beyond which the powers of K - 2 units are too unlikely all to survive."""
    order = np.argsort(-log_rates)
    negligible = (K - 2) * np.log1p(-np.minimum(np.cumsum(weights[order]), 1 - 1e-15)) < -2 * digits
    return max(-float(log_rates[order[np.argmax(negligible)]]), 0.0) if negligible.any() else math.inf


class PowerSeries:
    """The rule for one law, with errors of about exp(-digits).

    Each node's f^j falls from 1 to 0 within a window of terms, and only that window is stored. Between windows
    the summand is constant in ln j, and one term stands for the gap. Nodes whose power outlasts every term that
    matters have no window. A series that falls like 1/j^2 whatever
    the law is ``fast``, and ends with the first window.
    """

    def __init__(self, weights: Array, log_rates: Array, K: float, digits: float, fast: bool) -> None:
        """``log_rates`` is ln(-ln f) at each node."""
        self._live = -log_rates < (digits if fast else _reach(weights, log_rates, K, digits)) + digits
        self._weights, self._lasting = weights[self._live], float(weights[~self._live].sum())
        log_rates = log_rates[self._live]
        self._rate = np.exp(log_rates)[:, None]
        step, last = 7.0 / digits, -float(log_rates.min(initial=0.0))
        if last > _LARGEST_LOGIT:
            raise NotConverged(
                f"A logit of {last:.3g} is beyond the limit of {_LARGEST_LOGIT:g} for this decoder. This happens "
                "at the Gardner capacity, and at an extreme r: use a smaller alpha, or an r nearer to 1."
            )
        window = np.arange(math.ceil((digits + (digits if fast else np.clip(last, 0, digits)) + 5) / step))
        spend(60 * len(window) * len(log_rates))
        starts = (
            np.zeros(len(log_rates), int) if fast else (np.maximum(-log_rates - digits, 0) / step).astype(int)
        )
        edges = np.unique(np.append(starts, 0))
        lengths = np.minimum(np.diff(edges, append=edges[-1] + len(window)), len(window))
        u = (edges[:, None] + window)[window < lengths[:, None]].astype(float)
        growth = step * u - digits
        self._log_index = log_add(np.log(np.maximum(u - math.exp(-digits), TINY)), growth)
        self._log_index[0] = -1e4
        self.log_weight = log_add(0 * u, growth + math.log(step)) + np.log(np.diff(u, append=u[-1] + 1))
        self._terms = np.searchsorted(u, starts)[:, None] + window
        self._log_power = -np.exp(np.minimum(log_rates[:, None] + self._log_index[self._terms], 60.0))

    def log_linear(self, slope: float, offset: float) -> Array:
        """ln(slope j + offset)."""
        return log_add(self._log_index + math.log(slope), np.full(1, math.log(offset)))

    def log_power(self, log_factor: float, offset: int) -> Array:
        """ln factor^(j + offset), for a constant factor up to 1, in a fast series."""
        return log_factor * (np.exp(self._log_index) + offset)

    def log_binomial(self, slope: int, top: int, bottom: int) -> Array:
        """ln C(slope j + top, bottom)."""
        logs = [self.log_linear(slope, top - i) - math.log(i + 1) for i in range(bottom)]
        return sum(logs, np.zeros_like(self._log_index))

    def _over_nodes(self, values: Array, weights: Array) -> Array:
        sums = np.bincount(self._terms.ravel(), (weights[:, None] * values).ravel(), len(self._log_index))
        return sums.astype(float, copy=False)

    def log_moment(self, offset: int) -> Array:
        """ln E f^(j + offset), accurate near 0 too, where a large K multiplies it."""
        logs, count = self._log_power - offset * self._rate, len(self._log_index)
        waiting = np.cumsum(np.bincount(self._terms[:, 0], self._weights, count + 1)[::-1])[-2::-1]
        gone = np.cumsum(np.bincount(self._terms[:, -1] + 1, self._weights, count + 1))[:-1]
        moment = self._over_nodes(np.exp(np.maximum(logs, -700.0)), self._weights) + waiting + self._lasting
        deficit = self._over_nodes(np.expm1(logs), self._weights) - gone
        return np.where(moment < 0.5, np.log(moment + TINY), np.log1p(np.maximum(deficit, -0.75)))

    def total(self, log_terms: Array) -> float:
        """The sum of the terms."""
        return float(np.exp(self.log_weight + log_terms).sum())

    def by_node(self, log_front: Array, log_terms: Array) -> Array:
        """The sum of the terms times f^j, times a factor in front, at each node."""
        logs = log_front[self._live, None] + self._log_power + (self.log_weight + log_terms)[self._terms]
        sums = np.zeros(len(log_front))
        sums[self._live] = np.exp(logs).sum(axis=1)
        return sums

    def over_pairs(self, factor: Array, log_front: Array, log_terms: Array) -> float:
        """The sum of the terms times the square of E[factor front f^j]."""
        logs = log_front[self._live, None] + self._log_power + (self.log_weight + log_terms)[self._terms] / 2
        return float((self._over_nodes(np.exp(logs), self._weights * factor[self._live]) ** 2).sum())

    def log_tilted_moment(self) -> Array:
        """ln(E f^(j + 2) / E f) in a fast series, accurate near 0 too."""
        tilted = self._weights * np.exp(-self._rate[:, 0])
        deficit = tilted @ np.expm1(self._log_power - self._rate) / (tilted.sum() + self._lasting)
        return np.log1p(np.maximum(deficit, -1 + 1e-16))
