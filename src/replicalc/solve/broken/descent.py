"""Parisi's functional with a fixed number of levels, as a quadratic model for the solver's Newton iteration.

Steps are measured against the gaps between neighbouring overlaps and sizes, which so stay in order.
"""

from typing import Any, Self

import numpy as np

from replicalc.averages.chain.levels import Array
from replicalc.parisi.trials import AnyPoint, NoValue, Trial
from replicalc.solve.stationary.quadratic import Quadratic, gain_by_slopes

ARRIVED = 0.02  # the length of a Newton step that can be trusted
SHORT = 1e-4  # a Newton step that leaves an error of its square
_FAINT = 1e-5  # below this share, the least overlap has no weight
_MERGED = 1e-7  # a gap below which two levels are one


class Staircase(Quadratic):
    """The functional near a ``point``, to second order in the scaled gaps."""

    def __init__(self, point: AnyPoint, enough: float = 0.0, short: float = SHORT) -> None:
        self.point, trial, count = point, point.trial, len(point.trial)
        gradient, hessian = point.derivatives
        self._gaps = np.diff(trial.depths), np.diff(np.log(trial.sizes))
        depth_scales, size_scales = (np.append(1.0, gaps / np.sqrt(1 + gaps)) for gaps in self._gaps)
        basis = np.zeros((2 * count, 2 * count))
        basis[0::2, :count] = basis[1::2, count:] = np.tri(count)
        free = np.ones(2 * count, dtype=bool)
        if not point.functional.is_cold:  # the last size stays 1
            basis[1::2, count:] -= 1
            free[count] = False
        # With an even activation the least overlap can rest at 0, where the slope always vanishes.
        tiny = 1e-12 * point.magnitude
        self.is_at_zero = trial.depths[0] <= point.functional.depth_range[0]
        self.is_held_at_zero = self.is_at_zero and hessian[0, 0] > -tiny and gradient[0] > -tiny
        free[0] = not (self.is_held_at_zero or point.fixes_least_overlap)
        self._free, self._scales = free, np.concatenate([depth_scales, size_scales])
        self.basis = (basis * self._scales)[:, free]
        self._relative_gain, hessian = enough, self.basis.T @ hessian @ self.basis
        super().__init__(point.value, gradient @ self.basis, hessian, short, enough * point.magnitude)

    def step(self, radius: float) -> Array:
        step = super().step(radius)
        if self.is_at_zero and self._free[0] and self.curvatures[0] < 0 and self.modes[0] @ step < 0:
            step[0] = -step[0]  # off the ridge q0 = 0, into the domain
        return step

    def at(self, step: Array) -> Self | None:
        trial, functional = self.moved(step), self.point.functional
        if trial.depths[-1] > functional.depth_range[1]:
            return None
        try:
            return type(self)(functional(trial), self._relative_gain, self.short)
        except NoValue:
            return None

    def gain_to(self, other: Self, step: Array) -> float:
        """A tiny gain comes from the derivatives, which resolve it better."""
        before, after, gain = self.point, other.point, self.value - other.value
        if abs(gain) > 1e-6 * before.magnitude:
            return gain
        a, b = before.trial, after.trial
        change = np.column_stack([b.depths - a.depths, np.log(b.sizes / a.sizes)]).ravel()
        integral = gain_by_slopes(change, before.derivatives, after.derivatives)
        return integral if abs(integral - gain) < before.noise + after.noise else gain

    def is_finished(self, radius: Any) -> bool:
        return self.is_degenerate or self.has_run_away or super().is_finished(radius)

    def moved(self, step: Array) -> Trial:
        """The trial after a step. A gap that would lose more than half shrinks exponentially from there on."""
        trial, count = self.point.trial, len(self.point.trial)
        change = np.zeros(2 * count)
        change[self._free] = self.modes @ step
        change *= self._scales
        depth_gaps, size_gaps = (
            np.where(more > -gaps / 2, gaps + more, gaps / 2 * np.exp(np.clip(2 * more / gaps + 1, -3, 0)))
            for gaps, more in zip(self._gaps, (change[1:count], change[count + 1 :]), strict=True)
        )
        least = max(trial.depths[0] + change[0], self.point.functional.depth_range[0])
        # What stops the least overlap at 0 must not push the others.
        depth_gaps[:1] -= np.minimum(least - trial.depths[0] - change[0], depth_gaps[:1] / 2)
        logs = np.cumsum(np.append(np.log(trial.sizes[0]) + change[count], size_gaps))
        if not self.point.functional.is_cold:
            logs -= logs[-1]
        return Trial(np.cumsum(np.append(least, depth_gaps)), np.exp(logs))

    @property
    def is_degenerate(self) -> bool:
        """Whether a level has as good as vanished."""
        vanished = self.point.least_share < _FAINT
        return bool(vanished or any(np.any(gaps < _MERGED) for gaps in self._gaps))

    @property
    def has_run_away(self) -> bool:
        """Whether the greatest overlap has left the range that is resolved."""
        functional = self.point.functional
        return not functional.is_cold and bool(self.point.trial.depths[-1] > functional.depth_range[1] - 1)

    def without_least_level(self) -> Trial:
        """The trial without the level that has vanished."""
        trial, (depth_gaps, size_gaps) = self.point.trial, self._gaps
        if depth_gaps.min() < _MERGED:
            index = int(depth_gaps.argmin())
        else:
            index = int(size_gaps.argmin()) + 1 if size_gaps.min() < _MERGED else 0
        return Trial(np.delete(trial.depths, index), np.delete(trial.sizes, index))

    @property
    def has_arrived(self) -> bool:
        """Whether a minimum lies within a small fraction of each gap."""
        return self.distance < ARRIVED

    def minimum(self) -> tuple[float, Trial]:
        """The value and the trial after a last Newton step, if that is safe."""
        if self.newton is None or not self.has_arrived:
            return self.point.value, self.point.trial
        return self.point.value - self.gain(self.newton), self.moved(self.newton)

    def shift(self, index: int) -> float:
        """Twice the distance that one unknown still has to go, as far as a safe step shows."""
        return 2 * abs(float(self.basis[index] @ self.modes @ self.step(0.1)))

    def errors(self) -> tuple[float, Array]:
        """Of the `minimum`, apart from the resolution: that of the value, and those of the depths and log sizes."""
        of_value, of_gradient = self.point.inherent_errors()
        if not self.has_arrived:
            return of_value + 2 * self.gain(self.step(4.0)), 2 * np.abs(self.basis).sum(axis=1)
        modes = self.basis @ self.modes
        inherent = np.abs(modes / self.curvatures @ modes.T) @ of_gradient
        left = 10 * self.distance**2 * np.abs(self.basis).max(axis=1)
        return of_value + 10 * self.distance * self.gain(self.step(1.0)), inherent + left
