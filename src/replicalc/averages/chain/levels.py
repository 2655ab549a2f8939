"""What every chain does: interpolate a table, step to the next level outwards, and carry the field's law inwards.

A level is f(h) = (1/size) ln E exp(size g(h + sqrt(variance) y)), where g is the level inside it. Each is a table
that is uniform in some coordinate t. The caller chooses that coordinate, and the nodes of the quadrature.
"""

import functools
import itertools
from collections.abc import Iterable

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]

HALF_STENCIL = 5  # interpolation uses this many nodes on either side
_STENCIL = np.arange(1 - HALF_STENCIL, HALF_STENCIL + 1)


def lagrange(nodes: Array) -> Array:
    """Row j holds the coefficients of the polynomial that is 1 at node j, and 0 at the others."""
    others = [np.delete(nodes, j) for j in range(len(nodes))]
    return np.array(
        [
            polynomial.polyfromroots(rest) / np.prod(node - rest)
            for node, rest in zip(nodes, others, strict=True)
        ]
    )


_INTERPOLATION = lagrange(_STENCIL.astype(float) - 0.5)  # in the distance from the middle of an interval


def _stencils(positions: Array, lengths: Indices | int) -> tuple[Indices, Array]:
    """The entries of a table that interpolate it at these positions, and their weights, along a new first axis."""
    left = np.minimum(np.maximum(positions.astype(np.intp), HALF_STENCIL - 1), lengths - HALF_STENCIL - 1)
    powers = np.empty((len(_STENCIL), positions.size))
    powers[0], powers[1] = 1.0, (positions - left - 0.5).ravel()
    for order in range(2, len(_STENCIL)):
        np.multiply(powers[order - 1], powers[1], out=powers[order])
    return left + _STENCIL[:, None, None], (_INTERPOLATION @ powers).reshape(-1, *positions.shape)


class Tilt:
    """Quadrature rules, one in each row, with their weights multiplied by exp(size g). ``values`` are those of g.

    Attributes
    ----------
    log_total, mean
        ln E exp(size g), and the tilted mean of g.
    chances, deviations
        The tilted weights, which sum to 1, and g less its mean, at the nodes.
    """

    def __init__(self, values: Array, log_weights: Array, size: Array | float) -> None:
        exponents = log_weights + size * values
        greatest = exponents.max(axis=1)
        self.chances: Array = np.exp(exponents - greatest[:, None])
        total = self.chances.sum(axis=1)
        self.chances /= total[:, None]
        self.log_total: Array = greatest + np.log(total)
        self.mean: Array = np.einsum("ij,ij->i", self.chances, values)
        self.deviations: Array = values - self.mean[:, None]

    def variance(self) -> Array:
        """The tilted variance of g."""
        return np.asarray(np.einsum("ij,ij,ij->i", self.chances, self.deviations, self.deviations))


class TiltedRule(Tilt):
    """The same for the table ``inner`` of g. The ``positions`` are the nodes, counted in its entries.

    Each row may have its own table, of which the first ``lengths`` entries count, and its own size: those two are then
    columns. ``transition`` is the matrix that takes any table like ``inner`` to its tilted means.
    """

    def __init__(
        self, inner: Array, lengths: Indices | int, positions: Array, log_weights: Array, size: Array | float
    ) -> None:
        self._shape = (len(positions), inner.shape[-1])
        self._places, self._shares = _stencils(positions, lengths)
        self._places += inner.shape[-1] * np.arange(len(positions))[:, None]
        tables = np.empty(self._shape)
        tables[:] = inner
        super().__init__(np.einsum("sij,sij->ij", tables.take(self._places), self._shares), log_weights, size)
        self._shares *= self.chances
        self.transition = self._gathered(self._shares)

    def _gathered(self, shares: Array) -> Array:
        sums = np.bincount(self._places.ravel(), shares.ravel(), self._shape[0] * self._shape[1])
        return np.asarray(sums, dtype=float).reshape(self._shape)

    @functools.cached_property
    def covariance(self) -> Array:
        """The matrix that takes a table to its tilted covariances with g."""
        self._shares *= self.deviations  # this is their last use
        return self._gathered(self._shares)


def inwards(transitions: Iterable[Array]) -> list[Array]:
    """The law of the field at each level, as weights on its table. The first transition has a single row."""
    return [law[..., 0, :] for law in itertools.accumulate(transitions, np.matmul)]
