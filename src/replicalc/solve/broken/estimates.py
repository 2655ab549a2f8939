"""A minimum of Parisi's functional with its errors, from the solver's refinement."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from replicalc.averages.chain.levels import Array
from replicalc.errors import Unresolved
from replicalc.parisi.trials import AnyPoint, Trial
from replicalc.solve.accuracy import Targets
from replicalc.solve.broken.ascent import descend, polished, remaining
from replicalc.solve.broken.descent import Staircase
from replicalc.solve.stationary.refinement import refine
from replicalc.solve.stationary.system import Solution

SLACK = 2e-6  # what levels that gain next to nothing leave uncertain in a field
_FINEST = 7
_SHARED = 1 / 60  # of the largest change of a level, what each is taken to have at least


@dataclass(frozen=True)
class Estimate:
    """The least value of the functional and where it lies, each with a bound on its absolute error.

    ``point`` is the last evaluation beside it. ``is_extrapolated`` marks a limit of infinitely many steps. The
    ``fields`` are the point's, each with its error.
    """

    value: float
    error: float
    trial: Trial
    depth_errors: Array
    size_errors: Array
    point: AnyPoint
    is_extrapolated: bool = False
    fields: dict[str, tuple[float, float]] = field(default_factory=dict)

    @property
    def residual(self) -> float:
        """What is left of the equations, relative to the terms of the value."""
        return float(np.max(np.abs(Staircase(self.point).slopes), initial=0.0) / self.point.magnitude)

    def is_within(self, tol: float) -> bool:
        """Whether the value, each 1 - q and each size have this relative accuracy."""
        sizes = self.size_errors / np.maximum(self.trial.sizes, 1.0)
        return self.has_value_within(tol) and max(*self.depth_errors, *sizes) <= tol

    def has_value_within(self, tol: float) -> bool:
        return self.error <= tol * (1.0 if self.point.functional.at_capacity else max(abs(self.value), 1.0))


def counted(steps: int) -> str:
    return f"{steps} step{'s' * (steps > 1)}"


def limit_note(taken: int) -> str:
    """For an estimate that `is_extrapolated`."""
    return (
        f"overlaps and parisi are a staircase of {taken} steps that stands for the limit of infinitely many. "
        "Their uncertainty is its widest and its highest step."
    )


def spare_note(taken: int) -> str:
    """For one with fewer steps than were asked for."""
    return f"Beyond {counted(taken)}, further breaking gains nothing that double precision resolves."


def refined(least: Staircase, tol: float) -> Estimate:
    """Refine until the accuracy is ``tol``, or rounding takes over. Two grades gain about two digits."""
    functional = least.point.functional

    def on_grade(grade: int, last: Solution | None, shortfall: float) -> Solution:
        if last is None:
            return _solution(least)
        there = replace(last.model.point.functional, grade=grade)(last.model.minimum()[1])
        finer = descend(there, 0.0, min(1e-4, tol**0.5 / 10))
        if finer.is_degenerate:
            raise Unresolved("a minimum with broken symmetry vanishes at a finer resolution")
        return _solution(finer)

    return _estimate(refine(on_grade, range(functional.grade, _FINEST + 2, 2), Targets(tol)))


def compared(minima: Sequence[Staircase]) -> Estimate:
    """The finer of two minima, with the error that the coarser shows."""
    return _estimate(refine(lambda least, last, shortfall: _solution(least), minima, Targets(1.0)))


def _solution(least: Staircase) -> Solution:
    rough, least = least.point.fields, polished(least)
    (value, trial), (error, errors) = least.minimum(), least.errors()
    others = {name: each for name, each in least.point.fields.items() if math.isfinite(each)}
    # A field is that of the last point, which a further step would change by this share of what the last one did.
    share = min(10 * remaining(least) ** 0.5, 1.0)
    doubts = [share * abs(each - rough[name]) + 1e-12 * max(abs(each), 1.0) for name, each in others.items()]
    name, value, unit = (
        ("alpha", math.exp(value), math.exp(value))
        if least.point.functional.at_capacity
        else ("value", value, 1.0)
    )
    names = [name, *(f"{each}{level}" for level in range(len(trial)) for each in ("one_minus_q", "m"))]
    levels = np.column_stack([trial.complements, trial.sizes]).ravel()
    names += [f"field {each}" for each in others]
    fields = np.concatenate([[value], levels, list(others.values())])
    own = np.concatenate([[unit * (error + least.point.noise / 10)], levels * errors, doubts])
    return Solution(
        np.log(levels),
        dict(zip(names, fields.tolist(), strict=True)),
        dict(zip(names, own.tolist(), strict=True)),
        model=least,
        sensitivity=np.concatenate([[0.0], _SHARED * levels, np.full(len(others), _SHARED**2)]),
    )


def _estimate(solution: Solution | None) -> Estimate:
    assert solution is not None  # since every grade has a minimum, or raises
    (value, trial), (error, *errors) = solution.model.minimum(), solution.uncertainty.values()
    error /= solution.fields.get("alpha", 1.0)
    point, levels = solution.model.point, np.array(errors[: 2 * len(trial)])
    fields = {
        name: (each, solution.uncertainty.get(f"field {name}", 0.0)) for name, each in point.fields.items()
    }
    return Estimate(value, error, trial, levels[::2] / trial.complements, levels[1::2], point, fields=fields)
