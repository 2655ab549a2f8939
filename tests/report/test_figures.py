"""The six figures when every point fails. Their numbers take a minute, and are tested in the slow suite."""

import functools
import types

import pytest
from matplotlib.figure import Figure

from replicalc import NotConverged, solve
from replicalc.report import data, drawing
from replicalc.report.figures import TOPICS


@pytest.fixture
def failing_sweeps(monkeypatch):
    sweep = solve.sweep

    def failing_sweep(function, **arguments):
        @functools.wraps(function)
        def fail(**point):
            raise NotConverged("No luck.")

        return sweep(fail, **arguments)

    monkeypatch.setattr(solve, "sweep", failing_sweep)
    capacity = functools.wraps(solve.capacity)(lambda **arguments: types.SimpleNamespace(alpha=3.0))
    monkeypatch.setattr(solve, "capacity", capacity)  # it only ends the range of loads


@pytest.mark.usefixtures("failing_sweeps")
@pytest.mark.parametrize("name", TOPICS)
def test_failed_points_are_kept_and_never_quoted(name):
    topic = TOPICS[name]
    figure = topic.figure({key: study() for key, study in topic.STUDIES.items()})
    assert figure.name == name
    assert "[missing]" in figure.finding
    assert "nan" not in " ".join([figure.finding, *figure.caption]).replace("dominan", "")
    assert all(point.endswith("No luck.") for point in data.missing(figure))

    for panel in figure.panels:
        computed = [curve for curve in panel.curves if curve.source in ("solved", "simulated")]
        assert all(curve.points for curve in computed)
        assert {point.status for curve in computed for point in curve.points} == {"not_converged"}
        ax = Figure().add_subplot()
        drawing.draw(ax, panel)
        assert "" not in (ax.get_xlabel(), ax.get_ylabel())
        assert ax.get_legend().get_texts()[-1].get_text() == "missing"
