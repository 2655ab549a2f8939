"""The second pass: the mean over Gaussian inputs, after which the replicas meet only through their overlaps."""

import sympy as sp

from replicalc.symbolic.gaussian import gaussian_average
from replicalc_derivations.replica.notation import (
    EXAMPLES,
    SITES,
    N,
    a,
    b,
    conjugates,
    fields,
    inputs,
    j,
    nu,
    overlaps,
    sources,
    w,
    y,
    z,
    z_hat,
)
from replicalc_derivations.replica.replicate import factor_of, of_replica
from replicalc_derivations.symbols import n, x


def replicas_of(moment: sp.Integral) -> tuple[sp.Expr, sp.Expr]:
    """The first and the last."""
    has_teacher = any(each.indices[0] == 0 for each in moment.atoms(sp.Indexed)) or moment.has(
        sp.Tuple(a, 0, n)
    )
    return sp.S(int(not has_teacher)), n


def _one(expr: sp.Expr, index: sp.Symbol) -> sp.Expr:
    """``expr`` without the index of its weight or its example."""
    own = (each for each in expr.atoms(sp.Indexed) if each.indices[-1] == index)
    return expr.xreplace({each: each.base[each.indices[:-1]] if each.rank > 1 else y for each in own})


def characteristic_exponent(field: sp.Sum, overlap: sp.Expr, moment: sp.Integral) -> sp.Sum:
    """ln E exp(i sum_a z_hat_a z_a) over the inputs of one example, which have the variance 1/N."""
    source, replicas = sp.Dummy(real=True), replicas_of(moment)
    one_input = sp.expand_log(sp.log(gaussian_average(sp.exp(source * x / sp.sqrt(N)), x)))
    first, second = (
        sp.I * sources[each] * of_replica(field.function.diff(inputs[nu, j]), each) for each in (a, b)
    )
    scale, term = one_input.xreplace({source**2: first * second}).as_independent(j)
    factor, total = overlap.as_independent(sp.Sum)
    pair = (scale * sp.Sum(term, SITES)).xreplace({total: overlaps[a, b] / factor})
    return sp.Sum(pair, (b, *replicas), (a, *replicas))


def one_example(moment: sp.Integral, exponent: sp.Sum) -> sp.Integral:
    """The mean of an example's factor, where the density of its fields is the Fourier transform of exp(exponent)."""
    phase = sp.Sum(-sp.I * sources[a] * fields[a], (a, *replicas_of(moment)))
    return sp.Integral(_one(factor_of(moment, EXAMPLES), nu) * sp.exp(phase + exponent), z_hat, z, y)


def fixing_exponent(overlap: sp.Expr, moment: sp.Integral) -> sp.Sum:
    """That of the Fourier integrals of the delta functions which fix the overlaps."""
    replicas = replicas_of(moment)
    return sp.Sum(conjugates[a, b] * (N * overlap - N * overlaps[a, b]) / 2, (b, *replicas), (a, *replicas))


def weights_exponent(moment: sp.Integral, fixing: sp.Sum) -> sp.Expr:
    """The logarithm of the integral over all weights, over N. It is a product of N equal integrals."""
    (total,) = fixing.function.atoms(sp.Sum)
    mark = sp.Dummy()
    linear = fixing.function.xreplace({total: mark})
    coupling = sp.Sum(linear.diff(mark) * _one(total.function, j), *fixing.limits)
    one_weight = sp.Integral(_one(factor_of(moment, SITES), j) * sp.exp(coupling), w)
    return -sp.Sum(-linear.xreplace({mark: 0}) / N, *fixing.limits) + sp.log(one_weight)
