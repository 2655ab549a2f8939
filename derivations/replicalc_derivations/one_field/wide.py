"""The paper's machine at K = infinity and r = 1, for any overlap map Q2(q): storage, stability and learning.

In the infinitely wide tree the output's field is Gaussian, whatever the units compute. They enter only
through the overlap Q2(q) of two replicas' output fields. For sign units that is the arcsine law.
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.symbolic.algebra import termwise
from replicalc.symbolic.gaussian import gaussian_average
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Chapter, Definitions, Routine, needed
from replicalc_derivations.model import Model
from replicalc_derivations.one_field import assembly
from replicalc_derivations.parts.constraints import SIGN
from replicalc_derivations.parts.energy import Energy, P
from replicalc_derivations.parts.networks import Majorities
from replicalc_derivations.parts.scenarios import STORAGE, TEACHER, Scenario
from replicalc_derivations.parts.weights import Entropic, Weights, weights_of
from replicalc_derivations.replica.general import as_a_tree
from replicalc_derivations.symbols import (
    Q2,
    Q2_curvature,
    Q2_slope,
    alpha,
    eps,
    h,
    in_overlaps,
    one_minus_Q2,
    q,
    y,
)

_complement_ratio = sp.Symbol("complement_ratio", positive=True)
_SUMMARIES = {
    "gardner_entropy": "Gardner's volume of the wide tree, ln(V_G) / N.",
    "gardner_load": "The load at which q is the saddle point of Gardner's volume.",
    "replicon_011": "K^2 Delta for the mode 011 of the wide tree. Negative is stable.",
    "bayes_entropy": "The Bayesian entropy S_G of the wide tree.",
    "teacher_load": "The load at which q is the saddle point of S_G.",
    "gibbs_error": "The error of one student drawn from the version space.",
    "bayes_error": "The error of the majority of all students in the version space.",
}


@dataclass(frozen=True)
class Wide:
    """Each field is written in q, eps, alpha, Q2, one_minus_Q2, `Q2_slope` and `Q2_curvature`.

    A load is the alpha at which q is the saddle point. `routines` has the code of each, for the module that is
    written for one activation.
    """

    gardner_entropy: sp.Expr
    gardner_load: sp.Expr
    replicon_011: sp.Expr
    bayes_entropy: sp.Expr
    teacher_load: sp.Expr
    gibbs_error: sp.Expr
    bayes_error: sp.Expr
    routines: tuple[Routine, ...]
    chapter: Chapter


class _Sheet(Page):
    """A page whose formulas share their abbreviations, and are kept in the working symbols as ``results``."""

    def __init__(self, where: Definitions) -> None:
        super().__init__(in_overlaps)
        self.where, self.results = where, dict[str, sp.Expr]()

    def publish(self, name: str, lhs: sp.Expr, expr: sp.Expr, *uses: str) -> None:
        self.results[name] = expr
        title, where = _SUMMARIES[name].removesuffix("."), needed(self.where, in_overlaps(expr))
        self.formula(f"wide_{name}", title, lhs, expr, where, uses=uses, condition="K -> infinity")


@cache
def derive(model: Model) -> Wide:
    """The wide theory, and its routines both for any overlap map and for this model's."""
    weights, overlap_map = (
        weights_of(model),
        Majorities(model.majority_layers).overlap_map(Page()),
    )
    of_model = (
        (Q2, overlap_map.value),
        (one_minus_Q2, overlap_map.complement),
        (Q2_slope, overlap_map.derivative(1)),
        (Q2_curvature, overlap_map.derivative(2)),
    )
    page = _Sheet(tuple(each for each in of_model if each[0] != one_minus_Q2))

    entropic, energy = _saddle_point(page, weights, STORAGE, "gardner_entropy", "gardner_load")
    gradients = {"gardner": assembly.gradient(assembly.entropic_slope(entropic), energy.slope)}
    replicon = assembly.stability_steps(page, weights.replicon_factor(page), energy)
    page.publish("replicon_011", sp.Symbol("replicon_011"), replicon, "wide_gardner_entropy")

    entropic, energy = _saddle_point(page, weights, TEACHER, "bayes_entropy", "teacher_load")
    gradients["teacher"] = assembly.gradient(assembly.entropic_slope(entropic), energy.slope)
    _errors(page, energy)

    routines = _for_any_map(page.results)
    # The solvers put the others together from the generated `parts`.
    errors = (routines["gibbs_error"], routines["bayes_error"])
    code = (*errors, _vote_overlap(), *_for_this_map(page.results, gradients, of_model))
    chapter = Chapter("The infinitely wide tree", tuple(page.formulas), code)
    return Wide(**page.results, routines=tuple(routines.values()), chapter=chapter)


def _saddle_point(
    page: _Sheet, weights: Weights, scenario: Scenario, name: str, load: str
) -> tuple[Entropic, Energy]:
    assembly.opening(page, scenario)
    entropic = weights.entropic(page, scenario)
    as_a_tree(page)
    energy = Energy.of(page, SIGN, scenario, y)
    page.publish(
        name, scenario.symbol, assembly.entropy_step(page, scenario, entropic, energy), "wide_overlap_map"
    )
    page.publish(load, alpha, assembly.load_steps(page, entropic, energy), f"wide_{name}")
    return entropic, energy


def _errors(page: _Sheet, energy: Energy) -> None:
    def angle(integrand: sp.Expr) -> sp.Expr:
        closed = gaussian_average(integrand.subs(h, -sp.sqrt(Q2) * y), y).subs(Q2 + one_minus_Q2, 1)
        return sp.expand(closed.replace(sp.asin, lambda sine: sp.pi / 2 - sp.acos(sine)))

    yes, no, error = energy.chance, energy.chance.subs(h, -h), sp.Function("e")(h)
    from_complement = {
        sp.acos(Q2): 2 * sp.asin(sp.sqrt(one_minus_Q2 / 2)),
        sp.acos(sp.sqrt(Q2)): sp.atan(sp.sqrt(one_minus_Q2 / Q2)),
    }
    for name, text, meaning, integrand in (
        (
            "gibbs_error",
            "Given h, the teacher and a student each give an output with the chance P. This is how often they differ.",
            2 * P * (1 - P),
            2 * yes * no,
        ),
        (
            "bayes_error",
            "The students' majority gives the likelier output. Given h, this is how often the teacher does not.",
            sp.Min(P, 1 - P),
            yes * sp.Heaviside(y) + no * sp.Heaviside(-y),
        ),
    ):
        page.define(text, error, meaning)
        closed = page.derive("The average over h closes.", sp.Symbol(name), angle, integrand)
        page.publish(name, sp.Symbol(name), closed, "wide_bayes_entropy")
        page.results[name] = closed.xreplace(from_complement)


def _for_any_map(results: dict[str, sp.Expr]) -> dict[str, Routine]:
    order, code = (q, eps, Q2, one_minus_Q2, Q2_slope, Q2_curvature, alpha), {}
    for name, summary in _SUMMARIES.items():
        expr = results[name]
        # A perceptron's 1 - q reaches 10^-200. Dividing it out first keeps the load from underflowing.
        body = expr.subs(eps, one_minus_Q2 / _complement_ratio) if name == "teacher_load" else expr
        arguments = tuple(each for each in order if expr.has(each))
        code[name] = Routine(
            "wide", name, summary, arguments, body, ((_complement_ratio, one_minus_Q2 / eps),)
        )
    return code


def _vote_overlap() -> Routine:
    votes = Majorities().overlap_map(Page())
    sine = sp.atan2(q, sp.sqrt(eps * (1 + q)), evaluate=False)  # asin(q), without its steepness at 1
    body = (votes.value.xreplace({sp.asin(q): sine}), votes.complement)
    return Routine(
        "wide",
        "vote_overlap",
        "The overlap of two replicas of a sign unit's vote, and 1 less that.",
        (q, eps),
        body,
    )


def _for_this_map(
    results: dict[str, sp.Expr], gradients: dict[str, sp.Expr], of_model: Definitions
) -> list[Routine]:
    return [
        Routine("large_k", name, summary, (eps, alpha), expr, ((q, 1 - eps), *of_model))
        for name, summary, expr in (
            ("gardner_free_energy", "ln(V_G) / N at large K.", results["gardner_entropy"]),
            (
                "gardner_saddle",
                "The derivative of ln(V_G) / N in ln(1-q).",
                termwise(-eps * gradients["gardner"]),
            ),
            ("teacher_free_energy", "-S_G at large K: the printed (51).", -results["bayes_entropy"]),
            ("teacher_saddle", "The derivative of -S_G in ln(1-q).", termwise(-eps * gradients["teacher"])),
        )
    ]
