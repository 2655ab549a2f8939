"""Each kind of fault that the random calls have found."""

import math

import numpy as np
import pytest
from scipy import special

from replicalc import NotConverged, solve
from replicalc.averages.votes import coarse_trace
from replicalc.averages.votes.interface import UnitLaw
from replicalc.averages.votes.scenarios import RandomLabels
from replicalc.averages.work import OutOfWork, spend, work_limit
from replicalc.model.decoders import parse_decoder
from replicalc.solve import guard


@pytest.mark.parametrize("r", [1e-290, 1e200])
def test_an_overflow_names_the_argument_to_change(r):
    with np.errstate(all="ignore"), pytest.raises(NotConverged, match=r"r=1e.*Try an r from 0.001 to 4\.$"):
        solve.spectrum(K=3, alpha=1.0, r=r)


def test_a_kernel_too_sharp_for_doubles_is_refused():
    with pytest.raises(NotConverged, match="too sharp"):
        solve.spectrum(K=4798 * 10**91 + 1, alpha=30.490277, r=9.349e59, tol=0.003)


def test_a_grid_too_fine_for_the_memory_is_refused():
    law = UnitLaw(np.full(10_001, 1 / 10_001), np.linspace(-9, 9, 10_001))
    with pytest.raises(OutOfWork, match="memory"):
        coarse_trace(parse_decoder("committee", 3), RandomLabels()).averages(law)
    with pytest.raises(OutOfWork, match="memory"):
        coarse_trace(parse_decoder("committee", 3), RandomLabels()).pair_covariance(law, law.weights)


def test_scipys_error_mode_changes_nothing():
    with special.errstate(all="raise"):
        result = solve.teacher(K=3, alpha=1e4)
    assert result == solve.teacher(K=3, alpha=1e4)


def test_rounding_leaves_no_overlap_outside_its_range():
    assert solve.gardner(K=958, alpha=14.3, decoder="parity", tol=0.0185).one_minus_Q2 <= 1
    assert solve.dominant(K=353 * 10**40, alpha=37.520452, tol=0.05764).q_star <= 1
    assert solve.count(K=3, alpha=0.00096443597, tol=0.008844).Q2 >= 0
    assert solve.teacher(K=1, alpha=3.19e-142).one_minus_Q2 <= 1


@pytest.mark.parametrize("alpha", [1e-20, 1e-60, 1e-120])
def test_tiny_loads_continue_the_linear_law(alpha):
    tiny, small = solve.dominant(K=3, alpha=alpha), solve.dominant(K=3, alpha=1e-9)
    assert tiny.q / alpha == pytest.approx(small.q / 1e-9, rel=1e-7)
    assert tiny.q_star / alpha == pytest.approx(small.q_star / 1e-9, rel=1e-7)
    assert abs(tiny.Q2 - 2 / math.pi * tiny.q) <= tiny.uncertainty["Q2"]


@pytest.mark.parametrize("K", [600, 5000, 10**100])
def test_an_overlap_that_underflows_is_zero_with_a_note(K):
    result = solve.teacher(K=K, alpha=2.0, decoder="and")
    assert (result.q, result.branch) == (0, "q > 0")
    assert 0 < result.uncertainty["q"] < 1e-100
    assert "given as 0" in result.notes[-1]
    assert result.gibbs_error == pytest.approx(2 * 0.5**K, rel=1e-6, abs=0)


def test_a_sweep_passes_over_overlaps_that_underflow():
    assert set(solve.sweep(solve.gardner, K=3, alpha=[1e-200, 1.1e-200, 1.2e-200])["status"]) == {"ok"}


def test_equations_that_are_flat_to_rounding_give_no_false_bound():
    with pytest.raises(NotConverged, match="below the Gardner capacity 2"):
        solve.gardner(K=1, alpha=2 - 3e-12, tol=0.003)


def test_a_parity_teacher_at_a_large_load_has_a_spectrum():
    found = solve.teacher_spectrum(K=2, alpha=1e6, r=1, decoder="parity", tol=1e-4)
    expected = solve.teacher(K=2, alpha=1e6, decoder="parity")
    assert found.one_minus_q == pytest.approx(expected.one_minus_q, rel=1e-4)


def test_branches_with_large_free_energies_are_compared():
    """The coarse search puts this jump 3% too low, so it must not be left to choose the branch."""
    jump = solve.capacity(K=100, criterion="at", decoder="parity")
    below, above = (
        solve.gardner(K=100, alpha=jump.alpha * factor, decoder="parity", tol=1e-2) for factor in (0.99, 1.01)
    )
    assert (below.branch, above.branch) == ("q = 0", "q > 0")


def test_out_of_work_a_solve_keeps_its_last_bound_or_fails(monkeypatch):
    arguments = {"K": 9, "alpha": 3.0, "tol": 1e-7}  # takes three rules, so that two are left for a bound
    with work_limit(math.inf) as account:
        full = solve.gardner(**arguments)
    monkeypatch.setattr(guard, "_MOST_WORK", 0.9 * account.spent)
    cut = solve.gardner(**arguments)
    assert "not reached" in cut.notes[0]
    assert full.uncertainty["q"] < cut.uncertainty["q"]
    assert abs(cut.q - full.q) < cut.uncertainty["q"]
    monkeypatch.setattr(guard, "_MOST_WORK", 1e6)
    with pytest.raises(NotConverged, match="limit on their work"):
        solve.gardner(**arguments)


@pytest.mark.slow
def test_a_costly_solve_goes_on_while_its_target_is_within_reach():
    assert not any("not reached" in note for note in solve.dominant(K=14, alpha=5.3340483).notes)


def test_an_inner_limit_does_not_lift_the_outer_one():
    with work_limit(1), work_limit(math.inf), pytest.raises(OutOfWork):
        spend(2)
    spend(1e300)
