import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.mathtext import MathTextParser

import fake_solvers as fake
from replicalc import InvalidInput, NoSolution, solve, theory
from replicalc.solve import sweep
from replicalc.tables import display, labels
from replicalc.tables.grid import Grid
from replicalc.tables.plots import parisi_figure
from replicalc.tables.rows import Row


def points_drawn(axes, linestyle):
    return [
        line.get_xydata()
        for line in axes.lines
        if line.get_linestyle() == linestyle and len(line.get_xdata())
    ]


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def test_each_curve_is_dashed_from_its_last_stable_row():
    (axes,) = sweep(fake.dominant, K=[3, 9], alpha=np.linspace(0.5, 5, 10)).plot().axes
    assert [(line[0, 0], line[-1, 0]) for line in points_drawn(axes, "-")[:2]] == [(0.5, 1.5)] * 2
    assert [(line[0, 0], line[-1, 0]) for line in points_drawn(axes, "--")] == [(1.5, 4.0)] * 2
    assert legend(axes) == ["$K = 3$", "$K = 9$", "unstable (RS)"]
    assert axes.get_title() == ""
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


@pytest.mark.parametrize("r", [[0.25, 1, 2], np.geomspace(4, 0.1, 8)])
def test_r_equal_to_one_is_marked_whether_or_not_it_is_a_row(r):
    (axes,) = sweep(fake.spectrum, K=3, alpha=[1, 2], r=r).plot().axes
    (stars,) = (line.get_xydata() for line in axes.lines if line.get_label() == "$r = 1$")
    assert stars == pytest.approx(np.array([[-1, 0], [-2, 1]]), abs=3e-3)
    assert "$r = 1$" not in legend(sweep(fake.spectrum, K=3, alpha=1, r=[1.1, 1.2, 1.3]).plot().axes[0])


def test_axes_are_logarithmic_where_the_data_or_the_user_call_for_it():
    def scales(loads, **options):
        (axes,) = sweep(fake.dominant, K=3, alpha=loads).plot(**{"y": "q"} | options).axes
        return axes.get_xscale(), axes.get_yscale()

    even, ratios = np.linspace(0.1, 3.9, 9), np.geomspace(0.01, 3, 9)
    assert scales(even) == scales(ratios, logx=False, logy=False) == ("linear", "linear")
    assert scales(ratios) == scales(even, logx=True, logy=True) == ("log", "log")
    with pytest.raises(InvalidInput, match="cannot be logarithmic"):
        scales(even, y="entropy", logy=True)


@pytest.mark.parametrize("suffix", ["pdf", pytest.param("eps", marks=pytest.mark.slow)])
def test_no_file_has_type_3_fonts_and_the_users_settings_stay(tmp_path, suffix):
    table = sweep(fake.dominant, K=3, alpha=[1, 1.5])
    with matplotlib.rc_context({"pdf.fonttype": 3, "ps.fonttype": 3, "font.size": 7}):
        figure = table.plot()
        figure.savefig(tmp_path / f"later.{suffix}")
        table.plot(tmp_path / f"own.{suffix}", ax=Figure().add_subplot())
        assert (matplotlib.rcParams["pdf.fonttype"], figure.axes[0].xaxis.label.get_size()) == (3, 7)
    for path in tmp_path.iterdir():
        content = path.read_bytes()
        assert b"/FontFile2" in content or b"/FontType 42" in content
        assert b"/Type3" not in content
        assert b"/FontType 3" not in content


def test_words_get_places_on_an_axis_and_infinite_K_a_level():
    (axes,) = sweep(fake.dominant, K=3, alpha=1, activation=["relu", "x**2"]).plot().axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["ReLU", "$x^{2}$"]
    (axes,) = sweep(fake.dominant, K=[3, 5, math.inf], alpha=1).plot().axes
    assert legend(axes) == [r"$K = \infty$"]
    assert points_drawn(axes, "-.")[0][0, 1] == fake.dominant(K=math.inf, alpha=1).entropy


def test_legends_tell_curves_apart():
    table = sweep(fake.dominant, K=[10**6 + 1, 25 * 10**40], alpha=[1.00001, 1.00002], tol=[1e-3, 1e-4])
    assert legend(table.plot(x="tol").axes[0])[1:3] == [
        r"$K = 10^{6}+1$, $\alpha = 1.00002$",
        r"$K = 2.5 \times 10^{41}$, $\alpha = 1.00001$",
    ]


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("beta", r"\beta"),
        ("q_hat", r"\hat{q}"),
        ("qhat", r"\hat{q}"),
        ("Q2", "Q_{2}"),
        ("lam_max", r"\lambda_{\mathrm{max}}"),
        ("one_minus_q_star", r"1 - q^\ast"),
        ("temperature", None),
        (r"$\bad", None),
    ],
)
def test_a_users_names_are_set_as_mathematics(name, symbol):
    assert labels.symbol(name) == symbol


@pytest.mark.parametrize(
    "text", ["x^2^3", "x^()", "$x^$", r"\frac{", "2*3*x**(-1/2)", "1e-3*x", "a_b^x", "x^2 ^(3)"]
)
def test_any_formula_can_be_set(text):
    grid = sweep(fake.dominant, K=3, alpha=1, activation=text).grid
    assert MathTextParser("path").parse(labels.setting("activation", grid.rows[0], grid)).width > 0


@dataclass(frozen=True)
class Steps:
    ansatz: str
    q: float | None = None
    overlaps: tuple[float, ...] | None = None
    parisi: tuple[float, ...] | None = None
    criterion: str | None = None


def test_the_parisi_function_is_a_staircase():
    results = {"RS": Steps("RS", 0.5), "1RSB": Steps("1RSB", 0.8, (0.3, 0.8), (0.4, 1.0))}
    table = sweep(lambda ansatz: results[ansatz], ansatz=list(results))
    for figure in (table.plot(y="parisi"), parisi_figure(table), parisi_figure(results.values())):
        symmetric, broken = (line.get_xydata().tolist() for line in figure.axes[0].lines)
        assert symmetric == [[0, 0], [0.5, 0], [0.5, 1], [1, 1]]
        assert broken == [[0, 0], [0.3, 0], [0.3, 0.4], [0.8, 0.4], [0.8, 1], [1, 1]]
        assert legend(figure.axes[0]) == ["RS", "1RSB"]
    with pytest.raises(InvalidInput, match="ansatz"):
        parisi_figure(results["RS"])
    with pytest.raises(InvalidInput, match="alone"):
        table.plot(y=["parisi", "q"])


@pytest.mark.parametrize(
    ("overlaps", "parisi"), [((0.6,), (7.0,)), ((0.6, 1.0), (7.0,)), ((0.6, 1.0), (7.0, math.inf))]
)
def test_at_a_capacity_the_staircase_is_scaled(overlaps, parisi):
    (axes,) = parisi_figure(Steps("1RSB", None, overlaps, parisi, "gardner")).axes
    assert axes.lines[0].get_xydata().tolist() == [[0, 0], [0.6, 0], [0.6, 7], [1, 7]]
    assert "max" in axes.get_ylabel()
    (axes,) = parisi_figure(Steps("full", None, overlaps, parisi, "gardner")).axes
    assert "up to a factor" in axes.get_ylabel()


def test_steps_that_crowd_towards_one_are_spread_out_and_keep_their_digits():
    result = Steps("full", None, (0.6, 0.99, 0.9999, 1.0), (2.0, 300.0, 5e4, math.inf), "gardner")
    (axes,) = parisi_figure(result).axes
    assert (axes.get_xscale(), axes.get_yscale()) == ("logit", "log")
    row = Row({}, result=SimpleNamespace(**vars(result), uncertainty={"overlaps": 0.4, "parisi": 5e4}))
    assert "[2.00, (2 more), inf]" in display.as_text(display.layout(Grid([row, row], {"K": 2}, Steps)))


def test_a_broken_ansatz_is_one_solid_line_through_the_onset_of_breaking():
    (axes,) = sweep(solve.gardner, K=1, margin=-1.5, ansatz="1RSB", alpha=[10, 15, 30, 32]).plot().axes
    assert [line[:, 0].tolist() for line in points_drawn(axes, "-")] == [[10, 15, 30, 32]]
    assert axes.get_legend() is None


def test_the_jump_to_perfect_learning_is_not_joined_and_is_told_from_its_spinodal():
    (axes,) = sweep(solve.teacher, K=1, weights="binary", alpha=[1, 1.2, 1.3, 2]).plot(y="gibbs_error").axes
    assert [line[:, 0].tolist() for line in points_drawn(axes, "-")] == [[1, 1.2], [1.3, 2]]
    (axes,) = sweep(solve.perfect_learning, K=1, noise=[0, 0.1]).plot().axes
    assert legend(axes) == ["transition", "spinodal"]


def test_constraints_are_set_as_in_a_paper():
    table = sweep(solve.gardner, K=1, alpha=[0.1, 0.2], constraint=["step(1 - abs(x))", "step(x)"])
    assert legend(table.plot().axes[0])[:2] == [r"$\Theta(1 - |x|)$", r"$\Theta(x)$"]


def test_an_overlap_of_a_potential_is_drawn_once():
    figure = sweep(theory(K=1).solve, alpha=[0.5, 1.0]).plot()
    assert [axes.get_ylabel() for axes in figure.axes] == ["$q$"]


def test_steps_that_lie_off_the_axis_do_not_stretch_the_other():
    result = SimpleNamespace(
        criterion="gardner", ansatz="full", overlaps=(0.6, 1 - 1e-8, 1.0, 1.0), parisi=(1, 200, 1e5, math.inf)
    )
    assert 200 < parisi_figure(result).axes[0].get_ylim()[1] < 1000


def test_threads_see_no_setting_of_ours_and_lose_none_of_their_own(tmp_path, monkeypatch):
    def stored():
        return dict(dict.items(matplotlib.rcParams))

    seen, draw = [], Figure.draw

    def watched(figure, renderer):
        seen.append(stored())
        draw(figure, renderer)

    def edited(figure, renderer):
        matplotlib.rcParams["image.cmap"] = "gray"  # as another thread might

    table = sweep(fake.dominant, K=3, alpha=[1, 1.5])
    with matplotlib.rc_context({"savefig.dpi": 20}):
        before = stored()
        monkeypatch.setattr(Figure, "draw", watched)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(table.plot, [tmp_path / "a.png", tmp_path / "b.svg"]))
        assert seen
        assert all(each == before for each in [*seen, stored()])
        monkeypatch.setattr(Figure, "draw", edited)
        table.plot(tmp_path / "c.pdf")
        assert stored() == before | {"image.cmap": "gray"}


@pytest.mark.parametrize(
    ("settings", "width"),
    [
        pytest.param({}, 1260, marks=pytest.mark.slow),
        ({"savefig.dpi": 50, "savefig.transparent": True}, 210),
        pytest.param({"figure.dpi": 50, "figure.figsize": (3, 3)}, 150, marks=pytest.mark.slow),
    ],
)
def test_a_file_follows_the_users_settings(tmp_path, settings, width):
    with matplotlib.rc_context(settings):
        sweep(fake.dominant, K=3, alpha=[1, 1.5]).plot(tmp_path / "a.png")
    pixels = imread(tmp_path / "a.png")
    assert (pixels.shape[1], pixels[0, 0, 3]) == (width, "savefig.transparent" not in settings)


def test_text_stays_text_if_latex_sets_the_labels():
    grid = sweep(fake.dominant, K=3, alpha=1, activation=r"\input{a}%").grid
    with matplotlib.rc_context({"text.usetex": True}):
        assert labels.setting("activation", grid.rows[0], grid) == r"\textbackslash{}input\{a\}\%"
