"""The loads at which a student starts to learn, and at which it becomes its teacher."""

import math
from typing import Any

from replicalc.committee.problem import Problem
from replicalc.errors import InvalidInput
from replicalc.model.setting import setting_of
from replicalc.solve.accuracy import Targets, checked_tolerance, default_tolerance
from replicalc.solve.guard import guarded
from replicalc.solve.one_field import loads as one_field
from replicalc.solve.one_field.saddle import targets_for
from replicalc.solve.results import PerfectLearningResult, ThresholdResult
from replicalc.solve.votes import loads as votes


@guarded
def learning_threshold(*, K: float, decoder: str = "committee", tol: float | None = None) -> ThresholdResult:
    """The load below which a student learns nothing from its teacher, and whether q then grows or jumps.

    It is above 0 only for a decoder whose output is independent of any single vote, such as ``"parity"``.
    """
    tol = checked_tolerance(tol)
    machine = setting_of(K, decoder).decoder
    if machine is None or not Problem(machine, 1.0).has_symmetric_branch:
        return ThresholdResult(
            K=machine.K if machine else math.inf,
            decoder=machine.name if machine else "committee",
            alpha=0.0,
            continuous=True,
            branch="q > 0",
            method="exact",
            residual=0.0,
            uncertainty={"alpha": 0.0},
            notes=(
                "With this decoder learning starts at once. The decoder 'parity' has a threshold from K = 2 on.",
            ),
        )

    targets = Targets(tol or default_tolerance(machine.K))
    fields = votes.learning_threshold(machine, targets)
    notes = targets.notes(fields, fields["uncertainty"])
    return ThresholdResult(K=machine.K, decoder=machine.name, notes=notes, **fields)


@guarded
def perfect_learning(
    K: float,
    *,
    decoder: str = "committee",
    activation: object = "sign",
    weights: str = "binary",
    noise: float = 0.0,
    tol: float | None = None,
) -> PerfectLearningResult:
    """The load ``alpha`` at which a student with binary weights jumps to its teacher: a first-order transition.

    The imperfect branch lives on, as a metastable one, up to the load ``spinodal``. Both are replica estimates.
    The parameters are those of `teacher`.

    Examples
    --------
    >>> round(perfect_learning(K=1).alpha, 5)
    1.24468
    """
    tol, setting = checked_tolerance(tol), setting_of(K, decoder, activation, weights, noise=noise)
    if not setting.weights.is_discrete:
        raise InvalidInput(
            "A student with spherical weights never reaches its teacher at a finite load. Use weights='binary', or "
            "solve.teacher for the learning curve."
        )
    fields: dict[str, Any]
    if setting.votes:
        targets = Targets(tol or default_tolerance(setting.votes.K))
        fields = votes.perfect_learning(setting.votes, setting.weights, setting.noise, targets)
    else:
        machine = setting.machine(teacher=True)
        fields, targets = one_field.perfect_learning(machine, tol), targets_for(machine, tol)
    if math.isinf(fields["spinodal"]):
        fields["notes"] += ("The branch q = 0 lasts at every load, so there is no spinodal.",)
    fields["notes"] += targets.notes(fields, fields["uncertainty"])
    return PerfectLearningResult(**setting.echo("activation", "weights", "noise"), **fields)
