"""Which fields become columns: optional ones, tuples, and a user's own names."""

import csv
import io
import json
import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest

import fake_solvers as fake
from replicalc import InvalidInput, NoSolution
from replicalc.solve import sweep
from replicalc.tables import display, export

examined = []


@dataclass(frozen=True, kw_only=True)
class Broken:
    alpha: float
    ansatz: str
    margin: float = field(default=0.0, metadata={"optional": True})
    overlaps: tuple[float, ...] | None = field(default=None, metadata={"optional": True})
    hidden: int = field(default=1, repr=False)
    uncertainty: dict[str, float]

    @property
    def stable(self):
        examined.append(self.margin)
        return self.margin > -0.5


def broken(*, alpha, margin=0.0, ansatz="RS") -> Broken:
    overlaps = {"RS": None, "1RSB": (0.123456, 0.9), "full": (0.1, 0.2, 0.3, 0.4, math.inf)}[ansatz]
    bounds = {"overlaps": 1e-3} if overlaps else {}
    return Broken(alpha=alpha, margin=margin, ansatz=ansatz, overlaps=overlaps, uncertainty=bounds)


@dataclass(frozen=True)
class Point:
    values: dict[str, float] = field(metadata={"columns": True})
    value: float
    residual: float
    uncertainty: dict[str, float]
    notes: tuple[str, ...] = ()


def own(*, start=None, tol=None, **parameters) -> Point:
    total = sum(parameters.values())
    if total > 100:
        raise NoSolution("Too large.")
    unknowns = {"w": total / 7, "N": start["N"] if start else 0.5}
    values = {name: float(value) for name, value in parameters.items()} | unknowns
    return Point(values, -total, 0.0, dict.fromkeys([*unknowns, "value"], 1e-4))


def test_an_optional_field_is_a_column_only_if_given_or_set():
    assert sweep(broken, alpha=[1, 2]).grid.fields == ["alpha", "ansatz"]
    assert sweep(broken, alpha=[1, 2], margin=0).grid.fields == ["margin", "alpha", "ansatz"]
    assert sweep(broken, alpha=1, ansatz=["RS", "1RSB"]).grid.fields == ["alpha", "ansatz", "overlaps"]
    assert "margin" not in display.result_as_html(broken(alpha=1))
    assert "margin=0.5" in display.result_as_html(broken(alpha=1, margin=0.5))
    assert repr(sweep(broken, alpha=[1, 2], ansatz="RS")).splitlines()[0] == "ansatz=RS"


def test_a_tuple_is_one_cell_in_every_view():
    table = sweep(broken, alpha=[1, 2], ansatz="1RSB")
    assert list(pd.DataFrame(table).overlaps) == [(0.123456, 0.9)] * 2
    row = next(csv.DictReader(io.StringIO(table.to_csv())))
    assert (json.loads(row["overlaps"]), row["overlaps_uncertainty"]) == ([0.123456, 0.9], "0.001")
    assert "[0.123, 0.900] +- 1e-3" in repr(sweep(broken, alpha=1, ansatz="1RSB"))
    table = sweep(broken, alpha=1, ansatz=["RS", "full"])
    rows = [json.loads(line) for line in export.as_json_lines(table.grid).splitlines()]
    assert [row["overlaps"] for row in rows] == [None, [0.1, 0.2, 0.3, 0.4, "inf"]]
    assert "[0.100, (3 more), inf]" in repr(table)


def test_the_stability_of_each_row_is_examined_once():
    examined.clear()
    table = sweep(broken, margin=np.linspace(-2, 2, 200), alpha=[1, 2])
    assert list(table.stable) == list(table.margin > -0.5)
    assert len(examined) == len(table)


def test_rows_of_two_kinds_keep_the_fields_of_both():
    table = sweep(lambda alpha: broken(alpha=1) if alpha == 1 else fake.dominant(K=3, alpha=2), alpha=[1, 2])
    assert table.entropy[1] == fake.dominant(K=3, alpha=2).entropy


def test_own_names_are_columns_and_the_unknowns_are_drawn_against_the_longest_parameter():
    table = sweep(own, beta=[1, 2, 3, 200], r=[1, 2], start={"N": 0.25})
    assert table.grid.fields == ["beta", "r", "start", "w", "N", "value", "residual"]
    assert (table.beta.dtype, table.N[0], table.uncertainty["w"][0]) == (float, 0.25, 1e-4)
    assert list(table.status[-3:]) == ["ok", "no_solution", "no_solution"]
    assert repr(table).splitlines()[2].split() == ["1", "1", "0.2857", "0.2500", "-2.0000", "ok"]
    upper, lower = table.plot().axes
    assert "beta" in lower.get_xlabel()
    assert [[1, 2 / 7], [2, 3 / 7], [3, 4 / 7]] in [line.get_xydata().tolist() for line in upper.lines]
    assert "<p>beta=1.23456789</p>" in display.result_as_html(own(beta=1.23456789))


@pytest.mark.parametrize("name", ["status", "value", "notes", "w_uncertainty", "branch"])
def test_an_own_name_that_the_table_uses_is_refused(name):
    with pytest.raises(InvalidInput, match=f"'{name}'.*Rename"):
        sweep(own, **{name: [1, 2]})
