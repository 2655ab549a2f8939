"""The two terms of a stated model, with the steps from their general forms."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import sympy as sp

from replicalc.symbolic.envelope import Envelope
from replicalc.symbolic.joint import is_polynomial
from replicalc.symbolic.nodes import Average
from replicalc.symbolic.page import Page
from replicalc_derivations.replica import normal_weights
from replicalc_derivations.replica.examples import Case, Examples
from replicalc_derivations.replica.general import Side
from replicalc_derivations.replica.kernels import Kernel
from replicalc_derivations.replica.likelihood import Density, Likelihood
from replicalc_derivations.replica.notation import (
    G_E,
    B,
    Labels,
    M_out,
    M_w,
    S,
    V,
    V_hat,
    Z_out,
    Z_w,
    norm,
    y,
)
from replicalc_derivations.replica.sites import STIFFNESS, Sites, eliminated, stationary_conjugates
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


def weights_term(page: Page, sites: Sites, general: Side) -> WeightsTerm:
    """From the ``general`` term. At T = 0 that is the limit of the one that the ``sites`` hold."""
    statement, side = sites.statement, sites.side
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
    if general.blocks.steps and is_polynomial(kernel.value, B):
        return WeightsTerm(sites, kernel, _of_normal_weights(page, sites, general, kernel))
    term = page.derive(text, S, sites.term, general, kernel)
    if term.has(Average) or statement.weights.is_discrete:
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


def _of_normal_weights(page: Page, sites: Sites, general: Side, kernel: Kernel) -> sp.Expr:
    blocks, is_cold = general.blocks, sites.statement.is_cold
    rises, stiffnesses = (
        normal_weights.in_stiffnesses(blocks, is_cold, STIFFNESS),
        normal_weights.stiffnesses(blocks),
    )
    text = "The products of the I_k give the eigenvalues of the overlap matrix, from the innermost outwards."
    for name, _ in normal_weights.eigenvalues(blocks, is_cold):
        page.derive(
            text, name, lambda key: dict(normal_weights.eigenvalues(general.blocks, is_cold))[key], name
        )
        text = "Likewise,"
    text = "Write the conjugates in the eigenvalues of the precision that the replicas have."
    for name, value in rises.items():
        page.define(text, name, value)
        text = "Likewise,"
    nest = page.derive(
        "Each level is a Gaussian integral, which gives a quadratic in B_w again. The outermost is",
        sp.Function("f_0")(B),
        normal_weights.closed,
        general,
        general.nested(kernel.value),
        rises,
    )
    free = sites.free(general).xreplace(rises | normal_weights.in_eigenvalues(blocks, is_cold))
    term = page.derive(
        "Put that into the weights' term.", S, lambda: _by_terms(free) + sites.mean(_by_terms(nest))
    )
    solved, text = (
        stationary_conjugates(term, *stiffnesses),
        "The conjugates' own equations are linear. Solve them.",
    )
    for each in solved:
        name, less = (V_hat, sites.floor) if each == STIFFNESS else (each, 0)
        page.derive(text, name, lambda key, shift: solved[key] - shift, each, less)
        text = "Likewise,"
    whole = sites.statement.weights.norm or (blocks.overlaps[-1] if is_cold else norm)
    return page.derive("Put them back.", S, normal_weights.eliminated, term, solved, blocks, is_cold, whole)


def _by_terms(expr: sp.Expr) -> sp.Expr:
    return sp.expand(expr, log=False)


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
        lambda each: general.nested(each.value),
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
