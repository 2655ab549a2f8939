"""What accuracy a result aims for, and the scale against which each field's error is measured."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from replicalc.errors import InvalidInput
from replicalc.inputs import positive_number

ROUNDING = 1e-13  # what doubles leave of a result, after quadrature and the equations' conditioning
LOOSEST = 0.1


def checked_tolerance(tol: object) -> float | None:
    """The user's ``tol``, or None for the default."""
    if tol is None:
        return None
    number = positive_number("tol", tol)
    if number > LOOSEST:
        raise InvalidInput(
            f"tol={number} is not valid. Give a number above 0 and up to {LOOSEST}, or leave it out."
        )
    return number


def default_tolerance(K: int) -> float:
    """The averages over K units are cheapest to get right at small K, and where the central limit holds."""
    if K <= 3:
        return 1e-8
    if K <= 15:
        return 1e-5
    return 1e-4 if K <= 10**5 else 1e-6


def replicon_tolerance(K: int) -> float:
    """The replicons hold higher derivatives, which converge more slowly."""
    return 1e-5 if K <= 3 or K >= 10**6 else 1e-3


def scale(name: str, value: float) -> float:
    """Small complements and error rates are measured relatively, and so is all else from size 1 up."""
    relative = name.startswith("one_minus_") or name.endswith("_error") or name == "alpha"
    return max(abs(value), 1e-300 if relative else 1.0)


@dataclass(frozen=True)
class Targets:
    """The tolerance of all fields, but for the ``rough`` ones, which have their own."""

    tol: float
    rough: Mapping[str, float] = field(default_factory=dict)

    def allowed(self, name: str, value: float) -> float:
        """The absolute error that this field may have."""
        return max(self.tol, self.rough.get(name, 0.0)) * scale(name, value)

    def shortfall(self, fields: Mapping[str, float], uncertainty: Mapping[str, float]) -> float:
        """The largest ratio of an error bound to its target."""
        return max(
            (error / self.allowed(name, fields[name]) for name, error in uncertainty.items()), default=0.0
        )

    def notes(self, fields: Mapping[str, float], uncertainty: Mapping[str, float]) -> tuple[str, ...]:
        """A note if any field misses its target."""
        missed = [name for name, error in uncertainty.items() if error > self.allowed(name, fields[name])]
        if not missed:
            return ()
        worst = max(uncertainty[name] / scale(name, fields[name]) for name in missed)
        return (
            f"The accuracy {self.tol:.0e} was not reached for {', '.join(missed)}: the error is bounded by "
            f"{worst:.1e} only. See uncertainty.",
        )
