"""Users' names and text in TeX, for formulas, tables and plots alike.

A name counts as mathematics only if it is made of letters, accents and indices that pdflatex, MathJax and Matplotlib
can all set. Anything else stays text, so that no name can break a document or run a command.
"""

import re
import unicodedata

# The Greek letters that have a command, by its name. The other capitals look like Latin letters.
_SMALL = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi"
)
_CAPITAL = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
GREEK = {
    name: unicodedata.lookup(
        f"GREEK {'CAPITAL' if name.istitle() else 'SMALL'} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}"
    )
    for name in f"{_SMALL} chi psi omega {_CAPITAL}".split()
}
_VARIANTS = {
    "vartheta": "\N{GREEK THETA SYMBOL}",
    "varkappa": "\N{GREEK KAPPA SYMBOL}",
    "varpi": "\N{GREEK PI SYMBOL}",
    "varrho": "\N{GREEK RHO SYMBOL}",
    "varsigma": "\N{GREEK SMALL LETTER FINAL SIGMA}",
    "ell": "\N{SCRIPT SMALL L}",
}
LETTERS = frozenset({*GREEK, *_VARIANTS, "varepsilon", "varphi"})

_NAMES = {character: name for name, character in (GREEK | _VARIANTS).items()} | {
    "\N{GREEK LUNATE EPSILON SYMBOL}": "epsilon",
    "\N{GREEK PHI SYMBOL}": "phi",
    "\N{MICRO SIGN}": "mu",
    "\N{OHM SIGN}": "Omega",
    "\N{INCREMENT}": "Delta",
}
_SIGNS = {"\N{PLANCK CONSTANT OVER TWO PI}": r"\hbar ", "\N{INFINITY}": r"\infty ", "\N{PRIME}": "'"}
_LOOKALIKES = {"ALPHA": "A", "BETA": "B", "EPSILON": "E", "ZETA": "Z", "ETA": "H", "IOTA": "I", "KAPPA": "K"}
_LOOKALIKES |= {"MU": "M", "NU": "N", "OMICRON": "O", "RHO": "P", "TAU": "T", "CHI": "X"}
_LATIN = {unicodedata.lookup(f"GREEK CAPITAL LETTER {name}"): latin for name, latin in _LOOKALIKES.items()}
_LATIN["\N{GREEK SMALL LETTER OMICRON}"] = "o"
_COMBINING = {"\u0302": "hat", "\u0303": "tilde", "\u0304": "bar", "\u0307": "dot", "\u20d7": "vec"}

_MARKS = (
    "hbar aleph nabla partial infty prime ast star dagger pm mp perp parallel uparrow downarrow langle rangle"
)
_ALONE = {*LETTERS, *f"{_MARKS} max min cdot times circ rm".split()}
_ACCENTS = "hat bar tilde dot ddot vec check breve acute grave widehat widetilde overline"
_ACCENT = rf"\\(?:{_ACCENTS.replace(' ', '|')})"
_STACK_OF_ACCENTS = re.compile(rf"(?:\{{{_ACCENT})+\{{\\?[A-Za-z]+ *\}}+")
_FONTS = "mathrm mathbf mathit mathsf mathtt mathcal mathbb mathfrak boldsymbol"
_WITH_ARGUMENT = {name: name for name in f"{_ACCENTS} {_FONTS}".split()} | {
    "bm": "boldsymbol",  # these two need packages of their own
    "mathscr": "mathcal",
}
_TOKEN = re.compile(r"\\text(?:rm)?\{[A-Za-z0-9 .,+-]+\}|\\[A-Za-z]+ *|\\,|.", re.DOTALL)
_PLAIN = re.compile(r"[A-Za-z0-9,.+\-*/=<>|()\[\] ]|\\,|\\text\{.*")
_MAX_DEPTH = 5  # Matplotlib's parser is recursive

_ESCAPES = {
    "->": r"$\to$",
    "<<": r"$\ll$",
    ">>": r"$\gg$",
    **{character: f"\\{character}" for character in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def escape(prose: str) -> str:
    """Plain text for LaTeX's text mode."""
    return re.sub("|".join(map(re.escape, _ESCAPES)), lambda match: _ESCAPES[match[0]], prose)


def spelled(name: str) -> str:
    """``name`` with each Greek letter that stands alone spelt out, and with ``_0`` for a lowered 0."""
    name = re.sub("[₀-₉]+", lambda digits: "_" + unicodedata.normalize("NFKC", digits[0]), name)
    name = name.translate(str.maketrans(_LATIN))
    if re.search(r"[\\{^]", name):
        return name
    alone = rf"(?<![^_\[, ])[{''.join(_NAMES)}](?![^_\[\], 0-9'])"
    return re.sub(alone, lambda letter: _NAMES[letter[0]], name)


def indexed(name: str) -> tuple[str, list[str]] | None:
    """The base and the indices of a name such as ``J[1, 2]``; None for any other."""
    found = re.fullmatch(r"([^\[\]]+)\[([^\[\]]+)\]", name)
    indices = [each.strip() for each in found[2].split(",")] if found else []
    return (
        (found[1], indices)
        if found and all(re.fullmatch(r"[\w\\+\-* ]+", each) for each in indices)
        else None
    )


def subscripted(base: str, indices: list[str]) -> str:
    """Typeset ``indices`` under the typeset ``base``, which may have a subscript already."""
    return base + "{}" * ("_" in base) + f"_{{{','.join(indices)}}}"


def typed(name: str) -> str | None:
    r"""A name in LaTeX or in Greek, such as ``\hat{q}_0``, as SymPy prints it. None for a plain or an unsafe one."""
    source = unicodedata.normalize("NFD", spelled(name))
    if source.isascii() and not re.search(r"[\\{^]", source):
        return None
    source = re.sub(
        f"(.)([{''.join(_COMBINING)}])", lambda pair: rf"\{_COMBINING[pair[2]]} {pair[1]}", source
    )
    source = re.sub("[⁰¹²³⁴-⁹]+", lambda digits: "^" + unicodedata.normalize("NFKC", digits[0]), source)
    source = "".join(rf"\{_NAMES[each]} " if each in _NAMES else _SIGNS.get(each, each) for each in source)
    if "{" not in source:
        source = _with_braces(source)
    tokens = [each.replace(r"\textrm", r"\text") for each in reversed(_TOKEN.findall(source))]
    try:
        written = _sequence(tokens, 0)
    except ValueError:
        return None
    return None if tokens else re.sub(r"(\\[A-Za-z]+) +(?![A-Za-z0-9 ])", r"\1", written).strip()


def _with_braces(source: str) -> str:
    """Without braces, SymPy takes all up to the next ``_`` or ``^`` for one index, and knows its Greek names."""
    base, *rest = re.split(r"(__|[_^])", source)
    scripts: dict[str, list[str]] = {"^": [], "_": []}
    for mark, word in zip(rest[::2], rest[1::2], strict=True):
        scripts["_" if mark == "_" else "^"].append("\\" * (word in LETTERS) + word)
    written = "\\" * (base in LETTERS) + base
    return written + "".join(f"{mark}{{{' '.join(words)}}}" for mark, words in scripts.items() if words)


def _sequence(tokens: list[str], depth: int) -> str:
    """Take symbols with their indices off the end of ``tokens``, up to a closing brace."""
    written, marks = "", ""
    while tokens and tokens[-1] != "}":
        token = tokens[-1]
        if token == " ":
            written += tokens.pop()
        elif token not in "_^'":
            written, marks = written + _atom(tokens, depth), ""
        elif not written.strip() or ("_" in marks if token == "_" else "^" in marks):
            raise ValueError("an index of nothing, or a second one")
        elif token != "_" and "'" in marks and (token == "^" or not written.endswith("'")):
            raise ValueError("a prime is a superscript")
        else:
            marks += tokens.pop()
            written += token if token == "'" else token + _argument(tokens, depth)
    if not written.strip():
        raise ValueError("nothing to set")
    return written


def _argument(tokens: list[str], depth: int) -> str:
    while tokens and tokens[-1] == " ":
        tokens.pop()
    written = _atom(tokens, depth)
    return written if written.startswith("{") else f"{{{written}}}"


def _atom(tokens: list[str], depth: int) -> str:
    token = tokens.pop() if tokens and depth <= _MAX_DEPTH else ""
    command = token[1:].strip() if token.startswith("\\") else None
    if token == "{":
        inside = _sequence(tokens, depth + 1)
        if tokens:
            # TeX drops the braces around a lone accent, whose indices would then clash with those that follow.
            is_accent = re.search(f"{_ACCENT}.*[_^']", inside)
            return token + inside + "{}" * bool(is_accent) + tokens.pop()
    elif command in _WITH_ARGUMENT:
        argument = _argument(tokens, depth + (tokens[-1:] != ["{"]))
        is_nested = re.match(_ACCENT, token) and re.search(_ACCENT, argument)
        if not is_nested or _STACK_OF_ACCENTS.fullmatch(argument):  # amsmath fails on other nests
            return f"\\{_WITH_ARGUMENT[command]}{argument}"
    elif command in _ALONE or _PLAIN.fullmatch(token):
        return token
    raise ValueError("not a letter or an accent")
