"""The value of an expression in mpmath, integrals included."""

import itertools
from collections.abc import Mapping

import sympy as sp
from mpmath import mp

from replicalc.codegen.preludes.for_mpmath import Number
from replicalc.codegen.targets import MPMATH
from replicalc.errors import DerivationError
from replicalc.symbolic.nodes import Average, LineIntegral, density

Values = Mapping[str, Number]

_GUARD_DIGITS = 8
_EDGES = (-32, -16, -8, -4, -2, 0, 2, 4, 8, 16, 32)


def precise_value(expr: sp.Expr, values: Values, digits: int) -> Number:
    """``expr`` to ``digits`` digits, with its symbols' ``values`` by name. Integrands must vary on a scale of 1.

    Raises `DerivationError` if an integral does not converge, or the value is not a finite real number.
    """
    with mp.workdps(digits + _GUARD_DIGITS):
        try:
            value = _evaluate(expr, {name: mp.convert(each) for name, each in values.items()}, {})
        except (ZeroDivisionError, ValueError):  # at a pole
            value = mp.nan
    if not (isinstance(value, mp.mpf) and mp.isfinite(value)):
        raise DerivationError(f"{expr} is {value}, and not a finite real number.")
    return value


def _evaluate(expr: sp.Expr, values: Values, seen: dict[sp.Expr, Number]) -> Number:
    if expr.is_Symbol:
        return values[expr.name]
    if expr.is_Atom:
        return expr._to_mpmath(mp.prec, allow_ints=False)
    if isinstance(expr, Average):
        return _integral(density(expr.variable) * expr.integrand, expr.variable, -mp.inf, mp.inf, values)
    if isinstance(expr, LineIntegral):
        return _integral(expr.integrand, expr.variable, -mp.inf, mp.inf, values)
    if isinstance(expr, sp.Integral) and len(expr.limits) == 1:
        variable, *ends = expr.limits[0]
        start, stop = (_evaluate(end, values, seen) for end in ends)
        return _integral(expr.function, variable, start, stop, values)
    if expr not in seen:
        seen[expr] = _apply(expr, [_evaluate(argument, values, seen) for argument in expr.args])
    return seen[expr]


def _apply(expr: sp.Expr, arguments: list[Number]) -> Number:
    name = type(expr).__name__
    if expr.is_Add or expr.is_Mul:
        return mp.fsum(arguments) if expr.is_Add else mp.fprod(arguments)
    if expr.is_Pow:
        return mp.power(*arguments)
    if isinstance(expr, sp.Heaviside):
        return (1 + mp.sign(arguments[0])) / 2
    if name in MPMATH.functions:
        return MPMATH.function(name)(*arguments)
    if expr.is_number:
        return expr._to_mpmath(mp.prec, allow_ints=False)
    raise DerivationError(f"No mpmath code is known for the node {name}, in {expr}.")


def _integral(integrand: sp.Expr, variable: sp.Symbol, start: Number, stop: Number, values: Values) -> Number:
    def at(point: Number) -> Number:
        # A finite part is an integrand less its growing terms, which cancel more digits the further out.
        with mp.extraprec(10 * max(mp.mag(point), 0)):
            return _evaluate(integrand, {**values, variable.name: point}, {})

    tolerance = mp.mpf(10) ** (_GUARD_DIGITS - mp.dps)
    value, error = mp.zero, mp.zero
    for ends in itertools.pairwise([start, *(edge for edge in _EDGES if start < edge < stop), stop]):
        part, part_error = mp.quad(at, ends, error=True, method="gauss-legendre", maxdegree=5)
        if part_error > tolerance / 1000:  # slower, but it takes a singular end
            part, part_error = mp.quad(at, ends, error=True, method="tanh-sinh")
        value, error = value + part, error + part_error
    # mpmath never reports an error above 1, so a divergent integral would pass a relative test alone.
    if error <= min(abs(value), 1000) * tolerance:
        return value
    raise DerivationError(
        f"The integral of {integrand} over {variable} from {start} to {stop} did not converge: "
        f"{mp.nstr(value, 15)} with an error of {mp.nstr(error, 2)}."
    )
