"""Which of several stationary points is the equilibrium, and of what kind the others are."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from replicalc.errors import Unresolved
from replicalc.solve.accuracy import Targets
from replicalc.solve.stationary.linear import Linear
from replicalc.solve.stationary.search import Survey, search
from replicalc.solve.stationary.starts import Starts
from replicalc.solve.stationary.surface import BOX, CONJUGATE, MAXIMUM, MINIMUM, NESTED, Candidate, Surface
from replicalc.solve.stationary.system import ROUNDING_SHARE, Mask, Solution, Table

Kind = Literal["equilibrium", "metastable", "unstable"]
Ranked = TypeVar("Ranked")

_MOST_SUSPECTS = 3
_OUTER_DEPTH = 80.0  # a coordinate beyond which the inner unknowns can still go further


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
        try:
            choice = equilibrium(surface, targets, fixed=partly)
        except Unresolved:
            if surface.senses.all():
                raise
            choice = None  # the conjugates need not have a root everywhere
        if choice is None:
            return math.nan, 0.0
        return choice.equilibrium.value, choice.equilibrium.solution.uncertainty["value"]

    points = [each for each in survey.candidates if _may_lie_on_its_edges(surface, each, targets)]
    points = ranked(points, lambda each: each.solution, sense)
    told = [each for each in points if _is_stable(surface, each) and not _is_untold(surface, each)]
    points = [
        each
        for each in points
        if not (_is_untold(surface, each) and any(ties(each.solution, other.solution) for other in told))
    ]
    stable = [each for each in points if _is_stable(surface, each)]
    bar = min((sense * each.value for each in stable if math.isfinite(each.value)), default=math.inf)
    folded = [each for each in points if sense * each.value < bar and _is_past_a_fold(surface, each, targets)]
    stable = ranked([*stable, *folded], lambda each: each.solution, sense)

    def is_attained(candidate: Candidate) -> bool:
        """The inner unknowns have the opposite sense, so a point at which they could do better seems too good."""
        if math.isinf(candidate.value):
            if (finite := next((each for each in stable if math.isfinite(each.value)), None)) is None:
                return True
            if sense * candidate.value > 0 or not candidate.rises[outer].any():
                return False  # it is an inner unknown or a conjugate that diverges
            return not inner or not _exceeds(
                finite, *attained(np.clip(candidate.place, -_OUTER_DEPTH, _OUTER_DEPTH)), sense
            )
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
    bar = sense * best.value if best else math.inf
    # Past a fold, the values on either side of the point are the better ones.
    lowest = np.flatnonzero((sense * values < bar) & (best is None or _is_stable(surface, best)))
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


def _inner_roots(surface: Surface, place: Table, targets: Targets) -> list[Table]:
    """Those of the conjugates' equations, with the other unknowns in this place."""
    fixed, nowhere = (
        np.where(surface.senses == CONJUGATE, np.nan, place),
        np.zeros((2, len(place)), dtype=bool),
    )
    return [
        each.place for each in search(surface, fixed, targets, resolutions(surface)[0], nowhere).candidates
    ]


def _have_another_root(surface: Surface, candidate: Candidate, targets: Targets) -> bool:
    return len(_inner_roots(surface, np.clip(candidate.place, -_OUTER_DEPTH, _OUTER_DEPTH), targets)) > 1


def _may_lie_on_its_edges(surface: Surface, candidate: Candidate, targets: Targets) -> bool:
    """Conjugates do only where their equations have no root inside the domains."""
    is_conjugate = surface.senses == CONJUGATE
    if not (candidate.pinned & is_conjugate & ~candidate.exchanged).any():
        return not (candidate.lags and _have_another_root(surface, candidate, targets))
    # A root may go to that very edge, as an outer unknown goes to its own.
    has_outer_edge = np.isinf(candidate.solution.point[~is_conjugate]).any()
    roots, sides = _inner_roots(surface, candidate.place, targets), np.sign(candidate.place)
    return all(has_outer_edge and ((each * sides)[candidate.pinned] > BOX / 2).all() for each in roots)


def _is_past_a_fold(surface: Surface, candidate: Candidate, targets: Targets) -> bool:
    """Whether it seems unstable only because the conjugates' equations have folded over.

    At a fold a conjugate's curvature passes through 0, and that of an unknown through infinity. Both change sign, but
    the whole Hessian stays regular. So it is with q and its conjugate in a spin glass in a strong field.
    """
    is_conjugate, pivots = surface.senses == CONJUGATE, _pivots(surface, candidate)
    if not (is_conjugate.any() and pivots[is_conjugate].all() and _is_held(surface, candidate)):
        return False
    return all(
        ((surface.senses == sense) & (pivots == -sense)).sum() <= (pivots[is_conjugate] == sense).sum()
        for sense in (MINIMUM, MAXIMUM)
    ) and _have_another_root(surface, candidate, targets)


def _is_untold(surface: Surface, candidate: Candidate) -> bool:
    """Whether it lies on an edge towards which the value is too flat to show a slope."""
    return bool(
        (candidate.pinned & ~candidate.exchanged & (candidate.rises == 0) & (surface.senses != 0)).any()
    )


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
        maxima = [((surface.senses == MAXIMUM) & (each != 0)).sum() for each in (pivots, reference)]
        expected = (reference < 0).sum() + maxima[0] - maxima[1]  # one that lies on an edge has no curvature
        is_stable = _is_held(surface, candidate) and bool((pivots < 0).sum() == expected)
    if not is_stable:
        return "unstable"
    return "equilibrium" if best and ties(candidate.solution, best.solution) else "metastable"
