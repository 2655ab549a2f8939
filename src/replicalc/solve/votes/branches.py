"""Every saddle point of a machine with K votes, roughly: on a cheap rule, before any is refined."""

import contextlib
import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from replicalc.averages.votes import coarse_trace, ladder
from replicalc.averages.votes.interface import Array
from replicalc.averages.work import work_limit
from replicalc.committee.problem import (
    COARSE_STEPS,
    LOGARITHM_LIMIT,
    LOWEST_LOGIT,
    SMALL_OVERLAPS,
    Evaluation,
    Problem,
    Rule,
)
from replicalc.errors import Unresolved
from replicalc.model.decoders import MAX_SPELLED_UNITS
from replicalc.solve.stationary.refinement import rough_root
from replicalc.solve.stationary.scan import falling_root, root_between, scan, sign_changes

_ROUGH = 2e-3
_PRECISE_STEP = 0.13
# Where the residual is this small across a cell of the scan, the load is so flat in q that it may fold within it.
_FLAT, _FLAT_PARTS = 0.02, 4
_CRITICAL_SLOPE = 2e-3  # below it, a fold could be smaller than a coarse rule's error
_MOST_WORK = 5e9  # where a rough search takes more, no refinement could follow it


class Branch(NamedTuple):
    """A local minimum of the free energy, roughly."""

    point: Array
    evaluation: Evaluation

    @property
    def value(self) -> float:
        return self.evaluation.fields["value"]


@work_limit(_MOST_WORK)
def branches(problem: Problem, steps: tuple[float, ...] = COARSE_STEPS, unique: bool = False) -> list[Branch]:
    """The local minima of the free energy, the lowest first. Only beside a perfect branch may there be none.

    ``unique`` says that there is known to be one.
    """
    for step in steps:
        equation = OuterEquation(problem.plain(), step)
        found = equation.only_branch() if unique or problem.has_one_branch else equation.all_branches()
        if found or problem.has_perfect_branch:
            return sorted(found, key=lambda branch: branch.value)
    raise Unresolved("the overlap q lies too close to 1 to be resolved")


def _is_near_onset(problem: Problem, outer: float) -> bool:
    """Whether a rough residual won't do: next to a continuous onset it is as small as q, and its sign decides."""
    return -math.inf < outer <= SMALL_OVERLAPS[-1] and problem.has_continuous_onset


def roughly(problem: Problem, point: Array, rule: Rule) -> Evaluation:
    """On a cheap rule, unless that won't do."""
    evaluation = problem.evaluate(point, rule)
    if _is_near_onset(problem, point[0]):
        trace = next(ladder(problem.decoder, problem.scenario, evaluation.law), rule.trace)
        evaluation = problem.evaluate(point, Rule(trace, _PRECISE_STEP))
    return evaluation


def rough_residuals(problem_at: Callable[[float], Problem], rule: Rule, points: Array) -> Array:
    """For a `Walk`, whose parameter gives the problem."""
    residuals = np.full(points[:-1].shape, np.nan)
    for column, (*point, parameter) in enumerate(points.T.tolist()):
        problem = problem_at(parameter)
        if point[0] < problem.reach and all(
            abs(each) < LOGARITHM_LIMIT or each == -math.inf for each in point
        ):
            with contextlib.suppress(ArithmeticError):
                residuals[:, column] = roughly(problem, np.array(point), rule).residuals
    return residuals


class OuterEquation:
    """The equation for q, with the second unknown, if there is one, kept at its own root."""

    def __init__(self, problem: Problem, step: float) -> None:
        self._problem, self._rule = problem, Rule(coarse_trace(problem.decoder, problem.scenario), step)
        self._inner, self._limits = 0.0, (LOWEST_LOGIT, problem.reach)
        self.at, self._evaluate = cache(self._at), cache(self._evaluated)

    def _evaluated(self, *point: float) -> Branch:
        return Branch(np.array(point), roughly(self._problem, np.array(point), self._rule))

    def _at(self, outer: float) -> Branch:
        if self._problem.inner_limits is None:
            return self._evaluate(outer)
        xtol = 1e-12 if _is_near_onset(self._problem, outer) else 5 * _ROUGH
        low, high = self._problem.inner_limits
        limits = (low, min(high + max(-outer, 0.0), LOGARITHM_LIMIT))  # q* - q may be as small as q is
        self._inner = falling_root(
            lambda inner: self._evaluate(outer, inner).evaluation.residuals[1], self._inner, limits, xtol
        )
        return self._evaluate(outer, self._inner)

    def residual(self, outer: float) -> float:
        """It is positive below a minimum."""
        return self.at(outer).evaluation.residuals[0]

    def residuals(self, outers: Array) -> Array:
        return np.array([self.residual(each) for each in outers.tolist()])

    def _root_from(self, guess: float) -> list[Branch]:
        root = falling_root(self.residual, guess, self._limits, _ROUGH)
        return [] if root == self._limits[1] else [self.at(root if root > LOWEST_LOGIT else -math.inf)]

    def followed(self, near: Array | None) -> list[Branch]:
        """The root that Newton's method finds from a neighbour's, if it does so within the limits."""
        if near is None or not np.all(np.isfinite(near)):
            return []
        low, high = np.array([self._limits, self._problem.inner_limits][: len(near)]).T
        end = rough_root(
            lambda at: self._evaluate(*np.clip(at, low, high)).evaluation.residuals, near, 5 * _ROUGH
        )
        return [self._evaluate(*end)] if end is not None and np.all((low < end) & (end < high)) else []

    def only_branch(self) -> list[Branch]:
        """The root of a problem that has one."""
        if self._problem.inner_limits is None:
            return self._root_from(0.0)
        nearby = OuterEquation(self._problem.at_one_replica(), self._rule.step).only_branch()
        if not nearby:
            return []
        logit, plain = nearby[0].point[0], nearby[0].evaluation
        start = self.at(logit)
        # Near q = 1 the equation for q may be nearly flat, and at q = 0 absent, so that a small residual says little.
        is_telling = plain.fields["q"] <= 0.9 and logit > -math.inf
        if self._problem.q_stands_alone or (is_telling and abs(self.residual(logit)) < 5 * _ROUGH):
            return [start]
        return self.followed(start.point if is_telling else None) or self._root_from(logit)

    def _finer_where_flat(self, places: Array, residuals: Array) -> tuple[Array, Array]:
        """A scan, with more places where two branches may share a cell. The equation is flat at either end anyway."""
        is_central = (places >= SMALL_OVERLAPS[-1]) & (places <= 3.0)
        is_flat = is_central & (np.abs(residuals) < _FLAT)
        cells = np.flatnonzero(is_flat[:-1] & is_flat[1:])
        fresh = np.linspace(places[cells], places[cells + 1], _FLAT_PARTS + 1)[1:-1].ravel()
        order = np.argsort(np.append(places, fresh))
        places, residuals = (
            np.append(places, fresh)[order],
            np.append(residuals, self.residuals(fresh))[order],
        )
        if len(changes := sign_changes(places, residuals)) == 1 and {changes[0].low, changes[0].high} & {
            *fresh
        }:
            low, high = changes[0][:2]
            if abs(self.residual(high) - self.residual(low)) < _CRITICAL_SLOPE * (high - low):
                raise Unresolved(
                    "the load hardly changes with q here, so two branches cannot be told from one"
                )
        return places, residuals

    def all_branches(self) -> list[Branch]:
        """Every root, from a scan."""
        problem, grid = self._problem, self._problem.scan_points()
        # A large parity machine has no root at loads that are far too low for one at r = 1.
        is_large = problem.has_symmetric_branch and problem.inner_limits and problem.K > MAX_SPELLED_UNITS
        if is_large and OuterEquation(problem.at_one_replica(), self._rule.step).residuals(grid).max() < -6.0:
            return [self.at(-math.inf)]
        # A branch that is about to end is never the lowest. Only the rival of a perfect student is worth a note.
        places, residuals = self._finer_where_flat(
            *scan(self.residuals, grid, 2, 3 * problem.has_perfect_branch)
        )
        found = []
        if residuals[0] <= 0:
            found += [self.at(-math.inf)] if problem.has_symmetric_branch else self._root_from(places[0])
        for change in sign_changes(places, residuals):
            if not change.is_rising:
                found.append(self.at(root_between(self.residual, change.low, change.high, _ROUGH)))
        if residuals[-1] > 0 and not problem.has_perfect_branch:
            # A minimum lies further on. Without it the lowest branch would be unknown.
            beyond = self._root_from(places[-1])
            return found + beyond if beyond else []
        return found
