"""The mathematics inside a sentence. A derivation writes ``1 << alpha^2 << K``; a reader should see symbols.

A sentence is cut into tokens, and neighbouring tokens of mathematics form one formula. Only tokens that are
known here become mathematics, and the rest is escaped, so a user's text never becomes markup.
"""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

import sympy as sp

from replicalc.formulas import latex, text
from replicalc.tex import GREEK, escape

# Each sign in a terminal, and in LaTeX.
_SIGNS = {
    "->": ("→", r"\to"),
    "<<": ("≪", r"\ll"),
    ">>": ("≫", r"\gg"),
    "<=": ("≤", r"\leq"),
    ">=": ("≥", r"\geq"),
    "+-": ("±", r"\pm"),
    "~": ("~", r"\sim"),
    "infinity": ("∞", r"\infty"),
    **{sign: (sign, sign) for sign in "=<>+-/"},
    **{name: (name, f"\\{name}") for name in ("ln", "exp", "det", "arcsin", "arccos", "tanh", "cosh")},
}
_GROUP = r"\((?:[^()]|\([^()]*\))*\)"
_TOKEN = re.compile(
    rf"""
      (?P<verbatim>\w[\w.]*/\S+\.py\S*\w | arXiv:[\w/-]+ | \b(?:e\.g|i\.e)\. | (?<=\w)'s\b | -th\b
        | delta[ ]function | beta[ ]distribution
        | [A-Za-z]{{2,}}(?:-[A-Za-z]{{3,}})+ | (?<=[a-z]{{3}})-(?=[A-Z]\b) | -(?=[a-z]{{3,}}\b(?<!alpha))
        | (?:^|(?<=[.?:][ ]))A(?=[ ](?!and[ ]|tends[ ]|is[ ])[A-Za-z0-9]))
    | \bsqrt(?:\((?P<short_root>\w+)\) | (?P<root>{_GROUP}) | [ ](?P<bare_root>\w+))
    | \^(?P<power>-?\d+(?:\.\d+)? | [A-Za-z]\b | {_GROUP})
    | (?P<word>[A-Za-z][A-Za-z0-9_]*(?:(?<=\bq)\*)?(?:'+(?!s\b))?)
    | (?P<sign>{"|".join(map(re.escape, _SIGNS))})
    | (?P<plain>\d+(?:\.\d+)? | [() ])
    | (?P<other>.)
    """,
    re.VERBOSE | re.DOTALL,
)
_SYMBOL = re.compile(
    rf"(?!a$)(?:d?[A-Za-z]|lam|eps|{'|'.join(sorted(GREEK))})[0-9]*(?:_[A-Za-z0-9]+)*\*?'*(?<!^do)"
)

_OPERANDS_APART = re.compile(r"(?<=[})\d]) (?=[{(\d]|\\sqrt)")  # math mode would drop the space


class _Token(NamedTuple):
    """``latex`` is None for words and punctuation. Numbers, brackets and spaces are ``neutral``."""

    text: str
    latex: str | None = None
    neutral: bool = False


def _tokens(sentence: str) -> Iterator[_Token]:
    for match in _TOKEN.finditer(sentence):
        if match[0] in _SIGNS and not match["verbatim"]:
            yield _Token(_SIGNS[match[0]][0], f"{_SIGNS[match[0]][1]} ")
        elif match["plain"]:
            yield _Token(match[0], match[0], neutral=True)
        elif match["word"] and _SYMBOL.fullmatch(match[0]):
            yield _symbol(match[0])
        elif radicand := match["short_root"] or match["root"] or match["bare_root"]:
            yield _Token(f"√{to_text(radicand)}", rf"\sqrt{{{_inner(radicand)}}}")
        elif exponent := match["power"]:
            yield _Token(text.superscript(to_text(exponent)), f"{{}}^{{{_inner(exponent)}}}")
        else:
            yield _Token(match[0])


def _symbol(word: str) -> _Token:
    differential = "d" if re.match(r"d[A-Za-z](?![A-Za-z])", word) else ""
    symbol = sp.Symbol(word.removeprefix(differential).replace("*", "_star"))
    return _Token(differential + text.to_text(symbol), f"{{{differential}{latex.to_latex(symbol)}}}")


def _inner(group: str) -> str:
    """What stands under a root or in an exponent, without its brackets."""
    tokens = _tokens(group[1:-1] if group.startswith("(") else group)
    return "".join(token.latex or rf"\text{{{escape(token.text)}}}" for token in tokens)


def to_text(sentence: str) -> str:
    """``sentence`` for a terminal, with the symbols that its equations have."""
    return "".join(token.text for token in _tokens(sentence))


def to_latex(sentence: str) -> str:
    """``sentence`` for LaTeX's text mode, with its formulas in math mode."""
    parts = []
    for is_words, group in itertools.groupby(_tokens(sentence), lambda token: token.latex is None):
        tokens = list(group)
        start, stop = (0, 0) if is_words else _formula_among(tokens)
        before, after = ("".join(token.text for token in each) for each in (tokens[:start], tokens[stop:]))
        formula = _OPERANDS_APART.sub(r"\\, ", "".join(token.latex or "" for token in tokens[start:stop]))
        parts += [
            escape(before),
            f"${' '.join(formula.split())}$" if formula else "",
            escape(after),
        ]
    return "".join(parts)


def _formula_among(tokens: list[_Token]) -> tuple[int, int]:
    """Where the formula starts and stops. Spaces at its ends, and brackets that face away, are the sentence's."""
    if all(token.neutral for token in tokens):
        return 0, 0
    start = next(index for index, token in enumerate(tokens) if token.text not in (" ", ")"))
    stop = next(index for index in range(len(tokens), 0, -1) if tokens[index - 1].text not in (" ", "("))
    return start, stop
