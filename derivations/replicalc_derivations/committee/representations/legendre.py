"""The Legendre transform from g(r) to the entropy N(w) of the volumes of size exp(N w).

The sum over internal representations is an integral over their sizes,

    sum_T V_T^r = Int dw exp(N [N(w) + r w]),

which for large N is ruled by the w that maximises the exponent. So phi(r) = N(w) + r w.
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.symbolic.algebra import require_zero, solve_linear
from replicalc.symbolic.nodes import FieldAverage
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Chapter, Definitions, Routine, needed
from replicalc_derivations.committee.representations import free_energy, saddle
from replicalc_derivations.committee.representations.free_energy import P_tau, S, g, phi
from replicalc_derivations.committee.representations.marked_units import MarkedUnits, as_on_paper
from replicalc_derivations.model import Model
from replicalc_derivations.symbols import D, K, alpha, delta, gap, lam, q, r

w = sp.Symbol("w", real=True)
entropy = sp.Function("N")

# What a solver supplies: the two parts of E ln D = K E ln A + E ln P, and K times the mean size observable.
mean_log_A, mean_log_P, size_response = sp.symbols("mean_log_A mean_log_P size_response", real=True)
phi_value = sp.Symbol("phi", real=True)


@dataclass(frozen=True)
class Legendre:
    """``w = entropic_size + alpha K <size_observable>``, and ``N = entropy`` in `phi_value`, w and r."""

    entropic_size: sp.Expr  # in q, delta, gap and r
    size_observable: sp.Expr  # in u
    entropy: sp.Expr
    chapter: Chapter


@cache
def derive(model: Model) -> Legendre:
    """w(r) and N(w)."""
    theory, eigenvalue, page = free_energy.derive(model), saddle.derive(model).lam, Page(as_on_paper)
    units = MarkedUnits(theory)
    where = ((lam, eigenvalue), *units.definitions)

    exponent = page.assume(
        "Let N(w) be the logarithm, over N, of the number of volumes of size exp(N w). "
        "For large N the size that maximises this exponent rules "
        "the sum of their r-th powers.",
        phi(r),
        entropy(w) + r * w,
        by="tests/derivations/test_free_energy.py::test_size_is_the_slope_of_the_free_energy",
    )
    size_from_g = page.derive(
        "Differentiate phi = -r g in r, and solve for w. The change of w drops out, since w is stationary.",
        w,
        lambda: solve_linear((exponent + r * g(r)).diff(r), w),
    )
    entropic_size, observable, size = _size(page, units, eigenvalue, where)
    count = solve_linear(exponent - phi_value, entropy(w))
    _entropy(page, count, size_from_g, theory.entropic.subs(eigenvalue, lam), (*where, (w, size)))

    code = _routines(theory.entropic, entropic_size, count, eigenvalue)
    return Legendre(theory.entropic.diff(r), observable, count, page.chapter("The Legendre transform", code))


def _size(
    page: Page, units: MarkedUnits, eigenvalue: sp.Expr, where: Definitions
) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """The weights' part of w, the observable whose mean is the patterns' part, and all of w."""
    entropic_size = page.derive(
        "q and q* are stationary too, so only the explicit r counts. First in the weights' entropy, with "
        "lam = 1 - q* + r (q* - q).",
        sp.Derivative(S, r),
        _slope_in_r,
        units.theory.entropic,
        eigenvalue,
    )
    observable = page.derive(
        "In the trace, r is the power of each unit's chance P_tau. Differentiating brings down this factor, at each of "
        "the K units in turn.",
        sp.Derivative(sp.log(P_tau**r), r),
        lambda theory: sp.diff(r * theory.log_vote_chance, r),
        units.theory,
    )
    size = entropic_size + alpha * K * FieldAverage(units.mean(observable))
    page.formula(
        "volume",
        "The size of the volumes that dominate at r",
        w,
        size,
        needed(where, size),
        uses=("free_energy",),
        note="The paper prints w = +d(r g)/dr; with its definition (2) of g the sign is minus.",
    )
    return entropic_size, observable, size


def _slope_in_r(entropic: sp.Expr, eigenvalue: sp.Expr) -> sp.Expr:
    slope = entropic.diff(r)
    short = slope.subs(q, 0) + sp.factor(slope.coeff(q, 1)) * q
    require_zero(short - slope, "the entropic part of w is linear in q")
    return short.subs(eigenvalue, lam)


def _entropy(page: Page, count: sp.Expr, size_from_g: sp.Expr, entropic: sp.Expr, where: Definitions) -> None:
    from_g = page.derive(
        "Solve phi = N(w) + r w for N(w), and put w in. This is the paper's -dg/d(1/r).",
        entropy(w),
        sp.expand,
        count.subs({phi_value: -r * g(r), w: size_from_g}),
    )
    require_zero(from_g + g(r).diff(r) / (1 / r).diff(r), "N = -dg/d(1/r)")
    explicit = page.derive(
        "Or keep w, and put phi in.",
        entropy(w),
        count.subs,
        phi_value,
        entropic + alpha * FieldAverage(sp.log(D)),
    )
    title = "The entropy of the volumes of size w"
    page.formula("volume_entropy", title, entropy(w), explicit, needed(where, explicit), uses=("volume",))


def _routines(
    entropic: sp.Expr, entropic_size: sp.Expr, count: sp.Expr, eigenvalue: sp.Expr
) -> tuple[Routine, ...]:
    overlaps = (q, delta, gap, r)
    scales = ((lam, eigenvalue),)
    return (
        Routine(
            "storage",
            "free_energy",
            "phi = -r g(r), (5), from the two parts of E ln D = K E ln A + E ln P.",
            (*overlaps, alpha, K, mean_log_A, mean_log_P),
            entropic.subs(eigenvalue, lam) + alpha * (K * mean_log_A + mean_log_P),
            scales,
        ),
        Routine(
            "storage",
            "size",
            "w = ln(V) / N of the volumes that dominate at r, from K <ln H>.",
            (*overlaps, alpha, size_response),
            entropic_size + alpha * size_response,
            scales,
        ),
        Routine(
            "storage",
            "legendre",
            "g(r) and the entropy N(w), from phi and w.",
            (phi_value, w, r),
            (solve_linear(phi_value + r * g(r), g(r)), count),
        ),
    )
