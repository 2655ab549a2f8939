"""The steps of docs/bound.md: 0 on real weights, 1 and 2 by exact enumeration, and 5 with wrong parameters."""

import itertools
import math
import re
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import mpmath
import numpy as np
import pytest
from scipy.stats import binom

from replicalc import NotConverged, audit, bounds
from replicalc.audit import proof
from replicalc.model.decoders import parse_decoder

PAGE = (Path(__file__).parents[2] / "docs" / "bound.md").read_text(encoding="utf-8")
ROUNDING = 1 + 1e-12
SMALL = [
    (1, 0, 4),
    (2, -1, 3),
    (2, 1, 3),
    (3, 0, 3),
    (3, -2, 2),
    (4, -1, 2),
    (5, 0, 2),
    (7, 2, 1),
]  # K, theta, P


def signs(*shape):
    """Every array of signs with this shape."""
    return np.array(list(itertools.product([-1, 1], repeat=math.prod(shape)))).reshape(-1, *shape)


def losses(v, theta):
    """Phi(v) for each of the equally likely (eps, sigma). ``v`` is indexed by unit and pattern."""
    K, P = v.shape
    drawn = signs(K + 1, P)
    u = (drawn[:, K] * theta + (drawn[:, :K] * v).sum(axis=1)) / math.sqrt(K)
    return np.maximum(0, -u).sum(axis=1)


def log_L(lam):
    return proof.log_one_point_moment(mpmath.fp, lam)


@pytest.mark.parametrize(
    ("decoder", "K", "theta"), [("committee", 3, 0), ("committee", 4, -1), ("and", 3, -2), ("and", 4, -3)]
)
def test_step_0_the_loss_vanishes_just_where_the_output_is_right(decoder, K, theta):
    rng = np.random.default_rng(K)
    x, weights = rng.standard_normal((K, 200, 5)), rng.standard_normal((K, 5, 1))
    eps, sigma = rng.choice([-1, 1], (K, 200)), rng.choice([-1, 1], 200)
    positive_votes = (((sigma * eps)[..., None] * x) @ weights > 0)[..., 0].sum(axis=0)
    right = np.array(parse_decoder(decoder, K).outputs())[positive_votes] == (sigma > 0)
    u = sigma * theta + (eps * np.sign(x @ weights)[..., 0]).sum(axis=0)
    assert (u % 2 == 1).all()
    assert ((u > 0) == right).all()


@pytest.mark.parametrize(("K", "theta", "P"), SMALL)
def test_step_1_by_enumeration(K, theta, P):
    loss = losses(np.random.default_rng(K).choice([-1, 1], (K, P)), theta)
    for lam in (0.3, 1, 3, 9.5, 30):
        assert np.exp(-lam * loss).mean() <= math.exp(P * log_L(lam))
        for total in np.unique(loss):  # delta P, at every jump of the distribution
            assert (loss <= total).mean() <= math.exp(P * log_L(lam) + lam * total)


def test_step_1_holds_at_any_K_and_its_constant_is_the_best():
    def moment(K, lam):
        positive = np.arange(K + 1)
        u = (2 * positive - K - (K + 1) % 2) / math.sqrt(K)
        return (
            sum(binom.pmf(positive, K, 0.5) @ np.exp(-lam * np.maximum(0, -sigma * u)) for sigma in (1, -1))
            / 2
        )

    assert max(moment(K, 9.5) for K in (*range(1, 200), 10**4, 10**4 + 1)) <= math.exp(log_L(9.5))
    assert moment(10**5 + 1, 9.5) - 0.5 == pytest.approx(math.exp(log_L(9.5)) - 0.5, rel=0.015)


@pytest.mark.parametrize(("K", "theta", "P"), SMALL)
def test_step_2_by_enumeration(K, theta, P):
    v = np.random.default_rng(K).choice([-1, 1], (K, P))
    before = losses(v, theta)
    # Units are interchangeable, so these are all the ways in which w can differ from v.
    for rows in itertools.combinations_with_replacement(signs(P), K):
        differs = np.array(rows) < 0
        if not (rho := differs.sum(axis=1).max() / P):
            continue
        change = losses(np.where(differs, -v, v), theta) - before
        for s in (0.05, 0.5, 2):
            moment = np.exp(s * change).mean()
            assert moment <= math.cosh(2 * s / math.sqrt(K)) ** differs.sum() * ROUNDING
            assert moment <= math.exp(2 * s**2 * rho * P)
        for total in np.unique(change[change > 1e-9].round(9)):  # t P
            chance = (change >= total - 1e-9).mean()
            assert total / P <= proof.allowance(mpmath.fp, rho, -math.log(chance) / P)


def test_step_4_allows_what_markovs_inequality_needs():
    rho, rate = 0.01, 0.7
    s = np.linspace(0, 20, 20001)
    exponent = s * proof.allowance(mpmath.fp, rho, rate) - 2 * s**2 * rho
    assert exponent.max() == pytest.approx(rate)


@pytest.mark.parametrize(("alpha", "d"), [(25, 100), (28, 1)])
def test_step_5_against_the_whole_sum_and_the_page(alpha, d):
    mp = mpmath.MPContext()
    mp.dps = 40
    rho = [mp.mpf(10) ** -5 / 500**j for j in range(60)]
    h = [mp.log(2 * mp.e / each) + (1 + mp.log(d + 1)) / d for each in rho]
    delta = sum(mp.sqrt(8 * rho[j - 1] * (h[j] + mp.mpf(j) / 200) / alpha) for j in range(1, 60))
    certificate = proof.certify(alpha, d)
    assert delta <= float(certificate.delta.a) <= delta * (1 + 1e-9)
    assert certificate in proof.certify_theorem()
    row = " | ".join(
        f"{float(each.a):.{places}f}" for each, places in zip(certificate, (4, 7, 6, 5), strict=True)
    )
    assert f"| {alpha} | {d} | {row} |" in PAGE


def test_a_greater_load_or_unit_only_helps():
    surplus = np.array(
        [[float(proof.certify(alpha, d).surplus.a) for d in (100, 101, 10**9)] for alpha in (25, 26, 10**6)]
    )
    assert (np.diff(surplus, axis=0) > 0).all()
    assert (np.diff(surplus, axis=1) > 0).all()


@pytest.mark.parametrize(
    "wrong",
    [
        {"rho_0": "1e-3"},
        {"rho_0": "1e-8"},
        {"rho_0": "2"},
        {"r": "10"},
        {"r": "2"},
        {"lam": "3"},
        {"lam": "30"},
        {"lam": "-9.5"},
        {"gamma": "0.1"},
        {"gamma": "0"},
    ],
    ids=str,
)
def test_a_wrong_parameter_fails(wrong):
    parameters = replace(proof.PARAMETERS, **{name: Fraction(text) for name, text in wrong.items()})
    with pytest.raises(NotConverged, match="The proof"):
        proof.certify(25, 100, parameters)


def test_small_units_need_the_greater_load():
    with pytest.raises(NotConverged, match="does not close"):
        proof.certify(25, 1)


def test_the_audit_gives_no_verdict_on_a_bound_that_is_not_proved(monkeypatch):
    monkeypatch.setattr(bounds, "COMMITTEE_BOUND", 24)
    with pytest.raises(NotConverged, match="does not close at alpha = 24"):
        audit.run("alpha_c")


def test_the_proof_does_not_depend_on_the_global_precision(monkeypatch):
    before = [float(each.a) for each in proof.certify(25, 100)]
    monkeypatch.setattr(mpmath.iv, "prec", 5)
    assert [float(each.a) for each in proof.certify(25, 100)] == before
    assert mpmath.iv.prec == 5


def test_the_other_numbers_on_the_page():
    def chance(N):
        return math.exp(-proof.PARAMETERS.gamma * N) + 1 / math.expm1(proof.PARAMETERS.gamma * N)

    least = int(re.search(r"below 1 from N = (\d+)", PAGE)[1])
    assert chance(least) < 1 < chance(least - 1)
    assert "below 25 up to K = 4.9\N{MULTIPLICATION SIGN}10⁵" in PAGE
    assert bounds.counting_bound(485_000) < 25 < bounds.counting_bound(495_000)
