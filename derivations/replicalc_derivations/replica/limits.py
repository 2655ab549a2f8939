"""The limits n -> 0 and T -> 0."""

import sympy as sp

from replicalc.symbolic.algebra import solve_linear
from replicalc.symbolic.nodes import Average, Minimum
from replicalc.symbolic.overlap_matrix import replica_limit
from replicalc.symbolic.partition import OWN
from replicalc_derivations.replica.blocks import Blocks
from replicalc_derivations.replica.notation import (
    XI,
    B,
    M_out,
    M_w,
    P_w,
    T,
    V,
    Z_out,
    Z_w,
    chi,
    loss,
    omega,
    penalty,
    w,
    w_0,
    xi,
    z,
)
from replicalc_derivations.symbols import n, x

Scaling = dict[sp.Symbol, sp.Expr]


def _in_exponentials(factor: sp.Expr) -> sp.Expr:
    """A block's mean, with each power as an exponential. The sizes are no whole numbers any more."""
    if not isinstance(factor, Average):
        return factor
    base, exponent = factor.integrand.as_base_exp()
    return Average(sp.exp(exponent * sp.log(_in_exponentials(base)), evaluate=False), factor.variable)


def outermost_log(term: sp.Expr) -> sp.Expr:
    """That of a partition function, or of the mean over the largest blocks."""
    return next(each for each in sp.preorder_traversal(term) if isinstance(each, sp.log))


def first_order(expr: sp.Expr) -> sp.Expr:
    """The slope in n at n = 0. There each mean under a logarithm is that of 1, or the total of a law."""

    def slope(term: sp.Expr) -> sp.Expr:
        if not isinstance(term, sp.log):
            return sp.factor_terms(sp.expand(replica_limit(term, n)))
        (power,) = (each for each in term.atoms(sp.Pow) if each.exp.has(n))
        mark = sp.Dummy(positive=True)
        rate = replica_limit(mark**power.exp, n).xreplace({mark: _in_exponentials(power.base)})
        return term.args[0].xreplace({power: rate})

    return sp.Add(*map(slope, sp.Add.make_args(expr)))


def cold_scaling(term: sp.Expr, one_weight: sp.Integral, blocks: Blocks = Blocks()) -> Scaling:  # noqa: B008
    """The powers of T with which every term in the exponent of one weight grows as the penalty's does."""
    (call,), (exponential,) = term.atoms(Z_w), one_weight.atoms(sp.exp)
    scaling = {V: T * chi}
    for each in sp.Add.make_args(sp.expand(exponential.args[0].xreplace({B: call.args[0]}))):
        (conjugate,) = each.free_symbols - {w, w_0, x, *blocks.fields}
        scaling[conjugate] = conjugate / T ** (each / each.diff(conjugate) / conjugate)
    return scaling | {size: T * rate for size, rate in zip(blocks.sizes, blocks.rates, strict=True)}


def least_of_weight(one_weight: sp.Integral, scaling: Scaling) -> Minimum:
    """The limit of -T ln Z_w, by Laplace's method. The field B grows like the conjugates."""
    integrand = one_weight.function.replace(P_w, lambda value: sp.exp(-penalty(value) / T))
    exponent = sp.powsimp(integrand).args[0].xreplace(scaling | {B: B / T})
    return Minimum(sp.expand(-T * exponent), w)


def least_of_example(one_example: sp.Expr, scaling: Scaling) -> Minimum:
    """The limit of -T ln Z_out. The Gaussian density of a replica's own field counts in the exponent."""
    (call,) = one_example.atoms(omega)
    label, field = call.args
    own = solve_linear(field.xreplace(scaling) - z, OWN)
    return Minimum(loss(label, z) + sp.factor(T * own**2 / 2), z)


def slope_of_xi(expr: sp.Expr, symbol: sp.Symbol) -> sp.Expr:
    """The derivative in a symbol, with a name for each of the covariance."""
    marks = {each: sp.Dummy() for each in expr.atoms(*XI)}
    marked = expr.xreplace(marks)
    chain = (
        marked.diff(mark) * XI[XI.index(each.func) + 1](*each.args) * each.args[0].diff(symbol)
        for each, mark in marks.items()
    )
    return (marked.diff(symbol) + sp.Add(*chain)).xreplace({mark: each for each, mark in marks.items()})


def cold(term: sp.Expr, scaling: Scaling) -> sp.Expr:
    """The limit of -T times a term of ln Z / N."""

    def limit(each: sp.Expr) -> sp.Expr:
        if each.has(xi):  # by l'Hopital's rule, since T times the term is 0 at T = 0
            return sp.expand(slope_of_xi(sp.expand(-(T**2) * each.xreplace(scaling)), T).subs(T, 0))
        if not each.has(Z_w, Z_out):
            return sp.expand(-T * each.xreplace(scaling)).subs(T, 0)
        (call,), outermost = each.atoms(Z_w, Z_out), outermost_log(each)
        least = {Z_w: M_w, Z_out: M_out}[call.func](*call.args)
        sizes = {size: rate for size, rate in scaling.items() if not call.has(size)}
        return each.xreplace(sizes | {outermost: -T * outermost.xreplace(sizes | {sp.log(call): -least / T})})

    return sp.Add(*map(limit, sp.Add.make_args(term)))
