"""The page on which a derivation is written. A call does the work, records its equation and returns it.

So algebra and prose stand together in reading order, and only a step that was computed from an earlier one can be
called derived.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import singledispatch
from typing import Any, TypeVar

import sympy as sp

from replicalc.errors import DerivationError
from replicalc.symbolic import provenance
from replicalc.symbolic.records import (
    Chapter,
    Constant,
    Definitions,
    Expansion,
    Formula,
    Routine,
    Status,
    Step,
)

Result = TypeVar("Result")

# Notation that the typesetter knows. SymPy's own Order would swallow terms, and needs to be told the limit.
BigO = sp.Function("O")
Mean = sp.Function("mean")  # set in angle brackets


@dataclass(frozen=True)
class SeriesFormula(Formula):
    """The first terms of a series. What is left out is of the order of ``remainder``."""

    remainder: sp.Expr | None = None


@singledispatch
def shown(result: Any) -> sp.Expr:
    """What a step shows of an operation's result. A result that is no expression registers its own way."""
    return result


def require_sound(expr: sp.Basic, subject: str) -> None:
    """Stop the derivation if ``expr`` is undefined, or still holds a symbol that only the engines should see."""
    expr = sp.S(expr)
    if expr.has(sp.nan, sp.zoo):
        raise DerivationError(f"{subject} is undefined for this model: it came out as {expr}.")
    if stray := sorted(str(each) for each in expr.free_symbols if each.is_Dummy):
        raise DerivationError(
            f"{subject} does not close for this model: {', '.join(stray)} is left in {expr}."
        )


class Page:
    """Steps in reading order. `formula` closes those written so far into an entry of the catalogue.

    ``notation`` turns an expression into what the reader sees, such as 1 - q for the symbol ``one_minus_q``.
    What a call returns stays in the working symbols.
    """

    def __init__(self, notation: Callable[[sp.Expr], sp.Expr] = lambda expr: expr) -> None:
        self.notation = notation
        self.steps: list[Step] = []
        self.formulas: list[Formula] = []
        self._sides: set[sp.Basic] = set()  # of all steps so far, in the working symbols

    def derive(
        self, text: str, lhs: sp.Expr, operation: Callable[..., Result], *arguments: Any, **options: Any
    ) -> Result:
        """Compute ``operation(*arguments, **options)``, and show it as the value of ``lhs``.

        Raises `DerivationError` unless the operation reads what an earlier step has arrived at: as an argument, as the
        object whose method it is, or through its closure.
        """
        if not provenance.takes_a_result(operation, arguments, options, self._sides):
            raise DerivationError(
                f"The step {text!r} is computed from no earlier one, so it is not derived. State what it starts from "
                "with define, or mark it with quote or assume."
            )
        result = operation(*arguments, **options)
        provenance.remember([result, *arguments])
        if result is None:
            raise DerivationError(f"The step {text!r} computed nothing.")
        self._record(Status.DERIVED, text, lhs, shown(result))
        return result

    def include(self, other: "Page", renamed: Callable[[sp.Expr], sp.Expr] = lambda expr: expr) -> None:
        """Go on with the steps of another page, in ``renamed`` symbols."""
        for step in other.steps:
            lhs, rhs = (None if side is None else renamed(side) for side in (step.lhs, step.rhs))
            self._record(step.status, step.text, lhs, rhs, step.check)

    def define(self, text: str, lhs: sp.Expr, rhs: sp.Expr) -> sp.Expr:
        """State a part of the model, or give something a name."""
        return self._record(Status.DEFINED, text, lhs, rhs)

    def quote(self, text: str, lhs: sp.Expr | None = None, rhs: sp.Expr | None = None, *, by: str) -> sp.Expr:
        """Use a textbook identity that is typed in, and that the test ``by`` confirms numerically."""
        return self._record(Status.CHECKED, text, lhs, rhs, by)

    def assume(
        self, text: str, lhs: sp.Expr | None = None, rhs: sp.Expr | None = None, *, by: str
    ) -> sp.Expr:
        """Take a step that can only be argued. The test ``by`` checks its consequences."""
        return self._record(Status.ASSUMED, text, lhs, rhs, by)

    def formula(
        self, name: str, title: str, lhs: sp.Expr, expr: sp.Expr, where: Definitions = (), **details: Any
    ) -> Formula:
        """Publish ``lhs = expr``, with the steps since the last formula.

        ``details`` are fields of `Formula`, or the ``remainder`` of a series.
        """
        require_sound(expr, f"The formula {name}")
        provenance.remember(expr)
        details["where"] = tuple((symbol, self.notation(meaning)) for symbol, meaning in where)
        if (remainder := details.pop("remainder", None)) is not None:
            details["remainder"] = self.notation(remainder)
        kind = Formula if remainder is None else SeriesFormula
        formula = kind(name, title, self.notation(lhs), self.notation(expr), tuple(self.steps), **details)
        self.steps = []
        self.formulas.append(formula)
        return formula

    def chapter(self, title: str, code: Iterable[Routine | Expansion | Constant] = ()) -> Chapter:
        """The formulas of this page, with the code that goes with them."""
        return Chapter(title, tuple(self.formulas), tuple(code))

    def _record(
        self, status: Status, text: str, lhs: sp.Expr | None, rhs: sp.Expr | None, check: str = ""
    ) -> sp.Expr:
        if rhs is not None:
            require_sound(rhs, f"The step {text!r}")
        left, right = (None if side is None else self.notation(sp.S(side)) for side in (lhs, rhs))
        self._sides |= {sp.S(side) for side in (lhs, rhs) if side is not None}
        provenance.remember(rhs)
        self.steps.append(Step(status, text, left, right, check))
        return rhs
