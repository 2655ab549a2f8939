"""Mathematics as MathML, which browsers set themselves: the formulas' LaTeX, converted and then touched up.

The touches are for MathML Core, the subset that every browser has.
"""

import html
import itertools
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import sympy as sp
from latex2mathml.converter import convert_to_element
from markupsafe import Markup

from replicalc.formulas.latex import equation_lines

_WIDE, _NARROW = 80, 36  # visible characters on a line, at a desk and on a phone
_MINUS, _ASTERISK = "\N{MINUS SIGN}", "\N{ASTERISK OPERATOR}"
_CHARACTERS = {
    "*": _ASTERISK,
    "\N{MIDDLE DOT}": "\N{DOT OPERATOR}",
    "^": "\N{MODIFIER LETTER CIRCUMFLEX ACCENT}",
}
_UPRIGHT_CAPITALS = "ΓΔΘΛΞΠΣΦΨΩ"
_THIN = "0.167em"
_SCRIPTED = ("msub", "msup", "msubsup", "munderover")


class Equation(NamedTuple):
    """Its lines for a wide page, and for a narrow one if they differ. Browsers do not break MathML."""

    wide: list[Markup]
    narrow: list[Markup] | None


def equation(sides: Sequence[sp.Basic]) -> Equation:
    """An equation between ``sides``, broken into lines."""
    wide, narrow = (equation_lines(sides, width) for width in (_WIDE, _NARROW))
    return Equation(_lines(wide), None if narrow == wide else _lines(narrow))


def _lines(sources: Sequence[str]) -> list[Markup]:
    # The empty group makes a sign at the start of a later line a binary one.
    return [to_mathml("{}" * bool(index) + source, display=True) for index, source in enumerate(sources)]


def to_mathml(source: str, *, display: bool = False) -> Markup:
    """One line of LaTeX as a ``math`` element, in display style or in that of running text."""
    root = convert_to_element(source, display="block" if display else "inline")
    for element in root.iter():
        # The converter holds character references as text, and does not escape the text itself.
        element.text = html.unescape(element.text or "")
    for element in list(root.iter()):
        _touch_up(element)
    root.attrib = {"displaystyle": "true"} if display else {}
    return Markup(ElementTree.tostring(root, encoding="unicode", short_empty_elements=False))


def _touch_up(element: Element) -> None:
    text = element.text or ""
    if element.tag == "mo":
        element.text = _CHARACTERS.get(text, text)
        if "minsize" in element.attrib:
            element.attrib |= {"stretchy": "true", "symmetric": "true"}
        if text.isalpha():
            element.tag = "mi"
    elif element.tag == "mi" and text in tuple(_UPRIGHT_CAPITALS):
        element.set("mathvariant", "normal")
    elif text == "\N{PRIME}":
        element.set("class", "prime")
    elif element.tag == "mover":
        element.set("accent", "true")
        element[1].set("stretchy", "false")
    elif element.tag == "mrow":
        _space_names(element)
        _mark_unary_signs(element)
        _fix_small_brackets(element)
    elif element.tag in _SCRIPTED:
        if element.tag == "msubsup" and element[0].text in ("∏", "∑"):
            element.tag = "munderover"
        for sign in (sign for script in element[1:] for sign in script.iter("mo")):
            sign.attrib |= {"lspace": "0", "rspace": "0"}


def _is_name(element: Element) -> bool:
    """Whether ``element`` is an operator such as ln or Tr, perhaps with a subscript."""
    base = element[0] if element.tag in ("msub", "msup") else element
    return base.tag in ("mi", "mo") and len(base.text or "") > 1 and (base.text or "").isalpha()


def _is_bracketed(element: Element) -> bool:
    return next(element.itertext(), "") in ("(", "[")


def _space_names(row: Element) -> None:
    """TeX puts a thin space between ln and what it acts on; MathML does not."""
    for index, (left, right) in reversed(list(enumerate(itertools.pairwise(row), 1))):
        if _is_name(left) and right.tag not in ("mspace", "mo") and not _is_bracketed(right):
            row.insert(index, Element("mspace", width=_THIN))
        elif left.tag == "msqrt" and right.tag == "mspace":
            row.remove(right)  # a root brings a margin of its own


def _fix_small_brackets(row: Element) -> None:
    """A bracket that may stretch is given the width of its largest form, even where it stays small."""
    if not any(
        each.tag in ("mfrac", "msqrt", "mtable") or each.text in ("∫", "∏", "∑") for each in row.iter()
    ):
        for bracket in row.findall("mo[@fence]"):
            bracket.set("stretchy", "false")


def _mark_unary_signs(row: Element) -> None:
    """A minus after another operator or an opening bracket is unary; MathML looks only at its place in the row."""
    for left, right in itertools.pairwise(row):
        if right.tag == left.tag == "mo" and right.text == _MINUS and left.text not in (")", "]", "|", "!"):
            right.set("form", "prefix")
