"""A ground state that is one point for some parameters, and a whole set for others. Each has a potential of its own."""

import math
from collections.abc import Mapping
from dataclasses import replace

from replicalc.errors import NoSolution, NotConverged
from replicalc.solve.stationary.answer import stationary_point
from replicalc.solve.stationary.landscape import Landscape
from replicalc.solve.stationary.point import Point

MANY = (
    "Every example has its least loss, and many students reach that. These are the overlaps of two that are drawn from "
    "all of those."
)


def ground_state(
    landscape: Landscape, parameters: Mapping[str, object], start: object = None, tol: object = None
) -> Point:
    """`stationary_point`; or where that has none, the point of the potential of the ``degenerate`` ground states."""
    if landscape.degenerate is None:
        return stationary_point(landscape, parameters, start, tol)
    if (
        landscape.degenerate.premises.corner and start is None
    ):  # the teacher has the least loss on every example
        return as_ground_state(stationary_point(landscape.degenerate, parameters, None, tol), landscape)
    try:
        return stationary_point(landscape, parameters, start, tol)
    except (NoSolution, NotConverged) as error:
        try:
            return as_ground_state(stationary_point(landscape.degenerate, parameters, None, tol), landscape)
        except (NoSolution, NotConverged):
            raise error from None


def as_ground_state(point: Point, landscape: Landscape) -> Point:
    """A point of the ``degenerate`` potential, with the fields of the other. Its value was an entropy."""
    names = (*landscape.parameters, *landscape.unknowns, *landscape.observables)
    values = {
        name: math.inf if name == "chi" else point.values.get(name)
        for name in names
        if not name.endswith("_hat")
    }
    errors = {
        name: point.uncertainty.get(name, 0.0)
        for name in values
        if name in point.uncertainty or name == "chi"
    }
    return replace(
        point,
        values={name: each for name, each in values.items() if each is not None},
        value=point["alpha"] * point["training_loss"],
        uncertainty=errors | {"value": point["alpha"] * errors["training_loss"]},
        notes=(MANY, *point.notes),
        others=tuple(as_ground_state(each, landscape) for each in point.others),
        edges=tuple(dict.fromkeys(["chi", *(each for each in point.edges if each in values)])),
    )
