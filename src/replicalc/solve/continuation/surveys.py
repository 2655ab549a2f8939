"""The solver's own search, at single positions along a range."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from replicalc.errors import NoSolution, NotConverged, ReplicalcError
from replicalc.solve.accuracy import Targets
from replicalc.solve.continuation.family import Contradicted, Family
from replicalc.solve.stationary.answer import Question
from replicalc.solve.stationary.kinds import Kind
from replicalc.solve.stationary.refinement import root
from replicalc.solve.stationary.search import resolutions
from replicalc.solve.stationary.starts import starts
from replicalc.solve.stationary.surface import BOX, Candidate, inner_candidate

_ROUGHLY = Targets(1e-5)


class Survey(NamedTuple):
    """What the solver found at one position, or the ``error`` that it raised."""

    position: float
    found: Sequence[tuple[Candidate, Kind | None]] = ()
    error: ReplicalcError | None = None


def survey(family: Family, position: float, start: object = None) -> Survey:
    """`solve` at this position."""
    given = [float(each) for each in family.parameters([position])]
    try:
        question, answer = Question(family.landscape, given, _ROUGHLY).checked(start)
    except (NoSolution, NotConverged) as error:
        return Survey(position, error=error)
    if question.landscape is not family.landscape:
        raise Contradicted(question.landscape)
    found = [each for each in ((answer.point, answer.kind), *answer.others) if np.isfinite(each[0].value)]
    if found:
        family.check(np.transpose([each.place for each, _ in found]), [position], is_known=True)
    return Survey(position, found)


def inner_points(family: Family, position: float) -> Survey:
    """The part of that search which stays clear of the edges. It tells no kinds, and so no equilibrium."""
    surface = family.landscape.surface([float(each) for each in family.parameters([position])])
    points = starts(surface, np.full(family.size, np.nan), resolutions(surface)[0]).points
    roots = (root(surface.system, each, _ROUGHLY) for each in points if (np.abs(each) < BOX).all())
    return Survey(position, [(inner_candidate(each), None) for each in roots if each])


def first_positions(family: Family) -> list[float]:
    """Both ends, and more places the cheaper a survey is. Those are off centre, where a symmetry may hold."""
    return [0.0, 1.0, *((np.arange(7) + 0.937) / 8 if family.is_cheap else [0.437])]
