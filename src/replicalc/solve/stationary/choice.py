"""Which of several stationary points is the equilibrium, and of what kind the others are."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from replicalc.errors import Unresolved
from replicalc.solve.accuracy import Targets
from replicalc.solve.stationary.search import Survey, search
from replicalc.solve.stationary.starts import Starts
from replicalc.solve.stationary.surface import BOX, CONJUGATE, MAXIMUM, NESTED, Candidate, Surface
from replicalc.solve.stationary.system import ROUNDING_SHARE, Mask, Solution, Table

Kind = Literal["equilibrium", "metastable", "unstable"]
Ranked = TypeVar("Ranked")

_MOST_SUSPECTS = 3


def ties(first: Solution, second: Solution) -> bool:
    """Whether their values cannot be told apart."""
    a, b = first.fields["value"], second.fields["value"]
    return a == b or abs(a - b) <= first.uncertainty["value"] + second.uncertainty["value"]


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


def resolutions(surface: Surface) -> tuple[int, int]:
    """The rules for a search. The finer serves only where the coarser leaves a doubt."""
    return (0, 2) if surface.cost == NESTED else (1, 3) if len(surface.order) > 1 else (2, 4)


def equilibrium(
    surface: Surface, targets: Targets, known: Sequence[Candidate] = (), fixed: Table | None = None
) -> Choice | None:
    """The point that the senses ask for, among those ``known`` and those that a search finds.

    None if there is no point at all. Raises `Unresolved` where the best that was found cannot be the equilibrium.
    """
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
        if (choice := equilibrium(surface, targets, fixed=partly)) is None:
            return math.nan, 0.0
        return choice.equilibrium.value, choice.equilibrium.solution.uncertainty["value"]

    points = [each for each in survey.candidates if _may_lie_on_its_edges(surface, each, targets)]
    points = ranked(points, lambda each: each.solution, sense)
    stable = ranked((each for each in points if _is_stable(surface, each)), lambda each: each.solution, sense)

    def is_attained(candidate: Candidate) -> bool:
        """The inner unknowns have the opposite sense, so a point at which they could do better seems too good."""
        if math.isinf(candidate.value):
            return bool(sense * candidate.value < 0) or not any(math.isfinite(each.value) for each in stable)
        if not inner or _are_multipliers(surface, candidate)[np.concatenate(inner)].all():
            return True
        return not _exceeds(candidate, *attained(candidate.place), sense)

    best = next(filter(is_attained, stable), None)
    suspects = _suspects(surface, survey, points, outer, best, resolution)
    for place in suspects:
        if best is None or _exceeds(best, *attained(place), -sense):
            if surface.cost == NESTED and any((np.abs(each) > BOX / 2).any() for each in survey.unresolved):
                raise NotIsolated(
                    "the best value lies on an edge, where it does not depend on some of the unknowns"
                )
            raise Unresolved("the best value lies where no stationary point could be resolved")
    return Choice(best, [each for each in points if each is not best]) if best else None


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
    lowest = np.argsort(np.nan_to_num(sense * values, nan=np.inf))[:_MOST_SUSPECTS]
    places = [*survey.unresolved, *(each.place for each in others), *nodes[lowest]]
    heights = sense * np.array([*rough, *(each.value for each in others), *values[lowest]])
    bar = sense * best.value if best else math.inf
    return [places[k] for k in np.argsort(heights, kind="stable")[: 2 * _MOST_SUSPECTS] if heights[k] < bar]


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


def _may_lie_on_its_edges(surface: Surface, candidate: Candidate, targets: Targets) -> bool:
    """Conjugates do only where their equations have no root inside the domains."""
    is_conjugate = surface.senses == CONJUGATE
    if not (candidate.pinned & is_conjugate & ~candidate.exchanged).any():
        return True
    fixed, nowhere = (
        np.where(is_conjugate, np.nan, candidate.place),
        np.zeros((2, len(is_conjugate)), dtype=bool),
    )
    inside = search(surface, fixed, targets, resolutions(surface)[0], nowhere).candidates
    # A root may go to that very edge, as an outer unknown goes to its own.
    has_outer_edge = np.isinf(candidate.solution.point[~is_conjugate]).any()
    depths = ((each.place * np.sign(candidate.place))[candidate.pinned] for each in inside)
    return all(has_outer_edge and (each > BOX / 2).all() for each in depths)


def _are_multipliers(surface: Surface, candidate: Candidate) -> Mask:
    """Whether an unknown, of another sense than the outermost, has no part in its own equation."""
    if (model := candidate.solution.model) is None:
        return np.zeros(len(surface.order), dtype=bool)
    is_inner = surface.senses != surface.senses[surface.order[0]]
    return is_inner & model.free[0] & ~candidate.exchanged & (model.jacobian[0].diagonal() == 0)


def _pivots(surface: Surface, candidate: Candidate) -> Table:
    """The sign of the curvature in each free unknown, with all that lie further in at their roots. 0 for the others."""
    model, signs = candidate.solution.model, np.zeros(len(surface.order))
    free = [] if model is None else [index for index in surface.order if model.free[0, index]]
    hessian = model.jacobian[0][np.ix_(free, free)] if free else np.empty((0, 0))
    # A Lagrange multiplier has no curvature. It is the limit of a stiff penalty.
    stiff = -1e-9 * surface.senses[surface.order[0]] * _are_multipliers(surface, candidate)[free]
    hessian = hessian + np.diag(stiff * np.abs(hessian).max(axis=1, initial=0.0))
    minors = [np.linalg.slogdet(hessian[k:, k:])[0] or 1.0 for k in range(len(free))]
    signs[free] = np.multiply(minors, [*minors[1:], 1.0][: len(free)])
    return np.where(candidate.exchanged, 0.0, signs)


def _is_held(surface: Surface, candidate: Candidate) -> bool:
    """Whether no unknown that lies on an edge would gain by leaving it."""
    return bool((candidate.rises * surface.senses <= 0)[candidate.pinned].all())


def _is_stable(surface: Surface, candidate: Candidate) -> bool:
    """Whether each unknown that has a sense is locally at its best."""
    return _is_held(surface, candidate) and bool((_pivots(surface, candidate) * surface.senses >= 0).all())


def kind_of(surface: Surface, candidate: Candidate, best: Candidate | None) -> Kind:
    """The kind of a point, beside the ``best``.

    No rule says which way the value curves in a conjugate. So the whole Hessian has to have as many negative
    eigenvalues as at the equilibrium, which changes only where it is singular.
    """
    is_stable, is_conjugate = _is_stable(surface, candidate), surface.senses == CONJUGATE
    is_fixed = [(each.pinned | each.exchanged) & is_conjugate for each in (candidate, best) if each]
    if best and is_conjugate.any() and not np.any(is_fixed):
        pivots, reference = _pivots(surface, candidate), _pivots(surface, best)
        expected = (reference[is_conjugate] < 0).sum() + ((surface.senses == MAXIMUM) & (pivots != 0)).sum()
        is_stable = _is_held(surface, candidate) and bool((pivots < 0).sum() == expected)
    if not is_stable:
        return "unstable"
    return "equilibrium" if best and ties(candidate.solution, best.solution) else "metastable"
