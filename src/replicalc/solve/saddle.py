"""From a problem to its saddle point: find the branches, refine those in the running, and take the lowest."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from replicalc.errors import NotConverged
from replicalc.solve.accuracy import Targets
from replicalc.solve.branches import candidates, has_one_branch
from replicalc.solve.problem import Problem
from replicalc.solve.refinement import Solution, refine
from replicalc.solve.warm_start import remembered

_ROUGH_OBJECTIVE = 0.03  # more than the coarse rules' relative error in a free energy
_NEIGHBOURS = 4
_NEAR = 0.35  # in ln(alpha) or ln(r)
_SAME_JACOBIAN = 0.1


@dataclass(frozen=True)
class Saddle:
    """The saddle point that a result reports."""

    solution: Solution
    branch: str
    targets: Targets
    notes: tuple[str, ...] = ()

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
        notes = self.notes + self.targets.notes(fields, uncertainty)
        if fields.get("entropy", 0.0) < -uncertainty.get("entropy", 0.0):
            notes += ("The entropy is negative: typical machines have no such internal representations.",)
        return fields | {
            "K": problem.decoder.K,
            "decoder": problem.decoder.name,
            "alpha": problem.alpha,
            "branch": self.branch,
            "method": solution.method,
            "residual": solution.residual,
            "uncertainty": uncertainty,
            "notes": notes,
        }


def branch_name(solution: Solution) -> str:
    """The name of the branch that a solution lies on."""
    return "q > 0" if math.isfinite(solution.point[0]) else "q = 0"


def lowest(solutions: list[Solution], targets: Targets, others: int = 0) -> Saddle:
    """The solution of lowest free energy, with a note on its rivals and on ``others`` that were far higher."""
    best, *rivals = sorted(solutions, key=lambda solution: solution.fields["objective"])
    notes = []
    if rivals or others:
        notes.append(
            f"Of {len(solutions) + others} competing saddle points, this one has the lowest free energy."
        )
    for rival in rivals:
        margin = rival.fields["objective"] - best.fields["objective"]
        if margin <= rival.uncertainty["objective"] + best.uncertainty["objective"]:
            notes.append(f"The one at q = {rival.fields['q']:.6g} ties with it within the numerical error.")
    return Saddle(best, branch_name(best), targets, tuple(notes))


def find_saddle(problem: Problem, targets: Targets) -> Saddle:
    """The problem's saddle point of lowest free energy."""
    # Only a unique branch is continued from its neighbours, so that a warm start cannot change the choice.
    kind = (type(problem), problem.decoder, problem == problem.plain(), _r(problem) == 0, targets.tol)
    history = remembered(kind) if has_one_branch(problem.decoder) else None
    if history and (continued := _continued(problem, targets, history)):
        return lowest([continued], targets)

    found = candidates(problem)
    cut = found[0].objective + _ROUGH_OBJECTIVE * max(1.0, abs(found[0].objective))
    running = [each for each in found if each.objective <= cut]
    solutions = [refine(problem, each.point, each.evaluation.law, targets) for each in running]
    if history is not None:
        history[:] = [_Visit(problem, solutions[0], _position(problem))]
    return lowest(solutions, targets, len(found) - len(running))


@dataclass(frozen=True)
class _Visit:
    problem: Problem
    solution: Solution
    jacobian_position: float


def _r(problem: Problem) -> float:
    return getattr(problem, "r", 1.0)


def _position(problem: Problem) -> float:
    """A coordinate along a sweep, in which either alpha or r changes."""
    return math.log(problem.alpha) + math.log(_r(problem) or 1.0)


def _continued(problem: Problem, targets: Targets, history: list[_Visit]) -> Solution | None:
    """The solution from a start extrapolated along the sweep, or None if a fresh search is needed."""
    last, here = history[-1], _position(problem)
    along_alpha = all(_r(visit.problem) == _r(problem) for visit in history)
    along_r = all(visit.problem.alpha == problem.alpha for visit in history)
    positions = [_position(visit.problem) for visit in history]
    if not (along_alpha or along_r) or not 0 < abs(here - positions[-1]) < _NEAR or here in positions:
        return None

    weights = [
        math.prod((here - other) / (each - other) for other in positions if other != each)
        for each in positions
    ]
    start = np.array(weights) @ np.array([visit.solution.point for visit in history])
    if np.abs(start - last.solution.point).max() > 2.0:
        return None
    kept = abs(here - last.jacobian_position) < _SAME_JACOBIAN
    try:
        solution = refine(
            problem,
            start,
            last.solution.law,
            targets,
            last.solution.jacobian if kept else None,
            last.solution.rung - 1,
        )
    except NotConverged:
        return None
    if targets.notes(solution.fields, solution.uncertainty):
        return None
    history.append(_Visit(problem, solution, last.jacobian_position if kept else here))
    del history[:-_NEIGHBOURS]
    return solution
