"""The least value of the functional with a given number of steps.

The symmetric point attracts every optimiser, so none is trusted to leave it. Each further step starts in an
opening of the last minimum, where it is known to gain something, and the first step from several places besides.
"""

import contextlib
import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from replicalc.errors import Unresolved
from replicalc.parisi.trials import SYMMETRIC_DEPTH, AnyFunctional, AnyPoint, NoValue, Trial
from replicalc.progress import progress_bar
from replicalc.solve.broken.ascent import descend
from replicalc.solve.broken.descent import Staircase
from replicalc.solve.broken.estimates import SLACK, Estimate, refined
from replicalc.solve.broken.openings import Opening, openings, with_levels

#: A relative gain that double precision cannot locate.
NEGLIGIBLE = 1e-11
_QUICK_STEPS = 4  # more take seconds
_SHARES = (0.25, 0.02, 1e-3)
#: A model with features on several scales can have a minimum for each.
COLD_STARTS = tuple(Trial.single(depth, (1 + math.exp(depth)) * 3) for depth in (0.5, 3.0))


class RanAway(Unresolved):
    """The functional falls as far as the greatest overlap can be followed towards the norm."""

    def __init__(self, point: AnyPoint) -> None:
        super().__init__(f"1 - q falls below {point.trial.complements[-1]:.0e}, the least that is resolved")
        self.point = point


def minima(functional: AnyFunctional, starts: Iterable[Trial], *precision: float) -> list[Staircase]:
    """Where those of the starts lead at which the functional has a value."""
    found = []
    for start in starts:
        with contextlib.suppress(NoValue):
            found.append(descend(functional(start), *precision))
    return found


def first_step(base: AnyPoint, starts: Iterable[Trial] = ()) -> Staircase | None:
    """The minimum with one step, or None if that gains nothing on the symmetric one, which is the ``base``."""
    found = [
        each
        for each in minima(replace(base.functional, grade=0), starts, 1e-9)
        if improves(each, base) and each.point.value < base.value - 1e-5 * base.magnitude
    ]
    if found and base.functional.is_cold:
        return lowest(found)
    if opened := next_step(base, openings(base)):
        found.append(opened)
    return lowest(found) if found else None


def at_onset(base: AnyPoint) -> Estimate | None:
    """One step at a load so close above a continuous onset that its minimum is lost in rounding, if that is so.

    The two overlaps then lie between the openings on either side of the symmetric one, and m is unknown.
    """
    depth = base.trial.depths[0]
    near = [each for each in openings(base) if abs(each.depth - depth) < 0.01 and each.is_certain]
    if not near:
        return None
    depths = np.array(
        [min(depth, *(each.depth for each in near)), max(depth, *(each.depth for each in near))]
    )
    error = base.noise + promised(base, near)
    trial = Trial(depths, np.array([0.5, 1.0]))
    return Estimate(base.value, error, trial, np.full(2, np.ptp(depths)), np.array([0.5, 0.0]), base)


def next_step(base: AnyPoint, found: list[Opening]) -> Staircase | None:
    """The best minimum with one more level in one of the openings, or None if they gain nothing."""
    is_symmetric = (
        base.functional.is_cold and base.trial.depths[0] == SYMMETRIC_DEPTH and base.trial.sizes[0] == 1
    )
    found = [each for each in found if each.index == 0] if is_symmetric else found
    found = sorted(found, key=lambda each: -promise(base, each))[: 4 if len(base.trial) < 4 else 2]
    if not found or (len(base.trial) > 1 and promise(base, found[0]) < NEGLIGIBLE / 10):
        return None
    functional = base.functional.resolving(promise(base, found[0]) / 100)
    for share in _SHARES:
        starts = [
            _best_size(functional, each.depth, share)
            if is_symmetric
            else with_levels(base.trial, [each], functional.is_cold, share)
            for each in found
        ]
        if better := [each for each in minima(functional, starts) if improves(each, base)]:
            return lowest(better)
    if any(each.is_certain and promise(base, each) > 1e3 * NEGLIGIBLE for each in found):
        raise Unresolved("a further step of breaking gains something, but its minimum was not found")
    return None


def with_more_steps(least: Staircase, steps: int) -> tuple[Staircase, list[Opening] | None]:
    """The minimum with this many more steps. If fewer gain anything, also the openings that were tried in vain."""
    with progress_bar("Steps of breaking", steps, show=steps >= _QUICK_STEPS) as advance:
        for _ in range(steps):
            base = settled(least, least.point.functional)
            found = openings(base)
            if (better := next_step(base, found)) is None:
                return least, found
            least = better
            advance(1)
    return least, None


def last_step(least: Staircase, found: list[Opening], tol: float) -> Estimate:
    """A minimum that no further step improves. Openings whose gain is lost in rounding add to its errors."""
    estimate, found = refined(least, tol), [each for each in found if each.is_certain]
    depths, errors = estimate.trial.depths, estimate.depth_errors.copy()
    places = np.array([each.depth for each in found])
    errors[0] += 2 * np.max(depths[0] - places, initial=0.0)
    errors[-1] += 2 * np.max(places - depths[-1], initial=0.0)
    slack = SLACK if found or estimate.fields.get("replicon", (0.0, 0.0))[0] > 0 else 0.0
    fields = {
        name: (each, error + slack * max(abs(each), 1.0)) for name, (each, error) in estimate.fields.items()
    }
    return replace(
        estimate, error=estimate.error + promised(least.point, found), depth_errors=errors, fields=fields
    )


def settled(least: Staircase, functional: AnyFunctional) -> AnyPoint:
    """The minimum as a point whose gradient is too small to fake an opening."""
    return descend(functional(least.minimum()[1]), 0.0, 1e-7).point if least.distance < 1 else least.point


def promise(base: AnyPoint, opening: Opening) -> float:
    """Roughly the relative gain from a level in this opening: its cost times the weight that can move there."""
    sizes, beyond = base.trial.sizes, max(opening.depth - base.trial.depths[-1], 0.0)
    growth = math.exp(beyond / 2) if base.functional.is_a_ground_state else 1.0
    return float((opening.doubt - opening.cost) * sizes[min(opening.index, len(sizes) - 1)] * growth)


def promised(base: AnyPoint, found: list[Opening]) -> float:
    """The absolute gain that all these openings promise. It is several times the true one."""
    return base.magnitude * sum(promise(base, each) for each in found)


def improves(least: Staircase, base: AnyPoint) -> bool:
    """Whether this is a clear gain, or else a true minimum whose gain the value does not resolve."""
    gain, noise = base.value - least.minimum()[0], base.noise + least.point.noise
    return not least.is_degenerate and (gain > noise or (least.has_arrived and gain > -noise))


def _best_size(functional: AnyFunctional, depth: float, share: float) -> Trial:
    def value(trial: Trial) -> float:
        try:
            return functional(trial).value
        except NoValue:
            return math.inf

    return min(
        (Trial.single(depth, 4 * share * math.exp(power)) for power in np.arange(-3.0, depth + 4)), key=value
    )


def lowest(found: Iterable[Staircase]) -> Staircase:
    least = min(found, key=lambda each: each.minimum()[0])
    if least.has_run_away:
        raise RanAway(least.point)
    return least
