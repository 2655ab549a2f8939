"""The command from end to end, with one small figure and a page that stands in for the real one."""

import subprocess
import sys

import pytest
from typer.testing import CliRunner

from replicalc.cli.app import app
from replicalc.report import build, folder, page


@pytest.fixture
def run(monkeypatch, topic):
    monkeypatch.setattr(build, "_audit", list)
    monkeypatch.setattr(page, "render", lambda figures, rows: f"{folder.PAGE_START}{len(figures)} figure")

    def invoke(out, loads=(1.0, 3.0), study=None):
        small = topic(*loads)
        small.STUDIES |= {"curve": study} if study else {}
        monkeypatch.setattr(build, "TOPICS", {"small": small})
        return CliRunner().invoke(app, ["report", "--out", str(out), "--jobs", "1"])

    return invoke


def never():
    pytest.fail("The computing started.")


def contents(path):
    return {each.name: each.read_bytes() for each in path.iterdir()}


def test_writes_the_page_and_the_data_and_prints_the_path(run, tmp_path):
    out = tmp_path / "new" / "report"
    result = run(out)
    assert (result.exit_code, result.stdout) == (0, f"{out / 'index.html'}\n")
    assert sorted(contents(out)) == ["index.html", "small.csv"]


def test_replaces_its_own_files_and_leaves_the_others(run, tmp_path):
    run(tmp_path)
    (tmp_path / "notes.csv").write_text("mine")
    assert run(tmp_path, (1.0, 3.0, 4.0)).exit_code == 0
    assert (tmp_path / "small.csv").read_text().count("\n") == 4
    assert (tmp_path / "notes.csv").read_text() == "mine"


@pytest.mark.parametrize("name", ["index.html", "small.csv"])
@pytest.mark.parametrize("text", ["mine", ""])
def test_refuses_to_overwrite_a_foreign_file(run, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    result = run(tmp_path, study=never)
    assert result.exit_code == 2
    assert f"{name}, which replicalc did not generate" in result.stderr
    assert contents(tmp_path) == {name: text.encode()}


def test_does_not_write_through_a_link(run, tmp_path):
    (tmp_path / "index.html").symlink_to(tmp_path / "elsewhere")
    assert run(tmp_path, study=never).exit_code == 2
    assert not (tmp_path / "elsewhere").exists()


def test_spares_a_file_that_appears_during_the_computing(run, tmp_path, topic):
    def study():
        (tmp_path / "index.html").write_text("mine")
        return topic(1.0).STUDIES["curve"]()

    assert run(tmp_path, study=study).exit_code == 2
    assert contents(tmp_path) == {"index.html": b"mine"}


@pytest.mark.parametrize("below", ["", "report"])
def test_refuses_an_unwritable_folder_before_computing(run, tmp_path, below):
    (tmp_path / "file").touch()
    result = run(tmp_path / "file" / below, study=never)
    assert result.exit_code == 2
    assert "Cannot write the report" in result.stderr


def test_a_missing_point_is_named_and_fails_the_command(run, tmp_path):
    result = run(tmp_path, (1.0, 2.0))
    assert result.exit_code == 1
    assert "small: alpha = 2 (not converged). No luck" in result.stderr
    assert (tmp_path / "index.html").exists()


def test_ctrl_c_leaves_the_old_report_whole(run, tmp_path):
    def interrupted():
        raise KeyboardInterrupt

    run(tmp_path)
    before = contents(tmp_path)
    assert run(tmp_path, study=interrupted).exit_code == 130
    assert contents(tmp_path) == before


@pytest.mark.parametrize("library", ["jinja2", "latex2mathml", "matplotlib"])
def test_a_missing_extra_is_named(tmp_path, library):
    code = f"import sys; sys.modules['{library}'] = None; from replicalc.cli import main; main()"
    command = [sys.executable, "-c", code, "report", "--out", str(tmp_path / "report")]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert f"extra 'report', for {library}" in result.stderr
    assert "Traceback" not in result.stderr
    assert not (tmp_path / "report").exists()
