"""Section III: the entropy N_R of a large committee, and the load at which it vanishes."""

from dataclasses import replace

import sympy as sp
from sympy import exp, log, pi, sqrt

from replicalc import solve
from replicalc.audit import measurements as measured
from replicalc.audit.claims import Claim
from replicalc.audit.convergence import ORDER, Approaches, HasSign, IsOfOrder
from replicalc.audit.identities import Identical, identical_or_mirrored
from replicalc.audit.measurements import (
    LARGE_LOADS,
    LARGE_MACHINES,
    SMALL_R,
    field,
    given,
    remainder,
    without_r,
)
from replicalc.audit.paper.notation import (
    N_R,
    Q1,
    Q2,
    A,
    B,
    D,
    K,
    alpha,
    alpha_R,
    ell,
    g,
    mu,
    q,
    q_star,
    r,
    x,
)
from replicalc.formulas import Formula, get
from replicalc.symbolic.nodes import Average, H, LogH

G = sp.Function("G")(q, mu)
x_l = sp.IndexedBase("x")[ell]

_X = 1 + mu * (1 - q)
_bump = exp(-(x**2) * mu * q / _X / 2) / sqrt(_X)
_vote = (B(x_l) + B(-x_l)) / A(x_l)

# Section IV prints the same two laws for N_D.
ENTROPY = log(K) - pi**2 * alpha**2 / 256
CAPACITY = 16 / pi * sqrt(log(K))

_WIDENING = tuple({"alpha": 4, "K": 10**n + 1} for n in (4, 6, 8))
_AROUND_THE_SADDLE = tuple(
    {"K": 10**6 + 1, "alpha": 4, "shift": each} for each in ("q - 10%", "q + 10%", "mu - 10%", "mu + 10%")
)
_SUM_FOR_DIFFERENCE = "The numerator is B(x) - B(-x). The printed sum equals A(x), which would make Q2 = 1."
NEXT_TERM = "The next term is of order alpha ln alpha."
SLOW_LIMIT = (
    "The limit is approached so slowly that the formula is well above the solved value at any real K."
)


def _mean_square_vote() -> Formula:
    """The Q2 that the derived (18) is written in."""
    formula = get("G")
    return replace(formula, sides=(Q2, dict(formula.where)[Q2]), condition="K >> 1")


COUNT = (
    Claim(
        "small_r",
        "1 - q* falls in proportion to r",
        (q_star, 1 - r / mu),
        None,
        (
            Approaches(
                given(field(solve.spectrum, "one_minus_q_star"), "mu", without_r(field(solve.count, "mu"))),
                SMALL_R,
                1 - q_star,
            ),
        ),
        condition="r -> 0, with K > 1 and alpha K > 2. At smaller loads mu = 0, and q* stays below 1",
    ),
    Claim(
        "12",
        "The trace at large K",
        (D, H(Q1 / sqrt(1 - Q2)) * sp.Product(A(x_l), (ell, 1, K))),
        get("eq12"),
        (identical_or_mirrored,),
        condition="K >> 1, up to the sign of Q1",
    ),
    Claim(
        "13",
        "The sum of the mean votes",
        (Q1, sp.Sum(_vote, (ell, 1, K)) / sqrt(K)),
        get("eq13"),
        (Identical(),),
        reading=_SUM_FOR_DIFFERENCE,
    ),
    Claim(
        "14",
        "The mean square of the mean votes",
        (Q2, sp.Sum(_vote**2, (ell, 1, K)) / K),
        get("eq14"),
        (Identical(),),
        reading=_SUM_FOR_DIFFERENCE,
    ),
    Claim("15", "The weight of a unit's two votes", (A(x), 1 + _bump), get("eq15"), (Identical(),)),
    Claim(
        "16",
        "The weight of one vote",
        (B(x), H(x * sqrt(q / (1 - q))) + _bump * H(-x * sqrt(q / (1 - q)) / sqrt(_X))),
        get("eq16"),
        (Identical(),),
    ),
    Claim(
        "vote_variance",
        "The variance of Q1",
        (Q2, Average((B(x) + B(-x)) ** 2 / A(x) ** 2, x)),
        _mean_square_vote(),
        (Identical(),),
        reading=_SUM_FOR_DIFFERENCE,
    ),
    Claim(
        "small_r_free_energy",
        "The free energy as r -> 0",
        (g(r) + G / r, ORDER(log(r))),
        None,
        (IsOfOrder(measured.free_energy_remainder, SMALL_R),),
        otherwise="does_not_follow",
        condition="r -> 0",
    ),
    Claim(
        "18",
        "The free energy that counts internal representations",
        (
            G,
            log(_X) / 2
            + mu * q / _X / 2
            + alpha * Average(LogH(x * sqrt(Q2) / sqrt(1 - Q2)), x)
            + alpha * K * Average(log(1 + _bump), x),
        ),
        get("eq18"),
        (Identical(),),
        condition="K >> 1",
    ),
    Claim(
        "remainder_18",
        "The error of (18)",
        (N_R - G, ORDER(1 / sqrt(K))),
        None,
        (
            IsOfOrder(
                remainder(solve.count, "G", "q", "mu", tol=1e-10),
                tuple({"alpha": 4, "K": 10**n + 1} for n in (3, 4, 5)),
            ),
        ),
        otherwise="does_not_follow",
        condition="K >> 1",
        note="The error is in fact smaller, of order 1/K.",
    ),
    Claim(
        "maximum_of_G",
        "N_R is the maximum of G over q and mu",
        (sp.sign(G - N_R), -1),
        None,
        (HasSign(measured.change_of_G, _AROUND_THE_SADDLE),),
        condition="K >> 1",
        reading="G rises on each side of the saddle point: N_R is its minimum, in q and in mu.",
    ),
    Claim(
        "mu_scaling",
        "mu = m K^2, with m = alpha^2",
        (mu, alpha**2 * K**2),
        get("storage_mu"),
        (Identical(), Approaches(field(solve.count, "mu"), _WIDENING)),
    ),
    Claim(
        "19",
        "The arcsine law",
        (Q2, 2 / pi * sp.asin(q)),
        get("eq19"),
        (Identical(), Approaches(field(solve.count, "Q2", "q"), _WIDENING)),
    ),
    Claim(
        "20",
        "N_R at large load",
        (N_R, ENTROPY),
        get("eq20"),
        (Identical(), Approaches(field(solve.count, "entropy"), LARGE_LOADS)),
        note="The printed remainder has its own row.",
    ),
    Claim(
        "remainder_20",
        "The remainder of (20)",
        (N_R - ENTROPY, ORDER(log(alpha))),
        get("count_entropy"),
        (IsOfOrder(remainder(solve.count, "eq20"), LARGE_LOADS),),
        otherwise="does_not_follow",
        condition=get("eq20").condition,
        reading=NEXT_TERM,
    ),
    Claim(
        "21",
        "The load at which N_R vanishes",
        (alpha_R, CAPACITY),
        get("eq21"),
        (
            Identical(),
            Approaches(field(solve.capacity, "alpha", criterion="count"), LARGE_MACHINES, within=None),
        ),
        note=SLOW_LIMIT,
    ),
)
