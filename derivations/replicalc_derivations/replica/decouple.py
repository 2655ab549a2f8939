"""The fourth pass: a Gaussian field for each square of a sum over replicas, after which these are independent."""

from functools import cache
from typing import NamedTuple

import sympy as sp

from replicalc.symbolic.algebra import solve_linear
from replicalc.symbolic.gaussian import gaussian_average
from replicalc.symbolic.nodes import Average
from replicalc.symbolic.page import shown
from replicalc.symbolic.partition import OWN
from replicalc_derivations.replica.blocks import Blocks
from replicalc_derivations.replica.notation import (
    Q_0,
    B,
    R,
    Z_out,
    Z_w,
    a,
    b,
    fields,
    shared,
    sources,
    w,
    w_0,
    weights,
    x_0,
    y,
    z,
)
from replicalc_derivations.symbols import h, n, q, x


class Factorised(NamedTuple):
    """An expression in the partition function of one replica, which has this ``name`` and this ``meaning``."""

    expr: sp.Expr
    name: sp.Expr
    meaning: sp.Expr


shown.register(Factorised, lambda result: result.expr)


@cache
def _coupling() -> sp.Lambda:
    """The k for which the mean of exp(k x) is exp(c/2), as a function of c."""
    k, c = sp.Dummy(positive=True), sp.Dummy(positive=True)
    (root,) = sp.solve(sp.expand_log(sp.log(gaussian_average(sp.exp(k * x), x))) - c / 2, k)
    return sp.Lambda(c, root)


def _parts(expr: sp.Expr) -> tuple[sp.Integral, sp.Expr, sp.IndexedBase]:
    """The one integral over replicas in ``expr``, its exponent, and the variable that this is quadratic in."""
    (integral,) = expr.atoms(sp.Integral)
    (exponential,) = integral.atoms(sp.exp)
    return integral, exponential.args[0], sources if exponential.has(sources) else weights


def _sum_of(term: sp.Expr, exponent: sp.Expr) -> sp.Sum:
    """That over all replicas."""
    return next(each for each in exponent.atoms(sp.Sum) if each.function == term and not each.has(b))


def _over_blocks(exponent: sp.Expr, size: sp.Expr) -> sp.Sum:
    return next(each for each in exponent.atoms(sp.Sum) if each.limits[0] == (b, 1, n / size))


def linearise(expr: sp.Expr, blocks: Blocks) -> sp.Expr:
    """Hubbard and Stratonovich's transformation: for the teacher, for the sum over the students, and for each block."""
    integral, exponent, vector = _parts(expr)
    marks = {each: sp.Dummy() for each in sp.ordered(exponent.atoms(sp.Sum))}
    linear, total, introduced = (
        exponent.xreplace(marks),
        marks[_sum_of(vector[a], exponent)],
        list[sp.Symbol](),
    )
    for collective, field in ((vector[0], x_0), (total, x)):
        if (square := sp.expand(linear.diff(collective, 2))) != 0:
            # The teacher's square is completed with the term that couples it to the students.
            coupled = collective + (
                linear.diff(collective, total) / square * total if collective != total else 0
            )
            coupling = _coupling()(sp.expand(square.subs(q, shared + R**2 / Q_0)) if introduced else square)
            linear = sp.expand(linear - square * coupled**2 / 2 + coupling * field * coupled)
            introduced.append(field)
    for size, field in zip(blocks.sizes, blocks.fields, strict=True):
        squares = _over_blocks(exponent, size)
        coupling, part = _coupling()(2 * linear.diff(marks[squares])), sp.IndexedBase(field)[b]
        linear = linear.xreplace({marks[squares]: 0})
        linear += coupling * sp.Sum(part * squares.function.base, *squares.limits)
    linear = sp.collect(linear, total, sp.factor_terms).xreplace({mark: each for each, mark in marks.items()})
    averaged = integral.xreplace({exponent: linear})
    averaged = sp.Function("E_b")(averaged) if blocks.steps else averaged
    for field in reversed(introduced):
        averaged = Average(averaged, field)
    return expr.xreplace({integral: averaged})


def _transformed(factor: sp.Expr, exponent: sp.Expr, source: sp.Expr) -> sp.Expr:
    """The integral of ``factor * exp(exponent - i source z)`` over the source and z.

    One more Gaussian field makes the exponent linear. The integral over the source then fixes z.
    """
    square = exponent.diff(source, 2)
    slope = exponent.diff(source).xreplace({source: 0}) + _coupling()(square) * OWN
    at = factor.xreplace({z: sp.expand(solve_linear(slope - sp.I * z, z))})
    return Average(at, OWN) if square != 0 else at


def factorise(expr: sp.Expr, blocks: Blocks) -> Factorised:
    """Once the exponent is a sum over the replicas, each gives the same integral. So does each block of one size."""
    integral, exponent, vector = _parts(expr)
    within, mark = [_over_blocks(exponent, size) for size in blocks.sizes], sp.Dummy()
    shifts = (
        field * exponent.xreplace({each: mark}).diff(mark)
        for each, field in zip(within, blocks.fields, strict=True)
    )
    shift = sp.Add(*shifts)
    total, squares = _sum_of(vector[a], exponent), _sum_of(vector[a] ** 2, exponent)
    (product,) = integral.atoms(sp.Product)
    _, first, last = product.limits[0]
    first_mark, second_mark, one = sp.Dummy(), sp.Dummy(), sp.Dummy(real=True)
    exponent = exponent.xreplace(
        dict.fromkeys(exponent.atoms(sp.Sum), 0) | {total: first_mark, squares: second_mark}
    )
    pull, bend = exponent.diff(first_mark) + shift, exponent.diff(second_mark)

    def of_all(factor: sp.Expr) -> sp.Expr:
        """The replicas' factors multiply, and the mean over a block's field is taken once for each block."""
        count: sp.Expr = sp.S.One
        for each, field in reversed(list(zip(within, blocks.fields, strict=True))):
            size = n / each.limits[0][2]
            factor, count = Average(factor ** (size / count), field), size
        return factor ** ((last - first + 1) / count)

    teacher = sp.Mul(
        *(each for each in integral.function.args if each != product and not isinstance(each, sp.exp))
    )
    if vector == weights:
        name = Z_w(B)
        meaning = sp.Integral(product.function.xreplace({weights[a]: w}) * sp.exp(B * w + bend * w**2), w)
        whole = (teacher * of_all(Z_w(pull))).xreplace({weights[0]: w_0})
        whole = sp.Integral(whole, w_0) if whole.has(w_0) else whole
    else:
        name = Z_out(y, h)
        meaning = _transformed(product.function.xreplace({fields[a]: z}), sp.I * h * one + bend * one**2, one)
        teacher = _transformed(teacher.xreplace({fields[0]: z}), exponent.diff(sources[0]) * one, one)
        whole = sp.Integral(teacher * of_all(Z_out(y, sp.expand(pull / sp.I))), y)
    return Factorised(expr.xreplace({sp.Function("E_b")(integral): whole, integral: whole}), name, meaning)
