"""E ln Z for a committee so large that the sum of its votes is Gaussian and its weak fields lie evenly.

Only ln K enters, so K may be far beyond the range of doubles.
"""

import math

import numpy as np

from replicalc.committee.one_step.trial import Array, Trial, log_sum
from replicalc_generated import one_step
from replicalc_generated.prelude import gaussian_rule, log_H

_STEP = 0.08  # in the logarithm of the deficit


def mean_log_Z(log_K: float, trial: Trial, spared: float = 0.0) -> float:
    """E ln Z. With ``spared``, the threshold of the majority is lowered by so much, in units of sqrt K."""
    overlap, variance = one_step.vote_overlap(trial.q0, trial.one_minus_q0)
    spread = math.sqrt(variance)
    x, weights = gaussian_rule(spread / math.sqrt(overlap), 0.15)
    mean = math.sqrt(overlap) * x + spared

    def log_cost(deficit: Array | float) -> Array:
        return one_step.log_majority_cost(deficit, trial.log_c, log_K)

    # The cost is a power of the deficit. The weight falls around the deficit at which it is 1.
    log_reach = float(log_cost(1.0) / (log_cost(1.0) - log_cost(math.e)))
    logs = np.arange(-28.0, 3.5, _STEP) + min(log_reach, 0.0)
    deficit = np.exp(logs)
    terms = logs - np.exp(log_cost(deficit)) - (deficit + mean[:, None]) ** 2 / (2 * variance)
    short = log_sum(terms) + math.log(_STEP / (spread * math.sqrt(2 * math.pi)))
    return float(weights @ np.logaddexp(log_H(-mean / spread), short))
