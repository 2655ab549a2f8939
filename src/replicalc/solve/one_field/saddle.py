"""The saddle point of a machine with one field at a given load, as the fields of a result."""

import math
from typing import Any

import numpy as np

from replicalc.errors import NoSolution, Unresolved
from replicalc.model.activations.overlap_map import CLOSED_FORM
from replicalc.model.machine import PERCEPTRON, Bounded, Machine, State
from replicalc.solve.accuracy import ROUNDING, Targets
from replicalc.solve.one_field.curve import Fields, curve_of
from replicalc.solve.stationary.choice import ranked
from replicalc.solve.stationary.kinds import ties
from replicalc.solve.stationary.system import Solution
from replicalc_generated import wide

PERFECT = {
    "q": 1.0,
    "one_minus_q": 0.0,
    "Q2": 1.0,
    "one_minus_Q2": 0.0,
    "gibbs_error": 0.0,
    "bayes_error": 0.0,
}


def targets_for(machine: Machine, tol: float | None) -> Targets:
    """An overlap map from a series is less accurate than all else."""
    return Targets(tol or (1e-8 if machine.covariance.method == CLOSED_FORM else 1e-6))


def method_of(machine: Machine) -> str:
    """How its averages are taken, as a result reports it."""
    return (
        "one unit"
        if machine.covariance is PERCEPTRON
        else f"central limit, Q2 by {machine.covariance.method}"
    )


def _relative(value: Any, error: Any) -> Bounded:
    return value, error * value


def _overlaps(machine: Machine, at: State) -> dict[str, Bounded]:
    q, eps, Q2, one_minus_Q2 = at.weights.q, at.weights.one_minus_q, at.Q2, at.one_minus_Q2
    if machine.covariance is PERCEPTRON:  # at finite K, Q2 is the overlap of the votes
        Q2, one_minus_Q2 = wide.vote_overlap(q, eps)
    rounding = ROUNDING / 10 if machine.weights.is_discrete else 4e-16
    pairs = {
        "q": (q, rounding),
        "one_minus_q": (eps, rounding),
        "Q2": (Q2, at.error),
        "one_minus_Q2": (one_minus_Q2, at.error),
    }
    return {name: _relative(*each) for name, each in pairs.items()}


def rival_note(q: float, is_tie: bool) -> str:
    """The note on another saddle point."""
    verdict = "ties with this one within the numerical error" if is_tie else "has a higher free energy"
    return f"Another saddle point, at q = {q:.6g}, {verdict}."


def _reported(
    machine: Machine, alpha: float, saddles: list[Solution], name: str, targets: Targets
) -> dict[str, Any]:
    """The first of ``saddles``, with its value under ``name``, if that is given."""
    best, *rivals = saddles
    fields, uncertainty = dict(best.fields), dict(best.uncertainty)
    value, error = fields.pop("value"), uncertainty.pop("value")
    if name:
        fields[name], uncertainty[name] = value, error
    for each in ("q", "one_minus_q", "Q2", "one_minus_Q2"):
        fields[each] = min(fields[each], 1.0) if fields[each] > 1e-305 else 0.0
    notes = (rival_note(each.fields["q"], ties(best, each)) for each in rivals)
    return fields | {
        "alpha": alpha,
        "branch": curve_of(machine).branch(best.point[0]),
        "method": method_of(machine),
        "residual": best.residual,
        "uncertainty": uncertainty,
        "notes": (*notes, *targets.notes(fields, uncertainty)),
    }


def _saddles(machine: Machine, alpha: float, own: Fields, targets: Targets) -> list[Solution]:
    """The saddle points, the true one first."""
    curve = curve_of(machine)
    # Beyond the end of the curve a lower minimum may lie out of sight.
    if math.log(alpha) > curve.loads[-1] and not machine.has_perfect_branch:
        raise Unresolved(f"q is too close to 1 to be resolved above the load {math.exp(curve.loads[-1]):.9g}")
    found = curve.saddles(alpha, lambda at: {**_overlaps(machine, at), **own(at)}, targets)
    if machine.has_perfect_branch:
        entropy = float(machine.perfect_entropy(alpha))
        uncertainty = dict.fromkeys(PERFECT, 0.0) | {"value": ROUNDING * entropy}
        found.append(Solution(np.array([math.inf]), PERFECT | {"value": entropy}, uncertainty))
    return ranked(found, lambda each: each)


def storage(
    machine: Machine, alpha: float, tol: float | None, *, entropy: bool, if_unstable: tuple[str, ...] = ()
) -> dict[str, Any]:
    """The saddle point of Gardner's volume with its ``entropy``, or else with its replicon.

    ``if_unstable`` are notes to add in that case.
    """
    highest, error = machine.capacity
    if alpha >= highest + error or alpha == highest:
        raise NoSolution(
            f"No replica-symmetric saddle point exists for alpha={alpha:g}: the overlap q reaches 1 at the Gardner "
            f"capacity {highest:.7g}. Give a load between 0 and that."
        )
    targets = targets_for(machine, tol)
    own: Fields = (lambda at: {}) if entropy else (lambda at: {"replicon_011": machine.replicon(at, alpha)})
    saddles = _saddles(machine, alpha, own, targets)
    fields = _reported(machine, alpha, saddles, "gardner_entropy" * entropy, targets)
    if if_unstable and _is_unstable(machine, saddles[0].point[0], alpha):
        fields["notes"] += if_unstable
    return fields


def _is_unstable(machine: Machine, t: float, alpha: float) -> bool:
    value, error = machine.replicon(machine.at(t, 2), alpha)
    return bool(value > error + 1e-8)


def learning(machine: Machine, alpha: float, tol: float | None) -> dict[str, Any]:
    """The saddle point with a teacher."""

    def errors(at: State) -> dict[str, Bounded]:
        return {
            "gibbs_error": _relative(wide.gibbs_error(at.one_minus_Q2), 2 * at.error),
            "bayes_error": _relative(wide.bayes_error(at.Q2, at.one_minus_Q2), 2 * at.error),
        }

    targets = targets_for(machine, tol)
    best, *rivals = _saddles(machine, alpha, errors, targets)
    # Until the jump, q = 1 is there for any load, and so is no news.
    return _reported(
        machine,
        alpha,
        [best, *(each for each in rivals if each.point[0] < math.inf)],
        "bayes_entropy",
        targets,
    )


def ends_unstable(machine: Machine) -> bool:
    """Whether the saddle point is unstable just below the load at which q reaches 1."""
    t = min(machine.limits[1], 18.0)
    return _is_unstable(machine, t, math.exp(machine.log_load(machine.at(t, 2))[0]))
