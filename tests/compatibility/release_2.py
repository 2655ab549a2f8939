"""Writes what the second release (commit d4288db) stored. Run it with that release on the path, and never otherwise."""

import math
import pickle
import tempfile
import zipfile
from pathlib import Path

import sympy as sp

from replicalc import Potential, formulas, simulate, solve, theory
from replicalc.symbolic import Average, H, LogH
from replicalc.tables.export import as_json_lines

CALLS = [
    ("gardner", {"K": 1, "alpha": 0.6, "weights": "binary"}),
    ("gardner", {"K": 3, "alpha": 0.5, "weights": "binary"}),
    ("gardner", {"K": math.inf, "alpha": 1.0, "activation": "relu", "margin": 0.25}),
    ("gardner", {"K": 1, "alpha": 1.5, "constraint": "exp(-2*step(-x))"}),
    ("gardner", {"K": 1, "alpha": 11.5, "margin": -1, "ansatz": "1RSB"}),
    ("dominant", {"K": 1, "alpha": 0.5}),
    ("count", {"K": 1, "alpha": 1.0}),
    ("spectrum", {"K": 1, "alpha": 1.0, "r": 0.5}),
    ("stability", {"K": 1, "alpha": 0.5, "r": 1, "weights": "binary", "margin": 0.1}),
    ("capacity", {"K": 1, "criterion": "entropy", "weights": "binary"}),
    ("capacity", {"K": 1, "criterion": "gardner", "margin": -1, "ansatz": "1RSB"}),
    ("capacity", {"K": 3, "criterion": "gardner", "decoder": "parity", "ansatz": "1RSB"}),
    ("teacher", {"K": 1, "alpha": 3.0, "noise": 0.1}),
    ("teacher", {"K": 1, "alpha": 1.3, "weights": "binary"}),
    ("teacher_spectrum", {"K": 1, "alpha": 2.0, "r": 2}),
    ("learning_threshold", {"K": 2, "decoder": "parity"}),
    ("perfect_learning", {"K": 1}),
]
SWEEPS = [
    ("gardner", {"K": 1, "margin": [0, 0.5], "alpha": [0.5, 1.5]}),  # the last row is past the capacity
    ("gardner", {"K": 1, "margin": -1, "alpha": [11.5], "ansatz": "1RSB"}),
    ("teacher", {"K": 1, "alpha": [1.0, 2.0], "weights": "binary", "noise": 0.05}),
    ("capacity", {"K": 1, "criterion": ["entropy", "at"], "weights": "binary"}),
]
# Of the potential "glass". At T = 1.5 it has no stationary point inside its domain, so that row fails.
GLASS_SWEEP = {"T": [0.5, 0.8, 1.5]}
FORMULAS = ["eq26", "wide_replicon_011"]
FILE = Path(__file__).with_suffix(".pickle")
FOLDER = Path(__file__).with_suffix(".zip")


def potentials():
    """Each potential, and parameters at which it has one stationary point inside its domains."""
    q, v, alpha, kappa, T, x = sp.symbols("q v alpha kappa T x")
    glass = -((1 - q) ** 2) / (4 * T) - T * Average(sp.log(2 * sp.cosh(sp.sqrt(q) * x / T)), x)
    kinked = v**2 / 2 + Average(sp.Max(0, x - v) ** 2 + sp.Abs(x - kappa) * H(x - v) - LogH(x - v), x)
    entropy = sp.log(1 - q) / 2 + q / (2 * (1 - q)) + alpha * Average(LogH(x * sp.sqrt(q / (1 - q))), x)
    return {
        "glass": (Potential(glass, unknowns={q: (0, 1)}), {"T": 0.5}),
        "kinked": (Potential(kinked, unknowns={v: (-sp.oo, sp.oo)}), {"kappa": 0.5}),
        "perceptron": (Potential(entropy, unknowns={q: (0, 1)}), {"alpha": 1.5}),
        "binary": (theory(weights="binary", margin=kappa), {"alpha": 0.5, "kappa": 0.1}),
        "relu": (theory(K=math.inf, activation="relu"), {"alpha": 1.5}),
        "noise": (theory(noise=0.1), {"alpha": 3.0}),
        "constraint": (theory(constraint="exp(-2*step(-x))"), {"alpha": 1.5}),
        "one step": (theory(margin=-1, ansatz="1RSB"), {"alpha": 11.5}),
    }


def described(potential):
    """All that a potential shows of itself, as text."""
    steps = [(step.status, step.text, str(step.sides), step.check, step.formula) for step in potential.steps]
    return str(potential.expr), str(potential.unknowns), potential.parameters, steps


if __name__ == "__main__":
    made = potentials()
    unsolved = pickle.dumps({name: made[name][0] for name in ("kinked", "one step")}, protocol=4)
    points = {name: potential.solve(**at) for name, (potential, at) in made.items()}
    for name, (potential, _) in made.items():
        if name != "one step":  # whose equations would double the size of the file
            potential.equations  # noqa: B018, it is cached, and so stored
    glass = made["glass"][0]
    m, h = sp.symbols("m h")
    tables = [solve.sweep(getattr(solve, name), **arguments) for name, arguments in SWEEPS]
    tables.append(solve.sweep(glass.solve, **GLASS_SWEEP))
    edited = tables[0].copy()
    edited["bits"] = edited.gardner_entropy / math.log(2)
    tables.append(edited)
    stored = {
        "results": [getattr(solve, name)(**arguments) for name, arguments in CALLS],
        "tables": tables,
        "csv": [table.to_csv() for table in tables],
        "json": [as_json_lines(table.grid) for table in tables],
        "simulations": [
            simulate.count(K=3, N=6, alpha=1, instances=3, jobs=1),
            simulate.overlaps(K=1, N=10, alpha=1, instances=3, sweeps=16, jobs=1),
            simulate.solutions(N=9, alpha=0.5, instances=3, jobs=1),
        ],
        "potentials": made,
        "unsolved": pickle.loads(unsolved),
        "described": {name: described(potential) for name, (potential, _) in made.items()},
        "points": points,
        "wells": Potential(m**4 / 4 - m**2 / 2 - h * m, unknowns={m: (-2, 2)}).solve(h=0.1),
        "formulas": {name: (formulas.get(name), str(formulas.get(name).expr)) for name in FORMULAS},
    }
    FILE.write_bytes(pickle.dumps(stored, protocol=4))

    with (
        tempfile.TemporaryDirectory() as folder,
        zipfile.ZipFile(FOLDER, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        glass.write(folder)
        for name in ("potential.py", "potential.tex"):
            archive.write(Path(folder, name), name)
