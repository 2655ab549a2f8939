"""Where a further overlap would lower the functional.

Move a little of the weight of P(q) to another overlap q. To first order the functional changes by that weight
times a cost, which depends on q and vanishes at the overlaps already in use. The curvature of the cost there is the
replicon. Where the cost is negative a further step of breaking gains something, however little and however far
from the present overlaps. So this finds discontinuous onsets as well as continuous ones.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from replicalc.averages.chain.levels import Array
from replicalc.parisi.trials import SYMMETRIC_DEPTH, AnyPoint, Trial

_SPACING = 0.5  # of the probes, in depth
_BEYOND = np.cumsum(np.minimum(0.2 * 1.4 ** np.arange(22), 0.6))  # the probes past the greatest overlap
_MIDPOINTS = (np.arange(200) + 0.5) / 200
_DOUBT = 0.01  # the error of the cost, relative to its greatest size on the way from an overlap in use


@dataclass(frozen=True)
class Opening:
    """A minimum of the cost at ``depth``, which may be negative. A level there would get the place ``index``.

    ``cost`` is for a jump of 1 in the Parisi function, and relative to the point's magnitude. ``doubt`` is its error.
    """

    index: int
    depth: float
    cost: float
    doubt: float

    @property
    def is_certain(self) -> bool:
        return self.cost < -self.doubt


def openings(point: AnyPoint) -> list[Opening]:
    """The openings around a stationary point, the deepest first."""
    probes, in_use = probes_of(point)
    slopes, bends, *measured, noise = point.cost(probes, in_use)
    slope, measure = (
        CubicHermiteSpline(probes.depths, slopes, bends),
        CubicHermiteSpline(probes.depths, *measured),
    )
    roots = slope.roots(extrapolate=False)
    roots = roots[np.isfinite(roots)]
    roots = np.append(roots[slope(roots, 1) > 0], probes.depths[[0, -1]][slopes[[0, -1]] * (1, -1) > 0])

    def summed(start: float, end: float) -> Array:
        places = start + (end - start) * _MIDPOINTS
        return np.asarray(np.cumsum(slope(places) * measure(places, 1)) * (end - start) / len(_MIDPOINTS))

    found, depths = [], point.trial.depths
    for turn in roots.tolist():
        # Summed from the overlap on the side of the lower barrier, so that a tiny cost keeps its digits.
        index, ways = int(np.searchsorted(depths, turn)), []
        for k in {max(index - 1, 0), min(index, len(depths) - 1)}:
            way = abs(turn - depths[k])
            ways.append((summed(depths[k], turn), noise[in_use[k]] * min(way, way**2)))
        if point.functional.is_a_ground_state and index == len(depths):  # where the norm is in use too
            ways.append(
                (summed(probes.depths[-1], turn), noise[np.searchsorted(probes.depths, turn)] + 1e-300)
            )
        path, least = min(ways, key=lambda each: np.abs(each[0]).max())
        height = np.abs(path).max()
        if np.abs(depths - turn).min() < 1e-7 or height < least:
            continue
        is_falling = turn == probes.depths[-1]  # in a cold limit the cost ends at 0
        opening = Opening(index, turn, path[-1], _DOUBT * height)
        if opening.is_certain if is_falling else opening.cost < opening.doubt:
            found.append(opening)
    return sorted(found, key=lambda each: each.cost)


def probes_of(point: AnyPoint) -> tuple[Trial, list[int]]:
    """The same Parisi function on more levels, and the places of the overlaps in use among them."""
    trial, (lowest, highest) = point.trial, point.functional.depth_range
    ends, least = np.append(lowest, trial.depths), 3 if len(trial) < 6 else 1
    parts = [
        np.linspace(
            a, b, least + math.ceil(min((b - a) / _SPACING, 60 / len(trial))) if b - a > 1e-6 else 0, False
        )
        for a, b in pairwise(ends)
    ]
    beyond = ends[-1] + _BEYOND[: 12 if point.functional.is_cold else None]
    if point.functional.is_a_ground_state:  # where a minimiser jumps, the cost dips right below the norm
        beyond = np.append(beyond, np.arange(beyond[-1] + 0.7, SYMMETRIC_DEPTH + 2, 0.7))
    parts.append(np.append(ends[-1], beyond[beyond < highest]))
    counts = [len(each) for each in parts]
    sizes = np.repeat(np.append(0.0, trial.sizes), counts)
    return Trial(np.concatenate(parts), sizes), np.cumsum(counts)[:-1].tolist()


def with_levels(trial: Trial, new: list[Opening], is_cold: bool, share: float) -> Trial:
    """The trial with a level in each opening, which takes this ``share`` of the weight of its neighbours.

    No two openings have the same index.
    """
    logs = np.log(trial.sizes)
    jumps = np.diff(logs, prepend=logs[0] - 1.0, append=logs[-1] + 1.0)
    levels = dict(zip(trial.depths.tolist(), logs.tolist(), strict=True))
    for each in new:
        i = each.index
        if i == 0:
            levels[each.depth] = logs[0] + math.log(2 * share)
            continue
        levels[trial.depths[i - 1]] = logs[i - 1] - share * jumps[i - 1]
        levels[each.depth] = logs[i - 1] + (share * jumps[i] if i < len(trial) or is_cold else 0.0)
    depths = sorted(levels)
    return Trial(np.array(depths), np.exp([levels[each] for each in depths]))
