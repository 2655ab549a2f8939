"""The physical point of textbook models, from a potential and from the module that it writes."""

import csv
import functools
import math
import runpy

import numpy as np
import pytest
import sympy as sp

from brute_force import FAMILIES
from phases import MODELS, potential
from replicalc import Ambiguous, InvalidInput, NoSolution, NotConverged, Potential, solve, theory

m, u, a = sp.symbols("m u a")


@functools.cache
def written(made, folder):
    return runpy.run_path(str(made.write(folder)))["solve"]


# Each value is given with half a unit of its last digit.
CASES = [
    ("magnet", {"T": 0.05, "h": 0.1}, {"one_minus_m": (1.5562e-19, 5e-24), "value": (-0.6, 1e-18)}),
    ("magnet", {"T": 0.1, "h": 0.5}, {"one_minus_m": (1.8715e-13, 5e-18)}),
    ("half magnet", {"T": 1 / 16, "h": 0}, {"one_minus_m": (2.5328331e-14, 5e-22)}),
    ("ln Z", {"T": 0.5, "h": 0.1}, {"m": (0.9730156867, 5e-11)}),
    ("3-spin", {"T": 1.6}, {"m": (0, 0), "value": (-1.109035489, 5e-10)}),
    ("Blume-Capel", {"T": 0.2, "D": 0.5}, {"m": (0, 0), "value": (-0.0304016769, 5e-11)}),
    ("Langevin", {"T": 0.001}, {"m": (0.998998998, 5e-10)}),
    ("spin 7/2", {"T": 0.01}, {"m": (3.5, 0)}),
    ("Hopfield", {"alpha": 0.01, "T": 0.05}, {"m": (1, 1e-13), "value": (-0.5, 1e-14)}),
    ("Hopfield", {"alpha": 0.001, "T": 0.001}, {"m": (1, 0), "r": (1, 0), "value": (-0.5, 0)}),
    ("Hopfield", {"alpha": 0.1, "T": 2}, {"m": (0, 0), "q": (0, 0), "r": (0, 0)}),
    ("sparse", {"rho": 0.2, "alpha": 0.3, "Delta": 1e-6}, {"V": (2.32185717e-6, 5e-15)}),
    ("sparse", {"rho": 0.2, "alpha": 0.5, "Delta": 0.01}, {"V": (0.0245725068, 5e-11)}),
    ("3-spin glass", {"T": 0.65}, {"q": (0.81442811, 5e-9), "m": (0.99682351, 5e-9)}),
    ("binary teacher", {"alpha": 1.3}, {"q": (1, 0), "value": (0, 0)}),
    (
        "one step",
        {"T": 0.3, "h": 0.3},
        {"q0": (0.490883, 5e-7), "q1": (0.844009, 5e-7), "m": (0.295929, 5e-7)},
    ),
]


@pytest.mark.parametrize(("name", "parameters", "expected"), CASES, ids=[f"{a} {b}" for a, b, _ in CASES])
def test_the_equilibrium(name, parameters, expected, tmp_path):
    point = potential(name).solve(**parameters)
    for field, (value, rounding) in expected.items():
        assert abs(point[field] - value) <= point.uncertainty[field] + rounding, field
    assert point.kind == "equilibrium"
    assert all("ties with" in note for note in point.notes)
    again = written(potential(name), tmp_path)(**parameters)
    assert (again.values, again.value, again.kind) == (point.values, point.value, point.kind)


def test_the_kinds_of_the_others():
    point = potential("magnet").solve(T=0.5, h=0.1)
    assert [(each.kind, each["m"] < -0.5) for each in point.others] == [
        ("metastable", True),
        ("unstable", False),
    ]
    memory = potential("Hopfield").solve(alpha=0.1, T=0.2)
    assert memory["m"] == pytest.approx(0, abs=1e-10)
    assert [each.kind for each in memory.others] == ["metastable"] * 2 + ["unstable"] * 2


def test_of_mirror_images_the_greater_is_returned():
    point = potential("magnet").solve(T=0.5, h=0)
    assert point["m"] > 0
    assert "ties with m=-0.957504" in point.notes[0]
    assert [each.kind for each in point.others] == ["equilibrium", "unstable"]


def test_a_start_gives_the_point_nearby_with_its_kind():
    kinds = [potential("magnet").solve(T=0.5, h=0.1, start={m: each}).kind for each in (0.9, -0.2, -0.9)]
    assert kinds == ["equilibrium", "unstable", "metastable"]


def test_conjugates_lie_on_an_edge_only_without_an_inner_root():
    onset = 1 + math.sqrt(0.1)
    glass, paramagnet = (potential("Hopfield").solve(alpha=0.1, T=onset * each) for each in (0.99, 1.01))
    assert (glass.edges, paramagnet.edges) == ((), ("r",))
    assert glass["q"] == pytest.approx(0.01, rel=0.01)


def test_an_edge_counts():
    point = potential("glass").solve(T=1.5, J=0.5, h=0)
    assert (point["q"], point.edges) == (0, ("q",))
    assert point.value == pytest.approx(-1 / 6 - 1.5 * math.log(2), abs=1e-12)
    slope = Potential(a * m, {m: (2, 3)}, extremize="max")
    assert [slope.solve(a=each)["m"] for each in (1, -1)] == [3, 2]


@pytest.mark.parametrize("scale", [1e-30, 1e-9, 3e-6, 1e-5, 1, 1e6, 3e8])
def test_a_well_and_its_barrier_on_any_scale(scale):
    wells = Potential(
        m**2 - sp.Rational(21, 10) * m**4 / a**2 + m**6 / a**4, {m: (0, sp.oo)}, extremize="min"
    )
    point = wells.solve(a=scale)
    assert point["m"] / scale == pytest.approx(math.sqrt(0.7 + math.sqrt(0.49 - 1 / 3)), rel=1e-10)
    assert [each.kind for each in point.others] == ["metastable", "unstable"]


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
@pytest.mark.parametrize(("coupling", "squares"), [(0.5, (0.6, 0.8)), (2, (0, 1.1))])
def test_two_unknowns_on_any_scale(scale, coupling, squares):
    expr = (m**4 + u**4) / 4 + coupling * m**2 * u**2 / 2 - a**2 * (m**2 + 1.1 * u**2) / 2
    point = Potential(expr, {m: (0, sp.oo), u: (0, sp.oo)}, extremize="min").solve(a=scale)
    assert [(point[each] / scale) ** 2 for each in "mu"] == pytest.approx(squares, rel=1e-9)


def test_the_roots_of_an_entropy_count_however_close_to_the_edges_they_lie():
    entropy = -sum(each * sp.log(each) for each in ((1 + m) / 2, (1 - m) / 2))
    with pytest.raises(Ambiguous) as caught:
        Potential(-(m**2) / 2 - m / 10 - a * entropy, {m: (-1, 1)}).solve(a=0.001)
    assert [each["m"] for each in caught.value.points] == pytest.approx([1, -1, -0.1], rel=0.002)


@pytest.mark.parametrize(
    ("expr", "unknowns"),
    [
        ((m - 1) ** 2 / 2 + 0.6 * sp.sqrt(abs(m)), {m: (-1, 2)}),
        (((m - 1) ** 2 + (u - 1) ** 2) / 2 + sp.Min(2 * abs(m), 0.52), {m: (-1, 3), u: (-1, 3)}),
    ],
    ids=["cusp", "valley"],
)
def test_a_smooth_well_does_not_stand_in_for_a_lower_kink(expr, unknowns):
    with pytest.raises(NotConverged, match="kink"):
        Potential(expr, unknowns, extremize="min").solve()


@pytest.mark.parametrize("extremize", [{m: "min"}, {m: "min", u: "max"}], ids=str)
def test_a_lagrange_multiplier(extremize):
    expr = u * (m**2 - 1) / 2 - m / 10 - m**2 / 2
    point = Potential(expr, {m: (-2, 2), u: (-sp.oo, sp.oo)}, extremize=extremize).solve()
    assert (point["m"], point["u"], point.others[0]["m"]) == pytest.approx((1, 1.1, -1))


@pytest.mark.parametrize(("low", "extremize"), [(0, {m: "min", u: "max"}), (-sp.oo, {m: "min"})], ids=str)
def test_a_cold_paramagnet_is_metastable(low, extremize):
    expr = m * u - m**3 - a * sp.log(2 * sp.cosh(u / a))
    point = Potential(expr, {m: (0, 1), u: (low, sp.oo)}, extremize=extremize).solve(a=0.01)
    assert (point["m"], point["u"]) == pytest.approx((1, 3))
    assert [(each.kind, each["m"] == 0) for each in point.others] == [
        ("metastable", True),
        ("unstable", False),
    ]


def test_an_end_that_is_a_square_root():
    end = sp.sqrt(sp.log(2))
    random_energies = Potential(m - a * (sp.log(2) - m**2), {m: (-end, end)}, extremize="min")
    assert [random_energies.solve(a=each)["m"] for each in (1, 0.5)] == pytest.approx([-0.5, -float(end)])


@pytest.mark.parametrize(("expr", "domain"), [(m**0.01, (0, 1)), (1 / sp.log(m), (2, sp.oo))], ids=str)
def test_the_bound_holds_at_an_edge_that_is_reached_slowly(expr, domain):
    point = Potential(expr, {m: domain}, extremize="min").solve()
    assert point.value <= point.uncertainty["value"]


def test_a_point_of_a_continuum_says_so():
    point = potential("3-spin glass").solve(T=0.66)
    assert point.value == pytest.approx(-1 / (4 * 0.66) - 0.66 * math.log(2), abs=1e-10)
    assert any("one of a continuum" in note for note in point.notes)


def test_an_edge_at_which_the_value_diverges_is_no_solution():
    with pytest.raises(NoSolution, match="past a capacity"):
        potential("binary storage").solve(alpha=1.3)
    with pytest.raises(NoSolution, match="-inf"):
        Potential(m**2 - m**4, {m: (-sp.oo, sp.oo)}, extremize="min").solve()


@pytest.mark.parametrize(
    ("name", "parameters", "count"),
    [
        ("magnet", {"T": 0.05, "h": 0.1}, 3),
        ("magnet", {"T": 0.001, "h": 0.5}, 3),
        ("3-spin", {"T": 1.6}, 2),
        ("Hopfield", {"alpha": 0.01, "T": 0.05}, 5),
        ("Hopfield", {"alpha": 0.001, "T": 0.001}, 5),
        ("sparse", {"rho": 0.2, "alpha": 0.3, "Delta": 1e-6}, 3),
    ],
)
def test_without_a_sense_no_point_is_guessed(name, parameters, count):
    with pytest.raises(Ambiguous, match="extremize=") as caught:
        Potential(*MODELS[name][:2]).solve(**parameters)
    assert [each.kind for each in caught.value.points] == [None] * count


@pytest.mark.parametrize("extremize", ["MIN", " min ", {"m": "Min"}, {sp.Symbol("m", real=True): "min"}])
def test_a_sense_as_people_type_it(extremize):
    assert Potential((m - 1) ** 2, {m: (0, 3)}, extremize=extremize).solve()["m"] == pytest.approx(1)


@pytest.mark.parametrize("extremize", ["lowest", {}, {a: "min"}, {m: "saddle"}, {m: 1}, ["min"], True])
def test_a_sense_that_is_none(extremize):
    with pytest.raises(InvalidInput, match="extremize"):
        Potential((m - a) ** 2, {m: (0, 3)}, extremize=extremize)


def test_kinds_and_edges_in_a_table():
    table = solve.sweep(potential("3-spin").solve, T=[1.0, 1.6], progress=False)
    assert list(table["kind"]) == ["equilibrium"] * 2
    assert [row["edges"] for row in csv.DictReader(table.to_csv().splitlines())] == ["[]", '["m"]']
    assert "edges" in repr(table)
    assert "edges" in table._repr_html_()
    unsure = solve.sweep(Potential(*MODELS["magnet"][:2]).solve, T=[0.5, 2], h=0.1, progress=False)
    assert list(unsure.status) == ["ambiguous", "ok"]


def test_the_first_of_two_close_crossings():
    point = Potential((m - a) ** 2, {m: (-5, 5)}).crossing((a - 0.5) * (a - 0.51) * (a - 2), a=(0.1, 3))
    assert point["a"] == pytest.approx(0.5, abs=1e-10)


def test_a_theory_knows_its_senses():
    perfect = theory(weights="binary", scenario="teacher").solve(alpha=1.3)
    assert perfect["q"] == solve.teacher(K=1, alpha=1.3, weights="binary").q == 1
    window = theory(constraint="step(1-abs(x))").solve(alpha=1)
    expected = solve.gardner(K=1, alpha=1, constraint="step(1-abs(x))")
    assert (window["q"], window.edges, window.notes) == (expected.q, ("q",), ())
    assert window.value == pytest.approx(expected.gardner_entropy, abs=1e-9)


def test_a_broken_theory_solves_its_own_expression(tmp_path):
    broken = theory(margin=-1, ansatz="1RSB")
    assert written(broken, tmp_path)(alpha=11.5)["q0"] == pytest.approx(0.6214340, abs=5e-8)
    assert broken.solve(alpha=3)["m"] == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("K", "margin", "load", "steps"), [(1, -1, 11.5, 4), (1, -3, 2400, 2), (math.inf, 0, 4.0, 7)]
)
def test_many_steps(K, margin, load, steps):
    arguments = {"K": K, "margin": margin, "ansatz": f"{steps}RSB"}
    point, expected = theory(**arguments).solve(alpha=load), solve.gardner(**arguments, alpha=load)
    bound = point.uncertainty["value"] + expected.uncertainty["gardner_entropy"]
    assert abs(point.value - expected.gardner_entropy) <= bound


def assert_right_or_refused(family, seed, count):
    rng, refused = np.random.default_rng(seed), 0
    for sign in [1, -1] * (count // 2):
        parameters = family.draw(rng)
        try:
            point = family.potential(sign).solve(**parameters)
        except (NoSolution, NotConverged):
            refused += 1
        else:
            family.check(point, sign, parameters)
    assert refused <= 0.02 * count


@pytest.mark.parametrize("name", FAMILIES)
def test_it_is_the_lowest_well(name):
    assert_right_or_refused(FAMILIES[name], 0, 16 if len(FAMILIES[name].domains) == 1 else 6)


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
def test_it_is_the_lowest_well_in_a_long_study(name):
    assert_right_or_refused(FAMILIES[name], 1, 200)
