"""Starts from the fixed-point iteration of a potential whose unknowns meet their conjugates in a bilinear term alone.

The equations of either group then give the other explicitly. Alternating between them is slow near a root, but it
reaches one from much further away than Newton's method does.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from replicalc.solve.stationary.coordinates import Domains
from replicalc.solve.stationary.system import Table

_LONGEST_STEP = 4.0
_DAMPING = 0.7


def sweep(
    domains: Domains,
    gradient: Callable[[list[Any]], Table],
    coupling: Table,
    given: Sequence[float],
    points: Table,
) -> Table:
    """The coordinates after one round, for points in columns. The ``coupling`` has a column for each conjugate."""
    half = len(coupling)
    for own, other, matrix in (
        (slice(0, half), slice(half, None), coupling.T),
        (slice(half, None), slice(0, half), coupling),
    ):
        arguments = domains.placed(list(points), given)
        values = np.array(arguments[: 3 * len(points) : 3])
        values[own] -= np.linalg.solve(matrix, gradient(arguments)[other])
        step = np.clip(_coordinates(domains, values, given) - points, -_LONGEST_STEP, _LONGEST_STEP)
        points = points.copy()
        points[own] += _DAMPING * np.nan_to_num(step[own])
    return points


def _coordinates(domains: Domains, values: Table, given: Sequence[float]) -> Table:
    """Those of a value outside its domain are infinite."""
    arguments, found = list[Any](), []
    for index, value in enumerate(values):
        low, high, *_ = domains.ends(index, arguments, given)
        above, below = np.maximum(value - low, 0.0), np.maximum(high - value, 0.0)
        logs = (
            np.log(distance) * side
            for distance, end, side in ((above, low, 1), (below, high, -1))
            if np.isfinite(end).any()
        )
        found.append(sum(logs) if np.isfinite(low).any() or np.isfinite(high).any() else np.arcsinh(value))
        arguments += [value, above, below]
    return np.array(found)
