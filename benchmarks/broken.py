"""The cost of broken symmetry in trees and spin glasses, in units of one `dominant` solve at K = 3 in the same run.

Run ``python benchmarks/broken.py`` with OPENBLAS_NUM_THREADS=1; it takes about two minutes and prints Markdown.
"""

import math
import resource
from functools import partial

from solvers import timed

from replicalc import solve, spin_glass
from replicalc.solve.broken import parisi

_CAPACITY = partial(solve.capacity, criterion="gardner")


def glass(ansatz, **parameters):
    """Sherrington and Kirkpatrick's model, once it is derived and its code is generated."""
    call = partial(spin_glass("q^2/2", field="h", ansatz=ansatz).solve, **parameters)
    call()
    return call


# Each row has its call and its target.
WORK = {
    "K = 1, margin -1: capacity, one step": (partial(_CAPACITY, K=1, margin=-1, ansatz="1RSB"), 2),
    "The same, two steps": (partial(_CAPACITY, K=1, margin=-1, ansatz="2RSB"), 20),
    "The same, full": (partial(_CAPACITY, K=1, margin=-1, ansatz="full"), 100),
    "Wide sign units: capacity, full": (partial(_CAPACITY, K=math.inf, ansatz="full"), 300),
    "K = 1, margin -1: entropy at alpha = 10, one step": (
        partial(solve.gardner, K=1, margin=-1, alpha=10, ansatz="1RSB"),
        None,
    ),
    "Wide sign units: entropy at alpha = 4, full": (
        partial(solve.gardner, K=math.inf, alpha=4, ansatz="full"),
        None,
    ),
    **{
        f"Sherrington and Kirkpatrick, T = {T}, h = {h}: {ansatz}": (glass(ansatz, T=T, h=h), target)
        for T, h in ((0.5, 0), (0.3, 0.3), (0, 0))
        for ansatz, target in (("1RSB", 15), ("2RSB", 50), ("full", 500))
    },
}


def seconds(call, repeats):
    """The least CPU time of several calls, none of which profits from the last."""

    def afresh():
        parisi.symmetric.cache_clear()
        parisi.capacity_bounds.cache_clear()
        call()

    return timed(afresh, repeats)[0]


def main():
    unit = seconds(partial(solve.dominant, K=3, alpha=2.3), 15)
    print(f"The unit is {1e3 * unit:.0f} ms.\n\n| Work | Seconds | Units | Target |\n|---|---|---|---|")
    for name, (call, target) in WORK.items():
        taken = seconds(call, 3)
        print(f"| {name} | {taken:.3f} | {taken / unit:.1f} | {target or ''} |")
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB.")


if __name__ == "__main__":
    main()
