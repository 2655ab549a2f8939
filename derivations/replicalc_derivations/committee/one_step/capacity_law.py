"""The committee's capacity with one step of breaking, at large K and then at large ln K.

A majority that is short of votes gets them from the weakest fields, at a cost that falls like 1 / sqrt K. So c
grows like sqrt K, and the weights' entropy holds (1/4) ln K. The rest is Gardner's entropy at large K, but for
terms in ln alpha, and the capacity is the load at which the two balance.
"""

import sympy as sp

from replicalc.errors import DerivationError
from replicalc.symbolic.algebra import solve_linear
from replicalc.symbolic.boundary_layer import FinitePart
from replicalc.symbolic.expansion import expand
from replicalc.symbolic.nodes import Average, density
from replicalc.symbolic.page import Page
from replicalc.symbolic.power_log import split_logs
from replicalc.symbolic.records import Chapter, Expansion, Routine
from replicalc_derivations import large_load
from replicalc_derivations.committee.asymptotics import large_k
from replicalc_derivations.committee.laws import (
    ASYMPTOTIC,
    FURTHER_ORDERS,
    at_root,
    balance,
    in_K,
    through,
    vanishing_load,
)
from replicalc_derivations.committee.one_step.symbols import (
    CHECKS,
    c,
    capacity,
    in_q0,
    log_c,
    squared_distance,
    t,
)
from replicalc_derivations.model import Model
from replicalc_derivations.symbols import Q2, K, alpha, eps, log_K, one_minus_Q2, q, u, y

TERMS = 4
deficit = sp.Symbol("deficit", positive=True)  # minus the sum of the votes, over sqrt K
c_0 = sp.Symbol("c_0", positive=True)  # c, without its power of K
reach = sp.Symbol("delta", positive=True)  # the integral of the weight over all deficits
LAW_CHECK = "tests/broken/test_one_step_law.py::test_solved_capacities_approach_each_order_of_the_law"
ESTIMATE = "ln K >> 1. A replica estimate that further steps would lower, not a proven capacity"


def derive(model: Model, entropic: sp.Expr, weight: sp.Expr) -> Chapter:
    """The cost of a majority and the law, from the weights' entropy and the weight of a field on the wrong side."""
    if model.majority_layers != 1:
        raise DerivationError(
            f"One step of breaking is derived for one majority layer, not {model.majority_layers}."
        )
    page = Page(lambda expr: in_q0(in_K(expr)))
    overlap_map = large_k.derive(model).overlap_map
    log_weight = _majority_weight(page, weight)
    law = _law(page, model, _entropy(page, model, entropic, log_weight))
    log_rate = split_logs(sp.log(-log_weight)).xreplace({sp.log(K): log_K, sp.log(c): log_c})
    code = (
        Routine(
            "one_step",
            "log_majority_cost",
            "The logarithm of c D^2 / 2 at large K, where the votes sum to -deficit sqrt K.",
            (deficit, log_c, log_K),
            log_rate,
        ),
        Routine(
            "one_step",
            "vote_overlap",
            "The overlap Q2 of the votes and 1 - Q2, from q0.",
            (q, eps),
            (overlap_map.value, overlap_map.complement),
        ),
        law,
    )
    return page.chapter("One step of breaking in a large committee", code)


def _majority_weight(page: Page, weight: sp.Expr) -> sp.Expr:
    """The logarithm of the weight of K fields whose votes fall short of a majority."""
    rank, turned = sp.symbols("j n", integer=True, positive=True)
    place = page.assume(
        "Over many units the fields are standard normal, and near zero they lie evenly. So the j-th weakest of "
        "the opposing fields is at",
        t,
        -rank / (K * density(sp.S.Zero)),
        by=f"{CHECKS}::test_the_limit_of_many_units_is_approached_like_one_over_root_K",
    )
    distance = page.derive(
        "If the votes sum to -deficit sqrt K, half as many fields must turn. Sum their squares, at large K.",
        squared_distance,
        lambda: expand(
            sp.summation(place**2, (rank, 1, turned)).subs(turned, deficit * sp.sqrt(K) / 2), 1 / K
        ).as_expr(),
    )
    page.formula(
        "majority_distance",
        "The squared distance of K fields from a majority",
        squared_distance,
        distance,
        uses=("one_step_functional",),
        condition="K >> 1, and the votes sum to -deficit sqrt K",
    )
    text = "Put that into the weight of the nearest allowed votes."
    return page.derive(
        text, -c * squared_distance / 2, lambda: sp.expand_log(sp.log(weight)).subs(t**2, distance)
    )


def _entropy(page: Page, model: Model, entropic: sp.Expr, log_weight: sp.Expr) -> sp.Expr:
    """m times the entropy, in 1 - q0, alpha and ln K, at the c that makes it least."""
    wide = large_k.derive(model)

    def average(integrand: sp.Expr) -> sp.Expr:
        constant, varying = integrand.as_independent(u, as_Add=False)
        return constant * Average(varying.xreplace({u: wide.argument}), y)

    growing = page.derive(
        "The weight exp(-c d^2/2) has a limit only if c grows with K.",
        c,
        lambda: c_0 / (log_weight / c).as_independent(K, as_Add=False)[1],
    )
    rate, power = (-log_weight.subs(c, growing)).as_coeff_exponent(deficit)
    spread = page.quote(
        "Integrate that weight over all deficits: Euler's integral.",
        reach,
        sp.gamma(1 + 1 / power) * rate ** (-1 / power),
        by=f"{CHECKS}::test_the_reach_of_the_weight",
    )
    gain = page.assume(
        "The sum of the votes is Gaussian, with the variance 1 - Q2 over y. At large load delta is so small that the "
        "deficits only shift the threshold of the majority by delta. This is what they add to Gardner's E ln P.",
        sp.Symbol("Delta"),
        -reach * average(wide.log_chance.diff(u)) / sp.sqrt(one_minus_Q2),
        by=LAW_CHECK,
    )
    gain = page.derive(
        "At large load Q2 tends to 1, and the leading term of that mean is enough.",
        sp.Symbol("Delta"),
        lambda: expand(gain.subs(Q2, 1 - one_minus_Q2), one_minus_Q2).as_expr(),
    )
    (c_0_of_reach,) = sp.solve(spread**power - reach**power, c_0)
    weights = page.derive(
        "Put c into the weights' entropy, and let K grow.",
        sp.Symbol("S"),
        lambda: split_logs(expand(entropic.subs(c, growing), 1 / K).as_expr().subs(c_0, c_0_of_reach)),
    )
    total = weights + alpha * gain
    best = page.derive(
        "The entropy is least in delta where",
        reach,
        solve_linear,
        sp.expand_mul(reach * total.diff(reach)),
        reach,
    )
    energy = alpha * average(wide.log_chance)
    entropy = total.subs(reach, best).xreplace({sp.log(K): log_K}) + energy
    return through(wide.overlap_map, entropy)


def _law(page: Page, model: Model, entropy: sp.Expr) -> Expansion:
    """Balance the load against ln K."""
    saddle = large_load.derive(model).saddle
    page.assume(
        "Beside ln K and Gardner's entropy only logarithms are left. They move 1 - q0 by a relative 1 / alpha^2, "
        "and as the entropy is stationary, that changes none of the orders kept. So q0 is Gardner's q.",
        by=LAW_CHECK,
    )
    title = "The capacity of a large committee with one step of breaking"
    crossing = balance(page, "The entropy must vanish as ln K grows.", saddle.root, entropy, log_K)
    page.derive("Solve for alpha.", capacity, at_root, crossing, alpha).publish(
        page,
        "one_step_capacity_leading",
        title,
        capacity,
        uses=("majority_distance", "storage_q"),
        condition=ESTIMATE,
    )
    constant = (large_load.C0, FinitePart(large_k.derive(model).log_chance, u))
    law = page.derive(
        FURTHER_ORDERS, capacity, vanishing_load, entropy, saddle.root, crossing, TERMS, *constant
    )
    law.publish(
        page,
        "one_step_capacity",
        f"{title}, to higher order",
        capacity,
        uses=("one_step_capacity_leading", "storage_one_minus_q"),
        condition=f"{ESTIMATE}. {ASYMPTOTIC}",
    )
    return law.expansion(
        "one_step_capacity", "The committee's capacity with one step of breaking, for large ln K."
    )
