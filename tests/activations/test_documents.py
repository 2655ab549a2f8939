"""The examples in the tutorial and on the page about activations run, and give what the text says."""

import re
from pathlib import Path

import pytest
import sympy as sp

from replicalc import symbolic

DOCS = Path(__file__).parents[2] / "docs"


def examples(page):
    return re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def test_tutorial(capsys):
    (code,) = examples("tutorial.md")
    assert len(code.splitlines()) < 40
    names = {}
    exec(code, names)
    exponent, _, ratio = capsys.readouterr().out.splitlines()
    assert (exponent, ratio) == ("2", "1.0")
    b, alpha = names["b"], names["alpha"]
    variance = 1 + 2 * b * sp.sqrt(2 / sp.pi) + b**2
    assert sp.expand(names["variance"]) == variance
    assert names["law"] == 128 / (sp.pi * alpha * names["V"]) ** 2


def test_page_on_activations():
    names, shown = {}, 0
    for line in "".join(examples("activations.md")).splitlines():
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
