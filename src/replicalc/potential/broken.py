"""A theory with broken replica symmetry. Its expression is a `Potential`'s, and it is solved level by level."""

from collections.abc import Mapping
from typing import Any

import sympy as sp

from replicalc.potential.assembly import Stated
from replicalc.potential.pieces import PiecesCode, codes_of
from replicalc.potential.potential import Potential
from replicalc.potential.theories import Theory, adopt
from replicalc.solve.broken.equilibrium import Breaking
from replicalc.solve.broken.points import broken_point
from replicalc.solve.stationary.point import Point
from replicalc.symbolic.precision import sympy_lock
from replicalc_derivations.broken import stated
from replicalc_derivations.symbols import alpha


class BrokenTheory(Theory):
    """It keeps the symmetric theory, from whose wells it starts, and the pieces that repeat from level to level."""

    def __init__(self, model: Stated, more: tuple[sp.Symbol, ...] = ()) -> None:
        super().__init__(model, more)
        derived = model.theory
        assert isinstance(derived, stated.BrokenTheory) and derived.symmetric
        self._symmetric, self._count = Potential.__new__(Potential), model.steps
        adopt(self._symmetric, derived.symmetric, model, tuple(self._symbols[each] for each in self.parameters))
        stand_ins = {"alpha": alpha} | {each.name: stand_in for stand_in, each in model.symbols.items()}
        self._stand_ins = tuple(stand_ins.get(name, sp.Symbol(f"idle_{k}")) for k, name in enumerate(self.parameters))
        self._regimes = tuple(derived.regimes.items())

    @property
    def _codes(self) -> dict[str, PiecesCode]:
        return codes_of(self._regimes, self._stand_ins)

    @sympy_lock()
    def _breaking(self) -> Breaking:
        regimes = {name: each.compiled for name, each in self._codes.items()}
        return Breaking(self._symmetric._landscape(), regimes, self._count)

    def solve(
        self, /, *, start: Mapping[Any, float] | None = None, tol: float | None = None, **parameters: float
    ) -> Point:
        if start is not None:
            return super().solve(start=start, tol=tol, **parameters)
        own = self._at(parameters)
        assert isinstance(own, BrokenTheory)
        return broken_point(own._breaking(), parameters, tol)
