"""Whole pages about formulas: the index, one formula, or its derivation; as text or as a LaTeX document."""

import textwrap
from collections.abc import Iterator, Sequence

import sympy as sp

from replicalc.formulas import latex, text
from replicalc.formulas.catalogue import Catalogue
from replicalc.formulas.formula import Formula
from replicalc.formulas.symbols import NamedConstant
from replicalc.symbolic import nodes

_LEGEND = (
    (
        (nodes.H, nodes.LogH, nodes.Hazard, nodes.HazardExcess),
        "H(u) is the chance that a standard normal exceeds u.",
    ),
    ((nodes.Hazard, nodes.HazardExcess), "R(u) = -d ln H/du."),
    ((nodes.Average, nodes.FieldAverage), "An integral over Dx is the mean over a standard normal x."),
    ((nodes.Trace,), "Tr sums over the votes that give the required output."),
    ((nodes.FieldAverage,), "The average over the K fields includes that over the two outputs."),
    ((type(sp.EulerGamma),), "gamma_E is Euler's constant."),
)
_PREAMBLE = (
    r"\documentclass{article}",
    r"\usepackage{amsmath}",
    r"\usepackage[margin=2cm]{geometry}",
    r"\setlength{\parindent}{0pt}",
    r"\begin{document}",
    r"\raggedright",
)


def _heading(formula: Formula) -> str:
    number = f", equation ({formula.equation})" if formula.equation else ""
    return f"{formula.title} [{formula.name}{number}]"


def _remarks(formula: Formula) -> list[str]:
    condition = f"Condition: {formula.condition.rstrip('.')}." if formula.condition else ""
    return [remark for remark in (condition, formula.note and f"Note: {formula.note}") if remark]


def _shown(formulas: Sequence[Formula], steps: bool) -> Iterator[sp.Basic]:
    for formula in formulas:
        yield from (*formula.sides, *(meaning for _, meaning in formula.abbreviations))
        yield from (side for step in formula.own_steps if steps for side in step.sides)


def _legend(formulas: Sequence[Formula], steps: bool) -> str:
    shown = list(_shown(formulas, steps))
    constants = sorted({each for expr in shown for each in expr.atoms(NamedConstant)}, key=str)
    sentences = [sentence for kinds, sentence in _LEGEND if any(expr.has(*kinds) for expr in shown)]
    return " ".join([*sentences, *(f"{each} = {float(each):.15g}." for each in constants)])


def index_text(catalogue: Catalogue, width: int) -> str:
    """Every formula's name, equation and title, by chapter."""
    column = max(map(len, catalogue.names()), default=0)
    lines = []
    for title, names in catalogue.chapters:
        lines += ["", title]
        for formula in map(catalogue.get, names):
            lead = f"  {formula.name:{column}} {f'({formula.equation})' if formula.equation else '':>4}  "
            lines += _wrapped(formula.title, max(width, len(lead) + 30), lead)
    return "\n".join(lines[1:])


def _wrapped(prose: str, width: int, lead: str = "") -> list[str]:
    return textwrap.wrap(
        prose,
        width,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )


def page_text(formulas: Sequence[Formula], steps: bool, width: int) -> str:
    """``formulas`` for a terminal, each after its own steps if those are wanted."""
    blocks, count = [], 0
    for formula in formulas:
        blocks.append(_wrapped(_heading(formula), width))
        for step in formula.own_steps if steps else ():
            count += 1
            lines = _wrapped(f"[{step.status}] {step.text}", width, f"{count:3}. ")
            if step.sides:
                lines += [" " * 9 + line for line in text.display(step.sides, width=width - 9)]
            blocks.append([*lines, f"     Test: {step.check}"] if step.check else lines)
        result = text.display(formula.sides, formula.abbreviations, width - 4)
        blocks.append([" " * 4 + line for line in result])
        blocks.append([line for remark in _remarks(formula) for line in _wrapped(remark, width)])
    blocks.append(_wrapped(_legend(formulas, steps), width))
    return "\n\n".join("\n".join(block) for block in blocks if block)


def page_latex(formulas: Sequence[Formula], steps: bool) -> str:
    """``formulas`` as a document for pdflatex, each after its own steps if those are wanted."""
    blocks = ["\n".join(_PREAMBLE)]
    for formula in formulas:
        blocks.append(rf"\subsection*{{{latex.escape(_heading(formula))}}}")
        for step in formula.own_steps if steps else ():
            sentence = rf"\smallskip\emph{{{step.status.capitalize()}.}} {latex.escape(step.text)}"
            blocks.append(f"{sentence}\n\\[\n{latex.display(step.sides)}\n\\]" if step.sides else sentence)
        tag = f"\n\\tag{{{formula.equation}}}" if formula.equation else ""
        blocks.append(f"\\[\n{formula.latex()}{tag}\n\\]")
        blocks += map(latex.escape, _remarks(formula))
    if legend := _legend(formulas, steps):
        blocks.append(rf"\bigskip {latex.escape(legend)}")
    return "\n\n".join([*blocks, r"\end{document}"])
