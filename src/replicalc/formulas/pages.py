"""Whole pages about formulas: the index, one formula, or its derivation; as text or as a LaTeX document."""

import textwrap
from collections.abc import Iterator, Sequence

import sympy as sp

from replicalc.formulas import latex, prose, text
from replicalc.formulas.catalogue import Catalogue
from replicalc.formulas.formula import Formula, Step
from replicalc.formulas.symbols import NamedConstant
from replicalc.symbolic import nodes
from replicalc.symbolic.page import BigO, Mean
from replicalc.symbolic.records import Definitions
from replicalc.tex import escape

_LEGEND = (
    (
        (nodes.H, nodes.LogH, nodes.Hazard, nodes.HazardExcess),
        "H(u) is the chance that a standard normal exceeds u.",
    ),
    ((nodes.Hazard, nodes.HazardExcess), "R(u) = -d ln H/du."),
    ((nodes.Average, nodes.FieldAverage), "An integral over Dx is the mean over a standard normal x."),
    ((nodes.Trace,), "Tr sums over the votes that give the required output."),
    ((nodes.FieldAverage,), "The average over the K fields includes that over the two outputs."),
    ((sp.Heaviside,), "theta(z) is 1 for z > 0, and 0 for z < 0."),
    ((sp.gamma,), "Gamma with an argument is Euler's function, and not the constant."),
    ((Mean,), "Angle brackets are the mean over the terms of the trace."),
    ((BigO,), "O(.) is the order of what is left out."),
    ((type(sp.EulerGamma),), "gamma_E is Euler's constant."),
)
_PREAMBLE = (
    r"\documentclass{article}",
    r"\usepackage{amsmath,amssymb,graphicx}",
    r"\usepackage[margin=2cm]{geometry}",
    r"\setlength{\parindent}{0pt}",
    r"\newsavebox{\formula}",
    r"\newcommand{\fit}[1]{\sbox{\formula}{$\displaystyle#1$}\ifdim\wd\formula>0.92\linewidth",
    r"  \resizebox{0.92\linewidth}{!}{\usebox{\formula}}\else\usebox{\formula}\fi}",
    r"\begin{document}",
    r"\raggedright",
)


def _label(formula: Formula) -> str:
    number = f", equation ({formula.equation})" if formula.equation else ""
    return f"[{formula.name}{number}]"


def _equation_of(step: Step, formula: Formula) -> tuple[sp.Expr, ...]:
    """What a step shows. A last step that arrives at the formula leaves that to the formula, right below it."""
    arrives = step is formula.own_steps[-1] and step.sides == formula.sides_with_remainder and not step.check
    return () if arrives else step.sides


def _remarks(formula: Formula) -> list[str]:
    condition = f"Condition: {formula.condition.rstrip('.')}." if formula.condition else ""
    return [remark for remark in (condition, formula.note and f"Note: {formula.note}") if remark]


def _shown(formulas: Sequence[Formula], steps: bool) -> Iterator[sp.Basic]:
    for formula in formulas:
        yield from (*formula.sides_with_remainder, *(meaning for _, meaning in formula.abbreviations))
        yield from (side for step in formula.own_steps if steps for side in step.sides)


def _legend(formulas: Sequence[Formula], steps: bool) -> tuple[str, str]:
    """What the notation means, and the values of the constants."""
    shown = list(_shown(formulas, steps))
    constants = sorted({each for expr in shown for each in expr.atoms(NamedConstant)}, key=str)
    sentences = [sentence for kinds, sentence in _LEGEND if any(expr.has(*kinds) for expr in shown)]
    return " ".join(sentences), " ".join(f"{each} = {float(each):.15g}." for each in constants)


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


def _wrapped(words: str, width: int, lead: str = "") -> list[str]:
    return textwrap.wrap(
        words,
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
        blocks.append(_wrapped(f"{prose.to_text(formula.title)} {_label(formula)}", width))
        for step in formula.own_steps if steps else ():
            count += 1
            lines = _wrapped(f"[{step.status}] {prose.to_text(step.text)}", width, f"{count:3}. ")
            if sides := _equation_of(step, formula):
                lines += [" " * 9 + line for line in text.display(sides, width=width - 9)]
            blocks.append([*lines, f"     Test: {step.check}"] if step.check else lines)
        result = text.display(formula.sides_with_remainder, formula.abbreviations, width - 4)
        blocks.append([" " * 4 + line for line in result])
        blocks.append(
            [line for remark in _remarks(formula) for line in _wrapped(prose.to_text(remark), width)]
        )
    notation, constants = _legend(formulas, steps)
    blocks.append(_wrapped(f"{prose.to_text(notation)} {constants}".strip(), width))
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _fitted(sides: Sequence[sp.Basic], where: Definitions = ()) -> str:
    """An equation for the page. One with a long line that cannot be broken is scaled down."""
    source = latex.display(sides, where)
    return rf"\fit{{{source}}}" if latex.has_long_line(source) else source


def page_latex(formulas: Sequence[Formula], steps: bool) -> str:
    """``formulas`` as a document for pdflatex, each after its own steps if those are wanted."""
    blocks = ["\n".join(_PREAMBLE)]
    for formula in formulas:
        label = rf"\normalfont\small\texttt{{{escape(_label(formula))}}}"
        blocks.append(rf"\subsection*{{\boldmath {prose.to_latex(formula.title)} {label}}}")
        for step in formula.own_steps if steps else ():
            sentence = rf"\smallskip\emph{{{step.status.capitalize()}.}} {prose.to_latex(step.text)}"
            sides = _equation_of(step, formula)
            blocks.append(f"{sentence}\n\\[\n{_fitted(sides)}\n\\]" if sides else sentence)
        tag = f"\n\\tag{{{formula.equation}}}" if formula.equation else ""
        blocks.append(f"\\[\n{_fitted(formula.sides_with_remainder, formula.abbreviations)}{tag}\n\\]")
        blocks += map(prose.to_latex, _remarks(formula))
    if legend := " ".join(_legend(formulas, steps)).strip():
        blocks.append(rf"\bigskip {prose.to_latex(legend)}")
    return "\n\n".join([*blocks, r"\end{document}"])
