"""Quadrature for Gaussian averages that a power of a Gaussian tail tilts.

The integrals run over a standard normal y, with the weight H(u)^r at ``u = spread * (offset + y)``. The
weight is 1 on the left of a layer at u = 0 and falls like a Gaussian on its right; the layer may be 10^100
times thinner than the law of y. Each offset gets its own window, cut into panels at the layer's edges.
"""

import math
from itertools import pairwise

import numpy as np

from replicalc.averages.votes.interface import Array
from replicalc.errors import Unresolved
from replicalc_generated.prelude import gauss_legendre


def _resolution(step: float) -> tuple[float, int]:
    """The fall of the log-integrand at which to cut, and the nodes a panel, to match a trapezoid step."""
    return min(4.0 / step + 2, 42.0), math.ceil(min(4.5 / step + 4, 24 * step**-0.3))


def _shoulder(r: float) -> float:
    """The u at which H^r begins to fall."""
    return 0.5 / math.sqrt(r) if r else 0.0


def _mapped(low: Array, high: Array, count: int, *, geometric: bool) -> tuple[Array, Array]:
    nodes, weights = gauss_legendre(count)
    if not geometric:
        return low + (high - low) * nodes, (high - low) * weights
    span = np.log(high / low)
    points = low * np.exp(span * nodes)
    return points, points * span * weights


def tilted_rule(offset: Array, spread: float, r: float, step: float) -> tuple[Array, Array, Array, Array]:
    """Nodes u and y, one row an offset, with their widths in y and the logarithm of their Gaussian density."""
    depth, count = _resolution(step)
    t = offset[:, None]

    # In z = offset + y the log-integrand is close to -(z - t)^2 / 2, less stiff z^2 / 2 where z > 0.
    stiff = r * spread**2
    mode = np.where(t > 0, t / (1 + stiff), t)
    fall = 2 * (depth + r * np.log(2 + 2.5 * spread * np.maximum(mode, 0)))
    right_peak = t**2 * (stiff / (1 + stiff))
    left_reach = np.sqrt(fall + np.where(t > 0, right_peak, 0))
    right_reach = np.sqrt(np.maximum(fall - np.where(t > 0, 0, right_peak), 0) / (1 + stiff))
    low = np.where(t < left_reach, t - left_reach, t / (1 + stiff) - right_reach)
    high = np.where(t < -left_reach, t + left_reach, t / (1 + stiff) + right_reach)

    edge = math.sqrt(2 * depth) / spread
    left_edge = -math.sqrt(2 * (depth + math.log1p(r))) / spread
    panels = []
    for first, last in pairwise((-np.inf, left_edge, edge, max(edge, _shoulder(r) / spread), np.inf)):
        start, end = np.clip(low, first, last), np.clip(high, first, last)
        if np.any(end > start):
            panels.append(_mapped(start, end, count, geometric=first > 0))
    if not panels:
        raise Unresolved("a unit's kernel is too sharp for double precision")
    z, widths = (np.hstack(part) for part in zip(*panels, strict=True))
    y = z - t
    return spread * z, y, widths, -(y**2 + math.log(2 * math.pi)) / 2


def tilted_means(
    widths: Array, log_weight: Array, integrands: tuple[Array, ...]
) -> tuple[Array, list[Array]]:
    """For each row, the logarithm of the total weight, and the means of the integrands."""
    log_weight = np.where(widths > 0, log_weight, -np.inf)
    peak = log_weight.max(axis=1, keepdims=True)
    weights = widths * np.exp(log_weight - peak)
    total = weights.sum(axis=1)
    return peak[:, 0] + np.log(total), [np.einsum("ij,ij->i", weights, each) / total for each in integrands]


def layer_rule(offset: Array, spread: float, r: float, step: float) -> tuple[Array, Array, Array]:
    """Nodes u shared by all offsets, and y and weights a row, for an integrand that vanishes outside the layer."""
    depth, count = _resolution(step)
    edge = np.full(1, math.sqrt(2 * (depth + math.log1p(r))))
    panels = [_mapped(0 * edge, edge, count, geometric=False)]
    for start, end in pairwise((edge, np.maximum(edge, _shoulder(r)), edge / math.sqrt(min(r, 1.0)))):
        if end > start:
            panels.append(_mapped(start, end, count, geometric=True))
    nodes, widths = (np.concatenate(part) for part in zip(*panels, strict=True))
    u = np.concatenate((-nodes, nodes))
    y = u / spread - offset[:, None]
    return u, y, np.tile(widths, 2) / (spread * math.sqrt(2 * math.pi)) * np.exp(-(y**2) / 2)
