"""How far the table of a level reaches and where it bends, if the innermost function may be anything."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from replicalc.averages.chain.levels import Array, Indices, Tilt
from replicalc.averages.chain.meshes import FINENESS, Bends, Fineness, Mesh, require

BEND = 1.6  # the distance of the nearest singularity of a function such as ln cosh(u), from the real axis
# The distances at which to look for weight, in reaches.
_LADDER = np.append(0.0, np.cumprod([1.0] + [1.25] * 8 + [2.0] * 14 + [8.0] * 10))
SIDES = np.array([-1.0, 1.0])
_WEAK = 3.0  # a tilt whose logarithm stays below this
_FAINT = 0.02
_SERIES = [(-1) ** k / math.factorial(k) for k in range(7, 1, -1)]  # of (exp(-x) - 1 + x) / x^2
_REFINEMENTS = 8


class Tabulated(NamedTuple):
    """A level on its mesh. The ``columns`` are f, its magnitude, its slope and that one's magnitude, and more."""

    mesh: Mesh
    columns: Array
    transition: Array

    def spread_bends(self, size: Array, spread: Array) -> Bends:
        """Those of the next level."""

        def slope(h: Array) -> Array:
            return np.take_along_axis(self.columns[2], self.mesh.nearest(h), axis=1)

        return spread_bends((self.mesh.centres, self.mesh.widths), slope, size, spread)


def spread_bends(bends: Bends, slope: Callable[[Array], Array], size: Array, spread: Array) -> Bends:
    """A Gaussian widens the bends of a function, but one that parts two peaks of the weight stays sharp."""
    centres, wider = bends[0], np.hypot(bends[1], 1.5 * spread)
    before, after = (slope(centres + side * wider) for side in SIDES)
    return centres, 1 / np.hypot(1 / wider, np.maximum(size * (after - before), 0.0) / math.pi)


def extension(
    ends: Array, size: Array, spread: Array, reach: Array, innermost: Callable[[Array], Array]
) -> Array:
    """How far a level's tilted Gaussians extend from these ends, if the innermost function does the tilting."""
    y = reach * _LADDER
    heights = size * innermost(ends.T[:, :, None] + SIDES[:, None, None] * spread * y) - y * y / 2
    heights[~np.isfinite(heights)] = -np.inf
    is_kept = heights >= heights.max(axis=2, keepdims=True) - reach**2 / 2
    beyond = len(_LADDER) - is_kept[:, :, ::-1].argmax(axis=2).T
    require(beyond < len(_LADDER))
    return np.asarray(SIDES * spread * reach * _LADDER[np.maximum(beyond, 2)])


def refined_table(
    tabulate: Callable[[Mesh], Tabulated], ends: Array, bends: Bends, fineness: Fineness, density: Array
) -> Tabulated:
    """A table, on a mesh that has gained the bends which were not foreseen."""
    for _ in range(_REFINEMENTS):
        table = tabulate(Mesh(ends, bends, fineness, density))
        require(np.isfinite(table.columns[:4]).all(axis=0))
        misfit, centre, width = table.mesh.worst_fit(table.columns[2], table.columns[3])
        # Around a narrow bend far from 0, the fields themselves are rounded.
        noise = 1e-15 * (np.abs(table.mesh.centres) / table.mesh.widths).max(axis=1, keepdims=True)
        if (fits := misfit <= fineness.misfit + noise).all():
            break
        width[fits] = np.inf
        bends = np.hstack([table.mesh.centres, centre]), np.hstack([table.mesh.widths, width])
    require(misfit <= FINENESS[0].misfit)  # or else it is a kink, whose curvature no table holds
    return table


def cumulants(rule: Tilt, size: Array, last: Indices) -> Array:
    """What the next level needs of each rule.

    That is the tilted mean of f; ln E exp(size (f - mean)); the share of an error in size f that reaches this
    logarithm; its own magnitude; and the chance of the outermost nodes.
    """
    log_total = rule.log_total - size[:, 0] * rule.mean
    leverage, rounding = np.ones(len(last)), np.abs(log_total) + 1
    # Under a weak tilt that difference cancels. It also follows from the untilted weights' summing to 1.
    tilts = size * rule.deviations
    strongest = np.abs(tilts).max(axis=1)
    if (is_weak := strongest < _WEAK).any():
        tilts, chances, is_faint = tilts[is_weak], rule.chances[is_weak], strongest[is_weak] < _FAINT
        excess = np.expm1(-tilts) + tilts
        if is_faint.any():
            excess[is_faint] = tilts[is_faint] ** 2 * np.polyval(_SERIES, tilts[is_faint])
        log_total[is_weak] = -np.log1p(np.einsum("ij,ij->i", chances, excess))
        leverage[is_weak] = np.einsum("ij,ij->i", chances, np.abs(tilts))
        rounding[is_weak] = np.where(is_faint, -log_total[is_weak], leverage[is_weak])
    outermost = rule.chances[:, 0] + rule.chances[np.arange(len(last)), last]
    return np.array([rule.mean, log_total, leverage, rounding, outermost])
