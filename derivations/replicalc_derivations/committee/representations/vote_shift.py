"""Averages over the trace, reduced to what a decoder has to supply.

With ``A = b(h) + b(-h)``, a unit votes +1 with chance ``p = b(h) / A``, and

    ln D = sum_l ln A(h_l) + ln P,

where P is the chance of the required output. P is linear in p_1. So every derivative of ln D in h_1 is a
polynomial in the *shift* ``d = dlnP / dlogit_1``: the change in unit 1's chance of voting +1 once the
output is known. The decoder enters only through ``shift_k = K E[d^k | h_1]``.
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.symbolic.algebra import along, require_zero, solve_linear
from replicalc.symbolic.nodes import Logistic
from replicalc.symbolic.records import Chapter, Routine
from replicalc_derivations.model import Model
from replicalc_derivations.symbols import K, h, q, stiffness

logit = sp.Symbol("logit", real=True)
shift = sp.Symbol("d", real=True)
SHIFTS = sp.symbols("shift_1:5", real=True)
yes, no = sp.symbols("chance_yes chance_no", positive=True)
CHANCES = ((yes, Logistic(logit)), (no, Logistic(-logit)))

# Derivatives of ln b at h and at -h, and of ln A, in units of the stiffness.
slope, mirror_slope, total_slope = sp.symbols("slope mirror_slope total_slope", real=True)
curvature, mirror_curvature, total_curvature = sp.symbols(
    "curvature mirror_curvature total_curvature", real=True
)
logit_slope = sp.Symbol("logit_slope", real=True)

# How the symbols change with the logit, and with h. _here is ln b(h), and _mirror is ln b(-h).
_here, _mirror = sp.symbols("here mirror", real=True)
_IN_LOGIT = {yes: yes * no, no: -yes * no}
_IN_FIELD = {
    _here: stiffness * slope,
    _mirror: -stiffness * mirror_slope,
    slope: curvature,
    mirror_slope: -mirror_curvature,
    **{chance: rate * stiffness * logit_slope for chance, rate in _IN_LOGIT.items()},
}


@dataclass(frozen=True)
class VoteShift:
    """The first two derivatives of ln D in h_1, over the stiffness, as polynomials in `shift`."""

    first: sp.Expr
    second: sp.Expr
    logit_slope: sp.Expr  # the derivative of the logit, over the stiffness
    mean_vote: sp.Expr  # in `yes` and `no`
    chapter: Chapter


def summed_over_units(polynomial: sp.Expr) -> sp.Expr:
    """K times the mean of a polynomial in the shift."""
    moments = (K, *SHIFTS)
    return sp.Add(
        *(polynomial.diff(shift, k).subs(shift, 0) / sp.factorial(k) * moments[k] for k in range(5))
    )


@cache
def derive(model: Model) -> VoteShift:
    """The integrands of the saddle-point equations. They hold for any kernel."""
    require_zero(Logistic(logit).diff(logit) - _IN_LOGIT[yes].subs(CHANCES), "dp/dlogit = p (1-p)")
    logit_rate = sp.expand(along(_here - _mirror, _IN_FIELD) / stiffness)
    mean_vote = yes - no

    first = total_slope + shift * logit_slope
    rates = {total_slope: total_curvature, logit_slope: along(logit_rate, _IN_FIELD)}
    second = along(first, rates | {shift: _shift_rate() * stiffness * logit_slope})

    code = (*_one_unit(mean_vote, logit_rate), *_saddle_integrands(first, second, logit_rate))
    return VoteShift(first, second, logit_rate, mean_vote, Chapter("The shift of a vote", code=code))


def _shift_rate() -> sp.Expr:
    """The derivative of the shift in the logit, in terms of the shift itself.

    P = p P_yes + (1-p) P_no, so it follows by eliminating the odds P_yes / P_no.
    """
    odds = sp.Dummy(positive=True)
    chance = yes * odds + no
    explicit_shift = along(sp.log(chance), _IN_LOGIT)
    require_zero(
        (yes * odds / chance - yes - explicit_shift).subs(no, 1 - yes), "p + d is the chance given the output"
    )
    odds_at = solve_linear(chance * shift - along(chance, _IN_LOGIT), odds)
    return sp.factor(along(explicit_shift, _IN_LOGIT).subs(odds, odds_at))


def _one_unit(mean_vote: sp.Expr, logit_rate: sp.Expr) -> tuple[Routine, ...]:
    """What does not depend on the decoder: the moments of a vote, and the derivatives of ln A."""
    variance = sp.factor((yes + no) ** 2 - mean_vote**2)
    first_total = sp.expand((yes * _IN_FIELD[_here] + no * _IN_FIELD[_mirror]) / stiffness)
    second_total = sp.collect(sp.expand(along(first_total, _IN_FIELD)), stiffness, sp.factor)
    slopes = ((logit_slope, logit_rate),)
    return (
        Routine(
            "kernels",
            "vote_moments",
            "The square of a unit's mean vote, and the vote's variance. Their means are Q2 and 1 - Q2, (14).",
            (logit,),
            (mean_vote.subs(CHANCES) ** 2, variance),
            CHANCES,
        ),
        Routine(
            "kernels",
            "total_slope",
            "(ln A)' over the stiffness.",
            (logit, slope, mirror_slope),
            first_total,
            CHANCES,
        ),
        Routine(
            "kernels",
            "total_curvature",
            "(ln A)'' over the stiffness.",
            (logit, slope, mirror_slope, curvature, mirror_curvature, stiffness),
            second_total.subs(logit_rate, logit_slope),
            (*CHANCES, *slopes),
        ),
    )


def _saddle_integrands(first: sp.Expr, second: sp.Expr, logit_rate: sp.Expr) -> tuple[Routine, ...]:
    # By parts in h, the mean of the second derivative is that of h / q times the first. That removes d^2.
    by_parts = first**2 + (second - h * first / q) / stiffness
    require_zero(by_parts.diff(shift, 2), "the square of the shift cancels")

    value, mirror_value = sp.symbols("value mirror_value", real=True)
    given_output = (yes + shift) * value + (no - shift) * mirror_value
    slopes, curvatures = ((logit_slope, logit_rate),), (curvature, mirror_curvature, total_curvature)
    return (
        Routine(
            "storage",
            "response",
            "The integrand, over h, of K E (D_1 / D)^2 in units of the stiffness.",
            (total_slope, slope, mirror_slope, K, *SHIFTS[:2]),
            summed_over_units(first**2),
            slopes,
        ),
        Routine(
            "storage",
            "response_by_parts",
            "An integrand with the same mean as `response`, which quadrature gets right sooner as q -> 1.",
            (h, q, logit, total_slope, slope, mirror_slope, *curvatures, stiffness, K, SHIFTS[0]),
            summed_over_units(by_parts).subs(SHIFTS[1], 0),
            (*CHANCES, *slopes),
        ),
        Routine(
            "storage",
            "given_output",
            "The integrand, over h, of K times the mean of an observable with these values for the two votes.",
            (logit, value, mirror_value, K, SHIFTS[0]),
            summed_over_units(given_output),
            CHANCES,
        ),
    )
