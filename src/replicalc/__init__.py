"""Replica calculations: derived, generated and solved.

All but the errors load on first use, so that ``replicalc derive`` runs before any code has been generated.
"""

import importlib
from typing import TYPE_CHECKING, Any

from replicalc.errors import (
    Ambiguous,
    DerivationError,
    InvalidInput,
    NoSolution,
    NotConverged,
    ReplicalcError,
)

if TYPE_CHECKING:
    from replicalc.potential import Potential, spin_glass, theory

__all__ = [
    "Ambiguous",
    "DerivationError",
    "InvalidInput",
    "NoSolution",
    "NotConverged",
    "Potential",
    "ReplicalcError",
    "spin_glass",
    "theory",
]

_SUBPACKAGES = ("audit", "bounds", "formulas", "phases", "simulate", "solve", "symbolic")


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in ("Potential", "spin_glass", "theory"):
        return getattr(importlib.import_module(f"{__name__}.potential"), name)
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
