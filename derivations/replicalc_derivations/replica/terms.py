"""The two terms of a stated model, with the steps from their general forms."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import sympy as sp

from replicalc.symbolic.envelope import Envelope
from replicalc.symbolic.nodes import Average
from replicalc.symbolic.page import Page
from replicalc_derivations.replica.examples import Case, Examples
from replicalc_derivations.replica.general import Side
from replicalc_derivations.replica.kernels import Kernel
from replicalc_derivations.replica.likelihood import Density, Likelihood
from replicalc_derivations.replica.notation import G_E, B, Labels, M_out, M_w, S, V, V_hat, Z_out, Z_w, y
from replicalc_derivations.replica.sites import STIFFNESS, Sites, eliminated, stationary_conjugates
from replicalc_derivations.replica.statement import Statement
from replicalc_derivations.symbols import h, q

Field = Callable[[Any], sp.Expr]  # of a kernel


@dataclass(frozen=True)
class WeightsTerm:
    """The ``term`` of one weight's ``kernel``. Those of its conjugates that could be are ``solved`` for."""

    sites: Sites
    kernel: Kernel
    term: sp.Expr
    solved: dict[sp.Symbol, sp.Expr] = field(default_factory=dict)

    def mean(self, f: Field) -> sp.Expr:
        return self.sites.mean(f(self.kernel)).xreplace(self.solved)


@dataclass(frozen=True)
class ExampleTerm:
    """The ``term`` of one example, and the ``mean`` of any field of its ``kernels``."""

    term: sp.Expr
    kernels: tuple[Kernel, ...]
    mean: Callable[[Field], sp.Expr]


def weights_term(page: Page, statement: Statement, side: Side, general: Side) -> WeightsTerm:
    """From the ``general`` term. At T = 0 that is the limit of the ``side``, and otherwise the same."""
    sites = Sites(statement, side)
    drops = " Every value has the same square, so V_hat drops out." * (
        sites.has_one_norm and side.term.has(*sites.conjugate)
    )
    kernel: Kernel
    if statement.is_cold:
        kernel = page.derive(
            f"Find the minimum over one weight.{drops}", M_w(B), sites.envelope, general.meaning
        )
        page.derive("It lies at", sp.Symbol("w_star"), getattr, kernel, "minimiser")
    else:
        kernel = page.derive(
            f"Do the integral over one weight.{drops}", Z_w(B), sites.partition, general.meaning
        )
    text = {
        Labels.RANDOM: "Put that into the weights' term.",
        Labels.TEACHER: "Put that into the weights' term, and average over the teacher's weight.",
        Labels.BAYES: "Put that into the weights' term. The factor Z_w is a mean over the teacher's weight w_0, which "
        "shifts the field by q_hat w_0.",
    }[statement.labels]
    term = page.derive(text, S, sites.term, general.term, kernel)
    if term.has(Average):
        return WeightsTerm(sites, kernel, term)
    if statement.labels is Labels.BAYES:
        term = term.xreplace({q: statement.weights.mean_square - V})
    solved = stationary_conjugates(term)
    text = "No average is left, and the conjugates' own equations are linear. Solve them."
    for each in solved:
        name, less = (V_hat, sites.floor) if each == STIFFNESS else (each, 0)
        page.derive(text, name, lambda key, shift: stationary_conjugates(term)[key] - shift, each, less)
        text = "Likewise,"
    return WeightsTerm(sites, kernel, page.derive("Put them back.", S, eliminated, term, solved), solved)


def _subject(case: Case) -> tuple[str, sp.Expr]:
    """What to say of a case, and the field that its kernel has."""
    mirror = " The opposite label is its mirror image." * (case.times > 1)
    return (f"{mirror} It depends on the field less the label only." if case.is_residual else mirror), h + (
        y if case.is_residual else 0
    )


def example_term(page: Page, examples: Examples, general: Side, of_minimisers: bool = False) -> ExampleTerm:
    """Likewise, for a student with a loss or a constraint."""
    kernels: dict[Case, Kernel] = {}
    for case in examples.cases:
        remark, field = _subject(case)
        if examples.statement.is_cold:
            text = f"Find the minimum over an example's field, the Moreau envelope of the loss.{remark}"
            envelope: Envelope = page.derive(
                text, M_out(case.label, field), examples.envelope, general.meaning, case
            )
            less = y if case.is_residual else 0
            page.derive(
                "It lies at the proximal point", sp.Symbol("z_star") - less, getattr, envelope, "minimiser"
            )
            kernels[case] = envelope
        else:
            integral = examples.of_minimisers if of_minimisers else examples.partition
            kernels[case] = page.derive(
                f"Do the average over a replica's own field.{remark}",
                Z_out(case.label, field),
                integral,
                general.meaning,
                case,
            )
    term = page.derive(
        "Put that into the example's term, and average over the label."
        + " The fields are jointly normal, so only their independent parts need an average each."
        * (examples.statement.teacher is not None),
        G_E,
        examples.over,
        kernels,
        lambda each: each.value,
    )
    return ExampleTerm(term, tuple(kernels.values()), lambda f: examples.over(kernels, f))


def bayes_term(page: Page, likelihood: Likelihood) -> ExampleTerm:
    """Likewise, for a Bayes-optimal student."""
    meaning, chances, density = likelihood.side.meaning, {}, Density([])
    for value, (times, _) in likelihood.atoms.items():
        mirror = " Another label is its mirror image." * (times > 1)
        text = f"Do the average over a replica's own field, for the chance of this label.{mirror}"
        chances[value] = page.derive(text, Z_out(value, h), likelihood.chance, meaning, value)
    if likelihood.real:
        text = "Do the average over a replica's own field, for the density of a label that takes all real values."
        density = page.derive(text, Z_out(y, h), likelihood.density, meaning)
    term = page.derive(
        "Put that into the example's term, and sum over the labels.", G_E, likelihood.term, chances, density
    )
    return ExampleTerm(term, (), lambda f: likelihood.mean(chances, density, f))
