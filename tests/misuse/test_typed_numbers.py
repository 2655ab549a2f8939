"""Numbers as people type them give the clean form's result, and the stated limits are refused at once."""

import json
import math
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy as sp
from typer.testing import CliRunner

from replicalc import InvalidInput, solve
from replicalc.cli.app import app


def command(line):
    return CliRunner().invoke(app, line.split())


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        *(
            ({"K": K}, {"K": 3})
            for K in (3.0, np.int8(3), np.float32(3), np.array(3), Fraction(3), Decimal(3), mpmath.mpf(3))
        ),
        ({"K": sp.Integer(10) ** 100 + 1}, {"K": 10**100 + 1}),
        ({"K": Decimal(10**30 + 1)}, {"K": 10**30 + 1}),
        ({"K": 1e100}, {"K": 10**100}),
        ({"K": np.int64(10**18)}, {"K": 10**18}),
        ({"K": sp.oo}, {"K": math.inf}),
        ({"alpha": sp.pi / 2}, {"alpha": math.pi / 2}),
        ({"alpha": np.array(0.5)}, {"alpha": 0.5}),
        ({"alpha": Decimal("0.1")}, {"alpha": 0.1}),
        ({"decoder": " Parity"}, {"decoder": "parity"}),
    ],
    ids=lambda arguments: repr(arguments)[:30],
)
def test_in_python(typed, clean):
    usual = {"K": 3, "alpha": 1.0}
    assert solve.gardner(**usual | typed) == solve.gardner(**usual | clean)


@pytest.mark.parametrize(
    ("flags", "clean"),
    [
        ("--K 1e6", {"K": 10**6}),
        ("--K 10^6+1", {"K": 10**6 + 1}),
        ("--K 1_000_001", {"K": 10**6 + 1}),
        ("--K inf", {"K": math.inf}),
        ("-K 3", {"K": 3}),
        ("--K=3.0", {"K": 3}),
        ("--K 2 --decoder Parity", {"K": 2, "decoder": "parity"}),
    ],
    ids=str,
)
def test_on_the_command_line(flags, clean):
    printed = json.loads(command(f"solve teacher --alpha 2 --json {flags}").stdout)
    assert float(printed["K"]) == clean["K"]
    assert printed["q"] == solve.teacher(alpha=2.0, **clean).q


@pytest.mark.parametrize("name", ["eq 24", "(24)", "Eq.24"])
def test_equation_numbers(name):
    shown = command(f"show {name}")
    assert shown.exit_code == 0
    assert shown.stdout == command("show eq24").stdout


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ({"K": "3"}, "not text"),
        ({"alpha": "0,5"}, "not text"),
        ({"alpha": np.array([1.0, 2.0])}, "solve.sweep"),
        ({"K": [3, 5]}, "solve.sweep"),
        ({"K": True}, "whole number"),
        ({"K": np.True_}, "whole number"),
        ({"K": Decimal("sNaN")}, "whole number"),
        ({"K": Decimal("1e-999999999")}, "whole number"),
        ({"K": Fraction(10**30 + 1, 2)}, "whole number"),
        ({"alpha": sp.I}, "finite number"),
        ({"alpha": sp.Symbol("alpha", positive=True)}, "finite number"),
        ({"alpha": Fraction(1, 10**5000)}, r"about 10\^-5000"),
        ({"alpha": 10**5000}, r"about 10\^5000"),
        ({"K": 10**5000}, "more than 101 digits"),
        ({"K": Fraction(10**400)}, "more than 101 digits"),
        ({"K": 200, "decoder": "01" * 100 + "1"}, "the limit is 129"),
    ],
    ids=lambda each: each if isinstance(each, str) else "-".join(each),
)
def test_refusals_in_python(arguments, advice):
    with pytest.raises(InvalidInput, match=advice):
        solve.gardner(**{"K": 3, "alpha": 1.0} | arguments)


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("--K 3 --alpha 0,5", "ambiguous"),
        ("--K 10^101 --alpha 1", "more than 101 digits"),
        ("--K 3 --alpha 1:2:1e9", "100,000"),
        ("--K 1:1000:1000 --alpha 0.1:1:1000", "100,000"),
        (f"--K 200 --alpha 1 --decoder {'01' * 100}1", "the limit is 129"),
    ],
    ids=lambda each: each[:20],
)
def test_refusals_on_the_command_line(flags, advice):
    refused = command(f"solve gardner {flags}")
    assert (refused.exit_code, refused.stdout) == (2, "")
    assert advice in refused.stderr
