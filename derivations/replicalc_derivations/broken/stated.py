"""The theory of a statement with broken symmetry: its potential with so many steps, and the pieces for any number."""

from dataclasses import dataclass, field, replace

import sympy as sp

from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Definitions
from replicalc_derivations.broken import pieces
from replicalc_derivations.replica.appendix import Theory, of_minimisers
from replicalc_derivations.replica.calculation import Calculation
from replicalc_derivations.replica.statement import Statement

_CHECKS = "tests/broken/test_stated.py"


@dataclass(frozen=True)
class BrokenTheory(Theory):
    """It starts from the ``symmetric`` one. Its ``regimes`` are ``usual``, and perhaps ``frozen`` and ``many``.

    A convex problem has none, since it has a single well.
    """

    symmetric: Theory | None = None
    regimes: dict[str, pieces.Pieces] = field(default_factory=dict)


def broken_theory(own: Calculation, symmetric: Theory, lhs: sp.Expr, is_full: bool) -> BrokenTheory:
    """The calculation of full breaking is that with some steps."""
    value, regimes = own.potential(symmetric.name, lhs), {}
    if not own.is_convex:
        regimes = _regimes(own, value, symmetric)
    *earlier, last = own.page.formulas
    page = Page(own.notation)
    page.assume(
        "Each further step repeats the terms that hold the block size, and a level of each nest."
        + " Full breaking is the limit of infinitely many." * is_full,
        by=f"{_CHECKS}::test_the_pieces_add_up_to_the_derived_potential",
    )
    if "frozen" in regimes:
        page.assume(
            "Where the greatest overlap is the norm, the replicas of a smallest block are one. So the potential is "
            "that with one step less, for the measure to the power m, over m. It is least where that entropy vanishes.",
            by=f"{_CHECKS}::test_frozen_weights_are_the_edge_of_the_derived_potential",
        )
    own.page.formulas = [*earlier, replace(last, steps=(*last.steps, *page.steps))]
    unknowns, senses = own.unknowns(value)
    return BrokenTheory(
        own.explicit(value),
        {each: (own.explicit(low), own.explicit(high)) for each, (low, high) in unknowns.items()},
        senses,
        symmetric.name,
        own.page.chapter("This model with broken replica symmetry"),
        conditions=own.conditions,
        symmetric=symmetric,
        regimes=regimes,
    )


def _regimes(own: Calculation, value: sp.Expr, symmetric: Theory) -> dict[str, pieces.Pieces]:
    def one_step(
        statement: Statement, overlap_map: Definitions = own.overlap_map
    ) -> tuple[Calculation, sp.Expr]:
        one = type(own)(statement, overlap_map, 1)
        return one, one.potential("potential", sp.Symbol("Phi"))

    one, value = (own, value) if own.blocks.steps == 1 else one_step(own.statement)
    regimes = {"usual": pieces.pieces_of(one, value, symmetric.observables)}
    if statement := pieces.frozen(one):
        regimes["frozen"] = pieces.pieces_of(
            *one_step(statement), symmetric.many.observables if symmetric.many else symmetric.observables
        )
    if symmetric.many:
        warm, value = of_minimisers(one, [])
        many = pieces.pieces_of(warm, value, symmetric.many.observables)
        regimes["many"] = replace(many, is_a_count=symmetric.many.is_a_count)
    return regimes
