"""Each import contract in pyproject.toml can fail. ``make lint`` shows that they hold."""

import os
import shutil
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]

# A contract, a package, and what the package must not import.
OFFENCES = [
    ("Data flows one way", "replicalc.averages", "replicalc.solve"),
    ("Data flows one way", "replicalc.symbolic", "replicalc_derivations.model"),
    ("A simple theory needs no harder one", "replicalc_derivations.parts", "replicalc_derivations.broken"),
    ("Generated code stands alone", "replicalc_generated", "mpmath"),
    ("Generated code stands alone", "replicalc_generated.mp", "sympy"),
    ("Generated code stands alone", "replicalc_generated", "replicalc.errors"),
    ("Deriving needs no generated code", "replicalc_derivations", "replicalc_generated.kernels"),
    ("Solving needs no SymPy", "replicalc.averages", "sympy"),
    ("Solving needs no SymPy", "replicalc.solve", "replicalc.model.activations.custom"),
    ("Only the audit knows the printed formulas", "replicalc.cli", "replicalc.audit.paper"),
    ("The measuring code shares nothing with the theory's", "replicalc.simulate", "replicalc.solve"),
]


def test_every_contract_has_an_offence():
    assert {each["name"] for each in SETTINGS["importlinter"]["contracts"]} == {each[0] for each in OFFENCES}


def test_every_part_of_replicalc_has_a_layer():
    (layers,) = (
        each["layers"] for each in SETTINGS["importlinter"]["contracts"] if each["name"] == OFFENCES[0][0]
    )
    parts = {
        f"replicalc.{path.stem}"
        for path in (ROOT / "src" / "replicalc").glob("[a-z]*")
        if path.suffix != ".typed"
    }
    assert parts <= set(" ".join(layers).split())


@pytest.mark.slow
@pytest.mark.parametrize(("contract", "package", "imported"), OFFENCES)
def test_an_offence_breaks_its_contract(contract, package, imported, run, tmp_path):
    for folder in map(Path, SETTINGS["hatch"]["build"]["targets"]["wheel"]["packages"]):
        shutil.copytree(ROOT / folder, tmp_path / folder.name, ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / package.replace(".", os.sep) / "offender.py").write_text(f"import {imported}\n")
    linter = Path(sys.executable).with_name("lint-imports")
    verdicts = run(
        linter, "--no-cache", "--config", ROOT / "pyproject.toml", status=1, PYTHONPATH=str(tmp_path)
    )
    assert f"{contract} BROKEN" in verdicts
