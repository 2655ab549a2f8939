"""Axis labels and legends, with mathematics between dollar signs. A user's text never becomes markup."""

import math
import re
from collections.abc import Iterable
from typing import Any

from replicalc import tex
from replicalc.tables import digits, style
from replicalc.tables.grid import Grid
from replicalc.tables.rows import Row
from replicalc.tables.symbols import symbol, word_of

# What a column is called, and its symbol.
_QUANTITIES = {
    "K": ("hidden units", "K"),
    "N": ("weights", "N"),
    "alpha": ("load", r"\alpha"),
    "margin": ("margin", r"\kappa"),
    "noise": ("label noise", r"\eta"),
    "w": ("log-volume", r"w = \ln V / N"),
    "q": ("overlap", "q"),
    "q0": ("overlap", "q_0"),
    "q1": ("overlap", "q_1"),
    "q_star": ("overlap", r"q^\ast"),
    "p": ("overlap with the teacher", "p"),
    "m": ("Parisi parameter", "m"),
    "gardner_entropy": ("Gardner entropy", r"(\ln V_G) / N"),
    "bayes_entropy": ("Bayesian entropy", "S_G"),
    "gibbs_error": ("Gibbs error", r"\epsilon_\mathrm{Gibbs}"),
    "bayes_error": ("Bayes error", r"\epsilon_\mathrm{Bayes}"),
    "replicon_011": ("replicon", r"K^2 \Delta_{011}"),
    "replicon_122": ("replicon", r"K^2 \Delta_{122}"),
    "spinodal": ("spinodal", r"\alpha_\mathrm{sp}"),
    "tol": ("tolerance", ""),
}
# A field that tells which problem was solved, and what its entropy or its computed load is then called.
_ENTROPIES = {
    "s": ("entropy", r"\mathcal{M}"),
    "w": ("entropy", r"\mathcal{N}"),
    "mu": ("entropy", r"\mathcal{N}_R"),
    "gardner_entropy": ("entropy", r"\mathcal{N}_D"),
    "bayes_entropy": ("entropy", r"\mathcal{M}_D"),
    "entropy_stderr": ("entropy", r"\ln(\mathrm{count}) / N"),
}
_LOADS = {
    "continuous": ("learning threshold", r"\alpha"),
    "spinodal": ("load of perfect learning", r"\alpha"),
}
_CRITERIA = {
    "dominant": r"\alpha_D",
    "count": r"\alpha_R",
    "gardner": r"\alpha_G",
    "at": r"\alpha_\mathrm{AT}",
    "entropy": r"\alpha_{S=0}",
}
_WORDS = {
    "decoder": {"committee": "committee", "parity": "parity", "and": "AND"},
    "activation": {"sign": "sign", "relu": "ReLU", "erf": "erf", "tanh": "tanh"},
    "ansatz": {"full": "full RSB"},
    "criterion": {name: f"${math_}$" for name, math_ in _CRITERIA.items()},
}
_PATTERNS = {"decoder": "decoder {}", "weights": "{} weights", "inputs": "{} inputs"}


def _verbatim(text: str) -> str:
    line = digits.one_line(text)
    return tex.escape(line) if style.uses_latex() else line.replace("$", r"\$")


def _capacity(grid: Grid) -> tuple[str, str]:
    criteria, ansatzes = (
        {getattr(each, name, "") for each in grid.results} for name in ("criterion", "ansatz")
    )
    if criteria == {"at"}:
        return "onset of instability", _CRITERIA["at"]
    if ansatzes != {"RS"}:
        return f"{_text('ansatz', *ansatzes)} capacity" if len(ansatzes) == 1 else "capacity", r"\alpha_c"
    if len(criteria) == 1:
        return "RS capacity", _CRITERIA.get(criteria.pop(), r"\alpha")
    return "critical RS load", r"\alpha"


def _quantity(name: str, grid: Grid) -> tuple[str, str]:
    if name not in (*grid.own_names, *grid.added):
        if name == "alpha" and "criterion" in grid.fields:
            return _capacity(grid)
        if name == "gardner_entropy" and any(row.value("weights") == "binary" for row in grid.rows):
            return "entropy", "S"  # of a number of solutions, not of a volume
        for field, quantity in {"entropy": _ENTROPIES, "alpha": _LOADS}.get(name, {}).items():
            if field in grid.fields:
                return quantity
        if name in _QUANTITIES:
            return _QUANTITIES[name]
    letter = symbol(name)
    return ("", letter) if letter else (_verbatim(name.replace("_", " ")), "")


def axis_label(name: str, grid: Grid) -> str:
    """The label of a column, in this table."""
    words, letter = _quantity(name, grid)
    return f"{words} ${letter}$".strip() if letter else words


def own_label(name: str) -> str:
    """The label of a name of the user's."""
    letter = symbol(name)
    return f"${letter}$" if letter else _verbatim(name.replace("_", " "))


def _number(value: float, figures: int) -> str:
    if value == math.inf:
        return r"\infty"
    if isinstance(value, int) and value >= 10**4:
        power = round(math.log10(value))
        if abs(rest := value - 10**power) < 10:
            return f"10^{{{power}}}" + f"{rest:+}" * bool(rest)
    if isinstance(value, int) and value < 10**7:
        return str(value)
    mantissa, _, exponent = f"{value:.{figures}g}".partition("e")
    factor = rf"{mantissa} \times " if mantissa != "1" else ""
    return f"{factor}10^{{{int(exponent)}}}" if exponent else mantissa


def _formula(text: str) -> str:
    """An activation or a constraint as mathematics if it is simple enough, and else as it was typed."""
    source = text.strip().replace("**", "^")
    source = re.sub(r"\^\s*(?:\(([^()^]*)\)|(-?[0-9.]+|x\b))(?!\s*\^)", r"↑{\1\2}", source)
    if not re.fullmatch(r"[A-Za-z0-9.,()+\-*/<> ↑{}]+", source) or set("↑{}") & set(text) or "↑{}" in source:
        return _verbatim(text)
    source = re.sub(r"(?<![0-9.])[A-Za-z][A-Za-z0-9]*", lambda word: word_of(word[0]), source)
    source = re.sub(r"\*(?=\s*[-+0-9.])", r" \\cdot ", source).replace("*", r"\,").replace("↑", "^")
    source = re.sub(r"\\mathrm\{(?:[Hh]eaviside|step)\}", r"\\Theta", source)
    source = re.sub(r"\\mathrm\{[Aa]bs\}\(([^()]+)\)", r"|\1|", source)
    return "$" + source.replace("/", "{/}") + "$"


def _text(name: str, value: Any) -> str:
    text = digits.plain(value)
    if text in _WORDS.get(name, {}):
        return _WORDS[name][text]
    if name in ("activation", "constraint"):
        return _formula(text)
    return _PATTERNS.get(name, "{}").format(_verbatim(text))


def setting(name: str, row: Row, grid: Grid) -> str:
    """The value of an argument in a row, such as ``$K = 3$`` or ``binary weights``."""
    value = row.value(name)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return _text(name, value)
    others = {each for other in grid.rows if isinstance(each := other.value(name), int | float)}
    # As few figures as tell the curves apart.
    figures = next((n for n in range(4, 17) if len({_number(each, n) for each in others}) == len(others)), 17)
    words, letter = _quantity(name, grid)
    return f"${letter} = {_number(value, figures)}$" if letter else f"{words} $= {_number(value, figures)}$"


def legend_entry(names: Iterable[str], row: Row, grid: Grid) -> str:
    """What sets the curve through ``row`` apart from the others."""
    return ", ".join(setting(name, row, grid) for name in names if row.value(name) is not None)
