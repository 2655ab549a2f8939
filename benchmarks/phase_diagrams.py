"""The cost of Hopfield's transitions and of its diagram; and its fold against pycont-lite, for time and for error.

Run with ``python benchmarks/phase_diagrams.py`` on an idle machine, with OPENBLAS_NUM_THREADS=1. It prints Markdown.
"""

import runpy
from functools import partial
from pathlib import Path

import mpmath
import numpy as np
import pycont
from solvers import row, table, timed

from replicalc import Potential, solve

EXPR, UNKNOWNS, SENSES = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "phases.py"))["MODELS"][
    "Hopfield"
]
MEMORY, T = Potential(EXPR, UNKNOWNS, extremize=SENSES), 0.2
NODES = np.linspace(-9, 9, 301)
WEIGHTS = np.exp(-(NODES**2) / 2) / np.exp(-(NODES**2) / 2).sum()


def by_hand(unknowns, alpha):
    """The equations as a user of a general continuation package types them."""
    m, q, r = unknowns
    spins = np.tanh((m + np.sqrt(np.abs(alpha * r)) * NODES) / T)
    return np.array([m - WEIGHTS @ spins, q - WEIGHTS @ spins**2, r - q / (1 - (1 - q) / T) ** 2])


def exact_fold():
    """The greatest load of the retrieval branch, which is a function of the width of the noise over m."""

    def load(ratio):
        def moment(m, power):
            return mpmath.quad(
                lambda x: mpmath.npdf(x) * mpmath.tanh(m * (1 + ratio * x) / T) ** power,
                [-12, -1 / ratio, 0, 12],
            )

        m = mpmath.findroot(lambda m: m - moment(m, 1), 0.95)
        return (ratio * m * (1 - (1 - moment(m, 2)) / T)) ** 2 / moment(m, 2)

    with mpmath.workdps(25):
        return float(
            load(
                mpmath.findroot(
                    lambda ratio: load(ratio + 1e-7) - load(ratio - 1e-7), (0.46, 0.48), tol=1e-28
                )
            )
        )


def with_pycont():
    start = MEMORY.solve(T=T, alpha=0.01)
    options = {"initial_directions": "increase_p", "param_min": 0.009, "param_max": 0.2}
    options |= {"bifurcation_detection": False, "analyze_stability": False}
    point = np.array([start[each] for each in "mqr"])
    call = partial(
        pycont.arclengthContinuation, by_hand, point, 0.01, 1e-6, 0.02, 1e-3, 100, options, verbosity="off"
    )
    seconds, result = timed(call, 3)
    return seconds, next(each.p for each in result.events if each.kind == "LP")


if __name__ == "__main__":
    MEMORY.solve(T=T, alpha=0.01)  # which generates the code
    unit = timed(partial(solve.dominant, K=3, alpha=2.3), 15)[0]
    seconds, found = timed(partial(MEMORY.transitions, T=T, alpha=(0.01, 0.2)), 7)
    whole = timed(partial(MEMORY.phase_diagram, alpha=(0.005, 0.15), T=(0.05, 1.5), progress=False), 2)[0]
    table(f"Hopfield's model, in units of {1e3 * unit:.0f} ms", "Call", "Units", "Target")
    row("transitions", f"{seconds / unit:.0f}", 30)
    row("phase_diagram", f"{whole / unit:.0f}", 500)

    exact, (theirs, fold) = exact_fold(), with_pycont()
    table("The end of retrieval", "By", "Units", "Error", "Its own bound")
    row("pycont-lite", f"{theirs / unit:.0f}", f"{fold - exact:.1e}", "none")
    row(
        "replicalc",
        f"{seconds / unit:.0f}",
        f"{found[-1]['alpha'] - exact:.1e}",
        f"{found[-1].uncertainty['alpha']:.1e}",
    )
