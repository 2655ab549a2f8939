"""r -> 1: Gardner's volume, and the entropy N_D of the internal representations that dominate it, (23).

At r = 1 a block has a single replica, so q* drops out of the free energy. It returns in the derivative
with respect to r, and with it in w and N_D.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.symbolic.algebra import far_tail, require_zero, solve_linear, with_logs_of_tails
from replicalc.symbolic.expansion import expand
from replicalc.symbolic.gaussian import gaussian_average, normal_form
from replicalc.symbolic.nodes import Average, FieldAverage, Trace
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Chapter, Definitions, Routine, needed
from replicalc_derivations.committee.representations import free_energy, legendre, saddle
from replicalc_derivations.committee.representations.free_energy import VOTED_FIELD, FreeEnergy, S, b
from replicalc_derivations.committee.representations.legendre import Legendre, mean_log_P, phi_value, w
from replicalc_derivations.committee.representations.marked_units import argument
from replicalc_derivations.model import Model
from replicalc_derivations.symbols import D, K, alpha, delta, eps, gap, h, in_overlaps, lam, q, r, u, y

gardner_entropy = sp.Symbol("gardner_entropy", real=True)  # ln(V_G) / N
N_D = sp.Symbol("N_D")
distance = sp.Symbol("squared_distance", positive=True)


@dataclass(frozen=True)
class Dominant:
    """The theory at r = 1, in q, eps and delta.

    ``ln(V_G)/N = entropic + alpha E ln Tr prod kernel``;  ``alpha K <inner observable> = inner_side``;
    ``N_D = ln(V_G)/N - entropic_size - alpha K <size observable>``.
    """

    entropic: sp.Expr
    kernel: sp.Expr  # b(h)
    outer_side: sp.Expr
    inner_side: sp.Expr
    entropic_size: sp.Expr
    capacity: sp.Expr  # the load at which q reaches 1, in `distance`
    chapter: Chapter


def at_one_replica(expr: sp.Expr) -> sp.Expr:
    """``expr`` at r = 1, with q* - q eliminated."""
    return expr.subs({r: 1, lam: eps}).subs(gap, eps - delta)


@cache
def derive(model: Model) -> Dominant:
    """The Gardner volume, N_D, and the load at which q reaches 1."""
    theory, equations, page = free_energy.derive(model), saddle.derive(model), Page(in_overlaps)
    entropic, kernel, where = _gardner_volume(page, theory)
    entropic_size = _dominant_entropy(page, theory, legendre.derive(model), where)
    capacity = _capacity(page, entropic, kernel)

    outer_side, inner_side = at_one_replica(equations.outer_side), at_one_replica(equations.inner_side)
    code = _routines(entropic, with_logs_of_tails(kernel), capacity)
    chapter = page.chapter("The dominant representations: r = 1", code)
    return Dominant(entropic, kernel, outer_side, inner_side, entropic_size, capacity, chapter)


def _gardner_volume(page: Page, theory: FreeEnergy) -> tuple[sp.Expr, sp.Expr, Definitions]:
    kernel = page.derive(
        "At r = 1, Z is the volume V_G of all solutions. The kernel's average over y closes, and q* drops out.",
        b(h),
        _kernel,
        theory,
    )
    entropic = page.derive("It drops out of the weights' entropy too.", S, at_one_replica, theory.entropic)
    require_zero(entropic.diff(delta) + kernel.diff(delta), "q* drops out at r = 1")
    require_zero((kernel + kernel.subs(h, -h)).diff(h), "the two votes of a unit share its volume")

    volume = entropic + alpha * FieldAverage(sp.log(D))
    where = (
        (argument(h, y), theory.argument),
        (D, Trace(kernel.subs(h, VOTED_FIELD))),
        (gardner_entropy, volume),
    )
    page.formula(
        "gardner_entropy",
        "Gardner's volume, ln(V_G) / N = -g(1)",
        gardner_entropy,
        volume,
        needed(where, volume),
        uses=("free_energy",),
        condition="q makes it stationary",
    )
    return entropic, kernel, where


def _kernel(theory: FreeEnergy) -> sp.Expr:
    return normal_form(at_one_replica(gaussian_average(theory.vote_chance.xreplace({u: theory.argument}), y)))


def _dominant_entropy(page: Page, theory: FreeEnergy, transform: Legendre, where: Definitions) -> sp.Expr:
    """N_D. Returns the weights' part of w."""
    size = page.derive("Put r = 1 in the size of the volumes.", w, _size, theory, transform, dict(where)[D])
    count = page.derive(
        "Their number is the whole volume over the size of one: subtract w from phi(1).",
        N_D,
        transform.entropy.subs,
        {r: 1, phi_value: gardner_entropy, w: size},
    )
    page.formula(
        "dominant_representations",
        "The entropy of the internal representations that dominate Gardner's volume",
        N_D,
        count,
        needed(where, count),
        equation=23,
        uses=("gardner_entropy", "volume_entropy", "saddle_q_star"),
        condition="q and q* solve the saddle-point equations at r = 1",
    )
    return _entropic_size(transform, lambda expr: expr)


def _entropic_size(transform: Legendre, notation: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    rational, logarithms = sp.expand(at_one_replica(transform.entropic_size)).as_independent(
        sp.log, as_Add=True
    )
    return logarithms + sp.factor(notation(rational))


def _size(theory: FreeEnergy, transform: Legendre, trace: Trace) -> sp.Expr:
    marked = (theory.vote_chance * transform.size_observable).xreplace({u: argument(VOTED_FIELD, y)})
    mean = FieldAverage(Trace(trace.factor_of(1), Average(marked, y)) / D)
    return _entropic_size(transform, in_overlaps) + alpha * K * mean


def _capacity(page: Page, entropic: sp.Expr, kernel: sp.Expr) -> sp.Expr:
    """As q -> 1 both parts of the free energy diverge like 1 / (1-q). The capacity is where they balance."""
    cost = page.derive(
        "As q -> 1 the kernel tends to 1 for h < 0, where the vote agrees with the field. For h > 0 it lies in the "
        "Gaussian tail of H.",
        sp.log(b(h)),
        far_tail,
        with_logs_of_tails(kernel),
    )
    energy = page.assume(
        "The cheapest allowed votes then rule the trace. They cost the squared distance from the K fields to the "
        "nearest orthant of allowed votes. Its mean is d_rms^2.",
        FieldAverage(sp.log(D)),
        cost.subs(h**2, distance),
        by="tests/solve/test_storage.py::test_overlap_tends_to_one_at_the_gardner_capacity",
    )
    gain = page.derive("The weights' entropy diverges too. Keep its largest term.", S, _pole, entropic)
    load = sp.Symbol("alpha_G")
    capacity = page.derive(
        "q reaches 1 at the load at which the two cancel.", load, solve_linear, gain + alpha * energy, alpha
    )
    page.formula(
        "gardner_limit",
        "The load at which q reaches 1, from the mean squared distance of the K fields to an allowed orthant",
        load,
        capacity,
        uses=("gardner_entropy",),
    )
    return capacity


def _pole(expr: sp.Expr) -> sp.Expr:
    return expand(expr.subs(q, 1 - eps), eps).as_expr()


def _routines(entropic: sp.Expr, log_kernel: sp.Expr, capacity: sp.Expr) -> tuple[Routine, ...]:
    unit_stiffness = at_one_replica(r / lam)
    return (
        Routine(
            "kernels",
            "gardner_unit",
            "ln b(h) at r = 1, and its first two derivatives in units of the stiffness.",
            (h, eps),
            tuple(log_kernel.diff(h, k) / (unit_stiffness if k else 1) for k in range(3)),
        ),
        Routine(
            "storage",
            "gardner_entropy",
            "ln(V_G) / N = -g(1), from E ln P.",
            (q, eps, alpha, mean_log_P),
            entropic + alpha * mean_log_P,
        ),
        Routine(
            "storage",
            "gardner_capacity",
            "The load at which q reaches 1, from the mean squared distance to an allowed orthant.",
            (distance,),
            capacity,
        ),
    )
