"""r -> 0: every internal representation that can be realised counts once. A, B and G: (15) to (18).

q stays of order 1 while 1 - q* = r / mu vanishes. A block's field z = h + y sqrt(1-q) then decides its
vote sharply, and the weight H(z / sqrt(1-q*))^r tends to 1 for z < 0 and to a Gaussian for z > 0.
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.symbolic.algebra import far_tail, require_zero, solve_linear
from replicalc.symbolic.gaussian import gaussian_average, normal_form
from replicalc.symbolic.nodes import FieldAverage, H, Trace
from replicalc.symbolic.records import Chapter, Definitions, Formula, Routine, assumed, checked, derived
from replicalc_derivations import free_energy, saddle
from replicalc_derivations.free_energy import VOTED_FIELD
from replicalc_derivations.legendre import mean_log_A, mean_log_P
from replicalc_derivations.model import Model
from replicalc_derivations.saddle import response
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
    tau,
    u,
    x,
    y,
)

A, B = sp.symbols("A B", cls=sp.Function)
z = sp.Symbol("z", positive=True)  # a block's field, where it is against the vote
opposed = sp.Symbol("opposed", positive=True)  # K times the chance of such a field


@dataclass(frozen=True)
class Count:
    """The theory at r -> 0, in h = sqrt(q) x, q, eps, mu and X.

    ``G = entropic + alpha E ln Tr prod B``, and ``B = agreeing + opposing``, by the sign of a block's field.
    At the saddle point ``alpha K E (D_1/D)^2 = outer_side`` and ``alpha K <z > 0> = opposed_side``.
    """

    X: sp.Expr
    stiffness: sp.Expr
    entropic: sp.Expr
    agreeing: sp.Expr
    opposing: sp.Expr
    A: sp.Expr
    outer_side: sp.Expr
    opposed_side: sp.Expr
    chapter: Chapter

    @property
    def B(self) -> sp.Expr:
        return self.agreeing + self.opposing

    @property
    def where(self) -> Definitions:
        """X, in the paper's symbols."""
        return ((X, in_overlaps(self.X)),)


def as_r_vanishes(expr: sp.Expr) -> sp.Expr:
    """The limit r -> 0 at fixed q and mu = r / (1 - q*), of rational functions and their logarithms."""
    scaled = expr.subs(gap, eps - delta).subs(delta, r / mu)
    log_r = sp.Dummy()
    regular = scaled.replace(sp.log, lambda inside: log_r + sp.log(sp.factor(inside / r).subs(r, 0)))
    require_zero(sp.factor(regular.diff(log_r)).subs(r, 0), "the terms in ln r cancel")
    terms = sp.Add.make_args(regular.subs(log_r, 0))
    return sp.expand_log(sp.Add(*(sp.factor(term).subs(r, 0) for term in terms)))


def in_x(expr: sp.Expr) -> sp.Expr:
    """A function of h as the paper writes it: in x, q and mu."""
    return in_overlaps(expr.subs(h, sp.sqrt(q) * x))


@cache
def derive(model: Model) -> Count:
    """A, B, G and the saddle-point equations at r -> 0."""
    theory, equations = free_energy.derive(model), saddle.derive(model)
    spread = sp.expand(mu * as_r_vanishes(equations.lam / r))

    def limit(expr: sp.Expr) -> sp.Expr:
        return as_r_vanishes(expr.subs(lam, equations.lam)).subs(spread, X)

    entropic = limit(theory.entropic)

    # The kernel: average the limiting weight over the block's part of the field.
    log_weight = limit(far_tail(r * theory.log_vote_chance.subs(u, z / sp.sqrt(delta))))
    field = (theory.argument * sp.sqrt(delta)).subs(gap, limit(gap))
    agreeing = gaussian_average(sp.Heaviside(-field), y)
    opposing = gaussian_average(sp.Heaviside(field) * sp.exp(log_weight.subs(z, field)), y).subs(spread, X)
    kernel = agreeing + opposing
    complement = {tail: 1 - tail.subs(h, -h) for tail in kernel.atoms(H)}
    total = normal_form(kernel.xreplace(complement) + kernel.subs(h, -h))

    # The equations. That for q* fixes the mean of z^2 on the opposing side.
    outer_side = limit(equations.outer_side)
    observable = far_tail(equations.inner_observable.subs(u, z / sp.sqrt(delta)))
    square_side = sp.factor(limit(equations.inner_side * z**2 / observable))

    # Integrating the mean of z dlnw/dz by parts, in h and in y, ties both to the chance of that side.
    score = log_weight.diff(z)
    require_zero(score.subs(z, 0), "the weight has no kink")
    by_parts = sp.Poly(z * score - (q + eps) * (score.diff(z) + score**2), z)
    moments = {(0,): alpha * opposed, (2,): square_side}
    identity = sum(coefficient * moments[power] for power, coefficient in by_parts.terms()) + q * outer_side
    opposed_side = sp.factor((alpha * solve_linear(identity, opposed)).subs(X, spread).subs(q, 1 - eps))

    where = ((X, in_overlaps(spread)),)
    free = entropic + alpha * FieldAverage(sp.log(D))
    trace = Trace(B(tau * x))
    opposed_average = (
        alpha * K * FieldAverage(Trace(B(tau * x), in_overlaps(opposing.subs(h, VOTED_FIELD))) / D)
    )
    with_trace = (*where, (B(x), in_x(kernel)), (D, trace))
    formulas = (
        Formula(
            "B",
            "One unit's kernel as r -> 0",
            B(x),
            in_x(kernel),
            equation=16,
            uses=("trace",),
            where=where,
            steps=(
                assumed(
                    "The order of limits: r -> 0 at fixed q and fixed mu.",
                    mu,
                    in_overlaps(r / delta),
                    by="tests/solve/test_spectrum.py::test_spectrum_tends_to_count",
                ),
                checked(
                    "The argument of H is then large. For a block's field z < 0, H^r tends to 1. For z > 0 the "
                    "Gaussian tail of H survives.",
                    theory.vote_chance.subs(u, in_overlaps(z / sp.sqrt(delta))) ** r,
                    sp.exp(log_weight),
                    by="tests/derivations/test_count.py::test_kernel_tends_to_B",
                ),
                derived("Average over y on each side, by completing the square.", z, in_x(field)),
            ),
        ),
        Formula(
            "A",
            "One unit's kernel, summed over its two votes",
            A(x),
            in_x(total),
            equation=15,
            uses=("B",),
            where=where,
            steps=(derived("Add the two votes. H(u) + H(-u) = 1 removes every H.", A(x), B(x) + B(-x)),),
        ),
        Formula(
            "count_trace",
            "The weight of one pattern as r -> 0",
            D,
            trace,
            equation=37,
            uses=("B",),
            where=with_trace[:-1],
            steps=(derived("Put the limit of the kernel into the trace."),),
        ),
        Formula(
            "count_free_energy",
            "The free energy as r -> 0, at any K. Its minimum is N_R",
            sp.Function("G")(q, mu),
            in_overlaps(free),
            uses=("free_energy", "count_trace"),
            where=with_trace,
            note="The paper speaks of the maximum of G; it is a minimum, in q and in mu.",
            steps=(
                derived(
                    "In the weights' entropy the terms in ln r cancel, and the limit is finite.",
                    sp.Symbol("S"),
                    in_overlaps(entropic),
                ),
                derived("r w vanishes like r ln r, so the entropy N = phi - r w tends to G itself."),
            ),
        ),
        Formula(
            "count_saddle_mu",
            "The saddle-point equation for mu",
            opposed_average,
            opposed_side,
            uses=("count_free_energy", "saddle_q", "saddle_q_star"),
            where=with_trace,
            condition="mu > 0",
            steps=(
                derived(
                    "As r -> 0 the equation for q* fixes alpha K times the mean of z^2 on the side z > 0.",
                    sp.Symbol("Z"),
                    in_overlaps(square_side),
                ),
                derived(
                    "Integrate the mean of z times the slope of the log-weight by parts, in x and in y. That ties "
                    "Z, the equation for q and the chance of z > 0 together. Solve for that chance: q and mu cancel."
                ),
            ),
        ),
    )

    scales = ((X, spread),)
    of_x = ((q, 1 - eps), (h, sp.sqrt(q) * x), *scales)
    unit_stiffness = limit(r / lam)
    code = (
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
        Routine(
            "storage",
            "count_outer_ratio",
            "The two sides of the saddle-point equation for q as r -> 0, divided; 1 at the saddle point.",
            (q, eps, mu, alpha, response),
            alpha * response * unit_stiffness**2 / outer_side,
            scales,
        ),
        Routine(
            "storage",
            "count_inner_ratio",
            "The two sides of the saddle-point equation for mu, divided; 1 at a saddle point with mu > 0.",
            (alpha, opposed),
            alpha * opposed / opposed_side,
        ),
    )
    chapter = Chapter("All representations: r -> 0", formulas, code)
    return Count(
        spread, unit_stiffness, entropic, agreeing, opposing, total, outer_side, opposed_side, chapter
    )
