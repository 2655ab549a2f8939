"""The saddle-point equations as r -> 0.

The gradient of G in mu vanishes at mu = 0 whatever the load, which attracts root finders. Combined with the
equation for q it takes a simpler form, free of that fault: it fixes the chance that a block's field opposes
its vote. The same chance decides the stability of the mode 122.
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.symbolic.algebra import far_tail, require_zero, solve_linear
from replicalc.symbolic.nodes import FieldAverage, Trace
from replicalc.symbolic.page import Mean, Page
from replicalc.symbolic.records import Chapter, Routine
from replicalc_derivations.committee.representations import count, saddle
from replicalc_derivations.committee.representations.count import B, Count, as_r_vanishes, in_x, z
from replicalc_derivations.committee.representations.free_energy import VOTED_FIELD
from replicalc_derivations.committee.representations.saddle import response
from replicalc_derivations.model import Model
from replicalc_derivations.symbols import (
    D_1,
    D,
    K,
    X,
    alpha,
    delta,
    eps,
    h,
    in_overlaps,
    mu,
    q,
    tau,
    u,
    x,
)

opposed = sp.Symbol("opposed", positive=True)  # K times the chance of such a field
_OUTER = alpha * K * FieldAverage((D_1 / D) ** 2)


@dataclass(frozen=True)
class CountSaddle:
    """At a saddle point with mu > 0, alpha K times the chance of z > 0 is ``opposed_side``."""

    opposed_side: sp.Expr
    chapter: Chapter


@cache
def derive(model: Model) -> CountSaddle:
    """The limits of both equations, and the combination that is solved."""
    kernel, page = count.derive(model), Page(in_x)
    outer_side, square_side = _limits(page, model)
    opposed_side = _chance_of_opposing(page, kernel, outer_side, square_side)
    chapter = page.chapter("The saddle point as r -> 0", _routines(kernel, outer_side, opposed_side))
    return CountSaddle(opposed_side, chapter)


def _limits(page: Page, model: Model) -> tuple[sp.Expr, sp.Expr]:
    """The entropic sides of the two equations."""
    equations = saddle.derive(model)
    outer_side = page.derive(
        "The equation for q keeps its form as r -> 0.", _OUTER, as_r_vanishes, model, equations.outer_side
    )
    observable = far_tail(equations.inner_observable.subs(u, z / sp.sqrt(delta)))
    square_side = page.derive(
        "In the equation for q*, R(u) tends to u on the side z_B > 0, and to 0 on the other. So it fixes the mean of "
        "z_B^2 on that side.",
        _on_opposing_side(z**2),
        as_r_vanishes,
        model,
        equations.inner_side * z**2 / observable,
    )
    return outer_side, sp.factor(square_side)


def _on_opposing_side(observable: sp.Expr) -> sp.Expr:
    either_side = sp.Symbol(z.name, real=True)
    return alpha * K * FieldAverage(Mean(sp.Heaviside(either_side) * observable.subs(z, either_side)))


def _chance_of_opposing(page: Page, kernel: Count, outer_side: sp.Expr, square_side: sp.Expr) -> sp.Expr:
    score = kernel.log_weight.diff(z)
    require_zero(score.subs(z, 0), "the weight has no kink")
    by_parts = sp.Poly(z * score - (q + eps) * (score.diff(z) + score**2), z)
    identity = page.quote(
        "Take the mean of z_B times the slope of the logarithm of its weight, and integrate by parts, in x and in y. "
        "That ties both averages to the chance of z_B > 0.",
        sp.S.Zero,
        sum(coefficient * _on_opposing_side(z**power) for (power,), coefficient in by_parts.terms())
        + q * _OUTER,
        by="tests/derivations/test_count.py::test_the_equation_for_mu_makes_G_stationary",
    )
    averages = (
        (FieldAverage((D_1 / D) ** 2), outer_side),
        (_on_opposing_side(z**2) / (alpha * K), square_side),
    )
    side = page.derive(
        "Put in the two averages, and solve for that chance. q and mu cancel.",
        _on_opposing_side(sp.S.One),
        _solved,
        identity.xreplace({average: value / (alpha * K) for average, value in averages}).subs(X, kernel.X),
    )
    opposing = in_overlaps(kernel.opposing.subs(h, VOTED_FIELD)).subs(tau**2, 1)
    page.formula(
        "count_saddle_mu",
        "The saddle-point equation for mu",
        alpha * K * FieldAverage(Trace(B(tau * x), opposing) / D),
        side,
        (*kernel.where, (B(x), kernel.B), (D, Trace(B(tau * x)))),
        uses=("count_free_energy", "saddle_q", "saddle_q_star"),
        condition="mu > 0",
    )
    return side


def _solved(identity: sp.Expr) -> sp.Expr:
    """alpha K times the one average that is left in ``identity``."""
    (chance,) = identity.atoms(FieldAverage)
    return sp.factor((alpha * K * solve_linear(identity, chance)).subs(q, 1 - eps))


def _routines(kernel: Count, outer_side: sp.Expr, opposed_side: sp.Expr) -> tuple[Routine, ...]:
    return (
        Routine(
            "storage",
            "count_outer_ratio",
            "The two sides of the saddle-point equation for q as r -> 0, divided; 1 at the saddle point.",
            (q, eps, mu, alpha, response),
            alpha * response * kernel.stiffness**2 / outer_side,
            ((X, kernel.X),),
        ),
        Routine(
            "storage",
            "count_inner_ratio",
            "The two sides of the saddle-point equation for mu, divided; 1 at a saddle point with mu > 0.",
            (alpha, opposed),
            alpha * opposed / opposed_side,
        ),
    )
