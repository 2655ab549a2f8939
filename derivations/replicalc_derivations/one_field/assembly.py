"""The replica-symmetric theory of a machine with one field, assembled from its parts.

The potential is the weights' entropic term, plus the load times one pattern's energy at the overlap Q2(q).
"""

import sympy as sp

from replicalc.symbolic.algebra import along, solve_linear
from replicalc.symbolic.page import Page
from replicalc_derivations.parts.energy import Energy
from replicalc_derivations.parts.scenarios import Scenario
from replicalc_derivations.parts.weights import Entropic, Weights
from replicalc_derivations.replica import variation as replicon
from replicalc_derivations.replica.general import general
from replicalc_derivations.symbols import Q2_curvature, Q2_slope, alpha, eps, n, q


def opening(page: Page, scenario: Scenario) -> None:
    """The steps from Z to the ansatz."""
    whole = general(scenario.labels)
    page.include(whole.opening)
    page.include(whole.symmetry)


def entropy(scenario: Scenario, entropic: sp.Expr, log_total: sp.Expr, energy: sp.Expr) -> sp.Expr:
    """The entropy that this scenario reports, with alpha patterns a weight."""
    return scenario.entropy(entropic + alpha * energy, log_total)


def entropy_step(page: Page, scenario: Scenario, entropic: Entropic, energy: Energy) -> sp.Expr:
    """`entropy` for these parts, with its step."""
    text = f"Add alpha patterns a weight to the weights' term. {scenario.reported}"
    return page.derive(
        text, scenario.symbol, entropy, scenario, entropic.term, entropic.log_total, energy.term
    )


def entropic_slope(entropic: Entropic) -> sp.Expr:
    """The derivative of the entropic term in q. Its own unknowns are stationary, and do not count."""
    return sp.factor(along(entropic.term, {q: 1, eps: -1})).subs(1 - eps, q)


def gradient(slope: sp.Expr, energy_slope: sp.Expr) -> sp.Expr:
    """The derivative in q of the log-volume, from those of the entropic term in q and of the energy in Q2."""
    return slope + alpha * Q2_slope * energy_slope


def load(slope: sp.Expr, energy_slope: sp.Expr) -> sp.Expr:
    """The load at which q is stationary."""
    return solve_linear(gradient(slope, energy_slope), alpha)


def load_steps(page: Page, entropic: Entropic, energy: Energy) -> sp.Expr:
    """`load` for these parts, with its steps."""
    slope = page.derive(
        "Differentiate the weights' term in q.", sp.Symbol("S_prime"), entropic_slope, entropic
    )
    energy_slope = page.derive(
        "The derivative of a Gaussian average in its variance is half the average of the second derivative. Apply "
        "that to both parts of the stability, for the derivative of the energy in Q2.",
        sp.Symbol("G_E_prime"),
        lambda: energy.slope,
    )
    return page.derive(
        "The derivative in q, through Q2, must vanish. Solve for alpha.", alpha, load, slope, energy_slope
    )


def stability(factor: sp.Expr, eigenvalue: sp.Expr, energy_slope: sp.Expr) -> sp.Expr:
    """The replicon of storage, from the weights' factor and the energy's eigenvalue and slope in Q2.

    The energy depends on each overlap through Q2 alone. So its Hessian is Q2'^2 times that in Q2, plus Q2'' times
    its derivative in one overlap, which is its slope shared out among the n (n-1) / 2 pairs.
    """
    per_pair = energy_slope / (n * (n - 1) / 2).diff(n).subs(n, 0)
    return alpha * factor * (Q2_slope**2 * eigenvalue + Q2_curvature * per_pair) - 1


def stability_steps(page: Page, factor: sp.Expr, energy: Energy) -> sp.Expr:
    """`stability` for this energy, with its steps."""
    replicon.of_independent_replicas(page, "L", "P")
    eigenvalue = page.derive(
        "Put in P, and average over h, for the eigenvalue of the energy's Hessian in Q2.",
        sp.Symbol("Lambda"),
        lambda: energy.replicon,
    )
    return page.assume(
        "The replicon is the change of the overlaps that breaks replica symmetry first. As in Gardner's analysis, the "
        "saddle point is stable against it while the patterns' eigenvalue, over that of the weights, is below 1. In q, "
        "one pattern's is Q2'^2 Lambda, plus Q2'' times the derivative of its energy in one pair's overlap.",
        sp.Symbol("replicon_011"),
        stability(factor, eigenvalue, energy.slope),
        by=replicon.CHECK,
    )


def capacity(entropic_divergence: sp.Expr, energy_divergence: sp.Expr) -> sp.Expr:
    """The load at which q reaches 1. Both terms diverge there, and 1 - Q2 is the slope of Q2 times 1 - q."""
    return solve_linear(entropic_divergence + alpha * energy_divergence / Q2_slope, alpha)


def capacity_steps(page: Page, weights: Weights, entropic: Entropic, energy: Energy) -> sp.Expr:
    """`capacity` for these parts, with its steps."""
    gain, cost = weights.divergence(page, entropic), energy.divergence(page)
    return page.derive(
        "The two cancel at this load, with the slope of Q2 at q = 1.", alpha, capacity, gain, cost
    )
