"""The nest over a derived kernel, with any number of levels, and with its gradient and Hessian.

Above T = 0 the kernel is itself the innermost level, which has the size 1. At T = 0 it may have kinks, which no table
follows, so there the innermost level is a quadrature of the kernel.
"""

import functools
import math
from collections.abc import Callable, Iterator

import numpy as np

from replicalc.averages.chain.hierarchy import Hierarchy, Level
from replicalc.averages.chain.kernels import Kernel
from replicalc.averages.chain.levels import HALF_STENCIL, Array, Indices, Tilt, TiltedRule, inwards, lagrange
from replicalc.averages.chain.meshes import FINENESS, Bends, Cells, Mesh, Untabulated, require
from replicalc.averages.chain.tabulation import (
    SIDES,
    Tabulated,
    cumulants,
    extension,
    refined_table,
    spread_bends,
)
from replicalc_generated.parisi import level_flow, level_shift, level_step

# The columns of a table after the first four. Only the innermost has those from the cost on.
_CURVATURE, _BY_SIZE, _BY_SIZE_TWICE, _OUTERMOST, _COST, _ROUGHNESS, _BY_MORE, _BY_BOTH, _BY_MORE_TWICE = (
    range(4, 13)
)
_NUDGE = 1e-4
_MOST_CELLS = 300  # one point at a time can afford many kinks


@functools.lru_cache(maxsize=64)
def _differences(length: int) -> Array:
    """The matrix that differentiates a table in its index."""
    nodes = np.arange(-HALF_STENCIL, HALF_STENCIL + 1.0)
    stencils = np.polynomial.polynomial.polyval(
        nodes, lagrange(nodes).T[1:] * np.arange(1, len(nodes))[:, None]
    ).T
    matrix = np.zeros((length, length))
    for row in range(length):
        first = min(max(row - HALF_STENCIL, 0), length - len(nodes))
        matrix[row, first : first + len(nodes)] = stencils[row - first]
    return matrix


class _Fields:
    """Those of a mesh with one row."""

    def __init__(self, mesh: Mesh) -> None:
        self._differences = _differences(mesh.fields.size)
        self._spacing = self._differences @ mesh.fields[0]

    def continued(self, values: Array, power: int) -> Array:
        return values

    def of_derivative(self, weights: Array) -> Array:
        """The weights that give the mean of a table's derivative."""
        return np.asarray(weights / self._spacing @ self._differences)

    def mean_derivative(self, weights: Array, tables: Array) -> Array:
        return np.asarray(self.of_derivative(weights) @ tables)


class Chain(Hierarchy):
    """The mean of the outermost f, as ``value``. It raises `Untabulated` if that cannot be had.

    The first of the ``variances`` is shared by all replicas. At T = 0 each level has one more, and otherwise the last
    has none. The ``pull`` moves the centre of the field, and ``given`` ends with the resolution. Sizes of 0 may come
    first, and then there are no `derivatives`.
    """

    _grids: list[_Fields]

    def __init__(
        self,
        kernel: Kernel,
        variances: Array,
        sizes: Array,
        own: float,
        pull: float,
        given: tuple[float, ...],
    ) -> None:
        self._kernel, self.sizes, self._own, self._given = kernel, sizes, own, given
        self._fineness, self._is_cold = (
            FINENESS[int(given[-1])]._replace(most_cells=_MOST_CELLS),
            len(variances) > len(sizes),
        )
        self._reach = np.full((1, 1), self._fineness.reach)
        blur, self.slack, self._bends = kernel.layers(own, given)
        self._spreads = np.sqrt(np.maximum(np.append(variances[0] + blur, variances[1:]), 1e-100))[
            :, None, None
        ]
        require(np.isfinite(self._spreads[:, 0]))
        for effort in (1.0, 2.0, 4.0):
            self._tabulate(pull, effort)
            missed = sum(
                abs(law) @ each.columns[_OUTERMOST, 0]
                for law, each in zip(self._weights, self._tables, strict=True)
            )
            if missed < 30 * len(sizes) * math.exp(-(self._fineness.reach**2) / 2):
                break
        else:
            raise Untabulated(None)
        self.value = float(self._weights[0] @ self._levels[0].value)

    def _tabulate(self, pull: float, effort: float) -> None:
        (centres, widths), spreads, sizes = self._bends, self._spreads, self.sizes[:, None, None]
        whole = math.sqrt(float((spreads**2).sum()))
        # The inner levels widen a bend, the less so the stronger their tilt.
        smoothed = (
            centres,
            np.hypot(widths, max(spreads[0, 0, 0], whole / 4 / max(1.0, self.sizes[-1] * whole))),
        )
        fields, chances = self._kernel.centres(pull, smoothed, self._fineness, self._given)
        half = max(
            1.05 * self._fineness.reach * spreads[0, 0, 0], whole / 4, smoothed[1].min(initial=1.0) / 4
        )
        ranges = [np.array([[fields.min() - half, fields.max() + half]])]
        for size, spread in zip(sizes, spreads[1:], strict=False):
            rounding = 1e-13 * SIDES * np.abs(ranges[-1]).max()
            ranges.append(
                ranges[-1] + rounding + effort * extension(ranges[-1], size, spread, self._reach, self._f)
            )

        def tabulated(level: Callable[[Mesh], Tabulated], bends: Bends) -> Tabulated:
            return refined_table(level, ranges.pop(), bends, self._fineness, np.full((1, 1), effort))

        if self._is_cold:
            self._inmost = ranges.pop()
            bends = spread_bends(
                self._bends, lambda h: self._columns(h, self._own)[1], sizes[-1], spreads[-1]
            )
            tables = [tabulated(functools.partial(self._cold, self._own), bends)]
        else:
            tables = [tabulated(self._warm, (centres, np.where(widths > 0, widths, np.inf)))]
        for size, spread in zip(sizes[-2::-1], spreads[len(sizes) - 1 : 0 : -1], strict=True):
            level = functools.partial(self._step, tables[0], size, spread)
            tables.insert(0, tabulated(level, tables[0].spread_bends(size, spread)))

        top = self._rules(tables[0], fields[None], 0 * sizes[0], spreads[0])
        self._top = chances @ np.vstack([rule.transition for rule, _ in top])
        self._tables, self._grids = tables, [_Fields(each.mesh) for each in tables]
        self._levels = [
            Level(*each.columns[[0, 2, _BY_SIZE, _BY_SIZE_TWICE], 0], *each.transition) for each in tables
        ]
        self._weights = inwards([self._top[:1], *(each.transition for each in self._levels[:-1])])

    def _f(self, h: Array) -> Array:
        return np.asarray(self._kernel.function(h, self._own, *self._given) + 0 * h)

    def _columns(self, h: Array, own: float) -> list[Array]:
        return list(np.broadcast_arrays(h, *self._kernel.columns(h, own, *self._given))[1:])

    def _warm(self, mesh: Mesh) -> Tabulated:
        f, slope, curvature, cost, by_more, twice = self._columns(mesh.fields, self._own)
        none = 0 * mesh.fields
        rows = [
            f,
            none,
            slope,
            abs(slope),
            curvature,
            none,
            none,
            none,
            cost,
            curvature**2,
            by_more,
            none,
            twice,
        ]
        return Tabulated(mesh, np.array(rows), np.empty((2, 0)))

    def _cold(self, own: float, mesh: Mesh) -> Tabulated:
        size, spread, blocks, done = self.sizes[-1:, None], self._spreads[-1], [], 0
        centres, widths = self._kernel.layers(own, self._given)[2]
        smooth = centres, np.where(widths > 0, widths, np.inf)
        cells = Cells(Mesh(self._inmost, smooth, self._fineness, np.ones((1, 1))), centres[widths == 0])
        exponent = size * self._columns(cells.fields, own)[0]
        for points, nodes, log_weights, last in cells.rules(exponent, mesh.fields, spread, self._reach):
            f, slope, curvature, cost, by_more, _ = self._columns(nodes, own)
            tilt = Tilt(f, log_weights, size)
            # The Gaussian's score takes the place of a derivative that would miss the kinks.
            scores = (nodes - mesh.fields[0, done : done + len(points), None]) / spread**2
            change = slope - (tilt.chances * slope).sum(axis=1, keepdims=True)
            own_rows = [
                slope,
                abs(slope),
                change * scores,
                cost,
                curvature**2,
                by_more,
                by_more * tilt.deviations,
            ]
            means = np.einsum("kij,ij->ki", np.array(own_rows), tilt.chances)
            value, *by_size = _stepped(tilt, size[points], last)
            blocks.append(np.vstack([value, 0 * value, means[:3], *by_size, means[3:]]))
            done += len(points)
        return Tabulated(mesh, np.hstack(blocks)[:, None], np.empty((2, 0)))

    def _rules(
        self, inner: Tabulated, fields: Array, size: Array, spread: Array
    ) -> Iterator[tuple[TiltedRule, Indices]]:
        f = inner.columns[0]
        for _, positions, log_weights, last in inner.mesh.rules(size * f, fields, spread, self._reach):
            yield TiltedRule(f[0], f.size, positions, log_weights, size), last

    def _step(self, inner: Tabulated, size: Array, spread: Array, mesh: Mesh) -> Tabulated:
        """The level outside ``inner``. Its two matrices are the transition and the covariance."""
        rules = list(self._rules(inner, mesh.fields, size, spread))
        value, *by_size = np.hstack([_stepped(rule, size.repeat(len(last), 0), last) for rule, last in rules])
        matrices = np.hstack([(rule.transition, rule.covariance) for rule, _ in rules])
        slope, magnitude, curvature = inner.columns[2:5, 0]
        mean = matrices[0] @ slope
        variance = np.einsum("ij,ij->i", matrices[0], (slope - mean[:, None]) ** 2)
        rows = [
            value,
            0 * value,
            mean,
            abs(matrices[0]) @ magnitude,
            matrices[0] @ curvature + size[0] * variance,
        ]
        return Tabulated(mesh, np.array([*rows, *by_size])[:, None], matrices)

    def _curvature(self, index: int) -> Array:
        return np.asarray(self._tables[index].columns[_CURVATURE, 0])

    def means(self) -> tuple[float, float, float]:
        """Of the kernel's slope, of its cost, and of the square of its curvature."""
        cost, roughness = self._tables[-1].columns[[_COST, _ROUGHNESS], 0] @ self._weights[-1]
        return (
            float(self._weights[0] @ self._levels[0].slope),
            cost,
            roughness if self.slack > 0 else math.inf,
        )

    @functools.cached_property
    def derivatives(self) -> tuple[Array, Array]:
        """The gradient and the Hessian.

        Their arguments are minus each border and its size, in turn; the whole variance at fixed borders, which above
        T = 0 includes the kernel's own; the kernel's one more argument; and the pull.
        """
        last, grid, law, size = self._levels[-1], self._grids[-1], self._weights[-1], self.sizes[-1]
        columns, count = self._tables[-1].columns[:, 0], 2 * len(self.sizes) + 3
        more = np.column_stack([level_flow(size, last.slope, columns[_CURVATURE]), columns[_BY_MORE]])
        gradient, inside, tangents = self._derivatives(more)

        # The flow is linear in the curvature, and its derivative in the slope is that of a border's shift.
        _, by_slope, by_size, _ = level_shift(size, last.slope, 0.0)
        of_curvature = level_flow(size, 0.0, 1.0) * grid.of_derivative(grid.of_derivative(law))
        upper = np.zeros((count, count))
        upper[-3, -4:-1] = (of_curvature + grid.of_derivative(law * by_slope)) @ np.column_stack(
            [last.by_size, more]
        )
        upper[-3, -4] += law @ by_size
        upper[-2, -4], upper[-2, -2] = law @ columns[_BY_BOTH], law @ self._by_more_twice(columns)
        upper[-1, :-1] = self._grids[0].mean_derivative(self._top[1], tangents)
        upper[-1, -1] = self._top[2] @ self._curvature(0)
        hessian = upper + upper.T - np.diag(np.diag(upper))
        hessian[:-1, :-1] += inside
        return np.append(gradient, self._top[1] @ self._levels[0].slope), hessian

    def _by_more_twice(self, columns: Array) -> Array:
        """At T = 0 the kinks move with it, so this is a difference."""
        if not self._is_cold or not columns[_BY_MORE].any():
            return np.asarray(columns[_BY_MORE_TWICE] if not self._is_cold else 0 * columns[0])
        step, mesh = _NUDGE * (abs(self._own) + 1e-6), self._tables[-1].mesh
        above, below = (self._cold(self._own + each, mesh).columns[_BY_MORE, 0] for each in (step, -step))
        return np.asarray((above - below) / (2 * step))


def _stepped(rule: Tilt, size: Array, last: Indices) -> Array:
    """The next f, its two derivatives in the size, and the chance of the rule's outermost nodes."""
    mean, log_total, _, _, outermost = cumulants(rule, size, last)
    if not size[0, 0]:
        return np.array([mean, 0 * mean, 0 * mean, outermost])
    gain, *by_size = level_step(size[:, 0], log_total, 0.0, rule.variance())
    return np.array([mean + gain, *by_size, outermost])
