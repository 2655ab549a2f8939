"""The loads at which a student with discrete weights jumps to its teacher."""

from typing import NamedTuple

from replicalc.committee.teacher import Teacher
from replicalc.errors import Unresolved
from replicalc.model.decoders import Decoder
from replicalc.model.weights import Weights
from replicalc.solve.accuracy import Targets
from replicalc.solve.engine.branches import highest_load
from replicalc.solve.engine.crossings import LoadSearch
from replicalc.solve.engine.refinement import Solution

_HEADROOM = 1e6  # of a search over the load that it expects


class PerfectLearning(NamedTuple):
    """Two solutions, whose one field is ``alpha``.

    At ``transition`` the perfect branch q = 1 takes over from the lowest imperfect one. At ``spinodal`` the last
    imperfect branch ends. That is None if q = 0 stays stable at every load, as for parity from K = 3 on.
    """

    transition: Solution
    spinodal: Solution | None


def perfect_learning_loads(
    decoder: Decoder, weights: Weights, noise: float, targets: Targets
) -> PerfectLearning:
    """The transition to perfect learning and its spinodal, each with its error bound."""

    def problem_at(alpha: float) -> Teacher:
        return Teacher(decoder, alpha, noise=noise, weights=weights)

    def advantage(position: float) -> float:
        found = search.branches(position)
        return found[0].evaluation.fields["advantage"] if found else -weights.log_total

    bound = problem_at(1.0).information_bound
    search = LoadSearch(problem_at, _HEADROOM * bound, targets)
    position = search.sign_change(advantage, bound)
    if position is None or not search.branches(position):
        raise Unresolved("the transition to perfect learning was not found")
    transition = search.zero(position, "advantage")
    if (peak := highest_load(problem_at(bound))) is None:
        return PerfectLearning(transition, None)
    load, near = peak
    search = LoadSearch(problem_at, _HEADROOM * load, targets)
    return PerfectLearning(transition, search.spinodal(search.position(load), near))
