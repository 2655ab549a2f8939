"""ln Z for parity, where a wrong output turns its weakest field.

By parts, Z is the integral over t > 0 of -w'(t) times the chance that the output is right or some field is
weaker than t. The fields x enter through their sizes only, as a change of sign swaps the two outputs.
"""

import math

import numpy as np
from scipy import special

from replicalc.averages.work import spend
from replicalc.committee.one_step.fields import FieldRule
from replicalc.committee.one_step.trial import Array, Trial
from replicalc_generated import one_step
from replicalc_generated.prelude import gauss_legendre


def _rule_in_t(trial: Trial, digits: float) -> tuple[Array, Array]:
    """Nodes t, and weights that hold -w'(t). The weight w falls over a range of 1 / sqrt c."""
    nodes, weights = gauss_legendre(math.ceil(1.5 * digits))
    reach = math.sqrt(2 * digits + 20) * math.exp(-trial.log_c / 2)
    log_weight, slope = one_step.log_weight(reach * nodes, trial.c)
    return reach * nodes, -reach * weights * slope * np.exp(log_weight)


def mean_log_Z(rule: FieldRule, trial: Trial, digits: float) -> float:
    """E ln Z over the rows of ``rule`` and both outputs."""
    t, weights = _rule_in_t(trial, digits)
    spend(20 * rule.picks.size * len(t))
    h = math.sqrt(trial.q0) * rule.nodes[:, None]
    positive, negative = (np.exp(one_step.field_law(side, t, trial.one_minus_q0)[2]) for side in (h, -h))
    weak = np.exp(one_step.field_law(h, t, trial.one_minus_q0)[0]) - negative
    even, odd, some_weak = 1.0, 0.0, 0.0
    for column in rule.picks.T:
        some_weak += (even + odd) * weak[column]
        even, odd = (
            even * positive[column] + odd * negative[column],
            even * negative[column] + odd * positive[column],
        )
    return float(np.mean([rule.weights @ np.log((right + some_weak) @ weights) for right in (even, odd)]))


def log_Z_without_overlap(K: int, trial: Trial, digits: float) -> float:
    """ln Z at q0 = 0, for any K. The output is then right by chance, whatever the sizes of the fields."""
    t, weights = _rule_in_t(trial, digits)
    none_weak = np.exp(K * np.log1p(-np.minimum(special.erf(t / math.sqrt(2)), 1 - 1e-16)))
    return math.log1p(-(none_weak @ weights) / 2)
