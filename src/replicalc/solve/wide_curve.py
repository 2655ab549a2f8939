"""The saddle points of the infinitely wide tree.

Its saddle-point equation gives the load at which each q is stationary. So one curve, of the load against
the logit ln(q / (1-q)), holds every branch: each rising stretch is one, and so is q = 0 if Q2 starts flat.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize
from scipy.special import expit

from replicalc.activations.covariance import Array, Covariance
from replicalc.errors import NotConverged
from replicalc.numerics.roots import falling_root
from replicalc_generated import wide

_SCAN = np.arange(-30, 34.1, 0.25)
_LOGIT_TOLERANCE = 1e-14
_IN_LOAD = 4  # the load holds the overlap map's values to this total power, at most


class Overlaps(NamedTuple):
    """The arguments of the generated routines: numbers, or arrays of one shape."""

    q: Any
    one_minus_q: Any
    Q2: Any
    one_minus_Q2: Any
    slope: Any
    curvature: Any


Fields = Callable[[Overlaps], dict[str, Any]]


def replicon(at: Overlaps, alpha: Any) -> Any:
    """K^2 Delta of the mode 011, in storage."""
    return wide.replicon_011(*at[1:], alpha)


@dataclass(frozen=True)
class Point:
    """A saddle point, whose true logit lies between ``low`` and ``high``. At q = 0 the logit is -inf."""

    logit: float
    low: float
    high: float
    residual: float
    branch: str


@dataclass(frozen=True, eq=False)
class Curve:
    """The curve of one activation, in storage or with a ``teacher``."""

    covariance: Covariance
    teacher: bool

    def overlaps(self, logit: Any) -> Overlaps:
        """q, Q2 and the derivatives of Q2 at a logit, or at an array of them."""
        q, eps = expit(logit), expit(np.negative(logit))
        Q2, complement, slope, curvature = self.covariance.values(q, eps)
        # Rounding may leave Q2 just below 0. The floor also spares the routines a division by 0 at q = 0.
        return Overlaps(q, eps, np.maximum(Q2, 1e-305), complement, slope, curvature)

    def load(self, at: Overlaps) -> Any:
        """The load at which these overlaps are stationary."""
        return (wide.teacher_load if self.teacher else wide.gardner_load)(*at[:5])

    def entropy(self, at: Overlaps, alpha: float) -> Any:
        """ln(V_G) / N, or S_G. Either is lowest on the true branch."""
        return (wide.bayes_entropy if self.teacher else wide.gardner_entropy)(*at[:4], alpha)

    def log_load(self, logit: Any) -> Any:
        """The curve itself. A slope that is lost to underflow or rounding stands for a huge load."""
        at = self.overlaps(logit)
        with np.errstate(over="ignore"):
            return np.log(np.minimum(self.load(at._replace(slope=np.maximum(at.slope, 1e-280))), 1e300))

    def noise(self, logit: Any) -> Any:
        """A bound on the error of `log_load`."""
        return _IN_LOAD * self.covariance.error(logit) + 4 * np.spacing(np.abs(logit))

    @cached_property
    def scan(self) -> tuple[Array, Array]:
        """Logits from end to end of the range, and `log_load` at each."""
        low, high = self.covariance.limits
        inner = _SCAN[(low < _SCAN) & (high > _SCAN)]
        loads = [[self.log_load(low)], self.log_load(inner), [self.log_load(high)]]
        return np.concatenate([[low], inner, [high]]), np.concatenate(loads)

    @cached_property
    def _stretches(self) -> list[int]:
        """For each cell of the scan, how many rising stretches have begun."""
        logits, loads = self.scan
        changes, noise = np.diff(loads), 2 * self.noise(logits)
        counts, count, rising = [], 0, False
        for change, bound in zip(changes, np.maximum(noise[:-1], noise[1:]), strict=True):
            if abs(change) > bound:
                count, rising = count + (change > 0 and not rising), change > 0
            counts.append(max(count, 1))
        return counts

    def branch(self, cell: int) -> str:
        """The name of the branch that passes through this cell of the scan."""
        total = self._stretches[-1]
        return "q > 0" if total == 1 else f"q > 0, {self._stretches[cell]} of {total}"

    def minima(self, alpha: float) -> list[Point]:
        """Every local minimum of the entropy in q at this load."""
        (logits, loads), target = self.scan, math.log(alpha)
        if loads[-1] < target or (loads[0] > target and not self.covariance.starts_flat):
            raise NotConverged(
                f"At alpha={alpha:.15g}, q is too close to {int(loads[-1] < target)} to be resolved for "
                f"activation={self.covariance.name!r}. Give a load from "
                f"{0 if self.covariance.starts_flat else math.exp(loads[0]):.3g} to {math.exp(loads[-1]):.9g}."
            )
        cells = np.flatnonzero((loads[:-1] <= target) & (target <= loads[1:]))
        points = [self._root(int(cell), target) for cell in cells]
        if self.covariance.starts_flat and loads[0] > target:
            # Just below the first load of the scan, a q below the first of the scan may have grown already.
            is_clear = loads[0] - target > self.noise(logits[0]) + 10 * abs(loads[1] - loads[0])
            high = -math.inf if is_clear else self._clear_of(logits[0], 1.0, target)
            points.append(Point(-math.inf, -math.inf, high, 0.0, "q = 0"))
        return points

    def _root(self, cell: int, target: float) -> Point:
        (low, high), (below, above) = (each[cell : cell + 2] for each in self.scan)
        rate = (above - below) / (high - low)

        def shortfall(logit: float) -> float:
            return (target - self.log_load(logit)) / max(rate, 1e-3)

        start = low + (target - below) / rate if rate else low
        logit = falling_root(shortfall, start, (low, high), _LOGIT_TOLERANCE)
        residual = abs(target - float(self.log_load(logit)))
        step = min(1.5 * (self.noise(logit) + residual) / max(rate, 1e-30), 1.0)
        ends = (self._clear_of(logit, side * step, target) for side in (-1, 1))
        return Point(logit, next(ends), next(ends), residual, self.branch(cell))

    def _clear_of(self, logit: float, step: float, target: float) -> float:
        """The nearest logit in this direction at which the load differs from the target beyond its error."""
        low, high = self.covariance.limits
        while low < (trial := logit + step) < high:
            if abs(self.log_load(trial) - target) > self.noise(trial):
                return trial
            step *= 3
        return high if step > 0 else -math.inf

    def lowest(self, alpha: float) -> list[Point]:
        """The minima at this load, the true one first."""
        points = self.minima(alpha)
        if len(points) > 1:
            points.sort(key=lambda point: self.entropy(self.overlaps(point.logit), alpha))
        return points

    def zero(self, function: Callable[[Overlaps], Any], cell: int) -> float:
        """The logit, in a cell of the scan, at which a function of the overlaps changes sign."""
        low, high = self.scan[0][cell : cell + 2]
        return float(optimize.brentq(lambda t: function(self.overlaps(t)), low, high, xtol=_LOGIT_TOLERANCE))

    def measure(self, point: Point, fields: Fields) -> tuple[dict[str, float], dict[str, float]]:
        """The fields at a point, and bounds on their errors: from its logit, and from each value of the map."""
        at = self.overlaps(np.array([point.logit, point.low, point.high, *[point.logit] * 4]))
        error = self.covariance.error(point.logit)
        nudges = 1 + error * np.eye(7)[3:]
        nudged = at._replace(
            Q2=at.Q2 * nudges[0],
            one_minus_Q2=at.one_minus_Q2 * nudges[1],
            slope=at.slope * nudges[2],
            curvature=at.curvature + (nudges[3] - 1) * (abs(at.curvature) + at.slope / at.one_minus_q),
        )
        values, bounds = {}, {}
        for name, each in fields(nudged).items():
            changes = abs(each - each[0])
            size = abs(each[0]) + (name.endswith("entropy") or name.startswith("replicon"))
            values[name] = float(each[0]) if abs(each[0]) > 1e-305 else 0.0
            bounds[name] = float(changes[1:3].max() + changes[3:].sum() + error * size)
        return values, bounds

    def entropy_gap(self, alpha: float, first: Point, second: Point) -> tuple[float, float]:
        """By how much the second point's entropy is higher, and a bound on the error of that."""
        (lower, lower_error), (higher, higher_error) = (
            self.measure(point, lambda at: {"entropy": self.entropy(at, alpha)}) for point in (first, second)
        )
        return higher["entropy"] - lower["entropy"], higher_error["entropy"] + lower_error["entropy"]


@lru_cache(maxsize=128)
def curve_of(covariance: Covariance, teacher: bool) -> Curve:
    """The one curve of this activation and scenario, so that it is scanned once."""
    return Curve(covariance, teacher)
