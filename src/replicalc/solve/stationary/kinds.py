"""Whether a stationary point counts, and whether it is stable."""

from typing import Literal

import numpy as np

from replicalc.solve.accuracy import Targets
from replicalc.solve.stationary.search import resolutions, search
from replicalc.solve.stationary.surface import BOX, CONJUGATE, MAXIMUM, MINIMUM, Candidate, Surface
from replicalc.solve.stationary.system import Mask, Solution, Table

Kind = Literal["equilibrium", "metastable", "unstable"]


def ties(first: Solution, second: Solution) -> bool:
    """Whether their values cannot be told apart."""
    a, b = first.fields["value"], second.fields["value"]
    return a == b or abs(a - b) <= first.uncertainty["value"] + second.uncertainty["value"]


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
    return len(_inner_roots(surface, candidate.shallower, targets)) > 1


def may_lie_on_its_edges(surface: Surface, candidate: Candidate, targets: Targets) -> bool:
    """Conjugates do only where their equations have no root inside the domains."""
    is_conjugate = surface.senses == CONJUGATE
    if not (candidate.pinned & is_conjugate & ~candidate.exchanged).any():
        return not (candidate.lags and _have_another_root(surface, candidate, targets))
    # A root may go to that very edge, as an outer unknown goes to its own.
    has_outer_edge = np.isinf(candidate.solution.point[~is_conjugate]).any()
    roots, sides = _inner_roots(surface, candidate.place, targets), np.sign(candidate.place)
    return all(has_outer_edge and ((each * sides)[candidate.pinned] > BOX / 2).all() for each in roots)


def is_past_a_fold(surface: Surface, candidate: Candidate, targets: Targets) -> bool:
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


def is_untold(surface: Surface, candidate: Candidate) -> bool:
    """Whether it lies on an edge towards which the value is too flat to show a slope."""
    return bool(
        (candidate.pinned & ~candidate.exchanged & (candidate.rises == 0) & (surface.senses != 0)).any()
    )


def are_multipliers(surface: Surface, candidate: Candidate) -> Mask:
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
    stiff = -1e-9 * surface.senses[surface.order[0]] * are_multipliers(surface, candidate)[free]
    hessian = hessian + np.diag(stiff * np.abs(hessian).max(axis=1, initial=0.0))
    minors = [np.linalg.slogdet(hessian[k:, k:])[0] or 1.0 for k in range(len(free))]
    signs[free] = np.multiply(minors, [*minors[1:], 1.0][: len(free)])
    return np.where(candidate.exchanged, 0.0, signs)


def _is_held(surface: Surface, candidate: Candidate) -> bool:
    """Whether no unknown that lies on an edge would gain by leaving it."""
    return bool((candidate.rises * surface.senses <= 0)[candidate.pinned].all())


def is_stable(surface: Surface, candidate: Candidate) -> bool:
    """Whether each unknown that has a sense is locally at its best."""
    return _is_held(surface, candidate) and bool((_pivots(surface, candidate) * surface.senses >= 0).all())


def kind_of(surface: Surface, candidate: Candidate, best: Candidate | None) -> Kind:
    """The kind of a point, beside the ``best``.

    No rule says which way the value curves in a conjugate. So the whole Hessian has to have as many negative
    eigenvalues as at the equilibrium, which changes only where it is singular.
    """
    is_a_well, is_conjugate = is_stable(surface, candidate), surface.senses == CONJUGATE
    is_fixed = [(each.pinned | each.exchanged) & is_conjugate for each in (candidate, best) if each]
    if best and is_conjugate.any() and not np.any(is_fixed):
        pivots, reference = _pivots(surface, candidate), _pivots(surface, best)
        maxima = [((surface.senses == MAXIMUM) & (each != 0)).sum() for each in (pivots, reference)]
        expected = (reference < 0).sum() + maxima[0] - maxima[1]  # one that lies on an edge has no curvature
        is_a_well = _is_held(surface, candidate) and bool((pivots < 0).sum() == expected)
    if not is_a_well:
        return "unstable"
    return "equilibrium" if best and ties(candidate.solution, best.solution) else "metastable"
