"""An `Average` in a formula, as generated code: the same that a `Potential` gets."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp

from replicalc.codegen.layers import unread
from replicalc.codegen.preludes.for_numpy import Floats
from replicalc.errors import DerivationError, NotConverged
from replicalc.scaled import Scaled
from replicalc.symbolic import budget
from replicalc.symbolic.calculus import Magnitude, prepared
from replicalc.symbolic.nodes import Average, H, Logistic
from replicalc.symbolic.records import RESOLUTION, Routine
from replicalc.symbolic.tilted import LogAverage, TiltedAverage

_WEIGHTS = (sp.exp, sp.cosh, sp.erfc, H, Logistic)  # positive, and soon beyond the range of doubles
_DEEPEST = 3


def mean_and_size(
    average: Average, resolution: int, value_of: Callable[[sp.Expr], Floats]
) -> tuple[Scaled, Scaled]:
    """The mean by one rule, and that of the absolute value. ``value_of`` gives the parts that are constant in it."""
    form, constants = _with_constants_named(average)
    values = [value_of(each) for each in constants]
    code = _code(form, tuple(constants.values()), tuple(bool(np.all(each > 0)) for each in values))
    log_weight, mean, size = code(*values, resolution)
    return Scaled(mean, log_weight), Scaled(size, log_weight)


def constants_of(average: Average) -> list[sp.Expr]:
    """The parts whose values `mean_and_size` asks for."""
    return list(_with_constants_named(average)[1])


@functools.lru_cache(maxsize=1000)
@budget.bounded()
def _with_constants_named(average: Average) -> tuple[Average, dict[sp.Expr, sp.Symbol]]:
    """``average`` with a symbol for each constant part, whose sign can then be told to the generator."""
    constants: dict[sp.Expr, sp.Symbol] = {}

    def named(node: sp.Basic, bound: dict[str, sp.Symbol], depth: int) -> sp.Basic:
        def is_constant(part: sp.Basic) -> bool:
            is_fixed = isinstance(part, sp.Expr) and not {*map(str, part.free_symbols)} & {*bound}
            return is_fixed and not _shows_a_weight(part)

        if node.is_Symbol and node.name in bound:
            return bound[node.name]
        if node.is_Atom and not node.is_Symbol:
            return node
        if bound and is_constant(node):
            factor, rest = node.as_coeff_Mul()
            return factor * constants.setdefault(rest, sp.Symbol(f"c{len(constants)}", real=True))
        if isinstance(node, Average):
            if depth == _DEEPEST:
                raise NotConverged(f"its averages are nested more than {_DEEPEST} deep")
            y = sp.Symbol(f"y{depth}", real=True)
            return Average(named(node.integrand, bound | {node.variable.name: y}, depth + 1), y)
        parts = list(node.args)
        if node.is_Add or node.is_Mul:
            varying, fixed = (sp.sift(parts, is_constant)[each] for each in (False, True))
            parts = [node.func(*fixed), *varying]
        return node.func(*(named(each, bound, depth) for each in parts))

    return named(average, {}, 0), constants


def _shows_a_weight(expr: sp.Basic) -> bool:
    """Such a constant stays in sight, since the generator takes its logarithm where it would underflow."""
    is_arithmetic = expr.is_Add or expr.is_Mul or expr.is_Pow
    return any(map(_shows_a_weight, expr.args)) if is_arithmetic else isinstance(expr, _WEIGHTS)


@functools.lru_cache(maxsize=1000)
@budget.bounded()
def _code(form: sp.Expr, constants: tuple[sp.Symbol, ...], positive: tuple[bool, ...]) -> Callable[..., Any]:
    """The function that gives ln E w, and the means of g and of |g| under the weight w, for the integrand w g."""
    from replicalc.codegen.modules import compiled  # only here, as it needs the derivations' glossary

    for each in sp.ordered(form.atoms(Average)):
        if hidden := unread(each.integrand, each.variable):
            raise NotConverged(f"the argument of {type(hidden[0].node).__name__} may hide a narrow feature")
    signed = {
        each: sp.Symbol(each.name, positive=True) if is_positive else each
        for each, is_positive in zip(constants, positive, strict=True)
    }
    try:
        results = _weighted(form.xreplace(signed))
        return compiled([Routine("formula", "mean", "", (*signed.values(), RESOLUTION), results)])[0]
    except DerivationError as error:
        raise NotConverged(str(error.__cause__ or error).rstrip(".")) from error


def _weighted(average: sp.Expr) -> tuple[sp.Expr, ...]:
    if isinstance(average, Average):
        y, factors = average.variable, sp.Mul.make_args(average.integrand)
        weight = sp.Mul(
            *(each for each in factors if isinstance(each.base if each.is_Pow else each, _WEIGHTS))
        )
        rest = average.integrand / weight
        # The rule follows the weight alone, so the rest must not outgrow it.
        if not any(y in each.free_symbols for each in rest.atoms(*_WEIGHTS, sp.sinh)):
            total = prepared(sp.log(Average(weight, y), evaluate=False))
            if isinstance(total, LogAverage):
                mean = prepared(Average(rest, y))
                g = mean.integrand if isinstance(mean, Average) else mean
                return total, TiltedAverage(g, *total.args), TiltedAverage(Magnitude(g), *total.args)
    mean = prepared(average)
    size = Average(Magnitude(mean.integrand), mean.variable) if isinstance(mean, Average) else Magnitude(mean)
    return sp.S.Zero, mean, size
