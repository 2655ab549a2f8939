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

from replicalc.parisi.trials import AnyPoint, Trial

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
    slopes, bends, noise = point.cost_derivatives(probes, in_use)
    slope = CubicHermiteSpline(probes.depths, slopes, bends)
    roots = slope.roots(extrapolate=False)
    roots = roots[np.isfinite(roots)]
    roots = np.append(roots[slope(roots, 1) > 0], probes.depths[[0, -1]][slopes[[0, -1]] * (1, -1) > 0])

    found, depths = [], point.trial.depths
    for turn in roots.tolist():
        nearest = int(np.abs(depths - turn).argmin())
        way = turn - depths[nearest]
        # Summed from the nearest overlap, so that a tiny cost keeps its digits.
        path = np.cumsum(slope(depths[nearest] + way * _MIDPOINTS)) * way / len(_MIDPOINTS)
        height = np.abs(path).max()
        if abs(way) < 1e-7 or height < noise[in_use[nearest]] * min(abs(way), way**2):
            continue
        is_falling = turn == probes.depths[-1]  # in a cold limit the cost ends at 0
        opening = Opening(int(np.searchsorted(depths, turn)), turn, path[-1], _DOUBT * height)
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
