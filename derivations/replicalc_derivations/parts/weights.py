"""The weights of a tree: their entropic term, their factor in its replicon, and what they do as q -> 1."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import sympy as sp

from replicalc.symbolic.gaussian import gaussian_average
from replicalc.symbolic.nodes import Average
from replicalc.symbolic.overlap_matrix import OverlapMatrix
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Definitions
from replicalc_derivations.model import Model, spherical_weights
from replicalc_derivations.parts.scenarios import STORAGE, Scenario
from replicalc_derivations.replica import limits, variation
from replicalc_derivations.replica.general import Side, general
from replicalc_derivations.replica.notation import B, Labels, M_w, S, S_n, V, V_hat, chi, q_hat
from replicalc_derivations.replica.sites import STIFFNESS, Sites
from replicalc_derivations.replica.statement import BINARY, SPHERICAL, Measure, Statement, signs
from replicalc_derivations.replica.terms import WeightsTerm, weights_term
from replicalc_derivations.symbols import eps, n, q

weights_factor = sp.Symbol("Lambda_hat")


@dataclass(frozen=True)
class Entropic:
    """The term, in q, eps and its own ``unknowns``, each with its domain.

    ``overlap`` gives q and eps where the term is stationary in those. ``log_total`` is the log-volume of all weights.
    """

    term: sp.Expr
    log_total: sp.Expr
    unknowns: dict[sp.Symbol, tuple[sp.Expr, sp.Expr]] = field(default_factory=dict)
    overlap: Definitions = ()


class Weights(ABC):
    """A member gives its entropic term, and what that term says about stability and about q -> 1."""

    @abstractmethod
    def entropic(self, page: Page, scenario: Scenario) -> Entropic:
        """The log-volume, per weight, of the weights that have the overlap q."""

    @abstractmethod
    def replicon_factor(self, page: Page) -> sp.Expr:
        """In storage, minus the inverse of the entropic term's replicon eigenvalue."""

    @abstractmethod
    def divergence(self, page: Page, storage: Entropic) -> sp.Expr:
        """The limit of (1 - q) times the entropic term of storage, as q -> 1."""


def _weights_term(page: Page, stated: Statement, side: Side, general: Side) -> WeightsTerm:
    """With its steps in the notation of the calculation."""
    found = weights_term(own := Page(), Sites(stated, side), general)
    page.include(own, lambda expr: expr.xreplace({STIFFNESS: V_hat + found.sites.floor}))
    return found


def _of_unit_norm(expr: sp.Expr) -> sp.Expr:
    """``expr`` with V = 1 - q. Its polynomial part is in q or in eps, whichever is shorter."""
    expr = expr.xreplace({V: eps})
    polynomial = sp.Add(
        *(each for each in sp.Add.make_args(expr) if not each.has(Average) and each.is_polynomial())
    )
    forms = (sp.factor(polynomial.xreplace(each)) for each in ({q: 1 - eps}, {eps: 1 - q}))
    return expr - polynomial + min(forms, key=sp.count_ops)


@dataclass(frozen=True)
class Stated(Weights):
    """Those of a ``measure`` with the norm 1, through the passes of the replica calculation."""

    measure: Measure

    def _statement(self, scenario: Scenario) -> Statement:
        if scenario.labels is Labels.RANDOM:
            return Statement(self.measure, constraint=sp.S.One)
        return Statement(self.measure.as_law, self.measure.as_law, signs())

    def _term(self, page: Page, scenario: Scenario) -> WeightsTerm:
        side, stated = general(scenario.labels).weights, self._statement(scenario)
        page.include(side.page)
        name = sp.Function("P_w" if scenario is STORAGE else "P_0")(sp.Symbol("w"))
        sphere = " The norm is held at 1, so that the weights lie on a sphere." * self.measure.sphere
        page.define(f"The measure of one weight.{sphere}", name, stated.weights.density)
        return _weights_term(page, stated, side, side)

    def entropic(self, page: Page, scenario: Scenario) -> Entropic:
        return self.of(page, self._term(page, scenario), scenario)

    def of(self, page: Page, found: WeightsTerm, scenario: Scenario) -> Entropic:
        """From the term that the passes have given."""
        log_total = sp.log(self.measure.total)
        counted = log_total if scenario.labels is Labels.BAYES else 0
        text = "The norm is 1, so V = 1 - q." + " Count the weights, in place of their chances." * (
            counted != 0
        )
        term = page.derive(text, S, lambda term: _of_unit_norm(term + counted), found.term)
        if not term.has(q_hat):
            return Entropic(term, log_total)
        overlap = (
            (q, found.mean(lambda each: each.slope**2)),
            (eps, found.mean(lambda each: each.curvature)),
        )
        return Entropic(term, log_total, {q_hat: (sp.S.Zero, sp.oo)}, overlap)

    def replicon_factor(self, page: Page) -> sp.Expr:
        eigenvalue, found = variation.of_independent_replicas(page, "W", "Z"), self._term(Page(), STORAGE)
        return page.derive(
            "Here those overlaps are the conjugate ones. Put in Z_w, and average over its field.",
            weights_factor,
            lambda: found.mean(lambda each: eigenvalue.xreplace({variation.bend: each.curvature})).xreplace(
                {V: eps}
            ),
        )

    def divergence(self, page: Page, storage: Entropic) -> sp.Expr:
        side, stated = (
            general(Labels.RANDOM).weights,
            replace(self._statement(STORAGE), constraint=None, loss=sp.S.Zero),
        )
        page.assume(
            "As q -> 1 the conjugates grow as they do at a low temperature, with V = T chi. Each weight then sits at "
            "its least energy.",
            by="tests/models/test_parts.py::test_binary_weights_follow_their_fields_near_one",
        )
        scaling = limits.cold_scaling(side.term, side.meaning)
        least = page.derive("That is", M_w(B), limits.least_of_weight, side.meaning, scaling).replace(
            limits.penalty, lambda _: 0
        )
        cold = replace(
            side,
            term=page.derive(
                "Take the limit of -T S, and call it S again.", S, limits.cold, side.term, scaling
            ),
            meaning=least,
        )
        term = _weights_term(page, stated, side, cold).term
        if term.has(Average):
            term = page.derive("The average closes.", S, term.replace, Average, gaussian_average)
            slope = page.derive("The derivative in q_hat must vanish.", sp.S.Zero, term.diff, q_hat)
            stationary = page.derive("Solve for q_hat.", q_hat, lambda: sp.solve(slope, q_hat)[0])
            term = page.derive("Put it back.", S, term.subs, q_hat, stationary)
        return page.derive(
            "Go back to V = 1 - q. The entropic term diverges.",
            eps * S,
            lambda: sp.factor(-chi * term.subs(q, 1)),
        )


@dataclass(frozen=True)
class ByOverlaps(Weights):
    """Those of a variant of the paper's machine, which states their ``log_volume`` by their matrix of overlaps."""

    log_volume: Callable[[OverlapMatrix], sp.Expr]

    def entropic(self, page: Page, scenario: Scenario) -> Entropic:
        volume = page.define(
            "This model has another entropy in place of that of spherical weights.",
            S_n,
            self.log_volume(_SYMMETRIC),
        )
        replicas = int(scenario.labels is Labels.BAYES)  # with the teacher
        text = f"Take the first order in n{' - 1, as one replica is the teacher' * replicas}."
        return Entropic(
            page.derive(text, S, lambda: volume.diff(n).subs(n, replicas).subs(q + eps, 1)), sp.S.Zero
        )

    def replicon_factor(self, page: Page) -> sp.Expr:
        total = variation.of_log_determinant(
            page, self.log_volume, _SYMMETRIC, variation.MODE, variation.CHECK
        )
        return page.derive(
            "Apply the Hessian to the replicon, and take minus the inverse of that eigenvalue.",
            weights_factor,
            lambda: -1 / sp.factor(total),
        )

    def divergence(self, page: Page, storage: Entropic) -> sp.Expr:
        return page.derive(
            "As q -> 1 the entropic term diverges. Multiply it by 1 - q, and take the limit.",
            eps * S,
            lambda term: sp.expand(eps * term).subs(sp.log(eps), 0).subs({eps: 0, q: 1}),
            storage.term,
        )


_SYMMETRIC = OverlapMatrix(own=eps, block=sp.S.Zero, common=q, n=n, r=sp.S.One)
WEIGHTS = {"spherical": Stated(SPHERICAL), "binary": Stated(BINARY)}


def weights_of(model: Model) -> Weights:
    """Those of the paper's machine, or of a variant."""
    return (
        WEIGHTS["spherical"]
        if model.weights_entropy is spherical_weights
        else ByOverlaps(model.weights_entropy)
    )
