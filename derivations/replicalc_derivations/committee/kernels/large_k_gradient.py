"""G, (18), and its gradient, as routines that any root finder can use.

mu enters through X and the stiffness mu / X alone, so that mu = 10^200 does not overflow.
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.symbolic.algebra import along, require_zero, termwise
from replicalc.symbolic.gaussian import gaussian_average, normal_form
from replicalc.symbolic.nodes import Average
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Chapter, Definitions, Routine
from replicalc_derivations.committee.asymptotics import large_k
from replicalc_derivations.committee.representations import count, vote_shift
from replicalc_derivations.committee.representations.count import Count
from replicalc_derivations.committee.representations.vote_shift import no, yes
from replicalc_derivations.model import Model
from replicalc_derivations.parts.constraints import SIGN
from replicalc_derivations.parts.energy import Energy
from replicalc_derivations.parts.scenarios import STORAGE
from replicalc_derivations.symbols import Q2, K, X, alpha, eps, h, mu, one_minus_Q2, q, stiffness, x, y

_total = sp.Symbol("A", positive=True)
_log_ratio = sp.Symbol("log_excess_over_mean", real=True)


@dataclass(frozen=True)
class LargeKGradient:
    """This topic makes code only."""

    chapter: Chapter


@cache
def derive(model: Model) -> LargeKGradient:
    """Differentiate (18) in ln(1-q) and ln mu, through Q2 as well."""
    limit, theory = count.derive(model), large_k.derive(model)

    here, mirror = sp.symbols("B_here B_mirror", positive=True)
    kernels = {here: _scaled(limit.B), mirror: _scaled(limit.B.subs(h, -h)), _total: _scaled(limit.A)}
    mean_vote = vote_shift.derive(model).mean_vote.subs({yes: here / _total, no: mirror / _total})
    variance = sp.factor(((here + mirror) / _total) ** 2 - mean_vote**2)
    log_ratio, weights = _weights_of_rates(limit)
    where = [
        (q, 1 - eps),
        (X, limit.X),
        (stiffness, mu / X),
        *kernels.items(),
        (Q2, Average(sp.factor(mean_vote) ** 2, x)),
        (one_minus_Q2, Average(variance, x)),
        (_log_ratio, log_ratio),
    ]

    energy_slope = Energy.of(Page(), SIGN, STORAGE, y).slope  # of E ln P, in Q2
    gradient = []
    for variable, label in ((eps, "eps"), (mu, "mu")):
        path = _rates(limit, variable)
        moved = {name: sp.Symbol(f"{name}_rate_{label}", real=True) for name in kernels}
        where += [(moved[name], normal_form(along(kernel, path))) for name, kernel in kernels.items()]
        gradient.append(
            termwise(along(_scaled(limit.entropic), path))
            - alpha * energy_slope * Average(along(variance, moved), x)
            + alpha * K * Average(moved[_total] * weights[variable], x)
        )
    free_energy = _scaled(theory.count_free_energy).subs(sp.log(X), sp.log(limit.X))
    code = _routines(free_energy, tuple(gradient), tuple(where))
    return LargeKGradient(Chapter("The saddle point at large K", code=code))


def _scaled(expr: sp.Expr) -> sp.Expr:
    return expr.subs(h, sp.sqrt(q) * x).subs(mu, stiffness * X)


def _rates(limit: Count, variable: sp.Symbol) -> dict[sp.Symbol, sp.Expr]:
    """How the symbols change with the logarithm of this variable."""
    meanings = {eps: eps, mu: mu, q: 1 - eps, X: limit.X, stiffness: mu / limit.X}
    return {
        symbol: _scaled(sp.factor(variable * meaning.diff(variable)).subs(limit.X, X))
        for symbol, meaning in meanings.items()
    }


def _weights_of_rates(limit: Count) -> tuple[sp.Expr, dict[sp.Symbol, sp.Expr]]:
    """The meaning of `_log_ratio`, and what multiplies the change of A in the derivatives of E ln A.

    That is 1/A. But the mean of A does not depend on q, so in the derivative in q, 1/A may be measured from
    1/(E A). And it must be: K times the rounding error of a vanishing mean would swamp the rest.
    """
    excess = limit.A.subs({h: sp.sqrt(1 - eps) * x, X: limit.X}) - 1
    mean_excess = gaussian_average(excess, x)
    require_zero(mean_excess.diff(eps), "the mean of A does not depend on q")
    height = sp.factor((excess.subs(x, 0) / mean_excess) ** 2 - 1).subs(limit.X, X).subs(eps, 1 - q)
    log_ratio = _scaled(sp.log(1 + height) / 2 + sp.log((limit.A - 1) / (limit.A - 1).subs(h, 0)))
    return log_ratio, {
        eps: -mean_excess / (1 + mean_excess) * (sp.exp(_log_ratio) - 1) / _total,
        mu: 1 / _total,
    }


def _routines(free_energy: sp.Expr, gradient: tuple[sp.Expr, ...], where: Definitions) -> tuple[Routine, ...]:
    arguments, summary = (eps, mu, alpha, K), "The gradient of G, (18), in ln(1-q) and ln(mu)."
    return (
        Routine("large_k", "count_free_energy", "G(q, mu), (18).", arguments, free_energy, where),
        Routine("large_k", "count_saddle", summary, arguments, gradient, where),
    )
