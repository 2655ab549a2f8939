"""Short quadrature rules that stand in for one unit's law.

Each is a Gauss rule in a bounded function of the logit. A small ``scale`` suits a large machine, which is nearly
polynomial in each mean vote; a large one reaches the large logits that matter in a small machine.
"""

import math

import numpy as np

from replicalc.numerics.votes.interface import Array, UnitLaw
from replicalc.numerics.votes.logits import log_chance, log_variance

_EXHAUSTED = 1e-7  # a recurrence coefficient this small means that the law has no more distinct points
_EDGE = 1 - 1e-15


def _gauss_nodes(weights: Array, y: Array, size: int) -> tuple[Array, Array]:
    """Golub and Welsch's nodes and weights for a measure in (-1, 1); fewer if it has fewer points."""
    mass = float(weights.sum())
    mean = float(weights @ y) / mass if mass > 0 else 0.0
    spread = math.sqrt(weights @ (y - mean) ** 2 / mass) if mass > 0 else 0.0
    if spread <= 1e-14 * abs(mean):
        return np.clip([mean], -_EDGE, _EDGE), np.array([mass])
    y = (y - mean) / spread
    centres: list[float] = []
    couplings: list[float] = []
    previous, current, coupling = np.zeros_like(y), np.sqrt(weights / mass), 0.0
    while True:
        following = y * current - coupling * previous
        centres.append(following @ current)
        following -= centres[-1] * current
        coupling = math.sqrt(following @ following)
        if len(centres) == size or coupling < _EXHAUSTED:
            break
        couplings.append(coupling)
        previous, current = current, following / coupling
    nodes, vectors = np.linalg.eigh(np.diag(centres) + np.diag(couplings, -1))
    return np.clip(mean + spread * nodes, -_EDGE, _EDGE), mass * vectors[0] ** 2


def symmetric_rule(law: UnitLaw, size: int, scale: float) -> UnitLaw:
    """The Gauss rule in y = tanh(logit / scale). The chance of a vote is analytic at y = 1 for an even scale."""
    y, weights = _gauss_nodes(law.weights, np.tanh(law.logit / scale), size)
    return UnitLaw(weights, scale * np.arctanh(y))


def one_sided_rule(law: UnitLaw, size: int, scale: float) -> UnitLaw:
    """The Gauss rule in tanh(ln p / scale), for an output that more + votes can only make likelier.

    ln P is then singular only near negative logits, where a unit may have to be overruled. One node does for
    all the units that lean the right way, so this rule needs half as many as the symmetric one.
    """
    y, weights = _gauss_nodes(law.weights, np.tanh(log_chance(law.logit) / scale), size)
    log_up = scale * np.arctanh(np.minimum(y, -1e-17))
    return UnitLaw(weights, log_up - np.log(-np.expm1(log_up)))


def undecided_rule(law: UnitLaw, size: int, scale: float) -> UnitLaw:
    """The inner nodes of the Lobatto rule in tanh(logit / scale). Logits of +-inf have the weight left over."""
    damped = law.weights * np.exp(log_variance(2 * law.logit / scale))
    y, weights = _gauss_nodes(damped, np.tanh(law.logit / scale), size)
    return UnitLaw(weights / (1 - y * y), scale * np.arctanh(y))


def corrected_rule(short: UnitLaw, long: UnitLaw, units: float) -> UnitLaw:
    """The signed law that, given to one of ``units`` units, makes up for the others' use of the short rule.

    To first order each unit adds the same error, the difference between the two rules. One unit can then
    cancel them all, and what remains is of second order.
    """
    weights = np.concatenate([units * long.weights, (1 - units) * short.weights])
    return UnitLaw(weights, np.concatenate([long.logit, short.logit]))
