"""Matrices over n blocks of r replicas that no permutation of blocks, or within a block, changes.

They form an algebra with three basis elements: the identity I, the matrix I(x)J with ones inside each
block, and J(x)J with ones everywhere. All else follows from their multiplication table, for symbolic n and r.
"""

from dataclasses import dataclass

import sympy as sp


@dataclass(frozen=True)
class OverlapMatrix:
    """``own * I + block * I(x)J + common * J(x)J``.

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

    def _multiplication(self) -> sp.Matrix:
        """Multiplication by this matrix, acting on the coefficients of the three basis elements."""
        ones_in_a_row = (1, self.r, self.n * self.r)
        table = sp.zeros(3)
        for i, coefficient in enumerate((self.own, self.block, self.common)):
            for j in range(3):
                table[max(i, j), j] += coefficient * ones_in_a_row[min(i, j)]
        return table

    def spectrum(self) -> list[tuple[sp.Expr, sp.Expr]]:
        """The eigenvalues, each with its multiplicity."""
        own, block, common = sp.symbols("a b c", cls=sp.Dummy)
        generic = OverlapMatrix(own, block, common, self.n, self.r)._multiplication()
        spectrum = []
        for index in range(3):  # the table is triangular
            projector = sp.Matrix([1, 0, 0])
            for other in {0, 1, 2} - {index}:
                shifted = generic - generic[other, other] * sp.eye(3)
                projector = shifted * projector / shifted[index, index]
            # A multiplicity is the trace of a projector, and every basis element has the trace n r.
            spectrum.append(
                (self._multiplication()[index, index], sp.factor(self.n * self.r * sum(projector)))
            )
        return spectrum

    def log_determinant(self) -> sp.Expr:
        """ln det, continued to real n and r."""
        return sp.Add(*(multiplicity * sp.log(value) for value, multiplicity in self.spectrum()))

    def inverse(self) -> "OverlapMatrix":
        """The inverse, which lies in the same algebra."""
        own, block, common = self._multiplication().lower_triangular_solve(sp.Matrix([1, 0, 0]))
        return OverlapMatrix(sp.factor(own), sp.factor(block), sp.factor(common), self.n, self.r)

    def given_teacher(self, overlap: sp.Expr) -> "OverlapMatrix":
        """The Schur complement of one more replica, of unit norm, that has this overlap with all the others."""
        return OverlapMatrix(self.own, self.block, self.common - overlap**2, self.n, self.r)


def replica_limit(expr: sp.Expr, n: sp.Symbol) -> sp.Expr:
    """The limit of ``expr / n`` as n -> 0, for an ``expr`` that vanishes there."""
    return expr.diff(n).subs(n, 0)
