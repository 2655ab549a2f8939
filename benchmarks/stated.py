"""The cost of a stated model: its derivation with its code, one point, and a curve of 100 loads.

Run with ``python benchmarks/stated.py`` on an idle machine, with OPENBLAS_NUM_THREADS=1. It prints Markdown.
"""

import time
from functools import partial

import numpy as np
from solvers import row, table, timed

from replicalc import solve, theory

SPARSE = {"teacher": "bernoulli(0.2)*normal(0, 1)", "label": "z + normal(0, 0.1)"}
MODELS = {
    "Ridge": {"teacher": "normal", "label": "z + normal(0, 0.5)", "loss": "square", "penalty": "w^2/200"},
    "Hinge": {"teacher": "normal", "loss": "hinge", "penalty": "w^2/4"},
    "Logistic": {"teacher": "normal", "loss": "logistic", "penalty": "w^2/20"},
    "LASSO": SPARSE | {"loss": "square", "penalty": "|w|/20"},
    "Logistic at T = 1": {"teacher": "normal", "weights": "normal", "loss": "logistic", "temperature": 1},
    "Bayes, signs": {"teacher": "normal"},
    "Bayes, sparse": SPARSE,
    "Bayes, binary": {"teacher": "binary"},
}

if __name__ == "__main__":
    unit = timed(partial(solve.dominant, K=3, alpha=2.3), 15)[0]
    table(f"In units of {1e3 * unit:.0f} ms", "Model", "Derivation and code", "A point", "100 loads")
    for name, model in MODELS.items():
        start = time.perf_counter()
        machine = theory(**model)
        machine.solve(alpha=1)
        first = time.perf_counter() - start
        point = timed(partial(machine.solve, alpha=1), 5)[0]
        curve = timed(partial(solve.sweep, machine.solve, alpha=np.linspace(0.2, 3, 100), progress=False), 1)[
            0
        ]
        row(name, f"{first - point:.1f} s", f"{point / unit:.1f}", f"{curve / unit:.0f}")
