"""Every estimate of the committee's capacity against K, under the bounds that are proved."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from replicalc import solve
from replicalc.committee import ladder
from replicalc.committee.ladder import COUNT, DOMINANT, FULL, GARDNER, ONE_STEP
from replicalc.report.curves import Axis, Curve, Figure, Panel, Point, rescaled, solved_points
from replicalc.report.figures.common import GOOGOL, MISSING, listed, printed_points, quoted, size
from replicalc.report.studies import TOLERANCE, Tables, study

SIZES = (3, 5, 9, 21, 101, *(10**power + 1 for power in (3, 4, 6, 9, 14, 20, 30, 45, 70, 100)))
SMOOTH = 10 ** np.geomspace(math.log10(SIZES[0]), math.log10(SIZES[-1]), 60)
UNITS = Axis(
    "log10(K)",
    "hidden units $K$",
    log=True,
    ticks={math.log10(3): "3", 1: "10", 2: "100", **{power: f"$10^{{{power}}}$" for power in (6, 20, 100)}},
)
_LARGEST_SMALL = 1001
_LEVEL_FROM = 10**14  # K = inf has no place on the axis, so its value is a level at the right end
_LOOKS = {
    GARDNER: ("Gardner's, symmetric", 4),
    COUNT: (r"$\alpha_R$, symmetric", 1),
    DOMINANT: (r"$\alpha_D$, symmetric", 2),
    ONE_STEP: ("one step of breaking", 3),
}
_TOLERANCES = {ONE_STEP: 2e-3}  # between K = 11 and 63 it is sampled, which makes a further digit dear

STUDIES = {
    each: study(solve.capacity, K=SIZES, tol=_TOLERANCES.get(each, TOLERANCE), **each.arguments)
    for each in ladder.AT_ANY_K
} | {FULL: study(solve.capacity, K=ladder.FULL_K, **FULL.arguments)}


def over_digits(points: Iterable[Point]) -> list[Point]:
    """The points on the axis `UNITS`."""
    return rescaled(points, x=lambda point: math.log10(point.K))


def _bounds() -> list[Curve]:
    labels = {ladder.COUNTING: "proved bound, by counting", ladder.UNIFORM: "proved bound, for all $K$"}
    sizes = sorted({*SIZES, *(int(K) | 1 for K in SMOOTH[:-1])})
    return [
        Curve(labels[bound], "proved", over_digits(Point(K, bound.at(K), K=K) for K in sizes), dashes=dashes)
        for bound, dashes in zip(ladder.BOUNDS, (1, 0), strict=True)
    ]


def _small(curve: Curve) -> Curve:
    points = [point for point in curve.points if point.K and point.K <= _LARGEST_SMALL]
    return replace(curve, points=rescaled(points, x=lambda point: point.K))


def _first_ruled_out(curve: Curve) -> str:
    """The least K of the figure at which this estimate exceeds a bound."""
    for K, point in zip(SIZES, curve.points, strict=True):
        if point.status != "ok":
            break
        if point.y - (point.y_uncertainty or 0) > ladder.ceiling(K):
            return size(K)
    return MISSING


def figure(tables: Tables) -> Figure:
    estimates = {
        each: Curve(label, "solved", over_digits(solved_points(tables[each], "K", "alpha")), look)
        for each in ladder.AT_ANY_K
        for label, look in [_LOOKS[each]]
    }
    # An infinite K cannot serve as x, even for a moment.
    (wide,) = solved_points(tables[FULL], "alpha", "alpha")
    level = [replace(wide, x=math.log10(K), x_uncertainty=None) for K in (_LEVEL_FROM, SIZES[-1])]
    full = Curve(r"full breaking, $K = \infty$", "solved", level, 5, marked=False)
    law = Curve("the paper's law", "printed", over_digits(printed_points("21", "K", K=SMOOTH)))
    counting, uniform = _bounds()

    def values(row: int) -> str:
        return listed(quoted(tables[each], "alpha", row) for each in (GARDNER, COUNT, DOMINANT, ONE_STEP))

    ticks = {float(load): str(load) for load in (2, 5, 10, 25, 50, 100)}
    ends = (math.log10(SIZES[0]), math.log10(SIZES[-1]))
    return Figure(
        name="ladder",
        title="Estimates of the capacity, and its bounds",
        finding=f"At K = {size(GOOGOL)}, one step of symmetry breaking lowers the estimate from "
        f"{quoted(tables[COUNT], 'alpha', -1)} to {quoted(tables[ONE_STEP], 'alpha', -1)}, which is still above the "
        f"proved bound. Full breaking gives {quoted(tables[FULL], 'alpha', 0, 4)} at K -> infinity: a replica "
        "estimate, and the only one whose limit is below the bound.",
        caption=[
            "Replica estimates: Gardner's is the load at which the overlap q reaches 1, and "
            "[grows like sqrt K](#gardner_capacity). The paper's alpha_R and alpha_D are the loads at which all "
            "internal representations, or the dominant ones, run out. These three are replica-symmetric. One step of "
            "breaking gives [half of the paper's law](#one_step_capacity_leading) at large K. In that order, the "
            f"four are {values(0)} at K = {SIZES[0]}. Full breaking is solved only for infinitely many units, and is "
            "drawn as a level. The horizontal axis of (a) is logarithmic in ln K.",
            "Proved, without replicas: the capacity is not in the shaded region. Mitchison and Durbin's bound counts "
            "the ways in which the units can vote. The [bound for all K](#alpha_c) is for sign units without biases, "
            "and has not been peer reviewed. Of the sizes drawn, the first at which an estimate is ruled out is "
            f"K = {_first_ruled_out(estimates[GARDNER])} for Gardner's, {_first_ruled_out(estimates[COUNT])} for "
            f"alpha_R, and {_first_ruled_out(estimates[ONE_STEP])} for one step. Lying below the bounds does not make "
            "an estimate right.",
            ladder.HEURISTIC,
        ],
        panels=[
            Panel(
                f"From 3 to {size(GOOGOL)} hidden units",
                replace(UNITS, limits=ends),
                Axis("alpha", r"capacity $\alpha$", log=True, limits=(2, 100), ticks=ticks),
                [*estimates.values(), full, law, counting, uniform],
                legend="below",
            ),
            Panel(
                "The smaller machines, enlarged",
                Axis(
                    "K",
                    "hidden units $K$",
                    log=True,
                    limits=(SIZES[0], _LARGEST_SMALL),
                    ticks={K: str(K) for K in SIZES if K <= _LARGEST_SMALL},
                ),
                Axis("alpha", r"capacity $\alpha$", limits=(0, 17)),
                [*map(_small, (*estimates.values(), counting))],
                legend="below",
            ),
        ],
    )
