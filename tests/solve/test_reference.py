"""Results of an independent implementation: free energies typed in by hand, and extremised by differences."""

import json
import math
from pathlib import Path

import pytest

from replicalc import solve

ROWS = json.loads((Path(__file__).parents[1] / "cases.json").read_text())


def name(row):
    return "-".join(str(value) for key, value in row.items() if key not in ("expect", "tolerance"))


@pytest.mark.parametrize("row", ROWS, ids=name)
def test_reference_case(row):
    arguments = {key: value for key, value in row.items() if key not in ("command", "expect", "tolerance")}
    result = getattr(solve, row["command"])(**arguments | ({"K": math.inf} if row["K"] == "inf" else {}))
    for field, expected in row["expect"].items():
        relative = field.startswith("one_minus_") or field == "gibbs_error"
        scale = abs(expected) if relative else max(abs(expected), 1)
        assert abs(getattr(result, field) - expected) <= row["tolerance"] * scale, field
    assert not any("not reached" in note for note in result.notes)
