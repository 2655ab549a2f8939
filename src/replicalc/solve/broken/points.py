"""From a state of a derived theory with broken symmetry to the `Point` that is reported."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from replicalc.errors import NotConverged
from replicalc.parisi.trials import SYMMETRIC_DEPTH
from replicalc.solve.accuracy import Targets, checked_tolerance
from replicalc.solve.broken.equilibrium import Breaking, Count, Search, State, unit_of
from replicalc.solve.broken.estimates import Estimate, limit_note, spare_note
from replicalc.solve.broken.full import estimate_of
from replicalc.solve.broken.openings import openings
from replicalc.solve.broken.steps import promised
from replicalc.solve.stationary.landscape import quietly
from replicalc.solve.stationary.point import Point
from replicalc.solve.stationary.regimes import MANY, as_ground_state, ground_state

Entries = dict[str, tuple[float, float]]  # each with its error

STEPS_ACCURACY, FULL_ACCURACY = 1e-8, 1e-5
_MARGINAL = 1e-11
_UNBROKEN = "Breaking replica symmetry gains nothing here, so this is the symmetric solution."
_CONVEX = "The problem is convex, so replica symmetry is not broken. This is the symmetric solution."
_AT_ONSET = (
    "Breaking replica symmetry gains less here than can be resolved, though the replicon is not clearly negative. This "
    "is the symmetric solution, with an uncertainty that covers a broken one."
)
_FROZEN = "The weights are frozen: the greatest overlap is the norm, and the entropy vanishes."
_FURTHER = (
    "The replicon is positive: a further step of breaking would gain something, so this is an approximation."
)


def broken_point(breaking: Breaking, parameters: Mapping[str, object], tol: object = None) -> Point:
    """The equilibrium, with the wells that it was compared with as its ``others``."""
    accuracy = checked_tolerance(tol) or (FULL_ACCURACY if breaking.steps == "full" else STEPS_ACCURACY)
    symmetric = min(accuracy, STEPS_ACCURACY)
    if not breaking.regimes:
        point = ground_state(breaking.symmetric, parameters, None, symmetric)
        return _unbroken(
            point, breaking.steps, "chi" in breaking.symmetric.unknowns and MANY not in point.notes, _CONVEX
        )
    given = tuple(breaking.symmetric.numbers(parameters))
    with quietly():
        states = Search(
            breaking, given, symmetric, lambda least, more: estimate_of(least, more, accuracy)
        ).states()
        first, *others = (point_of(breaking, given, each, accuracy) for each in states)
    return replace(first, others=tuple(replace(each, kind="metastable") for each in others))


def point_of(
    breaking: Breaking, given: Sequence[float], state: State, tol: float, is_final: bool = True
) -> Point:
    """Unless it ``is_final``, a symmetric state may be unstable."""
    well, pieces = state.symmetric, breaking.regimes[state.regime]
    if state.estimate:
        return _of_estimate(breaking, given, state, state.estimate, tol)
    assert well is not None
    point = as_ground_state(well, breaking.symmetric) if state.regime == "many" else well
    replicon = well.values.get("replicon", -1.0) + well.uncertainty.get("replicon", 0.0)
    if replicon <= _MARGINAL or not is_final:
        return _unbroken(point, breaking.steps, pieces.is_cold, _UNBROKEN)
    base, found = state.base, openings(state.base) if state.base else []
    # Where a minimiser jumps the replicon is infinite, however rare the jumps are.
    is_shallow = pieces.is_cold and all(each.depth > SYMMETRIC_DEPTH - 4 for each in found)
    if (
        not base
        or (replicon > 0.01 and not is_shallow)
        or (gain := promised(base, found)) > 1e-7 * base.magnitude
    ):
        raise NotConverged(
            f"Replica symmetry is unstable{breaking.symmetric.place(given)}, but no broken solution was found."
        )
    places = [math.exp(-each.depth) - base.trial.complements[0] for each in found if each.is_certain]
    width = 2 * max(map(abs, places), default=0.0 if replicon > 0.01 else math.sqrt(replicon)) * well["norm"]
    width += 4 * base.trial.complements[0] * well["norm"] * pieces.is_cold
    errors = {
        name: each + width * max(abs(point[name]), 1.0)
        for name, each in point.uncertainty.items()
        if name != "norm" or "norm" in pieces.unknowns
    }
    gain += min(base.noise, 1e-9 * base.magnitude)
    errors["value"] = point.uncertainty["value"] + gain * abs(unit_of(pieces, given))
    point = _unbroken(
        replace(point, uncertainty=point.uncertainty | errors, notes=()),
        breaking.steps,
        pieces.is_cold,
        _AT_ONSET,
    )
    sizes = [name for name in point.values if name.rstrip("0123456789") in ("m", "c", "one_minus_m")]
    return replace(
        point,
        uncertainty=point.uncertainty
        | dict.fromkeys([*sizes, "parisi"], math.inf if pieces.is_cold else 1.0),
    )


def _named(
    steps: Count,
    overlaps: Sequence[tuple[float, float]],
    sizes: Sequence[tuple[float, float]],
    is_cold: bool,
) -> Entries:
    """The unknowns of the ansatz. The levels that it has to spare lie at the greatest overlap.

    ``sizes`` has one for each overlap but the last. At T = 0 those are the rates c.
    """
    listed = list(overlaps)
    count = steps if steps != "full" else 1 if len(listed) <= 2 else 0
    spare = (sizes[-1] if sizes else (0.0, 0.0)) if is_cold else (1.0, 0.0)
    found = {f"q{k}": listed[min(k, len(listed) - 1)] for k in range(count + 1)}
    for k in range(count):
        suffix, size = str(k + 1) * (count > 1), sizes[k] if k < len(sizes) else spare
        found |= {f"m{suffix}": (0.0, 0.0), f"c{suffix}": size} if is_cold else {f"m{suffix}": size}
    return found | {"q_max": listed[-1]}


def _with_complements(entries: Entries, norm: tuple[float, float]) -> Entries:
    return entries | {
        f"one_minus_{name}": (1 - value, error)
        for name, (value, error) in entries.items()
        if name[0] == "q" and name[1:].isdigit() and norm[0] == 1 and norm[1] < 1e-12
    }


def _unbroken(point: Point, steps: Count, is_cold: bool, note: str) -> Point:
    def entry(name: str) -> tuple[float, float]:
        return point[name], point.uncertainty.get(name, 0.0)

    entries = _with_complements(_named(steps, [entry("q")], [], is_cold), entry("norm"))
    if "q_hat" in point and steps != "full":
        entries |= {f"q{k}_hat": entry("q_hat") for k in range(steps + 1)}
    if "one_minus_q" in point:
        entries |= {name: entry("one_minus_q") for name in entries if name.startswith("one_minus_q")}
    dropped = ("q_hat", "one_minus_q")
    values, errors = (
        {name: each for name, each in own.items() if name not in dropped}
        for own in (point.values, point.uncertainty)
    )
    return replace(
        point,
        values=values | {name: each for name, (each, _) in entries.items()},
        uncertainty=errors
        | {name: each for name, (_, each) in entries.items()}
        | {"overlaps": entry("q")[1], "parisi": 0.0},
        notes=(note, *point.notes),
        edges=tuple(dict.fromkeys("q0" if each == "q" else each for each in point.edges if each != "q_hat")),
        others=(),
        overlaps=(point["q"],),
        parisi=(math.inf if is_cold else 1.0,),
    )


def _of_estimate(
    breaking: Breaking, given: Sequence[float], state: State, estimate: Estimate, tol: float
) -> Point:
    pieces, trial, steps, fields = (
        breaking.regimes[state.regime],
        estimate.trial,
        breaking.steps,
        dict(estimate.fields),
    )
    (span, span_error), norm, is_frozen = fields.pop("span"), fields["norm"], state.regime == "frozen"
    if "norm" not in pieces.unknowns:
        fields["norm"] = norm = norm[0], 0.0
        span_error *= "R" in pieces.unknowns
    rest_errors = (
        span * trial.complements * np.expm1(np.minimum(estimate.depth_errors, 30.0))
        + trial.complements * span_error
    )
    is_at_zero = trial.depths[0] <= estimate.point.functional.depth_range[0]
    places = norm[0] - span + span * np.where(trial.depths > 1e-99, trial.overlaps, 0.0)
    overlaps = list(
        zip(places.tolist(), np.minimum(rest_errors + norm[1] + 2e-16, span).tolist(), strict=True)
    )
    strength, doubt = fields.pop("strength", (1.0, 0.0))
    sizes = list(
        zip(
            (strength * trial.sizes).tolist(),
            (strength * estimate.size_errors + doubt * trial.sizes).tolist(),
            strict=True,
        )
    )
    overlaps, sizes = ([*overlaps, norm], sizes) if is_frozen or pieces.is_cold else (overlaps, sizes[:-1])

    is_cold, taken = pieces.is_cold or (is_frozen and pieces.is_at_zero), len(sizes)
    conjugates = [fields.pop(name) for name in list(fields) if name.startswith("conjugate")]
    entries = _with_complements(_named(steps, overlaps, sizes, is_cold), norm)
    entries |= {
        f"one_minus_q{k}": (span * trial.complements[k], overlaps[k][1])
        for k in range(len(trial))
        if f"one_minus_q{k}" in entries
    }
    if is_frozen or state.regime == "many":  # whose conjugates are those of another potential
        fields = {name: each for name, each in fields.items() if not name.endswith("_hat")}
        fields |= {"chi": (0.0 if is_frozen else math.inf, 0.0)} if pieces.is_at_zero else {}
    elif conjugates and steps != "full":
        entries |= {f"q{k}_hat": conjugates[min(k, taken)] for k in range(steps + 1)}
    if is_cold:
        fields["q"] = norm
    unit = unit_of(pieces, given)
    entries = {"value": (unit * estimate.value, abs(unit) * estimate.error), **entries, **fields}
    notes = (_FROZEN,) * is_frozen
    if state.regime == "many" and (well := state.symmetric):
        loss, notes = (well["training_loss"], well.uncertainty["training_loss"]), (MANY,)
        entries |= {"training_loss": loss, "value": (well["alpha"] * loss[0], well["alpha"] * loss[1])}
    if estimate.is_extrapolated:
        entries.pop("replicon", None)
    values, errors = ({name: float(pair[part]) for name, pair in entries.items()} for part in (0, 1))
    notes += Targets(tol).notes(
        values, {name: each for name, each in errors.items() if values[name] or not name.startswith("one_")}
    )
    errors |= {
        "overlaps": max(each for _, each in overlaps),
        "parisi": max((each for _, each in sizes), default=0.0),
    }
    if estimate.is_extrapolated:
        errors["overlaps"] = max(
            overlaps[0][1], overlaps[-1][1], *np.diff([each for each, _ in overlaps]).tolist()
        )
        errors["parisi"] = max(np.diff([0.0, *(each for each, _ in sizes)]).tolist())
        notes += (limit_note(taken),)
    elif not taken:
        notes += (_UNBROKEN,)
    elif taken != steps:
        notes += (spare_note(taken),)
    elif values["replicon"] > errors["replicon"]:
        notes += (_FURTHER,)
    top = f"q{taken}" if f"q{taken}" in values else "q_max"
    return Point(
        value=values.pop("value"),
        values=dict(zip(breaking.symmetric.parameters, given, strict=True)) | values,
        residual=estimate.residual,
        uncertainty=errors,
        notes=notes,
        kind="equilibrium",
        edges=("q0",) * bool(is_at_zero) + (top,) * is_frozen + ("chi",) * (state.regime == "many"),
        overlaps=tuple(each for each, _ in overlaps),
        parisi=(*(each for each, _ in sizes), math.inf if is_cold else 1.0),
    )
