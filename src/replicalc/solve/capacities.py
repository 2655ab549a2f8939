"""Replica estimates of the storage capacity."""

from typing import Any

from replicalc.bounds import committee_notes, counting_notes
from replicalc.errors import InvalidInput
from replicalc.model.setting import Setting, finite_machine, setting_of
from replicalc.solve import advice, breaking
from replicalc.solve.accuracy import Targets, checked_tolerance, default_tolerance, replicon_tolerance
from replicalc.solve.guard import guarded
from replicalc.solve.one_field import loads as one_field
from replicalc.solve.one_field.saddle import targets_for
from replicalc.solve.results import CapacityResult
from replicalc.solve.votes import loads as votes
from replicalc.solve.votes.loads import CRITERIA
from replicalc_generated import asymptotics

_OF_REPRESENTATIONS = ("dominant", "count")


@guarded
def capacity(
    *,
    K: float,
    criterion: str,
    decoder: str = "committee",
    activation: object = "sign",
    weights: str = "spherical",
    margin: float = 0.0,
    constraint: object = None,
    ansatz: str = "RS",
    tol: float | None = None,
) -> CapacityResult:
    """A replica estimate of the storage capacity: (21) and (29), at any K.

    ``criterion`` is ``"dominant"`` (N_D = 0), ``"count"`` (N_R = 0), ``"gardner"`` (q reaches 1), ``"at"`` (the
    mode 011 turns unstable at r = 1) or ``"entropy"`` (no binary weights are left). It has no default, as none of
    these is the proven capacity. ``ansatz`` goes with ``"gardner"``: any at K = 1 and inf, and ``"1RSB"`` at any K.
    The other parameters are those of `gardner`.

    Examples
    --------
    >>> round(capacity(K=3, criterion="count").alpha, 5)
    3.49162
    """
    tol = checked_tolerance(tol)
    name = criterion.strip().lower() if isinstance(criterion, str) else ""
    if name not in CRITERIA:
        choices = "; ".join(f"{each!r} ({meaning})" for each, meaning in CRITERIA.items())
        raise InvalidInput(f"criterion={repr(criterion)[:60]} is unknown. Choose one of: {choices}.")
    setting = setting_of(K, decoder, activation, weights, margin=margin, constraint=constraint, ansatz=ansatz)
    _check_covered(setting, name)

    fields = breaking.capacity(setting, tol) if setting.steps else None
    if fields is None:
        fields = _symmetric(setting, name, tol)
        if setting.steps:
            fields = breaking.unbroken_capacity(setting, fields)
    fields["notes"] = (
        _estimate_note(setting, name),
        *fields["notes"],
        *_bound_notes(setting, name, fields["alpha"], fields["uncertainty"]["alpha"]),
    )
    given = setting.echo("activation", "weights", "margin", "constraint", "ansatz")
    return CapacityResult(**given, criterion=name, asymptote=_asymptote(setting, name), **fields)


def _check_covered(setting: Setting, criterion: str) -> None:
    if setting.steps and criterion != "gardner":
        raise InvalidInput(
            f"criterion={criterion!r} belongs to the replica-symmetric theory. With broken symmetry use "
            "criterion='gardner'."
        )
    if criterion in _OF_REPRESENTATIONS:
        if not setting.is_plain:
            nearest = "entropy" if setting.weights.is_discrete else "gardner"
            raise InvalidInput(
                f"criterion={criterion!r} counts internal representations, which is covered for spherical weights "
                f"with no margin or constraint. Use criterion={nearest!r}."
            )
        finite_machine(setting.K, setting.decoder.name if setting.decoder else "committee")
    if criterion == "entropy" and not setting.weights.is_discrete:
        raise InvalidInput(
            "criterion='entropy' needs weights='binary': the volume of spherical weights is a share of the sphere, "
            "whose logarithm is negative at any load. For those use criterion='gardner'."
        )


def _symmetric(setting: Setting, criterion: str, tol: float | None) -> dict[str, Any]:
    if decoder := setting.votes:
        targets = Targets(tol or (replicon_tolerance if criterion == "at" else default_tolerance)(decoder.K))
        if criterion == "gardner":
            fields = votes.at_overlap_one(decoder, setting.weights)
        else:
            fields = votes.capacity(decoder, setting.weights, criterion, targets)
    else:
        machine = setting.machine(teacher=False)
        targets = targets_for(machine, tol)
        fields = one_field.capacity(
            machine, "gardner" if criterion in _OF_REPRESENTATIONS else criterion, tol
        )
        if criterion in _OF_REPRESENTATIONS:
            fields["notes"] = (
                "A single unit has one internal representation, which is stable until its volume vanishes.",
            )
    notes = (*fields.get("notes", ()), *targets.notes(fields, fields["uncertainty"]))
    if criterion != "entropy" and setting.weights.is_discrete:
        notes += ("Binary weights run out where their entropy vanishes: see criterion='entropy'.",)
    if criterion == "entropy" and setting.constraint:
        notes += (f"This is the load at which the solutions run out. {advice.SOFT_CONSTRAINT}",)
    if criterion != "at" and not setting.steps:
        notes += advice.on_capacity(setting)
    return fields | {"notes": notes}


def _estimate_note(setting: Setting, criterion: str) -> str:
    if setting.steps:
        lower = "" if setting.steps == "full" else " Further steps of breaking may lower it."
        return f"A replica estimate, not a proven capacity.{lower}"
    note = "A replica-symmetric estimate, not a proven capacity."
    return (
        note if criterion == "at" else f"{note} The symmetry may break at a lower load: see criterion='at'."
    )


def _bound_notes(setting: Setting, criterion: str, alpha: float, error: float) -> tuple[str, ...]:
    """The proofs are for sign units, with a hard constraint that is no looser than the sign."""
    if setting.margin < 0 or setting.constraint or criterion == "at":
        return ()
    if not (decoder := setting.decoder):
        return committee_notes(alpha) if setting.echo("activation")["activation"] == "sign" else ()
    # Parity attains the counting bound, so rounding must not decide.
    return (committee_notes(alpha) if decoder.family == "committee" else ()) or counting_notes(
        (1 - 1e-9) * alpha - error, decoder.K
    )


def _asymptote(setting: Setting, criterion: str) -> float | None:
    laws = {
        ("committee", "dominant", 0): "dominant_capacity",
        ("committee", "count", 0): "count_capacity",
        ("committee", "gardner", 0): "gardner_capacity",
        ("committee", "gardner", 1): "one_step_capacity",
        ("parity", "count", 0): "parity_capacity",
    }
    decoder = setting.votes
    law = decoder and setting.is_plain and laws.get((decoder.family, criterion, setting.steps))  # type: ignore[arg-type]
    return float(getattr(asymptotics, law)(setting.K)) if law else None
