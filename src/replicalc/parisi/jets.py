"""Numbers with their gradient and Hessian in some variables, each as one row. Sums and multiples need nothing more."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from replicalc.averages.chain.levels import Array


class Piece(NamedTuple):
    """A generated routine of these ``arguments``: a value, its gradient, and the upper triangle of its Hessian."""

    routine: Callable[..., Any]
    arguments: tuple[str, ...]


class Jets:
    """Around a ``place``. The ``variables`` are its coordinates, and ``one`` is that constant."""

    def __init__(self, place: Array) -> None:
        self._count = count = len(place)
        self.variables, self.one = np.zeros((count, 1 + count + count**2)), np.eye(1, 1 + count + count**2)
        self.variables[:, 0], self.variables[:, 1 : count + 1] = place, np.eye(count)

    def parts(self, jet: Array) -> tuple[float, Array, Array]:
        """The value, the gradient and the Hessian of a single one."""
        return (
            float(jet[0, 0]),
            jet[0, 1 : self._count + 1],
            jet[0, self._count + 1 :].reshape(self._count, -1),
        )

    def composed(self, value: Any, gradient: Array, hessian: Array, arguments: Array) -> Array:
        """Functions with these derivatives in their arguments. The first axis of each array counts the functions."""
        result, slopes = (gradient[:, None] @ arguments)[:, 0], arguments[:, :, 1 : self._count + 1]
        result[:, 0] = value
        result[:, self._count + 1 :] += (slopes.transpose(0, 2, 1) @ hessian @ slopes).reshape(
            len(result), -1
        )
        return np.asarray(result)

    def through(self, jet: Array, value: Array, slope: Array, curvature: Array) -> Array:
        """A function of one argument."""
        return self.composed(value, slope[:, None], curvature[:, None, None], jet[:, None])

    def exp(self, jet: Array) -> Array:
        value = np.exp(jet[:, 0])
        return self.through(jet, value, value, value)

    def tanh(self, jet: Array) -> Array:
        value, slope = np.tanh(jet[:, 0]), np.cosh(jet[:, 0]) ** -2.0
        return self.through(jet, value, slope, -2 * value * slope)

    def root(self, jet: Array) -> Array:
        value = np.sqrt(jet[:, 0])
        return self.through(jet, value, 0.5 / value, -0.25 / value**3)

    def product(self, first: Array, second: Array) -> Array:
        pair = np.stack(np.broadcast_arrays(first, second), axis=1)
        return self.composed(pair[:, 0, 0] * pair[:, 1, 0], pair[:, ::-1, 0], 1 - np.eye(2), pair)

    def piece(self, piece: Piece, given: tuple[float, ...], **known: Array) -> Array:
        """At those of the ``known`` that are its arguments."""
        if not piece.arguments:
            return np.asarray(piece.routine(*given)[0] * self.one)
        arguments = np.stack(np.broadcast_arrays(*(known[each] for each in piece.arguments)), axis=1)
        count, values = len(piece.arguments), arguments[:, :, 0].T
        results = np.array(np.broadcast_arrays(values[0], *piece.routine(*values, *given))[1:]).T
        hessian, (rows, columns) = np.empty((len(results), count, count)), np.triu_indices(count)
        hessian[:, rows, columns] = hessian[:, columns, rows] = results[:, count + 1 :]
        return self.composed(results[:, 0], results[:, 1 : count + 1], hessian, arguments)
