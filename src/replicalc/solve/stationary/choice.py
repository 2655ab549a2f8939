"""Which of several stationary points is the equilibrium, by the senses of the unknowns."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from replicalc.errors import Unresolved
from replicalc.solve.accuracy import Targets
from replicalc.solve.stationary.convex import only_root
from replicalc.solve.stationary.kinds import (
    are_multipliers,
    is_past_a_fold,
    is_stable,
    is_untold,
    may_lie_on_its_edges,
    ties,
)
from replicalc.solve.stationary.linear import Linear
from replicalc.solve.stationary.search import Survey, resolutions, search
from replicalc.solve.stationary.starts import Starts
from replicalc.solve.stationary.surface import BOX, CONJUGATE, NESTED, Candidate, Surface
from replicalc.solve.stationary.system import ROUNDING_SHARE, Mask, Solution, Table

Ranked = TypeVar("Ranked")

_MOST_SUSPECTS = 3


def ranked(
    points: Iterable[Ranked], solution_of: Callable[[Ranked], Solution], sense: float = 1
) -> list[Ranked]:
    """The points from the least value up, or from the greatest down.

    Rounding must not choose among those that a symmetry makes equal, such as m and -m. Of those that tie for the first
    place, the one with the greatest unknowns takes it.
    """
    order = sorted(points, key=lambda each: sense * solution_of(each).fields["value"])
    tied = [each for each in order if each is order[0] or ties(solution_of(each), solution_of(order[0]))]
    if len(tied) > 1:
        tied.sort(key=lambda each: tuple(-solution_of(each).point.round(9).astype(np.float32)))
    return tied + [each for each in order if not any(each is other for other in tied)]


class NotIsolated(Unresolved):
    """The best value lies on an edge, along which the potential is flat."""


class Choice(NamedTuple):
    """The equilibrium, whose value may be infinite, and the other points from the best value on."""

    equilibrium: Candidate
    others: list[Candidate]


def equilibrium(
    surface: Surface, targets: Targets, known: Sequence[Candidate] = (), fixed: Table | None = None
) -> Choice | None:
    """The point that the senses ask for, among those ``known`` and those that a search finds.

    None if there is no point at all. Raises `Unresolved` where the best that was found cannot be the equilibrium.
    """
    if surface.has_one_root and fixed is None:
        only = only_root(surface, targets, known[0].place if known else None)
        return Choice(only, []) if only else None
    fixed = np.full(len(surface.order), np.nan) if fixed is None else fixed
    coarse, fine = resolutions(surface)
    try:
        choice = _chosen(surface, fixed, targets, coarse, known)
    except NotIsolated:
        raise
    except Unresolved:
        choice = None
    return choice or _chosen(surface, fixed, targets, fine, known)


def _chosen(
    surface: Surface, fixed: Table, targets: Targets, resolution: int, known: Sequence[Candidate]
) -> Choice | None:
    survey = search(surface, fixed, targets, resolution, np.ones((2, len(fixed)), dtype=bool), known)
    outer, *inner = _blocks(surface, fixed)
    sense = surface.senses[outer[0]]

    def attained(place: Table) -> tuple[float, float]:
        """The value, with its error, when the outermost unknowns lie here and the inner ones are at their best."""
        if not inner:
            value, size = surface.evaluate(list(place), 3)[:2]
            return value, 1e3 * ROUNDING_SHARE * size + 1e-7 * size * (surface.senses == CONJUGATE).any()
        partly = np.where(np.isin(np.arange(len(fixed)), outer), place, fixed)
        try:
            choice = equilibrium(surface, targets, fixed=partly)
        except Unresolved:
            if surface.senses.all():
                raise
            choice = None  # the conjugates need not have a root everywhere
        if choice is None:
            return math.nan, 0.0
        return choice.equilibrium.value, choice.equilibrium.solution.uncertainty["value"]

    points = ranked(_counting(surface, survey.candidates, targets), lambda each: each.solution, sense)
    stable = ranked(_contenders(surface, points, sense, targets), lambda each: each.solution, sense)

    def is_attained(candidate: Candidate) -> bool:
        """The inner unknowns have the opposite sense, so a point at which they could do better seems too good."""
        if math.isinf(candidate.value):
            if (finite := next((each for each in stable if math.isfinite(each.value)), None)) is None:
                return True
            if sense * candidate.value > 0 or not candidate.rises[outer].any():
                return False  # it is an inner unknown or a conjugate that diverges
            return not inner or not _exceeds(finite, *attained(candidate.shallower), sense)
        if len(surface.starts) and len(stable) == 1:  # the model's starts reach every well
            return True
        if not inner or are_multipliers(surface, candidate)[np.concatenate(inner)].all():
            return True
        return not _exceeds(candidate, *attained(candidate.place), sense)

    best = next(filter(is_attained, stable), None)
    if best and best.lags:
        raise Unresolved("the best value lies on an edge, to which the root of a conjugate may not reach")
    suspects = _suspects(surface, survey, points, outer, best, resolution)
    for place in suspects:
        if best is None or _exceeds(best, *attained(place), -sense):
            if surface.cost == NESTED and any((np.abs(each) > BOX / 2).any() for each in survey.unresolved):
                raise NotIsolated(
                    "the best value lies on an edge, where it does not depend on some of the unknowns"
                )
            raise Unresolved("the best value lies where no stationary point could be resolved")
    return Choice(best, [each for each in points if each is not best]) if best else None


def _counting(surface: Surface, candidates: list[Candidate], targets: Targets) -> list[Candidate]:
    """Those on an edge that is allowed. One that ties with a well, and shows no slope, is only the rim of that well."""
    points = [each for each in candidates if may_lie_on_its_edges(surface, each, targets)]
    wells = [each.solution for each in points if is_stable(surface, each) and not is_untold(surface, each)]
    return [
        each
        for each in points
        if not (is_untold(surface, each) and any(ties(each.solution, well) for well in wells))
    ]


def _contenders(surface: Surface, points: list[Candidate], sense: float, targets: Targets) -> list[Candidate]:
    """The stable points, and any better one that only seems unstable."""
    # Several conjugates may fold, so that the curvatures say nothing of the only point that lies inside.
    inside = [each for each in points if not each.pinned.any()] if surface.iterate else []
    stable = [each for each in points if (len(inside) == 1 and each is inside[0]) or is_stable(surface, each)]
    bar = min((sense * each.value for each in stable if math.isfinite(each.value)), default=math.inf)
    return stable + [
        each for each in points if sense * each.value < bar and is_past_a_fold(surface, each, targets)
    ]


def _exceeds(candidate: Candidate, value: float, error: float, sense: float) -> bool:
    """Whether ``sense`` times this value is clearly greater than times the candidate's."""
    margin = error + candidate.solution.uncertainty["value"] + 1e-11 * abs(candidate.value)
    return bool(sense * (value - candidate.value) > margin)


def _blocks(surface: Surface, fixed: Table) -> list[list[int]]:
    """The unknowns that are searched and have a sense, in runs of the same sense from the outermost inwards."""
    blocks: list[list[int]] = []
    for index in surface.order:
        if math.isnan(fixed[index]) and surface.senses[index] != CONJUGATE:
            if not blocks or surface.senses[blocks[-1][0]] != surface.senses[index]:
                blocks.append([])
            blocks[-1].append(index)
    return blocks


def _suspects(
    surface: Surface,
    survey: Survey,
    points: list[Candidate],
    outer: list[int],
    best: Candidate | None,
    resolution: int,
) -> list[Table]:
    """The few places that, on a coarse rule, seem better than the ``best`` point."""
    sense, others = surface.senses[outer[0]], [each for each in points if each is not best]
    rough = np.array([surface.evaluate(list(each), resolution)[0] for each in survey.unresolved])
    if best:  # this rule errs, so it gives them the benefit of the doubt
        rough -= sense * 1e-4 * np.abs(rough)
    nodes, values = _with_inner_at_their_best(surface, survey.starts, outer)
    bar = sense * best.value if best else math.inf
    # Past a fold, the values on either side of the point are the better ones.
    lowest = np.flatnonzero((sense * values < bar) & (best is None or is_stable(surface, best)))
    lowest = lowest[_are_on_its_branch(surface, nodes[lowest], best, resolution)]
    lowest = lowest[np.argsort(sense * values[lowest])[:_MOST_SUSPECTS]]
    places = [*survey.unresolved, *(each.place for each in others), *nodes[lowest]]
    heights = sense * np.array([*rough, *(each.value for each in others), *values[lowest]])
    return [places[k] for k in np.argsort(heights, kind="stable")[: 2 * _MOST_SUSPECTS] if heights[k] < bar]


def _are_on_its_branch(surface: Surface, nodes: Table, best: Candidate | None, resolution: int) -> Mask:
    """Whether the conjugates are at a root, and at one that no fold parts from theirs at the ``best`` point.

    Values beyond a fold hide no well: they may go on improving until that root of the conjugates ends.
    """
    free = surface.senses == CONJUGATE
    if not (best and free.any() and len(nodes)):
        return np.ones(len(nodes), dtype=bool)
    points = np.vstack([nodes, best.place])
    at = Linear(lambda at: surface.equations(at, resolution), points, np.tile(free, (len(points), 1)), 1.0)
    signs = np.linalg.slogdet(at.jacobian[:, free][:, :, free])[0] * at.is_resolved
    is_off = at.is_resolved & (at.length > 0.05)
    is_parted = (signs * signs[-1] < 0) & ~(best.pinned | best.exchanged)[free].any()
    return ~(is_off | is_parted)[:-1]


def _with_inner_at_their_best(surface: Surface, starts: Starts, outer: list[int]) -> tuple[Table, Table]:
    """For each node of the ``outer`` unknowns, the one that the inner senses choose: in rows, with their values."""
    _, nodes, values = starts
    axes = [index for index in range(nodes.shape[-1]) if surface.senses[index] and np.ptp(nodes[..., index])]
    if values.ndim == len(axes):  # or the nodes are scattered
        for index in reversed(surface.order):
            if index in axes and index not in outer:
                axis, heights = axes.index(index), np.nan_to_num(surface.senses[index] * values, nan=np.inf)
                along = heights.argmin(axis, keepdims=True)
                values = np.take_along_axis(values, along, axis)
                nodes = np.take_along_axis(nodes, along[..., None], axis)
    return nodes.reshape(-1, nodes.shape[-1]), values.ravel()
