"""One unit's kernel, tabulated on a quadrature rule in its field h = sqrt(q) x.

The kernel b(h) is the unit's weight for the vote +1, and A = b(h) + b(-h). The rule is symmetric, so reversing a
table gives the values for the opposite vote. Derivatives in h grow as q -> 1, so they are kept in units of the
*stiffness*, which is 1 / (1-q) at r = 1. The *response* is the average K E (D_1 / D)^2 in the equation for q, where D
is the trace over the votes and D_1 its derivative in one field.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from replicalc.averages.tilted import layer_rule, tilted_means, tilted_rule
from replicalc.averages.votes.interface import Array, TraceAverages, UnitLaw
from replicalc.averages.work import check_table_size, spend
from replicalc_generated import kernels, prelude, storage

# A layer this many times thinner than the law of a block's field makes A - 1 small, and K times its error large.
_THIN_LAYER = 30.0
_OVERHEAD = 4e5  # the work of one evaluation of the equations, however few its nodes


@dataclass(frozen=True)
class FieldRule:
    """A rule for the mean over h, and the step that sets its accuracy."""

    h: Array
    weights: Array
    step: float

    @classmethod
    def resolving(cls, q: float, variance: float, step: float, *, ridges: bool = False) -> "FieldRule":
        """The rule for a kernel that changes where h^2 is of the order of ``variance``.

        With ``ridges`` it also resolves the lines on which two units are equally cheap to overrule. Those run
        through the whole range of x, and their width is the square of the layer's.
        """
        width = math.sqrt(variance / q) if q else math.inf
        if ridges:
            x, weights = prelude.gaussian_rule(
                3 * width, step * min(max(0.9 * width**2, 2.8 * step**2, 0.08), 1.0)
            )
        else:
            x, weights = prelude.gaussian_rule(1.5 * width, step)
        spend(_OVERHEAD + 500 * len(x))
        return cls(math.sqrt(q) * x, weights, step)


@dataclass(frozen=True)
class Unit:
    """The logit of a unit's vote, ln A, and derivatives of ln b and ln A in h over the stiffness.

    ``means`` holds the means of observables under the kernel, by name. ``form`` is as in an `Evaluation`.
    """

    law: UnitLaw
    stiffness: float
    log_total: Array
    slope: Array
    total_slope: Array
    curvature: Array | None = None
    total_curvature: Array | None = None
    means: dict[str, Array] = field(default_factory=dict)
    form: tuple[object, ...] = ()

    def response(self, K: float, averages: TraceAverages) -> float:
        """K E (D_1 / D)^2, in units of the stiffness."""
        integrand = storage.response(self.total_slope, self.slope, self.slope[::-1], K, *averages.shift[:2])
        return float(self.law.weights @ integrand)

    def derivatives(self) -> tuple[Array, Array, Array, Array, Array]:
        """The slopes and the curvatures for the two votes, and the curvature of ln A."""
        if self.curvature is None or self.total_curvature is None:
            raise ValueError("This unit was tabulated without its curvature.")
        return self.slope, self.slope[::-1], self.curvature, self.curvature[::-1], self.total_curvature

    def response_by_parts(self, h: Array, q: float, K: float, averages: TraceAverages) -> float:
        """The same mean as `response`. On a ridge that the grid misses, its error is of second order, not first."""
        integrand = storage.response_by_parts(
            h, q, self.law.logit, self.total_slope, *self.derivatives(), self.stiffness, K, averages.shift[0]
        )
        return float(self.law.weights @ integrand)

    def given_output(self, values: Array, K: float, averages: TraceAverages) -> float:
        """K times the mean of an observable under the whole trace."""
        integrand = storage.given_output(self.law.logit, values, values[::-1], K, averages.shift[0])
        return float(self.law.weights @ integrand)


def gardner_unit(grid: FieldRule, one_minus_q: float) -> Unit:
    """The kernel at r = 1, where A = 1."""
    log_kernel, slope, curvature = kernels.gardner_unit(grid.h, one_minus_q)
    law, zero = UnitLaw(grid.weights, log_kernel - log_kernel[::-1]), np.zeros_like(grid.h)
    return Unit(law, storage.stiffness(one_minus_q, 0.0, 1.0), zero, slope, zero, curvature, zero)


def count_unit(grid: FieldRule, one_minus_q: float, mu: float) -> Unit:
    """The kernel as r -> 0 with mu > 0."""
    log_kernel = np.logaddexp(*kernels.count_sides(grid.h, one_minus_q, mu))
    law = UnitLaw(grid.weights, log_kernel - log_kernel[::-1])
    opposed, slope, curvature = kernels.count_unit(grid.h, one_minus_q, mu)
    log_total, total_slope, total_curvature = kernels.count_total(grid.h, one_minus_q, mu)
    stiffness = storage.count_stiffness(one_minus_q, mu)
    return Unit(
        law, stiffness, log_total, slope, total_slope, curvature, total_curvature, {"opposed": opposed}
    )


def layer_variance(delta: float, gap: float, r: float) -> float:
    """The square of the range of h over which the logit changes by 1. A large r makes it steeper."""
    sharpness = (gap + delta / max(r, 1.0)) / (gap + delta)
    return sharpness**2 * (gap + delta)


def tilted_unit(
    grid: FieldRule, delta: float, gap: float, r: float, *, curved: bool = False, replicons: bool = False
) -> Unit:
    """The kernel at any r >= 0, with delta = 1 - q* and gap = q* - q.

    ``curved`` adds second derivatives, and ``replicons`` those and the mean that the mode 122 takes.
    """
    offset, spread = grid.h / math.sqrt(gap), math.sqrt(gap / delta)
    stiffness, curved = storage.stiffness(delta, gap, r), curved or replicons
    by_parts, thin = curved and gap >= delta, spread * math.sqrt(min(r, 1.0)) > _THIN_LAYER
    u, y, widths, log_density = tilted_rule(offset, spread, r, grid.step)
    check_table_size(u.size * (3 if curved else 2))
    spend(u.size * (200 if curved else 80))
    log_weight, *values = kernels.saddle_integrands(u, r)
    integrands = dict(zip(("pull", "inner", "size"), values, strict=True))
    if replicons or (curved and not by_parts):
        names = ("pull", "pull_squared", "bend", "bend_squared", "y", "y_pull")
        integrands |= zip(names, kernels.replicon_integrands(u, y, r)[1:], strict=True)
    elif curved:
        integrands |= {"y": y, "y_pull": y * integrands["pull"]}
    log_kernel, found = tilted_means(widths, log_density + log_weight, tuple(integrands.values()))
    mean = dict(zip(integrands, found, strict=True))
    law, slope = (
        UnitLaw(grid.weights, log_kernel - log_kernel[::-1]),
        kernels.slope(mean["pull"], delta, gap, r),
    )
    means = {name: values for name, values in mean.items() if name in ("inner", "size", "bend_squared")}

    curvature = total_curvature = None
    if curved:
        if by_parts:
            curvature = kernels.curvature_by_parts(mean["pull"], mean["y"], mean["y_pull"], delta, gap, r)
        else:
            curvature = kernels.curvature(mean["pull"], mean["pull_squared"], mean["bend"], delta, gap, r)
        total_curvature = kernels.total_curvature(
            law.logit, slope, slope[::-1], curvature, curvature[::-1], stiffness
        )

    if thin:
        u, y, weights = layer_rule(offset, spread, r, grid.step)
        excess = kernels.layer_weight(u, r)
        moments = [weights @ excess, (weights * y) @ excess, (weights * y**2) @ excess]
        log_total, total_slope, total_curvature = kernels.layer_total(
            moments[0], moments[1], moments[2], gap, stiffness
        )
    else:
        log_total = np.logaddexp(log_kernel, log_kernel[::-1])
        total_slope = kernels.total_slope(law.logit, slope, slope[::-1])
    return Unit(
        law, stiffness, log_total, slope, total_slope, curvature, total_curvature, means, (by_parts, thin)
    )
