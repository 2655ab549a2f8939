"""The gradient and the Hessian of a nest in the borders and the sizes of its levels, from their tables.

A pass outwards has tabulated each level's f(h). A pass inwards has given the law of the field h at each level, and
every derivative is a mean over one of those. The formulas of a level are generated; this module adds the chain rule.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from replicalc.averages.chain.levels import Array
from replicalc_generated.parisi import level_shift

NOTHING = np.empty(0)


@dataclass(frozen=True)
class Level:
    """f on a grid, with its derivatives in h and, at a fixed inner f, in the size.

    Row j of ``transition`` takes a table of the next level inwards to its tilted mean, given the field j.
    ``covariance`` gives its covariance with the inner f likewise.
    """

    value: Array
    slope: Array
    by_size: Array
    by_size_twice: Array
    transition: Array
    covariance: Array


class Fields(Protocol):
    """Those at which a level is tabulated."""

    def continued(self, values: Array, power: int) -> Array:
        """The table that a transition takes."""

    def mean_derivative(self, weights: Array, tables: Array) -> Array:
        """The mean of the derivative in h of each column."""


class Hierarchy:
    """Levels with these ``sizes``. Inside its border, level i has the variance v[i] still to average."""

    sizes: Array
    _levels: list[Level]
    _grids: Sequence[Fields]
    _weights: list[Array]  # the laws

    def _curvature(self, index: int) -> Array:
        raise NotImplementedError

    @cached_property
    def _shifts(self) -> list[tuple[Array, ...]]:
        """`level_shift` at each border, for a jump of 1."""
        return [level_shift(1.0, level.slope, self._curvature(i)) for i, level in enumerate(self._levels)]

    def border_means(self) -> tuple[Array, Array]:
        """The first and second derivative of the value in the v of a border with a small jump, per unit of jump."""
        pairs = zip(self._weights, self._shifts, strict=True)
        first, second = np.array([(weights @ shift[0], weights @ shift[3]) for weights, shift in pairs]).T
        return first, second

    def _derivatives(self, more: Array) -> tuple[Array, Array, Array]:
        """The gradient and the Hessian in v[0], sizes[0], v[1], ..., and the derivatives of the outermost f.

        ``more`` are those of the innermost f in further arguments. Its second derivatives in them are left out.
        """
        count = 2 * len(self._levels) + more.shape[1]
        gradient, upper, tilts = np.empty(count), np.zeros((count, count)), np.zeros((count, count))
        jumps = np.diff(self.sizes, prepend=0.0)
        gradient[2 * len(self._levels) :] = self._weights[-1] @ more
        tangents = NOTHING  # the derivatives of the last level's f in its own unknowns and all those inside
        for i in reversed(range(len(self._levels))):
            level, grid, weights, jump = self._levels[i], self._grids[i], self._weights[i], jumps[i]
            source, by_slope, by_jump, second = self._shifts[i]
            v, size, is_innermost = 2 * i, 2 * i + 1, tangents is NOTHING
            own = np.empty((len(weights), count - v))
            own[:, 0], own[:, 1] = jump * source, level.by_size
            own[:, 2:] = more if is_innermost else level.transition @ tangents
            products = own.T @ (weights[:, None] * own)
            if not is_innermost:
                upper[size, size + 1 :] += weights @ level.covariance @ tangents
                tilts[v + 2 :, v + 2 :] -= self.sizes[i] * products[2:, 2:]
            tangents = grid.continued(own, 2)
            gradient[v : size + 1] = weights @ own[:, :2]

            upper[v, v:] += grid.mean_derivative(weights * jump * by_slope, tangents)
            upper[v, v] += jump * weights @ second
            upper[size, size] += weights @ level.by_size_twice
            upper[v, size] += weights @ by_jump
            if i:  # a change of f also changes the weight exp(size f) of every average outside it
                upper[v - 1, v] -= weights @ by_jump
                tilts[v:, v:] += self.sizes[i - 1] * products
        return gradient, upper + np.triu(upper, 1).T + tilts, tangents
