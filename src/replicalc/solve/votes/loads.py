"""The loads at which something happens to the replica-symmetric saddle point of a machine with K votes."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from replicalc.averages.votes import coarse_trace
from replicalc.averages.votes.interface import Array
from replicalc.committee.problem import COARSE_STEPS, Problem, Rule, split
from replicalc.committee.storage import Gardner, Spectrum, counting_problem, gardner_capacity
from replicalc.committee.teacher import Teacher
from replicalc.errors import NotConverged, Unresolved
from replicalc.model.decoders import Decoder
from replicalc.model.weights import Weights
from replicalc.solve.accuracy import ROUNDING, Targets
from replicalc.solve.continuation.thresholds import State, Thresholds
from replicalc.solve.stationary.system import Sample, Sampler, Solution
from replicalc.solve.votes.branches import Branch, branches, rough_residuals, roughly
from replicalc.solve.votes.rules import refined, sample
from replicalc.solve.votes.saddle import branch_name, find_saddle

CRITERIA = {
    "dominant": "N_D = 0",
    "count": "N_R = 0",
    "gardner": "q reaches 1 in Gardner's volume",
    "at": "the mode 011 turns unstable at r = 1",
    "entropy": "the entropy of binary weights vanishes",
}
_FIELDS = {"dominant": "entropy", "count": "entropy", "at": "replicon_011", "entropy": "value"}
_NAMES = {"value": "gardner_entropy"}  # in a result
_EDGE = 1e-3  # how near to the Gardner capacity a crossing is looked for
_NEAR_EDGE = 0.95  # the share of the Gardner capacity from which a coarse grid may mislead
_ROUGH_POSITION, _LAST_POSITION = 4e-3, 9.0
_HEADROOM = 1e6  # of a search with no highest load, over the one that it expects


class _Loads(Thresholds):
    """A family of problems, at loads below ``highest``.

    The position is ln(alpha) at first, and the logarithm of the inverse distance as the highest load nears.
    ``margin`` of the best branch is positive up to the load that is looked for.
    """

    reported, xtol, tol = ("alpha",), _ROUGH_POSITION, 0.03

    def __init__(
        self,
        problem_at: Callable[[float], Problem],
        highest: float,
        targets: Targets,
        margin: Callable[[Problem, Branch], float],
        steps: tuple[float, ...] = COARSE_STEPS,
        unique: bool = False,
    ) -> None:
        self._problem_at, self._highest, self._targets = problem_at, highest, targets
        problem = problem_at(highest / 2)
        self._margin_of, self._steps, self.is_unique = margin, steps, unique or problem.has_one_branch
        self._rule, self.has_rivals = Rule(coarse_trace(problem.decoder, problem.scenario), steps[0]), False

    def problem(self, position: float) -> Problem:
        return self._problem_at(split(self._highest, position)[0])

    def position(self, load: float) -> float:
        return math.log(load / (self._highest - load))

    def change_near(self, load: float) -> list[State]:
        """`change`, searching from this load."""
        guess = self.position(load)
        return self.change(guess, (guess - 30, _LAST_POSITION), 0.7)

    def survey(self, position: float) -> State | None:
        found = branches(self.problem(position), self._steps, self.is_unique)
        self.has_rivals = len(found) > 1
        return self._state(found[0], position) if found else None

    def residuals(self, points: Array) -> Array:
        return rough_residuals(lambda position: self.problem(position).plain(), self._rule, points)

    def state(self, point: Array) -> State:
        evaluation = roughly(self.problem(point[-1]).plain(), point[:-1], self._rule)
        return self._state(Branch(point[:-1], evaluation), point[-1])

    def _state(self, branch: Branch, position: float) -> State:
        margin = self._margin_of(self.problem(position), branch)
        return State(np.append(branch.point, position), margin, branch.value, branch.evaluation.law)

    def sample(self, points: Array, rule: Rule) -> Sample:
        problem = self.problem(points[-1])
        at = sample(problem, points[:-1], rule)
        return at._replace(fields=at.fields | {"alpha": (problem.alpha, 0.0)})

    def solved(self, equations: Sampler, start: Array, near: State) -> Solution:
        # Right below the Gardner capacity, the first rules may have no such load at all.
        problem, first_rung = self.problem(start[-1]), 2 * (start[-1] > 4)
        return refined(
            problem, start, near.context, self._targets, equations=equations, first_rung=first_rung
        )


def _load_fields(solution: Solution | None, branch: str) -> dict[str, Any]:
    """A solved load as the fields of a result."""
    if solution is None:
        raise Unresolved("no branch is left at the load of the transition")
    return {
        "alpha": solution.fields["alpha"],
        "uncertainty": solution.uncertainty,
        "residual": solution.residual,
        "method": solution.rule.trace.method,
        "branch": branch or branch_name(solution),
    }


def at_overlap_one(decoder: Decoder, weights: Weights) -> dict[str, Any]:
    """The load at which q reaches 1."""
    alpha, error = gardner_capacity(decoder, weights)
    fields = {"alpha": alpha, "uncertainty": {"alpha": error + ROUNDING * alpha}, "residual": 0.0}
    return fields | {"branch": "q = 1", "method": "order statistics"}


def _next_to_overlap_one(
    problem: Problem, weights: Weights, criterion: str, field: str
) -> dict[str, Any] | None:
    """The Gardner capacity, if a solve just below it confirms that the field has not changed sign by then."""
    fields = at_overlap_one(problem.decoder, weights)
    solution = find_saddle(problem, Targets(1e-3)).solution
    margin = -solution.fields[field] if criterion == "at" else solution.fields[field]
    if margin <= solution.uncertainty[field]:
        return None
    note = f"This is the Gardner capacity: {_NAMES.get(field, field)} keeps its sign to within {_EDGE:.1%} of it."
    return fields | {"uncertainty": {"alpha": _EDGE * fields["alpha"]}, "notes": (note,)}


def capacity(decoder: Decoder, weights: Weights, criterion: str, targets: Targets) -> dict[str, Any]:
    """The least load at which this criterion is met."""

    def problem_at(alpha: float) -> Problem:
        if criterion == "count":
            return counting_problem(Gardner(decoder, alpha))
        if criterion == "dominant":
            return Spectrum(decoder, alpha)
        return Gardner(decoder, alpha, replicons=criterion == "at", weights=weights)

    def margin(problem: Problem, best: Branch) -> float:
        if criterion != "at":
            return best.evaluation.fields[field]
        return -problem.evaluate(best.point, Rule(coarse_trace(decoder, problem.scenario), 0.3)).fields[field]

    field, highest = _FIELDS[criterion], gardner_capacity(decoder, weights)[0]
    guess = min(0.45 * highest, 2.5) if criterion == "at" else min(0.7 * highest, 3 + math.log(decoder.K) / 3)
    if criterion == "entropy":  # a weight holds a bit at most
        guess = min(0.7 * highest, 0.9)
    if criterion == "at" and decoder.family == "parity":
        guess = 0.45 * highest  # from K = 3 on, q = 0 is stable until q jumps, at a load of order K^2
    # Each grid has a Gardner capacity of its own, so a crossing just below that needs the finest.
    unique = False
    for first in range(len(COARSE_STEPS)):
        loads = _Loads(problem_at, highest, targets, margin, COARSE_STEPS[first:], unique)
        if not (change := loads.change_near(guess)):
            if edge := _next_to_overlap_one(problem_at((1 - _EDGE) * highest), weights, criterion, field):
                return edge
            guess, unique = _NEAR_EDGE * highest, False
            continue
        problem = loads.problem(change[0].position)
        if problem.alpha < _NEAR_EDGE * highest:
            break
        # The finer grids only place the crossing: they need not scan for rivals where this one saw none.
        guess, unique = problem.alpha, not (problem.has_symmetric_branch or loads.has_rivals)
    if not change:
        raise NotConverged(
            f"The load at which {CRITERIA[criterion]} cannot be told from the Gardner capacity {highest:.7g}. "
            "Use criterion='gardner' for that."
        )
    solution, is_jump = loads.located(change, field)
    note = f"The saddle point changes branch here, so {_NAMES.get(field, field)} jumps across 0."
    return _load_fields(solution, "jump" * is_jump) | {"notes": (note,) * is_jump}


def learning_threshold(decoder: Decoder, targets: Targets) -> dict[str, Any]:
    """The load at which q leaves 0, for a decoder that has that branch."""
    loads = _Loads(
        lambda alpha: Teacher(decoder, alpha),
        _HEADROOM,
        targets,
        lambda problem, best: 1.0 if best.point[0] == -math.inf else -1.0,
    )
    if not (change := loads.change_near(1 + math.log2(decoder.K))):
        raise NotConverged(
            f"With decoder={decoder.name!r}, no learning was found up to the load {_HEADROOM:g}."
        )
    solution, is_jump = loads.located(change, None)
    return _load_fields(solution, "jump" if is_jump else "q = 0") | {"continuous": not is_jump}


def perfect_learning(decoder: Decoder, weights: Weights, noise: float, targets: Targets) -> dict[str, Any]:
    """The load at which the perfect branch q = 1 takes over, and the ``spinodal`` at which the last other one ends.

    That is infinite if q = 0 stays stable at every load, as for parity from K = 3 on.
    """
    problem = Teacher(decoder, 1.0, noise=noise, weights=weights)
    loads = _Loads(
        lambda alpha: replace(problem, alpha=alpha),
        _HEADROOM**4 * problem.information_bound,
        targets,
        lambda problem, best: best.evaluation.fields["advantage"],
    )
    if not (change := loads.change_near(problem.information_bound)):
        raise Unresolved("the transition to perfect learning was not found")
    fields, spinodal, error = _load_fields(loads.located(change[:1], "advantage")[0], "jump"), math.inf, 0.0
    if problem.has_continuous_onset or not problem.has_symmetric_branch:
        fold = loads.last_end(change[0], max(targets.tol, ROUNDING))
        spinodal, error = fold.fields["alpha"], fold.uncertainty["alpha"]
    return fields | {
        "spinodal": spinodal,
        "uncertainty": fields["uncertainty"] | {"spinodal": error},
        "notes": (),
    }
