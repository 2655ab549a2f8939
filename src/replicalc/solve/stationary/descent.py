"""A potential's value as a quadratic model, on which Newton's method goes downhill within the box."""

from typing import Any, Self

import numpy as np

from replicalc.solve.stationary.linear import ROUGHLY
from replicalc.solve.stationary.newton import newton
from replicalc.solve.stationary.quadratic import Quadratic, gain_by_slopes
from replicalc.solve.stationary.surface import BOX, NESTED, Surface
from replicalc.solve.stationary.system import ROUNDING_SHARE, Mask, Table

# By the resolution, a gain of which the rule for a nest can tell nothing, as a share of the value's terms.
_NESTED_ERRORS = {0: 1e-6, 2: 1e-10}


def descended(surface: Surface, point: Table, free: Mask, sense: int, resolution: int) -> "Descent | None":
    """Where the way downhill ends. None if there is no value at its start.

    The steps of a staircase, as in q0 < q1 < q2, first move as one, or most of them would merge on the way. Each
    further one gains less, so in a nest it goes on with finer rules until it is near a minimum.
    """
    alone, end = np.eye(len(point), dtype=bool)[free], None
    together = (surface.stairs == np.unique(surface.stairs[free])[:, None]) & free
    stages = [(alone, each) for each in (range(resolution, 5, 2) if surface.cost == NESTED else [resolution])]
    if len(together) < len(alone):
        counts = np.bincount(surface.stairs)[surface.stairs]  # together they climb as far as one would
        point = np.where(free, np.log(np.expm1(np.logaddexp(0, point[surface.stairs]) / counts)), point)
        if len(alone) > len(together) + 2 and len(stages) > 1:
            del stages[0]  # the coarsest rule does not show what so many steps gain
        stages.insert(0, (together, resolution))
    for moves, rule in stages:
        if (start := Descent.start(surface, end.point if end else point, moves, sense, rule)) is None:
            break
        end = newton(start, 1.0 if surface.cost == NESTED else 0.1)  # a well of a fine grid may be narrow
        if moves is alone and (end.distance < 0.1 or (np.abs(end.point[free]) >= BOX).any()):
            break
    return end


class Descent(Quadratic):
    """The value times its ``sense``, with a Hessian from differences. A row of ``moves`` marks what moves as one."""

    def __init__(self, surface: Surface, point: Table, moves: Mask, sense: int, resolution: int) -> None:
        self._arguments, self.point, self._moves = (surface, sense, resolution), point, moves
        columns = list((point + ROUGHLY * np.vstack([np.zeros(len(point)), moves])).T)
        table = sense * surface.evaluate(columns, resolution)
        gradient: Any = moves @ np.where(
            moves.T.any(axis=1, keepdims=True), table[2::2] * surface.rates(columns), 0.0
        )
        hessian = (gradient[:, 1:] - gradient[:, :1]) / ROUGHLY
        if not np.isfinite(table[0, 0] + hessian.sum()):
            raise FloatingPointError
        self.longest_step = 1.0 if moves.sum() > len(moves) else 4.0
        self._derivatives = gradient[:, 0], (hessian + hessian.T) / 2
        super().__init__(table[0, 0], *self._derivatives, 30 * ROUGHLY, 0.0)
        is_wandering = surface.cost == NESTED and self.distance > 1
        self.enough = abs(table[1, 0]) * max(
            100 * ROUNDING_SHARE, is_wandering * _NESTED_ERRORS.get(resolution, 0)
        )

    @classmethod
    def start(cls, surface: Surface, point: Table, moves: Mask, sense: int, resolution: int) -> Self | None:
        """None where there is no value."""
        try:
            return cls(surface, point, moves[~(moves @ (np.abs(point) >= BOX))], sense, resolution)
        except FloatingPointError:
            return None

    def at(self, step: Table) -> Self | None:
        surface, sense, resolution = self._arguments
        moved = np.clip(self.point + self.modes @ step @ self._moves, -BOX, BOX)
        point = np.where(self._moves.any(axis=0), moved, self.point)
        return self.start(surface, point, self._moves, sense, resolution)

    @property
    def destination(self) -> Table:
        """The point, or the wall where it is on its way there, and the value has become too flat to go on."""
        ahead = self.modes @ self.step(1.0) @ self._moves if len(self._moves) else 0.0
        is_leaving = (np.abs(self.point) > BOX / 2) & (ahead * np.sign(self.point) > 0.1)
        return np.where(is_leaving, np.sign(self.point) * BOX, self.point)

    def gain_to(self, other: Self, step: Table) -> float:
        # A coarse rule's values do not resolve a small gain, but its slopes do.
        gain, change = self.value - other.value, self.modes @ step
        if (
            abs(gain) > 1e-3 * abs(self.value)
            or np.abs(change).max() > 0.5
            or len(other._moves) < len(change)
        ):
            return gain
        return gain_by_slopes(change, self._derivatives, other._derivatives)

    def is_finished(self, radius: object) -> bool:
        return not len(self._moves) or super().is_finished(radius)
