"""The least load at which a quantity changes sign on the true saddle point: a capacity, an instability, a jump."""

import math
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from replicalc.errors import NoSolution, Unresolved
from replicalc.model.machine import Machine, State
from replicalc.model.weights import TO_ROUNDING
from replicalc.solve.accuracy import Targets
from replicalc.solve.continuation import thresholds
from replicalc.solve.one_field.curve import RULES, Curve, curve_of
from replicalc.solve.one_field.saddle import method_of, targets_for
from replicalc.solve.stationary.refinement import root
from replicalc.solve.stationary.system import Bounded, Sample, Sampler, Solution, System, Table


class _Loads(thresholds.Thresholds):
    """A machine's saddle points, with ln(alpha) for the position. The ``criterion`` is met where its margin ends."""

    reported, xtol, tol = ("alpha",), 1e-7, 1e-3

    def __init__(self, curve: Curve, criterion: str, targets: Targets) -> None:
        self.is_unique = curve.branches <= 1 and not curve.machine.starts_flat
        self._curve, self._machine, self._criterion, self._targets = curve, curve.machine, criterion, targets

    def _margin_at(self, at: State, alpha: Any) -> Bounded:
        """It is positive at low loads, and linear in the load."""
        if self._criterion == "at":
            replicon, error = self._machine.replicon(at, alpha)
            return -replicon, error
        entropy, error = self._machine.entropy(at, alpha)
        return (
            (entropy, error)
            if self._criterion == "entropy"
            else (self._machine.perfect_entropy(alpha) - entropy, 2 * error)
        )

    def survey(self, position: float) -> thresholds.State | None:
        places = [self._curve.closer(each, position) for each in self._curve.minima(position)]
        places += [-math.inf] * self._curve.is_flat_minimum(position)
        return min(
            (self.state(np.array([t, position])) for t in places), key=lambda each: each.value, default=None
        )

    def residuals(self, points: Table) -> Table:
        low, high = self._machine.limits
        loads = self._machine.log_load(self._machine.at(np.clip(points[0], low, high), TO_ROUNDING))[0]
        return np.where((low < points[0]) & (points[0] < high), loads - points[1], np.nan)[None]

    def state(self, point: Table) -> thresholds.State:
        """A margin within its rounding of 0 counts as positive."""
        with np.errstate(all="ignore"):
            at, alpha = self._machine.at(point[0], TO_ROUNDING), math.exp(point[1])
            margin, error = self._margin_at(at, alpha)
            error = (
                error + 4 * self._machine.log_load(at)[1] * (1 + abs(margin))
                if math.isfinite(point[0])
                else error
            )
            return thresholds.State(point, float(margin + error), float(self._machine.entropy(at, alpha)[0]))

    def sample(self, points: Table, rule: int) -> Sample:
        at, alpha = self._machine.at(points[0], rule), np.exp(points[1])
        load, noise = self._machine.log_load(at)
        fields = {"value": self._machine.entropy(at, alpha), "margin": self._margin_at(at, alpha)}
        return Sample([(load - points[1], noise)], fields | {"alpha": (alpha, 2e-16 * alpha)})

    def solved(self, equations: Sampler, start: Table, near: thresholds.State) -> Solution | None:
        return root(System(equations, RULES), start, self._targets)

    @cached_property
    def _change(self) -> list[thresholds.State]:
        curve, machine = self._curve, self._machine
        # With a negative margin the curve overshoots the capacity, but beyond that load the entropy has no minimum.
        ends = [curve.loads[-1] - 1e3 * curve.noise[-1] * (not self.is_unique)]
        ends += [each.height for each in curve.turns if machine.has_perfect_branch or self.is_unique]
        ends += [curve.loads[0] + 1e-3] * machine.starts_flat
        highest = min(max(ends), 600.0)
        return self.change(min(math.log(0.5), highest - 0.5), (-60.0, highest + self.is_unique), 1.0)

    @cached_property
    def first(self) -> tuple[Solution, str] | None:
        """The least load at which the criterion is met, and the branch there. None if it never is."""
        if not self._change or (len(self._change) == 1 and self._is_an_end(self._change[0])):
            return None
        (found, is_jump), position = self.located(self._change, "margin"), self._change[0].position
        if found is None or abs(found.point[-1] - position) > 0.02:
            raise Unresolved(
                f"the sign changes near alpha={math.exp(position):.5g}, too close to q = 1 or to another branch"
            )
        return found, "jump" if is_jump else self._curve.branch(found.point[0])

    def _is_an_end(self, state: thresholds.State) -> bool:
        """Whether the margin is still positive where the saddle points run out."""
        return state.margin > 0 and self.survey(state.position + 2 * self.xtol) is None

    @cached_property
    def spinodal(self) -> tuple[float, float]:
        """The highest load at which there is a saddle point, and a bound on its error."""
        curve, tol = self._curve, max(self._targets.tol / 100, 1e-13)
        # q = 0 is a minimum up to the limit of the curve there.
        if self._machine.starts_flat and (curve.loads[0] - curve.loads[1] > 0.01 or curve.loads[0] > 600):
            return math.inf, 0.0
        found = self.last_end(self._change[0], tol)
        return found.fields["alpha"], found.uncertainty["alpha"] + tol * found.fields["alpha"]


@lru_cache(maxsize=128)
def _loads(machine: Machine, criterion: str, tol: float | None) -> _Loads:
    return _Loads(curve_of(machine), criterion, targets_for(machine, tol))


def _fields(machine: Machine, alpha: float, error: float, branch: str, *notes: str) -> dict[str, Any]:
    fields = {"alpha": alpha, "uncertainty": {"alpha": error}, "residual": 0.0}
    return fields | {"branch": branch, "method": method_of(machine), "notes": notes}


def _solved_fields(machine: Machine, found: Solution, branch: str, *notes: str) -> dict[str, Any]:
    fields = _fields(machine, found.fields["alpha"], found.uncertainty["alpha"], branch, *notes)
    return fields | {"residual": found.residual}


def capacity(machine: Machine, criterion: str, tol: float | None) -> dict[str, Any]:
    """The load at which q reaches 1 (``"gardner"``), the replicon turns (``"at"``), or the entropy vanishes."""
    highest, error = machine.capacity
    if criterion == "gardner":
        cause = (
            "The slope of Q2 diverges at q = 1"
            if machine.energy.divergence[0]
            else "No stability is forbidden"
        )
        note = f"{cause}, so this estimate is infinite: the replica-symmetric q stays below 1 at every load."
        return _fields(machine, highest, error, "q = 1", *[note] * math.isinf(highest))

    name = "replicon_011" if criterion == "at" else "gardner_entropy"
    if found := _loads(machine, criterion, tol).first:
        solution, branch = found
        if solution.fields["alpha"] - solution.uncertainty["alpha"] > highest + error:
            note = f"This is the Gardner capacity: {name} keeps its sign up to it."
            return _fields(machine, highest, error, "q = 1", note)
        note = f"The saddle point changes branch here, so {name} jumps across 0."
        return _solved_fields(machine, solution, branch, *[note] * (branch == "jump"))
    last = math.exp(
        curve_of(machine).loads[-1] - 1e3 * curve_of(machine).noise[-1] * (curve_of(machine).branches > 1)
    )
    if criterion == "at" and math.isfinite(highest):
        note = "The saddle point is stable up to the Gardner capacity."
        return _fields(machine, highest, error + abs(highest - last), "q = 1", note)
    raise NoSolution(f"{name} keeps its sign at every load that can be resolved, which is up to {last:.3g}.")


def perfect_learning(machine: Machine, tol: float | None) -> dict[str, Any]:
    """The load at which a student with discrete weights jumps to its teacher, and the spinodal."""
    loads = _loads(machine, "perfect", tol)
    if loads.first is None:
        raise Unresolved("the imperfect branch ends before the perfect one overtakes it")
    fields, (spinodal, error) = _solved_fields(machine, loads.first[0], "jump"), loads.spinodal
    return fields | {"spinodal": spinodal, "uncertainty": fields["uncertainty"] | {"spinodal": error}}
