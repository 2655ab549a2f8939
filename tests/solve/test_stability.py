import math

import pytest

from replicalc import solve


@pytest.mark.parametrize(
    ("K", "decoder", "alpha"), [(3, "committee", 1.0), (2, "and", 1.3), (10**100, "committee", 9.0)]
)
def test_mode_122_is_marginal_as_r_vanishes(K, decoder, alpha):
    s = solve.stability(K=K, alpha=alpha, r=0, decoder=decoder)
    assert (s.mode_122, s.replicon_122) == ("marginal", pytest.approx(0, abs=1e-9))
    small_r = solve.stability(K=K, alpha=alpha, r=1e-8, decoder=decoder)
    assert (small_r.replicon_011, small_r.replicon_122) == pytest.approx((s.replicon_011, 0), abs=1e-3)


def test_mode_122_is_stable_while_mu_is_zero():
    """The units are then free, and each is a perceptron at the load alpha K."""
    s = solve.stability(K=3, alpha=0.5, r=0)
    assert s.mode_122 == "stable"
    assert s.replicon_122 == pytest.approx(solve.stability(K=1, alpha=1.5, r=1).replicon_011, abs=1e-6)


def test_large_K_limits():
    finite, wide = (solve.stability(K=K, alpha=5.0, r=1) for K in (10**40, math.inf))
    assert finite.replicon_011 == pytest.approx(wide.replicon_011, abs=1e-7)
    assert finite.replicon_122 == pytest.approx(-0.5, abs=1e-7)


def test_parity_at_zero_overlap():
    assert solve.stability(K=4, alpha=2.0, r=0, decoder="parity").replicon_011 == pytest.approx(
        1 / 8 - 1, abs=1e-6
    )


def test_stable_property_follows_the_edge_of_its_own_r():
    assert [solve.dominant(K=3, alpha=alpha).stable for alpha in (1.7295, 1.7303)] == [True, False]
    assert [solve.count(K=3, alpha=alpha).stable for alpha in (2.324, 2.326)] == [True, False]


def test_parity_turns_unstable_at_its_onset_or_its_jump():
    assert solve.capacity(K=2, criterion="at", decoder="parity").alpha == pytest.approx(
        math.pi**2 / 8, abs=1e-6
    )
    jump = solve.capacity(K=3, criterion="at", decoder="parity")
    sides = [solve.stability(K=3, alpha=jump.alpha + step, r=1, decoder="parity") for step in (-1e-3, 1e-3)]
    assert [(side.branch, side.mode_011) for side in sides] == [("q = 0", "stable"), ("q > 0", "unstable")]


def test_a_lower_broken_point_makes_the_symmetric_one_unstable():
    arguments = {"K": 1, "margin": -3, "alpha": 2400}
    symmetric, broken = solve.gardner(**arguments), solve.gardner(**arguments, ansatz="1RSB")
    assert (symmetric.gardner_entropy, broken.gardner_entropy) == pytest.approx((-3.243, -4.256), abs=5e-4)
    assert solve.stability(**arguments, r=1).mode_011 == "stable"
    assert not symmetric.stable


@pytest.mark.parametrize(
    "arguments", [{"K": 1, "margin": -3, "alpha": 2800}, {"K": 3, "decoder": "parity", "alpha": 6}], ids=str
)
def test_past_the_capacity_with_one_step_no_solutions_are_left(arguments):
    result = solve.gardner(**arguments)
    assert not result.stable
    assert "no solutions are left" in result.notes[-1]


def test_an_unstable_committee_says_so():
    assert "Replica symmetry is unstable" in solve.gardner(K=3, alpha=3.5).notes[0]
    assert solve.gardner(K=3, alpha=1.5).notes == ()


def test_the_replicon_turns_on_the_first_of_two_branches():
    model = {"K": 1, "weights": "binary", "margin": -2.75}
    onset = solve.capacity(**model, criterion="at")
    assert onset.branch == "q > 0, 1 of 2"
    assert solve.stability(**model, alpha=onset.alpha, r=1).replicon_011 == pytest.approx(0, abs=1e-8)


def test_the_replicon_turns_at_a_deep_margin():
    assert solve.capacity(K=1, criterion="at", margin=-4).alpha == pytest.approx(262657.97, abs=0.005)
    for K, activation, margin in ((1, "sign", -3.8), (1, "sign", -5), (math.inf, "erf", -4)):
        model = {"K": K, "activation": activation, "margin": margin}
        onset = solve.capacity(**model, criterion="at").alpha
        assert solve.stability(**model, alpha=onset * (1 - 1e-4), r=1).mode_011 == "stable"
        assert solve.stability(**model, alpha=onset * (1 + 1e-4), r=1).mode_011 == "unstable"
