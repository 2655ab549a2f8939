"""An activation's formulas, its standalone module and its LaTeX agree with the solvers."""

import ast
import math
import runpy
import shutil
import subprocess
import sys

import pytest
import sympy as sp
from scipy import optimize
from typer.testing import CliRunner

from replicalc import InvalidInput, formulas, solve
from replicalc.cli.app import app

INF = math.inf
LEAKY, CLIPPED, SKIP = "Max(x, x/5)", "clip(x, -1, 1)", "abs(x) + sign(x)/3"


def derive(text, folder, *flags):
    return CliRunner().invoke(app, ["derive", "--activation", text, "--out", str(folder), *flags])


@pytest.mark.parametrize("text", ["sign", LEAKY, CLIPPED])
def test_formulas_hold_at_the_saddle_points(text):
    def value(name, **arguments):
        return formulas.get(f"wide_{name}", activation=text).lambdify()(**arguments)

    stored, taught = (solver(K=INF, alpha=2, activation=text) for solver in (solve.gardner, solve.teacher))
    replicon = solve.stability(K=INF, alpha=2, r=1, activation=text).replicon_011
    assert value("overlap_map", q=stored.q) == pytest.approx(stored.Q2)
    assert value("gardner_load", q=stored.q) == pytest.approx(2)
    assert value("gardner_entropy", q=stored.q, alpha=2) == pytest.approx(stored.gardner_entropy)
    assert value("replicon_011", q=stored.q, alpha=2) == pytest.approx(replicon)
    assert value("teacher_load", q=taught.q) == pytest.approx(2)
    assert value("gibbs_error", q=taught.q) == pytest.approx(taught.gibbs_error)


def test_capacity_in_closed_form():
    assert formulas.get("wide_gardner_capacity", activation="relu").expr == 2 * sp.pi / (sp.pi - 1)
    assert formulas.get("wide_gardner_capacity").expr == sp.oo
    assert formulas.get("wide_gardner_capacity").lambdify()() == INF


def test_the_overlap_map_answers_to_the_number_of_the_arcsine_law():
    assert formulas.get("eq19", activation="relu") is formulas.get("wide_overlap_map", activation="relu")


@pytest.mark.parametrize("text", [LEAKY, SKIP, CLIPPED])
def test_learning_curve_at_large_load(text):
    solved = solve.teacher(K=INF, alpha=1e5, activation=text)
    laws = {"teacher_one_minus_q": "one_minus_q"} | {
        f"{field}_leading": field for field in ("bayes_entropy", "gibbs_error", "bayes_error")
    }
    for name, field in laws.items():
        law = formulas.get(name, activation=text).lambdify()
        assert law(alpha=1e5) == pytest.approx(getattr(solved, field), rel=1e-4, abs=0)


def test_the_papers_formulas_are_for_sign_units():
    assert formulas.get("eq24", activation="sign(x)") is formulas.get("eq24")
    with pytest.raises(InvalidInput, match="wide_overlap_map"):
        formulas.get("eq24", activation="relu")


def test_show():
    run = CliRunner().invoke(app, ["show", "wide_gardner_capacity", "--steps", "--activation", LEAKY])
    assert run.exit_code == 0
    assert "26 π/(13 π - 8)" in run.stdout
    assert CliRunner().invoke(app, ["show", "--activation", "9**9**9"]).exit_code == 2


@pytest.mark.parametrize("text", [LEAKY, CLIPPED])
def test_standalone_module(text, tmp_path):
    assert derive(text, tmp_path).exit_code == 0
    nodes = list(ast.walk(ast.parse((tmp_path / "activation.py").read_text())))
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {node.names[0].name for node in nodes if isinstance(node, ast.Import)}
    assert {name.split(".")[0] for name in imported} - sys.stdlib_module_names == {"numpy", "scipy"}

    module = runpy.run_path(str(tmp_path / "activation.py"))
    eps = optimize.brentq(lambda eps: module["teacher_load"](eps) - 3, 1e-3, 0.9, xtol=1e-14)
    solved = solve.teacher(K=INF, alpha=3, activation=text)
    assert module["bayes_entropy"](eps, 3) == pytest.approx(solved.bayes_entropy, rel=1e-11)
    assert module["gibbs_error"]([eps] * 5) == pytest.approx([solved.gibbs_error] * 5, rel=1e-11)
    assert module["bayes_error"](eps) == pytest.approx(solved.bayes_error, rel=1e-11)
    stored = solve.gardner(K=INF, alpha=1.5, activation=text)
    replicon = solve.stability(K=INF, alpha=1.5, r=1, activation=text).replicon_011
    assert module["gardner_load"](stored.one_minus_q) == pytest.approx(1.5, rel=1e-10)
    assert module["gardner_entropy"](stored.one_minus_q, 1.5) == pytest.approx(
        stored.gardner_entropy, rel=1e-10
    )
    assert module["replicon_011"](stored.one_minus_q, 1.5) == pytest.approx(replicon, rel=1e-9)
    capacity = solve.capacity(K=INF, criterion="gardner", activation=text)
    assert module["GARDNER_CAPACITY"] == pytest.approx(capacity.alpha, rel=1e-8)


def test_derive_replaces_only_its_own_files(tmp_path):
    assert derive(SKIP, tmp_path).exit_code == 0
    assert derive(LEAKY, tmp_path, "--check").exit_code == 1
    assert derive(LEAKY, tmp_path).exit_code == 0
    assert derive(LEAKY, tmp_path, "--check").exit_code == 0
    (tmp_path / "activation.tex").write_text("my own notes")
    assert derive(SKIP, tmp_path).exit_code == 2
    assert (tmp_path / "activation.tex").read_text() == "my own notes"
    assert CliRunner().invoke(app, ["derive", "--activation", LEAKY]).exit_code == 2


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize(
    "text", [LEAKY, SKIP, CLIPPED, "softplus(x) + silu(x)", "step(x - 1) + (x if x > 2 else 0)"]
)
def test_latex_compiles(text, tmp_path):
    assert derive(text, tmp_path).exit_code == 0
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "activation.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, check=False).returncode == 0
