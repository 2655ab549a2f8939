"""Learning beyond alpha ~ sqrt K, where the sum of the votes is no longer Gaussian.

The central limit theorem needs many undecided units on each example. Once K sqrt(1-q) is small there is at
most one, and it matters only when the other K - 1 votes tie, which has the chance c_K. Each of the K units
then learns like a perceptron, from that share of the examples. The entropy M_D stops falling: an internal
representation fixes all of a unit's votes, and the outputs only the share c_K of them.
"""

import operator
from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.errors import DerivationError
from replicalc.symbolic.page import Page
from replicalc.symbolic.power_log import split_logs
from replicalc.symbolic.records import Chapter, needed
from replicalc_derivations.committee.asymptotics import learning_curve
from replicalc_derivations.committee.asymptotics.learning_curve import CHECKS, laws_of
from replicalc_derivations.committee.laws import Law, at_root, new_page, series
from replicalc_derivations.committee.representations import legendre
from replicalc_derivations.committee.representations.legendre import phi_value, w
from replicalc_derivations.committee.representations.teacher import M_D, S_G
from replicalc_derivations.model import Model
from replicalc_derivations.symbols import K, alpha, delta, eps, q, r

c_K = sp.Symbol("c_K", positive=True)
_TIE_CHANCE = sp.binomial(K - 1, (K - 1) / 2) / 2 ** (K - 1)
_CHECK = f"{CHECKS}::test_laws_beyond_the_crossover"


@dataclass(frozen=True)
class Crossover:
    """The laws for alpha >> sqrt K, in `c_K`, and the load at which they take over from those of K = infinity."""

    tie_chance: sp.Expr
    one_minus_q: sp.Expr
    overlap_ratio: sp.Expr  # (1 - q) / (1 - q*)
    gibbs_error: sp.Expr
    bayes_error: sp.Expr
    entropy: sp.Expr
    load: sp.Expr
    chapter: Chapter


@cache
def derive(model: Model) -> Crossover:
    """The perceptron's laws at the load alpha K c_K."""
    perceptron, page = laws_of(q, 1, model), new_page()
    if model.majority_layers != 1:
        raise DerivationError(f"A tie is derived for one majority layer, not for {model.majority_layers}.")
    wide = learning_curve.derive(model)
    overlap = _overlap(page, model)
    text = "Divide by (55), which holds at every K."
    ratio = page.derive(text, eps / delta, operator.truediv, overlap, wide.one_minus_q_star.leading)
    title = "How much wider the version space is than one internal representation"
    note = "The paper expects q = q* here; the ratio stays above 1 for every K > 1."
    _publish(page, "overlap_ratio", title, eps / delta, ratio, note=note)
    gibbs_error = _error(page, "gibbs_error", "The Gibbs error", perceptron.gibbs_error)
    bayes_error = _error(page, "bayes_error", "The Bayes error", perceptron.bayes_error)
    entropy = _entropy(page, model, perceptron.bayes_entropy, wide.size)
    load = _meeting_load(page, overlap, wide.laws.one_minus_q.leading)
    chapter = page.chapter("Learning beyond the cross-over")
    return Crossover(_TIE_CHANCE, overlap, ratio, gibbs_error, bayes_error, entropy, load, chapter)


def _publish(page: Page, name: str, title: str, lhs: sp.Expr, expr: sp.Expr, **details: object) -> None:
    where = needed(((c_K, _TIE_CHANCE),), expr)
    details = {"uses": ("late_q",), "condition": "odd K, and alpha >> sqrt(K)"} | details
    page.formula(f"late_{name}", f"{title}, beyond the cross-over", lhs, expr, where, **details)


def _at_deciding_load(law: Law, factor: sp.Expr = sp.S.One) -> sp.Expr:
    """A perceptron's leading law at the load alpha K c_K, times a factor."""
    return factor * law.leading.subs(alpha, alpha * K * c_K)


def _overlap(page: Page, model: Model) -> sp.Expr:
    page.quote(
        "For odd K, the other K - 1 units' fair votes tie with this chance.", c_K, _TIE_CHANCE, by=_CHECK
    )
    page.assume(
        "Once K sqrt(1-q) << 1, at most one unit is undecided on an example. It decides the output only if the other "
        "votes tie. So the patterns' part of S_G is K c_K times a perceptron's.",
        by=_CHECK,
    )
    text = "The balance that gives (52), with Q2 = q, gives a perceptron's law."
    law = page.derive(text, eps, lambda laws: at_root(laws.saddle, eps), laws_of(q, 1, model))
    overlap = page.derive("Take its leading term at the load alpha K c_K.", eps, _at_deciding_load, law)
    _publish(
        page, "q", "The overlap with a teacher", q, 1 - overlap, uses=("bayes_free_energy", "teacher_q_star")
    )
    return overlap


def _error(page: Page, name: str, title: str, law: Law) -> sp.Expr:
    page.assume("The machine errs where one of its K units does while the others tie.", by=_CHECK)
    text = "Take a perceptron's error at the load alpha K c_K, and multiply by K c_K."
    error = page.derive(text, sp.Symbol(name), _at_deciding_load, law, K * c_K)
    _publish(page, name, title, sp.Symbol(name), error)
    return error


def _entropy(page: Page, model: Model, law: Law, size: sp.Expr) -> sp.Expr:
    bayes_entropy = page.derive("S_G is a perceptron's at the load alpha K c_K.", S_G, _at_deciding_load, law)
    count = legendre.derive(model).entropy.subs({r: 1, phi_value: -bayes_entropy, w: size})
    entropy = page.derive("-w is the same at the load alpha K. Subtract w from -S_G.", M_D, split_logs, count)
    note = "The paper expects a single domain to survive, M_D = 0. M_D stays above zero for every K > 1."
    _publish(page, "teacher_entropy", "The level at which M_D settles", M_D, entropy, note=note)
    return entropy


def _meeting_load(page: Page, late: sp.Expr, early: sp.Expr) -> sp.Expr:
    log_tie = page.derive(
        "Stirling's series gives the chance of a tie at large K.", sp.log(c_K), _stirling, _TIE_CHANCE
    )
    text = "Equate the leading terms of the two laws of 1 - q, and solve for alpha."
    load = page.derive(text, alpha, _solved, late.subs(c_K, sp.exp(log_tie.expr)) - early)
    text = "There the number of undecided units is of order 1, whatever K is."
    page.derive(text, K * sp.sqrt(eps), (K * sp.sqrt(early)).subs, alpha, load)
    page.formula(
        "crossover_load",
        "The load at which the two laws of 1 - q meet",
        alpha,
        load,
        uses=("late_q", "teacher_q"),
        condition="K >> 1. It marks the middle of a smooth cross-over",
        note="The paper places the cross-over at alpha ~ K, where (56) would vanish. (56) ends well before.",
    )
    return load


def _stirling(chance: sp.Expr) -> Law:
    """The logarithm of a ratio of factorials, at large K."""
    logarithm = sp.expand_log(sp.log(chance.rewrite(sp.gamma)), force=True).replace(
        lambda e: isinstance(e, sp.log) and isinstance(e.args[0], sp.gamma),
        lambda e: sp.loggamma(*e.args[0].args),
    )
    return series(logarithm, 1 / K)


def _solved(equation: sp.Expr) -> sp.Expr:
    (load,) = sp.solve(equation, alpha)
    return load
