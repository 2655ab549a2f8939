"""Arithmetic as it will be written in Python, and its layout on the page.

SymPy's ``cse`` rebuilds and reorders what it is given, and lifts bound variables out of averages. A `Term`
is instead a node of a graph that is never simplified, so that equal subexpressions are one object.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

LINE_LENGTH = 110
INDENT = "    "


class Kind(Enum):
    """What a term does with its parts."""

    ATOM = auto()
    CALL = auto()  # with no text, a tuple
    POWER = auto()
    PRODUCT = auto()
    INVERSE = auto()  # a divisor within a product
    NEGATIVE = auto()
    SUM = auto()
    # Over the variable ``text``. The parts are the integrand, the logarithm of an extra weight, and the layers.
    AVERAGE = auto()  # with the logarithm 0
    TILTED = auto()
    LOG_AVERAGE = auto()  # of the weight alone
    ROOT = auto()  # in the variable ``text``. The parts are a function and its slope


AVERAGES = (Kind.AVERAGE, Kind.TILTED, Kind.LOG_AVERAGE)


@dataclass(frozen=True, eq=False)
class Term:
    """One operation. It depends on the function's arguments ``inputs``, and on the variables ``bound``."""

    kind: Kind
    text: str = ""
    parts: tuple["Term", ...] = ()
    inputs: frozenset[str] = frozenset()
    bound: frozenset[str] = frozenset()


Names = Mapping[Term, str]
_LOOSE = (Kind.SUM, Kind.NEGATIVE, Kind.PRODUCT)


def _operands(term: Term, names: Names) -> list[tuple[str, Term, bool]]:
    """The parts of an operation, each with the operator before it and whether it needs parentheses."""

    def is_a(part: Term, *kinds: Kind) -> bool:
        return part not in names and part.kind in kinds

    first, *others = term.parts
    if term.kind is Kind.NEGATIVE:
        return [("-", first, is_a(first, Kind.SUM))]
    if term.kind is Kind.POWER:
        return [
            (sign, part, is_a(part, *_LOOSE, Kind.POWER)) for sign, part in (("", first), ("**", others[0]))
        ]
    if term.kind is Kind.PRODUCT:
        signed = [("/ ", part.parts[0]) if part.kind is Kind.INVERSE else ("* ", part) for part in others]
        rest = [(sign, part, is_a(part, *_LOOSE)) for sign, part in signed]
        return [("", first, is_a(first, Kind.SUM)), *rest]
    signed = [("- ", part.parts[0]) if is_a(part, Kind.NEGATIVE) else ("+ ", part) for part in others]
    return [
        ("", first, is_a(first, Kind.SUM)),
        *((sign, part, is_a(part, Kind.SUM)) for sign, part in signed),
    ]


def one_line(term: Term, names: Names) -> str:
    """The source of ``term``, in which the terms of ``names`` are written by name."""
    if term in names or term.kind is Kind.ATOM:
        return names.get(term, term.text)
    if term.kind is Kind.CALL:
        comma = "," if not term.text and len(term.parts) == 1 else ""
        return f"{term.text}({', '.join(one_line(part, names) for part in term.parts)}{comma})"
    pieces = [
        f"{sign}({one_line(part, names)})" if enclosed else sign + one_line(part, names)
        for sign, part, enclosed in _operands(term, names)
    ]
    return ("" if term.kind is Kind.POWER else " ").join(pieces)


def wrapped(
    term: Term, names: Names, indent: str, before: str = "", after: str = "", enclosed: bool = False
) -> list[str]:
    """Lines that hold ``before``, ``term`` and ``after``, broken at the loosest operators that will do."""
    text = one_line(term, names)
    line = f"{indent}{before}({text}){after}" if enclosed else f"{indent}{before}{text}{after}"
    if len(line) <= LINE_LENGTH or term in names or term.kind is Kind.ATOM:
        return [line]
    inner = indent + INDENT
    if term.kind is Kind.CALL:
        body = [line for part in term.parts for line in wrapped(part, names, inner, after=",")]
        return [f"{indent}{before}{term.text}(", *body, f"{indent}){after}"]
    if enclosed or before:
        return [f"{indent}{before}(", *wrapped(term, names, inner), f"{indent}){after}"]
    if term.kind is Kind.NEGATIVE and term.parts[0].kind is Kind.PRODUCT and term.parts[0] not in names:
        (_, first, parenthesised), *rest = _operands(term.parts[0], names)
        operands = [("-", first, parenthesised), *rest]
    else:
        operands = _operands(term, names)
    lines = [line for sign, part, shut in operands for line in wrapped(part, names, indent, sign, "", shut)]
    return [*lines[:-1], lines[-1] + after]
