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
from replicalc.averages.chain.meshes import FINENESS, Bends, Mesh, Untabulated
from replicalc.averages.chain.tabulation import BEND, SIDES, Tabulated, cumulants, extension, refined_table
from replicalc_generated.parisi import level_flow, level_shift, level_step

_Routine = Callable[..., Any]

_RAREST = 6.0  # in standard deviations
_MOST_EFFORT = 4.0


class _Levels(NamedTuple):
    """What a nest's ``shape`` gives, with a row for each point. ``own`` are the innermost function's arguments."""

    offset: Array
    variances: Array
    magnitudes: Array
    sizes: Array
    condition: Array
    centres: Array
    widths: Array
    own: Array


@dataclass(frozen=True)
class Nest:
    """The generated routines of a nest with ``depth`` levels inside its plain average.

    Attributes
    ----------
    shape
        Of all arguments. It gives the offset; the variances; their magnitudes; the sizes; by how much the innermost
        function magnifies rounding; and a slope and an offset for each place where that function bends.
    function, derivatives
        Of the field, and of the arguments whose indices are ``used``. The first gives the innermost function. The
        second gives that, its first two derivatives in the field, and ``moving`` others, each with its magnitude.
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
        points, count = np.array(given, dtype=float).reshape(len(given), -1).T, self.depth + 1
        *known, layers, own = np.split(
            points,
            [1, count + 1, 2 * count + 1, 3 * count, 3 * count + 1, len(given) - len(self.used)],
            axis=1,
        )
        centres, widths = -layers[:, 1::2] / layers[:, ::2], BEND / np.abs(layers[:, ::2])
        is_bend = np.isfinite(centres + widths)
        levels = _Levels._make(
            [*known, np.where(is_bend, centres, 0.0), np.where(is_bend, widths, np.inf), own]
        )
        is_valid = np.isfinite(points[:, : 3 * count]).all(axis=1)
        is_valid &= (levels.variances >= -1e-14 * levels.magnitudes).all(axis=1)

        # Points go through together, and like with like, since all their tables are as long as the longest.
        order = np.argsort(levels.variances.sum(axis=1) / levels.widths.min(axis=1, initial=np.inf) ** 2)
        order, batch = order[is_valid[order]], FINENESS[int(resolution)].batch
        waiting = [(order[k : k + batch], 1.0) for k in range(0, len(order), batch)]
        results = np.full((2 * (2 * self.depth + 3 + self.moving), len(points)), np.nan)
        while waiting:
            chosen, effort = waiting.pop()
            if not len(chosen) or effort > _MOST_EFFORT:
                continue
            try:
                found, is_whole = self._at(
                    _Levels._make(each[chosen] for each in levels), int(resolution), effort
                )
            except Untabulated as failure:
                waiting.append((chosen[failure.others], effort))
            else:
                results[:, chosen] = np.where(is_whole & np.isfinite(found).all(axis=0), found, np.nan)
                waiting.append((chosen[~is_whole], 2 * effort))
        return results.reshape(len(results), *given[0].shape)

    def _at(self, levels: _Levels, resolution: int, effort: float) -> tuple[Array, Any]:
        """The results, and whether the rules held all the weight. More effort widens tables and shrinks cells."""
        offset, variances, _, sizes, _, centres, widths, _ = levels
        fineness, own = FINENESS[resolution], (*levels.own.T[:, :, None], resolution)
        spreads = np.sqrt(np.maximum(variances, 1e-100))
        # If the bends lie in the tail of the field's law, it may be the tail alone that counts.
        total = variances.sum(axis=1, keepdims=True) + (widths / BEND) ** 2
        rarity = np.min(np.abs(offset - centres) / np.sqrt(total), 1, keepdims=True, initial=_RAREST)
        reach = np.hypot(fineness.reach, rarity)
        scale = np.hypot(offset - centres, widths).min(axis=1, keepdims=True, initial=1e3)
        half = np.maximum(1.05 * reach * spreads[:, :1], 1e-6 * scale + 1e-9 * np.abs(offset))
        ranges = [offset + SIDES * half]
        steps = [(sizes[:, [i]], spreads[:, [i + 1]], reach) for i in range(self.depth)]
        for step in steps:
            rounding = 1e-13 * SIDES * np.abs(ranges[-1]).max(axis=1, keepdims=True)  # for a variance of 0
            ranges.append(
                ranges[-1]
                + rounding
                + effort * extension(ranges[-1], *step, lambda h: self.function(h, *own))
            )

        def innermost(mesh: Mesh) -> Tabulated:
            return Tabulated(mesh, np.array(self.derivatives(mesh.fields, *own)), np.empty(0))

        def tabulated(level: Callable[[Mesh], Tabulated], bends: Bends) -> Tabulated:
            # A wide bend is met far out in its own tail, which falls steeply there.
            width = (bends[1] / BEND).min(axis=1, keepdims=True, initial=np.inf)
            share = np.fmin(width**2 / total.min(axis=1, keepdims=True, initial=np.inf), 1.0)
            return refined_table(level, ranges.pop(), bends, fineness, effort * (1 + share * rarity**2 / 6))

        tables = [tabulated(innermost, (centres, widths))]
        for size, spread, _ in reversed(steps):
            level = partial(_next_table, tables[0], size, spread, reach)
            tables.insert(0, tabulated(level, tables[0].spread_bends(size, spread)))
        mesh, outermost, _ = tables[0]
        top = [
            TiltedRule(outermost[0, points], mesh.lengths[points], positions, log_weights, 0.0).transition
            for points, positions, log_weights, _ in mesh.rules(
                0 * mesh.fields, offset, spreads[:, :1], reach
            )
        ]
        laws = inwards([np.concatenate(top)[:, None], *(each.transition for each in tables[:-1])])
        results, missed = _nest_means(tables, laws, levels)
        return results, ~(missed > 30 * math.exp(-(fineness.reach**2) / 2))


def _nest_means(tables: Sequence[Tabulated], laws: Sequence[Array], levels: _Levels) -> tuple[Array, Array]:
    """The results of a `Nest`, and the chance of the outermost nodes, which shows whether a rule has missed weight.

    The further columns of the innermost table are its other derivatives. Those of the others are the derivative in the
    size, its magnitude, and that chance.
    """

    def means(columns: Any, law: Array) -> Array:
        """Of quantities that alternate with their magnitudes."""
        terms = np.asarray(columns) * law
        np.abs(terms[1::2], out=terms[1::2])
        return np.asarray(terms.sum(axis=2))

    rows, by_size, missed = [means(tables[0].columns[:4], laws[0])], [], np.zeros(len(laws[0]))
    for table, law in zip(tables[:-1], laws, strict=False):
        _, _, slope, terms, *rest = table.columns
        found = means([-level_shift(1.0, slope, 0.0)[0], slope * terms, *rest, rest[-1]], law)
        rows.append(found[:2])
        by_size.append(found[2:4])
        missed += found[5]
    (_, _, slope, terms, curvature, more_terms, *rest), size = tables[-1].columns, levels.sizes[:, -1:]
    flow = level_flow(size, slope, curvature), level_flow(np.abs(size), terms, more_terms)
    last = means([*flow, *rest], laws[-1])
    results = np.concatenate([*rows, last[:2], *by_size, last[2:]])

    # A variance that is a difference has lost digits. That counts against all that is averaged inside it, and the
    # derivative in its level's size is proportional to it.
    variances = np.maximum(levels.variances, 1e-100)
    inside = np.cumsum(variances[:, ::-1], axis=1)[:, ::-1]
    inside += levels.widths.min(axis=1, keepdims=True, initial=1e3) ** 2
    lost = levels.magnitudes - levels.variances
    factors = np.tile(levels.condition[:, 0] + (lost / inside).sum(axis=1), (len(results) // 2, 1))
    factors[len(tables) + 2 : 2 * len(tables) + 1] += (lost / variances)[:, 1:].T
    results[1::2] += factors * np.abs(results[::2])
    return results, missed


def _next_table(inner: Tabulated, size: Array, spread: Array, reach: Array, mesh: Mesh) -> Tabulated:
    """The level outside ``inner``."""
    transition, blocks, done = np.empty((mesh.fields.size, inner.columns.shape[2])), [], 0
    for points, positions, log_weights, last in inner.mesh.rules(
        size * inner.columns[0], mesh.fields, spread, reach
    ):
        known = inner.columns[:4, points]
        rule = TiltedRule(known[0], inner.mesh.lengths[points], positions, log_weights, size[points])
        transition[done : done + len(points)] = rule.transition
        done += len(points)
        slope = np.einsum("ij,ij->i", rule.transition, known[2])
        magnitudes = np.einsum("ij,kij->ki", np.abs(rule.transition), np.abs(known[1::2]))
        blocks.append(np.vstack([slope, magnitudes, cumulants(rule, size[points], last)]))
    found = np.hstack(blocks).reshape(-1, *mesh.fields.shape)
    slope, terms, slope_terms, mean, log_total, leverage, rounding, outermost = found
    gain, by_size, _ = level_step(size, log_total, 0.0, 0.0)
    rounding = rounding / np.abs(size) + leverage * terms
    columns = [
        mean + gain,
        np.maximum(terms, rounding),
        slope,
        slope_terms,
        by_size,
        rounding / size,
        outermost,
    ]
    return Tabulated(mesh, np.array(columns), transition.reshape(*mesh.fields.shape, -1))


def with_nests(routine: _Routine, *nests: Nest) -> _Routine:
    """``routine`` without its arguments for the results of ``nests``, which stand just before its resolution."""

    def evaluate(*arguments: Any) -> Any:
        *given, resolution = arguments
        with np.errstate(all="ignore"):  # whatever goes wrong shows in the values
            return routine(*given, *(row for nest in nests for row in nest(given, resolution)), resolution)

    return evaluate
