"""Learning a rule from a teacher, in the Bayesian setting."""

import math
from dataclasses import replace
from typing import Any

from replicalc.committee.teacher import Teacher
from replicalc.inputs import positive_number
from replicalc.model.decoders import Decoder
from replicalc.model.setting import Setting, setting_of
from replicalc.solve.accuracy import ROUNDING, Targets, checked_tolerance, default_tolerance
from replicalc.solve.guard import guarded
from replicalc.solve.one_field import saddle as one_field
from replicalc.solve.perceptron import Perceptron, learning_perceptron
from replicalc.solve.results import TeacherResult
from replicalc.solve.votes.saddle import Saddle, find_saddle, imperfect_saddle
from replicalc.solve.votes.warm_start import Paths
from replicalc_generated import teacher as generated

_BAYES_TOLERANCE = 1e-3  # min(P, 1-P) has a kink, so every rule converges slowly on it
_CROSSOVER_TOLERANCE = 1e-3
_INNER = ("q_star", "one_minus_q_star", "entropy")


@guarded
def teacher(
    *,
    K: float,
    alpha: float,
    decoder: str = "committee",
    activation: object = "sign",
    weights: str = "spherical",
    noise: float = 0.0,
    tol: float | None = None,
    warm_start: Paths | None = None,
) -> TeacherResult:
    """A student that has seen ``alpha`` examples a weight from a teacher of its own kind: (51) and (54).

    ``noise`` is the chance of a flipped label, which the student knows. ``bayes_entropy`` then includes the noise's
    own, and the error rates are measured against the clean output. With binary weights the student is its teacher
    beyond the load of `perfect_learning`, on the branch ``"perfect"``.

    The other parameters are those of `gardner`, with any load above 0. At finite K > 1, ``bayes_error`` aims for a
    relative accuracy of 1e-3, however small ``tol`` is.
    """
    tol, setting = checked_tolerance(tol), setting_of(K, decoder, activation, weights, noise=noise)
    alpha = positive_number("alpha", alpha)
    if setting.votes:
        fields = _with_votes(setting, setting.votes, alpha, tol, warm_start)
    else:
        fields = one_field.learning(setting.machine(teacher=True), alpha, tol)
        # At K = inf, M_D has grown like ln K and has no value, and neither has q*.
        fields |= _single_unit(setting, fields, tol) if setting.decoder else dict.fromkeys(_INNER)
    return TeacherResult(**fields | setting.echo("activation", "weights", "noise"))


def _inner_overlap(unit: Perceptron) -> dict[str, tuple[float, float]]:
    """Students that share all votes are perceptrons that were shown them."""
    return {
        "q_star": (unit.q, unit.error * min(unit.q, unit.one_minus_q) + math.ulp(unit.q)),
        "one_minus_q_star": (unit.one_minus_q, unit.error * unit.one_minus_q),
    }


def _with_votes(
    setting: Setting, decoder: Decoder, alpha: float, tol: float | None, paths: Paths | None
) -> dict[str, Any]:
    useful_load = alpha * (1 - 2 * setting.noise) ** 2  # of clean examples that teach as much
    targets = Targets(tol or _default_tolerance(decoder, useful_load), {"bayes_error": _BAYES_TOLERANCE})
    unit = learning_perceptron(alpha * decoder.K, setting.weights)
    problem = Teacher(decoder, alpha, True, setting.noise, setting.weights, unit.bayes_entropy)
    saddle = (imperfect_saddle if problem.has_perfect_branch else find_saddle)(problem, targets, paths)
    if saddle is None or saddle.solution.fields.get("advantage", 1.0) < 0:
        return _perfect(problem, saddle)
    error = saddle.solution.uncertainty["entropy"] + unit.error * max(unit.bayes_entropy, 1.0)
    known = _inner_overlap(unit) | {"entropy": (saddle.solution.fields["entropy"], error)}
    fields = replace(saddle, known=known).result_fields(
        problem, "gibbs_error", "bayes_error", bayes_entropy="value"
    )
    if saddle.solution.fields.get("advantage", 1.0) <= saddle.solution.uncertainty.get("advantage", 0.0):
        fields["notes"] += (one_field.rival_note(1.0, is_tie=True),)
    return fields


def _perfect(problem: Teacher, rival: Saddle | None) -> dict[str, Any]:
    """The student that is its teacher, and so has one internal representation."""
    exact = one_field.PERFECT | {"q_star": 1.0, "one_minus_q_star": 0.0, "entropy": 0.0}
    notes = []
    if rival:
        fields, errors = rival.solution.fields, rival.solution.uncertainty
        notes.append(one_field.rival_note(fields["q"], is_tie=-fields["advantage"] <= errors["advantage"]))
    return exact | {
        "alpha": problem.alpha,
        "bayes_entropy": problem.perfect_entropy,
        "branch": "perfect",
        "method": "exact",
        "residual": 0.0,
        "uncertainty": dict.fromkeys(exact, 0.0) | {"bayes_entropy": ROUNDING * problem.perfect_entropy},
        "notes": tuple(notes),
    }


def _default_tolerance(decoder: Decoder, alpha: float) -> float:
    # In a large committee's cross-over, neither many units nor a single one are undecided.
    crossover = decoder.family == "committee" and decoder.K > 15 and 0.2 < alpha / math.sqrt(decoder.K) < 100
    return _CROSSOVER_TOLERANCE if crossover else default_tolerance(decoder.K)


def _single_unit(setting: Setting, fields: dict[str, Any], tol: float | None) -> dict[str, Any]:
    """A unit's internal representation is its clean output. Without noise the labels leave only one."""
    errors = fields["uncertainty"]
    inner = {
        "q_star": (fields["q"], errors["q"]),
        "one_minus_q_star": (fields["one_minus_q"], errors["one_minus_q"]),
    }
    inner["entropy"] = (0.0, 0.0)
    if setting.noise:
        machine, unit = setting.machine(teacher=True), learning_perceptron(fields["alpha"], setting.weights)
        information = (
            fields["bayes_entropy"] - machine.perfect_entropy(fields["alpha"]) + setting.weights.log_total
        )
        error = 2 * errors["bayes_entropy"] + unit.error * max(unit.bayes_entropy, 1.0)
        inner = _inner_overlap(unit) | {
            "entropy": (max(float(generated.entropy(information, unit.bayes_entropy)), 0.0), error)
        }
    values, bounds = ({name: pair[k] for name, pair in inner.items()} for k in (0, 1))
    # The noise's own entropy grows with the load, and its rounding swamps that of the representations.
    missed = Targets(tol or default_tolerance(1)).notes(values, bounds) if setting.noise else ()
    return values | {"uncertainty": errors | bounds, "notes": fields["notes"] + missed}
