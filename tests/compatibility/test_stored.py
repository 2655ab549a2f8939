"""What each release stored still opens, and the same calls still give it."""

import csv
import dataclasses
import io
import json
import math
import pickle
import re
import runpy
import zipfile

import numpy as np
import pytest
import sympy as sp
from typer.testing import CliRunner

from compatibility import release_1, release_2
from replicalc import solve
from replicalc.cli.app import app
from replicalc.tables.export import as_json_lines

FIRST, SECOND = (pickle.loads(each.FILE.read_bytes()) for each in (release_1, release_2))
CALLS = list(zip(release_1.CALLS + release_2.CALLS, FIRST["results"] + SECOND["results"], strict=True))
TABLES = list(zip(FIRST["tables"] + SECOND["tables"], FIRST["csv"] + SECOND["csv"], strict=True))
SWEEPS = [
    *((getattr(solve, name), arguments) for name, arguments in release_1.SWEEPS + release_2.SWEEPS),
    (SECOND["potentials"]["glass"][0].solve, release_2.GLASS_SWEEP),
]


def assert_whole(stored):
    """A field that is newer than the object needs a default on its class."""
    assert all(hasattr(stored, field.name) for field in dataclasses.fields(stored))
    assert repr(stored).startswith(type(stored).__name__)
    assert pickle.loads(pickle.dumps(stored)) == stored


def assert_same_point(new, old):
    for name, bound in old.uncertainty.items():
        assert abs(new[name] - old[name]) <= new.uncertainty[name] + bound, name


def header(text):
    return next(csv.reader(io.StringIO(text)))


@pytest.mark.parametrize(
    ("call", "old"), CALLS, ids=[f"{index}-{each[0][0]}" for index, each in enumerate(CALLS)]
)
def test_a_call_gives_what_it_stored(call, old):
    assert_whole(old)
    new = getattr(solve, call[0])(**call[1])
    assert type(new) is type(old)
    assert new.uncertainty.keys() == old.uncertainty.keys()
    for name, value in vars(old).items():
        if name in old.uncertainty:
            bound = new.uncertainty[name] + old.uncertainty[name]
            assert getattr(new, name) == pytest.approx(value, rel=0, abs=bound), name
        elif name not in ("method", "notes", "residual", "uncertainty"):
            assert getattr(new, name) == value, name
    assert getattr(old, "weights", None) == getattr(new, "weights", None)
    assert getattr(old, "stable", None) == getattr(new, "stable", None)


@pytest.mark.parametrize(("table", "text"), TABLES, ids=range(len(TABLES)))
def test_a_table_opens_whole(table, text):
    assert table.to_csv() == text
    assert [result is not None for result in table.results] == list(table.status == "ok")
    assert len(repr(table).splitlines()) > len(table)


def test_a_table_gives_the_json_that_it_gave():
    assert [as_json_lines(table.grid) for table in SECOND["tables"]] == SECOND["json"]


@pytest.mark.parametrize("index", range(len(SWEEPS)))
def test_a_new_table_has_the_old_columns_in_their_order(index):
    (solver, arguments), (old, text) = SWEEPS[index], TABLES[index]
    new = solve.sweep(solver, **arguments)
    assert [name for name in header(new.to_csv()) if name in header(text)] == header(text)
    assert [name for name in new if name in old] == list(old)
    assert list(new.status) == list(old.status)
    for new_line, old_line in zip(
        *(as_json_lines(each.grid).splitlines() for each in (new, old)), strict=True
    ):
        assert json.loads(new_line).keys() >= json.loads(old_line).keys()


@pytest.mark.parametrize(
    "simulation", [FIRST["simulation"], *SECOND["simulations"]], ids=lambda each: type(each).__name__
)
def test_a_simulation_opens_whole(simulation):
    assert_whole(simulation)
    assert simulation.instances == 3


def test_a_point_opens_with_its_others():
    wells = [SECOND["wells"], *SECOND["wells"].others]
    for point in (*wells, *SECOND["points"].values()):
        assert_whole(point)
    assert sorted(point["m"] for point in wells) == pytest.approx(sorted(np.roots([1, 0, -1, -0.1])))


def words(shown):
    """The names and numbers in a text. The order of its terms depends on the version of SymPy."""
    return sorted(re.findall(r"\w+", str(shown)))


@pytest.mark.parametrize(
    ("name", "potential"),
    [
        *(pytest.param(name, each, id=name) for name, (each, _) in SECOND["potentials"].items()),
        *(pytest.param(name, each, id=f"{name}, unsolved") for name, each in SECOND["unsolved"].items()),
    ],
)
def test_a_potential_opens_whole_and_solves(name, potential):
    (*head, steps), (*stored_head, stored_steps) = release_2.described(potential), SECOND["described"][name]
    assert [*map(words, head + steps)] == [*map(words, stored_head + stored_steps)]
    assert_same_point(potential.solve(**SECOND["potentials"][name][1]), SECOND["points"][name])


def test_a_stored_potential_has_its_equations_and_finds_a_crossing():
    perceptron = SECOND["potentials"]["perceptron"][0]
    point = SECOND["points"]["perceptron"]
    assert len(SECOND["unsolved"]["kinked"].equations) == len(perceptron.equations) == 1
    assert perceptron.latex().startswith("\\begin{aligned}")
    assert perceptron.crossing(sp.Symbol("q") - point["q"], alpha=(1, 1.9))["alpha"] == pytest.approx(1.5)


@pytest.mark.parametrize("name", SECOND["formulas"])
def test_a_formula_opens_whole(name):
    formula, text = SECOND["formulas"][name]
    assert words(formula.expr) == words(text)
    assert formula.latex()
    assert all(step.text in repr(step) for step in formula.steps)


def unpacked(release, folder):
    """The text of each file that the release wrote, after it has been put into ``folder``."""
    with zipfile.ZipFile(release.FOLDER) as archive:
        archive.extractall(folder)
    return {path.name: path.read_text(encoding="utf-8") for path in folder.iterdir()}


def test_a_written_activation_runs(tmp_path):
    unpacked(release_1, tmp_path)
    module = runpy.run_path(tmp_path / "activation.py")
    result = solve.gardner(K=math.inf, alpha=2.5, activation="relu")
    assert module["gardner_load"](result.one_minus_q) == pytest.approx(2.5)


def test_a_written_potential_runs(tmp_path):
    unpacked(release_2, tmp_path)
    point = runpy.run_path(tmp_path / "potential.py")["solve"](T=0.5)
    assert_same_point(point, SECOND["points"]["glass"])


@pytest.mark.parametrize(
    ("release", "flags"),
    [
        pytest.param(release_1, ["--activation", "x^2"], id="activation"),
        pytest.param(release_2, ["--weights", "binary"], id="potential"),
    ],
)
def test_a_written_folder_is_recognised_and_updated(release, flags, tmp_path):
    old = unpacked(release, tmp_path)
    outcome = CliRunner().invoke(app, ["derive", *flags, "--out", str(tmp_path)], catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    for name, text in old.items():
        assert (tmp_path / name).read_text(encoding="utf-8") != text
