"""Saddle points."""

from replicalc.solve.sweep import sweep

__all__ = ["sweep"]
