"""What the wheel holds, and that it runs with the checkout out of reach. This borrows our own libraries."""

import email
import functools
import json
import os
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
PACKAGES = {"replicalc": "src", "replicalc_derivations": "derivations", "replicalc_generated": "generated"}
INFO = f"replicalc-{PROJECT['version']}.dist-info"


@pytest.fixture(scope="module")
def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module")
def site(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    options = ["--quiet", "--no-deps", "--no-index", "--no-compile", "--target", folder]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, wheel], check=True)
    return folder


@pytest.fixture
def python(run, site):
    # With -S, Python reads no .pth file, and those are the only way to an editable checkout.
    path = os.pathsep.join([str(site), sysconfig.get_path("purelib"), sysconfig.get_path("platlib")])
    return functools.partial(run, sys.executable, "-S", PYTHONPATH=path)


@pytest.fixture
def replicalc(python, site):
    return functools.partial(python, site / "bin" / "replicalc")


def test_it_holds_the_three_packages_whole_and_nothing_else(contents):
    sources = {
        path.relative_to(ROOT / folder).as_posix(): path.read_bytes()
        for package, folder in PACKAGES.items()
        for path in (ROOT / folder / package).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {name for name in contents if not name.startswith(INFO)} == set(sources)
    assert [name for name in sources if contents[name] != sources[name]] == []
    assert {f"{package}/py.typed" for package in PACKAGES} <= set(contents)


def test_it_declares_our_licence_and_that_of_the_fonts(contents):
    metadata = email.message_from_bytes(contents[f"{INFO}/METADATA"])
    assert metadata["License-Expression"] == "MIT AND OFL-1.1"
    ours, fonts = (contents[f"{INFO}/licenses/{name}"] for name in sorted(metadata.get_all("License-File")))
    assert b"MIT License" in ours
    assert b"SIL Open Font License" in fonts


def test_the_citation_is_of_this_version():
    assert (
        f"version: {PROJECT['version']}" in (ROOT / "CITATION.cff").read_text(encoding="utf-8").splitlines()
    )


def test_the_modules_come_from_the_wheel(python, site):
    program = (
        f"import sys, {', '.join(PACKAGES)}\nfor name in {list(PACKAGES)}: print(sys.modules[name].__file__)"
    )
    assert python("-c", program).splitlines() == [str(site / name / "__init__.py") for name in PACKAGES]


def test_version(replicalc):
    assert replicalc("--version") == f"replicalc {PROJECT['version']}\n"


@pytest.mark.parametrize(
    ("typed", "offered"), [("so", "solve"), ("solve dom", "dominant"), ("audit --j", "--json")]
)
def test_shell_completion(replicalc, typed, offered):
    words = {"COMP_WORDS": f"replicalc {typed}", "COMP_CWORD": str(len(typed.split()))}
    assert replicalc(_REPLICALC_COMPLETE="complete_bash", **words).split() == [offered]


def test_solve(replicalc):
    row = json.loads(replicalc("solve", "teacher", "--K", "1", "--alpha", "50", "--json"))
    assert row["q"] == pytest.approx(0.999230833518777, abs=1e-8)


def test_show(replicalc):
    assert "q = 1 - 128/(π² α²)" in replicalc("show", "eq24", PYTHONUTF8="1")


def test_audit(replicalc):
    assert '"verdict": "misprint"' in replicalc("audit", "26", "--json")


def test_derive_needs_a_folder_and_writes_code_that_runs(replicalc, python):
    assert "--out DIR" in replicalc("derive", status=2)
    replicalc("derive", "--activation", "relu", "--out", ".")
    capacity = python("-c", "import activation; print(activation.GARDNER_CAPACITY)")
    assert float(capacity) == pytest.approx(2.933884, abs=1e-6)
