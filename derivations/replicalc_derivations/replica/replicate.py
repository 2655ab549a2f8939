"""The first pass: the n-th power of the partition function, as an integral over n copies of the weights."""

import sympy as sp

from replicalc_derivations.replica.notation import (
    EXAMPLES,
    SITES,
    STUDENTS,
    a,
    fields,
    weights,
    y,
)
from replicalc_derivations.symbols import n


def factor_of(expr: sp.Expr, limits: tuple[sp.Expr, ...]) -> sp.Expr:
    """What one weight or one example contributes to an integrand. 1 if there is no product over those."""
    integrand = expr.function if isinstance(expr, sp.Integral) else expr
    for product in sp.Mul.make_args(integrand):
        *inner, outer = product.limits
        if outer == limits:
            return sp.Product(product.function, *inner) if inner else product.function
    return sp.S.One


def of_replica(expr: sp.Expr, replica: sp.Expr) -> sp.Expr:
    """``expr`` with the weights and the fields of one replica."""
    own = (each for each in expr.atoms(sp.Indexed) if each.base in (weights, fields))
    return expr.xreplace({each: each.base[(replica, *each.indices)] for each in own})


def replicate(Z: sp.Integral, chance: sp.Expr) -> sp.Integral:
    """The mean of Z^n over the labels, which have this ``chance``. A teacher in that is the replica 0."""

    def copies(limits: tuple[sp.Expr, ...]) -> sp.Expr:
        student, teacher = factor_of(Z, limits), factor_of(chance, limits)
        if chance == Z:  # then the teacher is like any other
            return sp.Product(of_replica(student, a), (a, 0, n), limits)
        return sp.Product(
            of_replica(teacher, sp.S.Zero) * sp.Product(of_replica(student, a), STUDENTS), limits
        )

    return sp.Integral(copies(SITES) * copies(EXAMPLES), *Z.variables, y)
