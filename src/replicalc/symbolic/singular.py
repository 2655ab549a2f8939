"""Derivatives of averages whose integrands are singular at a place that moves.

Under the integral sign, the derivative of ln |x - m| has a pole, and that of atan(1 / (x - m)) lacks its jump. Both
come out right if the variable moves along with the place, so that the Gaussian does instead.
"""

from collections.abc import Iterator, Mapping, Set

import sympy as sp

from replicalc.symbolic.calculus import derivative
from replicalc.symbolic.features import degree
from replicalc.symbolic.nodes import Average, H, Logistic
from replicalc.symbolic.steps import Cases

_SATURATING = (sp.atan, sp.atan2, sp.tanh, sp.erf, sp.erfc, H, Logistic, sp.exp)
_VANISH_AT_ZERO = (Cases, sp.atan, sp.tanh, sp.sinh, sp.asinh, sp.erf)  # the first as in abs(u) and Max(u, 0)


def comoving_derivative(expr: sp.Expr, rates: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
    """`derivative`, with the variable of each average following its singularity, if it has just one."""
    shifts: dict[sp.Symbol, sp.Expr] = {}

    def shifted(average: Average) -> sp.Expr:
        f, x = average.args
        place = _singularity(average)
        if place is None or (rate := derivative(place, rates)) == 0:
            return average
        shifts[shift := sp.Dummy(real=True)] = rate
        return Average(f.xreplace({x: x + shift}) * (1 - shift * x), x)

    slope = derivative(expr.replace(lambda node: isinstance(node, Average), shifted), {**rates, **shifts})
    return slope.xreplace(dict.fromkeys(shifts, sp.S.Zero))


def hidden_steps(expr: sp.Expr, moving: Set[sp.Symbol]) -> Iterator[tuple[sp.Expr, Average]]:
    """Each function that may jump at a moving place that is not followed, and an average with a pole if it does."""
    for average in sp.ordered(expr.atoms(Average)):
        x, inner = average.variable, {each.variable for each in expr.atoms(Average)}
        for node in (
            sp.ordered(average.integrand.atoms(*_SATURATING)) if _singularity(average) is None else ()
        ):
            factors = (each for term in sp.Add.make_args(node.args[0]) for each in sp.Mul.make_args(term))
            divisors = [
                each.base for each in factors if each.is_Pow and each.exp.is_odd and each.exp.is_negative
            ]
            if isinstance(node, sp.atan2) and not node.args[1].is_positive:
                divisors.append(node.args[0])
            for u in divisors:
                if u.is_Add and u.has(*moving) and u.has(x) and not u.has(Average):
                    yield node, Average(1 / u.xreplace(dict.fromkeys(inner, x)), x)


def _singularity(average: Average) -> sp.Expr | None:
    """The zero of the linear argument of all its logarithms, roots and divisors, if they share one."""
    f, x = average.args
    places = set()
    for node in f.atoms(sp.log, sp.Pow, sp.atan2):
        if node.is_Pow and node.exp.is_Integer and node.exp > 0:
            continue
        for u in sp.Mul.make_args(node.args[0]):
            u = u.base if u.is_Pow and u.exp.is_number else u
            while isinstance(u, _VANISH_AT_ZERO):
                u = u.args[0]
            if u.free_symbols <= f.free_symbols and degree(u, x) == 1:
                places.add(sp.expand_mul(-u.xreplace({x: sp.S.Zero}) / derivative(u, {x: sp.S.One})))
            elif x in u.free_symbols and u.is_Add and degree(u, x) < sp.oo and not u.is_positive:
                return None
    return places.pop() if len(places) == 1 else None
