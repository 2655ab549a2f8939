"""Large K: the sum of the votes becomes Gaussian. (12) to (19).

The trace is the product of the A(x_l) and of the chance P of the right output. A majority of many
independent votes acts like one more sign unit, whose field has the overlap Q2 between blocks. So the
committee has the energy of a perceptron, with Q2(q) in place of q.
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.symbolic.algebra import require_zero, with_logs_of_tails
from replicalc.symbolic.gaussian import gaussian_average
from replicalc.symbolic.nodes import Average, FieldAverage
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Chapter, Definitions
from replicalc_derivations.committee.representations import count, dominant
from replicalc_derivations.committee.representations.count import MINIMUM_NOTE, A, B, Count, G, in_x
from replicalc_derivations.committee.representations.free_energy import P
from replicalc_derivations.model import Model
from replicalc_derivations.parts.networks import Majorities, OverlapMap, tau_bar
from replicalc_derivations.symbols import (
    Q2,
    D,
    K,
    alpha,
    h,
    mu,
    one_minus_Q2,
    q,
    tau,
    u,
    x,
    y,
)

Q1, G0 = sp.Symbol("Q1", real=True), sp.Symbol("G0")
CENTRAL_LIMIT = "tests/derivations/test_large_k.py::test_central_limit_error_falls_like_one_over_K"


@dataclass(frozen=True)
class LargeK:
    """At large K, ``E ln P = E log_chance(u)`` with ``u = argument``, for a standard normal y.

    `count_free_energy` is (18) with Q2 and X left as symbols;
    its Q2 is ``E mean_vote^2``, which tends to `overlap_map` as mu -> infinity.
    """

    log_chance: sp.Expr  # in u
    argument: sp.Expr  # in y, Q2 and one_minus_Q2
    overlap_map: OverlapMap
    count_free_energy: sp.Expr
    gardner_free_energy: sp.Expr  # in q, eps, Q2 and one_minus_Q2
    chapter: Chapter


def _average(integrand: sp.Expr, argument: sp.Expr) -> sp.Expr:
    constant, varying = integrand.as_independent(u, as_Add=False)
    return constant * Average(varying.xreplace({u: argument}), y)


@cache
def derive(model: Model) -> LargeK:
    """The central-limit form of the trace, G, and the arcsine law."""
    limit, gardner, page = count.derive(model), dominant.derive(model), Page(in_x)
    where = (*limit.where, (A(x), limit.A), (B(x), limit.B))
    mean_vote, sums = _moments_of_votes(page, where)
    _trace(page, (*where, *sums))
    log_chance, argument = _mean_log_chance(page)
    energy = alpha * _average(log_chance, argument)
    count_free_energy = _count_free_energy(page, limit, energy, (*where, (Q2, Average(mean_vote**2, x))))

    require_zero(limit.agreeing - gardner.kernel, "B tends to the kernel of r = 1")
    overlap_map = _arcsine_law(page, model.majority_layers)
    gardner_free_energy = _gardner_free_energy(page, gardner.entropic, overlap_map)

    chapter = page.chapter("Large K")
    return LargeK(log_chance, argument, overlap_map, count_free_energy, gardner_free_energy, chapter)


def _cumulant(order: int, weight: sp.Expr, total: sp.Expr) -> sp.Expr:
    """Of a vote that is tau with the chance ``weight / total``, where the two weights add up to ``total``."""
    source, norm = sp.Dummy(), sp.Dummy()
    generating = sp.Add(*(weight.subs(tau, vote) * sp.exp(source * vote) for vote in (1, -1)))
    cumulant = sp.log(generating).diff(source, order).subs(source, 0)
    return cumulant.subs(generating.subs(source, 0), norm).subs(norm, total)


def _mean_vote(weight: sp.Expr, total: sp.Expr) -> sp.Expr:
    return sp.factor(_cumulant(1, weight, total))


def _over_units(operation: type, term: sp.Expr, scale: sp.Expr = sp.S.One) -> sp.Expr:
    """The sum or the product of a function of x over the units' fields, divided by ``scale``."""
    unit = sp.Symbol("l", integer=True)
    return operation(term.subs(x, sp.IndexedBase("x")[unit]), (unit, 1, K)) / scale


def _moments_of_votes(page: Page, where: Definitions) -> tuple[sp.Expr, Definitions]:
    """(13) and (14). Returns one unit's mean vote, and the meanings of Q1 and Q2."""
    note = "The paper prints B(x) + B(-x) in the numerator; that is A(x), and would make Q2 = 1."
    mean_vote = page.derive(
        "Divide each factor of the trace by A. What is left is the chance of the required output, if unit l votes tau "
        "with the chance B(tau x_l) / A(x_l), independently of the others. Take the mean of one such vote.",
        tau_bar(x),
        _mean_vote,
        B(tau * x),
        A(x),
    )
    text = "Means add. Q1 is that of the sum of the votes, over sqrt K."
    mean = page.derive(text, Q1, _over_units, sp.Sum, mean_vote, sp.sqrt(K))
    title = "The mean of the sum of the votes, over sqrt K"
    page.formula("Q1", title, Q1, mean, where, equation=13, uses=("A",), note=note)

    variance = page.derive(
        "Take the variance of one vote.", sp.Function("v_tau")(x), _cumulant, 2, B(tau * x), A(x)
    )
    text = "Variances add too. That of the sum of the votes, over sqrt K, is called 1 - Q2."
    square = page.derive(text, Q2, _over_units, sp.Sum, sp.factor(1 - variance), K)
    title = "The mean square of the units' mean votes"
    page.formula("Q2", title, Q2, square, where, equation=14, uses=("Q1",), note=note)
    return mean_vote, ((Q1, mean), (Q2, square))


def _chance_of_output(page: Page) -> sp.Expr:
    normal = sp.Symbol("y_Sigma", real=True)
    total = page.assume(
        "For large K the sum of the votes, over sqrt K, is Gaussian, with the mean Q1 and the variance 1 - Q2. The "
        "error is of order 1/K.",
        sp.Symbol("Sigma"),
        Q1 + sp.sqrt(one_minus_Q2) * normal,
        by=CENTRAL_LIMIT,
    )
    text = "The output is right if this sum is positive. Average over the standard normal y_Sigma."
    return page.derive(text, P, gaussian_average, sp.Heaviside(total), normal)


def _trace(page: Page, where: Definitions) -> None:
    page.formula(
        "large_K_trace",
        "The weight of one pattern at large K",
        D,
        _chance_of_output(page) * _over_units(sp.Product, A(x)),
        where,
        equation=12,
        uses=("count_trace", "Q2"),
        condition="K >> 1",
        note="The paper has +Q1; the sign is harmless, as Q1 is symmetric.",
    )


def _mean_log_chance(page: Page) -> tuple[sp.Expr, sp.Expr]:
    """ln P as a function of u, and u as a function of a standard normal y."""
    mean = page.assume(
        "Over the K fields, Q2 tends to its mean, and Q1 to a Gaussian of variance Q2. From here on, y is the standard "
        "normal behind it.",
        Q1,
        -sp.sqrt(Q2) * y,
        by=CENTRAL_LIMIT,
    )
    chance = _chance_of_output(Page()).subs(Q1, mean)
    log_chance = with_logs_of_tails(chance.func(u))
    page.derive("Average ln P over it.", FieldAverage(sp.log(P)), _average, log_chance, chance.args[0])
    return log_chance, chance.args[0]


def _count_free_energy(page: Page, limit: Count, energy: sp.Expr, where: Definitions) -> sp.Expr:
    own_terms = page.derive(
        "The logarithm of the product of the A(x_l) is a sum, and its K terms have the same mean.",
        FieldAverage(sp.log(_over_units(sp.Product, A(x)))),
        lambda: _mean_over_units(sp.log(limit.A.subs(h, sp.sqrt(q) * x))),
    )
    free = limit.entropic + energy + alpha * own_terms
    page.formula(
        "G",
        "The free energy as r -> 0 at large K. Its minimum is N_R",
        G(q, mu),
        free,
        where,
        equation=18,
        uses=("count_free_energy", "large_K_trace"),
        condition="K >> 1; the error is of order 1/K",
        note=MINIMUM_NOTE,
        remainder=1 / K,
    )
    return free


def _mean_over_units(term: sp.Expr) -> sp.Expr:
    return sp.summation(Average(term, x), (sp.Dummy(integer=True), 1, K))


def _arcsine_law(page: Page, layers: int) -> OverlapMap:
    overlap_map = Majorities(layers).overlap_map(page)
    if layers != 1:
        page.define(f"This model has {layers} such layers of votes in place of one.", Q2, overlap_map.value)
    page.formula(
        "arcsine_law",
        "The overlap of the votes",
        Q2,
        overlap_map.value,
        equation=19,
        uses=("gardner_entropy",),
        condition="r = 1, or r -> 0 with mu >> 1/(1-q)",
    )
    return overlap_map


def _gardner_free_energy(page: Page, entropic: sp.Expr, overlap_map: OverlapMap) -> sp.Expr:
    page.define(
        "At r = 1 the kernels of a unit's two votes sum to 1. So the trace D is the chance P of the required output, "
        "if the units vote independently, with the means tau_bar(x_l). (The sign of each x_l does not matter.) "
        "The sum of the votes, over sqrt K, then has this "
        "mean. A vote has the variance 1 - tau_bar^2, so for large K the sum has the variance 1 - Q2.",
        Q1,
        _over_units(sp.Sum, tau_bar(x), sp.sqrt(K)),
    )
    _chance_of_output(page)
    free = page.define(
        "Put this into Gardner's volume, ln(V_G) / N, and call the result G0. It is "
        "that of a perceptron, with Q2 in place of q in the patterns' part.",
        G0,
        entropic + alpha * _average(*_mean_log_chance(page)),
    )
    page.formula(
        "G0",
        "Gardner's volume at large K, G0",
        G0,
        free,
        ((Q2, overlap_map.value),),
        uses=("gardner_entropy", "arcsine_law"),
        condition="K >> 1; q makes it stationary",
        remainder=1 / K,
    )
    return free
