"""From a sweep to its CSV file and its drawing."""

import csv
import dataclasses
import io
import itertools
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from replicalc import NotConverged, solve
from replicalc.report import data, drawing, studies
from replicalc.report.curves import Curve, Point, law_points, rescaled, solved_points

# Machado, Oliveira and Fernandes (2009): linear RGB as seen without one kind of cone.
BLINDNESS = {
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def drawn(panel):
    ax = Figure().add_subplot()
    drawing.draw(ax, panel)
    return ax


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_csv_holds_every_point_at_full_precision_with_its_bound(figure):
    rows = list(csv.DictReader(io.StringIO(data.as_csv(figure))))
    exact = solve.teacher(K=1, alpha=1.0, tol=studies.TOLERANCE)
    assert [row["status"] for row in rows] == ["ok", "not_converged", "ok", "ok"]
    assert float(rows[0]["y"]) == pytest.approx(exact.gibbs_error, rel=1e-13)
    assert float(rows[0]["y_uncertainty"]) > 0
    assert (rows[0]["curve"], rows[0]["y_name"]) == ("K = 1", "gibbs_error")
    assert (rows[1]["x"], rows[1]["y"], rows[1]["notes"]) == ("2.0", "", "No luck <b>here</b>.")


def test_a_failed_point_leaves_a_gap_and_a_cross(figure):
    ax = drawn(figure.panels[0])
    assert np.isnan(ax.lines[0].get_ydata()).tolist() == [False, True, False, False]
    assert list(ax.lines[-1].get_xdata()) == [2.0]
    assert legend(ax) == ["$K = 1$", "missing"]


def test_a_point_without_a_value_or_a_verdict_is_missing(monkeypatch):
    def fail(**arguments):
        raise NotConverged("No.")

    wide = studies.sweep(solve.teacher, K=np.inf, alpha=1.0)  # has no internal representations
    assert [point.status for point in solved_points(wide, "alpha", "entropy")] == ["no_value"]
    monkeypatch.setattr(solve.replicons, "stability", fail)
    table = studies.sweep(solve.gardner, K=1, alpha=1.0)
    assert [point.status for point in solved_points(table, "alpha", "q", stability=True)] == ["no_stability"]
    assert law_points(lambda alpha: alpha * np.nan, "alpha", alpha=np.ones(1))[0].status == "no_value"


def test_dashes_start_at_the_last_stable_point(with_curves):
    points = [Point(x, 1.0, stable=x < 2) for x in range(4)]
    ax = drawn(with_curves(Curve("curve", "solved", points, look=1)))
    solid, dashed = (np.isfinite(line.get_ydata()).tolist() for line in ax.lines[:2])
    assert (solid, dashed) == ([True, True, False, False], [False, True, True, True])
    assert [line.is_dashed() for line in ax.lines[:2]] == [False, True]
    assert "unstable" in legend(ax)


def test_simulated_points_have_error_bars(with_curves):
    ax = drawn(with_curves(Curve("real", "simulated", [Point(1.0, 0.5, y_uncertainty=0.25)], look=1)))
    assert ax.collections[0].get_segments()[0].tolist() == [[1.0, 0.25], [1.0, 0.75]]


def test_rescaling_carries_the_error_bound():
    (point,) = rescaled([Point(2.0, 3.0, y_uncertainty=0.5)], factor=lambda point: -point.x, shift=1.0)
    assert dataclasses.astuple(point)[:4] == (2.0, -5.0, None, 1.0)


@pytest.mark.parametrize("kind", BLINDNESS)
def test_curves_differ_in_marker_and_for_the_colour_blind(with_curves, kind):
    ax = drawn(with_curves(*(Curve(str(look), "solved", [Point(0.0, 0.0)], look) for look in range(6))))
    handles = ax.get_legend().legend_handles
    linear = np.array([to_rgb(handle.get_color()) for handle in handles]) ** 2.2
    seen = np.clip(linear @ np.transpose(BLINDNESS[kind]), 0, 1) ** (1 / 2.2)
    assert min(np.linalg.norm(one - other) for one, other in itertools.combinations(seen, 2)) > 0.1
    assert len({handle.get_marker() for handle in handles}) == len(handles)


def test_a_picture_neither_reads_nor_changes_matplotlibs_settings(figure):
    first = drawing.picture(figure.panels, "svg")
    with matplotlib.rc_context({"axes.facecolor": "red", "font.size": 30}):
        assert drawing.picture(figure.panels, "svg") == first
        assert matplotlib.rcParams["font.size"] == 30


@pytest.mark.slow
def test_pictures_in_several_threads_are_alike_and_leave_the_settings(figure):
    before = dict(dict.items(matplotlib.rcParams))
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: drawing.picture(figure.panels, "svg"), range(6)))) == 1
    assert dict(dict.items(matplotlib.rcParams)) == before
