"""The look of a plot, and its file. Nothing here imports pyplot.

Matplotlib's settings are shared by all threads, so the look is given to each artist and not through them.
"""

import io
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replicalc.errors import InvalidInput, ReplicalcError
from replicalc.files import write_atomically

try:
    import matplotlib
    from matplotlib.axes import Axes
    from matplotlib.colors import Colormap, ListedColormap
    from matplotlib.figure import Figure
    from matplotlib.font_manager import FontProperties, font_scalings
    from matplotlib.ticker import ScalarFormatter
except ModuleNotFoundError as error:
    raise ReplicalcError(
        "Plots need Matplotlib, which comes with the extra 'report'. In replicalc's folder, run: "
        "pip install '.[report]'"
    ) from error

FORMATS = ("png", "pdf", "svg", "eps", "jpg", "jpeg")

# Okabe and Ito's colours stay distinct under every common colour blindness. Their yellow is too pale.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^Dv<>"
GREY = "0.35"
MAX_LEGEND_CURVES = 12

# Matplotlib's default is Type 3 fonts, which many journals reject. Only a setting can change that.
_TRUETYPE = {"pdf": {"pdf.fonttype": 42}, "ps": {"ps.fonttype": 42}, "eps": {"ps.fonttype": 42}}
_SETTINGS_LOCK = threading.RLock()
_PAPER: dict[Any, Any] = {
    "font.family": [
        "STIXGeneral",
        "DejaVu Sans",
    ],  # both come with Matplotlib; the second has more characters
    "font.size": 11,
    "mathtext.fontset": "stix",
    "axes.formatter.use_mathtext": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": [-3, 5],
    "lines.linewidth": 1.3,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "xtick.top": True,
    "ytick.right": True,
}
_DPI = 300
_WIDTH, _MARGIN, _PANEL_HEIGHT = 4.2, 1.3, 1.8  # inches; in a journal's column the lettering is then 9 points


@contextmanager
def settings(wanted: Mapping[Any, Any]) -> Iterator[None]:
    """Draw in this block, while no other thread of ours does, with settings that no argument can stand in for.

    ``rc_context`` would restore every setting, and so undo what another thread has changed meanwhile.
    """
    current = matplotlib.rcParams
    with _SETTINGS_LOCK:
        before = {key: current[key] for key, value in wanted.items() if current[key] != value}
        try:
            current.update({key: wanted[key] for key in before})
            yield
        finally:
            current.update(before)


def _is_set(key: Any) -> bool:
    return bool(matplotlib.rcParams[key] != matplotlib.rcParamsDefault[key])


def _look(key: Any) -> Any:
    """Our value of a setting, unless the user has set another."""
    return _PAPER[key] if key in _PAPER and not _is_set(key) else matplotlib.rcParams[key]


def _font(size: float | str) -> FontProperties:
    points = font_scalings[size] * _look("font.size") if isinstance(size, str) else size
    return FontProperties(family=_look("font.family"), size=points, math_fontfamily=_look("mathtext.fontset"))


def uses_latex() -> bool:
    """Whether the user has Matplotlib hand all lettering to LaTeX."""
    with _SETTINGS_LOCK:
        return bool(matplotlib.rcParams["text.usetex"])


class NotebookFigure(Figure):
    """A figure that shows itself in a notebook without pyplot, and has no Type 3 fonts however it is saved."""

    is_finished = False

    def savefig(self, fname: Any, **options: Any) -> None:
        suffix = Path(fname).suffix[1:] if isinstance(fname, str | os.PathLike) else ""
        kind = options.get("format") or suffix or matplotlib.rcParams["savefig.format"]
        with settings(_TRUETYPE.get(kind.lower(), {})):
            super().savefig(fname, **options)

    def _repr_png_(self) -> bytes:
        return _rendered(self, "png", dpi=130)


@contextmanager
def panels(count: int, ax: Axes | None, height: float = _PANEL_HEIGHT) -> Iterator[list[Axes]]:
    """Axes above each other to draw on in this block: new ones, or the user's ``ax``."""
    with _SETTINGS_LOCK:
        if ax is not None:
            yield [ax]
            return
        size = None if _is_set("figure.figsize") else (_WIDTH, _MARGIN + height * count)
        figure = NotebookFigure(figsize=size, layout="constrained")
        yield list(figure.subplots(count, sharex=True, squeeze=False)[:, 0])


def _dress(panel: Axes) -> None:
    """Give our look to what has been drawn on ``panel``."""
    for line in panel.lines:
        if line.get_linewidth() == matplotlib.rcParams["lines.linewidth"]:
            line.set_linewidth(_look("lines.linewidth"))
    panel.title.set_fontproperties(_font(_look("axes.titlesize")))
    for name, axis, far_side in (("x", panel.xaxis, "top"), ("y", panel.yaxis, "right")):
        font = _font(_look(f"{name}tick.labelsize"))
        axis.set_tick_params(
            which="both",
            direction=_look(f"{name}tick.direction"),
            labelsize=font.get_size(),
            labelfontfamily=font.get_family(),
            **{far_side: _look(f"{name}tick.{far_side}")},
        )
        axis.offsetText.set_fontproperties(font)
        for tick in (*axis.majorTicks, *axis.minorTicks):  # later ones copy the first
            tick.label1.set_fontproperties(font)
        label_font = _font(_look("axes.labelsize"))
        label_font.set_weight(_look("axes.labelweight"))
        axis.label.set_fontproperties(label_font)
        if isinstance(formatter := axis.get_major_formatter(), ScalarFormatter):
            formatter.set_useMathText(_look("axes.formatter.use_mathtext"))
            formatter.set_useOffset(_look("axes.formatter.useoffset"))
            formatter.set_powerlimits(_look("axes.formatter.limits"))


def spans(values: NDArray[np.float64], ratio: float) -> bool:
    """Whether values span this ratio, and spread more evenly on a logarithmic axis than on a linear one."""
    values = np.unique(values[np.isfinite(values)])
    if values.size < 2 or values[0] <= 0 or values[-1] < ratio * values[0]:
        return False
    return bool(values.size == 2 or np.median(values) < 0.35 * values[-1])


def set_scale(panel: Axes, axis: str, values: NDArray[np.float64], *, log: bool | None, suits: bool) -> None:
    """Make the ``axis``, x or y, logarithmic if the user asks for ``log``, or else if that ``suits`` the values."""
    if log and (values <= 0).any():
        raise InvalidInput(
            f"The {axis} axis cannot be logarithmic: its values go down to {np.nanmin(values):.3g}. "
            "Keep it linear, or sweep a range in which they are positive."
        )
    if suits or log is not None:
        panel.set(**{f"{axis}scale": "linear" if log is False else "log"})


def finish(panel: Axes, path: str | os.PathLike[str] | None) -> Figure:
    """Put the legend into ``panel``, and write its whole figure to ``path``, if there is one."""
    figure = panel.figure.figure
    # Axes of the user's keep their look, and so does a figure of ours that they have been handed.
    if isinstance(figure, NotebookFigure) and not figure.is_finished:
        figure.is_finished = True
        for each in figure.axes:
            _dress(each)
    if entries := len(panel.get_legend_handles_labels()[0]):
        size = _look("legend.fontsize") if _is_set("legend.fontsize") else "small"
        font = _font(size) if isinstance(figure, NotebookFigure) else FontProperties(size=size)
        columns = 1 + (entries > 7)
        panel.legend(prop=font, frameon=False, ncols=columns, columnspacing=1, labelspacing=0.25, loc="best")
    if path is not None:
        dpi = None if _is_set("savefig.dpi") or _is_set("figure.dpi") else _DPI
        write_atomically(path, _rendered(figure, file_format(path), dpi))
    return figure


def colours(count: int) -> list[Any]:
    """Colours for this many curves; past seven, a scale that runs from dark to light."""
    if count <= len(_COLOURS):
        return list(_COLOURS[:count])
    return [matplotlib.colormaps["viridis"](0.9 * index / (count - 1)) for index in range(count)]


def pale(name: str, low: float, high: float) -> Colormap:
    """The part of one of Matplotlib's colour maps between two shares."""
    return ListedColormap(matplotlib.colormaps[name](np.linspace(low, high, 256)))


def file_format(path: str | os.PathLike[str]) -> str:
    """The format that the suffix of ``path`` names."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise InvalidInput(
            f"Cannot tell the format of {path}. End its name with one of .{', .'.join(FORMATS)}."
        )
    return suffix


def _rendered(figure: Figure, suffix: str, dpi: int | None) -> bytes:
    content = io.BytesIO()
    with settings(_TRUETYPE.get(suffix, {})):
        figure.savefig(content, format=suffix, dpi=dpi)
    return content.getvalue()
