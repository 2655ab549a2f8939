"""The road from a free energy to numbers: equations by differentiation, generated code, and a solver."""

from replicalc.potential.calls import spin_glass, theory
from replicalc.potential.potential import Potential

__all__ = ["Potential", "spin_glass", "theory"]
