"""A usage error says what is wrong. Some versions of Typer fail at this with some of Click."""

import pytest
from typer.testing import CliRunner

from replicalc.cli.app import app


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("solve", "Missing argument"),
        ("report", "Missing option"),
        ("solve count --K", "requires an argument"),
        ("solve count --jobs x", "Invalid value"),
        ("show --bogus", "No such option"),
        ("bogus", "No such command"),
    ],
)
def test_a_usage_error_is_explained(command, message):
    done = CliRunner().invoke(app, command.split())
    assert done.exit_code == 2
    assert message in done.output
    assert "None" not in done.output
