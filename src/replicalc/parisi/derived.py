"""A derived potential as a functional of the Parisi function: ln Z / N, or at T = 0 minus the least energy.

At each trial the conjugates are solved for, and so are the other unknowns in which the value is least.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from replicalc.averages.chain.derived import Chain
from replicalc.averages.chain.kernels import Kernel
from replicalc.averages.chain.levels import Array
from replicalc.averages.chain.meshes import FINENESS, Untabulated
from replicalc.parisi.pieces import Pieces
from replicalc.parisi.stability import Responses
from replicalc.parisi.terms import Side, Terms
from replicalc.parisi.trials import SYMMETRIC_DEPTH, AnyFunctional, AnyPoint, Cost, NoValue, Trial

_DEEPEST, _DEEPEST_OF_A_MAP = 26.0, 19.0
_INNER_STEPS = 40
_IDLE = 1e-4  # the gain of an overlap's own loop, below which a few turns of that solve its equation
_UNTABULATED = "the averages of a level cannot be tabulated"
_FURTHEST = 40.0  # of a coordinate that is a logarithm
_NOISE = (math.inf, 3e-7, 1e-9, 2e-12, 1e-13, 1e-13)  # of a chain, at each resolution


@dataclass(frozen=True)
class Guess:
    """Of the conjugates, at some depths; and of the coordinates of the other inner unknowns."""

    depths: tuple[float, ...]
    rises: tuple[float, ...]
    others: Mapping[str, float]

    def rises_at(self, trial: Trial, is_cold: bool) -> Array:
        """Between two depths the conjugate is taken to be a power of 1 - q, and below the least to be linear."""
        if not self.rises or len(trial) == len(self.depths):
            return np.array(self.rises)
        known, depths = np.cumsum(self.rises), np.array(self.depths)
        places, new = (-np.exp(-each / 2) if is_cold else np.expm1(each) for each in (depths, trial.depths))
        first, last = (-1.0, 0.0) if is_cold else (0.0, 1e30)
        far = known[-1] if is_cold else last * (known[-1] + 1e-3) / (places[-1] + 1e-3)
        found = np.interp(new, [first - 1e-300, *places, last], [0.0, *known[: len(places)], far])
        return np.maximum(
            np.diff([0.0, *found, *[far] * is_cold]),
            [0.0, *[1e-9 * far * is_cold] * (len(found) - 1 + is_cold)],
        )


@dataclass(frozen=True)
class Derived(AnyFunctional):
    """At these ``parameters``. The inner unknowns start from a ``guess``, where those that are ``held`` stay."""

    pieces: Pieces
    parameters: tuple[float, ...]
    guess: Guess
    held: tuple[str, ...] = field(default=())

    @property
    def is_cold(self) -> bool:
        return self.pieces.is_cold

    @property
    def depth_range(self) -> tuple[float, float]:
        return 1e-100, _DEEPEST_OF_A_MAP if self.pieces.covariance else _DEEPEST

    @property
    def resolution(self) -> int:
        return min(1 + (self.grade + 1) // 2, len(FINENESS) - 1)

    def __call__(self, trial: Trial) -> "DerivedPoint":
        try:
            point = DerivedPoint(self, trial)
            for _ in range(8):
                if not point.fixes_least_overlap:
                    break
                depth, (least, *others) = point.answered_depth, point.trial.depths
                if abs(depth - least) <= 1e-12 * least or depth >= min(others, default=_DEEPEST):
                    break
                point = DerivedPoint(point.functional, Trial(np.array([depth, *others]), trial.sizes))
            return point
        except (Untabulated, np.linalg.LinAlgError, OverflowError) as error:
            raise NoValue(_UNTABULATED) from error


class DerivedPoint(AnyPoint):
    """That functional at one trial."""

    functional: Derived

    def __init__(self, functional: Derived, trial: Trial) -> None:
        self.functional, self.trial, pieces = functional, trial, functional.pieces
        self._chains: dict[tuple[Kernel, Side], Chain] = {}
        rises, others = functional.guess.rises_at(trial, pieces.is_cold), dict(functional.guess.others)
        first, outer = 2 * len(trial), dict(zip(pieces.outer, functional.outer, strict=True))
        senses = np.array([""] * len(rises) + [pieces.unknowns[name] for name in others], dtype=str)
        is_free = np.array(
            [not self.is_rigid] * len(rises)
            + [not self.is_rigid and name not in functional.held for name in others],
            dtype=bool,
        )
        free, before = first + np.flatnonzero(is_free), math.inf
        for _ in range(_INNER_STEPS):
            self.terms = terms = Terms(
                pieces,
                trial,
                rises,
                others | outer,
                functional.parameters,
                functional.resolution,
                self._chains,
            )
            if not np.isfinite(terms.hessian).all() or not math.isfinite(terms.value):
                raise NoValue("the potential has no finite value")
            step = np.zeros(len(senses))
            step[is_free] = _inner_step(
                terms.gradient[free], terms.hessian[np.ix_(free, free)], senses[is_free] == "min"
            )
            scales = np.append(
                rises + 1e-6 * rises.sum() + 1e-12,
                [max(abs(each), 1.0) if not pieces.unknowns[name] else 1.0 for name, each in others.items()],
            )
            length = float(np.abs(step / scales).max(initial=0.0))
            if length < 1e-4 * 0.03**functional.resolution or before / 4 < length < 1e-5:
                break
            before, step = length, step / max(1.0, np.abs(step / scales)[len(rises) :].max(initial=0.0))
            rises = _risen(rises, step[: len(rises)])
            others = {
                name: each + more
                for (name, each), more in zip(others.items(), step[len(rises) :], strict=True)
            }
            if any(abs(each) > _FURTHEST for name, each in others.items() if pieces.unknowns[name]):
                raise NoValue("an unknown grows without bound")
        else:
            raise NoValue("the equations of the conjugates have no root")
        self.functional = replace(functional, guess=Guess(tuple(trial.depths), tuple(rises), others))

        # What is left of the last step, and the response of the inner unknowns to the others.
        kept, step = np.r_[:first, first + len(senses) : len(terms.gradient)], step[is_free]
        mixed = terms.hessian[np.ix_(free, kept)]
        self._value = terms.value + float(terms.gradient[free] @ step) / 2
        self._gradient = terms.gradient[kept] + step @ mixed
        self._hessian = terms.hessian[np.ix_(kept, kept)] - mixed.T @ np.linalg.solve(
            terms.hessian[np.ix_(free, free)], mixed
        )

    @property
    def is_rigid(self) -> bool:
        """Whether it stands for the symmetric ground state, whose unknowns were given."""
        return self.functional.is_cold and self.trial.depths.tolist() == [SYMMETRIC_DEPTH]

    @property
    def value(self) -> float:
        return self._value

    @property
    def magnitude(self) -> float:
        return self.terms.magnitude + 1e-300

    @property
    def noise(self) -> float:
        return (
            max(_NOISE[self.functional.resolution] * bool(self._chains), 1e-14, 1e-8 * self.is_rigid)
            * self.magnitude
        )

    @property
    def derivatives(self) -> tuple[Array, Array]:
        count = 2 * len(self.trial)
        return self._gradient[:count], self._hessian[:count, :count]

    @property
    def outer_derivatives(self) -> tuple[Array, Array, Array]:
        count = 2 * len(self.trial)
        return self._gradient[count:], self._hessian[count:, count:], self._hessian[:count, count:]

    @property
    def least_share(self) -> float:
        # Without chi the outermost eigenvalue is no yardstick, and the energy takes its place.
        share = self.trial.sizes[0] * self.trial.complements[0] * self.terms.values["span"]
        has_chi = not self.functional.is_cold or "chi" in self.terms.values
        return float(share / self.terms.eigenvalues[0] if has_chi else self.trial.sizes[0] * self.magnitude)

    @cached_property
    def starts_flat(self) -> bool:
        probes = Trial(
            np.append(self.functional.depth_range[0], self.trial.depths), np.append(0.0, self.trial.sizes)
        )
        return bool(abs(self._responses(probes).mismatch[0]) < 1e-10)

    def inner_slope(self, name: str) -> float:
        """The derivative in the coordinate of an inner unknown, which vanishes unless that is held."""
        return float(
            self.terms.gradient[
                [*self.functional.guess.others].index(name) - len(self.functional.pieces.unknowns)
            ]
        )

    def inherent_errors(self) -> tuple[float, Array]:
        rounding = 2e-15 * self.magnitude * len(self.trial)
        return rounding, np.full(2 * len(self.trial), rounding)

    def _responses(self, probes: Trial) -> Responses:
        known = self._chains if probes is self.trial else {}
        try:
            return Responses(self.functional.pieces, self.terms, probes, known)
        except Untabulated as error:
            raise NoValue(_UNTABULATED) from error

    def cost(self, probes: Trial, in_use: list[int]) -> Cost:
        noise = self.noise / self.magnitude / 10
        return self._responses(probes).cost(None if self.is_rigid else in_use, self.magnitude, noise)

    @cached_property
    def fixes_least_overlap(self) -> bool:
        """With many spins in each coupling, a small overlap has next to no conjugate."""
        pieces = self.functional.pieces
        return (
            pieces.is_a_glass
            and bool(pieces.weights)
            and not self.is_rigid
            and bool(self.replicons[0] < _IDLE - 1)
        )

    @property
    def answered_depth(self) -> float:
        """That of the overlap which the spins give the least conjugate."""
        share = float(self._responses(self.trial).answers[0]) / self.terms.values["span"]
        is_noise = (
            share < max(10 * _NOISE[self.functional.resolution], 1e-8) ** 2
        )  # it is the mean of a square
        return self.functional.depth_range[0] if is_noise else -math.log1p(-min(share, 1 - 1e-15))

    def mismatches(self, probes: Trial) -> tuple[Array, Array]:
        """What has the sign of the slope of that cost, and its derivative in the depth."""
        return self._responses(probes).mismatches()

    @cached_property
    def replicons(self) -> Array:
        """That of each overlap. Negative is stable."""
        return self._responses(self.trial).replicons()

    @cached_property
    def fields(self) -> dict[str, float]:
        pieces, terms, values = self.functional.pieces, self.terms, self.terms.values
        found = {name: values[name] for name in (*pieces.unknowns, "norm")}
        weights = np.diff(self.trial.sizes, prepend=0.0)
        found["q"] = values["norm"] if pieces.is_cold else float(weights @ terms.overlaps)
        if "strength" in values:  # the replicas of a smallest block are one
            share = 0.0 if pieces.is_at_zero else values["strength"]
            found["q"] = share * found["q"] + (1 - share) * values["norm"]
        at = found["q"], terms.eigenvalues[0], values.get("R", 0.0), values.get("M", 0.0), values["norm"]
        found |= {name: float(each(*at, *terms.given)) for name, each in pieces.observables.items()}
        if pieces.is_a_glass and pieces.weights:
            found["magnetization"] = self._chains[pieces.weights[0], terms.of_weights].means()[0]
        if pieces.has_a_loss:
            found["training_loss"] = sum(
                self._chains[each, terms.of_examples].means()[1] for each in pieces.examples
            )
        if pieces.has_conjugates:
            found |= {f"conjugate {k}": each for k, each in enumerate(terms.conjugates.tolist())}
        return found | {"span": values["span"], "replicon": float(self.replicons.max())}


def _inner_step(gradient: Array, hessian: Array, is_least: Array) -> Array:
    """Newton's. It goes downhill in the unknowns in which the value is least, once the conjugates have followed."""
    least, rest = np.flatnonzero(is_least), np.flatnonzero(~is_least.astype(bool))
    solved = np.linalg.solve(
        hessian[np.ix_(rest, rest)], np.column_stack([gradient[rest], hessian[np.ix_(rest, least)]])
    )
    reduced = (
        np.column_stack([gradient[least], hessian[np.ix_(least, least)]])
        - hessian[np.ix_(least, rest)] @ solved
    )
    curvatures, modes = np.linalg.eigh(reduced[:, 1:])
    step = np.empty(len(gradient))
    step[least] = np.clip(-modes @ (reduced[:, 0] @ modes / np.abs(curvatures)), -1.0, 1.0)
    step[rest] = -solved @ np.append(1.0, step[least])
    return step


def _risen(rises: Array, step: Array) -> Array:
    """A rise that would lose more than half shrinks exponentially from there on, and none grows too fast."""
    shrunk = rises / 2 * np.exp(np.clip(2 * step / (rises + 1e-300) + 1, -3, 0))
    moved = np.where(step > -rises / 2, rises + np.minimum(step, 10 * rises + 1), shrunk)
    moved[:1] = np.where(
        np.abs(rises[:1] + step[:1]) < 0.02 * rises[:1], np.maximum(rises[:1] + step[:1], 0.0), moved[:1]
    )
    return np.asarray(moved)
