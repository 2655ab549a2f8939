"""Random variables as nodes of an expression, whether they came from `sympy.stats` or from text."""

import sys
from collections.abc import Iterator
from typing import Any

import sympy as sp

from replicalc.errors import InvalidInput

MAX_CASES = 256


class NormalDraw(sp.Function):
    """``NormalDraw(key, mean, deviation)``. Two that differ in their whole number ``key`` are independent."""

    is_real = True
    is_number = False


class FiniteDraw(NormalDraw):
    """``FiniteDraw(key, value, chance, value, chance, ...)``."""


def is_normal(node: sp.Basic) -> bool:
    return type(node) is NormalDraw


def in_draws(expr: sp.Expr, role: str) -> sp.Expr:
    """``expr`` with a draw for each random variable of `sympy.stats`."""
    stats: Any = sys.modules.get("sympy.stats")  # slow to import, and nobody has a random variable without it
    keys: dict[sp.Basic, int] = {}

    def read(node: Any) -> Any:
        if not isinstance(node, stats.rv.RandomSymbol):
            parts = tuple(map(read, node.args))
            return node if parts == node.args else node.func(*parts)
        law: Any = getattr(node.pspace, "distribution", None)
        key = keys.setdefault(node, len(keys))
        law = law.args[0] if type(law).__name__ == "CompoundDistribution" else law
        if type(law).__name__ == "NormalDistribution":
            return NormalDraw(key, read(law.mean), read(law.std))
        if (
            isinstance(law, stats.frv.SingleFiniteDistribution)
            and not law.is_symbolic
            and len(law.dict) <= MAX_CASES
        ):
            return FiniteDraw(key, *(read(sp.S(each)) for pair in law.dict.items() for each in pair))
        raise InvalidInput(
            f"{role} is not covered: its random variable {node} is neither normal nor finite. Give a mixture of those. "
            "For logistic noise in a sign, give the label Bernoulli('y', 1/(1 + exp(-z)), 1, -1)."
        )

    return read(expr) if stats else expr


def cases(expr: sp.Expr, role: str) -> list[tuple[tuple[sp.Expr, ...], sp.Expr]]:
    """For each way in which its finite variables can fall: their chances, and what is left of ``expr``."""

    def split(chances: tuple[sp.Expr, ...], rest: sp.Expr) -> Iterator[tuple[tuple[sp.Expr, ...], sp.Expr]]:
        inner = (
            each for each in sp.ordered(rest.atoms(FiniteDraw)) if not sp.Tuple(*each.args).has(FiniteDraw)
        )
        if (draw := next(inner, None)) is None:
            yield chances, rest
            return
        for value, chance in zip(draw.args[1::2], draw.args[2::2], strict=True):
            if chance.has(NormalDraw):
                raise InvalidInput(
                    f"{role} is not covered: a chance in it holds a normal variable. Leave that out."
                )
            if chance != 0:
                yield from split((*chances, chance), rest.subs(draw, value))

    found = []
    for each in split((), expr):
        found.append(each)
        if len(found) > MAX_CASES:
            raise InvalidInput(f"{role} is too large. Its finite variables may fall in {MAX_CASES} ways.")
    return found


def with_noises(expr: sp.Expr, noises: dict[sp.Expr, sp.Symbol]) -> sp.Expr:
    """``expr`` with each normal draw in the standard normal that ``noises`` has for its key."""
    return expr.replace(is_normal, lambda draw: draw.args[1] + draw.args[2] * noises[draw.args[0]])


def normal_keys(expr: sp.Expr) -> list[sp.Expr]:
    return sorted({each.args[0] for each in expr.atoms(NormalDraw) if is_normal(each)})
