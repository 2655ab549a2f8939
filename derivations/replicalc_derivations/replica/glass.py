"""A spin glass. Only the mean over its disorder is its own: the field takes the place of a teacher."""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import sympy as sp

from replicalc.symbolic.algebra import solve_linear
from replicalc.symbolic.gaussian import gaussian_average
from replicalc.symbolic.nodes import Average
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Definitions
from replicalc_derivations.replica import general as passes
from replicalc_derivations.replica.blocks import Blocks
from replicalc_derivations.replica.calculation import COLD, Calculation, Domains, extremum
from replicalc_derivations.replica.general import General, Side, Z
from replicalc_derivations.replica.limits import slope_of_xi
from replicalc_derivations.replica.notation import (
    J_0,
    P_0,
    Q_0,
    SITES,
    STUDENTS,
    XI,
    E,
    Labels,
    M,
    M_w,
    N,
    P_w,
    R,
    R_hat,
    S_n,
    T,
    V,
    V_hat,
    W_n,
    Z_w,
    a,
    b,
    chi,
    j,
    norm,
    overlaps,
    q_hat,
    w,
    weights,
    xi,
)
from replicalc_derivations.replica.replicate import replicate
from replicalc_derivations.replica.statement import Measure, Statement
from replicalc_derivations.replica.terms import weights_term
from replicalc_derivations.symbols import n, q, x

_ENERGIES = sp.IndexedBase("U")


@cache
def general(kind: Labels, blocks: Blocks) -> General:
    """The calculation up to ln Z / N. With a field, that is the ``kind`` that has a teacher."""
    page, has_a_field = Page(passes.notation), kind is Labels.TEACHER
    overlap = page.define(
        "There are N spins w. The overlap of two configurations is",
        overlaps[a, b],
        sp.Sum(weights[a, j] * weights[b, j], SITES) / N,
    )
    covariance = page.define(
        "The energies U of the configurations are jointly normal, with the mean 0 and the covariances",
        E(_ENERGIES[a] * _ENERGIES[b]),
        N * xi(overlaps[a, b]),
    )
    measure = sp.Integral(sp.Product(P_w(weights[j]), SITES), w)
    gain = int(has_a_field) * N * overlaps[0, a] - _ENERGIES[a]
    weight = page.define(
        "Z sums over the spins with the measure P_w, and gives a configuration this weight."
        + " The fields on the spins count as a configuration with the number 0, drawn from the law P_0. It is "
        "called the teacher." * has_a_field,
        sp.Function("omega")(a),
        sp.exp(gain / T),
    )
    chance = sp.Integral(sp.Product(P_0(weights[j]), SITES), w) if has_a_field else sp.Product(1, SITES)
    copies = replicate(measure, chance).function.args
    sites = sp.Integral(next(each for each in copies if each.has(P_w)), w)
    page.derive(
        "For a whole n, Z^n is an integral over n copies of the spins, the replicas.",
        Z**n,
        lambda: sp.Integral(sites.function * sp.exp(sp.Sum(weight.args[0], STUDENTS)), w),
    )
    energetic = page.derive(
        "The sum of the replicas' energies is normal. Average its exponential, and call the result W_n to the power N.",
        sp.log(W_n),
        _over_the_energies,
        weight,
        covariance,
    )
    entropic = passes.in_overlaps_of(page, overlap, sites)
    moment = page.derive(
        "Collect the two terms. So far all is exact.",
        E(Z**n),
        lambda weights: sp.Integral(sp.exp(N * (weights + sp.log(W_n))), sp.Symbol("Q_hat"), sp.Symbol("Q")),
        S_n,
    )
    return passes.with_ansatz(page, moment, kind, blocks, entropic, energetic)


def _over_the_energies(weight: sp.Expr, covariance: sp.Expr) -> sp.Expr:
    (exponent,), spread = weight.args, sp.Dummy(positive=True)
    gain = sp.expand_log(sp.log(gaussian_average(sp.exp(exponent.diff(_ENERGIES[a]) * spread * x), x)))
    pairs = sp.Sum(gain.xreplace({spread**2: covariance}) / N, (b, 1, n), STUDENTS)
    scale, rest = (exponent.xreplace({_ENERGIES[a]: 0}) / N).as_independent(a, as_Add=False)
    return pairs + (scale * sp.Sum(rest, STUDENTS) if scale != 0 else 0)


def _free(term: sp.Expr) -> sp.Expr:
    """Its part without an average."""
    return sp.Add(*(each for each in sp.Add.make_args(term) if not each.has(Z_w, M_w)))


class Glass(Calculation):
    """That of a statement with a ``covariance``. Its `conjugates` follow from the overlaps."""

    conjugates: dict[sp.Symbol, sp.Expr]
    conjugate: sp.Expr  # that of any overlap q
    ferromagnetism: sp.Expr = sp.S.Zero  # the term that the magnetization adds to ln Z / N, times T

    def __init__(self, statement: Statement, overlap_map: Definitions = (), steps: int = 0) -> None:
        self._listed = statement.weights
        if statement.is_cold and statement.weights.is_discrete:
            least, *_, greatest = statement.regime.ascending(
                each.mean for each in statement.weights.components
            )
            statement = replace(statement, weights=Measure.counting(greatest, least))
        super().__init__(statement, overlap_map, steps)

    def _passes(self) -> General:
        return general(self.statement.labels, self.blocks)

    def with_covariance(self, expr: sp.Expr) -> sp.Expr:
        """``expr`` for this model's xi."""
        covariance = sp.S(self.statement.covariance).xreplace(self.statement.regime.constants)
        own = {each: sp.Lambda(q, covariance.diff(q, order)) for order, each in enumerate(XI)}
        return expr.replace(lambda node: node.func in own, lambda node: own[node.func](*node.args))

    def explicit(self, expr: sp.Expr) -> sp.Expr:
        return self.with_covariance(super().explicit(expr))

    def in_parameters(self, expr: sp.Expr) -> sp.Expr:
        return self.with_covariance(super().in_parameters(expr))

    @property
    def _of_the_model(self) -> Definitions:
        stated = self.statement
        return ((T, stated.temperature), (J_0, stated.ferromagnetic), *super()._of_the_model)

    def magnetization(self, term: sp.Expr) -> sp.Expr:
        """The derivative in a uniform field, of a term that sees the field through its mean square only."""
        field, shift = self.statement.teacher, sp.Dummy(real=True)
        parts = field.components if field else ()
        moved = Measure(tuple(each._replace(mean=each.mean + shift) for each in parts)).mean_square
        return term.diff(Q_0) * moved.diff(shift).subs(shift, 0)

    def _state(self) -> None:
        stated, page = self.statement, self.page
        page.define(
            "The covariance of two energies, over N, in the overlap of their configurations.",
            xi(overlaps[a, b]),
            sp.S(stated.covariance).xreplace({q: overlaps[a, b]}),
        )
        sphere = " The norm of all spins is held at 1, so that they lie on a sphere." * stated.weights.sphere
        page.define(f"The measure of one spin.{sphere}", P_w(w), self._listed.density)
        if len(self._listed.components) > len(stated.weights.components):
            page.assume(
                "At T = 0 the reaction of the other spins makes the energy of one concave in it. So a spin takes its "
                "least or its greatest value, and the others can be left out.",
                by=COLD,
            )
        if stated.ferromagnetic != 0:
            mean = sp.Symbol("s", real=True)
            gain = page.define(
                "The ferromagnetic coupling lowers the energy of a spin, if their mean is s, by",
                -E(mean),
                J_0 * mean**2 / 2,
            )
            tangent = page.derive(
                "A parabola is the envelope of its tangents, so that is the stationary value over M of",
                -E(mean),
                lambda: sp.expand((gain + gain.diff(mean) * (M - mean)).xreplace({mean: M, M: mean})),
            )
            page.assume(
                "All replicas have the same magnetization M. So the term with s adds J_0 M to every field.",
                by="tests/glass/test_symmetric.py::test_the_magnetization_is_the_slope_in_the_field",
            )
            self.ferromagnetism = tangent.xreplace({mean: 0})
        if stated.teacher:
            page.define("The law of the field on one spin.", P_0(w), stated.teacher.density)
            page.define("Its mean square.", Q_0, stated.teacher.mean_square)

    def log_partition(self, weights: sp.Expr, example: sp.Expr) -> sp.Expr:
        return weights + example

    def terms(
        self, weights: Side, example: Side, name: str, title: str, lhs: sp.Expr, of_minimisers: bool = False
    ) -> sp.Expr:
        stated, page = self.statement, self.page
        self.weights = weights_term(page, self.sites, weights)
        self.conjugates = self._conjugates(_free(weights.term) + example.term)
        total, self.conjugate = self.weights.term + example.term, self.conjugates[q_hat]
        if self.weights.term.has(q_hat):
            text = "The equation of each overlap gives its conjugate."
            for each in (each for each in self.conjugates if total.has(each)):
                page.derive(text, each, lambda key: self.conjugates[key], each)
                text = "Likewise,"
            total = total.xreplace(self.conjugates)
        elif total.has(R):
            total = passes.notation(total)
            text = "The equation of the overlap with the field is linear."
            self.conjugates[R] = page.derive(text, R, lambda: sp.factor(solve_linear(total.diff(R), R)))
            total = total.xreplace(self.conjugates)
        value = page.derive(
            "Put that into the sum of the terms"
            + ", and multiply by -T." * (not stated.is_cold)
            + "." * stated.is_cold,
            lhs,
            lambda: _tidy(total * (1 if stated.is_cold else -T)) - self.ferromagnetism,
        )
        title = "The energy of the ground state, per spin" if stated.is_cold else "The free energy, per spin"
        self.publish(name, title, lhs, value, f"{extremum(*self.unknowns(value))}. {self.status}")
        return value

    def _conjugates(self, joint: sp.Expr) -> dict[sp.Symbol, sp.Expr]:
        """From the terms without an average. Moving one overlap at a time brings in one conjugate at a time."""
        blocks, own = self.blocks, chi if self.statement.is_cold else V
        rises, conjugates = (q, *blocks.rises), (q_hat, *blocks.conjugate_rises)
        slopes = {each: slope_of_xi(joint, each) for each in (*rises, own, R)}
        equations = [slopes[first] - slopes[second] for first, second in pairwise(rises)]
        last = [slopes[own], slopes[rises[-1]]]
        equations += last if self.statement.is_cold else [last[1] - last[0], last[0]]
        found: dict[sp.Symbol, sp.Expr] = {}
        for equation, unknown in zip([*equations, slopes[R]], [*conjugates, V_hat, R_hat], strict=True):
            if equation.has(unknown):
                found[unknown] = sp.factor(solve_linear(sp.expand(equation.xreplace(found)), unknown))
        return found

    @property
    def is_convex(self) -> bool:
        return False

    @property
    def is_a_count(self) -> bool:
        return False

    is_confined, walls = True, ()

    def unknowns(self, value: sp.Expr) -> tuple[Domains, dict[sp.Symbol, str]]:
        """The free energy is least in what one replica has, and greatest in what joins two."""
        stated, zero, sign = self.statement, sp.S.Zero, self.statement.regime.sign
        most = sp.sqrt(self.most)
        own = {M: (-most, most)} if stated.ferromagnetic != 0 else {}
        senses = dict.fromkeys(own, "min" if own and sign(stated.ferromagnetic) > 0 else "max")
        top = self.fixed_norm
        if top is None:
            top = self.blocks.overlaps[-1] if stated.is_cold else norm
            own[top], senses[top] = (zero, self.most), "min"
        joining = self.joining(zero, top)
        if stated.is_cold and self.explicit(value).has(chi):
            joining[chi] = (zero, sp.oo)
        senses |= dict.fromkeys(joining, "max")
        return own | joining, dict(sorted(senses.items(), key=lambda each: each[1] == "max"))


def _tidy(total: sp.Expr) -> sp.Expr:
    """With its products multiplied out, but for those within a function."""
    marks = {each: sp.Dummy() for each in total.atoms(Average, sp.log, *XI)}
    return sp.expand(total.xreplace(marks)).xreplace({mark: each for each, mark in marks.items()})
