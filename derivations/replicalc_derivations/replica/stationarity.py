"""The derivatives of a general term, in those of ln Z_w and ln Z_out in their fields.

The derivative of a Gaussian average in its variance is half the mean of the second derivative. That serves for the
fields that all replicas share, and for the one inside Z_out.
"""

from collections.abc import Mapping

import sympy as sp

from replicalc.symbolic.algebra import along
from replicalc.symbolic.partition import OWN
from replicalc_derivations.replica.notation import (
    Q_0,
    B,
    E,
    R,
    Z_out,
    Z_w,
    shared,
    w,
    w_0,
    x_0,
)
from replicalc_derivations.symbols import q, x

# The first two derivatives of ln Z in the field.
DERIVATIVES = {Z_w: sp.symbols("f_w f_w_prime", real=True), Z_out: sp.symbols("f_out f_out_prime", real=True)}
z_0 = sp.Symbol("z_0", real=True)


def _heat(meaning: sp.Expr, rates: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
    """The change of a partition function at a fixed field, over its second derivative in the field."""
    if isinstance(meaning, sp.Integral):
        return sp.factor(along(meaning.function, rates) / meaning.function.diff(B, 2)).xreplace({w: 1})
    return along(meaning.integrand.args[1].diff(OWN) ** 2, rates) / 2


def change(term: sp.Expr, meaning: sp.Expr, rates: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
    """The derivative of a general term along these rates. E is the mean over its fields, labels and teacher."""
    total = sp.S.Zero
    for each in sp.Add.make_args(term):
        if not (calls := each.atoms(Z_w, Z_out)):
            total += along(each, rates)
            continue
        (call,) = calls
        field, (first, second) = call.args[-1].xreplace({shared: q - R**2 / Q_0}), DERIVATIVES[call.func]
        Z, once, twice = sp.Dummy(positive=True), sp.Dummy(), sp.Dummy()
        # A Bayes-optimal term has Z as a factor, which is then the law that E averages over.
        is_planted = int(each.xreplace({sp.log(call): 1}).has(call))
        f, in_field = sp.log(Z) * Z**is_planted, {Z: once, once: twice}
        rate = along(field.diff(x) ** 2, rates) / 2 * along(along(f, in_field), in_field)
        rate += along(field.xreplace({x: 0}), rates) * along(f, in_field) + _heat(
            meaning, rates
        ) * twice * f.diff(Z)
        rate = sp.expand((rate / Z**is_planted).xreplace({once: Z * first, twice: Z * (second + first**2)}))
        for part in sp.Add.make_args(sp.expand(rate.xreplace({x_0: z_0 / sp.sqrt(Q_0)}))):
            factor, mean = part.as_independent(first, second, z_0, w_0)
            total += factor * E(mean)
    return total
