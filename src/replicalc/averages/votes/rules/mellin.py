"""Averages over the product Pi of the chances p with which some units vote +1, from its moments.

Under the law tilted by Pi, the mean of Pi^s is (2 E p^(1+s))^units for any complex s. A function of Pi that is an
integral of such powers along a vertical line, its Mellin integral, is then averaged in one dimension.
"""

import math

import numpy as np
from numpy.typing import NDArray

from replicalc.averages.votes.interface import Array, UnitLaw
from replicalc.averages.votes.logits import log_chance
from replicalc.averages.work import spend

Complex = NDArray[np.complex128]

# The integrands below have poles at the whole numbers. Between which of them the line runs is free, if the residues
# are added, and the sum cancels least on the line where the integrand is smallest.
_LINES = np.array([-0.5, 0.5, 1.5])


def _log_up(law: UnitLaw) -> Array:
    return np.maximum(log_chance(law.logit), -700.0)


def mean_log(law: UnitLaw) -> float:
    """2 E p ln p: the tilted mean of ln p."""
    log_up = _log_up(law)
    return float((2 * law.weights * np.exp(log_up)) @ log_up)


def log_moments(law: UnitLaw, s: Complex | Array) -> Complex:
    """ln(2 E p^(1+s)), from the small deficit of that mean, so that it is accurate where most units are decided."""
    log_up = _log_up(law)
    spend(60 * len(log_up) * len(s))
    deficit = (2 * law.weights * np.exp(log_up)) @ np.expm1(np.outer(log_up, s))
    size = np.log1p(np.maximum(2 * deficit.real + np.abs(deficit) ** 2, -1 + 1e-16)) / 2
    return size + 1j * np.angle(1 + deficit)


class TiltedProduct:
    """Means of functions of ``gain`` times Pi under the tilted law, with errors of about exp(-digits)."""

    def __init__(self, law: UnitLaw, units: float, gain: float, digits: float) -> None:
        self.law, self.units, self.gain, self._log_gain = law, units, gain, math.log(gain)
        self._log_sizes = units * log_moments(law, _LINES).real
        self._line = _LINES[np.argmin(_LINES * self._log_gain + self._log_sizes)]
        step = math.pi / (digits + 6)
        self._s = self._line + 1j * np.arange(step / 2, (digits + 4) / math.pi, step)
        self._weights = step / np.sin(
            math.pi * self._s
        )  # for pi / sin(pi s) ds / (2 pi i), with its conjugate
        self._logs, self._log_first = log_moments(law, self._s), float(log_moments(law, np.ones(1))[0].real)

    def entropy_gain(self) -> float:
        """The mean of k(gain Pi) - k(gain), for k(x) = (1 + 1/x) ln(1 + x) - 1.

        k(x) is the integral of x^s pi / (s (s + 1) sin(pi s)) ds / (2 pi i) along 0 < Re s < 1.
        """
        s, gain, logs = self._s, self.gain, self.units * self._logs
        # Where Pi is mostly near 1 the two terms nearly cancel, so they share one integral.
        together = self._log_sizes[1] > -1
        front = s * self._log_gain
        powers = np.exp(front) * np.expm1(logs) if together else np.exp(front + logs)
        total = float((self._weights * powers / (s * (s + 1))).real.sum())
        if self._line < 0:
            total += self.units * mean_log(self.law) + (0 if together else self._log_gain - 1)
        if self._line > 1:
            total += gain / 2 * (math.expm1 if together else math.exp)(self.units * self._log_first)
        return total if together else total - ((1 + 1 / gain) * math.log1p(gain) - 1)

    def saturation(self) -> Array:
        """The mean of x / (1 + x) for x = gain Pi, with unit 1 held at each node.

        That is the integral of x^s pi / sin(pi s) ds / (2 pi i) along 0 < Re s < 1.
        """
        log_front, others = self._log_gain + _log_up(self.law), self.units - 1
        total = (np.exp(np.outer(log_front, self._s) + others * self._logs) @ self._weights).real
        if self._line < 0:
            total += 1
        if self._line > 1:
            total += np.exp(log_front + others * self._log_first)
        return total
