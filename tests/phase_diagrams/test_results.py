"""Observables, and branches and diagrams as tables, files and figures."""

import io
import json
import math
import pickle
import runpy

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from matplotlib.figure import Figure

from phases import MODELS, T, h, m, potential
from replicalc import InvalidInput, Potential, solve

MAGNET = potential("magnet", observables={"energy": -(m**2) / 2 - h * m})


@pytest.fixture(scope="module")
def loop():
    return MAGNET.branches(h=(-1, 1), T=0.5)


def test_an_observable_has_a_bound_and_a_column():
    point = MAGNET.solve(T=0.5, h=0.1)
    for each in (point, *point.others):
        assert (
            abs(each["energy"] + each["m"] ** 2 / 2 + each["m"] / 10)
            <= each.uncertainty["energy"] + 2 * each.uncertainty["m"]
        )
        assert 0 < each.uncertainty["energy"] < 1e-8
    table = solve.sweep(MAGNET.solve, T=0.5, h=[0.1, 0.2])
    assert (table["energy"][0], table["energy_uncertainty"][0]) == (
        point["energy"],
        point.uncertainty["energy"],
    )


def test_an_observable_on_an_edge_is_its_limit():
    observables = {"ratio": sp.tanh(m / T) / m, "pole": 1 / m, "imaginary": sp.sqrt(m - T)}
    point = potential("half magnet", observables=observables).solve(T=2, h=0)
    assert (point["ratio"], point["pole"]) == (pytest.approx(0.5, abs=1e-12), math.inf)
    assert "imaginary" not in point
    assert "imaginary has no real value" in point.notes[-1]


def test_an_observable_that_overflows_in_doubles():
    point = potential("magnet", observables={"ratio": sp.cosh(m / T) / sp.cosh((m + h) / T)}).solve(
        T=1e-3, h=1e-3
    )
    assert point["ratio"] == pytest.approx(1 / math.e, abs=1e-9)


def test_a_symbol_of_an_observable_alone_is_a_parameter():
    model = potential("magnet", observables={"scaled": sp.Symbol("g") * m})
    assert model.solve(T=0.5, h=0.1, g=2)["scaled"] == pytest.approx(2 * MAGNET.solve(T=0.5, h=0.1)["m"])


@pytest.mark.parametrize(
    "observables", [{"m": m}, {"value": m}, {"one_minus_m": m}, {"e": "m**2"}, {3: m}, [m]]
)
def test_bad_observables_are_refused(observables):
    with pytest.raises(InvalidInput):
        potential("magnet", observables=observables)


def test_a_written_module_has_the_observables(tmp_path):
    written = runpy.run_path(str(MAGNET.write(tmp_path)))["solve"]
    assert written(T=0.5, h=0.1)["energy"] == pytest.approx(MAGNET.solve(T=0.5, h=0.1)["energy"], abs=1e-12)


def test_every_row_of_a_loop_is_stationary_and_of_the_right_kind(loop):
    assert set(loop["branch"]) == {1}
    errors = 3 * loop.uncertainty["m"] + 2 * loop.uncertainty["h"] + 1e-15
    assert (np.abs(loop["m"] - np.tanh(2 * (loop["m"] + loop["h"]))) <= errors).all()
    kinds = np.where(
        loop["m"] ** 2 < 0.5 - 1e-7,
        "unstable",
        np.where(loop["m"] * loop["h"] >= 0, "equilibrium", "metastable"),
    )
    assert loop["kind"].tolist() == kinds.tolist()
    assert (np.diff(loop["m"]) > 0).all()
    assert loop["energy"] == pytest.approx(-(loop["m"] ** 2) / 2 - loop["h"] * loop["m"], abs=1e-9)


def test_a_branch_on_an_edge_turns_unstable_where_another_leaves_it():
    table = potential("half magnet").branches(T=(0.5, 1.5), h=0)
    on_edge = (table["m"] == 0) & (np.abs(table["T"] - 1) > 1e-8)
    assert (
        table["kind"][on_edge].tolist()
        == np.where(table["T"] < 1, "unstable", "equilibrium")[on_edge].tolist()
    )
    assert len(set(table["branch"])) == 2


@pytest.mark.slow
def test_only_the_whole_hessian_shows_hopfields_unstable_branch():
    table = potential("Hopfield").branches(alpha=(0.1, 0.14), T=0.05)
    assert len(set(table["branch"])) == 3
    turn = abs(table.transitions[0]["m"])
    between = (np.abs(table["m"]) > 0.1) & (np.abs(table["m"]) < turn - 1e-6)
    assert set(table["kind"][between]) == {"unstable"}
    assert set(table["kind"][np.abs(table["m"]) > turn]) == {"metastable"}


def test_branches_differ_in_their_lines(loop, tmp_path):
    (panel,) = loop.plot(tmp_path / "loop.pdf", y=m).axes
    handles, labels = panel.get_legend_handles_labels()
    assert dict(zip(labels, (each.get_linestyle() for each in handles), strict=True)) == {
        "equilibrium": "-",
        "metastable": "--",
        "unstable": ":",
    }
    assert (panel.get_xlabel(), panel.get_ylabel()) == ("$h$", "$m$")
    assert (tmp_path / "loop.pdf").read_bytes().startswith(b"%PDF")
    own = Figure().subplots()
    assert loop.plot(ax=own, y="energy") is own.figure
    with pytest.raises(InvalidInput, match="Did you mean energy"):
        loop.plot(y="Energy")


def test_branches_and_transitions_are_stored_whole(loop):
    again = pickle.loads(pickle.dumps(loop))
    assert (again.to_csv(), again.transitions, again.transitions.ranges) == (
        loop.to_csv(),
        loop.transitions,
        {"h": (-1, 1)},
    )
    frame = pd.read_csv(io.StringIO(loop.to_csv()))
    assert frame["m"].tolist() == pytest.approx(loop["m"], abs=1e-15)
    assert pd.DataFrame(loop)["m"].tolist() == [each["m"] for each in json.loads(loop.to_json())]
    assert pd.DataFrame(loop.transitions.table)["kind"].tolist() == ["spinodal", "first order", "spinodal"]


def test_a_diagram_as_a_table_and_a_figure():
    a = sp.Symbol("a")
    quartic = Potential(a * m**2 / 2 + m**4 / 4 - h * m, {m: (-3, 3)}, extremize="min")
    diagram = pickle.loads(pickle.dumps(quartic.phase_diagram(h=(-1, 1), a=(-1, 1))))
    frame = pd.read_csv(io.StringIO(diagram.to_csv()))
    assert frame.groupby("line")["kind"].first().tolist() == ["first order", "spinodal", "spinodal"]
    assert frame[frame["line"].isna()]["kind"].tolist() == ["critical"]
    assert len(json.loads(diagram.to_json())) == len(frame) == len(pd.DataFrame(diagram.table))
    (panel,) = diagram.plot().axes
    assert panel.get_legend_handles_labels()[1] == ["first order", "spinodal", "critical point"]
    assert (panel.get_xlabel(), panel.get_ylim()) == ("$h$", (-1, 1))
    assert diagram.lines[1].plot(y="a").axes[0].get_xlabel() == "$h$"
    assert diagram._repr_png_().startswith(b"\x89PNG")


@pytest.mark.slow
def test_a_shading_is_the_equilibrium_and_is_sharp_at_a_jump():
    from matplotlib.tri import LinearTriInterpolator, Triangulation

    from replicalc.phases import shading

    magnet = Potential(*MODELS["magnet"][:2], extremize="min")
    diagram = magnet.phase_diagram(T=(0.2, 1.5), h=(-1, 1))
    mesh = shading.mesh(diagram, "m")
    shade = LinearTriInterpolator(Triangulation(*mesh.points.T, mesh.triangles), mesh.values)
    for temperature, field in ((0.5, 0.003), (0.5, -0.003), (0.77, -0.01), (1.3, 0.4)):
        assert shade(temperature, field) == pytest.approx(magnet.solve(T=temperature, h=field)["m"], abs=0.02)
    assert diagram.plot(shade="m").axes[1].get_ylabel() == "$m$"
