"""The solvers' speed and memory, each as a ratio to a baseline that is timed in the same run.

Run with ``python benchmarks/solvers.py`` on an idle machine, with OPENBLAS_NUM_THREADS=1. It prints Markdown.
"""

import subprocess
import sys
import time
from functools import cache, partial

import _baselines
import numpy as np

from replicalc import solve
from replicalc.solve.one_field import loads

STORAGE = {"dominant": solve.dominant, "count": solve.count}


def timed(call, repeats=5):
    """The least CPU time of several calls, and the result."""
    times = []
    for _ in range(repeats):
        loads._loads.cache_clear()  # a load at K = 1 or inf is otherwise solved only once
        start = time.process_time()
        result = call()
        times.append(time.process_time() - start)
    return min(times), result


@cache
def load(K):
    return round(0.8 * solve.capacity(K=K, criterion="dominant", tol=1e-2).alpha, 2)


@cache
def single(name, K):
    return timed(partial(getattr(solve, name), K=K, alpha=load(K)), 9)


def label(K):
    return str(K) if K < 10**4 else f"10^{len(str(K)) - 1}+1"


def table(title, *columns):
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def error(fields, exact):
    """The largest error: relative for the complements, and against max(1, size) otherwise."""
    scales = {name: abs(getattr(exact, name)) for name in fields}
    return max(
        abs(value - getattr(exact, name)) / (scales[name] if "minus" in name else max(1, scales[name]))
        for name, value in fields.items()
    )


def against_baselines():
    table(
        "Against a hand-written solver",
        "Call",
        "K",
        "Baseline",
        "Its error",
        "replicalc",
        "Its error",
        "Speed-up",
    )
    for K, finest in ((3, 1e-12), (9, 1e-7), (51, 1e-6)):
        average = _baselines.TensorGrid() if K == 3 else _baselines.Sobol(K)
        for name, function in STORAGE.items():
            exact = function(K=K, alpha=load(K), tol=finest)
            slow, fields = timed(partial(getattr(_baselines, name), average, load(K)), 3)
            fast, result = single(name, K)
            ours = {field: getattr(result, field) for field in fields}
            errors = [f"{error(each, exact):.0e}" for each in (fields, ours)]
            row(
                f"`{name}`",
                K,
                f"{slow:.2f} s",
                errors[0],
                f"{1e3 * fast:.0f} ms",
                errors[1],
                f"{slow / fast:.0f}",
            )
    for alpha in (1.0, 10.0):
        slow, q = timed(partial(_baselines.perceptron_overlap, alpha))
        fast, result = timed(partial(solve.teacher, K=1, alpha=alpha, tol=1e-12), 50)
        errors = f"{abs(q - result.q):.0e}", f"< {result.uncertainty['q']:.0e}"
        name = f"`teacher`, alpha = {alpha:g}"
        row(
            name,
            1,
            f"{1e3 * slow:.0f} ms",
            errors[0],
            f"{1e3 * fast:.1f} ms",
            errors[1],
            f"{slow / fast:.0f}",
        )


def across_sizes():
    reference = max(single(name, K)[0] for name in STORAGE for K in (9, 51))
    columns = (
        "K",
        "Method",
        "Solve",
        "Over the slower of K = 9, 51",
        "Capacity",
        "Stability",
        "Teacher",
        "Memory",
    )
    table("Across K. Capacity, stability and teacher are in units of one storage solve", *columns)
    for K in (2, 3, 4, 5, 9, 15, 16, 25, 51, 101, 301, 1001, 10**4 + 1, 10**6 + 1, 10**100 + 1):
        name = max(STORAGE, key=lambda each, K=K: single(each, K)[0])
        seconds, result = single(name, K)
        costs = (
            max(timed(partial(solve.capacity, K=K, criterion=each))[0] for each in STORAGE),
            timed(partial(solve.stability, K=K, alpha=load(K), r=int(name == "dominant")))[0],
            timed(partial(solve.teacher, K=K, alpha=load(K)))[0],
        )
        ratios = (f"{each / seconds:.1f}" for each in costs)
        row(
            label(K),
            result.method,
            f"{1e3 * seconds:.0f} ms",
            f"{seconds / reference:.1f}",
            *ratios,
            peak_memory(K),
        )


def peak_memory(K):
    script = (
        "import resource; from replicalc import solve\n"
        f"solve.capacity(K={K}, criterion='count'); solve.stability(K={K}, alpha={load(K)}, r=1)\n"
        "print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    )
    # Through a shell, as a direct child would inherit this process's own peak.
    command = ["sh", "-c", '"$0" -c "$1"; true', sys.executable, script]
    peak = int(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
    return f"{peak / (2**20 if sys.platform == 'darwin' else 2**10):.0f} MB"


def sweeps():
    sizes = (30, 100, 1000)
    table(
        "A sweep of `dominant` around that load: the cost of a point, over one solve",
        "K",
        *map("{} points".format, sizes),
    )
    for K in (3, 9, 51, 10**6 + 1):
        costs = []
        for points in sizes:
            loads = load(K) * np.linspace(0.9, 1.1, points)
            seconds, _ = timed(
                partial(solve.sweep, solve.dominant, K=K, alpha=loads, progress=False), 1 + 100 // points
            )
            costs.append(f"{seconds / points / single('dominant', K)[0]:.2f}")
        row(label(K), *costs)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (against_baselines, across_sizes, sweeps)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
