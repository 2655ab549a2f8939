"""What lies between the wall of the box and the edge of a domain.

An unknown that ends on the wall is scanned from there outwards, with the others following, for as long as the sign of
its equation can be told. That finds the roots that lie within rounding of an edge, and whether the edge itself counts.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from replicalc.solve.accuracy import Targets
from replicalc.solve.stationary.linear import Linear
from replicalc.solve.stationary.refinement import root_on
from replicalc.solve.stationary.scan import SignChange, root_between, scan, sign_changes
from replicalc.solve.stationary.surface import BOX, CONJUGATE, NESTED, Surface
from replicalc.solve.stationary.system import ROUNDING_SHARE, Mask, Sample, Solution, System, Table

# It looks back as well, since a step may have overshot the wall.
_DEPTHS = np.array([BOX, 11.5, 9, 15, 18.5, 24, 31, 40, 55, 80, 120, 190, 300])
_DEEP = 31.0
# With no followers, by the cost of a point: close enough for a well and its barrier, on whatever scale they lie.
_CLOSE_DEPTHS = (np.arange(7, 300.1, 0.25), np.append(np.arange(7.2, _DEEP, 0.7), _DEPTHS[_DEPTHS > _DEEP]))
_SHALLOW = np.array([3.0, 6])  # for an equation that rounding has swallowed at the wall already
_CLEAR = 100.0  # times its rounding, an equation has a root that can be refined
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
    at_edges, paired = np.where(givers, np.sign(rough.place) * _DEPTHS[-1], rough.place), surface.paired(rows)
    if (found := _followers_at(paired, at_edges, followers, np.flatnonzero(givers), 1e-8)) is None:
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


def _followers_at(surface: Surface, start: Table, followers: Mask, rows: Any, tol: float) -> Solution | None:
    """Their root, with the equations in these ``rows`` as its fields."""

    def sample(points: Table, resolution: int) -> Sample:
        equations = surface.equations(points, resolution).equations
        return Sample(equations, {str(row): equations[row] for row in rows})

    found = root_on(System(sample, (), most_steps=10), 3, start, Targets(tol), free=followers)
    if found is None or found.radius > 0.1:
        return None
    # No second rule checks the last step, whose slopes are off if an unknown's scale is small.
    last = np.abs(found.model.jacobian[0, len(start) :] @ found.model.step[0]) / 100
    errors = {name: each + more for (name, each), more in zip(found.uncertainty.items(), last, strict=True)}
    return replace(found, uncertainty=errors)


def _along_a_ray(surface: Surface, rough: Rough, index: int, followers: Mask) -> Iterator[Rough]:
    """The roots of one unknown beyond the wall, and its edge if the equation holds there or the sense leads there."""
    side, own, partner = np.sign(rough.place[index]), np.arange(len(followers)) == index, rough.rows[index]
    ray = _Ray(surface, rough.place, index, followers & (partner == index))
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


class _Ray:
    """One unknown on its way to an edge, with the ``followers`` at their own roots."""

    def __init__(self, surface: Surface, start: Table, index: int, followers: Mask) -> None:
        self._surface, self._index, self._followers = surface, index, followers
        self._side, self._places = np.sign(start[index]), {BOX: start}
        self._slopes: dict[float, float] = {}
        self.is_lost = False  # whether the followers have no root at the wall already
        self.is_stepwise = followers.any() or surface.cost == NESTED
        self.ladder = _DEPTHS if self.is_stepwise else _CLOSE_DEPTHS[surface.cost]

    def place(self, depth: float) -> Table:
        """The coordinates at a depth, along the line through the two nearest that are known."""
        near, *far = sorted(self._places, key=lambda each: abs(each - depth))[:2]
        place = self._places[near].copy()
        for other in far:
            place += (self._places[other] - place) * (depth - near) / (other - near)
        place[self._index] = self._side * depth
        return place

    def root(self, change: SignChange) -> Table:
        """The coordinates at a change of sign."""

        def slope(depth: float) -> float:
            if depth not in self._slopes:
                self.slopes(np.array([depth]))
            return self._slopes[depth]

        # Mostly the equation is linear in the distance.
        low, high, near, far = change.low, change.high, slope(change.low), slope(change.high)
        guess = low - math.log((near * math.exp(low - high) - far) / (near - far))
        if abs(slope(guess)) > min(abs(near), abs(far)) / 50:
            other = high if (slope(guess) > 0) == (near > 0) else low
            guess = root_between(slope, guess, other, min(0.05, (high - low) / 10))
        return self.place(guess)

    def slopes(self, depths: Table) -> Table:
        """The unknown's equation at each depth. NaN where its sign cannot be told, or would show nothing new."""
        table, count = np.full((2, len(depths)), np.nan), len(depths)
        ends: Any = range(count + 1)
        if not self.is_stepwise:
            # The rule for an average is that of the deepest point in a batch.
            ends = sorted({0, int((depths <= _DEEP).sum()) * bool(self._surface.cost), count})
        for start, end in itertools.pairwise(ends):
            table[:, start:end] = (self._followed if self._followers.any() else self._alone)(
                depths[start:end]
            )
            is_ladder = depths is self.ladder and end > 4
            if self.is_lost or (is_ladder and self._has_settled(depths[end - 1], *table[:, end - 2 : end])):
                break
        self._slopes.update(zip(depths.tolist(), np.nan_to_num(table[0]).tolist(), strict=True))
        return table[0]

    def _alone(self, depths: Table) -> Table:
        """The slopes, and the sizes of their terms."""
        at, row = list(self._places[BOX]), 2 * self._index + 2
        at[self._index] = self._side * depths
        slopes, sizes = self._surface.evaluate(at, 3)[row : row + 2]
        coarser = self._surface.evaluate(at, 2)[row] if self._surface.cost else slopes
        errors = _CLEAR * ROUNDING_SHARE * sizes + 3 * np.abs(slopes - coarser)
        return np.array([np.where(np.abs(slopes) > errors, slopes, np.nan), sizes])

    def _followed(self, depths: Table, tol: float = 1e-3) -> Table:
        """The same at one depth, once the followers are solved for."""
        (depth,), lost, name = depths.tolist(), np.full((2, 1), np.nan), str(self._index)
        found = _followers_at(self._surface, self.place(depth), self._followers, [self._index], tol)
        if found is None:
            self.is_lost = depth == BOX and self._surface.cost != NESTED
            return lost
        self._places[depth], slope, at = found.point, found.fields[name], found.model
        errors = _CLEAR * at.rounding[0, :-1]
        if self._surface.cost:
            errors += 3 * np.abs(self._surface.evaluate(list(at.point[0]), 2)[2::2] - at.values[0, :-1])
        carried = np.abs(at.jacobian[0, -1] @ at.inverse[0]) @ np.where(self._followers, errors, 0.0)
        if abs(slope) <= errors[self._index] + carried:
            return lost
        if abs(slope) <= 3 * found.uncertainty[name]:  # a small slope needs the followers to more digits
            return self._followed(depths, 1e-12) if tol > 1e-12 else lost
        return np.array([[slope], [at.rounding[0, -1] / ROUNDING_SHARE]])

    def _has_settled(self, depth: float, slopes: Table, sizes: Table) -> bool:
        """Whether, after these two, a greater depth would show nothing new, or too little for what it costs."""
        if np.isnan(slopes).all():
            return True
        sense = self._surface.senses[self._index]
        is_held = slopes[1] * self._side * sense < 0
        is_constant, is_power = (abs(each[1] / each[0] - 1) < 0.01 for each in (slopes, slopes / sizes))
        # A steeper power may still take over, as it does at a large load.
        is_steady = is_constant or (is_power and self.is_stepwise and (sense or depth >= 80))
        if is_steady and not is_held and abs(slopes[1]) > abs(slopes[0]) / 2:
            return True
        change = abs(slopes[1]) * self._surface.rates(list(self.place(depth)))[self._index]
        return self._surface.cost == NESTED and (depth >= 80 or (depth >= 24 and not 1e-13 < change < 1e8))
