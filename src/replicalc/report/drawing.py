"""Drawing panels. The kind of line says where a curve comes from, and a marker repeats what its colour says."""

import io
import math
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from replicalc.report.curves import Axis, Curve, Panel
from replicalc.tables import style

PANEL_INCHES = (4.4, 3.6)  # small, so that the lettering is legible across a phone
PRINTED_COLOUR = style.colours(2)[1]
_INK = "#22262b"
_COLOURS = (_INK, *(colour for colour in style.colours(6) if colour != PRINTED_COLOUR))
_UNSTABLE_DASHES = (0, (3.5, 1.6))
_PRINTED_DASHES = (0, (6, 1.5, 1.2, 1.5))
_ASYMPTOTE_DASHES = ((0, (1, 1.6)), (0, (7, 3)), (0, (3, 1.5, 1, 1.5, 1, 1.5)))
_MARKERS_ON_A_LINE = 8
_LEGEND_INCHES = 0.85
_NO_STYLE = ("backend", "interactive")
_STYLE = {
    "font.family": "STIXGeneral",
    "font.size": 12,
    "mathtext.fontset": "stix",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#555b63",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 12,
    "axes.titlelocation": "left",
    "grid.color": "#eceef1",
    "legend.fontsize": 10.5,
    "legend.edgecolor": "none",
    "legend.framealpha": 0.85,
    "legend.labelspacing": 0.25,
    "legend.borderpad": 0.2,
    "legend.handletextpad": 0.5,
    "xtick.labelsize": 11,
    "ytick.labelsize": 11,
    "svg.hashsalt": "replicalc",  # or else the identifiers in an SVG file are random
}


def inches(panel: Panel) -> tuple[float, float]:
    """The width and height of a panel with its legend."""
    width, height = PANEL_INCHES
    return width, height + _LEGEND_INCHES * (panel.legend == "below")


def picture(panels: Sequence[Panel], file_format: str) -> bytes:
    """The panels side by side, as ``"svg"`` or ``"png"``, whatever the reader's Matplotlib settings are."""
    width, height = max(map(inches, panels))
    content = io.BytesIO()
    defaults = {
        key: matplotlib.rcParamsDefault[key] for key in matplotlib.rcParamsDefault if key not in _NO_STYLE
    }
    with style.settings(defaults | _STYLE):
        figure = Figure(figsize=(width * len(panels), height), layout="constrained")
        for index, panel in enumerate(panels, 1):
            draw(figure.add_subplot(1, len(panels), index), panel)
        undated = dict.fromkeys(["Date", "Creator"] if file_format == "svg" else ["Software"])
        figure.savefig(content, format=file_format, dpi=160, metadata=undated)
    return content.getvalue()


def draw(ax: Axes, panel: Panel) -> None:
    """Draw ``panel`` on ``ax``. A point that failed leaves a gap, and a cross on the lower edge."""
    ax.set(xscale="log" if panel.x.log else "linear", yscale="log" if panel.y.log else "linear")
    if panel.level is not None:
        ax.axhline(panel.level, color="#8a9099", linewidth=0.8, zorder=1)
    handles = []
    for curve in panel.curves:
        look = _look(curve)
        _draw_curve(ax, curve, look)
        handles += [Line2D([], [], label=curve.label, **look)] * curve.in_legend

    points = [point for curve in panel.curves for point in curve.points]
    if any(point.stable is False for point in points):
        handles.append(Line2D([], [], label="unstable", color="#6b727b", linestyle=_UNSTABLE_DASHES))
    if failed := [point.x for point in points if point.status != "ok"]:
        edge = ax.get_xaxis_transform()
        handles += ax.plot(failed, [0.03] * len(failed), "x", color=_INK, transform=edge, label="missing")

    ax.set(xlabel=panel.x.label, xlim=panel.x.limits, ylabel=panel.y.label, ylim=panel.y.limits)
    _set_ticks(ax.xaxis, panel.x)
    _set_ticks(ax.yaxis, panel.y)
    for curve in panel.curves:
        if curve.source == "proved":  # only now is the top of the axes known
            x, y = zip(*((point.x, point.y) for point in curve.points), strict=True)
            ax.fill_between(x, y, max(*y, ax.get_ylim()[1]), color="#e9ebee", linewidth=0, zorder=0)
    below = {"loc": "upper center", "bbox_to_anchor": (0.45, -0.19), "ncols": 2, "columnspacing": 1.0}
    place: dict[str, Any] = below if panel.legend == "below" else {"loc": panel.legend}
    ax.legend(handles=handles, **place)


def _set_ticks(drawn: Any, axis: Axis) -> None:
    if axis.ticks:
        drawn.set_ticks(list(axis.ticks), list(axis.ticks.values()))
        drawn.set_minor_locator(NullLocator())


def _look(curve: Curve) -> dict[str, Any]:
    colour = _COLOURS[curve.look]
    marker = {"color": colour, "marker": style.MARKERS[curve.look - 1] if curve.look else "*"}
    if curve.source == "printed":
        return {"color": PRINTED_COLOUR, "linestyle": _PRINTED_DASHES, "linewidth": 1.5}
    if curve.source == "asymptote":
        return {"color": colour, "linestyle": _ASYMPTOTE_DASHES[curve.dashes], "linewidth": 1.2, "zorder": 3}
    if curve.source == "proved":
        return {"color": _INK, "linestyle": ("-", _ASYMPTOTE_DASHES[1])[curve.dashes], "linewidth": 1.2}
    if curve.source == "simulated":
        return marker | {"linestyle": "none", "markerfacecolor": "none", "markersize": 6.5, "zorder": 4}
    if not curve.look:  # single points of note
        return marker | {"linestyle": "none", "markersize": 7, "zorder": 4}
    return marker | {"linewidth": 1.6, "markersize": 3.5 * curve.marked}


def _draw_curve(ax: Axes, curve: Curve, look: dict[str, Any]) -> None:
    x = np.array([point.x for point in curve.points])
    y = np.array([point.y if point.status == "ok" else math.nan for point in curve.points])
    bounds = np.array([point.y_uncertainty or 0.0 for point in curve.points])
    if curve.source == "simulated":
        ax.errorbar(x, y, bounds, capsize=5.5, elinewidth=1, markeredgewidth=0.8, **look)
        return
    if curve.staircase:
        ax.plot(x, y, markevery=0.2 if len(x) > _MARKERS_ON_A_LINE else None, **look)
        return
    if curve.source != "solved" or not curve.look:
        ax.plot(x, y, **look)
        return

    # The dashes start at the last point that is known to be stable.
    unstable = np.array([point.stable is False for point in curve.points])
    dashed = np.convolve(unstable, [1, 1, 1])[1:-1] > 0
    line: dict[str, Any] = look | {"marker": ""}
    ax.plot(x, np.where(unstable, math.nan, y), **line)
    if unstable.any():
        ax.plot(x, np.where(dashed, y, math.nan), **line, linestyle=_UNSTABLE_DASHES)
    # A point between two gaps has no line, so then every point gets its marker.
    every = 1 if np.isnan(y).any() else max(1, len(x) // _MARKERS_ON_A_LINE)
    ax.plot(x[::-every], y[::-every], **look, linestyle="none")
    if (solved := np.isfinite(y)).any():
        ax.vlines(x[solved], (y - bounds)[solved], (y + bounds)[solved], color=look["color"], linewidth=1)
