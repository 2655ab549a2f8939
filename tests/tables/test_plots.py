import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fake_solvers as fake
from replicalc import InvalidInput, NoSolution
from replicalc.solve import sweep


def points_drawn(axes, linestyle):
    return [
        line.get_xydata()
        for line in axes.lines
        if line.get_linestyle() == linestyle and len(line.get_xdata())
    ]


def test_each_curve_is_dashed_from_its_last_stable_row():
    (axes,) = sweep(fake.dominant, K=[3, 9], alpha=np.linspace(0.5, 5, 10)).plot().axes
    assert [(line[0, 0], line[-1, 0]) for line in points_drawn(axes, "-")[:2]] == [(0.5, 1.5)] * 2
    assert [(line[0, 0], line[-1, 0]) for line in points_drawn(axes, "--")] == [(1.5, 4.0)] * 2
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["K = 3", "K = 9", "unstable (RS)"]
    assert "alpha" in axes.get_xlabel()
    assert "N}_D" in axes.get_ylabel()


def test_a_spectrum_is_drawn_against_w():
    table = sweep(fake.spectrum, K=3, alpha=1, r=np.geomspace(0.01, 0.5, 9))
    (line,) = points_drawn(table.plot().axes[0], "-")
    assert np.array_equal(line, np.column_stack([table.w, table.entropy]))


def test_huge_K_gets_a_logarithmic_axis(tmp_path):
    table = sweep(fake.dominant, K=[3, 10**50, 10**100 + 1, math.inf], alpha=1, activation="$x^$")
    figure = table.plot(tmp_path / "K.svg", y=["q", "entropy"])
    assert [axes.get_xscale() for axes in figure.axes] == ["log", "log"]
    assert "<svg" in (tmp_path / "K.svg").read_text()


def test_what_cannot_be_drawn_is_refused(tmp_path):
    table = sweep(fake.dominant, K=3, alpha=[1, 2])
    with pytest.raises(InvalidInput, match="Choose from: K, alpha, q"):
        table.plot(y="Q2")
    with pytest.raises(InvalidInput, match="png"):
        table.plot(tmp_path / "figure.txt")
    with pytest.raises(NoSolution):
        sweep(fake.dominant, K=3, alpha=[5, 6]).plot()


def test_pyplot_is_never_loaded_and_a_missing_matplotlib_names_the_extra():
    script = """
import sys, fake_solvers, replicalc
table = replicalc.solve.sweep(fake_solvers.dominant, K=3, alpha=[1, 2])
sys.modules["matplotlib"] = None
try:
    table.plot()
except replicalc.ReplicalcError as error:
    print(error)
del sys.modules["matplotlib"]
assert table.plot()._repr_png_().startswith(b"\\x89PNG")
assert "matplotlib.pyplot" not in sys.modules
"""
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=Path(fake.__file__).parent, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert "[report]" in run.stdout
