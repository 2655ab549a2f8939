"""Redraws learners.png from the example."""

import runpy
from pathlib import Path

HERE = Path(__file__).resolve().parent
runpy.run_path(str(HERE.parents[1] / "examples" / "learners.py"))["figure"]().savefig(
    HERE / "learners.png", dpi=110
)
