"""The spectrum N(w) of the volumes' sizes."""

from collections.abc import Sequence

import numpy as np

from replicalc import solve
from replicalc.report.curves import Axis, Curve, Figure, Panel, solved_points
from replicalc.report.figures.common import machine_curve, quoted
from replicalc.report.studies import Tables, study

_POWERS = 2.0 ** (np.arange(-21, 10) / 3)  # the values of r, with 1 among them
_DOMINANT = _POWERS.tolist().index(1.0)
_LOADS, _SIZES = (1.0, 1.5, 2.0), (3, 9, 101)
_K, _LOAD = _SIZES[0], _LOADS[-1]

_LARGEST_POWER = {3: 4, 9: 4, 101: 8}  # about where the entropy has turned negative

STUDIES = {
    (K, alpha): study(
        solve.spectrum, stability=True, K=K, alpha=alpha, r=_POWERS[_LARGEST_POWER[K] >= _POWERS]
    )
    for K, alpha in [*((_K, alpha) for alpha in _LOADS), *((K, _LOAD) for K in _SIZES)]
}


def _panel(title: str, curves: Sequence[Curve]) -> Panel:
    dominant = Curve("$r = 1$", "solved", [curve.points[_DOMINANT] for curve in curves])
    return Panel(
        title,
        Axis("w", r"size $w = \ln V / N$"),
        Axis("N(w)", r"entropy $\mathcal{N}(w)$"),
        [*curves, dominant],
        legend="lower left",
        level=0,
    )


def figure(tables: Tables) -> Figure:
    points = {key: solved_points(table, "w", "entropy", stability=True) for key, table in tables.items()}
    by_load = [
        Curve(rf"$\alpha = {alpha:g}$", "solved", points[_K, alpha], look)
        for alpha, look in zip(_LOADS, (5, 4, 1), strict=True)
    ]
    middle = tables[_K, _LOAD]
    return Figure(
        name="spectrum",
        title="The sizes of the volumes",
        finding=f"Most volumes are too small to matter: for K = {_K} at alpha = {_LOAD:g}, those that dominate "
        f"have the entropy {quoted(middle, 'entropy', _DOMINANT, 2)}, and the small ones reach "
        f"{quoted(middle, 'entropy', 0, 2)}.",
        caption=[
            "Each internal representation occupies a volume V of weights, and exp(N N(w)) of them have the size "
            f"V = exp(N w). The curve is traced by r, which grows from 1/{1 / _POWERS[0]:g} at its left "
            "end, and its slope is -r. The star marks r = 1: these volumes dominate the total, and their "
            "entropy is N_D. To the left the curve levels off at N_R.",
            "Where the entropy is negative, a typical machine has no volume of that size.",
        ],
        panels=[
            _panel(f"K = {_K} at three loads", by_load),
            _panel(
                f"Three machines at alpha = {_LOAD:g}", [machine_curve(K, points[K, _LOAD]) for K in _SIZES]
            ),
        ],
    )
