"""Where stationary points seem to lie within the box, on a coarse rule.

One unknown is scanned. For several, Newton's method runs at once from every cell of a grid in which all equations
change sign, from the best nodes of that grid, and from points scattered over the box. An unknown that reaches the wall
of the box stays there.
"""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from replicalc.solve.stationary.linear import ROUGHLY, Linear
from replicalc.solve.stationary.newton import newton
from replicalc.solve.stationary.quadratic import Quadratic, gain_by_slopes
from replicalc.solve.stationary.scan import scan, sign_changes
from replicalc.solve.stationary.surface import BOX, CONJUGATE, NESTED, Surface
from replicalc.solve.stationary.system import ROUNDING_SHARE, Mask, Sample, Table

# By the cost of a point: the nodes along an axis for 1, 2, 3, ... unknowns, and how many starts of each kind.
_NODES = ((193, 81, 29, 11, 7, 5, 4, 3), (49, 17, 11, 5, 3, 3), (17, 7, 4, 3))
_STARTS = (160, 16, 3)
_OFF_CENTRE = 0.0137  # a symmetric problem has a root at 0, where no sign shows
_SAME_START = 5e-3


class Starts(NamedTuple):
    """``points`` to be refined, one in each row; and ``nodes`` with their ``values``, to hold the result against.

    The nodes have an axis for each unknown that has a sense. The conjugates are at their own roots there.
    """

    points: Table
    nodes: Table
    values: Table


def starts(surface: Surface, fixed: Table, resolution: int) -> Starts:
    """The starts for the unknowns at which ``fixed`` is NaN. The others keep their coordinates."""
    free = np.isnan(fixed)
    if free.sum() == 1:
        return _on_a_line(surface, fixed, resolution)
    count, senses = _STARTS[surface.cost], surface.senses[free]
    scattered = _scattered(fixed, count)
    if free.sum() <= len(_NODES[surface.cost]):
        cells, nodes, values = _on_a_grid(surface, fixed, resolution)
    else:
        nodes = _scattered(fixed, 8 * count)
        cells, values = nodes[:0], surface.evaluate(list(nodes.T), resolution)[0]
        values = np.full(len(nodes), np.nan) if (senses == CONJUGATE).any() else values
    is_uniform = senses[0] != CONJUGATE and bool((senses == senses[0]).all())
    found = np.empty((0, len(fixed)))
    if surface.cost != NESTED or not is_uniform:
        best = [_best_nodes(nodes, sense * values, count) for sense in (1, -1)]
        found = distinct(
            np.compress(*roots(surface, np.vstack([cells, scattered, *best]), free, resolution)[::-1], 0)
        )
    if surface.cost != NESTED and len(found) > 1:  # between two wells lies a pass
        pairs = np.array(list(itertools.islice(itertools.combinations(found, 2), count // 2)))
        middles = np.where(free, special.logit(special.expit(pairs).mean(axis=1)), fixed)
        found = np.vstack([found, np.compress(*roots(surface, middles, free, resolution)[::-1], 0)])

    # A descent is surer than a search for roots, and dearer unless the averages are nested.
    for sense in senses[:1] if is_uniform else (1, -1) * (surface.cost == NESTED and not senses.any()):
        origins = _best_nodes(nodes, sense * values, 3)
        if surface.cost == NESTED:
            origins = np.vstack([scattered[:1], origins])
        elif len(found) and len(origins):
            heights = sense * surface.evaluate(list(np.vstack([origins[:1], found]).T), resolution)[0]
            origins = origins[: 3 * (not (heights[1:] <= heights[0]).any())]
        for start in filter(
            None, (_Descent.start(surface, each, free, sense, resolution) for each in origins)
        ):
            end = newton(start, 1.0)
            found = np.vstack([found, end.point])
            if (
                free.sum() > len(_NODES[surface.cost])
                and end.distance < 1
                and (np.abs(end.point) < BOX / 2).all()
            ):
                break  # with this many unknowns, one minimum well inside has to do
    return Starts(distinct(found), nodes, values)


def _axis(count: int, reach: float) -> Table:
    """Nodes that crowd towards the middle of a domain."""
    nodes = 1.5 * np.sinh(np.linspace(-1, 1, count) * math.asinh(reach / 1.5))
    return np.concatenate([[-reach], nodes[1:-1] + _OFF_CENTRE, [reach]])


def _scattered(fixed: Table, count: int) -> Table:
    """Points of an even sequence, the first in the middle. Every other one reaches far towards the edges."""
    free = np.isnan(fixed)
    ratio = 2.0
    for _ in range(20):  # the golden ratio of this dimension
        ratio = (1 + ratio) ** (1 / (free.sum() + 1))
    shares = (0.5 + np.outer(np.arange(count), ratio ** -np.arange(1.0, free.sum() + 1))) % 1
    points = np.tile(fixed, (count, 1))
    points[:, free] = np.where(np.arange(count)[:, None] % 2, 16 * (shares - 0.5), special.logit(shares))
    return np.where(free, np.clip(points + _OFF_CENTRE, 1 - BOX, BOX - 1), fixed)


def _signed(table: Table) -> Table:
    """The equations in a table of `Surface.evaluate`; NaN where rounding decides their sign."""
    return np.where(np.abs(table[2::2]) > 4 * ROUNDING_SHARE * table[3::2], table[2::2], np.nan)


def _on_a_line(surface: Surface, fixed: Table, resolution: int) -> Starts:
    (index,), grid, tables = np.flatnonzero(np.isnan(fixed)), _axis(_NODES[surface.cost][0], BOX), []

    def equation(places: Table) -> Table:
        tables.append(surface.evaluate([*fixed[:index], places, *fixed[index + 1 :]], resolution))
        return _signed(tables[-1])[index]

    parts = 3 if surface.cost == NESTED else 8
    changes = sign_changes(*scan(equation, grid, parts, 12))
    points, nodes = (
        np.where(np.isnan(fixed), np.reshape(places, (-1, 1)), fixed)
        for places in ([*(each.root for each in changes), -BOX, BOX], grid)
    )
    return Starts(points, nodes, tables[0][0] if surface.senses[index] else np.full(len(grid), np.nan))


def _on_a_grid(surface: Surface, fixed: Table, resolution: int) -> tuple[Table, Table, Table]:
    """The centres of the likely cells, and the ``nodes`` and ``values`` of `Starts`."""
    free, count = np.flatnonzero(np.isnan(fixed)), _STARTS[surface.cost]
    axis = _axis(_NODES[surface.cost][len(free) - 1], 3.0 if surface.cost == NESTED else BOX)
    coordinates = list(fixed)
    for index, places in zip(free, np.meshgrid(*[axis] * len(free), indexing="ij", sparse=True), strict=True):
        coordinates[index] = places
    table = surface.evaluate(coordinates, 0 if resolution < 2 else resolution)
    shares = (_signed(table) / table[3::2])[free]
    nodes = np.stack(np.broadcast_arrays(*coordinates), axis=-1)

    # Beyond each wall lies a cell in which the slope points inwards, so that a minimum on the wall shows as a root.
    least = most = np.pad(shares, [(0, 0), *[(1, 1)] * len(free)], mode="edge")
    for row, sense in enumerate(surface.senses[free].tolist()):
        if sense and surface.cost != NESTED:
            walls = np.moveaxis(least[row], row, 0)
            walls[0], walls[-1] = -sense, sense
    misfit = np.pad(np.nan_to_num(np.abs(shares), nan=0.0).max(axis=0), 1, mode="edge")
    for dimension in range(-len(free), 0):
        least, most, misfit = (
            combine(*(each.take(np.arange(len(axis) + 1) + side, dimension) for side in (0, 1)))
            for combine, each in ((np.fmin, least), (np.fmax, most), (np.fmin, misfit))
        )
    cells = np.array(np.nonzero(((least < 0) & (most > 0)).all(axis=0)))
    cells = cells[:, np.argsort(misfit[tuple(cells)], kind="stable")[: 3 * count]]
    centres = np.tile(fixed, (cells.shape[1], 1))
    centres[:, free] = np.concatenate([axis[:1], (axis[:-1] + axis[1:]) / 2, axis[-1:]])[cells.T]

    # Without any sense, the first unknown stands for the outer ones.
    is_inner = surface.senses[free] == CONJUGATE
    is_inner[0] &= not is_inner.all()
    if not is_inner.any() or (surface.cost == NESTED and not surface.senses.any()):
        return centres, nodes, table[0]
    last = np.argsort(is_inner, kind="stable")
    shape = (len(axis),) * int((~is_inner).sum())
    misfit = np.nan_to_num(np.abs(table[2::2] / table[3::2])[free[is_inner]], nan=2.0).max(axis=0)
    misfit += (np.abs(nodes[..., free[is_inner]]) >= BOX).any(axis=-1)
    choice = misfit.transpose(last).reshape(math.prod(shape), -1).argmin(axis=1)
    nodes = nodes.transpose(*last, len(free)).reshape(len(choice), -1, len(fixed))[
        np.arange(len(choice)), choice
    ]
    values = np.full(len(nodes), np.nan)
    if surface.cost != NESTED and len(nodes) <= 8 * count:
        inner = np.isin(np.arange(len(fixed)), free[is_inner])
        ends, is_root = roots(surface, nodes, inner, resolution)
        nodes = np.where(is_root[:, None], ends, nodes)
        centres = np.vstack([centres, nodes[is_root][:: 1 + len(nodes) // (2 * count)], nodes[-1:]])
        is_root &= (np.abs(ends[:, inner]) < BOX).all(axis=1)
        values = np.where(is_root, surface.evaluate(list(nodes.T), resolution)[0], np.nan)
    return centres, nodes.reshape(*shape, -1), values.reshape(shape)


def _best_nodes(nodes: Table, values: Table, count: int) -> Table:
    """The lowest of the nodes that lie below their neighbours along every axis."""
    padded, is_lowest = (
        np.pad(np.nan_to_num(values, nan=np.inf), 1, constant_values=np.inf),
        np.isfinite(values),
    )
    inner = (slice(1, -1),) * values.ndim
    for dimension, side in itertools.product(range(values.ndim), (-1, 1)):
        is_lowest &= values <= np.roll(padded, side, dimension)[inner]
    return nodes[is_lowest][np.argsort(values[is_lowest], kind="stable")[:count]]


def _iterated(
    surface: Surface, points: Table, free: Mask, resolution: int, balanced: Mask
) -> tuple[Table, Mask]:
    """Where Newton's method leads from each point, and whether that is a root."""
    model = Linear(lambda at: surface.equations(at, resolution, balanced), points, free, ROUGHLY, BOX)
    model.most_steps = 25
    end = newton(model, 3.0)
    # Towards a multiple root the steps shrink slowly. A balance jumps where its equation changes its form.
    is_root = end.has_converged | (end.is_resolved & (end.length < 10 * ROUGHLY))
    return end.point + end.step, is_root & ~(end.free & balanced & (np.abs(end.values) > 0.02)).any(axis=1)


def roots(surface: Surface, points: Table, free: Mask, resolution: int) -> tuple[Table, Mask]:
    """The same by the balances, which reach further; and where those fail, by the plain equations."""
    free = free & (np.abs(points) < BOX)
    ends, is_root = _iterated(surface, points, free, resolution, ~surface.is_signed)
    if not (is_root.all() or surface.is_signed.all()):
        again = ~is_root
        ends[again], is_root[again] = _iterated(
            surface, points[again], free[again], resolution, free[0] & False
        )
    return ends, is_root


def distinct(points: Table) -> Table:
    """One of each cluster of points. Near the middle of a domain, that of a symmetry, they may lie closer."""
    kept = []
    while len(points):
        kept.append(points[0])
        near = np.minimum(_SAME_START, ROUGHLY + np.abs(points[0]) / 4)
        points = points[(np.abs(points - points[0]) > near).any(axis=1)]
    return np.array(kept).reshape(-1, points.shape[1])


class _Descent(Quadratic):
    """The value times its ``sense``, with a Hessian from differences of the gradient."""

    def __init__(self, surface: Surface, point: Table, free: Mask, sense: int, resolution: int) -> None:
        self._arguments, self.point, self._free = (surface, sense, resolution), point, free
        columns = list(point[:, None] + ROUGHLY * np.column_stack([0 * free, np.eye(len(point))[:, free]]))
        table = sense * surface.evaluate(columns, resolution)
        gradient = (table[2::2] * surface.rates(columns))[free]
        hessian = (gradient[:, 1:] - gradient[:, :1]) / ROUGHLY
        if not np.isfinite(table[0, 0] + hessian.sum()):
            raise FloatingPointError
        enough = 100 * ROUNDING_SHARE * abs(table[1, 0])
        self._derivatives = gradient[:, 0], (hessian + hessian.T) / 2
        super().__init__(table[0, 0], *self._derivatives, 30 * ROUGHLY, enough)

    @classmethod
    def start(cls, surface: Surface, point: Table, free: Mask, sense: int, resolution: int) -> Self | None:
        """None where there is no value."""
        try:
            return cls(surface, point, free & (np.abs(point) < BOX), sense, resolution)
        except FloatingPointError:
            return None

    def at(self, step: Table) -> Self | None:
        (surface, sense, resolution), point = self._arguments, self.point.copy()
        point[self._free] = np.clip(point[self._free] + self.modes @ step, -BOX, BOX)
        return self.start(surface, point, self._free, sense, resolution)

    def gain_to(self, other: Self, step: Table) -> float:
        # A coarse rule's values do not resolve a small gain, but its slopes do.
        gain, change = self.value - other.value, other.point - self.point
        if (
            abs(gain) > 1e-3 * abs(self.value)
            or np.abs(change).max() > 0.5
            or (other._free != self._free).any()
        ):
            return gain
        return gain_by_slopes(change[self._free], self._derivatives, other._derivatives)

    def is_finished(self, radius: object) -> bool:
        return not self._free.any() or super().is_finished(radius)
