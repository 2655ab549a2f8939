"""The loads at which something happens to the replica-symmetric saddle point of a machine with K votes."""

import math
from typing import Any

from replicalc.averages.votes import coarse_trace
from replicalc.committee.problem import Problem, Rule
from replicalc.committee.storage import Gardner, Spectrum, counting_problem
from replicalc.errors import NotConverged
from replicalc.model.decoders import Decoder
from replicalc.model.weights import Weights
from replicalc.solve.accuracy import ROUNDING, Targets
from replicalc.solve.arguments import gardner_capacity
from replicalc.solve.engine.branches import COARSE_STEPS, has_one_branch, has_symmetric_branch
from replicalc.solve.engine.crossings import ROUGH_POSITION, LoadSearch
from replicalc.solve.engine.refinement import Solution
from replicalc.solve.engine.saddle import branch_name, find_saddle

CRITERIA = {
    "dominant": "N_D = 0",
    "count": "N_R = 0",
    "gardner": "q reaches 1 in Gardner's volume",
    "at": "the mode 011 turns unstable at r = 1",
    "entropy": "the entropy of binary weights vanishes",
}
_FIELDS = {"dominant": "entropy", "count": "entropy", "at": "replicon_011", "entropy": "objective"}
_NAMES = {"objective": "gardner_entropy"}  # in a result
_EDGE = 1e-3  # how near to the Gardner capacity a crossing is looked for
_NEAR_EDGE = 0.95  # the share of the Gardner capacity from which a coarse grid may mislead


def load_fields(solution: Solution, branch: str) -> dict[str, Any]:
    """A solved load as the fields of a result."""
    return {
        "alpha": solution.fields["alpha"],
        "uncertainty": solution.uncertainty,
        "residual": solution.residual,
        "method": solution.method,
        "branch": branch,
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


def crossing(decoder: Decoder, weights: Weights, criterion: str, targets: Targets) -> dict[str, Any]:
    """The least load at which this criterion is met."""

    def problem_at(alpha: float) -> Problem:
        if criterion == "count":
            return counting_problem(Gardner(decoder, alpha))
        if criterion == "dominant":
            return Spectrum(decoder, alpha)
        return Gardner(decoder, alpha, replicons=criterion == "at", weights=weights)

    def margin(position: float) -> float:
        problem, best = search.problem(position), search.best(position)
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
        search = LoadSearch(problem_at, highest, targets, COARSE_STEPS[first:], unique)
        root = search.sign_change(margin, guess)
        if root is None and (
            edge := _next_to_overlap_one(problem_at((1 - _EDGE) * highest), weights, criterion, field)
        ):
            return edge
        if root is not None and search.problem(root).alpha < _NEAR_EDGE * highest:
            break
        guess = _NEAR_EDGE * highest if root is None else search.problem(root).alpha
        # The finer grids only place the crossing: they need not scan for rivals where this one saw none.
        unique = root is not None and not has_symmetric_branch(decoder) and len(search.branches(root)) == 1
    if root is None:
        raise NotConverged(
            f"The load at which {CRITERIA[criterion]} cannot be told from the Gardner capacity {highest:.7g}. "
            "Use criterion='gardner' for that."
        )
    if has_one_branch(decoder):
        solution = search.zero(root, field)
    elif search.jumps(root):
        note = f"The saddle point changes branch here, so {_NAMES.get(field, field)} jumps across 0."
        return load_fields(search.coexistence(root), "jump") | {"notes": (note,)}
    else:
        solution = search.zero(root - ROUGH_POSITION, field)
    return load_fields(solution, branch_name(solution))
