"""The one stationary point of a student whose problem is convex. It needs no search for others."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from replicalc.errors import Unresolved
from replicalc.solve.accuracy import Targets
from replicalc.solve.stationary.limits import on_the_edge
from replicalc.solve.stationary.linear import ROUGHLY, Linear
from replicalc.solve.stationary.newton import newton
from replicalc.solve.stationary.refinement import root
from replicalc.solve.stationary.starts import FAR_BOX, swept
from replicalc.solve.stationary.surface import BOX, CONJUGATE, Candidate, Surface, inner_candidate
from replicalc.solve.stationary.system import Table

_ROUNDS = (8, 16, 40, 120, 300)  # of a fixed-point iteration, before each further try of Newton's method
_RIDGES = np.geomspace(1.0, 1e-18, 25)
_UNBOUNDED = 21.0  # a coordinate at which an unknown that still grows with 1/ridge is taken to have no limit
_VANISHING = 20.0


def only_root(surface: Surface, targets: Targets, near: Table | None = None) -> Candidate | None:
    """None if the weights grow without bound. Raises `Unresolved` if neither that nor a root is found."""
    places = _by_iteration(surface) if surface.iterate else _with_less_ridge(surface)
    for place, is_root in [(near, True)] if near is not None else places:
        if is_root and (solution := root(surface.system, place, targets)):
            return inner_candidate(solution)
        if vanishing := _on_lower_ends(surface, place, targets):
            return vanishing
    if surface.may_have_no_root and (place > BOX).any():
        return None
    raise Unresolved(
        "its equations come to no root that double precision resolves, as when the student finds its teacher exactly"
    )


def _reached(surface: Surface, points: Table, most_steps: int) -> Table | None:
    """Roughly, the root that Newton's method reaches from one of these points."""
    forms = (~surface.is_signed, np.zeros_like(surface.is_signed))
    for balanced in forms[::-1] if surface.iterate else forms:
        equations = partial(surface.equations, resolution=2, balanced=balanced)
        model = Linear(equations, points, np.ones(points.shape, dtype=bool), ROUGHLY, FAR_BOX)
        model.most_steps = most_steps
        end = newton(model, 2.0)
        if (is_root := end.has_converged & (end.error < 0.05) & end.free.all(axis=1)).any():
            return (end.point + end.step)[is_root][0]
    return None


def _by_iteration(surface: Surface) -> Iterator[tuple[Table, bool]]:
    """Places that may be the root, each with whether it seems one."""
    points = surface.starts[:1]
    for sweeps in _ROUNDS:
        points = swept(surface, points, sweeps)
        if (reached := _reached(surface, points, 12)) is not None:
            yield reached, True
            return
    yield points[0], False


def _with_less_ridge(surface: Surface) -> Iterator[tuple[Table, bool]]:
    """The same where the conjugates are eliminated. With a ridge there is a root, which is followed as that fades."""
    if not surface.may_have_no_root and (reached := _reached(surface, surface.starts[:1], 40)) is not None:
        yield reached, True
    points, step = surface.starts, np.zeros(len(surface.order))
    for ridge in _RIDGES:
        if (reached := _reached(surface.with_ridge(ridge), points, 40)) is None:
            break
        step, points = reached - points[0], reached[None]
        if np.abs(step).max() < 0.02 or (reached > _UNBOUNDED).any():
            break
    if not (points > BOX)[:, step > 0.5].any():
        reached = _reached(surface, points, 40)
        yield points[0] if reached is None else reached, True
    yield np.where(points[0] < -BOX, -FAR_BOX, points[0]), False


def _on_lower_ends(surface: Surface, start: Table, targets: Targets) -> Candidate | None:
    """The root, if some unknowns are so close to their lower ends at this start that it is the limit there.

    So it is under a strong penalty with a kink, where all but exponentially few weights are 0; and for a student that
    finds its teacher from labels without noise.
    """
    pinned = (start < -_VANISHING) & (surface.senses != CONJUGATE)
    # The equation that gives an overlap is that of its partner, so those are the ones to drop. Where the conjugates
    # are eliminated, the last two unknowns are partners.
    index = np.arange(len(start))
    partners = np.roll(index, len(start) // 2) if surface.iterate else np.append(index[:-2], index[:-3:-1])
    is_exchanged = pinned | pinned[partners]
    rows = np.where(is_exchanged, partners, index)
    paired, place = surface.paired(rows), np.where(pinned, np.maximum(start + 1, -_VANISHING - 5), start)
    if not pinned.any() or not (deep := root(paired.system, place, targets, ~pinned)):
        return None
    # With no sense to hold them there, the dropped equations have to vanish with the distance.
    edge = on_the_edge(
        replace(paired, senses=0 * paired.senses), deep, pinned, ~pinned, targets, pinned & False
    )
    return Candidate(edge, deep.point, pinned, 0.0 * pinned, is_exchanged, rows=rows) if edge else None
