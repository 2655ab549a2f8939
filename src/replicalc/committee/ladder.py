"""All that we can say of the committee's capacity: the replica estimates, and the bounds that are proved.

``replicalc scalings``, the report and the README's figure all read it from here.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from replicalc import bounds


class Estimate(NamedTuple):
    """A replica estimate, which `solve.capacity` computes from these ``arguments``."""

    name: str
    meaning: str
    criterion: str
    ansatz: str = "RS"

    @property
    def arguments(self) -> Mapping[str, Any]:
        return {"criterion": self.criterion, "ansatz": self.ansatz}


class Bound(NamedTuple):
    """An upper bound that is proved without replicas. ``at`` gives it for a number of hidden units."""

    name: str
    meaning: str
    at: Callable[[int], float]


GARDNER = Estimate("Gardner", "replica-symmetric; the overlap q reaches 1", "gardner")
COUNT = Estimate("alpha_R", "replica-symmetric; no internal representation is left", "count")
DOMINANT = Estimate("alpha_D", "replica-symmetric; the dominant representations run out", "dominant")
ONE_STEP = Estimate("one step", "Gardner's, with one step of symmetry breaking", "gardner", "1RSB")
AT_ANY_K = (GARDNER, COUNT, DOMINANT, ONE_STEP)

FULL = Estimate("full breaking", "Gardner's, with infinitely many steps", "gardner", "full")
FULL_K = math.inf  # the only committee for which that is solved

COUNTING = Bound(
    "counting bound", "Mitchison and Durbin's, from the number of ways to vote", bounds.counting_bound
)
UNIFORM = Bound(
    "bound for all K", "for sign units without biases; not peer reviewed", lambda K: bounds.COMMITTEE_BOUND
)
BOUNDS = (COUNTING, UNIFORM)

HEURISTIC = (
    "That each further step of breaking slows the growth with K, until none is left, is a heuristic: "
    "it is neither computed nor proved here."
)


def ceiling(K: float) -> float:
    """The best of the bounds. An estimate above it cannot be the capacity."""
    return bounds.COMMITTEE_BOUND if math.inf == K else min(bound.at(int(K)) for bound in BOUNDS)
