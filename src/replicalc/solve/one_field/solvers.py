"""What the public solvers report for a machine with one field. Each function returns fields of a result."""

import math
from functools import lru_cache
from typing import Any

from replicalc.errors import NoSolution, Unresolved
from replicalc.model.activations.overlap_map import CLOSED_FORM
from replicalc.model.machine import PERCEPTRON, Bounded, Field, Machine, State
from replicalc.solve.accuracy import ROUNDING, Targets
from replicalc.solve.one_field.curve import Curve, Fields, Saddle, curve_of
from replicalc.solve.one_field.transitions import Transition, first_rise, spinodal
from replicalc_generated import wide

PERFECT = {
    "q": 1.0,
    "one_minus_q": 0.0,
    "Q2": 1.0,
    "one_minus_Q2": 0.0,
    "gibbs_error": 0.0,
    "bayes_error": 0.0,
}
_STABLE_THROUGHOUT = "The saddle point is stable up to the Gardner capacity."


def targets_for(machine: Machine, tol: float | None) -> Targets:
    """An overlap map from a series is less accurate than all else."""
    return Targets(tol or (1e-8 if machine.covariance.method == CLOSED_FORM else 1e-6))


def _method(machine: Machine) -> str:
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


def rival_note(q: float, ties: bool) -> str:
    """The note on another saddle point."""
    verdict = "ties with this one within the numerical error" if ties else "has a higher free energy"
    return f"Another saddle point, at q = {q:.6g}, {verdict}."


def _reported(
    machine: Machine, alpha: float, saddles: list[Saddle], name: str, targets: Targets
) -> dict[str, Any]:
    """The first of ``saddles``, with its objective under ``name``, if that is given."""
    best, *rivals = saddles
    fields, uncertainty = dict(best.fields), dict(best.uncertainty)
    objective, error = fields.pop("objective"), uncertainty.pop("objective")
    if name:
        fields[name], uncertainty[name] = objective, error
    for each in ("q", "one_minus_q", "Q2", "one_minus_Q2"):
        fields[each] = min(fields[each], 1.0) if fields[each] > 1e-305 else 0.0
    notes = (
        rival_note(
            each.fields["q"], each.fields["objective"] - objective <= error + each.uncertainty["objective"]
        )
        for each in rivals
    )
    return fields | {
        "alpha": alpha,
        "branch": best.branch,
        "method": _method(machine),
        "residual": best.residual,
        "uncertainty": uncertainty,
        "notes": (*notes, *targets.notes(fields, uncertainty)),
    }


def _saddles(curve: Curve, alpha: float, own: Fields, targets: Targets) -> list[Saddle]:
    # Beyond the end of the curve a lower minimum may lie out of sight.
    if math.log(alpha) > curve.scan.loads[-1] and not (
        curve.machine.energy.teacher and curve.machine.weights.is_discrete
    ):
        raise Unresolved(
            f"q is too close to 1 to be resolved above the load {math.exp(curve.scan.loads[-1]):.9g}"
        )
    return curve.saddles(alpha, lambda at: {**_overlaps(curve.machine, at), **own(at)}, targets)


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
    saddles = _saddles(curve_of(machine), alpha, own, targets)
    fields = _reported(machine, alpha, saddles, "gardner_entropy" * entropy, targets)
    if if_unstable and _is_unstable(machine, saddles[0].t, alpha):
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
    if not machine.weights.is_discrete:
        return _reported(
            machine, alpha, _saddles(curve_of(machine), alpha, errors, targets), "bayes_entropy", targets
        )
    try:
        saddles = _saddles(curve_of(machine), alpha, errors, targets)
    except Unresolved:  # at the spinodal, which is no loss if the student has jumped before it
        if alpha < perfect_learning(machine, tol)["alpha"] * 1.0001:
            raise
        saddles = []
    saddles = sorted(
        [*saddles, _perfect_branch(machine, alpha)], key=lambda saddle: saddle.fields["objective"]
    )
    # Until the jump, q = 1 is there for any load, and so is no news.
    return _reported(
        machine,
        alpha,
        saddles[:1] + [each for each in saddles[1:] if each.t < math.inf],
        "bayes_entropy",
        targets,
    )


def _perfect_branch(machine: Machine, alpha: float) -> Saddle:
    """The student that is its teacher."""
    entropy = float(machine.perfect_entropy(alpha))
    uncertainty = dict.fromkeys(PERFECT, 0.0) | {"objective": ROUNDING * entropy}
    return Saddle(math.inf, "perfect", PERFECT | {"objective": entropy}, uncertainty, 0.0)


def _load(machine: Machine, found: Transition, *notes: str) -> dict[str, Any]:
    return {
        "alpha": found.alpha,
        "uncertainty": {"alpha": found.error},
        "branch": found.branch,
        "method": _method(machine),
        "residual": found.residual,
        "notes": notes,
    }


@lru_cache(maxsize=128)
def _criteria(machine: Machine) -> dict[str, Field]:
    """What turns positive at each kind of transition. The same functions each time, so that their scans are kept."""

    def shortfall(at: State, alpha: Any) -> Bounded:
        entropy, error = machine.entropy(at, alpha)
        return -entropy, error

    def excess(at: State, alpha: Any) -> Bounded:
        entropy, error = machine.entropy(at, alpha)
        return entropy - machine.perfect_entropy(alpha), 2 * error

    return {"at": machine.replicon, "entropy": shortfall, "perfect": excess}


def capacity(machine: Machine, criterion: str, tol: float | None) -> dict[str, Any]:
    """The load at which q reaches 1 (``"gardner"``), the replicon turns (``"at"``), or the entropy vanishes."""
    edge = Transition(*machine.capacity, "q = 1")
    if criterion == "gardner":
        cause = (
            "The slope of Q2 diverges at q = 1"
            if machine.energy.divergence[0]
            else "No stability is forbidden"
        )
        note = f"{cause}, so this estimate is infinite: the replica-symmetric q stays below 1 at every load."
        return _load(machine, edge, *[note] * math.isinf(edge.alpha))

    curve = curve_of(machine)
    found = first_rise(curve, _criteria(machine)[criterion], targets_for(machine, tol))
    name = "replicon_011" if criterion == "at" else "gardner_entropy"
    # With a negative margin the curve overshoots the capacity, but beyond that load the entropy has no minimum.
    if found and found.alpha > edge.alpha + edge.error + found.error:
        return _load(machine, edge, f"This is the Gardner capacity: {name} keeps its sign up to it.")
    if found:
        note = f"The saddle point changes branch here, so {name} jumps across 0."
        return _load(machine, found, *[note] * (found.branch == "jump"))
    last = math.exp(curve.scan.loads[-1])
    if criterion == "at" and math.isfinite(edge.alpha):
        return _load(
            machine,
            Transition(edge.alpha, edge.error + abs(edge.alpha - last), edge.branch),
            _STABLE_THROUGHOUT,
        )
    raise NoSolution(f"{name} keeps its sign at every load that can be resolved, which is up to {last:.3g}.")


def ends_unstable(machine: Machine) -> bool:
    """Whether the saddle point is unstable just below the load at which q reaches 1."""
    t = min(machine.limits[1], 18.0)
    return _is_unstable(machine, t, math.exp(machine.log_load(machine.at(t, 2))[0]))


def perfect_learning(machine: Machine, tol: float | None) -> dict[str, Any]:
    """The load at which a student with discrete weights jumps to its teacher, and the spinodal."""
    curve = curve_of(machine)
    found, end = first_rise(curve, _criteria(machine)["perfect"], targets_for(machine, tol)), spinodal(curve)
    if found is None:
        raise Unresolved("the imperfect branch ends before the perfect one overtakes it")
    fields = _load(machine, found) | {"spinodal": end.alpha, "branch": "jump"}
    return fields | {"uncertainty": {"alpha": found.error, "spinodal": end.error}}
