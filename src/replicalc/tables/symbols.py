"""The name of a column as mathematics, for a plot or a notebook."""

import re

from replicalc import tex

_ALIASES = {"eps": "epsilon", "lam": "lambda", "lamda": "lambda"}
_ACCENTS = ("hat", "bar", "tilde")


def word_of(word: str) -> str:
    """A letter, a number or the name of a Greek letter as itself, and any other word upright."""
    word = _ALIASES.get(word, word)
    if word in tex.LETTERS:
        return f"\\{word}"
    return word if len(word) == 1 or word.isdigit() else rf"\mathrm{{{word}}}"


def symbol(name: str) -> str | None:
    """A name such as ``q_hat``, ``Q2``, ``m[1]`` or one in LaTeX as mathematics; None if it reads better as words."""
    if name.startswith("one_minus_") and (overlap := symbol(name.removeprefix("one_minus_"))):
        return f"1 - {overlap}"
    if parts_of_indexed := tex.indexed(name):
        base, indices = parts_of_indexed
        below = [*map(_index, indices)]
        letter = symbol(base) or (word_of(base) if base.isascii() and base.isalnum() else "")
        return tex.subscripted(letter, below) if letter and all(below) else None
    return tex.typed(name) or _decorated(tex.spelled(name))


def _index(index: str) -> str:
    if re.fullmatch(r"[A-Za-z0-9+\-* ]+", index):
        return symbol(index) or (word_of(index) if index.isalnum() else index.replace("*", " "))
    return symbol(index) or ""


def _decorated(name: str) -> str | None:
    found = re.fullmatch(rf"([A-Za-z]+?)({'|'.join(_ACCENTS)})?([0-9]*)((?:_[A-Za-z0-9]+)*)", name)
    if found is None or word_of(found[1]).startswith(r"\mathrm"):
        return None
    letter, parts = word_of(found[1]), [part for part in (found[2], found[3], *found[4].split("_")) if part]
    for accent in (part for part in parts if part in _ACCENTS):
        letter = rf"\{accent}{{{letter}}}"
    below = ",".join(word_of(part) for part in parts if part not in (*_ACCENTS, "star"))
    return letter + f"_{{{below}}}" * bool(below) + r"^\ast" * ("star" in parts)
