"""Loads at which something happens: a field crosses zero, one branch takes over from another, or one ends.

The load becomes one more unknown, so that one refinement gives it with its error bound. It is measured by a
*position*: ln(alpha) at first, and the logarithm of the inverse distance as the highest possible load nears.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from replicalc.averages.roots import falling_root
from replicalc.averages.votes.interface import Array
from replicalc.averages.votes.scenarios import Scenario
from replicalc.committee.problem import Evaluation, Problem, Rule, split
from replicalc.model.decoders import Decoder
from replicalc.solve.accuracy import ROUNDING, Targets, scale
from replicalc.solve.engine.branches import COARSE_STEPS, Candidate, candidates
from replicalc.solve.engine.refinement import Solution, refine

ROUGH_POSITION = 4e-3  # the accuracy of a coarse search
_NEAREST = 9.0  # the last position searched


@dataclass(frozen=True)
class _Equations:
    decoder: Decoder
    scenario: Scenario
    evaluate: Callable[[Array, Rule], Evaluation]


class LoadSearch:
    """The saddle points of a family of problems, for loads below ``highest``."""

    def __init__(
        self,
        problem_at: Callable[[float], Problem],
        highest: float,
        targets: Targets,
        steps: tuple[float, ...] = COARSE_STEPS,
        unique: bool = False,
    ) -> None:
        self.problem_at, self.highest, self.targets = problem_at, highest, targets
        self._steps, self._unique = steps, unique
        self._found: dict[float, list[Candidate]] = {}

    def branches(self, position: float) -> list[Candidate]:
        if position not in self._found:
            nearest = min(self._found, key=lambda other: abs(other - position), default=None)
            near = self.best(nearest).point if nearest is not None and self._found[nearest] else None
            self._found[position] = candidates(self.problem(position), self._steps, self._unique, near)
        return self._found[position]

    def problem(self, position: float) -> Problem:
        return self.problem_at(split(self.highest, position)[0])

    def position(self, load: float) -> float:
        return math.log(load / (self.highest - load))

    def best(self, position: float) -> Candidate:
        return self.branches(position)[0]

    def sign_change(self, value: Callable[[float], float], load: float) -> float | None:
        """The position at which ``value`` of it turns negative, searching from this load; None if it doesn't."""
        guess = self.position(load)
        limits = (guess - 30, _NEAREST)
        root = falling_root(value, guess, limits, ROUGH_POSITION / 2, max_step=0.7)
        return None if root in limits else root

    def jumps(self, position: float) -> bool:
        """Whether q jumps from one branch to another here."""
        below, above = (
            self.best(position + side).evaluation.fields["q"] for side in (-ROUGH_POSITION, ROUGH_POSITION)
        )
        return len(self.branches(position + ROUGH_POSITION)) > 1 and abs(above - below) > 0.05

    def zero(self, position: float, field: str) -> Solution:
        """The load near here at which ``field`` vanishes, on the branch that is best here."""

        def residuals(problem: Problem, point: Array, rule: Rule) -> tuple[tuple[float, ...], Evaluation]:
            at = problem.evaluate(point, rule)
            return (*at.residuals, at.fields[field]), at

        near = self.best(position)
        return self._refine(residuals, near.point, position, near)

    def coexistence(self, position: float) -> Solution:
        """The load near here at which the branches on its two sides have the same free energy."""

        def residuals(problem: Problem, point: Array, rule: Rule) -> tuple[tuple[float, ...], Evaluation]:
            low, high = (problem.plain().evaluate(each, rule) for each in np.split(point, 2))
            # Relative, like the other residuals: a large parity machine's free energy is of order K^2.
            gain = (high.fields["objective"] - low.fields["objective"]) / scale(
                "objective", low.fields["objective"]
            )
            return (*low.residuals, *high.residuals, gain), high

        below, above = self.best(position - ROUGH_POSITION), self.best(position + ROUGH_POSITION)
        return self._refine(residuals, np.concatenate((below.point, above.point)), position, above)

    def spinodal(self, position: float, near: Candidate) -> Solution:
        """The load near here at which a branch of an equation for q alone ends, since the load peaks at ``near``."""
        if near.point[0] == -math.inf:
            return self.onset(position, near)
        # The load is stationary, so an error in its slope enters squared. Both scales leave it well within tol.
        tol = max(self.targets.tol, ROUNDING)
        width, weight = tol**0.25 / 2, 10 * math.sqrt(tol)

        def residuals(problem: Problem, point: Array, rule: Rule) -> tuple[tuple[float, ...], Evaluation]:
            below, at, above = (problem.evaluate(point + side, rule) for side in (-width, 0, width))
            return (at.residuals[0], weight * (above.residuals[0] - below.residuals[0]) / (2 * width)), at

        return self._refine(residuals, near.point, position, near)

    def onset(self, position: float, near: Candidate | None = None) -> Solution:
        """The load near here at which a branch q > 0 grows out of q = 0."""

        def residuals(problem: Problem, _: Array, rule: Rule) -> tuple[tuple[float, ...], Evaluation]:
            # The limit q -> 0 of the equation for q, extrapolated from two small overlaps.
            near, far = (problem.evaluate(np.array([math.log(odds)]), rule) for odds in (1e-7, 2e-7))
            return (2 * near.residuals[0] - far.residuals[0],), near

        return self._refine(residuals, np.empty(0), position, near or self.best(position + ROUGH_POSITION))

    def _refine(
        self,
        residuals: Callable[[Problem, Array, Rule], tuple[tuple[float, ...], Evaluation]],
        start: Array,
        position: float,
        near: Candidate,
    ) -> Solution:
        def evaluate(point: Array, rule: Rule) -> Evaluation:
            problem = self.problem(point[-1])
            values, at = residuals(problem, point[:-1], rule)
            return Evaluation(values, {"alpha": problem.alpha}, at.law)

        problem = self.problem(position)
        equations = _Equations(problem.decoder, problem.scenario, evaluate)
        # Right below the Gardner capacity, the first rules may have no such load at all.
        first_rung = 2 if position > 4 else 0
        return refine(
            equations, np.append(start, position), near.evaluation.law, self.targets, first_rung=first_rung
        )
