"""The replicons at large K: the growth of the mode 011 with the load, (45), and the mode 122 at r = 1."""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.symbolic import finite_parts
from replicalc.symbolic.algebra import require_zero
from replicalc.symbolic.boundary_layer import FinitePart
from replicalc.symbolic.expansion import expand
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Chapter
from replicalc_derivations import large_load
from replicalc_derivations.committee.asymptotics import large_k, many_units
from replicalc_derivations.committee.asymptotics.many_units import at_large_K, unit_mean
from replicalc_derivations.committee.laws import across_layer, at_root, new_page, series, through
from replicalc_derivations.committee.representations import count, stability
from replicalc_derivations.committee.representations.dominant import at_one_replica
from replicalc_derivations.committee.representations.stability import replicon
from replicalc_derivations.large_load import REGIME
from replicalc_derivations.model import Model
from replicalc_derivations.one_field import wide
from replicalc_derivations.symbols import K, Q2_curvature, Q2_slope, X, alpha, delta, eps, lam, mu, r, u

CHECKS = "tests/asymptotics/test_replicon_laws.py"


@dataclass(frozen=True)
class RepliconLaws:
    """K^2 Delta of the mode 011 at large load, and of the mode 122 at r = 1 and any load."""

    replicon_011: sp.Expr
    replicon_122: sp.Expr
    chapter: Chapter


@cache
def derive(model: Model) -> RepliconLaws:
    """Put the asymptotic saddle points into the replicons."""
    page = new_page()
    growth, level = _mode_011(page, model), _mode_122(page, model)
    return RepliconLaws(growth, level, page.chapter("The replicons at large K"))


def _mode_011(page: Page, model: Model) -> sp.Expr:
    limit, overlap_map, loaded = (
        count.derive(model),
        large_k.derive(model).overlap_map,
        large_load.derive(model),
    )
    stiffness = expand(limit.stiffness.subs(X, limit.X), 1 / mu).as_expr()
    require_zero(stiffness - at_one_replica(r / lam), "the stiffness tends to that of r = 1")
    page.assume(
        "The mode depends on r through the kernel and through r / lam. At large K, mu is large, and both are then the "
        "same as r -> 0 as they are at r = 1. So is the mode.",
        by=f"{CHECKS}::test_mode_011_is_the_same_in_both_limits",
    )
    slopes = {Q2_slope: overlap_map.derivative(1), Q2_curvature: overlap_map.derivative(2)}
    general, scaled = wide.derive(model).replicon_011, K**2 * sp.Symbol("Delta_011")

    def mode() -> sp.Expr:
        return through(overlap_map, general.xreplace(slopes))

    text = "Expand the mode at q = 1. The averages come from the Gaussian tail of H."
    page.derive(text, scaled, lambda: series(mode(), eps))
    growth = page.derive("Put q in.", scaled, lambda: at_root(loaded.saddle, mode()))
    page.derive(
        "At the load alpha_R where N_R vanishes, the leading term has grown to this.",
        scaled,
        growth.expr.subs,
        alpha,
        loaded.count_capacity.leading,
    )
    growth.publish(
        page,
        "replicon_011_large_load",
        "The mode 011 at large K and large load. Positive is unstable",
        scaled,
        equation=45,
        uses=("wide_replicon_011", "storage_q", "storage_mu"),
        condition=f"{REGIME}, as r -> 0 and at r = 1",
        note="The paper prints Delta = sqrt(2) / (pi^3 K), and concludes that the mode becomes marginal. Delta does "
        "vanish at large K, but only through its normalisation: K^2 Delta measures stability, and it grows.",
    )
    return growth.expr


def _mode_122(page: Page, model: Model) -> sp.Expr:
    """Its average has the layer of Gamma, and integration by parts relates the two integrals."""
    units, mode = many_units.derive(model), stability.derive(model).mode_122
    scale, observable = at_one_replica(mode.same_unit).as_independent(u, as_Add=False)
    text = "The mean at one unit is taken as in N_D, and lives in the same layer."
    layer = across_layer(page, text, unit_mean(model, observable), delta)
    (integral,), (gamma_integral,) = layer.atoms(FinitePart), units.names
    text = "Integration by parts makes this integral a multiple of that of Gamma."
    multiple = page.derive(text, integral, _by_parts, integral, gamma_integral)

    mean, scaled = layer.xreplace({integral: multiple}).xreplace(units.names), K**2 * sp.Symbol("Delta_122")
    result = page.derive(
        "Put it into (33).", scaled, lambda: replicon(at_one_replica(mode.conjugate), alpha * scale * mean)
    )
    level = page.derive("Put q* in. Gamma, alpha and K cancel.", scaled, at_large_K, units.inner, result)
    level.publish(
        page,
        "replicon_122_large_K",
        "The mode 122 at r = 1 and large K. Negative is stable",
        scaled,
        uses=("replicon_122", "storage_q_star"),
        condition="K >> 1 and K >> alpha^2, at r = 1",
        note="This is the value that the paper prints as (50), for r -> 0. In that limit the mode is marginal.",
    )
    return level.expr


def _by_parts(integral: FinitePart, known: FinitePart) -> sp.Expr:
    return finite_parts.ratio(integral, known) * known
