"""One unknown on its way from the wall of the box to an edge, with the others following at their own roots."""

import itertools
import math
from dataclasses import replace
from typing import Any

import numpy as np

from replicalc.solve.accuracy import Targets
from replicalc.solve.stationary.grid import signed
from replicalc.solve.stationary.refinement import root_on
from replicalc.solve.stationary.scan import SignChange, root_between
from replicalc.solve.stationary.surface import BOX, CONJUGATE, NESTED, Surface
from replicalc.solve.stationary.system import ROUNDING_SHARE, Mask, Sample, Solution, System, Table

# It looks back as well, since a step may have overshot the wall.
DEPTHS = np.array([BOX, 11.5, 9, 15, 18.5, 24, 31, 40, 55, 80, 120, 190, 300])
_EARLY, _DEEP = 20.0, 31.0
# With no followers, by the cost of a point: close enough for a well and its barrier, on whatever scale they lie.
_CLOSE_DEPTHS = (np.arange(7, 300.1, 0.25), np.append(np.arange(7.2, _DEEP, 0.7), DEPTHS[DEPTHS > _DEEP]))
_CLEAR = 100.0  # times its rounding, an equation has a root that can be refined


def followers_at(
    surface: Surface, start: Table, followers: Mask, rows: Any, tol: float, most_steps: int = 10
) -> Solution | None:
    """Their root, with the equations in these ``rows`` as its fields."""

    def sample(points: Table, resolution: int) -> Sample:
        equations = surface.equations(points, resolution).equations
        return Sample(equations, {str(row): equations[row] for row in rows})

    found = root_on(System(sample, (), most_steps=most_steps), 3, start, Targets(tol), free=followers)
    if found is None or found.radius > 0.1:
        return None
    # No second rule checks the last step, whose slopes are off if an unknown's scale is small.
    last = np.abs(found.model.jacobian[0, len(start) :] @ found.model.step[0]) / 100
    errors = {name: each + more for (name, each), more in zip(found.uncertainty.items(), last, strict=True)}
    return replace(found, uncertainty=errors)


class Ray:
    """One unknown on its way to an edge, with the ``followers`` at their own roots."""

    def __init__(self, surface: Surface, start: Table, index: int, followers: Mask) -> None:
        self.surface, self.index, self.followers = surface, index, followers
        self._side, self._places = np.sign(start[index]), {BOX: start}
        self._slopes: dict[float, float] = {}
        self.lost: list[float] = []  # the depths at which the followers have no root
        self.is_stepwise = followers.any() or surface.cost == NESTED
        self.ladder = DEPTHS if self.is_stepwise else _CLOSE_DEPTHS[surface.cost]

    @property
    def is_lost(self) -> bool:
        """Whether they have none at the wall already. In a nest, that may be the fault of a coarse rule."""
        return BOX in self.lost and self.surface.cost != NESTED

    def place(self, depth: float) -> Table:
        """The coordinates at a depth, along the line through the two nearest that are known."""
        near, *far = sorted(self._places, key=lambda each: abs(each - depth))[:2]
        place = self._places[near].copy()
        for other in far:
            place += (self._places[other] - place) * (depth - near) / (other - near)
        place[self.index] = self._side * depth
        return place

    def has_left_its_domain(self, follower: int, side: float, depth: float) -> bool:
        """Whether it was lost beyond this depth because its root has passed the end on that side."""
        if self.surface.cost == NESTED or not (lost := [each for each in self.lost if each > depth]):
            return False
        at = list(self.place(min(lost)))
        at[follower] = np.append(self._places[depth][follower], side * DEPTHS[DEPTHS >= BOX])
        slopes = signed(self.surface.evaluate(at, 3))[follower]
        clear = slopes[np.isfinite(slopes)] / slopes[0]
        # Its equation keeps its sign on the way there, and does not die away.
        return bool(len(clear) > 2 and (clear > 0).all() and clear[-1] > clear[-2] / 2)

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
            ends = sorted({0, int((depths <= _DEEP).sum()) * bool(self.surface.cost), count})
        for start, end in itertools.pairwise(ends):
            table[:, start:end] = (self._followed if self.followers.any() else self._alone)(depths[start:end])
            is_ladder = depths is self.ladder and end > 4
            if self.is_lost or (is_ladder and self._has_settled(depths[end - 1], *table[:, end - 2 : end])):
                break
        self._slopes.update(zip(depths.tolist(), np.nan_to_num(table[0]).tolist(), strict=True))
        return table[0]

    def _alone(self, depths: Table) -> Table:
        """The slopes, and the sizes of their terms."""
        at, row = list(self._places[BOX]), 2 * self.index + 2
        at[self.index] = self._side * depths
        slopes, sizes = self.surface.evaluate(at, 3)[row : row + 2]
        coarser = self.surface.evaluate(at, 2)[row] if self.surface.cost else slopes
        errors = _CLEAR * ROUNDING_SHARE * sizes + 3 * np.abs(slopes - coarser)
        return np.array([np.where(np.abs(slopes) > errors, slopes, np.nan), sizes])

    def _followed(self, depths: Table, tol: float = 1e-3) -> Table:
        """The same at one depth, once the followers are solved for."""
        (depth,), lost, name = depths.tolist(), np.full((2, 1), np.nan), str(self.index)
        found = followers_at(self.surface, self.place(depth), self.followers, [self.index], tol)
        if found is None:
            self.lost.append(depth)
            return lost
        self._places[depth], slope, at = found.point, found.fields[name], found.model
        errors = _CLEAR * at.rounding[0, :-1]
        if self.surface.cost:
            errors += 3 * np.abs(self.surface.evaluate(list(at.point[0]), 2)[2::2] - at.values[0, :-1])
        carried = np.abs(at.jacobian[0, -1] @ at.inverse[0]) @ np.where(self.followers, errors, 0.0)
        if abs(slope) <= errors[self.index] + carried:
            return lost
        if abs(slope) <= 3 * found.uncertainty[name]:  # a small slope needs the followers to more digits
            return self._followed(depths, 1e-12) if tol > 1e-12 else lost
        return np.array([[slope], [at.rounding[0, -1] / ROUNDING_SHARE]])

    def _has_settled(self, depth: float, slopes: Table, sizes: Table) -> bool:
        """Whether, after these two, a greater depth would show nothing new, or too little for what it costs."""
        if np.isnan(slopes).all():
            return True
        sense = self.surface.senses[self.index]
        is_held = slopes[1] * self._side * sense < 0
        is_constant, is_power = (abs(each[1] / each[0] - 1) < 0.01 for each in (slopes, slopes / sizes))
        # A steeper power may still take over, as it does at a large load.
        is_steady = is_constant or (is_power and self.is_stepwise and (sense or depth >= 80))
        if is_steady and not is_held and abs(slopes[1]) > abs(slopes[0]) / 2:
            return True
        change = abs(slopes[1]) * self.surface.rates(list(self.place(depth)))[self.index]
        return self.surface.cost == NESTED and (depth >= 80 or (depth >= 24 and not 1e-13 < change < 1e8))


class RayEnd:
    """What the last stretches of a ray say about the rest of the way.

    Attributes
    ----------
    rises
        1 if the value rises towards the edge, and -1 if it falls.
    vanishes, diverges
        Whether the equation does so at the edge, and whether the value does.
    has_root_beyond
        Whether the equation falls like the logarithm of the distance, as that of an entropy does.
    runaway
        For each follower that does not slow down, or that reaches its end first, the direction in which it goes.
        0 for the others.
    has_an_end, is_far
        For each follower that still moves: whether it is towards a finite end, and whether it is still in the box.
    is_cut_short
        Whether the followers were lost just beyond the wall.
    """

    def __init__(self, ray: Ray, depths: Table, slopes: Table) -> None:
        surface, index = ray.surface, ray.index
        earlier = max(int(np.searchsorted(depths, 0.8 * depths[-1])) - 1, 0)
        self.place = ray.place(depths[-1])
        self.rises = float(np.sign(self.place[index]) * np.sign(slopes[-1]))
        before, after = np.abs(slopes[[earlier, -1]])
        has_crossed = (slopes[earlier] > 0) != (slopes[-1] > 0)  # then it fell towards a root
        self.vanishes = bool((after < before / 2 and not has_crossed) or depths[-1] <= BOX)
        rates = surface.rates(list(np.transpose([ray.place(depths[earlier]), self.place])))[index]
        growth = np.diff(np.log([before, after]) + np.log(rates))[0]
        self.diverges = bool(growth > -0.1 and len(depths) > 1)
        self.is_cut_short = any(depths[-1] < each < _EARLY for each in ray.lost)

        self.has_root_beyond, self.runaway = False, np.zeros(len(self.place))
        self.has_an_end, self.is_far = np.zeros((2, len(self.place)), dtype=bool)
        if len(depths) < 3:
            return
        middle = min(max(earlier, 1), len(depths) - 2)
        last = [max(int(np.searchsorted(depths, 0.8 * depths[middle])) - 1, 0), middle, -1]
        lengths = np.diff(depths[last])
        first, second = np.diff(slopes[last] / slopes[-1]) / lengths
        self.has_root_beyond = bool(second < -1e-12 and abs(second / first - 1) < 0.03)
        if ray.followers.any():
            places = np.array([ray.place(each) for each in depths[last]])
            first, second = np.diff(surface.values(list(places.T))).T / lengths[:, None]
            drift = places[2] - places[1]
            self.runaway = np.sign(drift) * (ray.followers & (second / first > 0.85) & (np.abs(drift) > 1e-3))
            self.is_far = (np.abs(drift) > 0.05) & (self.place * np.sign(drift) < BOX)
            for each in np.flatnonzero(ray.followers & (np.abs(drift) > 1e-3)).tolist():
                at_end = [*self.place[:each], drift[each] * np.inf, *self.place[each + 1 :]]
                self.has_an_end[each] = np.isfinite(surface.values(at_end)[each])
            far = self.has_an_end & self.is_far & (surface.senses == CONJUGATE)
            for each in np.flatnonzero(far).tolist():
                if ray.has_left_its_domain(each, np.sign(drift[each]), depths[-1]):
                    self.runaway[each] = np.sign(drift[each])
