"""The theory of any combination of parts, with its steps. A user's model is derived here, at run time.

A part is derived with its parameter as a symbol. ``given`` holds the values of those symbols.
"""

from dataclasses import dataclass

import sympy as sp

from replicalc.symbolic.calculus import derivative
from replicalc.symbolic.gaussian import gaussian_average
from replicalc.symbolic.nodes import Average, FieldAverage, H, Trace
from replicalc.symbolic.overlap_matrix import replica_limit
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Chapter, Definitions, needed, unabbreviated
from replicalc_derivations.broken import hierarchy
from replicalc_derivations.one_field import assembly
from replicalc_derivations.parts.activations import Q2_curvature, Q2_slope
from replicalc_derivations.parts.constraints import Constraint, Margin, omega
from replicalc_derivations.parts.energy import LABELS, P_L, E, Energy, P
from replicalc_derivations.parts.networks import Network
from replicalc_derivations.parts.scenarios import STORAGE, Scenario
from replicalc_derivations.parts.weights import Weights
from replicalc_derivations.symbols import Q2, alpha, eps, in_overlaps, n, q, tau, x, y

Domains = dict[sp.Symbol, tuple[sp.Expr, sp.Expr]]

_LOWEST = "Of several stationary points, that with the lowest value counts. A replica estimate"


@dataclass(frozen=True)
class Theory:
    """The potential, its unknowns with their domains, and the formulas. That with this ``name`` is the potential.

    ``senses`` says in which unknowns the physical point is a minimum. The others are conjugates.
    """

    expr: sp.Expr
    unknowns: Domains
    senses: dict[sp.Symbol, str]
    name: str
    chapter: Chapter


def _name(scenario: Scenario) -> str:
    return "gardner_entropy" if scenario is STORAGE else "bayes_entropy"


def _overlap_map(page: Page, network: Network) -> sp.Expr:
    Q = in_overlaps(network.overlap_map(page).value)
    page.formula("overlap_map", "The overlap of the output's field", Q2, Q)
    return Q


def symmetric(
    weights: Weights,
    network: Network,
    constraint: Constraint,
    scenario: Scenario,
    slope_at_one: sp.Expr,
    given: Definitions,
) -> Theory:
    """The replica-symmetric theory of a machine with one field. ``slope_at_one`` is Q2'(1)."""
    page, name = Page(in_overlaps), _name(scenario)
    Q = _overlap_map(page, network)
    slope = derivative(Q, {q: 1}) if not Q.has(Average) else sp.Derivative(Q2, q)
    curvature = derivative(slope, {q: 1}) if not Q.has(Average) else sp.Derivative(Q2, q, 2)
    where: Definitions = (*given, (Q2, Q), (Q2_slope, slope), (Q2_curvature, curvature))

    def publish(label: str, title: str, lhs: sp.Expr, expr: sp.Expr, uses: str, condition: str = "") -> None:
        page.formula(
            label, title, lhs, expr, needed(where, in_overlaps(expr)), uses=(uses,), condition=condition
        )

    page.assume(assembly.REPLICAS, by=assembly.REPLICAS_CHECK)
    entropic, energy = weights.entropic(page, scenario), Energy.of(page, constraint, scenario)
    entropy = assembly.entropy_step(page, scenario, entropic, energy)
    publish(name, "The entropy, per weight", scenario.symbol, entropy, "overlap_map", _LOWEST)
    publish(
        "load",
        "The load at which q is the saddle point",
        alpha,
        assembly.load_steps(page, entropic, energy),
        name,
    )
    if scenario is STORAGE:
        replicon = assembly.stability_steps(page, weights.replicon_factor(page), energy)
        publish("replicon_011", "The replicon. Negative is stable", sp.Symbol("replicon_011"), replicon, name)
    if scenario is STORAGE and isinstance(constraint, Margin):
        capacity = assembly.capacity_steps(page, weights, entropic, energy).subs(Q2_slope, slope_at_one)
        capacity = capacity if slope_at_one.is_finite else sp.oo
        publish(
            "gardner_capacity",
            "The load at which q reaches 1",
            alpha,
            capacity,
            name,
            "A replica-symmetric estimate",
        )
    unknowns = {q: (sp.S.Zero, sp.S.One)} | entropic.unknowns
    chapter = Chapter("The replica-symmetric theory of this model", tuple(page.formulas))
    return Theory(unabbreviated(in_overlaps(entropy), (*given, (Q2, Q))), unknowns, {q: "min"}, name, chapter)


def broken(
    network: Network, constraint: Constraint, steps: int, slope_at_one: sp.Expr, given: Definitions
) -> Theory:
    """Storage in spherical weights, with this many steps of symmetry breaking."""
    page, name = Page(in_overlaps), _name(STORAGE)
    Q = _overlap_map(page, network)

    def overlap_map(overlap: sp.Expr) -> sp.Expr:
        return Q.xreplace({q: overlap})

    entropy, unknowns = hierarchy.potential(page, steps, constraint, overlap_map, alpha)
    least = "Its least value over the overlaps and block sizes counts. A replica estimate"
    page.formula(
        name,
        "The entropy, per weight",
        STORAGE.symbol,
        entropy,
        given,
        uses=("overlap_map",),
        condition=least,
    )
    if slope_at_one.is_finite:
        load, _ = hierarchy.capacity(page, steps, constraint, overlap_map, slope_at_one)
        page.formula("gardner_capacity", "The capacity", alpha, load, given, uses=(name,), condition=least)
    return Theory(
        unabbreviated(entropy, given),
        unknowns,
        dict.fromkeys(unknowns, "min"),
        name,
        Chapter("This model with broken replica symmetry", tuple(page.formulas)),
    )


def with_votes(weights: Weights, constraint: Constraint, scenario: Scenario, given: Definitions) -> Chapter:
    """The replica-symmetric entropy of K sign units and any decoder. The constraint may see the output's sign only."""
    page, D = Page(in_overlaps), sp.Symbol("D", positive=True)
    page.assume(assembly.REPLICAS, by=assembly.REPLICAS_CHECK)
    entropic = weights.entropic(page, scenario)
    vote = page.derive(
        "For large N a unit's field is Gaussian, with a part sqrt(q) x that all replicas share. Average over the rest, "
        "for the chance of the vote tau.",
        sp.Symbol("b"),
        lambda: gaussian_average(sp.Heaviside(sp.sqrt(eps) * y - sp.sqrt(q) * x), y).replace(
            H, lambda u: H(tau * u)
        ),
    )
    trace = page.define(
        "The units are independent. Sum over the votes that the decoder turns into the label.", D, Trace(vote)
    )
    page.define(constraint.meaning, omega(x), constraint.weight(x))
    chance = page.derive(
        "The output agrees with the label with the chance D. Average the weight.",
        P,
        lambda: sp.collect(
            sp.expand(constraint.weight(sp.S.One) * D + constraint.weight(-sp.S.One) * (1 - D)), D
        ),
    )
    weight = page.define(scenario.meaning, P_L, scenario.label_weight(P))
    energy = page.derive(
        "Given the common fields, n replicas give P^n. Take the first order in n, and average over fields and labels.",
        E,
        lambda: FieldAverage(replica_limit(LABELS * weight * P**n, n).subs(P, chance)),
    )
    entropy = page.derive(
        f"Add alpha patterns a weight to the weights' term. {scenario.reported}",
        scenario.symbol,
        assembly.entropy,
        scenario,
        entropic.term,
        entropic.log_total,
        energy,
    )
    page.formula(
        _name(scenario),
        "The entropy, per weight",
        scenario.symbol,
        entropy,
        (*given, (D, trace)),
        condition=_LOWEST,
    )
    return Chapter("The replica-symmetric theory of this model", tuple(page.formulas))
