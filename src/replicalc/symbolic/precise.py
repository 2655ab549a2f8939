"""The value of an expression in mpmath, integrals included. This is what ``evalf`` uses for an average.

A node of ours takes part through one method: ``in_mpmath(mp, *arguments)`` for a function, and
``to_evaluate()``, which gives it in SymPy's own ``Integral``, for an integral.
"""

import functools
import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import mpmath
import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.utilities.lambdify import MPMATH_TRANSLATIONS

from replicalc.errors import DerivationError
from replicalc.symbolic.features import Features, Function, Kind, arguments
from replicalc.symbolic.precision import Context, Number, working_digits
from replicalc.symbolic.quadrature import Hopeless, integrate

Known = dict[sp.Basic, Any]  # the values of symbols, and of the parts that have been evaluated

MAX_EVALUATIONS = 60_000  # of one integrand
_GUARD_DIGITS = 8
_LARGEST_EXPONENT = 2**1000  # mpmath takes unbounded time for exp(exp(x))

_PLAIN: dict[type, Callable[..., Any]] = {
    sp.Max: max,
    sp.Min: min,
    sp.Abs: abs,
    sp.Lt: operator.lt,
    sp.Le: operator.le,
    sp.Gt: operator.gt,
    sp.Ge: operator.ge,
    sp.Eq: operator.eq,
    sp.Ne: operator.ne,
    sp.Not: operator.not_,
    sp.And: lambda *each: all(each),
    sp.Or: lambda *each: any(each),
    sp.ITE: lambda condition, yes, no: yes if condition else no,
    sp.functions.elementary.piecewise.ExprCondPair: lambda *pair: pair,
}


def precise_value(expr: sp.Expr, values: Mapping[str, Number], digits: int) -> Number:
    """``expr`` to ``digits`` digits, with its symbols' ``values`` by name.

    Each integral has those digits. Where the terms of ``expr`` cancel, their sum has fewer.
    Raises `DerivationError` if an integral does not converge, or the value is not a finite real number.
    """
    with working_digits(digits + _GUARD_DIGITS) as mp:
        value = evaluate(mp, expr, {each: mp.convert(values[each.name]) for each in expr.free_symbols})
        if not mp.isfinite(value):
            raise DerivationError(f"{expr} is {value}, and not a finite real number.")
        return mpmath.mp.make_mpf(value._mpf_)


def evaluate(mp: Context, expr: sp.Expr, known: Known) -> Number:
    """``expr`` at the precision of ``mp``; NaN where it has no real value. Its parts are added to ``known``."""
    value = _value(mp, expr, known)
    return mp.nan if isinstance(value, mp.mpc) else mp.convert(value)


def zeros(expr: sp.Expr, x: sp.Symbol, values: Mapping[sp.Symbol, float], reach: float) -> list[float]:
    """Where the argument of a function in ``expr`` vanishes or dips towards 0, for |x| < ``reach``.

    Raises `DerivationError` if there are too many.
    """
    with working_digits(70) as mp:
        integrand = _Integrand(mp, expr, x, {each: mp.mpf(value) for each, value in values.items()})
        places = integrand.examine(Features(mp, mp.mpf(-reach), mp.mpf(reach), bits=48)).places
        return sorted(float(each) for each in places if abs(each) < reach and integrand.dips_at(each))


def _value(mp: Context, expr: sp.Basic, known: Known) -> Any:
    if (value := known.get(expr)) is not None:
        return value
    if isinstance(expr, sp.logic.boolalg.BooleanAtom):
        value = bool(expr)
    elif expr.is_Atom:
        value = mp.convert(expr._to_mpmath(mp.prec, allow_ints=False))
    elif _is_integral(expr):
        value = _integral(mp, expr, known)
    else:
        function = _function(mp, expr)
        parts = [_value(mp, argument, known) for argument in expr.args]
        try:
            value = function(*parts)
        except (ArithmeticError, TypeError, ValueError):  # at a pole, or an order of complex numbers
            value = mp.nan
    known[expr] = value
    return value


def _is_integral(expr: sp.Basic) -> bool:
    return hasattr(expr, "to_evaluate") or isinstance(expr, sp.Integral)


def _function(mp: Context, expr: sp.Basic) -> Callable[..., Any]:
    if expr.is_Add or expr.is_Mul:
        return lambda *each: mp.fsum(each) if expr.is_Add else mp.fprod(each)
    if expr.is_Pow:
        return lambda base, power: (
            _growing(mp, mp.exp, power * mp.log(base)) if abs(power) > 1e30 else base**power
        )
    if hasattr(expr, "in_mpmath"):
        return functools.partial(expr.in_mpmath, mp)
    if isinstance(expr, sp.Max | sp.Min):
        return lambda *each: mp.nan if any(map(mp.isnan, each)) else _PLAIN[type(expr)](each)
    if type(expr) in _PLAIN:
        return _PLAIN[type(expr)]
    if isinstance(expr, sp.Piecewise):
        return lambda *pairs: next((value for value, holds in pairs if holds), mp.nan)
    if isinstance(expr, sp.Heaviside):
        return lambda z, at_zero: at_zero if z == 0 else (1 + mp.sign(mp.mpf(z))) / 2
    name = MPMATH_TRANSLATIONS.get(type(expr).__name__, type(expr).__name__)
    if not isinstance(expr, sp.Function) or isinstance(expr, AppliedUndef) or not hasattr(mp, name):
        raise Hopeless(f"No mpmath code is known for the node {type(expr).__name__}, in {expr}.")
    if isinstance(expr, sp.exp | sp.cosh | sp.sinh | sp.tanh | sp.sin | sp.cos):
        return functools.partial(_growing, mp, getattr(mp, name))
    return getattr(mp, name)


def _growing(mp: Context, function: Function, z: Number) -> Number:
    return function(mp.sign(z) * mp.inf if abs(z) > _LARGEST_EXPONENT else z)


def _integral(mp: Context, expr: sp.Expr, known: Known) -> Number:
    """To the precision of ``mp``, less its guard digits. Where the integrand cancels, more are taken."""
    integral = expr if isinstance(expr, sp.Integral) else expr.to_evaluate()
    if not isinstance(integral, sp.Integral):
        return _value(mp, integral, known)
    if len(integral.limits) != 1 or len(integral.limits[0]) != 3:
        raise Hopeless(f"{expr} is not a definite integral in one variable.")
    digits, (x, start, stop) = mp.dps - _GUARD_DIGITS, integral.limits[0]
    symbols = {each: known[each] for each in integral.free_symbols}
    if _value(mp, start, known) > _value(mp, stop, known):
        return -_integral(mp, sp.Integral(integral.function, (x, stop, start)), known)
    if known[start] == known[stop] or integral.function == 0:
        return mp.zero
    aim, spare, cause = digits + 4, 10, ""
    try:
        integrand = _Integrand(mp, integral.function, x, symbols)
        for _ in range(3):
            with mp.workdps(aim + spare + integrand.bits // 3):
                try:
                    low, high = (_value(mp, end, dict(symbols)) for end in (start, stop))
                    features = integrand.examine(Features(mp, low, high, integrand.bits))
                    features.examine(integrand.log_size, Kind.PEAK)
                    value, error = integrate(mp, integrand, features, aim)
                except Hopeless:
                    raise
                except DerivationError as failure:
                    spare, cause = 4 * (spare + aim), str(failure)
                    continue
                if error <= abs(value) * mp.mpf(10) ** -digits:
                    return value
            if start == -stop and integral.function.xreplace({x: -x}) == -integral.function:
                return mp.zero
            aim, cause = aim + max(digits, 15), f"it cannot be told from zero, to within {mp.nstr(error, 2)}"
    except Hopeless as failure:
        cause = str(failure).rstrip(".")
    raise Hopeless(f"The integral {expr} did not converge: {cause}.")


class _Integrand:
    """A function of ``x`` that remembers its parts at each point, and counts the work."""

    def __init__(self, mp: Context, expr: sp.Expr, x: sp.Symbol, symbols: Known) -> None:
        self._mp, self._expr, self._x, self._count = mp, expr, x, 0
        self._is_slow = sp.exp(-(x**2) / 2) not in sp.Mul.make_args(expr)
        self._arguments = {
            (each.kind, each.first, each.second): each.node
            for each in arguments(expr, x)
            if each.inside or each.kind is not Kind.WAVE
        }
        self._fixed = list(_fixed_parts(expr, x))
        self._given = {each: value for each, value in symbols.items() if each != x}
        for node in sp.postorder_traversal(expr):
            if _is_integral(node) and x in node.free_symbols:
                raise Hopeless("it holds another integral that depends on its variable")
        for part in self._fixed:
            if any(map(_is_integral, sp.preorder_traversal(part))):  # too costly to take at each precision
                self._given[part] = _value(mp, part, dict(self._given))
        self._constants = functools.cache(self._constants_at)
        self._points: dict[tuple[Number, int], Known] = {}
        # No feature is narrower, or further out, than the numbers in the expression can make it.
        sizes = [
            mp.mag(each) for each in self._constants(mp.prec).values() if isinstance(each, mp.mpf) and each
        ]
        sizes = [size for size in sizes if mp.isfinite(size)]
        self.bits = 24 + 2 * min(max([0, *sizes]) - min([0, *sizes]), 1500)

    def _constants_at(self, precision: int) -> Known:
        known = dict(self._given)
        for part in self._fixed:
            _value(self._mp, part, known)
        return known

    def __call__(self, point: Number) -> Number:
        return self._part(self._expr, point)

    def _part(self, part: sp.Expr, point: Number) -> Number:
        mp = self._mp
        # A finite part is an integrand less its growing terms, which cancel more digits the further out.
        with mp.extraprec(64 * (max(mp.mag(point), 0) // 4) if self._is_slow else 0):
            if (known := self._points.get((point, mp.prec))) is None:
                self._count += 1
                if self._count > MAX_EVALUATIONS:
                    raise Hopeless(f"it would need more than {MAX_EVALUATIONS:,} points")
                if len(self._points) > 10_000:
                    self._points.clear()
                known = self._points[point, mp.prec] = {**self._constants(mp.prec), self._x: point}
            return evaluate(mp, part, known)

    def examine(self, features: Features) -> Features:
        """``features``, with the kinks, poles and layers of this function added."""
        for (kind, *parts), node in self._arguments.items():
            if kind is Kind.STAIRS:
                raise Hopeless(f"the jumps of {node} cannot be located")
            features.examine(functools.partial(self._difference, *parts), kind)
        return features

    def dips_at(self, place: Number) -> bool:
        """Whether some argument is nearer to 0 here than close by."""
        for kind, first, second in self._arguments:
            here, *sides = (abs(self._difference(first, second, place + step)) for step in (0, -1e-13, 1e-13))
            if (
                kind is not Kind.WAVE
                and any(here < each for each in sides)
                and not any(here > each for each in sides)
            ):
                return True
        return False

    def log_size(self, point: Number) -> Number:
        """NaN where the value is only rounding, which would pass for a crowd of peaks."""
        value = self(point)
        with self._mp.extraprec(self._mp.prec):
            is_known = abs(self(point) - value) <= abs(value) / 2
        return self._mp.log(abs(value)) if is_known else self._mp.nan

    def _difference(self, first: sp.Expr, second: sp.Expr, point: Number) -> Number:
        return self._part(first, point) - (0 if second == 0 else self._part(second, point))


def _fixed_parts(expr: sp.Basic, x: sp.Symbol) -> Iterator[sp.Basic]:
    if x not in expr.free_symbols:
        yield expr
    else:
        for argument in expr.args:
            yield from _fixed_parts(argument, x)
