"""Lets the solves of one sweep start from those before them."""

from dataclasses import replace
from functools import partial

import numpy as np

from replicalc.averages.votes import ladder
from replicalc.averages.votes.interface import Array
from replicalc.committee.problem import Problem, Rule
from replicalc.errors import NotConverged
from replicalc.solve.accuracy import Targets, scale
from replicalc.solve.continuation.curve import predicted
from replicalc.solve.stationary.linear import Broyden
from replicalc.solve.stationary.refinement import root_on
from replicalc.solve.stationary.system import Solution, System
from replicalc.solve.votes.rules import WITHIN_REACH, refined, rules, sample

_NEIGHBOURS = 4  # from which to extrapolate
# Distances along a sweep, in ln(alpha) or ln(r): up to which to extrapolate, and to keep an error bound.
_NEAR, _ADJACENT = 0.35, 0.06
_ADJACENT_OVERLAP = 0.12  # the same in ln(q / (1-q)), which is what sets a rule's error
_CHEAPER = 1.8  # the step of a rule for the Jacobian alone, over that of the first rule
_SAME_ROOT = 0.05


def _coarser(solution: Solution) -> Solution:
    assert solution.coarser is not None
    return solution.coarser


def _is_as_fresh(problem: Problem, solution: Solution) -> bool:
    """Whether a fresh search would end on the same rules, and so come no nearer to the target."""
    traces, rule = (
        ladder(problem.decoder, problem.scenario, solution.model.context.law),
        _coarser(solution).rule,
    )
    return rule.rung == 0 and rule.trace == next(traces, None)


class Path:
    """The last few saddle points of one kind of problem, along alpha or along r."""

    def __init__(self, targets: Targets) -> None:
        self.targets = targets
        self.visits: list[tuple[Problem, Solution]] = []
        self.refined: tuple[float, Solution] | None = None  # the last that went through every rule

    def restart(self, problem: Problem, solution: Solution) -> None:
        """Begin anew from a solution that was found without the path."""
        self.visits, self.refined = [(problem, solution)], (sum(problem.coordinates), solution)

    def continued_to(self, problem: Problem) -> Solution | None:
        """The saddle point at full accuracy from an extrapolated start, or None if a fresh search is needed."""
        start = self._extrapolated(problem)
        if start is None or self.refined is None:
            return None
        (there, anchor), here = self.refined, sum(problem.coordinates)
        try:
            solution = None
            if abs(here - there) < _ADJACENT and abs(start[0] - anchor.point[0]) < _ADJACENT_OVERLAP:
                solution = self._accurate(self._beside(problem, start, anchor))
            if solution is None:
                solution = self._refined_from(problem, start, self.visits[-1][1])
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
            solution
            if solution and self.targets.shortfall(solution.fields, solution.uncertainty) <= 1
            else None
        )

    def _extrapolated(self, problem: Problem) -> Array | None:
        here, positions = sum(problem.coordinates), [sum(each.coordinates) for each, _ in self.visits]
        changing = np.ptp([problem.coordinates, *(each.coordinates for each, _ in self.visits)], axis=0) > 0
        if not positions or changing.sum() > 1 or here in positions or abs(here - positions[-1]) > _NEAR:
            return None
        points = np.array([_coarser(solution).point for _, solution in self.visits])
        start = predicted(positions, points, here)
        return start if np.abs(start - points[-1]).max() < 2.0 else None

    def _refined_from(self, problem: Problem, start: Array, neighbour: Solution) -> Solution:
        """The saddle point from a good guess, on the rules that a neighbour needed.

        The Jacobian only has to make Newton's method converge, so it comes from a cheaper rule. Where the equations
        are nearly flat that rule has its root elsewhere, and is not used.
        """
        law = neighbour.model.context.law
        first = next(rules(problem, law, self.targets.tol))
        cheap = Rule(first.trace, min(_CHEAPER * first.step, 0.3))
        rough = Broyden(lambda point: sample(problem, point, cheap), start, lambda at: 0.0)
        jacobian = rough.jacobian if rough.length < _SAME_ROOT else None
        to_spare = self.targets.shortfall(neighbour.fields, neighbour.uncertainty) < 1 / WITHIN_REACH
        first_rung = max(_coarser(neighbour).rule.rung - to_spare, 0)
        return refined(problem, start, law, self.targets, jacobian=jacobian, first_rung=first_rung)

    def _beside(self, problem: Problem, start: Array, anchor: Solution) -> Solution | None:
        """The saddle point right next to a refined one, without the finest rule; None if it is not found.

        The error of a rule changes little between such neighbours. So the anchor's last refinement is added here too,
        and its error bound, which is several times that refinement, carries over. Neither does if the averages take
        another form here than there, and then the result is None too.
        """
        system, coarser = System(partial(sample, problem), (), is_costly=True), _coarser(anchor)
        found = root_on(system, coarser.rule, start, self.targets, self.visits[-1][1].model.jacobian)
        if not (
            found and found.model.has_converged and found.model.context.form == coarser.model.context.form
        ):
            return None
        fields, uncertainty = {}, {}
        for name, value in found.fields.items():
            growth = scale(name, value) / scale(name, anchor.fields[name])
            fields[name] = value + growth * (anchor.fields[name] - coarser.fields[name])
            uncertainty[name] = found.uncertainty[name] + max(growth, 1.0) * anchor.uncertainty[name]
        return replace(found, fields=fields, uncertainty=uncertainty, rule=anchor.rule, coarser=found)


class Paths:
    """What a sweep remembers: a path for each kind of problem and tolerance."""

    def __init__(self) -> None:
        self._paths: dict[tuple[Problem, float], Path] = {}

    def of(self, problem: Problem, targets: Targets) -> Path:
        """The path of the problems like this one."""
        return self._paths.setdefault((problem.kind, targets.tol), Path(targets))
