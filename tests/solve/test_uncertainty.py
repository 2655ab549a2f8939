"""The uncertainty of a result bounds its error: against finer rules, and against mpmath."""

import mpmath
import numpy as np
import pytest

from replicalc import solve
from replicalc.committee.storage import Spectrum
from replicalc.committee.teacher import Teacher
from replicalc.model.decoders import parse_decoder
from replicalc.solve.accuracy import Targets, default_tolerance, scale
from replicalc.solve.votes.saddle import find_saddle
from replicalc.solve.votes.warm_start import Paths
from replicalc_generated.mp import large_k


def assert_bounded(function, finer_tol, **arguments):
    assert_within(*(getattr(solve, function)(**arguments, tol=tol) for tol in (None, finer_tol)))


def assert_within(result, finer):
    assert not any("not reached" in note for note in result.notes)
    for field, bound in result.uncertainty.items():
        assert abs(getattr(result, field) - getattr(finer, field)) <= bound + finer.uncertainty[field], field


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        ("dominant", {"K": 3, "alpha": 2.3}),
        ("count", {"K": 3, "alpha": 2.9}),
        ("count", {"K": 4, "alpha": 2.0}),
        ("spectrum", {"K": 2, "alpha": 1.2, "r": 0.1}),
        ("dominant", {"K": 1000, "alpha": 5.0}),
        ("stability", {"K": 3, "alpha": 1.5, "r": 0.5}),
        ("capacity", {"K": 10**6, "criterion": "dominant"}),
    ],
    ids=str,
)
def test_against_a_finer_rule(function, arguments):
    assert_bounded(function, default_tolerance(arguments["K"]) / 300, **arguments)


@pytest.mark.slow
@pytest.mark.parametrize("K", [2, 3, 4, 5, 8, 15, 16, 31, 100, 301, 1000, 10**4 + 1, 10**5 + 1, 10**100])
@pytest.mark.parametrize("fraction", [0.01, 0.3, 0.7, 1.0])
def test_default_accuracy_holds_up_to_the_capacity(K, fraction):
    capacity = solve.capacity(K=K, criterion="count", tol=1e-2).alpha
    # Two units reach alpha_R only within 0.2% of the Gardner capacity, where the target is missed.
    alpha = fraction * capacity * (0.9 if K == 2 else 1.02)
    for function in ("dominant", "count"):
        assert_bounded(function, default_tolerance(K) / 30, K=K, alpha=alpha)


@pytest.mark.parametrize(("K", "alpha"), [(9, 12.0), (15, 232.38)])
def test_the_teachers_entropy_meets_the_target_although_it_is_a_difference(K, alpha):
    s = solve.teacher(K=K, alpha=alpha)
    assert s.entropy < s.bayes_entropy / 2
    assert s.uncertainty["entropy"] <= default_tolerance(K) * scale("entropy", s.entropy)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        ("capacity", {"K": 2, "criterion": "dominant"}),
        ("capacity", {"K": 3, "criterion": "dominant", "decoder": "and"}),
        ("count", {"K": 2, "alpha": 1.83}),
        ("dominant", {"K": 12, "alpha": 5.2}),
        ("count", {"K": 66, "alpha": 7.27}),
    ],
    ids=str,
)
def test_the_target_is_met_where_the_rules_converge_slowest(function, arguments):
    result, rough = (getattr(solve, function)(**arguments, tol=tol) for tol in (None, 1e-3))
    assert_within(result, rough)


def test_against_mpmath_for_one_unit():
    s = solve.gardner(K=1, alpha=1.5)
    with mpmath.workdps(20):

        def load(q):
            def integrand(x):
                u = x * mpmath.sqrt(q / (1 - q))
                return mpmath.npdf(x) * (mpmath.npdf(u) / mpmath.ncdf(-u)) ** 2

            return q / (1 - q) / mpmath.quad(integrand, [-10, -2, 0, 2, 11])

        assert load(s.q - s.uncertainty["q"]) < 1.5 < load(s.q + s.uncertainty["q"])


def test_against_mpmath_at_large_K():
    s = solve.gardner(K=10**100, alpha=30.0)
    with mpmath.workdps(20):
        error = s.uncertainty["one_minus_q"]
        assert (
            large_k.gardner_saddle(s.one_minus_q - error, 30)
            < 0
            < large_k.gardner_saddle(s.one_minus_q + error, 30)
        )
        exact = large_k.gardner_free_energy(s.one_minus_q, 30)
        assert abs(exact - s.gardner_entropy) <= s.uncertainty["gardner_entropy"]


@pytest.mark.parametrize(
    ("function", "K", "loads", "finer_tol"),
    [
        ("count", 3, (2.0, 2.5), 1e-11),
        ("teacher", 10**4, (3.0, 3.6), 1e-8),
        pytest.param("dominant", 5, (2.8, 3.5), 1e-7, marks=pytest.mark.slow),
        pytest.param("count", 40, (5.0, 6.5), 3e-6, marks=pytest.mark.slow),
    ],
)
def test_bounds_hold_where_a_sweep_carries_them_over(function, K, loads, finer_tol):
    alphas = np.linspace(*loads, 16)
    results = solve.sweep(getattr(solve, function), K=K, alpha=alphas).results
    for result in results[1::2]:
        assert_within(result, getattr(solve, function)(K=K, alpha=result.alpha, tol=finer_tol))


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    ("function", "arguments", "swept", "values"),
    [
        ("gardner", {"K": 3}, "alpha", (2.63, 2.6032258064516127)),
        ("gardner", {"K": 3}, "alpha", (2.62, 2.53)),
        ("count", {"K": 3}, "alpha", (3.155, 3.11)),
        ("spectrum", {"K": 3, "alpha": 2.5}, "r", (1.305, 1.263)),
    ],
    ids=str,
)
def test_no_bound_is_carried_across_the_switch_to_integration_by_parts(
    function, arguments, swept, values, direction
):
    table = solve.sweep(getattr(solve, function), **arguments, **{swept: values[::direction]})
    assert min(table["q"]) < 0.8 < max(table["q"])
    assert_within(
        table.results[1], getattr(solve, function)(**arguments, **{swept: values[::direction][1]}, tol=1e-11)
    )


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    ("problems", "tol"),
    [
        ([Teacher(parse_decoder("committee", 3), alpha, complete=True) for alpha in (1.14, 1.19)], 1e-8),
        ([Spectrum(parse_decoder("committee", 1001), alpha, r=0.5) for alpha in (0.0378, 0.0392)], 1e-4),
    ],
    ids=["Bayes error", "thin layer"],
)
def test_a_point_whose_averages_take_another_form_is_refined_in_full(problems, tol, direction):
    paths, targets = Paths(), Targets(tol, {"bayes_error": 1e-3})
    first, second = (find_saddle(each, targets, paths).solution for each in problems[::direction])
    assert first.coarser.model.context.form != second.coarser.model.context.form
    assert paths.of(problems[0], targets).refined[1] is second


def test_paths_are_kept_apart_by_all_but_the_load():
    paths, targets, decoder = Paths(), Targets(1e-8), parse_decoder("committee", 3)
    first, near, noisy = (
        find_saddle(Teacher(decoder, alpha, noise=noise), targets, paths).solution
        for alpha, noise in ((3.0, 0.0), (3.01, 0.0), (3.02, 1e-3))
    )
    assert near.coarser.rule is first.coarser.rule
    assert noisy.fields == find_saddle(Teacher(decoder, 3.02, noise=1e-3), targets).solution.fields
