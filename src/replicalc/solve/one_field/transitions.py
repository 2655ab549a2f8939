"""The least load at which a quantity changes sign on the true saddle point: a capacity, an instability, a jump."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from replicalc.errors import Unresolved
from replicalc.model.machine import Bounded, Field, State
from replicalc.solve.accuracy import Targets
from replicalc.solve.one_field.curve import Curve, Saddle
from replicalc.solve.stationary.polish import TO_ROUNDING, Root, Sample, System, Table, polish

_ROUGHLY = Targets(1e-5)
_BRACKET = 1e-5  # relative, of a load that is found by bisection before it is polished


@dataclass(frozen=True)
class Transition:
    """A load, with a bound on its error. On the branch ``"jump"`` the quantity jumps across 0."""

    alpha: float
    error: float
    branch: str
    residual: float = 0.0


def first_rise(curve: Curve, field: Field, targets: Targets) -> Transition | None:
    """Where ``field``, which is negative at low loads and linear in the load, first turns positive. None if nowhere."""
    if curve.machine.starts_flat and (found := _at_zero(curve, field, targets)):
        return found
    values, errors = _along(curve, field)
    rising = np.array([True, *map(bool, curve.stretches)])
    positive = np.flatnonzero((values > errors) & rising)
    has_one_branch = max(curve.stretches) <= 1 and not curve.machine.starts_flat
    if has_one_branch and not positive.size and all(curve.stretches):
        return None
    if has_one_branch and positive.size and (negative := np.flatnonzero(values[: positive[0]] < 0)).size:
        k, t = int(negative[-1]), curve.scan.t
        root = _on_branch(
            curve, field, t[k] + (t[k + 1] - t[k]) * values[k] / (values[k] - values[k + 1]), targets
        )
        if root is None:
            raise Unresolved("the sign changes too close to q = 1 to be resolved")
        return _found(root, curve.branch(k))
    return _by_bisection(curve, field, targets)


@lru_cache(maxsize=128)
def _along(curve: Curve, field: Field) -> tuple[Table, Table]:
    """The field at each point of the scan, at that point's own load."""
    with np.errstate(all="ignore"):
        pairs = [field(at, np.exp(curve.machine.log_load(at)[0])) for at in curve.scan.states]
    values, errors = map(np.concatenate, zip(*pairs, strict=True))
    return values, errors + 4 * curve.scan.noise * (1 + abs(values))


def _found(root: Root, branch: str) -> Transition:
    return Transition(root.fields["alpha"], root.uncertainty["alpha"], branch, root.residual)


def _on_branch(curve: Curve, field: Field, t: float, targets: Targets) -> Root | None:
    def sample(points: Table, resolution: int, nudges: Table) -> Sample:
        at = curve.machine.at(points[0], resolution)
        load, noise = curve.machine.log_load(at)
        alpha = np.exp(load)
        value, error = field(at, alpha)
        return Sample([(value, error + noise)], {"alpha": (alpha, alpha * noise)})

    return polish(System(sample), np.array([t]), targets)


def _at_zero(curve: Curve, field: Field, targets: Targets) -> Transition | None:
    """The load at which the field vanishes at q = 0, unless another branch has taken over by then."""

    def load(at: State) -> dict[str, Bounded]:
        (start, start_error), (end, end_error) = field(at, 0.0), field(at, 1.0)
        rate = end - start
        return {"alpha": (-start / rate, (start_error - start * (start_error + end_error) / rate) / rate)}

    flat = curve.machine.at(-math.inf, TO_ROUNDING)
    (start, start_error), (end, end_error) = field(flat, 0.0), field(flat, 1.0)
    if not end - start > 1e3 * (start_error + end_error):  # it does not rise, and so vanishes at no load
        return None
    root = curve.evaluated(-math.inf, load, targets)
    if not 0 < root.fields["alpha"] < max(curve.ceiling, math.exp(curve.scan.loads[0]) * 1.001):
        return None
    # Just below, since a branch may grow out of q = 0 at this very load.
    best = _best(curve, field, root.fields["alpha"] * (1 - 1e-10))
    return _found(root, "q = 0") if best and best.t == -math.inf else None


def _best(curve: Curve, field: Field, alpha: float) -> Saddle | None:
    return next(iter(curve.saddles(alpha, lambda at: {"field": field(at, alpha)}, _ROUGHLY)), None)


def _by_bisection(curve: Curve, field: Field, targets: Targets) -> Transition | None:
    """For a curve with several branches, where the sign may change with a jump from one to another."""

    def is_before(saddle: Saddle | None) -> bool:
        return saddle is not None and saddle.fields["field"] < saddle.uncertainty["field"]

    ceiling = max(curve.ceiling, *(math.exp(height - 1e-6) for _, height, _ in curve.turns.values()), 0.0)
    low = high = min(0.25, ceiling / 2)
    while not is_before(_best(curve, field, low)):
        low, high = low / 2, low
    while is_before(_best(curve, field, high)):
        if high >= ceiling:
            return None
        low, high = high, min(high * (1.25 if high < 100 else 10), ceiling)
    while high - low > _BRACKET * high:
        middle = (low + high) / 2
        low, high = (middle, high) if is_before(_best(curve, field, middle)) else (low, middle)

    before, after = _best(curve, field, low), _best(curve, field, high)
    if before and after and before.branch == after.branch:
        root, branch = _on_branch(curve, field, before.t, targets), before.branch
    else:
        root, branch = _coexistence(curve, before.t, after.t, targets) if before and after else None, "jump"
    if not root or abs(root.fields["alpha"] / high - 1) > 100 * _BRACKET:
        raise Unresolved(f"the sign changes near alpha={high:.5g}, where the branches cannot be told apart")
    return _found(root, branch)


def _coexistence(curve: Curve, before: float, after: float, targets: Targets) -> Root | None:
    """The load at which the branches through these two coordinates have the same entropy. The first may be q = 0."""
    machine, is_free = curve.machine, math.isfinite(before)

    def sample(points: Table, resolution: int, nudges: Table) -> Sample:
        late, early = (
            machine.at(points[0], resolution),
            machine.at(points[1] if is_free else before, resolution),
        )
        (load, noise), (other, other_noise) = machine.log_load(late), machine.log_load(early)
        alpha = np.exp(load)
        (higher, error), (lower, other_error) = machine.entropy(late, alpha), machine.entropy(early, alpha)
        equations = [(higher - lower, error + other_error), (load - other, noise + other_noise)]
        return Sample(equations[: 1 + is_free], {"alpha": (alpha, alpha * noise)})

    return polish(System(sample), np.array([after, before][: 1 + is_free]), targets)


def spinodal(curve: Curve) -> Transition:
    """The highest load at which the curve has a saddle point."""
    scan = curve.scan
    peaks = [(height, error) for _, height, error in curve.turns.values()]
    if curve.machine.starts_flat:  # q = 0 is a minimum up to the limit of the curve there
        growth = scan.loads[0] - scan.loads[1]
        if growth > 0.01 or scan.loads[0] > 600:
            return Transition(math.inf, 0.0, "q = 0")
        limit = scan.loads[0] + growth / math.expm1(scan.t[1] - scan.t[0])
        peaks.append((limit, 30 * scan.noise[0] + 100 * growth**2))
    height, error = max(peaks)
    return Transition(math.exp(height), math.exp(height) * float(error), "q > 0")
