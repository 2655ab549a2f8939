"""Replicon eigenvalues of a Hessian that has the symmetry of n blocks of r replicas.

An entry of the Hessian belongs to two pairs of replicas. The symmetry sorts these into orbits with equal
entries. Applying the Hessian to an eigenvector gives the eigenvalue as a combination of the orbits.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import product

import sympy as sp

Replica = tuple[int, int]  # (block, place in the block)
Orbit = tuple[Replica, ...]  # the two replicas of one overlap, then those of the other
Combination = dict[Orbit, sp.Expr]

# The smallest symmetric pattern whose rows all sum to zero. That is what makes a fluctuation a replicon.
_PATTERN = {(0, 1): 1, (2, 3): 1, (0, 2): -1, (1, 3): -1}


def between_blocks(r: sp.Expr) -> Combination:
    """The mode 011: the overlaps between blocks follow the pattern, alike for all replicas of a block."""
    row = ((0, 0), (1, 0))

    def places(block: int) -> list[tuple[Replica, sp.Expr]]:
        return [((block, 0), sp.S.One), ((block, 1), r - 1)] if (block, 0) in row else [((block, 0), r)]

    return _collect(
        ((*row, one, other), sign * count * other_count)
        for blocks, sign in _PATTERN.items()
        for (one, count), (other, other_count) in product(*map(places, blocks))
    )


def within_block() -> Combination:
    """The mode 122: the overlaps inside one block follow the pattern."""
    return _collect((((0, 0), (0, 1), (0, i), (0, j)), sp.S(sign)) for (i, j), sign in _PATTERN.items())


def _collect(entries: Iterable[tuple[Orbit, sp.Expr]]) -> Combination:
    totals: Combination = defaultdict(lambda: sp.S.Zero)
    for replicas, weight in entries:
        totals[orbit_of(replicas)] += weight
    return {orbit: sp.factor(totals[orbit]) for orbit in sorted(totals)}


def orbit_of(replicas: Orbit) -> Orbit:
    """The representative of the orbit that two pairs of replicas belong to."""
    pairs = replicas[:2], replicas[2:]
    return min(
        _relabelled(first[::i] + second[::j])
        for first, second in (pairs, pairs[::-1])
        for i, j in product((1, -1), repeat=2)
    )


def _relabelled(replicas: Orbit) -> Orbit:
    """The same pattern, with blocks and places numbered in order of appearance."""
    blocks = list(dict.fromkeys(block for block, _ in replicas))
    places = {block: list(dict.fromkeys(each for each in replicas if each[0] == block)) for block in blocks}
    return tuple((blocks.index(each[0]), places[each[0]].index(each)) for each in replicas)
