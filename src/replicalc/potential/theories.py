"""The `Potential` that the derivation of a model arrives at."""

import functools
import math
import numbers
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import sympy as sp

from replicalc.codegen.modules import MARK
from replicalc.errors import InvalidInput
from replicalc.formulas import Step
from replicalc.formulas.catalogue import Catalogue
from replicalc.formulas.pages import page_latex
from replicalc.inputs import real_number
from replicalc.potential import export
from replicalc.potential.assembly import Model, Stated
from replicalc.potential.letters import in_users_symbols
from replicalc.potential.potential import Potential
from replicalc.potential.premises import observables_of, premises_of
from replicalc.solve.stationary.point import Point, own_name
from replicalc.symbolic.arguments import in_fractions
from replicalc.symbolic.precision import sympy_lock
from replicalc_derivations.replica import appendix


class Theory(Potential):
    """A potential with its derivation. ``more`` are parameters that it takes and no longer depends on."""

    _kind: type[Stated] = Model

    def __init__(self, model: Stated, more: tuple[sp.Symbol, ...] = ()) -> None:
        adopt(self, model.theory, model, (*model.symbols.values(), *more))
        self._kind, self._call, self._appendix = type(model), model.call, model.appendix

    @property
    def steps(self) -> tuple[Step, ...]:  # type: ignore[override]
        """Every step, from the model to the saddle-point equations and the observables."""
        return tuple(step for each in _formulas(self._appendix) for step in each.own_steps)

    @sympy_lock()
    def latex(self, steps: bool = True) -> str:
        """The derivation, as a document for pdflatex. Without ``steps``, what `Potential.latex` gives."""
        return (
            export.declared(page_latex(_formulas(self._appendix), steps=True)) if steps else super().latex()
        )

    def solve(
        self, /, *, start: Mapping[Any, float] | None = None, tol: float | None = None, **parameters: float
    ) -> Point:
        point = super().solve(start=start, tol=tol, **parameters)
        if self._kind is Model or "q" not in point:
            return point
        is_cold = self._at(parameters)._call["temperature"] == 0
        return replace(point, overlaps=(point["q"],), parisi=(math.inf if is_cold else 1.0,))

    @property
    def _simplest(self) -> Potential:
        """The symmetric theory."""
        return self

    def _document(self) -> str:
        return f"% {MARK}.\n{self.latex()}\n"

    @sympy_lock()
    def _at(self, parameters: Mapping[str, Any]) -> "Theory":
        """Itself, if its conditions hold. Otherwise the model is derived again, with numbers for those parameters."""
        given = {own_name(name, self.parameters): each for name, each in parameters.items()}
        values = {
            self._symbols[name]: in_fractions(sp.Float(real_number(name, each)))
            for name, each in given.items()
            if name in self.parameters and isinstance(each, numbers.Real | sp.Number)
        }
        load = values.get(self._symbols.get("alpha")) if self._kind is Model else None
        if load is not None and load < 0:
            raise InvalidInput("alpha is negative. It is the number of examples a weight.")
        if load == 0 and {"chi", "V_hat"} & {each.name for each in self._simplest.unknowns}:
            raise InvalidInput("This theory is singular without examples. Give an alpha above 0.")
        broken = (
            each
            for each in self._conditions
            if each.free_symbols <= {*values} and not each.xreplace(values).is_positive
        )
        if not (fixed := {symbol: values[symbol] for each in broken for symbol in each.free_symbols}):
            return self
        self._simplest._landscape().check_declarations(
            {each.name: float(value) for each, value in fixed.items()}
        )
        try:
            own = _specialised(
                (type(self), self._kind),  # type: ignore[arg-type]
                tuple(self._call.items()),
                frozenset(fixed.items()),
                tuple(self._symbols[each] for each in self.parameters),
            )
        except InvalidInput as error:
            place = ", ".join(
                f"{each.name}={float(value):g}" for each, value in sorted(fixed.items(), key=str)
            )
            raise InvalidInput(f"There is no model at {place}: {error}") from error
        return own._at(parameters)


@functools.lru_cache(maxsize=32)
def _specialised(
    classes: tuple[type[Theory], type[Stated]],
    call: tuple[tuple[str, Any], ...],
    fixed: frozenset[tuple[sp.Symbol, sp.Expr]],
    parameters: tuple[sp.Symbol, ...],
) -> Theory:
    (theory, kind), values = classes, {symbol.name: value for symbol, value in fixed}

    def at(argument: Any) -> Any:
        if not isinstance(argument, sp.Basic):
            return argument
        return argument.xreplace(
            {each: values[each.name] for each in argument.free_symbols if each.name in values}
        )

    return theory(kind.of(**{name: at(each) for name, each in call}), parameters)


@functools.lru_cache(maxsize=8)
def _formulas(text: str) -> tuple[Any, ...]:
    catalogue = Catalogue(text)
    return tuple(map(catalogue.get, catalogue.names()))


def _check_names(model: Stated, derived: appendix.Theory) -> None:
    names = {
        *(each.name for each in derived.unknowns),
        *observables_of(derived),
        *["alpha"] * isinstance(model, Model),
    }
    names |= {f"one_minus_{each.name}" for each, (_, high) in derived.unknowns.items() if high == 1}
    for symbol in model.symbols.values():
        if symbol.name in names:
            raise InvalidInput(
                f"The symbol {symbol} is a field of this theory's result. Call it something else."
            )


def adopt(
    potential: Potential, derived: appendix.Theory, model: Stated, parameters: tuple[sp.Symbol, ...]
) -> None:
    """Make ``potential`` the derived one, in plain symbols and the user's own."""
    _check_names(model, derived)

    def plain(expr: sp.Expr) -> sp.Expr:
        return in_users_symbols(expr, model.symbols)

    Potential.__init__(
        potential,
        plain(derived.expr),
        {plain(each): tuple(map(plain, ends)) for each, ends in derived.unknowns.items()},
        extremize=derived.senses or None,
        observables={name: plain(each) for name, each in observables_of(derived).items()},
    )
    potential._symbols = {each.name: each for each in parameters} | potential._symbols
    potential.parameters = tuple(sorted({*potential.parameters, *(each.name for each in parameters)}))
    potential._slopes = tuple((each.name, plain(slope)) for each, slope in derived.slopes.items())
    potential._conditions = tuple(map(plain, derived.conditions))
    potential._premises = premises_of(derived, [*map(str, potential._conditions)])
    if derived.many:
        potential._degenerate = Potential.__new__(Potential)
        adopt(
            potential._degenerate,
            derived.many,
            model,
            tuple(map(potential._symbols.__getitem__, potential.parameters)),
        )


class _Broken(Potential):
    """A theory with broken symmetry in a pickle of format 2. It opens as a `Potential` whose least value counts."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__class__ = Potential  # type: ignore[assignment]
        Potential.__init__(self, state["expr"], state["unknowns"], extremize="min")
        self.steps = state["steps"]
