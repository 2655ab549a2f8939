"""Dominant balance: solve an equation for an unknown that vanishes as a parameter grows.

Write the equation as ``sum_j large^j S_j(t) = 0``, with each S_j a series in the unknown t that starts at
``t^(e_j)``. On ``t = c large^-p`` term j is of size ``large^(j - p e_j)``. A root needs two of the largest
terms to be equally large, so 1/p is minus the slope of an edge of the Newton polygon, the lower hull of
the points (j, e_j). The terms on that edge fix c. Newton steps in series arithmetic give the next orders.
"""

import functools
import itertools
from collections.abc import Callable, Mapping

import sympy as sp

from replicalc.errors import DerivationError
from replicalc.symbolic.expansion import Names, deepen, first_terms, identity, substitute
from replicalc.symbolic.power_log import Series

# The series of one part of an equation, at a given depth.
_Part = Callable[[sp.Expr], Series]


def root(equation: sp.Expr, small: sp.Expr, large: sp.Symbol, names: Names | None = None) -> "Balance":
    """The root of ``equation`` on which ``small`` tends to zero as ``large`` grows.

    Parameters
    ----------
    equation
        An expression that must vanish: a sum of rational powers of ``large``, times functions of the unknown.
    small
        The unknown, a positive symbol; or its reciprocal, if the unknown grows.
    large
        The parameter, a positive symbol.
    names
        Symbols for the finite parts that boundary layers bring.

    Raises
    ------
    DerivationError
        If there is no such root, or more than one.
    """
    parts = {j: _series_of(part, small, names) for j, part in _by_power(equation, large).items()}
    return Balance(parts, small, large, names)


def stationary_point(
    energy: sp.Expr, small: sp.Expr, large: sp.Symbol, names: Names | None = None
) -> "Balance":
    """The `root` of the derivative of ``energy`` with respect to ``ln(small)``."""

    def derivative(part: _Part) -> _Part:
        return lambda depth: part(depth).log_derivative()

    unknown = small.free_symbols
    varying = sp.Add(*(term for term in _terms(energy, large) if term.free_symbols & unknown))
    parts = {j: derivative(_series_of(part, small, names)) for j, part in _by_power(varying, large).items()}
    return Balance(parts, small, large, names)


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
        self, parts: Mapping[sp.Rational, _Part], small: sp.Expr, large: sp.Symbol, names: Names | None
    ) -> None:
        self.small, self.large, self._names = small, large, names
        (self.unknown,) = identity(small)
        starts = {j: first_terms(part, 1) for j, part in parts.items()}
        leading = {j: start.leading() for j, start in starts.items() if not start.vanishes}
        self._parts = {j: parts[j] for j in leading}
        self.exponent, self.prefactor, self.dominant = _newton_polygon(leading, small, large)
        self._root = Series.of(1 / large, [(self.exponent, self.prefactor)])
        self._root_depth = sp.S.Zero

    def expand(self, expr: sp.Expr, terms: int = 1) -> Series:
        """The first ``terms`` terms of ``expr`` at the root, in powers of ``1/large``."""
        return first_terms(lambda depth: self._series(expr, depth * self.exponent), terms)

    def root(self, equation: sp.Expr, larger: sp.Symbol) -> "Balance":
        """The value of ``large`` at which ``equation`` vanishes on this root, as ``larger`` grows."""
        parts = {j: functools.partial(self._series, part) for j, part in _by_power(equation, larger).items()}
        return Balance(parts, 1 / self.large, larger, self._names)

    def _series(self, expr: sp.Expr, depth: sp.Expr) -> Series:
        unknown = self._refined(depth).power(self.small.as_base_exp()[1], depth)
        return substitute(expr, identity(1 / self.large) | {self.unknown: unknown}, depth, self._names)

    def _refined(self, depth: sp.Expr) -> Series:
        """``small`` at the root, ``depth`` deep. Each Newton step doubles the depth that is right."""
        if depth > self._root_depth:
            wanted = depth / self.exponent
            parts = {j: deepen(part, lambda s: s.depth >= wanted, wanted) for j, part in self._parts.items()}
            slopes = {j: part.log_derivative() for j, part in parts.items()}
            while True:
                step = self._sum(parts, depth) * self._sum(slopes, depth).power(-1, depth)
                if not step.terms:
                    break
                self._root = Series(self._root.small, (self._root - self._root * step).terms)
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
    if len({e for e, _ in leading.values()}) == 1 and (ends := sp.solve(sp.factor(equation), large)):
        message += f" Its terms are of one order in {small}, and cancel only at {large} = {ends[0]}."
    raise DerivationError(message)


def _positive_roots(edge: Mapping[sp.Rational, sp.Expr], c: sp.Symbol) -> list[sp.Expr]:
    """The positive roots of the sum of ``edge[e] * c**e``, which is a polynomial in a power of ``c``."""
    lowest = min(edge)
    step = sp.gcd([e - lowest for e in edge])
    polynomial = sp.Poly(sum(coefficient * c ** ((e - lowest) / step) for e, coefficient in edge.items()), c)
    roots = {sp.factor(value): count for value, count in sp.roots(polynomial).items()}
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
