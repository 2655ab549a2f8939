"""The one interface behind which the K-dimensional average over votes hides.

K independent units each draw a logit ``l`` from the same law, and vote +1 with chance
``p = 1 / (1 + exp(-l))``. ``P`` is then the chance that the decoder gives a stated output. Knowing that
output shifts unit 1's chance of voting +1 by ``d = dlnP/dl_1``, and makes the votes of units 1 and 2
covary by ``c = d^2 lnP / dl_1 dl_2``. Both are bounded, however small ``P`` is.

Below, E averages over the logits and over the two outputs, which are weighted as the `Scenario` says. With a
noisy teacher, P is the chance of the label, and E ln P leaves out the noise's own entropy.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True)
class UnitLaw:
    """One unit's logit at the nodes of a quadrature rule, whose ``weights`` sum to 1.

    The law is symmetric: reversing the nodes keeps ``weights`` and negates ``logit``. The rule is the
    trapezoid rule in a variable of which both are smooth functions: the Bayes error interpolates them.
    """

    weights: Array
    logit: Array


@dataclass(frozen=True)
class TraceAverages:
    """``log_chance`` is E ln P, and ``shift[k - 1, i]`` is K E[d^k] with unit 1 held at node ``i``.

    Reversing the nodes multiplies row ``k - 1`` by ``(-1)^k``: only that part of the moments enters a result.
    The factor K keeps the rows of order 1 in a large committee. ``form`` lists the choices that the method made
    for this law: its error jumps where one of them changes.
    """

    log_chance: float
    shift: Array
    form: tuple[object, ...] = ()


class VoteTrace(Protocol):
    """One method, at one accuracy, for the averages of one decoder in one scenario."""

    @property
    def method(self) -> str:
        """The name under which results report the method."""

    def averages(self, law: UnitLaw, moments: int = 2) -> TraceAverages:
        """E ln P, and the first ``moments`` moments of the shift: up to 4 in storage, 2 with a teacher."""

    def pair_covariance(self, law: UnitLaw, factor: Array) -> float:
        """K (K-1) E[factor_1 factor_2 c^2] in storage, for an even, non-negative factor given at the nodes."""

    def errors(self, law: UnitLaw) -> tuple[float, float]:
        """With a teacher, the means over the logits of 2 P (1-P) and of min(P, 1-P), for the clean output."""
