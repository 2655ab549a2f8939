"""Redraws hopfield.png from the example."""

import contextlib
import runpy
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    diagram = runpy.run_path(str(HERE.parents[1] / "examples" / "hopfield.py"))["diagram"]
diagram.plot(shade="m").savefig(HERE / "hopfield.png", dpi=130)
