"""The least load at which a quantity changes sign on the true saddle point: a capacity, an instability, a jump."""

import math
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from replicalc.errors import NoSolution, Unresolved
from replicalc.model.machine import Machine, State
from replicalc.model.weights import TO_ROUNDING
from replicalc.solve.accuracy import Targets
from replicalc.solve.one_field.curve import RULES, Curve, curve_of
from replicalc.solve.one_field.saddle import method_of, targets_for
from replicalc.solve.stationary.crossing import Family, Visit
from replicalc.solve.stationary.refinement import root
from replicalc.solve.stationary.scan import sign_changes
from replicalc.solve.stationary.system import Bounded, Sample, Sampler, Solution, System, Table


class _Loads(Family):
    """A machine's saddle points, with ln(alpha) for the position. The ``criterion`` is met where its margin ends."""

    reported, xtol = ("alpha",), 1e-7

    def __init__(self, curve: Curve, criterion: str, targets: Targets) -> None:
        super().__init__()
        self._curve, self._machine, self._criterion, self._targets = curve, curve.machine, criterion, targets

    def _margin(self, at: State, alpha: Any) -> Bounded:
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

    def visit(self, position: float) -> Visit | None:
        places = [self._curve.closer(each, position) for each in self._curve.minima(position)]
        places += [-math.inf] * self._curve.is_flat_minimum(position)
        if not places:
            return None
        with np.errstate(all="ignore"):
            states, alpha = [self._machine.at(t, TO_ROUNDING) for t in places], math.exp(position)
            best = min(states, key=lambda at: self._machine.entropy(at, alpha)[0])
            return Visit(np.array([best.t]), float(sum(self._margin(best, alpha))), len(places) > 1)

    def sample(self, points: Table, rule: int) -> Sample:
        at, alpha = self._machine.at(points[0], rule), np.exp(points[1])
        load, noise = self._machine.log_load(at)
        fields = {"value": self._machine.entropy(at, alpha), "margin": self._margin(at, alpha)}
        return Sample([(load - points[1], noise)], fields | {"alpha": (alpha, 2e-16 * alpha)})

    def solved(self, equations: Sampler, start: Table, near: Visit) -> Solution | None:
        return root(System(equations, RULES), start, self._targets)

    @cached_property
    def first(self) -> tuple[Solution, str] | None:
        """The least load at which the criterion is met, and the branch there. None if it never is."""
        curve = self._curve
        if self._machine.starts_flat and (found := self._at_zero()):
            return found, "q = 0"
        if (
            curve.branches <= 1 and not self._machine.starts_flat
        ):  # each rising point is the true one at its load
            with np.errstate(all="ignore"):
                pairs = [self._margin(at, np.exp(self._machine.log_load(at)[0])) for at in curve.states]
            margins, errors = map(np.concatenate, zip(*pairs, strict=True))
            is_met = (-margins > errors + 4 * curve.noise * (1 + abs(margins))) & np.array(
                [1, *curve.stretches], bool
            )
            if not is_met.any() and all(curve.stretches):
                return None
            for change in sign_changes(*(each[: is_met.argmax() + 1] for each in (curve.t, margins)))[-1:]:
                found = self.zero(
                    float(np.interp(change.root, curve.t, curve.loads)),
                    Visit(np.array([change.root]), 0.0, False),
                    "margin",
                )
                if found is None:
                    raise Unresolved("the sign changes too close to q = 1 to be resolved")
                return found, "q > 0"

        # With a negative margin the curve overshoots the capacity, but beyond that load the entropy has no minimum.
        ends = [curve.loads[-1] - 1e3 * curve.noise[-1]]
        ends += [each.height for each in curve.turns if self._machine.has_perfect_branch]
        ends += [curve.loads[0]] * (self._machine.starts_flat and self._machine.has_perfect_branch)
        highest = min(max(ends), 600.0)
        position = self.falls_from(min(math.log(0.25), highest - 1), (-60.0, highest), 0.5)
        if position is None:
            return None
        found, is_jump = self.crossing(position, "margin")
        if found is None or abs(found.point[-1] - position) > 1e-3:
            raise Unresolved(
                f"the sign changes near alpha={math.exp(position):.5g}, where the branches cannot be told apart"
            )
        return found, "jump" if is_jump else curve.branch(found.point[0])

    def _at_zero(self) -> Solution | None:
        """Where the margin ends at q = 0, unless another branch has taken over by then."""
        flat = self._machine.at(-math.inf, TO_ROUNDING)
        (start, start_error), (end, end_error) = self._margin(flat, 0.0), self._margin(flat, 1.0)
        if not start - end > 1e3 * (start_error + end_error):
            return None
        position = math.log(start / (start - end))
        if position > max(self._curve.loads[-1], self._curve.loads[0] + 1e-3):
            return None
        # Just below, since a branch may grow out of q = 0 at this very load.
        near = self.at(position - 1e-10)
        return self.zero(position, near, "margin") if near and near.point[0] == -math.inf else None

    @cached_property
    def spinodal(self) -> tuple[float, float]:
        """The highest load at which the curve has a saddle point, and a bound on its error."""
        curve = self._curve
        ends = [(each.height, each.place) for each in curve.turns]
        if self._machine.starts_flat:  # q = 0 is a minimum up to the limit of the curve there
            if curve.loads[0] - curve.loads[1] > 0.01 or curve.loads[0] > 600:
                return math.inf, 0.0
            ends.append((curve.loads[0], -math.inf))
        position, t = max(ends)
        tol = max(self._targets.tol / 100, 1e-13)
        if (found := self.fold(position, Visit(np.array([t]), 0.0, False), tol)) is None:
            raise Unresolved("the spinodal was not found")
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
