"""Parity and AND at any K, from series in one-dimensional moments.

For both, P is linear in a product of one factor from each unit: the mean vote for parity, and the chance of
voting + for AND. Every average is a power series in that product, whose n-th term holds the n-th moment of
the factor to the power K. The series converge slowly near q = 1, so their tails are integrated in ln n.
"""

import math
from dataclasses import dataclass

import numpy as np

from replicalc.errors import NotConverged
from replicalc.numerics.votes.grid import unit_errors
from replicalc.numerics.votes.interface import Array, Scenario, TraceAverages, UnitLaw
from replicalc.numerics.votes.logits import central_spacing, log_add, log_chance, log_variance, mean_variance

_LN2 = math.log(2)
_LARGEST_LOGIT = 1e14  # beyond it, doubles cannot tell neighbouring values of ln j apart
_ZERO = -1e4  # the logarithm of a chance that is 0 for every purpose


def _log_rate(log_factor: Array, log_complement: Array) -> Array:
    """ln(-ln f) for a factor f in [0, 1], from ln f and ln(1 - f)."""
    return np.where(log_complement < -36, log_complement, np.log(np.clip(-log_factor, 1e-20, 2000.0)))


@dataclass(frozen=True)
class _Series:
    """A rule for sums over j = 0, 1, 2, ... of terms that hold f^j, for the factor f at each node.

    It is the trapezoid rule in u, for j = u + c (exp(h u) - 1) with a tiny c: the sum itself while j is small,
    and an integral in ln j beyond. Everything is kept as a logarithm, since j may reach exp(largest logit).
    """

    law: UnitLaw
    log_rate: Array
    log_index: Array
    log_weight: Array
    log_power: Array  # ln f^j, by node and term

    @classmethod
    def of(cls, law: UnitLaw, log_rate: Array, digits: float, scenario: Scenario) -> "_Series":
        """The rule with errors of about exp(-digits)."""
        step = 7.0 / digits
        # Between the terms at which two nodes' powers die away, the summand is constant: one term will do.
        deaths = np.append(np.maximum(-log_rate, 0.0), min(max(-log_rate.min(), 0.0), digits))
        if scenario is Scenario.TEACHER:  # the terms fall like 1/j^2, whatever the logits are
            deaths = np.array([0.0, digits])
        edges = np.floor((deaths + digits) / step)
        window = np.arange(-math.ceil(2 * digits / step), math.ceil(4.5 / step))
        u = np.unique(np.maximum(np.unique(edges)[:, None] + window, 0.0))
        growth = step * u - digits
        log_index = log_add(np.log(np.maximum(u - math.exp(-digits), 1e-300)), growth)
        log_index[0] = _ZERO
        gaps = np.diff(u, append=u[-1] + 1)
        log_weight = log_add(np.zeros_like(u), growth + math.log(step)) + np.log(gaps)
        log_power = -np.exp(np.minimum(log_rate[:, None] + log_index, 60.0))
        return cls(law, log_rate, log_index, log_weight, log_power)

    def log_linear(self, slope: float, offset: float) -> Array:
        """ln(slope j + offset)."""
        return log_add(self.log_index + math.log(slope), np.full(1, math.log(offset)))

    def log_moment(self, offset: int) -> Array:
        """ln E f^(j + offset), accurate near 0 too, where a large K multiplies it."""
        logs = self.log_power - offset * np.exp(self.log_rate)[:, None]
        moment, deficit = self.law.weights @ np.exp(logs), self.law.weights @ np.expm1(logs)
        return np.where(
            moment < 0.5, np.log(np.maximum(moment, 1e-320)), np.log1p(np.maximum(deficit, -0.75))
        )

    def total(self, log_terms: Array) -> float:
        """The sum of the terms."""
        return float(np.exp(self.log_weight + log_terms).sum())

    def by_node(self, log_front: Array, log_terms: Array) -> Array:
        """The sum of the terms times f^j, times a factor in front, at each node."""
        return np.exp(log_front[:, None] + self.log_power + (self.log_weight + log_terms)).sum(axis=1)

    def over_pairs(self, factor: Array, log_front: Array, log_terms: Array) -> float:
        """The sum of the terms times the square of E[factor front f^j]."""
        logs = log_front[:, None] + self.log_power + (self.log_weight + log_terms) / 2
        return float((((self.law.weights * factor) @ np.exp(logs)) ** 2).sum())

    def log_binomial(self, slope: int, top: int, bottom: int) -> Array:
        """ln C(slope j + top, bottom)."""
        logs = [self.log_linear(slope, top - i) - math.log(i + 1) for i in range(bottom)]
        return sum(logs, np.zeros_like(self.log_index))


@dataclass(frozen=True)
class _Product:
    K: float
    scenario: Scenario
    digits: float = 32.0
    method = "product"

    def _series(self, law: UnitLaw, log_factor: Array, log_complement: Array) -> _Series:
        if self.scenario is Scenario.STORAGE and -log_complement.min() > _LARGEST_LOGIT:
            raise NotConverged(
                f"A logit of {-log_complement.min():.3g} is beyond the limit of {_LARGEST_LOGIT:g} for this decoder. "
                "This happens at the Gardner capacity: use a smaller alpha."
            )
        return _Series.of(law, _log_rate(log_factor, log_complement), self.digits, self.scenario)


class Parity(_Product):
    """P = (1 + M) / 2, where M is the product of the mean votes. The series run over the powers of M^2."""

    def _squares(self, law: UnitLaw) -> _Series:
        log_v = log_variance(law.logit)
        direct = 2 * np.log(np.maximum(np.abs(np.tanh(law.logit / 2)), 1e-300))
        return self._series(
            law, np.where(log_v < -1, np.log1p(-np.exp(np.minimum(log_v, -1))), direct), log_v
        )

    def averages(self, law: UnitLaw, moments: int = 2) -> TraceAverages:
        series, K = self._squares(law), self.K
        log_half_v, log_moment = log_variance(law.logit) - _LN2, series.log_moment(1)
        log_even = series.log_linear(2, 2)
        if self.scenario is Scenario.TEACHER:
            shares = np.exp(series.log_weight - log_even - series.log_linear(2, 1))
            second = series.by_node(2 * log_half_v, (K - 1) * log_moment + math.log(K))
            return TraceAverages(
                float(shares @ np.expm1(K * log_moment)), np.array([0 * second, second])[:moments]
            )
        shift = np.empty((moments, len(law.logit)))
        for k in range(1, moments + 1):  # the term in M^(2n) of d^k, for n = j + lowest
            lowest = (k + 1) // 2
            others = (K - 1) * (log_moment if lowest == 1 else series.log_moment(lowest))
            terms = series.log_binomial(2, 2 * lowest - 1, k - 1) + others + math.log(K)
            shift[k - 1] = series.by_node(k * log_half_v, terms) * (-np.tanh(law.logit / 2)) ** (k % 2)
        return TraceAverages(-_LN2 - series.total(K * log_moment - log_even), shift)

    def pair_covariance(self, law: UnitLaw, factor: Array) -> float:
        series, K = self._squares(law), self.K
        terms = series.log_binomial(2, 3, 3) + (K - 2) * series.log_moment(1) + math.log(K * (K - 1))
        return series.over_pairs(factor, 2 * (log_variance(law.logit) - _LN2), terms)

    def errors(self, law: UnitLaw) -> tuple[float, float]:
        # The output is wrong when an odd number of votes is.
        gibbs, bayes = (
            -math.expm1(self.K * math.log1p(-min(2 * e, 1 - 1e-16))) / 2 for e in unit_errors(law)
        )
        return gibbs, bayes


class Conjunction(_Product):
    """The output +1 has the chance Pi, the product of the chances p of voting +, and -1 has 1 - Pi."""

    def _chances(self, law: UnitLaw) -> _Series:
        return self._series(law, log_chance(law.logit), log_chance(-law.logit))

    def averages(self, law: UnitLaw, moments: int = 2) -> TraceAverages:
        series, K = self._chances(law), self.K
        log_up, log_down = log_chance(law.logit), log_chance(-law.logit)
        if self.scenario is Scenario.TEACHER:
            return self._teacher(law, series, moments)
        shift = np.empty((moments, len(law.logit)))
        for k in range(1, moments + 1):  # d is 1 - p for the output +1, and -(1 - p) Pi / (1 - Pi) for -1
            terms = series.log_binomial(1, k - 1, k - 1) + (K - 1) * series.log_moment(k)
            row = np.exp(k * log_down) + (-1) ** k * series.by_node(k * (log_down + log_up), terms)
            shift[k - 1] = K * (row + (-1) ** k * row[::-1]) / 4
        refused = -series.total(K * series.log_moment(1) - series.log_linear(1, 1))
        return TraceAverages((K * float(law.weights @ log_up) + refused) / 2, shift)

    def _teacher(self, law: UnitLaw, series: _Series, moments: int) -> TraceAverages:
        K, log_up, log_down = self.K, log_chance(law.logit), log_chance(-law.logit)
        second = K * series.by_node(2 * log_down + log_up, (K - 1) * series.log_moment(1))
        # (1 - Pi) ln(1 - Pi) is the sum over n >= 2 of (Pi^n - Pi) / (n (n - 1)), and E p is 1/2.
        tilted = 2 * law.weights * np.exp(log_up)
        deficit = tilted @ np.expm1(series.log_power + log_up[:, None])
        shares = np.exp(series.log_weight - series.log_linear(1, 1) - series.log_linear(1, 2))
        total = K * tilted @ log_up + shares @ np.expm1(K * np.log1p(np.maximum(deficit, -1 + 1e-16)))
        return TraceAverages(
            0.5**K * float(total), np.array([0 * second, (second + second[::-1]) / 2])[:moments]
        )

    def pair_covariance(self, law: UnitLaw, factor: Array) -> float:
        series, K = self._chances(law), self.K
        terms = series.log_binomial(1, 3, 3) + (K - 2) * series.log_moment(2) + math.log(K * (K - 1) / 2)
        return series.over_pairs(factor, 2 * (log_variance(law.logit) - 2 * _LN2), terms)

    def errors(self, law: UnitLaw) -> tuple[float, float]:
        """The Bayes error is a Mellin integral along Re z = 2, whose cut-off rounds the kink at Pi = 1/2."""
        K, log_up = self.K, log_chance(law.logit)
        gibbs = -2 * 0.5**K * math.expm1(K * math.log1p(-min(mean_variance(law) / 2, 0.5)))
        cutoff, step = 4 / max(central_spacing(law), 0.02), 0.2
        z = 2 + 1j * np.arange(step / 2, 1.6 * cutoff, step)
        # (2 E p^z)^K - 1, from the small deficit of the base
        deficit = (2 * law.weights * np.exp(log_up)) @ np.expm1(np.outer(np.maximum(log_up, _ZERO), z - 1))
        log_base = np.log1p(np.maximum(2 * deficit.real + np.abs(deficit) ** 2, -1 + 1e-16)) / 2
        excess = np.expm1(K * (log_base + 1j * np.angle(1 + deficit)))
        integrand = 2**z * excess / (z * (z - 1)) * np.exp(-((z.imag / cutoff) ** 8))
        return gibbs, -(0.5**K) * step / math.pi * float(integrand.real.sum())
