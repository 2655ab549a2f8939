"""Parity and AND at any K, from series in one-dimensional moments.

For both, P is linear in a product of one factor from each unit: the mean vote for parity, and the chance of
voting + for AND. Every average is a power series in that product, whose n-th term holds the n-th moment of
the factor to the power K.
"""

import math
from dataclasses import dataclass

import numpy as np

from replicalc.numerics.votes.interface import Array, Scenario, TraceAverages, UnitLaw
from replicalc.numerics.votes.logits import central_spacing, log_chance, log_variance, mean_variance
from replicalc.numerics.votes.mistakes import unit_errors
from replicalc.numerics.votes.series import PowerSeries, log_rate

_LN2 = math.log(2)


@dataclass(frozen=True)
class _Product:
    K: float
    scenario: Scenario
    digits: float = 32.0
    method = "product"

    def _series(self, law: UnitLaw, log_factor: Array, log_complement: Array) -> PowerSeries:
        rates = log_rate(log_factor, log_complement)
        return PowerSeries(law.weights, rates, self.K, self.digits, fast=self.scenario is Scenario.TEACHER)


class Parity(_Product):
    """P = (1 + M) / 2, where M is the product of the mean votes. The series run over the powers of M^2."""

    def _squares(self, law: UnitLaw) -> PowerSeries:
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

    def _chances(self, law: UnitLaw) -> PowerSeries:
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

    def _teacher(self, law: UnitLaw, series: PowerSeries, moments: int) -> TraceAverages:
        K, log_up, log_down = self.K, log_chance(law.logit), log_chance(-law.logit)
        second = K * series.by_node(2 * log_down + log_up, (K - 1) * series.log_moment(1))
        # (1 - Pi) ln(1 - Pi) is the sum over n >= 2 of (Pi^n - Pi) / (n (n - 1)), and E p is 1/2.
        tilted = 2 * law.weights * np.exp(log_up)
        shares = np.exp(series.log_weight - series.log_linear(1, 1) - series.log_linear(1, 2))
        total = K * tilted @ log_up + shares @ np.expm1(K * series.log_tilted_moment())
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
        cutoff, step = 7 / max(central_spacing(law), 0.035), 0.2
        z = 2 + 1j * np.arange(step / 2, 1.6 * cutoff, step)
        # (2 E p^z)^K - 1, from the small deficit of the base
        deficit = (2 * law.weights * np.exp(log_up)) @ np.expm1(np.outer(np.maximum(log_up, -1e4), z - 1))
        log_base = np.log1p(np.maximum(2 * deficit.real + np.abs(deficit) ** 2, -1 + 1e-16)) / 2
        excess = np.expm1(K * (log_base + 1j * np.angle(1 + deficit)))
        integrand = 2**z * excess / (z * (z - 1)) * np.exp(-((z.imag / cutoff) ** 8))
        return gibbs, -(0.5**K) * step / math.pi * float(integrand.real.sum())
