"""Full breaking, as the limit of staircases whose number of steps doubles.

All levels are free. Then the error of the value falls like the fourth power of their spacing, and that of the
least and greatest overlap like its square, which gives the limits and their errors.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from replicalc.averages.chain.tables import Array
from replicalc.parisi.functional import Functional, Point, Trial
from replicalc.solve.broken.descent import ARRIVED, Staircase, descend
from replicalc.solve.broken.estimates import Estimate, compared
from replicalc.solve.broken.openings import Opening, openings, with_levels
from replicalc.solve.broken.steps import NEGLIGIBLE, first_step, last_step, next_step, promised, settled

MOST_LEVELS = 80
_MANY = 20
_GAIN_RATIO = 2**4


def staircases(functional: Functional, tol: float, starts: Iterable[Trial] = ()) -> Iterator[Estimate]:
    """Ever better estimates of the limit. They end early with a minimum, to ``tol``, that no level improves."""
    least, history = first_step(functional, starts), []
    while least is not None:
        history.append(least.minimum())
        base = settled(least, least.point.functional) if len(history) < 3 else least.point
        # With many levels the sequence is regular, and the openings are needed only to go on.
        found = openings(base) if len(base.trial) < _MANY else None
        if len(history) > 2:
            yield _limit(least, history, found or [])
        found = openings(base) if found is None else found
        chosen = _one_in_each_gap(base, found)
        if len(base.trial) + len(chosen) > MOST_LEVELS:
            return
        gain = promised(base, chosen) / base.magnitude / 100
        finer = None
        if len(chosen) > 1 and gain > NEGLIGIBLE / 100:
            start = with_levels(base.trial, chosen, functional.at_capacity, 0.25)
            finer = _pruned(functional.resolving(max(30 * gain, 3e-9))(start), 1e-5 * gain)
        if finer is None or not _is_finer(finer, base):
            finer = next_step(base, found)
        if finer is None:
            yield last_step(least, found, tol)
        least = finer


def _one_in_each_gap(base: Point, found: list[Opening]) -> list[Opening]:
    """The openings between overlaps. One outside them only moves the end, unless it is the deepest of all."""
    last = len(base.trial) + base.functional.at_capacity
    chosen = {each.index: each for each in reversed(found) if 0 < each.index < last or each is found[0]}
    return list(chosen.values())


def _is_finer(least: Staircase, base: Point) -> bool:
    """The last doublings may gain less than the value resolves, and still move the ends."""
    gain, noise = base.value - least.point.value, base.noise + least.point.noise
    has_grown = not least.is_degenerate and len(least.point.trial) > len(base.trial)
    return has_grown and (gain > noise or (gain > -noise and least.distance < 2))


def _pruned(start: Point, enough: float) -> Staircase:
    """The minimum from this start, without the levels that merge on the way."""
    least = descend(start, enough, ARRIVED)
    while least.is_degenerate and len(least.point.trial) > 2:
        least = descend(start.functional(least.without_least_level()), enough, ARRIVED)
    return least


def _limit(least: Staircase, history: list[tuple[float, Trial]], found: list[Opening]) -> Estimate:
    """Extrapolate the last three minima. The openings of the last one guard against an irregular sequence."""
    values, trials = zip(*history[-3:], strict=True)
    functional = least.point.functional
    fine = Staircase(replace(functional, grade=functional.grade + 1)(trials[-1]))
    estimate = compared([least, fine])
    earlier, last = np.abs(np.diff(values))
    ratio = np.clip(earlier / max(last, 1e-300), 1.2, _GAIN_RATIO)

    has_doubled = len(trials[-1]) > len(trials[-2]) + 1
    depths, errors = trials[-1].depths.copy(), estimate.depth_errors.copy()
    for end, outwards in ((0, -1), (-1, 1))[: 2 - functional.at_capacity]:
        may_vanish = end == 0 and functional.covariance.starts_flat
        limit, error = _end(np.array([trial.depths[end] for _, trial in history]), may_vanish)
        # The spacing of the levels is the least certain part of a minimum, and the shift depends on it.
        shift = limit - depths[end]
        errors[end] = (
            error + abs(shift) * min(2 * fine.distance / len(depths) ** 0.5, 1.0) + fine.shift(2 * end)
        )
        furthest = max((outwards * (each.depth - depths[end]) for each in found), default=0.0)
        errors[end] = max(errors[end], furthest - 4 * abs(shift) * has_doubled)
        if shift * outwards > 0:
            depths[end] = max(limit, functional.depth_range[0])
        else:
            errors[end] += abs(shift)
    return replace(
        estimate,
        value=estimate.value - last / (_GAIN_RATIO - 1),
        error=estimate.error + max(2.5 * last / (ratio - 1), promised(least.point, found) / 10),
        trial=Trial(depths, trials[-1].sizes),
        depth_errors=errors,
        is_extrapolated=True,
    )


def _end(depths: Array, may_vanish: bool) -> tuple[float, float]:
    """The limit of the least or greatest depth as the spacing of the levels halves, and its error."""
    limit, error = _extrapolated(depths[-3:], may_vanish)
    earlier = _extrapolated(depths[-4:-1], may_vanish)[0] if len(depths) > 3 else 2 * depths[-1] - limit
    is_sinking = may_vanish and depths[-1] < 0.95 * depths[-2]
    return limit, max(error, abs(limit - earlier) / 2, limit if is_sinking else 0.0)


def _extrapolated(depths: Array, may_vanish: bool) -> tuple[float, float]:
    """Richardson's limit of three depths, with Aitken's, which assumes no power of the spacing, as its check."""
    earlier, last = np.diff(depths)
    ratio = max(earlier / last if last else np.inf, 1.5)
    aitken = depths[-1] + last / (ratio - 1)
    if may_vanish and ratio < 2.7:  # a Parisi function that rises from q = 0: the error is of first order
        return float(aitken), float(abs(aitken - depths[-1] - last) + abs(last) / 4)
    coarse, fine = depths[1:] + np.diff(depths) / 3
    limit = fine + (fine - coarse) / 7
    return float(limit), float(max(abs(fine - coarse) / 2, 1.5 * abs(aitken - limit)))
