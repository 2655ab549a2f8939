"""The generated code of a derived potential, for any number of steps. All of it is terms of ln Z / N."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from replicalc.averages.chain.kernels import Kernel
from replicalc.parisi.jets import Piece


class Scales(NamedTuple):
    """The load; the norm if it is fixed, or else a bound on it; the teacher's; and T, or 1 where there is none.

    A spin glass needs no bound: its potential goes on beyond the greatest norm, to which it may come very close.
    """

    alpha: float
    norm: float
    teacher_norm: float
    temperature: float


@dataclass(frozen=True)
class Pieces:
    """The routines take the parameters, the strength and the resolution last.

    Attributes
    ----------
    is_cold, is_at_zero
        Whether these are the terms of a limit T -> 0, and whether the model has T = 0. Its ground states may be frozen
        or many, and then have the terms of another model above T = 0.
    level, common, innermost
        The terms without an average: one of each level, and those of the least and the greatest overlap.
    weights, examples
        The kernels of the nests. Normal weights have none, and neither has the energy of a spin glass.
    covariance
        That of a wide tree's output, in the overlap q.
    conjugate, stiffness
        A spin glass's conjugate of q, and its V_hat.
    unknowns
        Those beside the levels'. Each is ``"max"``, ``"min"``, or ``""`` if it is a conjugate.
    observables
        Those that have no nest. They take the mean overlap, the outermost eigenvalue, R, M and the norm.
    """

    is_cold: bool
    is_at_zero: bool
    is_a_count: bool
    level: Piece
    common: Piece
    innermost: Piece
    weights: tuple[Kernel, ...]
    examples: tuple[Kernel, ...]
    covariance: Piece | None
    conjugate: Piece | None
    stiffness: Piece | None
    scales: Callable[..., Any]
    unknowns: Mapping[str, str]
    observables: Mapping[str, Callable[..., Any]]
    has_a_loss: bool

    @property
    def is_a_glass(self) -> bool:
        return self.conjugate is not None

    @property
    def has_conjugates(self) -> bool:
        """Whether those of the overlaps are unknowns."""
        return bool(self.weights) and not self.is_a_glass

    @property
    def outer(self) -> list[str]:
        return [name for name, sense in self.unknowns.items() if sense == "max"]

    @property
    def inner(self) -> list[str]:
        return [name for name, sense in self.unknowns.items() if sense != "max"]
