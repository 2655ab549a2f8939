"""The energetic term of the margin model, whose tables have a shape that is known in advance.

Level i has the variance ``v[i] = 1 - Q(q_i)`` still to average, and the block size ``sizes[i]`` from q_i to the
next overlap.
"""

import numpy as np

from replicalc.averages.chain.hierarchy import NOTHING, Hierarchy, Level
from replicalc.averages.chain.levels import Array, TiltedRule, inwards
from replicalc.averages.chain.tables import Grid, Resolution, tilted_rule
from replicalc_generated import parisi
from replicalc_generated.prelude import hazard


class Recursion(Hierarchy):
    """The mean of the outermost f, as ``value``. ``shared`` is Q at the least overlap, or 1 - v[0].

    At a load the last size is 1. At the capacity the sizes are in units of 1 - Q(q_max). Sizes of 0 may come
    first, and then only the `value` and the `border_means` are defined.
    """

    _grids: list[Grid]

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

    def _step(self, fields: Array, index: int, variance: float, size: float, narrowing: float) -> Level:
        """The level outside the outermost one so far, which has this index."""
        grid, inner = self._grids[index], self._levels[0]
        t, log_weights = tilted_rule(fields, variance, narrowing, grid, self._resolution)
        rule = TiltedRule(grid.continued(inner.value, 2), grid.length, grid.positions(t), log_weights, size)
        slope = rule.transition @ grid.continued(inner.slope, 1)
        if size == 0:
            return Level(rule.mean, slope, NOTHING, NOTHING, rule.transition, NOTHING)
        value, *by_size = parisi.level_step(size, rule.log_total, rule.mean, rule.variance())
        return Level(value, slope, by_size[0], by_size[1], rule.transition, rule.covariance)

    def _curvature(self, index: int) -> Array:
        grid = self._grids[index]
        return grid.derivative(grid.continued(self._levels[index].slope, 1))

    def derivatives(self) -> tuple[Array, Array]:
        """The gradient and the Hessian in v[0], sizes[0], v[1], sizes[1], ..."""
        return self._derivatives(np.empty((len(self._weights[-1]), 0)))[:2]


def _innermost(fields: Array, v: float, size: float, at_capacity: bool) -> Level:
    if not at_capacity:
        value, slope = parisi.innermost(fields, v)
        return Level(value, slope, np.zeros_like(value), np.zeros_like(value), NOTHING, NOTHING)
    above, below, u = parisi.sides_at_capacity(fields, v, size)
    cumulants = parisi.sum_of_sides(above, below, *parisi.below_at_capacity(u, hazard(u), v, size))
    value, by_size, by_size_twice = parisi.level_step(size, *cumulants)
    return Level(
        value, parisi.slope_at_capacity(above, below, u, v, size), by_size, by_size_twice, NOTHING, NOTHING
    )
