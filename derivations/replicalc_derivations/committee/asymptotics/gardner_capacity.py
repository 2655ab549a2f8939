"""The load at which q reaches 1 in a large committee.

It is set by the mean squared distance from the K fields to the nearest allowed orthant. If the wrong
output wins by a margin of S votes, the cheapest repair turns the (S + 1)/2 opposing units whose fields are
weakest. S is of order sqrt K, so those fields are close to zero, where their density is flat.
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.errors import DerivationError
from replicalc.symbolic.nodes import Average, H
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Chapter
from replicalc_derivations.committee.laws import Law, new_page, series
from replicalc_derivations.committee.representations import dominant
from replicalc_derivations.committee.representations.dominant import distance
from replicalc_derivations.model import Model
from replicalc_derivations.symbols import K, x

# The Gaussian margin and the flat density are each right up to a relative 1/K: two orders in 1/sqrt K.
TERMS = 2
CHECK = "tests/asymptotics/test_capacities.py::test_gardner_capacity_of_a_large_committee"
_margin = sp.Symbol("Sigma", positive=True)


@dataclass(frozen=True)
class GardnerCapacity:
    """The replica-symmetric Gardner capacity, in K."""

    capacity: Law
    chapter: Chapter


@cache
def derive(model: Model) -> GardnerCapacity:
    """The distance to a majority at large K, and the capacity from it."""
    limit, page = dominant.derive(model).capacity, new_page()
    if model.majority_layers != 1:
        raise DerivationError(
            f"The distance to an allowed orthant is derived for one majority layer, not {model.majority_layers}."
        )
    mean_cost = page.assume(
        "For large K the margin Sigma is Gaussian, with the variance K. Only a positive Sigma costs anything.",
        distance,
        Average(sp.Heaviside(x) * _cost_of_repair(page).subs(_margin, sp.sqrt(K) * x), x),
        by=CHECK,
    )
    page.derive("Expand in 1/K, and average term by term.", distance, series, mean_cost, 1 / K, TERMS)
    load, title = sp.Symbol("alpha_G"), "The load at which q reaches 1 in a large committee"
    capacity = page.derive(
        "Put it into the load.", load, series, limit.subs(distance, mean_cost), 1 / K, TERMS
    )
    condition = "K >> 1. A replica-symmetric estimate, far above the load at which N_R vanishes"
    capacity.publish(page, "gardner_capacity", title, load, uses=("gardner_limit",), condition=condition)
    code = capacity.expansion("gardner_capacity", f"{title}.")
    return GardnerCapacity(capacity, page.chapter("Gardner's capacity at large K", (code,)))


def _cost_of_repair(page: Page) -> sp.Expr:
    """The mean squared distance to a majority, if the wrong output wins by `_margin` votes."""
    field, share = sp.symbols("z_0 p", positive=True)
    rank = sp.Symbol("j", integer=True, positive=True)
    opposing, turned = (K + _margin) / 2, (_margin + 1) / 2
    page.assume(
        "If the wrong output wins by Sigma votes, the nearest allowed orthant is reached by moving the weakest "
        "(Sigma + 1)/2 of the (K + Sigma)/2 opposing fields to zero. For even K that is the mean over the two "
        "outputs.",
        by=CHECK,
    )
    below = page.define("The share p of the opposing fields that lie below z_0.", share, 1 - H(field) / H(0))
    weaker = page.derive("Those fields are small. Expand it.", share, series, below, field).expr
    square_share = page.quote(
        "The shares are uniform, so the j-th smallest has a beta distribution, with this mean square.",
        sp.Function("E")(share**2),
        rank * (rank + 1) / ((opposing + 1) * (opposing + 2)),
        by=CHECK,
    )
    return page.derive(
        "Sum the mean squares of the fields that move.",
        sp.Function("d")(_margin) ** 2,
        _factored_sum,
        square_share * (field / weaker) ** 2,
        (rank, 1, turned),
    )


def _factored_sum(term: sp.Expr, limits: tuple[sp.Expr, ...]) -> sp.Expr:
    return sp.factor(sp.summation(term, limits))
