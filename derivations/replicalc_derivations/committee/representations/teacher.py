"""Learning a rule, at r = 1: the Bayesian entropy (51), and the entropy M_D of its representations, (54).

At r = 1 the teacher cannot be told from one more student, so p = q. Its chance P_T of an output is then the
trace D itself, and the size of the dominant volumes is that of a perceptron at the load alpha K.
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.symbolic.algebra import require_zero, solve_linear
from replicalc.symbolic.gaussian import tidy
from replicalc.symbolic.nodes import Average, FieldAverage, Trace
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Chapter, Definitions, Routine
from replicalc_derivations.committee.representations import (
    dominant,
    free_energy,
    legendre,
    saddle,
    teacher_free_energy,
)
from replicalc_derivations.committee.representations.dominant import at_one_replica
from replicalc_derivations.committee.representations.free_energy import VOTED_FIELD, S
from replicalc_derivations.committee.representations.legendre import Legendre, mean_log_P, phi_value, w
from replicalc_derivations.committee.representations.saddle import response
from replicalc_derivations.committee.representations.teacher_free_energy import (
    OUTPUTS,
    P_T,
    TeacherFreeEnergy,
    s,
    unexplained,
)
from replicalc_derivations.model import Model
from replicalc_derivations.symbols import (
    D_1,
    D,
    K,
    alpha,
    delta,
    eps,
    gap,
    h,
    in_overlaps,
    lam,
    p,
    q,
    q_star,
    r,
    u,
    x,
)

S_G, M_D = sp.symbols("S_G M_D", real=True)
SPECTRUM_CHECK = "tests/solve/test_teacher.py::test_teacher_spectrum_at_one_is_the_teacher"


@dataclass(frozen=True)
class Teacher:
    """The theory at r = 1 and p = q, in q, eps, q_star and delta.

    ``S_G = -(entropic + alpha E sum_outputs P ln P)``, stationary in q. With ``u = x sqrt(q* / (1-q*))``,
    ``M_D = -S_G - entropic_size - alpha K E size_integrand(u)``, and q* solves
    ``inner_side = alpha K E inner_integrand(u)``.
    """

    entropic: sp.Expr
    entropic_size: sp.Expr
    size_integrand: sp.Expr
    inner_side: sp.Expr
    inner_integrand: sp.Expr
    chapter: Chapter


def _bayes_optimal(expr: sp.Expr) -> sp.Expr:
    """``expr`` at r = 1 and p = q, with eps eliminated outside logarithms."""
    logarithms = {each: sp.Dummy() for each in at_one_replica(expr).atoms(sp.log)}
    plain = at_one_replica(expr).xreplace(logarithms).subs(p, q).subs(eps, 1 - q)
    return sp.expand(sp.factor(plain)).xreplace({dummy: each for each, dummy in logarithms.items()})


@cache
def derive(model: Model) -> Teacher:
    """The saddle point p = q, S_G and M_D."""
    general, transform, page = teacher_free_energy.derive(model), legendre.derive(model), Page(in_overlaps)
    kernel = dominant.derive(model).kernel
    where = ((D, Trace(kernel.subs(h, VOTED_FIELD))),)
    _teacher_is_a_student(page, general, kernel)
    entropic, free = _bayes_entropy(page, general, where)
    _entropy_from_s(page, transform)
    entropic_size, size_integrand = _representations(page, model, free, where)
    require_zero(
        entropic_size - entropic.xreplace({q: q_star, eps: delta}), "w is the free energy of a perceptron"
    )

    inner_side = _in_inner_overlap(general.inner_side)
    inner_integrand = _at_one_unit(model, saddle.derive(model).inner_observable)
    chapter = page.chapter("Learning a rule: r = 1", _routines(entropic, general.outer_side, transform))
    return Teacher(entropic, entropic_size, size_integrand, inner_side, inner_integrand, chapter)


def _teacher_is_a_student(page: Page, general: TeacherFreeEnergy, kernel: sp.Expr) -> None:
    teachers_kernel = page.derive(
        "Try p = q at r = 1. The teacher's kernel is then the students', so P_T = D.",
        sp.Function("b_T")(h),
        general.kernel.subs,
        {p: q, unexplained: q * eps},
    )
    require_zero(teachers_kernel - kernel, "P_T = D at r = 1 and p = q")
    average = OUTPUTS * alpha * K * FieldAverage(D_1**2 / D)
    page.quote(
        "p is the covariance of the teacher's field with h, so its derivative is one derivative in each. With P_T = D "
        "the equations for p and for q then hold the same average. D_1 is the derivative of D in h_1.",
        by=SPECTRUM_CHECK,
    )
    for_q = page.derive("The equation for q sets it to this.", average, _bayes_optimal, general.outer_side)
    for_p = page.derive(
        "The equation for p sets it to this.", average, lambda: at_one_replica(general.teacher_side)
    )
    overlap = page.derive(
        "Equate them. The trial is consistent.", p, lambda: _solved(for_p.subs(eps, 1 - q) - for_q, p)
    )
    require_zero(overlap - q, "p = q solves the equation for p")
    page.formula(
        "bayes_optimal_overlap",
        "At r = 1 the teacher is as close to a student as students are to each other",
        p,
        overlap,
        uses=("teacher_free_energy", "saddle_q"),
        condition="r = 1",
    )


def _solved(equation: sp.Expr, unknown: sp.Symbol) -> sp.Expr:
    return sp.factor(solve_linear(equation, unknown))


def _bayes_entropy(page: Page, general: TeacherFreeEnergy, where: Definitions) -> tuple[sp.Expr, sp.Expr]:
    """The weights' part of -S_G, and all of it."""
    entropic = page.derive(
        "Put r = 1 and p = q in the weights' entropy. q* drops out.", S, _bayes_optimal, general.entropic
    )
    energy = page.derive(
        "And P_T = D in the patterns' part.", sp.Symbol("phi_P"), general.energy.xreplace, {P_T: D}
    )
    page.formula(
        "bayes_free_energy",
        "The Bayesian entropy, S_G = s(1)",
        S_G,
        -(entropic + energy),
        where,
        equation=51,
        uses=("bayes_optimal_overlap",),
        condition="q makes it stationary",
        note="By the definitions (7) and (8), S_G = +s(1). The printed (51) is -S_G.",
    )
    return entropic, entropic + energy


def _entropy_from_s(page: Page, transform: Legendre) -> None:
    slope = page.derive(
        "The Legendre transform is that of storage, with s in place of g. At r = 1 the factor r^2 is 1.",
        M_D,
        lambda: sp.expand(transform.entropy.subs({phi_value: -r * s(r), w: (-r * s(r)).diff(r)})),
    )
    page.formula(
        "teacher_entropy_from_s",
        "The entropy of the representations that contribute to S_G, from s(r)",
        M_D,
        slope / r**2,
        equation=11,
        uses=("teacher_free_energy", "volume_entropy"),
        condition="r = 1",
    )


def _representations(page: Page, model: Model, free: sp.Expr, where: Definitions) -> tuple[sp.Expr, sp.Expr]:
    """M_D. Returns the weights' part of w, and the integrand of the patterns' part."""
    transform = legendre.derive(model)
    entropic_size = page.derive(
        "The size w is the derivative of phi in r. At r = 1 and p = q the weights' entropy gives this, without q.",
        sp.Derivative(S, r),
        _in_inner_overlap,
        teacher_free_energy.derive(model).entropic.diff(r),
    )
    integrand = _at_one_unit(model, transform.size_observable)
    constant, observable = integrand.as_independent(u, as_Add=False)
    merged = tidy(sp.sqrt(q + gap).subs(gap, q_star - q) * x / sp.sqrt(delta))
    size = page.quote(
        "In the patterns' part the weight P_T = D cancels the 1/D. Summed over both outputs, the other units' votes "
        "give 1, and the x and y of the remaining unit merge into one Gaussian of variance q*. So w is -S_G of a "
        "perceptron at the load alpha K, and q* is that perceptron's overlap.",
        w,
        entropic_size + alpha * K * constant * Average(observable.xreplace({u: merged}), x),
        by=SPECTRUM_CHECK,
    )
    count = page.derive(
        "Subtract w from phi(1) = -S_G.", M_D, transform.entropy.subs, {r: 1, phi_value: free, w: size}
    )
    page.formula(
        "teacher_representations",
        "The entropy of the internal representations that contribute to S_G",
        M_D,
        count,
        where,
        equation=54,
        uses=("teacher_entropy_from_s", "bayes_free_energy"),
        condition="q and q* make it stationary",
    )
    return entropic_size, integrand


def _in_inner_overlap(expr: sp.Expr) -> sp.Expr:
    return sp.expand(_bayes_optimal(expr).xreplace({sp.log(delta): sp.log(delta), delta: 1 - q_star}))


def _at_one_unit(model: Model, observable: sp.Expr) -> sp.Expr:
    """The integrand of a bracket, once P_T has cancelled its 1/D and both votes are allowed."""
    return OUTPUTS * free_energy.derive(model).vote_chance * observable


def _routines(entropic: sp.Expr, outer_side: sp.Expr, transform: Legendre) -> tuple[Routine, ...]:
    machine, perceptron = sp.symbols("bayes_entropy perceptron_entropy", real=True)
    return (
        Routine(
            "teacher",
            "bayes_entropy",
            "S_G, (51), from the mean of the sum over the outputs of P ln P.",
            (q, eps, alpha, mean_log_P),
            -(entropic + alpha * mean_log_P),
        ),
        Routine(
            "teacher",
            "load",
            "The load at which q is the saddle point of S_G.",
            (q, eps, response),
            sp.factor(at_one_replica(outer_side * (lam / r) ** 2).subs(p, q)).subs(1 - q, eps) / response,
        ),
        Routine(
            "teacher",
            "entropy",
            "M_D, (54), from S_G of the machine and of a perceptron at the load alpha K.",
            (machine, perceptron),
            transform.entropy.subs({r: 1, phi_value: -machine, w: -perceptron}),
        ),
    )
