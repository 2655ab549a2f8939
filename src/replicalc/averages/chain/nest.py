"""A nest of Parisi's form over any innermost function, with its derivatives, at a cost linear in its depth.

The nest is the mean of f_0(offset + sqrt(variance_0) x), where

    f_(i-1)(h) = (1 / size_i) ln E exp(size_i f_i(h + sqrt(variance_i) y)),

and the last f is given. A pass outwards tabulates each f. A pass inwards gives the law of the field at each level, and
every derivative is a mean over one of those. Each quantity comes with its magnitude: what it would be if none of its
terms cancelled.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from replicalc.averages.chain.levels import Array, TiltedRule, inwards
from replicalc.averages.chain.meshes import FINENESS, Bend, Fineness, Mesh, Unresolved
from replicalc_generated.parisi import level_flow, level_shift, level_step

_Routine = Callable[..., Any]

_BEND = 1.6  # the distance of the nearest singularity of a function such as ln cosh(u), from the real axis
_LADDER = np.append(0.0, 1.3 ** np.arange(80.0))  # distances at which to look for weight, in reaches
_SIDES = np.array([[-1.0], [1.0]])
_WEAK = 3.0  # a tilt whose logarithm stays below this
_SERIES = [(-1) ** k / math.factorial(k) for k in range(7, 1, -1)]  # of (exp(-x) - 1 + x) / x^2
_REFINEMENTS = 10


class _Table(NamedTuple):
    """A level on its mesh. The ``columns`` are f, its magnitude, its slope and that one's magnitude, and more.

    For the innermost level the rest are its other derivatives. For the others they are the derivative in the size, its
    magnitude, and the chance of the outermost nodes, which shows whether the rule has missed any weight.
    """

    mesh: Mesh
    columns: Array
    transition: Array


@dataclass(frozen=True)
class Nest:
    """The generated routines of a nest with ``depth`` levels inside its plain average.

    Attributes
    ----------
    shape
        Of all arguments. It gives the offset; the variances; their magnitudes; the sizes; by how much the innermost
        function magnifies rounding; and a slope and an offset for each place where that function bends.
    function, derivatives
        Of the field, and of the arguments whose indices are ``used``. The first gives the innermost function. The second
        gives that, its first two derivatives in the field, and ``moving`` others, each with its magnitude.
    """

    depth: int
    moving: int
    used: tuple[int, ...]
    shape: _Routine
    function: _Routine
    derivatives: _Routine

    def __call__(self, arguments: Sequence[Any], resolution: int) -> Array:
        """The value and its derivatives, each followed by its magnitude. They are NaN where they cannot be had.

        The derivatives are: in the offset; in each sum of the first variances but the whole, per unit of the jump in
        size there; in the whole sum; in each size; and the means of the innermost function's other derivatives.
        """
        given = np.broadcast_arrays(*self.shape(*arguments, resolution), *(arguments[k] for k in self.used))
        points = np.array(given, dtype=float).reshape(len(given), -1).T
        results = np.full((len(points), 2 * (2 * self.depth + 3 + self.moving)), np.nan)
        split = len(given) - len(self.used)
        for point, result in zip(points.tolist(), results, strict=True):
            # A second or third try has wider tables with smaller cells.
            for effort in (1.0, 2.0, 4.0):
                try:
                    found = self._at(point[:split], (*point[split:], resolution), effort)
                except (ArithmeticError, ValueError):
                    break
                if found is not None:
                    result[:] = found if np.isfinite(found).all() else np.nan
                    break
        return results.T.reshape(-1, *given[0].shape)

    def _at(self, shape: list[float], own: tuple[Any, ...], effort: float) -> Array | None:
        """The results at one point, or None if some of the weight lay outside the rules."""
        count, fineness = self.depth + 1, FINENESS[int(own[-1])]
        offset, variances, magnitudes = shape[0], shape[1 : count + 1], shape[count + 1 : 2 * count + 1]
        sizes, (condition, *layers) = [0.0, *shape[2 * count + 1 : 3 * count]], shape[3 * count :]
        if not (
            math.isfinite(sum(shape[: 3 * count]))
            and all(each >= -1e-14 * terms for each, terms in zip(variances, magnitudes, strict=True))
        ):
            raise Unresolved
        spreads = [math.sqrt(max(each, 1e-100)) for each in variances]
        bends = [
            (-shift / slope, _BEND / abs(slope))
            for slope, shift in zip(layers[::2], layers[1::2], strict=True)
            if slope and math.isfinite(shift / slope + slope)
        ]
        narrowest = min((width for _, width in bends), default=1.0)
        least = 1e-6 * max([narrowest, *(abs(offset - centre) for centre, _ in bends)]) + 1e-9 * abs(offset)
        half = max(1.05 * fineness.reach * spreads[0], least)
        ranges = [np.array([offset - half, offset + half])]
        for size, spread in zip(sizes[1:], spreads[1:], strict=True):
            ranges.append(self._reached(ranges[-1], size, spread, own, fineness.reach, effort))

        def innermost(mesh: Mesh) -> _Table:
            return _Table(mesh, np.array(self.derivatives(mesh.fields, *own)), mesh.fields)

        tables = [_refined(innermost, ranges[-1], bends, fineness, effort)]
        for i in range(self.depth, 0, -1):
            level = partial(_next_table, tables[0], sizes[i], spreads[i], fineness)
            bends = _spread_bends(tables[0], sizes[i], spreads[i])
            tables.insert(0, _refined(level, ranges[i - 1], bends, fineness, effort))
        mesh, outermost, _ = tables[0]
        positions, log_weights, _ = mesh.rule(0 * mesh.fields, np.array([offset]), spreads[0], fineness)
        top = TiltedRule(outermost[0], positions, log_weights, 0.0)
        laws = inwards([top.transition, *(each.transition for each in tables[:-1])])

        rows, by_size, missed = [_paired_means(outermost[:4], laws[0])], [], 0.0
        for table, law in zip(tables[:-1], laws, strict=False):
            _, _, slope, terms, *rest = table.columns
            source = level_shift(1.0, slope, 0.0)[0]
            means = _paired_means(np.array([-source, np.abs(slope) * terms, *rest, rest[-1]]), law)
            rows.append(means[:2])
            by_size.append(means[2:4])
            missed += means[5]
        if missed > 30 * math.exp(-(fineness.reach**2) / 2):
            return None
        _, _, slope, terms, curvature, more_terms = tables[-1].columns[:6]
        flow = level_flow(sizes[-1], slope, curvature), level_flow(abs(sizes[-1]), terms, more_terms)
        last = _paired_means(np.vstack([*flow, tables[-1].columns[6:]]), laws[-1])
        results = np.concatenate([*rows, last[:2], *by_size, last[2:]])

        # A variance that is a difference has lost digits, which counts against all that is averaged inside it.
        for i in range(count):
            condition += (magnitudes[i] - variances[i]) / (sum(variances[i:]) + narrowest**2)
        factors = np.full(len(results) // 2, condition)
        for i in range(1, count):
            factors[count + 1 + i] += magnitudes[i] / spreads[i] ** 2
        results[1::2] += factors * np.abs(results[::2])
        return results

    def _reached(
        self, ends: Array, size: float, spread: float, own: tuple[Any, ...], reach: float, effort: float
    ) -> Array:
        """How far a level's tilted Gaussians extend from these ends, if the innermost function does the tilting."""
        y = reach * _LADDER
        heights = size * self.function(ends[:, None] + _SIDES * spread * y, *own) - y * y / 2
        heights[~np.isfinite(heights)] = -np.inf
        is_kept = heights >= heights.max(axis=1, keepdims=True) - reach**2 / 2
        beyond = len(y) - is_kept[:, ::-1].argmax(axis=1)
        if beyond.max() == len(y):
            raise Unresolved
        return np.asarray(ends + _SIDES[:, 0] * effort * spread * y[np.maximum(beyond, 2)])


def _paired_means(columns: Array, law: Array) -> Array:
    """The means of quantities that alternate with their magnitudes."""
    means: Array = columns @ law
    means[1::2] = np.abs(columns[1::2]) @ np.abs(law)
    return means


def _refined(
    tabulate: Callable[[Mesh], _Table], ends: Array, bends: list[Bend], fineness: Fineness, effort: float
) -> _Table:
    """A table, on a mesh that has gained the bends which were not foreseen."""
    for _ in range(_REFINEMENTS):
        table = tabulate(Mesh(float(ends[0]), float(ends[1]), bends, fineness.rows, effort))
        if not np.isfinite(table.columns[:4]).all():
            raise Unresolved
        bend = table.mesh.missed_bend(table.columns[2], table.columns[3], fineness.misfit)
        if bend is None:
            break
        bends = [*table.mesh.bends, bend]
    return table


def _spread_bends(inner: _Table, size: float, spread: float) -> list[Bend]:
    """The bends of the next level. A Gaussian widens them, but one that parts two peaks of the weight stays sharp."""
    bends = []
    for centre, width in inner.mesh.bends:
        wider = math.hypot(width, 2 * spread)
        before, after = np.interp([centre - wider, centre + wider], inner.mesh.fields, inner.columns[2])
        bends.append((centre, wider / math.hypot(1.0, wider * max(size * (after - before), 0.0) / math.pi)))
    return bends


def _next_table(inner: _Table, size: float, spread: float, fineness: Fineness, mesh: Mesh) -> _Table:
    """The level outside ``inner``."""
    positions, log_weights, last = inner.mesh.rule(size * inner.columns[0], mesh.fields, spread, fineness)
    rule = TiltedRule(inner.columns[0], positions, log_weights, size)
    terms, slope_terms = np.abs(inner.columns[1:4:2]) @ np.abs(rule.transition).T
    log_total = rule.log_total - size * rule.mean  # with f measured from its mean
    rounding = np.abs(size) * terms + np.abs(log_total) + 1

    # Under a weak tilt that difference cancels. It also follows from the untilted weights' summing to 1.
    tilts = size * rule.deviations
    strongest = np.abs(tilts).max(axis=1)
    if (is_weak := strongest < _WEAK).any():
        excess = np.expm1(-tilts) + tilts
        if (is_faint := strongest < 0.02).any():
            faint = tilts[is_faint]
            excess[is_faint] = faint * faint * np.polyval(_SERIES, faint)
        log_total[is_weak] = -np.log1p(np.einsum("ij,ij->i", rule.chances, excess)[is_weak])
        weak = abs(size) * np.sqrt(rule.variance()) * (abs(size) * terms + np.where(is_faint, strongest, 0.5))
        rounding[is_weak] = weak[is_weak]
    gain, by_size, _ = level_step(size, log_total, 0.0, 0.0)
    columns = [
        rule.mean + gain,
        np.maximum(terms, rounding / abs(size)),
        rule.transition @ inner.columns[2],
        slope_terms,
        by_size,
        rounding / size**2,
        rule.chances[:, 0] + rule.chances[np.arange(len(last)), last],
    ]
    return _Table(mesh, np.array(columns), rule.transition)


def with_nests(routine: _Routine, *nests: Nest) -> _Routine:
    """``routine`` without its arguments for the results of ``nests``, which stand just before its resolution."""

    def evaluate(*arguments: Any) -> Any:
        *given, resolution = arguments
        with np.errstate(all="ignore"):  # whatever goes wrong shows in the values
            return routine(*given, *(row for nest in nests for row in nest(given, resolution)), resolution)

    return evaluate
