"""Constraints: the weight of a pattern, given its stability.

The stability is the output's field, signed by the pattern's label, in units of its standard deviation.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import sympy as sp

from replicalc.errors import DerivationError
from replicalc.symbolic.gaussian import gaussian_average
from replicalc.symbolic.nodes import Average, H
from replicalc.symbolic.page import Page
from replicalc_derivations.symbols import x, y

margin = sp.Symbol("margin", real=True)
omega = sp.Function("omega")  # a pattern's weight
noise = sp.Symbol("noise", positive=True)


class Constraint(ABC):
    """A member gives its ``meaning`` in words, and its `weight`."""

    meaning: ClassVar[str]

    @abstractmethod
    def weight(self, stability: sp.Expr) -> sp.Expr:
        """The weight of a pattern with this stability. It is not negative."""

    def chance(self, page: Page, mean: sp.Expr, variance: sp.Expr) -> sp.Expr:
        """The mean weight P of a pattern whose stability is Gaussian."""
        weight = page.define(self.meaning, omega(x), self.weight(x))
        return page.derive(
            "Average the weight over the part of the stability that a replica shares with no other.",
            sp.Symbol("P"),
            lambda: _mean_weight(weight.xreplace({x: mean + sp.sqrt(variance) * y})),
        )


def _mean_weight(weight: sp.Expr) -> sp.Expr:
    """In closed form if that is one tail and a constant. Differences of tails would lose their digits."""
    try:
        closed = gaussian_average(weight, y)
    except DerivationError:
        return Average(weight, y)
    return closed if len(closed.atoms(H)) == 1 and not closed.has(sp.exp) else Average(weight, y)


@dataclass(frozen=True)
class Margin(Constraint):
    """A hard constraint. The margin 0 asks for the right sign only."""

    margin: sp.Expr = margin
    meaning = (
        "A pattern is stored if its stability x exceeds the margin kappa, which is 0 unless one is given."
    )

    def weight(self, stability: sp.Expr) -> sp.Expr:
        return sp.Heaviside(stability - self.margin)


@dataclass(frozen=True)
class LabelNoise(Constraint):
    """The right sign, for labels of which the share ``noise`` is flipped."""

    noise: sp.Expr = noise
    meaning = (
        "A label is flipped with the chance eta. So a pattern's weight is the chance of its label, given x."
    )

    def weight(self, stability: sp.Expr) -> sp.Expr:
        return self.noise + (1 - 2 * self.noise) * sp.Heaviside(stability)


@dataclass(frozen=True)
class Custom(Constraint):
    """Any weight, as an expression in x."""

    function: sp.Expr
    meaning = "A pattern with the stability x has this weight."

    def weight(self, stability: sp.Expr) -> sp.Expr:
        return self.function.xreplace({x: stability})


SIGN = Margin(sp.S.Zero)
