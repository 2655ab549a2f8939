"""The letters of Parisi's ansatz with some number of steps. Replica symmetry has none.

The n replicas are divided into blocks of m1, these into blocks of m2, and so on. Two replicas that share only the first
j of these blocks have the overlap q_j. The passes write q for q0, and use the rise from each overlap to the next, which
as a symbol is known to be positive.
"""

from dataclasses import dataclass
from itertools import pairwise

import sympy as sp

from replicalc_derivations.replica.notation import q_hat
from replicalc_derivations.symbols import n, q

Symbols = tuple[sp.Symbol, ...]


@dataclass(frozen=True)
class Blocks:
    """All tuples run from the largest blocks inwards."""

    steps: int = 0

    def _numbered(self, pattern: str, first: int) -> Symbols:
        return tuple(sp.Symbol(pattern.format(k), positive=True) for k in range(first, self.steps + 1))

    @property
    def overlaps(self) -> Symbols:
        return self._numbered("q{}", 0) if self.steps else (q,)

    @property
    def conjugates(self) -> Symbols:
        return self._numbered("q{}_hat", 0) if self.steps else (q_hat,)

    @property
    def covariances(self) -> Symbols:
        """Those of a wide tree's output."""
        return self._numbered("Q{}", 0)

    @property
    def eigenvalues(self) -> Symbols:
        """Those of the overlap matrix, but for the innermost."""
        return self._numbered("lam{}", 0)[:-1]

    @property
    def rises(self) -> Symbols:
        return self._numbered("rise{}", 1)

    @property
    def conjugate_rises(self) -> Symbols:
        return self._numbered("rise{}_hat", 1)

    @property
    def sizes(self) -> Symbols:
        return self._numbered("m" if self.steps == 1 else "m{}", 1)

    @property
    def rates(self) -> Symbols:
        """The sizes over the temperature."""
        return self._numbered("c" if self.steps == 1 else "c{}", 1)

    @property
    def fields(self) -> Symbols:
        """The standard normal that the replicas of a block share."""
        return tuple(sp.Symbol(f"y{k}", real=True) for k in range(1, self.steps + 1))

    @property
    def from_within(self) -> tuple[sp.Expr, ...]:
        """The sizes of all blocks, from one replica to all."""
        return (sp.S.One, *reversed(self.sizes), n)

    def spelled(self, expr: sp.Expr, overlaps: Symbols | None = None) -> sp.Expr:
        """``expr`` in the overlaps themselves, or in others in their place."""
        names: dict[sp.Symbol, sp.Expr] = {}
        for first, rises, own in (
            (q, self.rises, overlaps or self.overlaps),
            (q_hat, self.conjugate_rises, self.conjugates),
        ):
            names |= {first: own[0]} | {
                rise: b - a for rise, (a, b) in zip(rises, pairwise(own), strict=True)
            }
        return expr.xreplace(names) if self.steps else expr
