"""The capacity of K sign units with one step of replica symmetry breaking.

The replicas of Gardner's volume fall into blocks of m, with the overlap q1 within a block and q0 between
blocks. That is the overlap matrix of (5) with r = m, so the weights' entropy carries over. The patterns' part
does not: each replica now chooses its own votes, so the trace stands inside the m-th power, and the average
over y does not factorise. At the capacity q1 -> 1 and m -> 0, with c = m / (1 - q1) fixed.
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.errors import DerivationError
from replicalc.symbolic.algebra import require_zero, solve_linear, with_logs_of_tails
from replicalc.symbolic.expansion import expand
from replicalc.symbolic.gaussian import gaussian_average
from replicalc.symbolic.nodes import H, LogAddExp, Logistic, density
from replicalc.symbolic.overlap_matrix import replica_limit
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Chapter, Routine
from replicalc_derivations.committee.one_step import capacity_law
from replicalc_derivations.committee.one_step.symbols import (
    CHECKS,
    c,
    capacity,
    in_q0,
    log_c,
    mean_log_Z,
    squared_distance,
    t,
)
from replicalc_derivations.committee.representations import free_energy
from replicalc_derivations.model import Model
from replicalc_derivations.symbols import alpha, delta, eps, gap, h, n, q, r, u, y

m, q1 = sp.symbols("m q_1", positive=True)
S, w = sp.Symbol("S"), sp.Function("w")


@dataclass(frozen=True)
class OneStep:
    """At the capacity ``entropic + alpha E ln Z = 0``. In Z, a field t < 0 that must be positive weighs ``weight``."""

    entropic: sp.Expr  # in q, eps and c
    weight: sp.Expr  # in t and c
    chapter: Chapter


@cache
def derive(model: Model) -> OneStep:
    """The capacity as a least value over q0 and c, the averages of one unit, and the law at large K."""
    page = Page(lambda expr: in_q0(expr.xreplace({r: m, delta: 1 - q1, gap: q1 - q})))
    entropic, weight, load = _functional(page, model)
    code = (
        Routine(
            "one_step",
            "load",
            "The load at which the entropy with one step vanishes, for a trial q = q0 and ln c.",
            (q, eps, log_c, mean_log_Z),
            _in_log_c(entropic) * sp.cancel(load / entropic),
        ),
        *_one_unit(page, weight),
    )
    law = capacity_law.derive(model, entropic, weight)
    chapter = Chapter("One step of breaking at any K", (*page.formulas, *law.formulas), code + law.code)
    return OneStep(entropic, weight, chapter)


def _at_capacity(expr: sp.Expr) -> sp.Expr:
    """The limit of ``expr`` as m -> 0 at fixed c."""
    series = expand(expr.xreplace({gap: eps - delta}).xreplace({delta: r / c}), r)
    if series.valuation < 0:
        raise DerivationError(f"{expr} has no limit as m -> 0 at fixed c.")
    return sp.expand_log(series.terms.get(0, sp.S.Zero))


def _functional(page: Page, model: Model) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """The weights' entropy, the weight of a field on the wrong side, and the load at which the entropy vanishes."""
    theory = free_energy.derive(model)
    page.assume(
        "One step of breaking: the replicas form blocks of m, with the overlap q1 within a block and q0 between "
        "blocks, for every unit. Continued to m < 1, the entropy is the least value over q0, q1 and m. Further "
        "steps can only lower it.",
        by=f"{CHECKS}::test_the_functional_is_the_limit_of_the_entropy_with_one_step",
    )
    per_block = page.derive(
        "The overlap matrix is that of the free energy, with blocks of m. The first order of its ln det in the "
        "number of blocks is m times the weights' entropy.",
        S,
        replica_limit,
        model.weights_entropy(theory.overlaps),
        n,
    )
    page.define("At the capacity q1 -> 1 and m -> 0, and their ratio stays.", c, r / delta)
    entropic = page.derive("Take that limit.", S, lambda: _collected(_at_capacity(per_block)))

    def log_weight(field: sp.Expr) -> sp.Expr:
        return _at_capacity(r * theory.log_vote_chance.xreplace({u: -field / sp.sqrt(delta)}))

    size = sp.Dummy(positive=True)
    require_zero(log_weight(size), "a vote that agrees with its field costs nothing")
    weight = page.derive(
        "A block shares the fields t = sqrt(q0) x + sqrt(q1 - q0) y. A replica's chance of a vote, to the power "
        "m, tends to 1 if the vote agrees with t. If not, the far tail of H leaves this weight.",
        w(t),
        lambda: sp.exp(log_weight(-size).subs(size, -t)),
    )
    page.assume(
        "The trace over the allowed votes stands inside the m-th power, so only its largest term is left: that "
        "of the allowed orthant nearest to the K fields, at the distance d. Z_P is the mean over all the y of the "
        "product of its weights.",
        sp.Symbol("Z_P"),
        sp.Function("E_y")(weight.subs(t**2, squared_distance)),
        by=f"{CHECKS}::test_the_functional_is_the_limit_of_the_entropy_with_one_step",
    )
    load = page.derive(
        "m times the entropy is S + alpha E ln Z_P. Where that is negative for some q0 and c, the entropy tends to "
        "minus infinity and no weights are left.",
        alpha,
        solve_linear,
        entropic + alpha * mean_log_Z,
        alpha,
    )
    page.formula(
        "one_step_functional",
        "The capacity with one step of replica symmetry breaking",
        capacity,
        load,
        uses=("free_energy",),
        condition="q0 and c make it least. E is the mean over the x and both outputs. A replica "
        "estimate, not a proven capacity",
    )
    return entropic, weight, load


def _collected(entropic: sp.Expr) -> sp.Expr:
    """``entropic`` with its logarithms joined into one, and the rest factored."""
    rational, logarithms = sp.expand(entropic).as_independent(sp.log, as_Add=True)
    factor, joined = sp.factor_terms(logarithms).as_coeff_Mul()
    return factor * sp.log(sp.expand(sp.exp(joined))) + sp.factor(rational)


def _in_log_c(entropic: sp.Expr) -> sp.Expr:
    """``entropic`` in ln c, since c grows with K past the range of doubles."""
    logit = log_c + sp.log(eps)
    share = sp.Dummy(positive=True)  # c eps / (1 + c eps)
    rational, logarithm = entropic.as_independent(sp.log, as_Add=True)
    rational = sp.factor(rational.subs(c, share / (1 - share) / eps)).subs(share, Logistic(logit))
    result = rational + logarithm.subs(sp.log(1 + c * eps), LogAddExp(0, logit))
    if result.has(c):
        raise DerivationError(f"{entropic} is not a function of 1 + c (1 - q0).")
    return result


def _one_unit(page: Page, weight: sp.Expr) -> tuple[Routine, ...]:
    """The averages over one unit's y, from which Z follows by counting votes."""
    field = page.define("One unit's field, for h = sqrt(q0) x.", sp.Symbol("z"), h + sp.sqrt(eps) * y)
    page.quote(
        "If j fields must be positive, the nearest orthant keeps the j largest. Given the j-th largest, t, the "
        "others are independent: each lies below t, or above t with its weight. So Z_P is one integral over t of "
        "a count of votes. For parity t is the weakest field, which is the one to turn.",
        by=f"{CHECKS}::test_Z_against_sampled_fields",
    )
    below = page.derive(
        "The chance that it lies below t.",
        sp.Function("F")(t),
        lambda: gaussian_average(sp.Heaviside(t - field), y),
    )
    above = gaussian_average(sp.Heaviside(field - t), y)
    tail = page.derive(
        "The mean weight of the fields above t, if all of them were on the wrong side.",
        sp.Function("G")(t),
        gaussian_average,
        weight.subs(t, field) * sp.Heaviside(field - t),
        y,
    )
    page.formula(
        "one_step_unit",
        "The mean weight of a unit whose field lies above t < 0, with one step of breaking",
        sp.Function("B")(t),
        above.subs(t, 0) + tail - tail.subs(t, 0),
        uses=("one_step_functional",),
    )
    (argument,) = (each.args[0] for each in below.atoms(H))
    log_density = sp.log(density(u)).expand(force=True).subs(u, argument) + sp.log(-argument.diff(t))
    return (
        Routine(
            "one_step",
            "field_law",
            "The logarithms of the chance that a unit's field lies below t, of its density at t, and of the "
            "chance that it lies above t.",
            (h, t, eps),
            (with_logs_of_tails(below), log_density, with_logs_of_tails(above)),
        ),
        Routine(
            "one_step",
            "log_weighted_tail",
            "ln G(t): the mean over a unit's fields above t of the weight that they have on the wrong side.",
            (h, t, eps, c),
            sp.expand_log(with_logs_of_tails(tail)),
        ),
        Routine(
            "one_step",
            "log_weight",
            "The logarithm of the weight of a field t on the wrong side, and its derivative in t.",
            (t, c),
            tuple(sp.expand_log(sp.log(weight)).diff(t, order) for order in range(2)),
        ),
    )
