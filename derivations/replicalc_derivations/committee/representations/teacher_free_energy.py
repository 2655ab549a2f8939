"""Learning a rule: the free energy s(r), (10), and its saddle-point equations.

The outputs now come from a teacher with the same architecture. It is one more replica, with the overlap p
to all the others. It changes the determinant by a Schur complement, and weights each output by the chance
P_T that it gives that output.
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.symbolic.algebra import require_zero, solve_linear
from replicalc.symbolic.gaussian import gaussian_average
from replicalc.symbolic.nodes import FieldAverage
from replicalc.symbolic.overlap_matrix import replica_limit
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Chapter, Routine, needed
from replicalc_derivations.committee.representations import free_energy, saddle, vote_shift
from replicalc_derivations.committee.representations.free_energy import (
    SIMULATED,
    FreeEnergy,
    S,
    b,
    over_minus_r,
)
from replicalc_derivations.committee.representations.marked_units import TRACE, MarkedUnits
from replicalc_derivations.model import Model
from replicalc_derivations.symbols import (
    D,
    alpha,
    delta,
    gap,
    h,
    in_overlaps,
    lam,
    n,
    p,
    q,
    r,
)

s = sp.Function("s")
P_T = sp.Symbol("P_T", positive=True)
unexplained = sp.Symbol("q_minus_p_squared", positive=True)
OUTPUTS = 2  # a sum over the outputs is twice their average


@dataclass(frozen=True)
class TeacherFreeEnergy:
    """``-r s(r) = entropic + energy``, where P_T is the trace of the teacher's ``kernel``.

    The three sides are the entropic ones of the equations for q, q* and p.
    """

    entropic: sp.Expr
    energy: sp.Expr
    kernel: sp.Expr  # in h, p, q and `unexplained`
    outer_side: sp.Expr
    inner_side: sp.Expr
    teacher_side: sp.Expr
    chapter: Chapter


@cache
def derive(model: Model) -> TeacherFreeEnergy:
    """s(r) for this model."""
    theory, equations, page = free_energy.derive(model), saddle.derive(model), Page(_as_on_paper)
    page.assume(
        "The outputs now come from a teacher, a machine of the same kind with random weights. It is one more replica, "
        "with the same overlap p to every student.",
        by=SIMULATED,
    )
    entropic = page.derive(
        "The students' volume at a given teacher has the Schur complement of Q in place of Q, which lowers every "
        "entry by p^2. Take the first order in n.",
        S,
        replica_limit,
        model.weights_entropy(theory.overlaps.given_teacher(p)),
        n,
    )
    require_zero(entropic - theory.entropic.subs(q, q - p**2), "the teacher only replaces q by q - p^2")
    mean, variance, kernel = _teachers_vote(page)
    energy = _free_energy(page, theory, entropic, kernel)

    # q and q* act on the energy as in storage. p is a covariance: it acts as d/dh times the teacher's derivative.
    outer_side, inner_side = equations.sides(entropic)
    teacher_side = sp.factor(-entropic.diff(p)).subs(equations.lam, lam)
    chapter = page.chapter("Learning a rule", _routines(model, mean, variance, teacher_side))
    return TeacherFreeEnergy(entropic, energy, kernel, outer_side, inner_side, teacher_side, chapter)


def _as_on_paper(expr: sp.Expr) -> sp.Expr:
    return in_overlaps(expr.xreplace({unexplained: q - p**2}))


def _teachers_vote(page: Page) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """The mean and the variance of the teacher's field, given the students' common h; and the chance of its vote."""
    field, own = sp.symbols("z_T t", real=True)
    covariance = page.define(
        "The teacher's field z_T has the variance 1. Its covariance with every student's field lies in the part h that "
        "they all share, which has the variance q.",
        sp.Function("E")(field * h),
        p,
    )
    exponent = page.derive(
        "Invert that matrix, for the exponent of the joint density.",
        sp.Function("psi")(field, h),
        lambda fields: _gaussian_exponent(sp.Matrix([[1, covariance], [covariance, q]]), fields),
        sp.Matrix([field, h]),
    )
    mean = page.derive(
        "At a given h, z_T is Gaussian. Its mean is where that exponent is stationary.",
        sp.Symbol("m_T"),
        _peak,
        exponent,
        field,
    )
    variance = page.derive(
        "Its variance follows from the curvature.", sp.Symbol("v_T"), _width, exponent, field
    )
    kernel = page.derive(
        "Average over it, for the chance of the teacher's vote. As for the students, h counts against the vote.",
        sp.Function("b_T")(h),
        gaussian_average,
        sp.Heaviside(sp.sqrt(variance) * own - mean),
        own,
    )
    return mean, variance, kernel


def _gaussian_exponent(covariance: sp.Matrix, variables: sp.Matrix) -> sp.Expr:
    return sp.factor(-variables.dot(covariance.inv() * variables) / 2)


def _peak(exponent: sp.Expr, variable: sp.Symbol) -> sp.Expr:
    return sp.factor(solve_linear(exponent.diff(variable), variable))


def _width(exponent: sp.Expr, variable: sp.Symbol) -> sp.Expr:
    return sp.factor(sp.factor(-1 / exponent.diff(variable, 2)).subs(p**2, q - unexplained))


def _free_energy(page: Page, theory: FreeEnergy, entropic: sp.Expr, kernel: sp.Expr) -> sp.Expr:
    """s(r). Returns the patterns' part of -r s."""
    trace = page.derive(
        "With this kernel the trace is the chance that the teacher gives the output in question.",
        P_T,
        TRACE.replace,
        b,
        sp.Lambda(h, kernel),
    )
    energy = page.define(
        "In storage each output has the chance 1/2, and the average over the fields includes the mean over the two. "
        "Now it has the chance P_T, so the patterns' part of phi becomes this.",
        sp.Symbol("phi_P"),
        OUTPUTS * alpha * FieldAverage(P_T * sp.log(D)),
    )
    free = page.derive("Add the weights' entropy, and divide by -r.", s(r), over_minus_r, entropic + energy)
    page.formula(
        "teacher_free_energy",
        "The free energy of the volumes, with a teacher",
        s(r),
        free,
        needed((*MarkedUnits(theory).definitions, (P_T, trace)), free),
        equation=10,
        uses=("free_energy",),
        condition="p, q and q* make it stationary",
        note="The printed q_0 is q.",
    )
    return energy


def _routines(model: Model, mean: sp.Expr, variance: sp.Expr, teacher_side: sp.Expr) -> tuple[Routine, ...]:
    cross, teacher_slope, cross_response = sp.symbols("cross teacher_logit_slope cross_response", real=True)
    votes = vote_shift.derive(model)
    return (
        Routine(
            "teacher",
            "field",
            "The mean and the variance of the teacher's field, given the students' common field h.",
            (h, p, q, unexplained),
            (mean, variance),
        ),
        Routine(
            "teacher",
            "cross_response",
            "The integrand, over h, of the average in the equation for p. cross is K E[d_teacher d].",
            (teacher_slope, vote_shift.slope, vote_shift.mirror_slope, cross),
            teacher_slope
            * votes.first.diff(vote_shift.shift).subs(vote_shift.logit_slope, votes.logit_slope)
            * cross,
        ),
        Routine(
            "teacher",
            "overlap_ratio",
            "The two sides of the saddle-point equation for p, divided; 1 at the saddle point.",
            (p, delta, gap, r, alpha, cross_response),
            alpha * cross_response * r / lam / teacher_side,
            ((lam, saddle.derive(model).lam),),
        ),
    )
