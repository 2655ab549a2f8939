"""The term of one example of a stated model: the integral over its field, and the mean over its label."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import sympy as sp

from replicalc.errors import DerivationError, InvalidInput
from replicalc.symbolic.algebra import solve_linear
from replicalc.symbolic.calculus import mean_of
from replicalc.symbolic.envelope import Envelope, Spring
from replicalc.symbolic.joint import Window, is_polynomial, joint_mean, triangular
from replicalc.symbolic.nodes import Minimum, density
from replicalc.symbolic.partition import OWN, Gaussian, Partition
from replicalc.symbolic.stretches import Stretch, quadratic, stretches
from replicalc_derivations.replica.costs import Cost
from replicalc_derivations.replica.general import Side
from replicalc_derivations.replica.kernels import STRENGTH, Kernel, Warm, gibbs_terms
from replicalc_derivations.replica.likelihood import chance_of, mirrored
from replicalc_derivations.replica.notation import P_out, loss, omega, x_0, y, z
from replicalc_derivations.replica.statement import Outcome, Statement
from replicalc_derivations.symbols import h, x

_TEACHER, _LINE = (
    sp.Dummy(real=True),
    sp.Dummy(real=True),
)  # its field, and the part of a label that is linear


class Case(NamedTuple):
    """The ``outcomes`` that share a kernel: those with one ``label``, or with y for any real one.

    The kernel is a function of h. If it ``is_residual``, h stands for the student's field less the label. The case
    counts ``times`` times, for its mirror image too.
    """

    label: sp.Expr
    outcomes: tuple[Outcome, ...]
    function: sp.Expr  # the loss or the constraint, in z
    is_residual: bool = False
    times: int = 1


@dataclass(frozen=True)
class Examples:
    """The examples of a ``statement`` that has a loss or a constraint, in the general term of this ``side``."""

    statement: Statement
    side: Side

    @cached_property
    def cases(self) -> list[Case]:
        stated, label = self.statement, self.statement.label
        function = stated.constraint if stated.loss is None else stated.loss
        assert function is not None
        found: list[Case] = []
        for value in dict.fromkeys(each.value for each in label.outcomes if label.is_atom(each)):
            own = Case(
                value, tuple(each for each in label.outcomes if each.value == value), function.subs(y, value)
            )
            image = next((each for each in found if _are_mirror_images(each, own)), None)
            found = [each._replace(times=2) if each is image else each for each in found] + [own] * (
                image is None
            )
        if real := tuple(each for each in label.outcomes if not label.is_atom(each)):
            shifted = function.xreplace({z: z + y}).replace(
                lambda node: node.is_Add and node.has(y), sp.expand
            )
            found.append(Case(y, real, function, False) if shifted.has(y) else Case(y, real, shifted, True))
        return found

    def cost(self, case: Case) -> Cost:
        return self._costs[case]

    @cached_property
    def _costs(self) -> dict[Case, Cost]:
        return {
            each: Cost.of("loss", each.function, z, self.statement.regime, self._typical(each))
            for each in self.cases
        }

    def _typical(self, case: Case) -> list[float]:
        regime, values = self.statement.regime, []
        for (_, value, _, low, high), noise in itertools.product(case.outcomes, (-2.0, 2.0)):
            field = min(max(noise, regime.value(low) + 0.01), regime.value(high) - 0.01)
            values.append(regime.value(value, {z: field} | dict.fromkeys(self.statement.label.noises, noise)))
        return sorted({min(values), max(values)})

    def _measure(self, meaning: sp.Expr) -> Gaussian:
        """The law of a replica's field z, from the general form of Z_out."""
        (call,) = meaning.atoms(omega)
        field = call.args[1]
        exponent = sp.log(density(OWN) / density(sp.S.Zero)).xreplace({OWN: solve_linear(field - z, OWN)})
        return Gaussian(z, h, exponent, field.diff(OWN) ** 2)

    def partition(self, meaning: sp.Expr, case: Case) -> Warm:
        """The average that this is the general form of."""
        stated, measure = self.statement, self._measure(meaning)
        if stated.loss is not None:
            terms = gibbs_terms(measure, self.cost(case), case.function, STRENGTH / stated.temperature)
            return Warm(Partition.of(terms, h, stated.regime), stated.temperature)
        allowed = _closed_stretches(case.function, stated)
        return Warm(
            Partition.of([*map(measure.on, allowed)] or [measure.of(case.function)], h, stated.regime)
        )

    def of_minimisers(self, meaning: sp.Expr, case: Case) -> Warm:
        """The same for a measure that is uniform on the fields of the least loss."""
        allowed = (each._replace(formula=sp.S.One) for each in self.cost(case).minimisers)
        return Warm(Partition.of([*map(self._measure(meaning).on, allowed)], h, self.statement.regime))

    def envelope(self, meaning: Minimum, case: Case) -> Envelope:
        """The minimum that this is the general form of."""
        spring = Spring(meaning.integrand.xreplace({loss(y, z): 0}), z, h, self.statement.regime)
        try:
            return spring.envelope(self.cost(case).stable_stretches)
        except DerivationError as error:
            raise InvalidInput(
                "The loss is not covered at the temperature 0: whether it is convex depends on the label. Give a loss "
                "of y - z, or a temperature above 0."
            ) from error

    @cached_property
    def fields(self) -> tuple[sp.Expr, sp.Expr]:
        """The part of the student's field that all replicas share, and the teacher's field."""
        (call,) = self.side.term.atoms(P_out)
        return self.side.field, (*call.args, sp.S.Zero)[1]

    def chance(self, outcomes: Sequence[Outcome]) -> tuple[sp.Expr, sp.Expr]:
        """The student's field in x, and the chance of these outcomes given that."""
        (student, teacher), (shared, *own) = triangular(self.fields, (x_0, x))
        variance = sp.Add(*(teacher.diff(each) ** 2 for each in own))
        mean = teacher.xreplace(dict.fromkeys(own, 0)).xreplace({shared: x})
        chance = chance_of(outcomes, self.statement.label.noises, variance, self.statement.regime)
        return student.xreplace({shared: x}), chance.value.xreplace({h: mean})

    def mean(self, functions: Mapping[Case, sp.Expr]) -> sp.Expr:
        """Over the fields and the label, of a function of h for each case."""
        return sp.Add(*(case.times * each for case, f in functions.items() for each in self._means(case, f)))

    def _means(self, case: Case, f: sp.Expr) -> Iterator[sp.Expr]:
        (student, teacher), noises = self.fields, self.statement.label.noises
        if case.label != y and not is_polynomial(f, h):
            field, chance = self.chance(case.outcomes)
            yield mean_of(chance * f.xreplace({h: field}), x)
            return
        for chance, value, test, low, high in case.outcomes:
            line = sp.Add(
                *(each for each in sp.Add.make_args(sp.expand_mul(value)) if _is_line(each, noises))
            )
            bent = sp.expand_mul(value - line).xreplace({z: _TEACHER})
            line = line.xreplace({z: teacher})
            own = f.xreplace({h: h - bent} if case.is_residual else {y: _LINE + bent})
            fields = {_TEACHER: teacher, h: student - (line if case.is_residual else 0), _LINE: line}
            window = Window(test.xreplace({z: teacher}), low, high)
            yield joint_mean(chance.xreplace({z: _TEACHER}) * own, fields, (x_0, x, *noises), [window])

    def over(self, kernels: Mapping[Case, Kernel], field: Callable[[Kernel], sp.Expr]) -> sp.Expr:
        """The `mean` of one field of the kernels."""
        return self.mean({case: field(each) for case, each in kernels.items()})


def _is_line(term: sp.Expr, noises: Sequence[sp.Symbol]) -> bool:
    return is_polynomial(term, z, *noises) and sp.Poly(term, z, *noises).total_degree() <= 1


def _are_mirror_images(first: Case, second: Case) -> bool:
    is_alike = {each._replace(value=y) for each in first.outcomes} == {
        mirrored(each)._replace(value=y) for each in second.outcomes
    }
    return first.times == 1 and is_alike and sp.expand(first.function - second.function.subs(z, -z)) == 0


def _closed_stretches(weight: sp.Expr, stated: Statement) -> list[Stretch]:
    """Those on which a constraint is not 0, if each is a constant times a Gaussian. Otherwise none."""
    try:
        allowed = [each for each in stretches(weight, z, stated.regime) if each.formula != 0]
    except DerivationError:
        return []
    for each in allowed:
        factor, rest = each.formula.as_independent(z, as_Add=False)
        parts = (0, 0, 0) if rest == 1 else quadratic(rest.exp, z) if isinstance(rest, sp.exp) else None
        if not parts or stated.regime.sign(factor) <= 0 or stated.regime.sign(parts[2]) > 0:
            return []
    return allowed
