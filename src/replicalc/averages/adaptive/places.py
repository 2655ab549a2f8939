"""Where an integrand may change quickly: the zeros and turning points of the arguments of its functions.

Arguments are examined from the innermost outwards. Every place gets samples at all distances from it, so the next
argument, which is smooth elsewhere, is sampled finely wherever it can change quickly. Each row of an array belongs to
one of a batch of integrals.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from replicalc.averages.adaptive.balls import Ball, in_doubles, log_bounds

# Takes the row and the place of each point, in arrays of one shape.
Sampled = Callable[[Any, Any], Ball]

KINK, POLE, LAYER, WAVE, PEAK = "kink", "pole", "layer", "wave", "peak"
_MOST_PLACES = 240
_MOST_PEAKS = 6
_MOST_SAMPLES = 20_000
_WAVES_REACH = 14.0
_FIRST_ANGLES = 60.0
_SECTIONS = np.linspace(0, 1, 17)
_RESOLUTION = 2.0**-46  # of a place, relative to its distance from 0


class Intricate(Exception):
    """An integrand with more features than can be followed."""


class Effort(NamedTuple):
    """The samples on the half line, the distances of those from a place, and the nodes and accuracy of a panel."""

    samples: Any
    ladder: Any
    order: int
    tol: float
    most_panels: int


def _effort(
    step: float, far: list[float], ladder: list[Any], order: int, tol: float, most_panels: int
) -> Effort:
    near = np.arange(0.9137 * step, 8, step)  # no round number, on which a kink may lie
    return Effort(np.concatenate([near, far]), np.sort(np.concatenate(ladder)), order, tol, most_panels)


# By the depth of the nest, whose cost is that of one average to this power.
EFFORTS = {
    1: _effort(
        0.25,
        [*np.geomspace(8.3, 4e3, 19), *np.geomspace(1e4, 1e12, 17), 1e15, 1e20, 1e30, 1e50, 1e100],
        [4.0 ** -np.arange(1, 31), 10.0 ** -np.arange(21, 61, 3), 10.0 ** -np.arange(80, 301, 30)],
        20,
        1e-13,
        6000,
    ),
    2: _effort(
        0.7,
        [*np.geomspace(9, 300, 8), 1e3, 1e4, 1e6, 1e12, 1e30, 1e100],
        [30.0 ** -np.arange(1, 10)],
        16,
        1e-8,
        40,
    ),
    3: _effort(1.5, [10, 16, 40, 100, 1e3, 1e6, 1e30, 1e100], [1e-3 ** np.arange(1, 4)], 12, 1e-4, 5),
}


# How far an average looks, by the depth of those inside it, whose weight it may move still further out.
REACHES = (1e100, 1e6, 1e3)


class Survey:
    """The ``places`` found so far, and for each the least distance at which some argument changes much."""

    def __init__(self, count: int, effort: Effort) -> None:
        self._effort, self._rows = effort, np.arange(count)[:, None]
        self._base = np.concatenate([-effort.samples, effort.samples])
        self._reach = np.inf  # beyond it the samples of a wave say nothing
        self.places, self.widths = np.zeros((count, 1)), np.full((count, 1), np.inf)

    def distances(self, places: Any) -> Any:
        """Of the samples around each place, rising along the last axis. The first is 0."""
        ladder = self._effort.ladder
        if places.all():
            ladder = ladder[ladder > _RESOLUTION * min(np.abs(places).min(), 1.0) / 64]
        return np.maximum(np.abs(places), 1.0)[..., None] * np.append(0.0, ladder)

    def around(self, f: Sampled, places: Any) -> Ball:
        """``f`` by row, place, side and distance."""
        points = places[..., None, None] + np.array([[-1.0], [1.0]]) * self.distances(places)[..., None, :]
        return f(np.broadcast_to(self._rows[..., None, None], points.shape), points)

    def sample(self, f: Sampled) -> tuple[Any, Ball]:
        """All samples in rising order, and ``f`` there. Rows that have fewer repeat their last."""
        around = self.places[..., None] + np.array([-1.0, 1.0])[:, None, None, None] * self.distances(
            self.places
        )
        base = np.broadcast_to(self._base, (len(self.places), len(self._base)))
        points = np.sort(np.hstack([base, *around.reshape(2, len(base), -1)]))
        last = points[:, -1:].copy()
        points[:, 1:][points[:, 1:] == points[:, :-1]] = np.inf
        points.sort()
        points = np.minimum(points[:, : np.isfinite(points).sum(axis=1).max()], last)
        return points, f(np.broadcast_to(self._rows, points.shape), points)

    def add(self, places: Any) -> None:
        """One that is not finite or too far out counts as 0."""
        places = np.where(np.abs(places) < self._effort.samples[-1] / 4, places, 0.0)
        is_new = ~(places[:, :, None] == self.places[:, None]).any(axis=2).all(axis=0)
        self.places = np.hstack([self.places, places[:, is_new]])
        self.widths = np.hstack([self.widths, np.full((len(places), is_new.sum()), np.inf)])
        if self.places.shape[1] > _MOST_PLACES:
            raise Intricate(f"it has more than {_MOST_PLACES} kinks, poles and peaks")

    def examine_line(self, argument: Sampled, kind: str, zero: Any) -> None:
        """An argument that is linear, with its ``zero``."""
        self.add(zero[:, None])
        if kind == LAYER:
            here = np.where(np.abs(zero) < self._effort.samples[-1] / 4, zero, 0.0)[:, None]
            width = self._width(argument, kind, here)
            self.widths = np.where(self.places == here, np.minimum(self.widths, width), self.widths)

    def examine(self, argument: Sampled, kind: str) -> None:
        """Any other argument. That of a `PEAK` is the whole integrand."""
        if kind == WAVE:
            self._follow(argument)
            return
        for _ in range(4):
            count = self.places.shape[1]
            self.add(self._new_places(argument, kind))
            if self.places.shape[1] == count or kind == PEAK:
                break
        if kind != KINK:
            self.widths = np.minimum(self.widths, self._width(argument, kind, self.places))

    def _follow(self, phase: Sampled) -> None:
        """Sample every turn of a wave as far out as the Gaussian has weight, and its first few turns in any case."""
        points = np.sort(self._base)
        angles = in_doubles(phase(*np.broadcast_arrays(self._rows, points)))[0]
        turns = np.nan_to_num(np.abs(np.diff(angles))).max(axis=0)
        distances = np.minimum(np.abs(points[1:]), np.abs(points[:-1]))
        order = np.argsort(distances)
        earlier = np.empty(len(turns))
        earlier[order] = np.cumsum(turns[order])
        is_followed = (distances < _WAVES_REACH) | (earlier < _FIRST_ANGLES)
        if turns[is_followed].sum() > _MOST_SAMPLES / 2:
            raise Intricate("it oscillates too quickly")
        stretches = zip(points[:-1][is_followed], points[1:][is_followed], turns[is_followed], strict=True)
        more = [np.linspace(a, b, math.ceil(2 * angle), endpoint=False) for a, b, angle in stretches]
        self._base = np.union1d(self._base, np.concatenate(more))
        self._reach = min(self._reach, distances[~is_followed].min(initial=np.inf))

    def _new_places(self, argument: Sampled, kind: str) -> Any:
        points, values = self.sample(argument)
        brackets = []
        if kind != PEAK:
            signs, columns = values.sign, np.arange(points.shape[1])
            before = np.maximum.accumulate(np.where(signs != 0, columns, 0), axis=1)[:, :-1]
            rows, after = np.nonzero(signs[:, 1:] * np.take_along_axis(signs, before, axis=1) < 0)
            brackets.append((rows, before[rows, after], after + 1, np.zeros(len(rows))))
        for side in (1.0, -1.0) if kind == LAYER else (1.0,):
            heights, doubt = _heights(values, kind, side)
            left, right = heights[:, 1:-1] - heights[:, :-2], heights[:, 1:-1] - heights[:, 2:]
            noise = doubt[:, 1:-1] + np.minimum(doubt[:, :-2], doubt[:, 2:])
            rise = np.maximum(left, right) - noise
            is_turn = (left > 0) & (right >= 0) & (rise > _MATTERS[kind]) & (points[:, 1:-1] < points[:, 2:])
            if kind == PEAK:  # an integrand that oscillates has any number
                promise = np.where(is_turn, heights[:, 1:-1] + np.fmin(rise, 1e300), -np.inf)
                is_turn &= promise >= np.sort(promise)[:, [-_MOST_PEAKS]]
            rows, first = np.nonzero(is_turn)
            if kind in (KINK, POLE):  # or else it is a zero, which has its bracket
                is_dip = values.sign[rows, first] * values.sign[rows, first + 2] >= 0
                rows, first = rows[is_dip], first[is_dip]
            brackets.append((rows, first, first + 2, np.full(len(rows), side)))
        rows, first, last, sides = map(np.concatenate, zip(*brackets, strict=True))
        low, high = points[rows, first], points[rows, last]
        margin = _RESOLUTION * np.abs(low)
        is_held = ((low - margin)[:, None] <= self.places[rows]) & (
            self.places[rows] <= (high + margin)[:, None]
        )
        is_new = ~is_held.any(axis=1) & ((np.abs(low) < self._reach) | (kind == PEAK))
        rows, low, high, sides = (each[is_new][np.argsort(rows[is_new])] for each in (rows, low, high, sides))
        columns = np.arange(len(rows)) - np.searchsorted(rows, rows)
        if columns.max(initial=0) > _MOST_PLACES:
            raise Intricate(f"it has more than {_MOST_PLACES} kinks, poles and peaks")
        found = np.zeros((len(points), columns.max(initial=-1) + 1))
        found[rows, columns] = _located(argument, kind, rows, low, high, sides)
        return found

    def _width(self, argument: Sampled, kind: str, places: Any) -> Any:
        """The last distance from each place before the argument has changed much. Infinite at a singularity."""
        heights, doubt = _heights(self.around(argument, places), kind, 1.0)
        has_changed = np.abs(heights - heights[..., :1]) - doubt - doubt[..., :1] > _MATTERS[kind]
        has_changed = has_changed.any(axis=2)
        rung = np.maximum(has_changed.argmax(axis=-1) - 1, 1)
        width = np.take_along_axis(self.distances(places), rung[..., None], axis=-1)[..., 0]
        is_resolved = (rung > 1) & (width > _RESOLUTION * np.abs(places))
        return np.where(has_changed.any(axis=-1) & (is_resolved | (kind == LAYER)), width, np.inf)


# How much a height must change to make a feature.
_MATTERS = {KINK: 0.4, POLE: 0.4, LAYER: 1.0, PEAK: 3.0}


def _heights(values: Ball, kind: str, side: Any) -> tuple[Any, Any]:
    """What is greatest at a turning point that matters, and its error."""
    if kind == LAYER:
        value, error = in_doubles(values)
        return side * np.clip(value, -1e300, 1e300), error
    lower, upper = log_bounds(values)
    if kind == PEAK:
        middle = np.where(lower > -np.inf, (lower + upper) / 2, np.where(upper < np.inf, upper, np.nan))
        return middle, np.where(upper > -np.inf, upper - lower, 0.0) / 2
    return np.where(upper < np.inf, -np.maximum(upper, -1e300), np.nan), np.where(
        lower > -np.inf, upper - lower, 0.0
    )


def _located(argument: Sampled, kind: str, rows: Any, low: Any, high: Any, sides: Any) -> Any:
    """The zero in each bracket whose side is 0, and the turning point in the others. No bracket holds 0."""
    found, active = (low + high) / 2, np.arange(len(rows))
    while len(active):
        is_wide = (np.maximum(low / high, high / low) > 4)[:, None]
        points = np.where(
            is_wide,
            low[:, None] * (high / low)[:, None] ** _SECTIONS,
            low[:, None] + (high - low)[:, None] * _SECTIONS,
        )
        values = argument(np.broadcast_to(rows[active, None], points.shape), points)
        heights = np.fmax(_heights(values, kind, sides[active, None])[0], -np.inf)
        is_zero, index = sides[active] == 0, np.arange(len(active))
        crossed = np.maximum((np.sign(values.mid) != np.sign(values.mid[:, :1])).argmax(axis=1), 1)
        best = np.where(is_zero, crossed, heights.argmax(axis=1))
        first, last = np.maximum(best - 1, 0), np.minimum(best + ~is_zero, len(_SECTIONS) - 1)
        found[active], low, high = points[index, best], points[index, first], points[index, last]
        rise = heights[index, best] - np.minimum(heights[index, first], heights[index, last])
        goes_on = (high - low > 2 * np.spacing(np.abs(low))) & (is_zero | (rise > 0.01))
        active, low, high = active[goes_on], low[goes_on], high[goes_on]
    return found
