"""From a statement to its replica-symmetric potential, on a page."""

from dataclasses import replace

import sympy as sp

from replicalc.errors import InvalidInput
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Definitions, needed, unabbreviated
from replicalc_derivations.replica import general as passes
from replicalc_derivations.replica import limits
from replicalc_derivations.replica.examples import Examples
from replicalc_derivations.replica.general import LEARNERS, Side, general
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
    chi,
    loss,
    norm,
    omega,
    penalty,
    q_hat,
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
from replicalc_derivations.symbols import alpha, h, in_overlaps, n, q

Domains = dict[sp.Symbol, tuple[sp.Expr, sp.Expr]]
Phi, energy = sp.symbols("Phi e")


class Calculation:
    """That of one ``statement``. With an ``overlap_map``, the examples see the overlap Q2 of a wide tree's output."""

    weights: WeightsTerm
    example: ExampleTerm

    def __init__(self, statement: Statement, overlap_map: Definitions = ()) -> None:
        self.statement, self.general = statement, general(statement.labels)
        self.sites, self.examples = (
            Sites(statement, self.general.weights),
            Examples(statement, self.general.example),
        )
        self.is_wide, self._overlap_map = bool(overlap_map), overlap_map
        self.page = Page(self.notation)

    def notation(self, expr: sp.Expr) -> sp.Expr:
        """``expr`` as the reader sees it."""
        if expr.has(STIFFNESS):
            expr = expr.xreplace({STIFFNESS: V_hat + self.sites.floor})
        return in_overlaps(passes.notation(expr)).xreplace(self.statement.regime.constants)

    def through_the_tree(self, expr: sp.Expr) -> sp.Expr:
        """An example's expression, in the overlap that its field has."""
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
    def where(self) -> Definitions:
        """What the letters of a formula stand for."""
        stated, fixed = self.statement, self.fixed_norm
        teacher = [(Q_0, stated.teacher.mean_square)] if stated.teacher else []
        own = (
            [(q, fixed)] * (fixed is not None)
            if stated.is_cold
            else [(V, (norm if fixed is None else fixed) - q)]
        )
        return (*self._overlap_map, *teacher, *own)

    def explicit(self, expr: sp.Expr) -> sp.Expr:
        """``expr`` in the unknowns and the parameters."""
        return unabbreviated(self.notation(expr), self.where).xreplace(self.statement.regime.constants)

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
        self.weights = weights_term(page, stated, self.general.weights, weights)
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
        self.publish(
            name, title, lhs, value, f"{_extremum(*self.unknowns(value))}. A replica-symmetric estimate"
        )
        return value

    def total(self, weights: sp.Expr, example: sp.Expr) -> sp.Expr:
        sign = -1 if self.statement.labels is Labels.BAYES else 1
        return sign * weights + alpha * (sign * example)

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
            passes.log_partition,
            whole.weights.term,
            self.through_the_tree(whole.example.term),
        )
        page.formula("free_entropy", "The free entropy, with replica symmetry", Phi, total, uses=("moments",))
        return self._cold() if self.statement.is_cold else (whole.weights, whole.example)

    def _cold(self) -> tuple[Side, Side]:
        page, weights, example = self.page, self.general.weights, self.general.example
        scaling = limits.cold_scaling(weights.term, weights.meaning)
        page.assume(
            "If there is one minimiser, two students differ by no more than thermal noise.",
            V,
            scaling[V],
            by=LEARNERS,
        )
        text = "Every term in the exponent of Z_w then has to grow like 1/T, as the field B_w does. So near T = 0"
        for each in (each for each in scaling if each != V):
            page.derive(text, sp.Function(each.name)(limits.T), lambda name: scaling[name], each)
            text = "Likewise,"
        text = "By Laplace's method -T ln Z_w tends to a minimum, over the values that a weight may take."
        least = page.derive(text, M_w(B), limits.least_of_weight, weights.meaning, scaling)
        weights = replace(
            weights,
            term=page.derive(
                "Take the limit of -T S, and call it S again.", S, limits.cold, weights.term, scaling
            ),
            meaning=least,
        )
        least = page.derive(
            "Likewise for -T ln Z_out.", M_out(y, h), limits.least_of_example, example.meaning, scaling
        )
        example = replace(
            example,
            term=page.derive("And for the example's term.", G_E, limits.cold, example.term, scaling),
            meaning=least,
        )
        total = page.derive(
            "Add them, for the least sum of losses and penalties over N.",
            energy,
            passes.log_partition,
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
        stated, fixed, zero = self.statement, self.fixed_norm, sp.S.Zero
        squares = (each.mean**2 for each in stated.weights.components)
        most = fixed or (stated.regime.ascending(squares)[-1] if stated.weights.is_discrete else sp.oo)
        own, least = {}, zero
        if stated.labels is Labels.TEACHER:
            own[R], least = (-sp.sqrt(Q_0 * most), sp.sqrt(Q_0 * most)), R**2 / Q_0
        if fixed is None:
            own[q if stated.is_cold else norm] = (least, most)
        senses = dict.fromkeys(own, "min" if stated.is_cold else "max")
        of_penalty, of_loss = self._concavities
        if stated.is_cold:
            own[chi], senses[chi] = (zero, 1 / of_loss if of_loss != 0 else sp.oo), "max"
        else:
            own[q], senses[q] = (least, norm if fixed is None else fixed), "min"
        lowest = of_penalty if of_penalty != 0 else -self.sites.floor
        conjugates = {R_hat: (-sp.oo, sp.oo), V_hat: (lowest, sp.oo), q_hat: (zero, sp.oo)}
        return own | {
            each: ends for each, ends in conjugates.items() if self.notation(value).has(each)
        }, senses


def _title(stated: Statement) -> str:
    if stated.loss is None:
        return "The entropy, per weight"
    return "The least energy, per weight" if stated.is_cold else "The free entropy, per weight"


def _extremum(unknowns: Domains, senses: dict[sp.Symbol, str]) -> str:
    words = {"min": "least", "max": "greatest"}
    groups = {
        sense: " and ".join(each.name for each in senses if senses[each] == sense)
        for sense in senses.values()
    }
    conjugates = ", and stationary in the conjugates" * (len(unknowns) > len(senses))
    return (
        "The physical point is "
        + ", and within that ".join(f"{words[sense]} in {names}" for sense, names in groups.items())
        + conjugates
    )
