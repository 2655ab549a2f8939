import dataclasses
import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replicalc import InvalidInput, NoSolution, solve
from replicalc.committee.storage import Gardner
from replicalc.committee.teacher import Teacher
from replicalc.model.decoders import parse_decoder
from replicalc.solve.votes.branches import OuterEquation, branches

quick = settings(max_examples=12, deadline=None, derandomize=True, database=None)


def below_capacity(fraction, **machine):
    return fraction * solve.capacity(criterion="gardner", **machine).alpha


@pytest.mark.parametrize("function", [solve.gardner, solve.dominant, solve.count, solve.teacher])
@pytest.mark.parametrize(
    "arguments",
    [
        *({"K": K} for K in (0, -3, 2.5, math.nan, "3", True, None, 10**101)),
        *({"alpha": alpha} for alpha in (0, -1.0, math.nan, math.inf, "2", 1j, 10**400)),
        *({"decoder": decoder} for decoder in ("0000", "1111", "011", "majority", "", 11, "01" * 100)),
        *({"tol": tol} for tol in (0, -1e-3, 1.0, math.nan)),
    ],
    ids=lambda arguments: str(arguments)[:30],
)
def test_invalid_input(function, arguments):
    with pytest.raises(InvalidInput):
        function(**{"K": 3, "alpha": 1.0} | arguments)


def test_what_has_no_limit_or_needs_one_is_refused():
    with pytest.raises(InvalidInput, match="ln K"):
        solve.dominant(K=math.inf, alpha=1.0)
    with pytest.raises(InvalidInput, match="committee only"):
        solve.gardner(K=math.inf, alpha=1.0, decoder="parity")
    with pytest.raises(InvalidInput, match="needs K=inf"):
        solve.gardner(K=3, alpha=1.0, activation="relu")
    with pytest.raises(InvalidInput, match="'gardner'"):
        solve.capacity(K=3, criterion="true")


@pytest.mark.parametrize(
    ("function", "K", "alpha", "capacity"),
    [(solve.gardner, 1, 2.5, "2"), (solve.dominant, 1, 2.0, "2"), (solve.count, 3, 4.4, "4.025192")],
)
def test_past_the_gardner_capacity_there_is_no_solution(function, K, alpha, capacity):
    with pytest.raises(NoSolution, match=rf"Gardner capacity {capacity}\."):
        function(K=K, alpha=alpha)


@pytest.mark.parametrize(("K", "decoder"), [(1, "committee"), (2, "parity"), (3, "committee")])
def test_overlap_tends_to_one_at_the_gardner_capacity(K, decoder):
    machine = {"K": K, "decoder": decoder}
    far, near = (
        solve.gardner(alpha=below_capacity(1 - d, **machine), tol=0.1, **machine) for d in (0.04, 0.01)
    )
    assert 3.5 < far.one_minus_q / near.one_minus_q < 6


def test_slow_convergence_at_the_edge():
    assert solve.gardner(K=1, alpha=1.99).q == pytest.approx(0.997380, abs=5e-7)


def test_numbers_as_people_write_them():
    clean = solve.count(K=10**6, alpha=2.0)
    assert solve.count(K=np.int64(10**6), alpha=np.float32(2), decoder=" Committee") == clean
    assert solve.count(K=1e6, alpha=2) == clean
    assert solve.count(K=1e100, alpha=2).K == 10**100


def test_one_unit_has_one_representation():
    volume, dominant = solve.gardner(K=1, alpha=1.5), solve.dominant(K=1, alpha=1.5)
    spectrum = solve.spectrum(K=1, alpha=1.5, r=0.3)
    assert dominant.entropy == spectrum.entropy == solve.count(K=1, alpha=1.5).entropy == 0
    assert dominant.q_star == spectrum.q_star == volume.q
    assert spectrum.w == -spectrum.g == volume.gardner_entropy
    assert solve.capacity(K=1, criterion="count").alpha == pytest.approx(2)


@pytest.mark.parametrize(("K", "alpha"), [(3, 1e-9), (3, 0.5), (3, 2 / 3), (5, 0.39999), (10**6 + 1, 1e-6)])
def test_every_representation_is_realised_up_to_two_patterns_a_unit_weight(K, alpha):
    s = solve.count(K=K, alpha=alpha)
    assert s.entropy == pytest.approx(alpha * (K - 1) * math.log(2), rel=1e-7)
    assert s.mu <= s.uncertainty["mu"]
    assert s.branch == "q > 0, mu = 0"


def test_count_is_continuous_where_mu_leaves_zero():
    below, above = (solve.count(K=3, alpha=2 / 3 + step) for step in (-1e-8, 1e-8))
    assert above.mu > 0
    assert (below.q, below.entropy) == pytest.approx((above.q, above.entropy), abs=1e-7)


def test_negative_entropy_comes_with_a_note():
    s = solve.dominant(K=3, alpha=3.0)
    assert s.entropy < 0
    assert any("negative" in note for note in s.notes)


def test_a_missed_accuracy_is_reported():
    s = solve.count(K=10**6 + 1, alpha=3.0, tol=1e-16)
    assert any("not reached" in note for note in s.notes)


@quick
@given(K=st.sampled_from([2, 3, 4, 7, 1001, 10**9]), fraction=st.floats(0.02, 0.7))
def test_more_representations_exist_than_dominate(K, fraction):
    alpha = min(below_capacity(fraction, K=K), 8 * fraction)
    assert (
        solve.count(K=K, alpha=alpha, tol=1e-3).entropy >= solve.dominant(K=K, alpha=alpha, tol=1e-3).entropy
    )


@quick
@given(
    st.text("01", min_size=3, max_size=6).filter(lambda digits: len(set(digits)) == 2), st.floats(0.05, 0.4)
)
@pytest.mark.slow
def test_a_decoder_and_its_negation_agree(decoder, fraction):
    K = len(decoder) - 1
    alpha = below_capacity(fraction, K=K, decoder=decoder)
    negated = decoder.translate(str.maketrans("01", "10"))
    one, other = (solve.count(K=K, alpha=alpha, decoder=each, tol=1e-3) for each in (decoder, negated))
    assert (one.q, one.entropy) == pytest.approx((other.q, other.entropy), abs=1e-8)


def test_a_spelled_committee_is_the_committee():
    spelled = solve.dominant(K=3, alpha=2.0, decoder="0011")
    assert dataclasses.replace(spelled, decoder="committee") == solve.dominant(K=3, alpha=2.0)


def test_parity_takes_the_branch_of_lowest_free_energy():
    assert solve.gardner(K=3, alpha=6.5, decoder="parity", tol=1e-4).branch == "q = 0"
    ordered = solve.gardner(K=3, alpha=6.7, decoder="parity", tol=1e-4)
    assert ordered.branch == "q > 0"
    assert ordered.gardner_entropy < -6.7 * math.log(2)


def test_a_continuous_onset_is_not_missed():
    onset = math.pi**2 / 8
    assert solve.gardner(K=2, alpha=onset * (1 - 1e-6), decoder="parity").q == 0
    assert solve.gardner(K=2, alpha=onset * (1 + 1e-6), decoder="parity").q == pytest.approx(5e-7, rel=1e-2)


@pytest.mark.parametrize("K", [2, 3, 4, 9, 50, 10**6])
@pytest.mark.parametrize("kind", [Gardner, Teacher])
def test_the_committee_has_one_branch(K, kind):
    """The solvers rely on this, and skip the search for others."""
    problem = kind(parse_decoder("committee", K), 1.0)
    search = OuterEquation(problem, 0.3)
    assert np.all(np.diff([search.residual(logit) for logit in np.arange(-6, 3.1, 0.5)]) < 0)
    assert len(branches(problem)) == 1


def test_results_are_frozen_plain_data():
    s = solve.dominant(K=3, alpha=1.0)
    with pytest.raises(dataclasses.FrozenInstanceError):
        s.q = 0.0
    assert pickle.loads(pickle.dumps(s)) == s
    assert all(type(getattr(s, name)) is type(error) is float for name, error in s.uncertainty.items())


def test_solving_does_not_import_sympy():
    script = """
import math, sys
sys.modules["sympy"] = None
from replicalc import solve
solve.dominant(K=3, alpha=1.0).stable, solve.teacher(K=10**6, alpha=1.0), solve.gardner(K=math.inf, alpha=1.0)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
