"""Where stationary points seem to lie within the box, on a coarse rule.

One unknown is scanned. For several, Newton's method runs at once from every cell of a grid in which all equations
change sign, from the best nodes of that grid, and from points scattered over the box. An unknown that reaches the wall
of the box stays there.
"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy import special

from replicalc.solve.stationary.descent import descended
from replicalc.solve.stationary.grid import NODES, OFF_CENTRE, Grid, axis_of, best_nodes, signed
from replicalc.solve.stationary.linear import ROUGHLY, Linear
from replicalc.solve.stationary.newton import newton
from replicalc.solve.stationary.scan import scan, sign_changes
from replicalc.solve.stationary.surface import BOX, CONJUGATE, NESTED, Surface
from replicalc.solve.stationary.system import Mask, Table

_STARTS = (160, 16, 3)  # of each kind, by the cost of a point
FAR_BOX = 48.0
_SWEEPS = 16  # of a fixed-point iteration
_SAME_START = 5e-3
_SMALL = np.geomspace(1e-12, 3e-3, 20)


class Starts(NamedTuple):
    """``points`` to be refined, one in each row; and ``nodes`` with their ``values``, to hold the result against.

    The nodes have an axis for each unknown that has a sense. The conjugates are at their own roots there.
    """

    points: Table
    nodes: Table
    values: Table


def starts(surface: Surface, fixed: Table, resolution: int) -> Starts:
    """The starts for the unknowns at which ``fixed`` is NaN. The others keep their coordinates."""
    free = np.isnan(fixed)
    if free.sum() == 1:
        return _on_a_line(surface, fixed, resolution)
    if surface.has_explicit_conjugate and free.all() and resolution < 2:
        return _along_the_curve(surface)
    if len(surface.starts) and (resolution < 2 or len(free) > 3):  # a grid of more would take minutes
        points = np.where(free, surface.starts, fixed)
        if free.all() and surface.iterate:
            points = distinct(np.vstack([points, np.clip(swept(surface, points, _SWEEPS), -BOX, BOX)]))
        ends, is_root = roots(surface, points, free, resolution)
        return Starts(distinct(ends[is_root]), points, np.full(len(points), np.nan))
    count, senses, is_nested = _STARTS[surface.cost], surface.senses[free], surface.cost == NESTED
    is_uniform, found = surface.has_one_sense(free), np.empty((0, len(fixed)))

    def reached(points: Table, on: Surface = surface) -> Table:
        ends, is_root = roots(on, points, free, resolution)
        return ends[is_root]

    if len(senses) <= len(NODES[surface.cost]):
        grid = Grid(surface, fixed, resolution)
        likely, nodes, values = _with_conjugates_solved(surface, grid, free, resolution)
        cold = (reached(cells, surface.paired(rows)) for rows, cells in grid.cold_cells(count))
        likely, found = np.vstack([grid.likely_cells(3 * count), likely]), np.vstack([found, *cold])
    else:
        likely, nodes = found, _scattered(fixed, 8 * count)
        values = surface.evaluate(list(nodes.T), resolution)[0] + (0.0 if senses.all() else np.nan)
    if resolution > 1 and not is_nested:  # the first search has left a doubt, so each wall gets a start too
        walls = BOX * np.eye(len(free))[free]
        likely = np.vstack([likely, np.where(free, np.vstack([walls, -walls]), fixed)])
    if not (is_nested and is_uniform):
        best = [best_nodes(nodes, sense * values, count) for sense in (1, -1)]
        found = distinct(np.vstack([found, reached(np.vstack([likely, _scattered(fixed, count), *best]))]))
    if not is_nested and len(found):
        # Between two wells lies a pass. And a step to the wall may have passed a root, where an equation has the
        # distance from the edge as a factor.
        pairs = np.array(list(itertools.islice(itertools.combinations(found, 2), count // 2)))
        middles = special.logit(special.expit(pairs.reshape(-1, 2, len(fixed))).mean(axis=1))
        on_wall = np.abs(found[:, free]) >= BOX
        within = np.where(np.abs(found) >= BOX, 0.45 * found, found)[
            on_wall.any(axis=1) & ~on_wall.all(axis=1)
        ]
        if len(more := np.where(free, np.vstack([middles, within]), fixed)):
            found = np.vstack([found, reached(more)])

    # A descent is surer than a search for roots, and dearer unless the averages are nested.
    both_ways = (1, -1) if is_nested and not senses.any() else ()
    for sense in senses[:1] if is_uniform else both_ways:
        origins = best_nodes(nodes, sense * values, 3)
        if is_nested:
            origins = np.vstack([_scattered(fixed, 1), origins])
        elif len(found) and len(origins):  # a well of the grid that holds no root may end in a kink
            heights = sense * surface.evaluate(list(np.vstack([origins, found]).T), resolution)[0]
            is_near = np.abs(special.expit(origins[:, None]) - special.expit(found)).max(axis=2) < 3 / len(
                nodes
            )
            is_lower = heights[len(origins) :] <= heights[: len(origins), None]
            origins = origins[~(is_lower & (is_near | (nodes.ndim == 2))).any(axis=1)]
        found = np.vstack([found, *_descents(surface, origins, free, sense, resolution)])
    return Starts(distinct(found), nodes, values)


def _descents(surface: Surface, origins: Table, free: Mask, sense: int, resolution: int) -> list[Table]:
    ends = []
    for end in filter(None, (descended(surface, each, free, sense, resolution) for each in origins)):
        ends.append(end.destination)
        if free.sum() > len(NODES[surface.cost]) and end.distance < 1 and (np.abs(end.point) < BOX / 2).all():
            break  # with this many unknowns, one minimum well inside has to do
    return ends


def _scattered(fixed: Table, count: int) -> Table:
    """Points of an even sequence, the first in the middle. Every other one reaches far towards the edges."""
    free = np.isnan(fixed)
    ratio = 2.0
    for _ in range(20):  # the golden ratio of this dimension
        ratio = (1 + ratio) ** (1 / (free.sum() + 1))
    shares = (0.5 + np.outer(np.arange(count), ratio ** -np.arange(1.0, free.sum() + 1))) % 1
    points = np.tile(fixed, (count, 1))
    points[:, free] = np.where(np.arange(count)[:, None] % 2, 16 * (shares - 0.5), special.logit(shares))
    return np.where(free, np.clip(points + OFF_CENTRE, 1 - BOX, BOX - 1), fixed)


def _on_a_line(surface: Surface, fixed: Table, resolution: int) -> Starts:
    (index,), grid, tables = np.flatnonzero(np.isnan(fixed)), axis_of(NODES[surface.cost][0], BOX), []
    if surface.is_signed[index] and surface.cost != NESTED:  # nothing says on which scale it leaves 0
        grid = np.sort(np.concatenate([grid, _SMALL, -_SMALL]))

    def equation(places: Table) -> Table:
        tables.append(surface.evaluate([*fixed[:index], places, *fixed[index + 1 :]], resolution))
        return signed(tables[-1])[index]

    parts = 3 if surface.cost == NESTED else 8
    changes = sign_changes(*scan(equation, grid, parts, 12))
    points, nodes = (
        np.where(np.isnan(fixed), np.reshape(places, (-1, 1)), fixed)
        for places in ([*(each.root for each in changes), -BOX, BOX], grid)
    )
    return Starts(points, nodes, tables[0][0] if surface.senses[index] else np.full(len(grid), np.nan))


def _along_the_curve(surface: Surface) -> Starts:
    """Of two unknowns. The equation of the first gives the second, and the other equation is scanned."""
    rule, grid = 1 if surface.cost == NESTED else 2, axis_of(NODES[surface.cost][0], BOX)
    slope = np.diff(surface.evaluate([np.zeros(2), np.array([-FAR_BOX, 0.0])], rule)[2])

    def on_the_curve(places: Table) -> list[Table]:
        conjugates = -surface.evaluate([places, -2 * FAR_BOX], rule)[2] / slope
        return [places, np.log(np.maximum(conjugates, 1e-30))]

    changes = sign_changes(
        *scan(lambda places: signed(surface.evaluate(on_the_curve(places), rule))[1], grid, 8, 12)
    )
    points = (
        [*np.clip(on_the_curve(np.array([each.root for each in changes])), -BOX, BOX).T] if changes else []
    )
    for wall in (-BOX, BOX):  # there the second is at its own root
        equation = signed(surface.evaluate([wall, grid], rule))[1]
        own = sign_changes(grid[np.isfinite(equation)], equation[np.isfinite(equation)])
        points.append(np.array([wall, own[0].root if own else wall]))
    on_walls, is_root = roots(surface, np.array(points[-2:]), np.array([False, True]), rule)
    found = np.array([*points[:-2], *np.where(is_root[:, None], on_walls, points[-2:])])
    return Starts(found, found, np.full(len(found), np.nan))


def _with_conjugates_solved(
    surface: Surface, grid: Grid, free: Mask, resolution: int
) -> tuple[Table, Table, Table]:
    """Some starts, and the ``nodes`` and ``values`` of `Starts`."""
    inner, nowhere = free & (surface.senses == CONJUGATE), np.empty((0, len(free)))
    if (inner == free).all():  # without any sense, the first unknown stands for the outer ones
        inner[free.argmax()] = False
    if not inner.any() or (surface.cost == NESTED and not surface.senses.any()):
        return nowhere, grid.nodes, grid.values
    nodes, count = grid.outer_nodes(inner), _STARTS[surface.cost]
    flat = nodes.reshape(-1, len(free))
    if surface.cost == NESTED or len(flat) > 8 * count:
        return nowhere, nodes, np.full(nodes.shape[:-1], np.nan)
    ends, is_root = roots(surface, flat, inner, resolution)
    flat = np.where(is_root[:, None], ends, flat)
    likely = np.vstack([flat[is_root][:: 1 + len(flat) // (2 * count)], flat[-1:]])
    is_root &= (np.abs(ends[:, inner]) < BOX).all(axis=1)
    values = np.where(is_root, surface.evaluate(list(flat.T), resolution)[0], np.nan)
    return likely, flat.reshape(nodes.shape), values.reshape(nodes.shape[:-1])


def _iterated(
    surface: Surface, points: Table, free: Mask, resolution: int, balanced: Mask
) -> tuple[Table, Mask]:
    """Where Newton's method leads from each point, and whether that is a root."""
    model = Linear(lambda at: surface.equations(at, resolution, balanced), points, free, ROUGHLY, BOX)
    model.most_steps = 25
    end = newton(model, 3.0)
    # Towards a multiple root the steps shrink slowly. A balance jumps where its equation changes its form.
    is_root = (end.has_converged & (end.error < 0.05)) | (end.is_resolved & (end.length < 10 * ROUGHLY))
    return end.point + end.step, is_root & ~(end.free & balanced & (np.abs(end.values) > 0.02)).any(axis=1)


def roots(surface: Surface, points: Table, free: Mask, resolution: int) -> tuple[Table, Mask]:
    """The same by the balances, which reach further; and where those fail, by the plain equations."""
    free = free & (np.abs(points) < BOX)
    ends, is_root = _iterated(surface, points, free, resolution, ~surface.is_signed)
    if not (is_root.all() or surface.is_signed.all()):
        again = ~is_root
        plain = np.zeros_like(surface.is_signed)
        ends[again], is_root[again] = _iterated(surface, points[again], free[again], resolution, plain)
    return ends, is_root


def far_roots(surface: Surface, points: Table, free: Mask, resolution: int) -> Table:
    """The roots beyond the walls to which the points on them lead, for unknowns whose scale is far from 1.

    A ray moves one unknown at a time, and so misses a root that several must leave the box for.
    """
    points = points[(free & (np.abs(points) >= BOX)).any(axis=1)]
    if free.sum() < 2 or surface.cost == NESTED or not len(points):
        return points[:0]
    moving, balanced = np.tile(free, (len(points), 1)), ~surface.is_signed
    model = Linear(lambda at: surface.equations(at, resolution, balanced), points, moving, ROUGHLY, FAR_BOX)
    model.most_steps, model.longest_step = 10, 16.0
    end = newton(model, 8.0)
    is_root = end.has_converged & (end.error < 0.05) & (end.free == free).all(axis=1)
    return distinct((end.point + end.step)[is_root & (free & (np.abs(end.point) > BOX)).any(axis=1)])


def swept(surface: Surface, points: Table, count: int) -> Table:
    """After this many rounds of the fixed-point iteration, if there is one."""
    for _ in range(count if surface.iterate else 0):
        before, points = points, np.clip(surface.iterate(points.T).T, -FAR_BOX + 1, FAR_BOX - 1)  # type: ignore[misc]
        if np.abs(points - before).max() < 0.01:
            break
    return points


def distinct(points: Table) -> Table:
    """One of each cluster of points. Near the middle of a domain, that of a symmetry, they may lie closer."""
    kept = []
    while len(points):
        kept.append(points[0])
        near = np.minimum(_SAME_START, ROUGHLY + np.abs(points[0]) / 4)
        points = points[(np.abs(points - points[0]) > near).any(axis=1)]
    return np.array(kept).reshape(-1, points.shape[1])
