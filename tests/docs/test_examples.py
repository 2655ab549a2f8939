"""Every example in the manual and in the docstrings runs, and prints what it shows."""

import doctest
import importlib
import shlex
import shutil

import pytest
from typer.testing import CliRunner

from docs.pages import PAGES, PYTHON, ROOT, SHELL, blocks, commands, languages
from replicalc.cli.app import app

# tests/activations/test_documents.py runs the Python on these, and checks its values.
CHECKED_ELSEWHERE = ("docs/trees.md",)
# These depend on the user's shell, and the first edits its start-up file. See tests/install for completion.
NOT_RUN = (["--install-completion"], ["--show-completion"])

MODULES = sorted(
    ".".join(path.relative_to(ROOT / folder).with_suffix("").parts).removesuffix(".__init__")
    for folder in ("src", "derivations")
    for path in (ROOT / folder).rglob("*.py")
    if ">>> " in path.read_text(encoding="utf-8")
)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_doctest_passes(test):
    complaints = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    outcome = runner.run(test, out=complaints.append, clear_globs=False)
    assert outcome.attempted
    assert not outcome.failed, "".join(complaints)


def is_slow(words):
    """The report, the whole derivation or audit, and chains of the default length."""
    return (
        words[0] == "report"
        or (words[0] == "derive" and "--activation" not in words)
        or (words[0] == "audit" and all(word.startswith("-") for word in words[1:]))
        or (words[:2] == ["simulate", "overlaps"] and "--sweeps" not in words)
    )


def every_command():
    distinct = {
        shlex.join(words): words for page in PAGES for words in commands(page) if words not in NOT_RUN
    }
    return [
        pytest.param(words, id=line, marks=[pytest.mark.slow] if is_slow(words) else [])
        for line, words in distinct.items()
    ]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page not in CHECKED_ELSEWHERE and blocks(page, PYTHON)]
)
def test_python(page):
    names = {"__name__": "__main__"}
    for code in blocks(page, PYTHON):
        if ">>> " in code:
            test = doctest.DocTestParser().get_doctest(code, names, page, page, 0)
            assert_doctest_passes(test)
            names = test.globs
        else:
            exec(compile(code, ROOT / page, "exec"), names)


@pytest.mark.parametrize("words", every_command())
def test_command(words, tmp_path):
    if words[0] == "derive" and "--out" not in words:  # a test must not write to the checkout
        shutil.copytree(ROOT / "generated", tmp_path / "generated")
        words = [*words, "--out", "generated"]
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert result.output


@pytest.mark.parametrize("module", MODULES)
def test_docstrings(module):
    tests = [test for test in doctest.DocTestFinder().find(importlib.import_module(module)) if test.examples]
    assert tests
    for test in tests:
        assert_doctest_passes(test)


@pytest.mark.parametrize("page", PAGES)
def test_no_example_hides_behind_another_label(page):
    assert languages(page) <= {*PYTHON, *SHELL, "bibtex", "json", "latex", "math", "text", "toml"}


def test_examples_are_found():
    assert len(blocks("docs/commands.md", PYTHON)) >= 2
    assert {"solve", "simulate"} <= {words[0] for words in commands("docs/commands.md")}
    assert "replicalc.formulas" in MODULES
