"""The rules for the averages over K votes, from coarse to fine, and how many of them a solve can afford."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from replicalc.averages.votes import ladder
from replicalc.averages.votes.interface import Array, UnitLaw
from replicalc.averages.work import OutOfWork, work_limit
from replicalc.committee.problem import Problem, Rule
from replicalc.errors import Unresolved
from replicalc.solve.accuracy import ROUNDING, Targets
from replicalc.solve.stationary.refinement import refine, root_on
from replicalc.solve.stationary.system import ROUNDING_SHARE, Sample, Solution, System

_MAX_RUNGS = 7
# No finer rule follows one with this many nodes. Two methods may have more, as their cost is only linear in them.
_USUAL_NODES, _MOST_NODES = 1000, {"multisets": 3000, "product": 10000}
# Nor does one follow a rule that took this much work, as each takes several times that of the last,
_COSTLY_WORK = 6e9
WITHIN_REACH = 10.0  # unless the error exceeds the target by no more than one more rule can gain
_USELESS = 0.3  # a relative error at which a number says nothing
_GRID_REFINEMENT = 1.4
_FREE_ENERGIES = ("value", "entropy", "g", "w")


def sample(problem: Problem, point: Array, rule: Rule) -> Sample:
    """The problem's equations and fields with their rounding. The context is its `Evaluation`."""
    at = problem.evaluate(point, rule)
    if not all(map(math.isfinite, (*at.residuals, *at.fields.values()))):
        raise Unresolved("the averages overflowed")
    sizes = dict.fromkeys(_FREE_ENERGIES, at.cancelled)
    # A small logit is the difference of two logarithms of order 1.
    sizes["Q2"] = math.sqrt(abs(at.fields["Q2"])) + ROUNDING_SHARE
    fields = {name: (value, ROUNDING_SHARE * sizes.get(name, 0.0)) for name, value in at.fields.items()}
    return Sample([(each, ROUNDING_SHARE) for each in at.residuals], fields, at)


def rules(problem: Problem, law: UnitLaw, tol: float) -> Iterator[Rule]:
    """The rules for laws near this one."""
    # The one-unit rule's error falls like exp(-4 / step); the first is well within what is asked for.
    step = min(4 / math.log(4e6 / tol), 0.3)
    for rung, trace in enumerate(islice(ladder(problem.decoder, problem.scenario, law), _MAX_RUNGS)):
        yield Rule(trace, step / _GRID_REFINEMENT**rung, rung)


def refined(
    problem: Problem,
    start: Array,
    law: UnitLaw,
    targets: Targets,
    *,
    equations: Callable[[Array, Rule], Sample] | None = None,
    jacobian: Array | None = None,
    first_rung: int = 0,
) -> Solution:
    """The root near ``start`` of the problem's equations, or of other ``equations`` on its rules."""
    reachable = Targets(max(targets.tol, 4 * ROUNDING), targets.rough)
    nodes = spent = most_nodes = 0.0

    def counted(point: Array, rule: Rule) -> Sample:
        nonlocal nodes
        at = (equations or partial(sample, problem))(point, rule)
        nodes = len(at.context.law.weights)
        return at

    system, has_failed = System(counted, (), is_costly=True), False

    def solve_on(rule: Rule, last: Solution | None, shortfall: float) -> Solution | None:
        nonlocal start, jacobian, spent, most_nodes, has_failed
        is_costly = nodes > (_USUAL_NODES / 2 if has_failed else most_nodes)
        if (has_failed or shortfall < math.inf) and (
            is_costly or (spent > _COSTLY_WORK and shortfall > WITHIN_REACH)
        ):
            raise OutOfWork("the finest rules for the averages do not agree")
        # The likelier this rule is to reach the target, the more work it may take.
        allowance = (
            _COSTLY_WORK if last is None else math.inf if shortfall <= WITHIN_REACH else 3 * _COSTLY_WORK
        )
        with work_limit(allowance) as account:
            found = root_on(system, rule, start, reachable, jacobian)
        spent, most_nodes = account.spent, _MOST_NODES.get(rule.trace.method, _USUAL_NODES)
        start, jacobian = (found.point, found.model.jacobian) if found else (start, None)
        has_failed |= found is None
        return found

    best = refine(
        solve_on, islice(rules(problem, law, reachable.tol), first_rung, None), reachable, is_erratic=True
    )
    if best is None or reachable.shortfall(best.fields, best.uncertainty) * reachable.tol > _USELESS:
        raise Unresolved("the finest rules for the averages do not agree")
    return best
