"""The tables and the quadrature nodes of a chain whose innermost function may be anything smooth.

A table is uniform in t = sum of asinh((h - centre) / width) over the places where its function bends. A few rows of it
make a cell, within which the function is nearly a parabola. That shows where each tilted Gaussian has its weight,
however far out and in however many peaks, and Gauss-Legendre panels are laid there.
"""

import functools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from replicalc.averages.chain.levels import HALF_STENCIL, Array

Bend = tuple[float, float]  # a centre and a width

_CELL = 1.2  # in t
_PANEL = 2.3  # in standard deviations
_MOST_CELLS = 160
_MOST_NODES = 600_000  # of one level
# The error of interpolation is about this combination of neighbouring rows.
_MISFIT = np.array([(-1) ** k * math.comb(2 * HALF_STENCIL, k) / 4096 for k in range(2 * HALF_STENCIL + 1)])


class Unresolved(ArithmeticError):
    """The chain has no finite value at this point, or none that tables of a reasonable size could give."""


class Fineness(NamedTuple):
    """The rows in a cell, the nodes in a panel, the standard deviations that count, and a table's allowed misfit."""

    rows: int
    order: int
    reach: float
    misfit: float


FINENESS = (
    Fineness(4, 5, 5.8, 1e-3),
    Fineness(6, 6, 6.6, 3e-5),
    Fineness(10, 8, 7.6, 3e-7),
    Fineness(16, 10, 8.6, 3e-9),
    Fineness(28, 13, 10.0, 2e-11),
    Fineness(38, 16, 12.0, 2e-12),
)


class Mesh:
    """The ``fields`` from ``low`` to ``high`` at which a function with these ``bends`` is tabulated."""

    def __init__(self, low: float, high: float, bends: Iterable[Bend], rows: int, density: float) -> None:
        self.bends: list[Bend] = []
        for centre, width in sorted(bends, key=lambda bend: bend[1]):
            if all(abs(centre - other) > width / 2 for other, _ in self.bends):
                self.bends.append((centre, width))
        self.bends = self.bends or [((low + high) / 2, high - low)]
        self._start, end = (sum(math.asinh((h - c) / w) for c, w in self.bends) for h in (low, high))
        cells = max((end - self._start) / _CELL, 3.5) * density
        if not (cells < _MOST_CELLS and end > self._start):
            raise Unresolved
        count = math.ceil(cells) * rows
        self.rows, self.step = rows, (end - self._start) / count
        self.fields = self._inverse(np.arange(count + 1.0), low, high)

    def positions(self, h: Array) -> Array:
        """``h`` counted in rows."""
        return (sum((np.arcsinh((h - c) / w) for c, w in self.bends), np.array(-self._start))) / self.step

    def _inverse(self, rows: Array, low: float, high: float) -> Array:
        if len(self.bends) == 1:
            ((centre, width),) = self.bends
            return centre + width * np.sinh(self._start + self.step * rows)
        marks = [
            c + w * np.sinh(np.linspace(math.asinh((low - c) / w), math.asinh((high - c) / w), len(rows)))
            for c, w in self.bends
        ]
        known = np.sort(np.concatenate(marks))
        h: Array = np.interp(rows, self.positions(known), known)
        for _ in range(4):
            h -= (self.positions(h) - rows) * self.step / sum(1 / np.hypot(h - c, w) for c, w in self.bends)
        return h

    def missed_bend(self, slope: Array, magnitude: Array, misfit: float) -> Bend | None:
        """Where the table ``slope`` changes too quickly for this mesh, if anywhere."""
        errors = np.abs(np.convolve(slope, _MISFIT, "valid"))
        # An error counts against the slopes around it, so that a tail that dies out needs no more rows.
        logs, decay = (
            np.log(np.abs(magnitude) + 1e-300),
            2 * self.step / len(self.bends) * np.arange(len(slope)),
        )
        around = np.maximum(
            np.maximum.accumulate(logs + decay) - decay,
            np.maximum.accumulate((logs - decay)[::-1])[::-1] + decay,
        )
        errors /= np.exp(around[HALF_STENCIL:-HALF_STENCIL])
        worst = int(errors.argmax())
        if not errors[worst] > misfit:
            return None
        before, centre, after = self.fields[worst + HALF_STENCIL - 1 : worst + HALF_STENCIL + 2].tolist()
        return centre, (after - before) * max(0.5, self.rows / 10)

    def rule(
        self, exponent: Array, fields: Array, spread: float, fineness: Fineness
    ) -> tuple[Array, Array, NDArray[np.intp]]:
        """Nodes and log weights for the Gaussians around ``fields``, times the exponential of a table.

        The nodes are `positions`. A row is filled up with nodes of no weight, and the third result is its last true one.
        """
        rows = self.rows
        edges, middles = self.fields[::rows], self.fields[rows // 2 :: rows]
        at_edges, at_middles = exponent[::rows], exponent[rows // 2 :: rows]
        left, right, h = edges[:-1], edges[1:], fields[:, None]
        chord = (at_middles - at_edges[:-1]) / (middles - left)
        bow = ((at_edges[1:] - at_middles) / (right - middles) - chord) / (right - left)

        # In each cell, the log weight is level + (rate - curvature e / 2) e, at e deviations from its nearest point.
        nearest = np.minimum(np.maximum(h, left), right)
        start, low, high = (nearest - h) / spread, (left - nearest) / spread, (right - nearest) / spread
        secant = chord + bow * (nearest - left)
        level = at_middles + secant * (nearest - middles) - start * start / 2
        rate = (secant + bow * (nearest - middles)) * spread - start
        curvature = 1 - 2 * spread**2 * bow
        is_concave = curvature > 1e-3
        concave = np.maximum(curvature, 1e-3)
        vertex = rate / concave
        best = np.where(is_concave, np.minimum(np.maximum(vertex, low), high), low)
        top = np.maximum((rate - curvature / 2 * best) * best, (rate - curvature / 2 * high) * high) + level
        room = top - (top.max(axis=1, keepdims=True) - fineness.reach**2 / 2)
        half = np.where(is_concave, np.sqrt((vertex - best) ** 2 + 2 * np.abs(room) / concave), np.inf)
        low, high = np.maximum(low, vertex - half), np.minimum(high, vertex + half)
        lengths = np.where(room > 0, high - low, 0.0)
        needed = np.ceil(lengths * (np.sqrt(np.maximum(np.abs(curvature), 1.0)) / _PANEL))
        totals = needed.sum(axis=1)
        if not (totals.min() > 0 and totals.max() * len(fields) * fineness.order < _MOST_NODES):
            raise Unresolved

        counts = needed.astype(np.intp).ravel()
        cell = np.repeat(np.arange(len(counts)), counts)
        within = np.arange(len(cell)) - (np.cumsum(counts) - counts)[cell]
        is_used = np.arange(totals.max()) < totals[:, None]
        width = lengths.ravel()[cell] / counts[cell]
        offset = low.ravel()[cell] + within * width
        panels = np.zeros((4, *is_used.shape, 1))
        panels[:, is_used, 0] = width, offset, start.ravel()[cell], nearest.ravel()[cell]
        panels[3] = np.where(is_used[..., None], panels[3], panels[3, :, :1] + spread * panels[1, :, :1])
        nodes, log_weights = _gauss_legendre(fineness.order)
        offsets = panels[1] + panels[0] * nodes
        return (
            self.positions(panels[3] + spread * offsets).reshape(len(fields), -1),
            (np.log(panels[0]) + log_weights - (panels[2] + offsets) ** 2 / 2).reshape(len(fields), -1),
            totals.astype(np.intp) * fineness.order - 1,
        )


@functools.cache
def _gauss_legendre(order: int) -> tuple[Array, Array]:
    """Nodes on (0, 1), and the logarithms of their weights times the peak of the Gaussian density."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    return (nodes + 1) / 2, np.log(weights / (2 * math.sqrt(2 * math.pi)))
