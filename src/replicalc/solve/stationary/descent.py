"""A potential's value as a quadratic model, on which Newton's method goes downhill within the box."""

from typing import Self

import numpy as np

from replicalc.solve.stationary.linear import ROUGHLY
from replicalc.solve.stationary.quadratic import Quadratic, gain_by_slopes
from replicalc.solve.stationary.surface import BOX, Surface
from replicalc.solve.stationary.system import ROUNDING_SHARE, Mask, Table


class Descent(Quadratic):
    """The value times its ``sense``, with a Hessian from differences of the gradient."""

    def __init__(self, surface: Surface, point: Table, free: Mask, sense: int, resolution: int) -> None:
        self._arguments, self.point, self._free = (surface, sense, resolution), point, free
        columns = list(point[:, None] + ROUGHLY * np.column_stack([0 * free, np.eye(len(point))[:, free]]))
        table = sense * surface.evaluate(columns, resolution)
        gradient = (table[2::2] * surface.rates(columns))[free]
        hessian = (gradient[:, 1:] - gradient[:, :1]) / ROUGHLY
        if not np.isfinite(table[0, 0] + hessian.sum()):
            raise FloatingPointError
        enough = 100 * ROUNDING_SHARE * abs(table[1, 0])
        self._derivatives = gradient[:, 0], (hessian + hessian.T) / 2
        super().__init__(table[0, 0], *self._derivatives, 30 * ROUGHLY, enough)

    @classmethod
    def start(cls, surface: Surface, point: Table, free: Mask, sense: int, resolution: int) -> Self | None:
        """None where there is no value."""
        try:
            return cls(surface, point, free & (np.abs(point) < BOX), sense, resolution)
        except FloatingPointError:
            return None

    def at(self, step: Table) -> Self | None:
        (surface, sense, resolution), point = self._arguments, self.point.copy()
        point[self._free] = np.clip(point[self._free] + self.modes @ step, -BOX, BOX)
        return self.start(surface, point, self._free, sense, resolution)

    def gain_to(self, other: Self, step: Table) -> float:
        # A coarse rule's values do not resolve a small gain, but its slopes do.
        gain, change = self.value - other.value, other.point - self.point
        if (
            abs(gain) > 1e-3 * abs(self.value)
            or np.abs(change).max() > 0.5
            or (other._free != self._free).any()
        ):
            return gain
        return gain_by_slopes(change[self._free], self._derivatives, other._derivatives)

    def is_finished(self, radius: object) -> bool:
        return not self._free.any() or super().is_finished(radius)
