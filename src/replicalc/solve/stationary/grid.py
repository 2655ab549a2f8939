"""A potential on a grid over the box, and the cells in which it may be stationary."""

import itertools
import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from replicalc.solve.stationary.surface import BOX, NESTED, Surface
from replicalc.solve.stationary.system import ROUNDING_SHARE, Mask, Table

# By the cost of a point: the nodes along an axis for 1, 2, 3, ... unknowns.
NODES = ((193, 81, 29, 11, 7, 5, 4, 3), (49, 17, 11, 5, 3, 3), (17, 7, 4, 3))
OFF_CENTRE = 0.0137  # a symmetric problem has a root at 0, where no sign shows


def axis_of(count: int, reach: float) -> Table:
    """Nodes that crowd towards the middle of a domain."""
    nodes = 1.5 * np.sinh(np.linspace(-1, 1, count) * math.asinh(reach / 1.5))
    return np.concatenate([[-reach], nodes[1:-1] + OFF_CENTRE, [reach]])


def signed(table: Table) -> Table:
    """The equations in a table of `Surface.evaluate`; NaN where rounding decides their sign."""
    return np.where(np.abs(table[2::2]) > 4 * ROUNDING_SHARE * table[3::2], table[2::2], np.nan)


def best_nodes(nodes: Table, values: Table, count: int) -> Table:
    """The lowest of the nodes that lie below their neighbours along every axis."""
    padded = np.pad(np.nan_to_num(values, nan=np.inf), 1, constant_values=np.inf)
    is_lowest, inner = np.isfinite(values), (slice(1, -1),) * values.ndim
    for dimension, side in itertools.product(range(values.ndim), (-1, 1)):
        is_lowest &= values <= np.roll(padded, side, dimension)[inner]
    return nodes[is_lowest][np.argsort(values[is_lowest], kind="stable")[:count]]


class Grid:
    """It has an axis for each unknown at which ``fixed`` is NaN, and a layer of cells beyond each wall."""

    def __init__(self, surface: Surface, fixed: Table, resolution: int) -> None:
        self._fixed, self._free = fixed, np.flatnonzero(np.isnan(fixed))
        self._has_walls, count = surface.cost != NESTED, len(self._free)
        self._axis = axis_of(NODES[surface.cost][count - 1], BOX if self._has_walls else 3.0)
        self._has_one_sense = surface.has_one_sense(np.isnan(fixed))
        self._senses = surface.senses[self._free].reshape(-1, *[1] * count)
        axes = dict(
            zip(
                self._free.tolist(),
                np.meshgrid(*[self._axis] * count, indexing="ij", sparse=True),
                strict=True,
            )
        )
        coordinates = [axes.get(index, each) for index, each in enumerate(fixed)]
        table = surface.evaluate(coordinates, 0 if resolution < 2 else resolution)
        self.nodes, self.values = np.stack(np.broadcast_arrays(*coordinates), axis=-1), table[0]
        self._slopes, self._shares = table[2::2][self._free], (signed(table) / table[3::2])[self._free]
        self._misfits = np.abs(self._slopes / table[3::2][self._free])
        cells = np.indices([len(self._axis) + 1] * count)
        self._sides = (cells == len(self._axis)).astype(int) - (cells == 0)

    def _in_cells(self, combine: Any, rows: Table) -> Table:
        """Each row, combined over the corners of each cell."""
        rows = np.pad(rows, [(0, 0), *[(1, 1)] * len(self._free)], mode="edge")
        for dimension in range(1, rows.ndim):
            rows = combine(*(rows.take(np.arange(len(self._axis) + 1) + side, dimension) for side in (0, 1)))
        return rows

    @cached_property
    def _signs(self) -> tuple[Mask, Mask]:
        """For each equation and cell: whether it changes sign, and whether it holds its unknown against a wall."""
        falls, rises = self._in_cells(np.fmin, self._shares) < 0, self._in_cells(np.fmax, self._shares) > 0
        outwards = self._sides * self._senses * self._has_walls
        return falls & rises, (falls & (outwards > 0)) | (rises & (outwards < 0))

    def _centres(self, is_likely: Any, most: int) -> Table:
        misfits = self._in_cells(np.fmin, np.nan_to_num(np.abs(self._shares)).max(axis=0)[None])[0]
        cells = np.argwhere(is_likely)[np.argsort(misfits[is_likely], kind="stable")[:most]]
        centres, axis = np.tile(self._fixed, (len(cells), 1)), self._axis
        centres[:, self._free] = np.concatenate([axis[:1], (axis[:-1] + axis[1:]) / 2, axis[-1:]])[cells]
        return centres

    def likely_cells(self, most: int) -> Table:
        """The centres of those in which every equation changes sign or holds its unknown against a wall."""
        return self._centres(np.logical_or(*self._signs).all(axis=0), most)

    def cold_cells(self, most: int) -> Iterator[tuple[Any, Table]]:
        """The centres of those that are likely once equations are exchanged, with the order of the equations.

        Beyond a wall, an equation whose terms have all died away may have its root at any depth. The unknown on the
        wall takes it, and gives its own in return.
        """
        if not self._has_walls or self._has_one_sense:
            return
        sizes, (changes, holds), on_wall = np.abs(self._slopes), self._signs, self._sides != 0
        usual = np.nanmedian(sizes, axis=tuple(range(1, sizes.ndim)), keepdims=True)
        may_die, has_died = (self._in_cells(each, sizes) <= usual / 100 for each in (np.fmin, np.fmax))
        gives, takes = on_wall & changes & ~has_died, ~on_wall & may_die
        is_likely = (changes | holds | may_die).all(axis=0) & gives.any(axis=0)
        is_likely &= gives.sum(axis=0) == takes.sum(axis=0)
        roles = np.moveaxis(gives.astype(int) - takes, 0, -1)
        for each in np.unique(roles[is_likely], axis=0):
            rows, givers, takers = np.arange(len(self._fixed)), self._free[each > 0], self._free[each < 0]
            rows[givers], rows[takers] = takers, givers
            yield rows, self._centres(is_likely & (roles == each).all(axis=-1), most)

    def outer_nodes(self, inner: Mask) -> Table:
        """For each node of the other unknowns, the one at which the equations of the ``inner`` ones fit best."""
        is_inner, count = inner[self._free], len(self._axis)
        misfits = np.nan_to_num(self._misfits[is_inner], nan=2.0).max(axis=0)
        misfits += (np.abs(self.nodes[..., inner]) >= BOX).any(axis=-1)
        order, shape = np.argsort(is_inner, kind="stable"), (count,) * int((~is_inner).sum())
        choice = misfits.transpose(order).reshape(*shape, -1, 1).argmin(axis=-2, keepdims=True)
        nodes = self.nodes.transpose(*order, len(order)).reshape(*shape, -1, len(inner))
        return np.take_along_axis(nodes, choice, axis=-2)[..., 0, :]
