"""What an activation costs: deriving it once, and then each solve beside the same solve with sign units.

Run ``python benchmarks/activation.py``; it takes about half a minute. The ratios should stay below 3.
"""

import math
import time
from functools import partial

from replicalc import solve
from replicalc.solve.one_field import loads

ACTIVATIONS = (
    "sign",
    "relu",
    "erf",
    "max(x, x/5)",
    "abs",
    "x^3",
    "gelu",
    "tanh",
    "softplus",
    "clip(x, -1, 1)",
)
LOADS = (1.1, 1.3, 1.5, 1.7, 1.9)
WORK = {
    "gardner": [partial(solve.gardner, alpha=alpha) for alpha in LOADS],
    "teacher": [partial(solve.teacher, alpha=10 * alpha) for alpha in LOADS],
    "stability": [partial(solve.stability, alpha=alpha, r=1) for alpha in LOADS],
    "at": [partial(solve.capacity, criterion="at")],
}


def seconds(calls, activation):
    """The processor time of one call."""
    loads._loads.cache_clear()  # a load is otherwise solved only once
    start = time.process_time()
    for call in calls:
        call(K=math.inf, activation=activation)
    return (time.process_time() - start) / len(calls)


def main():
    seconds(WORK["gardner"], "x")  # imports SymPy
    print(f"| Activation | First call | {' | '.join(WORK)} |\n|---|---|{'---|' * len(WORK)}")
    baseline = None
    for activation in ACTIVATIONS:
        first = seconds(WORK["gardner"][:1], activation)
        times = [min(seconds(calls, activation) for _ in range(15)) for calls in WORK.values()]
        baseline = baseline or times
        cells = (
            f"{1e3 * each:.1f} ms ({each / sign:.1f})" for each, sign in zip(times, baseline, strict=True)
        )
        print(f"| `{activation}` | {first:.2f} s | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
