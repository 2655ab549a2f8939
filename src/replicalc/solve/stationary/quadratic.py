"""A quadratic model of a value, on which Newton's method goes downhill to a minimum."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, Self

import numpy as np

from replicalc.solve.stationary.system import Table


def gain_by_slopes(change: Table, before: tuple[Table, Table], after: tuple[Table, Table]) -> float:
    """The fall of a value along a ``change`` of the coordinates, from its gradient and Hessian at both ends."""
    return -float(change @ ((before[0] + after[0]) / 2 + (before[1] - after[1]) @ change / 12))


class Quadratic(ABC):
    """The ``value`` to second order, along the eigenvectors of its Hessian: the ``modes``. Steps are given by modes.

    A back end supplies the derivatives, in coordinates in which 1 is a long step, and the model after a step. The
    descent ends where a Newton step is ``short``, or where no step would gain ``enough``.
    """

    most_steps, longest_step = 60, 4.0

    def __init__(self, value: float, gradient: Table, hessian: Table, short: float, enough: float) -> None:
        self.value, self.short, self.enough = value, short, enough
        self.curvatures, self.modes = np.linalg.eigh(hessian)
        self.slopes = gradient @ self.modes

    @abstractmethod
    def at(self, step: Table) -> Self | None:
        """The model after this step. None if there is no value there."""

    def gain_to(self, other: Self, step: Table) -> float:
        """How much lower the ``other`` lies, to which this step has led."""
        return self.value - other.value

    @cached_property
    def newton(self) -> Table | None:
        """The step to the minimum, if there is one."""
        return -self.slopes / self.curvatures if np.all(self.curvatures > 0) else None

    @property
    def distance(self) -> float:
        """The length of the Newton step."""
        return np.inf if self.newton is None else float(np.linalg.norm(self.newton))

    def step(self, radius: float) -> Table:
        """The best step of at most this length."""
        if self.newton is not None and self.distance <= radius:
            return self.newton
        shifted = self.curvatures - min(self.curvatures[0], 0.0)
        least = 1e-15 * float(np.max(np.abs(self.curvatures))) + 1e-300
        damping = max(float(np.max(np.abs(self.slopes) / radius - shifted)), least)
        for _ in range(20):  # Moré and Sorensen's: 1/length is concave in the damping, and nearly linear
            step = -self.slopes / (shifted + damping)
            length = float(np.linalg.norm(step))
            if length < 1.05 * radius:
                break
            damping += (length / radius - 1) * length**2 / np.sum(step**2 / (shifted + damping))
        if length < radius / 2 and self.curvatures[0] < 0:  # on a ridge
            step[0] = np.copysign(radius / 2, self.modes[0, 0])
        return step

    def gain(self, step: Table) -> float:
        """What a step promises."""
        return -float(step @ (self.slopes + self.curvatures * step / 2))

    def is_finished(self, radius: Any) -> bool:
        is_close = self.distance < self.short or radius < self.short
        return bool(is_close or self.gain(self.step(max(radius, 2.0))) <= self.enough)

    def after_step(self, radius: Any) -> tuple[Self, Any, Any]:
        step = self.step(float(radius))
        promised, length, there = self.gain(step), float(np.linalg.norm(step)), self.at(step)
        gained = -np.inf if there is None else self.gain_to(there, step)
        for _ in range(2):
            if there is None or gained > promised / 2 or not there.slopes.size:
                break
            # A straight step leaves a curved valley. A short one leads back into it.
            back = there.at(short := there.step(length / 4))
            if back is None or (more := there.gain_to(back, short)) <= 0:
                break
            there, gained = back, gained + more
        return there if there is not None and gained > 0 else self, length, gained / max(promised, 1e-300)
