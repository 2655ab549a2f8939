"""A phase of a theory with broken symmetry, followed to other parameters; and how far it is from each way to end."""

import contextlib
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from replicalc.averages.chain.levels import Array, Indices
from replicalc.errors import NoSolution, Unresolved
from replicalc.parisi.derived import DerivedPoint
from replicalc.parisi.trials import NoValue, Trial
from replicalc.solve.broken.ascent import Ascent
from replicalc.solve.broken.descent import Staircase
from replicalc.solve.broken.equilibrium import Breaking, Count, Search, State, base_of, holding
from replicalc.solve.broken.estimates import Estimate
from replicalc.solve.broken.openings import probes_of
from replicalc.solve.broken.steps import settled, with_more_steps
from replicalc.solve.stationary.answer import stationary_point
from replicalc.solve.stationary.point import Point
from replicalc_generated.prelude import gauss_legendre

DYNAMIC, DISTANT, ORDER, ENTROPY = "dynamic", "distant", "order", "entropy"
NEGLIGIBLE = 1e-9  # a margin that may be rounding, as in a phase that is marginal throughout
_AT_ZERO = 1e-9
_STEPS_FOR_FULL = 2
_CLOSE = 0.004 * 2.0 ** np.arange(7)  # the depths of further probes, from an overlap in use


class Signature(NamedTuple):
    """What tells phases apart. ``steps`` are all that the ansatz has, if those in use are unstable."""

    regime: str
    steps: float
    starts_at_zero: bool
    vanishing: tuple[bool, ...]


def _bare(point: DerivedPoint) -> Estimate:
    """With no errors."""
    none, fields = 0 * point.trial.depths, {name: (each, 0.0) for name, each in point.fields.items()}
    return Estimate(point.value, 0.0, point.trial, none, none, point, fields=fields)


@dataclass(frozen=True)
class Phase:
    """A stationary ``state`` at the ``given`` parameters, which need not be stable."""

    breaking: Breaking
    given: tuple[float, ...]
    state: State

    @classmethod
    def at(cls, breaking: Breaking, given: tuple[float, ...]) -> "Phase":
        """The equilibrium, to about seven digits. Full breaking is represented by two steps."""

        def finish(least: Staircase, more: Count) -> Estimate:
            least = with_more_steps(least, _STEPS_FOR_FULL - 1 if more == "full" else more)[0]
            return _bare(settled(least, replace(least.point.functional, grade=1)))  # type: ignore[arg-type]

        return cls(breaking, given, Search(breaking, given, 1e-8, finish).states()[0])

    @property
    def point(self) -> DerivedPoint | None:
        """None on an edge of the symmetric theory."""
        return self.state.estimate.point if self.state.estimate else self.state.base  # type: ignore[return-value]

    @property
    def taken(self) -> int:
        """The number of steps in use."""
        if not (point := self.point) or point.is_rigid:
            return 0
        return len(point.trial) - 1 + (point.functional.is_cold or self.state.regime == "frozen")

    @property
    def has_steps_left(self) -> bool:
        return self.breaking.steps == "full" or self.taken < self.breaking.steps

    @cached_property
    def signature(self) -> Signature:
        point, regime = self.point, self.state.regime
        if point is None:
            return Signature(regime, 0, False, ())
        steps = self.taken
        if self.has_steps_left and self.observable("replicon") > NEGLIGIBLE:
            steps = math.inf if self.breaking.steps == "full" else self.breaking.steps  # type: ignore[assignment]
        return Signature(
            regime, steps, bool(point.trial.depths[0] < 1e-50) and steps < math.inf, tuple(self._vanishing)
        )

    @property
    def _vanishing(self) -> list[bool]:
        """For each outer unknown, whether a symmetry holds it at 0."""
        functional = self.point.functional  # type: ignore[union-attr]
        pairs = zip(functional.pieces.outer, functional.outer, strict=True)
        return [name != "norm" and abs(each) < _AT_ZERO for name, each in pairs]

    def observable(self, name: str) -> float:
        fields = self.state.estimate.point.fields if self.state.estimate else self.state.symmetric.values  # type: ignore[union-attr]
        return fields.get(name, math.nan)

    def followed(self, given: tuple[float, ...], grade: int = 1) -> "Phase":
        """The same stationary point at other parameters. Raises `Unresolved` if it does not get there."""
        point, state = self.point, self.state
        if point and not point.is_rigid:
            there = _stationary(
                replace(point.functional, parameters=given, grade=grade)(point.trial), self._vanishing
            )
            if state.regime == "many":  # which has the least loss on every example
                state = state._replace(symmetric=self._well(given))
            return Phase(
                self.breaking, given, State(state.regime, there.value, state.symmetric, None, _bare(there))
            )
        pieces, well = self.breaking.regimes[state.regime], self._well(given)
        base = base_of(pieces, given, well)
        if (base is None) != (point is None):
            raise Unresolved("its well has vanished")
        height = self.breaking.height(state.regime, given, well)
        return Phase(self.breaking, given, State(state.regime, height, well, base))

    def _well(self, given: tuple[float, ...]) -> Point:
        """The symmetric point there that is nearest to this one's."""
        landscape, old = self.breaking.symmetric, self.state.symmetric
        own = landscape.degenerate if self.state.regime == "many" and landscape.degenerate else landscape
        try:
            found = stationary_point(own, dict(zip(own.parameters, given, strict=True)))
        except NoSolution as error:
            raise Unresolved("its well has vanished") from error
        wells = [each for each in (found, *found.others) if each.kind != "unstable"]
        return min(
            wells,
            key=lambda each: (
                sum(abs(math.atan(each[name]) - math.atan(old[name])) for name in own.unknowns) if old else 0
            ),
        )

    @property
    def is_a_minimum(self) -> bool:
        """In its own levels. Newton's method may have been drawn to a saddle."""
        point = self.point
        return not (point and self.taken) or bool(
            Staircase(point).curvatures.min(initial=0.0) > -1e-12 * point.magnitude
        )

    @property
    def ways_to_end(self) -> list[str]:
        """The names of its margins. Each is positive while the phase is stable."""
        if not (point := self.point):
            return []
        pieces, is_warm = point.functional.pieces, not point.functional.pieces.is_at_zero
        names = [
            f"replicon {k}"
            for k in range(len(point.replicons))
            if self.has_steps_left or (k == 0 and point.trial.depths[0] < 1e-50)
        ]
        may_freeze = (
            self.state.regime == "usual"
            and is_warm
            and "frozen" in self.breaking.regimes
            and self.has_steps_left
        )
        return [
            *names[point.is_rigid :],
            *[ORDER] * (any(self._vanishing) and not point.is_rigid),
            *[ENTROPY] * (may_freeze or pieces.is_a_count),
            *[DISTANT] * self.has_steps_left,
        ]

    def margin(self, name: str) -> float:
        """One of the `ways_to_end`; that of the dynamic transition; or an observable."""
        point = self.point
        if point is None or not (name in (ORDER, ENTROPY, DISTANT, DYNAMIC) or name.startswith("replicon ")):
            return self.observable(name)
        if name == ORDER:
            return float(Ascent(Staircase(point)).curvatures[0])
        if name == ENTROPY:
            return point.value if point.functional.pieces.is_a_count else self._entropy(point)
        if name in (DISTANT, DYNAMIC):
            return self.distant(name)[0]
        return -float(point.replicons[int(name.split()[1])])

    def _entropy(self, point: DerivedPoint) -> float:
        frozen = holding(replace(point.functional, pieces=self.breaking.regimes["frozen"]), "strength", 1.0)
        return -frozen(point.trial).inner_slope("strength")

    def distant(self, name: str) -> tuple[float, float]:
        """A margin against a level away from those in use, and its depth. It is 1 where no place stands out."""
        point = self.point
        assert point
        if name == DYNAMIC and (self.taken or point.functional.pieces.is_at_zero):
            return 1.0, math.nan
        found = []
        for depth in _upward_zeros(point, name == DYNAMIC):
            start = float(point.trial.depths[np.abs(point.trial.depths - depth).argmin()])
            margin = _mismatch(point, depth)[0] if name == DYNAMIC else _cost(point, start, depth)
            # It vanishes like this power where the new level joins one in use.
            found.append((margin / math.tanh(abs(depth - start)) ** (3 if name == DYNAMIC else 4), depth))
        return min(found, default=(1.0, math.nan))


def _stationary(point: DerivedPoint, vanishing: list[bool]) -> DerivedPoint:
    """By Newton's method, which does not ask for stability. What a symmetry holds at 0 stays there."""
    count = 2 * len(point.trial)
    is_free = np.append(np.ones(count, dtype=bool), np.logical_not(vanishing))
    is_free[count - 1], is_inside = point.functional.is_cold, point.trial.depths[0] > 1e-50
    before = math.inf
    for _ in range(25):
        is_free[0] = is_inside and not point.fixes_least_overlap
        (gradient, hessian), (more, outer, mixed) = point.derivatives, point.outer_derivatives
        gradient, hessian, step = (
            np.append(gradient, more),
            np.block([[hessian, mixed], [mixed.T, outer]]),
            np.zeros(len(is_free)),
        )
        step[is_free] = -np.linalg.lstsq(hessian[np.ix_(is_free, is_free)], gradient[is_free], rcond=1e-14)[0]
        length = float(np.abs(step).max())
        if length < 1e-11 or before / 3 < length < 1e-7:
            break
        before, trial = length, point.trial
        gaps = np.append(np.diff(trial.depths, prepend=0.0), np.diff(np.log(trial.sizes)))
        closing = -np.append(np.diff(step[:count:2], prepend=0.0), np.diff(step[1:count:2]))
        step /= max(1.0, 2 * length, float((1.5 * closing / gaps).max()))
        moved = Trial(trial.depths + step[:count:2], trial.sizes * np.exp(step[1:count:2]))
        if moved.depths[-1] > point.functional.depth_range[1]:
            raise NoValue("its greatest overlap has reached the norm")
        point = replace(point.functional, outer=tuple(point.functional.outer + step[count:]))(moved)
    else:
        raise NoValue("two of its levels have merged")
    if np.diff(point.trial.depths).min(initial=1.0) < 1e-5:
        raise NoValue("two of its levels have merged")
    is_free[0], is_free[count - 1] = is_inside, True
    has_fallen = any(
        abs(each) < 1e-7
        for each, is_zero in zip(point.functional.outer, vanishing, strict=True)
        if not is_zero
    )
    if has_fallen or np.abs(gradient[~is_free]).max(initial=0.0) > 1e-9 * point.magnitude:
        raise NoValue("its symmetry has changed")
    return point


def _probed(point: DerivedPoint, depths: Array) -> tuple[Trial, list[int], Indices]:
    """Its Parisi function with levels at these depths too; and the places of its own, and of those."""
    trial, every = point.trial, np.union1d(point.trial.depths, depths)
    sizes = np.append(0.0, trial.sizes)[np.searchsorted(trial.depths, every, side="right")]
    return Trial(every, sizes), np.searchsorted(every, trial.depths).tolist(), np.searchsorted(every, depths)


def _mismatch(point: DerivedPoint, depth: float) -> list[float]:
    """With its derivative."""
    probes, _, (place,) = _probed(point, np.array([depth]))
    return [float(each[place]) for each in point.mismatches(probes)]


def _upward_zeros(point: DerivedPoint, of_the_derivative: bool) -> list[float]:
    """Those of the mismatch away from the overlaps in use, where the cost has a minimum; or those of its derivative.

    Where the mismatch is negative at one of the second kind, the cost has a second minimum above the one overlap.
    """
    own, order = point.trial.depths, int(of_the_derivative)
    close = np.add.outer(own, np.append(-_CLOSE, _CLOSE)).ravel()
    depths = np.append(probes_of(point)[0].depths, close[close > 0])
    probes, _, _ = _probed(point, depths[np.abs(depths[:, None] - own).min(axis=1) > _CLOSE[0] / 2])
    values, depths = point.mismatches(probes)[order], probes.depths
    is_idle = ~np.isin(depths, own) & (depths > (own[0] if of_the_derivative else 1e-50))
    found = []
    for k in np.flatnonzero((values[:-1] < 0) & (values[1:] > 0) & is_idle[:-1] & is_idle[1:]):
        with contextlib.suppress(ValueError):  # a sign that only noise has changed
            found.append(brentq(lambda depth: _mismatch(point, depth)[order], *depths[k : k + 2], xtol=1e-11))
    return found


def _cost(point: DerivedPoint, start: float, end: float) -> float:
    """That of a level at the depth ``end``, by Gauss's rule from an overlap in use."""
    nodes, weights = gauss_legendre(8 + 4 * point.functional.resolution + int(abs(end - start)))
    probes, in_use, places = _probed(point, start + (end - start) * nodes)
    cost = point.cost(probes, in_use)
    return float((end - start) * weights @ (cost.slopes * cost.rates)[places])
