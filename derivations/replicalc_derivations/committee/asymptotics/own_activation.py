"""The theory of the infinitely wide tree for an activation of the user's.

Nothing is derived anew: the formulas of `wide` hold for any overlap map, and take this activation's. At large
load only the first term of 1 - Q2 at q = 1 matters, and `learning_curve` turns that into the learning curve.
"""

from dataclasses import replace

import sympy as sp

from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Chapter, Constant, Formula, Routine, needed
from replicalc_derivations.committee.asymptotics import learning_curve, many_units
from replicalc_derivations.committee.representations.teacher import S_G
from replicalc_derivations.model import Model
from replicalc_derivations.one_field import wide
from replicalc_derivations.one_field.activation import map_formulas
from replicalc_derivations.parts.activations import first_term_at_jump, shown_map
from replicalc_derivations.symbols import Q2, Gamma, alpha, in_overlaps, q

C_Q = sp.Symbol("C_Q", positive=True)  # the coefficient of the first term of 1 - Q2 at q = 1


def chapter_for(model: Model, g: sp.Expr, Q: sp.Expr | None, slope_at_one: sp.Expr) -> Chapter:
    """The formulas for the activation ``g``, and the code of their laws at large load.

    ``Q`` is the closed form of the overlap map, if there is one. ``slope_at_one`` is its derivative at q = 1.
    """
    where = shown_map(g, Q)
    overlap_map, capacity = map_formulas(model, g, Q, slope_at_one)
    general = (replace(each, where=needed(where, each.expr)) for each in wide.derive(model).chapter.formulas)
    formulas = [overlap_map, capacity, *general]

    code: list[Routine | Constant] = []
    if slope_at_one.is_finite or Q is not None:
        power, size = (1, slope_at_one) if slope_at_one.is_finite else first_term_at_jump(Q)
        laws, code = _learning_laws(model, power, size)
        formulas += laws
    return Chapter("The infinitely wide tree with this activation", tuple(formulas), tuple(code))


def _learning_laws(
    model: Model, power: sp.Expr, size: sp.Expr
) -> tuple[list[Formula], list[Routine | Constant]]:
    """The leading laws of the learning curve, where 1 - Q2 starts as ``size (1-q)^power``."""
    laws = learning_curve.laws_of(1 - C_Q * (1 - q) ** power, 1, model)
    published = (
        ("teacher_one_minus_q", "1 - q", 1 - q, "one_minus_q", "wide_teacher_load"),
        ("bayes_entropy_leading", "S_G", S_G, "bayes_entropy", "wide_bayes_entropy"),
        (
            "gibbs_error_leading",
            "The Gibbs error",
            sp.Symbol("gibbs_error"),
            "gibbs_error",
            "wide_gibbs_error",
        ),
        (
            "bayes_error_leading",
            "The Bayes error",
            sp.Symbol("bayes_error"),
            "bayes_error",
            "wide_bayes_error",
        ),
    )
    code: list[Routine | Constant] = [
        each
        for each in many_units.derive(model).chapter.code
        if isinstance(each, Constant) and each.symbol == Gamma
    ]
    page = Page(in_overlaps)
    for name, label, lhs, field, source in published:
        law = getattr(laws, field)
        title, where = f"{label} with a teacher, at large load", needed(((C_Q, size),), law.leading)
        page.define(
            "Near q = 1 only the first term of the overlap map counts.", 1 - Q2, C_Q * (1 - q) ** power
        )
        page.derive(
            "Balance the two parts of S_G, as for sign units, and put q in.",
            lhs,
            lambda each: getattr(laws, each).leading,
            field,
        )
        page.formula(
            name, title, lhs, law.leading, where, uses=(source,), condition="K -> infinity, then alpha >> 1"
        )
        function = f"{name.removesuffix('_leading')}_leading"
        code.append(Routine("activation", function, f"{title}.", (alpha,), law.leading, where))
    return page.formulas, code
