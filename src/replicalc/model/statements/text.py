"""Laws, labels, losses and penalties as text: the formulas of an activation, with random variables and parameters."""

import difflib
import itertools
import keyword
import re
import unicodedata
from collections.abc import Callable

import sympy as sp

from replicalc.errors import InvalidInput
from replicalc.model.activations.functions import ALIASES, FUNCTIONS, Refused
from replicalc.model.activations.parser import Vocabulary, read
from replicalc.model.activations.spelling import MAX_LENGTH
from replicalc.model.statements.draws import FiniteDraw, NormalDraw

VARIABLES = {"teacher": "", "weights": "", "temperature": "", "label": "z", "loss": "yz", "penalty": "w"}
VARIABLES |= {"covariance": "q", "spins": "", "field": "", "ferromagnetic": ""}
RANDOM = ("teacher", "weights", "label", "field")

# What each name stands for. Their parameters are given to solve.
_LAWS = {
    "normal gaussian": "normal(0, 1)",
    "binary rademacher ising": "rademacher()",
    "sparse gaussbernoulli bernoulligauss": "bernoulli(rho)*normal(0, 1)",
}
NAMED = {
    "teacher": _LAWS | {"spherical": "normal(0, 1)"},
    "weights": _LAWS,
    "label": {
        "sign": "sign(z)",
        "probit": "sign(z + normal(0, 1))",
        "logistic logit": "bernoulli(sigmoid(z), 1, -1)",
        "linear identity": "z",
        "abs": "abs(z)",
        "relu": "relu(z)",
    },
    "loss": {
        "square squared quadratic leastsquares": "(y - z)^2/2",
        "absolute": "abs(y - z)",
        "huber": "where(abs(y - z) < 1, (y - z)^2/2, abs(y - z) - 1/2)",
        "logistic": "log(1 + exp(-y*z))",
        "exponential": "exp(-y*z)",
        "hinge": "max(0, 1 - y*z)",
        "squaredhinge": "max(0, 1 - y*z)^2",
        "errors error step zeroone": "step(-y*z)",
    },
    "penalty": {
        "ridge l2": "lam*w^2/2",
        "lasso l1": "lam*abs(w)",
        "elasticnet": "lam_1*abs(w) + lam_2*w^2/2",
    },
    "temperature": {},
    "covariance": {"sk sherringtonkirkpatrick": "q^2/2"},
    "spins": {},
    "field": {},
    "ferromagnetic": {},
}
_WORDS = {"pi", "e", "true", "false", "none", "inf", *keyword.kwlist} - {"lambda"}
# A number, or a name that is neither called, nor a module, a method or a keyword argument.
_TOKEN = re.compile(
    r"""(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)|(['"])\w+\2|\.\w+|(?P<name>(?>[^\W\d][^\W²³]*))(?P<tail>\s*(?:[(.]|=(?!=)))?"""
)


def squeezed(text: str) -> str:
    """A name without its case, spaces and hyphens."""
    return re.sub(r"[\s_-]", "", text.lower())


def expression_of(text: str, role: str) -> sp.Expr:
    """What ``text`` spells. Every name in it that is no variable and no function is a parameter."""
    named = {name: formula for names, formula in NAMED[role].items() for name in names.split()}
    text, shown = named.get(squeezed(text), text), text if len(text) <= 60 else f"{text[:57]}..."
    symbols: dict[str, sp.Symbol] = {}

    def placeholder(match: re.Match[str]) -> str:
        name = match["name"]
        if not name or match["tail"] or name.lower() in _WORDS or name == "π":
            return match[0]
        name = name.lower() if name.lower() in ("w", "y", "z") else unicodedata.normalize("NFKC", name)
        return symbols.setdefault(name, sp.Symbol(f"symbol_{len(symbols)}_", real=True)).name

    try:
        if len(text) > MAX_LENGTH:
            raise Refused(f"It has {len(text)} characters. Keep it within {MAX_LENGTH}")
        if NAMED[role] and re.fullmatch(r"\s*[A-Za-z][\w ]{2,}\s*", text):
            near = "".join(
                f" Did you mean {each}?" for each in difflib.get_close_matches(squeezed(text), named, 1)
            )
            firsts = ", ".join(each.split()[0] for each in NAMED[role])
            raise Refused(f"It is no known name.{near} Give one of {firsts}; or a formula")
        plain = re.sub(
            r"(?i)choice\([^().]*\)", lambda call: call[0].replace(",", ", "), _TOKEN.sub(placeholder, text)
        )
        draws = _draws() if role in RANDOM else {}
        vocabulary = Vocabulary(
            {each.name: each for each in symbols.values()}, {**FUNCTIONS, **draws}, _ALIASES
        )
        expr = read(plain, vocabulary)
    except Refused as reason:
        message = re.sub(r"symbol_(\d+)_", lambda match: [*symbols][int(match[1])], str(reason))
        raise InvalidInput(f"{role}={shown!r} is not valid. {message}.") from None
    return expr.xreplace({each: sp.Symbol(name, real=True) for name, each in symbols.items()})


_ALIASES = ALIASES | {"gaussian": "normal", "gauss": "normal", "n": "normal"}


def _draws() -> dict[str, Callable[..., sp.Expr]]:
    """Each call is a variable of its own."""
    keys = itertools.count()

    def normal(mean: sp.Expr, std: sp.Expr) -> sp.Expr:
        return NormalDraw(next(keys), mean, std)

    def bernoulli(p: sp.Expr, success: sp.Expr | None = None, failure: sp.Expr | None = None) -> sp.Expr:
        if (success is None) != (failure is None):
            raise Refused("Write bernoulli(p) for 1 or 0, or bernoulli(p, success, failure)")
        return FiniteDraw(next(keys), 1 if success is None else success, p, failure or 0, 1 - p)

    def choice(a: sp.Expr, b: sp.Expr, *more: sp.Expr) -> sp.Expr:
        chance = sp.Rational(1, 2 + len(more))
        return FiniteDraw(next(keys), *(part for each in (a, b, *more) for part in (each, chance)))

    return {
        "normal": normal,
        "bernoulli": bernoulli,
        "choice": choice,
        "rademacher": lambda: choice(sp.S.One, -sp.S.One),
    }
