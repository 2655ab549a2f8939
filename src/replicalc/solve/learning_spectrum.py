"""The volumes of internal representations with a teacher, at any r: (10)."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from replicalc.averages.votes import MAX_SPECTRUM_UNITS, coarse_trace
from replicalc.averages.votes.interface import Array
from replicalc.averages.work import work_limit
from replicalc.committee.problem import Rule, split
from replicalc.committee.teacher import Teacher, TeacherSpectrum
from replicalc.errors import InvalidInput, Unresolved
from replicalc.inputs import positive_number
from replicalc.model.decoders import Decoder
from replicalc.model.setting import finite_machine
from replicalc.solve.accuracy import Targets, checked_tolerance, default_tolerance
from replicalc.solve.continuation.walks import Walk
from replicalc.solve.guard import guarded
from replicalc.solve.learning import teacher
from replicalc.solve.perceptron import learning_perceptron
from replicalc.solve.results import TeacherSpectrumResult
from replicalc.solve.votes.branches import branches, rough_residuals
from replicalc.solve.votes.rules import refined
from replicalc.solve.votes.saddle import lowest

_ROUGH = 0.02
_COARSE_STEP = 0.45
_NEAR_ZERO = -3.0  # in ln q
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
    if machine.K > MAX_SPECTRUM_UNITS:
        raise InvalidInput(
            f"K={machine.K:.6g} is too large for teacher_spectrum, which takes K from 1 to {MAX_SPECTRUM_UNITS}. "
            "For r = 1 at any K, use teacher."
        )
    if machine.K == 1:
        return _single_unit(alpha, r, machine.name, tol)

    problem, targets = TeacherSpectrum(machine, alpha, r), Targets(tol or default_tolerance(machine.K))
    rule = Rule(coarse_trace(machine, problem.scenario), _COARSE_STEP)
    ends = [_continued(problem, start, rule) for start in _starts(Teacher(machine, alpha))]
    points, lost = (
        [point for point, arrived in ends if arrived],
        [point for point, arrived in ends if not arrived],
    )
    if not points and problem.has_symmetric_branch and any(point[0] < _NEAR_ZERO for point in lost):
        # The branch has run into q = 0, which takes over from there.
        start = _start(machine, alpha, -math.inf)
        points, lost = [point for point, arrived in [_continued(problem, start, rule)] if arrived], []
    solutions = [refined(problem, point, problem.evaluate(point, rule).law, targets) for point in points]
    if not solutions:
        raise Unresolved("no saddle point of r = 1 could be followed this far")
    saddle = lowest(solutions, targets)
    names = ("p", "one_minus_p", "q_star", "one_minus_q_star", "w", "entropy")
    fields = saddle.result_fields(problem, *names, s="value")
    fields["method"] = "grid"
    if not problem.has_one_branch:
        fields["notes"] += ("Only the branches that exist at r = 1 were followed to this r.",)
    if lost:
        fields["notes"] += (
            "One of them was lost on the way. If it reaches this r after all, it may be the lowest.",
        )
    return TeacherSpectrumResult(**fields, r=r)


def _starts(plain: Teacher) -> list[Array]:
    """The saddle points at r = 1."""
    delta = learning_perceptron(plain.alpha * plain.K).one_minus_q
    starts = []
    for branch in branches(plain):
        outer = branch.point[0]
        if split(1.0, outer)[1] < 1.02 * delta:  # as for parity at large loads: a rough q would hide q* - q
            outer = refined(plain, branch.point, branch.evaluation.law, Targets(1e-9)).point[0]
        if split(1.0, outer)[1] <= delta:
            raise Unresolved("q* lies too close to q to be resolved")
        starts.append(_start(plain.decoder, plain.alpha, outer))
    return starts


def _start(decoder: Decoder, alpha: float, outer: float) -> Array:
    """The unknowns at r = 1, where p = q makes the third equal to the first."""
    delta = learning_perceptron(alpha * decoder.K).one_minus_q
    return np.array([outer, math.log(delta / (split(1.0, outer)[1] - delta)), outer])


@work_limit(_MOST_WORK)
def _continued(problem: TeacherSpectrum, point: Array, rule: Rule) -> tuple[Array, bool]:
    """The rough saddle point, followed from r = 1 as far as it goes, and whether that is the problem's r."""
    residuals, goal = (
        partial(rough_residuals, lambda at: replace(problem, r=math.exp(at)), rule),
        math.log(problem.r),
    )
    walk = Walk(residuals, point, 0.0, goal, _ROUGH)
    for step in walk.steps():
        if walk.fold(step) is not None:
            break
    return walk.last[:-1], walk.has_arrived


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
