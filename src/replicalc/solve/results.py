"""What the solvers return."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from replicalc.tables.display import result_as_html

Mode = Literal["stable", "marginal", "unstable"]


def _optional(default: object) -> Any:
    """A field that a table shows only where it is in use."""
    return field(default=default, metadata={"optional": True})


def mode_of(replicon: float, uncertainty: float) -> Mode:
    """The verdict on a replicon. One that cannot be told from 0 is marginal."""
    if abs(replicon) <= uncertainty:
        return "marginal"
    return "stable" if replicon < 0 else "unstable"


@dataclass(frozen=True, kw_only=True)
class Result:
    """The fields of every result. A field with no meaning at that point is None.

    Attributes
    ----------
    ansatz
        ``"RS"`` for replica symmetry, or the broken symmetry that was asked for.
    branch
        Which saddle point this is.
    method
        How the average over the K units was taken.
    residual
        How far the saddle-point equations are from holding, as a relative difference of their two sides.
    uncertainty
        A bound on the absolute numerical error of each computed field.
    notes
        What to know before quoting the result, such as a missed accuracy or a negative entropy.
    """

    K: int | float
    decoder: str
    ansatz: str = "RS"
    branch: str
    method: str
    residual: float
    uncertainty: dict[str, float]
    notes: tuple[str, ...] = ()

    def _repr_html_(self) -> str:
        return result_as_html(self)


@dataclass(frozen=True, kw_only=True)
class _Patterns:
    """What departs from the paper's storage problem: the arguments of these names."""

    weights: str = _optional("spherical")
    margin: float = _optional(0.0)
    constraint: str | None = _optional(None)


@dataclass(frozen=True, kw_only=True)
class _Breaking:
    """The order parameter of broken replica symmetry. Its fields are None with ``ansatz="RS"``.

    Attributes
    ----------
    overlaps, parisi
        The overlaps in rising order, and Parisi's x from each of them on. At a capacity it is x / (1 - q_max).
    q0, q1, m
        The least overlap; and with one step, the greatest and the x between them.
    """

    overlaps: tuple[float, ...] | None = _optional(None)
    parisi: tuple[float, ...] | None = _optional(None)
    q0: float | None = _optional(None)
    q1: float | None = _optional(None)
    m: float | None = _optional(None)


@dataclass(frozen=True, kw_only=True)
class SaddlePoint(Result):
    """A result at the load ``alpha``. ``Q2`` is the mean square of a unit's mean vote, (14)."""

    alpha: float
    q: float
    one_minus_q: float
    Q2: float | None
    one_minus_Q2: float | None


@dataclass(frozen=True, kw_only=True)
class StorageResult(SaddlePoint):
    """A saddle point of the storage problem."""

    def stability_arguments(self) -> dict[str, Any]:
        """The arguments at which `solve.stability` examines this saddle point."""
        return {"K": self.K, "alpha": self.alpha, "r": 1.0, "decoder": self.decoder}

    @cached_property
    def stable(self) -> bool | None:
        """Whether replica symmetry holds here, as far as we can find. None where it is broken already.

        It is computed on first use: no replicon may be unstable, and no broken saddle point lower.
        """
        from replicalc.solve.replicons import is_stable  # here, since the solvers import this module

        is_broken = len(getattr(self, "overlaps", None) or ()) > 1
        return None if is_broken else is_stable(self.stability_arguments())


@dataclass(frozen=True, kw_only=True)
class GardnerResult(_Breaking, _Patterns, StorageResult):
    """The typical volume of weights that store the patterns: ``gardner_entropy`` is ln(V_G) / N.

    With binary weights V_G is the number of solutions. With broken symmetry ``q`` is the greatest overlap.
    """

    gardner_entropy: float
    activation: str = "sign"

    def stability_arguments(self) -> dict[str, Any]:
        names = ("activation", "weights", "margin", "constraint")
        return super().stability_arguments() | {name: getattr(self, name) for name in names}


@dataclass(frozen=True, kw_only=True)
class DominantResult(GardnerResult):
    """The internal representations that dominate the volume: ``entropy`` is N_D, (23)."""

    q_star: float
    one_minus_q_star: float
    entropy: float


@dataclass(frozen=True, kw_only=True)
class CountResult(StorageResult):
    """All internal representations that can be realised: ``entropy`` is N_R, (18)."""

    mu: float
    entropy: float

    def stability_arguments(self) -> dict[str, Any]:
        return super().stability_arguments() | {"r": 0.0}


@dataclass(frozen=True, kw_only=True)
class SpectrumResult(StorageResult):
    """One point of the curve N(w): there are exp(N entropy) volumes of size exp(N w). ``g`` is (5)."""

    r: float
    q_star: float
    one_minus_q_star: float
    g: float
    w: float
    entropy: float

    def stability_arguments(self) -> dict[str, Any]:
        return super().stability_arguments() | {"r": self.r}


@dataclass(frozen=True, kw_only=True)
class StabilityResult(_Patterns, SaddlePoint):
    """The replicons K^2 Delta of (33). A negative one is stable, and one within its uncertainty of 0 marginal."""

    r: float
    replicon_011: float
    replicon_122: float | None
    mode_011: Mode
    mode_122: Mode | None
    activation: str = "sign"


@dataclass(frozen=True, kw_only=True)
class TeacherResult(SaddlePoint):
    """Learning a rule: ``bayes_entropy`` is S_G, (51), and ``entropy`` is M_D, (54)."""

    q_star: float | None
    one_minus_q_star: float | None
    entropy: float | None
    bayes_entropy: float
    gibbs_error: float
    bayes_error: float
    activation: str = "sign"
    weights: str = _optional("spherical")
    noise: float = _optional(0.0)


@dataclass(frozen=True, kw_only=True)
class TeacherSpectrumResult(SaddlePoint):
    """One point of the curve of volumes with a teacher. ``s`` is (10), and ``p`` the overlap with the teacher."""

    r: float
    p: float
    one_minus_p: float
    q_star: float
    one_minus_q_star: float
    s: float
    w: float
    entropy: float


@dataclass(frozen=True, kw_only=True)
class CapacityResult(_Breaking, _Patterns, Result):
    """A replica estimate ``alpha`` of the capacity, beside its leading large-K ``asymptote``."""

    criterion: str
    alpha: float
    asymptote: float | None
    activation: str = "sign"


@dataclass(frozen=True, kw_only=True)
class ThresholdResult(Result):
    """The load ``alpha`` at which a student starts to learn, and whether q then grows from 0 or jumps."""

    alpha: float
    continuous: bool


@dataclass(frozen=True, kw_only=True)
class PerfectLearningResult(Result):
    """The load ``alpha`` at which a student jumps to its teacher, and the ``spinodal`` where the other branch ends."""

    alpha: float
    spinodal: float
    activation: str = "sign"
    weights: str = "binary"
    noise: float = 0.0
