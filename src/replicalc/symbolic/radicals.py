"""A normal form for functions of an overlap q that are built from fractions, roots, arcsines and exponentials.

In it, terms that are singular at q = 1 and cancel do so symbolically, and not in floating point.
"""

from collections import defaultdict
from itertools import chain, product

import sympy as sp

from replicalc.symbolic.gaussian import tidy


def grouped(expr: sp.Expr, q: sp.Symbol) -> sp.Expr:
    """``expr`` as a sum over products of roots, arcsines and exponentials, each times a factored fraction."""
    expr = expr.replace(
        lambda node: node.is_Pow and not node.exp.is_integer, lambda root: split_power(root.base, root.exp, q)
    )
    expr = expr.replace(sp.asin, lambda sine: sp.asin(tidy(sine)))
    groups: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for term in _summands(expr, q):
        fraction, kind = sp.S.One, sp.S.One
        for factor in sp.Mul.make_args(term):
            if isinstance(factor, sp.exp):
                kind *= sp.exp(sp.expand(sp.factor(factor.exp)))
            elif factor.is_rational_function(q):
                fraction *= factor
            else:
                base, power = factor.as_base_exp()
                whole = sp.floor(power) if base.is_polynomial(q) else 0
                fraction, kind = fraction * base**whole, kind * base ** (power - whole)
        groups[sp.powsimp(kind, combine="exp")] += fraction
    return sp.Add(*(split_power(fraction, 1, q) * kind for kind, fraction in groups.items()))


def factored(number: sp.Expr) -> sp.Expr:
    """A constant in short form. SymPy would factor exp(-1000) as a polynomial of degree 1000."""
    return sp.factor_terms(number) if number.has(sp.exp) else sp.factor(number)


def derivative(expr: sp.Expr, q: sp.Symbol) -> sp.Expr:
    """The derivative in ``q``, `grouped`, with a constant factor left in front."""
    scale, varying = expr.as_independent(q, as_Add=False)
    return scale * grouped(varying.diff(q), q)


def _summands(expr: sp.Expr, q: sp.Symbol) -> list[sp.Expr]:
    """``expr`` multiplied out, except for its rational parts."""
    if (expr.is_rational_function(q) and not expr.has(sp.exp)) or not (expr.is_Add or expr.is_Mul):
        return [expr]
    parts = (_summands(each, q) for each in expr.args)
    return list(chain(*parts)) if expr.is_Add else [sp.Mul(*choice) for choice in product(*parts)]


def split_power(base: sp.Expr, power: sp.Expr, q: sp.Symbol) -> sp.Expr:
    """``base**power`` by the factors of ``base``, each with the sign that it has at q = 0."""
    constant, varying = sp.factor(base).as_independent(q, as_Add=False)
    result = sp.S.One
    for factor, count in varying.as_powers_dict().items():
        sign = -1 if factor.subs(q, 0).is_negative else 1
        constant, result = constant * sign**count, result * (sign * factor) ** (count * power)
    return constant**power * result
