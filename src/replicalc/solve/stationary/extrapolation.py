"""The limit of a sequence of roots as a distance goes to 0, by Richardson's extrapolation."""

import itertools
import math
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from replicalc.solve.stationary.system import Solution, Table

_POWERS = (2.0, 1.0, 0.5)  # a field may be a series in any of these powers of the distance
_MOST_ROOTS, _MOST_IDLE = 14, 3


def limit(roots: Iterable[Solution | None], ratio: float, tol: float) -> Solution | None:
    """The limit of ``roots``, each ``ratio`` times as far from it as the one before.

    It takes as many as ``tol`` needs. A field that diverges is infinite, and so is a coordinate that
    does. The bound of a field that shows no limit is infinite.
    """
    found: list[Solution] = []
    best, least, idle = None, np.array(math.inf), 0
    for tried, root in enumerate(itertools.islice(roots, _MOST_ROOTS)):
        if root is None:
            if found or tried >= _MOST_IDLE:
                break
            continue  # rounding may hide the nearest
        found.append(root)
        if len(found) < 3:
            continue
        best = _extrapolated(found, ratio)
        sizes = np.maximum(np.abs(list(best.fields.values())), 1.0)
        shortfalls = np.maximum(list(best.uncertainty.values()) / sizes / tol, 1.0)
        least, idle = np.minimum(least, shortfalls), (idle + 1) * bool((shortfalls >= 0.8 * least).all())
        is_still = all(_is_still(found[0], root, name) for name in root.fields)
        if (shortfalls == 1).all() or idle > _MOST_IDLE or is_still:
            break
    return best


def _is_still(first: Solution, second: Solution, name: str) -> bool:
    change = abs(first.fields[name] - second.fields[name])
    return not change > 1e-14 + first.uncertainty[name] + second.uncertainty[name]


def _extrapolated(found: list[Solution], ratio: float) -> Solution:
    first, names = found[0], list(found[0].fields)
    values, noise = (
        np.array([[getattr(each, part)[name] for name in names] for each in found])
        for part in ("fields", "uncertainty")
    )
    estimates, errors = [], []
    for power in _POWERS:
        column, blur = values, noise
        for order in range(1, len(found)):
            growth = ratio ** (power * order)
            estimates.append(column[:-1])
            errors.append(_errors(column, blur, growth))
            column = (growth * column[:-1] - column[1:]) / (growth - 1)
            blur = (growth * blur[:-1] + blur[1:]) / (growth - 1)
    bounds = np.nan_to_num(np.vstack(errors), nan=np.inf, posinf=np.inf)
    fields, bounds = np.vstack(estimates)[bounds.argmin(axis=0), range(len(names))], bounds.min(axis=0)

    runs = np.where(np.isinf(values[0]), np.sign(values[0]), _divergence(values, noise))
    fields, bounds = np.where(runs, runs * np.inf, fields), np.where(runs, 0.0, bounds)
    leaves = _divergence(
        np.array([each.point for each in found]), np.array([[each.radius] for each in found])
    )
    return replace(
        first,
        point=np.where(leaves, leaves * np.inf, first.point),
        fields=dict(zip(names, fields.tolist(), strict=True)),
        uncertainty=dict(zip(names, bounds.tolist(), strict=True)),
    )


def _divergence(values: Table, noise: Table) -> Table:
    """For each column, the direction in which it runs off with steps that do not shrink; or 0."""
    steps = values[:-1] - values[1:]
    is_clear = np.abs(steps[0]) > 10 * (noise[0] + noise[1])
    return np.where(is_clear & (steps[:-1] / steps[1:] > 0.95)[:2].all(axis=0), np.sign(steps[0]), 0.0)


def _errors(column: Table, noise: Table, growth: float) -> Table:
    """For each estimate but the last: the changes still to come, as a geometric series, and rounding."""
    changes, blur = np.abs(np.diff(column, axis=0)), noise[:-1] + noise[1:]
    following = np.vstack([changes[1:], np.full(changes.shape[1], np.nan)])
    rates = following / changes
    # Two estimates may agree by accident, so the next change has its say too.
    left = np.fmax(changes, following / growth) * np.maximum(3.0, 2 / (np.minimum(rates, growth) - 1))
    left = np.where(rates > 1.02, left, np.inf)
    is_settled = changes <= 2 * blur + 1e-11 * np.abs(column[:-1])
    return np.where(is_settled, 6 * np.fmax(changes, following / growth), left) + noise[:-1] + noise[1:] / 2


def with_root_beyond(edge: Solution, nearest: Solution, slopes: Collection[str]) -> Solution:
    """The limit on an ``edge``, with bounds that also hold if a root lies between it and the ``nearest`` of its roots.

    That root is as far from the edge as the ``slopes``, the equations that do not count there, are from vanishing.
    """
    share = max(
        (
            (abs(edge.fields[name]) + edge.uncertainty[name])
            / max(abs(nearest.fields[name] - edge.fields[name]), 1e-300)
            for name in slopes
        ),
        default=1.0,
    )
    share = share if share < 1 else 1.0
    errors = {
        name: edge.uncertainty[name] + share * abs(value - nearest.fields[name])
        if math.isfinite(value)
        else 0.0
        for name, value in edge.fields.items()
    }
    return replace(edge, uncertainty=errors)
