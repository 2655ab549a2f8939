"""Generated code, checked against a circuit: the same expression in arithmetic that cannot overflow, with quadrature
that finds poles, peaks and weight far out."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from replicalc.solve.stationary.coordinates import Generated
from replicalc.solve.stationary.system import ROUNDING_SHARE, Table

_MODERATE = (1e-20, 1e20)


class Checker(Protocol):
    """`replicalc.averages.adaptive.circuit.Circuit`. It takes the arguments of the generated code."""

    @property
    def depth(self) -> int: ...

    def __call__(self, *arguments: Any) -> tuple[Table, Table]: ...

    def trouble(self, *arguments: Any) -> tuple[str, bool]: ...


class Observable(NamedTuple):
    """An expression beside the potential. ``evaluate`` takes the same arguments, and gives a value and its size."""

    evaluate: Generated
    circuit: Callable[[], Checker]
    is_tame: bool = False
    is_adaptive: bool = False

    @classmethod
    def adaptive(cls, circuit: Callable[[], Checker]) -> "Observable":
        """Evaluated by its circuit."""
        return cls(as_generated(circuit()), circuit, is_adaptive=True)


def are_ordinary(parameters: Sequence[Any], has_steps: bool) -> bool:
    """Whether a low power of each stays far from the ends of the doubles. A 0 may hold a step right at its jump."""
    sizes = np.abs(np.concatenate([np.ravel(each) for each in (1.0, *parameters)]))
    return bool((((sizes == 0) & (not has_steps)) | ((_MODERATE[0] < sizes) & (sizes < _MODERATE[1]))).all())


def is_vast(unknown: float) -> bool:
    """Whether a low power of it may overflow."""
    return _MODERATE[1] <= abs(unknown) < np.inf


def as_generated(circuit: Checker) -> Generated:
    """A circuit in the place of generated code, which gives each result with the size of its terms."""

    def evaluate(*arguments: Any) -> tuple[Any, ...]:
        values, errors = circuit(*arguments)
        values = np.where(errors < np.inf, values, np.nan)
        sizes = 2 * np.abs(values) + 4 * errors / ROUNDING_SHARE
        return tuple(row for pair in zip(values, sizes, strict=True) for row in pair)

    return evaluate


def with_errors(evaluate: Generated, arguments: Sequence[Any], resolution: int) -> tuple[Table, Table]:
    """The results of generated code, and their errors: from rounding, and as the next coarser rule shows them."""
    fine, coarse = (np.array(evaluate(*arguments, each)) for each in (resolution, resolution - 1))
    return fine[::2], ROUNDING_SHARE * fine[1::2] + 3 * np.abs(fine[::2] - coarse[::2])


def disagree(generated: tuple[Table, Table], checked: tuple[Table, Table]) -> Any:
    """For each point, whether the circuit contradicts the generated code, or has a value that this lacks.

    It contradicts nothing where it is itself in doubt. Nor does it where only a derivative has a pole: as that of
    ln |x - m| shows, the principal value that the generated rules give is then the right one.
    """
    (values, errors), (right, margins) = generated, checked
    is_finite, is_known = np.isfinite(values + errors), np.isfinite(right + margins)
    is_off = is_known & ~(np.abs(values - right) <= errors + margins + 1e-300)
    is_off |= is_known & ~is_finite
    return is_off.any(axis=0) | (is_finite[0] & ~np.isfinite(right[0]))


def better(
    generated: tuple[Table, Table], checked: tuple[Table, Table], is_trusted: bool
) -> tuple[Table, Table]:
    """The results of the circuit, with their errors.

    Generated code has more digits next to an edge, and finer rules for a nest. If it ``is_trusted``, its results
    are taken where they are the more accurate, and are not contradicted. So are its principal values.
    """
    (values, errors), (right, margins) = generated, checked
    is_principal = np.isnan(right) & np.isfinite(right[0])
    is_taken = ~disagree(generated, checked) & ((is_trusted & ~(errors > margins)) | is_principal)
    is_taken &= np.isfinite(values + errors) & (errors < 1e-3 * np.abs(values).max(axis=0, initial=1.0))
    return np.where(is_taken, values, right), np.where(is_taken, errors, margins)
