"""The theory of any combination of parts, with its steps. A user's model is derived here, at run time.

With votes, a part's parameter is derived as a symbol. ``given`` holds the values of those.
"""

from dataclasses import replace
from typing import Literal

import sympy as sp

from replicalc.symbolic.calculus import derivative
from replicalc.symbolic.gaussian import gaussian_average
from replicalc.symbolic.nodes import Average, FieldAverage, H, Trace
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Chapter, Definitions, needed
from replicalc_derivations.broken import capacity
from replicalc_derivations.broken.stated import broken_theory
from replicalc_derivations.one_field import assembly
from replicalc_derivations.parts.constraints import Constraint, Margin, omega
from replicalc_derivations.parts.energy import Energy, P, per_label
from replicalc_derivations.parts.networks import Network, Perceptron
from replicalc_derivations.parts.scenarios import STORAGE, TEACHER, Scenario
from replicalc_derivations.parts.weights import Stated, Weights
from replicalc_derivations.replica.appendix import Theory, theory_of
from replicalc_derivations.replica.calculation import Calculation
from replicalc_derivations.replica.glass import Glass
from replicalc_derivations.replica.notation import G_E, Labels
from replicalc_derivations.replica.statement import Statement
from replicalc_derivations.symbols import Q2, Q2_curvature, Q2_slope, alpha, eps, in_overlaps, q, tau, x, y

Steps = int | Literal["full"]

_LEAST = "Its least value over the overlaps and block sizes counts. A replica estimate"
_LOWEST = "Of several stationary points, that with the lowest value counts. A replica estimate"


def _name(scenario: Scenario) -> str:
    return "gardner_entropy" if scenario is STORAGE else "bayes_entropy"


def _overlap_map(page: Page, network: Network) -> sp.Expr:
    Q = in_overlaps(network.overlap_map(page).value)
    page.formula("overlap_map", "The overlap of the output's field", Q2, Q)
    return Q


def stated(statement: Statement, steps: Steps = 0) -> Theory:
    """The theory of one layer, or of a spin glass."""
    kind, scenario = Calculation, STORAGE if statement.labels is Labels.RANDOM else TEACHER
    name, lhs = _name(scenario), scenario.symbol
    if statement.is_cold:
        name, lhs = "energy", sp.Symbol("e")
    elif statement.loss is not None:
        name, lhs = "log_partition", sp.Symbol("Phi")
    elif statement.covariance is not None:
        name, lhs = "free_energy", sp.Symbol("f")
    kind = kind if statement.covariance is None else Glass
    symmetric = theory_of(kind(statement), name, lhs)
    return (
        broken_theory(kind(statement, (), _shown(steps)), symmetric, lhs, steps == "full")
        if steps
        else symmetric
    )


def _shown(steps: Steps) -> int:
    """Two steps show what repeats."""
    return 2 if steps == "full" else steps


def tree(
    statement: Statement,
    weights: Stated,
    network: Network,
    constraint: Constraint,
    scenario: Scenario,
    slope_at_one: sp.Expr,
    steps: Steps = 0,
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
    if steps:
        own = Calculation(statement, own.overlap_map, _shown(steps))
        own.page.formulas += first.formulas
        theory = broken_theory(own, theory, scenario.symbol, steps == "full")
        if statement.weights.sphere and isinstance(constraint, Margin) and slope_at_one.is_finite:
            load, _ = capacity.capacity(own.page, own, slope_at_one)
            own.publish("gardner_capacity", "The capacity", alpha, load, _LEAST)
        return replace(theory, chapter=own.page.chapter(theory.chapter.title))

    page = Page(own.notation)
    entropic, energy = weights.of(page, own.weights, scenario), Energy.of(Page(), constraint, scenario)

    def publish(label: str, title: str, expr: sp.Expr, condition: str = "") -> None:
        expr = own.notation(expr)
        page.formula(label, title, alpha, expr, needed(where, expr), uses=(name,), condition=condition)

    publish("load", "The load at which q is the saddle point", assembly.load_steps(page, entropic, energy))
    if scenario is STORAGE and isinstance(constraint, Margin):
        limit = assembly.capacity_steps(page, weights, entropic, energy).subs(Q2_slope, slope_at_one)
        limit = limit if slope_at_one.is_finite else sp.oo
        publish("gardner_capacity", "The load at which q reaches 1", limit, "A replica-symmetric estimate")
    return replace(
        theory, chapter=replace(theory.chapter, formulas=(*theory.chapter.formulas, *page.formulas))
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
