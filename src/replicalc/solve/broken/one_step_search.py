"""The least load over q0 and c with K votes, as a quadratic model for the solver, up a method's ladder of rules.

The function is costly. A general optimiser would spend dozens of values on the finest rule, where Newton's method with
the curvature of a coarse rule needs three.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np

from replicalc.committee.one_step.methods import Method
from replicalc.committee.one_step.trial import Array
from replicalc.errors import Unresolved
from replicalc.progress import progress_bar
from replicalc.solve.accuracy import Targets
from replicalc.solve.stationary.newton import newton
from replicalc.solve.stationary.quadratic import Quadratic
from replicalc.solve.stationary.refinement import refine
from replicalc.solve.stationary.system import Solution

_QUICK = 1e-7  # a tighter tolerance can take seconds with any method
_SHORT_STEP = 0.15  # over which the curvature, and the rule, are taken to hold


class Minimum(Quadratic):
    """The logarithm of the load by one rung, from differences. It has arrived where a short step gains little."""

    longest_step = 1.0

    def __init__(
        self, method: Method, rung: int, point: Array, enough: float, known: "Minimum | None" = None
    ) -> None:
        """The curvature is that of a model that is ``known``, and so is the rule if that has the same rung."""
        self._method, self._rung, self.point, width = method, rung, point, method.difference
        self.log_load: Callable[[Array], Array]
        self.log_load = known.log_load if known and known._rung == rung else method.log_load(rung, point)
        self._centre, changes = self.log_load(point), width * np.eye(len(point))
        rises = np.array([self.log_load(point + each) - self._centre for each in changes])
        if known:
            self.hessian: Array = known.hessian
        else:
            second = np.diag(
                [self.log_load(point - each)[0] - self._centre[0] for each in changes] + rises[:, 0]
            )
            if len(point) == 2:
                second[0, 1] = second[1, 0] = (
                    self.log_load(point + width)[0] - self._centre[0] - rises[:, 0].sum()
                )
            self.hessian = second / width**2
        # The slopes come from one-sided differences, corrected by the curvature.
        self._slopes = rises / width
        self._slopes[:, 0] -= width * np.diag(self.hessian) / 2
        self._bias = (0.25 if known else width) * width * abs(np.diag(self.hessian))
        super().__init__(self._centre[0], self._slopes[:, 0], self.hessian, _SHORT_STEP, enough)

    def at(self, step: Array) -> Self:
        is_near = np.abs(self.modes @ step).max() < _SHORT_STEP and self.newton is not None
        return type(self)(
            self._method, self._rung, self.point + self.modes @ step, self.enough, self if is_near else None
        )

    def gain_to(self, other: Self, step: Array) -> float:
        # The two values may come from different rules, whose slopes agree better.
        return -float((other.point - self.point) @ (self._slopes[:, 0] + other._slopes[:, 0])) / 2

    def is_finished(self, radius: Any) -> bool:
        return self.newton is not None and self.distance < self.short and self.gain(self.newton) < self.enough

    def solution(self) -> Solution:
        """The load after a last step. It also sets the errors of the place, and what they add to the load's."""
        if self.newton is None or not self.is_finished(1.0):
            raise Unresolved("the search for the least capacity over q0 and c did not settle")
        inverse, gain = np.linalg.inv(self.hessian), self.gain(self.newton)
        moves = -inverse @ self._slopes
        # The curvature may be a coarser rule's. These allow it to be out by half.
        self.point_error = (
            2 * np.linalg.norm(moves[:, 1:], axis=1) + abs(moves[:, 0]).max() + abs(inverse) @ self._bias
        )
        self.misplacement = gain - float(np.sum(moves[:, 1:] * self._slopes[:, 1:]))
        solution = Solution(
            self.point + moves[:, 0], {}, {}, residual=float(abs(self._slopes[:, 0]).max()), model=self
        )
        return _with_load(solution, self.value - gain, self._centre[1:])


def _with_load(solution: Solution, log_load: float, changes: Array) -> Solution:
    error = math.hypot(*changes) + solution.model.misplacement
    return replace(
        solution, fields={"alpha": math.exp(log_load)}, uncertainty={"alpha": math.exp(log_load) * error}
    )


def least_load(method: Method, start: Array, tol: float) -> Solution:
    """The least load: searched on the coarsest rule, then on finer ones down to ``tol``."""
    latest = newton(Minimum(method, 0, start, math.inf), 1.0).solution()

    def rungs() -> Iterator[int]:
        rung = 0
        while rung < method.rungs - 1:
            is_far = rung and latest.uncertainty["alpha"] > method.two_rungs * tol * latest.fields["alpha"]
            climbed = min(2 if is_far else 1, method.rungs - 1 - rung)
            advance(climbed)
            yield (rung := rung + climbed)

    def on_rung(rung: int, last: Solution | None, shortfall: float) -> Solution:
        # A costly method keeps the coarsest rule's curvature, and stops moving once the place is good enough.
        nonlocal latest
        if method.costly and last and last.model.misplacement < tol / 4:
            log_load, *changes = method.log_load(rung, last.point)(last.point)
            latest = _with_load(last, log_load, np.array(changes))
        else:
            enough, known = max(tol / 20, method.difference**5), latest.model if method.costly else None
            latest = newton(Minimum(method, rung, latest.point, enough, known), 1.0).solution()
        return latest

    with progress_bar("Refining the averages", method.rungs, show=method.costly or tol < _QUICK) as advance:
        return refine(on_rung, rungs(), Targets(tol), bounds_itself=True) or latest
