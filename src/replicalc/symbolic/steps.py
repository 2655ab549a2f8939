"""Kinks and steps inside averages, in one form whose places and heights can be read off.

SymPy differentiates a step to a delta function, and the chain rule then fails wherever the step stands inside
another function, as in exp(-Heaviside(u)). Here each becomes a choice between two smooth expressions.
"""

import functools
from collections.abc import Iterator, Set

import sympy as sp
from sympy.logic.boolalg import BooleanFunction

from replicalc.errors import DerivationError
from replicalc.symbolic.nodes import Average, Implicit

_ROUGH = (sp.Heaviside, sp.sign, sp.Abs, sp.Max, sp.Min, sp.Piecewise)
# Rising functions that can be inverted, so that a step in one is a step in its argument.
INVERSES = {sp.exp: sp.log, sp.tanh: sp.atanh, sp.sinh: sp.asinh, sp.atan: sp.tan, sp.erf: sp.erfinv}


class Cases(sp.Function):
    """``Cases(u, a, b)`` is ``a`` where u > 0, and ``b`` elsewhere."""

    nargs = 3

    @classmethod
    def eval(cls, u: sp.Expr, above: sp.Expr, below: sp.Expr) -> sp.Expr | None:
        if above == below or u.is_extended_positive:
            return above
        return below if u.is_extended_nonpositive else None


class UnlocatedKink(Cases):
    """The same with any condition, whose zeros add nothing to a derivative: the sides agree there, or it stays put."""


def with_cases(
    expr: sp.Expr, bound: tuple[sp.Symbol, ...] = (), moving: Set[sp.Symbol] | None = None
) -> sp.Expr:
    """``expr`` with `Cases` for every kink and step, each linear in the innermost variable that it depends on.

    Raises `DerivationError` if one cannot be located. For a quadrature that finds them itself, give the
    symbols that are ``moving``. Then only the steps that move are split, and the others stay as written, each as an
    `UnlocatedKink`. They also keep their value at 0, which counts if a parameter holds their argument there.
    """
    if not expr.has(*_ROUGH):
        return expr
    if isinstance(expr, Average | Implicit):
        return expr.func(with_cases(expr.integrand, (*bound, expr.variable), moving), expr.variable)
    inner = functools.partial(with_cases, bound=bound, moving=moving)

    def choice(u: sp.Expr, above: sp.Expr, below: sp.Expr, is_step: bool = True) -> sp.Expr:
        is_located = moving is None or (is_step and u.free_symbols & moving)
        return _linear(u, sp.S(above), sp.S(below), bound) if is_located else UnlocatedKink(u, above, below)

    def chosen(condition: sp.Basic, yes: sp.Expr, no: sp.Expr) -> sp.Expr:
        if condition in (sp.true, sp.false):
            return yes if condition else no
        if isinstance(condition, sp.And):
            return functools.reduce(lambda rest, each: chosen(each, rest, no), condition.args, yes)
        if isinstance(condition, sp.Or):
            return functools.reduce(lambda rest, each: chosen(each, yes, rest), condition.args, no)
        if isinstance(condition, sp.Not):
            return chosen(condition.args[0], no, yes)
        if isinstance(condition, sp.Gt | sp.Lt):
            return choice(inner(condition.gts - condition.lts), yes, no)
        if isinstance(condition, sp.Ge | sp.Le):
            return choice(inner(condition.lts - condition.gts), no, yes)
        if isinstance(condition, sp.Eq | sp.Ne):
            u, (apart, at) = (
                inner(condition.lhs - condition.rhs),
                (no, yes)[:: 1 if condition.is_Equality else -1],
            )
            return choice(u, apart, choice(-u, apart, at))
        if isinstance(condition, BooleanFunction):
            return chosen(condition.to_nnf(), yes, no)
        raise DerivationError(f"The condition {condition} is neither an equation nor an inequality.")

    if isinstance(expr, sp.Piecewise):
        otherwise = sp.nan
        for value, condition in reversed(expr.args):
            otherwise = chosen(condition, inner(value), otherwise)
        return otherwise
    parts = list(map(inner, expr.args))
    if isinstance(expr, sp.Max | sp.Min):
        sign = 1 if isinstance(expr, sp.Max) else -1
        return functools.reduce(lambda a, b: choice(sign * (a - b), a, b, False), parts)
    if isinstance(expr, sp.Abs):
        return choice(parts[0], parts[0], -parts[0], False)
    if isinstance(expr, sp.Heaviside | sp.sign):
        u, (below, at) = parts[0], (-1, 0) if isinstance(expr, sp.sign) else (0, parts[1])
        return choice(u, 1, choice(-u, below, at) if moving is not None or not u.has(*bound) else below)
    return expr.func(*parts)


def _linear(u: sp.Expr, above: sp.Expr, below: sp.Expr, bound: tuple[sp.Symbol, ...]) -> sp.Expr:
    """``Cases(u, above, below)``, split until each condition is linear."""
    y = next((each for each in reversed(bound) if each in u.free_symbols), None)
    if y is None:
        return Cases(u, above, below)
    inner = next((each for each in sp.preorder_traversal(u) if isinstance(each, Cases) and each.has(y)), None)
    if inner is not None and not u.has(Average):
        yes, no = (_linear(u.xreplace({inner: side}), above, below, bound) for side in inner.args[1:])
        if isinstance(inner, UnlocatedKink):
            return _linear(inner.args[0], yes, no, bound)
        return Cases(inner.args[0], yes, no)
    if u.is_polynomial(y) and not sp.expand(u.diff(y, 2)):
        return Cases(u, above, below)

    shift, varying = u.as_independent(y, as_Add=True)
    scale, core = varying.as_independent(y, as_Add=False)
    if core.func in INVERSES and (level := -shift / scale).is_number:
        ends = (core.func(-sp.oo), core.func(sp.oo))
        excess = (
            core.args[0] - INVERSES[core.func](level) if ends[0] < level < ends[1] else core.func(0) - level
        )
        return _product([scale, excess], above, below, bound)
    if core.is_Pow and core.exp.is_Integer and core.exp > 0 and shift != 0:
        level = -shift / scale
        if core.exp.is_odd and level.is_number:
            return _product([scale, core.base - sp.real_root(level, core.exp)], above, below, bound)
        if core.exp.is_even:
            reach = Cases(level, level ** (1 / core.exp), 0)
            return _product([scale, core.base - reach, core.base + reach], above, below, bound)
    factors = [base for base, power in sp.factor(u).as_powers_dict().items() if not (power / 2).is_Integer]
    if [each for each in factors if not each.is_number] not in ([u], [-u]) and all(
        sp.count_ops(each) < sp.count_ops(u) for each in factors
    ):
        return _product(factors, above, below, bound)
    raise DerivationError(
        f"The kink or step at {u} = 0 cannot be located. Write its condition so that it is linear in {y}."
    )


def _product(factors: list[sp.Expr], above: sp.Expr, below: sp.Expr, bound: tuple[sp.Symbol, ...]) -> sp.Expr:
    """The choice by the sign of a product."""
    for factor in factors:
        above, below = _linear(factor, above, below, bound), _linear(factor, below, above, bound)
    return above


def jumps(integrand: sp.Expr, y: sp.Symbol) -> Iterator[tuple[sp.Expr, sp.Expr, sp.Expr]]:
    """Each place y at which ``integrand`` may jump, with its values to the left and to the right."""
    known = integrand.free_symbols  # a step in an inner variable is smoothed by that variable's average
    places: dict[sp.Expr, dict[sp.Expr, sp.Expr]] = {}
    for u in sp.ordered({node.args[0] for node in integrand.atoms(Cases) if type(node) is Cases}):
        if y in u.free_symbols and u.free_symbols <= known:
            slope = u.diff(y).xreplace({y: sp.S.Zero})
            places.setdefault(sp.expand_mul(-u.xreplace({y: sp.S.Zero}) / slope), {})[u] = slope

    for place, slopes in places.items():
        zeros = {sign * u: sp.S.Zero for u in slopes for sign in (1, -1)}
        sides = [_side(_in_order(integrand, places, place), slopes, side) for side in (-1, 1)]
        left, right = (each.xreplace(zeros | {y: place}) for each in sides)
        if sides[0] != sides[1] and (left != right or left.has(sp.nan, sp.zoo)):  # 0/0 may hide a jump
            yield place, left, right


def _in_order(expr: sp.Expr, places: dict[sp.Expr, dict[sp.Expr, sp.Expr]], place: sp.Expr) -> sp.Expr:
    """``expr`` at one of these places, for the others that may coincide with it, as min(a, b) does with b.

    One difference decides which of two lies first, and both see that. So their jumps add up to the whole.
    """
    order = list(places)
    others = {
        u: (other, slope)
        for other in order
        for u, slope in places[other].items()
        if other != place and sp.Tuple(place, other).has(Cases)
    }

    def decided(node: Cases) -> sp.Expr:
        other, slope = others[node.args[0]]
        past, before = (Cases(side * slope, *node.args[1:]) for side in (1, -1))
        if order.index(place) < order.index(other):
            return Cases(place - other, past, before)
        return Cases(other - place, before, past)

    return (
        expr.replace(lambda node: type(node) is Cases and node.args[0] in others, decided) if others else expr
    )


def _side(expr: sp.Expr, slopes: dict[sp.Expr, sp.Expr], side: int) -> sp.Expr:
    """``expr`` on one side of the place at which these conditions vanish."""
    return expr.replace(
        lambda node: isinstance(node, Cases) and node.args[0] in slopes,
        lambda node: Cases(side * slopes[node.args[0]], *node.args[1:]),
    )


def as_piecewise(expr: sp.Expr) -> sp.Expr:
    """``expr`` with SymPy's own nodes for `Cases`."""

    def plain(u: sp.Expr, above: sp.Expr, below: sp.Expr) -> sp.Expr:
        if above.is_number and below.is_number and (above - below).is_finite:
            return below + (above - below) * sp.Heaviside(u)
        return sp.Piecewise((above, u > 0), (below, True))

    return expr.replace(Cases, plain)
