"""One weight or one example in its field: its partition function, or at T = 0 its least energy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import sympy as sp

from replicalc.symbolic.envelope import Envelope
from replicalc.symbolic.page import shown
from replicalc.symbolic.partition import Gaussian, Partition, Term
from replicalc.symbolic.stretches import Stretch
from replicalc_derivations.replica.costs import Cost

# A factor of the loss, whose derivative gives the mean loss. It is 1 in all that is shown.
STRENGTH = sp.Dummy("strength", positive=True)
_AT_ONE = {STRENGTH: sp.S.One}


@dataclass(frozen=True)
class Warm:
    """A ``partition`` function at a ``temperature``. Its `value` is the logarithm."""

    partition: Partition
    temperature: sp.Expr = sp.S.One
    slack = sp.S.One

    @cached_property
    def plain(self) -> Partition:
        terms = (Term(*(sp.S(part).xreplace(_AT_ONE) for part in each)) for each in self.partition.terms)
        return Partition(tuple(terms), self.partition.field)

    @property
    def value(self) -> sp.Expr:
        return self.plain.log

    @property
    def slope(self) -> sp.Expr:
        return self.plain.slope

    @property
    def curvature(self) -> sp.Expr:
        return self.plain.curvature

    @property
    def cost(self) -> sp.Expr:
        return (-self.temperature * self.partition.rate(STRENGTH)).xreplace(_AT_ONE)


Kernel = Warm | Envelope

shown.register(Warm, lambda kernel: kernel.plain.value)
shown.register(Envelope, lambda kernel: kernel.value)


def gibbs_terms(measure: Gaussian, cost: Cost, whole: sp.Expr, beta: sp.Expr) -> Sequence[Term]:
    """The integral of exp(-beta cost). ``whole`` is the cost as one expression."""
    if not cost.is_piecewise_quadratic:
        return [measure.of(sp.exp(-beta * whole))]
    return [measure.on(Stretch(low, high, sp.exp(-beta * formula))) for low, high, formula in cost.intervals]
