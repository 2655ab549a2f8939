import math

import numpy as np
import pytest
from scipy.special import log_ndtr

import by_hand
from replicalc import InvalidInput, solve
from replicalc_generated.asymptotics import GAMMA


def test_perceptron_does_not_stop_on_a_small_step():
    s = solve.teacher(K=1, alpha=50)
    assert s.q == pytest.approx(0.999230833518777, abs=1e-14)
    assert (s.q_star, s.entropy) == (s.q, 0)


@pytest.mark.parametrize(
    ("K", "decoder", "alpha"), [(3, "committee", 2.0), (2, "and", 1.0), (3, "parity", 2.0)]
)
def test_teacher_spectrum_at_one_is_the_teacher(K, decoder, alpha):
    general = solve.teacher_spectrum(K=K, alpha=alpha, r=1, decoder=decoder)
    s = solve.teacher(K=K, alpha=alpha, decoder=decoder)
    found = (general.p, general.q, general.q_star, general.s, general.entropy)
    assert found == pytest.approx((s.q, s.q, s.q_star, s.bayes_entropy, s.entropy), abs=2e-8)


def test_teacher_spectrum_makes_equation_10_stationary():
    alpha, r, outputs = 1.5, 2.0, (0, 0, 1)
    x, weights = by_hand.gaussian(121)

    def s(p, q, q_star):
        lam = 1 - q_star + r * (q_star - q)
        student, teacher = (
            by_hand.log_kernel(np.sqrt(q) * x, q, q_star, r),
            log_ndtr(-x * p / np.sqrt(q - p * p)),
        )
        energy = 0.0
        for output in (0, 1):
            log_D, log_P = (
                by_hand.log_trace(each, each[::-1], outputs, output) for each in (student, teacher)
            )
            energy += by_hand.mean(np.exp(log_P) * log_D, weights)
        entropic = (1 - r) / (2 * r) * np.log(1 - q_star) - np.log(lam) / (2 * r) - (q - p * p) / (2 * lam)
        return entropic - alpha * energy / r

    found = solve.teacher_spectrum(K=2, alpha=alpha, r=r, decoder="and")
    point = np.array([found.p, found.q, found.q_star])
    assert s(*point) == pytest.approx(found.s, abs=1e-8)
    for direction in np.eye(3):
        assert by_hand.slope(lambda t, v=direction: s(*point + t * v), 0) == pytest.approx(0, abs=1e-6)


def test_teacher_spectrum_refuses_a_large_machine():
    with pytest.raises(InvalidInput, match="use teacher"):
        solve.teacher_spectrum(K=9, alpha=1.0, r=0.5)


@pytest.mark.parametrize(("K", "threshold", "continuous"), [(2, math.pi**2 / 8, True), (3, 3.1890, False)])
def test_parity_learns_nothing_below_its_threshold(K, threshold, continuous):
    found = solve.learning_threshold(K=K, decoder="parity")
    assert (found.alpha, found.continuous) == (
        pytest.approx(threshold, abs=1e-8 if continuous else 5e-5),
        continuous,
    )
    below, above = (solve.teacher(K=K, alpha=found.alpha + step, decoder="parity") for step in (-1e-5, 1e-5))
    assert (below.branch, below.gibbs_error) == ("q = 0", pytest.approx(0.5))
    assert above.branch == "q > 0"
    assert (above.q < 1e-4) == continuous


@pytest.mark.parametrize(
    ("K", "decoder"), [(3, "committee"), (1, "parity"), (4, "and"), (math.inf, "committee")]
)
def test_other_decoders_learn_at_once(K, decoder):
    assert solve.learning_threshold(K=K, decoder=decoder).alpha == 0


@pytest.mark.parametrize("K", [3, 10, 10001, 10**100])
def test_whole_range_of_loads(K):
    first, last = solve.teacher(K=K, alpha=0.01), solve.teacher(K=K, alpha=1e6)
    assert 0 < first.q < 0.01
    assert 1e6 * last.gibbs_error == pytest.approx(GAMMA if K < 10**6 else 2 * GAMMA, rel=1e-3)
    assert last.gibbs_error / last.bayes_error == pytest.approx(math.sqrt(2), rel=2e-3)


@pytest.mark.parametrize(
    ("ratio", "expected"), [(0.05, 1.25), (0.64, 1.21), (1.21, 1.09), (2.6, 0.77), (18, 0.64)]
)
def test_learning_curves_collapse_in_alpha_over_root_K(ratio, expected):
    """alpha times the Gibbs error falls from 2 Gamma to Gamma. At K = 101 the loads are not yet large."""

    def scaled_error(K):
        alpha = ratio * math.sqrt(K)
        return alpha * solve.teacher(K=K, alpha=alpha, tol=1e-2).gibbs_error

    assert scaled_error(1000001) == pytest.approx(expected, abs=0.015)
    if ratio > 0.5:
        assert scaled_error(10001) == pytest.approx(expected, abs=0.015)
        assert scaled_error(101) == pytest.approx(expected, abs=0.05)


def test_teacher_spectrum_follows_a_branch_into_zero_overlap():
    assert solve.teacher(K=2, alpha=1.4, decoder="parity").branch == "q > 0"
    found = solve.teacher_spectrum(K=2, alpha=1.4, r=0.3, decoder="parity")
    assert (found.branch, found.p) == ("q = 0", 0)
    # With no overlap the teacher's outputs are random ones.
    assert found.s == pytest.approx(solve.spectrum(K=2, alpha=1.4, r=0.3, decoder="parity").g, abs=1e-7)


@pytest.mark.parametrize("K", [460, 900])
def test_a_student_of_a_wide_and_errs_as_rarely_as_the_output_is_positive(K):
    s = solve.teacher(K=K, alpha=2.0, decoder="and")
    for name, expected in (("gibbs_error", 2 * 0.5**K), ("bayes_error", 0.5**K)):
        assert abs(getattr(s, name) - expected) <= s.uncertainty[name] <= 1e-3 * expected


@pytest.mark.slow
def test_two_branches_within_one_step_of_the_scan():
    """The load folds between the logits 0.15 and 0.60, and the rival's root and its barrier share a cell."""
    result = solve.teacher(K=4, decoder="00100", noise=0.45, alpha=407.7)
    assert result.q == pytest.approx(0.69165, abs=1e-5)
    assert "Of 2 competing" in result.notes[0]


@pytest.mark.parametrize("K", [1000, 1020, 1100])
def test_an_error_rate_that_underflows_is_within_its_bound(K):
    result = solve.teacher(K=K, decoder="and", alpha=1)
    assert abs(result.bayes_error - 2.0**-K) <= result.uncertainty["bayes_error"] > 0
    assert abs(result.gibbs_error - 2.0 ** (1 - K)) <= result.uncertainty["gibbs_error"] > 0
