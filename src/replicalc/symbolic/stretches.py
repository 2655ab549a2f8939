"""A function of one variable as the smooth formulas that it consists of, from left to right."""

import itertools
from typing import NamedTuple

import sympy as sp

from replicalc.symbolic.regime import Regime
from replicalc.symbolic.steps import Cases, with_cases


class Stretch(NamedTuple):
    """The ``formula`` that holds from ``low`` to ``high``. If those are equal, it is the value at one place."""

    low: sp.Expr
    high: sp.Expr
    formula: sp.Expr


def stretches(expr: sp.Expr, t: sp.Symbol, regime: Regime, *others: sp.Symbol) -> list[Stretch]:
    """Those of ``expr`` in ``t``. Raises `DerivationError` unless the parameters alone say where they end.

    The formulas may hold ``others``, but their ends may not.
    """
    whole = with_cases(expr, (*others, t)).replace(
        lambda node: isinstance(node, Cases) and not node.args[0].has(t),
        lambda node: node.args[1 if regime.sign(node.args[0]) > 0 else 2],
    )
    lines = {}
    for u in sp.ordered({each.args[0] for each in whole.atoms(Cases)}):
        slope = u.diff(t).xreplace({t: 0})
        lines[u] = (regime.sign(slope), sp.expand_mul(-u.xreplace({t: sp.S.Zero}) / slope))
    ends = [-sp.oo, *regime.ascending(place for _, place in lines.values()), sp.oo]
    found: list[Stretch] = []
    for low, high in itertools.pairwise(ends):
        is_positive = {
            u: (regime.value(place) <= regime.value(low)) == (sign > 0) for u, (sign, place) in lines.items()
        }
        formula = _chosen(whole, is_positive)
        if found and found[-1].formula == formula:
            low = found.pop().low
        found.append(Stretch(low, high, formula))
    return found


def _chosen(expr: sp.Expr, is_positive: dict[sp.Expr, bool]) -> sp.Expr:
    if isinstance(expr, Cases):
        return _chosen(expr.args[1 if is_positive[expr.args[0]] else 2], is_positive)
    return expr.func(*(_chosen(each, is_positive) for each in expr.args)) if expr.has(Cases) else expr


def taylor(formula: sp.Expr, t: sp.Symbol) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """Its value, slope and curvature at t = 0."""
    value, slope, curvature = (formula.diff(t, k).xreplace({t: sp.S.Zero}) for k in range(3))
    return value, slope, curvature


def quadratic(formula: sp.Expr, t: sp.Symbol) -> tuple[sp.Expr, sp.Expr, sp.Expr] | None:
    """The same, if it is a polynomial of at most the second degree."""
    return taylor(formula, t) if formula.is_polynomial(t) and sp.expand(formula.diff(t, 3)) == 0 else None


def indicator(t: sp.Expr, low: sp.Expr, high: sp.Expr) -> sp.Expr:
    """1 between two ends, and 0 elsewhere."""
    return sp.Mul(
        *(sp.Heaviside(u) for u, end in ((t - low, low), (high - t, high)) if end.is_finite is not False)
    )
