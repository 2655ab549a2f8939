"""The examples in the manual of each release still run, and print what they showed."""

import doctest
import re
from pathlib import Path

import pytest
import sympy as sp

HERE = Path(__file__).parent
PAGES = dict(re.findall(r"(?ms)^## (\S+)$(.*?)(?=^## |\Z)", (HERE / "release_2_manual.txt").read_text()))


def test_the_tutorial_of_the_first_release(capsys):
    names = {}
    exec((HERE / "release_1_tutorial.txt").read_text(), names)
    exponent, _, ratio = capsys.readouterr().out.splitlines()
    assert (exponent, ratio) == ("2", "1.0")
    b, alpha = names["b"], names["alpha"]
    variance = 1 + 2 * b * sp.sqrt(2 / sp.pi) + b**2
    assert sp.expand(names["variance"]) == variance
    assert names["law"] == 128 / (sp.pi * alpha * names["V"]) ** 2


@pytest.mark.parametrize(
    "page", [pytest.param(page, marks=[pytest.mark.slow] * page.endswith(".ipynb")) for page in PAGES]
)
def test_a_page_of_the_second_release(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples, complaints = doctest.DocTestParser().get_doctest(PAGES[page], {}, page, page, 0), []
    runner = doctest.DocTestRunner(
        verbose=False, optionflags=doctest.ELLIPSIS | doctest.IGNORE_EXCEPTION_DETAIL
    )
    outcome = runner.run(examples, out=complaints.append)
    assert outcome.attempted
    assert not outcome.failed, "".join(complaints)
