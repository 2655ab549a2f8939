"""N_D and N_R against the load, up to where each vanishes."""

import functools

import numpy as np

from replicalc import solve
from replicalc.report.curves import Axis, Figure, Panel, solved_points
from replicalc.report.figures.common import LOAD, MILLION, listed, machine_curve, number, quoted, size
from replicalc.report.studies import TOLERANCE, Study, Tables, study, sweep
from replicalc.tables.table import Table

_SIZES = (3, 9, 101, MILLION)
# Loads as shares of the capacity. The entropies rise steeply at first, at alpha ~ 1/K.
_SHARES = np.array([1e-8, 1e-6, 1e-4, *np.linspace(0, 1, 37)[1:] ** 2])


def _up_to_capacity(criterion: str, K: int) -> Table:
    loads = _SHARES * solve.capacity(K=K, criterion=criterion, tol=TOLERANCE).alpha
    return sweep(getattr(solve, criterion), stability=True, K=K, alpha=loads, tol=TOLERANCE)


STUDIES: dict[object, Study] = {
    (criterion, K): functools.partial(_up_to_capacity, criterion, K)
    for criterion in ("dominant", "count")
    for K in _SIZES
} | {"edge": study(solve.capacity, K=_SIZES, criterion="at")}


def figure(tables: Tables) -> Figure:
    def panel(criterion: str, title: str, symbol: str) -> Panel:
        curves = [
            machine_curve(K, solved_points(tables[criterion, K], "alpha", "entropy", stability=True))
            for K in _SIZES
        ]
        y = Axis(f"N_{symbol}", rf"entropy $\mathcal{{N}}_{symbol}$", limits=(0, 16))
        return Panel(title, LOAD, y, curves, legend="upper right")

    def ends(criterion: str) -> str:
        return listed(number(tables[criterion, K]["alpha"][-1]) for K in _SIZES)

    edges = [quoted(tables["edge"], "alpha", row) for row in range(len(_SIZES))]
    return Figure(
        name="entropies",
        title="Counting internal representations",
        finding="The entropies vanish well inside the unstable region: for K = 3, N_D reaches zero at alpha = "
        f"{number(tables['dominant', 3]['alpha'][-1])}, but replica symmetry breaks at {edges[0]}.",
        caption=[
            "A machine that stores alpha N random patterns can do so with exp(N N_R) internal representations, "
            "of which exp(N N_D) hold nearly all of the weight space. Both entropies first grow with the load, "
            "as each pattern brings new ways to vote, and then fall, as the weights run out of freedom.",
            f"For K = {listed(map(size, _SIZES))}, N_D vanishes at alpha = {ends('dominant')}, and N_R at "
            f"{ends('count')}. Lines are dashed from the last point at which the saddle point is stable; for N_D "
            f"it turns unstable at alpha = {listed(edges)}. So these zeros are estimates, not proven capacities.",
        ],
        panels=[
            panel("dominant", "The representations that dominate the volume", "D"),
            panel("count", "All representations that can be realised", "R"),
        ],
    )
