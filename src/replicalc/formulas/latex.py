"""Mathematics in LaTeX, in the paper's notation and in few enough commands for a converter to MathML."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import ClassVar

import sympy as sp
from sympy.printing.latex import LatexPrinter

from replicalc import tex
from replicalc.formulas.notation import Name, difference, in_notation, parse_name
from replicalc.formulas.typesetter import Typesetter
from replicalc.symbolic.records import Definitions

WIDTH = 70  # of a line, in visible characters

_OPERATORS = ("ln", "exp", "arcsin", "arccos", "arctan", "max", "min")
_STRUCTURE = re.compile(
    r"\\\\|\\[{}]|[{}]|\\begin|\\end|\\left(?![a-z])|\\right(?![a-z])"  # what opens or closes a group
    r"|(?<= )[-+=] |(?<=\\, )(?=\\(?:left|prod|int|exp|frac)|[A-CE-Z])"  # a sign, or the start of a large factor
)


def _letter(name: str) -> str:
    if name in tex.LETTERS:
        return f"\\{name}"
    if re.fullmatch(r"[A-Za-z]|[0-9]+", name):
        return name
    if re.fullmatch(r"[A-Za-z0-9]+", name):
        return rf"\mathrm{{{name}}}"
    return _text(name.replace("_", " "))


def _text(words: str) -> str:
    line = "".join(each if each.isprintable() else " " for each in words)
    return rf"\text{{{tex.escape(line)}}}"


def _has_superscript(source: str) -> bool:
    """Whether ``source`` ends in one, so that TeX would refuse another."""
    while (flat := re.sub(r"\{[^{}]*\}", "x", source)) != source:
        source = flat
    return bool(re.search(r"(?:\^.|')(?:_.)?$", source))


class _Latex(Typesetter, LatexPrinter):
    templates: ClassVar = {
        "space": r"\, ",
        "times": r" \cdot ",
        "group": r"\left(%s\right)",
        "brackets": r"\left[%s\right]",
        "call": r"%s{\left(%s\right)}",
        "operator": r"\operatorname{%s}",
        "ln": r"\ln %s",
        "root": r"\sqrt{%s}",
        "average": r"\int D%s\, %s",
        "integral": r"\int_{%s}^{%s} d%s\, %s",
        "sum": r"\sum_{%s=%s}^{%s} %s",
        "product": r"\prod_{%s=%s}^{%s} %s",
        "field_average": r"\int \prod_{\ell=1}^{K} Dx_{\ell}\, %s",
        "trace": r"\operatorname{Tr}_{\{\tau_{\ell}\}} %s",
        "whole_integral": r"\int d%s\, %s",
        "minimum": r"\min_{%s} %s",
        "zero": r"\left\{%s : %s = 0\right\}",
        "mean": r"\langle %s \rangle",
        "cases": r"\begin{cases} %s \end{cases}",
        "case": r"%s & \text{if }\, %s",
        "otherwise": r"%s & \text{otherwise}",
        "next_case": r" \\ ",
        "word": r"\, \text{ %s }\, ",
    }
    relations: ClassVar = {"==": "=", "!=": r"\neq", "<=": r"\leq", ">=": r"\geq"}

    def fill(self, template: str, *parts: object) -> str:
        if template == "operator" and parts[0] in _OPERATORS:
            return f"\\{parts[0]}"
        return super().fill(template, *parts)

    def _print_Infinity(self, expr: sp.Expr) -> str:
        return r"\infty"

    def _print_NegativeInfinity(self, expr: sp.Expr) -> str:
        return r"-\infty"

    def _named(self, name: str) -> str:
        if parts := tex.indexed(name):
            base, indices = parts
            return self._with_indices(base, [*map(self._index, indices)])
        if difference(name) or name.startswith("log_"):
            return super()._named(name)
        if written := tex.typed(name):
            return written
        return _text(name) if set(name) & set("\\{}^$") else super()._named(name)

    def _index(self, index: str) -> str:
        is_arithmetic = re.fullmatch(r"[A-Za-z0-9+\-* ]+", index) and not index.isalnum()
        return index.replace("*", " ") if is_arithmetic else self._named(index)

    def _print_Indexed(self, expr: sp.Indexed) -> str:
        return self._with_indices(expr.base.name, [*map(self._print, expr.indices)])

    def _print_Idx(self, expr: sp.Idx) -> str:
        return self._print(expr.label)

    def _with_indices(self, base: str, indices: list[str]) -> str:
        written = self._named(base)
        if parse_name(base).subscripts and written == self.name(parse_name(base)):
            return f"{written[:-1]},{','.join(indices)}}}"
        return tex.subscripted(written, indices)

    def name(self, name: Name) -> str:
        written = _letter(name.base)
        if name.accent:
            written = f"\\{name.accent}{{{written}}}"
        if name.primes:
            written += "^{" + r"\prime" * name.primes + "*" * name.star + "}"
        elif name.star:
            written += "^*"
        return written + (f"_{{{','.join(map(_letter, name.subscripts))}}}" if name.subscripts else "")

    def fraction(self, above: Sequence[sp.Expr], below: Sequence[sp.Expr], followed: bool) -> str:
        return rf"\frac{{{self.product(above, alone=True)}}}{{{self.product(below, alone=True)}}}"

    def raised(self, base: str, exponent: sp.Expr) -> str:
        base = self.fill("group", base) if _has_superscript(base) else base
        return f"{base}^{{{exponent if exponent.is_Rational else self._print(exponent)}}}"


def to_latex(expr: sp.Basic) -> str:
    """``expr`` on one line, for math mode."""
    return _Latex().doprint(in_notation(expr))


def _visible_length(source: str) -> int:
    """Roughly how many characters wide ``source`` is set."""
    source = re.sub(r"\\(?:left|right|operatorname|math[a-z]+|text|hat|bar|,)|\\[{}]|\s", "", source)
    source = re.sub(rf"\\(?:{'|'.join(sorted(tex.LETTERS))})", "c", source)
    source = re.sub(r"\\(?!frac)[A-Za-z]+", "cc", source)

    def width(text: Iterator[str]) -> int:
        """Of the text up to the brace that closes the present group."""
        total = 0
        for token in text:
            if token == "}":
                break
            if token == "\\frac{":
                above = width(text)
                next(text)
                total += max(above, width(text))
            else:
                total += width(text) if token == "{" else 0 if token in "_^" else 2 if token in "+-=" else 1
        return total

    return width(iter(re.findall(r"\\frac\{|.", source)))


def has_long_line(source: str) -> bool:
    """Whether a line of what `display` wrote may be wider than a page."""
    return any(_visible_length(line) > WIDTH for line in source.splitlines())


def equation_lines(sides: Sequence[sp.Basic], width: int = WIDTH) -> list[str]:
    """An equation between ``sides``, broken into lines that are each valid on their own."""
    source = " = ".join(map(to_latex, sides))
    # The places outside all braces where a line may start: best a sign, and outside brackets.
    costs: dict[int, float] = {}
    brackets: list[tuple[int, int]] = []
    opened, braces = [], 0
    for token in _STRUCTURE.finditer(source):
        braces += (token[0] in ("{", r"\begin")) - (token[0] in ("}", r"\end"))
        if braces or token[0] in ("}", r"\\", r"\{", r"\}", r"\end"):
            continue
        if token[0].startswith(r"\left"):
            opened.append(token.start())
        elif token[0].startswith(r"\right"):
            brackets += [(opened.pop(), token.start())] if opened else []
        else:
            costs[token.start()] = len(opened) + (0 if token[0].endswith(" ") else 1.2)
    for left, right in brackets:
        inside = source[left:right]
        if _visible_length(inside) < width / 2 or r"\middle" in inside:
            costs = {place: cost for place, cost in costs.items() if not left < place <= right}

    cuts = [0]
    while _visible_length(source[cuts[-1] :]) > width:
        lengths = {place: _visible_length(source[cuts[-1] : place]) for place in costs if place > cuts[-1]}
        fitting = [place for place, length in lengths.items() if width / 4 <= length <= width]
        beyond = [place for place, length in lengths.items() if length > width]
        if not fitting and not beyond:
            break
        cuts.append(min(reversed(fitting), key=costs.__getitem__) if fitting else beyond[0])

    characters = list(source)
    for left, right in brackets:
        if any(left < cut <= right for cut in cuts):  # \left and \right cannot span lines
            characters[left : left + 5] = [r"\Bigg", *[""] * 4]
            characters[right : right + 6] = [r"\Bigg", *[""] * 5]
    lines = [
        "".join(characters[start:stop]).strip() for start, stop in itertools.pairwise([*cuts, len(source)])
    ]
    return [lines[0], *(line if line[0] in "+-=" else rf"\times {line}" for line in lines[1:])]


def display(sides: Sequence[sp.Basic], where: Definitions = (), width: int = WIDTH) -> str:
    """An equation between ``sides`` and its abbreviations, for math mode."""
    rows = []
    for index, equation in enumerate([sides, *where]):
        first, *rest = equation_lines(equation, width)
        lead = r"\text{where}\quad " if index == 1 else ""
        rows += [f"{lead}& {first}", *(rf"& \qquad {{}} {line}" for line in rest)]
    if len(rows) == 1:
        return rows[0].removeprefix("& ")
    return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"
