import copy
import csv
import gzip
import io
import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest

import fake_solvers as fake
from replicalc import InvalidInput
from replicalc.solve import sweep
from replicalc.tables import digits, export
from replicalc.tables.table import Table


@pytest.mark.parametrize(
    ("value", "bound", "text"),
    [
        (0.685790233, 3e-5, "0.6858"),
        (0.685790233, 1e-5, "0.68579"),
        (0.685790233, 1e-15, "0.6857902"),
        (1.23456e-20, 2e-24, "1.235e-20"),
        (-3e-12, 1e-6, "0.000000"),
        (123456.0, 400.0, "1.23e+5"),
        (0.5, 0.0, "0.5"),
        (-0.0, 0.0, "0"),
        (math.inf, 0.0, "inf"),
    ],
)
def test_no_digit_is_shown_below_the_bound(value, bound, text):
    assert digits.bounded(value, bound, max_digits=7) == text


def test_errors_and_large_integers():
    assert digits.bound_text(2.01e-7) == "3e-7"
    assert digits.measured(0.69412, 0.0104) == "0.694 +- 0.010"
    assert digits.measured(0.69412, 0.062) == "0.69 +- 0.06"
    assert [digits.whole(K) for K in (10**6 + 1, 10**100 + 1, 3**25)] == ["1000001", "10^100+1", str(3**25)]


def test_the_unstable_edge_is_found_on_demand():
    fake.examined.clear()
    loads = np.random.default_rng(0).permutation(np.linspace(0.1, 3.9, 500))
    table = sweep(fake.dominant, alpha=loads, K=[3, 5])
    assert not fake.examined
    assert list(table.stable) == list(table.alpha < fake.EDGE)
    assert "UNSTABLE" in repr(table)
    assert len(fake.examined) == len(table)


def test_an_unstable_stretch_inside_a_curve_is_found():
    table = sweep(fake.spectrum, K=3, alpha=1, r=np.linspace(0.1, 4, 50))
    assert list(table.stable) == [result.stable for result in table.results]


def test_stability_that_cannot_be_computed_is_unknown():
    table = sweep(fake.dominant, K=7, alpha=[1, 2, 3.5, 5])
    assert list(table.stable) == [True, False, None, None]
    assert "unknown" in repr(table)


def test_csv_holds_every_digit(tmp_path):
    table = sweep(fake.dominant, K=[10**100 + 1, math.inf], alpha=[1 / 3, 3.5, 5])
    table.to_csv(tmp_path / "rows.csv")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "rows.csv").read_text())))
    assert [row["K"] for row in rows[::3]] == [str(10**100 + 1), "inf"]
    assert float(rows[0]["entropy"]) == table.entropy[0]
    assert float(rows[0]["entropy_uncertainty"]) == 1e-5
    assert [row["stable"] for row in rows[:3]] == ["True", "False", ""]
    assert "negative" in rows[1]["notes"]
    assert (rows[2]["entropy"], rows[2]["status"]) == ("", "no_solution")
    with pytest.raises(InvalidInput, match="Cannot write"):
        table.to_csv(tmp_path / "missing" / "rows.csv")


def test_json_is_strict():
    table = sweep(fake.dominant, K=[10**100 + 1, math.inf], alpha=[1, math.nan])
    lines = export.as_json_lines(table.grid).splitlines()
    rows = [json.loads(line, parse_constant=pytest.fail) for line in lines]
    assert [row["K"] for row in rows[::2]] == [10**100 + 1, "inf"]
    assert rows[0]["uncertainty"]["q"] == 1e-5
    assert (rows[1]["q"], rows[1]["status"]) == (None, "invalid_input")
    assert list(rows[0]) == list(rows[1])


def test_text_stays_text():
    table = sweep(fake.dominant, K=3, alpha=1, activation=["-x", "<b>x</b>"])
    assert "'-x" in table.to_csv()
    for page in (table._repr_html_(), table.results[1]._repr_html_()):
        assert "<b>" not in page
        assert "&lt;b&gt;" in page


def test_a_long_table_is_cut_and_says_each_remark_once():
    text = repr(sweep(fake.dominant, K=3, alpha=np.linspace(0.1, 5, 200)))
    assert len(text.splitlines()) < 70
    assert text.count("is negative") == text.count("past the capacity") == 1


def test_a_remark_on_every_row_names_none_of_them():
    assert "In every row: A replicon mode is unstable" in repr(sweep(fake.dominant, K=3, alpha=[2, 2.5]))
    assert "At alpha=2.5: A replicon mode is unstable" in repr(sweep(fake.dominant, K=3, alpha=[1, 2.5]))


@pytest.mark.parametrize("text", ["parity\r", "x\r=1+1", "x\n@a", "\t=1", " =1", "\x1b[2J\0", "x\u2028=1"])
def test_a_control_character_breaks_no_row(text):
    table = sweep(fake.dominant, K=3, alpha=[1, 2], activation=text)
    table[text] = 1
    rows = list(csv.reader(table.to_csv().splitlines()))
    assert [len(row) for row in rows] == [len(rows[0])] * 3
    assert not any(cell.lstrip().startswith(("=", "@")) for row in rows for cell in row)
    assert all(line.isprintable() for line in repr(table).split("\n"))


@pytest.mark.parametrize(
    "through", [copy.copy, copy.deepcopy, Table.copy, lambda table: pickle.loads(pickle.dumps(table))]
)
def test_what_the_user_does_to_the_columns_is_kept(through):
    table = sweep(fake.dominant, K=3, alpha=[1, 2, 5])
    table["mine"] = 2 * table.alpha
    table.update(run="=first", pairs=np.eye(3)[:, :2])
    table["q"] *= 0
    del table["method"]
    twin = through(table)
    table["mine"][0] = -1
    rows = list(csv.DictReader(io.StringIO(twin.to_csv())))
    assert list(twin) == list(table)
    assert [(row["mine"], row["q"]) for row in rows] == [("2.0", "0.0"), ("4.0", "0.0"), ("10.0", "")]
    assert (rows[0]["run"], rows[0]["pairs"], rows[0]["stable"]) == ("'=first", "[1.0, 0.0]", "True")
    assert "method" not in rows[0]
    assert "mine" in repr(twin)


def test_a_column_of_the_wrong_length_is_not_dropped_without_a_word():
    table = sweep(fake.dominant, K=3, alpha=[1, 2])
    table["mine"] = [1, 2, 3]
    with pytest.raises(InvalidInput, match="'mine' has 3 values"):
        table.to_csv()
    assert "entropy" in repr(table)


@pytest.mark.parametrize("suffix", ["gz", "GZ", "bz2", "xz", "zip", "tar", "tar.gz", "tar.bz2", "Tar.Xz"])
def test_a_file_is_compressed_as_its_name_says(tmp_path, suffix):
    table, path = sweep(fake.dominant, K=3, alpha=[1, 2]), tmp_path / f"t.csv.{suffix}"
    table.to_csv(path)
    pd.testing.assert_frame_equal(pd.read_csv(path), pd.read_csv(io.StringIO(table.to_csv())))


@pytest.mark.parametrize("name", ["t.csv.zst", "t.tar.ZST", "t.tgz"])
def test_another_compression_is_refused_and_the_old_file_stays(tmp_path, name):
    (tmp_path / name).write_text("old")
    with pytest.raises(InvalidInput, match="Cannot compress"):
        sweep(fake.dominant, K=3, alpha=[1, 2]).to_csv(tmp_path / name)
    assert (tmp_path / name).read_text() == "old"


def test_a_file_that_is_open_for_bytes_gets_bytes(tmp_path):
    table = sweep(fake.dominant, K=3, alpha=[1, 2])
    with gzip.open(tmp_path / "t.gz", "wb") as file:
        table.to_csv(file)
    assert gzip.decompress((tmp_path / "t.gz").read_bytes()).decode() == table.to_csv()
