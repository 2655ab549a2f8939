"""r -> 0: every internal representation that can be realised counts once. A, B and G: (15) to (18).

q stays of order 1 while 1 - q* = r / mu vanishes. A block's field z = h + y sqrt(1-q) then decides its
vote sharply, and the weight H(z / sqrt(1-q*))^r tends to 1 for z < 0 and to a Gaussian for z > 0.
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.symbolic.algebra import far_tail, require_zero
from replicalc.symbolic.gaussian import gaussian_average, normal_form
from replicalc.symbolic.nodes import FieldAverage, H
from replicalc.symbolic.page import BigO, Page
from replicalc.symbolic.records import Chapter, Definitions, Routine
from replicalc_derivations.committee.representations import free_energy, saddle
from replicalc_derivations.committee.representations.free_energy import S, b
from replicalc_derivations.committee.representations.legendre import mean_log_A, mean_log_P
from replicalc_derivations.committee.representations.marked_units import TRACE
from replicalc_derivations.model import Model
from replicalc_derivations.symbols import (
    D,
    K,
    X,
    alpha,
    delta,
    eps,
    gap,
    h,
    in_overlaps,
    lam,
    mu,
    q,
    r,
    u,
    x,
    y,
)

LIMIT_CHECK = "tests/solve/test_spectrum.py::test_spectrum_tends_to_count"
MINIMUM_NOTE = "The paper speaks of the maximum of G; it is a minimum, in q and in mu."

A, B, B_oppose, G = sp.symbols("A B B_oppose G", cls=sp.Function)
N_R = sp.Symbol("N_R")
z = sp.Symbol("z_B", positive=True)  # a block's field, where it is against the vote


@dataclass(frozen=True)
class Count:
    """The theory at r -> 0, in h = sqrt(q) x, q, eps, mu and X.

    ``G = entropic + alpha E ln Tr prod B``, and ``B = agreeing + opposing``, by the sign of a block's field.
    """

    X: sp.Expr
    stiffness: sp.Expr
    entropic: sp.Expr
    agreeing: sp.Expr
    opposing: sp.Expr
    A: sp.Expr
    log_weight: sp.Expr  # of a block's field z > 0
    chapter: Chapter

    @property
    def B(self) -> sp.Expr:
        return self.agreeing + self.opposing

    @property
    def where(self) -> Definitions:
        """X, in the paper's symbols."""
        return ((X, in_overlaps(self.X)),)


def as_r_vanishes(model: Model, expr: sp.Expr) -> sp.Expr:
    """The limit r -> 0 at fixed q and mu = r / (1 - q*), of rational functions and their logarithms."""
    return _limit(expr.subs(lam, saddle.derive(model).lam)).subs(_spread(model), X)


def _spread(model: Model) -> sp.Expr:
    """What X stands for: the limit of lam / (1 - q*)."""
    return sp.expand(_limit(saddle.derive(model).lam / delta))


def _limit(expr: sp.Expr) -> sp.Expr:
    scaled = expr.subs(gap, eps - delta).subs(delta, r / mu)
    log_r = sp.Dummy()
    regular = scaled.replace(sp.log, lambda inside: log_r + sp.log(sp.factor(inside / r).subs(r, 0)))
    require_zero(sp.factor(regular.diff(log_r)).subs(r, 0), "the terms in ln r cancel")
    terms = sp.Add.make_args(regular.subs(log_r, 0))
    return sp.expand_log(sp.Add(*(sp.factor(term).subs(r, 0) for term in terms)))


def in_x(expr: sp.Expr) -> sp.Expr:
    """A function of h as the paper writes it: in x, q and mu."""
    return in_overlaps(expr.xreplace({h: sp.sqrt(q) * x}))


@cache
def derive(model: Model) -> Count:
    """A, B and G."""
    page, spread = Page(in_x), _spread(model)
    where = ((X, spread),)
    log_weight, agreeing, opposing = _kernel(page, model, where)
    kernel = agreeing + opposing
    total = page.derive(
        "Add the kernels of the two votes, B(x) + B(-x). H(u) + H(-u) = 1 removes every H.",
        A(x),
        _both_votes,
        kernel,
    )
    page.formula(
        "A", "One unit's kernel, summed over its two votes", A(x), total, where, equation=15, uses=("B",)
    )
    entropic = _free_energy(page, model, (*where, (B(x), kernel)))

    unit_stiffness = as_r_vanishes(model, r / lam)
    code = _routines(spread, kernel, total, entropic, unit_stiffness)
    chapter = page.chapter("All representations: r -> 0", code)
    return Count(spread, unit_stiffness, entropic, agreeing, opposing, total, log_weight, chapter)


def _kernel(page: Page, model: Model, where: Definitions) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """The logarithm of the weight of a field z > 0, and the two terms of B."""
    theory = free_energy.derive(model)
    page.assume(
        "As r -> 0 the smallest volumes count as much as any, and in those the replicas of a block nearly coincide. "
        "Take the limit at fixed q and at a fixed ratio mu.",
        mu,
        r / delta,
        by=LIMIT_CHECK,
    )
    field = page.derive(
        "The threshold u is then z_B / sqrt(1-q*), and large. z_B is the field that a block shares, counted against "
        "its vote.",
        z,
        (theory.argument * sp.sqrt(delta)).subs,
        gap,
        as_r_vanishes(model, gap),
    )
    page.quote(
        "For z_B < 0, H(u)^r tends to 1. For z_B > 0, H has its Gaussian tail.",
        theory.log_vote_chance,
        far_tail(theory.log_vote_chance) + BigO(sp.log(u)),
        by="tests/derivations/test_count.py::test_kernel_tends_to_B",
    )
    log_weight = page.derive(
        "On that side the small r and the large u leave a finite weight.",
        r * theory.log_vote_chance,
        as_r_vanishes,
        model,
        far_tail(r * theory.log_vote_chance.subs(u, z / sp.sqrt(delta))),
    )
    agreeing = page.derive(
        "Average over y on the side z_B < 0, where the field agrees with the vote.",
        sp.Function("B_agree")(x),
        lambda: gaussian_average(sp.Heaviside(-field), y),
    )
    opposing = page.derive(
        "Then on the side z_B > 0, where it opposes the vote, by completing the square. X is 1 + mu (1-q). The kernel "
        "is the sum of the two sides.",
        B_oppose(x),
        _in_X,
        sp.Heaviside(field) * sp.exp(log_weight.subs(z, field)),
        dict(where)[X],
    )
    page.formula(
        "B", "One unit's kernel as r -> 0", B(x), agreeing + opposing, where, equation=16, uses=("trace",)
    )
    return log_weight, agreeing, opposing


def _in_X(integrand: sp.Expr, spread: sp.Expr) -> sp.Expr:
    """The mean over y, written with X."""
    return gaussian_average(integrand, y).subs(spread, X)


def _both_votes(kernel: sp.Expr) -> sp.Expr:
    complement = {tail: 1 - tail.subs(h, -h) for tail in kernel.atoms(H)}
    return normal_form(kernel.xreplace(complement) + kernel.subs(h, -h))


def _free_energy(page: Page, model: Model, where: Definitions) -> sp.Expr:
    """The trace and G. Returns the weights' part of G."""
    trace = page.derive(
        "Put the limit of the kernel into the trace.", D, TRACE.replace, b, sp.Lambda(h, B(h / sp.sqrt(q)))
    )
    page.formula(
        "count_trace", "The weight of one pattern as r -> 0", D, trace, where, equation=37, uses=("B",)
    )

    entropic = page.derive(
        "In the weights' entropy the terms in ln r cancel, and the limit is finite. G is the limit of phi.",
        S,
        as_r_vanishes,
        model,
        free_energy.derive(model).entropic,
    )
    page.assume(
        "r w vanishes like r ln r. So the entropy phi - r w tends to G itself: it is N_R, that of all internal "
        "representations that can be realised.",
        by=LIMIT_CHECK,
    )
    page.formula(
        "count_free_energy",
        "The free energy as r -> 0, at any K. Its minimum is N_R",
        G(q, mu),
        entropic + alpha * FieldAverage(sp.log(D)),
        (*where, (D, trace)),
        uses=("free_energy", "count_trace"),
        note=MINIMUM_NOTE,
    )
    return entropic


def _routines(
    spread: sp.Expr, kernel: sp.Expr, total: sp.Expr, entropic: sp.Expr, unit_stiffness: sp.Expr
) -> tuple[Routine, ...]:
    scales = ((X, spread),)
    of_x = ((q, 1 - eps), (h, sp.sqrt(q) * x), *scales)
    return (
        Routine("kernels", "A", "A(x) = B(x) + B(-x), (15).", (x, eps, mu), total, of_x),
        Routine("kernels", "B", "One unit's kernel as r -> 0, (16).", (x, eps, mu), kernel, of_x),
        Routine(
            "storage",
            "count_free_energy",
            "G(q, mu), from the two parts of E ln D = K E ln A + E ln P.",
            (q, eps, mu, alpha, K, mean_log_A, mean_log_P),
            entropic.subs(sp.log(X), sp.log(spread)) + alpha * (K * mean_log_A + mean_log_P),
            scales,
        ),
        Routine(
            "storage",
            "count_stiffness",
            "The limit of the stiffness as r -> 0.",
            (eps, mu),
            unit_stiffness,
            scales,
        ),
    )
