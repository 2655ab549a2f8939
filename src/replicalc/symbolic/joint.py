"""The mean of a function of several correlated Gaussian fields, in as few one-dimensional averages as it takes."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sympy as sp

from replicalc.symbolic.calculus import mean_of
from replicalc.symbolic.gaussian import gaussian_average
from replicalc.symbolic.nodes import H, Implicit
from replicalc.symbolic.stretches import indicator

VARIABLES = sp.symbols("x v s", real=True)


class Window(NamedTuple):
    """The event that a field lies between two ends."""

    field: sp.Expr
    low: sp.Expr
    high: sp.Expr


def chance_between(low: sp.Expr, high: sp.Expr, mean: sp.Expr, variance: sp.Expr) -> sp.Expr:
    """That a normal variable lies between two ends. One tail is never written as 1 less the other."""
    if variance == 0:
        return indicator(mean, low, high)
    if low == -sp.oo:
        return sp.S.One if high == sp.oo else H((mean - high) / sp.sqrt(variance))
    above = H((low - mean) / sp.sqrt(variance))
    return above if high == sp.oo else above - H((high - mean) / sp.sqrt(variance))


def triangular(
    fields: Sequence[sp.Expr], normals: Sequence[sp.Symbol]
) -> tuple[list[sp.Expr], list[sp.Dummy]]:
    """Fields that are linear in standard ``normals``, in new ones, of which each field brings in at most one.

    This is Cholesky's factorisation. Its Gram determinants are sums of squared minors, in which nothing cancels.
    """
    rows = [[field.diff(each) for each in normals] for field in fields]

    def gram(first: list[list[sp.Expr]], second: list[list[sp.Expr]]) -> sp.Expr:
        def minors(matrix: list[list[sp.Expr]]) -> list[sp.Expr]:
            columns = itertools.combinations(range(len(normals)), len(matrix))
            return [_tidy(sp.Matrix(matrix)[:, list(each)].det(method="laplace")) for each in columns]

        return sp.Add(*(a * b for a, b in zip(minors(first), minors(second), strict=True)))

    basis: list[list[sp.Expr]] = []
    volumes, variables, written = [sp.S.One], list[sp.Dummy](), []
    for field, row in zip(fields, rows, strict=True):
        total = field.xreplace(dict.fromkeys(normals, sp.S.Zero))
        for k, variable in enumerate(variables):
            total += (
                gram(basis[: k + 1], [*basis[:k], row])
                / sp.sqrt(volumes[k])
                / sp.sqrt(volumes[k + 1])
                * variable
            )
        if (volume := gram([*basis, row], [*basis, row])) != 0:
            variables.append(sp.Dummy(real=True))
            total += sp.sqrt(sp.factor_terms(volume / volumes[-1])) * variables[-1]
            basis, volumes = [*basis, row], [*volumes, volume]
        written.append(total)
    return written, variables


def _tidy(minor: sp.Expr) -> sp.Expr:
    return sp.S.Zero if sp.expand(minor) == 0 else minor


def is_polynomial(f: sp.Expr, *symbols: sp.Symbol) -> bool:
    """As it is written."""
    if not f.has(*symbols) or f in symbols:
        return True
    if f.is_Pow:
        return bool(f.exp.is_Integer and f.exp > 0) and is_polynomial(f.base, *symbols)
    return (f.is_Add or f.is_Mul) and all(is_polynomial(each, *symbols) for each in f.args)


def joint_mean(
    f: sp.Expr,
    fields: Mapping[sp.Symbol, sp.Expr],
    normals: Sequence[sp.Symbol],
    windows: Sequence[Window] = (),
) -> sp.Expr:
    """The mean of ``f``, where it lies in the ``windows``. Its symbols ``fields`` are linear in the ``normals``."""
    used = [each for each in fields if f.has(each)]
    rough = [each for each in used if not is_polynomial(f, each)]
    smooth = [each for each in used if each not in rough]
    windows = [each for each in windows if each[1:] != (-sp.oo, sp.oo)]
    forms = [*map(fields.get, rough), *(each.field for each in windows), *map(fields.get, smooth)]
    written, variables = triangular(forms, normals)
    values = written[: len(rough)] + written[len(written) - len(smooth) :]
    total = f.xreplace(dict(zip(rough + smooth, values, strict=True)))
    waiting = [
        each._replace(field=field) for each, field in zip(windows, written[len(rough) :], strict=False)
    ]
    for depth, x in reversed(list(enumerate(variables))):
        own, waiting = ([each for each in waiting if each.field.has(x) == side] for side in (True, False))
        if len(own) == 1 and not total.has(x):
            field, low, high = own[0]
            total *= chance_between(low, high, field.xreplace({x: 0}), field.diff(x) ** 2)
        elif not own and is_polynomial(total, x):
            total = _moments(total, x)
        elif not depth and is_polynomial(total, x) and not total.has(Implicit):
            total = gaussian_average(total * sp.Mul(*(indicator(*each) for each in own)), x)
        else:
            name = VARIABLES[depth]
            total = mean_of((total * sp.Mul(*(indicator(*each) for each in own))).xreplace({x: name}), name)
    return total * sp.Mul(*(indicator(*each) for each in waiting))


def _moments(polynomial: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """The mean of a polynomial, term by term of its Taylor series, so that no square is multiplied out."""
    constant, polynomial = polynomial.as_independent(x, as_Add=False)
    total, order = sp.S.Zero, 0
    while polynomial != 0:
        total += polynomial.xreplace({x: sp.S.Zero}) / sp.factorial2(order)
        polynomial, order = polynomial.diff(x, 2), order + 2
    return constant * total
