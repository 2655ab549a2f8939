"""Moves a unit's weights along great circles that reflect off walls.

A pattern whose vote must stay is a wall through the origin. Flying at unit speed in a random direction for
a set angle, with mirror reflections, preserves the uniform measure between the walls and is reversible, so
no move is ever rejected. It crosses a cell in about N/K bounces, where a random walk needs (N/K)**2 steps.

A straight line x + t v, with v at right angles to x, projects onto the great circle at the angle arctan t,
and reflections off walls through the origin keep that so. Between bounces, all fields are linear in t.

Products go through einsum, never BLAS: the flight is chaotic, and a last bit that changed with the number of
threads would change the result for a seed.
"""

import numpy as np
from numpy.typing import NDArray

from replicalc.simulate.machine import Floats, normalised

# Rounding can leave a field a hair behind its wall. Held at this, it reflects at once if it is on its way out.
_ON_THE_WALL = 1e-200


class Billiard:
    """One unit in each of several instances. ``patterns`` is indexed by instance, pattern and input.

    With ``tabulate``, the overlaps of all pairs of patterns are kept, which makes a bounce N/K times cheaper.
    """

    def __init__(self, patterns: Floats, *, tabulate: bool) -> None:
        self.normals = normalised(patterns)
        self._overlaps = np.einsum("bpi,bqi->bpq", self.normals, self.normals) if tabulate else None

    def fields(self, weights: Floats) -> Floats:
        """The distance of each instance's weights from each of its walls, with the sign of the vote."""
        return np.einsum("bpi,bi->bp", self.normals, weights)

    def _overlaps_with(self, instances: NDArray[np.intp], walls: NDArray[np.intp]) -> Floats:
        if self._overlaps is not None:
            return self._overlaps[instances, walls]
        return np.einsum("bpi,bi->bp", self.normals[instances], self.normals[instances, walls])

    def fly(self, weights: Floats, sides: Floats, angle: float, rng: np.random.Generator) -> Floats:
        """The weights after a flight through ``angle``, below pi/2.

        ``sides`` is +1 or -1 for a pattern whose vote must keep that sign, and 0 for one that is free.
        """
        velocity = rng.standard_normal(weights.shape)
        velocity = normalised(velocity - weights * (velocity * weights).sum(axis=1, keepdims=True))
        gaps = np.where(sides == 0, 1.0, sides * self.fields(weights))
        approach = -sides * self.fields(velocity)
        time_left = np.full(len(weights), np.tan(angle))
        end = weights + time_left[:, None] * velocity

        flying = rows = np.arange(len(weights))
        while True:
            np.maximum(gaps, _ON_THE_WALL, out=gaps)
            urgency = approach / gaps  # the inverse of the time to each wall
            wall = urgency.argmax(axis=1)
            soonest = urgency[rows, wall]
            hits = soonest * time_left > 1
            if not hits.all():
                if not hits.any():
                    return normalised(end)
                flying, wall, soonest, time_left = flying[hits], wall[hits], soonest[hits], time_left[hits]
                gaps, approach, sides, rows = gaps[hits], approach[hits], sides[hits], rows[: len(flying)]
            time_left -= 1 / soonest
            gaps -= approach / soonest[:, None]
            # The velocity gains this multiple of the wall's normal, and keeps it for the time that is left.
            kick = 2 * approach[rows, wall] * sides[rows, wall]
            approach -= kick[:, None] * sides * self._overlaps_with(flying, wall)
            end[flying] += (kick * time_left)[:, None] * self.normals[flying, wall]
