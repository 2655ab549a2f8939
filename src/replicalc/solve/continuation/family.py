"""A potential with one or two of its parameters running over ranges."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from replicalc.solve.stationary.landscape import Landscape
from replicalc.solve.stationary.scan import root_between
from replicalc.solve.stationary.system import Sample, Table

_KNEE = 0.2  # the share of its upper end below which a positive parameter is measured by its logarithm


class Contradicted(Exception):
    """A circuit has shown generated code to fail. All has to be done again, with this ``landscape``."""

    def __init__(self, landscape: Landscape) -> None:
        self.landscape = landscape


@dataclass(frozen=True)
class Axis:
    """A parameter's range, measured by a position from 0 to 1."""

    name: str
    low: float
    high: float

    def _straightened(self, value: float) -> float:
        return math.log(math.expm1(value / (_KNEE * self.high)))

    @property
    def _is_bent(self) -> bool:
        return 0 < 4 * self.low < self.high

    def at(self, position: Any) -> Any:
        """The parameter."""
        if not self._is_bent:
            return (1 - position) * self.low + position * self.high
        low, high = map(self._straightened, (self.low, self.high))
        return _KNEE * self.high * np.logaddexp(0.0, low + position * (high - low))

    def position(self, value: float) -> float:
        if not self._is_bent:
            return (value - self.low) / (self.high - self.low)
        low, high, here = map(
            self._straightened, (self.low, self.high, np.clip(value, self.low / 2, 2 * self.high))
        )
        return (here - low) / (high - low)


@dataclass(frozen=True)
class Family:
    """A ``landscape`` along ``axes``. Its other parameters are as ``given``."""

    landscape: Landscape
    given: tuple[float, ...]
    axes: tuple[Axis, ...]

    @property
    def size(self) -> int:
        """The number of unknowns."""
        return len(self.landscape.unknowns)

    @property
    def rule(self) -> int:
        """The resolution at which curves are followed."""
        return 2 if self.landscape.is_nested else 3

    @property
    def is_cheap(self) -> bool:
        """Whether a search costs no more than a few steps along a branch."""
        landscape = self.landscape
        return not (landscape.is_nested or landscape.is_adaptive) and (
            self.size < 2 or not landscape.has_averages
        )

    @property
    def zoom(self) -> float:
        """How narrow its ranges are. Infinite for usual ones."""
        width = 20 * max(
            (each.high - each.low) / max(abs(each.low), abs(each.high), 1.0) for each in self.axes
        )
        return width if width < 1 else math.inf

    def parameters(self, positions: Any) -> list[Any]:
        """All of them, in order."""
        moving = {axis.name: axis.at(each) for axis, each in zip(self.axes, positions, strict=True)}
        return [moving.get(*pair) for pair in zip(self.landscape.parameters, self.given, strict=True)]

    def place(self, positions: Any) -> str:
        """The moving parameters, for a message."""
        return ", ".join(
            f"{axis.name}={axis.at(each):.6g}" for axis, each in zip(self.axes, positions, strict=True)
        )

    def sample(self, points: Table, rule: int, observed: Sequence[str] = ()) -> Sample:
        """`Landscape.sample` at points that have the positions after their coordinates."""
        return self.landscape.sample(
            self.parameters(points[self.size :]), points[: self.size], rule, observed
        )

    def check(self, coordinates: Table, positions: Any, is_known: bool = False) -> None:
        """Raise `Contradicted` if generated code fails at these columns. That of the potential may be known not to."""
        landscape, given = self.landscape, [float(each) for each in self.parameters(positions)]
        if (
            not is_known
            and self.size
            and landscape.needs_check(given)
            and landscape.is_contradicted(coordinates, given)
        ):
            raise Contradicted(landscape.adaptive())
        if (safer := landscape.observing(coordinates, given)) is not landscape:
            raise Contradicted(safer)

    @property
    def divergence_name(self) -> str:
        """That of the landscape's `divergence`, if it has one."""
        return self.landscape.premises.divergence

    def diverges(self, position: Any) -> Any:
        """Along one axis: whether the equilibrium is the corner at which the value is infinite."""
        return self.landscape.divergence(self.parameters([position])) < 0

    @cached_property
    def divergence_borders(self) -> list[float]:
        """The positions at which that begins or ends."""
        grid = np.linspace(0, 1, 257 if self.divergence_name else 1)
        changes = np.flatnonzero(np.diff(np.broadcast_to(self.diverges(grid), grid.shape)))
        return [
            root_between(
                lambda at: self.landscape.divergence(self.parameters([at])), grid[k], grid[k + 1], 1e-14
            )
            for k in changes
        ]

    def along(self, index: int, position: float) -> "Family":
        """Of two axes that with this index alone, where the other has this position."""
        return replace(
            self, given=tuple(map(float, self.parameters([position] * 2))), axes=(self.axes[index],)
        )
