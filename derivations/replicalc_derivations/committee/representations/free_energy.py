"""The free energy of the volumes of internal representations: (5) and (6).

The generating function (2) is

    phi(r) = -r g(r) = (1/N) mean of ln sum_T V_T^r.

`replicas` turns the n-th power of the sum into an integral over the overlaps of n blocks of r replicas. With
replica symmetry both the weights' entropy and the factor of one pattern close, and their terms of first
order in n give phi.
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.errors import DerivationError
from replicalc.symbolic.algebra import solve_linear, with_logs_of_tails
from replicalc.symbolic.gaussian import gaussian_average
from replicalc.symbolic.nodes import Average, FieldAverage, Trace
from replicalc.symbolic.overlap_matrix import OverlapMatrix, replica_limit
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Chapter
from replicalc_derivations.committee.representations import replicas
from replicalc_derivations.committee.representations.replicas import CHECKS, SIGNED_FIELD, S_n, W_n, phi
from replicalc_derivations.model import Model
from replicalc_derivations.symbols import D, alpha, delta, gap, h, in_overlaps, n, q, r, tau, u, x, y

g, b = sp.symbols("g b", cls=sp.Function)
S, P, P_tau = sp.symbols(
    "S P P_tau", real=True
)  # the weights' entropy; the chances of an output and of a vote

# The field of the unit that a trace runs over, signed by its vote.
VOTED_FIELD = tau * sp.sqrt(q) * x
SIMULATED = "tests/simulate/test_simulations.py::test_the_gap_to_the_theory_vanishes_as_one_over_N"


@dataclass(frozen=True)
class FreeEnergy:
    """``phi = entropic + alpha E ln D``, where ``D = Tr prod_l b(tau_l h_l)`` and ``b = E_y vote_chance^r``."""

    overlaps: OverlapMatrix
    entropic: sp.Expr  # in q, delta, gap and r
    vote_chance: sp.Expr  # of one replica, in u
    argument: sp.Expr  # u, in h and y
    chapter: Chapter

    @property
    def log_vote_chance(self) -> sp.Expr:
        return with_logs_of_tails(self.vote_chance)


@cache
def derive(model: Model) -> FreeEnergy:
    """g(r) for this model.

    Raises
    ------
    DerivationError
        If its weights' entropy has no limit n -> 0.
    """
    page, overlaps = Page(in_overlaps), OverlapMatrix(own=delta, block=gap, common=q, n=n, r=r)
    block = replicas.replicated_volume(page)
    replicas.average_over_patterns(page)
    vote_chance, argument, trace = _trace(page, block, overlaps)
    entropic = _weights_entropy(page, model, overlaps)
    _free_energy(page, entropic, trace)
    return FreeEnergy(overlaps, entropic, vote_chance, argument, page.chapter("The free energy"))


def _trace(page: Page, block: Trace, overlaps: OverlapMatrix) -> tuple[sp.Expr, sp.Expr, Trace]:
    """Average one block's factor over the parts of the fields that it shares with no other block."""
    own = sp.Symbol("chi", real=True)
    page.assume(
        "Replica symmetry: at every unit, two replicas have the overlap q* if they are in one block, and q if they "
        "are not. The replicons show where this fails.",
        by=SIMULATED,
    )
    field = page.quote(
        "Fields with these covariances are sums of three independent standard normals: chi for each replica, y for "
        "each block, and x for all. Here is a field, signed by its vote. The part h is tau sqrt(q) x, and the minus "
        "signs are those of the paper.",
        SIGNED_FIELD,
        sp.sqrt(overlaps.own) * own - sp.sqrt(overlaps.block) * y - h,
        by=f"{CHECKS}::test_the_trace_is_a_chance_of_correlated_fields",
    )
    argument = page.derive(
        "The replica gives its vote if chi exceeds this threshold.", u, solve_linear, field, own
    )
    replicas_of_unit = block.factor_of(1)
    in_threshold = field.subs(h, solve_linear(argument - u, h))
    vote_chance = page.derive(
        "Average its step function over chi, for the chance of that vote. H(u) is the chance that a standard normal "
        "exceeds u.",
        P_tau,
        gaussian_average,
        replicas_of_unit.function.xreplace({SIGNED_FIELD: in_threshold}),
        own,
    )
    kernel = page.derive(
        "Each of the block's r replicas has its own chi, and so gives this factor. They share y: average over it, "
        "which is what Dy means. The result is called the unit's kernel.",
        b(h),
        _mean_of_product,
        replicas_of_unit,
        vote_chance.xreplace({u: argument}),
    )
    trace = page.derive(
        "The units are independent too. Put the kernel in place of each unit's product in the replicated volume.",
        D,
        block.xreplace,
        {replicas_of_unit: kernel.xreplace({h: VOTED_FIELD})},
    )
    page.formula(
        "trace", "The weight of one pattern", D, trace, equation=6, note="The paper calls D a calligraphic H."
    )
    return vote_chance, argument, trace


def _mean_of_product(product: sp.Product, factor: sp.Expr) -> sp.Expr:
    """The mean over y of a product, once each of its factors is ``factor``."""
    return Average(sp.product(factor, *product.limits), y)


def _weights_entropy(page: Page, model: Model, overlaps: OverlapMatrix) -> sp.Expr:
    entropy = sp.S(model.weights_entropy(overlaps))
    if entropy.has(sp.nan, sp.zoo, sp.oo, -sp.oo) or entropy.subs(n, 0).expand() != 0:
        raise DerivationError(
            f"The weights' entropy must be finite, and vanish at n = 0 replicas. This model's is {entropy}."
        )
    if sp.expand(entropy - replicas.entropy_by_conjugates(page, overlaps)) != 0:
        page.define("This model has another entropy in place of that of spherical weights.", S_n, entropy)
    return page.derive("Take the first order in n, and call its coefficient S.", S, replica_limit, entropy, n)


def _free_energy(page: Page, entropic: sp.Expr, trace: Trace) -> None:
    blocks = (sp.Symbol("a", integer=True), 1, n)
    weight = page.derive(
        "Back to one pattern. At fixed x_l each of the n blocks gives the factor D. Average their product over the "
        "x_l, and over both outputs. The paper sets the output to +1, which is the same for an odd committee.",
        W_n,
        _mean_over_fields,
        sp.Product(D, blocks),
    )
    page.assume(
        "For large N the integral over the overlaps is ruled by the point where its exponent is stationary.",
        by=SIMULATED,
    )
    free = page.derive("Take the first order in n of that exponent.", phi(r), _first_order, entropic, weight)
    page.formula(
        "free_energy",
        "The free energy of the volumes",
        g(r),
        page.derive("The paper's free energy g is -phi / r.", g(r), over_minus_r, free),
        ((D, trace),),
        equation=5,
        uses=("trace",),
        condition="q and q* make it stationary",
    )


def _mean_over_fields(product: sp.Product) -> sp.Expr:
    return FieldAverage(product.doit())


def _first_order(entropic: sp.Expr, weight: FieldAverage) -> sp.Expr:
    """That of S_n + alpha ln W_n. As W_n is 1 at n = 0, its logarithm has the same slope there."""
    return entropic + alpha * FieldAverage(replica_limit(weight.integrand, n))


def over_minus_r(expr: sp.Expr) -> sp.Expr:
    """``-expr / r``, term by term."""
    return sp.Add(*(-term / r for term in sp.Add.make_args(expr)))
