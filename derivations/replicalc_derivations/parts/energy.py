"""The energetic term of a machine with one Gaussian field, for any constraint and scenario.

Two replicas' fields have the overlap Q2. So a pattern's stability is a part h = -sqrt(Q2) x that all replicas
share, plus a part of variance 1 - Q2 of each one's own. The sign of h is the paper's, and is harmless.
"""

from dataclasses import dataclass

import sympy as sp

from replicalc.symbolic.algebra import along, far_tail, require_zero, with_logs_of_tails
from replicalc.symbolic.calculus import mean_of
from replicalc.symbolic.gaussian import gaussian_average
from replicalc.symbolic.nodes import Average, H, LogH, density
from replicalc.symbolic.page import Page
from replicalc.symbolic.partition import OWN
from replicalc_derivations.parts.constraints import Constraint
from replicalc_derivations.parts.scenarios import Scenario
from replicalc_derivations.replica import variation as replicon
from replicalc_derivations.replica.general import general, through_the_tree
from replicalc_derivations.replica.notation import G_E as E
from replicalc_derivations.replica.notation import P_out, omega
from replicalc_derivations.replica.notation import y as label
from replicalc_derivations.replica.statement import RANDOM_SIGNS
from replicalc_derivations.symbols import Q2, h, one_minus_Q2, x, y

P = sp.Symbol("P", positive=True)


def per_label(scenario: Scenario) -> sp.Expr:
    """The integrand of the general term of one example, summed over two labels to which a replica gives the weight P.

    The field is symmetric, so each label gives the same average.
    """
    side, labels = general(scenario.labels).example, RANDOM_SIGNS.outcomes
    (over_labels,) = side.term.atoms(sp.Integral)
    return sp.Add(
        *(over_labels.function.xreplace({side.call: P, P_out(label): each.chance}) for each in labels)
    )


@dataclass(frozen=True)
class Energy:
    """One pattern's term. ``per_label`` is its integrand in `P`, and ``chance`` is P in h and one_minus_Q2."""

    per_label: sp.Expr
    chance: sp.Expr
    variable: sp.Symbol = x

    @classmethod
    def of(cls, page: Page, constraint: Constraint, scenario: Scenario, variable: sp.Symbol = x) -> "Energy":
        """Derive the term. Its outer average runs over ``variable``."""
        side = general(scenario.labels).example
        page.include(side.page, through_the_tree)
        page.define(
            "A pattern's stability is the output's field, signed by the label. The part h of it that all replicas "
            "share is symmetric. We give it the sign that the paper does.",
            h,
            -sp.sqrt(Q2) * variable,
        )
        (call,) = through_the_tree(side.meaning).atoms(omega, P_out)
        chance = constraint.chance(page, call.args[1].xreplace({OWN: 0}), call.args[1].diff(OWN) ** 2)
        energy = cls(per_label(scenario), chance, variable)
        page.derive(
            "Put that in for Z_out, and sum over the two labels. The result is called one pattern's energy.",
            E,
            lambda: energy.term,
        )
        return energy

    @property
    def term(self) -> sp.Expr:
        """The energy, in Q2 and one_minus_Q2."""
        return self.mean(self.per_label)

    def mean(self, integrand: sp.Expr) -> sp.Expr:
        """The average over h of a function of P and of the two derivatives of ln P in h."""
        first, second = self._log_derivatives()
        logarithm = with_logs_of_tails(self.chance) if isinstance(self.chance, H) else sp.log(self.chance)
        explicit = integrand.xreplace(
            {sp.log(P): logarithm, P: self.chance, replicon.score: first, replicon.bend: second}
        )
        field = {h: -sp.sqrt(Q2) * self.variable}
        arguments = {each.args[0]: sp.factor(each.args[0].xreplace(field)) for each in self.chance.atoms(H)}
        return mean_of(explicit.xreplace(field | arguments), self.variable)

    def _log_derivatives(self) -> tuple[sp.Expr, sp.Expr]:
        if not isinstance(self.chance, Average):
            logarithm = with_logs_of_tails(self.chance)
            return logarithm.diff(h), logarithm.diff(h, 2)
        # By parts, a derivative in h falls on the Gaussian density of y, and not on the steps of the weight.
        once, twice = (
            Average(sp.factor((-1) ** k * density(y).diff(y, k) / density(y)) * self.chance.integrand, y)
            / (self.chance * sp.sqrt(one_minus_Q2) ** k)
            for k in (1, 2)
        )
        return once, twice - once**2

    @property
    def slope(self) -> sp.Expr:
        """The derivative of the energy in Q2.

        The derivative of a Gaussian average in its variance is half the average of the second derivative. Q2 is the
        variance of h, and 1 - Q2 that of the average inside P.
        """
        first, second = sp.symbols("first second", cls=sp.Dummy)
        in_h = {P: first, first: second}
        rate = along(along(self.per_label, in_h), in_h) / 2 - along(self.per_label, {P: second / 2})
        return self.mean(sp.factor(rate.subs(first, P * replicon.score)))

    @property
    def replicon(self) -> sp.Expr:
        """The replicon eigenvalue of the energy of storage, for fluctuations of Q2."""
        return self.mean(replicon.of_independent_replicas())

    def divergence(self, page: Page) -> sp.Expr:
        """The limit of (1 - Q2) times the energy of storage as Q2 -> 1, where P is one Gaussian tail.

        A field on the wrong side of the step then pays that tail, and one on the right side nothing.
        """

        def cost_in_the_limit(chance: sp.Expr) -> sp.Expr:
            (u,) = chance.args
            require_zero(chance - H(u), "the weight has one step")
            distance = sp.expand(u * sp.sqrt(one_minus_Q2))
            return sp.Heaviside(distance) * sp.expand(cost_of_distance() * distance**2)

        cost = page.derive(
            "So does the energy. In the limit a field on the wrong side of the step pays a Gaussian tail, and one on "
            "the right side nothing.",
            one_minus_Q2 * sp.log(P),
            cost_in_the_limit,
            self.chance,
        )
        return page.derive(
            "Average over h, which is now a standard normal.",
            one_minus_Q2 * E,
            lambda: gaussian_average(cost.subs(h, -x), x),
        )


def cost_of_distance() -> sp.Expr:
    """As Q2 -> 1, 1 - Q2 times ln P over the squared distance of h from the nearest stability that is allowed."""
    distance = sp.Dummy(positive=True)
    return sp.factor(one_minus_Q2 * far_tail(LogH(distance / sp.sqrt(one_minus_Q2))) / distance**2)
