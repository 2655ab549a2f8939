import functools
import inspect
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import fake_solvers as fake
import replicalc
from replicalc import solve
from replicalc.cli import solve as command
from replicalc.cli.app import app


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setattr(solve, "dominant", fake.dominant)
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False)


def test_one_point_is_a_list_of_fields_with_their_errors(run):
    done = run("solve Dominant -K 3 --alpha 3.5 --tol 1e-3")
    assert done.exit_code == 0
    lines = [line.split() for line in done.stdout.splitlines()]
    assert ["entropy", "-0.389", "+-", "1e-3"] in lines
    assert ["stable", "UNSTABLE"] in lines
    assert "is negative" in done.stderr
    assert "is negative" not in done.stdout


def test_a_sweep_prints_every_row_and_fails_if_one_did(run, tmp_path):
    done = run(f"solve dominant --K 10^6+1 --K inf --alpha 1:5:3 --json --plot {tmp_path}/a.png")
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(row["K"], row["alpha"]) for row in rows] == [(K, a) for K in (1000001, "inf") for a in (1, 3, 5)]
    assert [row["stable"] for row in rows[:3]] == [True, False, None]
    assert done.exit_code == 1
    assert "2 of 6 rows" in done.stderr
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_stability_can_be_skipped(run):
    fake.examined.clear()
    assert "stable" not in run("solve dominant --K 3 --alpha 1:2:3 --csv --no-stability").stdout
    assert not fake.examined


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("dominant --K 3 --alpha 5", 1, "past the capacity"),
        ("dominat --K 3 --alpha 1", 2, "Did you mean dominant?"),
        ("dominant --K 3", 2, "needs --alpha"),
        ("dominant --K 3 --alpha 1 --r 2", 2, "does not take --r"),
        ("gardner --K 1 --alpha 1 --noise 0.1", 2, "perfect_learning"),
        ("dominant --K 2.5 --alpha 1", 2, "whole number"),
        ("dominant --K 3 --alpha -1", 2, "above 0"),
        ("dominant --K 3 --alpha 0,5", 2, "ambiguous"),
        ("dominant --K 1:999:999 --alpha 1:2:999", 2, "limit"),
        ("dominant --K 3 --alpha 1 --json --csv", 2, "one of them"),
        ("dominant --K 3 --alpha 1 --plot a.doc", 2, "format"),
        ("dominant --K 3 --alpha 1 --plot no/such/folder.png", 2, "Cannot write"),
    ],
)
def test_failures_print_a_message_and_no_data(run, line, status, message):
    done = run(f"solve {line}")
    assert (done.exit_code, done.stdout) == (status, "")
    assert message in done.stderr


def test_ctrl_c_prints_the_finished_rows(run, monkeypatch):
    @functools.wraps(fake.dominant)
    def solver(**arguments):
        if arguments["alpha"] == 3:
            raise KeyboardInterrupt
        return fake.dominant(**arguments)

    monkeypatch.setattr(solve, "dominant", solver)
    done = run("solve dominant --K 3 --alpha 1:4:4 --json")
    assert done.exit_code == 130
    assert [json.loads(line)["alpha"] for line in done.stdout.splitlines()] == [1, 2]


def start(script, *arguments):
    script += "\nfrom replicalc.cli import main\nmain()"
    return subprocess.Popen(
        [sys.executable, "-c", script, *arguments],
        cwd=Path(fake.__file__).parent,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def test_a_closed_pipe_ends_quietly():
    script = "import fake_solvers, replicalc; replicalc.solve.dominant = fake_solvers.dominant"
    with start(script, *["solve", "dominant", "--K", "3", "--alpha", "1:2:900", "--json"]) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == ""
    assert process.returncode == 141


@pytest.mark.slow
def test_ctrl_c_at_a_terminal_leaves_no_traceback_from_the_workers():
    script = """
import functools, sys, time, fake_solvers, replicalc
@functools.wraps(fake_solvers.dominant)
def solver(**arguments):
    if arguments["K"] == 9:
        time.sleep(3)
        print("waiting", file=sys.stderr, flush=True)
        time.sleep(60)
    return fake_solvers.dominant(**arguments)
replicalc.solve.dominant = solver
"""
    with start(
        script, *["solve", "dominant", "--K", "3:9:4", "--alpha", "1", "--jobs", "3", "--json"]
    ) as process:
        assert "waiting\n" in process.stderr  # on a busy machine, a line of progress comes first
        os.killpg(process.pid, signal.SIGINT)
        output, errors = process.communicate(timeout=30)
    assert process.returncode == 130
    assert [json.loads(line)["K"] for line in output.splitlines()] == [3, 5, 7]
    assert errors.splitlines() == ["The sweep was stopped with 3 of its 4 rows finished.", "Interrupted."]


@pytest.mark.parametrize("arguments", [["--help"], ["solve", "--help"], ["--version"]])
def test_help_loads_no_numerical_library(arguments):
    script = "import sys; sys.modules.update(dict.fromkeys(['numpy', 'scipy', 'sympy', 'mpmath', 'joblib']))"
    with start(script, *arguments) as process:
        output, errors = process.communicate()
    assert process.returncode == 0, errors
    assert "replicalc" in output


def test_the_command_offers_every_solver_and_each_of_its_arguments():
    assert {*command.FUNCTIONS, "sweep"} == {
        "theory",
        "spin_glass",
        *(name for name in solve.__all__ if name.islower()),
    }
    flags = inspect.signature(command.solve).parameters
    for name in command.FUNCTIONS:
        assert set(inspect.signature(getattr(solve, name, None) or getattr(replicalc, name)).parameters) - {
            "warm_start"
        } <= set(flags)


def test_a_real_solver_gives_the_same_numbers_as_in_python(run):
    row = json.loads(run("solve teacher --K 3.0 --alpha 4/2 --decoder AND --json").stdout)
    result = solve.teacher(K=3, alpha=2, decoder="and")
    assert (row["decoder"], row["q"], row["uncertainty"]) == ("and", result.q, result.uncertainty)
