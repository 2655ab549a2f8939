"""From a statement to its potential, on a page."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import sympy as sp

from replicalc.errors import InvalidInput
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Definitions, needed, unabbreviated
from replicalc_derivations.replica import general as passes
from replicalc_derivations.replica import limits, normal_weights
from replicalc_derivations.replica.blocks import Blocks
from replicalc_derivations.replica.examples import Examples
from replicalc_derivations.replica.general import LEARNERS, General, Side, general
from replicalc_derivations.replica.likelihood import Likelihood
from replicalc_derivations.replica.notation import (
    G_E,
    P_0,
    Q_0,
    B,
    E,
    Labels,
    M_out,
    M_w,
    P_out,
    P_w,
    R,
    R_hat,
    S,
    V,
    V_hat,
    Z_out,
    chi,
    loss,
    norm,
    omega,
    penalty,
    w,
    y,
    z,
)
from replicalc_derivations.replica.sites import STIFFNESS, Sites
from replicalc_derivations.replica.statement import ALL_REALS, Statement
from replicalc_derivations.replica.terms import (
    ExampleTerm,
    WeightsTerm,
    bayes_term,
    example_term,
    weights_term,
)
from replicalc_derivations.symbols import Q2, alpha, h, in_overlaps, n, q

Domains = dict[sp.Symbol, tuple[sp.Expr, sp.Expr]]
COLD = "tests/glass/test_broken.py::test_the_ground_state_is_the_limit_of_low_temperatures"
Phi, energy = sp.symbols("Phi e")


class Calculation:
    """That of one ``statement``. With an ``overlap_map``, the examples see the overlap Q2 of a wide tree's output.

    Replica symmetry is broken in so many ``steps``.
    """

    weights: WeightsTerm
    example: ExampleTerm
    sides: tuple[Side, Side]  # the general terms, at this temperature

    def __init__(self, statement: Statement, overlap_map: Definitions = (), steps: int = 0) -> None:
        self.statement, self.blocks = statement, Blocks(steps)
        self.general = self._passes()
        self.sites, self.examples = (
            Sites(statement, self.general.weights),
            Examples(statement, self.general.example),
        )
        self.is_wide, self.overlap_map = bool(overlap_map), overlap_map
        self.page = Page(self.notation)

    def _passes(self) -> General:
        return general(self.statement.labels, self.blocks)

    @property
    def status(self) -> str:
        """Of its value."""
        return "A replica estimate" if self.blocks.steps else "A replica-symmetric estimate"

    def notation(self, expr: sp.Expr) -> sp.Expr:
        """``expr`` as the reader sees it."""
        if expr.has(STIFFNESS):
            expr = expr.xreplace({STIFFNESS: V_hat + self.sites.floor})
        return self.blocks.spelled(in_overlaps(passes.notation(expr))).xreplace(
            self.statement.regime.constants
        )

    def through_the_tree(self, expr: sp.Expr) -> sp.Expr:
        """An example's expression, in the overlap that its field has."""
        if self.is_wide and self.blocks.steps:
            covariances = self.blocks.covariances
            return self.blocks.spelled(expr, covariances).xreplace({V: 1 - covariances[-1]})
        return passes.through_the_tree(expr) if self.is_wide else expr

    @property
    def fixed_norm(self) -> sp.Expr | None:
        stated = self.statement
        return stated.weights.mean_square if stated.labels is Labels.BAYES else stated.weights.norm

    @property
    def may_be_perfect(self) -> bool:
        """Whether a Bayes-optimal student can find its teacher from finitely many examples a weight."""
        stated = self.statement
        if stated.labels is not Labels.BAYES:
            return False
        is_sharp = [each for each in stated.label.outcomes if not sp.Tuple(*each).has(*stated.label.noises)]
        has_a_step = any(each[3:] != (-sp.oo, sp.oo) for each in is_sharp)
        return (has_a_step and stated.weights.is_discrete) or not all(map(stated.label.is_atom, is_sharp))

    @property
    def _of_the_model(self) -> Definitions:
        teacher = self.statement.teacher
        return ((Q_0, teacher.mean_square),) if teacher else ()

    @property
    def most(self) -> sp.Expr:
        """The greatest norm."""
        weights = self.statement.weights
        squares = (each.mean**2 for each in weights.components)
        return self.fixed_norm or (
            self.statement.regime.ascending(squares)[-1] if weights.is_discrete else sp.oo
        )

    @property
    def where(self) -> Definitions:
        """What the letters of a formula stand for."""
        stated, fixed = self.statement, self.fixed_norm
        blocks, greatest, tree = self.blocks, self.blocks.overlaps[-1], self.overlap_map
        own = (
            [(greatest, fixed)] * (fixed is not None)
            if stated.is_cold
            else [(V, (norm if fixed is None else fixed) - greatest)]
        )
        own += [
            (name, self.notation(each)) for name, each in normal_weights.eigenvalues(blocks, stated.is_cold)
        ]
        if tree and blocks.steps:
            pairs = zip(blocks.covariances, blocks.overlaps, strict=True)
            tree = tuple(
                (name, dict(tree)[Q2].xreplace({q: each})) for name, each in pairs if Q2 in dict(tree)
            )
        return (*tree, *self._of_the_model, *own)

    def explicit(self, expr: sp.Expr) -> sp.Expr:
        """``expr`` in the unknowns and the parameters."""
        return unabbreviated(self.notation(expr), self.where).xreplace(self.statement.regime.constants)

    def in_parameters(self, expr: sp.Expr) -> sp.Expr:
        """``expr`` with the model's own letters written out, and the overlaps left in the working symbols."""
        expr = passes.notation(expr).xreplace({STIFFNESS: V_hat + self.sites.floor})
        return unabbreviated(expr, self._of_the_model).xreplace(self.statement.regime.constants)

    @property
    def conditions(self) -> tuple[sp.Expr, ...]:
        """What has been taken to be positive so far."""
        return tuple(
            each for each in map(self.notation, self.statement.regime.conditions) if each.free_symbols
        )

    def publish(self, name: str, title: str, lhs: sp.Expr, expr: sp.Expr, condition: str = "") -> None:
        """A formula, which follows from the one before."""
        uses, where = (
            tuple(each.name for each in self.page.formulas[-1:]),
            needed(self.where, self.notation(expr)),
        )
        self.page.formula(name, title, lhs, expr, where, uses=uses, condition=condition)

    def potential(self, name: str, lhs: sp.Expr) -> sp.Expr:
        """From the model to the potential, which is published with this name and this left side."""
        self._state()
        return self.terms(*self._general(), name, _title(self.statement), lhs)

    def terms(
        self, weights: Side, example: Side, name: str, title: str, lhs: sp.Expr, of_minimisers: bool = False
    ) -> sp.Expr:
        """The same from the general terms on."""
        stated, page, own = self.statement, self.page, Page()
        self.weights = weights_term(page, self.sites, weights)
        if stated.labels is Labels.BAYES:
            self.example = bayes_term(own, Likelihood(stated, example))
        else:
            self._check_scale()
            self.example = example_term(own, self.examples, example, of_minimisers)
        page.include(own, self.through_the_tree)
        value = page.derive(
            "Add alpha examples a weight to the weights' term."
            + " Z is the chance of the labels, so minus that sum is their entropy, over N."
            * (stated.labels is Labels.BAYES),
            lhs,
            self.total,
            self.weights.term,
            self.through_the_tree(self.example.term),
        )
        self.publish(name, title, lhs, value, f"{extremum(*self.unknowns(value))}. {self.status}")
        return value

    def total(self, weights: sp.Expr, example: sp.Expr) -> sp.Expr:
        sign = -1 if self.statement.labels is Labels.BAYES else 1
        return sign * weights + alpha * (sign * example)

    def log_partition(self, weights: sp.Expr, example: sp.Expr) -> sp.Expr:
        """ln Z / N, with alpha examples a weight."""
        return weights + alpha * example

    def _state(self) -> None:
        stated, page = self.statement, self.page
        if stated.teacher:
            page.define("The law of one of the teacher's weights.", P_0(w), stated.teacher.density)
            page.define("Its mean square.", Q_0, stated.teacher.mean_square)
            page.define(
                "The law of a label y, given the teacher's field z.", P_out(y, z), stated.label.density
            )
        else:
            page.define("A label y is a random sign.", P_out(y), stated.label.density)
        if stated.labels is Labels.BAYES:
            return
        measure, weight = stated.weights.density, stated.constraint
        if stated.loss is not None:
            page.define(
                "The loss of an example, in its label and the student's field z.", loss(y, z), stated.loss
            )
            temperature = limits.T if stated.is_cold else stated.temperature
            weight = sp.exp(-loss(y, z) / temperature)
            if stated.penalty != 0:
                page.define("The penalty of a weight.", penalty(w), stated.penalty)
                measure *= sp.exp(-penalty(w) / temperature)
        sphere = (
            " The norm of all weights is held at 1, so that they lie on a sphere." * stated.weights.sphere
        )
        page.define(f"The measure of one of the student's weights.{sphere}", P_w(w), measure)
        page.define("The weight of an example.", omega(y, z), weight)

    def _general(self) -> tuple[Side, Side]:
        page, whole = self.page, self.general
        page.include(whole.opening)
        self.publish(
            "moments", "The model, and the moments of its partition function", E(passes.Z**n), whole.moment
        )
        page.include(whole.symmetry)
        page.include(whole.weights.page)
        if self.is_wide:
            passes.as_a_tree(page)
        page.include(whole.example.page, self.through_the_tree)
        total = page.derive(
            "Add the two terms, for the mean of ln Z over N.",
            Phi,
            self.log_partition,
            whole.weights.term,
            self.through_the_tree(whole.example.term),
        )
        title = f"The free entropy, with {'broken ' * bool(self.blocks.steps)}replica symmetry"
        page.formula("free_entropy", title, Phi, total, uses=("moments",))
        self.sides = self._cold() if self.statement.is_cold else (whole.weights, whole.example)
        return self.sides

    def _cold(self) -> tuple[Side, Side]:
        page, weights, example = self.page, self.general.weights, self.general.example
        scaling = limits.cold_scaling(weights.term, weights.meaning, self.blocks)
        page.assume(
            f"{'Within the smallest block' if self.blocks.steps else 'If there is one minimiser'}, two replicas differ "
            "by no more than thermal noise.",
            V,
            scaling[V],
            by=LEARNERS,
        )
        text = "The energies of different states differ by amounts of order N, so the blocks shrink with T."
        for each in self.blocks.sizes:
            page.assume(text, each, scaling[each], by=COLD)
            text = "Likewise,"
        text = "Every term in the exponent of Z_w then has to grow like 1/T, as the field B_w does. So near T = 0"
        for each in (each for each in scaling if each not in (V, *self.blocks.sizes)):
            name = self.notation(each).replace(
                lambda node: node.is_Symbol, lambda own: sp.Function(own.name)(limits.T)
            )
            page.derive(text, name, lambda key: scaling[key], each)
            text = "Likewise,"
        text = "By Laplace's method -T ln Z_w tends to a minimum, over the values that a weight may take."
        least = page.derive(text, M_w(B), limits.least_of_weight, weights.meaning, scaling)
        weights = replace(
            weights,
            term=page.derive(
                "Take the limit of -T S, and call it S again.", S, limits.cold, weights.term, scaling
            ),
            name=M_w(B),
            meaning=least,
        )
        if example.term.has(Z_out):
            text = "Likewise for -T ln Z_out."
            least = page.derive(text, M_out(y, h), limits.least_of_example, example.meaning, scaling)
            example = replace(example, name=M_out(y, h), meaning=least)
        example = replace(
            example, term=page.derive("And for the other term.", G_E, limits.cold, example.term, scaling)
        )
        total = page.derive(
            "Add them, for the least energy over N.",
            energy,
            self.log_partition,
            weights.term,
            example.term,
        )
        page.formula(
            "zero_temperature", "The limit of zero temperature", energy, total, uses=("free_entropy",)
        )
        return weights, example

    def _check_scale(self) -> None:
        stated = self.statement
        is_free = not (stated.weights.is_discrete or stated.weights.sphere)
        is_unheld = stated.is_cold or (stated.weights == ALL_REALS and stated.penalty == 0)
        if (
            stated.loss is not None
            and is_free
            and is_unheld
            and all(self.examples.cost(each).is_scale_free for each in self.examples.cases)
        ):
            raise InvalidInput(
                "This model has no minimiser of a definite length: the loss sees only the direction of the weights. "
                "Give weights='spherical'."
            )

    @property
    def is_convex(self) -> bool:
        """Whether the student's problem is."""
        stated = self.statement
        if (
            stated.loss is None
            or stated.weights.sphere
            or stated.weights.is_discrete
            or stated.weights.components[1:]
        ):
            return False
        return all(
            each.is_convex for each in (self.sites.cost, *map(self.examples.cost, self.examples.cases))
        )

    @property
    def is_confined(self) -> bool:
        """Whether a penalty or a law keeps the weights from growing without bound."""
        stated, far = self.statement, (sp.S(10**6), sp.S(-(10**6)))
        rises = (stated.penalty.xreplace({w: 2 * each}) - stated.penalty.xreplace({w: each}) for each in far)
        return (stated.weights != ALL_REALS and not stated.is_cold) or all(
            stated.regime.value(each) > 1e-6 for each in rises
        )

    @property
    def is_a_count(self) -> bool:
        """Whether the potential is the logarithm of a number of students."""
        stated = self.statement
        is_counted = all(each.weight == 1 and each.variance == 0 for each in stated.weights.components)
        return is_counted and isinstance(stated.constraint, sp.Heaviside)

    @property
    def _concavities(self) -> tuple[sp.Expr, sp.Expr]:
        """Of the penalty and of the loss, where they are smooth. A spring has to be stiffer than that."""
        stated = self.statement
        if not stated.is_cold:
            return sp.S.Zero, sp.S.Zero
        own = sp.S.Zero if stated.weights.is_discrete else self.sites.cost.concavity
        return own, stated.regime.ascending(
            self.examples.cost(each).concavity for each in self.examples.cases
        )[-1]

    @property
    def walls(self) -> tuple[sp.Symbol, ...]:
        """The unknowns whose domain ends where a smooth cost would make its minimiser jump."""
        return tuple(each for each, bound in zip((V_hat, chi), self._concavities, strict=True) if bound != 0)

    def unknowns(self, value: sp.Expr) -> tuple[Domains, dict[sp.Symbol, str]]:
        """The overlaps range over the matrices that are positive. ln Z is least in what joins two replicas."""
        stated, fixed, most, zero = self.statement, self.fixed_norm, self.most, sp.S.Zero
        own, least = {}, zero
        if stated.labels is Labels.TEACHER:
            own[R], least = (-sp.sqrt(Q_0 * most), sp.sqrt(Q_0 * most)), R**2 / Q_0
        top = fixed or (self.blocks.overlaps[-1] if stated.is_cold else norm)
        if fixed is None:
            own[top] = (least, most)
        senses, joining = dict.fromkeys(own, "min" if stated.is_cold else "max"), self.joining(least, top)
        of_penalty, of_loss = self._concavities
        if stated.is_cold:
            joining[chi] = (zero, 1 / of_loss if of_loss != 0 else sp.oo)
        senses |= dict.fromkeys(joining, "max" if stated.is_cold else "min")
        lowest = of_penalty if of_penalty != 0 else -self.sites.floor
        conjugates = {R_hat: (-sp.oo, sp.oo), V_hat: (lowest, sp.oo)} | ascending(
            self.blocks.conjugates, zero, sp.oo
        )
        shown = self.notation(value)
        return own | joining | {each: ends for each, ends in conjugates.items() if shown.has(each)}, senses

    def joining(self, least: sp.Expr, top: sp.Expr) -> Domains:
        """The overlaps of two replicas, and the sizes of their blocks. At T = 0 the greatest overlap is the norm."""
        blocks, zero = self.blocks, sp.S.Zero
        if self.statement.is_cold:
            return ascending(blocks.overlaps[:-1], least, top) | ascending(blocks.rates, zero, sp.oo)
        return ascending(blocks.overlaps, least, top) | ascending(blocks.sizes, zero, sp.S.One)


def ascending(symbols: Sequence[sp.Symbol], low: sp.Expr, high: sp.Expr) -> Domains:
    """Each lies above the one before."""
    return {symbol: (below, high) for below, symbol in pairwise((low, *symbols))}


def _title(stated: Statement) -> str:
    if stated.loss is None:
        return "The entropy, per weight"
    return "The least energy, per weight" if stated.is_cold else "The free entropy, per weight"


def extremum(unknowns: Domains, senses: dict[sp.Symbol, str]) -> str:
    words = {"min": "least", "max": "greatest"}
    groups = {
        sense: " and ".join(", ".join(each.name for each in senses if senses[each] == sense).rsplit(", ", 1))
        for sense in senses.values()
    }
    conjugates = ", and stationary in the conjugates" * (len(unknowns) > len(senses))
    return (
        "The physical point is "
        + ", and within that ".join(f"{words[sense]} in {names}" for sense, names in groups.items())
        + conjugates
    )
