"""What is refused, and what a stated model gives besides its numbers."""

import pickle
import runpy
import shutil
import subprocess

import pytest
import sympy as sp
from sympy import stats

from replicalc import DerivationError, InvalidInput, theory
from replicalc.solve import sweep
from replicalc.symbolic.page import Page

HINGE = {"teacher": "normal", "loss": "hinge", "penalty": "lam*w^2/2"}


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ({"teacher": "bernoulli(2)"}, "no law"),
        ({"teacher": stats.Exponential("e", 1)}, "normal"),
        ({"teacher": "normal", "label": "normal(0, 1)"}, "z"),
        ({"teacher": "normal", "label": "tanh(z)"}, "piecewise linear"),
        ({"teacher": "normal", "loss": "-y*z"}, "unbounded below"),
        ({"teacher": "normal", "loss": "errors"}, "spherical"),
        ({"teacher": "normal", "penalty": "ridge"}, "needs a loss"),
        ({"label": "z"}, "needs a teacher"),
        ({"teacher": "sparse", "K": 3}, "one layer"),
        ({"teacher": "sparse", "ansatz": "1RSB"}, "Bayes-optimal.*ansatz='RS'"),
        ({"teacher": "normal", "loss": "hinge", "penalty": "q*w^2"}, "field of this theory"),
        ({"teacher": "__import__('os')"}, "teacher"),
    ],
)
def test_what_is_no_model_is_refused_with_its_cause(model, cause):
    with pytest.raises(InvalidInput, match=cause):
        theory(**model)


def test_names_text_and_expressions_agree():
    y, z, w, lam = sp.symbols("y z w lam")
    spellings = [
        {"teacher": " Normal ", "loss": "HINGE", "penalty": "ridge"},
        {"teacher": stats.Normal("g", 0, 1), "loss": sp.Max(0, 1 - y * z), "penalty": lam * w**2 / 2},
    ]
    assert [str(theory(**each).expr) for each in spellings] == [str(theory(**HINGE).expr)] * 2


def test_a_theory_is_pickled_swept_and_written(tmp_path):
    machine = theory(**HINGE)
    point = machine.solve(alpha=2, lam=0.5)
    copy = pickle.loads(pickle.dumps(machine))
    assert copy.solve(alpha=2, lam=0.5)["R"] == point["R"]
    assert len(copy.steps) == len(machine.steps)
    assert sweep(machine.solve, alpha=[1, 2], lam=0.5)["mse"][1] == pytest.approx(point["mse"])
    machine.write(tmp_path / "svm")
    (module,) = (tmp_path / "svm").glob("*.py")
    assert "import replicalc" not in module.read_text()
    assert "from replicalc" not in module.read_text()
    assert runpy.run_path(str(module))["solve"](alpha=2, lam=0.5)["test_error"] == pytest.approx(
        point["test_error"]
    )


def test_a_step_from_nothing_is_not_derived():
    page, (a, b) = Page(), sp.symbols("a b")
    with pytest.raises(DerivationError, match="no earlier one"):
        page.derive("Typed in.", b, lambda: 128 / sp.pi**2)
    square = page.define("A square.", b, (a + 1) ** 2)
    assert page.derive("Expand it.", b, sp.expand, square) == a**2 + 2 * a + 1


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize(
    "model",
    [
        {"teacher": "sparse", "label": "z + sqrt(Delta)*normal(0, 1)", "loss": "huber", "penalty": "lasso"},
        {"teacher": "binary", "label": "logistic"},
        {"teacher": "binary", "loss": "errors", "weights": "binary"},
        {"teacher": "normal", "loss": "min(1, max(0, 1 - y*z))", "penalty": "ridge"},
    ],
)
def test_the_appendix_compiles(model, tmp_path):
    (tmp_path / "appendix.tex").write_text(theory(**model).latex(), encoding="utf-8")
    run = subprocess.run(
        ["pdflatex", "-halt-on-error", "appendix.tex"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert run.returncode == 0, run.stdout[-800:]
