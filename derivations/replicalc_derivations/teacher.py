"""Learning a rule: s(r), (10), and at r = 1 the Bayesian entropy (51) and the entropy M_D, (54).

The outputs now come from a teacher with the same architecture. It is one more replica, with the overlap p
to all the others. It changes the determinant by a Schur complement, and weights each output by the chance
P_T that it gives that output.
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.symbolic.algebra import require_zero, solve_linear
from replicalc.symbolic.gaussian import gaussian_average, tidy
from replicalc.symbolic.nodes import Average, FieldAverage, Trace
from replicalc.symbolic.overlap_matrix import replica_limit
from replicalc.symbolic.records import Chapter, Formula, Routine, assumed, checked, derived, needed
from replicalc_derivations import dominant, free_energy, legendre, saddle, vote_shift
from replicalc_derivations.dominant import at_one_replica
from replicalc_derivations.free_energy import VOTED_FIELD
from replicalc_derivations.legendre import mean_log_P, phi_value, w
from replicalc_derivations.marked_units import MarkedUnits
from replicalc_derivations.model import Model
from replicalc_derivations.saddle import response
from replicalc_derivations.symbols import (
    D,
    K,
    alpha,
    delta,
    eps,
    gap,
    h,
    in_overlaps,
    lam,
    n,
    p,
    q,
    q_star,
    r,
    u,
    x,
)

s = sp.Function("s")
P_T = sp.Symbol("P_T", positive=True)
S_G, M_D = sp.symbols("S_G M_D", real=True)
unexplained = sp.Symbol("q_minus_p_squared", positive=True)
OUTPUTS = 2  # a sum over the outputs is twice their average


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
    """s(r), the saddle point p = q, S_G and M_D."""
    theory, equations, transform = free_energy.derive(model), saddle.derive(model), legendre.derive(model)

    entropic = replica_limit(model.weights_entropy(theory.overlaps.given_teacher(p)), n)
    require_zero(entropic - theory.entropic.subs(q, q - p**2), "the teacher only replaces q by q - p^2")

    # Given the students' common field h, the teacher's field is Gaussian.
    teacher_mean, teacher_variance = p * h / q, unexplained / q
    own = sp.Dummy(real=True)
    teacher_kernel = gaussian_average(model.unit(sp.sqrt(teacher_variance) * own - teacher_mean), own)
    energy = OUTPUTS * alpha * FieldAverage(P_T * sp.log(D))
    free = sp.Add(*(-term / r for term in sp.Add.make_args(entropic + energy)))

    # q and q* act on the energy as in storage. p is a covariance: it acts as d/dh times the teacher's derivative.
    outer_side, inner_side = equations.sides(entropic)
    teacher_side = sp.factor(-entropic.diff(p)).subs(equations.lam, lam)

    # At r = 1 and p = q the teacher is one more student, so the equations for p and q have the same average.
    kernel = dominant.derive(model).kernel
    require_zero(teacher_kernel.subs({p: q, unexplained: q * eps}) - kernel, "P_T = D at r = 1 and p = q")
    require_zero(_bayes_optimal(teacher_side - outer_side), "p = q solves the equation for p")
    bayes_entropic = _bayes_optimal(entropic)

    # The weight P_T then cancels the 1/D of a bracket, and the other units' votes sum to 1. One unit is left.
    def in_inner_overlap(expr: sp.Expr) -> sp.Expr:
        return _bayes_optimal(expr).xreplace({sp.log(delta): sp.log(delta), delta: 1 - q_star})

    entropic_size, bayes_inner_side = (
        sp.expand(in_inner_overlap(entropic.diff(r))),
        sp.expand(in_inner_overlap(inner_side)),
    )
    size_integrand = OUTPUTS * theory.vote_chance * transform.size_observable
    inner_integrand = OUTPUTS * theory.vote_chance * equations.inner_observable
    require_zero(
        entropic_size - bayes_entropic.xreplace({q: q_star, eps: delta}),
        "w is the free energy of a perceptron",
    )
    one_unit = {u: tidy(sp.sqrt(q + gap).subs(gap, q_star - q) * x / sp.sqrt(delta))}
    constant, size_observable = size_integrand.as_independent(u, as_Add=False)
    size = entropic_size + alpha * K * constant * Average(size_observable.xreplace(one_unit), x)
    bayes_free_energy = bayes_entropic + energy.xreplace({P_T: D})
    count = transform.entropy.subs({r: 1, phi_value: bayes_free_energy, w: size})
    slope_of_s = transform.entropy.subs({phi_value: -r * s(r), w: (-r * s(r)).diff(r)})

    teacher_trace = Trace(teacher_kernel.subs(unexplained, q - p**2).subs(h, VOTED_FIELD))
    where = needed((*MarkedUnits(theory).definitions, (P_T, teacher_trace)), free)
    at_one = ((D, in_overlaps(Trace(kernel.subs(h, VOTED_FIELD)))),)
    formulas = (
        Formula(
            "teacher_free_energy",
            "The free energy of the volumes, with a teacher",
            s(r),
            in_overlaps(free),
            equation=10,
            uses=("free_energy",),
            where=where,
            condition="p, q and q* make it stationary",
            note="The printed q_0 is q.",
            steps=(
                assumed("The teacher is one more replica, with the same overlap p to every student."),
                derived(
                    "In the determinant it leaves a Schur complement, which lowers q to q - p^2. Take n -> 0.",
                    sp.Symbol("S"),
                    in_overlaps(entropic),
                ),
                derived(
                    "Given x, the teacher's field has the mean p x / sqrt(q) and the variance 1 - p^2 / q. "
                    "Average over it for the chance of each output, and weight both outputs with that.",
                    P_T,
                    teacher_trace,
                ),
            ),
        ),
        Formula(
            "bayes_optimal_overlap",
            "At r = 1 the teacher is as close to a student as students are to each other",
            p,
            sp.factor(
                solve_linear(at_one_replica(teacher_side).subs(eps, 1 - q) - _bayes_optimal(outer_side), p)
            ),
            uses=("teacher_free_energy", "saddle_q"),
            condition="r = 1",
            steps=(
                checked(
                    "p is the covariance of the teacher's field with h, so its derivative is one derivative in each.",
                    by="tests/solve/test_teacher.py::test_teacher_spectrum_at_one_is_the_teacher",
                ),
                derived(
                    "At r = 1 and p = q, P_T equals D, and the equations for p and q hold the same average. Their "
                    "other sides agree too.",
                    in_overlaps(at_one_replica(teacher_side)),
                    in_overlaps(at_one_replica(outer_side)),
                ),
            ),
        ),
        Formula(
            "bayes_free_energy",
            "The Bayesian entropy, S_G = s(1)",
            S_G,
            in_overlaps(-bayes_free_energy),
            equation=51,
            uses=("bayes_optimal_overlap",),
            where=at_one,
            condition="q makes it stationary",
            note="By the definitions (7) and (8), S_G = +s(1). The printed (51) is -S_G.",
            steps=(derived("Put r = 1 and p = q in s(r). q* drops out."),),
        ),
        Formula(
            "teacher_entropy_from_s",
            "The entropy of the representations that contribute to S_G, from s(r)",
            M_D,
            sp.expand(slope_of_s) / r**2,
            equation=11,
            uses=("teacher_free_energy", "volume_entropy"),
            condition="r = 1",
            steps=(
                derived(
                    "The Legendre transform is that of storage, with s in place of g.",
                    M_D,
                    sp.expand(slope_of_s),
                ),
            ),
        ),
        Formula(
            "teacher_representations",
            "The entropy of the internal representations that contribute to S_G",
            M_D,
            in_overlaps(count),
            equation=54,
            uses=("teacher_entropy_from_s", "bayes_free_energy"),
            where=at_one,
            condition="q and q* make it stationary",
            steps=(
                checked(
                    "In w, the weight P_T = D cancels the 1/D. Summed over both outputs, the other units' votes give "
                    "1, and the two Gaussians of the remaining unit merge into one of variance q*.",
                    w,
                    in_overlaps(size),
                    by="tests/solve/test_teacher.py::test_teacher_spectrum_at_one_is_the_teacher",
                ),
                derived(
                    "This w is -S_G of a perceptron at the load alpha K, and q* is that perceptron's overlap."
                ),
            ),
        ),
    )

    cross, teacher_slope, cross_response = sp.symbols("cross teacher_logit_slope cross_response", real=True)
    votes = vote_shift.derive(model)
    code = (
        Routine(
            "teacher",
            "bayes_entropy",
            "S_G, (51), from the mean of the sum over the outputs of P ln P.",
            (q, eps, alpha, mean_log_P),
            -(bayes_entropic + alpha * mean_log_P),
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
            machine_and_perceptron := sp.symbols("bayes_entropy perceptron_entropy", real=True),
            transform.entropy.subs(
                {r: 1, phi_value: -machine_and_perceptron[0], w: -machine_and_perceptron[1]}
            ),
        ),
        Routine(
            "teacher",
            "field",
            "The mean and the variance of the teacher's field, given the students' common field h.",
            (h, p, q, unexplained),
            (teacher_mean, teacher_variance),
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
            ((lam, equations.lam),),
        ),
    )
    chapter = Chapter("Learning a rule", formulas, code)
    return Teacher(bayes_entropic, entropic_size, size_integrand, bayes_inner_side, inner_integrand, chapter)
