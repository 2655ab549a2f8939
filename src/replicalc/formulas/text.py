"""Mathematics for a terminal: on the line, in Unicode, and broken between terms."""

import re
from collections.abc import Sequence
from typing import ClassVar

import sympy as sp
from sympy.printing.str import StrPrinter

from replicalc.formulas.notation import Name, in_notation, parse_name
from replicalc.formulas.typesetter import Typesetter
from replicalc.symbolic.records import Definitions
from replicalc.tex import GREEK

WIDTH = 100

_ELL = "\N{SCRIPT SMALL L}"
_SUPERSCRIPTS = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_ACCENTS = {
    "hat": "\N{COMBINING CIRCUMFLEX ACCENT}",
    "bar": "\N{COMBINING MACRON}",
    "tilde": "\N{COMBINING TILDE}",
}


def _letter(name: str) -> str:
    return _ELL if name == "ell" else GREEK.get(name, name)


def superscript(exponent: str) -> str:
    """A written exponent, raised if it is a whole number."""
    return exponent.translate(_SUPERSCRIPTS) if re.fullmatch(r"-?[0-9]+", exponent) else f"^{exponent}"


class _Text(Typesetter, StrPrinter):
    slashes = True
    templates: ClassVar = {
        "space": " ",
        "times": " · ",
        "group": "(%s)",
        "brackets": "[%s]",
        "call": "%s(%s)",
        "operator": "%s",
        "ln": "ln %s",
        "root": "√%s",
        "average": "∫D%s %s",
        "integral": "∫[%s, %s] d%s %s",
        "sum": "∑[%s=%s..%s] %s",
        "product": "∏[%s=%s..%s] %s",
        "field_average": f"∫∏Dx_{_ELL} %s",
        "trace": "Tr %s",
        "whole_integral": "∫d%s %s",
        "minimum": "min[%s] %s",
        "zero": "{%s: %s = 0}",
        "mean": "⟨%s⟩",
        "cases": "{%s}",
        "case": "%s if %s",
        "otherwise": "%s otherwise",
        "next_case": "; ",
        "word": " %s ",
    }
    relations: ClassVar = {"==": "=", "!=": "≠", "<=": "≤", ">=": "≥"}

    def name(self, name: Name) -> str:
        subscript = ",".join(map(_letter, name.subscripts))
        subscript = (
            subscript.translate(_SUBSCRIPTS) if subscript.isdigit() else f"_{subscript}" * bool(subscript)
        )
        return (
            _letter(name.base)
            + _ACCENTS.get(name.accent, "")
            + "*" * name.star
            + "'" * name.primes
            + subscript
        )

    def fraction(self, above: Sequence[sp.Expr], below: Sequence[sp.Expr], followed: bool) -> str:
        divisor = self.product(below, followed=True)
        if len(below) > 1 or divisor.startswith("ln "):
            divisor = f"({divisor})"
        dividend = self.product(above, followed=True)
        if re.search(r"ln [^\s()]+$", dividend):  # or the divisor would seem to be under the logarithm
            dividend = f"({dividend})"
        return f"({dividend}/{divisor})" if followed else f"{dividend}/{divisor}"

    def raised(self, base: str, exponent: sp.Expr) -> str:
        return base + superscript(str(exponent) if exponent.is_Integer else self._tight(exponent))

    def root(self, base: sp.Expr) -> str:
        return self.fill("root", self._tight(base))

    def _tight(self, expr: sp.Expr) -> str:
        written = self._print(expr)
        return written if expr.is_Atom and not re.search(r"[ /-]", written) else f"({written})"

    def _print_Indexed(self, expr: sp.Indexed) -> str:
        indices = ("ell" if str(index) == "l" else str(index) for index in expr.indices)
        name = parse_name(expr.base.name)
        return self.name(name._replace(subscripts=(*name.subscripts, *indices)))

    def _print_Infinity(self, expr: sp.Expr) -> str:
        return "∞"

    def _print_NegativeInfinity(self, expr: sp.Expr) -> str:
        return "-∞"

    def _print_Exp1(self, expr: sp.Expr) -> str:
        return "e"

    def _print_Abs(self, expr: sp.Abs) -> str:
        return f"|{self._print(expr.args[0])}|"

    def _print_Derivative(self, expr: sp.Derivative) -> str:
        order = self.raised("∂", sp.S(expr.derivative_count)).removesuffix("¹")
        variables = " ".join(f"∂{self._tight(each)}" for each in expr.variables)
        subject = self._print(expr.expr) if expr.expr.is_Function else self._tight(expr.expr)
        return (
            f"{order}{subject}/{variables}"
            if expr.derivative_count == 1
            else f"{order}{subject}/({variables})"
        )


def to_text(expr: sp.Basic) -> str:
    """``expr`` on one line."""
    return _Text().doprint(in_notation(expr))


def _break_costs(line: str) -> dict[int, float]:
    """How bad a break is at each space: best before a sign, and outside brackets, above all short ones."""
    costs: dict[int, float] = {}
    opened = []
    for index, character in enumerate(line):
        if character in "([{⟨":
            opened.append(index)
        elif character in ")]}⟩" and opened and index - (start := opened.pop()) < 40:
            costs |= {inside: costs[inside] + 5 for inside in range(start, index) if inside in costs}
        elif character == " ":
            following = line[index + 1]
            costs[index] = len(opened) + (0 if following in "+-=" else 1.2 if following in "∫∏T[" else 2.5)
    return costs


def _broken(line: str, width: int, indent: str) -> list[str]:
    """``line`` within ``width``, if its spaces allow."""
    lines, costs = [], _break_costs(line)
    start, prefix = 0, ""
    while len(prefix) + len(line) - start > width:
        room = width - len(prefix)
        spaces = [index for index in costs if start + room // 4 <= index <= start + room]
        if not spaces:
            break
        cut = min(reversed(spaces), key=costs.__getitem__)
        lines.append(prefix + line[start:cut])
        start, prefix = cut + 1, indent + "  " * (costs[cut] > 0)
    return [*lines, prefix + line[start:]]


def display(sides: Sequence[sp.Basic], where: Definitions = (), width: int = WIDTH) -> list[str]:
    """The lines of an equation between ``sides``, and of its abbreviations."""
    lines = _broken(" = ".join(map(to_text, sides)), width, " " * 4)
    for index, pair in enumerate(where):
        lead = "where " if index == 0 else " " * 6
        lines += _broken(lead + " = ".join(map(to_text, pair)), width, " " * 10)
    return lines
