"""Lines and special points, against closed forms and against `solve`."""

import functools
import math
import runpy
from pathlib import Path

import numpy as np
import pytest
import sympy as sp

from phases import MODELS, D, T, h, m, potential, q
from replicalc import Potential
from replicalc.phases import LostWarning

a, b, c, u, v = sp.symbols("a b c u v")
REALS = (-sp.oo, sp.oo)
SEXTIC = Potential(a * m**2 / 2 + b * m**4 / 4 + m**6 / 6 - h * m, {m: REALS}, extremize="min")
EXAMPLES = Path(__file__).parents[2] / "examples"


def lines(diagram, kind):
    return [each for each in diagram.lines if each.kind == kind]


def assert_points(diagram, *expected):
    assert sorted(each.kind for each in diagram.points) == sorted(kind for kind, *_ in expected)
    for kind, *place in expected:
        assert any(
            all(
                abs(each[name] - at) <= each.uncertainty[name] + 1e-15 < 1e-6
                for name, at in zip(diagram.ranges, place, strict=True)
            )
            for each in diagram.points
            if each.kind == kind
        )


def assert_solve_jumps_across(model, diagram, every):
    unknown = next(iter(model.unknowns))
    for line in lines(diagram, "first order"):
        places = np.column_stack([line[name] for name in diagram.ranges])
        for k in range(1, len(line) - 1, every):
            point, (along, up) = line.results[k], places[k + 1] - places[k - 1]
            step = 1e-7 * np.array([-up, along]) / math.hypot(along, up)
            given = {name: point[name] for name in model.parameters}
            sides = (
                given | dict(zip(diagram.ranges, places[k] + each, strict=True)) for each in (step, -step)
            )
            found = sorted(abs(model.solve(**each)[unknown]) for each in sides)
            low, high = sorted(abs(each[unknown]) for each in (point, *point.others))
            assert found == pytest.approx(
                [low, high], abs=1e-4 + (high - low) / 10
            )  # near an end it moves fast


def test_the_magnet():
    diagram = potential("magnet").phase_diagram(T=(0.2, 1.5), h=(-1, 1))
    assert [each.kind for each in diagram.lines] == ["first order", "spinodal", "spinodal"]
    assert_points(diagram, ("critical", 1, 0))
    assert (diagram.lost, diagram.notes) == ((), ())
    assert not diagram.lines[0]["h"].any()

    def exact(T):
        return np.sqrt(1 - T) - T * np.arctanh(np.sqrt(1 - T))

    between = np.linspace(0.2, 1, 500)
    for line in diagram.lines[1:]:
        errors = line.uncertainty["h"] + 2 * line.uncertainty["T"]
        assert (np.abs(np.abs(line["h"]) - exact(np.minimum(line["T"], 1))) <= errors + 1e-15).all()
        assert max(line.uncertainty[each].max() for each in diagram.ranges) <= 1e-8
        assert np.abs(np.abs(np.interp(between, line["T"], line["h"])) - exact(between)).max() < 1e-3 * 2


@pytest.mark.parametrize("low", [0, pytest.param(-1, marks=pytest.mark.slow)])
def test_a_tricritical_point(low):
    model = Potential(MODELS["Blume-Capel"][0], {m: (low, 1)}, extremize="min")
    diagram = model.phase_diagram(D=(0, 0.6), T=(0.15, 0.8))
    assert [each.kind for each in diagram.lines] == ["first order", "continuous", "spinodal", "spinodal"]
    assert_points(diagram, ("tricritical", math.log(4) / 3, 1 / 3))
    line = diagram.lines[1]
    assert line["D"] == pytest.approx(line["T"] * np.log(2 / line["T"] - 2), abs=3e-8)
    assert_solve_jumps_across(model, diagram, 3)


@pytest.mark.slow
def test_a_triple_point_and_two_critical_ones():
    diagram = SEXTIC.phase_diagram(a=(-0.2, 0.6), h=(-0.3, 0.3), b=-1)
    field = 0.24 * math.sqrt(0.3)
    assert_points(diagram, ("triple", 3 / 16, 0), ("critical", 0.45, field), ("critical", 0.45, -field))
    assert len(lines(diagram, "first order")) == 3
    assert_solve_jumps_across(SEXTIC, diagram, 2)


@pytest.mark.slow
@pytest.mark.parametrize("low", [-sp.oo, 0])
@pytest.mark.parametrize(("coupling", "kinds"), [(2, (1, 2, 2)), (0.5, (0, 4, 0))])
def test_bicritical_and_tetracritical_points(low, coupling, kinds):
    f = a * u**2 / 2 + b * v**2 / 2 + (u**4 + v**4) / 4 + c * u**2 * v**2 / 2
    diagram = Potential(f, dict.fromkeys((u, v), (low, sp.oo)), extremize="min").phase_diagram(
        a=(-1, 1), b=(-1, 0.8), c=coupling
    )
    assert tuple(len(lines(diagram, each)) for each in ("first order", "continuous", "spinodal")) == kinds
    assert_points(diagram, ("multicritical", 0, 0))


@pytest.mark.slow
def test_the_blume_emery_griffiths_model():
    """With K = 3 it is Potts's model at D = 2, whose transition is the triple point."""
    f = m**2 / 2 + 3 * q**2 / 2 - T * sp.log(1 + 2 * sp.exp((3 * q - D) / T) * sp.cosh(m / T))
    diagram = Potential(f, {m: (0, 1), q: (0, 1)}, extremize="min").phase_diagram(D=(0, 2.5), T=(0.1, 1.2))
    critical = ("critical", 3 / 2 + 3 * math.log(2) / 4, 3 / 4)
    assert_points(
        diagram,
        ("triple", 2, 1 / math.log(4)),
        critical,
        ("tricritical", 7 / 3 + 7 * math.log(4 / 7) / 9, 7 / 9),
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["magnet", "half magnet"])
def test_a_symmetry_on_the_border(name):
    diagram = potential(name).phase_diagram(T=(0, 1.5), h=(0, 1))
    assert_points(diagram, ("critical", 1, 0))
    assert [each.kind for each in diagram.lines] == ["first order", "spinodal"] * (name == "magnet")


@pytest.mark.slow
def test_a_lost_line_is_reported_and_the_others_are_kept():
    """The well on the left runs into a kink."""
    f = (m**2 - a) ** 2 - h * m - sp.Abs(m + 0.8) / 4
    with pytest.warns(LostWarning):
        diagram = Potential(f, {m: (-3, 3)}, extremize="min").phase_diagram(a=(0.9, 2.5), h=(-1, 3))
    assert lines(diagram, "first order")
    assert diagram.lost
    assert all(each.notes for each in diagram.lost)
    assert "lost here" in diagram.plot().axes[0].get_legend_handles_labels()[1]


@functools.cache
def example(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


@pytest.mark.slow
def test_hopfields_diagram(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = example("hopfield")
    jump, glass, retrieval = names["diagram"].lines
    assert [each.kind for each in names["diagram"].lines] == ["first order", "continuous", "spinodal"]
    assert glass["T"] == pytest.approx(1 + np.sqrt(glass["alpha"]), abs=1e-7)
    for line, load in ((jump, 0.0507248766), (retrieval, 0.1225588606)):
        assert np.interp(-0.2, -line["T"], line["alpha"]) == pytest.approx(load, abs=1e-3 * 0.15)
    assert_solve_jumps_across(names["memory"], names["diagram"], 6)
    assert (tmp_path / "hopfield.pdf").stat().st_size


@pytest.mark.slow
def test_sherrington_and_kirkpatricks_diagram(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = example("sherrington_kirkpatrick")
    assert_points(names["diagram"], ("multicritical", 1, 1))
    assert len(lines(names["diagram"], "continuous")) == 3
    line = lines(names["diagram"], "replicon")[-1]
    assert (line["J0"][[0, -1]], line["T"][0]) == (pytest.approx([1, 2]), pytest.approx(1))
    for k in range(5, len(line), 9):
        assert abs(names["glass"].solve(J0=line["J0"][k], T=line["T"][k])["replicon"]) < 1e-6
    point = names["glass"].solve(J0=1.5, T=0.5)
    assert (point["m"], point["q"]) == pytest.approx((0.7325073277, 0.7832206960), abs=1e-10)
