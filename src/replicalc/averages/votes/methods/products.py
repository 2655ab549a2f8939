"""Parity and AND at any K, from series in one-dimensional moments.

For both, P is linear in a product of one factor from each unit: the mean vote for parity, and the chance of
voting + for AND. Every average is a power series in that product, whose n-th term holds the n-th moment of
the factor to the power K. Label noise shrinks the product by a constant factor.

The Taylor series are typed here, term by term in logarithms. docs/vote-averages.md lists them with their tests.
"""

import math
from dataclasses import dataclass

import numpy as np

from replicalc.averages.votes.generalization import unit_errors
from replicalc.averages.votes.interface import Array, TraceAverages, UnitLaw
from replicalc.averages.votes.logits import TINY, central_spacing, log_chance, log_variance, mean_variance
from replicalc.averages.votes.rules import mellin
from replicalc.averages.votes.rules.series import PowerSeries, log_rate
from replicalc.averages.votes.scenarios import Scenario, TeacherLabels
from replicalc_generated import _votes

_LN2 = math.log(2)
_NEARLY_HALF = math.nextafter(0.5, 0.0)


@dataclass(frozen=True)
class _Product:
    K: float
    scenario: Scenario
    digits: float = 32.0
    method = "product"


class _Parity(_Product):
    """P = (1 + M) / 2, where M is the product of the mean votes. The series run over the powers of M^2."""

    def _squares(self, law: UnitLaw, *, fast: bool = False) -> PowerSeries:
        log_v = log_variance(law.logit)
        direct = 2 * np.log(np.maximum(np.abs(np.tanh(law.logit / 2)), 1e-300))
        log_square = np.where(log_v < -1, np.log1p(-np.exp(np.minimum(log_v, -1))), direct)
        return PowerSeries(law.weights, log_rate(log_square, log_v), self.K, self.digits, fast)

    def pair_covariance(self, law: UnitLaw, factor: Array) -> float:
        series, K = self._squares(law), self.K
        terms = series.log_binomial(2, 3, 3) + (K - 2) * series.log_moment(1) + math.log(K * (K - 1))
        return series.over_pairs(factor, 2 * (log_variance(law.logit) - _LN2), terms)

    def errors(self, law: UnitLaw) -> tuple[float, float]:
        gibbs, bayes = (
            float(_votes.parity_error(self.K, min(each, _NEARLY_HALF))) for each in unit_errors(law)
        )
        return gibbs, bayes


class StoredParity(_Parity):
    """Parity with random labels."""

    def averages(self, law: UnitLaw, moments: int = 2) -> TraceAverages:
        series, K = self._squares(law), self.K
        log_half_v, log_moment = log_variance(law.logit) - _LN2, series.log_moment(1)
        shift = np.empty((moments, len(law.logit)))
        for k in range(1, moments + 1):  # the term in M^(2n) of d^k, for n = j + lowest
            lowest = (k + 1) // 2
            others = (K - 1) * (log_moment if lowest == 1 else series.log_moment(lowest))
            terms = series.log_binomial(2, 2 * lowest - 1, k - 1) + others + math.log(K)
            shift[k - 1] = series.by_node(k * log_half_v, terms) * (-np.tanh(law.logit / 2)) ** (k % 2)
        return TraceAverages(-_LN2 - series.total(K * log_moment - series.log_linear(2, 2)), shift)


class TaughtParity(_Parity):
    """Parity with a teacher, whose noise multiplies M by 1 - 2 eta."""

    scenario: TeacherLabels

    def averages(self, law: UnitLaw, moments: int = 2) -> TraceAverages:
        series, K = self._squares(law, fast=True), self.K
        log_moment, damping = series.log_moment(1), series.log_power(2 * self.scenario.log_contrast, 1)
        shares = np.exp(series.log_weight + damping - series.log_linear(2, 2) - series.log_linear(2, 1))
        second = series.by_node(
            2 * (log_variance(law.logit) - _LN2), (K - 1) * log_moment + damping + math.log(K)
        )
        return TraceAverages(
            float(shares @ np.expm1(K * log_moment)), np.array([0 * second, second])[:moments]
        )


class _And(_Product):
    """The output +1 has the chance Pi, the product of the chances p of voting +, and -1 has 1 - Pi."""

    def _chances(self, law: UnitLaw, *, fast: bool = False) -> PowerSeries:
        rates = log_rate(log_chance(law.logit), log_chance(-law.logit))
        return PowerSeries(law.weights, rates, self.K, self.digits, fast)

    def pair_covariance(self, law: UnitLaw, factor: Array) -> float:
        series, K = self._chances(law), self.K
        terms = series.log_binomial(1, 3, 3) + (K - 2) * series.log_moment(2) + math.log(K * (K - 1) / 2)
        return series.over_pairs(factor, 2 * (log_variance(law.logit) - 2 * _LN2), terms)

    def errors(self, law: UnitLaw) -> tuple[float, float]:
        """The Bayes error is a Mellin integral along Re z = 2, whose cut-off rounds the kink at Pi = 1/2."""
        K = self.K
        gibbs = float(_votes.and_gibbs_error(K, min(mean_variance(law), 1.0)))
        cutoff, step = 7 / max(central_spacing(law), 0.035), 0.2
        z = 2 + 1j * np.arange(step / 2, 1.6 * cutoff, step)
        excess = np.expm1(K * mellin.log_moments(law, z - 1))
        integrand = 2**z * excess / (z * (z - 1)) * np.exp(-((z.imag / cutoff) ** 8))
        return gibbs, -(0.5**K) * step / math.pi * float(integrand.real.sum())


class StoredAnd(_And):
    """AND with random labels."""

    def averages(self, law: UnitLaw, moments: int = 2) -> TraceAverages:
        series, K = self._chances(law), self.K
        log_up, log_down = log_chance(law.logit), log_chance(-law.logit)
        shift = np.empty((moments, len(law.logit)))
        for k in range(1, moments + 1):  # d is 1 - p for the output +1, and -(1 - p) Pi / (1 - Pi) for -1
            terms = series.log_binomial(1, k - 1, k - 1) + (K - 1) * series.log_moment(k)
            row = np.exp(k * log_down) + (-1) ** k * series.by_node(k * (log_down + log_up), terms)
            shift[k - 1] = K * (row + (-1) ** k * row[::-1]) / 4
        refused = -series.total(K * series.log_moment(1) - series.log_linear(1, 1))
        return TraceAverages((K * float(law.weights @ log_up) + refused) / 2, shift)


class TaughtAnd(_And):
    """AND with a teacher. Each label's part of E ln P is found over E Pi = 2^-K, which may underflow."""

    scenario: TeacherLabels

    def averages(self, law: UnitLaw, moments: int = 2) -> TraceAverages:
        (accepted, raised), (refused, lowered) = self._accepted(law), self._refused(law)
        contrast = math.exp(self.scenario.log_contrast)
        second = contrast * self.K * (raised + lowered)
        shift = np.array([0 * second, (second + second[::-1]) / 2])
        return TraceAverages(contrast * 0.5**self.K * (accepted + refused), shift[:moments])

    def _accepted(self, law: UnitLaw) -> tuple[float, Array]:
        """The label +1 has the chance eta (1 + gain Pi), in which no power series converges."""
        K, log_up = self.K, log_chance(law.logit)
        second = 0.5 ** (K - 1) * np.exp(2 * log_chance(-law.logit) + log_up)
        if self.scenario.noise < TINY:
            return K * mellin.mean_log(law), second
        if not second.any():
            return 0.0, second
        gain = math.exp(self.scenario.log_contrast) / self.scenario.noise
        product = mellin.TiltedProduct(law, K, gain, self.digits)
        return product.entropy_gain(), second * product.saturation()

    def _refused(self, law: UnitLaw) -> tuple[float, Array]:
        """The label -1 has the chance (1 - eta) (1 - b Pi), for b = (1 - 2 eta) / (1 - eta)."""
        series, K = self._chances(law, fast=True), self.K
        damping = series.log_power(self.scenario.log_contrast - math.log1p(-self.scenario.noise), 1)
        second = series.by_node(
            log_variance(law.logit) * 2 - 4 * _LN2, (K - 1) * series.log_moment(2) + damping
        )
        # (1 - x) ln(1 - x) + x is the sum over n >= 2 of x^n / (n (n - 1)).
        shares = np.exp(series.log_weight + damping - series.log_linear(1, 1) - series.log_linear(1, 2))
        return float(shares @ np.expm1(K * series.log_tilted_moment())), second
