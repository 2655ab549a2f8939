"""The product rule for an average over K fields. It comes in levels, whose agreement measures the error."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from replicalc.codegen.preludes.for_numpy import Floats
from replicalc.errors import NotConverged

MAX_POINTS = 4_000_000

_FIELD_STEPS = (0.5, 0.37, 0.27, 0.19, 0.13, 0.09, 0.065, 0.047)
_REACH = 9.0
_SPACING = 1.5  # of the outer nodes of a field, in steps
_CHUNK = 50_000


def unit_rule(slopes: Sequence[float], level: int) -> tuple[Floats, Floats]:
    """The nodes and weights for each of the K fields.

    They crowd into the layer as those of the sinh map do, but are evenly spaced outside it, since a trace also
    changes quickly where two large fields are equal.
    """
    # An infinite slope shows in the integrand.
    steepest = max([1 / _SPACING, *(abs(each) for each in slopes if abs(each) < 1e150)])
    step, scale = _FIELD_STEPS[level], 1 / (steepest * _SPACING)
    count = int(math.asinh(math.sinh(_REACH / _SPACING) / scale) / step)
    t = np.arange(-count, count + 1) * step
    stretched = scale * np.sinh(t)
    x = _SPACING * np.arcsinh(stretched)
    weights = np.cosh(t) / np.hypot(1, stretched) * np.exp(-x * x / 2)
    return x, weights / weights.sum()


def field_grid(weights: Floats, K: int, marked: int, negligible: float) -> Iterator[tuple[Floats, Floats]]:
    """The product rule for K fields, in chunks: the node that each unit takes, and the weight of each point.

    Units after the first ``marked`` are interchangeable, so they take their nodes in ascending order.
    """
    count = len(weights)
    indices, products = np.zeros((0, 1), dtype=np.int16), np.ones(1)
    repeats = np.zeros(1, dtype=np.int16)  # how many of the interchangeable units took the last one's node
    for unit in range(K):
        lowest = indices[-1].astype(int) if unit > marked else np.zeros(len(products), dtype=int)
        choices = count - lowest
        if choices.sum() > MAX_POINTS:
            raise NotConverged(f"the average over K={K} fields would need over {MAX_POINTS:,} points")
        parent = np.repeat(np.arange(len(products)), choices)
        node = (count + np.arange(len(parent)) - np.cumsum(choices)[parent]).astype(np.int16)
        products = products[parent] * weights[node]
        if unit >= marked:
            repeats = np.where(node == lowest[parent], repeats[parent], 0) + 1
            products *= (unit - marked + 1) / repeats
        else:
            repeats = repeats[parent]
        kept = products > negligible
        indices = np.vstack((indices[:, parent[kept]], node[kept]))
        products, repeats = products[kept], repeats[kept]
    for start in range(0, len(products), _CHUNK):
        yield indices[:, start : start + _CHUNK], products[start : start + _CHUNK]
