"""What a paper's section "The model" states: a law, a label, a loss. It holds no overlap."""

from dataclasses import dataclass, field
from typing import NamedTuple

import sympy as sp

from replicalc.symbolic.nodes import Average, density
from replicalc.symbolic.regime import Regime
from replicalc.symbolic.stretches import indicator
from replicalc_derivations.replica.notation import Labels, w, y, z


class Component(NamedTuple):
    """A normal law with this ``weight``. With the variance 0 it is a point, and with an infinite one it is flat."""

    weight: sp.Expr
    mean: sp.Expr
    variance: sp.Expr = sp.S.Zero

    @property
    def density(self) -> sp.Expr:
        if self.variance == sp.oo:
            return self.weight
        if self.variance == 0:
            return self.weight * sp.DiracDelta(w - self.mean)
        return self.weight * density((w - self.mean) / sp.sqrt(self.variance)) / sp.sqrt(self.variance)


@dataclass(frozen=True)
class Measure:
    """That of one weight. On a ``sphere`` the mean square of all weights is held at 1."""

    components: tuple[Component, ...]
    sphere: bool = False

    @classmethod
    def counting(cls, *values: sp.Expr) -> "Measure":
        return cls(tuple(Component(sp.S.One, sp.S(each)) for each in values))

    @property
    def density(self) -> sp.Expr:
        return sp.Add(*(each.density for each in self.components))

    @property
    def total(self) -> sp.Expr:
        return sp.expand(sp.Add(*(each.weight for each in self.components)))

    @property
    def as_law(self) -> "Measure":
        """With the total 1. A large sphere looks like a normal law."""
        return Measure(tuple(each._replace(weight=each.weight / self.total) for each in self.components))

    @property
    def mean_square(self) -> sp.Expr:
        return sp.expand(
            sp.Add(*(weight * (mean**2 + variance) for weight, mean, variance in self.components))
        )

    @property
    def is_discrete(self) -> bool:
        return all(each.variance == 0 for each in self.components)

    @property
    def is_even(self) -> bool:
        return {*self.components} == {each._replace(mean=-each.mean) for each in self.components}

    @property
    def norm(self) -> sp.Expr | None:
        """The mean square of every vector of weights, if that is fixed."""
        squares = {each.mean**2 for each in self.components}
        return sp.S.One if self.sphere else squares.pop() if self.is_discrete and len(squares) == 1 else None


class Outcome(NamedTuple):
    """With this ``chance``, and if the ``test`` lies between two ends, the label has this ``value``.

    All are expressions in the teacher's field z and the label's noises. The test is z, plus perhaps some noise.
    """

    chance: sp.Expr
    value: sp.Expr
    test: sp.Expr = z
    low: sp.Expr = -sp.oo
    high: sp.Expr = sp.oo


@dataclass(frozen=True)
class Label:
    """Its ``outcomes`` exclude each other. The ``noises`` are standard normals."""

    outcomes: tuple[Outcome, ...]
    noises: tuple[sp.Symbol, ...] = ()

    def is_atom(self, outcome: Outcome) -> bool:
        """Whether its value is one number."""
        return not outcome.value.has(z, *self.noises)

    @property
    def density(self) -> sp.Expr:
        """Of the label y, given z."""
        total = sp.Add(
            *(
                chance * indicator(test, low, high) * sp.DiracDelta(y - value)
                for chance, value, test, low, high in self.outcomes
            )
        )
        for each in self.noises:
            total = Average(total, each)
        return total

    @property
    def is_binary(self) -> bool:
        return {each.value for each in self.outcomes} == {1, -1}


SPHERICAL = Measure((Component(sp.S.One, sp.S.Zero, sp.S.One),), sphere=True)
BINARY = Measure.counting(1, -1)
ALL_REALS = Measure((Component(sp.S.One, sp.S.Zero, sp.oo),))
RANDOM_SIGNS = Label(tuple(Outcome(sp.S.Half, sp.S(each)) for each in (1, -1)))


def signs(flipped: sp.Expr = sp.S.Zero) -> Label:
    """The sign of the teacher's field, or with this chance the opposite."""
    sides = ((1, sp.S.Zero, sp.oo), (-1, -sp.oo, sp.S.Zero))
    chances = [(1, 1 - flipped), *[(-1, flipped)] * (flipped != 0)]
    return Label(
        tuple(
            Outcome(chance, sp.S(flip * side), z, low, high)
            for flip, chance in chances
            for side, low, high in sides
        )
    )


@dataclass(frozen=True)
class Statement:
    """A model. An example has the weight ``constraint`` or exp(-loss / temperature), in y and the student's field z.

    With neither, the student is Bayes-optimal. The ``penalty`` is in w. Signs are read off the ``regime``.

    A spin glass has a ``covariance`` in q instead. Its ``teacher`` is the law of the field on a spin, with what the
    ``ferromagnetic`` coupling adds to that.
    """

    weights: Measure
    teacher: Measure | None = None
    label: Label = RANDOM_SIGNS
    constraint: sp.Expr | None = None
    loss: sp.Expr | None = None
    penalty: sp.Expr = sp.S.Zero
    temperature: sp.Expr = sp.S.Zero
    regime: Regime = field(default_factory=Regime)
    covariance: sp.Expr | None = None
    ferromagnetic: sp.Expr = sp.S.Zero

    @property
    def labels(self) -> Labels:
        if self.teacher is None:
            return Labels.RANDOM
        return (
            Labels.BAYES if (self.constraint, self.loss, self.covariance) == (None,) * 3 else Labels.TEACHER
        )

    @property
    def is_cold(self) -> bool:
        return (self.loss, self.covariance) != (None, None) and self.temperature == 0
