"""Plain sentences as HTML. The catalogue and the audit write ``alpha^2 << K``; a reader should see mathematics.

Only whole tokens are dressed, and everything is escaped first, so text never becomes markup.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

import sympy as sp
from markupsafe import Markup, escape

from replicalc.formulas.latex import to_latex
from replicalc.report import mathml
from replicalc.tex import GREEK

_MINUS, _NO_BREAK = "\N{MINUS SIGN}", "\N{NO-BREAK SPACE}"
_SIGNS = {
    "->": "→",
    "<<": "≪",
    ">>": "≫",
    "<=": "≤",
    ">=": "≥",
    "+-": "±",
    "~": "\N{TILDE OPERATOR}",
    "(x)": "⊗",
    "-": _MINUS,
    "infinity": "∞",
    "sqrt": "√",
}
_ALIASES = {"eps": "epsilon", "lam": "lambda"}
_CALLIGRAPHIC = {"N": "\N{MATHEMATICAL SCRIPT CAPITAL N}", "M": "\N{SCRIPT CAPITAL M}"}
_TOKEN = re.compile(
    r"""
      \[(?P<words>[^\[\]]+)\]\(\#(?P<name>\w+)\)
    | (?P<verbatim>\w[\w.]*/\S+\.py\S*\w | arXiv:[\w/-]+ | \b(?:e\.g|i\.e)\. | (?<=\w)'s\b
        | (?<=[ ])\([a-f](?:,[ ][a-f])*\))
    | (?P<power>(?<![\w.])\d+(?:\.\d+)?e[-+]?\d+\b)
    | \^(?:(?P<exponent>-?\d+(?:\.\d+)?|[A-Za-z]\b) | \((?P<grouped>[^()]*)\))
    | \bsqrt(?:\((?P<radicand>[^()]+)\) | [ ](?P<bare_radicand>\w+))
    | (?P<sign>-> | << | >> | <= | >= | \+- | ~ | (?<=[IJ])\(x\)(?=[IJ]) | \binfinity\b | \bsqrt\b
        | (?<![A-Za-z])-(?!-) | -(?=\d))
    | (?P<word>(?:[A-Za-z][A-Za-z0-9]* | [\u03b1-\u03c9])(?:_[A-Za-z0-9]+(?:,[a-z][0-9]\w*)?)*)(?P<star>(?<=q)\*)?
    """,
    re.VERBOSE,
)
_SUBSCRIPT = re.compile(r"(?!hat|bar)[A-Za-z]+|[0-9]+|(?:[a-z][0-9],?)+")
_SPACED_SIGN = re.compile(r" (=|<<?|>>?|->|~|[-+/]) ")
# "A" starts a sentence far more often than it names the kernel.
_ARTICLE = re.compile(r"(?:^|[.?:] )A (?!and |tends |is )[A-Za-z0-9]")


class Link(NamedTuple):
    """The ``target`` of a link within the page, and its ``words``."""

    target: str
    words: str

    def to_html(self) -> Markup:
        return Markup('<a href="#%s">%s</a>') % (self.target, to_html(self.words))


def to_html(text: str, links: Mapping[str, Link] = {}) -> Markup:
    """``text`` with Greek letters, sub- and superscripts.

    A name with an underscore in ``links`` gives way to its link. ``[these words](#name)`` is the same link in
    other words.
    """
    text = re.sub(r"\bln ", f"ln{_NO_BREAK}", _SPACED_SIGN.sub(_unbroken, text))
    articles = {match.end() - 3 for match in _ARTICLE.finditer(text)}
    parts, position = [], 0
    for token in _TOKEN.finditer(text):
        dressed = escape(token[0]) if token.start() in articles else _dressed(token, links)
        parts += [escape(text[position : token.start()]), dressed]
        position = token.end()
    return Markup().join([*parts, escape(text[position:])])


def _unbroken(sign: re.Match[str]) -> str:
    """Keep K = 3 on one line. A long formula may still break before a plus."""
    return f"{' ' if sign[1] == '+' else _NO_BREAK}{sign[1]}{_NO_BREAK}"


def _dressed(token: re.Match[str], links: Mapping[str, Link]) -> Markup:
    if words := token["words"]:
        return links[token["name"]]._replace(words=words).to_html() if links else to_html(words)
    if token["power"]:
        digits, exponent = token["power"].split("e")
        factor = "" if digits == "1" else f"{digits}\N{MULTIPLICATION SIGN}"
        return factor + to_html(f"10^{int(exponent)}")
    if raised := token["exponent"] or token["grouped"]:
        return Markup("<sup>%s</sup>") % to_html(raised)
    if radicand := token["radicand"] or token["bare_radicand"]:
        return Markup('√<span class="radicand">%s</span>') % to_html(radicand)
    if token["word"] == "N" and token.string.startswith("(w", token.end()):
        return _calligraphic("N")
    if token["sign"]:
        return escape(_SIGNS[token["sign"]])
    if word := token["word"]:
        if "_" in word and word in links and not _is_symbol(word):
            return links[word].to_html()
        base, _, accent = word.partition("_")
        if accent in ("hat", "bar") and _is_symbol(base):
            return mathml.to_mathml(to_latex(sp.Symbol(word)))
        return (_symbol(word) if _is_symbol(word) else escape(word)) + (token["star"] or "")
    return escape(token[0])


def _split(word: str) -> tuple[str, list[str]]:
    base, *subscripts = re.sub(r"^([A-Za-z]+)([0-9]+)", r"\1_\2", word).split("_")
    return _ALIASES.get(base, base), subscripts


def _is_symbol(word: str) -> bool:
    base, subscripts = _split(word)
    return word != "a" and (len(base) == 1 or base in GREEK) and all(map(_SUBSCRIPT.fullmatch, subscripts))


def _letter(name: str) -> str:
    return "\N{SCRIPT SMALL L}" if name == "l" else GREEK.get(name, name)


def _calligraphic(letter: str) -> Markup:
    return Markup('<span class="symbol">%s</span>') % _CALLIGRAPHIC[letter]


def _symbol(word: str) -> Markup:
    base, subscripts = _split(word)
    if re.fullmatch(r"[NM]_[DR]", word):
        letter = _calligraphic(base)
    elif base in GREEK and base[0].isupper():
        letter = escape(_letter(base))
    else:
        letter = Markup("<var>%s</var>") % _letter(base)
    below = Markup(",").join(
        _symbol(each) if len(each) == 1 and each.isalpha() else _letter(each)
        for each in subscripts
        if each != "star"
    )
    return letter + "*" * ("star" in subscripts) + (Markup("<sub>%s</sub>") % below if below else "")
