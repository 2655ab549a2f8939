"""The capacity with one step of breaking at finite K."""

import functools
import itertools
import math
import subprocess
import sys

import numpy as np
import pytest
from scipy import special

from replicalc import solve
from replicalc.committee.one_step import methods as methods
from replicalc.committee.one_step import selection
from replicalc.errors import InvalidInput
from replicalc.model.decoders import parse_decoder
from replicalc.solve.broken import one_step
from replicalc.solve.broken.one_step_search import least_load
from replicalc.solve.guard import guarded

slow = functools.partial(pytest.param, marks=pytest.mark.slow)


def threshold(K, needed):
    return "0" * needed + "1" * (K + 1 - needed)


@functools.cache
def capacity(K, decoder="committee", tol=None):
    return guarded(one_step.capacity)(parse_decoder(decoder, K), tol)


def symmetric(K, decoder="committee"):
    return solve.capacity(K=K, decoder=decoder, criterion="gardner").alpha


def place(fields):
    return np.array([special.logit(fields["q0"]), math.log(fields["parisi"][0])])


# From an independent implementation, with its own accuracy. For K = 3 it gives 3.145837848, which is too low by
# 1.3e-6 of it: see test_three_units_against_a_plain_product_rule.
@pytest.mark.parametrize(
    ("K", "decoder", "alpha", "tolerance"),
    [
        (5, "committee", 3.619304146, 1e-4),
        (9, "committee", 4.107, 3e-3),
        (21, "committee", 4.7262, 3e-3),
        (101, "committee", 5.693, 3e-3),
        (1001, "committee", 6.789, 3e-3),
        (10**6 + 1, "committee", 8.848174488, 1e-3),
        (10**100 + 1, "committee", 32.67, 2e-4),
        (2, "parity", 4.034236042, 1e-6),
        (3, "parity", 4.997543756, 1e-6),
    ],
)
def test_reference_values(K, decoder, alpha, tolerance):
    found = capacity(K, decoder)
    assert found["alpha"] == pytest.approx(alpha, rel=tolerance)
    assert found["uncertainty"]["alpha"] <= one_step.default_tolerance(K) * found["alpha"]
    assert found["notes"] == ()


def load_of_three_units(q0, c, nodes):
    """Gauss-Hermite nodes in each x, and the fields integrated by Gauss-Legendre rules, without closed forms."""
    x, weights = special.roots_hermitenorm(nodes)
    h, weights, variance = math.sqrt(q0) * x, weights / weights.sum(), 1 - q0
    share, width = special.roots_sh_legendre(50)

    def weighted_density(field):
        field = field[..., None]
        return np.exp(-c * field**2 / 2 - (field - h) ** 2 / (2 * variance)) / math.sqrt(
            2 * math.pi * variance
        )

    t, positive = -2.5 * share, special.ndtr(h / math.sqrt(variance))
    below = special.ndtr((t[:, None] - h) / math.sqrt(variance))
    above = positive + np.einsum("a,b,abj->aj", -t, width, weighted_density(np.outer(t, share)))
    ordered = np.einsum("a,ai,aj,ak->ijk", 2.5 * width, weighted_density(t), below, above, optimize=True)
    first, second, third = np.ix_(positive, positive, positive)
    Z = first * second + second * third + first * third - 2 * first * second * third
    Z = Z + sum(ordered.transpose(order) for order in itertools.permutations(range(3)))
    X = 1 + c * variance
    return (math.log(X) + c * q0 / X) / 2 / -(np.log(Z) @ weights @ weights @ weights)


def test_three_units_against_a_plain_product_rule():
    found = capacity(3, tol=1e-8)
    q0, c = found["q0"], found["parisi"][0]
    least = load_of_three_units(q0, c, 90)
    assert found["alpha"] == pytest.approx(least, rel=2e-9)
    assert abs(capacity(3)["alpha"] - least) <= capacity(3)["uncertainty"]["alpha"] <= 1e-6 * least
    around = [
        (q0 + 2e-3 * i, c * (1 + 1e-2 * j)) for i, j in itertools.product((-1, 0, 1), repeat=2) if i or j
    ]
    assert min(load_of_three_units(*each, 50) for each in around) > least


def test_the_fields():
    found = capacity(3)
    assert (found["q1"], found["m"], found["branch"]) == (1.0, 0.0, "broken")
    assert found["overlaps"] == (found["q0"], 1.0)
    assert found["parisi"] == (pytest.approx(21.227, abs=0.01), math.inf)
    assert set(found["uncertainty"]) == {"alpha", "q0", "overlaps", "parisi"}
    assert 0 <= found["residual"] < 1e-3


def assert_within_uncertainty(found, better):
    for name in ("alpha", "q0"):
        assert abs(found[name] - better[name]) <= found["uncertainty"][name]
    assert abs(found["parisi"][0] - better["parisi"][0]) <= found["uncertainty"]["parisi"]


@pytest.mark.parametrize(
    ("K", "decoder", "tight"),
    [
        (2, "and", 1e-9),
        (2, "parity", 1e-11),
        (3, "committee", 1e-8),
        (4, "committee", 3e-6),
        slow(3, "and", 1e-8),
        slow(5, "and", 1e-7),
        slow(5, threshold(5, 4), 3e-6),
        slow(7, threshold(7, 2), 1e-5),
        slow(9, "committee", 1e-5),
        slow(17, threshold(17, 12), 6e-4),
    ],
)
@pytest.mark.parametrize("tol", [None, 0.1])
def test_the_uncertainty_holds(K, decoder, tight, tol):
    assert_within_uncertainty(capacity(K, decoder, tol), capacity(K, decoder, tight))


def solved(method, K, tol):
    return least_load(method, selection.committee_start(math.log(K)), tol)


@pytest.mark.parametrize(
    ("K", "first", "second"),
    [
        (9, methods.product_rule, methods.sampled),
        slow(8, methods.product_rule, methods.sampled),
        slow(64, methods.sampled, methods.saddle_point),
        slow(65, methods.sampled, methods.saddle_point),
        (10**9, methods.saddle_point, lambda K, needed: methods.many_units(math.log(K))),
        (10**9 + 1, methods.saddle_point, lambda K, needed: methods.many_units(math.log(K))),
    ],
)
def test_methods_agree_where_they_hand_over(K, first, second):
    needed = sorted({K // 2 + 1, (K + 1) // 2})
    one, other = (solved(method(K, needed), K, 2e-3) for method in (first, second))
    errors = [each.uncertainty["alpha"] / each.fields["alpha"] for each in (one, other)]
    assert abs(math.log(one.fields["alpha"] / other.fields["alpha"])) <= max(errors) <= 2e-3
    assert np.all(abs(one.point - other.point) <= one.model.point_error + other.model.point_error)


@pytest.mark.parametrize(("K", "other"), [(3, methods.product_rule), slow(9, methods.sampled)])
def test_an_uneven_threshold_by_two_methods(K, other):
    needed = K if K == 3 else K - 2
    found = capacity(K, threshold(K, needed))
    value, *changes = other(K, [K + 1 - needed, needed]).log_load(4, place(found))(place(found))
    assert abs(value - math.log(found["alpha"])) <= math.hypot(*changes) < 2e-3


@pytest.mark.parametrize(
    ("K", "decoder"),
    [
        *((K, "committee") for K in (2, 3, 4, 1001, 10**6 + 1, 10**100 + 1)),
        *((K, "parity") for K in (2, 3, 10, 10**100)),
        slow(5, threshold(5, 4)),
        slow(3, "and"),
        slow(9, "committee"),
        slow(21, "committee"),
    ],
)
def test_it_is_below_the_count_and_the_symmetric_capacity(K, decoder):
    count = solve.capacity(K=K, decoder=decoder, criterion="count", tol=1e-3)
    found = capacity(K, decoder)
    assert found["alpha"] <= count.alpha + count.uncertainty["alpha"]
    assert found["alpha"] + found["uncertainty"]["alpha"] < symmetric(K, decoder)


def scan(method, logits, log_cs):
    points = (np.array(point) for point in itertools.product(logits, log_cs))
    return min(method.log_load(1, point)(point)[0] for point in points)


@pytest.mark.parametrize(
    ("K", "needed"),
    [(3, 2), slow(4, 3), slow(5, 4), slow(6, 5), slow(1001, 501), slow(10**20 + 1, 5 * 10**19 + 1)],
)
def test_no_other_trial_gives_less(K, needed):
    found = capacity(K, "committee" if needed == K // 2 + 1 else threshold(K, needed))
    both = sorted({needed, K + 1 - needed})
    method = (
        methods.product_rule(K, both)
        if K < 10
        else (methods.saddle_point(K, both) if K < 10**9 else methods.many_units(math.log(K)))
    )
    logit, log_c = place(found)
    assert scan(method, logit + np.arange(-3.5, 2), log_c + np.arange(-1.5, 5)) > math.log(found["alpha"])


@pytest.mark.parametrize("K", [3, 4, slow(6), slow(9), slow(10), slow(13)])
def test_parity_has_its_least_capacity_without_overlap(K):
    found = capacity(K, "parity")
    assert found["q0"] == 0
    least, log_c = math.log(found["alpha"]), math.log(found["parisi"][0])
    method = methods.parity_product_rule(K)
    assert scan(method, np.arange(-2, 3, 0.5), log_c + np.arange(-2, 2.1, 0.5)) > least
    assert scan(method, [-30.0], [log_c]) == pytest.approx(least, abs=1e-8)


def test_parity_of_two_units_leaves_the_stationary_point_without_overlap():
    without = least_load(methods.parity_without_overlap(2), np.array([3.0]), 1e-6)
    assert without.fields["alpha"] == pytest.approx(4.0643, abs=1e-4)
    assert capacity(2, "parity")["q0"] > 0.4


def test_the_gain_of_and_stays_within_the_bound_that_larger_K_rely_on():
    found = {K: capacity(K, "and") for K in range(4, selection.RESOLVED_AND + 1)}
    factors = [each["parisi"][0] * (1 - each["q0"]) for each in found.values()]
    assert factors == sorted(factors, reverse=True)
    assert factors[0] < 1
    assert 1 - found[selection.RESOLVED_AND]["q0"] < 1e-3
    for (K, each), factor in zip(found.items(), factors, strict=True):
        alpha = symmetric(K, "and")
        assert 0 < 1 - each["alpha"] / alpha < factor * (1 - alpha * K / 4)


@pytest.mark.parametrize("K", [8, 9, 10, 25])
def test_and_of_more_units_is_the_symmetric_capacity_with_a_bound(K):
    found = capacity(K, "and")
    assert found["alpha"] == symmetric(K, "and")
    assert 0 < found["uncertainty"]["alpha"] < 1e-4 * found["alpha"]
    assert "symmetric values" in found["notes"][0]


@pytest.mark.parametrize(("K", "decoder"), [(1, "committee"), (1, "parity"), (60, "and"), (10**100, "and")])
def test_where_breaking_gains_nothing(K, decoder):
    assert capacity(K, decoder) is None


def test_negating_the_output_or_the_votes_changes_nothing():
    assert len({capacity(5, each)["alpha"] for each in ("000011", "111100", "110000", "001111")}) == 1
    assert capacity(3, "0111") == capacity(3, "and")


def test_a_decoder_that_is_not_monotone_is_refused():
    with pytest.raises(InvalidInput, match=r"'0110'.*covers 'committee', 'parity', 'and'"):
        capacity(3, "0110")


def test_a_missed_accuracy_is_noted():
    (note,) = capacity(101, tol=1e-6)["notes"]
    assert "1e-06 was not reached for alpha" in note


def test_sampled_fields_give_the_same_result_every_time():
    assert capacity.__wrapped__(21, tol=0.1) == capacity.__wrapped__(21, tol=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(("K", "needed"), [(10, 6), (10, 9), (27, 20), (45, 44), (128, 127), (128, 110)])
def test_every_threshold_reaches_its_accuracy(K, needed):
    found = capacity(K, threshold(K, needed))
    assert found["notes"] == ()
    assert found["alpha"] < symmetric(K, threshold(K, needed))


@pytest.mark.slow
def test_solving_imports_no_sympy():
    code = (
        "import sys; from replicalc.model.decoders import parse_decoder; from replicalc.solve.broken import one_step;"
        "one_step.capacity(parse_decoder('committee', 3), None); sys.exit('sympy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
