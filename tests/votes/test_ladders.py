"""The sums over short rules, their ladders, and the hand-overs between methods."""

import math
import tracemalloc
from itertools import islice, pairwise

import numpy as np
import pytest
from scipy.special import ndtr, ndtri
from scipy.stats import qmc

from replicalc.averages.votes import coarse_trace, ladder
from replicalc.averages.votes.methods.condensation import Condensation
from replicalc.averages.votes.methods.edgeworth import MAX_TERMS, Edgeworth
from replicalc.averages.votes.methods.multisets import Multisets
from replicalc.averages.votes.methods.products import StoredParity, TaughtAnd, TaughtParity
from replicalc.averages.votes.methods.tensor_grid import TensorGrid
from replicalc.averages.votes.methods.undecided import FewUndecided
from replicalc.averages.votes.rules.gauss import OneSided, Symmetric
from replicalc.averages.votes.scenarios import TeacherLabels
from replicalc.averages.work import OutOfWork
from replicalc.errors import NotConverged
from replicalc.model.decoders import parse_decoder
from vote_laws import SCENARIOS, headline, one_unit, unit_law

STORAGE, TEACHER, NOISY = SCENARIOS


def committee(K):
    return parse_decoder("committee", K)


def rungs(decoder, scenario, law, count):
    return list(islice(ladder(decoder, scenario, law), count))


def sharpest(method, K, scenario, law, size, depth=19.0):
    return method(committee(K), scenario, OneSided(4.0), size, depth).strided(law)


@pytest.mark.parametrize("name", ["00011", "01101", "11000"])
@pytest.mark.parametrize(
    ("scenario", "one_minus_q"), [(STORAGE, 0.35), (TEACHER, 0.3), (TEACHER, 1e-3), (NOISY, 1e-3)]
)
def test_short_sums_reach_the_tensor_grid(name, scenario, one_minus_q):
    (law, factor), decoder = unit_law(one_minus_q, step=0.12), parse_decoder(name, 4)
    trace, grid, moments = (
        rungs(decoder, scenario, law, 3)[-1],
        TensorGrid(decoder, scenario),
        4 if scenario is STORAGE else 2,
    )
    found, expected = trace.averages(law, moments), grid.averages(law, moments)
    assert found.log_chance == pytest.approx(expected.log_chance, rel=1e-6)
    assert np.abs(law.weights * (found.shift - expected.shift)).sum() < 1e-6
    if scenario is STORAGE:
        assert trace.pair_covariance(law, factor) == pytest.approx(
            grid.pair_covariance(law, factor), rel=1e-4
        )
    else:
        assert trace.errors(law)[0] == pytest.approx(grid.errors(law)[0], rel=1e-7)


@pytest.mark.parametrize(
    ("scenario", "name", "series"),  # multisets cannot store with AND, whose cavity field is infinite
    [
        (STORAGE, "parity", StoredParity),
        (TEACHER, "parity", TaughtParity),
        (TEACHER, "and", TaughtAnd),
        (NOISY, "parity", TaughtParity),
        (NOISY, "and", TaughtAnd),
    ],
)
def test_multisets_agree_with_the_series(scenario, name, series):
    law, factor = unit_law(0.4)
    decoder = parse_decoder(name, 6)
    listed = Multisets(decoder, scenario, Symmetric(4), 16, 25.0)
    assert headline(listed, law, factor) == pytest.approx(
        headline(series(6.0, scenario), law, factor), rel=1e-6
    )


@pytest.mark.parametrize(
    ("K", "scenario", "one_minus_q"),
    [
        (5, STORAGE, 0.15),
        (8, STORAGE, 0.3),
        (21, STORAGE, 0.15),
        (40, STORAGE, 0.2),
        (9, TEACHER, 0.05),
        (20, TEACHER, 1e-3),
        (10**6 + 1, TEACHER, 1e-12),
    ],
)
def test_twice_the_last_change_bounds_the_error(K, scenario, one_minus_q):
    law, factor = unit_law(one_minus_q, step=0.04)
    first, second, best = (headline(trace, law, factor) for trace in rungs(committee(K), scenario, law, 3))
    assert np.all(np.abs(second - best) < np.abs(second - first) / 2)
    assert np.abs(second / best - 1).max() < 1e-4


@pytest.mark.parametrize(("K", "one_minus_q"), [(40, 0.3), (41, 0.3), (440, 0.03)])
def test_storage_hands_over_to_edgeworth(K, one_minus_q):
    law, factor = unit_law(one_minus_q)
    listed, expanded = (
        sharpest(Multisets, K, STORAGE, law, 5 if K < 100 else 4),
        Edgeworth(K, STORAGE, MAX_TERMS),
    )
    assert next(ladder(committee(K), STORAGE, law)).method == "Edgeworth"
    assert headline(listed, law, factor) == pytest.approx(headline(expanded, law, factor), rel=1e-5)
    assert listed.pair_covariance(law, factor) == pytest.approx(
        expanded.pair_covariance(law, factor), rel=1e-3
    )


@pytest.mark.parametrize(
    ("K", "one_minus_q"), [(100, 0.025), (101, 0.025), (10**12, 2.6e-22), (10**100 + 1, 2.6e-198)]
)
@pytest.mark.parametrize("scenario", [TEACHER, TeacherLabels(1e-3)], ids=str)
def test_the_teacher_hands_over_to_edgeworth(K, one_minus_q, scenario):
    law, factor = unit_law(one_minus_q, step=0.2)
    listed, expanded = sharpest(FewUndecided, K, scenario, law, 5, 15.0), Edgeworth(K, scenario, MAX_TERMS)
    assert next(ladder(committee(K), scenario, law)).method == "Edgeworth"
    assert headline(listed, law, factor) == pytest.approx(headline(expanded, law, factor), rel=2e-4, abs=0)
    assert listed.errors(law) == pytest.approx(expanded.errors(law), rel=4e-4, abs=0)


@pytest.mark.parametrize("K", [12, 13])
def test_multisets_hand_over_to_few_undecided_units(K):
    law, factor = unit_law(0.012)
    gauss, lobatto = (sharpest(method, K, TEACHER, law, 7) for method in (Multisets, FewUndecided))
    assert headline(gauss, law, factor) == pytest.approx(headline(lobatto, law, factor), rel=1e-5)
    assert gauss.errors(law) == pytest.approx(lobatto.errors(law), rel=1e-4)


@pytest.mark.parametrize("K", [6, 101, 10**30 + 1])
def test_one_undecided_unit_matters_when_the_others_tie(K):
    law, factor = unit_law(1e-16 / K**2, step=0.15)
    tie = math.comb(K - 1, K // 2) / 2 ** (K - 1) if K < 1000 else math.sqrt(2 / (math.pi * K))
    one = one_unit(law, factor)
    found = headline(rungs(committee(K), TEACHER, law, 3)[-1], law, factor)
    assert found == pytest.approx(K * tie * one, rel=1e-5, abs=0)


@pytest.mark.parametrize(
    ("K", "scenario", "one_minus_q"),
    [
        (9, STORAGE, 0.25),
        (10, STORAGE, 0.2),
        (51, STORAGE, 0.15),
        (10, TEACHER, 0.1),
        (10001, TEACHER, 1e-7),
        (10, NOISY, 0.1),
        (10001, TeacherLabels(0.49), 1e-7),
    ],
)
def test_condensing_changes_no_average(K, scenario, one_minus_q, monkeypatch):
    law, factor = unit_law(one_minus_q)
    trace = rungs(committee(K), scenario, law, 2)[-1]

    def averages():
        pair = trace.pair_covariance(law, factor) if scenario is STORAGE else 0.0
        return headline(trace, law, factor), pair

    condensed = averages()
    monkeypatch.setattr(Condensation, "pays", lambda *_: False)
    direct = averages()
    assert 0 < np.abs(condensed[0] / direct[0] - 1).max() < 3e-8
    assert condensed[1] == pytest.approx(direct[1], rel=1e-5)


def test_batches_change_no_average(monkeypatch):
    law, factor = unit_law(0.3)
    trace = Multisets(parse_decoder("00110111", 7), STORAGE, Symmetric(4), 12, 20.0)
    whole = headline(trace, law, factor)
    monkeypatch.setattr("replicalc.averages.votes.rules.tallies._BLOCK", 100)
    monkeypatch.setattr("replicalc.averages.votes.methods.multisets._LONGEST_BATCH", 500)
    assert headline(trace, law, factor) == pytest.approx(whole, rel=1e-10)


def test_strides_cost_no_accuracy():
    law, factor = unit_law(0.2)
    full = Multisets(committee(300), STORAGE, OneSided(3.0), 3, 20.0)
    strided = full.strided(law)
    assert strided.work(law) < full.work(law) / 3
    assert headline(strided, law, factor) == pytest.approx(headline(full, law, factor), rel=1e-6)


@pytest.mark.parametrize(
    ("name", "K", "one_minus_q"),
    [
        ("committee", 3, 0.3),
        ("committee", 4, 0.9),
        ("committee", 5, 0.02),
        ("committee", 8, 0.2),
        ("0110100", 6, 0.3),
    ],
)
def test_the_bayes_error_against_sampling(name, K, one_minus_q):
    decoder, (law, _) = parse_decoder(name, K), unit_law(one_minus_q)
    fields = ndtri(qmc.Sobol(K, seed=0).random(2**18) + 2.0**-31)
    chances = np.array(decoder.outputs(), dtype=float)[:, None]
    for p in ndtr(fields.T * math.sqrt(1 / one_minus_q - 1)):
        chances = (1 - p) * chances[:-1] + p * chances[1:]
    sampled = np.minimum(chances, 1 - chances).mean()
    assert next(ladder(decoder, TEACHER, law)).errors(law)[1] == pytest.approx(sampled, rel=1e-3)


def test_a_rung_is_smooth_in_the_law():
    """Newton's method differentiates it, although multisets enter and leave the sum."""
    trace = next(ladder(committee(15), STORAGE, unit_law(0.3)[0]))
    values = [
        trace.averages(unit_law(one_minus_q)[0]).log_chance for one_minus_q in 0.3 + 1e-6 * np.arange(12)
    ]
    slopes = np.diff(values)
    assert all(abs(after / before - 1) < 1e-3 for before, after in pairwise(slopes))


@pytest.mark.parametrize("scenario", SCENARIOS, ids=str)
@pytest.mark.parametrize("K", [4, 9, 13, 30, 64, 1000])
@pytest.mark.parametrize("one_minus_q", [0.9, 0.2])
def test_the_coarse_trace_is_within_one_percent(scenario, K, one_minus_q):
    law, factor = unit_law(one_minus_q)
    expected = headline(rungs(committee(K), scenario, law, 2)[-1], law, factor)
    assert headline(coarse_trace(committee(K), scenario), law, factor) == pytest.approx(expected, rel=1e-2)


DECODERS = [committee(K) for K in (2, 3, 4, 13, 64, 201, 10**100 + 1)]
DECODERS += [parse_decoder(name, K) for name in ("parity", "and") for K in (4, 10**100)]
DECODERS += [parse_decoder(name, len(name) - 1) for name in ("01101", "0" * 127 + "11", "0011" * 16 + "0")]


@pytest.mark.parametrize("scenario", SCENARIOS, ids=str)
@pytest.mark.parametrize("decoder", DECODERS, ids=lambda decoder: f"{decoder.name[:9]}-{decoder.K:.3g}")
def test_the_coarse_trace_takes_any_law(scenario, decoder):
    for one_minus_q in (1.0, 1 - 1e-12, 0.5, 0.02, 1e-4, 1e-9):
        law, factor = unit_law(one_minus_q, step=0.45)
        log_chance, response = headline(coarse_trace(decoder, scenario), law, factor)
        assert -math.inf < log_chance <= 0
        assert -1e-15 < response < math.inf


@pytest.mark.parametrize(("K", "one_minus_q"), [(4, 0.011), (51, 0.01), (64, 1e-6)])
def test_fields_beyond_the_reach_of_the_rule_are_refused(K, one_minus_q):
    """At K = 4 the rungs would seem to settle on 1 - q = 0.011, where the true saddle point has 0.005."""
    law, _ = unit_law(one_minus_q, step=0.3)
    with pytest.raises(NotConverged, match="Gardner capacity"):
        next(ladder(committee(K), STORAGE, law)).averages(law)


def test_a_diverging_expansion_is_not_offered():
    assert not list(ladder(committee(10**6), STORAGE, unit_law(1e-7)[0]))


def test_the_ladder_ends_at_its_cost_cap():
    law, _ = unit_law(0.15)
    assert 3 <= len(list(ladder(committee(25), STORAGE, law))) < 6


def test_a_rung_too_long_for_the_memory_is_neither_offered_nor_listed():
    law, _ = unit_law(0.004)
    tracemalloc.start()
    try:
        offered = list(ladder(committee(10), TEACHER, law))
        for method, scenario in ((FewUndecided, TEACHER), (Multisets, STORAGE)):
            with pytest.raises(OutOfWork, match="memory"):
                method(committee(10), scenario, OneSided(7.0), 40, 40.0).averages(law)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 2 <= len(offered) < 6
    assert peak < 350e6
