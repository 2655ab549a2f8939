"""Corrections in 1/K to the central limit theorem for a committee's votes.

Unit l has the mean vote m_l, drawn from a symmetric law with E m^2 = Q2 = 1 - v. The output is +1 when the
votes add up to more than t, which lies midway between two possible sums: t = 0 for odd K, and t = 1 for
even K. By symmetry the other output is the same with -t. With n units the small parameter is
eta = 1 / sqrt(n v), the reciprocal of the spread of the sum.

First the votes are summed. Let kappa_j(m) be the cumulants of one vote, and lambda_j = eta^j sum_l
kappa_j(m_l) those of the scaled sum, with 1 taken from lambda_2. For u = eta (t - sum_l m_l) and S = -d/du,

    P = exp(sum_{j>1} lambda_j S^j / j!) (eta S / sinh(eta S)) H(u).

The middle factor turns the integral over the sum into a sum over its lattice. A marked unit, whose mean
vote is held fixed, is left out of the n and brings its own factor E exp(eta S tau). Any function of P is
then a series in products of eta and the lambda_j, with coefficients that depend on u.

Then the mean votes are averaged, which needs the mean of each such product at a given x = sum_l m_l /
sqrt(n Q2). A second Edgeworth expansion gives it, as a polynomial in x that multiplies the Gaussian density.
The law enters through Y_k = E (1 - m^2 / Q2)^k / v, which stay of order 1 both as Q2 -> 0 and as Q2 -> 1.

For each function of P and each order k, a generated routine gives the coefficients of the products that
first matter at that order. ``means_k`` gives the order-k part of the means of all products so far.
"""

import functools
import math
from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy.polys.rings import PolyElement

from replicalc.symbolic.edgeworth import (
    Powers,
    Truncated,
    collect,
    cumulants_of,
    hermite,
    nested,
    on_tail,
    replace_powers,
)
from replicalc.symbolic.nodes import H, Hazard, HazardExcess, LogH, density
from replicalc.symbolic.polynomial_table import PolynomialTable
from replicalc.symbolic.records import Chapter, Definitions, Routine
from replicalc_derivations.model import Model
from replicalc_derivations.symbols import Q2, one_minus_Q2, u, x

MODULE = "_edgeworth"  # private: its tables serve the solvers only
TERMS = 3
ORDER = 2 * TERMS  # in eta
CUMULANTS = range(2, ORDER + 3)
_LONGEST_CODE = 30  # terms

R, excess, tail, other_tail = sp.symbols("R R_minus_u H_of_u H_of_minus_u", positive=True)
log_tail, m = sp.symbols("ln_H m", real=True)
one_minus_m2 = sp.Symbol("one_minus_m2", positive=True)
TAILS = {R: Hazard(u), excess: HazardExcess(u), tail: H(u), other_tail: H(-u), log_tail: LogH(u)}
IN_STORAGE: tuple[sp.Symbol, ...] = (R, excess, log_tail)
WITH_TEACHER = (u, R, excess, tail, other_tail, log_tail)
Y = {k: sp.Symbol(f"Y{k}", real=True) for k in range(2, TERMS + 2)}
B = {k: sp.Symbol(f"B{k}", positive=True) for k in range(2, ORDER + 3, 2)}
W = {k: sp.Symbol(f"W{k}", positive=True) for k in range(0, ORDER + 1, 2)}


@dataclass(frozen=True)
class Edgeworth:
    """The routines of the generated module."""

    chapter: Chapter


def _vote_generating(s: PolyElement, mean: PolyElement, series: Truncated) -> PolyElement:
    """E exp(s tau) for a vote of the given mean."""
    return sum((1 + vote * mean) * series.exp(vote * s) for vote in (1, -1)) / 2


def _size(j: int) -> int:
    """The power of eta in lambda_j. For odd j, and for j = 2, the mean is 0 and only the spread is left."""
    return j - 2 if j % 2 == 0 and j > 2 else j - 1


def _joint_cumulants() -> dict[Powers, sp.Expr]:
    """ln E exp(D x + sum_j theta_j lambda_j) - D^2 / 2, by powers of eta, D and the theta_j."""
    ring, eta, D, s, scaled, root_v, root_Q2, *rest = sp.ring(
        [*sp.symbols(f"eta D s scaled root_v root_Q2 theta2:{ORDER + 3}"), *Y.values()], sp.QQ
    )
    v, theta = root_v**2, rest[: len(CUMULANTS)]

    # One unit's share of the exponent, with m = sqrt(Q2) scaled and 1 / sqrt(n) = eta sqrt(v).
    kappa = cumulants_of(_vote_generating(s, root_Q2 * scaled, Truncated(s, ORDER + 2)), s, ORDER + 2)
    kappa[2] -= v
    share = eta * root_v * scaled * D + sum(eta**j * theta[j - 2] * kappa[j] for j in CUMULANTS)

    def moment(power: int) -> PolyElement | int:
        centred = [ring.one, ring.zero, *(v * ring(Y_k) for Y_k in Y.values())]
        half, odd = divmod(power, 2)
        return 0 if odd else sum(math.comb(half, k) * (-1) ** k * centred[k] for k in range(half + 1))

    series = Truncated(eta, ORDER + 2)
    one_unit = series.log(replace_powers(series.exp(share), scaled, moment))
    one_unit = replace_powers(one_unit, root_Q2, lambda k: (1 - v) ** (k // 2) * root_Q2 ** (k % 2))
    all_units = one_unit.exquo(eta**2 * v) - D**2 / 2

    def readable(part: PolyElement) -> sp.Expr:
        """With each factor 1 - v shown as Q2, so that it is exact where Q2 is tiny."""
        total = sp.S.Zero
        for powers, each in collect(part, [ring(Y_k) for Y_k in Y.values()]).items():
            factor = math.prod(map(pow, Y.values(), powers))
            while not each % (1 - v):
                each, factor = each.exquo(1 - v), factor * Q2
            total += factor * sp.factor_terms(each.as_expr())
        return total.xreplace({root_v.as_expr(): sp.sqrt(one_minus_Q2), root_Q2.as_expr(): sp.sqrt(Q2)})

    parts = collect(all_units, [eta, D, *theta])
    return {powers: readable(parts[powers]) for powers in sorted(parts)}


def _product_means() -> tuple[dict[Powers, dict[int, sp.Expr]], Definitions]:
    """For each product of powers of eta, lambda_2, lambda_3 ...: its mean given x, by powers of eta^2."""
    joint = _joint_cumulants()
    names = [sp.Symbol("c_" + "".join(str(j) * k for j, k in enumerate(powers[1:], 1))) for powers in joint]
    ring, eta, D, *rest = sp.ring([*sp.symbols(f"eta D theta2:{ORDER + 3}"), *names], sp.QQ)
    theta = rest[: len(CUMULANTS)]
    exponent = sum(
        ring(name) * math.prod(map(pow, [eta, D, *theta], powers))
        for name, powers in zip(names, joint, strict=True)
    )

    # D stands for -d/dx, acting on the Gaussian density.
    He = [sp.S.One, *sp.symbols(f"He1:{2 * ORDER + 1}")]
    means: dict[Powers, dict[int, sp.Expr]] = {}
    for (order, *powers), part in collect(Truncated(eta, ORDER).exp(exponent), [eta, *theta]).items():
        by_derivative = collect(part * math.prod(map(math.factorial, powers)), [D])
        mean = sp.Add(*(He[k] * each.as_expr() for (k,), each in by_derivative.items()))
        for extra in range(0, ORDER - order + 1, 2):
            means.setdefault((extra, *powers), {})[(order + extra) // 2] = mean

    _, field = sp.ring([x], sp.QQ)
    polynomials = [(He[k], hermite(k, field).as_expr()) for k in range(1, len(He))]
    return means, (*zip(names, joint.values(), strict=True), *polynomials)


def _functions_of_chance() -> dict[str, tuple[str, dict[Powers, PolyElement | sp.Expr]]]:
    """Each function of P that the solvers average: what it is, and its coefficient of each product."""
    ring, size, S, m1, m2, eta, *rest = sp.ring(
        [*sp.symbols(f"size S m1 m2 eta lambda2:{ORDER + 3}"), u, *TAILS, *W.values()], sp.QQ
    )
    cumulants = rest[: len(CUMULANTS)]
    series = Truncated(size, ORDER)  # ``size`` counts the powers of eta, also those hidden in the lambda_j
    step = size * eta

    # A marked unit's factor is linear in its mean vote: marked = level + m eta slope.
    marked = _vote_generating(step * S, m1, Truncated(size, ORDER + 1))
    level, slope = marked.coeff_wrt(m1, 0), marked.coeff_wrt(m1, 1).exquo(step)
    exponent = sum(size ** _size(j) * cumulants[j - 2] * S**j / math.factorial(j) for j in CUMULANTS)
    operator = series.product(series.exp(exponent), series.inverse(slope.exquo(S)))

    def chance(*factors: PolyElement) -> PolyElement:
        """P / H(u), with these factors from marked units."""
        return on_tail(series.product(operator, *factors), S, ring(u), ring(R))

    def coefficients(function: PolyElement, factor: PolyElement | int = 1) -> dict[Powers, PolyElement]:
        parts = collect(function.subs(size, 1), [eta, *cumulants])
        return {powers: part * factor for powers, part in parts.items()}

    def in_excess(function: PolyElement) -> dict[Powers, PolyElement]:
        """The coefficients with R - u in place of u. They are longer, but do not cancel at large u."""
        return coefficients(replace_powers(function, ring(u), lambda k: (ring(R) - ring(excess)) ** k))

    P, both_outputs = chance(), 2 * ring(tail)  # a sum over the outputs is twice the mean over t and -t
    log_P = ring(log_tail) + series.log(P)
    other_output = ring(other_tail) - ring(tail) * (P - 1)
    functions = {
        "storage_log": ("ln P", in_excess(log_P)),
        "teacher_log": ("2 P ln P", coefficients(series.product(P, log_P), both_outputs)),
        "gibbs": ("2 P (1 - P)", coefficients(series.product(P, other_output), both_outputs)),
        "bayes": ("2 P", coefficients(P, both_outputs)),
    }

    # min(P, 1 - P) has its kink where P = 1/2, slightly off u = 0. The sliver between is a triangle.
    offset = (P - 1).subs(ring(u), 0)
    lowest = offset.coeff_wrt(size, offset.tail_degree(size))
    triangle = coefficients(-((lowest * ring(tail)) ** 2))
    functions["bayes_kink"] = (
        "the integral of 1 - 2 P from u = 0 to its zero, at leading order",
        {powers: part.as_expr() / density(sp.S.Zero) for powers, part in triangle.items()},
    )

    # With one marked unit, P = P0 (1 + m eta b). Odd powers of b cancel between the two outputs.
    b = series.product(chance(slope), series.inverse(chance(level)))
    power = series.product(b, b)
    for k in B:
        functions[f"storage_B{k}"] = (f"(eta b)^{k} / eta^2", in_excess(power))
        weighted = in_excess(series.product(power, chance(level)) * both_outputs)
        functions[f"teacher_B{k}"] = (f"2 P0 (eta b)^{k} / eta^2", weighted)
        power = series.product(power, step * b, step * b)

    # With two, c = (dm1/dl1) (dm2/dl2) d^2 ln P / dm1 dm2. W_k is the weighted k-th moment of a mean vote.
    inverse = series.inverse(chance(level, level))
    one, two = series.product(chance(level, slope), inverse), series.product(chance(slope, slope), inverse)
    pair = 1 + step * (m1 + m2) * one + step**2 * m1 * m2 * two
    mixed = series.product(pair, two) - series.product(one + step * m2 * two, one + step * m1 * two)
    square = series.product(mixed, mixed, *[series.inverse(pair)] * 4)
    for mean in (m1, m2):
        square = replace_powers(square, mean, lambda k: ring(W.get(k, 0)))
    functions["storage_pair"] = ("(d^2 ln P / dm1 dm2)^2 / eta^4, weighted", in_excess(square))
    return functions


def _shift_routines() -> list[Routine]:
    """The moments of d = dlnP/dl for one marked unit, from B_k = K E (eta b)^k."""
    ring, b, mean = sp.ring([sp.Symbol("b"), m], sp.QQ)
    series = Truncated(b, max(B))
    P = 1 + mean * b
    d = series.product(b, series.inverse(P))

    logit = sp.Symbol("logit", real=True)
    vote = sp.tanh(logit / 2)
    gain = vote.diff(logit).subs(vote, sp.sqrt(1 - one_minus_m2))  # dm/dl

    def moment(k: int, weight: PolyElement) -> sp.Expr:
        parts = collect(series.product(weight, *[d] * k), [b])
        return gain**k * sp.Add(*(B.get(j, 0) * part.as_expr() for (j,), part in parts.items()))

    arguments = (m, one_minus_m2, *B.values())
    storage, teacher = (tuple(moment(k, weight) for k in (1, 2, 3, 4)) for weight in (ring.one, P))
    return [
        Routine(
            MODULE, "storage_shift", "K E d^k for k = 1 to 4, given the mean vote m.", arguments, storage
        ),
        Routine(MODULE, "teacher_shift", "K E d^k for k = 1, 2, with a teacher.", arguments, teacher[:2]),
        Routine(MODULE, "pair_weight", "What a unit adds to c^2: (dm/dl)^2.", (one_minus_m2,), gain**2),
    ]


def _coefficients(name: str, summary: str, taken: tuple[sp.Symbol, ...], entries: list[Any]) -> Routine:
    """Long polynomials become a table. Short ones are quicker as code."""
    polynomials = [each for each in entries if isinstance(each, PolyElement)]
    if sum(map(len, polynomials)) > _LONGEST_CODE:
        return PolynomialTable(MODULE, name, summary, taken, tuple(map(polynomials[0].ring, entries)))
    body = tuple(nested(each) if isinstance(each, PolyElement) else sp.S(each) for each in entries)
    return Routine(MODULE, name, summary, taken, body)


@functools.cache
def derive(model: Model) -> Edgeworth:
    """The expansion. It concerns the committee's votes alone, and so is the same for every model."""
    means, where = _product_means()
    functions = _functions_of_chance()
    code = [
        Routine(
            MODULE,
            f"{name}_tails",
            "What the coefficients take.",
            (u,),
            sp.Tuple(*each).subs(TAILS).args,
        )
        for name, each in (("storage", IN_STORAGE), ("teacher", WITH_TEACHER))
    ]

    products: list[Powers] = []
    for k in range(TERMS + 1):
        new = sorted(powers for powers, mean in means.items() if min(mean) == k)
        products += new
        body = tuple(means[powers].get(k, sp.S.Zero) for powers in products)
        used = sp.Tuple(*body).free_symbols
        summary = f"The coefficient of eta^{2 * k} in the mean, given x, of each product."
        arguments = (x, Q2, one_minus_Q2, *Y.values())
        needed = tuple(each for each in where if each[0] in used)
        code.append(Routine(MODULE, f"means_{k}", summary, arguments, body, needed))

        for name, (meaning, parts) in functions.items():
            summary = f"In {meaning}: the coefficients of the products that enter at order {k}."
            taken = IN_STORAGE if name.startswith("storage") else WITH_TEACHER
            taken += tuple(W.values()) if name == "storage_pair" else ()
            code.append(
                _coefficients(f"{name}_{k}", summary, taken, [parts.get(powers, 0) for powers in new])
            )
    return Edgeworth(Chapter("Corrections in 1/K to the committee's votes", code=(*code, *_shift_routines())))
