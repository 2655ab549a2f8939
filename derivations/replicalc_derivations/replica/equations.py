"""The steps to the saddle-point equations."""

from collections.abc import Mapping

import sympy as sp

from replicalc.symbolic.algebra import solve_linear
from replicalc_derivations.replica.calculation import Calculation
from replicalc_derivations.replica.limits import cold_scaling
from replicalc_derivations.replica.notation import (
    B,
    E,
    Labels,
    M_out,
    M_w,
    R,
    R_hat,
    T,
    V,
    V_hat,
    Z_out,
    Z_w,
    chi,
    q_hat,
    y,
)
from replicalc_derivations.replica.stationarity import DERIVATIVES, change
from replicalc_derivations.symbols import Q2_slope, alpha, h, q


def _cold(equation: sp.Expr, scaling: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
    """An equation at T = 0. There ln Z is -M/T, and the field of a weight is B/T."""
    (first, second), (force, bend) = DERIVATIVES[Z_w], DERIVATIVES[Z_out]
    sizes = {first: first, second: T * second, force: force / T, bend: bend / T}
    scaled = sp.expand(
        equation.xreplace(scaling).replace(E, lambda mean: mean.xreplace(sizes) / mean * E(mean))
    )
    terms = [(each, each.as_coeff_exponent(T)[1]) for each in sp.Add.make_args(scaled)]
    return sp.Add(*(each.subs(T, 1) for each, power in terms if power == min(power for _, power in terms)))


def steps(own: Calculation) -> None:
    """The equations, each solved for one unknown."""
    stated, page, weights, example = own.statement, own.page, own.general.weights, own.general.example
    names, sign = (
        ((M_w(B), M_out(y, h)), -1) if stated.is_cold else ((sp.log(weights.name), sp.log(example.name)), 1)
    )
    page.define(
        "This derivative is the mean of a weight in its field. A prime marks a further one.",
        DERIVATIVES[Z_w][0],
        sign * sp.Derivative(names[0], B),
    )
    has_examples = stated.covariance is None  # a spin glass's conjugates are known already
    if has_examples:
        page.define(
            "Likewise for one example, in h.", DERIVATIVES[Z_out][0], sign * sp.Derivative(names[1], h)
        )
    found: dict[sp.Symbol, sp.Expr] = {}

    def solved(rates: Mapping[sp.Symbol, sp.Expr], unknown: sp.Symbol, *terms: sp.Expr) -> sp.Expr:
        chain = Q2_slope if own.is_wide else 1
        equation = change(terms[0], weights.meaning, rates) + alpha * chain * change(
            terms[1], example.meaning, rates
        )
        found[unknown] = sp.factor(
            solve_linear(equation.xreplace({each: found.get(each, each) for each in (V, q_hat)}), unknown)
        )
        if not stated.is_cold:
            return found[unknown]
        equation = _cold(unknown - found[unknown], cold_scaling(weights.term, weights.meaning))
        return sp.factor(solve_linear(equation, chi if unknown == V else unknown))

    has_teacher = stated.labels is Labels.TEACHER
    plan = [({q_hat: 1}, q), ({q: 1, V: -1}, q_hat)]
    if stated.labels is not Labels.BAYES:
        plan = [({q_hat: 1}, V), ({V_hat: 1}, q), *[({R_hat: 1}, R)] * has_teacher, plan[1]]
        plan += [({V: 1}, V_hat)] * (own.fixed_norm is None) + [({R: 1}, R_hat)] * has_teacher
    plan = plan if has_examples else plan[:2]
    lead = (
        "The derivative of a Gaussian average in its variance is half the mean of the second derivative. Let E be the "
        f"mean over the fields{' and the labels' * has_examples}. "
    ) + "The teacher has the weight w_0 and the field z_0. " * (has_teacher and has_examples)
    for rates, unknown in plan:
        moved = (
            "q at a fixed norm" if len(rates) > 1 else "the norm" if V in rates else next(iter(rates)).name
        )
        text = f"{lead}The derivative in {moved} vanishes."
        page.derive(
            text,
            chi if stated.is_cold and unknown == V else unknown,
            solved,
            rates,
            unknown,
            weights.term,
            example.term,
        )
        lead = ""
    last = page.steps[-1]
    page.formula(
        "saddle_point", "The saddle-point equations", last.lhs, last.rhs, uses=(page.formulas[-1].name,)
    )
