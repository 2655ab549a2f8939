"""The expressions on which generated code can be trusted without a check.

Such an expression cannot overflow while its parameters are of moderate size. Its integrands grow like a low power, have
no poles, and change quickly only where a linear argument passes through 0. Most replica potentials are of this form,
once `calculus.prepared` has taken their logarithms.
"""

import functools
import math

import sympy as sp
from sympy.codegen.cfunctions import log1p

from replicalc.symbolic.nodes import (
    Average,
    Bose,
    H,
    Hazard,
    HazardExcess,
    Implicit,
    LogAddExp,
    LogH,
    Logistic,
    Root,
)
from replicalc.symbolic.shorthands import (
    BesselRatio,
    Langevin,
    LogAbs,
    LogCosh,
    LogGap,
    LogI0,
    LogSinhc,
    Sign,
    Whole,
)
from replicalc.symbolic.steps import Cases
from replicalc.symbolic.tilted import LogAverage, Tilt

_HIGHEST_DEGREE = 8
_MODERATE = (1e-12, 1e12)
# The degree with which each grows.
_OF_A_LINE = {
    **dict.fromkeys((sp.tanh, sp.erf, sp.erfc, H, Logistic, Langevin, BesselRatio), 0),
    **dict.fromkeys((Hazard, HazardExcess, LogCosh, LogI0, LogSinhc), 1),
    LogH: 2,
}
_OF_EXPONENTS = (LogAddExp, Logistic, LogGap, Bose)
_OF_CONSTANTS = (sp.log, log1p, LogAbs, Sign, Whole, sp.asin, sp.acos, sp.atan, sp.atan2, sp.atanh, sp.asinh)
_VANISHING = (H, sp.erfc, Logistic, Hazard, Cases)


def is_tame(prepared: sp.Expr) -> bool:
    """Whether a `prepared` expression is of that form."""

    @functools.cache
    def degree(node: sp.Expr, bound: frozenset[sp.Symbol]) -> float:
        """With which it grows in the variables of the averages around it. Infinite if it is not tame."""
        if node.is_Atom:
            is_moderate = (
                not node.is_Number
                or not node.is_finite
                or not node
                or _MODERATE[0] < abs(node) < _MODERATE[1]
            )
            return (node in bound) if is_moderate else math.inf
        if isinstance(node, Average | Tilt):
            inside = [degree(each, bound | {node.variable}) for each in node.args[:-1]]
            # A weight that grows like exp(y^2) may have no mean. The logarithm of a tail only falls.
            rising = node.args[-2].replace(LogH, lambda u: sp.S.Zero)
            may_diverge = isinstance(node, Tilt) and degree(rising, frozenset([node.variable])) > 1
            most = max(inside) * (2 if isinstance(node, LogAverage) and max(inside) == 1 else 1)
            return (
                math.inf if may_diverge or most > _HIGHEST_DEGREE else most * bool(node.free_symbols & bound)
            )
        if isinstance(node, Implicit):  # the envelope of a convex cost grows no faster than its spring
            return 2 * bool(node.free_symbols & bound)
        parts = [degree(each, bound) for each in node.args]
        is_constant = not node.free_symbols & bound
        if math.inf in parts:
            return math.inf
        if node.is_Add or node.is_Mul:
            return max(parts) if node.is_Add else sum(parts)
        if isinstance(node, Cases):
            return max(parts[1:])
        if node.is_Pow and node.exp.is_Rational and abs(node.exp) <= _HIGHEST_DEGREE:
            if node.exp.is_Integer and node.exp > 0:
                return parts[0] * int(node.exp)
            if node.exp < 0 and _has_a_floor(node.base, bound):
                return 0
            plain = node.base.replace(Average, lambda *_: sp.S.One) if node.exp > 0 else node.base
            return 0 if is_constant and not _may_underflow(plain) else math.inf
        if node.func in _OF_A_LINE and _is_straight(node.args[0], bound):
            return _OF_A_LINE[node.func] * parts[0]
        if isinstance(node, _OF_EXPONENTS) and max(parts) <= 2:
            return 0 if isinstance(node, Logistic | Bose) else max(parts)
        if isinstance(node, sp.log) and len(tails := node.atoms(H, sp.erf, sp.erfc)) == 1:
            is_constant = (
                is_constant or not node.xreplace(dict.fromkeys(tails, sp.Dummy())).free_symbols & bound
            )
        if isinstance(node, sp.atan2) and not (node.args[0].is_positive or node.args[1].is_nonnegative):
            return math.inf  # on its cut, the sign of a floating-point 0 would choose the side
        return 0 if is_constant and isinstance(node, _OF_CONSTANTS) else math.inf

    return degree(prepared, frozenset()) < math.inf


def _may_underflow(u: sp.Expr) -> bool:
    if u.is_Add:
        return all(map(_may_underflow, u.args))
    return u.has(*_VANISHING)


def _has_a_floor(u: sp.Expr, bound: frozenset[sp.Symbol]) -> bool:
    """Whether it is a positive number plus products of logistic functions, so that it has no narrow dip."""
    floor, rest = u.as_coeff_Add()
    factors = (each for term in sp.Add.make_args(rest) for each in sp.Mul.make_args(term))
    return bool(floor > 0) and all(
        isinstance(each, Logistic) or (each.is_positive and not each.free_symbols & bound) for each in factors
    )


def _is_straight(u: sp.Expr, bound: frozenset[sp.Symbol]) -> bool:
    """Whether ``u`` is linear in the variables."""
    if isinstance(u, Root):  # it bends only where its equation does
        return True
    varying = [each for each in u.args if each.free_symbols & bound]
    if u.is_Add or (u.is_Mul and len(varying) == 1):
        return all(_is_straight(each, bound) for each in varying)
    return not varying
