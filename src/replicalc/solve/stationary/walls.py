"""What lies between the wall of the box and the edge of a domain.

An unknown that ends on the wall is scanned from there outwards, with the others following, for as long as the sign of
its equation can be told. That finds the roots that lie within rounding of an edge, and whether the edge itself counts.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from replicalc.solve.stationary.linear import Linear
from replicalc.solve.stationary.ray import DEPTHS, Ray, followers_at
from replicalc.solve.stationary.scan import scan, sign_changes
from replicalc.solve.stationary.surface import BOX, CONJUGATE, NESTED, Surface
from replicalc.solve.stationary.system import ROUNDING_SHARE, Mask, Table

_SHALLOW = np.array([3.0, 6])  # for an equation that rounding has swallowed at the wall already
_FAR = 1e4  # a longer Newton step from the wall comes from an equation that has reached its limit


class Rough(NamedTuple):
    """A `Candidate` before it is refined.

    Attributes
    ----------
    rows
        For each unknown, the index of the equation that fixes it.
    """

    place: Table
    pinned: Mask
    rises: Table
    rows: NDArray[np.intp]
    diverges: bool = False

    def is_like(self, other: "Rough") -> bool:
        is_near = np.abs(self.place - other.place) < 5e-3
        return bool((is_near & (self.pinned == other.pinned) & (self.rows == other.rows)).all())


def beyond_the_walls(surface: Surface, starts: Table, free: Mask, resolution: int) -> Iterator[Rough]:
    """The starts that lie inside the box, and the roots and edges to which the others lead."""
    seen: list[Rough] = []

    def outwards(rough: Rough, waiting: list[int]) -> Iterator[Rough]:
        """For each of the ``waiting`` unknowns in turn."""
        if not waiting or rough.diverges:
            yield rough
        elif not any(map(rough.is_like, seen)):
            seen.append(rough)
            for end in _along_a_ray(surface.paired(rough.rows), rough, waiting[0], free & ~rough.pinned):
                yield from outwards(end, waiting[1:])

    # Inner unknowns are to follow the outermost to an edge, and not the other way round.
    outermost, is_inner = surface.order[0], surface.senses != surface.senses[surface.order[0]]
    turned = starts[(np.abs(starts[:, is_inner & free]) >= BOX).any(axis=1) & free[outermost]]
    turned = turned[(np.abs(turned[:, outermost]) > BOX / 2) & (np.abs(turned[:, outermost]) < BOX)]
    turned[:, outermost] = np.sign(turned[:, outermost]) * BOX
    for start in _worth_following(surface, np.vstack([starts, turned]), free, resolution):
        pinned = free & (np.abs(start) >= BOX)
        # Inner unknowns come first, since they must be at their roots when the outer ones move.
        waiting = [k for k in reversed(surface.order) if pinned[k]]
        rough, ends = Rough(start, pinned, 0.0 * pinned, np.arange(len(free))), []
        if (exchanged := _exchanged(surface, rough, free)) is not rough:
            if any(map(exchanged.is_like, seen)):
                continue
            ends = list(outwards(exchanged, waiting))
        if not ends or (exchanged.rises * surface.senses > 0).any():  # behind a pass lies an edge that holds
            ends += outwards(rough, waiting)
        yield from ends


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


def _exchanged(surface: Surface, rough: Rough, free: Mask) -> Rough:
    """Where an unknown's equation ignores its depth and a follower's sets it, each takes that of the other.

    In the pair u = J m and m = tanh(u/T), the second sets 1 - m and the first sets u. Paired as derivatives, u would
    creep towards J as the depth grows, and reach it only where 1 - m has long underflowed.
    """
    followers, rows = free & ~rough.pinned, rough.rows.copy()
    if not (followers.any() and rough.pinned.any()) or surface.has_one_sense(free):
        return rough

    def linear(place: Table) -> tuple[Linear, Table]:
        """With how much each equation depends on each unknown, over how much it does on the followers."""
        model = Linear(lambda at: surface.equations(at, 2), place[None], free[None], 1.0)
        slopes = np.abs(model.jacobian[0])
        return model, np.nan_to_num(slopes / slopes[:, followers].max(axis=1, keepdims=True), nan=1.0)

    here, shares = linear(rough.place)
    for index in np.flatnonzero(rough.pinned & (shares.diagonal() < 0.01)):
        if (is_open := followers & (rows == rough.rows)).any():
            partner = np.where(is_open, shares[:, index], -1.0).argmax()
            rows[[index, partner]] = partner, index
    if not (givers := rough.pinned & (rows != rough.rows)).any():
        return rough
    at_edges, paired = np.where(givers, np.sign(rough.place) * DEPTHS[-1], rough.place), surface.paired(rows)
    if (found := followers_at(paired, at_edges, followers, np.flatnonzero(givers), 1e-8)) is None:
        return rough
    # The followers will stay where they are. So neither the depth nor their own errors may matter.
    place = np.where(givers, rough.place, found.point)
    there, shares = linear(place)
    shifts = np.abs(there.values[0]) / np.abs(there.jacobian[0][:, followers]).max(axis=1)
    gains = shares.diagonal() / shares[rows, rough.rows]
    slopes, errors = (np.array(list(each.values())) for each in (found.fields, found.uncertainty))
    is_clear = errors <= np.abs(slopes) / 100 + 3 * found.model.rounding[0, len(free) :]
    if not (is_clear.all() and ((shifts < 0.02) & (gains < 0.1))[givers].all()):
        return rough
    curvatures = np.sign(np.nan_to_num(here.inverse[0].diagonal(), posinf=0.0)) * here.is_resolved
    return rough._replace(place=place, rows=rows, rises=np.where(givers, -curvatures, 0.0))


def _along_a_ray(surface: Surface, rough: Rough, index: int, followers: Mask) -> Iterator[Rough]:
    """The roots of one unknown beyond the wall, and its edge if the equation holds there or the sense leads there."""
    side, own, partner = np.sign(rough.place[index]), np.arange(len(followers)) == index, rough.rows[index]
    ray = Ray(surface, rough.place, index, followers & (partner == index))
    depths, slopes = scan(ray.slopes, ray.ladder, 2 if ray.is_stepwise else 4, 4)
    if ray.is_lost:
        return
    if not depths.size:
        depths, slopes = scan(ray.slopes, _SHALLOW, 2, 0)
    changes, rows = sign_changes(depths, slopes), rough.rows.copy()
    rows[[index, partner]] = index, partner
    for change in changes:
        yield rough._replace(place=ray.root(change), pinned=rough.pinned & ~own, rows=rows)
    if not depths.size:
        yield rough
        return

    last = [max(int(np.searchsorted(depths, 0.8 * depths[-1])) - 1, 0), -1]
    places = np.array([ray.place(each) for each in depths[last]])
    before, after = np.abs(slopes[last])
    vanishes, rises = after < before / 2 or depths[-1] <= BOX, side * np.sign(slopes[-1])
    if partner != index:
        if vanishes and not changes:
            yield rough._replace(place=places[1])
    elif vanishes or rises * surface.senses[index] < 0:
        earlier, later = np.log([before, after]) + np.log(surface.rates(list(places.T))[index])
        diverges = bool(later > earlier - 0.1 and len(depths) > 1)
        yield rough._replace(place=places[1], rises=np.where(own, rises, rough.rises), diverges=diverges)
