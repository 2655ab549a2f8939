"""The capacity of spherical weights with broken symmetry, as a limit of their potential.

There the greatest overlap tends to 1, and each block size to 0 in proportion: m = c (1 - q_max).
"""

import sympy as sp

from replicalc.errors import DerivationError
from replicalc.symbolic.algebra import far_tail, solve_linear
from replicalc.symbolic.gaussian import gaussian_average
from replicalc.symbolic.nodes import Average, LogH
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Definitions
from replicalc.symbolic.regime import Regime
from replicalc_derivations.parts.constraints import Constraint, margin
from replicalc_derivations.replica.blocks import Blocks
from replicalc_derivations.replica.calculation import Calculation, Domains, ascending
from replicalc_derivations.replica.general import general
from replicalc_derivations.replica.notation import Labels, V, z
from replicalc_derivations.replica.statement import SPHERICAL, Statement
from replicalc_derivations.symbols import alpha, h, q, x, y

v = sp.Symbol("v", positive=True)  # the variance of the part of the stability that is still to be averaged
S_hat, G_hat = sp.symbols("S_hat G_hat")  # the two terms' coefficients of 1 / (1 - q_max)
LIMIT = "tests/broken/test_derivation.py::test_the_capacity_is_the_limit_of_the_potential"


def storage(steps: int, constraint: Constraint, overlap_map: Definitions = ()) -> tuple[Calculation, sp.Expr]:
    """The calculation for spherical weights with this many steps, and its potential."""
    statement = Statement(SPHERICAL, constraint=constraint.weight(y * z), regime=Regime({margin: sp.S.One}))
    own = Calculation(statement, overlap_map, steps)
    return own, own.potential("gardner_entropy", sp.Symbol("gardner_entropy"))


def capacity(page: Page, own: Calculation, slope: sp.Expr) -> tuple[sp.Expr, Domains]:
    """A load whose least value is the capacity, and its unknowns with their domains. ``slope`` is Q'(1).

    Raises `DerivationError` if that is infinite, or the constraint no margin.
    """
    blocks, rest = own.blocks, sp.Dummy(positive=True)
    greatest, rates = blocks.overlaps[-1], blocks.rates
    if slope.has(sp.zoo, sp.oo, sp.nan):
        raise DerivationError("Q'(1) is infinite, and so is the capacity with finitely many steps.")
    page.assume(
        f"At the capacity the solutions shrink to points, so {greatest} tends to 1. Each block size vanishes in "
        f"proportion, as m = c (1 - {greatest}), and the other overlaps stay below 1.",
        by=LIMIT,
    )
    near_capacity = {greatest: 1 - rest} | {m: c * rest for m, c in zip(blocks.sizes, rates, strict=True)}
    entropic = page.derive(
        f"The entropy of the weights then grows like 1/(1 - {greatest}). Keep the coefficient, and mark it with a hat.",
        S_hat,
        lambda term: _leading(own.explicit(term).subs(near_capacity), rest),
        own.weights.term,
    )
    cost = page.derive(
        f"So does ln Z_out, because its variance v is Q'(1) (1 - {greatest}). Only the far tail of H counts: a field "
        "that falls short of the margin pays for the square of the shortfall.",
        sp.Function("f_hat")(h),
        lambda kernel: shortfall_cost(kernel.value.xreplace({V: v}), slope),
        own.example.kernels[0],
    )
    shared = (blocks.covariances if own.is_wide else blocks.overlaps)[:-1]
    innermost = page.derive(
        f"In each level the factors 1 - {greatest} cancel between m and ln Z_out, so c takes the place of m. The "
        "innermost average is Gaussian on either side of the margin, and closes.",
        sp.Function("g_hat")(h),
        lambda: (sp.log(sp.Add(*sides(cost, rates[-1]))) / rates[-1]).subs(v, 1 - shared[-1]),
    )
    outer = Blocks(blocks.steps - 1)
    nest = general(Labels.RANDOM, outer).example.nested(innermost).xreplace({h: sp.sqrt(q) * x})
    names = {q: shared[0]} | dict(zip(outer.sizes, rates, strict=False))
    energetic = page.derive(
        "What is left is the nest with one level less.",
        G_hat,
        lambda: Average(outer.spelled(nest, shared).xreplace(names), x),
    )
    load = page.derive(
        "The entropy diverges downwards as soon as S_hat + alpha G_hat is negative for some choice of the unknowns. "
        "So the capacity is the least load at which that sum vanishes.",
        alpha,
        lambda: solve_linear(S_hat + alpha * G_hat, alpha).subs({S_hat: entropic, G_hat: energetic}),
    )
    return load, ascending(blocks.overlaps[:-1], sp.S.Zero, sp.S.One) | ascending(rates, sp.S.Zero, sp.oo)


def shortfall_cost(log_chance: sp.Expr, slope: sp.Expr) -> sp.Expr:
    """The limit of (1 - q_max) ln Z_out, in h."""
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
