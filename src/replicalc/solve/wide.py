"""The infinitely wide tree, K = inf, with any activation."""

import math
from typing import Any

from scipy.special import expit

from replicalc.activations.covariance import Covariance, covariance_of
from replicalc.errors import InvalidInput, NoSolution
from replicalc.solve.accuracy import Targets
from replicalc.solve.results import (
    CapacityResult,
    GardnerResult,
    StabilityResult,
    TeacherResult,
    estimate_note,
    mode_of,
)
from replicalc.solve.wide_capacities import gardner_limit, instability_onset
from replicalc.solve.wide_curve import Curve, Fields, Overlaps, Point, curve_of, replicon
from replicalc_generated import activations, wide

_TOLERANCE = 1e-6


def gardner(alpha: float, activation: object, tol: float | None) -> GardnerResult:
    """Gardner's volume."""
    curve = _storage_curve(covariance_of(activation), alpha)
    return GardnerResult(
        **_saddle(curve, alpha, tol, lambda at: {"gardner_entropy": curve.entropy(at, alpha)})
    )


def teacher(alpha: float, activation: object, tol: float | None) -> TeacherResult:
    """Learning a rule. M_D grows like ln K, so it has no value here, and neither has q*."""
    curve = curve_of(covariance_of(activation), True)

    def fields(at: Overlaps) -> dict[str, Any]:
        return {
            "bayes_entropy": curve.entropy(at, alpha),
            "gibbs_error": wide.gibbs_error(at.one_minus_Q2),
            "bayes_error": wide.bayes_error(at.Q2, at.one_minus_Q2),
        }

    return TeacherResult(
        **_saddle(curve, alpha, tol, fields), q_star=None, one_minus_q_star=None, entropy=None
    )


def stability(alpha: float, r: float, activation: object, tol: float | None) -> StabilityResult:
    """The replicons. Only sign units have internal representations, and so a mode 122 and an r other than 1."""
    covariance = covariance_of(activation)
    inner = {1: activations.SIGN_REPLICON_122, 0: activations.SIGN_COUNT_REPLICON_122}
    is_sign = covariance.name == "sign"
    if r not in (inner if is_sign else [1]):
        raise InvalidInput(
            f"r={r:g} is not valid at K=inf with activation={covariance.name!r}. Give r=1"
            + (
                " or r=0, or a finite K."
                if is_sign
                else ": other r need the internal representations of sign units."
            )
        )
    curve = _storage_curve(covariance, alpha)
    fields = _saddle(curve, alpha, tol, lambda at: {"replicon_011": replicon(at, alpha)})
    replicon_122 = inner[int(r)] if is_sign else None
    if is_sign:
        fields["uncertainty"]["replicon_122"] = 0.0
    return StabilityResult(
        **fields,
        r=r,
        replicon_122=replicon_122,
        mode_011=mode_of(fields["replicon_011"], fields["uncertainty"]["replicon_011"]),
        mode_122=None if replicon_122 is None else mode_of(replicon_122, 0.0),
    )


def capacity(criterion: str, activation: object, tol: float | None) -> CapacityResult:
    """The load at which q reaches 1 (``"gardner"``), or at which the mode 011 turns unstable (``"at"``)."""
    covariance = covariance_of(activation)
    fields = (
        gardner_limit(covariance)
        if criterion == "gardner"
        else instability_onset(curve_of(covariance, False))
    )
    missed = Targets(tol or _TOLERANCE).notes(fields, fields["uncertainty"])
    fields["notes"] = (estimate_note(criterion), *fields["notes"], *missed)
    return CapacityResult(**_machine(covariance), **fields, criterion=criterion, asymptote=None)


def _machine(covariance: Covariance) -> dict[str, Any]:
    method = f"central limit, Q2 by {covariance.method}"
    return {"K": math.inf, "decoder": "committee", "activation": covariance.name, "method": method}


def _storage_curve(covariance: Covariance, alpha: float) -> Curve:
    highest = float(wide.gardner_capacity(covariance.slope_at_one))
    if alpha >= highest * (1 + covariance.slope_error) or alpha == highest:
        raise NoSolution(
            f"No saddle point exists for alpha={alpha:g}: for activation={covariance.name!r} the overlap q "
            f"reaches 1 at the Gardner capacity {highest:.7g}. Give a load between 0 and that."
        )
    return curve_of(covariance, False)


def _saddle(curve: Curve, alpha: float, tol: float | None, own: Fields) -> dict[str, Any]:
    """The fields that every saddle point has, and its ``own``."""

    def fields(at: Overlaps) -> dict[str, Any]:
        return {name: getattr(at, name) for name in ("q", "one_minus_q", "Q2", "one_minus_Q2")} | own(at)

    best, *rivals = curve.lowest(alpha)
    values, uncertainty = curve.measure(best, fields)
    notes = _on_rivals(curve, alpha, best, rivals) + Targets(tol or _TOLERANCE).notes(values, uncertainty)
    return (
        _machine(curve.covariance)
        | values
        | {"alpha": alpha, "branch": best.branch, "residual": best.residual}
        | {"uncertainty": uncertainty, "notes": notes}
    )


def _on_rivals(curve: Curve, alpha: float, best: Point, rivals: list[Point]) -> tuple[str, ...]:
    notes = []
    for rival in rivals:
        if not best.low <= rival.logit <= best.high:
            gap, error = curve.entropy_gap(alpha, best, rival)
            verdict = (
                "ties with this one within the numerical error"
                if gap <= error
                else "has a higher free energy"
            )
            notes.append(f"Another saddle point, at q = {expit(rival.logit):.6g}, {verdict}.")
    return tuple(notes)
