"""Branches and phase diagrams as figures for a paper."""

import itertools
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from replicalc.errors import InvalidInput, NoSolution
from replicalc.phases import shading
from replicalc.phases.ranges import end_note
from replicalc.phases.results import Branches, PhaseDiagram, Ranges, Transitions
from replicalc.solve.stationary.point import Point, hint, own_name
from replicalc.tables import labels, style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_BLUE, _RED, _GREEN, *_OTHERS = style.colours(6)
_BRANCHES: dict[str, dict[str, Any]] = {
    "equilibrium": {"color": "black", "linestyle": "-", "linewidth": 1.6, "zorder": 2.2},
    "metastable": {"color": _BLUE, "linestyle": "--", "zorder": 2.1},
    "unstable": {"color": _RED, "linestyle": ":"},
}
_LINES: dict[str, dict[str, Any]] = {
    "first order": {"color": "black", "linestyle": "-", "linewidth": 2.0, "zorder": 2.3},
    "continuous": {"color": _BLUE, "linestyle": "-", "zorder": 2.2},
    "spinodal": {"color": _RED, "linestyle": "--", "linewidth": 1.1},
    "dynamic": {"color": _RED, "linestyle": (0, (3, 1.5))},
}
_OF_ZEROS = ("-.", ":", (0, (5, 1, 1, 1, 1, 1)))
_MARKERS = {"critical": "o", "tricritical": "D", "triple": "^", "multicritical": "s"}
_DECADES = 1001.0  # the ratio of a range's ends from which its axis is logarithmic


def _column(name: object, known: Sequence[str]) -> str:
    own = own_name(str(getattr(name, "name", name)), known)
    if own not in known:
        raise InvalidInput(
            f"There is no {own[:60]!r} to plot.{hint(own, known)} Choose from: {', '.join(known)}."
        )
    return own


def _shown(name: str, ranges: Ranges, notes: Sequence[str]) -> tuple[float, float]:
    """A range that was moved in from 0 is still shown from there."""
    low, high = ranges[name]
    return (0.0 if end_note(name, 0.0, low) in notes else low), high


def _set_axis(
    panel: "Axes", axis: str, name: str, result: Transitions | PhaseDiagram, log: bool | None
) -> None:
    low, high = result.ranges[name] if log else _shown(name, result.ranges, result.notes)
    style.set_scale(panel, axis, np.array([low, high]), log=log, suits=high > _DECADES * low > 0)
    panel.set(**{f"{axis}lim": (low, high), f"{axis}label": labels.own_label(name)})


def _mark_lost(panel: "Axes", lost: Sequence[Point], x: str, y: str) -> None:
    if places := [(each[x], each[y]) for each in lost if {x, y} <= {*each.values, "value"}]:
        panel.plot(*zip(*places, strict=True), "x", color="red", label="lost here", zorder=4, clip_on=False)


def branches(
    table: Branches,
    path: str | os.PathLike[str] | None,
    *,
    x: str | None,
    y: str | Sequence[str] | None,
    ax: "Axes | None",
    logx: bool | None,
    logy: bool | None,
) -> "Figure":
    """The figure of `Branches.plot`."""
    if not len(table):
        raise NoSolution("No branch was followed, so there is nothing to plot.")
    known = [
        name
        for name, column in table.items()
        if np.asarray(column).dtype.kind == "f" and np.ndim(column) == 1
    ]
    (parameter,) = table.ranges
    x = _column(parameter if x is None else x, known)
    asked = table.unknowns or ["value"] if y is None else y if isinstance(y, list | tuple) else [y]
    ys = [_column(each, known) for each in asked or [""]]
    if ax is not None and y is not None and len(ys) > 1:
        raise InvalidInput(f"One ax cannot hold the {len(ys)} panels {', '.join(ys)}. Give one y.")

    with style.panels(len(ys), ax) as panels:
        for panel, name in zip(panels, ys, strict=False):
            xs, values = (np.where(np.isfinite(table[each]), table[each], np.nan) for each in (x, name))
            _draw_branches(panel, table, xs, values)
            for each in table.transitions if x == parameter else ():
                if each.kind == "first order":
                    panel.axvline(each[x], color="0.75", linewidth=0.6, zorder=0)
            _mark_lost(panel, table.lost, x, name)
            style.set_scale(panel, "y", values, log=logy, suits=style.spans(values, 10 * _DECADES))
            panel.set_ylabel(labels.own_label(name))
        if x == parameter:
            _set_axis(panels[-1], "x", x, table.transitions, logx)
        else:
            style.set_scale(panels[-1], "x", xs, log=logx, suits=False)
            panels[-1].set_xlabel(labels.own_label(x))
        return style.finish(panels[0], path)


def _draw_branches(panel: "Axes", table: Branches, xs: Any, ys: Any) -> None:
    """A segment has the worse kind of its two ends."""
    order = list(_BRANCHES)
    segments = [
        max(table["kind"][k : k + 2], key=order.index)
        if table["branch"][k] == table["branch"][k + 1]
        else None
        for k in range(len(table) - 1)
    ]
    for kind, look in _BRANCHES.items():
        label = kind
        for each, run in itertools.groupby(range(len(segments)), segments.__getitem__):
            if each == kind:
                rows = [*(rows := list(run)), rows[-1] + 1]
                panel.plot(xs[rows], ys[rows], label=label, **look)
                label = ""


def diagram(
    phases: PhaseDiagram,
    path: str | os.PathLike[str] | None,
    *,
    shade: str | None,
    ax: "Axes | None",
    logx: bool | None,
    logy: bool | None,
) -> "Figure":
    """The figure of `PhaseDiagram.plot`."""
    if path is not None:
        style.file_format(path)  # before the work of a shading
    x, y = phases.ranges
    name = None if shade is None else _column(shade, shading.names(phases))
    mesh = None if name is None else shading.mesh(phases, name)
    zeros = [kind for kind in dict.fromkeys(each.kind for each in phases.lines) if kind not in _LINES]
    looks = _LINES | {
        kind: {"color": colour, "linestyle": dashes, "zorder": 2.25}
        for kind, colour, dashes in zip(
            zeros, itertools.cycle([_GREEN, *_OTHERS]), itertools.cycle(_OF_ZEROS)
        )
    }

    with style.panels(1, ax, height=2.3) as (panel,):
        if mesh and name:
            _shade(panel, mesh, name)
        for kind, lines in itertools.groupby(phases.lines, lambda each: each.kind):
            label = kind if kind in _LINES else f"{labels.own_label(kind)} $= 0$"
            for k, line in enumerate(lines):
                panel.plot(line[x], line[y], label="" if k else label, **looks[kind])
        for kind, marker in _MARKERS.items():
            if places := [(each[x], each[y]) for each in phases.points if each.kind == kind]:
                look: dict[str, Any] = {
                    "color": "black",
                    "markerfacecolor": "white",
                    "markersize": 5.5,
                    "zorder": 3,
                    "clip_on": False,
                }
                panel.plot(*zip(*places, strict=True), marker, label=f"{kind} point", **look)
        _mark_lost(panel, phases.lost, x, y)
        _set_axis(panel, "x", x, phases, logx)
        _set_axis(panel, "y", y, phases, logy)
        return style.finish(panel, path)


def _shade(panel: "Axes", mesh: shading.Mesh, name: str) -> None:
    """In pale colours, on which the lines stay clear. A sign has a colour of its own."""
    from matplotlib.tri import Triangulation  # after `style` has said what to do if Matplotlib is missing

    low, high = np.percentile(mesh.values, [0.5, 99.5])
    is_signed = low < -0.01 * high and high > -0.01 * low
    limits = (-max(-low, high), max(-low, high)) if is_signed else (low, high)
    colours = style.pale("PuOr_r" if is_signed else "YlOrBr", *((0.32, 0.7) if is_signed else (0.0, 0.36)))
    image = panel.tripcolor(
        Triangulation(mesh.points[:, 0], mesh.points[:, 1], mesh.triangles),
        mesh.values,
        shading="gouraud",
        cmap=colours,
        clim=limits,
        rasterized=True,
        zorder=0,
    )
    panel.figure.colorbar(image, ax=panel, label=labels.own_label(name), pad=0.03)
