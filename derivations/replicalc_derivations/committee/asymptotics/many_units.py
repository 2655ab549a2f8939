"""K -> infinity at a fixed load: mu, q*, Gamma, and the entropies N_R and N_D up to Gardner's G0.

Each unit's own term carries a factor alpha K. It can only be balanced if the order parameter within an
internal representation goes to its extreme: mu -> infinity as r -> 0, and q* -> 1 at r = 1. The Newton
polygon finds how fast. What remains of either entropy is ln(alpha K), a constant, and

    G0(q) = the free energy of Gardner's volume at large K,

so both have the same q. Its large-load limit is the next topic.
"""

import operator
from dataclasses import dataclass, replace
from functools import cache

import sympy as sp

from replicalc.symbolic.algebra import require_zero, solve_linear
from replicalc.symbolic.balance import Balance, stationary_point
from replicalc.symbolic.boundary_layer import FinitePart
from replicalc.symbolic.expansion import Names
from replicalc.symbolic.nodes import Average
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Chapter, Constant, Definitions
from replicalc_derivations.committee.asymptotics import large_k
from replicalc_derivations.committee.asymptotics.large_k import G0
from replicalc_derivations.committee.laws import Law, across_layer, as_integrals, balance, new_page, series
from replicalc_derivations.committee.representations import count, dominant, free_energy, legendre
from replicalc_derivations.committee.representations.count import N_R, G
from replicalc_derivations.committee.representations.dominant import N_D
from replicalc_derivations.committee.representations.free_energy import VOTED_FIELD
from replicalc_derivations.committee.representations.legendre import phi_value, w
from replicalc_derivations.model import Model
from replicalc_derivations.symbols import (
    Q2,
    Gamma,
    K,
    X,
    alpha,
    delta,
    eps,
    gap,
    h,
    mu,
    q,
    q_star,
    r,
    tau,
    u,
    x,
    y,
)

CHECKS = "tests/asymptotics/test_storage_saddle_points.py"


@dataclass(frozen=True)
class ManyUnits:
    """``N_R = count_offset + G0`` and ``N_D = dominant_offset + G0``, with offsets in alpha and K."""

    mu: sp.Expr
    inner: Balance  # 1 - q* against K
    count_offset: sp.Expr
    dominant_offset: sp.Expr
    names: Names  # the finite part that Gamma stands for
    chapter: Chapter


def unit_mean(model: Model, observable: sp.Expr) -> sp.Expr:
    """The mean of a function of u at one unit, at r = 1 and in 1 - q* alone, if that unit decides nothing.

    Both of its votes are then allowed, and its x and y merge into one Gaussian.
    """
    theory = free_energy.derive(model)
    weighted = theory.vote_chance * observable
    total = sp.S.Zero
    for vote in (1, -1):
        argument = theory.argument.subs(h, VOTED_FIELD.subs(tau, vote))
        variance = (argument.diff(x) ** 2 + argument.diff(y) ** 2).subs({gap: eps - delta, q: 1 - eps})
        total += Average(weighted.xreplace({u: x * sp.sqrt(sp.cancel(variance))}), x)
    return total


@cache
def derive(model: Model) -> ManyUnits:
    """Balance mu, and then 1 - q*, against K."""
    wide, page = large_k.derive(model), new_page()
    where = ((Q2, wide.overlap_map.value), (G0, wide.gardner_free_energy))
    stiff, count_offset = _count(page, model, where)
    entropy, names, gamma = _gamma(page, model)
    inner, narrow, dominant_offset = _dominant(page, entropy, names, where)
    difference = page.derive(
        "Both have the same q. Subtract: alpha, K and G0 cancel.",
        N_R - N_D,
        operator.sub,
        count_offset + G0,
        dominant_offset + G0,
    )
    page.formula(
        "entropy_gap",
        "How far the entropy of all internal representations lies above that of the dominant ones",
        N_R - N_D,
        difference,
        uses=("count_entropy_large_K", "dominant_entropy_large_K"),
        condition="K >> 1 and K >> alpha^2",
        remainder=1 / K,
    )
    code = (
        Constant("asymptotics", "GAMMA", "The constant Gamma, (27).", Gamma, gamma),
        stiff.expansion("storage_mu", "mu at large K."),
        narrow.expansion("storage_one_minus_q_star", "1 - q* at r = 1 and large K: (26), corrected."),
    )
    return ManyUnits(
        stiff.expr, inner, count_offset, dominant_offset, names, page.chapter("Many units", code)
    )


def at_large_K(root: Balance, expr: sp.Expr) -> Law:
    """The leading term at a root. The next is not the series' own: the central limit leaves a relative 1/K."""
    leading = root.expand(expr)
    return Law((leading.as_expr(),), remainders=(leading.small ** (leading.valuation + 1),))


def _count(page: Page, model: Model, where: Definitions) -> tuple[Law, sp.Expr]:
    """r -> 0. The part of G that is not in G0 decides mu. Returns mu, and N_R - G0."""
    wide = large_k.derive(model)
    excess = (
        (wide.count_free_energy - wide.gardner_free_energy).subs(X, count.derive(model).X).subs(q, 1 - eps)
    )
    page.assume(
        "The last term of G has the factor K, and stays finite only if mu grows with K. B then tends to the kernel of "
        "r = 1, and Q2 to the arcsine law. The change of Q2 with mu has no factor K, and is neglected.",
        by=f"{CHECKS}::test_mu_and_q_star_follow_their_laws_in_K",
    )
    text = "Expand what G has beyond G0 in 1/mu, at fixed q and K. The average of ln A closes term by term."
    page.derive(text, G(q, mu) - G0, series, excess, 1 / mu, 2)
    root = balance(
        page, "Its derivative in ln(1/mu) must vanish as K grows.", stationary_point, excess, 1 / mu, K
    )
    stiff = page.derive("Solve for mu.", mu, at_large_K, root, mu)
    note = "This is the paper's mu = m K^2 with m = alpha^2."
    stiff.publish(page, "storage_mu", "mu at large K", mu, uses=("G", "G0"), condition="K >> 1", note=note)

    text = "Put mu into G, and drop what vanishes as K grows. q is left in G0 alone."
    offset = page.derive(text, N_R - G0, at_large_K, root, excess)
    _publish_entropy(page, "count", N_R, offset, where, "storage_mu")
    return stiff, offset.expr


def _publish_entropy(
    page: Page, name: str, lhs: sp.Symbol, offset: Law, where: Definitions, root: str
) -> None:
    require_zero(offset.expr.diff(eps), f"q enters {lhs} through G0 alone")
    replace(offset.plus(G0), where=where).publish(
        page,
        f"{name}_entropy_large_K",
        f"{lhs} at large K and any load",
        lhs,
        uses=(root,),
        condition="K >> 1 and K >> alpha^2; q makes G0 stationary",
    )


def _gamma(page: Page, model: Model) -> tuple[sp.Expr, Names, sp.Expr]:
    """N_D at large K. Its average has a boundary layer, and the integral across that defines Gamma."""
    transform = legendre.derive(model)
    mean = unit_mean(model, transform.size_observable)
    size = dominant.derive(model).entropic_size + alpha * K * mean
    entropy = page.assume(
        "Let K grow, so that Gardner's volume tends to G0. Among many undecided units, the vote of one does not change "
        "the chance of the right output. The ratio of traces in (23) is then a sum over that unit's two votes, and "
        "its x and y merge into one Gaussian.",
        N_D,
        transform.entropy.subs({r: 1, phi_value: G0, w: size}),
        by=f"{CHECKS}::test_entropies_are_gardners_plus_an_offset",
    )
    layer = across_layer(
        page,
        "The last term has the factor K, and stays finite only if q* -> 1. Its integrand then lives in a layer of "
        "width sqrt(1-q*) around x = 0. The average is that width times the integral across the layer.",
        mean,
        delta,
    )
    (integral,) = layer.atoms(FinitePart)
    inverse = page.define("Name that integral as the paper does.", 1 / Gamma, -sp.sqrt(sp.pi) * integral)
    gamma = 1 / as_integrals(inverse)
    page.formula(
        "Gamma", "The constant Gamma", Gamma, gamma, equation=27, uses=("dominant_representations", "G0")
    )
    return entropy, {integral: solve_linear(inverse - 1 / Gamma, integral)}, gamma


def _dominant(page: Page, entropy: sp.Expr, names: Names, where: Definitions) -> tuple[Balance, Law, sp.Expr]:
    """r = 1. Returns the root for 1 - q*, its law, and N_D - G0."""
    excess = (entropy - G0).subs(q, 1 - eps)
    text = "Expand what N_D has beyond Gardner's volume G0 in 1 - q*, at fixed q and K."
    page.derive(text, N_D - G0, series, excess, delta, 2, names)
    root = balance(
        page,
        "At r = 1 the free energy does not depend on q*, so its derivative in r fixes q*: the derivative of N_D in "
        "ln(1-q*) must vanish as K grows.",
        stationary_point,
        excess,
        delta,
        K,
        names,
    )
    narrow = page.derive("Solve for 1 - q*.", delta, at_large_K, root, delta)
    narrow.complement().publish(
        page,
        "storage_q_star",
        "The overlap within a dominant internal representation, at large K",
        q_star,
        equation=26,
        uses=("Gamma",),
        condition="K >> 1, at any load with alpha^2 << K",
        note="The paper prints pi^2 in the denominator, which makes 1 - q* too small by the factor pi^4. "
        "Its own (55) has the prefactor found here.",
    )
    text = "Put q* into N_D, and drop what vanishes as K grows. q is left in G0 alone."
    offset = page.derive(text, N_D - G0, at_large_K, root, excess)
    _publish_entropy(page, "dominant", N_D, offset, where, "storage_q_star")
    return root, narrow, offset.expr
