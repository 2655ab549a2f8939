"""Replica calculations for tree committee machines: derived, generated and solved.

The subpackages load on first use, so that ``replicalc derive`` runs before any code has been generated.
"""

import importlib
from types import ModuleType

from replicalc.errors import DerivationError, InvalidInput, NoSolution, NotConverged, ReplicalcError

__all__ = ["DerivationError", "InvalidInput", "NoSolution", "NotConverged", "ReplicalcError"]

_SUBPACKAGES = ("audit", "formulas", "simulate", "solve", "symbolic")


def __getattr__(name: str) -> ModuleType | str:
    if name in _SUBPACKAGES:
        return importlib.import_module(f"{__name__}.{name}")
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
