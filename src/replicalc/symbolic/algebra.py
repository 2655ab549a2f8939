"""Small algebraic moves that the derivations share."""

from collections.abc import Mapping

import sympy as sp

from replicalc.errors import DerivationError
from replicalc.symbolic.gaussian import normal_form
from replicalc.symbolic.nodes import H, Hazard, HazardExcess, LogH


def require_zero(expr: sp.Expr, claim: str) -> None:
    """Stop the derivation unless ``expr`` vanishes identically."""
    remainder = normal_form(sp.S(expr))
    if remainder != 0:
        raise DerivationError(f"Could not show that {claim}. The remainder is {remainder}.")


def along(expr: sp.Expr, rates: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
    """The derivative of ``expr`` along a path on which each symbol changes at the given rate."""
    return sp.Add(*(expr.diff(symbol) * rate for symbol, rate in rates.items()))


def solve_linear(expr: sp.Expr, unknown: sp.Expr) -> sp.Expr:
    """The value of ``unknown`` at which ``expr``, linear in it, vanishes."""
    placeholder = sp.Dummy()
    linear = expr.xreplace({unknown: placeholder})
    slope = sp.factor(linear.diff(placeholder))
    if slope == 0 or slope.has(placeholder):
        raise DerivationError(f"{expr} is not linear in {unknown}.")
    return -linear.xreplace({placeholder: 0}) / slope


def termwise(expr: sp.Expr) -> sp.Expr:
    """``expr`` as a sum, with its outermost products multiplied out and each term factored."""
    return sp.Add(*(sp.factor(term) for term in sp.Add.make_args(sp.expand_mul(expr, deep=False))))


def with_logs_of_tails(expr: sp.Expr) -> sp.Expr:
    """The logarithm of a product, with ``LogH`` for each factor ``H``."""
    total = sp.S.Zero
    for factor in sp.Mul.make_args(expr):
        base, power = factor.as_base_exp()
        total += power * (LogH(base.args[0]) if isinstance(base, H) else sp.log(base))
    return total


def with_hazard_excess(expr: sp.Expr, u: sp.Symbol) -> sp.Expr:
    """A polynomial in R(u) and u, factored with R(u) - u in place of u, which avoids their cancellation."""
    hazard, excess = sp.Dummy(), sp.Dummy()
    plain = expr.xreplace({Hazard(u): hazard, HazardExcess(u): excess, LogH(u): LogH(u), u: hazard - excess})
    return sp.factor(plain).xreplace({hazard: Hazard(u), excess: HazardExcess(u)})


def far_tail(expr: sp.Expr) -> sp.Expr:
    """``expr`` with R, R' and ln H replaced by their leading terms for large positive arguments.

    R(u) ~ u is the only balance of R' = R (R - u) that grows, and ln H is minus its integral.
    """
    u = sp.Dummy(positive=True)
    leading = u
    log_tail = sp.Lambda(u, -sp.integrate(leading, u))
    excess = sp.Lambda(u, leading.diff(u) / leading)
    return expr.replace(LogH, log_tail).replace(HazardExcess, excess).replace(Hazard, sp.Lambda(u, leading))
