"""Draws Parisi functions. x(q) is 0 below the least overlap, and takes each value of ``parisi`` from its overlap on."""

import math
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from replicalc.errors import InvalidInput
from replicalc.tables import labels, style
from replicalc.tables.grid import Grid
from replicalc.tables.rows import Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_DECADES = 100  # the ratio from which an axis is logarithmic
_CLOSEST = 1e-15  # to q = 1, on a logarithmic axis
_DASHES = ("-", "--", "-.", ":")  # staircases overlap, and a journal may print them in grey


def _is_capacity(row: Row) -> bool:
    """Or a ground state, whose heights are scaled likewise."""
    return row.value("criterion") is not None or (row.value("parisi") or [0.0])[-1] == math.inf


def _steps(row: Row) -> tuple[list[float], list[float]]:
    """The overlaps, and the height from each on. A replica-symmetric result has one step, up to 1 at its q."""
    overlaps, heights = row.value("overlaps"), row.value("parisi")
    if not overlaps:
        return ([row.value("q")], [1.0]) if row.value("q") is not None else ([], [])
    # From the greatest overlap on x is 1, which a capacity scales to infinity.
    return list(overlaps), [*(heights or ()), math.inf if _is_capacity(row) else 1.0][: len(overlaps)]


def corners(row: Row) -> NDArray[np.float64]:
    """The points (q, x) of the staircase from q = 0 to 1, or to where it turns infinite."""
    return _corners(*_steps(row), 1.0)


def _corners(overlaps: Sequence[float], heights: Sequence[float], end: float) -> NDArray[np.float64]:
    points = np.column_stack([np.repeat([0.0, *overlaps, end], 2)[1:-1], np.repeat([0.0, *heights], 2)])
    return points[np.isfinite(points[:, 1])]


def figure(
    grid: Grid,
    path: str | os.PathLike[str] | None,
    ax: "Axes | None",
    *,
    logx: bool | None,
    logy: bool | None,
) -> "Figure":
    """A staircase for each row that has one, labelled by the arguments in which they differ."""
    if not any(row.value("overlaps") for row in grid.rows):
        raise InvalidInput(
            "No result has a Parisi function to draw. Solve with an ansatz such as '1RSB' or 'full'."
        )
    rows = [row for row in grid.rows if row.result is not None and _steps(row)[0]]
    if len({_is_capacity(row) for row in rows}) > 1:
        raise InvalidInput(
            "At a capacity the Parisi function is scaled by 1 - q_max, and in a ground state by T. Draw it in "
            "a figure of its own."
        )
    at_capacity = _is_capacity(rows[0])
    arguments = dict.fromkeys([*grid.given, "ansatz", *["alpha"] * (not at_capacity)])
    apart = [name for name in arguments if len({row.value(name) for row in rows}) > 1]

    with style.panels(1, ax) as (panel,):
        every = math.ceil(len(rows) / style.MAX_LEGEND_CURVES)
        for number, (row, colour) in enumerate(zip(rows, style.colours(len(rows)), strict=True)):
            label = "" if number % every else labels.legend_entry(apart, row, grid)
            panel.plot(*corners(row).T, linestyle=_DASHES[number % len(_DASHES)], color=colour, label=label)
        panel.set_xlabel("overlap $q$")
        panel.set_ylabel(_height_label(rows))
        _scale(panel, rows, logx, logy)
        return style.finish(panel, path)


def with_law(
    overlaps: Sequence[float], parisi: Sequence[float], is_a_limit: bool, path: str | os.PathLike[str] | None
) -> "Figure":
    """One staircase, above the law of the overlap that is its derivative. That of a limit is drawn as a density."""
    if not overlaps:
        raise InvalidInput(
            "This point has no Parisi function to draw. Solve with an ansatz such as '1RSB' or 'full'."
        )
    places, heights = np.array(overlaps), np.array(parisi)
    is_cold, weights = math.isinf(parisi[-1]), np.diff(heights, prepend=0.0)
    colour, end = style.colours(1)[0], max(1.0, places[-1])
    is_peak = _peaks(places, weights) if is_a_limit else np.ones(len(places), dtype=bool)
    with style.panels(2, None) as (above, below):
        above.plot(*_corners(overlaps, parisi, end).T, color=colour)
        if not is_peak.all():
            # Each overlap stands for the stretch between the midpoints to its neighbours.
            density = (weights / np.gradient(places))[~is_peak]
            below.fill_between(places[~is_peak], density, color=colour, alpha=0.25, linewidth=0)
            below.plot(places[~is_peak], density, color=colour)
        top = 1.3 * density.max() if not is_peak.all() else 1.0
        if is_cold and heights[:-1].size and heights[-2] > _DECADES * heights[0]:
            above.set_yscale("log")
            below.set_yscale("linear" if is_peak.all() else "log")
        for place, weight in zip(places[is_peak], weights[is_peak], strict=True):
            tip = top if not is_peak.all() or is_cold else weight
            below.vlines(place, 0, tip, color=colour)
            below.plot(place, tip, "^", color=colour)
            text = f"{weight:.3g}" if math.isfinite(weight) else r"$\infty$"
            below.annotate(text, (place, tip), (0, 5), textcoords="offset points", ha="center", size="small")
        below.set_ylim(
            None if below.get_yscale() == "log" else 0, top * (3 if below.get_yscale() == "log" else 1.2)
        )
        below.set_xlim(-0.04 * end, 1.04 * end)
        below.set_xlabel("overlap $q$")
        above.set_ylabel("$x(q) \\,/\\, T$" if is_cold else "Parisi function $x(q)$")
        below.set_ylabel("$P(q) \\,/\\, T$" if is_cold else "law of the overlap $P(q)$")
        return style.finish(below, path)


def _peaks(places: NDArray[np.float64], weights: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The overlaps of a limit that keep a weight of their own: the last, and those far heavier than the next."""
    is_peak = np.append(weights[:-1] > 4 * weights[1:], True)
    is_peak[1:-1] &= places[1:-1] - places[:-2] > 4 * (places[2:] - places[1:-1])
    return is_peak


def _height_label(rows: list[Row]) -> str:
    if not _is_capacity(rows[0]):
        return "Parisi function $x(q)$"
    if rows[0].value("criterion") is None:
        return r"$x(q) \,/\, T$"
    if any(row.value("ansatz") == "full" for row in rows):  # then only the ratios of the heights have a limit
        return "Parisi function $x(q)$, up to a factor"
    return r"$x(q) \,/\, (1 - q_\mathrm{max})$"


def _scale(panel: "Axes", rows: list[Row], logx: bool | None, logy: bool | None) -> None:
    """Near a capacity the steps crowd towards q = 1, and x grows like a power of 1 - q."""
    overlaps, heights = (np.concatenate(each) for each in zip(*map(_steps, rows), strict=True))
    # Steps that a float cannot tell from q = 1 lie off the axis, and should not stretch the other one.
    visible = heights[(heights > 0) & np.isfinite(heights) & ((1 - overlaps > _CLOSEST) | (heights <= 1))]
    heights, gaps = (
        heights[(heights > 0) & np.isfinite(heights)],
        1 - overlaps[(overlaps > 0) & (overlaps < 1)],
    )
    if heights.size and (heights.max() > _DECADES * heights.min() if logy is None else logy):
        panel.set_yscale("log")
    if gaps.size and (gaps.max() > _DECADES * gaps.min() if logx is None else logx):
        panel.set_xscale("logit", nonpositive="clip")  # logarithmic in 1 - q
        nearest = min(max(gaps.min() / 3, _CLOSEST), 0.05)
        nines = int(-math.log10(nearest))
        every = math.ceil(nines / 4)  # Matplotlib's own ticks would run into each other
        ticks = {
            1 - 10.0**-n: f"$1-10^{{-{n}}}$" if n > 3 else f"0.{'9' * n}"
            for n in range(every, nines + 1, every)
        }
        panel.set_xticks([0.5, *ticks], ["0.5", *ticks.values()])
        panel.set_xticks([], minor=True)
        panel.set_xlim((1 - gaps.max()) / 2, 1 - nearest)
        if panel.get_yscale() == "log" and visible.size:
            panel.set_ylim(heights.min() / 1.5, 1.5 * visible.max())
    else:
        shown = (
            min(1.0, 1.5 * (1 - overlaps.min())) or 1.0
        )  # if all overlaps are close to 1, that stretch alone
        panel.set_xlim(1 - shown, 1 + 0.02 * shown)
