"""The numerical value of either side's formula, and how numbers are written in the evidence."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import sympy as sp

from replicalc.formulas import Formula
from replicalc.formulas.evaluation import Evaluator
from replicalc.formulas.symbols import NamedConstant
from replicalc.symbolic.nodes import Average, FieldAverage, Trace
from replicalc.symbolic.precise import precise_value

DIGITS = 30
Point = Mapping[str, Any]


class Value(NamedTuple):
    """A number and the bound on its absolute error."""

    number: Any
    error: float


def evaluated(expr: sp.Expr, point: Point, tol: float = 1e-5) -> Value:
    """``expr`` at ``point``: to `DIGITS` digits if it is in closed form, and to ``tol`` if it holds averages."""
    if not expr.has(Average, FieldAverage, Trace, sp.Indexed):
        values = {
            each.name: each.digits if isinstance(each, NamedConstant) else point[each.name]
            for each in expr.free_symbols
        }
        number = precise_value(expr, values, DIGITS + 10)
        return Value(number, float(abs(number)) * 10.0**-DIGITS)
    function = Evaluator(expr, tol=tol)
    arguments = {name: point[name] for name in function.arguments}
    if "x" in arguments:
        arguments["x"] = point["fields"]
    number = function(**arguments)
    return Value(number, (tol if expr.has(Average, FieldAverage) else 1e-12) * max(abs(number), 1))


def expressed(formula: Formula, quantity: sp.Expr | None, *, compact: bool = False) -> sp.Expr:
    """What ``formula`` says of ``quantity``, such as 1 - q. That is its right side if there is no quantity."""
    right = formula.sides[1] if compact else formula.expr
    right = right.replace(lambda node: isinstance(node, sp.Derivative), lambda node: node.doit())
    if quantity is None:
        return right
    (unknown,) = (each for each in formula.lhs.free_symbols if each.name != "K")
    side = sp.Dummy()
    (solution,) = sp.solve(formula.lhs - side, unknown)
    return quantity.subs(unknown, solution).subs(side, right)


def written(number: Any, digits: int = 5) -> str:
    """``number`` in few digits. A large K such as 10^8 + 1 stays exact."""
    if isinstance(number, int) and number > 1000:
        power = round(math.log10(number))
        if (rest := number - 10**power) in (0, 1):
            return f"10^{power}" + "+1" * rest
    return f"{float(number):.{digits}g}"


def listed(numbers: Iterable[Any], digits: int = 5) -> str:
    """``numbers`` with commas between them."""
    return ", ".join(written(each, digits) for each in numbers)
