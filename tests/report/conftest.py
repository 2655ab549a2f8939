import dataclasses
import types

import pytest

from replicalc import NotConverged, solve
from replicalc.report import studies
from replicalc.report.curves import Axis, Curve, Figure, Panel, solved_points


def perceptron(*, alpha, tol=None):
    """A real solver that fails at one load."""
    if alpha == 2.0:
        raise NotConverged("No luck <b>here</b>.")
    return solve.teacher(K=1, alpha=alpha, tol=tol)


def figure_of(tables):
    curve = Curve("$K = 1$", "solved", solved_points(tables["curve"], "alpha", "gibbs_error"), look=1)
    panel = Panel("One unit", Axis("alpha", r"load $\alpha$"), Axis("gibbs_error", "Gibbs error"), [curve])
    return Figure("small", "A small figure", "It falls.", ["A caption."], [panel])


@pytest.fixture(scope="session")
def topic():
    """Makes a figure's module that takes no time. The load 2 fails."""

    def make(*loads):
        return types.SimpleNamespace(
            STUDIES={"curve": studies.study(perceptron, alpha=loads)}, figure=figure_of
        )

    return make


@pytest.fixture(scope="session")
def figure(topic):
    return figure_of({"curve": topic(1.0, 2.0, 3.0, 4.0).STUDIES["curve"]()})


@pytest.fixture(scope="session")
def with_curves(figure):
    return lambda *curves: dataclasses.replace(figure.panels[0], curves=curves)
