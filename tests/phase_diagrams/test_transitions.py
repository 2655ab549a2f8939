"""Transitions along one parameter, against known values and against `solve`."""

import math

import pytest
import sympy as sp

from phases import MODELS, D, T, h, m, potential, q, x
from replicalc import InvalidInput, Potential, theory
from replicalc.phases import LostWarning
from replicalc.symbolic import Average

a, b, u, v = sp.symbols("a b u v")
REALS = (-sp.oo, sp.oo)
FIRST, CONTINUOUS, SPINODAL = "first order", "continuous", "spinodal"
SEXTIC = Potential(a * m**2 / 2 + b * m**4 / 4 + m**6 / 6 - h * m, {m: REALS}, extremize="min")


def magnet_spinodal(T):
    return math.sqrt(1 - T) - T * math.atanh(math.sqrt(1 - T))


def slow(*case):
    return pytest.param(*case, marks=pytest.mark.slow)


def check(model, parameters, expected, rounding=1e-15):
    """The expected places are known to ``rounding``."""
    found = model.transitions(**parameters)
    (name,) = found.ranges
    assert [each.kind for each in found] == [kind for kind, _ in expected]
    for each, (_, place) in zip(found, expected, strict=True):
        assert abs(each[name] - place) <= each.uncertainty[name] + rounding
        assert each.uncertainty[name] <= 1e-8 * max(abs(place), 1)
    return found


@pytest.mark.parametrize(
    ("name", "parameters", "expected"),
    [
        (
            "magnet",
            {"T": 0.5, "h": (-1, 1)},
            [(SPINODAL, -0.2664199877), (FIRST, 0), (SPINODAL, 0.2664199877)],
        ),
        ("3-spin", {"T": (0.5, 2.5)}, [(FIRST, 1.4879075093), (SPINODAL, 1.7477487251)]),
        (
            "Blume-Capel",
            {"T": 0.2, "D": (0, 1)},
            [(SPINODAL, math.log(8) / 5), (FIRST, 0.4867012711), (SPINODAL, 0.5302278535)],
        ),
        ("Hopfield", {"T": 0.2, "alpha": (0.01, 0.2)}, [(FIRST, 0.0507248766), (SPINODAL, 0.1225588606)]),
        slow(
            "sparse",
            {"rho": 0.2, "Delta": 1e-6, "alpha": (0.1, 0.6)},
            [(SPINODAL, 0.2327453509), (FIRST, 0.2837282357), (SPINODAL, 0.3554247298)],
        ),
    ],
)
def test_known_values_and_that_solve_jumps_at_the_first_order_one(name, parameters, expected):
    model = potential(name)
    found = check(model, parameters, expected, 5e-11)
    (parameter,), unknown = found.ranges, next(iter(model.unknowns))
    (jump,) = (each for each in found if each.kind == FIRST)
    sides = [
        model.solve(**parameters | {parameter: jump[parameter] + step})[unknown] for step in (-1e-8, 1e-8)
    ]
    assert sorted(sides) == pytest.approx([jump.others[0][unknown], jump[unknown]], abs=1e-6)
    assert abs(sides[0] - sides[1]) > 0.05


@pytest.mark.parametrize(
    ("name", "parameters", "place"),
    [
        ("magnet", {"T": (0.2, 1.5), "h": 0}, 1),  # a pitchfork
        ("half magnet", {"T": (0.2, 1.5), "h": 0}, 1),  # a branch that leaves an edge
        ("magnet", {"T": (0.5, 1), "h": 0}, 1),
        ("magnet", {"T": (0, 1.5), "h": 0}, 1),  # where 1 - m falls below the doubles
        ("spin 7/2", {"T": (1, 8)}, 5.25),
        slow("Hopfield", {"T": (1, 1.5), "alpha": 0.04}, 1.2),  # a conjugate leaves its edge
        slow("Hopfield", {"T": 1.2, "alpha": (0, 0.2)}, 0.04),
        slow("glass", {"T": (0.5, 2), "J": 1.5, "h": 0}, 1.5),
    ],
)
def test_a_continuous_transition(name, parameters, place):
    check(potential(name), parameters, [(CONTINUOUS, place)])


@pytest.mark.slow
def test_hopfields_model_in_the_cold():
    warmer, colder = (potential("Hopfield").transitions(T=each, alpha=(0.01, 0.2)) for each in (2e-3, 1e-3))
    at_zero = [2 * cold["alpha"] - warm["alpha"] for warm, cold in zip(warmer, colder, strict=True)]
    assert at_zero == pytest.approx([0.051854, 0.137906], abs=2e-6)


@pytest.mark.parametrize("temperature", [0.9999, 0.01])
def test_a_narrow_loop_and_a_cold_one(temperature):
    end = magnet_spinodal(temperature)
    check(
        potential("magnet"),
        {"T": temperature, "h": (-1, 1)},
        [(SPINODAL, -end), (FIRST, 0), (SPINODAL, end)],
        1e-14,
    )


def test_mirror_images_count_once():
    found = check(
        SEXTIC, {"a": (-1, 1), "b": -1, "h": 0}, [(SPINODAL, 0), (FIRST, 3 / 16), (SPINODAL, 1 / 4)]
    )
    assert [each["m"] for each in found] == pytest.approx([0, math.sqrt(3 / 4), math.sqrt(1 / 2)], abs=1e-7)


@pytest.mark.parametrize("width", [1e-2, 1e-3, pytest.param(1e-5, marks=pytest.mark.slow)])
@pytest.mark.parametrize("share", [0.07, 0.6])
def test_a_narrow_range_keeps_the_branches_of_a_pitchfork_apart(width, share):
    check(potential("magnet"), {"T": (1 - share * width, 1 + (1 - share) * width), "h": 0}, [(CONTINUOUS, 1)])


def test_a_tiny_field_leaves_a_fold_and_no_pitchfork():
    quartic = Potential(a * m**2 / 2 + m**4 / 4 - h * m, {m: REALS}, extremize="min")
    check(quartic, {"a": (-1, 1), "h": 1e-6}, [(SPINODAL, -3 * (1e-6 / 2) ** (2 / 3))])


def test_a_closed_branch_that_meets_no_other():
    isola = Potential(m**4 / 4 - 2 * m**3 / 3 + (0.8 + a**2) * m**2 / 2, {m: REALS}, extremize="min")
    fold, tie = math.sqrt(0.2), math.sqrt(8 / 9 - 0.8)
    check(isola, {"a": (-1, 1)}, [(SPINODAL, -fold), (FIRST, -tie), (FIRST, tie), (SPINODAL, fold)])


def test_two_directions_that_turn_flat_at_once():
    fields = (u, (-u + sp.sqrt(3) * v) / 2, (-u - sp.sqrt(3) * v) / 2)
    f = (u**2 + v**2) / 2 - T * sp.log(sum(sp.exp(each / T) for each in fields))
    found = Potential(f, {u: (-1, 1), v: (-1, 1)}, extremize="min").transitions(T=(0.3, 0.8))
    assert [each.kind for each in found] == [SPINODAL, FIRST, SPINODAL]
    assert [each["T"] for each in found[:2]] == pytest.approx([1 / 2, 3 / (8 * math.log(2))], abs=1e-9)


def test_an_unknown_that_runs_against_its_edges():
    well = Potential((m - a) ** 2 + m**3 / 10, {m: (0, 1)}, extremize="min")
    check(well, {"a": (-1, 2)}, [(CONTINUOUS, 0), (CONTINUOUS, 1.15)])


def test_an_overlap_that_only_touches_its_edge_has_no_transition():
    glass = Potential(MODELS["glass"][0].subs("J", 0), {q: (0, 1)}, extremize="max")
    assert glass.transitions(T=1.5, h=(-1, 1)) == glass.transitions(T=1.5, h=(0, 1)) == []


def test_a_capacity_ends_the_equilibrium():
    (end,) = check(theory(), {"alpha": (0.5, 3)}, [(SPINODAL, 2)])
    assert end.edges == ("q",)
    assert "no equilibrium beyond" in end.notes[0]


@pytest.mark.slow
@pytest.mark.parametrize("K", [1, math.inf])
def test_a_theory_agrees_with_perfect_learning(K):
    from replicalc.solve import perfect_learning

    own = perfect_learning(K)
    model = theory(K, weights="binary", scenario="teacher")
    check(
        model,
        {"alpha": (0.5, 2.5)},
        [(FIRST, own.alpha), (SPINODAL, own.spinodal)],
        sum(own.uncertainty.values()),
    )


def test_zeros_on_the_equilibrium_alone():
    """The unstable branch passes m = 1/2 too, and m = 0 is passed by a jump."""
    magnet = potential("magnet", observables={"m itself": m, "half": m - 0.5, "nearly": m - 0.99})
    found = magnet.transitions(T=0.5, h=(-1, 1), zeros=["m itself", "half", "nearly"])
    assert [each.kind for each in found] == [SPINODAL, FIRST, SPINODAL, "nearly"]
    assert found[-1]["h"] == pytest.approx(math.atanh(0.99) / 2 - 0.99, abs=1e-9)


def test_the_de_almeida_thouless_point():
    replicon = T**2 - Average(sp.cosh((sp.sqrt(q) * x + h) / T) ** -4, x)
    glass = Potential(
        MODELS["glass"][0].subs("J", 0), {q: (0, 1)}, extremize="max", observables={"replicon": replicon}
    )
    (zero,) = glass.transitions(T=(0.1, 1), h=0.2, zeros="replicon")
    assert (zero.kind, round(zero["T"], 6)) == ("replicon", 0.725045)
    assert abs(zero["replicon"]) <= zero.uncertainty["replicon"] < 1e-8


def test_crossing_follows_a_start_to_its_fold():
    magnet = potential("magnet")
    for side in (-1, 1):
        fold = magnet.crossing(magnet.expr.diff(m, 2), T=0.5, h=(-1, 1), start={m: 0.9 * side})
        assert (fold["h"], fold["m"]) == pytest.approx(
            (-side * magnet_spinodal(0.5), side * math.sqrt(0.5)), abs=1e-9
        )


def test_a_lost_branch_is_reported_and_the_rest_is_kept():
    """The well on the left runs into a kink."""
    f = (m**2 - 1) ** 2 - h * m - sp.Abs(m + 0.8) / 4
    with pytest.warns(LostWarning, match="could not be followed"):
        found = Potential(f, {m: (-3, 3)}, extremize="min").transitions(h=(-1, 2))
    assert FIRST in [each.kind for each in found]
    assert found.lost
    assert all(each["m"] == pytest.approx(-0.8, abs=1e-3) for each in found.lost)
    assert found.notes[0] in repr(found)


@pytest.mark.parametrize("call", ["transitions", "branches", "phase_diagram"])
def test_extremize_is_needed(call):
    with pytest.raises(InvalidInput, match=f"{call} needs extremize"):
        getattr(Potential(*MODELS["magnet"][:2]), call)(T=(0.2, 1), h=(0, 1))


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("magnet", {"T": 0.5, "h": (1, 1)}, "h is empty"),
        ("magnet", {"T": 0.5, "h": (1, -1)}, "h is reversed"),
        ("magnet", {"T": 0.5, "h": (0, math.inf)}, "h=inf"),
        ("magnet", {"T": 0.5, "h": (0, 1, 2)}, "two ends"),
        ("magnet", {"T": 0.5, "h": 0}, "two ends"),
        ("magnet", {"T": (0.2, 1), "h": (0, 1)}, "one parameter"),
        ("magnet", {"h": (0, 1)}, "T has no value"),
        ("magnet", {"T": (-1, 1), "h": 0.1}, "T passes 0"),
        ("magnet", {"T": 0.5, "h": (0, 1), "zeros": ["energy"]}, "not an observable"),
        ("Hopfield", {"T": 0.2, "alpha": (-0.1, 0.1)}, "alpha reaches outside the model's domain"),
        ("Hopfield", {"T": (-0.5, -0.1), "alpha": 0.1}, "T reaches outside the model's domain"),
    ],
)
def test_a_bad_range_is_refused(name, parameters, message):
    with pytest.raises(InvalidInput, match=message):
        potential(name).transitions(**parameters)


def test_an_end_at_which_the_model_ends_is_moved_in_with_a_note():
    found = potential("Blume-Capel").transitions(T=(0, 1), D=0)
    assert found.ranges == {"T": (0.001, 1)}
    assert "ends at T = 0" in found.notes[0]
    assert D.name in found[0]


def test_a_wide_range_from_0_keeps_its_first_decades():
    spiked = Potential(sp.log(1 - m) / 2 + m / 2 + m**2 / (4 * D), {m: (0, 1)}, extremize="max")
    check(spiked, {"D": sp.Interval(0, 2000)}, [(CONTINUOUS, 1)])


def test_a_root_that_sinks_into_rounding_does_not_end():
    magnet = Potential(m**2 / 2 - Average(sp.Abs(m + h * x), x), {m: (-1, 1)}, extremize="min")
    check(magnet, {"h": (0.1, 2)}, [(CONTINUOUS, math.sqrt(2 / math.pi))])


def test_an_end_of_the_range_at_which_the_state_lies_on_an_edge():
    fluid = Potential(
        -8 * T * sp.log(3 * v - 1) / 3 - 3 / v + b * v, {v: (sp.S(1) / 3, sp.oo)}, extremize="min"
    )
    assert [each.kind for each in fluid.transitions(b=(0, 2), T=0.3)] == [FIRST, SPINODAL]


@pytest.mark.slow
def test_the_static_and_dynamic_transitions_of_the_spherical_3_spin_glass():
    f = -(1 - (1 - m) * q**3) / (4 * T) - T * ((m - 1) * sp.log(1 - q) + sp.log(1 - q + m * q)) / (2 * m)
    static, dynamic = Potential(f, {q: (0, 1), m: (0, 1)}, extremize="max").transitions(T=(0.2, 0.8))
    assert (static.kind, dynamic.kind) == (CONTINUOUS, SPINODAL)
    assert (static["T"], dynamic["T"]) == (pytest.approx(0.586054, abs=1e-6), pytest.approx(math.sqrt(3 / 8)))
    assert "unknowns jump" in static.notes[0]


def test_a_susceptibility_has_no_value_at_a_spinodal():
    magnet = potential("magnet", observables={"chi": 1 / (1 - (1 - m**2) / T)})
    assert ["chi" in each for each in magnet.transitions(T=0.5, h=(0.1, 1))] == [False]
    assert magnet.crossing(sp.Symbol("chi") - 1.1, T=0.5, h=(0, 1))["chi"] == pytest.approx(1.1)
