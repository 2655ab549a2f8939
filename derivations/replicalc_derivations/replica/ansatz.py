"""The third pass: sums over pairs of replicas, for matrices of nested blocks with a border for the teacher."""

from collections.abc import Mapping
from dataclasses import dataclass

import sympy as sp

from replicalc.symbolic.overlap_matrix import HierarchicalMatrix
from replicalc_derivations.replica.blocks import Blocks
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
    xi,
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
        own, *rises, common = self.blocks.coefficients
        within = (
            rise * sp.IndexedBase("I")[size] for rise, size in zip(rises, self.blocks.sizes[1:], strict=False)
        )
        return own * sp.Symbol("delta_a_b") + sp.Add(*within) + common

    def form(self, vector: sp.IndexedBase) -> sp.Expr:
        """The sum over all a and b of the entry, times those of a vector."""
        own, *rises, common = self.blocks.coefficients
        within = (
            rise * sp.Sum(sp.Sum(vector[a], (a, size * (b - 1) + 1, size * b)) ** 2, (b, 1, n / size))
            for rise, size in zip(rises, self.blocks.sizes[1:], strict=False)
        )
        total, squares = (sp.Sum(vector[a] ** power, (a, self.first, n)) for power in (1, 2))
        return (
            own * squares
            + sp.Add(*within)
            + common * total**2
            + 2 * self.border * vector[0] * total
            + self.corner * vector[0] ** 2
        )

    def trace_with(self, other: "Bordered") -> sp.Expr:
        """That of their product."""
        edge = 2 * self.blocks.sizes[-1] * self.border * other.border + self.corner * other.corner
        return (self.blocks * other.blocks).trace() + edge


def matrices_of(labels: Labels, blocks: Blocks) -> dict[sp.IndexedBase, Bordered]:
    """The overlaps and their conjugates, if no student is special within its block."""
    if labels is Labels.BAYES:
        # The teacher's law fixes every norm, so no conjugate has to.
        sizes = (sp.S.One, n + 1)
        return {
            overlaps: Bordered(HierarchicalMatrix((V, q), sizes), 0),
            conjugates: Bordered(HierarchicalMatrix((-q_hat, q_hat), sizes), 0),
        }
    sizes, has_teacher = blocks.from_within, int(labels is Labels.TEACHER)
    own = HierarchicalMatrix((V, *reversed(blocks.rises), q), sizes)
    conjugate = HierarchicalMatrix((-V_hat, *reversed(blocks.conjugate_rises), q_hat), sizes)
    return {
        overlaps: Bordered(own, 1, has_teacher * R, has_teacher * Q_0),
        conjugates: Bordered(conjugate, 1, has_teacher * R_hat),
    }


def insert(expr: sp.Expr, matrices: Mapping[sp.IndexedBase, Bordered]) -> sp.Expr:
    """``expr`` with each sum over pairs of replicas done."""

    def done(total: sp.Sum) -> sp.Expr:
        scale, product = total.function.as_independent(a, b)
        if product.func == xi:
            return scale * matrices[overlaps].blocks.entrywise(xi).total()
        factors = sp.Mul.make_args(product)
        first, *second = (matrices[each.base] for each in factors if each.rank == 2)
        vectors = [each.base for each in factors if each.rank == 1]
        if vectors:
            return scale * first.form(vectors[0])
        trace = scale * sp.factor_terms(first.trace_with(*second))
        # With blocks it is long, and a line can break only between terms.
        return sp.expand_mul(trace, deep=False) if first.blocks.sizes[2:] else trace

    borders = {
        each: n * matrices[overlaps].border for each in expr.atoms(sp.Sum) if each.function == overlaps[0, a]
    }
    return expr.xreplace(borders).replace(
        lambda node: isinstance(node, sp.Sum) and len(node.limits) == 2, done
    )
