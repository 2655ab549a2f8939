"""The least value over the Parisi functions with some number of levels, at its greatest over the outer unknowns."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from replicalc.averages.chain.levels import Array
from replicalc.parisi.trials import AnyPoint, NoValue, Trial
from replicalc.solve.broken.descent import ARRIVED, SHORT, Staircase
from replicalc.solve.stationary.newton import newton
from replicalc.solve.stationary.quadratic import Quadratic, gain_by_slopes

_NEAR_ZERO = 0.01


def descend(start: AnyPoint, enough: float = 1e-17, short: float = SHORT) -> Staircase:
    """Go on until a Newton step is ``short``, two levels merge, or the relative gain is not ``enough``."""
    least = _downhill(start, enough, short)
    return newton(Ascent(least, enough), 0.5).least if start.functional.outer else least


def _downhill(start: AnyPoint, enough: float, short: float) -> Staircase:
    least = newton(Staircase(start, enough, short), 1.0)
    point, trial = least.point, least.point.trial
    if least.is_at_zero or least.is_degenerate or trial.depths[0] > _NEAR_ZERO or not point.starts_flat:
        return least
    # A minimum at 0 may be flat to second order, and Newton's method then only halves the distance.
    there = point.functional(Trial(np.append(point.functional.depth_range[0], trial.depths[1:]), trial.sizes))
    edge = Staircase(there, enough, short)
    return newton(edge, 1.0) if edge.is_held_at_zero and there.value < point.value + point.noise else least


class Ascent(Quadratic):
    """Minus the ``least`` value, to second order in the outer unknowns."""

    most_steps, longest_step = 30, 1.0

    def __init__(self, least: Staircase, enough: float = 0.0) -> None:
        self.least, self._relative_gain, point = least, enough, least.point
        gradient, hessian, mixed = point.outer_derivatives
        coupling = (least.basis @ least.modes).T @ mixed
        self._response = -coupling / np.where(least.curvatures > 0, least.curvatures, np.inf)[:, None]
        self._inner = least.step(ARRIVED) if least.slopes.size else least.slopes
        self._derivatives = -(gradient + self._inner @ coupling), -(hessian + coupling.T @ self._response)
        super().__init__(-least.minimum()[0], *self._derivatives, least.short, enough * point.magnitude)

    def moved(self, step: Array) -> AnyPoint:
        """The point to which the minimum moves, to first order."""
        change, functional = self.modes @ step, self.least.point.functional
        inner = self._inner + self._response @ change
        trial = self.least.moved(inner / max(float(np.linalg.norm(inner)), 1.0))
        return replace(functional, outer=tuple(functional.outer + change))(trial)

    def at(self, step: Array) -> Self | None:
        try:
            least = _downhill(self.moved(step), self._relative_gain, self.short)
        except NoValue:
            return None
        return None if least.is_degenerate else type(self)(least, self._relative_gain)

    def gain_to(self, other: Self, step: Array) -> float:
        gain = self.value - other.value
        integral = gain_by_slopes(self.modes @ step, self._derivatives, other._derivatives)
        return integral if abs(integral - gain) < self.least.point.noise + other.least.point.noise else gain

    def is_finished(self, radius: Any) -> bool:
        return self.least.is_degenerate or self.least.has_run_away or super().is_finished(radius)


def remaining(least: Staircase) -> float:
    """The length of the Newton step in all unknowns."""
    return least.distance + Ascent(least).distance


def polished(least: Staircase) -> Staircase:
    """After one more step, if the point has fields that need it."""
    if not least.point.fields or remaining(least) < 1e-12 or least.is_degenerate:
        return least
    ascent = Ascent(least)
    return Staircase(
        ascent.moved(ascent.step(ARRIVED) if ascent.slopes.size else ascent.slopes), short=least.short
    )
