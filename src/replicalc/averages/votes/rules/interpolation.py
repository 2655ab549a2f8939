"""Moving the weights of many points onto a few nodes, in one field or two, without changing smooth averages."""

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import NDArray
from scipy import sparse

from replicalc.averages.votes.interface import Array
from replicalc.averages.votes.logits import TINY

_STENCIL = np.arange(-3, 5)
_LAGRANGE = np.array(
    [
        polynomial.polyfromroots(others) / np.prod(node - others)
        for node in _STENCIL
        for others in [_STENCIL[node != _STENCIL]]
    ]
)
_EVEN_FIELDS = 6.0  # the nodes are evenly spaced up to this field, and geometrically beyond


def compress(field: Array, weights: Array, resolution: int) -> tuple[Array, Array]:
    """Nodes and weights that average smooth functions of ``field`` as the given ones do.

    Each point hands its weight to its eight nearest nodes by Lagrange interpolation. ``resolution`` is the
    number of nodes for a factor e in a large field.
    """
    if field.size <= 8 * resolution:
        return field, weights
    scale = min(_EVEN_FIELDS, max(float(np.abs(field).max()), TINY))
    position = np.arcsinh(field / scale) * resolution
    floor = np.floor(position)
    first = int(floor.min())
    cell, fraction = floor.astype(np.intp) - first, position - floor
    moments, term = [], weights.copy()
    for _ in _STENCIL:
        moments.append(np.bincount(cell, term))
        term *= fraction
    cells = len(moments[0])
    gathered = np.zeros(cells + len(_STENCIL) - 1)
    for offset, share in enumerate(_LAGRANGE @ moments):
        gathered[offset : offset + cells] += share
    used = np.flatnonzero(gathered)
    return scale * np.sinh((used + first + _STENCIL[0]) / resolution), gathered[used]


class Plane:
    """The same in two fields from 0 to ``largest``, for points that come in batches."""

    def __init__(self, resolution: float, largest: float) -> None:
        self._resolution, self._largest = resolution, largest
        self._scale = min(_EVEN_FIELDS, largest)
        self._gathered = np.zeros((0, 0))

    @property
    def size(self) -> int:
        """The number of nodes so far."""
        return self._gathered.size

    def _shares(self, field: Array) -> tuple[NDArray[np.int32], Array]:
        """The first of each point's nodes, and the shares of them all."""
        position = np.arcsinh(np.clip(field, 0.0, self._largest) / self._scale) * self._resolution
        cell = position.astype(np.int32)
        powers = np.ones((len(_STENCIL), len(field)))
        powers[1] = position - cell
        for degree in range(2, len(_STENCIL)):
            np.multiply(powers[degree - 1], powers[1], out=powers[degree])
        return cell, powers.T @ _LAGRANGE.T

    def add(self, first: Array, second: Array, weights: Array) -> None:
        """Hand each point's weight to the square of nodes around it."""
        (row, row_shares), (column, column_shares) = self._shares(first), self._shares(second)
        width = len(_STENCIL)
        rows, columns = int(row.max()) + width, int(column.max()) + 1
        # One sparse product does the sum over the points for a whole row of each square.
        places = (row * columns + column)[:, None] + columns * np.arange(width, dtype=np.int32)
        starts = np.arange(0, places.size + 1, width, dtype=np.int32)
        row_shares *= weights[:, None]
        scatter = sparse.csc_array((row_shares.ravel(), places.ravel(), starts), (rows * columns, len(row)))
        sums = (scatter @ column_shares).reshape(rows, columns, width)
        missing = np.maximum(np.subtract((rows, columns + width - 1), self._gathered.shape), 0)
        if missing.any():
            self._gathered = np.pad(self._gathered, [(0, each) for each in missing])
        for offset in range(width):
            self._gathered[:rows, offset : offset + columns] += sums[:, :, offset]

    def nodes(self) -> tuple[Array, Array, Array]:
        """The two fields and the weight of each node in use. Some lie just below 0."""
        used = np.nonzero(self._gathered)
        first, second = self._scale * np.sinh((np.array(used) + _STENCIL[0]) / self._resolution)
        return first, second, self._gathered[used]
