"""The squared distance from the allowed orthants, whose inverse is the Gardner capacity."""

import itertools
import math

import mpmath
import numpy as np
import pytest
from scipy.special import ndtri
from scipy.stats import qmc

from replicalc.averages.votes import orthant_distance
from replicalc.averages.votes.orthants import _to_either_side
from replicalc.model.decoders import Decoder, parse_decoder


@pytest.mark.parametrize(
    ("name", "K", "capacity"),
    [
        ("committee", 1, 2.0),
        ("committee", 3, 4.025191881),
        ("committee", 9, 8.710201538),
        ("parity", 2, 2 / (1 - 2 / math.pi)),
        ("and", 2, 1 / (1 / 2 + (1 - 2 / math.pi) / 8)),
    ],
)
def test_known_capacities(name, K, capacity):
    value, error = orthant_distance(parse_decoder(name, K))
    assert 1 / value == pytest.approx(capacity, rel=1e-9)
    assert error < 1e-11 * value


def test_the_bound_holds_against_mpmath():
    K = 51

    def moved(x):
        return (
            x * x * mpmath.npdf(x) * mpmath.betainc(K // 2, K // 2 + 1, 0, mpmath.ncdf(-x), regularized=True)
        )

    with mpmath.workdps(25):
        expected = float(K * mpmath.quad(moved, [0, 0.25, 0.5, 1, 3]))
    value, error = orthant_distance(parse_decoder("committee", K))
    assert abs(value - expected) <= error


@pytest.mark.parametrize(
    ("name", "K"), [("committee", 4), ("committee", 21), ("parity", 7), ("and", 5), ("0000011", 6)]
)
def test_characteristic_functions_agree_with_the_single_integrals(name, K):
    decoder = parse_decoder(name, K)
    assert _to_either_side(decoder.outputs(), 32.0) == pytest.approx(orthant_distance(decoder)[0], rel=1e-11)


@pytest.mark.parametrize("name", ["0110", "100011", "0111110"])
def test_two_sided_decoders_against_sampling(name):
    K = len(name) - 1
    fields = ndtri(qmc.Sobol(K, seed=0).random(2**16) + 2.0**-31)
    sampled = 0.0
    for output in "01":
        orthants = [votes for votes in itertools.product((-1, 1), repeat=K) if name[votes.count(1)] == output]
        sampled += (
            np.min([(np.minimum(fields * votes, 0) ** 2).sum(axis=1) for votes in orthants], axis=0).mean()
            / 2
        )
    value, error = orthant_distance(parse_decoder(name, K))
    assert value == pytest.approx(sampled, rel=1e-3)
    assert error < 1e-9 * value


@pytest.mark.parametrize("K", [10**11 - 1, 10**11, 10**11 + 1, 10**100])
def test_a_huge_committee_follows_its_asymptote(K):
    value, error = orthant_distance(parse_decoder("committee", K))
    assert 1 / value == pytest.approx(math.sqrt(72 * K / math.pi) - 9, rel=1e-9)
    assert error < 1e-9 * value


def test_huge_products():
    K = 10**100
    assert orthant_distance(Decoder(K, "parity", "parity"))[0] == pytest.approx(
        math.pi / 2e200, rel=1e-12, abs=0
    )
    assert orthant_distance(Decoder(K, "and", "and"))[0] == pytest.approx(K / 4, rel=1e-12)
