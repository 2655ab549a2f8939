"""Lets the solves of one sweep start from those before them."""

import math

import numpy as np

from replicalc.averages.votes import ladder
from replicalc.averages.votes.interface import Array
from replicalc.committee.problem import Problem
from replicalc.errors import NotConverged
from replicalc.solve.accuracy import Targets
from replicalc.solve.engine.refinement import Solution, beside, refine_from

_NEIGHBOURS = 4  # from which to extrapolate
# Distances along a sweep, in ln(alpha) or ln(r): up to which to extrapolate, and to keep an error bound.
_NEAR, _ADJACENT = 0.35, 0.06
_ADJACENT_OVERLAP = 0.12  # the same in ln(q / (1-q)), which is what sets a rule's error


def _position(problem: Problem) -> float:
    return sum(problem.coordinates)


def _is_as_fresh(problem: Problem, solution: Solution) -> bool:
    """Whether a fresh search would end on the same rules, and so come no nearer to the target."""
    rules = ladder(problem.decoder, problem.scenario, solution.law)
    return solution.coarser.rung == 0 and solution.coarser.rule.trace == next(rules, None)


class Path:
    """The last few saddle points of one kind of problem, along alpha or along r."""

    def __init__(self, targets: Targets) -> None:
        self.targets = targets
        self.visits: list[tuple[Problem, Solution]] = []
        self.refined: tuple[float, Solution] | None = None  # the last that went through every rule

    def restart(self, problem: Problem, solution: Solution) -> None:
        """Begin anew from a solution that was found without the path."""
        self.visits, self.refined = [(problem, solution)], (_position(problem), solution)

    def continued_to(self, problem: Problem) -> Solution | None:
        """The saddle point at full accuracy from an extrapolated start, or None if a fresh search is needed."""
        start = self._extrapolated(problem)
        if start is None or self.refined is None:
            return None
        (there, refined), here, last = self.refined, _position(problem), self.visits[-1][1]
        try:
            solution = None
            if abs(here - there) < _ADJACENT and abs(start[0] - refined.point[0]) < _ADJACENT_OVERLAP:
                solution = self._accurate(beside(problem, start, refined, self.targets, last.jacobian))
            if solution is None:
                solution = refine_from(problem, start, last, self.targets)
                if not _is_as_fresh(problem, solution):
                    solution = self._accurate(solution)
                self.refined = (here, solution) if solution else None
        except NotConverged:
            return None
        if solution:
            self.visits = [*self.visits, (problem, solution)][-_NEIGHBOURS:]
        return solution

    def _accurate(self, solution: Solution | None) -> Solution | None:
        return (
            None
            if solution is None or self.targets.notes(solution.fields, solution.uncertainty)
            else solution
        )

    def _extrapolated(self, problem: Problem) -> Array | None:
        here, positions = _position(problem), [_position(each) for each, _ in self.visits]
        changing = np.ptp([problem.coordinates, *(each.coordinates for each, _ in self.visits)], axis=0) > 0
        if not positions or changing.sum() > 1 or here in positions or abs(here - positions[-1]) > _NEAR:
            return None
        weights = [
            math.prod((here - other) / (each - other) for other in positions if other != each)
            for each in positions
        ]
        points = np.array([solution.coarser.point for _, solution in self.visits])
        start = np.array(weights) @ points
        return start if np.abs(start - points[-1]).max() < 2.0 else None


class Paths:
    """What a sweep remembers: a path for each kind of problem and tolerance."""

    def __init__(self) -> None:
        self._paths: dict[tuple[Problem, float], Path] = {}

    def of(self, problem: Problem, targets: Targets) -> Path:
        """The path of the problems like this one."""
        return self._paths.setdefault((problem.kind, targets.tol), Path(targets))
