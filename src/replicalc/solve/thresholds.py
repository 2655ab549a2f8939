"""The loads at which a student starts to learn, and at which it becomes its teacher."""

import math
from typing import Any

from replicalc.committee.teacher import Teacher
from replicalc.errors import InvalidInput, NotConverged
from replicalc.solve.accuracy import Targets, checked_tolerance, default_tolerance
from replicalc.solve.engine.branches import has_symmetric_branch
from replicalc.solve.engine.crossings import LoadSearch
from replicalc.solve.equations.perfect import perfect_learning_loads
from replicalc.solve.guard import guarded
from replicalc.solve.one_field import solvers as one_field
from replicalc.solve.results import PerfectLearningResult, ThresholdResult
from replicalc.solve.setting import setting_of
from replicalc.solve.vote_loads import load_fields

_HIGHEST_LOAD = 1e6  # at which to look for learning


@guarded
def learning_threshold(*, K: float, decoder: str = "committee", tol: float | None = None) -> ThresholdResult:
    """The load below which a student learns nothing from its teacher, and whether q then grows or jumps.

    It is above 0 only for a decoder whose output is independent of any single vote, such as ``"parity"``.
    """
    tol = checked_tolerance(tol)
    machine = setting_of(K, decoder).decoder
    if machine is None or not has_symmetric_branch(machine):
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
    search = LoadSearch(lambda alpha: Teacher(machine, alpha), _HIGHEST_LOAD, targets)

    def ignorant(position: float) -> float:
        return 1.0 if search.best(position).point[0] == -math.inf else -1.0

    root = search.sign_change(ignorant, 1 + math.log2(machine.K))
    if root is None:
        raise NotConverged(
            f"With decoder={machine.name!r}, no learning was found up to the load {_HIGHEST_LOAD:g}."
        )
    jump = search.jumps(root)
    fields = load_fields(
        search.coexistence(root) if jump else search.onset(root), "jump" if jump else "q = 0"
    )
    notes = targets.notes(fields, fields["uncertainty"])
    return ThresholdResult(K=machine.K, decoder=machine.name, continuous=not jump, notes=notes, **fields)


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
        jump, end = perfect_learning_loads(setting.votes, setting.weights, setting.noise, targets)
        spinodal, error = (end.fields["alpha"], end.uncertainty["alpha"]) if end else (math.inf, 0.0)
        fields = load_fields(jump, "jump") | {"spinodal": spinodal, "notes": ()}
        fields["uncertainty"] = {"alpha": jump.uncertainty["alpha"], "spinodal": error}
    else:
        machine = setting.machine(teacher=True)
        fields, targets = one_field.perfect_learning(machine, tol), one_field.targets_for(machine, tol)
    if math.isinf(fields["spinodal"]):
        fields["notes"] += ("The branch q = 0 lasts at every load, so there is no spinodal.",)
    fields["notes"] += targets.notes(fields, fields["uncertainty"])
    return PerfectLearningResult(**setting.echo("activation", "weights", "noise"), **fields)
