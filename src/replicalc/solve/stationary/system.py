"""What a model gives the solver, and what it gets back.

The unknowns are coordinates that run over the whole real line, such as ln(q / (1-q)). An infinite one lies on an edge
of its domain, where it stays, and where its equation does not count.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.float64]
Mask = NDArray[np.bool_]
Bounded = tuple[Any, Any]  # a number or an array, and a bound on the error that no finer rule removes

ROUNDING_SHARE = 4e-15  # of the terms that cancel in a sum, what rounding leaves after a few dozen operations


class Sample(NamedTuple):
    """One equation for each unknown, and the fields of a result. ``context`` is for the back end's own use."""

    equations: list[Bounded]
    fields: dict[str, Bounded]
    context: Any = None


# Takes the coordinates, one in each row, and a rule for the averages.
Sampler = Callable[[Table, Any], Sample]


@dataclass(frozen=True)
class System:
    """Equations, and the ``rules`` on which to solve them, from coarse to fine.

    Attributes
    ----------
    is_exact
        Whether the first rule is known to be accurate to rounding, so that no second one has to measure its error.
    is_costly
        Whether ``sample`` takes one point at a time, and as few as possible. Otherwise it takes a batch of columns.
    most_steps
        Of Newton's method on one rule. It takes that many to close in on a multiple root.
    """

    sample: Sampler
    rules: Iterable[Any]
    is_exact: bool = False
    is_costly: bool = False
    most_steps: int = 80


@dataclass(frozen=True)
class Solution:
    """A stationary point on one ``rule``. Once it is refined, its ``uncertainty`` covers the error of that rule too.

    Attributes
    ----------
    radius
        A bound on the error of the coordinates.
    residual
        What is left of the equations, relative to their terms.
    model
        The last local model of Newton's method.
    sensitivity
        How much each field changes as the coordinates do by 1.
    is_singular
        Whether the Jacobian could not be told from a singular one.
    coarser
        The solution on the rule before.
    """

    point: Table
    fields: dict[str, float]
    uncertainty: dict[str, float]
    radius: float = 0.0
    residual: float = 0.0
    rule: Any = None
    model: Any = None
    sensitivity: Any = 0.0
    is_singular: bool = False
    coarser: "Solution | None" = None
