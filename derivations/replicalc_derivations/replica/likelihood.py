"""The chance of a label when the teacher's field is normal, and from that the term of a Bayes-optimal example."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import sympy as sp

from replicalc.errors import DerivationError, InvalidInput
from replicalc.symbolic.calculus import mean_of
from replicalc.symbolic.gaussian import gaussian_average
from replicalc.symbolic.joint import Window, chance_between, is_polynomial, joint_mean, triangular
from replicalc.symbolic.nodes import Average, H
from replicalc.symbolic.page import shown
from replicalc.symbolic.partition import OWN, Partition, Term
from replicalc.symbolic.regime import Regime
from replicalc.symbolic.stretches import indicator, quadratic
from replicalc_derivations.replica.general import Side
from replicalc_derivations.replica.notation import NOISES, P_out, y, z
from replicalc_derivations.replica.statement import Outcome, Statement
from replicalc_derivations.symbols import h, x

_RESIDUAL = sp.Dummy(real=True)


def _is_a_line(node: sp.Basic) -> bool:
    return (
        node.is_Add
        and node.has(_RESIDUAL)
        and is_polynomial(node, _RESIDUAL, h)
        and sp.Poly(node, _RESIDUAL, h).is_linear
    )


def mirrored(outcome: Outcome) -> Outcome:
    """The same with the opposite sign of the test: of z, and of any noise in it."""
    flipped = {each: -each for each in (z, *NOISES) if outcome.test.has(each)}
    chance, value = (each.xreplace(flipped) for each in outcome[:2])
    return Outcome(chance, value, outcome.test, -outcome.high, -outcome.low)


def chance_of(
    outcomes: Sequence[Outcome], noises: Sequence[sp.Symbol], variance: sp.Expr, regime: Regime
) -> Partition:
    """That of these outcomes together, if the teacher's field has the mean h and this variance."""
    terms, averaged, field = [], sp.S.Zero, h + sp.sqrt(variance) * OWN
    for chance, _, test, low, high in outcomes:
        blur = sp.Add(*(test.diff(each) ** 2 for each in noises))
        if not chance.has(z):
            terms.append(Term(chance, rest=chance_between(low, high, h, variance + blur)))
        else:
            averaged += chance.xreplace({z: field}) * chance_between(low, high, field, blur)
    if averaged != 0:
        terms.append(
            _closed(averaged) or Term(sp.S.One, rest=Average(averaged, OWN), shift=1 / sp.sqrt(variance))
        )
    return Partition.of(terms, h, regime)


def _closed(integrand: sp.Expr) -> Term | None:
    """The average of a multiple of one Gaussian tail."""
    factor, tail = integrand.as_independent(OWN, as_Add=False)
    try:
        return Term(factor, rest=gaussian_average(tail, OWN)) if isinstance(tail, H) else None
    except DerivationError:
        return None


class Branch(NamedTuple):
    """An outcome with a real value: its ``term`` of the label's density, which is 0 outside ``low`` < y < ``high``."""

    outcome: Outcome
    term: Term
    low: sp.Expr
    high: sp.Expr


class Density(NamedTuple):
    branches: list[Branch]


shown.register(
    Density,
    lambda density: sp.Add(
        *(Partition((each.term,), h).value * indicator(y, each.low, each.high) for each in density.branches)
    ),
)
shown.register(Partition, lambda partition: partition.value)


@dataclass(frozen=True)
class Likelihood:
    """The examples of a Bayes-optimal ``statement``, in the general term of this ``side``."""

    statement: Statement
    side: Side

    @cached_property
    def atoms(self) -> dict[sp.Expr, tuple[int, tuple[Outcome, ...]]]:
        """For each label that has a chance of its own: how often it counts, with its mirror image; and its outcomes."""
        label, found = self.statement.label, dict[sp.Expr, tuple[int, tuple[Outcome, ...]]]()
        for value in dict.fromkeys(each.value for each in label.outcomes if label.is_atom(each)):
            own = tuple(each for each in label.outcomes if each.value == value)
            images = {mirrored(each)._replace(value=y) for each in own}
            twins = [
                key
                for key, (times, other) in found.items()
                if times == 1 and {each._replace(value=y) for each in other} == images
            ]
            found |= {twins[0]: (2, found[twins[0]][1])} if twins else {value: (1, own)}
        return found

    @property
    def real(self) -> list[Outcome]:
        return [each for each in self.statement.label.outcomes if not self.statement.label.is_atom(each)]

    def _teacher(self, meaning: sp.Expr) -> sp.Expr:
        """Its field, in h and a standard normal of its own."""
        (call,) = meaning.atoms(P_out)
        return call.args[1]

    def chance(self, meaning: sp.Expr, value: sp.Expr) -> Partition:
        """Of one label: the average that this is the general form of."""
        stated = self.statement
        return chance_of(
            self.atoms[value][1], stated.label.noises, self._teacher(meaning).diff(OWN) ** 2, stated.regime
        )

    def density(self, meaning: sp.Expr) -> Density:
        """The same for the labels that take all real values."""
        teacher, normals, branches = self._teacher(meaning), (OWN, *self.statement.label.noises), []
        for outcome in self.real:
            chance, value, test, low, high = outcome
            if chance.has(z) or (quadratic(value, z) or (1, 1, 1))[2] != 0:
                raise InvalidInput(
                    "This label is not covered for a Bayes-optimal student: one that takes all real values has to be "
                    "piecewise linear in z, with chances that are constant. Without noise, an invertible function of a "
                    "label says as much as it does: give abs(z) for z**2, and z for tanh(z). Or give a loss."
                )
            (label, tested), (own, *others) = triangular(
                [each.xreplace({z: teacher}) for each in (value, test)], normals
            )
            mean, spread = label.xreplace({own: 0}), label.diff(own)
            term = Term(chance / sp.sqrt(2 * sp.pi) / spread, -((y - mean) ** 2) / (2 * spread**2))
            given = sp.factor(tested.xreplace({own: (y - mean) / spread, **dict.fromkeys(others, 0)}))
            if (variance := sp.Add(*(tested.diff(each) ** 2 for each in others))) != 0 or (low, high) == (
                -sp.oo,
                sp.oo,
            ):
                branches.append(
                    Branch(
                        outcome, term._replace(rest=chance_between(low, high, given, variance)), -sp.oo, sp.oo
                    )
                )
                continue
            # The label shows the test exactly.
            sign, slope = self.statement.regime.sign(given.diff(y)), given.diff(y)
            ends = [
                sign * end if end.is_infinite else sp.expand((end - given.xreplace({y: 0})) / slope)
                for end in (low, high)
            ]
            branches.append(Branch(outcome, term, *ends[::sign]))
        return Density(branches)

    def _mean(self, outcome: Outcome, f: sp.Expr, low: sp.Expr = -sp.oo, high: sp.Expr = sp.oo) -> sp.Expr:
        """Of a function of y and h, where this outcome gives a label between two ends."""
        shared = self.side.call.args[1]
        teacher = self._teacher(self.side.meaning).xreplace({h: shared})
        label, test = (each.xreplace({z: teacher}) for each in (outcome.value, outcome.test))
        windows = [Window(label, low, high)] if (low, high) != (-sp.oo, sp.oo) else []
        if (
            not windows
            or test.diff(OWN) * label.diff(OWN) == 0
            or triangular([label, test], self._normals)[1][1:]
        ):
            windows.append(Window(test, outcome.low, outcome.high))
        slope = outcome.value.diff(z)
        f = f.xreplace({y: _RESIDUAL + slope * h}).replace(_is_a_line, sp.expand_mul)
        fields = {h: shared, _RESIDUAL: sp.expand_mul(label - slope * shared)}
        return outcome.chance * joint_mean(f, fields, self._normals, windows)

    @property
    def _normals(self) -> tuple[sp.Symbol, ...]:
        return x, OWN, *self.statement.label.noises

    def _cells(self, density: Density) -> Iterator[tuple[int, Outcome, Partition, int, sp.Expr, sp.Expr]]:
        """For each outcome and range of labels: how often it counts, the density there, and its term in that."""
        regime, branches = self.statement.regime, density.branches
        ends = [
            -sp.oo,
            *regime.ascending(end for each in branches for end in each[2:] if not end.is_infinite),
            sp.oo,
        ]
        images = [mirrored(each.outcome) for each in branches]
        is_even = {*images} == {each.outcome for each in branches}
        for low, high in itertools.pairwise(ends):
            own = [
                each
                for each in branches
                if regime.value(each.low) <= regime.value(low) < regime.value(each.high)
            ]
            for index, each in enumerate(own):
                twin = images.index(each.outcome) if is_even else branches.index(each)
                if twin >= branches.index(each):
                    partition = Partition(tuple(other.term for other in own), h)
                    yield 1 + (twin > branches.index(each)), each.outcome, partition, index, low, high

    def mean(
        self, chances: dict[sp.Expr, Partition], density: Density, f: Callable[[Partition], sp.Expr]
    ) -> sp.Expr:
        """Of a function of Z_out, over the label and the field."""
        field = self.side.call.args[1]
        total = sp.Add(
            *(
                self.atoms[value][0] * mean_of((each.value * f(each)).xreplace({h: field}), x)
                for value, each in chances.items()
            )
        )
        cells = self._cells(density)
        return total + sp.Add(
            *(times * self._mean(outcome, f(each), *ends) for times, outcome, each, _, *ends in cells)
        )

    def term(self, chances: dict[sp.Expr, Partition], density: Density) -> sp.Expr:
        """The mean of ln Z_out. Near a perfect student most of it is an outcome's own term, whose mean closes."""
        total = self.mean(chances, Density([]), lambda each: each.log)
        for outcome, term, *_ in density.branches:
            leading = Partition((term,), h).log_beside(0)[0]
            total += sp.factor(self._mean(outcome, term.exponent)) + (leading - term.exponent) * self._mean(
                outcome, sp.S.One
            )
        for times, outcome, partition, index, *ends in self._cells(density):
            total += times * self._mean(outcome, partition.log_beside(index)[1], *ends)
        return total
