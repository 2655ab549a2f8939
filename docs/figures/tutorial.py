"""Redraws the tutorial's figures by running its examples."""

import doctest
import os
import re
from pathlib import Path

os.chdir(Path(__file__).parent)
for block in re.findall(r"(?s)```python\n(.*?)```", Path("../tutorial.md").read_text(encoding="utf-8")):
    if "Traceback" not in block:
        exec(doctest.script_from_examples(block) if ">>> " in block else block)
Path("diagram.csv").unlink()
