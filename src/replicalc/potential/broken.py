"""A theory with broken replica symmetry. Its expression is a `Potential`'s, and it is solved level by level."""

from collections.abc import Mapping, Sequence
from typing import Any

import sympy as sp

from replicalc.errors import InvalidInput
from replicalc.phases import PhaseDiagram, Transitions, broken
from replicalc.potential import export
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
        assert isinstance(derived, stated.BrokenTheory)
        assert derived.symmetric
        self._symmetric, self._count = Potential.__new__(Potential), model.steps
        adopt(
            self._symmetric, derived.symmetric, model, tuple(self._symbols[each] for each in self.parameters)
        )
        stand_ins = {"alpha": alpha} | {each.name: stand_in for stand_in, each in model.symbols.items()}
        self._stand_ins = tuple(
            stand_ins.get(name, sp.Symbol(f"idle_{k}")) for k, name in enumerate(self.parameters)
        )
        self._regimes = tuple(derived.regimes.items())
        for name in {"q_max", "q1", "m", "overlaps", "parisi"} & {*self.parameters}:
            raise InvalidInput(
                f"The symbol {name} is a field of this theory's result. Call it something else."
            )
        if model.steps == "full":
            del self.expr, self.unknowns
            self.extremize = None

    def __getattr__(self, name: str) -> Any:
        if name in ("expr", "unknowns") and vars(self).get("_count") == "full":
            raise self._refusal(name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    @staticmethod
    def _refusal(name: str) -> InvalidInput:
        return InvalidInput(
            f"Full breaking is a limit of infinitely many steps, so it has no {name}. Give ansatz='2RSB' or the like "
            "for that. Its solve, transitions, phase_diagram and steps do work."
        )

    def _check_finite(self, name: str) -> None:
        if self._count == "full":
            raise self._refusal(name)

    @property
    def equations(self) -> tuple[sp.Expr, ...]:
        self._check_finite("equations")
        return super().equations

    @sympy_lock()
    def files(self) -> dict[str, str]:
        self._check_finite("module to write")
        own = export.Broken(self._symmetric._written, self._codes, int(self._count))
        return {"potential.py": export.module_text(self._written, own), "potential.tex": self._document()}

    def __repr__(self) -> str:
        return (
            super().__repr__()
            if self._count != "full"
            else f"Theory(ansatz='full', parameters={self.parameters})"
        )

    def _repr_latex_(self) -> str | None:  # type: ignore[override]
        return super()._repr_latex_() if self._count != "full" else None

    @property
    def _fields(self) -> list[str]:
        own = (
            ["q0"]
            if self._count == "full"
            else [each.name for each in self.unknowns if not each.name.endswith("_hat")]
        )
        return [
            *dict.fromkeys(
                [*own, "q_max", *(each for each in self._symmetric._fields if not each.endswith("_hat"))]
            )
        ]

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
            self._check_finite("unknowns to start from")
            return super().solve(start=start, tol=tol, **parameters)
        return broken_point(self._at(parameters)._breaking(), parameters, tol)

    def _at(self, parameters: Mapping[str, Any]) -> "BrokenTheory":
        return super()._at(parameters)  # type: ignore[return-value]

    @property
    def _simplest(self) -> Potential:
        return self._symmetric

    def transitions(
        self,
        /,
        *,
        zeros: Sequence[str] = (),
        tol: float | None = None,
        progress: bool = True,
        **parameters: Any,
    ) -> Transitions:
        own = self._at(parameters)
        if not own._regimes:
            return own._symmetric.transitions(zeros=zeros, tol=tol, progress=progress, **parameters)
        return broken.transitions(own._breaking(), parameters, zeros, tol, progress)

    def phase_diagram(
        self,
        /,
        *,
        zeros: Sequence[str] = (),
        tol: float | None = None,
        progress: bool = True,
        **parameters: Any,
    ) -> PhaseDiagram:
        own = self._at(parameters)
        if not own._regimes:
            return own._symmetric.phase_diagram(zeros=zeros, tol=tol, progress=progress, **parameters)
        return broken.phase_diagram(own._breaking(), parameters, zeros, tol, progress, own)
