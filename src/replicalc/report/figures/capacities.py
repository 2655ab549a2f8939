"""The paper's two estimates of the capacity from K = 3 to 10^100, beside its asymptote and the corrections."""

import functools
from dataclasses import replace

import numpy as np

from replicalc import solve
from replicalc.committee.ladder import COUNT, DOMINANT
from replicalc.report.curves import Axis, Curve, Figure, Panel, law_points, rescaled, solved_points
from replicalc.report.figures import ladder
from replicalc.report.figures.common import GOOGOL, MILLION, number, printed_points, quoted, size
from replicalc.report.figures.ladder import SIZES, SMOOTH, UNITS, over_digits
from replicalc.report.studies import Tables, study
from replicalc_generated import asymptotics

STUDIES = {
    "count": ladder.STUDIES[COUNT],
    "dominant": ladder.STUDIES[DOMINANT],
    "at": study(solve.capacity, K=SIZES, criterion="at"),
}


def _share_of_asymptote(curve: Curve) -> Curve:
    points = rescaled(curve.points, factor=lambda point: 1 / asymptotics.count_capacity(point.K))
    return replace(curve, label=curve.label.partition(",")[0], points=points)


def _series(terms: int) -> Curve:
    points = law_points(functools.partial(asymptotics.count_capacity, terms=terms), "K", K=SMOOTH)
    return Curve(f"{terms} terms", "asymptote", over_digits(points), dashes=4 - terms)


def figure(tables: Tables) -> Figure:
    def solved(criterion: str, label: str, look: int) -> Curve:
        return Curve(label, "solved", over_digits(solved_points(tables[criterion], "K", "alpha")), look)

    paper = Curve("asymptote, as in the paper", "printed", over_digits(printed_points("21", "K", K=SMOOTH)))
    count = solved("count", r"$\alpha_R$, where $\mathcal{N}_R = 0$", 1)
    dominant = solved("dominant", r"$\alpha_D$, where $\mathcal{N}_D = 0$", 2)
    edge = solved("at", "replica symmetry breaks", 3)

    printed = printed_points("21", "K", K=np.array(SIZES, dtype=float))
    excess = {
        K: f"{number(100 * (law.y / found.y - 1), 0)}%"
        for K, law, found in zip(SIZES, printed, count.points, strict=True)
    }
    row = SIZES.index(MILLION)
    ticks = {float(load): str(load) for load in (2, 3, 5, 10, 20, 50, 100)}
    return Figure(
        name="capacities",
        title="The approach to the paper's law",
        finding="The paper's law is the right limit of the replica-symmetric estimate alpha_R, but it lies "
        f"{excess[3]} above that at K = 3, "
        f"{excess[MILLION]} above at K = {size(MILLION)}, and still {excess[GOOGOL]} above at K = {size(GOOGOL)}.",
        caption=[
            "The loads at which the two entropies vanish, solved at each K. The horizontal axis is logarithmic "
            f"in ln K. At K = {size(MILLION)} they are alpha_D = {quoted(tables['dominant'], 'alpha', row)} and "
            f"alpha_R = {quoted(tables['count'], 'alpha', row)}, where the paper's asymptote, (21), gives "
            f"{number(printed[row].y, 1)}. Both lie above the load at which replica symmetry breaks (at r = 1), "
            f"which levels off at {quoted(tables['at'], 'alpha', -1)}. They are replica-symmetric estimates.",
            "In (b) the loads are divided by the asymptote. The [derived series for alpha_R](#count_capacity) "
            "is asymptotic: in this whole range three terms do worse than two, and it takes the fourth to "
            "come close.",
        ],
        panels=[
            Panel(
                "Capacities against the number of hidden units",
                UNITS,
                Axis("alpha", r"RS capacity $\alpha$", log=True, limits=(1.5, 100), ticks=ticks),
                [paper, count, dominant, edge],
                legend="upper left",
            ),
            Panel(
                "The slow approach to the asymptote",
                UNITS,
                Axis("alpha / leading term", "capacity / asymptote", limits=(0.3, 1.05)),
                [_share_of_asymptote(each) for each in (paper, count, dominant, *map(_series, (2, 3, 4)))],
                legend="lower right",
            ),
        ],
    )
