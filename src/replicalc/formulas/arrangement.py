"""The order in which a physicist writes the terms of a sum and the factors of a product."""

from typing import NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef

from replicalc.symbolic import nodes
from replicalc.symbolic.page import BigO

# Nodes that act on all that follows them in a product.
OPERATORS = (
    nodes.Average,
    nodes.LineIntegral,
    nodes.Minimum,
    nodes.Trace,
    nodes.FieldAverage,
    sp.Sum,
    sp.Product,
    sp.Integral,
)
_BESIDE = (sp.log, nodes.LogH, sp.asin, sp.acos)  # as in (2/pi) arcsin q

# The order of limits, as exponents of one large number: K >> ln K >> alpha >> ln alpha >> 1 >> 1 - q.
_GROWTH = {"K": 1e9, "log_K": 1e6, "alpha": 1e3, "s": 1e3, "one_minus_q": -1e-3, "eps": -1e-3}
_TYPICAL = {"q": 0.3, "p": 0.4, "Q2": 0.2, "q_star": 0.7, "r": 2.0, "mu": 2.0}


class Product(NamedTuple):
    """``sign * (above / below) * beside``. Logarithms and integrals stand beside the fraction."""

    negative: bool
    above: list[sp.Expr]
    below: list[sp.Expr]
    beside: list[sp.Expr]


def _growth(expr: sp.Expr) -> float:
    if expr.is_Symbol:
        return _GROWTH.get(expr.name, 0)
    if expr.is_Add or expr.is_Mul:
        return max(map(_growth, expr.args)) if expr.is_Add else sum(map(_growth, expr.args))
    if expr.is_Pow and expr.exp.is_Rational:
        return float(expr.exp) * _growth(expr.base)
    return abs(_growth(expr.args[0])) / 1e3 if isinstance(expr, sp.log) else 0


def is_remainder(term: sp.Expr) -> bool:
    """Whether ``term`` is the O(.) of a series."""
    return term.is_Order is True or term.func == BigO


def summands(expr: sp.Add) -> list[sp.Expr]:
    """Large terms first and then simple ones, integrals last; and a plus in front, unless it is a series."""

    def rank(term: sp.Expr) -> tuple[object, ...]:
        last = (is_remainder(term), term.has(*OPERATORS), term.has(sp.Piecewise))
        return (
            *last,
            -_growth(term),
            sum(1 for _ in sp.preorder_traversal(term.as_coeff_Mul()[1])),
            not term.is_Number,
        )

    terms = sorted(sp.ordered(expr.args), key=rank)
    first = next((term for term in terms if not factors(term).negative and not is_remainder(term)), terms[0])
    if sum(not is_remainder(term) for term in terms) == 2 or _growth(first) == _growth(terms[0]):
        terms.remove(first)
        terms.insert(0, first)
    return terms


def _is_backwards(base: sp.Expr) -> bool:
    """Whether ``base`` is a difference the wrong way round, such as the q - 1 that factoring leaves."""
    if not base.is_Add:
        return False
    if base.is_polynomial() and all(str(each) in _TYPICAL for each in base.free_symbols):
        typical = {each: sp.Float(_TYPICAL[each.name]) for each in base.free_symbols}
        return bool(typical) and base.xreplace(typical).is_negative is True
    calls = (term for term in base.args if isinstance(term, AppliedUndef))
    return any(  # f(-x) - f(x)
        call.args[0].could_extract_minus_sign() and base == call - call.func(-call.args[0]) for call in calls
    )


def _factor_rank(factor: sp.Expr) -> tuple[object, ...]:
    base = factor.base if factor.is_Pow else factor
    is_root = factor.is_Pow and factor.exp == sp.S.Half
    name = base.name if base.is_Symbol else ""
    kinds = (
        factor.is_Number,
        base.is_Number,
        base.is_NumberSymbol,
        base.is_Symbol and not is_root and "_minus_" not in name,
        base.is_Symbol or base.is_Add,
        isinstance(base, sp.exp),
        True,
    )
    # Among symbols the Greek letters lead, as in "alpha K" and "tau x".
    return (factor.has(*OPERATORS), kinds.index(True), is_root, base.is_Add, "_" in name, len(name) == 1)


def _with_roots_below(above: list[sp.Expr], below: list[sp.Expr]) -> None:
    """Undo SymPy's sqrt(2)/2, so that the Gaussian has its 1/sqrt(2 pi)."""
    root, root_pi = sp.sqrt(2), sp.sqrt(sp.pi)
    if root in above and 2 in below:
        above.remove(root)
        below.remove(2)
        if root_pi in below:
            below.remove(root_pi)
            root = sp.Pow(2 * sp.pi, sp.S.Half, evaluate=False)
        below.append(root)


def factors(expr: sp.Expr) -> Product:
    """``expr`` as a fraction with a sign."""
    negative = False
    above: list[sp.Expr] = []
    below: list[sp.Expr] = []
    beside: list[sp.Expr] = []
    pending = list(sp.ordered(sp.Mul.make_args(expr)))
    for factor in pending:
        if factor.is_Mul:
            pending += factor.args
        elif factor.is_Rational:
            negative ^= factor.p < 0
            above += [sp.Integer(abs(factor.p))] if abs(factor.p) != 1 else []
            below += [sp.Integer(factor.q)] if factor.q != 1 else []
        elif factor.is_Number and factor.is_extended_negative:
            negative ^= True
            above.append(-factor)
        else:
            base, exponent = factor.args if factor.is_Pow else (factor, sp.S.One)
            if exponent.is_Integer and (expr.is_Mul or expr.is_Pow) and _is_backwards(base):
                base, negative = -base, negative ^ bool(exponent % 2)
            is_long = isinstance(base, (*_BESIDE, *OPERATORS)) or (base.is_Add and base.has(*OPERATORS))
            side = beside if exponent == 1 and is_long else above
            if exponent.is_Rational and exponent < 0:
                side, exponent = below, -exponent
            side.append(base if exponent == 1 else sp.Pow(base, exponent, evaluate=False))
    _with_roots_below(above, below)
    return Product(negative, *(sorted(side, key=_factor_rank) for side in (above, below, beside)))
