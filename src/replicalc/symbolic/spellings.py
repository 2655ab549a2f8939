"""SymPy's own ways to write an average, a sum or an indexed symbol, turned into ours."""

import sys
from typing import Any

import sympy as sp

from replicalc.errors import InvalidInput
from replicalc.symbolic.arguments import check_variable, exact, plain_symbol
from replicalc.symbolic.integrals import MAX_TERMS, NotCovered, expectation, integral
from replicalc.symbolic.nodes import Average

_UNEVALUATED = (sp.Derivative, sp.Subs, sp.UnevaluatedExpr)


def in_averages(expr: sp.Expr, *, as_far_as_possible: bool = False) -> sp.Expr:
    """``expr`` with an `Average` for each integral and expectation, and with sums and derivatives carried out.

    Raises `InvalidInput` if a variable was declared to be what it is not. It does so too for what cannot be written in
    averages, unless that is wanted only ``as_far_as_possible``. Then an integral with no Gaussian density stays.
    """
    stats = sys.modules.get("sympy.stats")  # slow to import, and nobody has a random variable without it
    budget = [MAX_TERMS]

    def read(node: Any) -> Any:
        try:
            return rewritten(node)
        except NotCovered:
            if as_far_as_possible:
                return node
            raise

    def rewritten(node: Any) -> Any:
        if (
            node.is_Atom
            or isinstance(node, sp.Indexed)
            or (stats and isinstance(node, stats.rv.RandomSymbol))
        ):
            return node
        if isinstance(node, sp.Sum | sp.Product):
            return written_out(node)
        if isinstance(node, sp.Integral):
            f = read(node.function)
            for limits in node.limits:
                f = integral(f, *map(read, limits), is_gaussian=as_far_as_possible)
            return f
        if stats and isinstance(node, stats.Expectation | stats.Probability):
            return expectation(stats, isinstance(node, stats.Probability), *map(read, node.args))
        if stats and isinstance(node, stats.Variance | stats.Covariance | stats.Moment | stats.CentralMoment):
            return read(node.rewrite(stats.Expectation, deep=False))
        if isinstance(node, Average):
            check_variable(node.variable, -sp.oo, sp.oo)
        parts = tuple(map(read, node.args))
        node = node if parts == node.args else node.func(*parts)
        return node.doit(deep=False) if isinstance(node, _UNEVALUATED) and not as_far_as_possible else node

    def written_out(series: sp.Sum | sp.Product) -> sp.Expr:
        *inner, (index, first, last) = series.limits
        term, count = series.func(series.function, *inner) if inner else series.function, last - first + 1
        if not (count.is_number and count.is_finite and count >= 0 and float(count).is_integer()):
            raise NotCovered(
                f"{series} does not have a fixed, finite number of terms. Give its limits as numbers, with subs, or "
                "replace it by its closed form, with doit()."
            )
        budget[0] -= int(count)
        if budget[0] < 0:
            raise InvalidInput(f"{series} is too large. The limit is {MAX_TERMS:,} terms in all.")
        check_variable(index, first, last, is_continuous=False)
        terms = [read(term.subs(index, first + k)) for k in range(int(count))]
        return sp.Add(*terms) if isinstance(series, sp.Sum) else sp.Mul(*terms)

    result = read(expr)
    for each in result.atoms(stats.rv.RandomSymbol) if stats else ():
        raise InvalidInput(f"The random variable {each} stands outside any Expectation.")
    return result


def engine_input(name: str, value: object) -> sp.Expr:
    """`exact`, and in averages where it can be. What is left counts for the engines as any other function does."""
    return exact(name, in_averages(exact(name, value), as_far_as_possible=True))


def without_indices(expr: sp.Basic) -> sp.Basic:
    """``expr`` with a symbol named m[1] for the entry m[1]."""
    return expr.xreplace({each: plain_symbol(each) for each in expr.atoms(sp.Indexed)})
