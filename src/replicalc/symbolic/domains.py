"""Unknowns with domains, and expressions rewritten in their distances from the ends of those.

Near q = 1 the difference 1 - q has lost its digits. A solver knows it in full, so generated code takes it as an
argument of its own, and every sum that vanishes at an end is written as a multiple of that distance.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp
from sympy.codegen.cfunctions import log1p

from replicalc.symbolic.nodes import Average
from replicalc.symbolic.steps import Cases


@dataclass(frozen=True)
class Unknown:
    """``low < symbol < high``, where the ends may hold parameters and earlier unknowns.

    ``above`` stands for ``symbol - low``, and ``below`` for ``high - symbol``.
    """

    symbol: sp.Symbol
    low: sp.Expr
    high: sp.Expr
    above: sp.Symbol
    below: sp.Symbol


def rates(unknowns: Sequence[Unknown], moving: Unknown) -> dict[sp.Symbol, sp.Expr]:
    """How the symbols change when one unknown does, and the others stay."""
    changes = {moving.symbol: sp.S.One}
    for each in unknowns:
        own = int(each is moving)
        changes[each.above] = own - each.low.diff(moving.symbol)
        changes[each.below] = each.high.diff(moving.symbol) - own
    return changes


def in_distances(expr: sp.Expr, unknowns: Sequence[Unknown]) -> sp.Expr:
    """``expr`` with each sum that vanishes at an end of a domain written in the distance from that end."""
    symbols = {each.symbol for each in unknowns}

    def rewritten(node: sp.Expr) -> sp.Expr:
        if node.is_Atom or not node.has(*symbols):
            return node
        if node.is_Add:
            for unknown in reversed(unknowns):
                node = _by_distance(node, unknown) if node.is_Add and node.has(unknown.symbol) else node
        for unknown in unknowns:
            if node == sp.acos(unknown.symbol) and unknown.high == 1:
                return _angle(unknown)
            if node == sp.asin(unknown.symbol) and unknown.high == 1:
                return sp.atan2(unknown.symbol, sp.sqrt(unknown.below * (1 + unknown.symbol)), evaluate=False)
            if node == sp.atanh(unknown.symbol) and unknown.high == 1:
                u, above = unknown.symbol, rewritten(1 + unknown.symbol)
                return Cases(u, log1p(2 * u / unknown.below), -log1p(-2 * u / above)) / 2
        parts = tuple(map(rewritten, node.args))
        return node if parts == node.args else node.func(*parts)

    return rewritten(expr)


def _angle(unknown: Unknown) -> sp.Expr:
    """acos of an unknown that ends at 1, by the half-angle formula."""
    return 2 * sp.asin(sp.sqrt(unknown.below / 2))


def _by_distance(total: sp.Add, unknown: Unknown) -> sp.Expr:
    u = unknown.symbol
    ends = [(unknown.high, -unknown.below), (unknown.low, unknown.above)]
    for end, offset in ends:
        if end.is_infinite or end == 0:
            continue
        # In 1 - q + m (q - p) it is only a part of the sum that vanishes.
        simple = [term for term in total.args if term.free_symbols <= {u} | end.free_symbols]
        # And in q - p^2 + (1 - p)^2, only the distance itself.
        own = sp.Add.make_args(sp.expand_mul(total.coeff(u) * (u - end), deep=False))
        for part in dict.fromkeys(
            (total, sp.Add(*simple), sp.Add(*(own if {*own} <= {*total.args} else ())))
        ):
            if not part.has(u) or part.has(Average) or part.xreplace({u: end}) != 0:
                continue
            if part.is_polynomial(u):
                return total - part + offset * sp.cancel(sp.quo(part, u - end, u))
            in_angle = sp.expand_mul(part.xreplace({sp.asin(u): sp.pi / 2 - _angle(unknown)}))
            if end == 1 and not in_angle.has(u):
                return total - part + in_angle
    return total
