"""Named constants, evaluated by mpmath from the integrals that define them."""

import functools
import itertools
from collections.abc import Iterable, Mapping

import sympy as sp
from mpmath import libmp, mp

from replicalc.codegen.preludes import for_mpmath
from replicalc.codegen.preludes.for_mpmath import Number
from replicalc.codegen.targets import MPMATH
from replicalc.errors import DerivationError
from replicalc.symbolic.nodes import Average, LineIntegral, density
from replicalc.symbolic.records import Constant

DIGITS = 52
_GUARD_DIGITS = 8
_BUILTINS = {"abs": abs, "max": max, "min": min}


def constant_digits(constants: Iterable[Constant]) -> dict[Constant, str]:
    """The value of each constant as decimal text. One may be defined through others, in any order."""
    by_symbol: dict[sp.Symbol, Constant] = {}
    for constant in constants:
        if by_symbol.setdefault(constant.symbol, constant) != constant:
            raise DerivationError(f"Two constants share the symbol {constant.symbol}. Publish it once.")

    def value_of(constant: Constant, waiting: tuple[sp.Symbol, ...]) -> Number:
        symbols = sorted(sp.S(constant.value).free_symbols, key=str)
        if unknown := [each for each in symbols if each not in by_symbol or each in waiting]:
            raise DerivationError(f"The constant {constant.name} depends on {unknown}, which have no value.")
        known = tuple((each, value_of(by_symbol[each], (*waiting, each))) for each in symbols)
        return _value(sp.S(constant.value), known)

    def digits_of(constant: Constant) -> int:
        """No more digits than the decimal numbers that it is made from."""
        value = sp.S(constant.value)
        decimals = [libmp.prec_to_dps(number._prec) for number in value.atoms(sp.Float)]
        return min([DIGITS, *decimals, *(digits_of(by_symbol[each]) for each in value.free_symbols)])

    return {each: mp.nstr(value_of(each, ()), digits_of(each)) for each in by_symbol.values()}


@functools.cache
def _value(expr: sp.Expr, known: tuple[tuple[sp.Symbol, Number], ...]) -> Number:
    with mp.workdps(DIGITS + _GUARD_DIGITS):
        value = _evaluate(expr, dict(known), {})
    if not (isinstance(value, mp.mpf) and mp.isfinite(value)):
        raise DerivationError(f"{expr} is {value}, and not a finite real number.")
    return value


def _evaluate(expr: sp.Expr, values: Mapping[sp.Symbol, Number], seen: dict[sp.Expr, Number]) -> Number:
    if expr.is_Symbol:
        return values[expr]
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
    if expr.is_Add or expr.is_Mul:
        return mp.fsum(arguments) if expr.is_Add else mp.fprod(arguments)
    if expr.is_Pow:
        return mp.power(*arguments)
    name = MPMATH.functions.get(type(expr).__name__)
    if name is not None:
        function = getattr(mp, name[3:]) if name.startswith("mp.") else _BUILTINS.get(name)
        return (function or getattr(for_mpmath, name))(*arguments)
    if expr.is_number:
        return expr._to_mpmath(mp.prec, allow_ints=False)
    raise DerivationError(f"No mpmath code is known for the node {type(expr).__name__}, in {expr}.")


def _integral(
    integrand: sp.Expr, variable: sp.Symbol, start: Number, stop: Number, values: Mapping[sp.Symbol, Number]
) -> Number:
    def at(point: Number) -> Number:
        # A finite part is an integrand less its growing terms, which cancel more digits the further out.
        with mp.extraprec(10 * max(mp.mag(point), 0)):
            return _evaluate(integrand, {**values, variable: point}, {})

    points = [
        start,
        *(edge for edge in (-32, -16, -8, -4, -2, 0, 2, 4, 8, 16, 32) if start < edge < stop),
        stop,
    ]
    value, error = mp.zero, mp.zero
    for ends in itertools.pairwise(points):
        part, part_error = mp.quad(at, ends, error=True, method="gauss-legendre", maxdegree=5)
        if part_error > mp.mpf(10) ** -(DIGITS + 3):  # slower, but it takes a singular end
            part, part_error = mp.quad(at, ends, error=True, method="tanh-sinh")
        value, error = value + part, error + part_error
    if error <= abs(value) * mp.mpf(10) ** -DIGITS:
        return value
    raise DerivationError(
        f"The integral of {integrand} over {variable} from {start} to {stop} did not converge: "
        f"{mp.nstr(value, 15)} with an error of {mp.nstr(error, 2)}."
    )
