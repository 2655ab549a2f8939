"""Special functions that keep their accuracy in the tails, and quadrature rules for Gaussian averages."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

# A numpy.float64 where every argument is a scalar, and otherwise a float64 array of the broadcast shape.
Floats: TypeAlias = Any
Integrands: TypeAlias = Callable[[Floats], tuple[Floats, ...]]

DEFAULT_STEP = 0.1
_REACH = 10.0  # the Gaussian density is below 1e-22 from here on
_UNDERFLOW = 39.0  # and below the smallest double from here on
_WIDEST_SCALE = 1.5  # of the sinh map, which must still resolve the Gaussian itself
_PANEL_NODES, _PANEL_WEIGHTS = np.polynomial.legendre.leggauss(16)


def as_float(value: ArrayLike) -> Floats:
    """``value`` in float64, so that integers neither overflow nor divide badly."""
    if isinstance(value, float):
        return np.float64(value)
    array = np.asarray(value)
    if value is None or array.dtype.kind not in "fiubO":
        raise TypeError(f"{value!r} is not valid. Give a real number or an array of them.")
    return array.astype(np.float64, copy=False)[()]


def spread(value: Floats, *others: Floats) -> Floats:
    """A copy of ``value`` with the shape it would have if it depended on ``others`` too."""
    shape = np.broadcast(value, *others).shape
    return np.full(shape, value, dtype=np.float64) if shape else np.float64(value)


def log_of_K(K: ArrayLike | None, log_K: ArrayLike | None) -> Floats:
    """ln K from whichever of the two is given. ``K`` may be an integer beyond the range of doubles."""
    if log_K is not None and K is None:
        return as_float(log_K)
    if K is None or log_K is not None:
        raise TypeError("Give either K or log_K, and not both.")
    counts = np.asarray(K)
    if not np.all(counts >= 1):
        raise ValueError(f"K={K} is not valid. Give a number from 1 up.")
    if counts.dtype == object:
        return np.vectorize(math.log, otypes=[np.float64])(counts)[()]
    return np.log(as_float(counts))


def check_terms(terms: int, available: int) -> None:
    """Refuse a number of terms that the expansion does not have."""
    if isinstance(terms, bool) or not isinstance(terms, int | np.integer) or not 1 <= terms <= available:
        raise ValueError(f"terms={terms!r} is not valid. Give a whole number from 1 to {available}.")


def H(u: Floats) -> Floats:
    """The Gaussian tail: the chance that a standard normal exceeds ``u``."""
    return special.ndtr(-u)


def log_H(u: Floats) -> Floats:
    """ln H(u), also where H underflows."""
    return special.log_ndtr(-u)


def hazard(u: Floats) -> Floats:
    """R(u), the Gaussian density over its tail H(u)."""
    return math.sqrt(2 / math.pi) / special.erfcx(u * math.sqrt(0.5))


def _partial_fractions(depth: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Write 1/(u + 2/(u + 3/(u + ...))), cut at ``depth``, as the sum of residue / (u + pole / u)."""
    roots, vectors = np.linalg.eigh(np.diag(np.sqrt(np.arange(2.0, depth + 1)), -1))
    residues = vectors[0, depth // 2 :] ** 2
    return roots[depth // 2 :] ** 2, residues / residues.sum()


_POLES, _RESIDUES = _partial_fractions(64)


def hazard_excess(u: Floats, R: Floats = None) -> Floats:
    """R(u) - u, from Laplace's continued fraction where the difference cancels. Pass ``R`` if it is known."""
    excess = np.asarray((hazard(u) if R is None else R) - u)
    far = np.asarray(u > 2.5)
    if far.any():
        column = np.asarray(u)[far][:, None]
        excess[far] = (1 / (column + _POLES / column)) @ _RESIDUES
    return excess[()]


def gaussian_rule(
    width: float, step: float = DEFAULT_STEP
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """A quadrature rule for the mean over a standard normal, which resolves a thin layer at x = 0.

    It is the trapezoid rule in t, where x = scale * sinh(t) and the scale follows the layer.

    Parameters
    ----------
    width : float
        The width of the layer: 1/a for a function of a*x. It may be infinite.
    step : float
        The spacing in t. The error falls roughly like exp(-3 / step), and is that of rounding by default.

    Returns
    -------
    x, weights : ndarray
        An odd number of ascending nodes with ``x[::-1] == -x``, and positive weights that sum to 1.
    """
    if not (width >= 1e-300 and 0 < step <= 1):
        raise ValueError(f"width={width}, step={step} is not valid. Give width >= 1e-300 and 0 < step <= 1.")
    scale = 1 / math.hypot(1 / width, 1 / _WIDEST_SCALE)
    count = int(math.asinh(_REACH / scale) / step)
    # With few bits in the step, its multiples are exact: rounding t = 250 would move a node by 3e-14.
    t = np.arange(count + 1) * float(np.float32(step))
    x = scale * np.sinh(t)
    weights = np.cosh(t) * np.exp(-0.5 * x * x)
    weights = np.concatenate((weights[:0:-1], weights))
    return np.concatenate((-x[:0:-1], x)), weights / weights.sum()


def average(integrands: Integrands, slopes: Sequence[Floats], inputs: Sequence[Floats]) -> list[Floats]:
    """The means of ``integrands(x)`` over a standard normal x, for functions of ``slope * x``.

    ``inputs`` are the arrays that the integrands depend on: x gets a new axis in front of theirs.
    """
    steepest = 1e-3
    for slope in slopes:
        size = np.abs(slope)
        steepest = max(steepest, np.max(size, initial=0, where=size < np.inf) if size.ndim else size)
    x, weights = gaussian_rule(1 / steepest)
    axes = max((np.ndim(each) for each in inputs), default=0)
    if axes == 0:
        return [weights @ values for values in integrands(x)]
    return [np.tensordot(weights, values, 1) for values in integrands(x.reshape(-1, *[1] * axes))]


def panel_rule(layers: Sequence[tuple[Floats, Floats]], axes: int) -> tuple[Floats, Floats]:
    """Nodes and weights for a standard normal and functions of ``slope * x + offset``, one pair a layer.

    Gauss-Legendre panels halve towards each layer. The nodes run along a new axis, before ``axes`` others.
    """
    column = (-1, *[1] * axes)
    parts = [np.arange(-_UNDERFLOW, _UNDERFLOW + 1).reshape(column)]
    for slope, offset in layers:
        steepness = np.maximum(np.abs(slope), 1e-100)
        halvings = 5 + int(np.log2(np.max(steepness, initial=1, where=steepness < np.inf)))
        distances = 0.5 ** np.arange(halvings)
        centre = -offset / np.copysign(steepness, slope)
        parts.append(centre + np.concatenate((-distances, [0], distances)).reshape(column))
    shape = np.broadcast_shapes(*(part.shape[1:] for part in parts))
    edges = np.concatenate([np.broadcast_to(part, (len(part), *shape)) for part in parts])
    edges = np.sort(np.clip(edges, -_UNDERFLOW, _UNDERFLOW), axis=0)[:, None]
    halves = np.diff(edges, axis=0) / 2
    x = edges[:-1] + halves * (1 + _PANEL_NODES.reshape(column))
    weights = halves * _PANEL_WEIGHTS.reshape(column) * np.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)
    count = len(halves) * len(_PANEL_NODES)
    return x.reshape(count, *shape), weights.reshape(count, *shape)


def panel_average(
    integrands: Integrands, layers: Sequence[tuple[Floats, Floats]], inputs: Sequence[Floats]
) -> list[Floats]:
    """Like `average`, for integrands with a kink, or with layers away from x = 0."""
    x, weights = panel_rule(layers, max((np.ndim(each) for each in inputs), default=0))
    return [np.sum(weights * values, axis=0) for values in integrands(x)]
