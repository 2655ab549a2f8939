"""What the solver of a potential returns."""

import difflib
import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from replicalc.errors import InvalidInput


def hint(name: str, known: Iterable[str]) -> str:
    """The sentence that offers the nearest of the ``known`` names, if one is near."""
    by_case = {each.lower(): each for each in known}
    return "".join(
        f" Did you mean {by_case[each]}?" for each in difflib.get_close_matches(name.lower(), by_case, 1)
    )


def _folded(name: str) -> str:
    """A name as it can be typed for a keyword. Python folds such letters as the micro sign, and m[1] is m_1."""
    return re.sub(r"[\[,] *", "_", unicodedata.normalize("NFKC", name)).replace("]", "")


def own_name(name: str, names: Sequence[str]) -> str:
    """The one of ``names`` that ``name`` stands for, or else itself."""
    alike = [each for each in names if _folded(each) == _folded(name)]
    return alike[0] if len(alike) == 1 else name


class UnknownName(InvalidInput, KeyError):
    """A name that a point does not hold."""

    __str__ = InvalidInput.__str__  # a KeyError would put its message in quotes


@dataclass(frozen=True, kw_only=True)
class Point:
    """A stationary point of a potential. ``point["q"]`` is an unknown or a parameter.

    Attributes
    ----------
    values
        The parameters and the unknowns by name. An unknown whose domain ends at 1 also has its complement, such as
        ``one_minus_q``, at full relative precision.
    value
        The potential there.
    residual
        What is left of the equations, relative to their terms.
    uncertainty
        A bound on the absolute numerical error of ``"value"`` and of each computed entry.
    notes
        What to know before quoting it, such as a missed accuracy or a tie.
    others
        The other stationary points that were found, from the best value on.
    kind
        ``"equilibrium"``, ``"metastable"`` or ``"unstable"``. None unless the potential has ``extremize``.
    edges
        The unknowns that lie on an edge of their domains.
    overlaps, parisi
        With broken symmetry, x(q) takes each value of ``parisi`` from its overlap on. The last is 1. At T = 0 they are
        x/T, and the last is infinite.
    """

    values: dict[str, float] = field(metadata={"columns": True})
    value: float
    residual: float
    uncertainty: dict[str, float]
    notes: tuple[str, ...] = ()
    others: tuple["Point", ...] = field(default=(), repr=False)
    kind: str | None = field(default=None, metadata={"optional": True})
    edges: tuple[str, ...] = field(default=(), metadata={"optional": True})
    overlaps: tuple[float, ...] = field(default=(), metadata={"optional": True})
    parisi: tuple[float, ...] = field(default=(), metadata={"optional": True})

    def __getitem__(self, name: object) -> float:
        entries = {"value": self.value} | self.values
        key = str(getattr(name, "name", name))  # a SymPy symbol counts by its name
        key = own_name(key, list(entries))
        if key not in entries:
            raise UnknownName(f"The point has no {key!r}.{hint(key, entries)} It has: {', '.join(entries)}.")
        return entries[key]

    def plot(self, path: str | os.PathLike[str] | None = None) -> Any:
        """Draw the Parisi function x(q) and the law P(q) of the overlap, and return the figure.

        It needs the extra ``report``. ``path`` is a file to save it to, in the format that its suffix names.
        """
        from replicalc.tables import staircase

        return staircase.with_law(self.overlaps, self.parisi, "staircase" in " ".join(self.notes), path)

    def __contains__(self, name: object) -> bool:
        return own_name(str(getattr(name, "name", name)), list(self.values)) in self.values
