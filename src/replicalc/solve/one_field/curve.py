"""Every saddle point of a machine with one field, from one curve.

The potential is linear in the load, so its equation gives the load at which each q is stationary. One curve, of that
load against the weights' coordinate, then holds every branch: each rising stretch is one, and so is q = 0 if the curve
starts flat. The curve is tabulated once, and is the grid of the solver's scan at every load.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from replicalc.errors import Unresolved
from replicalc.model.machine import Machine, State
from replicalc.model.weights import TO_ROUNDING
from replicalc.solve.accuracy import Targets
from replicalc.solve.stationary.landscape import FINEST
from replicalc.solve.stationary.refinement import root
from replicalc.solve.stationary.scan import SignChange, scan, sign_changes, turns
from replicalc.solve.stationary.system import Bounded, Sample, Solution, System, Table

Fields = Callable[[State], Mapping[str, Bounded]]

RULES = range(2, FINEST + 1)
_FAR = np.array([36.0, 40, 46, 54, 70, 100, 150, 230, 350, 500])  # where the curve is a power law
_BAND = 48  # points of the table that share a rule
_TINY = -9.0  # a coordinate below which q may be too small to be told from 0


class Curve:
    """At the coordinates ``t``: the logarithms of the ``loads``, their ``noise``, and the ``states`` in bands."""

    def __init__(self, machine: Machine) -> None:
        self.machine, (low, high) = machine, machine.limits
        inner = np.concatenate([-_FAR[::-1], np.arange(-30, 34.1, machine.energy.spacing), _FAR])
        self.t = t = np.concatenate([[low], inner[(low + 0.1 < inner) & (inner < high - 0.1)], [high]])
        bands = np.array_split(t, math.ceil(len(t) * machine.energy.cost / _BAND))
        with np.errstate(all="ignore"):
            self.states = [machine.at(band, machine.energy.resolution) for band in bands if len(band)]
            self.loads, noise = map(np.concatenate, zip(*map(machine.log_load, self.states), strict=True))
        if np.isnan(self.loads).any():
            raise Unresolved(
                f"the averages have no value at ln(q / (1-q)) = {t[np.isnan(self.loads)][0]:.3g}"
            )
        self.noise = noise + machine.energy.scan_error(t)
        self.turns = [each for each in turns(t, self.loads, 100 * self.noise) if each.height < 600]

        #: For each cell, the number of the rising stretch that it is in, from 1; or 0 if it falls.
        self.stretches, count, rising = list[int](), 0, False
        for change, bound in zip(
            np.diff(self.loads), 2 * np.maximum(self.noise[:-1], self.noise[1:]), strict=True
        ):
            if abs(change) > bound:
                count, rising = count + (change > 0 and not rising), change > 0
            self.stretches.append(max(count, 1) if rising or not count else 0)
        self.branches = max(self.stretches)

    def branch(self, t: float) -> str:
        """The name of the branch that passes through this coordinate."""
        if math.isinf(t):
            return "perfect" if t > 0 else "q = 0"
        if self.branches <= 1:
            return "q > 0"
        return f"q > 0, {max(self.stretches[: np.searchsorted(self.t, t) + 1]) or 1} of {self.branches}"

    def minima(self, target: float) -> list[SignChange]:
        """Where the entropy has a minimum at the load exp(``target``), roughly. That at q = 0 is left out."""
        table = self.t, self.loads - target
        if any(abs(each.height - target) < 0.1 for each in self.turns):  # a root may lie between two points
            table = scan(partial(self._excess, target), self.t, 8, 4, known=table[1])
        return [each for each in sign_changes(*table) if each.is_rising]

    def _excess(self, target: float, t: Table) -> Table:
        with np.errstate(all="ignore"):
            return self.machine.log_load(self.machine.at(t, self.machine.energy.resolution))[0] - target

    def closer(self, minimum: SignChange, target: float) -> float:
        """One of the `minima`, from a finer scan of its cell."""
        places = np.linspace(minimum.low, minimum.high, 8)
        finer = sign_changes(places, self._excess(target, places))
        return (finer[0] if finer else minimum).root

    def is_flat_minimum(self, target: float) -> bool:
        """Whether q = 0 is a minimum at the load exp(``target``)."""
        return self.machine.starts_flat and bool(self.loads[0] > target)

    def saddles(self, alpha: float, fields: Fields, targets: Targets) -> list[Solution]:
        """Every local minimum of the entropy at this load, with that as its ``"value"``. There may be none."""
        machine, t, target = self.machine, self.t, math.log(alpha)

        def with_value(at: State) -> dict[str, Bounded]:
            return {**fields(at), "value": machine.entropy(at, alpha)}

        def sample(points: Table, resolution: int) -> Sample:
            at = machine.at(points[0], resolution)
            load, error = machine.log_load(at)
            return Sample([(load - target, error)], with_value(at))

        if self.loads[0] > target and not machine.starts_flat:  # where q is proportional to the load
            if not abs(self.loads[1] - self.loads[0] - (t[1] - t[0])) < 10 * self.noise[0]:
                raise Unresolved(
                    f"q is too close to 0 to be resolved below the load {math.exp(self.loads[0]):.3g}"
                )
            point = self._evaluated(t[0] + target - self.loads[0], with_value, targets)
            errors = {name: 10 * self.noise[0] * point.fields[name] + 2e-305 for name in ("q", "Q2")}
            return [replace(point, uncertainty=point.uncertainty | errors)]

        system = System(sample, (TO_ROUNDING,) if machine.is_exact else RULES, is_exact=machine.is_exact)
        found, has_zero, is_ending = [], self.is_flat_minimum(target), False
        for low, high, start, _ in self.minima(target):
            solution = root(system, np.array([start]), targets)
            if (
                solution
                and 2 * low - high - solution.radius <= solution.point[0] <= 2 * high - low + solution.radius
            ):
                found.append(solution)
            elif machine.starts_flat and low < _TINY:
                has_zero = True
            elif any(abs(each.place - start) < machine.energy.spacing for each in self.turns):
                is_ending = True  # and so is not the lowest, if there is another
            else:
                raise Unresolved("q is too close to 1 to be resolved")
        found += [self._at_zero(with_value, target, targets)] if has_zero else []
        if is_ending and not (found or machine.has_perfect_branch):
            raise Unresolved("a branch of saddle points ends right at this load")
        return found

    def _evaluated(self, t: float, fields: Fields, targets: Targets) -> Solution:
        """The fields at a given coordinate."""
        system = System(lambda _, resolution: Sample([], dict(fields(self.machine.at(t, resolution)))), RULES)
        if (found := root(system, np.empty(0), targets)) is None:
            raise Unresolved("the averages have no finite value")
        return replace(found, point=np.array([t]))

    def _at_zero(self, fields: Fields, target: float, targets: Targets) -> Solution:
        """q = 0. Right at the load where a branch grows out of it, a small q cannot be ruled out."""
        zero = self._evaluated(-math.inf, fields, targets)
        if self.loads[0] - target > self.noise[0] + 10 * abs(self.loads[1] - self.loads[0]):
            # A slope that counts as 0 may be only very small, and then so is q.
            at = self.machine.at(-math.inf, TO_ROUNDING)
            more = dict.fromkeys(("q", "Q2"), 4 * math.exp(target) * abs(float(at.slope * at.energy_slope)))
        else:
            last = self.t[np.argmax(abs(self.loads - target) > 100 * self.noise)]
            beside = self._evaluated(last, fields, targets).fields
            more = {name: abs(beside[name] - value) for name, value in zero.fields.items()}
        return replace(
            zero, uncertainty={name: each + more.get(name, 0.0) for name, each in zero.uncertainty.items()}
        )


#: The one curve of a machine, so that it is tabulated once.
curve_of = lru_cache(maxsize=128)(Curve)
