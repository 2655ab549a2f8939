"""Gaussian averages on panels that end at the places of a `Survey`, cover all the weight, and are split until they fit.

An average that does not exist is told by its integrand, which fails to fall towards a place or along a tail.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from replicalc.averages.adaptive.balls import (
    LN_2,
    NOT_REAL,
    UNIT_ROUNDOFF,
    UNKNOWN,
    Ball,
    ball,
    exponential,
    in_doubles,
    log_bounds,
    multiply,
    select,
)
from replicalc.averages.adaptive.places import PEAK, Effort, Sampled, Survey

_ROUNDS = 90
_CENTRAL = np.arange(-8.0, 8.1, 2.0)
_THIRDS, _GRADED = np.array([0, 1 / 3, 2 / 3, 1]), np.array([0, 1 / 25, 1 / 5, 1])
_ORDINARY = 30.0  # a weight that has not fallen by here is in doubt
_STEEPEST = 0.97  # the power of a singularity from which it counts as a pole

# Takes the rows that have failed, their places, and the cause, in which {} stands for the place.
Complain = Callable[[Any, Any, str], None]


def gaussian_mean(f: Sampled, survey: Survey, effort: Effort, complain: Complain) -> Ball:
    """The mean of ``f`` in each row, once the ``survey`` has examined the arguments of its functions."""

    def weighted(rows: Any, x: Any) -> Ball:
        square = x * x / 2
        return multiply(f(rows, x), exponential(ball(-square, 4 * UNIT_ROUNDOFF * square)))

    survey.examine(weighted, PEAK)
    points, values = survey.sample(weighted)
    is_complex = np.isnan(values.mid) & ~(points[..., None] == survey.places[:, None]).any(axis=2)
    nearest = np.where(is_complex, np.abs(points), np.inf).argmin(axis=1)
    complain(is_complex.any(axis=1), points[np.arange(len(points)), nearest], "has no real value at {}")
    has_pole, pole = _poles(f, survey)
    complain(has_pole, pole, "diverges: it has a pole at {}")
    ends, scale, beyond, grows = _weight(points, values, effort.tol)
    complain(
        grows.any(axis=0),
        np.where(grows[1], np.inf, -np.inf),
        "diverges: it outgrows the Gaussian towards {}",
    )
    fails = is_complex.any(axis=1) | has_pole | grows.any(axis=0)
    is_summed = ~fails & np.isfinite(beyond + scale)
    unit = np.where(is_summed, np.rint(scale / LN_2), 0.0)
    edges = np.clip(_edges(survey, effort), ends[0][:, None], ends[1][:, None])
    edges.sort()
    rows, columns = np.nonzero((edges[:, 1:] > edges[:, :-1]) & is_summed[:, None])
    total, error = _split(weighted, unit, effort, rows, edges[rows, columns], edges[rows, columns + 1])
    complain(
        is_summed & (error == np.inf), unit, "cannot be resolved: it oscillates too quickly, or is singular"
    )
    error = np.where(is_summed, error + beyond, np.where((scale == -np.inf) & (beyond == 0), 0.0, np.inf))
    root = math.sqrt(2 * math.pi)
    mean = select(np.isfinite(total + error), ball(total / root, error / root, unit), UNKNOWN)
    return select(fails, NOT_REAL, mean)


def _poles(f: Sampled, survey: Survey) -> tuple[Any, Any]:
    """Whether ``f`` grows like 1/distance towards some place, as near to it as it has digits; and that place."""
    lower, upper = log_bounds(survey.around(f, survey.places))
    places, distances = survey.places[..., None, None], survey.distances(survey.places)[..., None, :]
    distances = np.broadcast_to(distances, lower.shape)
    has_digits = ((upper - lower < 0.1) | (upper == -np.inf) | (lower > np.maximum(upper / 2, 50))) & (
        distances > 2.0**-44 * np.abs(places)
    )
    inner = has_digits.argmax(axis=-1)[..., None]
    rungs = [np.minimum(inner + k * max(1, lower.shape[-1] // 16), lower.shape[-1] - 1) for k in range(3)]
    reach, least, most = (
        [np.take_along_axis(each, k, axis=-1) for k in rungs] for each in (distances, lower, upper)
    )
    power, further = ((least[k] - most[k + 1]) / np.log(reach[k + 1] / reach[k]) for k in range(2))
    is_close = has_digits.any(axis=-1, keepdims=True) & (reach[0] < 1e-4 * np.maximum(np.abs(places), 1))
    # The flank of a steep exponential is told from a power by flattening out.
    is_pole = (is_close & (power > _STEEPEST) & ~(further > 2 * power)).any(axis=(2, 3))
    nearest = np.where(is_pole, np.abs(survey.places), np.inf).argmin(axis=1)
    return is_pole.any(axis=1), survey.places[np.arange(len(nearest)), nearest]


def _weight(points: Any, values: Ball, tol: float) -> tuple[Any, Any, Any, Any]:
    """Where the weight begins and ends, the logarithm of its size, the share of it beyond, and the tails that grow."""
    rows, columns = np.arange(len(points)), np.arange(points.shape[1])
    padded = np.pad(points, ((0, 0), (1, 1)), mode="edge")
    lengths = np.log((padded[:, 2:] - padded[:, :-2]) / 2)
    lower, upper = (np.where(lengths > -np.inf, each + lengths, np.nan) for each in log_bounds(values))
    scale = np.fmax.reduce(lower, axis=1, initial=-np.inf)
    # Where rounding is all that there is, its bound sets the scale.
    noise = np.where((upper < np.inf) & (np.abs(points) < _ORDINARY) & (lengths > -4), upper, -np.inf).max(
        axis=1
    )
    scale = np.where(scale > noise - 50, scale, noise)
    is_negligible = upper <= scale[:, None] + math.log(tol) - 14
    is_decided = is_negligible | (upper - lower < 1) | ((lower > upper / 2) & (upper < np.inf))
    ends, beyond, grows = [], np.zeros(len(points)), []
    for side in (-1, 1):
        outwards = np.where(side > 0, columns, columns[::-1])
        last = np.where(is_decided, outwards, -1).argmax(axis=1)
        is_within = outwards <= outwards[last, None]
        is_open, distance = ~is_negligible[rows, last], side * points[rows, last]
        earlier = np.clip(last - 3 * side, 0, columns[-1])
        is_falling = upper[rows, last] < np.fmin(lower[rows, earlier] - 1, scale - 8)
        grows.append(
            is_open & ~is_falling & (distance > _ORDINARY) & (upper[rows, last] > lower[rows, earlier] - 1)
        )
        # Far out, rounding may hide all. That is harmless only if the weight has fallen before, and cannot rise again.
        may_rise = (~is_within & ~is_negligible & (upper < np.inf) & (np.abs(points) < 1e6)).any(axis=1)
        rest = np.where(is_open, np.where(is_falling, 20 * np.exp(upper[rows, last] - scale), np.inf), 0.0)
        is_blind = (distance < _CENTRAL[-1]) & (side * points > distance[:, None]).any(axis=1)
        beyond = beyond + np.where(may_rise | is_blind | ~is_decided.any(axis=1), np.inf, rest)
        has_weight = is_within & ~is_negligible & (upper < np.inf)
        end = np.where(has_weight, outwards, -1).argmax(axis=1)
        ends.append(points[rows, np.clip(end + side * (end != last), 0, columns[-1])])
    return ends, scale, beyond, np.array(grows)


def _edges(survey: Survey, effort: Effort) -> Any:
    """Even ones in the middle, wider ones in the tails, and some that close in on each place as far as its width."""
    central = _CENTRAL if effort.order > 16 else _CENTRAL[::2]
    far = effort.samples[effort.samples > 9]
    fixed = np.concatenate([central, far, -far])
    top = np.maximum(np.abs(survey.places), 1.0)
    span = np.log(np.fmax(top / survey.widths, 1.0))
    counts = np.minimum(np.ceil(span / math.log(4)), 40)[..., None]
    steps = np.arange(1, counts.max() + 1)
    distances = np.where(steps <= counts, top[..., None] * np.exp(-span[..., None] * steps / counts), 0.0)
    graded = (survey.places[..., None] + side * distances for side in (-1, 1))
    parts = [np.broadcast_to(fixed, (len(top), len(fixed))), survey.places]
    return np.hstack([*parts, *(each.reshape(len(top), -1) for each in graded)])


@functools.cache
def _rule(order: int) -> tuple[Any, Any, Any]:
    """Gauss-Legendre nodes and weights on (0, 1), and what gives the last Legendre coefficients and both end values."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    coefficients = (
        np.polynomial.legendre.legvander(nodes, order - 1) * weights[:, None] * (np.arange(order) + 0.5)
    )
    ends = coefficients @ np.array([(-1.0) ** np.arange(order), np.ones(order)]).T
    return (nodes + 1) / 2, weights / 2, np.hstack([coefficients[:, -3:], ends])


def _panel_sums(f: Sampled, unit: Any, order: int, rows: Any, low: Any, high: Any) -> Any:
    """Of each panel: the integral, that of the size, the errors of rounding and of the rule, and its rougher end."""
    (nodes, weights, fit), width = _rule(order), high - low
    inset = np.minimum(np.maximum(1e-9 * width, 2.0**-47 * np.abs(low)), nodes[0] * width / 2)
    x = np.column_stack([low[:, None] + width[:, None] * nodes, low + inset, high - inset])
    values, errors = in_doubles(f(np.broadcast_to(rows[:, None], x.shape), x), unit[rows, None])
    inside, fitted = values[:, :order], values[:, :order] @ fit
    size, rounding = np.abs(inside) @ weights, errors[:, :order] @ weights
    # A kink between the last node and the end shows only at the end. There the integrand may also be infinite.
    slack = errors[:, order:] + 1e3 * (inset / width * np.abs(inside).max(axis=1))[:, None]
    misfit = np.fmax(np.abs(values[:, order:] - fitted[:, 3:]) - slack, 0.0)
    capped = np.minimum(misfit, 2 * np.abs(inside).max(axis=1, keepdims=True))
    truncation = np.abs(fitted[:, :3]).sum(axis=1) + nodes[0] * capped.sum(axis=1)
    side = (misfit[:, 1] > 10 * misfit[:, 0]) * 1.0 - (misfit[:, 0] > 10 * misfit[:, 1])
    sums = np.array([inside @ weights, size, rounding + 16 * UNIT_ROUNDOFF * size, truncation]) * width
    return np.vstack([sums, side])


def _split(f: Sampled, unit: Any, effort: Effort, rows: Any, low: Any, high: Any) -> tuple[Any, Any]:
    """The integral in each row, in its units of 2^unit, and the error."""
    done, count, is_busy = np.zeros((4, len(unit))), len(unit), np.zeros(len(unit), dtype=bool)
    if not len(rows):
        return done[0], done[0]
    sums = _panel_sums(f, unit, effort.order, rows, low, high)
    for _ in range(_ROUNDS):
        _, size, rounding, truncation, side = sums
        total = done[1] + np.bincount(rows, size, count)
        is_rough = (truncation > effort.tol / 10 * total[rows]) & (truncation > 3 * effort.order * rounding)
        is_rough &= (high - low > 2.0**-40 * np.abs(low)) & (high - low > 1e-290)
        is_busy |= np.bincount(rows, is_rough, count) > effort.most_panels
        is_rough &= ~is_busy[rows]
        if is_rough.any():
            turn = side[is_rough, None]
            shares = np.where(turn < 0, _GRADED, np.where(turn > 0, 1 - _GRADED[::-1], _THIRDS))
            cuts = low[is_rough, None] + (high - low)[is_rough, None] * shares
            cuts[:, -1] = high[is_rough]
            parts = rows[is_rough].repeat(3), cuts[:, :-1].ravel(), cuts[:, 1:].ravel()
            finer = _panel_sums(f, unit, effort.order, *parts)
            # Closer to a singularity, rounding may leave nothing. Then the coarser panel is the better one.
            is_better = np.isfinite(finer[:4].sum(axis=0)).reshape(-1, 3).all(axis=1)
            is_rough[is_rough], is_kept = is_better, is_better.repeat(3)
        done += [np.bincount(rows[~is_rough], each[~is_rough], count) for each in sums[:4]]
        if not is_rough.any():
            break
        (rows, low, high), sums = (each[is_kept] for each in parts), finer[:, is_kept]
    else:
        done += [np.bincount(rows, each, count) for each in sums[:4]]
    value, size, rounding, truncation = done
    is_resolved = truncation < 0.1 * size + 3 * effort.order * rounding
    return value, np.where(
        is_resolved | (size == 0), rounding + truncation + 1e-3 * effort.tol * size, np.inf
    )
