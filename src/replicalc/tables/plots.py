"""Figures for a paper: the curves of a sweep, and Parisi functions."""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from replicalc.errors import InvalidInput, NoSolution
from replicalc.tables import labels, panel, staircase, style
from replicalc.tables.grid import Grid
from replicalc.tables.rows import Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# The first of these that a table has is what it is about.
_MAIN_RESULTS = (
    ("replicon_011", "replicon_122"),
    ("gibbs_error", "bayes_error"),
    ("q", "q_star", "gibbs_error_stderr"),
    ("entropy",),
    ("gardner_entropy",),
    ("alpha",),
)


def plot(
    grid: Grid,
    path: str | os.PathLike[str] | None = None,
    *,
    x: str | None = None,
    y: str | Sequence[str] | None = None,
    ax: "Axes | None" = None,
    logx: bool | None = None,
    logy: bool | None = None,
) -> "Figure":
    """The figure of `Table.plot`."""
    if not grid.results:
        raise NoSolution("No row has a result, so there is nothing to plot. See the status of each row.")
    asked = None if y is None else [y] if isinstance(y, str) else list(y)
    if asked and "parisi" in asked and "parisi" not in grid.own_names:
        if len(asked) > 1 or x not in (None, "q", "overlaps"):
            raise InvalidInput(
                "The Parisi function is drawn alone, against the overlap. Give no other x or y."
            )
        return staircase.figure(grid, path, ax, logx=logx, logy=logy)
    x, ys = _choose_columns(grid, x, asked)
    if ax is not None and asked and len(asked) > 1:
        raise InvalidInput(f"One ax cannot hold the {len(ys)} panels {', '.join(ys)}. Give one y.")

    with style.panels(len(ys), ax) as panels:
        for each, name in zip(panels, ys, strict=False):
            panel.draw(each, grid, x, name)
        _finish_x(panels[-1], grid, x, ys[: len(panels)], logx)
        for each, name in zip(panels, ys, strict=False):
            _finish_y(each, grid, name, logy)
        return style.finish(panels[0], path)


def parisi_figure(
    results: Any,
    path: str | os.PathLike[str] | None = None,
    ax: "Axes | None" = None,
    *,
    logx: bool | None = None,
    logy: bool | None = None,
) -> "Figure":
    """Draw the Parisi function x(q) as a staircase; at a capacity, x(q) / (1 - q_max).

    Parameters
    ----------
    results
        A result with broken replica symmetry, several of them, or the table of a sweep.
    path
        A file to save the figure to, in the format that its suffix names.
    ax
        Axes to draw on, in place of a new figure.
    logx, logy
        Whether an axis is logarithmic, that of the overlap in 1 - q. By default it is if the steps span decades.
    """
    results = getattr(results, "results", results)
    listed = results if isinstance(results, Iterable) else [results]
    grid = Grid([Row({}, result=result) for result in listed if result is not None], {}, None)
    return staircase.figure(grid, path, ax, logx=logx, logy=logy)


def _choose_columns(grid: Grid, x: str | None, ys: list[str] | None) -> tuple[str, list[str]]:
    drawable = [name for name in grid.fields if np.isfinite(panel.numbers(grid, name)).any()]
    if grid.own_names:
        x = x or grid.axis or grid.own_names[0]
        solved = [name for name in grid.own_names if name not in grid.given]
        distinct = [name for name in solved if name not in [f"one_minus_{each}" for each in solved]]
        if "norm" in distinct and "q" in distinct:  # a theory's many fields follow from these
            distinct = [name for name in ("q", "mse", "training_loss", "test_error") if name in distinct]
        ys = (distinct or ["value"]) if ys is None else ys
    elif x is None and grid.axis == "r" and "w" in drawable and ys in (None, ["entropy"]):
        x = "w"
    elif x is None:
        given = [
            name for name in (grid.axis, "alpha", "margin", "K") if name in drawable and name in grid.shape
        ]
        x = given[0] if given else "K"
    if ys is None:
        main = next((names for names in _MAIN_RESULTS if set(names) <= set(grid.fields)), drawable[-1:])
        ys = [name for each in main if (name := each.removesuffix("_stderr")) in drawable] or list(main)
    for name in (x, *(ys or [""])):
        if name not in drawable:
            raise InvalidInput(
                f"There are no finite numbers in {name!r} to plot. Choose from: {', '.join(drawable)}."
            )
    return x, ys


def _finish_x(ax: "Axes", grid: Grid, x: str, ys: list[str], log: bool | None) -> None:
    drawn = np.isfinite([panel.numbers(grid, y) for y in ys]).any(axis=0)
    places = panel.numbers(grid, x)
    style.set_scale(ax, "x", places[drawn], log=log, suits=style.spans(places[drawn], 20))
    if panel.is_category(grid, x):
        ticks = {
            at: labels.setting(x, row, grid) for at, row in zip(places, grid.rows, strict=True) if at >= 0
        }
        ax.set_xticks(list(ticks), list(ticks.values()))
        ax.set_xlim(-0.5, len(ticks) - 0.5)
    elif x in ("K", "N") and not grid.own_names and ax.get_xscale() == "linear":
        ax.locator_params("x", integer=True)
    ax.set_xlabel(labels.axis_label(x, grid))


def _finish_y(ax: "Axes", grid: Grid, y: str, log: bool | None) -> None:
    values = panel.numbers(grid, y)
    ratio = 10 if ax.get_xscale() == "log" else 100  # there a power law is a straight line
    style.set_scale(ax, "y", values, log=log, suits="entropy" not in y and style.spans(values, ratio))
    if np.nanmin(values) < 0 < np.nanmax(values):
        ax.axhline(0, color="0.6", linewidth=0.6, zorder=0)
    ax.set_ylabel(labels.axis_label(y, grid))
