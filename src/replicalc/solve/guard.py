"""What every solver runs under: its own floating-point mode, a limit on its work, and a way to explain failure."""

import functools
import inspect
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

import numpy as np
from scipy import special

from replicalc.averages.work import work_limit
from replicalc.committee.storage import gardner_capacity
from replicalc.errors import InvalidInput, NotConverged, Unresolved
from replicalc.inputs import where_covered
from replicalc.model.setting import setting_of

_MOST_WORK = 80e9
_USUAL_R = (1e-3, 4.0)
_LOWEST_USUAL_LOAD = 1e-120
_USUAL_TEACHER_LOADS = (0.01, 1e6)
_USUAL_MARGINS = (-3.0, 5.0)
_MOST_USUAL_NOISE = 0.49
_PARTS = ("decoder", "activation", "weights", "margin", "constraint", "noise", "ansatz")

P = ParamSpec("P")
R = TypeVar("R")


@contextmanager
def strictly() -> Iterator[None]:
    """Stop at the first overflow or NaN, whatever error mode the caller has set, and at the limit on the work."""
    with np.errstate(all="raise", under="ignore"), special.errstate(all="ignore"), work_limit(_MOST_WORK):
        yield


def guarded(solver: Callable[P, R]) -> Callable[P, R]:
    """The solver, run `strictly`, with a failure explained in terms of its arguments."""
    takes = inspect.signature(solver).parameters

    @functools.wraps(solver)
    def call(*positional: P.args, **arguments: P.kwargs) -> R:
        strays = [name for name in arguments if name not in takes]
        if nearest := where_covered(strays):
            raise InvalidInput(f"{solver.__name__} does not take {' or '.join(strays)}.{nearest}")
        try:
            with strictly():
                return solver(*positional, **arguments)
        except (Unresolved, ArithmeticError, np.linalg.LinAlgError) as error:
            cause = error if isinstance(error, Unresolved) else "a number left the range of double precision"
            given = inspect.signature(solver).bind(*positional, **arguments).arguments
            raise NotConverged(_explained(solver.__name__, given, str(cause))) from error

    return call


def _explained(name: str, arguments: Mapping[str, Any], cause: str) -> str:
    numbers = ("K", "alpha", "r", "margin", "noise")
    place = ", ".join(f"{each}={float(arguments[each]):.15g}" for each in numbers if each in arguments)
    return (
        f"{name} has no reliable result at {place}: {cause}. Try {', or '.join(_remedies(name, arguments))}."
    )


def _remedies(name: str, arguments: Mapping[str, Any]) -> list[str]:
    """What to change: the arguments that lie outside the range in which the solvers are at home."""
    remedies = []
    alpha, r = arguments.get("alpha"), arguments.get("r")
    if r and not _USUAL_R[0] <= r <= _USUAL_R[1]:
        remedies.append("an r from {:g} to {:g}".format(*_USUAL_R))
    elif r and r != 1:
        remedies.append("an r nearer to 1")
    if alpha and name.startswith("teacher"):
        if not _USUAL_TEACHER_LOADS[0] <= alpha <= _USUAL_TEACHER_LOADS[1]:
            remedies.append("a load from {:g} to {:g}".format(*_USUAL_TEACHER_LOADS))
    elif alpha and alpha < _LOWEST_USUAL_LOAD:
        remedies.append(f"a load above {_LOWEST_USUAL_LOAD:g}")
    elif alpha:
        remedies += _lower_load(alpha, arguments)
    if not _USUAL_MARGINS[0] <= arguments.get("margin", 0) <= _USUAL_MARGINS[1]:
        remedies.append("a margin from {:g} to {:g}".format(*_USUAL_MARGINS))
    if arguments.get("noise", 0) > _MOST_USUAL_NOISE:
        remedies.append(f"a noise up to {_MOST_USUAL_NOISE:g}")
    if arguments.get("constraint") is not None and not remedies:
        remedies.append("a constraint with no narrow peak and no terms that cancel")
    return remedies or ["another tol (up to 0.1)", "a neighbouring load" if alpha else "another K"]


def _lower_load(alpha: float, arguments: Mapping[str, Any]) -> list[str]:
    """The advice for a load near this model's own capacity, or for a high one where that is infinite."""
    setting = setting_of(arguments["K"], **{each: arguments[each] for each in _PARTS if each in arguments})
    if setting.votes:
        highest = gardner_capacity(setting.votes, setting.weights)[0]
    else:
        highest = setting.machine(teacher=False).capacity[0]
    if alpha <= min(0.3 * highest, 5.0):
        return []
    if setting.steps or math.isinf(highest):
        return ["a lower load"]
    return [f"a load further below the Gardner capacity {highest:.10g}"]
