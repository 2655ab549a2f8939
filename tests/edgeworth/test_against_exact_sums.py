"""The expansion against exact sums, for mean votes that take four values."""

import functools

import numpy as np
import pytest
from scipy.stats import binom

from replicalc.averages.votes.interface import UnitLaw
from replicalc.averages.votes.methods.edgeworth import MAX_TERMS, Edgeworth
from replicalc.averages.votes.scenarios import RandomLabels, TeacherLabels

WEAK, STRONG, SHARE_WEAK = 0.2, 0.7, 0.6
MEANS = np.array([-STRONG, -WEAK, WEAK, STRONG])
WEIGHTS = np.array([1 - SHARE_WEAK, SHARE_WEAK, SHARE_WEAK, 1 - SHARE_WEAK]) / 2
LAW = UnitLaw(WEIGHTS, 2 * np.arctanh(MEANS))
FACTOR = np.array([3.0, 1.0, 1.0, 3.0])
PLUS, GAIN = (1 + MEANS) / 2, (1 - MEANS**2) / 4


@functools.cache
def count_laws(mean, units):
    """Row j: the law of the number of + votes, when j of the units have +mean and the rest -mean."""
    p = (1 + mean) / 2
    up = [binom.pmf(np.arange(j + 1), j, p) for j in range(units + 1)]
    return np.array([np.convolve(up[j], up[units - j][::-1]) for j in range(units + 1)])


def chances(units, needs):
    """The weight of each multiset of mean votes, and its chance of at least each of ``needs`` + votes."""
    weights, rows = [], []
    for weak in range(units + 1):
        strong = units - weak
        split = [binom.pmf(np.arange(n + 1), n, 0.5) for n in (weak, strong)]
        weights.append(binom.pmf(weak, units, SHARE_WEAK) * np.outer(*split).ravel())
        total = np.add.outer(np.arange(weak + 1), np.arange(strong + 1))
        left, right = count_laws(WEAK, weak), count_laws(STRONG, strong)
        rows.append([(left @ (total >= need) @ right.T).ravel() for need in needs])
    return np.concatenate(weights), np.concatenate(rows, axis=1)


@functools.cache
def exact(K):
    """Every average. The output -1 is the output +1 of the mirrored machine, in which a tie wins."""
    results = []
    for need in {K // 2 + 1, (K + 1) // 2}:
        weights, (P,) = chances(K, [need])
        result = {
            "storage": weights @ np.log(P),
            "teacher": 2 * weights @ (P * np.log(P)),
            "gibbs": 2 * weights @ (P * (1 - P)),
            "bayes": weights @ np.minimum(P, 1 - P),
        }

        weights, (minus, plus) = chances(K - 1, [need, need - 1])
        P = minus + PLUS[:, None] * (plus - minus)
        d = GAIN[:, None] * (plus - minus) / P
        moments = {f"storage {k}": (k, d**k) for k in (1, 2, 3, 4)} | {"teacher 2": (2, 2 * P * d**2)}
        for name, (k, values) in moments.items():
            row = K * values @ weights
            result[name] = (row[-1] + (-1) ** k * row[0]) / 2

        weights, (none, one, both) = chances(K - 2, [need, need - 1, need - 2])
        result["pair"] = 0.0
        for i, j in np.ndindex(4, 4):
            first, second = one - none, both - 2 * one + none
            P = none + (PLUS[i] + PLUS[j]) * first + PLUS[i] * PLUS[j] * second
            c = GAIN[i] * GAIN[j] * (none * second - first**2) / P**2
            result["pair"] += K * (K - 1) * (WEIGHTS * FACTOR)[[i, j]].prod() * (weights @ c**2)
        results.append(result)
    return {name: np.mean([result[name] for result in results]) for name in results[0]}


@functools.cache
def expanded(K, terms):
    storage, teacher = Edgeworth(K, RandomLabels(), terms), Edgeworth(K, TeacherLabels(), terms)
    stored, taught = storage.averages(LAW, 4), teacher.averages(LAW)
    gibbs, bayes = teacher.errors(LAW)
    return {
        "storage": stored.log_chance,
        "teacher": taught.log_chance,
        "gibbs": gibbs,
        "bayes": bayes,
        "teacher 2": taught.shift[1, -1],
        "pair": storage.pair_covariance(LAW, FACTOR),
    } | {f"storage {k}": stored.shift[k - 1, -1] for k in (1, 2, 3, 4)}


SMOOTH = ["storage", "teacher", "gibbs", "teacher 2", "pair", *(f"storage {k}" for k in (1, 2, 3, 4))]


def power_of_error(name, terms, sizes):
    small, large = (expanded(K, terms)[name] - exact(K)[name] for K in sizes)
    return np.log(small / large) / np.log(sizes[1] / sizes[0])


@pytest.mark.parametrize("sizes", [(51, 101), (50, 100)], ids=["odd", "even"])
class TestPowersOfK:
    @pytest.mark.parametrize("terms", range(MAX_TERMS))
    @pytest.mark.parametrize("name", ["storage", "storage 2"])
    def test_each_term_gains_one(self, name, terms, sizes):
        assert power_of_error(name, terms, sizes) == pytest.approx(terms + 1, abs=0.3)

    @pytest.mark.parametrize("name", SMOOTH)
    def test_every_term_is_right(self, name, sizes):
        assert power_of_error(name, MAX_TERMS, sizes) > MAX_TERMS + 0.8
        assert expanded(sizes[1], MAX_TERMS)[name] == pytest.approx(exact(sizes[1])[name], abs=1e-8)


@pytest.mark.parametrize("K", [50, 51, 100, 101])
def test_bayes_error(K):
    # With four mean votes their sum lies on a lattice, which the kink feels at the level of 1e-5.
    errors = [abs(expanded(K, terms)["bayes"] - exact(K)["bayes"]) for terms in range(MAX_TERMS + 1)]
    assert errors[0] > 3e-4
    assert max(errors[1:]) < 2e-5
