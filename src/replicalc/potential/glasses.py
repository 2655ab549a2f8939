"""From the arguments of `spin_glass` to the statement of a model, and to its derivation."""

import functools
from dataclasses import dataclass
from typing import Any

import sympy as sp

from replicalc.errors import InvalidInput
from replicalc.model.ansatz import Steps, steps_of
from replicalc.model.statements.arguments import SPHERE
from replicalc.model.statements.glasses import GlassArguments
from replicalc.potential import letters, stating
from replicalc.potential.assembly import Stated
from replicalc_derivations import theory as derivation
from replicalc_derivations.replica.appendix import Theory
from replicalc_derivations.symbols import q

# Each may stand in one argument only.
_LETTERS = {"T": ("temperature", "the temperature"), "q": ("covariance", "the overlap")}


@dataclass(frozen=True)
class GlassModel(Stated):
    """A spin glass, in stand-ins for the user's ``symbols``. ``call`` holds its arguments as they were read."""

    arguments: GlassArguments
    steps: Steps
    symbols: letters.StandIns
    call: dict[str, Any]

    @classmethod
    def of(
        cls,
        covariance: object,
        spins: object = "binary",
        field: object = 0,
        ferromagnetic: object = 0,
        ansatz: object = "RS",
        temperature: object = "T",
    ) -> "GlassModel":
        steps, measure = steps_of(ansatz), stating.weights(spins, "spins")
        if measure != SPHERE and not isinstance(measure, sp.Tuple):
            raise InvalidInput(
                f"spins={repr(spins)[:60]} is not covered. Use 'binary', 'spherical' or a list of values."
            )
        given = {"covariance": covariance, "field": field, "ferromagnetic": ferromagnetic}
        read = {name: stating.expression(0 if each is None else each, name) for name, each in given.items()}
        parts = read | {"temperature": stating.expression(temperature, "temperature")}
        for name, each in (parts | {"spins": measure}).items():
            for letter, (home, meaning) in _LETTERS.items():
                if name != home and any(own.name == letter for own in each.free_symbols):
                    raise InvalidInput(
                        f"{name} holds {letter}, which stands for {meaning}. Call that something else."
                    )
        symbols: dict[sp.Symbol, sp.Symbol] = {}
        arguments = GlassArguments(
            measure if measure == SPHERE else stating.with_stand_ins(measure, symbols),
            **{name: stating.with_stand_ins(each, symbols, {"q": q}) for name, each in parts.items()},
        )
        call = parts | {"spins": measure.name if measure == SPHERE else measure, "ansatz": ansatz}
        return cls(arguments, steps, symbols, call)

    @functools.cached_property
    def theory(self) -> Theory:
        return self._derived(self.arguments, lambda statement: derivation.stated(statement, self.steps))
