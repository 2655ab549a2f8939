"""Figures, colours and axis labels. Nothing here imports pyplot or touches Matplotlib's settings."""

import io
import os
from pathlib import Path
from typing import Any

from replicalc.errors import InvalidInput, ReplicalcError
from replicalc.files import write_atomically

try:
    from matplotlib import colormaps
    from matplotlib.figure import Figure
except ModuleNotFoundError as error:
    raise ReplicalcError(
        "Plots need Matplotlib, which comes with the extra 'report'. In replicalc's folder, run: "
        "pip install '.[report]'"
    ) from error

FORMATS = ("png", "pdf", "svg", "eps", "jpg", "jpeg")

# Okabe and Ito's colours stay distinct under every common colour blindness. Their yellow is too pale.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^Dv<>"

_LABELS = {
    "K": "hidden units $K$",
    "N": "weights $N$",
    "alpha": r"load $\alpha$",
    "r": "$r$",
    "w": r"log-volume $w = \ln V / N$",
    "q": "overlap $q$",
    "q_star": "overlap $q^*$",
    "one_minus_q": "$1 - q$",
    "one_minus_q_star": "$1 - q^*$",
    "Q2": "$Q_2$",
    "one_minus_Q2": "$1 - Q_2$",
    "mu": r"$\mu$",
    "gardner_entropy": r"Gardner entropy $\ln V_G / N$",
    "bayes_entropy": "Bayesian entropy $S_G$",
    "gibbs_error": "Gibbs error",
    "bayes_error": "Bayes error",
    "replicon_011": r"replicon $K^2 \Delta_{011}$",
    "replicon_122": r"replicon $K^2 \Delta_{122}$",
}
# A field that tells which problem was solved, and what its entropy or its computed load is then called.
_ENTROPIES = {
    "w": r"entropy $\mathcal{N}$",
    "mu": r"entropy $\mathcal{N}_R$",
    "gardner_entropy": r"entropy $\mathcal{N}_D$",
    "bayes_entropy": r"entropy $\mathcal{M}_D$",
    "entropy_stderr": r"entropy $\ln(\mathrm{count}) / N$",
}
_LOADS = {"criterion": r"RS capacity $\alpha$", "continuous": r"learning threshold $\alpha$"}


class NotebookFigure(Figure):
    """A figure that shows itself in a notebook without pyplot."""

    def _repr_png_(self) -> bytes:
        return _rendered(self, "png", dpi=100)


def axis_label(name: str, fields: list[str]) -> str:
    """The label of a column, in a table with these fields."""
    special = {"entropy": _ENTROPIES, "alpha": _LOADS}.get(name, {})
    labels = (label for field, label in special.items() if field in fields)
    return next(labels, _LABELS.get(name, name.replace("_", " ")))


def colours(count: int) -> list[Any]:
    """Colours for this many curves; past seven, a scale that runs from dark to light."""
    if count <= len(_COLOURS):
        return list(_COLOURS[:count])
    return [colormaps["viridis"](0.9 * index / (count - 1)) for index in range(count)]


def file_format(path: str | os.PathLike[str]) -> str:
    """The format that the suffix of ``path`` names."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise InvalidInput(
            f"Cannot tell the format of {path}. End its name with one of .{', .'.join(FORMATS)}."
        )
    return suffix


def _rendered(figure: Figure, suffix: str, dpi: int) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=suffix, dpi=dpi)
    return content.getvalue()


def save(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write the whole figure to ``path``, or nothing."""
    write_atomically(path, _rendered(figure, file_format(path), dpi=160))
