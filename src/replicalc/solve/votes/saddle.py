"""From a problem to its saddle point: find the branches, refine those in the running, and take the lowest."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from replicalc.averages.votes import coarse_trace
from replicalc.committee.problem import LOWEST_LOGIT, Problem, Rule
from replicalc.committee.storage import Gardner
from replicalc.errors import Unresolved
from replicalc.solve.accuracy import Targets
from replicalc.solve.stationary.choice import ranked
from replicalc.solve.stationary.kinds import ties
from replicalc.solve.stationary.system import Solution
from replicalc.solve.votes.branches import Branch, branches
from replicalc.solve.votes.rules import refined
from replicalc.solve.votes.warm_start import Paths

_ROUGH_VALUE = 0.03  # more than the coarse rules' relative error in a free energy
_ROUGH_REPLICON = 0.15  # and than their error in a replicon
# Rounding, or the last extrapolation, may leave these just outside their range.
_HIGHEST = {"gibbs_error": 0.5, "bayes_error": 0.5} | {
    prefix + name: 1.0 for name in ("q", "q_star", "Q2", "p") for prefix in ("", "one_minus_")
}


@dataclass(frozen=True)
class Saddle:
    """The saddle point that a result reports. ``known`` holds fields found otherwise, with their error bounds."""

    solution: Solution
    branch: str
    targets: Targets
    notes: tuple[str, ...] = ()
    known: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    def result_fields(self, problem: Problem, *names: str, **sources: str) -> dict[str, Any]:
        """The arguments of a result: the overlaps, the fields ``names``, and those renamed from ``sources``.

        A source of ``""`` stands for a field that is exactly 0 here.
        """
        overlaps = ("q", "one_minus_q", "Q2", "one_minus_Q2")
        sources = {name: name for name in (*overlaps, *names)} | sources
        solution = self.solution
        fields = {name: solution.fields[source] if source else 0.0 for name, source in sources.items()}
        uncertainty = {
            name: solution.uncertainty[source] if source else 0.0 for name, source in sources.items()
        }
        for name in fields.keys() & _HIGHEST:
            fields[name] = min(max(fields[name], 0.0), _HIGHEST[name])
        for name, (value, error) in self.known.items():
            fields[name], uncertainty[name] = value, error
        branch, notes = self.branch, self.notes + self.targets.notes(fields, uncertainty)
        if not math.isfinite(solution.point[0]) and not problem.has_symmetric_branch:
            lowest_q = math.exp(LOWEST_LOGIT)
            branch, notes = "q > 0", (*notes, f"q is below {lowest_q:.0e}, and is given as 0.")
            # An error rate changes by a share K q of itself, which is far below its rounding.
            uncertainty |= {
                name: uncertainty[name] + lowest_q for name in sources if not name.endswith("_error")
            }
        if fields.get("entropy", 0.0) < -uncertainty.get("entropy", 0.0):
            notes += ("The entropy is negative: typical machines have no such internal representations.",)
        return fields | {
            "K": problem.decoder.K,
            "decoder": problem.decoder.name,
            "alpha": problem.alpha,
            "branch": branch,
            "method": solution.rule.trace.method,
            "residual": solution.residual,
            "uncertainty": uncertainty,
            "notes": notes,
        }

    def is_unstable(self, problem: Gardner) -> bool:
        """Whether the mode 011 clearly is. A coarse rule tells, except next to the load at which it turns."""
        problem, point = replace(problem, replicons=True), self.solution.point
        replicon = problem.evaluate(
            point, Rule(coarse_trace(problem.decoder, problem.scenario), 0.45)
        ).fields["replicon_011"]
        if abs(replicon) < _ROUGH_REPLICON:
            replicon = problem.evaluate(point, self.solution.rule).fields["replicon_011"]
        return bool(replicon > 10 * self.targets.tol)


def branch_name(solution: Solution) -> str:
    """The name of the branch that a solution lies on."""
    return "q > 0" if math.isfinite(solution.point[0]) else "q = 0"


def lowest(solutions: list[Solution], targets: Targets, others: int = 0) -> Saddle:
    """The solution of lowest free energy, with a note on its rivals and on ``others`` that were far higher."""
    best, *rivals = ranked(solutions, lambda each: each)
    notes = []
    if rivals or others:
        notes.append(
            f"Of {len(solutions) + others} competing saddle points, this one has the lowest free energy."
        )
    for rival in rivals:
        if ties(best, rival):
            notes.append(f"The one at q = {rival.fields['q']:.6g} ties with it within the numerical error.")
    return Saddle(best, branch_name(best), targets, tuple(notes))


def _rough_error(problem: Problem, branch: Branch) -> float:
    """How far off a coarse free energy may be."""
    return _ROUGH_VALUE * max(1.0, abs(branch.value), problem.cancelling_terms(branch.point))


def find_saddle(problem: Problem, targets: Targets, paths: Paths | None = None) -> Saddle:
    """The problem's saddle point of lowest free energy. ``paths`` remembers those of a sweep, to start from."""
    if (saddle := imperfect_saddle(problem, targets, paths)) is None:
        raise Unresolved("there is no saddle point below q = 1")
    return saddle


def imperfect_saddle(problem: Problem, targets: Targets, paths: Paths | None = None) -> Saddle | None:
    """The lowest saddle point below q = 1, or None if only a perfect branch is left."""
    # Only a unique branch is continued from its neighbours, so that a warm start cannot change the choice.
    path = paths.of(problem, targets) if paths and problem.has_one_branch else None
    if path and (continued := path.continued_to(problem)):
        return lowest([continued], targets)

    if not (found := branches(problem)):
        return None
    cut = min(each.value + _rough_error(problem, each) for each in found)
    running = [each for each in found if each.value - _rough_error(problem, each) <= cut]
    try:
        solutions = [refined(problem, each.point, each.evaluation.law, targets) for each in running]
    except Unresolved:
        # Within a rule's error of its spinodal a branch may not be there at all, and has long lost to the perfect one.
        if all(
            each.evaluation.fields.get("advantage", 0.0) < -_rough_error(problem, each) / 3
            for each in running
        ):
            return None
        raise
    if path and math.isfinite(solutions[0].point[0]):
        path.restart(problem, solutions[0])
    return lowest(solutions, targets, len(found) - len(running))
