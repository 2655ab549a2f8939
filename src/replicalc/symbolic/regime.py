"""Signs that a derivation needs of its parameters, such as that a penalty's strength is positive.

It reads each off one admissible value of the parameters, and keeps what it has relied on. The result then holds
wherever those conditions do.
"""

import functools
from collections.abc import Iterable, Mapping

import sympy as sp

from replicalc.errors import DerivationError
from replicalc.symbolic.precise import evaluate
from replicalc.symbolic.precision import working_digits


class Undecided(DerivationError):
    """A sign depends on more than the parameters, or is that of no real number."""


class Regime:
    """The values of the parameters around a ``witness``, at which all ``conditions`` are positive.

    The ``constants`` are symbols that stand for long decimal numbers, with which SymPy is slow.
    """

    def __init__(
        self,
        witness: Mapping[sp.Symbol, sp.Expr] | None = None,
        constants: Mapping[sp.Symbol, sp.Expr] | None = None,
    ) -> None:
        self.constants = dict(constants or {})
        self.witness = {**(witness or {}), **self.constants}
        self.conditions: list[sp.Expr] = []

    def value(self, expr: sp.Expr, more: Mapping[sp.Symbol, float] | None = None) -> float:
        """At the witness, with these values of other symbols. NaN if it is not real."""
        values = {**self.witness, **(more or {})}
        if stray := expr.free_symbols - values.keys():
            raise Undecided(f"{expr} depends on {min(map(str, stray))}.")
        with working_digits(50) as mp:
            return float(
                evaluate(
                    mp, expr, {each: mp.convert(sp.Float(values[each], 50)) for each in expr.free_symbols}
                )
            )

    def sign(self, expr: sp.Expr) -> int:
        """The sign at the witness, which becomes a condition unless it is known."""
        expr = sp.S(expr)
        if expr.is_extended_positive or expr.is_extended_negative or expr.is_zero:
            return int(sp.sign(expr))
        value = self.value(expr)
        if value != value:
            raise Undecided(f"{expr} is not real.")
        if abs(value) < 1e-40:
            return 0
        sign = 1 if value > 0 else -1
        condition = sp.factor_terms(sign * expr)
        number, rest = condition.as_coeff_Mul()
        if condition.free_symbols and sp.sign(number) * rest not in self.conditions:
            self.conditions.append(sp.sign(number) * rest)
        return sign

    def ascending(self, places: Iterable[sp.Expr]) -> list[sp.Expr]:
        """These places in order, each once."""
        ordered = sorted(sp.ordered(set(places)), key=self.value)
        return [each for k, each in enumerate(ordered) if not k or self.sign(each - ordered[k - 1])]

    def proven_sign(self, expr: sp.Expr) -> int | None:
        """The sign that the conditions and the symbols' assumptions show ``expr`` to have, if they do."""
        positive = {each: _positive(each) for each in self.conditions if each.is_Symbol}
        expr = expr.xreplace(positive)
        return (
            0
            if expr.is_zero
            else 1
            if expr.is_extended_positive
            else -1
            if expr.is_extended_negative
            else None
        )


@functools.lru_cache(maxsize=64)
def _positive(symbol: sp.Symbol) -> sp.Symbol:
    return sp.Dummy(symbol.name, positive=True)
