"""Where the storage solution of the infinitely wide tree ends, and where it turns unstable."""

import math
from typing import Any

import numpy as np
from scipy.special import expit

from replicalc.activations.covariance import Covariance
from replicalc.errors import NotConverged
from replicalc.solve.results import mode_of
from replicalc.solve.wide_curve import Curve, Overlaps, Point, replicon
from replicalc_generated import wide


def _load_fields(
    alpha: float, error: float, branch: str, *notes: str, residual: float = 0.0
) -> dict[str, Any]:
    return {
        "alpha": alpha,
        "uncertainty": {"alpha": error},
        "branch": branch,
        "residual": residual,
        "notes": notes,
    }


def gardner_limit(covariance: Covariance) -> dict[str, Any]:
    """The load at which q reaches 1."""
    alpha = float(wide.gardner_capacity(covariance.slope_at_one))
    if math.isinf(alpha):
        note = "The capacity is infinite: the activation jumps, or is as steep, so q stays below 1 at every load."
        return _load_fields(alpha, 0.0, "q = 1", note)
    return _load_fields(alpha, alpha * covariance.slope_error, "q = 1")


def instability_onset(curve: Curve) -> dict[str, Any]:
    """The least load at which the true saddle point is not stable."""

    def on_curve(at: Overlaps) -> Any:
        return replicon(at, curve.load(at))

    if curve.covariance.starts_flat:
        return _onset_at_zero(curve) or _onset_by_bisection(curve)
    logits = curve.scan[0]
    replicons = on_curve(curve.overlaps(logits[1:-1]))
    unstable = np.flatnonzero(replicons > 4 * curve.noise(logits[1:-1]))
    if not unstable.size:
        edge = gardner_limit(curve.covariance)
        last = math.exp(curve.scan[1][-2])
        edge["uncertainty"]["alpha"] += abs(edge["alpha"] - last)
        return edge | {"notes": ("The saddle point is stable up to the Gardner capacity.",)}

    stable = np.flatnonzero(replicons[: unstable[0]] < 0)
    if stable.size:
        cell = int(stable[-1]) + 1
        logit = curve.zero(on_curve, cell)
        residual = abs(float(on_curve(curve.overlaps(logit))))
        rate = (replicons[cell] - replicons[cell - 1]) / (logits[cell + 1] - logits[cell])
        reach = 2 * (4 * curve.noise(logit) + residual) / rate
        point = Point(logit, logit - reach, logit + reach, residual, curve.branch(cell))
        values, bounds = curve.measure(point, lambda at: {"alpha": curve.load(at)})
        best = curve.lowest(min(values["alpha"], _ceiling(curve)))[0]
        if abs(best.logit - logit) <= reach + best.high - best.low:
            return _load_fields(values["alpha"], bounds["alpha"], point.branch, residual=residual)
    return _onset_by_bisection(curve)


def _ceiling(curve: Curve) -> float:
    """The highest load at which the curve resolves a saddle point."""
    logits, loads = curve.scan
    return math.exp(loads[-1] - curve.noise(logits[-1]))


def _onset_at_zero(curve: Curve) -> dict[str, Any] | None:
    """The load at which q = 0 turns unstable, unless another branch has taken over by then."""
    at = curve.overlaps(-math.inf)
    start = replicon(at, 0.0)
    rate = replicon(at, 1.0) - start
    if not rate * _ceiling(curve) > -start:
        return None
    alpha = float(-start / rate)
    q = expit(curve.lowest(alpha)[0].logit)
    # A jump to a small q would have come earlier, by an amount of order q^2.
    error = 10 * q**2 + curve.noise(0.0) * (1 + alpha)
    return _load_fields(alpha, float(alpha * error), "q = 0") if q < 1e-4 else None


def _onset_by_bisection(curve: Curve) -> dict[str, Any]:
    """For a curve with several branches, where the instability may come with a jump from one to another."""

    def is_stable(alpha: float) -> bool:
        return bool(replicon(curve.overlaps(curve.lowest(alpha)[0].logit), alpha) < 0)

    ceiling = _ceiling(curve)
    low = high = 0.25
    while is_stable(high) and high < ceiling:
        low, high = high, min(1.25 * high, ceiling)
    while high - low > 1e-13 * high:
        middle = (low + high) / 2
        low, high = (middle, high) if is_stable(middle) else (low, middle)

    # Widen the bracket until each end is on its side beyond doubt.
    def is_clear(alpha: float, mode: str) -> bool:
        best, *rivals = curve.lowest(min(alpha, ceiling))
        values, bounds = curve.measure(best, lambda at: {"replicon": replicon(at, alpha)})
        gaps = (curve.entropy_gap(alpha, best, rival) for rival in rivals)
        return mode_of(values["replicon"], bounds["replicon"]) == mode and all(
            gap > error for gap, error in gaps
        )

    error = 1e-12 * high
    while not (is_clear(low - error, "stable") and is_clear(high + error, "unstable")):
        error *= 4
        if error > 0.01 * high:
            raise NotConverged(
                f"For activation={curve.covariance.name!r} the replicon stays too close to 0 to tell where it "
                f"changes sign, near alpha={high:.3g}. Look at solve.stability over a range of loads."
            )
    before, after = (curve.lowest(min(alpha, ceiling))[0] for alpha in (low - error, high + error))
    if abs(expit(after.logit) - expit(before.logit)) > 0.01:
        note = "The saddle point changes branch here, so replicon_011 jumps across 0."
        return _load_fields(high, error + high - low, "jump", note)
    return _load_fields(high, error + high - low, before.branch)
