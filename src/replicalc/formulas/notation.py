"""How the paper writes what the code calls ``q_star``, ``one_minus_q`` or ``N_D``."""

import re
from typing import NamedTuple

import sympy as sp

from replicalc import tex

_ACCENTS = ("hat", "bar", "tilde")
_ALIASES = {"lam": "lambda", "lamda": "lambda", "eps": "epsilon", "l": "ell"}
_CALLIGRAPHIC = re.compile(r"[NM]_[DR]")
_JOINED_ACCENT = re.compile(  # qhat, as SymPy reads it
    rf"^((?:[A-Za-z]|{'|'.join(sorted(tex.LETTERS))})[0-9]*)(hat|bar|tilde|star)(?=_|$)"
)
_RENAMED = {
    "margin": "kappa",
    "noise": "eta",
    "gibbs_error": "e_Gibbs",
    "bayes_error": "e_Bayes",
    "Q2_slope": "Q2_prime",
    "Q2_curvature": "Q2_prime_prime",
}
# Symbols that stand for a short expression of the paper's.
_SPELLED_OUT = {
    "replicon_011": sp.Symbol("K") ** 2 * sp.Symbol("Delta_011"),
    "replicon_122": sp.Symbol("K") ** 2 * sp.Symbol("Delta_122"),
    "gardner_entropy": sp.log(sp.Symbol("V_G")) / sp.Symbol("N"),
    "mean_log_Z": sp.Function("E")(sp.log(sp.Symbol("Z_P"))),
    "squared_distance": sp.Symbol("d_rms") ** 2,
}


def in_notation(expr: sp.Basic) -> sp.Basic:
    """``expr`` with the symbols replaced that the paper has no letter for."""
    spelled = {each: _SPELLED_OUT[each.name] for each in expr.atoms(sp.Symbol) if each.name in _SPELLED_OUT}
    return expr.xreplace(spelled)


class Name(NamedTuple):
    """A symbol's name, taken apart. ``accent`` may also be ``"mathcal"``."""

    base: str
    subscripts: tuple[str, ...] = ()
    accent: str = ""
    star: bool = False
    primes: int = 0


def parse_name(name: str) -> Name:
    """``Lambda_hat_011`` as a Lambda with a hat and the subscript 011, ``Q2`` as Q with a 2, and so on."""
    name = tex.spelled(_RENAMED.get(name, name))
    parts = _JOINED_ACCENT.sub(r"\1_\2", name).replace("'", "_prime").split("_")
    base, *rest = parts
    if numbered := re.fullmatch(r"([A-Za-z]+)([0-9]+)", base):
        base, rest = numbered[1], [numbered[2], *rest]
    base = _ALIASES.get(base, base)
    if not all(parts) or (len(base) > 1 and base not in tex.LETTERS):
        return Name(name)  # words, and not a letter with its decorations
    accent = next(
        (part for part in rest if part in _ACCENTS), "mathcal" if _CALLIGRAPHIC.fullmatch(name) else ""
    )
    subscripts = tuple(_ALIASES.get(part, part) for part in rest if part not in (*_ACCENTS, "star", "prime"))
    return Name(base, subscripts, accent, "star" in rest, rest.count("prime"))


def difference(name: str) -> tuple[str, str] | None:
    """The two names in ``q_star_minus_q`` or ``one_minus_q``; None for a name that is no difference."""
    match = re.fullmatch(r"(.+?)_minus_(.+)", name)
    return (match[1], match[2]) if match else None
