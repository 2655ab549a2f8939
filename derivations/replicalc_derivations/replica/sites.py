"""The weights' term of a stated model: the integral over one weight, and its mean over the teacher and the field."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import sympy as sp

from replicalc.errors import DerivationError
from replicalc.symbolic.algebra import solve_linear
from replicalc.symbolic.envelope import Envelope, Spring
from replicalc.symbolic.gaussian import gaussian_average
from replicalc.symbolic.joint import is_polynomial, joint_mean
from replicalc.symbolic.nodes import Minimum
from replicalc.symbolic.partition import Gaussian, Partition, Term
from replicalc.symbolic.stretches import Stretch
from replicalc_derivations.replica.costs import Cost
from replicalc_derivations.replica.general import Side
from replicalc_derivations.replica.kernels import Kernel, Warm, gibbs_terms
from replicalc_derivations.replica.notation import (
    Q_0,
    B,
    Labels,
    M_w,
    R,
    R_hat,
    V,
    V_hat,
    Z_w,
    chi,
    penalty,
    q_hat,
    shared,
    w,
    w_0,
)
from replicalc_derivations.replica.statement import Component, Statement
from replicalc_derivations.symbols import q, x

# V_hat, plus all else that makes a large weight cost w^2 / 2. As a symbol it is known to be positive.
STIFFNESS = sp.Symbol("stiffness", positive=True)
_OWN = sp.Dummy(real=True)  # the normal part of a teacher's weight


@dataclass(frozen=True)
class Sites:
    """The weights of a ``statement``, in the general weights' term of this ``side``."""

    statement: Statement
    side: Side

    @cached_property
    def cost(self) -> Cost:
        return Cost.of("penalty", self.statement.penalty, w, self.statement.regime)

    @property
    def has_one_norm(self) -> bool:
        """Whether every value has the same square. V_hat then fixes nothing, and is dropped."""
        return self.statement.weights.is_discrete and self.statement.weights.norm is not None

    @cached_property
    def floor(self) -> sp.Expr:
        """`STIFFNESS` less V_hat. It is infinite if every weight is bounded."""
        stated = self.statement
        if stated.weights.is_discrete:
            return sp.oo
        if stated.is_cold:
            return self.cost.far_curvature
        precisions = (1 / each.variance for each in stated.weights.components if each.variance != 0)
        return stated.regime.ascending(precisions)[0] + self.cost.far_curvature * self._beta

    @property
    def _beta(self) -> sp.Expr:
        return sp.S.Zero if self.statement.loss is None else 1 / self.statement.temperature

    @property
    def conjugate(self) -> dict[sp.Symbol, sp.Expr]:
        """What stands for V_hat in the integrals."""
        return (
            {}
            if self.floor == sp.oo and not self.has_one_norm
            else {V_hat: 0 if self.has_one_norm else STIFFNESS - self.floor}
        )

    def partition(self, meaning: sp.Integral) -> Warm:
        """The integral that this is the general form of."""
        stated, (exponential,) = self.statement, meaning.atoms(sp.exp)
        exponent, terms = exponential.args[0].xreplace(self.conjugate), list[Term]()
        for weight, mean, variance in stated.weights.components:
            if variance == 0:
                terms.append(Term(weight, (exponent - self._beta * stated.penalty).xreplace({w: mean})))
                continue
            # The penalty's quadratic part joins the measure, which is then proper.
            bend = self._beta * self.cost.far_curvature * w**2 / 2
            own, scale = (
                (0, 1 / (2 * sp.pi)) if variance == sp.oo else ((w - mean) ** 2 / (2 * variance), variance)
            )
            if self.cost.is_piecewise_quadratic:
                terms += gibbs_terms(
                    Gaussian(w, B, exponent - own, scale, weight), self.cost, stated.penalty, self._beta
                )
            else:
                rest = sp.exp(sp.expand_mul(bend - self._beta * stated.penalty))
                terms.append(Gaussian(w, B, exponent - own - bend, scale, weight).of(rest))
        merged = Partition.of(terms, B, stated.regime)
        # For `term`, each component of a Bayes-optimal student's law keeps its own.
        return Warm(
            Partition(tuple(terms), B) if stated.labels is Labels.BAYES and merged.terms[1:] else merged
        )

    def envelope(self, meaning: Minimum) -> Envelope:
        """The minimum that this is the general form of. A law counts only by the values that it allows."""
        stated = self.statement
        energy = meaning.integrand.xreplace({penalty(w): 0, **self.conjugate})
        if stated.weights.is_discrete:
            values = stated.regime.ascending(each.mean for each in stated.weights.components)
            cost = [Stretch(each, each, stated.penalty.xreplace({w: each})) for each in values]
        else:
            bend = self.floor * w**2 / 2
            energy = sp.expand(energy + bend)
            cost = [
                each._replace(formula=sp.expand_mul(each.formula - bend, deep=False))
                for each in self.cost.stable_stretches
            ]
        return Spring(energy, w, B, stated.regime).envelope(cost)

    @cached_property
    def field(self) -> sp.Expr:
        """B, in the teacher's weight w_0 and x. Z_w as a factor of the general term shifts x."""
        field = self.side.field
        if self.statement.labels is not Labels.BAYES:
            return field
        (tilt,) = self.side.meaning.xreplace({B: field}).atoms(sp.exp)
        tilt = tilt.xreplace({w: w_0})
        return sp.expand(
            field.xreplace({x: x + sp.factor(gaussian_average(x * tilt, x) / gaussian_average(tilt, x))})
        )

    @cached_property
    def teachers(self) -> list[Component]:
        """The components of the teacher's law. Where the student is even, mirror images are one."""
        stated = self.statement
        if stated.teacher is None:
            return [Component(sp.S.One, sp.S.Zero)]
        is_even = stated.weights.is_even and sp.expand(stated.penalty - stated.penalty.xreplace({w: -w})) == 0
        is_even &= stated.covariance is None  # a magnetization is odd
        merged: dict[tuple[sp.Expr, sp.Expr], sp.Expr] = {}
        for weight, mean, variance in stated.teacher.components:
            key = (-mean if is_even and mean.could_extract_minus_sign() else mean, variance)
            merged[key] = merged.get(key, 0) + weight
        return [Component(weight, *key) for key, weight in merged.items()]

    def _given(self, teacher: Component, f: sp.Expr) -> sp.Expr:
        field = self.field.xreplace({w_0: teacher.mean + sp.sqrt(teacher.variance) * _OWN})
        return teacher.weight * joint_mean(f, {B: field}, (x, _OWN))

    def mean(self, f: sp.Expr) -> sp.Expr:
        """Of a function of B, over the teacher's weight and x."""
        teacher, terms = self.statement.teacher, sp.Add.make_args(f)
        square = sp.Add(*(each for each in terms if is_polynomial(each, B) and sp.degree(each, B) <= 2))
        # A quadratic sees two moments of the teacher only.
        first = sp.Add(*(weight * mean for weight, mean, _ in teacher.components)) if teacher else sp.S.Zero
        second = teacher.mean_square if teacher and self.statement.labels is Labels.BAYES else Q_0
        closed = self._given(Component(sp.S.One, first, second - first**2), square)
        return closed + sp.Add(*(self._given(each, f - square) for each in self.teachers))

    def free(self, general: Side) -> sp.Expr:
        """The part of the ``general`` term that has no average."""
        terms = (each for each in sp.Add.make_args(general.term) if not each.has(Z_w, M_w))
        return sp.Add(*terms).xreplace(self.conjugate)

    def term(self, general: Side, kernel: Kernel) -> sp.Expr:
        """The ``general`` term with this kernel."""
        free = self.free(general)
        if self.statement.labels is not Labels.BAYES or not isinstance(kernel, Warm):
            return free + self.mean(general.nested(kernel.value))
        # Near a perfect student ln Z_w is huge, and cancels against the rest. That part has a mean in closed form.
        places, rest = [each[1:] for each in self.statement.weights.components], []
        for teacher in self.teachers:
            index = places.index(teacher[1:]) if kernel.plain.terms[1:] else 0
            exponent, (leading, beyond) = kernel.plain.terms[index].exponent, kernel.plain.log_beside(index)
            free += self._given(teacher, exponent)
            rest += [teacher.weight * (leading - exponent), self._given(teacher, beyond)]
        return sp.factor(free) + sp.Add(*rest)


@lru_cache(maxsize=4)
def stationary_conjugates(term: sp.Expr, *more: sp.Symbol) -> dict[sp.Symbol, sp.Expr]:
    """Those of a term that has no average left, from one linear equation after another."""
    conjugates = [each for each in (q_hat, R_hat, *more, STIFFNESS) if term.has(each)]
    found: dict[sp.Symbol, sp.Expr] = {}
    for each in conjugates:
        factors = sp.Mul.make_args(sp.numer(sp.factor(term.diff(each).xreplace(found))))
        linear = (
            (factor, unknown)
            for factor in factors
            for unknown in reversed(conjugates)
            if factor.is_Add and sp.degree(factor, unknown) == 1
        )
        if (pair := next(linear, None)) is None:
            raise DerivationError(f"The equation of {each} is not linear.")
        value = sp.factor(solve_linear(*pair))
        found = {known: sp.factor(other.xreplace({pair[1]: value})) for known, other in found.items()} | {
            pair[1]: value
        }
    return found


def eliminated(term: sp.Expr, conjugates: dict[sp.Symbol, sp.Expr]) -> sp.Expr:
    """The term at its stationary conjugates, with q - R^2/Q_0 kept together where it is divided."""
    marks = {each: sp.Dummy() for each in term.atoms(sp.log)}
    flat = sp.expand(sp.cancel(term.xreplace(marks).xreplace(conjugates)))
    if term.has(R):
        divided = sp.Add(*(each for each in sp.Add.make_args(flat) if sp.denom(each).has(V, chi)))
        flat += sp.expand(divided.xreplace({q: shared + R**2 / Q_0})) - divided
    logs = {
        mark: sp.expand_log(sp.log(sp.factor(each.args[0].xreplace(conjugates))))
        for each, mark in marks.items()
    }
    return sp.expand_mul(flat.xreplace(logs))
