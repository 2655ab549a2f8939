"""Finding every saddle point roughly, with a cheap rule, before any is refined."""

import math
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from scipy import optimize

from replicalc.averages.newton import newton
from replicalc.averages.roots import falling_root
from replicalc.averages.votes import coarse_trace, ladder
from replicalc.averages.votes.interface import Array
from replicalc.averages.work import work_limit
from replicalc.committee.problem import COARSE_STEPS, LOGARITHM_LIMIT, LOWEST_LOGIT, Evaluation, Problem, Rule
from replicalc.errors import Unresolved
from replicalc.model.decoders import MAX_SPELLED_UNITS, Decoder

_ROUGH = 2e-3
_SCAN_SPACING = 0.6
_SMALL_OVERLAPS = (-23.0, -12.0, -8.0, -5.0, -4.0)  # ln q
_PRECISE_STEP = 0.13
# Where the load peaks within this share of the given one, a coarse rule cannot tell whether a branch is there.
_NEAR_SPINODAL, _SPINODAL_WIDTH = 0.04, 1.3
_AT_SPINODAL = (
    2e-3  # a branch counts as ended from this share below its spinodal, where it cannot be the lowest
)
_SPARE_REACH = 24.0  # no branch lies this far beyond ln(alpha)
_MOST_WORK = 5e9  # where a rough search takes more, no refinement could follow it


@dataclass(frozen=True)
class Candidate:
    """A local minimum of the free energy, roughly."""

    point: Array
    evaluation: Evaluation

    @property
    def objective(self) -> float:
        return self.evaluation.fields["objective"]


def has_one_branch(decoder: Decoder) -> bool:
    """Whether this decoder's saddle point is unique in storage."""
    return Problem(decoder, 1.0).has_one_branch


def _tells_about_output(decoder: Decoder, votes: int) -> bool:
    """Whether the product of one vote, or of two, is correlated with the output."""
    K = decoder.K
    if decoder.family != "spelled":
        return decoder.family != "parity" or votes == K
    # Summed over the choices of those votes, their product is the margin, or half of its square less K.
    products = [2 * k - K if votes == 1 else (2 * k - K) ** 2 - K for k in range(K + 1)]
    return sum(math.comb(K, k) * products[k] for k, output in enumerate(decoder.outputs()) if output) != 0


def has_symmetric_branch(decoder: Decoder) -> bool:
    """Whether q = 0 is a saddle point: it is if one vote says nothing about the output."""
    return not _tells_about_output(decoder, 1)


@work_limit(_MOST_WORK)
def candidates(
    problem: Problem, steps: tuple[float, ...] = COARSE_STEPS, unique: bool = False, near: Array | None = None
) -> list[Candidate]:
    """The local minima of the free energy, the lowest first. Only beside a perfect branch may there be none.

    ``unique`` says that there is known to be one. Only then is it followed from ``near``, that of a similar problem.
    """
    for step in steps:
        search = _Search(problem.plain(), Rule(coarse_trace(problem.decoder, problem.scenario), step))
        if unique or problem.has_one_branch:
            found = search.followed(near) or search.only_branch()
        else:
            found = search.all_branches()
        if found or problem.has_perfect_branch:
            return sorted(found, key=lambda candidate: candidate.objective)
    raise Unresolved("the overlap q lies too close to 1 to be resolved")


@work_limit(_MOST_WORK)
def highest_load(problem: Problem) -> tuple[float, Candidate] | None:
    """Roughly, the load at which the last branch below q = 1 ends, and the point where it does; None if it never does.

    That point has q = 0 if the load only falls with q. The problem's own load serves as a unit.
    """
    search = _Search(problem.plain(), Rule(coarse_trace(problem.decoder, problem.scenario), COARSE_STEPS[0]))
    symmetric = has_symmetric_branch(problem.decoder)
    if symmetric and not search.continuous_onset:
        return None
    grid = search.scan_points(symmetric)
    lowest = min([*search.dips(grid), grid[0]], key=search.residual)
    if lowest == grid[0] and not symmetric:
        raise Unresolved("the spinodal lies at too small an overlap to be resolved")
    at_onset = symmetric and lowest < _SMALL_OVERLAPS[2]
    return problem.alpha * math.exp(-search.residual(lowest)), search.at(-math.inf if at_onset else lowest)


class _Search:
    """Follows the equation for q, with the second unknown, if there is one, kept at its own root."""

    def __init__(self, problem: Problem, rule: Rule) -> None:
        self.problem, self.rule = problem, rule
        self.inner = 0.0
        self.spinodals: list[float] = []
        self.continuous_onset = has_symmetric_branch(problem.decoder) and _tells_about_output(
            problem.decoder, 2
        )
        self.at, self.evaluate = cache(self._at), cache(self._evaluate)
        self.limits = (LOWEST_LOGIT, problem.reach)

    def _evaluate(self, *point: float) -> Candidate:
        evaluation = self.problem.evaluate(np.array(point), self.rule)
        if self._near_onset(point[0]) or self._near_spinodal(point[0]):
            trace = next(ladder(self.problem.decoder, self.problem.scenario, evaluation.law), self.rule.trace)
            evaluation = self.problem.evaluate(np.array(point), Rule(trace, _PRECISE_STEP))
        return Candidate(np.array(point), evaluation)

    def _near_onset(self, outer: float) -> bool:
        """Whether a rough residual won't do: next to a continuous onset it is as small as q, and its sign decides."""
        return self.continuous_onset and -math.inf < outer <= _SMALL_OVERLAPS[-1]

    def _near_spinodal(self, outer: float) -> bool:
        return any(abs(outer - each) < _SPINODAL_WIDTH for each in self.spinodals)

    def _at(self, outer: float) -> Candidate:
        if self.problem.inner_limits is None:
            return self.evaluate(outer)
        xtol = 1e-12 if self._near_onset(outer) else 5 * _ROUGH
        low, high = self.problem.inner_limits
        limits = (low, min(high + max(-outer, 0.0), LOGARITHM_LIMIT))  # q* - q may be as small as q is
        self.inner = falling_root(
            lambda inner: self.evaluate(outer, inner).evaluation.residuals[1], self.inner, limits, xtol
        )
        return self.evaluate(outer, self.inner)

    def residual(self, outer: float) -> float:
        return self.at(outer).evaluation.residuals[0]

    def _root_from(self, guess: float) -> list[Candidate]:
        root = falling_root(self.residual, guess, self.limits, _ROUGH)
        if root == self.limits[1]:
            return []
        return [self.at(root if root > LOWEST_LOGIT else -math.inf)]

    def followed(self, near: Array | None) -> list[Candidate]:
        """The root that Newton's method finds from a neighbour's, if it does so within the limits."""
        if near is None or not np.all(np.isfinite(near)):
            return []
        low, high = np.array([self.limits, self.problem.inner_limits][: len(near)]).T

        def values(point: Array) -> Array:
            # The unknowns are carried along, since a flat equation's residual does not show how far they are off.
            return np.append(self.evaluate(*np.clip(point, low, high)).evaluation.residuals, point)

        end = newton(values, near, lambda values: np.full(len(values), 5 * _ROUGH))
        inside = np.all((low < end.point) & (end.point < high))
        return [self.evaluate(*end.point)] if end.converged and inside else []

    def only_branch(self) -> list[Candidate]:
        if self.problem.inner_limits is None:
            return self._root_from(0.0)
        nearby = _Search(self.problem.at_one_replica(), self.rule).only_branch()
        if not nearby:
            return []
        logit, plain = nearby[0].point[0], nearby[0].evaluation
        start = self.at(logit)
        if self.problem.q_stands_alone:
            return [start]
        if plain.fields["q"] > 0.9 or logit == -math.inf:
            # The equation for q may be nearly flat here, or absent, so that a small residual says little.
            return self._root_from(logit)
        if abs(start.evaluation.residuals[0]) < 5 * _ROUGH:
            return [start]
        end = newton(
            lambda point: np.array(self.evaluate(*point).evaluation.residuals),
            start.point,
            lambda residuals: np.full(2, 5 * _ROUGH),
        )
        return [self.evaluate(*end.point)] if end.converged else self._root_from(start.point[0])

    def all_branches(self) -> list[Candidate]:
        symmetric = has_symmetric_branch(self.problem.decoder)
        grid = self.scan_points(symmetric)
        if self.problem.has_perfect_branch:
            grid = self._with_spinodals(grid)
        found = []
        if not grid or self.residual(grid[0]) <= 0:
            found += [self.at(-math.inf)] if symmetric else self._root_from(grid[0])
        for low, high in pairwise(grid):
            if self.residual(low) > 0 >= self.residual(high):
                found.append(self.at(optimize.brentq(self.residual, low, high, xtol=_ROUGH)))
        if grid and self.residual(grid[-1]) > 0 and not self.problem.has_perfect_branch:
            # A minimum lies further on. Without it the lowest branch would be unknown.
            beyond = self._root_from(grid[-1])
            return found + beyond if beyond else []
        return found

    def dips(self, grid: list[float]) -> list[float]:
        """Where the residual has a minimum, and so the load a maximum: the vertices of parabolas through the grid."""
        triples = [grid[start : start + 3] for start in range(len(grid) - 2)]
        found = []
        for triple in triples:
            before, middle, after = values = [self.residual(each) for each in triple]
            if before > middle <= after:
                curvature, slope, _ = np.polyfit(triple, values, 2)
                found.append(float(-slope / curvature / 2))
        return found

    def _with_spinodals(self, grid: list[float]) -> list[float]:
        """The grid, made to show a branch that is about to end, between two of its points or within a rule's error."""
        dips = [each for each in self.dips(grid) if each > _SMALL_OVERLAPS[-1] or not self.continuous_onset]
        self.spinodals = [each for each in dips if abs(self.residual(each)) < _NEAR_SPINODAL]
        if self.spinodals:
            self.at.cache_clear()
            self.evaluate.cache_clear()
        for dip in dips:
            if self.residual(dip) < -_AT_SPINODAL:
                grid = sorted([*grid, dip])
            else:
                grid = [each for each in grid if abs(each - dip) > _SPINODAL_WIDTH or self.residual(each) > 0]
        return grid

    def scan_points(self, symmetric: bool) -> list[float]:
        """Values of the first unknown so close that no branch hides between two, and none but the last beyond them."""
        lowest, near_one = self.problem.lowest_structure, self.problem.highest_structure
        points = [each for each in _SMALL_OVERLAPS if symmetric and each < lowest]
        points += [*np.arange(lowest, 3.0, _SCAN_SPACING)]
        points += [*np.arange(max(points[-1] + _SCAN_SPACING, near_one - 9.0), near_one + 6.5, _SCAN_SPACING)]
        if points[-1] > self.problem.reach:
            if math.log(self.problem.alpha) + _SPARE_REACH > self.problem.reach:
                raise Unresolved("a branch may lie too close to q = 1 to be resolved")
            points = [each for each in points if each < self.problem.reach]
        if symmetric and self.problem.inner_limits and self.problem.K > MAX_SPELLED_UNITS:
            # A large parity machine has no root at loads that are far too low for one at r = 1.
            screen = _Search(self.problem.at_one_replica(), self.rule)
            if max(map(screen.residual, points)) < -6.0:
                return []
        return points
