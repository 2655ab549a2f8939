"""Weights whose measure is one normal law, with blocks: every level of their nest closes, and so do the conjugates.

Both matrices are diagonal in the same basis, so their eigenvalues are the unknowns in which the equations part.
"""

from itertools import pairwise

import sympy as sp

from replicalc.symbolic.nodes import Average
from replicalc.symbolic.overlap_matrix import HierarchicalMatrix
from replicalc.symbolic.partition import Gaussian
from replicalc.symbolic.stretches import Stretch, taylor
from replicalc_derivations.replica.blocks import Blocks, Symbols
from replicalc_derivations.replica.general import Side
from replicalc_derivations.replica.limits import outermost_log
from replicalc_derivations.replica.notation import Q_0, B, R, V, chi, shared
from replicalc_derivations.symbols import q

Substitution = dict[sp.Symbol, sp.Expr]


def _own(blocks: Blocks, is_cold: bool) -> tuple[sp.Symbol, Symbols]:
    return (chi, blocks.rates) if is_cold else (V, blocks.sizes)


def eigenvalues(blocks: Blocks, is_cold: bool) -> list[tuple[sp.Symbol, sp.Expr]]:
    """Each in the one inside it, from within. At T = 0 they are in units of T."""
    (own, sizes), found = _own(blocks, is_cold), []
    for name, rise, size in reversed(list(zip(blocks.eigenvalues, blocks.rises, sizes, strict=True))):
        found.append((name, HierarchicalMatrix((own, rise), (1, size)).spectrum()[1][0]))
        own = name
    return found


def stiffnesses(blocks: Blocks) -> Symbols:
    """The eigenvalues of the precision that the conjugates and the measure give the replicas, but for the innermost."""
    return tuple(sp.Symbol(f"kappa{k}_hat", positive=True) for k in range(blocks.steps))


def in_stiffnesses(blocks: Blocks, is_cold: bool, innermost: sp.Symbol) -> Substitution:
    """The rises of the conjugates."""
    pairs, sizes = pairwise((*stiffnesses(blocks), innermost)), _own(blocks, is_cold)[1]
    return {rise: (b - a) / m for rise, m, (a, b) in zip(blocks.conjugate_rises, sizes, pairs, strict=True)}


def in_eigenvalues(blocks: Blocks, is_cold: bool) -> Substitution:
    """The rises of the overlaps."""
    own, sizes = _own(blocks, is_cold)
    pairs = pairwise((*blocks.eigenvalues, own))
    return {rise: (a - b) / m for rise, m, (a, b) in zip(blocks.rises, sizes, pairs, strict=True)}


def closed(side: Side, nest: sp.Expr, rises: Substitution) -> sp.Expr:
    """A nest over a quadratic in B, as a quadratic again."""
    if not nest.has(Average):
        return nest
    outermost = next(
        each for each in sp.preorder_traversal(nest) if each.func == sp.log and each.has(Average)
    )
    (average,) = outermost_log(outermost).args
    y, exponent = average.variable, sp.expand_log(sp.log(average.integrand), force=True)
    value, slope, bend = taylor(closed(side, exponent.xreplace({y: 0}), rises), B)
    field = B + side.call.args[0].diff(y) * y
    varying = sp.factor(slope) * field + sp.factor(bend) * field**2 / 2
    weight, peak, *_ = Gaussian(y, B, varying - y**2 / 2, sp.S.One).on(Stretch(-sp.oo, sp.oo, sp.S.One))
    logarithm = sp.expand_log(sp.log(sp.factor((weight**2).xreplace(rises)))) / 2
    return nest.xreplace({outermost: value + logarithm + sp.factor(peak.xreplace(rises))})


def eliminated(
    term: sp.Expr, conjugates: Substitution, blocks: Blocks, is_cold: bool, norm: sp.Expr
) -> sp.Expr:
    """The term at its stationary conjugates, with the logarithms of one level as that of a ratio."""
    marks = {each: sp.Dummy() for each in term.atoms(sp.log)}
    logs = {
        mark: sp.expand_log(sp.log(sp.factor(each.args[0].xreplace(conjugates))))
        for each, mark in marks.items()
    }
    parts = sp.Add.make_args(sp.expand(term.xreplace(marks).xreplace(conjugates)))
    lowest, sizes = blocks.eigenvalues[0], _own(blocks, is_cold)[1]
    common = sp.Add(*(each for each in parts if sp.denom(each).has(lowest)))
    total = sp.factor_terms(sp.expand(common.xreplace({q: shared + R**2 / Q_0})) if term.has(R) else common)
    rest = sp.Add(*parts) - common
    plain = rest.xreplace(dict.fromkeys(logs, 0))
    for name, meaning in reversed(eigenvalues(blocks, is_cold)):  # the terms that are linear in the overlaps
        divided = sp.Add(*(each for each in sp.Add.make_args(plain) if sp.denom(each).has(*sizes)))
        plain = sp.expand(plain - divided + divided.xreplace({name: meaning}))
    plain = sp.expand(plain.xreplace({q: norm - sp.Add(*blocks.rises) - (0 if is_cold else V)}))
    logarithms = sp.expand((rest - rest.xreplace(dict.fromkeys(logs, 0))).xreplace(logs), log=False)
    by_size = sp.collect(logarithms, [1 / each for each in sizes], evaluate=False)
    ratios = (key * (part if key == 1 else sp.logcombine(2 * part) / 2) for key, part in by_size.items())
    return total + plain + sp.Add(*ratios)
