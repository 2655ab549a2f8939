"""Short quadrature rules that stand in for one unit's law.

Each is a Gauss rule in a variable u that falls from 1 to 0 as the logit rises. A small ``scale`` suits a large
machine, which is nearly polynomial in each chance p; a large one reaches the large logits that matter in a
small machine.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from replicalc.averages.votes.interface import Array, UnitLaw
from replicalc.averages.votes.logits import log_chance

MOSTLY_DECIDED = 0.1  # the mean variance of a vote below which a teacher needs Lobatto's rule

_DECIDED = 1000.0  # a logit whose chances round to 0 and 1
_EXHAUSTED = 1e-7  # a recurrence coefficient this small means that the law has no more distinct points
_EDGE = 1e-15


@dataclass(frozen=True)
class Symmetric:
    """u = (1 - tanh(logit / scale)) / 2. For an even scale, p is analytic in u at both ends."""

    scale: float

    def of(self, logit: Array) -> tuple[Array, Array]:
        """u and 1 - u."""
        return special.expit(-2 * logit / self.scale), special.expit(2 * logit / self.scale)

    def logit(self, u: Array) -> Array:
        """The inverse."""
        return -self.scale / 2 * special.logit(u)


@dataclass(frozen=True)
class OneSided:
    """u = -tanh(ln p / scale), for an output that more + votes can only make likelier.

    P then vanishes only near negative logits, where a unit may have to be overruled. One node does for all the
    units that lean the right way, so a rule needs about half as many as a symmetric one.
    """

    scale: float

    def of(self, logit: Array) -> tuple[Array, Array]:
        """u and 1 - u."""
        scaled = log_chance(logit) / self.scale
        return -np.tanh(scaled), 2 * special.expit(2 * scaled)

    def logit(self, u: Array) -> Array:
        """The inverse."""
        log_up = -self.scale * np.arctanh(u)
        return log_up - np.log(-np.expm1(log_up))


Variable = Symmetric | OneSided


def _gauss_nodes(weights: Array, u: Array, size: int) -> tuple[Array, Array]:
    """Golub and Welsch's nodes and weights for a measure in (0, 1); fewer if it has fewer points."""
    mass = float(weights.sum())
    mean = float(weights @ u) / mass if mass > 0 else 0.5
    spread = math.sqrt(weights @ (u - mean) ** 2 / mass) if mass > 0 else 0.0
    if spread <= 1e-14:
        return np.clip([mean], _EDGE, 1 - _EDGE), np.array([mass])
    u = (u - mean) / spread
    centres: list[float] = []
    couplings: list[float] = []
    previous, current, coupling = np.zeros_like(u), np.sqrt(weights / mass), 0.0
    while True:
        following = u * current - coupling * previous
        centres.append(float(following @ current))
        following -= centres[-1] * current
        coupling = math.sqrt(following @ following)
        if len(centres) == size or coupling < _EXHAUSTED:
            break
        couplings.append(coupling)
        previous, current = current, following / coupling
    nodes, vectors = np.linalg.eigh(np.diag(centres) + np.diag(couplings, -1))
    return np.clip(mean + spread * nodes, _EDGE, 1 - _EDGE), mass * vectors[0] ** 2


def gauss_rule(law: UnitLaw, variable: Variable, size: int) -> UnitLaw:
    """The rule of ``size`` nodes that is exact for polynomials in u of degree below ``2 size``."""
    u, weights = _gauss_nodes(law.weights, variable.of(law.logit)[0], size)
    return UnitLaw(weights, variable.logit(u))


def lobatto_rule(law: UnitLaw, variable: Variable, size: int) -> tuple[UnitLaw, float]:
    """The inner nodes of a rule of ``size`` nodes, two of which are at logits of +inf and -inf.

    Those two share the weight left over. The excess of the first over the second is returned too, computed so
    that it keeps its relative accuracy when nearly every unit is decided.
    """
    u, rest = variable.of(law.logit)
    nodes, weights = _gauss_nodes(law.weights * u * rest, u, size - 2)
    weights = weights / (nodes * (1 - nodes))
    excess = weights @ (2 * nodes - 1) + 2 * law.weights @ np.where(law.logit < 0, rest, -u)
    excess += law.weights[law.logit == 0].sum()
    return UnitLaw(weights, variable.logit(nodes)), float(excess)


def with_decided(inner: UnitLaw, excess: float) -> UnitLaw:
    """The whole Lobatto rule."""
    decided = (1 - inner.weights.sum() + np.array([excess, -excess])) / 2
    return UnitLaw(np.append(inner.weights, decided), np.append(inner.logit, [_DECIDED, -_DECIDED]))


def corrected_rule(short: UnitLaw, long: UnitLaw, units: float) -> UnitLaw:
    """The signed law that, given to one of ``units`` units, makes up for the others' use of the short rule.

    To first order each unit adds the same error, the difference between the two rules. One unit can then
    cancel them all, and what remains is of second order.
    """
    weights = np.concatenate([units * long.weights, (1 - units) * short.weights])
    return UnitLaw(weights, np.concatenate([long.logit, short.logit]))
