"""Dominant balance: solve an equation for an unknown that vanishes as a parameter grows.

Write the equation as ``sum_j large^j S_j(t) = 0``, with each S_j a series in the unknown t that starts at
``t^(e_j)``. On ``t = c large^-p`` term j is of size ``large^(j - p e_j)``. A root needs two of the largest
terms to be equally large, so 1/p is minus the slope of an edge of the Newton polygon, the lower hull of
the points (j, e_j). The terms on that edge fix c. Newton steps in series arithmetic give the next orders.
"""

import functools
import itertools
import math
from collections.abc import Callable, Mapping

import sympy as sp

from replicalc.errors import DerivationError
from replicalc.symbolic import budget
from replicalc.symbolic.arguments import Limit
from replicalc.symbolic.expansion import Names, first_terms, identity, substitute
from replicalc.symbolic.nodes import _Binder
from replicalc.symbolic.power_log import Series, sign_of
from replicalc.symbolic.spellings import engine_input
from replicalc.symbolic.walk import deepen

# The series of one part of an equation, at a given depth.
_Part = Callable[[sp.Expr], Series]

_NEWTON_STEPS = 16
_MAX_DEGREE = 12


@budget.bounded()
def root(equation: sp.Expr, small: sp.Expr, large: sp.Symbol, names: Names | None = None) -> "Balance":
    """The root of ``equation`` on which ``small`` tends to zero as ``large`` grows.

    Parameters
    ----------
    equation
        An expression that must vanish: a sum of rational powers of ``large``, times functions of the unknown.
    small
        The unknown, one symbol; or its reciprocal, if the unknown grows.
    large
        The parameter, a symbol. Both are taken as positive.
    names
        Symbols for the finite parts that boundary layers bring.

    Raises
    ------
    DerivationError
        If there is no such root, or more than one.
    """
    unknown, parameter = _limits(small, large)
    equation = parameter.inward(unknown.inward(_difference(equation)))
    parts = _by_power(equation, parameter.symbol)
    return Balance(
        {j: _series_of(part, unknown.small, names) for j, part in parts.items()}, unknown, parameter, names
    )


@budget.bounded()
def stationary_point(
    energy: sp.Expr, small: sp.Expr, large: sp.Symbol, names: Names | None = None
) -> "Balance":
    """The `root` of the derivative of ``energy`` with respect to ``ln(small)``."""

    def derivative(part: _Part) -> _Part:
        return lambda depth: part(depth).log_derivative()

    unknown, parameter = _limits(small, large)
    terms = _terms(parameter.inward(unknown.inward(engine_input("energy", energy))), parameter.symbol)
    varying = _by_power(
        sp.Add(*(term for term in terms if unknown.symbol in term.free_symbols)), parameter.symbol
    )
    parts = {j: derivative(_series_of(part, unknown.small, names)) for j, part in varying.items()}
    return Balance(parts, unknown, parameter, names)


def _limits(small: sp.Expr, large: sp.Symbol) -> tuple[Limit, Limit]:
    unknown = Limit(small)
    if not isinstance(large, sp.Symbol) or str(large) == str(unknown.given):
        raise DerivationError(
            f"The parameter that grows cannot be {large!r}. Give one symbol, not the unknown."
        )
    return unknown, Limit(1 / large)


def _difference(equation: sp.Expr | sp.Eq) -> sp.Expr:
    return engine_input("equation", equation.lhs - equation.rhs if isinstance(equation, sp.Eq) else equation)


class Balance:
    """A root ``small = prefactor * large**-exponent + ...``. `root` and `stationary_point` make one.

    Attributes
    ----------
    unknown
        The symbol solved for.
    dominant
        The terms of the equation that balance.
    exponent, prefactor
        The leading behaviour of ``small``.
    """

    def __init__(
        self,
        parts: Mapping[sp.Rational, _Part],
        unknown: Limit,
        parameter: Limit,
        names: Names | None,
        signed: Names | None = None,
    ) -> None:
        self._unknown, self._parameter, self._names = unknown, parameter, names or {}
        self.small, self.large, self.unknown = unknown.outward(unknown.small), parameter.given, unknown.given
        starts = {j: first_terms(part, 1) for j, part in parts.items()}
        leading = {j: start.leading() for j, start in starts.items() if not start.vanishes}

        # An integral that is a number has a sign, which SymPy sees only in a symbol.
        integrals = {each for _, c in leading.values() for each in c.atoms(_Binder) if not each.free_symbols}
        signs = {each: sign for each in sp.ordered(integrals) if (sign := sign_of(each))}
        self._signed = {
            **{each: sign * sp.Dummy("I", positive=True) for each, sign in signs.items()},
            **(signed or {}),
        }
        self._unsigned = {abs(name): each * sp.sign(name) for each, name in self._signed.items()}
        leading = {j: (e, c.xreplace(self._signed)) for j, (e, c) in leading.items()}

        self._parts = {j: parts[j] for j in leading}
        self.exponent, prefactor, dominant = _newton_polygon(leading, unknown.small, parameter.symbol)
        self.prefactor = prefactor.xreplace(self._unsigned)
        self.dominant = unknown.outward(parameter.outward(dominant.xreplace(self._unsigned)))
        self._root = Series.of(parameter.small, [(self.exponent, prefactor)])
        self._root_depth = sp.S.Zero

    @budget.bounded()
    def expand(self, expr: sp.Expr, terms: int = 1) -> Series:
        """The first ``terms`` terms of ``expr`` at the root, in powers of ``1/large``."""
        expr = self._inward(engine_input("expr", expr))
        series = first_terms(lambda depth: self._series(expr, depth * self.exponent), terms)
        series = series.replaced(self._unsigned)
        return Series(1 / self.large, series.terms, series.order)

    @budget.bounded()
    def root(self, equation: sp.Expr, larger: sp.Symbol) -> "Balance":
        """The value of ``large`` at which ``equation`` vanishes on this root, as ``larger`` grows."""
        parameter = _limits(1 / self.large, larger)[1]
        by_power = _by_power(parameter.inward(self._inward(_difference(equation))), parameter.symbol)
        parts = {j: functools.partial(self._series, part) for j, part in by_power.items()}
        return Balance(parts, self._parameter, parameter, self._names, self._signed)

    def _inward(self, expr: sp.Expr) -> sp.Expr:
        return self._parameter.inward(self._unknown.inward(expr)).xreplace(self._signed)

    def _series(self, expr: sp.Expr, depth: sp.Expr) -> Series:
        unknown = self._refined(depth).power(self.small.as_base_exp()[1], depth)
        values = identity(self._parameter.small) | {self._unknown.symbol: unknown}
        return substitute(expr, values, depth, {**self._signed, **self._names})

    def _refined(self, depth: sp.Expr) -> Series:
        """``small`` at the root, ``depth`` deep. Each Newton step doubles the depth that is right."""
        if depth > self._root_depth:
            wanted = depth / self.exponent
            parts = {j: deepen(part, lambda s: s.depth >= wanted, wanted) for j, part in self._parts.items()}
            parts = {j: part.replaced(self._signed) for j, part in parts.items()}
            slopes = {j: part.log_derivative() for j, part in parts.items()}
            for _ in range(_NEWTON_STEPS):
                step = self._sum(parts, depth) * self._sum(slopes, depth).power(-1, depth)
                if not step.terms:
                    break
                self._root = Series(self._root.small, (self._root - self._root * step).terms)
            else:
                raise DerivationError(
                    f"Newton's steps do not settle: {step.summands()[0]} is not seen to vanish."
                )
            self._root_depth = step.order
        if self._root_depth == sp.oo:
            return self._root
        return self._root.truncated(self.exponent + min(depth, self._root_depth))

    def _sum(self, parts: Mapping[sp.Rational, Series], depth: sp.Expr) -> Series:
        total = self._root.monomial(0)
        for j, part in parts.items():
            total += part.at(self._root, depth) * self._root.monomial(1, -j)
        return total


def _newton_polygon(
    leading: Mapping[sp.Rational, tuple[sp.Rational, sp.Expr]], small: sp.Expr, large: sp.Symbol
) -> tuple[sp.Rational, sp.Expr, sp.Expr]:
    """The exponent, the prefactor and the dominant terms of the one balance with a positive simple root."""
    terms = {j: coefficient * large**j * small**e for j, (e, coefficient) in leading.items()}
    pairs = itertools.combinations(((j, e) for j, (e, _) in leading.items()), 2)
    c = sp.Dummy("c", positive=True)
    found = []
    for p in sorted({(j - k) / (e - f) for (j, e), (k, f) in pairs if (j - k) * (e - f) > 0}):
        sizes = {j: j - p * e for j, (e, _) in leading.items()}
        edge = [j for j in sizes if sizes[j] == max(sizes.values())]
        roots = _positive_roots({leading[j][0]: leading[j][1] for j in edge}, c) if len(edge) > 1 else []
        found += [(p, prefactor, sp.Add(*(terms[j] for j in edge))) for prefactor in roots]
    if len(found) == 1:
        return found[0]

    equation = sp.Add(*terms.values())
    if found:
        choices = ", ".join(str(prefactor / large**p) for p, prefactor, _ in found)
        raise DerivationError(f"{equation} = 0 has several dominant balances: {small} = {choices}.")
    message = f"There is no dominant balance at large {large}: {equation} = 0 has no root with {small} -> 0."
    if len(leading) == 2 and len({e for e, _ in leading.values()}) == 1:
        (j, (_, lower)), (k, (_, higher)) = sorted(leading.items())
        if not (end := budget.factor(-lower / higher)).is_negative:
            message += f" Its terms are of one order in {small}, and cancel only at {large} = {end ** (1 / (k - j))}."
    raise DerivationError(message)


def _positive_roots(edge: Mapping[sp.Rational, sp.Expr], c: sp.Symbol) -> list[sp.Expr]:
    """The positive roots of the sum of ``edge[e] * c**e``, which is a polynomial in a power of ``c``."""
    lowest = min(edge)
    step = sp.gcd([e - lowest for e in edge])
    if (max(edge) - lowest) / step > _MAX_DEGREE:
        raise budget.TooMuchWork
    polynomial = sp.Poly(sum(coefficient * c ** ((e - lowest) / step) for e, coefficient in edge.items()), c)
    # The formulas for cubics and quartics are too long to tell a sign from, or to expand.
    found = sp.roots(polynomial, cubics=False, quartics=False)
    roots = {budget.factor(value): count for value, count in found.items()}
    if sum(roots.values()) < polynomial.degree() or any(value.is_positive is None for value in roots):
        raise DerivationError(f"Cannot tell the positive roots of {polynomial.as_expr()}. Declare its signs.")
    if any(count > 1 and value.is_positive for value, count in roots.items()):
        raise DerivationError(f"The balance {polynomial.as_expr()} = 0 has a multiple root.")
    return [value ** (1 / step) for value in roots if value.is_positive]


def _series_of(expr: sp.Expr, small: sp.Expr, names: Names | None) -> _Part:
    return lambda depth: substitute(expr, identity(small), depth, names)


def _terms(expr: sp.Expr, large: sp.Symbol) -> list[sp.Expr]:
    """The terms of ``expr``, with those brackets multiplied out that hold ``large``."""
    if expr.is_Add:
        return [term for part in expr.args for term in _terms(part, large)]
    if expr.is_Mul:
        factors = [_terms(factor, large) if factor.has(large) else [factor] for factor in expr.args]
        budget.spend(math.prod(map(len, factors)))
        return [sp.Mul(*choice) for choice in itertools.product(*factors)]
    return [expr]


def _by_power(expr: sp.Expr, large: sp.Symbol) -> dict[sp.Rational, sp.Expr]:
    parts: dict[sp.Rational, sp.Expr] = {}
    for term in _terms(expr, large):
        factor, power = term.as_independent(large, as_Add=False)
        base, j = power.as_base_exp() if power != 1 else (large, sp.S.Zero)
        if base != large or not j.is_Rational:
            raise DerivationError(
                f"The term {term} is not a power of {large} times a function of the unknown."
            )
        parts[j] = parts.get(j, 0) + factor
    return parts
