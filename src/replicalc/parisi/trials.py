"""A Parisi function, and what the solver needs of a functional of it."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from replicalc.averages.chain.levels import Array
from replicalc.errors import Unresolved

SYMMETRIC_DEPTH = 14.0  # of a level that stands for none, where the greatest overlap is the norm


class NoValue(Unresolved):
    """A functional has none at this trial."""


@dataclass(frozen=True)
class Trial:
    """A Parisi function: it is ``sizes[i]`` from the overlap with ``depths[i] = -ln(1-q)`` to the next. Both ascend.

    Here q runs from 0 to 1 over the range that the overlaps can have. The last size is 1. But in a cold limit the
    overlap 1 is left out, and the sizes are in units of what vanishes there.
    """

    depths: Array
    sizes: Array

    @classmethod
    def single(cls, depth: float, size: float = 1.0) -> "Trial":
        return cls(np.array([depth]), np.array([size]))

    def __len__(self) -> int:
        return len(self.depths)

    @property
    def overlaps(self) -> Array:
        return -np.expm1(-self.depths)

    @property
    def complements(self) -> Array:
        return np.exp(-self.depths)

    @property
    def widths(self) -> Array:
        """The distance in q from each overlap to the next, and from the last to 1."""
        return -self.complements * np.expm1(-np.diff(self.depths, append=np.inf))


class Cost(NamedTuple):
    """What a further level costs at each of some depths, for a jump of 1, and relative to a point's magnitude.

    It is the integral of ``slopes`` over a rising ``measure``. ``bends`` and ``rates`` are the derivatives of those two
    in the depth, and ``noise`` is that of the derivative of the cost.
    """

    slopes: Array
    bends: Array
    measure: Array
    rates: Array
    noise: Array


@dataclass(frozen=True, kw_only=True)
class AnyFunctional(ABC):
    """It is least in the Parisi function, and that is greatest in the ``outer`` unknowns.

    ``grade`` sets the resolution.
    """

    grade: int = 0
    outer: tuple[float, ...] = ()

    @property
    def at_capacity(self) -> bool:
        """Whether the value is the logarithm of a load."""
        return False

    @property
    def is_a_ground_state(self) -> bool:
        return self.is_cold and not self.at_capacity

    @property
    @abstractmethod
    def is_cold(self) -> bool:
        """Whether the greatest overlap is the norm, as at T = 0 and at a capacity."""

    @property
    @abstractmethod
    def depth_range(self) -> tuple[float, float]:
        """The depths that are resolved."""

    def resolving(self, gain: float) -> Self:
        """The same, at a grade that shows a gain of this size, relative to the `AnyPoint.magnitude`."""
        return replace(self, grade=min(max(math.ceil(math.log(1e-6 / max(gain, 1e-20), 20)), 0), 4))

    @abstractmethod
    def __call__(self, trial: Trial) -> "AnyPoint": ...


class AnyPoint(ABC):
    """A functional at one trial. Derivatives are in depths[0], ln(sizes[0]), depths[1], and so on."""

    functional: AnyFunctional
    trial: Trial

    @property
    @abstractmethod
    def value(self) -> float: ...

    @property
    @abstractmethod
    def magnitude(self) -> float:
        """The size of the terms of the value, to which its errors are in proportion."""

    @property
    @abstractmethod
    def noise(self) -> float:
        """A generous guess at the error of the value, to tell a gain from none."""

    @property
    @abstractmethod
    def derivatives(self) -> tuple[Array, Array]:
        """The gradient and the Hessian."""

    @property
    def outer_derivatives(self) -> tuple[Array, Array, Array]:
        """The gradient and the Hessian in the outer unknowns, and the second derivatives that mix the two groups."""
        return np.empty(0), np.empty((0, 0)), np.empty((2 * len(self.trial), 0))

    @property
    @abstractmethod
    def least_share(self) -> float:
        """That of the least overlap in the outermost eigenvalue of the overlap matrix."""

    @property
    @abstractmethod
    def starts_flat(self) -> bool:
        """Whether the slope in the least overlap vanishes where that is 0."""

    @property
    def fixes_least_overlap(self) -> bool:
        """Whether it has solved for that itself, as the value hardly depends on it."""
        return False

    @property
    def fields(self) -> dict[str, float]:
        """What a result reports, beside the value and the Parisi function."""
        return {}

    @abstractmethod
    def inherent_errors(self) -> tuple[float, Array]:
        """What is left uncertain in the value and the gradient, at any resolution."""

    @abstractmethod
    def cost(self, probes: Trial, in_use: list[int]) -> Cost:
        """At the ``probes``, which are the same Parisi function on more levels. Some of those are ``in_use``."""
