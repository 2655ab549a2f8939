"""Naming the part of an expression that has no real value."""

import math
from collections.abc import Mapping

import numpy as np
import sympy as sp

from replicalc.errors import DerivationError, InvalidInput
from replicalc.symbolic.nodes import Average
from replicalc.symbolic.precise import evaluate
from replicalc.symbolic.precision import sympy_lock, working_digits

# Where the argument of each has to lie.
_REAL_FROM_TO = {
    **dict.fromkeys((sp.log, sp.loggamma, sp.Pow), (0, math.inf)),
    **dict.fromkeys((sp.asin, sp.acos, sp.atanh, sp.erfinv), (-1, 1)),
    sp.acosh: (1, math.inf),
}


@sympy_lock()
def check_real(expr: sp.Expr, values: Mapping[sp.Symbol, float]) -> None:
    """Raise `InvalidInput` if a root, a logarithm or the like has no real value here."""
    for node in _unconditional(expr):
        if node.func in _REAL_FROM_TO and all(map(_is_quick, node.args)):
            (low, high), fields = _REAL_FROM_TO[node.func], node.free_symbols - values.keys()
            for field in np.linspace(-4, 4, 17) if fields else [0.0]:
                at = {**values, **dict.fromkeys(sorted(fields, key=str), field)}
                try:
                    with working_digits(40) as mp:
                        known = {each: mp.mpf(value) for each, value in at.items()}
                        u, *power = (evaluate(mp, each, known) for each in node.args)
                except DerivationError:
                    break
                if (u < low or u > high) and not any(each % 1 == 0 for each in power):
                    place = ", ".join(f"{each}={value:.6g}" for each, value in at.items())
                    raise InvalidInput(
                        f"The expression is not real on its domain: {node} has no real value{' at ' * bool(place)}"
                        f"{place}. Narrow the domains, whose ends may be earlier unknowns, or change the parameters."
                    )


def _is_quick(expr: sp.Expr) -> bool:
    """Whether it is free of averages and of rare functions, for which mpmath may take any time."""
    rare = (
        each for each in expr.atoms(sp.Function) if each.func.__module__.startswith("sympy.functions.special")
    )
    return not expr.has(Average) and all(isinstance(each, sp.erf | sp.erfc | sp.Heaviside) for each in rare)


def _unconditional(expr: sp.Basic) -> list[sp.Basic]:
    """Its parts, the innermost first, but for those that a step may switch off."""
    if isinstance(expr, sp.Piecewise) or (
        expr.is_Mul and any(isinstance(each, sp.Heaviside) for each in expr.args)
    ):
        return []
    return [*(part for each in expr.args for part in _unconditional(each)), expr]
