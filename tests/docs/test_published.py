"""docs/published.md: each command prints our column, and each disagreement is marked and discussed."""

import functools
import json
import re
import shlex
from decimal import Decimal

import pytest
from typer.testing import CliRunner

from docs.pages import prose
from replicalc import spin_glass
from replicalc.cli.app import app

PAGE = prose("docs/published.md")
ROW = re.compile(
    r"^\| (?P<quantity>[^|]+) \| (?P<published>-?[\d.]+(?: to [\d.]+)?) \| (?P<source>[^|]+) \| "
    r"`(?P<field>\w+)` = (?P<ours>-?[\d.]+) \| (?P<agree>yes|no) \| `replicalc (?P<command>[^`]+)` \|$",
    re.MULTILINE,
)
ROWS = [match.groupdict() for match in ROW.finditer(PAGE)]

TRANSITIONS = re.findall(r"(?m)^\| (binary|spherical) \| [^|]+ \| ([\d.]+) \| ([^|]+) \| ([\d.]+) \|$", PAGE)


def section(title):
    return PAGE.split(f"\n## {title}\n")[1].split("\n## ")[0]


def rounding(number):
    """Half a unit in the last digit of this text."""
    return 0.5 * 10.0 ** Decimal(number).as_tuple().exponent


@functools.cache
def printed_by(command):
    done = CliRunner().invoke(app, [*shlex.split(command), "--json"], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def test_every_command_is_in_a_row_that_is_checked():
    assert len(ROWS) == PAGE.count("`replicalc ") > 0


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['field']}={row['ours']} {row['source']}")
def test_our_column_is_current(row):
    result = printed_by(row["command"])
    value, error = result[row["field"]], result["uncertainty"][row["field"]]
    assert abs(value - float(row["ours"])) <= rounding(row["ours"]) + error

    low, _, high = row["published"].partition(" to ")
    least, most = float(low) - rounding(low), float(high or low) + rounding(high or low)
    # Where the published digits are finer than our error, that error decides. It never excuses a "no".
    slack = error if row["agree"] == "yes" else 0
    assert (least - slack <= value <= most + slack) == (row["agree"] == "yes")


@pytest.mark.parametrize("spins", ["spherical", pytest.param("binary", marks=pytest.mark.slow)])
def test_our_transitions_are_current(spins):
    found = spin_glass("q^3/2", spins, ansatz="1RSB").transitions(T=(0.1, 1), zeros=["replicon"])
    for point, (_, published, _, ours) in zip(
        found, (each for each in TRANSITIONS if each[0] == spins), strict=True
    ):
        assert (f"{point['T']:.8f}", f"{point['T']:.6f}") == (ours, published)


def test_every_disagreement_is_discussed():
    discussed = " ".join(re.findall(r"(?m)^\| ([^|]+) \|", section("Disagreements")))
    assert [row for row in ROWS if row["agree"] == "no" and row["published"] not in discussed] == []


def test_every_source_says_how_it_was_seen():
    seen = re.findall(r"(?m)^\| ([^|]+) \| [^|]+ \| (?:Opened|Abstract opened|Quoted)", section("Sources"))
    assert set(seen) == {*(row["source"] for row in ROWS), *(each[2] for each in TRANSITIONS)}
