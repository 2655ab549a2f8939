"""Storage at large K and then large load: (20), (21), (24), (25), (28) and (29), with their next terms.

As q -> 1 the weights' part of G0 diverges like 1/(1-q), and the patterns' part like alpha/(1-Q2). For the
committee 1 - Q2 vanishes more slowly than 1 - q, so the two can balance at any load, however large. For
the perceptron they cannot, and `derive` says so. The entropies follow by putting q back into G0, and the
capacities from a second balance, of the load against ln K.
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.symbolic.balance import Balance, stationary_point
from replicalc.symbolic.boundary_layer import FinitePart
from replicalc.symbolic.nodes import Average
from replicalc.symbolic.page import Page
from replicalc.symbolic.power_log import split_logs
from replicalc.symbolic.records import Chapter, Expansion
from replicalc_derivations.committee.asymptotics import large_k, many_units
from replicalc_derivations.committee.asymptotics.large_k import G0, LargeK
from replicalc_derivations.committee.asymptotics.many_units import CHECKS
from replicalc_derivations.committee.laws import (
    ASYMPTOTIC,
    FURTHER_ORDERS,
    Law,
    across_layer,
    as_integrals,
    at_root,
    balance,
    new_page,
    series,
    through,
    vanishing_load,
)
from replicalc_derivations.committee.representations.count import N_R
from replicalc_derivations.committee.representations.dominant import N_D
from replicalc_derivations.model import Model
from replicalc_derivations.symbols import Q2, K, alpha, eps, log_K, one_minus_Q2, q, u

TERMS = 4
C0 = sp.Symbol("C0", real=True)
REGIME = "1 << alpha^2 << K"
SERIES_REGIME = f"{REGIME}. {ASYMPTOTIC}"

_Constant = tuple[sp.Symbol, FinitePart]


@dataclass(frozen=True)
class LargeLoad:
    """The root 1 - q against alpha, and the laws that follow from it. Entropies and capacities hold log_K."""

    saddle: Balance
    one_minus_q: Law
    one_minus_Q2: Law
    count_entropy: Law
    dominant_entropy: Law
    count_capacity: Law
    dominant_capacity: Law
    chapter: Chapter


@cache
def derive(model: Model) -> LargeLoad:
    """Balance 1 - q against alpha, and then alpha against ln K.

    Raises
    ------
    DerivationError
        If q reaches 1 at a finite load, as in the perceptron.
    """
    wide, units = large_k.derive(model), many_units.derive(model)
    energy = through(wide.overlap_map, wide.gardner_free_energy)
    vote_gap = through(wide.overlap_map, one_minus_Q2)
    constant = (C0, FinitePart(wide.log_chance, u))
    page = new_page(constant)

    saddle = _saddle(page, wide, energy, constant)
    overlap, vote_overlap = _overlaps(page, saddle, vote_gap, constant)
    code = [
        overlap.expansion("storage_one_minus_q", f"1 - q for {REGIME}: (24) and its next terms."),
        vote_overlap.expansion("storage_one_minus_Q2", f"1 - Q2 for {REGIME}: (25) and its next terms."),
    ]
    entropies, capacities = [], []
    for kind, offset in ((_COUNT, units.count_offset), (_DOMINANT, units.dominant_offset)):
        entropy = split_logs(offset).subs(sp.log(K), log_K) + energy
        entropies.append(kind.entropy(page, saddle, entropy, constant))
        capacities.append(kind.capacity(page, saddle, entropy, constant))
        code += kind.code(entropies[-1], capacities[-1])

    chapter = page.chapter("Storage at large load", code)
    return LargeLoad(
        saddle, overlap, vote_overlap, entropies[0], entropies[1], capacities[0], capacities[1], chapter
    )


def _saddle(page: Page, wide: LargeK, energy: sp.Expr, constant: _Constant) -> Balance:
    """The root for 1 - q, and (24)."""
    page.assume(
        "The order of limits: K grows first, and then alpha. The solutions crowd together, so q and Q2 tend to 1.",
        by=f"{CHECKS}::test_overlaps_follow_their_laws_in_alpha",
    )
    page.define(
        "As Q2 -> 1 the argument of H is large, except in a thin layer around y = 0. Across the layer ln H grows "
        "without bound, so take off the terms of its Gaussian tail. What is left has an integral. Call it C0.",
        constant[0],
        as_integrals(constant[1]),
    )
    (average,) = wide.gardner_free_energy.atoms(Average)
    across_layer(
        page,
        "The layer gives the term in C0. The others come from the Gaussian tail of H.",
        average.subs(Q2, 1 - one_minus_Q2),
        one_minus_Q2,
        3,
    )
    page.derive(
        "Expand the overlap of the votes at q = 1.",
        one_minus_Q2,
        lambda: series(wide.overlap_map.complement, eps, 2),
    )
    page.derive("Put both into Gardner's volume G0.", G0, series, energy, eps, 4)
    saddle = balance(
        page, "Its derivative in ln(1-q) must vanish as alpha grows.", stationary_point, energy, eps, alpha
    )
    page.derive("Solve for 1 - q.", eps, at_root, saddle, eps).complement().publish(
        page,
        "storage_q",
        "The overlap at large load",
        q,
        equation=24,
        uses=("G0",),
        condition=REGIME,
        note="It holds as r -> 0 too, since q enters N_R through G0 alone: see count_entropy_large_K.",
    )
    return saddle


def _overlaps(page: Page, saddle: Balance, vote_gap: sp.Expr, constant: _Constant) -> tuple[Law, Law]:
    """(25), and the series of 1 - q and 1 - Q2."""
    text = "Newton's method, in the arithmetic of series, gives the further orders."
    overlap = page.derive(text, eps, at_root, saddle, eps, TERMS, *constant)
    title = "1 - q at large load, to higher order"
    overlap.publish(page, "storage_one_minus_q", title, eps, uses=("storage_q",), condition=SERIES_REGIME)

    leading = page.derive("Put q into the overlap of the votes.", one_minus_Q2, at_root, saddle, vote_gap)
    title, uses = "The overlap of the votes at large load", ("storage_q", "arcsine_law")
    leading.complement().publish(page, "storage_Q2", title, Q2, equation=25, uses=uses, condition=REGIME)

    text = "Put the series of 1 - q into the overlap of the votes."
    vote_overlap = page.derive(text, one_minus_Q2, at_root, saddle, vote_gap, TERMS, *constant)
    title, uses = "1 - Q2 at large load, to higher order", ("storage_one_minus_q", "storage_Q2")
    vote_overlap.publish(
        page, "storage_one_minus_Q2", title, one_minus_Q2, uses=uses, condition=SERIES_REGIME
    )
    return overlap, vote_overlap


def _entropy_at(saddle: Balance, entropy: sp.Expr, terms: int, *constant: sp.Expr) -> Law:
    """The series of an entropy in alpha, with ln K as a part of its first term."""
    rest, growing = entropy.as_independent(log_K, as_Add=True)
    return at_root(saddle, rest, terms, *constant).plus(growing)


@dataclass(frozen=True)
class _Entropy:
    """One of the two entropies, and the load at which it vanishes."""

    name: str
    symbol: sp.Symbol
    equation: int
    load: sp.Symbol
    load_equation: int

    def entropy(self, page: Page, saddle: Balance, entropy: sp.Expr, constant: _Constant) -> Law:
        name, title = f"{self.name}_entropy", f"{self.symbol} at large load"
        text = "Put q into G0, and keep the leading terms in K and in alpha."
        page.derive(text, self.symbol, _entropy_at, saddle, entropy, 1).publish(
            page,
            f"{name}_leading",
            title,
            self.symbol,
            equation=self.equation,
            uses=(f"{name}_large_K", "storage_q"),
            condition=REGIME,
            note=f"The paper gives the remainder as O(ln alpha). It is O(alpha ln alpha): see {name}.",
        )
        text = "Put the series of 1 - q into G0."
        law = page.derive(text, self.symbol, _entropy_at, saddle, entropy, TERMS, *constant)
        uses = (f"{name}_leading", "storage_one_minus_q")
        law.publish(page, name, f"{title}, to higher order", self.symbol, uses=uses, condition=SERIES_REGIME)
        return law

    def capacity(self, page: Page, saddle: Balance, entropy: sp.Expr, constant: _Constant) -> Law:
        name, title = f"{self.name}_capacity", f"The load at which {self.symbol} vanishes"
        estimate = (
            "ln K >> 1. A replica-symmetric estimate at an unstable saddle point, not a proven capacity"
        )
        crossing = balance(page, f"{self.symbol} must vanish as ln K grows.", saddle.root, entropy, log_K)
        page.derive("Solve for alpha.", self.load, at_root, crossing, alpha).publish(
            page,
            f"{name}_leading",
            title,
            self.load,
            equation=self.load_equation,
            uses=(f"{self.name}_entropy_leading",),
            condition=estimate,
            note="It holds as a limit. The corrections fall so slowly that it is far too high at any real K.",
        )
        law = page.derive(
            FURTHER_ORDERS, self.load, vanishing_load, entropy, saddle.root, crossing, TERMS, *constant
        )
        uses, condition = (f"{name}_leading", f"{self.name}_entropy"), f"{estimate}. {ASYMPTOTIC}"
        law.publish(page, name, f"{title}, to higher order", self.load, uses=uses, condition=condition)
        return law

    def code(self, entropy: Law, capacity: Law) -> tuple[Expansion, ...]:
        return (
            entropy.expansion(
                f"{self.name}_entropy", f"{self.symbol} for {REGIME}: ({self.equation}) and its next terms."
            ),
            capacity.expansion(
                f"{self.name}_capacity",
                f"The load at which {self.symbol} vanishes, for large ln K: ({self.load_equation}) and its "
                "next terms.",
            ),
        )


_COUNT = _Entropy("count", N_R, 20, sp.Symbol("alpha_R"), 21)
_DOMINANT = _Entropy("dominant", N_D, 28, sp.Symbol("alpha_D"), 29)
