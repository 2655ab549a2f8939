"""The speed of a user's potential against SciPy by hand, and that of each part against the plain model.

Run with ``python benchmarks/potentials.py`` on an idle machine, with OPENBLAS_NUM_THREADS=1. It prints Markdown.
"""

import math
import runpy
from functools import partial
from pathlib import Path

import numpy as np
import sympy as sp
from scipy import integrate, optimize, special
from solvers import row, table, timed

from replicalc import Potential, solve
from replicalc.symbolic import Average, LogH

q, q_hat, alpha, beta, x, y = sp.symbols("q q_hat alpha beta x y")
SPHERE = sp.log(1 - q) / 2 + q / (2 * (1 - q))
ENERGY = alpha * Average(LogH(x * sp.sqrt(q / (1 - q))), x)
STABILITY = sp.sqrt(q) * x + sp.sqrt(1 - q) * y


def mean(f, points=None):
    """The Gaussian average as one would write it with SciPy, to the accuracy that the root needs."""
    integral = integrate.quad(
        lambda z: np.exp(-z * z / 2) * f(z), -10, 10, epsabs=1e-10, epsrel=1e-10, points=points
    )
    return integral[0] / math.sqrt(2 * math.pi)


def conjugate(overlap, load):
    def hazard(u):
        return np.exp(-u * u / 2 - special.log_ndtr(-u)) / math.sqrt(2 * math.pi)

    slope = np.sqrt(overlap / (1 - overlap))
    return load * mean(lambda z: hazard(slope * z) ** 2) / (1 - overlap)


def glass(z):
    return [z[0] - mean(lambda x: np.tanh(2 * np.sqrt(z[0]) * x) ** 2)]


def perceptron(z):
    return [z[0] / (1 - z[0]) ** 2 - conjugate(z[0], 1.0)]


def binary(z):
    return [z[0] - mean(lambda x: np.tanh(np.sqrt(z[1]) * x) ** 2), z[1] - conjugate(z[0], 0.6)]


def hinge(z):
    def score(x):
        h, spread = np.sqrt(z[0]) * x, np.sqrt(1 - z[0])
        kink = [float(np.clip(-h / spread, -9, 9))]
        moments = (mean(lambda y, k=k: y**k * np.exp(min(h + spread * y, 0)), kink) for k in (1, 0))
        return next(moments) / next(moments) / spread

    return [z[0] / (1 - z[0]) ** 2 - 3 * mean(lambda x: score(x) ** 2)]


# The potential, its parameters, the equations by hand, and a start for both.
CASES = {
    "Spin glass": (
        -beta * (1 - q) ** 2 / 4 - Average(sp.log(2 * sp.cosh(beta * sp.sqrt(q) * x)), x) / beta,
        {"beta": 2},
        glass,
        {"q": 0.4},
    ),
    "Spherical perceptron": (SPHERE + ENERGY, {"alpha": 1}, perceptron, {"q": 0.4}),
    "Binary perceptron": (
        -q_hat * (1 - q) / 2 + Average(sp.log(2 * sp.cosh(sp.sqrt(q_hat) * x)), x) + ENERGY,
        {"alpha": 0.6},
        binary,
        {"q": 0.3, "q_hat": 0.7},
    ),
    "Hinge loss, nested": (
        SPHERE + alpha * Average(sp.log(Average(sp.exp(sp.Min(STABILITY, 0)), y)), x),
        {"alpha": 3},
        hinge,
        {"q": 0.4},
    ),
}


EQUILIBRIA = [
    ("magnet", {"T": 0.5, "h": 0.1}, 1),
    ("magnet", {"T": 0.05, "h": 0.1}, 1),
    ("Blume-Capel", {"T": 0.2, "D": 0.5}, 1),
    ("glass", {"T": 0.5, "J": 1.5, "h": 0}, ""),
    ("sparse", {"rho": 0.2, "alpha": 0.3, "Delta": 1e-6}, ""),
    ("Hopfield", {"alpha": 0.05, "T": 0.5}, 10),
    ("Hopfield", {"alpha": 0.05, "T": 0.2}, 10),
    ("Hopfield", {"alpha": 0.01, "T": 0.05}, 10),
    ("Hopfield", {"alpha": 0.001, "T": 0.001}, 10),
    ("one step", {"T": 0.3, "h": 0.3}, 30),
]


def potentials():
    columns = ("First solve", "root and quad", "From that start", "Speed-up", "With the search", "Speed-up")
    table("A potential of one's own", "Potential", "Unknowns", *columns, "Difference")
    for name, (expr, parameters, equations, start) in CASES.items():
        domains = {"q": (0, 1), "q_hat": (0, sp.oo)}
        potential = Potential(expr, {each: domains[each] for each in start})
        first, _ = timed(partial(potential.solve, **parameters), 1)
        baseline, root = timed(partial(optimize.root, equations, list(start.values()), tol=1e-9), 3)
        started, _ = timed(partial(potential.solve, start=start, **parameters), 20)
        searched, point = timed(partial(potential.solve, **parameters), 20)
        times = (f"{1e3 * each:.3g} ms" for each in (first, baseline))
        ours = (
            cell
            for each in (started, searched)
            for cell in (f"{1e3 * each:.2g} ms", f"{float(f'{baseline / each:.2g}'):g}")
        )
        row(name, len(start), *times, *ours, f"{abs(point['q'] - root.x[0]):.0e}")


def equilibria():
    unit = timed(partial(solve.dominant, K=3, alpha=2.3), 15)[0]
    table(f"The equilibrium, in units of {1e3 * unit:.0f} ms", "Potential", "At", "Units", "Target")
    models = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "phases.py"))["MODELS"]
    for name, parameters, target in EQUILIBRIA:
        expr, unknowns, extremize = models[name]
        taken, _ = timed(partial(Potential(expr, unknowns, extremize=extremize).solve, **parameters), 7)
        row(name, ", ".join(f"{k} = {v:g}" for k, v in parameters.items()), f"{taken / unit:.2g}", target)


def parts():
    storage = {"binary": {"weights": "binary"}, "margin": {"margin": 0.5}}
    storage |= {"step": {"constraint": "exp(-2*step(-x))"}, "hinge": {"constraint": "exp(min(x, 0))"}}
    learning = {"binary teacher": {"weights": "binary"}, "noise": {"noise": 0.1}}
    table(
        "A point, over the plain model's; a load, in such points",
        "K",
        *storage,
        *learning,
        "entropy",
        "at",
        "jump",
    )

    def cost(solver, **arguments):
        return timed(partial(solver, **arguments), 7)[0]

    for K in (1, 3, 9, 101, math.inf):
        points = {}
        for solver, changes in ((solve.gardner, storage), (solve.teacher, learning)):
            plain = cost(solver, K=K, alpha=0.7)
            for name, change in changes.items():
                is_covered = K in (1, math.inf) or not {"margin", "constraint"} & change.keys()
                points[name] = (cost(solver, K=K, alpha=0.7, **change), plain) if is_covered else None
        loads = [
            cost(solve.capacity, K=K, criterion=each, weights="binary") / points["binary"][0]
            for each in ("entropy", "at")
        ]
        loads.append(cost(solve.perfect_learning, K=K) / points["binary teacher"][0])
        row(
            K,
            *(f"{each[0] / each[1]:.1f}" if each else "" for each in points.values()),
            *(f"{each:.1f}" for each in loads),
        )


if __name__ == "__main__":
    potentials()
    equilibria()
    parts()
