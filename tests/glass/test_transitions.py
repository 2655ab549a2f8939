"""The transitions of spin glasses, against closed forms and published values."""

import math

import numpy as np
import pytest
from scipy.optimize import brentq

from replicalc import spin_glass
from replicalc.phases import LostWarning


def test_the_spherical_model_has_a_dynamic_and_a_static_transition():
    static, dynamic = spin_glass("q^3/2", "spherical", ansatz="1RSB").transitions(T=(0.2, 1))
    assert (static.kind, dynamic.kind) == ("continuous", "dynamic")
    assert abs(dynamic["T"] - math.sqrt(3 / 8)) <= dynamic.uncertainty["T"] < 1e-8
    assert (dynamic["q0"], dynamic["q1"], dynamic["m"]) == pytest.approx((0, 0.5, 1), abs=1e-8)
    q = brentq(lambda q: q**2 / (3 * (1 - q)) + q + math.log(1 - q), 0.3, 0.9, xtol=1e-15)
    assert abs(static["T"] - math.sqrt(1.5 * q * (1 - q))) <= static.uncertainty["T"] < 1e-8


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ansatz", "zeros", "kind"),
    [("1RSB", ["replicon"], "replicon"), ("2RSB", [], "continuous"), ("full", [], "continuous")],
)
def test_three_binary_spins_have_gardners_transition_too(ansatz, zeros, kind):
    found = spin_glass("q^3/2", ansatz=ansatz).transitions(T=(0.1, 1), zeros=zeros)
    assert [each.kind for each in found] == [kind, "continuous", "dynamic"]
    assert [each["T"] for each in found] == pytest.approx([0.24026, 0.6513852, 0.681598], abs=1e-7)
    assert max(each.uncertainty["T"] for each in found) < 1e-8


@pytest.mark.slow
def test_the_line_of_de_almeida_and_thouless():
    (line,) = spin_glass("q^2/2", field="h", ansatz="1RSB").phase_diagram(T=(0.4, 1.2), h=(0, 1)).lines
    nodes = np.linspace(-9, 9, 801)
    weights = np.exp(-(nodes**2) / 2) / np.exp(-(nodes**2) / 2).sum()
    for T, h, q in zip(line["T"], line["h"], line["q0"], strict=True):
        assert weights @ np.cosh((h + math.sqrt(q) * nodes) / T) ** -4 == pytest.approx(T**2, abs=1e-7)
    assert (line.kind, line["T"][0], line["T"][-1]) == ("continuous", 0.4, pytest.approx(1, abs=1e-3))
    (point,) = spin_glass("q^2/2", field=0.3).transitions(T=(0.4, 1.2), zeros=["replicon"])
    assert np.interp(point["T"], line["T"], line["h"]) == pytest.approx(0.3, abs=2e-3)


@pytest.mark.slow
def test_in_a_field_the_spherical_transition_turns_continuous():
    diagram = spin_glass("q^3/2", "spherical", field="h", ansatz="1RSB").phase_diagram(
        h=(0, 1.5), T=(0.1, 0.9)
    )
    assert sorted(each.kind for each in diagram.lines) == ["continuous", "continuous", "dynamic"]
    (point,) = diagram.points
    assert abs(point["h"] - 6**-0.5) < point.uncertainty["h"]
    assert abs(point["T"] - 2 / 3) < point.uncertainty["T"]
    assert diagram.plot(shade="q0").axes
    assert "dynamic" in diagram.to_csv()


@pytest.mark.slow
def test_a_ferromagnet_turns_over_where_the_field_does():
    (point,) = spin_glass("q^2/2", field="h", ferromagnetic=2, ansatz="1RSB").transitions(
        h=(-0.3, 0.5), T=0.8
    )
    assert (point.kind, point["h"]) == ("first order", pytest.approx(0, abs=1e-9))
    assert point["M"] == pytest.approx(-point.others[0]["M"])


@pytest.mark.slow
def test_a_transition_within_full_breaking_is_reported_as_lost():
    with pytest.warns(LostWarning, match="2RSB"):
        found = spin_glass("q^2/2", ferromagnetic="J", ansatz="full").transitions(J=(0.7, 1.2), T=0.4)
    assert (len(found), len(found.lost)) == (0, 1)
