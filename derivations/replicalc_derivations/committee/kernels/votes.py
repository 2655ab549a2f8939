"""What the averages over the votes need beyond quadrature.

With label noise eta, the output whose clean chance is P is seen with the chance

    P_seen = (1 - eta) P + eta (1 - P).

A teacher's free energy holds the sum over both outputs of P_seen ln P_seen. Where the output is certain that sum
is still -h(eta), the noise's own entropy. The averages leave this part out, and so vanish as q -> 1 and keep their
relative accuracy there.

For parity and AND the units are independent factors of P, which gives their error rates and their Gardner
capacities in closed form, up to one integral.
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.symbolic.algebra import require_zero, solve_linear
from replicalc.symbolic.nodes import H, density
from replicalc.symbolic.records import Chapter, Routine
from replicalc_derivations.committee.kernels import edgeworth
from replicalc_derivations.model import Model
from replicalc_derivations.symbols import K, alpha, one_minus_Q2, u

MODULE = "_votes"  # private: it serves the solvers only

noise, P, not_P = sp.symbols("noise chance one_minus_chance", positive=True)


@dataclass(frozen=True)
class Topic:
    """The routines of the generated module."""

    chapter: Chapter


def seen(chance: sp.Expr) -> sp.Expr:
    """The chance of a label, if it is the output with probability 1 - noise and the other one otherwise."""
    return sp.collect(sp.expand((1 - noise) * chance + noise * (1 - chance)), chance)


def _x_log_x(chance: sp.Expr) -> sp.Expr:
    return chance * sp.log(chance)


def _log_ratio(larger: sp.Expr, smaller: sp.Expr) -> sp.Expr:
    """ln(larger / smaller), as ln(1 + y) with a y that does not cancel."""
    return sp.log(1 + sp.factor(larger - smaller).subs(P - 1, -not_P) / smaller)


def _label_noise() -> tuple[Routine, ...]:
    never, always = seen(P).subs(P, 0), seen(P).subs(P, 1)
    chord = not_P * _x_log_x(never) + P * _x_log_x(always)
    # P_seen is itself a mixture of its two end values, so each logarithm pairs with one of the chord's.
    above_chord = not_P * never * _log_ratio(seen(P), never) - P * always * _log_ratio(always, seen(P))
    paired = {
        _log_ratio(seen(P), never): sp.log(seen(P)) - sp.log(never),
        _log_ratio(always, seen(P)): sp.log(always) - sp.log(seen(P)),
    }
    require_zero(
        sp.expand((above_chord.xreplace(paired) + chord - _x_log_x(seen(P))).subs(not_P, 1 - P)),
        "the two parts add up to P ln P",
    )
    own_entropy = -sp.expand(chord + chord.xreplace({P: not_P, not_P: P}), deep=False).subs(not_P, 1 - P)
    require_zero(own_entropy.diff(P), "the chords of the two outputs add up to a constant")

    # The Edgeworth tables need only P = H (1 + R polynomial(u)) with R = -H'/H. An affine map keeps that form.
    tail = seen(P).subs(P, H(u))
    hazard = seen(P).diff(P) * density(u) / tail
    require_zero(hazard * tail + tail.diff(u), "R = -H'/H with noise")
    tails = {
        edgeworth.R: hazard,
        edgeworth.excess: hazard - u,
        edgeworth.tail: tail,
        edgeworth.other_tail: seen(P).subs(P, H(-u)),
        edgeworth.log_tail: -_log_ratio(sp.S.One, P).xreplace({P: tail, not_P: seen(P).subs(P, H(-u))}),
    }
    return (
        Routine(
            MODULE, "seen_chance", "The chance of a label, from that of the output.", (P, noise), seen(P)
        ),
        Routine(MODULE, "log_contrast", "ln(dP_seen / dP).", (noise,), sp.log(seen(P).diff(P))),
        Routine(
            MODULE,
            "certain_term",
            "The chord of P_seen ln P_seen, between the clean chances 0 and 1.",
            (P, not_P, noise),
            chord,
        ),
        Routine(
            MODULE,
            "doubt_term",
            "P_seen ln P_seen less its chord. It is 0 where the clean output is certain.",
            (P, not_P, noise),
            above_chord,
        ),
        Routine(
            MODULE,
            "noise_entropy",
            "The entropy that the noise adds to alpha labels a weight.",
            (alpha, noise),
            alpha * own_entropy.subs(P, 0),
        ),
        Routine(
            MODULE,
            "noisy_tails",
            "What the teacher's Edgeworth coefficients take, for the chance of a noisy label.",
            (u, noise),
            sp.Tuple(*edgeworth.WITH_TEACHER).xreplace(tails).args,
        ),
    )


def _all_units(factor: sp.Expr) -> sp.Expr:
    """The mean of a product of K independent factors, each of this mean, in a form that is accurate near 1."""
    return sp.exp(K * sp.log(factor))


def _error_rates() -> tuple[Routine, ...]:
    unit_error, m = sp.Symbol("unit_error", positive=True), sp.Symbol("m", real=True)
    # Count a wrong vote as -1 and a right one as +1. The parity is right when their product is +1.
    agreement = _all_units(sum(sign * chance for sign, chance in ((1, 1 - unit_error), (-1, unit_error))))
    wrong = solve_linear((1 - P) - P - agreement, P)

    def moment(power: int) -> sp.Expr:
        """E p^power, for p = (1 + m) / 2 and a symmetric mean vote m."""
        return sp.expand(((1 + m) / 2) ** power).subs(m**2, 1 - one_minus_Q2).subs(m, 0)

    # Two draws of the output differ with the chance 2 P (1 - P), and P is the product of the p.
    differ = sp.Poly(2 * P * (1 - P), P).terms()
    gibbs = sum(weight * _all_units(sp.expand(moment(power) / moment(1))) for (power,), weight in differ)
    return (
        Routine(
            MODULE,
            "parity_error",
            "Either error rate of parity, from that of one unit.",
            (K, unit_error),
            wrong,
        ),
        Routine(
            MODULE, "and_gibbs_error", "The Gibbs error of AND.", (K, one_minus_Q2), moment(1) ** K * gibbs
        ),
    )


def _orthant_distances() -> tuple[Routine, ...]:
    """A wrong output is mended by moving fields to 0, at the cost of their squares. Both outputs are equally likely."""
    distance, weakest = sp.symbols("distance weakest_square", positive=True)
    field = sp.Dummy(real=True)
    beyond = 1 - sp.integrate(density(field), (field, -distance, distance))
    positive = sp.integrate(density(field), (field, 0, sp.oo))
    cost_of_one = sp.integrate(field**2 * density(field), (field, -sp.oo, 0))
    # A field's sign is independent of its size. One flip changes the parity, so the weakest field is moved.
    wrong_parity = (1 - (2 * positive - 1) ** K) / 2
    # For the output +1 of AND every negative field is moved; for -1 the weakest, if all are positive.
    conjunction = (K * cost_of_one + positive**K * weakest) / 2
    return (
        Routine(
            MODULE,
            "weakest_integrand",
            "Its integral over the distance is the mean of the smallest square of K standard normal fields.",
            (distance, K),
            (distance**2).diff(distance) * _all_units(beyond),
        ),
        Routine(
            MODULE,
            "parity_distance",
            "Parity's mean squared distance from an allowed orthant.",
            (weakest,),
            wrong_parity * weakest,
        ),
        Routine(MODULE, "and_distance", "The same for AND.", (K, weakest), conjunction),
    )


@cache
def derive(model: Model) -> Topic:
    """The routines. They concern the votes alone, and so are the same for every ``model``."""
    return Topic(
        Chapter("Averages over the votes", code=(*_label_noise(), *_error_rates(), *_orthant_distances()))
    )
