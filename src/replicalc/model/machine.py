"""A machine with one field as numbers: the generated code of its parts, put together at one overlap."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from replicalc.model.activations.overlap_map import CLOSED_FORM, ROUNDING, Covariance
from replicalc.model.constraints.energy import Energy
from replicalc.model.weights import Overlap, Weights
from replicalc_generated import parts

# A value, with a bound on its rounding error and on that of the overlap map in it.
Bounded = tuple[Any, Any]


def _identity(q: Any, one_minus_q: Any) -> tuple[Any, ...]:
    zero = np.multiply(q, 0.0)
    return q + zero, one_minus_q + zero, 1 + zero, zero


PERCEPTRON = Covariance("sign", CLOSED_FORM, _identity, 1.0, limits=(-690.0, 690.0))


class State(NamedTuple):
    """Everything that does not depend on the load, at the coordinate ``t``: numbers, or arrays of one shape.

    ``error`` bounds the relative error of the overlap map, and of rounding.
    """

    t: Any
    resolution: int
    weights: Overlap
    Q2: Any
    one_minus_Q2: Any
    slope: Any
    curvature: Any
    energy: Any
    energy_slope: Any
    error: Any


# Takes a state and the load.
Field = Callable[[State, Any], Bounded]


@dataclass(frozen=True)
class Machine:
    """Weights, an overlap map, and the energy of one pattern, which knows whether there is a teacher."""

    weights: Weights
    covariance: Covariance
    energy: Energy

    @property
    def starts_flat(self) -> bool:
        """Whether q = 0 is a saddle point at every load."""
        return self.covariance.starts_flat or self.energy.starts_flat

    @property
    def has_perfect_branch(self) -> bool:
        """Whether the student that is its teacher, q = 1, is a saddle point at every load."""
        return self.energy.teacher and self.weights.is_discrete

    @property
    def is_exact(self) -> bool:
        """Whether all of its averages are known to be accurate to rounding."""
        return self.energy.is_exact and not self.weights.is_discrete

    @property
    def limits(self) -> tuple[float, float]:
        """The range of the coordinate in which every part is accurate."""
        low, high = self.covariance.limits
        high -= 3 * self.weights.is_discrete  # the logit runs ahead of their coordinate
        return max(low, self.energy.limits[0]), min(
            high, self.energy.limits[1], self.weights.highest[self.energy.teacher]
        )

    def at(self, t: Any, resolution: int) -> State:
        """The state at a coordinate, or at an array of them. At -inf, q is 0."""
        weights = self.weights.at(t, self.energy.teacher, resolution)
        Q2, complement, slope, curvature = self.covariance.values(weights.q, weights.one_minus_q)
        # Rounding may leave Q2 just below 0. The floor also spares the routines a division by 0 at q = 0.
        Q2 = np.maximum(Q2, 1e-305)
        energy, energy_slope = self.energy.terms(Q2, complement, resolution)
        return State(
            t,
            resolution,
            weights,
            Q2,
            complement,
            slope,
            curvature,
            energy,
            energy_slope,
            self.covariance.error(t),
        )

    def log_load(self, at: State) -> Bounded:
        """The logarithm of the load at which this state is a saddle point.

        A slope that is lost to underflow or rounding stands for a huge load.
        """
        load = parts.load(at.weights.slope, at.energy_slope, np.maximum(at.slope, 1e-280))
        return np.log(np.minimum(load, 1e300)), 4 * at.error + 4 * np.spacing(np.abs(at.t))

    def entropy(self, at: State, alpha: Any) -> Bounded:
        """ln(V_G) / N, or S_G. Either is lowest on the true branch."""
        routine = parts.teacher_entropy if self.energy.teacher else parts.storage_entropy
        terms = (
            1
            + abs(at.weights.entropy)
            + abs(at.weights.slope * at.weights.one_minus_q)
            + alpha * abs(at.energy)
        )
        moved = alpha * abs(at.energy_slope) * np.minimum(at.Q2, at.one_minus_Q2)
        return routine(
            at.weights.entropy, self.weights.log_total, at.energy, alpha
        ), ROUNDING * terms + 2 * at.error * moved

    def replicon(self, at: State, alpha: Any) -> Bounded:
        """K^2 Delta of the mode 011, in storage."""
        factor = self.weights.replicon_factor(at.t, at.resolution)
        eigenvalue = self.energy.replicon(at.Q2, at.one_minus_Q2, at.resolution)
        bend = (abs(at.curvature) + at.slope / at.weights.one_minus_q) * abs(at.energy_slope)
        terms = 1 + alpha * factor * (eigenvalue * at.slope**2 + bend)
        return parts.replicon(
            factor, eigenvalue, at.energy_slope, at.slope, at.curvature, alpha
        ), 4 * at.error * terms

    def perfect_entropy(self, alpha: Any) -> Any:
        """S_G where the student is the teacher. With discrete weights, one vector of them is left."""
        return parts.teacher_entropy(0.0, self.weights.log_total, self._energy_at_one, alpha)

    @functools.cached_property
    def _energy_at_one(self) -> float:
        return float(self.energy.terms(1.0, 1e-40, 3)[0])

    @property
    def capacity(self) -> Bounded:
        """The load at which q reaches 1 in storage. It may be infinite."""
        divergence, error = self.energy.divergence
        if not divergence or math.isinf(self.covariance.slope_at_one):
            return math.inf, 0.0
        alpha = float(parts.capacity(self.weights.divergence, divergence, self.covariance.slope_at_one))
        return alpha, alpha * (self.covariance.slope_error + error)
