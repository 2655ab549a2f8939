"""Writes what the first release (commit 146636f) stored. Run it with that release on the path, and never otherwise."""

import math
import pickle
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

CALLS = [
    ("gardner", {"K": 1, "alpha": 1.5}),
    ("gardner", {"K": math.inf, "alpha": 2.5, "activation": "relu"}),
    ("dominant", {"K": 1, "alpha": 0.5}),
    ("dominant", {"K": 3, "alpha": 2.0}),
    ("count", {"K": 1, "alpha": 1.0}),
    ("count", {"K": 3, "alpha": 2.0, "decoder": "parity"}),
    ("spectrum", {"K": 1, "alpha": 1.0, "r": 0.5}),
    ("stability", {"K": 1, "alpha": 1.9, "r": 0}),
    ("stability", {"K": math.inf, "alpha": 4.0, "r": 1}),
    ("capacity", {"K": 1, "criterion": "at"}),
    ("capacity", {"K": 3, "criterion": "gardner"}),
    ("capacity", {"K": math.inf, "criterion": "at", "activation": "x^3 - 2.9*x"}),
    ("teacher", {"K": 1, "alpha": 1e50}),
    ("teacher", {"K": 3, "alpha": 2.0}),
    ("teacher", {"K": math.inf, "alpha": 1.0, "activation": "x^2"}),
    ("teacher_spectrum", {"K": 1, "alpha": 2.0, "r": 2}),
    ("learning_threshold", {"K": 2, "decoder": "parity"}),
]
SWEEPS = [
    ("gardner", {"K": [1, math.inf], "alpha": [1.0, 2.5]}),
    ("teacher", {"K": 1, "alpha": [1.0, 2.0]}),
    ("capacity", {"K": [1, 3], "criterion": "gardner"}),
]
FILE = Path(__file__).with_suffix(".pickle")
FOLDER = Path(__file__).with_suffix(".zip")

if __name__ == "__main__":
    from replicalc import simulate, solve

    tables = [solve.sweep(getattr(solve, name), **arguments) for name, arguments in SWEEPS]
    stored = {
        "results": [getattr(solve, name)(**arguments) for name, arguments in CALLS],
        "tables": tables,
        "csv": [table.to_csv() for table in tables],
        "simulation": simulate.count(K=3, N=6, alpha=1, instances=3),
    }
    FILE.write_bytes(pickle.dumps(stored, protocol=4))

    with (
        tempfile.TemporaryDirectory() as folder,
        zipfile.ZipFile(FOLDER, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        subprocess.run(
            [sys.executable, "-m", "replicalc", "derive", "--activation", "relu", "--out", folder], check=True
        )
        for name in ("activation.py", "activation.tex"):
            archive.write(Path(folder, name), name)
