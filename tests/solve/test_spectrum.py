import numpy as np
import pytest

from replicalc import InvalidInput, solve


@pytest.mark.parametrize(("K", "alpha"), [(3, 2.0), (3, 0.5), (10**100, 20.0)])
def test_spectrum_tends_to_count(K, alpha):
    limit = solve.count(K=K, alpha=alpha)
    far, near = (solve.spectrum(K=K, alpha=alpha, r=r) for r in (1e-3, 1e-6))
    assert abs(near.entropy - limit.entropy) < min(3e-6, abs(far.entropy - limit.entropy) / 100)
    assert near.q == pytest.approx(limit.q, abs=1e-6)
    assert 1e-6 / near.one_minus_q_star == pytest.approx(limit.mu, rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("K", [3, 10**8])
def test_spectrum_is_regular_through_one(K):
    below, above = (solve.spectrum(K=K, alpha=2.0, r=1 + step) for step in (-1e-6, 1e-6))
    at_one = solve.dominant(K=K, alpha=2.0)
    for field in ("q", "one_minus_q_star", "entropy"):
        assert (getattr(below, field) + getattr(above, field)) / 2 == pytest.approx(
            getattr(at_one, field), rel=1e-7
        )


@pytest.mark.parametrize(
    ("K", "alpha", "decoder"), [(3, 1.5, "committee"), (1001, 4.0, "committee"), (3, 2.0, "parity")]
)
def test_entropy_is_concave_in_the_size_with_slope_minus_r(K, alpha, decoder):
    r = np.geomspace(0.05, 3, 9)
    curve = solve.sweep(solve.spectrum, K=K, alpha=alpha, r=r, decoder=decoder, tol=1e-5)
    slopes = -np.diff(curve["entropy"]) / np.diff(curve["w"])
    assert np.all((r[:-1] < slopes) & (slopes < r[1:]))


def test_the_branch_changes_with_r():
    branches = [solve.spectrum(K=3, alpha=5.0, r=r, decoder="parity", tol=1e-3).branch for r in (2.0, 2.4)]
    assert branches == ["q = 0", "q > 0"]


@pytest.mark.parametrize("r", [0, -1.0, float("nan")])
def test_r_must_be_positive(r):
    with pytest.raises(InvalidInput):
        solve.spectrum(K=3, alpha=1.0, r=r)


@pytest.mark.parametrize(("function", "K", "decoder"), [("dominant", 3, "committee"), ("count", 2, "parity")])
def test_warm_starts_change_nothing(function, K, decoder):
    alpha = np.linspace(1.5, 2.8, 14) if decoder == "committee" else np.linspace(2.3, 3.2, 4)
    table = solve.sweep(getattr(solve, function), K=K, alpha=alpha, decoder=decoder, tol=1e-6)
    for index in (-3, -1):
        cold = getattr(solve, function)(K=K, alpha=alpha[index], decoder=decoder, tol=1e-6)
        assert table["branch"][index] == cold.branch
        assert table["entropy"][index] == pytest.approx(cold.entropy, abs=1e-6)
