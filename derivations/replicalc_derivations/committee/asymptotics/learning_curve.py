"""Learning a rule at large K and then large load: (52), (55), (56), S_G and the two errors.

With a teacher the patterns' part of S_G does not diverge as q -> 1: it vanishes like alpha sqrt(1-Q2), the
share of examples that the students disagree on. That balances the ln(1-q) of the weights for every overlap
map Q2(q), so `laws_of` takes any. Within one internal representation each unit is a perceptron that sees
its own votes, at the load alpha K.
"""

from dataclasses import dataclass, replace
from functools import cache

import sympy as sp

from replicalc.errors import DerivationError
from replicalc.symbolic.balance import Balance, stationary_point
from replicalc.symbolic.boundary_layer import FinitePart
from replicalc.symbolic.expansion import expand
from replicalc.symbolic.nodes import Average
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Chapter, Expansion, Formula
from replicalc_derivations.committee.asymptotics import large_k, many_units
from replicalc_derivations.committee.laws import (
    Law,
    across_layer,
    at_root,
    balance,
    new_page,
    series,
    through,
)
from replicalc_derivations.committee.representations import legendre, teacher
from replicalc_derivations.committee.representations.legendre import phi_value, w
from replicalc_derivations.committee.representations.teacher import M_D, S_G
from replicalc_derivations.model import COMMITTEE, Model
from replicalc_derivations.one_field import wide
from replicalc_derivations.parts.networks import OverlapMap
from replicalc_derivations.symbols import (
    Q2,
    K,
    alpha,
    delta,
    eps,
    log_K,
    one_minus_Q2,
    q,
    q_star,
    r,
    u,
    x,
)

TERMS = 2
C2 = sp.Symbol("C2", real=True)  # the second moment of the integrand of Gamma
REGIME = "1 << alpha << sqrt(K)"
CHECKS = "tests/asymptotics/test_learning_saddle_points.py"

# The series that are published, in the order of their leading terms: the left side, and its name in words.
_SERIES = {
    "teacher_one_minus_q": (eps, "1 - q"),
    "bayes_entropy": (S_G, "S_G"),
    "gibbs_error": (sp.Symbol("gibbs_error"), "The Gibbs error"),
    "bayes_error": (sp.Symbol("bayes_error"), "The Bayes error"),
    "teacher_one_minus_q_star": (delta, "1 - q*"),
    "teacher_entropy": (M_D, "M_D"),
}


@dataclass(frozen=True)
class LearningLaws:
    """The root 1 - q against alpha, and the laws in alpha and Gamma that follow from it."""

    saddle: Balance
    one_minus_q: Law
    bayes_entropy: Law
    gibbs_error: Law
    bayes_error: Law


@dataclass(frozen=True)
class LearningCurve:
    """This model's `laws`, and those within an internal representation. The entropy M_D holds log_K."""

    laws: LearningLaws
    one_minus_q_star: Law
    size: sp.Expr  # w at large alpha K
    entropy: Law
    chapter: Chapter


def _second_moment(model: Model) -> tuple[sp.Symbol, FinitePart]:
    (integral,) = many_units.derive(model).names
    return C2, FinitePart(u**2 * integral.integrand, u)


def _quantities(model: Model, overlap_map: OverlapMap) -> list[sp.Expr]:
    """1 - q, S_G and the two errors, in 1 - q."""
    theory = wide.derive(model)
    return [
        through(overlap_map, each)
        for each in (eps, theory.bayes_entropy, theory.gibbs_error, theory.bayes_error)
    ]


@cache
def laws_of(Q: sp.Expr, terms: int = 1, model: Model = COMMITTEE) -> LearningLaws:
    """The learning curve at large load of the infinitely wide tree whose output fields have the overlap Q(q).

    Parameters
    ----------
    Q
        An expression in the symbol ``q``, with Q(1) = 1. It may hold powers, roots, logarithms, asin, acos
        and atan.
    terms
        1 or 2. Further terms would bring constants that have no name here.
    model
        The rest of the machine. Its own overlap map is not used.

    Raises
    ------
    DerivationError
        If Q does not rise to 1 as a power of 1 - q.
    """
    if terms not in range(1, TERMS + 1):
        raise DerivationError(
            f"terms={terms} is out of range. Ask for 1 to {TERMS} terms of the learning curve."
        )
    names, overlap_map = many_units.derive(model).names, OverlapMap(Q, 1 - Q)
    start = expand(through(overlap_map, one_minus_Q2), eps)
    if start.valuation <= 0 or start.sign() < 0:
        raise DerivationError(f"Q = {Q} must rise to 1 as q -> 1, but 1 - Q starts as {start.as_expr()}.")

    quantities = _quantities(model, overlap_map)
    saddle = stationary_point(quantities[1], eps, alpha, names)
    laws = (Law.of(saddle.expand(each, terms)).naming(*_second_moment(model)) for each in quantities)
    return LearningLaws(saddle, *laws)


@cache
def derive(model: Model) -> LearningCurve:
    """Balance 1 - q against alpha, and 1 - q* against K."""
    page, quantities = new_page(), _quantities(model, large_k.derive(model).overlap_map)
    _, bayes_entropy, gibbs_error, bayes_error = quantities
    saddle = _overlap(page, model, bayes_entropy)
    _bayes_entropy(page, saddle, bayes_entropy)
    _error(page, saddle, "gibbs_error", gibbs_error, "This is the paper's e_g.")
    _error(page, saddle, "bayes_error", bayes_error, "The paper's e_g is the Gibbs error, not this.")
    inner, size = _inner_overlap(page, model)
    large_size, count = _representations(page, model, saddle, bayes_entropy, inner, size)

    roots = [*((saddle, each) for each in quantities), (inner, delta), (saddle, count)]
    longer = [
        _next_order(page, model, *each) for each in zip(_SERIES, list(page.formulas), roots, strict=True)
    ]
    *laws, inner_overlap, entropy = (law for law, _ in longer)
    chapter = page.chapter("The learning curve at large load", (code for _, code in longer))
    return LearningCurve(LearningLaws(saddle, *laws), inner_overlap, large_size, entropy, chapter)


def _overlap(page: Page, model: Model, bayes_entropy: sp.Expr) -> Balance:
    """The root for 1 - q, and (52)."""
    names = many_units.derive(model).names
    page.assume(
        "The order of limits: K grows first, and then alpha. The students approach the teacher, so q and Q2 tend to 1.",
        by=f"{CHECKS}::test_learning_follows_its_laws_in_alpha",
    )
    (average,) = wide.derive(model).bayes_entropy.atoms(Average)
    text = (
        f"As Q2 -> 1 only a thin layer around {average.variable} = 0 counts. Its integral is that of Gamma."
    )
    across_layer(page, text, average.subs(Q2, 1 - one_minus_Q2), one_minus_Q2, 1, names)
    page.derive("Expand Q2 at q = 1, and with it S_G.", S_G, series, bayes_entropy, eps, 2, names)
    text = "Its derivative in ln(1-q) must vanish as alpha grows."
    saddle = balance(page, text, stationary_point, bayes_entropy, eps, alpha, names)
    page.derive("Solve for 1 - q.", eps, at_root, saddle, eps).complement().publish(
        page,
        "teacher_q",
        "The overlap at large load, with a teacher",
        q,
        equation=52,
        uses=("wide_bayes_entropy", "Gamma"),
        condition=REGIME,
    )
    return saddle


def _bayes_entropy(page: Page, saddle: Balance, bayes_entropy: sp.Expr) -> None:
    page.derive("Put q into S_G.", S_G, at_root, saddle, bayes_entropy).publish(
        page,
        "bayes_entropy_leading",
        "The Bayesian entropy at large load",
        S_G,
        uses=("teacher_q",),
        condition=REGIME,
        note="The paper gives the term in ln alpha, without the constant.",
    )


def _error(page: Page, saddle: Balance, name: str, error: sp.Expr, note: str) -> None:
    lhs, title = sp.Symbol(name), f"The {name.split('_')[0].title()} error at large load"
    page.derive("Expand the error at q = 1.", lhs, series, error, eps)
    law = page.derive("Put q in.", lhs, at_root, saddle, error)
    law.publish(
        page, f"{name}_leading", title, lhs, uses=(f"wide_{name}", "teacher_q"), condition=REGIME, note=note
    )


def _inner_overlap(page: Page, model: Model) -> tuple[Balance, sp.Expr]:
    """(55). Returns the root for 1 - q*, and w as a function of 1 - q*."""
    learning, names = teacher.derive(model), many_units.derive(model).names
    one_unit = Average(learning.size_integrand.xreplace({u: x * sp.sqrt(q_star / delta)}), x)
    size = (learning.entropic_size + alpha * K * one_unit).subs(q_star, 1 - delta)
    text = (
        "The part of (54) that holds q* is -w, and its average has the layer of Gamma. Expand it in 1 - q*."
    )
    page.derive(text, w, series, size, delta, 2, names)
    text = "Its derivative in ln(1-q*) must vanish as alpha K grows."
    inner = balance(page, text, stationary_point, size, delta, K, names)
    narrow = page.derive("Solve for 1 - q*.", delta, _in_load_of_a_unit, inner, delta)
    narrow.complement().publish(
        page,
        "teacher_q_star",
        "The overlap within an internal representation, with a teacher",
        q_star,
        equation=55,
        uses=("teacher_representations", "Gamma"),
        condition="alpha K >> 1",
    )
    return inner, size


def _in_load_of_a_unit(inner: Balance, expr: sp.Expr, terms: int = 1, *constant: sp.Expr) -> Law:
    """A series at the root for 1 - q*. It is taken in 1/K, but alpha K is all that it depends on."""
    law = at_root(inner, expr, terms, *constant)
    return replace(law, remainders=tuple(each.subs(K, alpha * K) for each in law.remainders))


def _representations(
    page: Page, model: Model, saddle: Balance, bayes_entropy: sp.Expr, inner: Balance, size: sp.Expr
) -> tuple[sp.Expr, sp.Expr]:
    """(56). Returns w at large alpha K, and M_D as a function of 1 - q."""
    large_size = page.derive("Put q* into w.", w, _in_load_of_a_unit, inner, size).expr
    count = legendre.derive(model).entropy.subs({r: 1, phi_value: -bayes_entropy, w: large_size})
    count = count.subs(sp.log(K), log_K)
    page.derive("Subtract w from -S_G.", M_D, at_root, saddle, count).publish(
        page,
        "teacher_entropy_leading",
        "M_D at large load",
        M_D,
        equation=56,
        uses=("teacher_q_star", "bayes_entropy_leading"),
        condition=REGIME,
        note="The paper gives ln K - ln alpha, without the constant. The paper takes it to hold up to alpha ~ K. It "
        "ends at alpha ~ sqrt(K): see crossover_load.",
    )
    return large_size, count


def _next_order(
    page: Page, model: Model, name: str, first: Formula, root: tuple[Balance, sp.Expr]
) -> tuple[Law, Expansion]:
    """The series whose leading term is ``first``, as a formula and as a generated function."""
    (lhs, label), constant = _SERIES[name], _second_moment(model)
    page.define("The next order brings the next moment across the layer.", *constant)
    text = "A step of Newton's method, in the arithmetic of series, gives that order."
    law = page.derive(text, lhs, _in_load_of_a_unit if lhs == delta else at_root, *root, TERMS, *constant)
    title = f"{label} with a teacher, to higher order"
    law.publish(page, name, title, lhs, uses=(first.name,), condition=first.condition)
    number = f": ({first.equation}) and its next term" if first.equation else ""
    remark = " The first term holds the constant." if law.leading.has(sp.log) else ""
    return law, law.expansion(name, f"{label} with a teacher, for {first.condition}{number}.{remark}")
