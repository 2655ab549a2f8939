"""Solving on ever finer rules, until two in a row agree: their difference bounds the error.

The rules are numbered from 0, and each is called a rung of their ladder.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise

import numpy as np

from replicalc.averages.newton import Iterate, differences, newton
from replicalc.averages.votes import ladder
from replicalc.averages.votes.interface import Array, UnitLaw
from replicalc.averages.work import OutOfWork, work_limit
from replicalc.committee.problem import Equations, Rule
from replicalc.errors import Unresolved
from replicalc.solve.accuracy import ROUNDING, Targets, scale

_MAX_RUNGS = 7
# No finer rule follows one with this many nodes. Two methods may have more, as their cost is only linear in them.
_USUAL_NODES, _MOST_NODES = 1000, {"multisets": 3000, "product": 10000}
# Nor does one follow a rule that took this much work, as each takes several times that of the last,
_COSTLY_WORK = 6e9
_WITHIN_REACH = 10.0  # unless the error exceeds the target by no more than one more rule can gain
_SAFETY = 3.0  # covers an error that falls only in proportion to the step
_USELESS = 0.3  # a relative error at which a number says nothing
_GRID_REFINEMENT = 1.4
_CHEAPER = 1.8  # the step of a rule for the Jacobian alone, over that of the first rule
_SAME_ROOT = 0.05
_EQUATION_ROUNDING = 4e-15
_FLAT = 2e-9  # a few times the rounding of the equations, over the step of their differences
_FREE_ENERGIES = ("objective", "entropy", "g", "w")
_COMPLEMENTS = ("q", "q_star", "Q2", "p")


@dataclass(frozen=True)
class Estimate:
    """The saddle point on one rule, which has the index ``rung`` among the rules."""

    rung: int
    rule: Rule
    point: Array
    fields: dict[str, float]
    form: tuple[object, ...]


@dataclass(frozen=True)
class Solution:
    """A saddle point, with a bound on the error of each field, and the estimate on the last rule but one."""

    point: Array
    fields: dict[str, float]
    uncertainty: dict[str, float]
    residual: float
    method: str
    jacobian: Array
    law: UnitLaw
    coarser: Estimate


def _rules(equations: Equations, law: UnitLaw, tol: float) -> Iterator[Rule]:
    # The one-unit rule's error falls like exp(-4 / step); the first is well within what is asked for.
    step = min(4 / math.log(4e6 / tol), 0.3)
    for rung, trace in enumerate(islice(ladder(equations.decoder, equations.scenario, law), _MAX_RUNGS)):
        yield Rule(trace, step / _GRID_REFINEMENT**rung)


class _Rung:
    """The equations on one rule, as a vector function of the unknowns that are free."""

    def __init__(self, equations: Equations, rule: Rule, start: Array, targets: Targets) -> None:
        self.equations, self.rule, self.start, self.targets = equations, rule, start, targets
        self.free = np.isfinite(start)
        self.count = int(self.free.sum())

    def point(self, unknowns: Array) -> Array:
        point = self.start.copy()
        point[self.free] = unknowns
        return point

    def __call__(self, unknowns: Array) -> Array:
        self.last = self.equations.evaluate(self.point(unknowns), self.rule)
        values = np.array([*np.array(self.last.residuals)[self.free], *self.last.fields.values()])
        if not np.all(np.isfinite(values)):
            raise Unresolved("the averages overflowed")
        return values

    def fields(self, values: Array) -> dict[str, float]:
        return dict(zip(self.last.fields, values[self.count :].tolist(), strict=True))

    def allowed(self, values: Array) -> Array:
        fields = self.fields(values).items()
        return (
            np.array([self.targets.tol] * self.count + [self.targets.allowed(*each) for each in fields]) / 4
        )

    def residual(self, end: Iterate) -> float:
        return float(np.abs(end.values[: self.count]).max(initial=0.0))

    def is_flat(self, end: Iterate) -> bool:
        """Whether the equations change so little that their Jacobian is rounding error, and bounds nothing."""
        return bool(self.count and np.linalg.norm(end.jacobian[: self.count], -2) < _FLAT)

    def unfinished(self, end: Iterate) -> dict[str, float]:
        """The error that this rule itself leaves: Newton's last step, and rounding in equations and fields."""
        sensitivity = end.jacobian[self.count :] @ np.linalg.pinv(end.jacobian[: self.count])
        errors = self.fields(np.abs(end.correction))
        for name, row in zip(errors, sensitivity, strict=True):
            cancelled = self.last.cancelled if name in _FREE_ENERGIES else 0.0
            errors[name] += _EQUATION_ROUNDING * float(np.abs(row).sum() + cancelled)
        if "Q2" in errors:  # a small logit is the difference of two logarithms of order 1
            errors["Q2"] += _EQUATION_ROUNDING * (math.sqrt(abs(self.last.fields["Q2"])) + _EQUATION_ROUNDING)
        return errors

    def solve(self, jacobian: Array | None) -> Iterate:
        if self.count:
            return newton(self, self.start[self.free], self.allowed, jacobian)
        values = self(np.empty(0))
        return Iterate(np.empty(0), values, 0 * values, np.empty((len(values), 0)), converged=True)


def _shortfall(fields: dict[str, float], uncertainty: dict[str, float], targets: Targets) -> float:
    """The largest ratio of an error bound to its target."""
    return max(uncertainty[name] / targets.allowed(name, fields[name]) for name in fields)


def _allowance(estimates: int, shortfall: float) -> float:
    """The work that the next rule may take: the more, the likelier it is to reach the target."""
    if not estimates:
        return _COSTLY_WORK
    return math.inf if shortfall <= _WITHIN_REACH else 3 * _COSTLY_WORK


def refine(
    equations: Equations,
    start: Array,
    law: UnitLaw,
    targets: Targets,
    jacobian: Array | None = None,
    first_rung: int = 0,
) -> Solution:
    """The saddle point near ``start``, as accurately as asked or as the finest rule allows."""
    reachable = Targets(max(targets.tol, 4 * ROUNDING), targets.rough)
    history: list[Estimate] = []
    best, best_shortfall, failures = None, math.inf, 0
    for index, rule in islice(enumerate(_rules(equations, law, reachable.tol)), first_rung, None):
        rung = _Rung(equations, rule, start, reachable)
        try:
            with work_limit(_allowance(len(history), best_shortfall)) as account:
                end = rung.solve(jacobian)
        except OutOfWork:
            if best is None:
                raise
            break
        residual = rung.residual(end)
        if (end.converged or residual < 1e-6) and not rung.is_flat(end):
            start, jacobian = rung.point(end.point), end.jacobian
            fields = rung.fields(end.values + end.correction)
            history.append(Estimate(index, rule, start, fields, rung.last.form))
        else:  # this rule has no root nearby; the next may
            history, jacobian, failures = [], None, failures + 1
        if len(history) > 1:
            uncertainty = _error_bounds([each.fields for each in history], rung.unfinished(end), reachable)
            shortfall = _shortfall(fields, uncertainty, reachable)
            # A finer rule is the better one, unless rounding has taken over.
            if shortfall < 10 * best_shortfall:
                method, law = rule.trace.method, rung.last.law
                best = Solution(start, fields, uncertainty, residual, method, end.jacobian, law, history[-2])
                best_shortfall = shortfall
        most_nodes = _MOST_NODES.get(rule.trace.method, _USUAL_NODES)
        costly = len(rung.last.law.weights) > (_USUAL_NODES / 2 if failures else most_nodes)
        costly |= account.spent > _COSTLY_WORK and best_shortfall > _WITHIN_REACH
        if best_shortfall <= 1 or failures > 1 or (costly and (best or failures)):
            break
    if best is None or best_shortfall * reachable.tol > _USELESS:
        raise Unresolved("the finest rules for the averages do not agree")
    return best


def refine_from(equations: Equations, start: Array, neighbour: Solution, targets: Targets) -> Solution:
    """`refine`, from a good guess, and on the rules that a neighbour needed.

    The Jacobian only has to make Newton's method converge, so it comes from a cheaper rule. Where the equations
    are nearly flat that rule has its root elsewhere, and is not used.
    """
    first = next(_rules(equations, neighbour.law, targets.tol))
    cheap = _Rung(equations, Rule(first.trace, min(_CHEAPER * first.step, 0.3)), start, targets)
    values = cheap(start)
    rough = differences(cheap, start, values)
    its_root = np.linalg.pinv(rough[: cheap.count]) @ values[: cheap.count]
    jacobian = rough if np.abs(its_root).max() < _SAME_ROOT else None
    to_spare = _shortfall(neighbour.fields, neighbour.uncertainty, targets) < 1 / _WITHIN_REACH
    return refine(
        equations, start, neighbour.law, targets, jacobian, max(neighbour.coarser.rung - to_spare, 0)
    )


def beside(
    equations: Equations, start: Array, neighbour: Solution, targets: Targets, jacobian: Array
) -> Solution | None:
    """The saddle point right next to a refined one, without the finest rule; None if it is not found.

    The error of a rule changes little between such neighbours. So the neighbour's last refinement is added
    here too, and its error bound, which is several times that refinement, carries over. Neither does if
    the averages take another form here than there, and then the result is None too.
    """
    rung = _Rung(equations, neighbour.coarser.rule, start, targets)
    end = rung.solve(jacobian)
    if not end.converged or rung.last.form != neighbour.coarser.form:
        return None
    coarser = replace(
        neighbour.coarser, point=rung.point(end.point), fields=rung.fields(end.values + end.correction)
    )
    fields, uncertainty = {}, rung.unfinished(end)
    for name, value in coarser.fields.items():
        growth = scale(name, value) / scale(name, neighbour.fields[name])
        fields[name] = value + growth * (neighbour.fields[name] - neighbour.coarser.fields[name])
        uncertainty[name] += max(growth, 1.0) * neighbour.uncertainty[name]
    method, law = neighbour.method, rung.last.law
    return Solution(
        coarser.point, fields, uncertainty, rung.residual(end), method, end.jacobian, law, coarser
    )


def _error_bounds(
    history: list[dict[str, float]], unfinished: dict[str, float], targets: Targets
) -> dict[str, float]:
    """A multiple of the change from the rule before, plus Newton's last step, plus rounding.

    Two rules may agree on one field by accident. So no field is trusted much further than the one that changed
    most, nor further than a fraction of its tolerance.
    """
    fields = history[-1]
    smooth = [name for name in fields if name not in targets.rough]
    *earlier, largest = (
        max(abs(after[name] - before[name]) / scale(name, fields[name]) for name in smooth)
        for before, after in pairwise(history)
    )
    # If the changes shrink slowly, those still to come add up to more.
    ratio = min(largest / earlier[-1], 0.8) if earlier and earlier[-1] else 0.0
    safety = max(_SAFETY, 2 * ratio / (1 - ratio))
    shared = max(targets.tol / 50, safety * largest / 2)
    bounds = {}
    for name, value in fields.items():
        size = abs(value) if name in _COMPLEMENTS else scale(name, value)
        floor = targets.allowed(name, value) / 3 if name in targets.rough else shared * size
        bounds[name] = (
            max(safety * abs(value - history[-2][name]), floor) + unfinished[name] + ROUNDING * size
        )
    for name in fields.keys() & _COMPLEMENTS:
        bounds[name] = min(bounds[name], bounds[f"one_minus_{name}"] + math.ulp(1.0))
    return bounds
