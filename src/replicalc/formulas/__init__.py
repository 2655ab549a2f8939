"""The derived formulas, read from the generated catalogue.

>>> from replicalc import formulas
>>> formulas.get("eq24").expr
1 - 128/(pi**2*alpha**2)
"""

from replicalc.formulas.catalogue import generated_catalogue
from replicalc.formulas.formula import Formula, Step

__all__ = ["Formula", "Step", "get", "names"]


def get(name: str | int) -> Formula:
    """The derived formula with this name, or this equation number in the paper.

    Parameters
    ----------
    name : str or int
        One of `names`, in any case. An equation may be given as ``"eq24"``, ``"eq 24"``, ``"(24)"`` or ``24``.

    Raises
    ------
    InvalidInput
        If there is no such formula. The message suggests the nearest names.
    """
    return generated_catalogue().get(name)


def names() -> list[str]:
    """The names of the formulas in the order of the derivation, and then their equations, as ``"eq24"``."""
    return generated_catalogue().names()
