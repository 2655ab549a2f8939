"""The third pass: sums over pairs of replicas, for matrices of nested blocks with a border for the teacher."""

from collections.abc import Mapping
from dataclasses import dataclass

import sympy as sp

from replicalc.symbolic.overlap_matrix import HierarchicalMatrix
from replicalc_derivations.replica.notation import (
    Q_0,
    Labels,
    R,
    R_hat,
    V,
    V_hat,
    a,
    b,
    conjugates,
    overlaps,
    q_hat,
)
from replicalc_derivations.symbols import n, q


@dataclass(frozen=True)
class Bordered:
    """The ``blocks`` of the replicas ``first`` to n. A replica 0 outside has a ``border`` and a ``corner``."""

    blocks: HierarchicalMatrix
    first: int = 1
    border: sp.Expr = sp.S.Zero
    corner: sp.Expr = sp.S.Zero

    def entry(self) -> sp.Expr:
        """Between two of the replicas in the blocks."""
        own, common = self.blocks.coefficients
        return own * sp.Symbol("delta_a_b") + common

    def form(self, vector: sp.IndexedBase) -> sp.Expr:
        """The sum over all a and b of the entry, times those of a vector."""
        own, common = self.blocks.coefficients
        total, squares = (sp.Sum(vector[a] ** power, (a, self.first, n)) for power in (1, 2))
        return (
            own * squares
            + common * total**2
            + 2 * self.border * vector[0] * total
            + self.corner * vector[0] ** 2
        )

    def trace_with(self, other: "Bordered") -> sp.Expr:
        """That of their product."""
        edge = 2 * self.blocks.sizes[-1] * self.border * other.border + self.corner * other.corner
        return (self.blocks * other.blocks).trace() + edge


def symmetric(labels: Labels) -> dict[sp.IndexedBase, Bordered]:
    """The overlaps and their conjugates, if no student is special."""
    if labels is Labels.BAYES:
        # The teacher's law fixes every norm, so no conjugate has to.
        sizes = (sp.S.One, n + 1)
        return {
            overlaps: Bordered(HierarchicalMatrix((V, q), sizes), 0),
            conjugates: Bordered(HierarchicalMatrix((-q_hat, q_hat), sizes), 0),
        }
    sizes, has_teacher = (sp.S.One, n), int(labels is Labels.TEACHER)
    return {
        overlaps: Bordered(HierarchicalMatrix((V, q), sizes), 1, has_teacher * R, has_teacher * Q_0),
        conjugates: Bordered(HierarchicalMatrix((-V_hat, q_hat), sizes), 1, has_teacher * R_hat),
    }


def insert(expr: sp.Expr, matrices: Mapping[sp.IndexedBase, Bordered]) -> sp.Expr:
    """``expr`` with each sum over pairs of replicas done."""

    def done(total: sp.Sum) -> sp.Expr:
        scale, product = total.function.as_independent(a, b)
        factors = sp.Mul.make_args(product)
        first, *second = (matrices[each.base] for each in factors if each.rank == 2)
        vectors = [each.base for each in factors if each.rank == 1]
        return scale * (first.form(vectors[0]) if vectors else sp.factor_terms(first.trace_with(*second)))

    return expr.replace(lambda node: isinstance(node, sp.Sum) and len(node.limits) == 2, done)
