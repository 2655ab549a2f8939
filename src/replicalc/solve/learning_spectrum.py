"""The volumes of internal representations with a teacher, at any r: (10)."""

import math
from dataclasses import replace

import numpy as np

from replicalc.errors import InvalidInput, Unresolved
from replicalc.inputs import positive_number
from replicalc.numerics.newton import newton
from replicalc.numerics.votes import MAX_GUIDED_UNITS, coarse_trace
from replicalc.numerics.votes.interface import Array
from replicalc.numerics.work import work_limit
from replicalc.solve.accuracy import Targets, checked_tolerance, default_tolerance
from replicalc.solve.arguments import finite_machine
from replicalc.solve.branches import candidates, has_one_branch
from replicalc.solve.guard import guarded
from replicalc.solve.learning import teacher
from replicalc.solve.perceptron import learning_perceptron
from replicalc.solve.problem import Rule, split
from replicalc.solve.refinement import refine
from replicalc.solve.results import TeacherSpectrumResult
from replicalc.solve.saddle import lowest
from replicalc.solve.teacher_equations import Teacher, TeacherSpectrum

_STRIDE = 0.7  # in ln r
_COARSE_STEP = 0.45
_MOST_WORK = 25e9  # for following one branch


@guarded
def teacher_spectrum(
    *, K: float, alpha: float, r: float, decoder: str = "committee", tol: float | None = None
) -> TeacherSpectrumResult:
    """The free energy s(r), (10), stationary in p, q and q*, and its point (w, entropy).

    K runs from 1 to 5, and ``r`` is above 0. At r = 1 this is `teacher`, with ``s`` its ``bayes_entropy``.
    """
    tol, machine = checked_tolerance(tol), finite_machine(K, decoder)
    alpha, r = positive_number("alpha", alpha), positive_number("r", r)
    if machine.K > MAX_GUIDED_UNITS:
        raise InvalidInput(
            f"K={machine.K:.6g} is too large for teacher_spectrum, which takes K from 1 to {MAX_GUIDED_UNITS}. "
            "For r = 1 at any K, use teacher."
        )
    if machine.K == 1:
        return _single_unit(alpha, r, machine.name, tol)

    problem, targets = TeacherSpectrum(machine, alpha, r), Targets(tol or default_tolerance(machine.K))
    rule = Rule(coarse_trace(machine, problem.scenario), _COARSE_STEP)
    delta = learning_perceptron(alpha * machine.K).one_minus_q
    solutions = []
    for candidate in candidates(plain := Teacher(machine, alpha)):
        outer = candidate.point[0]
        if split(1.0, outer)[1] < 1.02 * delta:  # as for parity at large loads: a rough q would hide q* - q
            outer = refine(plain, candidate.point, candidate.evaluation.law, Targets(1e-9)).point[0]
        gap = split(1.0, outer)[1] - delta
        # At r = 1, p = q makes the third unknown equal to the first.
        start = (
            _continued(problem, np.array([outer, math.log(delta / gap), outer]), rule) if gap > 0 else None
        )
        if start is not None:
            solutions.append(refine(problem, start, problem.evaluate(start, rule).law, targets))
    if not solutions:
        raise Unresolved("no saddle point of r = 1 could be followed this far")
    saddle = lowest(solutions, targets)
    names = ("p", "one_minus_p", "q_star", "one_minus_q_star", "w", "entropy")
    fields = saddle.result_fields(problem, *names, s="objective")
    fields["method"] = "grid"
    if not has_one_branch(machine):
        fields["notes"] += ("Only the branches that exist at r = 1 were followed to this r.",)
    return TeacherSpectrumResult(**fields, r=r)


@work_limit(_MOST_WORK)
def _continued(problem: TeacherSpectrum, point: Array, rule: Rule) -> Array | None:
    """The rough saddle point at the problem's r, followed from r = 1; None if its branch ends on the way."""
    free, goal = np.isfinite(point), math.log(problem.r)
    position, stride, velocity = 0.0, _STRIDE, np.zeros(free.sum())
    while position != goal:
        ahead = goal if abs(goal - position) <= stride else position + math.copysign(stride, goal)

        def residuals(unknowns: Array, at: float = ahead) -> Array:
            trial = point.copy()
            trial[free] = unknowns
            return np.array(replace(problem, r=math.exp(at)).evaluate(trial, rule).residuals)[free]

        guess = point[free] + velocity * (ahead - position)
        end = newton(residuals, guess, lambda values: np.full(len(values), 1e-3))
        if end.converged and np.abs(end.point - guess).max() < 1.5:
            velocity = (end.point - point[free]) / (ahead - position)
            point[free], position, stride = end.point, ahead, stride * 1.3
        elif (stride := stride / 3) < 0.01:
            return None
    return point


def _single_unit(alpha: float, r: float, decoder: str, tol: float | None) -> TeacherSpectrumResult:
    """One unit has a single internal representation, so nothing depends on r, and p = q = q*."""
    unit = teacher(K=1, alpha=alpha, decoder=decoder, tol=tol)
    same = ("q", "one_minus_q", "Q2", "one_minus_Q2", "q_star", "one_minus_q_star", "entropy")
    sources = {name: name for name in same} | {"p": "q", "one_minus_p": "one_minus_q"}
    sources |= {"s": "bayes_entropy", "w": "bayes_entropy"}
    fields = {name: getattr(unit, source) for name, source in sources.items()}
    fields["w"] = -fields["s"]
    fields |= {
        name: getattr(unit, name)
        for name in ("K", "decoder", "alpha", "branch", "method", "residual", "notes")
    }
    uncertainty = {name: unit.uncertainty[source] for name, source in sources.items()}
    return TeacherSpectrumResult(**fields, r=r, uncertainty=uncertainty)
