"""The command in a hostile shell. Interruptions and closed pipes are tested with each command."""

import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from replicalc.cli import derive
from replicalc.cli.app import app


def test_a_closed_standard_output_leaves_no_traceback():
    command = [sys.executable, "-m", "replicalc", "solve", "teacher", "--K", "1", "--alpha", "1"]
    ended = subprocess.run(["sh", "-c", '"$@" >&-', "sh", *command], stderr=subprocess.PIPE, check=False)
    assert (ended.returncode, ended.stderr) == (0, b"")


@pytest.mark.parametrize("obstacle", ["is not a folder", "is read-only"])
def test_derive_refuses_a_hopeless_folder_before_deriving(obstacle, monkeypatch, tmp_path):
    monkeypatch.setattr(derive, "_derived_files", lambda: pytest.fail("It derived first."))
    if obstacle == "is read-only":
        monkeypatch.setattr(os, "access", lambda _, mode: not mode & os.W_OK)  # root ignores permissions
    else:
        (tmp_path / "a").write_text("mine")
    refused = CliRunner().invoke(app, ["derive", "--out", str(tmp_path / "a" / "b")])
    assert refused.exit_code == 2
    assert obstacle in refused.stderr
