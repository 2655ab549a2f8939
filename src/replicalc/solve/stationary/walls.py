"""What lies between the wall of the box and the edge of a domain.

An unknown that ends on the wall is scanned from there outwards, with the others following, for as long as the sign of
its equation can be told. That finds the roots that lie within rounding of an edge, and whether the edge itself counts.
"""

import math
from collections.abc import Iterator

import numpy as np

from replicalc.solve.stationary.exchange import exchanged_at, exchanged_deep_down, leads
from replicalc.solve.stationary.grid import signed
from replicalc.solve.stationary.linear import Linear
from replicalc.solve.stationary.ray import Ray, RayEnd
from replicalc.solve.stationary.scan import scan, sign_changes
from replicalc.solve.stationary.starts import far_roots
from replicalc.solve.stationary.surface import BOX, CONJUGATE, NESTED, Rough, Surface
from replicalc.solve.stationary.system import ROUNDING_SHARE, Mask, Table

_SHALLOW = np.array([3.0, 6])  # for an equation that rounding has swallowed at the wall already
_FAR = 1e4  # a longer Newton step from the wall comes from an equation that has reached its limit


def beyond_the_walls(surface: Surface, starts: Table, free: Mask, resolution: int) -> Iterator[Rough]:
    """The starts that lie inside the box, and the roots and edges to which the others lead."""
    seen: list[Rough] = []

    def inner_first(marked: Mask) -> list[int]:
        """They must be at their roots when the outer ones move."""
        return [k for k in reversed(surface.order) if marked[k]]

    def outwards(rough: Rough, waiting: list[int]) -> Iterator[Rough]:
        """For each of the ``waiting`` unknowns in turn."""
        if not waiting or rough.infinity:
            yield rough
        elif not any(map(rough.is_like, seen)):
            seen.append(rough)
            for end in _along_a_ray(surface, rough, waiting[0], free):
                turned = _have_turned(surface, end, waiting[0])
                rises = np.where(turned, -end.rises, end.rises)
                yield from outwards(end._replace(rises=rises), waiting[1:])
                if (
                    again := turned & (rises * surface.senses >= 0)
                ).any():  # a root may lie beside the edge now
                    place = np.where(again, np.sign(end.place) * BOX, end.place)
                    yield from outwards(end._replace(place=place), inner_first(again) + waiting[1:])

    for each in far_roots(surface, starts, free, resolution):
        yield Rough(each, np.zeros_like(free), np.zeros(len(free)), np.arange(len(free)))

    for start in _worth_following(surface, _with_outer_on_the_wall(surface, starts, free), free, resolution):
        pinned = free & (np.abs(start) >= BOX)
        waiting = inner_first(pinned)
        rough, ends = Rough(start, pinned, 0.0 * pinned, np.arange(len(free))), []
        if exchanged := exchanged_at(surface, rough, pinned, free):
            if any(map(exchanged.is_like, seen)):
                continue
            ends = list(outwards(exchanged, waiting))
        # Behind a pass lies an edge that holds.
        if not (exchanged and ends) or (exchanged.rises * surface.senses > 0).any():
            ends += outwards(rough, waiting)
        yield from ends


def _with_outer_on_the_wall(surface: Surface, starts: Table, free: Mask) -> Table:
    """With more starts, so that inner unknowns follow an outer one to an edge, and not the other way round."""
    ranks = np.argsort(surface.order)
    for outer in (each for each in reversed(surface.order) if free[each] and surface.senses[each]):
        is_inner = free & (ranks > ranks[outer]) & (surface.senses != surface.senses[outer])
        is_near = (np.abs(starts[:, outer]) > BOX / 2) & (np.abs(starts[:, outer]) < BOX)
        turned = starts[is_near & (np.abs(starts[:, is_inner]) >= BOX).any(axis=1)]
        turned[:, outer] = np.sign(turned[:, outer]) * BOX
        starts = np.vstack([starts, turned])
    return starts


def _have_turned(surface: Surface, rough: Rough, index: int) -> Mask:
    """The unknowns on an edge whose slopes have changed sign, now that this one has moved."""
    is_told = rough.pinned & (rough.rises != 0) & (rough.rows == np.arange(len(rough.rows)))
    is_told[index] = False
    if surface.cost == NESTED or not is_told.any():
        return np.zeros_like(is_told)
    slopes = signed(surface.evaluate(list(rough.place), 3))
    return is_told & (slopes * np.sign(rough.place) * rough.rises < 0)


def _worth_following(surface: Surface, points: Table, free: Mask, resolution: int) -> Table:
    """The starts but for those on a wall at which the value clearly slopes inwards, and no root lies beyond."""
    on_wall, is_conjugate = free & (np.abs(points) >= BOX), surface.senses == CONJUGATE
    if not on_wall.any() or (free.sum() == 1 and surface.cost != NESTED):
        return points
    here = Linear(lambda at: surface.equations(at, resolution), points, np.tile(free, (len(points), 1)), 1.0)
    outwards = np.sign(points)
    is_clear = np.abs(here.values) > 0.1 * here.rounding / ROUNDING_SHARE
    is_held = here.values * outwards * surface.senses < 0
    steps = outwards * np.array([here.step, -here.values / here.jacobian.diagonal(axis1=1, axis2=2)])
    has_root_beyond = ((steps > 0) & (steps < _FAR)).any(axis=0)  # with the others following, or fixed
    # The slope in an unknown with a sense says nothing until the conjugates are at their roots.
    is_clear &= is_conjugate | ~(on_wall & is_conjugate).any(axis=1, keepdims=True)
    return points[~(on_wall & is_clear & ~is_held & ~has_root_beyond).any(axis=1)]


def _along_a_ray(surface: Surface, rough: Rough, index: int, free: Mask) -> Iterator[Rough]:
    """The roots of one unknown beyond the wall, and its edge if the equation holds there or the sense leads there."""
    own, partner = np.arange(len(free)) == index, rough.rows[index]
    ray = Ray(surface.paired(rough.rows), rough.place, index, free & ~rough.pinned & (partner == index))
    if np.abs(rough.place[index]) > BOX and partner != index:  # nothing says that its root is near the wall
        ray.ladder = np.append(_SHALLOW, ray.ladder)
    depths, slopes = scan(ray.slopes, ray.ladder, 2 if ray.is_stepwise else 4, 4)
    if ray.is_lost:
        yield from _deep_down(surface, rough, index, free)
        return
    if not depths.size:
        depths, slopes = scan(ray.slopes, _SHALLOW, 2, 0)
    changes, rows = sign_changes(depths, slopes), rough.rows.copy()
    rows[[index, partner]] = index, partner
    for change in changes:
        yield rough._replace(place=ray.root(change), pinned=rough.pinned & ~own, rows=rows)
    if not depths.size or (
        partner == index and _is_flat_on_the_edges(surface, rough, ray.place(depths[-1]), index)
    ):
        # The value cannot place this unknown, but the equation of one that went before may.
        for other in np.flatnonzero(rough.pinned & (np.abs(rough.place) > BOX)).tolist():
            yield from _deep_down(surface, rough._replace(pinned=rough.pinned & ~own), other, free)
        yield rough
        return
    end = RayEnd(ray, depths, slopes)
    if partner == index:
        yield from _at_the_end(surface, rough._replace(place=end.place), index, free, end)
    elif end.vanishes and not changes:
        yield rough._replace(place=end.place)


def _at_the_end(surface: Surface, rough: Rough, index: int, free: Mask, end: RayEnd) -> Iterator[Rough]:
    """The edge, or the root that lies deeper than the ray went."""
    own, sense = np.arange(len(free)) == index, surface.senses[index]
    rough = rough._replace(rises=np.where(own, end.rises, rough.rises))
    if end.runaway.any():  # they may stop at a root of this unknown's equation
        exchanged = exchanged_deep_down(surface, rough, index, free, 30)
        if exchanged and ((exchanged.place - rough.place) * end.runaway >= 0).all():
            rises = rough.rises * leads(surface, exchanged.rows)
            yield from _along_a_ray(surface, exchanged._replace(rises=rises), index, free)
            return
    if ((end.runaway != 0) & end.has_an_end & ((surface.senses == CONJUGATE) | (sense == CONJUGATE))).any():
        # This root of the conjugates does not reach the edge. Where it ends, a follower's own root may lie deep down.
        for other in np.flatnonzero(end.runaway * end.has_an_end).tolist():
            is_other = np.arange(len(free)) == other
            turned = rough._replace(
                place=np.where(is_other, end.runaway, rough.place), pinned=rough.pinned & ~own | is_other
            )
            yield from _deep_down(surface, turned, other, free)
        return
    if end.vanishes or end.has_root_beyond or end.rises * sense < 0:
        is_unresolved = (end.has_root_beyond and end.runaway.any()) or (end.diverges and end.is_cut_short)
        yield rough._replace(
            has_root_beyond=rough.has_root_beyond | (own & end.has_root_beyond & (sense == CONJUGATE)),
            infinity=end.rises * math.inf if end.diverges and not end.has_root_beyond else 0.0,
            lags=bool(rough.lags or (end.has_an_end & end.is_far & (surface.senses == CONJUGATE)).any()),
            is_unresolved=bool(rough.is_unresolved or is_unresolved),
        )


def _is_flat_on_the_edges(surface: Surface, rough: Rough, place: Table, index: int) -> bool:
    """Whether all of the slope comes from how far the unknowns that went before still are from their edges."""
    has_gone = rough.pinned & (np.abs(rough.place) > BOX) & (rough.rows == np.arange(len(place)))
    if not has_gone.any() or surface.cost == NESTED:
        return False
    places = np.transpose([place, place + 3 * np.sign(place) * has_gone])
    here, deeper = np.abs(surface.evaluate(list(places), 3)[2 * index + 2])
    return bool(deeper < here / 2)


def _deep_down(surface: Surface, rough: Rough, index: int, free: Mask) -> Iterator[Rough]:
    """What this unknown finds along its ray, if it can exchange its equation far down there."""
    if exchanged := exchanged_deep_down(surface, rough, index, free):
        yield from _along_a_ray(surface, exchanged, index, free)
