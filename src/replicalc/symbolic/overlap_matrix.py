"""Overlap matrices whose replicas sit in nested blocks, and which no permutation that keeps the blocks changes.

They form an algebra. Its basis element E_i has ones inside each block of level i and zeros elsewhere, and the
product of two is the one with the larger blocks, times the size of the smaller. All else follows from that
multiplication table, for symbolic sizes and any number of levels.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import sympy as sp


@dataclass(frozen=True)
class HierarchicalMatrix:
    """The sum of ``coefficients[i] * E_i``, where E_i has blocks of ``sizes[i]`` replicas.

    The sizes run from 1, for the identity, to the number of all replicas. As a covariance, the matrix belongs
    to a sum of independent Gaussians, one for each level, which the replicas of a block share.
    """

    coefficients: tuple[sp.Expr, ...]
    sizes: tuple[sp.Expr, ...]

    def _multiplication(self) -> sp.Matrix:
        """Multiplication by this matrix, acting on the coefficients of the basis elements."""
        table = sp.zeros(len(self.sizes))
        for i, coefficient in enumerate(self.coefficients):
            for j in range(len(self.sizes)):
                table[max(i, j), j] += coefficient * self.sizes[min(i, j)]
        return table

    def spectrum(self) -> list[tuple[sp.Expr, sp.Expr]]:
        """The eigenvalues, each with its multiplicity, from the smallest blocks to the largest."""
        # By the table, E_i over its size is a projector whose range holds that of the next. An eigenspace is
        # what lies between two of them, and its dimension is the difference of their traces.
        traces = [*(sp.S(self.sizes[-1]) / size for size in self.sizes), 0]
        table = self._multiplication()  # triangular
        return [(table[i, i], sp.factor(traces[i] - traces[i + 1])) for i in range(len(self.sizes))]

    def log_determinant(self) -> sp.Expr:
        """ln det, continued to real sizes."""
        return sp.Add(*(multiplicity * sp.log(value) for value, multiplicity in self.spectrum()))

    def __mul__(self, other: "HierarchicalMatrix") -> "HierarchicalMatrix":
        return HierarchicalMatrix(tuple(self._multiplication() * sp.Matrix(other.coefficients)), self.sizes)

    def trace(self) -> sp.Expr:
        """Each basis element has ones on its diagonal."""
        return self.sizes[-1] * sp.Add(*self.coefficients)

    def total(self) -> sp.Expr:
        """The sum of all entries: the trace of the product with the matrix of ones."""
        return (self * HierarchicalMatrix((*[0] * (len(self.sizes) - 1), 1), self.sizes)).trace()

    def entrywise(self, function: Callable[[sp.Expr], sp.Expr]) -> "HierarchicalMatrix":
        """With a function applied to each entry."""
        entries = [function(sp.Add(*self.coefficients[k:])) for k in range(len(self.sizes))]
        return HierarchicalMatrix(tuple(a - b for a, b in pairwise((*entries, 0))), self.sizes)

    def inverse(self) -> "HierarchicalMatrix":
        """The inverse, which lies in the same algebra."""
        solution = self._multiplication().lower_triangular_solve(sp.eye(len(self.sizes))[:, 0])
        return HierarchicalMatrix(tuple(map(sp.factor, solution)), self.sizes)


@dataclass(frozen=True)
class OverlapMatrix:
    """``own * I + block * I(x)J + common * J(x)J``, over n blocks of r replicas. J is a matrix of ones.

    As a covariance, it belongs to a sum of three independent Gaussians: each replica's own, one that its
    block shares, and one common to all.
    """

    own: sp.Expr
    block: sp.Expr
    common: sp.Expr
    n: sp.Expr
    r: sp.Expr

    def entry(self, row: tuple[int, int], column: tuple[int, int]) -> sp.Expr:
        """The entry between two replicas, each given as (block, place in the block)."""
        return self.own * int(row == column) + self.block * int(row[0] == column[0]) + self.common

    def hierarchy(self) -> HierarchicalMatrix:
        """The same matrix, as one of three levels."""
        return HierarchicalMatrix((self.own, self.block, self.common), (1, self.r, self.n * self.r))

    def spectrum(self) -> list[tuple[sp.Expr, sp.Expr]]:
        """The eigenvalues, each with its multiplicity."""
        return self.hierarchy().spectrum()

    def log_determinant(self) -> sp.Expr:
        """ln det, continued to real n and r."""
        return self.hierarchy().log_determinant()

    def inverse(self) -> "OverlapMatrix":
        """The inverse, which lies in the same algebra."""
        own, block, common = self.hierarchy().inverse().coefficients
        return OverlapMatrix(own, block, common, self.n, self.r)

    def given_teacher(self, overlap: sp.Expr) -> "OverlapMatrix":
        """The Schur complement of one more replica, of unit norm, that has this overlap with all the others."""
        return OverlapMatrix(self.own, self.block, self.common - overlap**2, self.n, self.r)


def replica_limit(expr: sp.Expr, n: sp.Symbol) -> sp.Expr:
    """The limit of ``expr / n`` as n -> 0, for an ``expr`` that vanishes there."""
    return expr.diff(n).subs(n, 0)
