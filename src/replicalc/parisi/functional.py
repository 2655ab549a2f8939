"""Parisi's functional of the margin model: the entropy at a load, or the load at which that diverges."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from replicalc.averages.chain.recursion import Recursion
from replicalc.averages.chain.tables import Array, Resolution
from replicalc.model.activations.overlap_map import Covariance
from replicalc.parisi.trials import AnyFunctional, AnyPoint, Cost, Trial
from replicalc_generated import parisi


@dataclass(frozen=True)
class Functional(AnyFunctional):
    """The entropy at the load ``alpha``, or with None the logarithm of the capacity.

    At the capacity, ``innermost`` is the least eigenvalue of the overlap matrix in the units of the sizes, which
    is 1 / Q'(1).
    """

    covariance: Covariance
    margin: float
    alpha: float | None
    innermost: float = 0.0

    @property
    def at_capacity(self) -> bool:
        return self.alpha is None

    @property
    def is_cold(self) -> bool:
        return self.at_capacity

    @property
    def depth_range(self) -> tuple[float, float]:
        """The depths at which the overlap map holds, and the tables stay small."""
        low, high = np.logaddexp(0.0, self.covariance.limits)
        return max(float(low), 1e-100), min(float(high), 80.0)

    def __call__(self, trial: Trial) -> "Point":
        return Point(self, trial)


class Point(AnyPoint):
    """That functional at one trial."""

    functional: Functional

    def __init__(self, functional: Functional, trial: Trial) -> None:
        self.functional, self.trial = functional, trial
        shared, self.v, self.map_slope, self.map_curvature = functional.covariance.values(
            trial.overlaps, trial.complements
        )
        resolution = Resolution.of_grade(functional.grade, functional.margin)
        self.recursion = Recursion(
            shared[0], self.v, trial.sizes, functional.margin, functional.at_capacity, resolution
        )
        self.rises = trial.sizes * trial.widths
        #: The eigenvalues of the overlap matrix, from the outermost to the innermost.
        self.eigenvalues = functional.innermost + np.append(np.cumsum(self.rises[::-1])[::-1], 0.0)

    @cached_property
    def load(self) -> float:
        """The given load, or that at which this trial's entropy diverges."""
        return self.functional.alpha or -self._entropic[0] / self.recursion.value

    @property
    def value(self) -> float:
        if self.functional.at_capacity:
            return math.log(self.load)
        return self._entropic[0] + self.load * self.recursion.value

    @property
    def magnitude(self) -> float:
        """The size of the terms of the value, to which its errors are in proportion."""
        return 1.0 if self.functional.at_capacity else -self.load * self.recursion.value

    @property
    def noise(self) -> float:
        """A generous guess at the error of the value, to tell a gain from none."""
        fineness = 8.0**-self.functional.grade
        return max(1e-7 * fineness, 1e-13) * self.magnitude + (1 + 1e4 * fineness) * self._rounding

    @property
    def _rounding(self) -> float:
        """Each level rounds the logarithm of an average near 1, and divides it by its size."""
        return 4e-16 * self.magnitude * (10 + float(np.sum(1 / self.trial.sizes)) / -self.recursion.value)

    @cached_property
    def derivatives(self) -> tuple[Array, Array]:
        """The gradient and the Hessian."""
        entropic, gradient, hessian = self._entropic
        first = _interleaved(-self.trial.complements, self.trial.sizes)
        slope, bend = _chain(gradient, hessian, first, np.abs(first))
        pull, stretch = self._of_energetic
        if not self.functional.at_capacity:
            return slope + self.load * pull, bend + self.load * stretch
        energetic = self.recursion.value
        slope, pull = slope / entropic, pull / energetic
        return slope - pull, bend / entropic - np.outer(slope, slope) - stretch / energetic + np.outer(
            pull, pull
        )

    def inherent_errors(self) -> tuple[float, Array]:
        """What rounding and the overlap map leave uncertain in the value and the gradient, at any resolution."""
        trial = self.trial
        errors = self.functional.covariance.error(np.log(trial.overlaps) + trial.depths)
        pull, stretch = (np.abs(each) * self.magnitude / -self.recursion.value for each in self._of_energetic)
        # An error of 1 - Q acts as a shift of the depth in the energetic term. At q = 0 the map is exact.
        shifts = errors * np.minimum(self.v / (trial.complements * self.map_slope + 1e-300), 4 * trial.depths)
        gradient = stretch[:, 0::2] @ shifts + pull * _interleaved(errors, 0 * errors)
        return self._rounding + float(pull[0::2] @ shifts), self._rounding + gradient

    @cached_property
    def _of_energetic(self) -> tuple[Array, Array]:
        rest, sizes = self.trial.complements, self.trial.sizes
        rate = rest * self.map_slope
        second = _interleaved(rate - rest**2 * self.map_curvature, sizes)
        return _chain(*self.recursion.derivatives(), _interleaved(-rate, sizes), second)

    @property
    def least_share(self) -> float:
        return float(self.trial.sizes[0] * self.trial.complements[0] / self.eigenvalues[0])

    @property
    def starts_flat(self) -> bool:
        return self.functional.covariance.starts_flat

    def cost(self, probes: Trial, in_use: list[int]) -> Cost:
        probed = self.functional(probes)
        first, second = probed.recursion.border_means()
        rest, load = probes.complements, self.load
        pull = probed.spreads() / 2
        rates = pull - load * probed.map_slope * first
        # At the overlaps in use the rate vanishes, but for an error that their neighbours share.
        slopes = rest * (rates - np.interp(probes.depths, probes.depths[in_use], rates[in_use]))
        entropic = (rest / probed.eigenvalues[:-1]) ** 2 / 2
        energetic = load * rest**2 * (probed.map_slope**2 * second - probed.map_curvature * first)
        noise = rest * pull * self.noise / self.magnitude / 10
        unit = -load * self.recursion.value
        bends = (entropic + energetic - slopes) / unit
        return Cost(slopes / unit, bends, probes.depths, np.ones(len(probes)), noise / unit)

    def spreads(self) -> Array:
        """The integral of 1 / lam(q)^2 from 0 to each overlap, where lam is the eigenvalue there."""
        trial, eigenvalues = self.trial, self.eigenvalues
        spreads = parisi.level_spread(trial.sizes[:-1], trial.widths[:-1], eigenvalues[1:-1])
        return np.cumsum(np.append(trial.overlaps[0] / eigenvalues[0] ** 2, spreads))

    def by_innermost(self) -> float:
        """At the capacity, the derivative of the value in the logarithm of the innermost eigenvalue."""
        innermost = self.functional.innermost
        spread = self.spreads()[-1] + parisi.level_spread(
            self.trial.sizes[-1], self.trial.widths[-1], innermost
        )
        return float(-innermost * spread / 2 / self._entropic[0])

    @cached_property
    def _entropic(self) -> tuple[float, Array, Array]:
        """The entropy of the weights, with its gradient and Hessian in 1 - q_0, sizes[0], 1 - q_1, and so on."""
        trial, count = self.trial, len(self.trial)
        unit = np.eye(2 * count)
        of_rest, of_size = unit[0::2], unit[1::2]
        of_width = -np.diff(of_rest, axis=0, append=0.0)
        of_rise = trial.sizes[:, None] * of_width + trial.widths[:, None] * of_size
        of_eigenvalue = np.cumsum(np.vstack([of_rise, 0 * unit[0]])[::-1], axis=0)[::-1]

        # Each kind of term comes with the gradients of its arguments, and with their places among all.
        levels = slice(0, count if self.functional.at_capacity else count - 1)
        inner = slice(1, levels.stop + 1)
        arguments = trial.sizes[levels], self.rises[levels], self.eigenvalues[inner]
        of_levels = parisi.level_entropy(*arguments)
        common = parisi.common_entropy(trial.overlaps[:1], self.eigenvalues[:1])
        terms = [
            (of_levels, (of_size[levels], of_rise[levels], of_eigenvalue[inner])),
            (common, (-of_rest[:1], of_eigenvalue[:1])),
        ]
        if not self.functional.at_capacity:
            terms.append((parisi.own_entropy(trial.complements[-1:]), (of_rest[-1:],)))

        # A rise is the product of two unknowns, and is part of every eigenvalue outside it.
        by_rise = np.full(count, common[2][0])
        by_rise[levels] += of_levels[2]
        by_rise[1:] += np.cumsum(of_levels[3])[: count - 1]
        mixed = of_size.T @ (by_rise[:, None] * of_width)
        value, gradient, hessian = 0.0, np.zeros(2 * count), mixed + mixed.T
        for results, jacobians in terms:
            rows = iter(results)
            value += float(np.sum(next(rows)))
            gradient += sum(next(rows) @ each for each in jacobians)
            for index, left in enumerate(jacobians):
                for right in jacobians[index:]:
                    block = left.T @ (next(rows)[:, None] * right)
                    hessian += block if right is left else block + block.T
        return value, gradient, hessian


def _interleaved(first: Array, second: Array) -> Array:
    return np.column_stack([first, second]).ravel()


def _chain(gradient: Array, hessian: Array, first: Array, second: Array) -> tuple[Array, Array]:
    """Derivatives in new variables, from the first and second derivative of each old one in its new one."""
    return gradient * first, hessian * np.outer(first, first) + np.diag(gradient * second)
