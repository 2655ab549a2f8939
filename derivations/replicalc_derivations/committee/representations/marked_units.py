"""Derivatives of ln D at one or two marked units, and how to write them as the paper's traces.

The trace (6) weights a marked unit by ``vote_chance(u)^r``, with ``u = (tau h + y sqrt(q*-q)) / sqrt(1-q*)``.
Every derivative of ln D is therefore a bracket: a mean under that weight.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import sympy as sp
from sympy.core.function import AppliedUndef

from replicalc.symbolic.algebra import solve_linear, with_hazard_excess
from replicalc.symbolic.brackets import ARGUMENTS, VOTES, Bracket, as_means, bracket, bracket_derivative
from replicalc.symbolic.nodes import Average, Trace
from replicalc.symbolic.page import Mean, Page
from replicalc.symbolic.records import Definitions
from replicalc_derivations.committee.representations.free_energy import VOTED_FIELD, FreeEnergy, b
from replicalc_derivations.symbols import D_1, D_2, D_11, D_12, D, h, in_overlaps, q, r, tau, u, x, y

b_1, b_2 = sp.symbols("b_1 b_2", cls=sp.Function)  # the derivatives of the kernel b
argument = sp.Function("u")
TRACE = Trace(b(VOTED_FIELD))

# Each derivative of D, and the units in whose fields it is taken.
DERIVATIVES = {D_1: (1,), D_2: (2,), D_11: (1, 1), D_12: (1, 2)}


def differentiated(trace: Trace, units: Sequence[int], slopes: Mapping[sp.Function, sp.Function]) -> Trace:
    """The derivative of a trace in the fields h = sqrt(q) x of these units.

    ``slopes`` gives the derivative of each function that its factors hold.
    """
    factors = [trace.factor_of(unit) for unit in range(1, max(units) + 1)]
    for unit in units:
        (call,) = factors[unit - 1].atoms(AppliedUndef)
        inner = call.args[0].diff(x) / sp.sqrt(q)
        factors[unit - 1] = (factors[unit - 1].diff(call) * inner * slopes[call.func](*call.args)).subs(
            tau**2, 1
        )
    return Trace(trace.args[0], *factors)


def as_on_paper(expr: sp.Expr) -> sp.Expr:
    """The notation of a page that holds brackets."""
    return in_overlaps(as_means(expr))


@dataclass(frozen=True)
class MarkedUnits:
    """The calculus of brackets for one free energy. Units count from 1."""

    theory: FreeEnergy

    @property
    def log_weight(self) -> sp.Expr:
        return sp.Add(*(r * self.theory.log_vote_chance.subs(u, each) for each in ARGUMENTS))

    def in_field(self, expr: sp.Expr, unit: int) -> sp.Expr:
        """The derivative, in a unit's field h, of what stands inside a bracket."""
        return VOTES[unit - 1] * self.theory.argument.diff(h) * expr.diff(ARGUMENTS[unit - 1])

    def log_trace_derivative(self, *units: int) -> sp.Expr:
        """The derivative of ln D in the fields of these units."""
        result = bracket(self.in_field(self.log_weight, units[0]))
        for unit in units[1:]:
            result = bracket_derivative(result, partial(self.in_field, unit=unit), self.log_weight)
        return result

    def trace_ratio(self, *units: int) -> sp.Expr:
        """The derivative of D in the fields of these units, over D."""
        inside = sp.S.One
        for unit in units:
            inside = self.in_field(inside, unit) + inside * self.in_field(self.log_weight, unit)
        return bracket(inside)

    def in_trace_derivatives(self, expr: sp.Expr) -> sp.Expr:
        """``expr`` with brackets eliminated in favour of D_1, D_2, D_11 and D_12."""
        for name, units in DERIVATIVES.items():
            ratio = self.trace_ratio(*units)
            eliminated = max(ratio.atoms(Bracket), key=sp.default_sort_key)
            expr = expr.xreplace({eliminated: solve_linear(ratio - name / D, eliminated)})
        return sp.factor(expr)

    def mean(self, observable: sp.Expr) -> sp.Expr:
        """The bracket of a function of unit 1's u, as a ratio of traces."""
        weighted = (self.theory.vote_chance**r * observable).xreplace({u: argument(VOTED_FIELD, y)})
        return Trace(b(VOTED_FIELD), Average(weighted, y)) / D

    def introduce(self, page: Page) -> None:
        """Define the brackets and the derivatives of D for the reader."""
        f = sp.Function("f")
        page.define(
            "Divided by D, the terms of the trace are chances of the votes tau_l and of the thresholds u_l, at fixed "
            "x_l. Angle brackets are the mean under these chances. D_1, D_11 and D_12 are the derivatives of D in "
            "h_1 = sqrt(q) x_1, twice in h_1, and in h_1 and h_2. R(u) is minus the slope of ln H(u).",
            Mean(f(ARGUMENTS[0])),
            self.mean(f(u)),
        )

    def kernel_derivative(self, order: int) -> sp.Expr:
        """What multiplies the weight under the average in the derivative of b(h) of this order."""
        inside, score = sp.S.One, r * self.theory.log_vote_chance.diff(u)
        for _ in range(order):
            inside = (inside.diff(u) + inside * score) * self.theory.argument.diff(h)
        return with_hazard_excess(inside, u)

    @property
    def definitions(self) -> Definitions:
        """The abbreviations in which formulas at general r are written."""
        weight = self.theory.vote_chance**r
        kernels = [
            (name(h), Average((weight * self.kernel_derivative(order)).xreplace({u: argument(h, y)}), y))
            for order, name in enumerate((b, b_1, b_2))
        ]
        traces = [
            (name, differentiated(TRACE, units, {b: b_1, b_1: b_2})) for name, units in DERIVATIVES.items()
        ]
        every = [(argument(h, y), self.theory.argument), *kernels, (D, TRACE), *traces]
        return tuple((name, in_overlaps(meaning)) for name, meaning in every)
