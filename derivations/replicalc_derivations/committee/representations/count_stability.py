"""The replicons as r -> 0: (34) to (50).

The kernel becomes B, so the derivatives of the trace follow by differentiating B. The paper's N1 to N4 are
those derivatives, divided by powers of -mu.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import sympy as sp

from replicalc.symbolic.algebra import far_tail, require_zero
from replicalc.symbolic.gaussian import normal_form
from replicalc.symbolic.nodes import FieldAverage, Trace
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Chapter, Definitions, needed
from replicalc_derivations.committee.representations import count, count_saddle, stability
from replicalc_derivations.committee.representations.count import B, B_oppose, Count, as_r_vanishes, in_x
from replicalc_derivations.committee.representations.free_energy import VOTED_FIELD
from replicalc_derivations.committee.representations.marked_units import DERIVATIVES, differentiated
from replicalc_derivations.committee.representations.stability import Mode, as_square, replicon
from replicalc_derivations.model import Model
from replicalc_derivations.symbols import (
    D_1,
    D_2,
    D_11,
    D_12,
    D,
    K,
    X,
    alpha,
    eps,
    h,
    mu,
    q,
    r,
    tau,
    u,
    x,
)

N1, N2, N3, N4, N5 = sp.symbols("N1:6", real=True)
Y, _B_1, _B_2 = sp.symbols("Y B_1 B_2", cls=sp.Function)  # B_1 and B_2 are derivatives of B in h
_TRACE = Trace(B(tau * x))

# The paper's normalisations. Y is the slope of B over the first; N1 to N4 are these multiples of derivatives of D.
_Y_SCALE = -mu * sp.sqrt(eps) / X
_NORMALISED = {N1: -D_11 / mu, N2: -D_1 / mu, N3: D_12 / mu**2, N4: D_1 * D_2 / mu**2}

_MISSING_VOTE = "The print lacks the factor tau_i that comes with each Y_i."
_NOTES = {
    34: "The printed (1-q)^2 r^2 / K is the limit of this at large mu.",
    35: "The print has a minus sign between the two terms.",
    39: "In the print the second term lacks the factor tau_1 x_1, and its exponent has a mu too many.",
    40: _MISSING_VOTE,
    41: _MISSING_VOTE,
    43: _MISSING_VOTE,
    44: "In the print the last exponent has a mu too many.",
    50: "The printed -1/(2 K^2) does not follow from (46) to (49); it is the large-K value at r = 1.",
}


@dataclass(frozen=True)
class CountStability:
    """K^2 Delta of the mode 122 at a saddle point with mu > 0."""

    replicon_122: sp.Expr
    chapter: Chapter


@dataclass
class _Sheet:
    """A page, and the abbreviations that its formulas have brought so far."""

    page: Page
    where: Definitions

    def publish(
        self, lhs: sp.Expr, number: int, title: str, expr: sp.Expr, *uses: str, **details: str
    ) -> None:
        name = details.pop("name", lhs.name)
        where = needed(self.where, expr)
        note = _NOTES.get(number, "")
        self.page.formula(name, title, lhs, expr, where, equation=number, uses=uses, note=note, **details)

    def abbreviate(self, lhs: sp.Expr, number: int, title: str, expr: sp.Expr, *uses: str) -> None:
        self.publish(lhs, number, title, expr, *uses)
        self.where = (*self.where, (lhs, expr))

    def eigenvalue(
        self, name: str, number: int, title: str, text: str, *work: Any, uses: str = ""
    ) -> sp.Expr:
        """Derive an eigenvalue by the operation and arguments in ``work``, and publish it."""
        lhs = sp.Symbol(name)
        expr = self.page.derive(text, lhs, *work)
        self.publish(lhs, number, title, expr, f"replicon_{name[-3:]}", *uses.split(), condition=_CONDITION)
        return expr


_CONDITION = "r -> 0 with mu > 0"
_LEADING_ORDER = "Put 1 - q* = r / mu, and keep the leading order in r."
_WITHIN, _BETWEEN = "The energetic eigenvalue within one unit", "The energetic eigenvalue between two units"


@cache
def derive(model: Model) -> CountStability:
    """The eigenvalues at leading order in r, and the proof that the mode 122 is marginal."""
    limit, modes = count.derive(model), stability.derive(model)
    sheet = _Sheet(Page(in_x), (*limit.where, (B(x), limit.B), (D, _TRACE)))
    _trace_derivatives(sheet, limit)
    _mode_011(sheet, model, modes.mode_011)
    marginal = _mode_122(sheet, model, modes.mode_122)
    sheet.page.formulas.sort(key=lambda formula: formula.equation or 0)
    return CountStability(marginal, sheet.page.chapter("Stability as r -> 0"))


def _trace_derivatives(sheet: _Sheet, limit: Count) -> None:
    """Y and N1 to N4."""
    page = sheet.page
    page.define(
        "The paper measures the slope of B in h = sqrt(q) x by a function Y.", _B_1(x), _Y_SCALE * Y(x)
    )
    pull = page.derive("Differentiate B, and solve for Y.", Y(x), _pull, limit)
    sheet.abbreviate(Y(x), 44, "The slope of the kernel B. The paper's Y_i is Y(tau_i x_i)", pull, "B")

    slopes = {_B_1: sp.Lambda(x, _Y_SCALE * Y(x)), _B_2: sp.Lambda(x, -mu * in_x(_over_minus_mu(limit, 2)))}
    for (name, meaning), number in zip(_NORMALISED.items(), (39, 40, 41, 43), strict=True):
        page.define("The paper's name for this derivative of the trace in the fields h_l.", name, meaning)
        text = (
            "Differentiate B twice at unit 1."
            if name == N1
            else "A derivative replaces one unit's B by its slope."
        )
        traces = page.derive(text, name, _in_traces, meaning, slopes)
        uses = ("count_trace",) if name == N1 else ("count_trace", "Y")
        sheet.abbreviate(name, number, "A derivative of the trace", traces, *uses)


def _over_minus_mu(limit: Count, order: int) -> sp.Expr:
    """The derivative of B in h, over -mu."""
    return normal_form(limit.B.diff(h, order).subs(X, limit.X) / -mu).subs(limit.X, X)


def _pull(limit: Count) -> sp.Expr:
    return sp.expand_mul(_over_minus_mu(limit, 1) * (-mu / _Y_SCALE), deep=False)


def _in_traces(product: sp.Expr, slopes: Mapping[sp.Function, sp.Lambda]) -> sp.Expr:
    """A multiple of a product of derivatives of D, as traces. Each marked unit takes one factor -1/mu of it."""
    in_h = Trace(B(VOTED_FIELD))  # the paper's B takes x, not h: q = 1 below only renames the argument
    for name in product.free_symbols & DERIVATIVES.keys():
        units = DERIVATIVES[name]
        factors = differentiated(in_h, units, {B: _B_1, _B_1: _B_2}).subs(q, 1).args
        for function, slope in slopes.items():
            factors = [each.replace(function, slope).subs(tau**2, 1) for each in factors]
        marked = [each / -mu if unit in units else each for unit, each in enumerate(factors)]
        product = product.subs(name, (-mu) ** len(set(units)) * Trace(*marked))
    return product


def _leading(model: Model, expr: sp.Expr, power: int) -> sp.Expr:
    """The leading term of an expression of order r to this power."""
    return r**power * as_r_vanishes(model, expr / r**power)


def _mode_011(sheet: _Sheet, model: Model, mode: Mode) -> None:
    title = "The conjugate eigenvalue of the mode 011"
    sheet.eigenvalue("Lambda_hat_011", 34, title, _LEADING_ORDER, lambda: _leading(model, mode.conjugate, 2))
    text = "Write the derivatives of the trace as {} and {}, and average."
    within, between = f"{_WITHIN}, mode 011", f"{_BETWEEN}, mode 011"
    sheet.eigenvalue(
        "Lambda_011", 35, within, text.format(N1, N2), lambda: _in_N(mode.same_unit, 2), uses="N1 N2"
    )
    sheet.eigenvalue(
        "Lambda_bar_011", 36, between, text.format(N3, N4), lambda: _in_N(mode.two_units, 4), uses="N3 N4"
    )


def _in_N(energetic: sp.Expr, power: int) -> sp.Expr:
    """alpha times the mean of a square, in N1 to N4, with this power of mu in front."""
    for name in (N1, N3, N4, N2):  # the product D_1 D_2 before D_1 alone
        scale, derivative = _NORMALISED[name].as_independent(*DERIVATIVES, as_Add=False)
        energetic = energetic.subs(derivative, name / scale)
    return alpha * mu**power / r**2 * FieldAverage(as_square(energetic * r**2 / mu**power))


def _mode_122(sheet: _Sheet, model: Model, mode: Mode) -> sp.Expr:
    """Returns K^2 Delta."""
    page = sheet.page
    opposing = page.define(
        "The paper's name for the terms of the trace in which unit 1 has only the second term of B.",
        N5,
        Trace(B(tau * x), B_oppose(tau * x)),
    )
    explicit = sp.Lambda(x, in_x(count.derive(model).opposing))
    opposing = page.derive("Put that term in.", N5, _written_out, opposing, explicit)
    title = "The part of the trace in which unit 1's field opposes its vote"
    sheet.abbreviate(N5, 49, title, opposing, "count_trace")

    title = "The conjugate eigenvalue of the mode 122"
    conjugate = sheet.eigenvalue(
        "Lambda_hat_122", 46, title, _LEADING_ORDER, lambda: _leading(model, mode.conjugate, 2)
    )
    text = (
        "R(u) (R(u) - u) tends to 1 where a block's field opposes its vote, and to 0 elsewhere. So the mean of its "
        "square is the chance of that side, N5 / D."
    )
    work = (lambda: _on_opposing_side(model, mode.same_unit),)
    within = sheet.eigenvalue("Lambda_122", 47, f"{_WITHIN}, mode 122", text, *work, uses="N5")
    text = "This part vanishes at every r, and so in the limit."
    between = sheet.eigenvalue(
        "Lambda_bar_122", 48, f"{_BETWEEN}, mode 122", text, lambda: _leading(model, mode.two_units, -2)
    )

    scaled = K**2 * sp.Symbol("Delta_122")
    result = page.derive("Put the three into (33).", scaled, replicon, conjugate, within + (K - 1) * between)
    at_saddle = {FieldAverage(N5 / D): count_saddle.derive(model).opposed_side / (alpha * K)}
    marginal = page.derive(
        "The saddle-point equation for mu fixes this very average.", scaled, result.subs, at_saddle
    )
    uses = ("Lambda_hat_122", "Lambda_122", "Lambda_bar_122", "count_saddle_mu")
    title, lhs = "The mode 122 is exactly marginal as r -> 0", scaled / K**2
    sheet.publish(lhs, 50, title, marginal / K**2, *uses, name="marginal_122", condition=_CONDITION)
    return marginal


def _written_out(trace: Trace, opposing: sp.Lambda) -> Trace:
    return trace.replace(B_oppose, opposing).subs(tau**2, 1)


def _on_opposing_side(model: Model, observable: sp.Expr) -> sp.Expr:
    """alpha times the mean of a function of u that levels off at large u, and vanishes on the other side."""
    level = _leading(model, far_tail(observable), -2)
    require_zero(level.diff(u), "the observable levels off")
    return alpha * level * FieldAverage(N5 / D)
