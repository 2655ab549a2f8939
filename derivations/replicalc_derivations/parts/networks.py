"""Networks whose output is the sign of one Gaussian field. Each gives the overlap of two replicas' fields."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.symbolic.gaussian import gaussian_average, tidy
from replicalc.symbolic.nodes import Average
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import unabbreviated
from replicalc_derivations.parts.activations import G, closed_form, shown_map
from replicalc_derivations.symbols import Q2, eps, q, x, y

tau_bar = sp.Function("tau_bar")  # a unit's mean vote
UNIT_FIELD = sp.sqrt(q) * x + sp.sqrt(eps) * y
_CHECKS = "tests/activations/test_overlap_maps.py"
GAUSSIAN_SUM = f"{_CHECKS}::test_overlap_map_is_the_correlation_of_the_sums"


@dataclass(frozen=True)
class OverlapMap:
    """The overlap Q2 of the output's field, in q and eps, and 1 - Q2 in a form that does not cancel."""

    value: sp.Expr
    complement: sp.Expr

    def derivative(self, order: int) -> sp.Expr:
        """The derivative in q, in eps alone."""
        return tidy(self.value.subs(eps, 1 - q).diff(q, order).subs(q, 1 - eps))

    def after(self, inner: "OverlapMap") -> "OverlapMap":
        """This map applied to the result of another."""
        through = {q: inner.value, eps: inner.complement}
        return OverlapMap(self.value.xreplace(through), self.complement.xreplace(through))


class Network(ABC):
    """A member gives its `overlap_map`."""

    @abstractmethod
    def overlap_map(self, page: Page) -> OverlapMap:
        """How the overlap q of two replicas' weights reaches the field of their output."""


@dataclass(frozen=True)
class Perceptron(Network):
    """One unit."""

    def overlap_map(self, page: Page) -> OverlapMap:
        text = "A perceptron's output is the sign of its own field, so two such fields have the weights' overlap."
        return OverlapMap(page.define(text, Q2, q), eps)


@dataclass(frozen=True)
class WideTree(Network):
    """Infinitely many units, each with the activation ``g`` in x. ``closes`` says whether Q2 has a closed form."""

    g: sp.Expr
    closes: bool = True

    def overlap_map(self, page: Page) -> OverlapMap:
        page.define("Each unit computes this function of its field.", G(x), self.g)
        page.assume(
            "The output is the sign of the sum of these, less its mean. For K -> infinity that sum is Gaussian, and "
            "Q2 is the correlation of sigma at two standard normal fields with the correlation q.",
            by=GAUSSIAN_SUM,
        )
        if self.closes:
            Q = page.derive("Both Gaussian averages close.", Q2, closed_form, self.g)
        else:
            Q = page.quote(
                "The averages do not close. The two fields share a part of variance q, and the rest is their own.",
                Q2,
                unabbreviated(Q2, shown_map(self.g, None)),
                by=f"{_CHECKS}::test_series_against_closed_forms",
            )
        return OverlapMap(Q, 1 - Q)


@dataclass(frozen=True)
class Majorities(Network):
    """Sign units under this many layers of wide majority votes. With none, it is the perceptron."""

    layers: int = 1

    def overlap_map(self, page: Page) -> OverlapMap:
        field = page.define(
            "A unit's field has a part sqrt(q) x that all replicas share.", sp.Symbol("z"), UNIT_FIELD
        )
        vote = page.derive(
            "Average its vote over the rest.",
            tau_bar(x),
            mean_vote,
            field,
        )
        page.define(
            "Two replicas' votes have the overlap Q2. A wide majority passes it on to its own field.",
            Q2,
            Average(vote**2, x),
        )
        arcsine = page.derive(
            "Each product of two H's is the chance that two Gaussians are both positive. Its derivative in their "
            "correlation has one H less and closes; integrating it gives the arcsine.",
            Q2,
            _mean_square,
            vote,
        )
        half_angle = {sp.asin(q): sp.pi / 2 - 2 * sp.asin(sp.sqrt(eps / 2))}
        layer, whole = OverlapMap(arcsine, sp.expand(1 - arcsine.xreplace(half_angle))), OverlapMap(q, eps)
        for _ in range(self.layers):
            whole = layer.after(whole)
        return whole


def mean_vote(field: sp.Expr = UNIT_FIELD) -> sp.Expr:
    """The mean vote of a sign unit, given the common part x of its field."""
    return gaussian_average(sp.Heaviside(field) - sp.Heaviside(-field), y)


@cache
def _mean_square(vote: sp.Expr) -> sp.Expr:
    return gaussian_average(vote**2, x).subs(q + eps, 1)
