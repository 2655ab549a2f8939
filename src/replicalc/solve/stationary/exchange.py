"""Near an edge, two unknowns may each be fixed by the equation of the other."""

import numpy as np
from numpy.typing import NDArray

from replicalc.solve.stationary.linear import Linear
from replicalc.solve.stationary.ray import DEPTHS, followers_at
from replicalc.solve.stationary.surface import Rough, Surface
from replicalc.solve.stationary.system import Mask, Table

_DEEP_DOWN = 55.0


def exchanged_at(
    surface: Surface, rough: Rough, may_give: Mask, free: Mask, most_steps: int = 10
) -> Rough | None:
    """Where an unknown's equation ignores its depth and a follower's sets it, each takes that of the other.

    In the pair u = J m and m = tanh(u/T), the second sets 1 - m and the first sets u. Paired as derivatives, u would
    creep towards J as the depth grows, and reach it only where 1 - m has long underflowed.
    """
    followers, rows = free & ~rough.pinned, rough.rows.copy()
    if not (followers.any() and may_give.any()) or surface.has_one_sense(free):
        return None

    def linear(place: Table) -> tuple[Linear, Table]:
        """With how much each equation depends on each unknown, over how much it does on the followers."""
        model = Linear(lambda at: surface.equations(at, 2), place[None], free[None], 1.0)
        slopes = np.abs(model.jacobian[0])
        return model, np.nan_to_num(slopes / slopes[:, followers].max(axis=1, keepdims=True), nan=1.0)

    here, shares = linear(rough.place)
    for index in np.flatnonzero(may_give & (shares.diagonal() < 0.01)):
        if (is_open := followers & (rows == rough.rows)).any():
            partner = np.where(is_open, shares[:, index], -1.0).argmax()
            rows[[index, partner]] = partner, index
    if not (givers := rough.pinned & (rows != rough.rows)).any():
        return None
    at_edges, paired = np.where(givers, np.sign(rough.place) * DEPTHS[-1], rough.place), surface.paired(rows)
    if (found := followers_at(paired, at_edges, followers, np.flatnonzero(givers), 1e-8, most_steps)) is None:
        return None
    # The followers will stay where they are. So neither the depth nor their own errors may matter.
    place = np.where(givers, rough.place, found.point)
    there, shares = linear(place)
    shifts = np.abs(there.values[0]) / np.abs(there.jacobian[0][:, followers]).max(axis=1)
    gains = shares.diagonal() / shares[rows, rough.rows]
    slopes, errors = (np.array(list(each.values())) for each in (found.fields, found.uncertainty))
    is_clear = errors <= np.abs(slopes) / 100 + 3 * found.model.rounding[0, len(free) :]
    if not (is_clear.all() and ((shifts < 0.02) & ~(gains >= 0.1))[givers].all()):
        return None
    curvatures = np.sign(np.nan_to_num(here.inverse[0].diagonal(), posinf=0.0)) * here.is_resolved
    rises = np.where(givers & leads(surface, rows), -curvatures, 0.0)
    return rough._replace(place=place, rows=rows, rises=rises)


def leads(surface: Surface, rows: NDArray[np.intp]) -> Mask:
    """Whether an unknown's partner lies no further out. Only then does its slope, with that one following, count."""
    ranks = np.argsort(surface.order)
    return ranks[rows] >= ranks


def exchanged_deep_down(
    surface: Surface, rough: Rough, index: int, free: Mask, most_steps: int = 10
) -> Rough | None:
    """`exchanged_at` for an equation that still feels the depth at the wall."""
    own = np.arange(len(free)) == index
    if (rough.rows != np.arange(len(free))).any():
        return None
    deep = rough._replace(place=np.where(own, np.sign(rough.place) * _DEEP_DOWN, rough.place))
    return exchanged_at(surface, deep, own, free, most_steps)
