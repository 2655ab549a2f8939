"""The saddle-point equations of (5), by differentiation.

q and q* enter the trace only as the variances of the three parts of a field. The derivative of a Gaussian
average in its variance is half the average of the second derivative, so all that is needed are derivatives
of ln D in one unit's field; the K units contribute alike.
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.symbolic.algebra import along, termwise
from replicalc.symbolic.brackets import ARGUMENTS, Bracket, bracket
from replicalc.symbolic.nodes import Average, FieldAverage
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Chapter, Routine, needed
from replicalc_derivations.committee.representations import free_energy
from replicalc_derivations.committee.representations.marked_units import MarkedUnits, as_on_paper
from replicalc_derivations.model import Model
from replicalc_derivations.symbols import D_1, D, K, alpha, delta, gap, lam, q, r, stiffness, u, x

# How the symbols move when one overlap changes and the other stays.
IN_Q = {q: 1, gap: -1}
IN_Q_STAR = {delta: -1, gap: 1}

# What a solver supplies: K E (D_1 / (stiffness D))^2, and K times the mean of the inner observable.
response = sp.Symbol("response", positive=True)
inner_response = sp.Symbol("inner_response", positive=True)


@dataclass(frozen=True)
class Saddle:
    """``alpha K E (D_1/D)^2 = outer_side`` and ``alpha K <inner_observable> = inner_side``."""

    outer_side: sp.Expr  # in q, delta, gap, lam and r
    inner_side: sp.Expr
    inner_observable: sp.Expr  # in u
    outer_rate: sp.Expr  # d(E ln D)/dq, per K E (D_1/D)^2
    inner_rate: sp.Expr  # d(E ln D)/dq*, per K <inner_observable>
    lam: sp.Expr  # the eigenvalue of the overlap matrix for fluctuations between blocks
    chapter: Chapter

    def sides(self, entropic: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """The two sides for another entropic term, such as the teacher's."""
        return _outer_side(entropic, self.outer_rate, self.lam), _inner_side(
            entropic, self.inner_rate, self.lam
        )


@cache
def derive(model: Model) -> Saddle:
    """Both saddle-point equations at any r and K."""
    theory, page = free_energy.derive(model), Page(as_on_paper)
    units, eigenvalue = MarkedUnits(theory), theory.overlaps.spectrum()[1][0]
    by_variance = _derivatives_in_variances(page, units)
    outer_rate, outer_side = _equation_for_q(page, units, by_variance, eigenvalue)
    inner_rate, inner_side, observable = _equation_for_q_star(page, units, by_variance, eigenvalue)
    chapter = page.chapter("The saddle point", _routines(outer_side, inner_side, eigenvalue))
    return Saddle(outer_side, inner_side, observable, outer_rate, inner_rate, eigenvalue, chapter)


def _derivatives_in_variances(page: Page, units: MarkedUnits) -> dict[sp.Symbol, sp.Expr]:
    """What one unit adds to the derivative of E ln D in the variance of each part of a field."""
    f, curved = sp.symbols("f f_prime_prime", cls=sp.Function)
    v = sp.Symbol("v", positive=True)
    page.quote(
        "q and q* enter the trace only as the variances of the three parts of a field: q, q* - q and 1 - q*. The "
        "derivative of a Gaussian average in its variance is half the average of the second derivative.",
        sp.Derivative(Average(f(sp.sqrt(v) * x), x), v),
        Average(curved(sp.sqrt(v) * x), x) / 2,
        by="tests/derivations/test_free_energy.py::test_saddle_point_makes_the_free_energy_stationary",
    )
    units.introduce(page)
    common = page.derive(
        "Let L_x, L_y and L_chi be the derivatives of the mean of ln D in the variances of the parts x, y and chi of "
        "unit 1's field. All K units add the same. The part x is averaged outside the logarithm, so its variance "
        "acts through the second derivative of ln D.",
        2 * sp.Symbol("L_x"),
        units.log_trace_derivative,
        1,
        1,
    )
    block = page.derive(
        "The part y is averaged inside the trace, so its variance acts through the second derivative of D itself.",
        2 * sp.Symbol("L_y"),
        units.trace_ratio,
        1,
        1,
    )
    own = page.derive(
        "The variance of chi only sets the scale of u.", sp.Symbol("L_chi"), _by_rescaling, units
    )
    return {q: common / 2, gap: block / 2, delta: own}


def _by_rescaling(units: MarkedUnits) -> sp.Expr:
    argument = units.theory.argument
    rescaling = sp.factor(argument.diff(delta) / argument) * ARGUMENTS[0]
    return bracket(rescaling * units.log_weight.diff(ARGUMENTS[0]))


def _total(by_variance: dict[sp.Symbol, sp.Expr], path: dict[sp.Symbol, int]) -> sp.Expr:
    return sum(by_variance[each] * rate for each, rate in path.items())


def _equation_for_q(
    page: Page, units: MarkedUnits, by_variance: dict[sp.Symbol, sp.Expr], eigenvalue: sp.Expr
) -> tuple[sp.Expr, sp.Expr]:
    square = (D_1 / D) ** 2
    change = page.derive(
        "Raising q at fixed q* moves variance from y to x. The second derivatives of D cancel.",
        sp.Symbol("L_x") - sp.Symbol("L_y"),
        units.in_trace_derivatives,
        _total(by_variance, IN_Q),
    )
    page.define("Abbreviate the eigenvalue of Q for differences between blocks.", lam, eigenvalue)
    average = alpha * K * FieldAverage(square)
    side = page.derive(
        "alpha K times the mean of that change must cancel the derivative of the weights' entropy S in q.",
        average,
        _outer_side,
        units.theory.entropic,
        change / square,
        eigenvalue,
    )
    where = needed(((lam, eigenvalue), *units.definitions), side, average)
    page.formula("saddle_q", "The saddle-point equation for q", side, average, where, uses=("free_energy",))
    return change / square, side


def _equation_for_q_star(
    page: Page, units: MarkedUnits, by_variance: dict[sp.Symbol, sp.Expr], eigenvalue: sp.Expr
) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    change = page.derive(
        "Raising q* at fixed q moves variance from chi to y.",
        sp.Symbol("L_y") - sp.Symbol("L_chi"),
        sp.factor,
        _total(by_variance, IN_Q_STAR),
    )
    rate, mean = change.as_independent(Bracket, as_Add=False)
    side = page.derive(
        "alpha K times the mean of that must cancel the derivative of S in q*, which has the factor r (r - 1) too. "
        "Divide by it. The equation then fixes q* even at r = 1, where phi does not depend on q*.",
        alpha * K * FieldAverage(mean),
        _inner_side,
        units.theory.entropic,
        rate,
        eigenvalue,
    )
    observable = mean.args[0].subs(ARGUMENTS[0], u)
    average = alpha * K * FieldAverage(units.mean(observable))
    where = needed(((lam, eigenvalue), *units.definitions), side, average)
    page.formula(
        "saddle_q_star", "The saddle-point equation for q*", side, average, where, uses=("saddle_q",)
    )
    return rate, side, observable


def _outer_side(entropic: sp.Expr, rate: sp.Expr, eigenvalue: sp.Expr) -> sp.Expr:
    return sp.factor(-along(entropic, IN_Q) / rate).subs(eigenvalue, lam)


def _inner_side(entropic: sp.Expr, rate: sp.Expr, eigenvalue: sp.Expr) -> sp.Expr:
    inner = sp.factor(-along(entropic, IN_Q_STAR) / rate)  # the factor r - 1 cancels here
    free = sp.factor(inner.subs(dict.fromkeys(inner.free_symbols - {delta, gap, r}, 0)))
    return free.subs(eigenvalue, lam) + sp.factor(inner - free).subs(eigenvalue, lam)


def _routines(outer_side: sp.Expr, inner_side: sp.Expr, eigenvalue: sp.Expr) -> tuple[Routine, ...]:
    overlaps = (q, delta, gap, r)
    scales = ((lam, eigenvalue), (stiffness, r / lam))
    return (
        Routine(
            "storage",
            "stiffness",
            "The stiffness, which is the unit of derivatives in a field.",
            (delta, gap, r),
            r / eigenvalue,
        ),
        Routine(
            "storage",
            "outer_ratio",
            "The two sides of the saddle-point equation for q, divided; 1 at the saddle point.",
            (*overlaps, alpha, response),
            alpha * response * (r / lam) ** 2 / outer_side,
            scales,
        ),
        Routine(
            "storage",
            "inner_ratio",
            "The two sides of the saddle-point equation for q*, divided; 1 at the saddle point.",
            (*overlaps, alpha, inner_response),
            alpha * inner_response * lam / termwise(inner_side * lam),
            scales,
        ),
    )
