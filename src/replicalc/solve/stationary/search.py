"""Every stationary point of a potential that can be found, inside its domains and on their edges.

`starts` looks within a box of the coordinates. An unknown that ends on its wall is scanned from there outwards, with
the others following, for as long as the sign of its equation can be told. That finds the roots that lie within rounding
of an edge, and the limit of the value at the edge itself.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from replicalc.solve.accuracy import Targets
from replicalc.solve.stationary.linear import Linear
from replicalc.solve.stationary.refinement import root, root_on
from replicalc.solve.stationary.scan import SignChange, root_between, scan, sign_changes
from replicalc.solve.stationary.starts import Starts, starts
from replicalc.solve.stationary.surface import BOX, NESTED, Candidate, Surface
from replicalc.solve.stationary.system import ROUNDING_SHARE, Mask, Sample, Solution, System, Table

_DEPTHS = np.array(
    [BOX, 11.5, 9, 15, 18.5, 24, 31, 40, 55, 80, 120, 190, 300]
)  # a step may have overshot the wall
_DEEP = 31.0
_SHALLOW = np.array([3.0, 6])  # for an equation that rounding has swallowed at the wall already
_CLEAR = 100.0  # times its rounding, an equation has a root that can be refined
# From the last depth one step back shows how far the fields are from their limits: less than this many times what that
# changes, if they converge no more slowly than the fourth root of the distance.
_TO_THE_LIMIT = 4.0
_DRIFT = 1e-3  # an unknown that moves by this much in that step is on its way to an edge too


class _Rough(NamedTuple):
    """A `Candidate` before it is refined."""

    place: Table
    pinned: Mask
    rises: Table
    vanishes: Mask
    diverges: bool = False


@dataclass
class Survey:
    """What a search has found. ``unresolved`` are the places that seemed stationary, but could not be refined."""

    starts: Starts
    candidates: list[Candidate] = field(default_factory=list)
    unresolved: list[Table] = field(default_factory=list)


def search(
    surface: Surface,
    fixed: Table,
    targets: Targets,
    resolution: int,
    edges: Mask,
    known: Sequence[Candidate] = (),
) -> Survey:
    """The points that are stationary in the unknowns at which ``fixed`` is NaN, with those that are ``known``.

    ``edges`` has a row for the lower and one for the upper ends. It marks those that can count.
    """
    free = np.isnan(fixed)
    survey = Survey(starts(surface, fixed, resolution), list(known))
    for start in _worth_following(surface, survey.starts.points, free, resolution):
        pinned = free & (np.abs(start) >= BOX)
        # Conjugates come first, since they must be at their roots when the others move.
        waiting = sorted(
            (each for each in surface.order if pinned[each]), key=lambda k: abs(surface.senses[k])
        )
        for rough in _outwards(surface, _Rough(start, pinned, 0.0 * pinned, pinned & False), free, waiting):
            is_held = rough.vanishes | (rough.rises * surface.senses < 0)
            may_count = edges[(rough.place > 0).astype(int), np.arange(len(fixed))]
            if not (is_held & may_count)[rough.pinned].all():
                continue
            found = _refined(surface, rough, free, targets)
            if found is None or np.abs(found.place - rough.place).max() > 1:
                survey.unresolved.append(rough.place)
            if found:
                _add(survey.candidates, found)
    return survey


def _worth_following(surface: Surface, points: Table, free: Mask, resolution: int) -> Table:
    """The starts but for those on a wall at which the value clearly slopes inwards, and no root lies beyond."""
    on_wall = free & (np.abs(points) >= BOX)
    if not on_wall.any() or (free.sum() == 1 and surface.cost != NESTED):
        return points
    here = Linear(lambda at: surface.equations(at, resolution), points, np.tile(free, (len(points), 1)), 1.0)
    outwards = np.sign(points)
    is_clear = np.abs(here.values) > 0.1 * here.rounding / ROUNDING_SHARE
    is_held = here.values * outwards * surface.senses < 0
    has_root_beyond = (here.step * outwards > 0) & (np.abs(here.step) < _DEPTHS[-1])
    # The slope in an unknown with a sense says nothing until the conjugates are at their roots.
    is_clear &= (surface.senses == 0) | ~(on_wall & (surface.senses == 0)).any(axis=1, keepdims=True)
    return points[~(on_wall & is_clear & ~is_held & ~has_root_beyond).any(axis=1)]


def _outwards(surface: Surface, rough: _Rough, free: Mask, waiting: list[int]) -> Iterator[_Rough]:
    """The roots and the edge that lie beyond the wall, for each of the ``waiting`` unknowns in turn."""
    if not waiting or rough.diverges:
        yield rough
        return
    index, *others = waiting
    side, own = np.sign(rough.place[index]), np.arange(len(free)) == index
    ray = _Ray(surface, rough.place, index, free & ~rough.pinned)
    depths, slopes = scan(ray.slopes, _DEPTHS, 2 if ray.is_stepwise else 8, 4)
    if not depths.size:
        depths, slopes = scan(ray.slopes, _SHALLOW, 2, 0)
    for change in sign_changes(depths, slopes):
        inside = rough._replace(place=ray.root(change), pinned=rough.pinned & ~own)
        yield from _outwards(surface, inside, free, others)
    if not depths.size:
        yield from _outwards(surface, rough._replace(vanishes=rough.vanishes | own), free, others)
        return

    last = [max(int(np.searchsorted(depths, depths[-1] - 2)) - 1, 0), -1]
    places = np.array([ray.place(each) for each in depths[last]])
    before, after = np.abs(slopes[last])
    earlier, later = np.abs(slopes[last]) * surface.rates(list(places.T))[index]
    edge = _Rough(
        places[1],
        rough.pinned,
        np.where(own, side * np.sign(slopes[-1]), rough.rises),
        np.where(own, after < before / 2 or depths[-1] <= BOX, rough.vanishes),
        diverges=bool(later > 0.9 * earlier and len(depths) > 1),
    )
    if edge.vanishes[index] or edge.rises[index] * surface.senses[index] < 0:
        yield from _outwards(surface, edge, free, others)


class _Ray:
    """One unknown on its way to an edge, with the ``followers`` at their own roots."""

    def __init__(self, surface: Surface, start: Table, index: int, followers: Mask) -> None:
        self._surface, self._index, self._followers = surface, index, followers
        self._side, self._places = np.sign(start[index]), {BOX: start}
        self._slopes: dict[float, float] = {}
        self.is_stepwise = followers.any() or surface.cost == NESTED

    def place(self, depth: float) -> Table:
        """The coordinates at a depth, along the line through the two nearest that are known."""
        near, *far = sorted(self._places, key=lambda each: abs(each - depth))[:2]
        place = self._places[near].copy()
        for other in far:
            place += (self._places[other] - place) * (depth - near) / (other - near)
        place[self._index] = self._side * depth
        return place

    def root(self, change: SignChange) -> Table:
        """The coordinates at a change of sign. Step by step it has not been narrowed down yet."""

        def slope(depth: float) -> float:
            return known.get(depth) or float(np.nan_to_num(self.slopes(np.array([depth]))[0]))

        known = dict(self._slopes)
        return self.place(
            root_between(slope, change.low, change.high, 0.05) if self.is_stepwise else change.root
        )

    def slopes(self, depths: Table) -> Table:
        """The unknown's equation at each depth. NaN where its sign cannot be told, or would show nothing new."""
        table = np.full((2, len(depths)), np.nan)
        # The rule for an average is that of the deepest point in a batch.
        ends = range(1, len(depths) + 1) if self.is_stepwise else (int((depths <= _DEEP).sum()), len(depths))
        for start, end in itertools.pairwise(
            sorted({0, *ends} if self._surface.cost or self.is_stepwise else {0, len(depths)})
        ):
            table[:, start:end] = (
                self._followed(depths[start:end]) if self._followers.any() else self._alone(depths[start:end])
            )
            if depths is _DEPTHS and end > 4 and self._has_settled(depths[end - 1], *table[:, end - 2 : end]):
                break
        self._slopes.update(zip(depths.tolist(), table[0].tolist(), strict=True))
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

        def sample(points: Table, resolution: int) -> Sample:
            equations = self._surface.equations(points, resolution).equations
            return Sample(equations, {"slope": equations[self._index]})

        (depth,), lost = depths.tolist(), np.full((2, 1), np.nan)
        found = root_on(
            System(sample, (), most_steps=10), 3, self.place(depth), Targets(tol), free=self._followers
        )
        if found is None or found.radius > 0.1:
            return lost
        self._places[depth], slope, at = found.point, found.fields["slope"], found.model
        errors = _CLEAR * at.rounding[0, :-1]
        if self._surface.cost:
            errors += 3 * np.abs(self._surface.evaluate(list(at.point[0]), 2)[2::2] - at.values[0, :-1])
        carried = np.abs(at.jacobian[0, -1] @ at.inverse[0]) @ np.where(self._followers, errors, 0.0)
        if abs(slope) <= errors[self._index] + carried:
            return lost
        if abs(slope) <= 3 * found.uncertainty["slope"]:  # a small slope needs the followers to more digits
            return self._followed(depths, 1e-12) if tol > 1e-12 else lost
        return np.array([[slope], [at.rounding[0, -1] / ROUNDING_SHARE]])

    def _has_settled(self, depth: float, slopes: Table, sizes: Table) -> bool:
        """Whether, after these two, a greater depth would show nothing new, or too little for what it costs."""
        if np.isnan(slopes).all():
            return True
        is_held = slopes[1] * self._side * self._surface.senses[self._index] < 0
        is_steady = any(abs(each[1] / each[0] - 1) < 0.01 for each in (slopes, slopes / sizes))
        if is_steady and not is_held and abs(slopes[1]) > abs(slopes[0]) / 2:
            return True
        change = abs(slopes[1]) * self._surface.rates(list(self.place(depth)))[self._index]
        return self._surface.cost == NESTED and (depth >= 80 or (depth >= 24 and not 1e-13 < change < 1e8))


def _refined(surface: Surface, rough: _Rough, free: Mask, targets: Targets) -> Candidate | None:
    moving, sides = free & ~rough.pinned, np.sign(rough.place)
    if rough.diverges:
        fields = {"value": math.copysign(math.inf, rough.rises[rough.pinned][-1])}
        point = np.where(rough.pinned, sides * np.inf, rough.place)
        return Candidate(Solution(point, fields, {"value": 0.0}), *rough[:4])
    deep = root(surface.system, rough.place, targets, moving)
    if deep is None or not rough.pinned.any():
        return Candidate(deep, deep.point, *rough[1:4]) if deep else None

    retreat = np.where(rough.pinned, sides, 0.0)
    if (shallow := root(surface.system, deep.point - retreat, targets, moving)) is None:
        return None
    drift = deep.point - shallow.point
    on_edge = rough.pinned | (
        (np.abs(drift) > _DRIFT + deep.radius + shallow.radius) & (drift * deep.point > 0)
    )
    limit, other = (_on_edges(surface, each, on_edge) for each in (deep, shallow))
    uncertainty = {
        name: 0.0
        if math.isinf(value)
        else deep.uncertainty[name]
        + abs(value - deep.fields[name])
        + _TO_THE_LIMIT * abs(value - other.fields[name])
        for name, value in limit.fields.items()
    }
    return Candidate(replace(limit, uncertainty=uncertainty), deep.point, *rough[1:4])


def _on_edges(surface: Surface, solution: Solution, on_edge: Mask) -> Solution:
    point = np.where(on_edge, np.sign(solution.point) * np.inf, solution.point)
    exact = {name: float(value) for name, (value, _) in surface.unknowns(list(point)).items()}
    return replace(solution, point=point, fields=solution.fields | exact)


def _add(candidates: list[Candidate], new: Candidate) -> None:
    """Of two that are the same point, the one that is known more closely stays."""
    for k, old in enumerate(candidates):
        if is_same_point(old, new):
            candidates[k] = min(old, new, key=lambda each: sum(each.solution.uncertainty.values()))
            return
    candidates.append(new)


def is_same_point(first: Candidate, second: Candidate) -> bool:
    """Whether their coordinates agree within their errors. One on an edge reaches as far in as it was evaluated."""
    a, b = first.solution, second.solution

    def covers(edge: Candidate, other: Table) -> Any:
        return np.isinf(edge.solution.point) & (other * np.sign(edge.place) >= np.abs(edge.place))

    is_near = (
        np.abs(a.point - b.point) <= a.radius + b.radius + 1e-11 + 1e-6 * np.isinf(a.point + b.point).any()
    )
    return bool((is_near | covers(first, b.point) | covers(second, a.point)).all())
