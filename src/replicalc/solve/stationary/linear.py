"""Linear models of a system of equations, on which Newton's method finds a root.

Progress is judged by the length of the next Newton step (Deuflhard's natural monotonicity test), which does not depend
on the scale of an equation.
"""

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from replicalc.solve.stationary.system import ROUNDING_SHARE, Mask, Sample, Solution, Table

ROUGHLY = 1e-4  # a tolerance from which one-sided differences do
_DIFFERENCE = 1e-4
_NARROWEST, _WIDEST = (
    1e-12,
    0.25,
)  # wide differences are for equations so flat that rounding hides their slope
_FORWARD_DIFFERENCE = 1e-5
_FLAT = 2e-9  # a few times the rounding of an equation, over the forward difference


def tabulated(sample: Sample, *shape: int) -> Table:
    """The values of the equations and then the fields, in rows; and their errors likewise."""
    rows = (*sample.equations, *sample.fields.values())
    table = np.empty((2, len(rows), *shape))
    for row, (value, error) in enumerate(rows):
        table[0, row], table[1, row] = value, error
    return table


def _inverses(matrices: Table) -> Table:
    """Infinite for a singular matrix."""
    if matrices.shape[-1] == 1:
        return 1 / matrices
    scales = np.abs(matrices).max(axis=2, keepdims=True, initial=1e-300)
    scaled = matrices / scales
    is_regular = (np.abs(np.linalg.slogdet(scaled)[1]) < np.inf)[:, None, None]
    inverses = np.linalg.inv(np.where(is_regular, scaled, np.eye(matrices.shape[-1])))
    return np.where(is_regular, inverses / scales.mT, np.inf)


def _times(matrices: Table, vectors: Table) -> Table:
    return (matrices @ vectors[..., None])[..., 0]


def _lengths(vectors: Table) -> Table:
    return np.abs(vectors).max(axis=1, initial=0.0)


class Linear:
    """The system to first order, from central differences, at a batch of points: one in each row of every array.

    Only the coordinates that are ``free`` move. One that reaches ``limit`` stays there. The differences narrow with
    the steps, and widen where rounding hides them. If the Jacobian still depends on their width when they can narrow no
    further, the root is a multiple one, and is known only to that width.
    """

    most_steps, longest_step = 80, 4.0
    _arrays = (
        *("point", "free", "values", "rounding", "jacobian", "inverse", "step", "length", "noise", "error"),
        *("curvatures", "width", "least_width", "is_resolved", "is_singular", "has_converged"),
    )

    def __init__(
        self,
        sample: Callable[[Table], Sample],
        point: Table,
        free: Mask,
        tol: float,
        limit: float = np.inf,
        before: "Linear | None" = None,
    ) -> None:
        self._sample, self._tol, self._limit, self.point, self.free = sample, tol, limit, point, free
        self.width = self._first_width() if before is None else before._next_width()
        self.least_width: Table = np.zeros(point.shape) if before is None else before.least_width
        self.curvatures, n = self._differentiate(), point.shape[1]
        square = self.jacobian[:, :n]
        if not free.all():
            square = np.where(free[:, :, None] & free[:, None], square, np.eye(n))
        self.inverse = _inverses(square)
        self.step = -_times(self.inverse, np.where(free, self.values[:, :n], 0.0))
        self.length, magnified = _lengths(self.step), np.abs(self.inverse) * free[:, None]
        #: How far rounding may move the root.
        self.noise = _times(magnified, np.where(free, self.rounding[:, :n], 0.0))
        blurred = self.noise / self.width
        self.is_resolved: Any = (blurred < 0.1).all(axis=1)
        if not self.is_resolved.all():
            self.least_width = np.where(blurred < 0.1, self.least_width, 8 * self.width)

        # The share of the step that is wrong: by the curvature, and since differences stand for the slopes.
        bend = _lengths(_times(magnified, np.where(free, self.curvatures[:, :n], 0.0)))
        share = bend * self.length + _lengths(blurred + self.width**2) + 0.05 * (tol >= ROUGHLY)
        self.error = share * self.length
        is_close = ((self.error <= tol) & (share < 0.1)) | (np.abs(self.step) <= 2 * self.noise).all(axis=1)
        self.is_singular = np.zeros(len(point), dtype=bool)
        if before is not None:
            is_steady = np.abs(np.linalg.det(before.inverse @ square) - 1) < 0.2
            is_steady &= (before.noise < before.width).all(axis=1)
            if not is_steady.all():
                width = _lengths(self.width * free)
                is_narrowest = self.width <= 2 * self._narrowed()
                is_at_rest = _lengths(np.where(free, point - before.point, 0.0)) + self.length <= 4 * width
                is_multiple = ~is_steady & is_at_rest & (is_narrowest | ~free).all(axis=1)
                self.is_singular = is_multiple & (
                    before.is_resolved | (self.least_width > before.width).any(axis=1)
                )
                self.error = np.where(self.is_singular, 2 * width + 4 * self.length, self.error)
                is_close = (is_close & is_steady) | self.is_singular
        self.has_converged: Any = is_close & self.is_resolved

    def _first_width(self) -> Table:
        return np.full(self.point.shape, _DIFFERENCE)

    def _differentiate(self) -> Table:
        """Sets the values and the Jacobian. Returns the sum of the sizes of each row's second derivatives."""
        (count, n), moving = self.point.shape, np.flatnonzero(self.free.any(axis=0))
        k, width = len(moving), self.width.T[moving]
        columns = 1 + k * (1 if self._tol >= ROUGHLY else 2)
        points = self.point.T[:, None].repeat(columns, axis=1)
        for column, index in enumerate(moving.tolist()):
            points[index, 1 + column] += width[column]
            points[index, 1 + k + column : 2 + k + column] -= width[column]
        sample = self._sample(points.reshape(n, columns * count))
        self.names, self.context = list(sample.fields), sample.context
        values, rounding = tabulated(sample, columns * count).reshape(2, -1, columns, count)
        centre, ahead, behind = values[:, :1], values[:, 1 : k + 1], values[:, k + 1 :]
        self.values, self.rounding = values[:, 0].T, rounding.max(axis=1).T
        self.jacobian = np.zeros((count, len(values), n))
        if columns == 1 + k:
            self.jacobian[:, :, moving] = ((ahead - centre) / width).transpose(2, 0, 1)
            return np.zeros((count, len(values)))
        self.jacobian[:, :, moving] = ((ahead - behind) / (2 * width)).transpose(2, 0, 1)
        second = np.abs(ahead + behind - 2 * centre) - 2 * self.rounding.T[:, None]
        return (np.maximum(second, 0.0) / width**2).sum(axis=1).T

    def _narrowed(self) -> Table:
        """The width of the differences that suits the next step."""
        noise = np.where(self.is_resolved[:, None], self.noise, 0.0)
        wanted = np.fmin(np.maximum(self.length[:, None], 1000 * noise), _DIFFERENCE)
        return np.maximum(np.maximum(wanted, 30 * noise), np.maximum(self.least_width, _NARROWEST))

    def _next_width(self) -> Table:
        width = self._narrowed()
        # Only two different widths can show that the Jacobian depends on them.
        is_same = self.has_converged[:, None] & (2 * width > self.width)
        return np.minimum(np.where(is_same, 3 * self.width, width), _WIDEST)

    def _rows(self, rows: Any) -> Self:
        part = copy.copy(self)
        vars(part).update({name: getattr(self, name)[rows] for name in self._arrays})
        return part

    def is_finished(self, radius: Any) -> Any:
        if self.has_converged.all():
            return self.has_converged
        n = self.point.shape[1]
        is_defined = (np.isfinite(self.values[:, :n] + self.rounding[:, :n]) | ~self.free).all(axis=1)
        is_stuck = np.where(
            self.is_resolved,
            ~(radius > np.minimum(self.length, 1.0) / 1e4),
            _lengths(self.least_width) > 8 * _WIDEST / 1.01,
        )
        return self.has_converged | is_stuck | ~is_defined

    def after_step(self, radius: Any) -> tuple[Self, Any, Any]:
        rows = np.flatnonzero(~self.is_finished(radius))
        here = self if len(rows) == len(self.point) else self._rows(rows)
        reach = np.broadcast_to(radius, len(self.point))[rows]
        # Where the differences were too narrow, the point stays for wider ones.
        step = np.where(
            here.is_resolved[:, None], here.step / np.maximum(1.0, here.length / reach)[:, None], 0.0
        )
        point = np.where(here.free, np.clip(here.point + step, -self._limit, self._limit), here.point)
        free = here.free & (np.abs(point) < self._limit)
        there = type(self)(self._sample, point, free, self._tol, self._limit, here)

        n, length = point.shape[1], _lengths(step)
        left = _lengths(_times(here.inverse, np.where(here.free, there.values[:, :n], 0.0)))
        is_unjudged = (
            ~here.is_resolved | (length <= 2 * _lengths(here.noise)) | (free != here.free).any(axis=1)
        )
        progress = np.where(is_unjudged, 0.5, (here.length - left) / length)
        lengths, progresses = np.zeros(len(self.point)), np.full(len(self.point), 0.5)
        lengths[rows], progresses[rows] = length, progress
        is_taken = progress > 0
        if here is self and is_taken.all():
            return there, lengths, progresses
        merged = self._rows(np.arange(len(self.point)))
        for name in self._arrays:
            getattr(merged, name)[rows[is_taken]] = getattr(there, name)[is_taken]
        return merged, lengths, progresses

    def solution(self, rule: object) -> Solution | None:
        """The first point after its last step, with the errors that this rule leaves. None unless it has converged."""
        n, free = self.point.shape[1], self.free[0]
        slopes, step, point = self.jacobian[0, n:], self.step[0], self.point[0] + self.step[0]
        fields = self.values[0, n:] + slopes @ step
        spread = np.where(free, 3 * self.error[0] + 1.5 * self.noise[0] + 3 * np.spacing(np.abs(point)), 0.0)
        errors = self.rounding[0, n:] + np.abs(slopes) @ (spread + np.abs(step) * self.length[0])
        errors += self.curvatures[0, n:] * self.length[0] ** 2  # which is all that a stationary field has
        if not (self.has_converged[0] and np.isfinite(fields + errors).all()):
            return None
        sizes = np.maximum(
            np.abs(self.jacobian[0, :n]).max(axis=1, initial=1e-300), self.rounding[0, :n] / ROUNDING_SHARE
        )
        return Solution(
            point,
            dict(zip(self.names, fields.tolist(), strict=True)),
            dict(zip(self.names, errors.tolist(), strict=True)),
            radius=float(spread.max(initial=0.0)),
            residual=float((np.abs(self.values[0, :n]) / sizes).max(initial=0.0, where=free)),
            rule=rule,
            model=self,
            sensitivity=np.abs(slopes).sum(axis=1),
            is_singular=bool(self.is_singular[0]),
        )


class Broyden:
    """The system to first order at one point, for equations that are costly, and are logarithms of order 1.

    The Jacobian comes from forward differences, is kept up by Broyden's updates, and is renewed when progress stalls.
    It has converged when a step changes no equation or field by more than ``allowed``, which takes a `Sample`.
    """

    most_steps, longest_step = 30, 2.0

    def __init__(
        self,
        sample: Callable[[Table], Sample],
        point: Table,
        allowed: Callable[[Sample], Any],
        jacobian: Table | None = None,
        known: Sample | None = None,
        stalls: int = 0,
    ) -> None:
        self._sample, self._allowed, self._stalls, self.point = sample, allowed, stalls, point
        self._free, self._known = np.flatnonzero(np.isfinite(point)), known or sample(point)
        self.context, self._is_fresh = self._known.context, jacobian is None
        self.values, self.rounding = tabulated(self._known)
        if jacobian is None:
            jacobian = np.zeros((len(self.values), len(self._free)))
            for column, change in enumerate(_FORWARD_DIFFERENCE * np.eye(len(point))[self._free]):
                jacobian[:, column] = (
                    tabulated(sample(point + change))[0] - self.values
                ) / _FORWARD_DIFFERENCE
        self.jacobian, self._inverse = jacobian, np.linalg.pinv(jacobian[self._free])
        self._step = -self._inverse @ self.values[self._free]
        self.length = float(np.linalg.norm(self._step))
        self._changes = jacobian[len(point) :] @ self._step
        self._residuals = np.abs(self.values[self._free])
        self.has_converged = bool((np.append(self._residuals, np.abs(self._changes)) <= self._bounds()).all())

    def _bounds(self) -> Table:
        allowed = np.broadcast_to(self._allowed(self._known), len(self.values))
        return np.append(allowed[self._free], allowed[len(self.point) :])

    def moved(self, share: float = 1.0) -> Table:
        """The point after this share of the Newton step."""
        point = self.point.copy()
        point[self._free] += share * self._step
        return point

    def is_finished(self, radius: Any) -> Any:
        return (
            self.has_converged or self._stalls > 2 or radius <= min(self.length, 1.0) / 20 or not self.length
        )

    def after_step(self, radius: Any) -> tuple[Self, Any, Any]:
        share = min(1.0, float(radius / np.abs(self._step).max()))
        point, step = self.moved(share), share * self._step
        known = self._sample(point)
        values = tabulated(known)[0]
        left = float(np.linalg.norm(self._inverse @ values[self._free]))
        progress = (self.length - left) / (share * self.length)
        stalls, length = self._stalls + (self._is_fresh and 0 < progress < 0.25), np.abs(step).max()
        if progress > 0:
            update = np.outer(values - self.values - self.jacobian @ step, step) / (step @ step)
            jacobian = self.jacobian + update if left < self.length / 2 else None
            model = type(self)(self._sample, point, self._allowed, jacobian, known, stalls)
        elif self._is_fresh:
            model = self
        else:
            model = type(self)(self._sample, self.point, self._allowed, None, self._known, stalls)
        return model, length, progress if self._is_fresh else max(progress, 0.5)

    def solution(self, rule: object) -> Solution | None:
        """The point after its last step, which counts as an error. None unless it is a root."""
        n, residual = len(self.point), float(self._residuals.max(initial=0.0))
        # A Jacobian that is no more than rounding bounds nothing.
        is_flat = len(self._free) and np.linalg.norm(self.jacobian[self._free], -2) < _FLAT
        if is_flat or not (self.has_converged or residual < 1e-6):
            return None
        carried = np.abs(self.jacobian[n:] @ self._inverse) @ self.rounding[self._free]
        errors = np.abs(self._changes) + self.rounding[n:] + carried
        return Solution(
            self.moved(min(1.0, self.longest_step / max(self.length, 1e-300))),
            dict(zip(self._known.fields, (self.values[n:] + self._changes).tolist(), strict=True)),
            dict(zip(self._known.fields, errors.tolist(), strict=True)),
            residual=residual,
            rule=rule,
            model=self,
        )
