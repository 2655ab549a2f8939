"""The search for the least load over q0 and c, up a method's ladder of rules."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import special

from replicalc.committee.one_step.methods import Method
from replicalc.committee.one_step.minimum import Minimum, Objective, least
from replicalc.committee.one_step.trial import Array, Trial
from replicalc.progress import progress_bar
from replicalc_generated import one_step

_QUICK = 1e-7  # a tighter tolerance can take seconds with any method


def trial_at(point: Array) -> Trial:
    """The trial at the logit of q0 and ln c; or at q0 = 0, for ln c alone."""
    logit = point[0] if len(point) == 2 else -math.inf
    return Trial(float(special.expit(logit)), float(special.expit(-logit)), float(point[-1]))


def log_load(method: Method, rung: int) -> Callable[[Array], Objective]:
    """The logarithm of the load, by this rung's rule for the neighbourhood of a point."""

    def near(centre: Array) -> Objective:
        mean_log_Z = method.at(rung, trial_at(centre))

        def objective(point: Array) -> Array:
            trial = trial_at(point)
            means = mean_log_Z(trial)
            load = one_step.load(trial.q0, trial.one_minus_q0, trial.log_c, means[0])
            return np.append(np.log(load), means[1:] / means[0])

        return objective

    return near


def least_load(method: Method, start: Array, tol: float) -> Minimum:
    """The least logarithm of the load: searched on the coarsest rule, then on finer ones down to ``tol``."""
    with progress_bar("Refining the averages", method.rungs, show=method.costly or tol < _QUICK) as advance:
        minimum, rung = least(log_load(method, 0), start, method.difference, math.inf), 0
        while rung == 0 or (minimum.error > tol and rung < method.rungs - 1):
            climbed = min(
                2 if rung and minimum.error > method.two_rungs * tol else 1, method.rungs - 1 - rung
            )
            advance(climbed)
            rung += climbed
            minimum = _refined(method, rung, minimum, tol)
    return minimum


def _refined(method: Method, rung: int, minimum: Minimum, tol: float) -> Minimum:
    """A costly method keeps the coarsest rule's curvature, and stops moving once the place is good enough."""
    near, point = log_load(method, rung), minimum.point
    if method.costly and rung > 1 and minimum.misplacement < tol / 4:
        value, *changes = near(point)(point)
        return replace(minimum, value=value, rule_error=math.hypot(*changes))
    enough = max(tol / 20, method.difference**5)
    return least(near, point, method.difference, enough, minimum.curvature if method.costly else None)
