"""The limits n -> 0 and T -> 0."""

import sympy as sp

from replicalc.symbolic.algebra import solve_linear
from replicalc.symbolic.nodes import Minimum
from replicalc.symbolic.overlap_matrix import replica_limit
from replicalc.symbolic.partition import OWN
from replicalc_derivations.replica.notation import (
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
    z,
)
from replicalc_derivations.symbols import n, x

Scaling = dict[sp.Symbol, sp.Expr]


def first_order(expr: sp.Expr) -> sp.Expr:
    """The slope in n at n = 0. There each mean under a logarithm is that of 1, or the total of a law."""

    def slope(term: sp.Expr) -> sp.Expr:
        if not isinstance(term, sp.log):
            return sp.factor_terms(sp.expand(replica_limit(term, n)))
        (power,) = (each for each in term.atoms(sp.Pow) if each.exp.has(n))
        mark = sp.Dummy(positive=True)
        return term.args[0].xreplace({power: replica_limit(mark**power.exp, n).xreplace({mark: power.base})})

    return sp.Add(*map(slope, sp.Add.make_args(expr)))


def cold_scaling(term: sp.Expr, one_weight: sp.Integral) -> Scaling:
    """The powers of T with which every term in the exponent of one weight grows as the penalty's does."""
    (call,), (exponential,) = term.atoms(Z_w), one_weight.atoms(sp.exp)
    scaling = {V: T * chi}
    for each in sp.Add.make_args(sp.expand(exponential.args[0].xreplace({B: call.args[0]}))):
        (conjugate,) = each.free_symbols - {w, w_0, x}
        scaling[conjugate] = conjugate / T ** (each / each.diff(conjugate) / conjugate)
    return scaling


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


def cold(term: sp.Expr, scaling: Scaling) -> sp.Expr:
    """The limit of -T times a term of ln Z / N."""

    def limit(each: sp.Expr) -> sp.Expr:
        if not each.has(Z_w, Z_out):
            return sp.expand(-T * each.xreplace(scaling)).subs(T, 0)
        least = {Z_w: M_w, Z_out: M_out}
        return each.replace(sp.log, lambda call: least[call.func](*call.args))

    return sp.Add(*map(limit, sp.Add.make_args(term)))
