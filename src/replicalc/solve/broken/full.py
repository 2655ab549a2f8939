"""Full breaking, as the limit of staircases whose number of steps doubles.

All levels are free. Then the error of the value falls like the fourth power of their spacing, and that of the
least and greatest overlap like its square, which gives the limits and their errors.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from replicalc.averages.chain.levels import Array
from replicalc.parisi.trials import AnyPoint, NoValue, Trial
from replicalc.progress import progress_bar
from replicalc.solve.broken.ascent import descend, polished
from replicalc.solve.broken.descent import ARRIVED, Staircase
from replicalc.solve.broken.estimates import SLACK, Estimate, compared, refined
from replicalc.solve.broken.openings import Opening, openings, with_levels
from replicalc.solve.broken.steps import NEGLIGIBLE, last_step, next_step, promised, settled, with_more_steps

MOST_LEVELS = 80
_MANY = 20
_GAIN_RATIO = 2**4
_FINITE_TOLERANCE = 1e-6
_ROUNDS_FOR_OVERLAPS = 4  # about 32 levels. No more are spent on the overlaps once the value is accurate


def estimate_of(
    least: Staircase, more: int | Literal["full"], tol: float, needs_overlaps: bool = True
) -> Estimate:
    """The least value that so many ``more`` steps reach from this minimum.

    Without ``needs_overlaps``, full breaking stops as soon as the value is accurate.
    """
    if more != "full":
        least, found = with_more_steps(least, more)
        return refined(least, tol) if found is None else last_step(least, found, tol)
    estimate, levels, functional = None, 0, least.point.functional
    # A ground state gains levels beyond its last one too, and so has as many a round earlier.
    most_rounds = _ROUNDS_FOR_OVERLAPS - functional.is_a_ground_state
    with progress_bar("Levels of full breaking", MOST_LEVELS) as advance:
        for rounds, estimate in enumerate(staircases(least, min(tol, _FINITE_TOLERANCE)), 1):
            trial, errors = estimate.trial, estimate.depth_errors
            advance(len(trial) - levels)
            levels = len(trial)
            ends = max(errors[0] * trial.complements[0], 0.0 if functional.is_cold else errors[-1])
            are_overlaps_done = not needs_overlaps or ends <= tol or rounds >= most_rounds
            if are_overlaps_done and estimate.has_value_within(0.9 * tol):
                break
    assert estimate is not None  # since the third staircase gives one, and so does the last
    return estimate


def staircases(first: Staircase, tol: float) -> Iterator[Estimate]:
    """Ever better estimates of the limit. They end early with a minimum, to ``tol``, that no level improves."""
    least: Staircase | None = first
    history, fields = [], []
    while least is not None:
        least = polished(least)
        history.append(least.minimum())
        fields.append(least.point.fields)
        functional = least.point.functional
        base = settled(least, least.point.functional) if len(history) < 3 else least.point
        # With many levels the sequence is regular, and the openings are needed only to go on.
        found = openings(base) if len(base.trial) < _MANY else None
        if len(history) > 2:
            yield _with_fields(_limit(least, history, found or []), fields)
        found = openings(base) if found is None else found
        chosen = _one_in_each_gap(base, found)
        if len(base.trial) + len(chosen) > MOST_LEVELS:
            return
        gain = promised(base, chosen) / base.magnitude / 100
        finer = None
        if len(chosen) > 1 and gain > NEGLIGIBLE / 100:
            start = with_levels(base.trial, chosen, functional.is_cold, 0.25)
            with contextlib.suppress(NoValue):
                finer = _pruned(functional.resolving(max(30 * gain, 3e-9))(start), 1e-5 * gain)
        if finer is None or not _is_finer(finer, base):
            finer = next_step(base, found)
        if finer is None:
            yield last_step(least, found, tol)
        least = finer


def _one_in_each_gap(base: AnyPoint, found: list[Opening]) -> list[Opening]:
    """The openings between overlaps. One outside them only moves the end, unless it is the deepest of all."""
    last = len(base.trial) + base.functional.is_cold
    chosen = {each.index: each for each in reversed(found) if 0 < each.index < last or each is found[0]}
    return list(chosen.values())


def _is_finer(least: Staircase, base: AnyPoint) -> bool:
    """The last doublings may gain less than the value resolves, and still move the ends."""
    gain, noise = base.value - least.point.value, base.noise + least.point.noise
    has_grown = not least.is_degenerate and len(least.point.trial) > len(base.trial)
    return has_grown and (gain > noise or (gain > -noise and least.distance < 2))


def _pruned(start: AnyPoint, enough: float) -> Staircase:
    """The minimum from this start, without the levels that merge on the way."""
    least = descend(start, enough, ARRIVED)
    while least.is_degenerate and len(least.point.trial) > 2:
        least = descend(least.point.functional(least.without_least_level()), enough, ARRIVED)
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
    for end, outwards in ((0, -1), (-1, 1))[: 2 - functional.is_cold]:
        may_vanish = end == 0 and least.point.starts_flat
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


def _with_fields(limit: Estimate, history: list[dict[str, float]]) -> Estimate:
    """A field converges less regularly than the value, so its last two changes both count."""
    fields = {
        name: (
            value,
            error
            + SLACK * max(abs(value), 1.0)
            + max(
                4 * abs(history[-1][name] - history[-2][name]),
                abs(history[-2][name] - history[-3][name]) / 2,
            ),
        )
        for name, (value, error) in limit.fields.items()
        if all(name in each for each in history[-3:])
    }
    return replace(limit, fields=fields)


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
