"""The theory of any combination of parts, with its steps. A user's model is derived here, at run time.

With votes or broken symmetry, a part's parameter is derived as a symbol. ``given`` holds the values of those.
"""

from dataclasses import replace

import sympy as sp

from replicalc.symbolic.calculus import derivative
from replicalc.symbolic.gaussian import gaussian_average
from replicalc.symbolic.nodes import Average, FieldAverage, H, Trace
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Chapter, Definitions, needed, unabbreviated
from replicalc_derivations.broken import hierarchy
from replicalc_derivations.one_field import assembly
from replicalc_derivations.parts.constraints import Constraint, Margin, omega
from replicalc_derivations.parts.energy import Energy, P, per_label
from replicalc_derivations.parts.networks import Network, Perceptron
from replicalc_derivations.parts.scenarios import STORAGE, TEACHER, Scenario
from replicalc_derivations.parts.weights import Stated, Weights
from replicalc_derivations.replica.appendix import Theory, theory_of
from replicalc_derivations.replica.calculation import Calculation
from replicalc_derivations.replica.notation import G_E, Labels
from replicalc_derivations.replica.statement import Statement
from replicalc_derivations.symbols import Q2, Q2_curvature, Q2_slope, alpha, eps, in_overlaps, q, tau, x, y

_LOWEST = "Of several stationary points, that with the lowest value counts. A replica estimate"


def _name(scenario: Scenario) -> str:
    return "gardner_entropy" if scenario is STORAGE else "bayes_entropy"


def _overlap_map(page: Page, network: Network) -> sp.Expr:
    Q = in_overlaps(network.overlap_map(page).value)
    page.formula("overlap_map", "The overlap of the output's field", Q2, Q)
    return Q


def stated(statement: Statement) -> Theory:
    """The replica-symmetric theory of one layer."""
    if statement.loss is not None:
        name = "energy" if statement.is_cold else "log_partition"
        return theory_of(Calculation(statement), name, sp.Symbol("e" if statement.is_cold else "Phi"))
    scenario = STORAGE if statement.labels is Labels.RANDOM else TEACHER
    return theory_of(Calculation(statement), _name(scenario), scenario.symbol)


def tree(
    statement: Statement,
    weights: Stated,
    network: Network,
    constraint: Constraint,
    scenario: Scenario,
    slope_at_one: sp.Expr,
) -> Theory:
    """The same for a machine with one field that the solvers have too, with the formulas that those use.

    The ``statement`` is that of its parts. ``slope_at_one`` is Q2'(1).
    """
    first, name = Page(in_overlaps), _name(scenario)
    Q = _overlap_map(first, network)
    slope = derivative(Q, {q: 1}) if not Q.has(Average) else sp.Derivative(Q2, q)
    curvature = derivative(slope, {q: 1}) if not Q.has(Average) else sp.Derivative(Q2, q, 2)
    where: Definitions = ((Q2, Q), (Q2_slope, slope), (Q2_curvature, curvature))
    own = Calculation(statement, () if isinstance(network, Perceptron) else where)
    own.page.formulas += first.formulas
    theory = theory_of(own, name, scenario.symbol, "replicon_011" if scenario is STORAGE else "replicon")

    page = Page(own.notation)
    entropic, energy = weights.of(page, own.weights, scenario), Energy.of(Page(), constraint, scenario)

    def publish(label: str, title: str, expr: sp.Expr, condition: str = "") -> None:
        expr = own.notation(expr)
        page.formula(label, title, alpha, expr, needed(where, expr), uses=(name,), condition=condition)

    publish("load", "The load at which q is the saddle point", assembly.load_steps(page, entropic, energy))
    if scenario is STORAGE and isinstance(constraint, Margin):
        capacity = assembly.capacity_steps(page, weights, entropic, energy).subs(Q2_slope, slope_at_one)
        capacity = capacity if slope_at_one.is_finite else sp.oo
        publish("gardner_capacity", "The load at which q reaches 1", capacity, "A replica-symmetric estimate")
    return replace(
        theory, chapter=replace(theory.chapter, formulas=(*theory.chapter.formulas, *page.formulas))
    )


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
    assembly.opening(page, scenario)
    entropic = weights.entropic(page, scenario)
    field = page.define(
        "Each of the K units has that term. Its field has a part -sqrt(q) x that all replicas share.",
        sp.Symbol("z"),
        sp.sqrt(eps) * y - sp.sqrt(q) * x,
    )
    vote = page.derive(
        "Average over the rest, for the chance of the vote tau.",
        sp.Symbol("b"),
        lambda: gaussian_average(sp.Heaviside(field), y).replace(H, lambda u: H(tau * u)),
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
    energy = page.derive(
        "Given the common fields, n replicas give P^n. Take the first order in n, and average over fields and labels.",
        G_E,
        lambda: FieldAverage(per_label(scenario).subs(P, chance)),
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
