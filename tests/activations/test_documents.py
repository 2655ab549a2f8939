"""The examples on the page about activations run, and give what the text says."""

import re
from pathlib import Path

import pytest

from replicalc import symbolic

DOCS = Path(__file__).parents[2] / "docs"


def examples(page):
    return re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def test_page_on_activations():
    names, shown = {}, 0
    for line in "".join(examples("trees.md")).splitlines():
        if match := re.fullmatch(r"(.+?) +# (-?[\d.]+)", line):
            assert eval(match[1], names) == pytest.approx(float(match[2]), abs=1e-6)
            shown += 1
        else:
            exec(line, names)
    assert shown >= 4


def test_exported_engines():
    assert [getattr(symbolic, name).__name__ for name in dir(symbolic)] == symbolic.__all__
    with pytest.raises(AttributeError):
        _ = symbolic.missing
