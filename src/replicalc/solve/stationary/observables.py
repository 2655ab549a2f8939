"""Other expressions in a potential's symbols, at its stationary points."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from replicalc.solve.accuracy import Targets
from replicalc.solve.stationary.extrapolation import limit, with_root_beyond
from replicalc.solve.stationary.landscape import Landscape
from replicalc.solve.stationary.refinement import root
from replicalc.solve.stationary.surface import Candidate
from replicalc.solve.stationary.system import Sample, Sampler, Solution, Table


def each_alone(solve: Callable[[Sequence[str]], Solution | None], names: Sequence[str]) -> Iterator[Solution]:
    """One solution with all of these fields; or, so that one without a value spoils no other, one for each."""
    if together := solve(names):
        yield together
    elif len(names) > 1:
        yield from filter(None, (solve([name]) for name in names))


def without_poles(found: Solution, sample: Sampler, names: Sequence[str]) -> Solution:
    """With no bound for a field that has a pole within the error of the point, as a susceptibility has at a fold."""
    if not names or not len(found.point):
        return found
    shifts = found.radius * np.hstack([np.eye(len(found.point)), -np.eye(len(found.point))])
    fields = sample(found.point[:, None] + shifts, found.rule).fields
    changes = {name: np.abs(fields[name][0] - found.fields[name]).max() for name in names}
    poles = [name for name in names if changes[name] > max(abs(found.fields[name]), 1.0) / 10]
    return replace(found, uncertainty=found.uncertainty | dict.fromkeys(poles, math.inf))


def missing_note(names: Sequence[str]) -> tuple[str, ...]:
    """What to say of observables that are left out."""
    note = f"{', '.join(names)} has no real value here that can be resolved, or a pole, and is left out."
    return (note,) * bool(names)


def observed(
    landscape: Landscape,
    given: Sequence[float],
    candidate: Candidate,
    targets: Targets,
    without: Sequence[str] = (),
) -> dict[str, tuple[float, float]]:
    """The observables that have a value at this point, each with its error. On an edge it is their limit."""
    if not landscape.observables:
        return {}
    landscape = landscape.observing(candidate.place[:, None], given)
    outwards = np.sign(candidate.place) * candidate.pinned
    rows = range(len(outwards)) if candidate.rows is None else candidate.rows

    def solve(names: Sequence[str]) -> Solution | None:
        def sample(points: Table, resolution: int) -> Sample:
            at = landscape.sample(given, points, resolution, names)
            return Sample([at.equations[row] for row in rows], {name: at.fields[name] for name in names})

        def root_at(rise: float) -> Solution | None:
            found = root(
                landscape.system(sample), candidate.place - rise * outwards, targets, ~candidate.pinned
            )
            return found and without_poles(found, sample, names)

        if (nearest := root_at(0.0)) is None or not outwards.any():
            return nearest
        higher = (root_at(k * math.log(2)) for k in itertools.count(1))
        edge = limit(itertools.chain([nearest], higher), 2.0, targets.tol)
        return edge and with_root_beyond(edge, nearest, ())

    found = {
        name: (math.inf, 0.0) for name in landscape.infinite(candidate.place, given) if name not in without
    }
    for each in each_alone(solve, [name for name in landscape.observables if name not in (*found, *without)]):
        found |= {
            name: (each.fields[name], error)
            for name, error in each.uncertainty.items()
            if math.isfinite(error)
        }
    # The limit of a distance is 0, and not a number of either sign below its error.
    found |= {
        name: (0.0, abs(value) + error)
        for name, (value, error) in found.items()
        if outwards.any() and abs(value) <= error
    }
    return {name: found[name] for name in landscape.observables if name in found}
