"""The tables and the quadrature nodes of the margin model, whose shape is known in advance.

A level's f(h) bends within sqrt(v) of the margin h = 0. Above, it vanishes like a Gaussian tail, and below it
tends to a parabola. So tables and quadrature nodes are both uniform in t, where h is proportional to sinh(t).
"""

import math
from dataclasses import dataclass

import numpy as np

from replicalc.averages.chain.levels import HALF_STENCIL, lagrange
from replicalc.averages.chain.levels import Array as Array

_SCALE = 3.0  # of the sinh map, in units of sqrt(v). The nearest singularity of f is about that far off
_DIFFERENCE = lagrange(np.arange(-HALF_STENCIL, HALF_STENCIL + 1.0))[:, 1]


@dataclass(frozen=True)
class Resolution:
    """How finely a recursion is taken.

    Attributes
    ----------
    table_step
        The spacing in t of a table.
    rule_step
        The spacing of quadrature nodes, in standard deviations of the weight.
    reach
        How many standard deviations count.
    rarity
        How many standard deviations a typical field lies above the margin, so that the tail of f matters.
    """

    table_step: float
    rule_step: float
    reach: float
    rarity: float

    @classmethod
    def of_grade(cls, grade: int, margin: float) -> "Resolution":
        """Each grade is about ten times as accurate as the last."""
        rarity = max(-margin, 0.0)
        return cls(
            0.1 * 0.75**grade,
            0.85 * 0.88**grade / math.hypot(1, rarity / 7),
            math.hypot(7.0 + 0.4 * grade, rarity),
            rarity,
        )


class Grid:
    """The ``fields`` at which a level with the variance v is tabulated. They reach down to ``-depth``."""

    def __init__(self, v: float, depth: float, resolution: Resolution) -> None:
        self.scale, self.step = (
            _SCALE * math.sqrt(v),
            resolution.table_step / (1 + resolution.rarity**2 * v / 6),
        )
        # Beyond both ends the table is continued by the asymptotes, as far as a quadrature can reach.
        self._below = HALF_STENCIL + math.ceil(0.7 / self.step)
        self._first = -math.ceil(math.asinh(depth / self.scale) / self.step) - self._below
        last = math.ceil(math.asinh(resolution.reach / _SCALE) / self.step)
        t = np.arange(self._first, last + 1) * self.step
        fields = self.scale * np.sinh(t)
        self.fields = fields[self._below :]
        self.length = len(t) + 2 * HALF_STENCIL
        self.own = slice(self._below, len(t))
        self._growth = fields[: self._below] / self.fields[0]
        self._spacing = self.scale * self.step * np.cosh(t[self._below :])

    def continued(self, values: Array, power: int) -> Array:
        """A table of ``length`` rows, from ``values`` at the fields that grow like this power of h."""
        table = np.zeros((self.length, *values.shape[1:]))
        table[: self._below] = np.multiply.outer(self._growth**power, values[0])
        table[self.own] = values
        return table

    def derivative(self, table: Array) -> Array:
        """The derivative in h, at the fields, of a continued table."""
        return np.correlate(table[self._below - HALF_STENCIL : -HALF_STENCIL], _DIFFERENCE) / self._spacing

    def mean_derivative(self, weights: Array, tables: Array) -> Array:
        """``weights @ derivative`` for each column of ``tables``."""
        return (
            np.convolve(weights / self._spacing, _DIFFERENCE)
            @ tables[self._below - HALF_STENCIL : -HALF_STENCIL]
        )

    def positions(self, t: Array) -> Array:
        """``t`` counted in the rows of a continued table."""
        return np.clip(t / self.step - self._first, HALF_STENCIL - 1, self.length - HALF_STENCIL - 1)


def tilted_rule(
    fields: Array, variance: float, narrowing: float, grid: Grid, resolution: Resolution
) -> tuple[Array, Array]:
    """Nodes in the grid's t and their log weights, one row for the Gaussian of this variance around each field.

    The nodes go where the Gaussian times exp(size f) is large. Below the margin that factor multiplies both the
    mean and the variance by ``narrowing``, and above it does nothing.
    """
    spread, reach = math.sqrt(variance), resolution.reach
    narrow = spread * math.sqrt(narrowing)
    below = np.minimum(fields, 0.0)
    peak, lost = fields - (1 - narrowing) * below, (1 - narrowing) * fields**2
    room = reach**2 * variance
    low = np.where(
        fields > reach * spread,
        fields - reach * spread,
        narrowing * fields - np.sqrt(narrowing * np.maximum(room - lost * (fields > 0), 0.0)),
    )
    # The true f is steeper than its asymptote, which moves the peak up by less than one standard deviation.
    high = peak + (reach + math.sqrt(1 - narrowing)) * narrow
    high = np.where(
        high < 0,
        high,
        fields + np.sqrt((reach + math.sqrt(1 - narrowing)) ** 2 * variance + lost * (fields < 0)),
    )

    start = np.arcsinh(low / grid.scale)
    length = np.arcsinh(high / grid.scale) - start
    distance = np.abs(peak) / np.where(fields > 0, spread, narrow)
    density = np.hypot(grid.scale / narrow, np.hypot(distance + 1, 4.0)) / resolution.rule_step
    count = math.ceil(np.max(length * density)) + 1
    step = length[:, None] / (count - 1)
    t = start[:, None] + step * np.arange(count)
    y = (grid.scale * np.sinh(t) - fields[:, None]) / spread
    return t, np.log(np.cosh(t) * (step * (grid.scale / spread / math.sqrt(2 * math.pi)))) - y * y / 2
