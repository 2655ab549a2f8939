"""Every saddle point of a machine with one field, from one curve.

The potential is linear in the load, so its equation gives the load at which each q is stationary. One curve, of that
load against the weights' coordinate, then holds every branch: each rising stretch is one, and so is q = 0 if the curve
starts flat. The curve is scanned once, and gives `polish` its starting points.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from replicalc.errors import Unresolved
from replicalc.model.machine import Bounded, Machine, State
from replicalc.solve.accuracy import Targets
from replicalc.solve.stationary.polish import Root, Sample, System, Table, polish

Fields = Callable[[State], Mapping[str, Bounded]]

_FAR = np.array([36.0, 40, 46, 54, 70, 100, 150, 230, 350, 500])  # where the curve is a power law
_BAND = 48  # points of the scan that share a rule
_TINY = -9.0  # a coordinate below which q may be too small to be told from 0


@dataclass(frozen=True)
class Saddle:
    """A saddle point, whose field ``objective`` decides between branches. At q = 0 its ``t`` is -inf."""

    t: float
    branch: str
    fields: dict[str, float]
    uncertainty: dict[str, float]
    residual: float


@dataclass(frozen=True)
class Scan:
    """The curve at the coordinates ``t``: the logarithm of the load, a bound on its error, and the states in bands."""

    t: Table
    loads: Table
    noise: Table
    states: list[State]


@dataclass(frozen=True, eq=False)
class Curve:
    """The curve of one machine."""

    machine: Machine

    @cached_property
    def scan(self) -> Scan:
        machine, (low, high) = self.machine, self.machine.limits
        inner = np.concatenate([-_FAR[::-1], np.arange(-30, 34.1, machine.energy.spacing), _FAR])
        t = np.concatenate([[low], inner[(low + 0.1 < inner) & (inner < high - 0.1)], [high]])
        bands = np.array_split(t, math.ceil(len(t) * machine.energy.cost / _BAND))
        with np.errstate(all="ignore"):
            states = [machine.at(band, machine.energy.resolution) for band in bands if len(band)]
            loads, noise = map(np.concatenate, zip(*map(machine.log_load, states), strict=True))
        if np.isnan(loads).any():
            raise Unresolved(f"the averages have no value at ln(q / (1-q)) = {t[np.isnan(loads)][0]:.3g}")
        return Scan(t, loads, noise + machine.energy.scan_error(t), states)

    @cached_property
    def stretches(self) -> list[int]:
        """For each cell of the scan, the number of the rising stretch that it is in, from 1; or 0 if it falls."""
        changes, noise = np.diff(self.scan.loads), 2 * self.scan.noise
        numbers, count, rising = [], 0, False
        for change, bound in zip(changes, np.maximum(noise[:-1], noise[1:]), strict=True):
            if abs(change) > bound:
                count, rising = count + (change > 0 and not rising), change > 0
            numbers.append(max(count, 1) if rising or not count else 0)
        return numbers

    def branch(self, cell: int) -> str:
        """The name of the branch that passes through this cell of the scan."""
        total = max(self.stretches)
        return "q > 0" if total <= 1 else f"q > 0, {max(self.stretches[: cell + 1]) or 1} of {total}"

    @cached_property
    def ceiling(self) -> float:
        """The highest load at which the curve resolves a saddle point."""
        return math.exp(self.scan.loads[-1] - 1e3 * self.scan.noise[-1])

    @cached_property
    def turns(self) -> dict[int, tuple[float, float, float]]:
        """Each peak and trough, by the point of the scan next to it: its coordinate, and its log load with a bound."""
        t, loads, noise = self.scan.t, self.scan.loads, self.scan.noise
        left, right = loads[1:-1] - loads[:-2], loads[1:-1] - loads[2:]
        clear = (
            (left * right > 0) & (np.maximum(abs(left), abs(right)) > 100 * noise[1:-1]) & (loads[1:-1] < 600)
        )
        return {
            k: self._turn(t[k - 1], t[k + 1], np.sign(left[k - 1]))
            for k in (np.flatnonzero(clear) + 1).tolist()
        }

    def _turn(self, low: float, high: float, sign: float) -> tuple[float, float, float]:
        """Parabolas through ever closer points, on ever finer rules."""
        heights: list[float] = []
        for resolution in (2, 2, 3, 4, 5):
            if len(heights) == 4 and abs(heights[-1] - heights[-2]) < 1e-9:
                break
            t = np.linspace(low, high, 7)
            with np.errstate(all="ignore"):
                loads, noise = self.machine.log_load(self.machine.at(t, resolution))
            k, cell = min(max(int(np.argmax(sign * loads)), 1), 5), t[1] - t[0]
            slope, bend = (loads[k + 1] - loads[k - 1]) / 2, loads[k + 1] - 2 * loads[k] + loads[k - 1]
            shift = float(np.clip(-slope / bend, -1, 1)) if bend else 0.0
            place = t[k] + shift * cell
            heights.append(loads[k] + shift * slope + shift**2 * bend / 2)
            low, high = place - cell / 4, place + cell / 4
        return place, heights[-1], 3 * abs(heights[-1] - heights[-2]) + float(np.max(noise))

    def saddles(self, alpha: float, fields: Fields, targets: Targets) -> list[Saddle]:
        """Every local minimum of the entropy at this load, the true one first. There may be none."""
        scan, target = self.scan, math.log(alpha)
        t, loads = scan.t, scan.loads
        is_below = loads[0] > target and not self.machine.starts_flat
        if is_below and not abs(loads[1] - loads[0] - (t[1] - t[0])) < 10 * scan.noise[0]:
            raise Unresolved(f"q is too close to 0 to be resolved below the load {math.exp(loads[0]):.3g}")
        if self.turns:  # a root may lie between a turn and the points beside it
            t, loads = t.copy(), loads.copy()
            for k, (place, height, _) in self.turns.items():
                t[k], loads[k] = place, height

        def with_objective(at: State) -> dict[str, Bounded]:
            return {**fields(at), "objective": self.machine.entropy(at, alpha)}

        def sample(points: Table, resolution: int, nudges: Table) -> Sample:
            at = self.machine.at(points[0], resolution)
            load, error = self.machine.log_load(at)
            return Sample([(load - target, error)], with_objective(at))

        if is_below:  # where q is proportional to the load
            point = self.evaluated(place := t[0] + target - loads[0], with_objective, targets)
            errors = point.uncertainty | {
                name: 10 * scan.noise[0] * point.fields[name] + 2e-305
                for name in ("q", "Q2")
                if name in point.fields
            }
            return [Saddle(place, self.branch(0), point.fields, errors, 0.0)]
        found = []
        for cell in np.flatnonzero((loads[:-1] <= target) & (target < loads[1:])).tolist():
            root = self._root(
                System(sample, is_exact=self.machine.is_exact), t, loads - target, cell, targets
            )
            if root:
                found.append(
                    Saddle(root.point[0], self.branch(cell), root.fields, root.uncertainty, root.residual)
                )
            elif self.machine.starts_flat and t[cell] < _TINY:
                found.append(self._at_zero(with_objective, target, targets))
            elif cell in self.turns or cell + 1 in self.turns:
                raise Unresolved("a branch of saddle points ends right at this load")
            else:
                raise Unresolved("q is too close to 1 to be resolved")
        if self.machine.starts_flat and loads[0] > target:
            found.append(self._at_zero(with_objective, target, targets))
        return sorted(
            {each.t: each for each in found}.values(), key=lambda saddle: saddle.fields["objective"]
        )

    def _root(self, system: System, t: Table, excess: Table, cell: int, targets: Targets) -> Root | None:
        near = slice(max(cell - 3, 0), cell + 5)
        places, heights = t[near].tolist(), excess[near].tolist()
        start = t[cell] + (t[cell + 1] - t[cell]) * excess[cell] / (excess[cell] - excess[cell + 1])
        if heights == sorted(set(heights)):  # where the curve can be inverted, a polynomial saves a step
            closer = sum(
                place * math.prod(other / (other - height) for other in heights if other != height)
                for place, height in zip(places, heights, strict=True)
            )
            start = closer if t[cell] <= closer <= t[cell + 1] else start
        elif cell in self.turns or cell + 1 in self.turns:  # the root of a parabola
            turn, other = (cell, cell + 1) if cell in self.turns else (cell + 1, cell)
            start = t[turn] + (t[other] - t[turn]) * math.sqrt(excess[turn] / (excess[turn] - excess[other]))
        root = polish(system, np.array([start]), targets)
        return (
            root
            if root and t[max(cell - 1, 0)] - root.reach <= root.point[0] <= t[min(cell + 2, len(t) - 1)]
            else None
        )

    def evaluated(self, t: float, fields: Fields, targets: Targets) -> Root:
        """The fields at a given coordinate."""
        root = polish(
            System(lambda _, resolution, nudges: Sample([], dict(fields(self.machine.at(t, resolution))))),
            np.empty(0),
            targets,
        )
        if root is None:
            raise Unresolved("the averages have no finite value")
        return root

    def _at_zero(self, fields: Fields, target: float, targets: Targets) -> Saddle:
        """q = 0. Right at the load where a branch grows out of it, a small q cannot be ruled out."""
        scan, root = self.scan, self.evaluated(-math.inf, fields, targets)
        # A slope that counts as 0 may be only very small, and then so is q.
        at = self.machine.at(-math.inf, 3)
        doubt = 4 * math.exp(target) * abs(float(at.slope * at.energy_slope))
        errors = {name: error + doubt * (name in ("q", "Q2")) for name, error in root.uncertainty.items()}
        saddle = Saddle(-math.inf, "q = 0", root.fields, errors, 0.0)
        if scan.loads[0] - target > scan.noise[0] + 10 * abs(scan.loads[1] - scan.loads[0]):
            return saddle
        last = scan.t[np.argmax(abs(scan.loads - target) > 100 * scan.noise)]
        beside = self.evaluated(last, fields, targets).fields
        return replace(
            saddle,
            uncertainty={
                name: root.uncertainty[name] + abs(beside[name] - root.fields[name]) for name in beside
            },
        )


@lru_cache(maxsize=128)
def curve_of(machine: Machine) -> Curve:
    """The one curve of this machine, so that it is scanned once."""
    return Curve(machine)
