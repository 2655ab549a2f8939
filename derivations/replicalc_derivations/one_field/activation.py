"""The overlap maps of the built-in activations, and the capacity of the wide tree that follows from a map."""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Chapter, Constant, Formula, Routine, needed
from replicalc_derivations.model import Model
from replicalc_derivations.one_field import assembly
from replicalc_derivations.parts.activations import (
    BUILT_IN,
    closed_form,
    overlap_definitions,
    overlap_routine,
    shown_map,
    slope_at_one,
)
from replicalc_derivations.parts.constraints import SIGN
from replicalc_derivations.parts.energy import Energy
from replicalc_derivations.parts.networks import WideTree
from replicalc_derivations.parts.scenarios import STORAGE
from replicalc_derivations.parts.weights import weights_of
from replicalc_derivations.symbols import Q2, Q2_slope, alpha, in_overlaps


@dataclass(frozen=True)
class Activations:
    """The overlap maps of the built-in activations, as routines."""

    chapter: Chapter


def map_formulas(model: Model, g: sp.Expr, Q: sp.Expr | None, slope: sp.Expr) -> list[Formula]:
    """The overlap map, and the capacity that follows from its ``slope`` at q = 1."""
    page, where, limit = Page(in_overlaps), shown_map(g, Q), "K -> infinity"
    WideTree(g, Q is not None).overlap_map(page)
    value = dict(where)[Q2]
    page.formula(
        "wide_overlap_map",
        "The overlap of the output's field",
        Q2,
        value,
        needed(where, value),
        condition=limit,
    )

    weights = weights_of(model)
    capacity = assembly.capacity_steps(
        page, weights, weights.entropic(Page(), STORAGE), Energy.of(Page(), SIGN, STORAGE)
    )
    page.formula(
        "wide_gardner_capacity",
        "The load at which q reaches 1 in the wide tree",
        alpha,
        capacity.subs(Q2_slope, slope),
        uses=("wide_gardner_entropy",),
        condition=f"{limit}. A replica-symmetric estimate"
        + ("" if slope.is_finite else ", infinite because g jumps"),
    )
    return page.formulas


@cache
def derive(model: Model) -> Activations:
    """The code that lets the built-in activations be solved without SymPy."""
    code: list[Routine | Constant] = []
    for name, g in BUILT_IN.items():
        Q, title = closed_form(g), f"{name.upper()}_INVERSE_SLOPE"
        code.append(overlap_routine(name, f"g = {g}", overlap_definitions(Q)))
        code.append(
            Constant("activations", title, f"1 / Q2'(1) for g = {g}.", sp.Symbol(title), 1 / slope_at_one(Q))
        )
    Q = closed_form(BUILT_IN["sign"])
    formulas = map_formulas(model, BUILT_IN["sign"], Q, slope_at_one(Q))
    return Activations(Chapter("The overlap maps of activations", tuple(formulas), tuple(code)))
