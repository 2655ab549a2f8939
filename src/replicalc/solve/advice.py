"""What a replica-symmetric result of storage says about itself: that no solutions are left, or what to try next."""

import math
from functools import lru_cache

from replicalc.committee.one_step.selection import covers
from replicalc.errors import NoSolution, NotConverged
from replicalc.model.decoders import Decoder
from replicalc.model.setting import Setting
from replicalc.solve.broken import one_step, parisi
from replicalc.solve.guard import strictly
from replicalc.solve.one_field import saddle as one_field

SOFT_CONSTRAINT = (
    "That holds for a constraint with the values 0 and 1 only. With any other, gardner_entropy is ln(Z)/N, "
    "which includes the energy and counts nothing."
)
_UNSTABLE = "Replica symmetry is unstable here."
_ONE_STEP = "For the capacity with one step of symmetry breaking, use criterion='gardner' with ansatz='1RSB'."
_NONE_LEFT = "no solutions are left at this load, and these values only continue the theory."


def on_entropy(setting: Setting, entropy: float, error: float) -> tuple[str, ...]:
    """What a negative ``gardner_entropy`` means. That of real weights is always negative, and needs no note."""
    if not setting.weights.is_discrete or entropy >= -error:
        return ()
    return (f"The entropy is negative: {_NONE_LEFT}" + f" {SOFT_CONSTRAINT}" * bool(setting.constraint),)


def if_unstable(setting: Setting) -> tuple[str, ...]:
    """The note for a saddle point that is unstable, if a broken ansatz is covered."""
    if not setting.can_break:
        return ()
    if setting.votes:
        return (_UNSTABLE + f" {_ONE_STEP}" * covers(setting.votes),)
    return (f"{_UNSTABLE} Try solve.gardner with ansatz='1RSB' or ansatz='full'.",)


def on_capacity(setting: Setting) -> tuple[str, ...]:
    """The same for a capacity."""
    if not setting.can_break:
        return ()
    if setting.votes:
        return (_ONE_STEP,) * covers(setting.votes)
    note = "Replica symmetry is unstable at this load. Try ansatz='1RSB' or ansatz='full'."
    return (note,) * one_field.ends_unstable(setting.machine(teacher=False))


def on_load(setting: Setting, alpha: float) -> tuple[str, ...]:
    """The note for a load past the capacity with one step of breaking, where the symmetric point may seem stable."""
    if alpha <= (highest := _one_step_capacity(setting, alpha)):
        return ()
    return (
        f"One step of symmetry breaking puts the capacity at {highest:.4g}, a replica estimate: {_NONE_LEFT}",
    )


def has_lower_broken_point(setting: Setting, alpha: float) -> bool:
    """Whether one step of breaking is found to lower the entropy, or to leave no solutions."""
    if setting.votes or not _may_break(setting):
        return bool(on_load(setting, alpha))
    try:
        with strictly():
            return (
                parisi.entropy(setting.machine(teacher=False).covariance, setting.margin, 1, alpha, 1e-3)
                is not None
            )
    except NoSolution:
        return True
    except (NotConverged, ArithmeticError):
        return False


def _may_break(setting: Setting) -> bool:
    """Whether one step is covered. The solutions of a perceptron with no negative margin are convex, and need none."""
    if setting.votes:
        return setting.can_break and covers(setting.votes)
    is_convex = setting.decoder and setting.margin >= 0
    return setting.can_break and not is_convex and parisi.MARGINS[0] <= setting.margin <= parisi.MARGINS[1]


def _one_step_capacity(setting: Setting, alpha: float) -> float:
    """With its error added. Infinite where it is not known, or lies clearly above this load."""
    if not _may_break(setting):
        return math.inf
    if decoder := setting.votes:
        return _with_votes(decoder) if one_step.may_exceed_capacity(decoder, alpha) else math.inf
    covariance = setting.machine(teacher=False).covariance
    try:
        load, error, _ = parisi.capacity_bounds(covariance, setting.margin, 1, parisi.STEPS_TOLERANCE)
    except (NotConverged, ArithmeticError):
        return math.inf
    return load * math.exp(error)


@lru_cache(maxsize=64)
def _with_votes(decoder: Decoder) -> float:
    try:
        with strictly():
            found = one_step.capacity(decoder, 1e-6 if decoder.K <= 3 else 1e-2)
    except (NotConverged, ArithmeticError):
        return math.inf
    return found["alpha"] + found["uncertainty"]["alpha"] if found else math.inf
