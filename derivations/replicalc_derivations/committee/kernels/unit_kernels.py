"""One unit's kernel and its derivatives, arranged so that double precision holds far into the tails.

At general r the kernel ``b(h)`` is an integral over u, which the solvers take numerically; this topic gives
them its integrands. As r -> 0 it is the closed form B. Derivatives in h come in units of the stiffness,
``slope = (ln b)' / stiffness`` and ``curvature = (ln b)'' / stiffness``, which stay finite at r = 0.
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.symbolic.algebra import along, require_zero, with_logs_of_tails
from replicalc.symbolic.gaussian import normal_form, tidy
from replicalc.symbolic.nodes import H, Hazard, HazardExcess, Logistic, density
from replicalc.symbolic.records import Chapter, Routine
from replicalc_derivations.committee.representations import count, free_energy, legendre, saddle
from replicalc_derivations.model import Model
from replicalc_derivations.symbols import X, delta, eps, gap, h, lam, mu, r, stiffness, u, y


@dataclass(frozen=True)
class UnitKernels:
    """This topic makes code only."""

    chapter: Chapter


@cache
def derive(model: Model) -> UnitKernels:
    """The routines for one unit."""
    return UnitKernels(Chapter("One unit", code=(*_at_general_r(model), *_as_r_vanishes(model))))


def _at_general_r(model: Model) -> tuple[Routine, ...]:
    theory, equations = free_energy.derive(model), saddle.derive(model)
    log_chance = theory.log_vote_chance
    pull = -log_chance.diff(u)
    bend = pull.diff(u)
    means = sp.symbols("mean_R mean_R_squared mean_W mean_y mean_y_R", real=True)
    mean_pull, mean_pull_squared, mean_bend, mean_y, mean_y_pull = means

    # The derivative of a mean is the mean of the derivative, plus the covariance with the log-weight's.
    per_field, per_y = theory.argument.diff(h), theory.argument.diff(y)
    slope = -per_field * mean_pull * lam
    curvature = slope.diff(mean_pull) * per_field * (mean_bend - r * (mean_pull_squared - mean_pull**2))
    # By parts, the derivative in h falls on the Gaussian weight of y instead.
    by_parts = slope.diff(mean_pull) * per_field / per_y * (mean_y_pull - mean_y * mean_pull)

    # A - 1 is the average of the two votes' weights less 1, which vanishes outside the layer.
    near, far = log_chance.subs(u, -abs(u)), log_chance.subs(u, abs(u))
    layer_weight = (sp.exp(r * near) - 1) + sp.exp(r * far)
    excess = sp.symbols("mean_excess mean_y_excess mean_y_squared_excess", real=True)
    derivatives = []
    for order in range(3):
        hermite = sp.Poly(
            sp.expand((-per_field / per_y) ** order * density(y).diff(y, order) / density(y)), y
        )
        derivatives.append(sum(coefficient * excess[power] for (power,), coefficient in hermite.terms()))
    log_total = sp.log(1 + excess[0])
    first = log_total.diff(excess[0]) * derivatives[1]
    second = along(log_total.diff(excess[0]), {excess[0]: derivatives[1]}) * derivatives[1]
    second += log_total.diff(excess[0]) * derivatives[2]

    scale = ((lam, equations.lam),)
    return (
        Routine(
            "kernels",
            "saddle_integrands",
            "The logarithm of the weight H(u)^r, then R(u) and the observables of the equations for q* and w.",
            (u, r),
            (r * log_chance, pull, equations.inner_observable, legendre.derive(model).size_observable),
        ),
        Routine(
            "kernels",
            "replicon_integrands",
            "The logarithm of the weight H(u)^r, then R, R^2, W = R', W^2, y and y R.",
            (u, y, r),
            (r * log_chance, pull, pull**2, bend, bend**2, y, y * pull),
        ),
        Routine("kernels", "slope", "(ln b)' over the stiffness.", (mean_pull, delta, gap, r), slope, scale),
        Routine(
            "kernels",
            "curvature",
            "(ln b)'' over the stiffness, in the form that is accurate for q* - q < 1 - q*.",
            (mean_pull, mean_pull_squared, mean_bend, delta, gap, r),
            curvature,
            scale,
        ),
        Routine(
            "kernels",
            "curvature_by_parts",
            "(ln b)'' over the stiffness, in the form that is accurate for q* - q > 1 - q*.",
            (mean_pull, mean_y, mean_y_pull, delta, gap, r),
            by_parts,
            scale,
        ),
        Routine(
            "kernels", "layer_weight", "H(u)^r + H(-u)^r - 1, whose average is A - 1.", (u, r), layer_weight
        ),
        Routine(
            "kernels",
            "layer_total",
            "ln A and its two derivatives over the stiffness, from moments in y of the layer's weight.",
            (*excess, gap, stiffness),
            (log_total, first / stiffness, second / stiffness),
        ),
    )


def _as_r_vanishes(model: Model) -> tuple[Routine, ...]:
    limit = count.derive(model)

    def without_gaussians(expr: sp.Expr) -> sp.Expr:
        """``expr`` with H = density / R, once the Gaussians have cancelled."""
        hazards = expr.replace(H, lambda argument: density(argument) / Hazard(argument))
        return normal_form(hazards.subs(X, limit.X)).subs(limit.X, X)

    def as_excesses(expr: sp.Expr) -> sp.Expr:
        """An expression linear in R, with R - u in its place, once the terms linear in h have cancelled."""
        excesses = {each: HazardExcess(each.args[0]) + each.args[0] for each in expr.atoms(Hazard)}
        linear = expr.xreplace(excesses)
        bare = linear.replace(HazardExcess, lambda _: 0)
        return sp.expand(linear - bare) + tidy(bare.subs(X, limit.X)).subs(limit.X, X)

    # B = agreeing + opposing. The chance of the opposing side is a ratio of hazards: nothing underflows.
    log_agreeing, log_opposing = with_logs_of_tails(limit.agreeing), with_logs_of_tails(limit.opposing)
    against, along_with = without_gaussians(limit.opposing / limit.agreeing).as_numer_denom()
    chance = against / (against + along_with)
    log_odds_slope = as_excesses((log_opposing - log_agreeing).diff(h))

    # The moving boundary between the sides adds nothing to B', so the slope is the mean pull on the opposing side.
    pull = as_excesses(without_gaussians(normal_form(limit.B.diff(h).subs(X, limit.X)) / limit.opposing))
    pull = sp.factor(pull / limit.stiffness).subs(limit.X, X)
    require_zero(
        (limit.stiffness * pull * limit.opposing - limit.B.diff(h))
        .replace(HazardExcess, lambda argument: density(argument) / H(argument) - argument)
        .subs(X, limit.X),
        "the slope of ln B is the mean pull",
    )
    opposed, agreed, pulled = sp.symbols("opposed agreed pull", real=True)
    curvature = opposed * (pull.diff(h) + agreed * pulled * log_odds_slope)

    # A = 1 + exp(log_excess).
    log_excess = with_logs_of_tails(limit.A - 1)
    share = sp.Symbol("log_excess", real=True)
    total_slope = sp.factor(log_excess.diff(h) / limit.stiffness) * Logistic(share)
    total_curvature = total_slope.diff(h) + total_slope.diff(share) * log_excess.diff(h)

    scale = ((X, limit.X),)
    return (
        Routine(
            "kernels",
            "count_sides",
            "The logarithms of the two terms of B, in which a block's field agrees with the vote and opposes it.",
            (h, eps, mu),
            (log_agreeing, log_opposing.subs(sp.log(X), sp.log(limit.X))),
            scale,
        ),
        Routine(
            "kernels",
            "count_unit",
            "The chance of the opposing side, then two derivatives of ln B over the stiffness.",
            (h, eps, mu),
            (opposed, opposed * pulled, curvature),
            (*scale, (opposed, chance), (agreed, along_with / (against + along_with)), (pulled, pull)),
        ),
        Routine(
            "kernels",
            "count_total",
            "ln A as r -> 0, and its two derivatives over the stiffness.",
            (h, eps, mu),
            (sp.log(1 + sp.exp(share)), total_slope, total_curvature),
            (*scale, (share, log_excess)),
        ),
    )
