"""Parisi's ansatz with any number of steps, for spherical weights and one Gaussian output field.

The n replicas are divided into blocks of m1, these into blocks of m2, and so on. Two replicas that share only
the first j of these blocks have the overlap q_j. After n -> 0 the sizes lie between 0 and 1 in reverse order,
and the entropy is the least value of the potential over all overlaps and sizes.

At the capacity the greatest overlap tends to 1, and each size to 0 in proportion: m = c (1 - q_max).
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import sympy as sp

from replicalc.errors import DerivationError
from replicalc.symbolic.algebra import far_tail, solve_linear, with_logs_of_tails
from replicalc.symbolic.gaussian import gaussian_average
from replicalc.symbolic.nodes import Average, LogH
from replicalc.symbolic.overlap_matrix import HierarchicalMatrix, replica_limit
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Definitions, unabbreviated
from replicalc_derivations.parts.constraints import Constraint
from replicalc_derivations.symbols import alpha, h, n, x, y

OverlapMap = Callable[[sp.Expr], sp.Expr]
Domains = dict[sp.Symbol, tuple[sp.Expr, sp.Expr]]

v = sp.Symbol("v", positive=True)  # the variance of the part of the stability that is still to be averaged
S, G = sp.symbols("S G")
S_hat, G_hat = sp.symbols("S_hat G_hat")  # their coefficients of 1 / (1 - q_max)
CHECKS = "tests/broken/test_derivation.py"
_LEAST = f"{CHECKS}::test_the_least_load_is_the_published_capacity"


def overlaps_of(steps: int) -> tuple[sp.Symbol, ...]:
    """q0, q1, ..., in ascending order."""
    return sp.symbols(f"q0:{steps + 1}", positive=True)


def sizes_of(steps: int, letter: str = "m") -> tuple[sp.Symbol, ...]:
    """m with one step, and otherwise m1, m2, ..., in ascending order."""
    names = [letter] if steps == 1 else [f"{letter}{level}" for level in range(1, steps + 1)]
    return tuple(sp.Symbol(name, positive=True) for name in names)


def potential(
    page: Page, steps: int, constraint: Constraint, overlap_map: OverlapMap, load: sp.Expr
) -> tuple[sp.Expr, Domains]:
    """ln(V) / N with this many steps, and its unknowns with their domains. The entropy is its least value."""
    overlaps, sizes = overlaps_of(steps), sizes_of(steps)
    entropic = unabbreviated(*entropic_term(page, steps))
    shared = [overlap_map(each) for each in overlaps]
    page.assume(
        "A pattern's stability is the output's field, signed by the label. For large N it is Gaussian, and two "
        "replicas with the overlap q have the covariance Q(q), which is q for a perceptron. So a stability is a sum of "
        "independent parts: one that all replicas share, one for each block that the replica is in, and one of its "
        "own. Call the sum of the shared parts h. The replica's own part has the variance v.",
        v,
        1 - shared[-1],
        by=_LEAST,
    )
    chance = constraint.chance(page, h, v)
    innermost = page.derive(
        "Take the logarithm, as a function of h.",
        _level(steps),
        lambda: with_logs_of_tails(chance).subs(v, 1 - shared[-1]),
    )
    energetic = _energetic_term(page, innermost, shared, sizes)
    total = page.derive(
        "Add the entropy of the weights, and G for each of the alpha patterns a weight.",
        sp.Symbol("gardner_entropy"),
        lambda: entropic + load * energetic,
    )
    page.assume(
        "With fewer than one replica the number of overlaps is negative, which turns the usual maximum into a "
        "minimum: the entropy is the least value over the overlaps and the sizes, both in ascending order.",
        by=_LEAST,
    )
    return total, _ascending(overlaps, sp.S.One) | _ascending(sizes, sp.S.One)


def capacity(
    page: Page, steps: int, constraint: Constraint, overlap_map: OverlapMap, slope: sp.Expr | None = None
) -> tuple[sp.Expr, Domains]:
    """A load whose least value is the capacity with this many steps, and its unknowns with their domains.

    It continues from `potential`, whose steps it does not repeat. ``slope`` is Q'(1), if differentiating
    ``overlap_map`` does not give it. Raises `DerivationError` if that is infinite, or the constraint no margin.
    """
    overlaps, sizes, rates = overlaps_of(steps), sizes_of(steps), sizes_of(steps, "c")
    greatest, rest = overlaps[-1], sp.Dummy(positive=True)
    slope = overlap_map(greatest).diff(greatest).subs(greatest, 1) if slope is None else sp.S(slope)
    if slope.has(sp.zoo, sp.oo, sp.nan):
        raise DerivationError("Q'(1) is infinite, and so is the capacity with finitely many steps.")
    page.assume(
        f"At the capacity the solutions shrink to points, so {greatest} tends to 1. Each block size vanishes in "
        f"proportion, as m = c (1 - {greatest}), and the other overlaps stay below 1.",
        by=f"{CHECKS}::test_the_capacity_is_the_limit_of_the_potential",
    )
    near_capacity = {greatest: 1 - rest} | {m: c * rest for m, c in zip(sizes, rates, strict=True)}
    entropic = page.derive(
        f"The entropy of the weights then grows like 1/(1 - {greatest}). Keep the coefficient, and mark it with a hat.",
        S_hat,
        lambda term: _leading(unabbreviated(*term).subs(near_capacity), rest),
        entropic_term(Page(), steps),
    )
    cost = page.derive(
        f"So does the logarithm of P, because its variance v is Q'(1) (1 - {greatest}). Only the far tail of H "
        "counts: a field that falls short of the margin pays for the square of the shortfall.",
        _level(steps, "_hat"),
        shortfall_cost,
        constraint.chance(Page(), h, v),
        slope,
    )
    shared = [overlap_map(each) for each in overlaps[:-1]]
    if steps:
        innermost = page.derive(
            f"In each level the factors 1 - {greatest} cancel between m and f, so c takes the place of m. The "
            "innermost average is Gaussian on either side of the margin, and closes.",
            _level(steps - 1, "_hat"),
            lambda: (sp.log(sp.Add(*sides(cost, rates[-1]))) / rates[-1]).subs(v, 1 - shared[-1]),
        )
        energetic = _energetic_term(page, innermost, shared, rates[:-1], "_hat")
    else:
        energetic = page.derive("Average over the field.", G_hat, gaussian_average, cost.subs(h, x), x)
    load = page.derive(
        "The entropy diverges downwards as soon as S_hat + alpha G_hat is negative for some choice of the unknowns. "
        "So the capacity is the least load at which that sum vanishes.",
        alpha,
        lambda: solve_linear(S_hat + alpha * G_hat, alpha).subs({S_hat: entropic, G_hat: energetic}),
    )
    return load, _ascending(overlaps[:-1], sp.S.One) | _ascending(rates, sp.oo)


def entropic_term(page: Page, steps: int) -> tuple[sp.Expr, Definitions]:
    """The entropy of the weights in the eigenvalues lam0, lam1, ... of the overlap matrix, and those."""
    overlaps, sizes = overlaps_of(steps), sizes_of(steps)
    blocks = ", these into blocks of ".join(map(str, sizes))
    page.assume(
        "V is the volume of the N weights that store alpha N random patterns. The mean of ln V is the slope at n = 0 "
        "of the mean of V^n, the volume of n replicas of the weights. "
        + (f"Parisi's ansatz divides the replicas into blocks of {blocks}. " if steps else "")
        + "Two replicas that share no block have the overlap q0"
        + "".join(
            f"; if their smallest common block has the size {m}, it is {q}"
            for m, q in zip(sizes, overlaps[1:], strict=True)
        )
        + ".",
        by=_LEAST,
    )
    rises = [high - low for low, high in pairwise((0, *overlaps, 1))]
    matrix = HierarchicalMatrix(tuple(reversed(rises)), (1, *reversed(sizes), n))
    page.define(
        "Let E_k have ones inside the blocks of k replicas. Then the overlap matrix is",
        sp.Symbol("Q"),
        sp.Add(
            *(
                rise * sp.IndexedBase("E")[size]
                for rise, size in zip(matrix.coefficients, matrix.sizes, strict=True)
            )
        ),
    )
    *inner, (top, once) = matrix.spectrum()
    names = sp.symbols(f"lam0:{steps + 1}", positive=True)[::-1]
    where: list[tuple[sp.Expr, sp.Expr]] = []
    for level, (name, (_, multiplicity)) in enumerate(zip(names, inner, strict=True)):
        times = sp.expand(multiplicity)
        text = f"The overlap matrix has this eigenvalue {times} times."
        if not where:
            text = f"The products of the E_k give its eigenvalues. This one occurs {times} times."
        where.append((name, page.derive(text, name, lambda k: matrix.spectrum()[k][0], level)))
    spectrum = [(name, multiplicity) for name, (_, multiplicity) in zip(names, inner, strict=True)]
    spectrum.append((names[-1] + sp.expand(top - where[-1][1]), once))
    log_volume = page.quote(
        "Weight vectors with given overlaps fill a volume whose logarithm, per weight, is half the ln det of the "
        "overlap matrix. Its last eigenvalue belongs to the sum of all replicas.",
        sp.Symbol("S_n"),
        sp.Add(*(multiplicity * sp.log(value) / 2 for value, multiplicity in spectrum)),
        by=f"{CHECKS}::test_determinant_of_explicit_matrices",
    )
    entropic = page.derive(
        "Take the first order in n.", S, lambda: _by_level(replica_limit(log_volume, n), sizes)
    )
    return entropic, tuple(where)


def level_step(inner: sp.Expr, size: sp.Expr, variance: sp.Expr, part: sp.Symbol) -> sp.Expr:
    """From the logarithm of one replica's weight to that of a block, per replica, whose members share ``part``."""
    return sp.log(Average(sp.exp(size * inner.subs(h, h + sp.sqrt(variance) * part)), part)) / size


def shortfall_cost(chance: sp.Expr, slope: sp.Expr) -> sp.Expr:
    """The limit of (1 - q_max) ln P, in h."""
    log_chance = with_logs_of_tails(chance)
    if not isinstance(log_chance, LogH):
        raise DerivationError(
            "The limit at the capacity is derived for a margin, and for no other constraint."
        )
    shortfall = sp.expand(log_chance.args[0] * sp.sqrt(v))
    return sp.factor(v * far_tail(log_chance)) / slope * sp.Heaviside(shortfall)


def sides(cost: sp.Expr, rate: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """The mean of exp(rate * cost) over a part of variance v, from above the margin and from below it."""
    moved = cost.subs(h, h + sp.sqrt(v) * y)
    (step,) = moved.atoms(sp.Heaviside)
    above = sp.Heaviside(-step.args[0]) * sp.exp(rate * moved.subs(step, 0))
    below = step * sp.exp(rate * moved.subs(step, 1))
    return gaussian_average(above, y), gaussian_average(below, y)


def _energetic_term(
    page: Page, inner: sp.Expr, shared: Sequence[sp.Expr], sizes: Sequence[sp.Expr], accent: str = ""
) -> sp.Expr:
    """Average outwards from ``inner``, the function of h at the last of the covariances ``shared``."""
    for level in range(len(sizes), 0, -1):
        size, part = sizes[level - 1], sp.Symbol(f"y{level}", real=True)
        variance = shared[level] - shared[level - 1]
        page.derive(
            f"The replicas of a block share the part {part} of their field. Given that part they are independent, "
            f"so their weights multiply. Average over it, and take the logarithm per replica, with the size {size}.",
            _level(level - 1, accent),
            level_step,
            _level(level, accent),
            size,
            variance,
            part,
        )
        inner = level_step(inner, size, variance, part)
    field = sp.sqrt(shared[0]) * x
    outermost = _level(0, accent).subs(h, field)
    per_replica = page.derive(
        "All n replicas share the part x. To first order in n, a pattern contributes the plain mean over it.",
        G_hat if accent else G,
        lambda: Average(replica_limit(sp.exp(n * outermost), n), x),
    )
    return per_replica.xreplace({outermost: inner.subs(h, field)})


def _level(level: int, accent: str = "") -> sp.Expr:
    return sp.Function(f"f{level}{accent}")(h)


def _by_level(entropic: sp.Expr, sizes: Sequence[sp.Symbol]) -> sp.Expr:
    """The terms with one block size gathered into the logarithm of a ratio."""
    parts = sp.collect(sp.expand(entropic), [1 / size for size in sizes], evaluate=False)
    return sp.Add(*(key * (part if key == 1 else sp.logcombine(2 * part) / 2) for key, part in parts.items()))


def _leading(expr: sp.Expr, small: sp.Symbol) -> sp.Expr:
    """The limit of ``small * expr``, for a sum of rational functions and their logarithms."""

    def limit(rational: sp.Expr) -> sp.Expr:
        return sp.factor_terms(sp.together(rational).replace(lambda e: e.is_Add, sp.factor_terms)).subs(
            small, 0
        )

    total = sp.S.Zero
    for term in sp.Add.make_args(expr):
        rational, logarithm = term.as_independent(sp.log, as_Add=False)
        if (coefficient := limit(small * rational)) != 0:  # a power beats a logarithm
            total += coefficient * logarithm.replace(sp.log, lambda ratio: sp.log(limit(ratio)))
    return total


def _ascending(symbols: Sequence[sp.Symbol], top: sp.Expr) -> Domains:
    return {symbol: (below, top) for below, symbol in pairwise((sp.S.Zero, *symbols))}
