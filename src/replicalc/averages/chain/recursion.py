"""The energetic term of a hierarchy, with its gradient and Hessian.

Level i has the variance ``v[i] = 1 - Q(q_i)`` still to average, and the block size ``sizes[i]`` from q_i to the
next overlap. A pass outwards tabulates each level's f(h). A pass inwards gives the distribution of the field h at
each level, and every derivative is a mean over one of those. The formulas of a level are generated; this module
adds the chain rule.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from replicalc.averages.chain.levels import Array, TiltedRule, inwards
from replicalc.averages.chain.tables import Grid, Resolution, tilted_rule
from replicalc_generated import parisi
from replicalc_generated.prelude import hazard


@dataclass(frozen=True)
class _Level:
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


class Recursion:
    """The mean of the outermost f, as ``value``. ``shared`` is Q at the least overlap, or 1 - v[0].

    At a load the last size is 1. At the capacity the sizes are in units of 1 - Q(q_max). Sizes of 0 may come
    first, and then only the `value` and the `border_means` are defined.
    """

    def __init__(
        self, shared: float, v: Array, sizes: Array, margin: float, at_capacity: bool, resolution: Resolution
    ) -> None:
        self.sizes, self._resolution = sizes, resolution
        depth = 1.5 * (resolution.reach + max(margin, 0.0))
        self._grids = [Grid(each, depth, resolution) for each in v]
        self._levels = [_innermost(self._grids[-1].fields, v[-1], sizes[-1], at_capacity)]
        softness = at_capacity + sizes[-1] * v[-1]  # far below the margin, f is -h^2 / (2 softness)
        for i in reversed(range(len(v) - 1)):
            variance = v[i] - v[i + 1]
            softness, inner = softness + sizes[i] * variance, softness
            self._levels.insert(
                0, self._step(self._grids[i].fields, i + 1, variance, sizes[i], inner / softness)
            )
        top = self._step(np.array([-margin]), 0, max(shared, 1e-18), 0.0, 1.0)
        self.value = float(top.value[0])
        self._weights = inwards(
            level.transition[:, grid.own]
            for level, grid in zip([top, *self._levels[:-1]], self._grids, strict=True)
        )

    def _step(self, fields: Array, index: int, variance: float, size: float, narrowing: float) -> _Level:
        """The level outside the outermost one so far, which has this index."""
        grid, inner = self._grids[index], self._levels[0]
        t, log_weights = tilted_rule(fields, variance, narrowing, grid, self._resolution)
        rule = TiltedRule(grid.continued(inner.value, 2), grid.length, grid.positions(t), log_weights, size)
        slope = rule.transition @ grid.continued(inner.slope, 1)
        if size == 0:
            return _Level(rule.mean, slope, _NONE, _NONE, rule.transition, _NONE)
        value, *by_size = parisi.level_step(size, rule.log_total, rule.mean, rule.variance())
        return _Level(value, slope, by_size[0], by_size[1], rule.transition, rule.covariance)

    @cached_property
    def _shifts(self) -> list[tuple[Array, ...]]:
        """`parisi.level_shift` at each border, for a jump of 1."""
        return [
            parisi.level_shift(1.0, level.slope, grid.derivative(grid.continued(level.slope, 1)))
            for level, grid in zip(self._levels, self._grids, strict=True)
        ]

    def border_means(self) -> tuple[Array, Array]:
        """The first and second derivative of the value in the v of a border with a small jump, per unit of jump."""
        pairs = zip(self._weights, self._shifts, strict=True)
        first, second = np.array([(weights @ shift[0], weights @ shift[3]) for weights, shift in pairs]).T
        return first, second

    def derivatives(self) -> tuple[Array, Array]:
        """The gradient and the Hessian in v[0], sizes[0], v[1], sizes[1], ..."""
        count = 2 * len(self._levels)
        gradient, upper, tilts = np.empty(count), np.zeros((count, count)), np.zeros((count, count))
        jumps = np.diff(self.sizes, prepend=0.0)
        tangents = _NONE  # the derivatives of the last level's f in its own unknowns and all those inside
        for i in reversed(range(len(self._levels))):
            level, grid, weights, jump = self._levels[i], self._grids[i], self._weights[i], jumps[i]
            source, by_slope, by_jump, second = self._shifts[i]
            v, size = 2 * i, 2 * i + 1
            own = np.empty((len(weights), count - v))
            own[:, 0], own[:, 1] = jump * source, level.by_size
            if tangents is not _NONE:
                own[:, 2:] = level.transition @ tangents
                upper[size, size + 1 :] += weights @ level.covariance @ tangents
            tangents = grid.continued(own, 2)
            gradient[v : size + 1] = weights @ own[:, :2]

            upper[v, v:] += grid.mean_derivative(weights * jump * by_slope, tangents)
            upper[v, v] += jump * weights @ second
            upper[size, size] += weights @ level.by_size_twice
            upper[v, size] += weights @ by_jump
            # A change of f also changes the weight exp(size f) of every average outside it.
            products = own.T @ (weights[:, None] * own)
            tilts[v + 2 :, v + 2 :] -= self.sizes[i] * products[2:, 2:]
            if i:
                upper[v - 1, v] -= weights @ by_jump
                tilts[v:, v:] += self.sizes[i - 1] * products
        return gradient, upper + np.triu(upper, 1).T + tilts


_NONE = np.empty(0)


def _innermost(fields: Array, v: float, size: float, at_capacity: bool) -> _Level:
    if not at_capacity:
        value, slope = parisi.innermost(fields, v)
        return _Level(value, slope, np.zeros_like(value), np.zeros_like(value), _NONE, _NONE)
    above, below, u = parisi.sides_at_capacity(fields, v, size)
    cumulants = parisi.sum_of_sides(above, below, *parisi.below_at_capacity(u, hazard(u), v, size))
    value, by_size, by_size_twice = parisi.level_step(size, *cumulants)
    return _Level(
        value, parisi.slope_at_capacity(above, below, u, v, size), by_size, by_size_twice, _NONE, _NONE
    )
