"""The parity machine at q = 0: Cover's count, and the load at which it vanishes.

At q = 0 no unit has a preferred vote, so the trace is the number of allowed votes, 2^(K-1), times B^K.
G is then elementary, and its minimum in mu can be taken exactly.
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.symbolic.balance import Balance, root
from replicalc.symbolic.page import Page
from replicalc.symbolic.power_log import split_logs
from replicalc.symbolic.records import Chapter
from replicalc_derivations.committee.laws import (
    FURTHER_ORDERS,
    Law,
    at_root,
    balance,
    new_page,
    series,
    vanishing_load,
)
from replicalc_derivations.committee.representations import count
from replicalc_derivations.committee.representations.count import N_R, B, Count, G
from replicalc_derivations.model import Model
from replicalc_derivations.symbols import D, K, X, alpha, eps, h, log_K, mu, q

TERMS = 3
CHECKS = "tests/asymptotics/test_capacities.py"


@dataclass(frozen=True)
class Parity:
    """mu and N_R at q = 0, in alpha and K, and the load at which N_R vanishes, in log_K."""

    mu: sp.Expr
    entropy: sp.Expr
    capacity: Law
    chapter: Chapter


@cache
def derive(model: Model) -> Parity:
    """N_R of the parity machine at any K, and its zero at large K."""
    page = new_page()
    stiff, entropy = _covers_count(page, count.derive(model))
    capacity = _capacity(page, entropy)
    code = capacity.expansion(
        "parity_capacity", "The load at which N_R of the parity machine vanishes, for large K."
    )
    return Parity(stiff, entropy, capacity, page.chapter("The parity machine", (code,)))


def _covers_count(page: Page, limit: Count) -> tuple[sp.Expr, sp.Expr]:
    """mu and N_R at q = 0."""
    unbiased = {q: 0, h: 0, eps: 1}
    trace = page.assume(
        "The parity machine's output is the product of the votes. Flipping two units leaves it as it is, so q = 0 is "
        "always a saddle point. Take it. Half of all votes are allowed, and they weigh the same.",
        D,
        2**K / 2 * B(0) ** K,
        by=f"{CHECKS}::test_parity_machine_has_covers_count",
    )
    energy = page.derive("Put this into G. X is now 1 + mu.", G(0, mu), _free_energy, limit, trace, unbiased)

    # G depends on mu through sqrt(X) alone.
    root_X = sp.Dummy(positive=True)

    def in_root(expr: sp.Expr) -> sp.Expr:
        split = sp.expand_log(expr.subs(X, root_X**2), force=True)
        return split.replace(sp.log, lambda inside: sp.expand_log(sp.log(sp.factor(inside))))

    stationary = page.derive(
        "Make G stationary.", sp.sqrt(X), lambda: _only_root(in_root(energy).diff(root_X), root_X)
    )
    stiff = page.derive("Solve for mu.", mu, _only_root, limit.X.subs(unbiased) - stationary**2, mu)
    by_logarithm = sp.collect(sp.expand_mul(in_root(energy)), in_root(energy).atoms(sp.log))
    entropy = page.derive("Put it back into G.", N_R, by_logarithm.subs, root_X, stationary)
    page.formula(
        "parity_count_entropy",
        "N_R of the parity machine: Cover's count",
        N_R,
        entropy,
        uses=("count_free_energy",),
        condition="K >= 2 and alpha K > 2, on the branch q = 0",
    )
    return sp.factor(stiff), entropy


def _free_energy(limit: Count, trace: sp.Expr, unbiased: dict[sp.Symbol, int]) -> sp.Expr:
    log_trace = sp.expand_log(sp.log(trace), force=True).subs(B(0), limit.B.subs(unbiased))
    return limit.entropic.subs(unbiased) + alpha * log_trace


def _only_root(equation: sp.Expr, unknown: sp.Symbol) -> sp.Expr:
    (solution,) = sp.solve(sp.together(equation), unknown)
    return solution


def _capacity(page: Page, entropy: sp.Expr) -> Law:
    load, title = sp.Symbol("alpha_R"), "The load at which N_R of the parity machine vanishes"
    many = page.derive("Let K grow.", N_R, series, entropy, 1 / K)

    def in_logs(law: Law) -> sp.Expr:
        return split_logs(law.expr).subs(sp.log(K), log_K)

    equation = in_logs(many)
    crossing = balance(page, "This must vanish as ln K grows.", lambda: _root_in_alpha(in_logs(many), log_K))
    leading = page.derive("Solve for alpha.", load, at_root, crossing, alpha)
    name, condition = "parity_capacity", "ln K >> 1"
    leading.publish(page, f"{name}_leading", title, load, uses=("parity_count_entropy",), condition=condition)

    capacity = page.derive(FURTHER_ORDERS, load, vanishing_load, equation, _root_in_alpha, crossing, TERMS)
    capacity.publish(
        page, name, f"{title}, to higher order", load, uses=(f"{name}_leading",), condition=condition
    )
    return capacity


def _root_in_alpha(equation: sp.Expr, large: sp.Symbol) -> Balance:
    return root(equation, 1 / alpha, large)
