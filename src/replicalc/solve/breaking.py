"""Broken replica symmetry as the public solvers offer it: which method serves a model."""

import math
from typing import Any

from replicalc.errors import InvalidInput
from replicalc.model.setting import Setting
from replicalc.solve.broken import one_step, parisi

Fields = dict[str, Any]

_NO_GAIN = "Breaking the symmetry gains nothing here, so these are the replica-symmetric values."


def entropy(setting: Setting, alpha: float, tol: float | None) -> Fields | None:
    """Gardner's entropy with broken symmetry. None where that gains nothing."""
    if setting.votes:
        raise InvalidInput(
            f"Broken symmetry at a given load is not covered at K={setting.K:.6g}. Give K=1 or K=inf; or, at this K, "
            "use capacity with criterion='gardner' and ansatz='1RSB'."
        )
    fields = parisi.entropy(
        setting.machine(teacher=False).covariance, setting.margin, setting.steps, alpha, tol
    )
    return fields and fields | {"alpha": alpha, "Q2": None, "one_minus_Q2": None}


def capacity(setting: Setting, tol: float | None) -> Fields | None:
    """The capacity with broken symmetry. None where that gains nothing."""
    if not setting.votes:
        return parisi.capacity(setting.machine(teacher=False).covariance, setting.margin, setting.steps, tol)
    if setting.steps != 1:
        raise InvalidInput(
            f"More than one step of breaking is not covered at K={setting.K:.6g}. Use ansatz='1RSB', or K=1 or K=inf."
        )
    return one_step.capacity(setting.votes, tol)


def unbroken(setting: Setting, symmetric: Fields) -> Fields:
    """A replica-symmetric saddle point as the answer to a broken ansatz."""
    return _with_one_overlap(setting, symmetric, symmetric["q"], symmetric["uncertainty"]["q"], 1.0)


def unbroken_capacity(setting: Setting, symmetric: Fields) -> Fields:
    """The same for a capacity, where the one overlap is 1."""
    return _with_one_overlap(setting, symmetric, 1.0, 0.0, math.inf)


def _with_one_overlap(setting: Setting, symmetric: Fields, q: float, error: float, parisi_: float) -> Fields:
    # With q1 = q0, every m gives the same result, so m stays None.
    overlaps = dict.fromkeys(("q0", "q1") if setting.steps == 1 else ("q0",), q)
    uncertainty = symmetric["uncertainty"] | dict.fromkeys((*overlaps, "overlaps"), error) | {"parisi": 0.0}
    order = overlaps | {"overlaps": (q,), "parisi": (parisi_,)}
    return symmetric | order | {"uncertainty": uncertainty, "notes": (_NO_GAIN, *symmetric["notes"])}
