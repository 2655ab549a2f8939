"""Loads at which something happens: a field crosses zero, or one branch takes over from another.

The load becomes one more unknown, ln(alpha), so that one refinement gives it with its error bound.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from replicalc.decoders import Decoder
from replicalc.numerics.roots import falling_root
from replicalc.numerics.votes.interface import Array, Scenario
from replicalc.solve.accuracy import Targets
from replicalc.solve.branches import Candidate, candidates
from replicalc.solve.problem import Evaluation, Problem, Rule
from replicalc.solve.refinement import Solution, refine

ROUGH_LOAD = 3e-3  # the accuracy in ln(alpha) of a coarse search


@dataclass(frozen=True)
class _FreeLoad:
    problem: Problem

    @property
    def decoder(self) -> Decoder:
        return self.problem.decoder

    @property
    def scenario(self) -> Scenario:
        return self.problem.scenario

    def at(self, point: Array, log_load: float, rule: Rule) -> Evaluation:
        return replace(self.problem, alpha=math.exp(log_load)).evaluate(point, rule)


@dataclass(frozen=True)
class _Zero(_FreeLoad):
    """The saddle-point equations, and ``field = 0``."""

    field: str

    def evaluate(self, point: Array, rule: Rule) -> Evaluation:
        inner = self.at(point[:-1], point[-1], rule)
        return Evaluation(
            (*inner.residuals, inner.fields[self.field]), {"alpha": math.exp(point[-1])}, inner.law
        )


@dataclass(frozen=True)
class _Coexistence(_FreeLoad):
    """The saddle-point equations on two branches, and equal free energies."""

    def evaluate(self, point: Array, rule: Rule) -> Evaluation:
        low, high = (self.at(each, point[-1], rule) for each in np.split(point[:-1], 2))
        residuals = (*low.residuals, *high.residuals, high.fields["objective"] - low.fields["objective"])
        return Evaluation(residuals, {"alpha": math.exp(point[-1])}, high.law)


@dataclass(frozen=True)
class _Onset(_FreeLoad):
    """The equation for q in the limit q -> 0, extrapolated from two small overlaps."""

    def evaluate(self, point: Array, rule: Rule) -> Evaluation:
        near, far = (self.at(np.array([math.log(odds)]), point[0], rule) for odds in (1e-7, 2e-7))
        return Evaluation(
            (2 * near.residuals[0] - far.residuals[0],), {"alpha": math.exp(point[0])}, near.law
        )


class LoadSearch:
    """The rough saddle points of a family of problems, by ln(alpha)."""

    def __init__(self, problem_at: Callable[[float], Problem], targets: Targets) -> None:
        self.problem_at, self.targets = problem_at, targets
        self.branches = cache(lambda log_load: candidates(self.problem(log_load)))

    def problem(self, log_load: float) -> Problem:
        return self.problem_at(math.exp(log_load))

    def best(self, log_load: float) -> Candidate:
        return self.branches(log_load)[0]

    def sign_change(self, value: Callable[[float], float], guess: float, highest: float) -> float | None:
        """The ln(alpha) at which ``value`` of it turns negative, or None if it doesn't below the load ``highest``."""
        limits = (math.log(guess) - 30, math.log(highest))
        root = falling_root(value, math.log(guess), limits, ROUGH_LOAD / 2, max_step=0.5)
        return None if root in limits else root

    def zero(self, log_load: float, field: str) -> Solution:
        """The load near this one at which ``field`` vanishes, on the branch that is best here."""
        near = self.best(log_load)
        equations = _Zero(self.problem(log_load), field)
        return refine(equations, np.append(near.point, log_load), near.evaluation.law, self.targets)

    def jumps(self, log_load: float) -> bool:
        """Whether q jumps from one branch to another at this load."""
        below, above = (
            self.best(log_load + side).evaluation.fields["q"] for side in (-ROUGH_LOAD, ROUGH_LOAD)
        )
        return len(self.branches(log_load + ROUGH_LOAD)) > 1 and abs(above - below) > 0.05

    def coexistence(self, log_load: float) -> Solution:
        """The load near this one at which the branches on its two sides have the same free energy."""
        below, above = self.best(log_load - ROUGH_LOAD), self.best(log_load + ROUGH_LOAD)
        start = np.concatenate((below.point, above.point, [log_load]))
        return refine(_Coexistence(self.problem(log_load).plain()), start, above.evaluation.law, self.targets)

    def onset(self, log_load: float) -> Solution:
        """The load near this one at which a branch q > 0 grows out of q = 0."""
        law = self.best(log_load + ROUGH_LOAD).evaluation.law
        return refine(_Onset(self.problem(log_load)), np.array([log_load]), law, self.targets)
