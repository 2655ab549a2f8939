"""Functions of the field h as tables, and the quadrature that leads from one level's table to the next.

A level's f(h) bends within sqrt(v) of the margin h = 0. Above, it vanishes like a Gaussian tail, and below it
tends to a parabola. So tables and quadrature nodes are both uniform in t, where h is proportional to sinh(t).
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import NDArray

Array = NDArray[np.float64]

_HALF = 5  # interpolation uses this many nodes on either side
_STENCIL = np.arange(2 * _HALF)
_SCALE = 3.0  # of the sinh map, in units of sqrt(v). The nearest singularity of f is about that far off


def _lagrange(nodes: Array) -> Array:
    """Row j holds the coefficients of the polynomial that is 1 at node j, and 0 at the others."""
    others = [np.delete(nodes, j) for j in range(len(nodes))]
    return np.array(
        [
            polynomial.polyfromroots(rest) / np.prod(node - rest)
            for node, rest in zip(nodes, others, strict=True)
        ]
    )


_INTERPOLATION = _lagrange(
    _STENCIL.astype(float) - _HALF + 0.5
)  # in the distance from the middle of an interval
_DIFFERENCE = _lagrange(np.arange(-_HALF, _HALF + 1.0))[:, 1]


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
        self._below = _HALF + math.ceil(0.7 / self.step)
        self._first = -math.ceil(math.asinh(depth / self.scale) / self.step) - self._below
        last = math.ceil(math.asinh(resolution.reach / _SCALE) / self.step)
        t = np.arange(self._first, last + 1) * self.step
        fields = self.scale * np.sinh(t)
        self.fields = fields[self._below :]
        self.length = len(t) + 2 * _HALF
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
        return np.correlate(table[self._below - _HALF : -_HALF], _DIFFERENCE) / self._spacing

    def mean_derivative(self, weights: Array, tables: Array) -> Array:
        """``weights @ derivative`` for each column of ``tables``."""
        return np.convolve(weights / self._spacing, _DIFFERENCE) @ tables[self._below - _HALF : -_HALF]

    def stencils(self, t: Array) -> tuple[NDArray[np.intp], Array]:
        """The rows of a continued table that interpolate it at ``t``, and their weights, along a new first axis."""
        position = np.clip(t.ravel() / self.step - self._first, _HALF - 1, self.length - _HALF - 1)
        left = position.astype(np.intp)
        powers = np.empty((2 * _HALF, position.size))
        powers[0], powers[1] = 1.0, position - left - 0.5
        for order in range(2, 2 * _HALF):
            np.multiply(powers[order - 1], powers[1], out=powers[order])
        shape = (2 * _HALF, *t.shape)
        return (left + (_STENCIL - _HALF + 1)[:, None]).reshape(shape), (_INTERPOLATION @ powers).reshape(
            shape
        )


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
