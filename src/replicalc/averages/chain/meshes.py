"""The tables and the quadrature nodes of a chain whose innermost function may be anything smooth.

A table is uniform in t = sum of asinh((h - centre) / width) over the places where its function bends. A few of its
entries make a cell, within which the function is nearly a parabola. That shows where each tilted Gaussian has its
weight, however far out and in however many peaks, and Gauss-Legendre panels are laid there.

Every array has a row for each point of a batch. Short rows are filled up, so that no point's rule depends on another.
"""

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from replicalc.averages.chain.levels import HALF_STENCIL, Array, Indices
from replicalc_generated.prelude import gauss_legendre

Bends = tuple[Array, Array]  # centres and widths. An infinite width stands for no bend

_CELL = 1.2  # in t
_PANEL = 2.3  # in standard deviations
_MOST_ENTRIES = 3400
_MOST_PANELS = 400
_NODES_AT_ONCE = 6000
# The error of interpolation is about this combination of neighbouring entries.
_MISFIT = np.array([(-1) ** k * math.comb(2 * HALF_STENCIL, k) / 4096 for k in range(2 * HALF_STENCIL + 1)])


class Untabulated(ArithmeticError):
    """Some points have no finite value, or none that tables of a reasonable size could give. ``others`` may."""

    def __init__(self, others: Any) -> None:
        self.others = others


def require(holds: Any) -> None:
    """Give up the points in whose rows a condition fails."""
    if not holds.all():
        raise Untabulated(holds.all(axis=1))


class Fineness(NamedTuple):
    """How finely a chain is taken.

    Attributes
    ----------
    entries, order
        Those of a table in a cell, and the nodes in a panel.
    reach
        How many standard deviations count.
    misfit
        The relative error of interpolation from which a table counts as having missed a bend.
    batch
        How many points go through together.
    """

    entries: int
    order: int
    reach: float
    misfit: float
    batch: int
    most_cells: int = 128


FINENESS = (
    Fineness(4, 5, 5.8, 3e-3, 32),
    Fineness(6, 7, 6.6, 2e-4, 16),
    Fineness(12, 9, 7.6, 1e-6, 6),
    Fineness(20, 12, 8.6, 1e-8, 2),
    Fineness(36, 15, 9.6, 6e-11, 1),
    Fineness(42, 18, 11.5, 2e-11, 1),
)


class Mesh:
    """The ``fields`` between two ``ends`` at which a function with these ``bends`` is tabulated.

    The first ``lengths`` of a row count, and the others repeat the last of those.
    """

    def __init__(self, ends: Array, bends: Bends, fineness: Fineness, density: Array) -> None:
        self._fineness = fineness
        self.centres, self.widths = _distinct_bends(bends, ends)
        self._start, end = self._coordinate(ends, slice(None)).T[:, :, None]
        cells = np.ceil(np.maximum((end - self._start) / _CELL, 3.5) * density)
        require((cells <= min(fineness.most_cells, _MOST_ENTRIES / fineness.entries)) & (end > self._start))
        self.lengths: Indices = cells.astype(np.intp) * fineness.entries + 1
        self._step = (end - self._start) / (self.lengths - 1)
        t = self._start + self._step * np.minimum(np.arange(self.lengths.max()), self.lengths - 1)
        self.fields = self._inverse(t, ends)

    def _coordinate(self, h: Array, points: Indices | slice) -> Array:
        pairs = zip(self.centres[points].T, self.widths[points].T, strict=True)
        return functools.reduce(np.add, (np.arcsinh((h - c[:, None]) / w[:, None]) for c, w in pairs))

    def _inverse(self, t: Array, ends: Array) -> Array:
        if self.centres.shape[1] == 1:
            return np.asarray(self.centres + self.widths * np.sinh(t))
        centres, widths = self.centres[:, :, None], self.widths[:, :, None]
        low, high = np.split(np.arcsinh((ends[:, None] - centres) / widths), 2, axis=2)
        marks = centres + widths * np.sinh(low + (high - low) * np.linspace(0, 1, 200))
        marks = np.sort(np.where(np.isinf(widths), marks[:, :1], marks).reshape(len(t), -1))
        h = np.array(list(map(np.interp, t, self._coordinate(marks, slice(None)), marks)))
        for _ in range(3):
            h -= (self._coordinate(h, slice(None)) - t) / (1 / np.hypot(h[:, None] - centres, widths)).sum(
                axis=1
            )
        return h

    def _positions(self, h: Array, points: Indices | slice) -> Array:
        return np.asarray((self._coordinate(h, points) - self._start[points]) / self._step[points])

    def nearest(self, h: Array) -> Indices:
        """The entries nearest to ``h``."""
        return np.fmin(np.fmax(self._positions(h, slice(None)) + 0.5, 0), self.lengths - 1).astype(np.intp)

    def worst_fit(self, slope: Array, magnitude: Array) -> tuple[Array, Array, Array]:
        """The greatest relative error in interpolating ``slope``, and a centre and a width that would mend it."""
        entries = np.arange(slope.shape[1])
        # An error counts against the slopes around it, so that a tail that dies out needs no more entries.
        logs = np.log(np.abs(magnitude) + 1e-300)
        decay = 2 * self._step / np.isfinite(self.widths).sum(axis=1, keepdims=True) * entries
        around = np.maximum(
            np.maximum.accumulate(logs + decay, axis=1) - decay,
            np.maximum.accumulate((logs - decay)[:, ::-1], axis=1)[:, ::-1] + decay,
        )
        inner = entries[HALF_STENCIL:-HALF_STENCIL]
        errors = np.abs(slope[:, inner[:, None] + np.arange(-HALF_STENCIL, HALF_STENCIL + 1)] @ _MISFIT)
        errors *= (inner < self.lengths - HALF_STENCIL) / np.exp(around[:, inner])
        worst = errors.argmax(axis=1)[:, None] + HALF_STENCIL + np.arange(-1, 2)
        before, centre, after = self.fields[np.arange(len(worst))[:, None], worst].T[:, :, None]
        return (
            errors.max(axis=1, keepdims=True),
            centre,
            (after - before) * max(0.5, self._fineness.entries / 10),
        )

    def _stretches(self, exponent: Array, h: Array, spread: Array, reach: Array) -> Array:
        """Where the weight lies, for each point, field and cell. Distances are in standard deviations.

        The results are the number of panels; the length of their stretch; its lower end, from the place in the cell
        that is nearest to the field; the distance of that place from the field; and the place itself.
        """
        entries, table = self._fineness.entries, np.array([self.fields, exponent])[:, :, None]
        left, at_left = table[..., :-1:entries]
        middle, at_middle = table[..., entries // 2 :: entries]
        right, at_right = table[..., entries::entries]
        chord = (at_middle - at_left) / (middle - left)
        bow = ((at_right - at_middle) / (right - middle) - chord) / (right - left)

        # At e standard deviations from that place, the log weight is level + (rate - curvature e / 2) e.
        nearest = np.minimum(np.maximum(h, left), right)
        start, low, high = (nearest - h) / spread, (left - nearest) / spread, (right - nearest) / spread
        secant = chord + bow * (nearest - left)
        level = at_middle + secant * (nearest - middle) - start * start / 2
        rate = (secant + bow * (nearest - middle)) * spread - start
        curvature = 1 - 2 * spread**2 * bow
        is_concave, concave = curvature > 1e-3, np.maximum(curvature, 1e-3)
        vertex = rate / concave
        best = np.where(is_concave, np.minimum(np.maximum(vertex, low), high), low)
        top = np.maximum((rate - curvature / 2 * best) * best, (rate - curvature / 2 * high) * high) + level
        room = top - np.fmax.reduce(top, axis=2, keepdims=True) + reach**2 / 2  # NaN in the filling
        half = np.where(is_concave, np.sqrt((vertex - best) ** 2 + 2 * np.abs(room) / concave), np.inf)
        low, high = np.maximum(low, vertex - half), np.minimum(high, vertex + half)
        needed = np.ceil((high - low) * (np.sqrt(np.maximum(np.abs(curvature), 1.0)) / _PANEL))
        return np.array([np.where((room > 0) & (needed > 0), needed, 0.0), high - low, low, start, nearest])

    def rules(
        self, exponent: Array, fields: Array, spread: Array, reach: Array
    ) -> Iterator[tuple[Indices, Array, Array, Indices]]:
        """Rules for the Gaussians around ``fields`` times the exponential of a table, for a few fields at a time.

        Each block has, for each of its fields: the point; the nodes, counted in entries; their log weights; and the
        index of the last node that has a weight.
        """
        stretches = self._stretches(exponent, fields[:, :, None], spread[:, :, None], reach[:, :, None])
        totals = stretches[0].sum(axis=2)
        require((totals > 0) & (totals <= _MOST_PANELS))
        stretches, totals = stretches.reshape(5, fields.size, -1), totals.astype(np.intp).ravel()
        nodes, weights = gauss_legendre(self._fineness.order)
        log_weights = np.log(weights / math.sqrt(2 * math.pi))
        count = max(int(_NODES_AT_ONCE / (totals.mean() * len(nodes))), 1)
        for first in range(0, fields.size, count):
            block, used = stretches[:, first : first + count].reshape(5, -1), totals[first : first + count]
            points = np.arange(first, first + len(used)) // fields.shape[1]
            counts = block[0].astype(np.intp)
            needed, length, low, start, nearest = np.repeat(block, counts, axis=1)
            width, index = length / needed, np.arange(used.max())
            low += width * (np.arange(len(low)) - np.repeat(np.cumsum(counts) - counts, counts))
            offsets = low[:, None] + width[:, None] * nodes
            owners = np.repeat(points, used)
            positions = self._positions(nearest[:, None] + spread[owners] * offsets, owners)
            logs = np.log(width)[:, None] + log_weights - (start[:, None] + offsets) ** 2 / 2
            # A row is filled up with its last panel, at no weight.
            panels = (np.cumsum(used) - used)[:, None] + np.minimum(index, used[:, None] - 1)
            logs = logs.take(panels, axis=0)
            logs[index >= used[:, None]] = -np.inf
            shape = (len(used), -1)
            yield (
                points,
                positions.take(panels, axis=0).reshape(shape),
                logs.reshape(shape),
                used * len(nodes) - 1,
            )


class Cells(Mesh):
    """Those of a mesh with one row, cut at ``kinks``. It holds no table: the nodes of its rules are fields."""

    def __init__(self, mesh: Mesh, kinks: Array) -> None:
        edges = mesh.fields[0, :: mesh._fineness.entries]
        edges = np.union1d(edges, kinks[(edges[0] < kinks) & (kinks < edges[-1])])
        edges = edges[np.diff(edges, prepend=-np.inf) > 1e-13 * np.abs(edges)]
        self._fineness = mesh._fineness._replace(entries=2)
        self.fields = np.interp(np.arange(2 * len(edges) - 1) / 2, np.arange(len(edges)), edges)[None]

    def _positions(self, h: Array, points: Indices | slice) -> Array:
        return h


def _distinct_bends(bends: Bends, ends: Array) -> Bends:
    """At least one bend, and none that a narrower one near it makes needless."""
    centres, widths = bends
    if centres.shape[1] == 1 and np.isfinite(widths).all():
        return bends
    span = np.where(np.isfinite(widths).any(axis=1), np.inf, ends[:, 1] - ends[:, 0])
    centres, widths = np.column_stack([centres, ends.mean(axis=1)]), np.column_stack([widths, span])
    points = np.arange(len(ends))[:, None]
    order = np.argsort(widths, axis=1, kind="stable")
    centres, widths = centres[points, order], widths[points, order]
    for k in range(1, widths.shape[1]):
        is_near = np.abs(centres[:, :k] - centres[:, [k]]) <= widths[:, [k]] / 2
        widths[(is_near & np.isfinite(widths[:, :k])).any(axis=1), k] = np.inf
    order = np.argsort(widths, axis=1, kind="stable")[:, : max(np.isfinite(widths).sum(axis=1).max(), 1)]
    return centres[points, order], widths[points, order]
