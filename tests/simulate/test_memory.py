"""A job that passes the cost check fits in 1 GB."""

import os
import subprocess
import sys

import numpy as np
import pytest

from replicalc.model.decoders import parse_decoder
from replicalc.simulate import cells, chains, representations
from replicalc.simulate.machine import Machine


def test_many_units_are_combined_in_blocks(monkeypatch):
    extend, sizes = representations._extend, []
    monkeypatch.setattr(representations, "_BLOCK", 2**12)
    monkeypatch.setattr(
        representations, "_extend", lambda alive, *rest: sizes.append(alive.size) or extend(alive, *rest)
    )
    machine = Machine(parse_decoder("committee", 9).outputs(), 2, 2, "gaussian")
    assert representations.count_instances(machine, 1, np.random.default_rng(0)) == [4**9 // 4]
    assert max(sizes) <= 2**12


def test_cells_are_the_same_when_merged_in_pieces(monkeypatch):
    patterns = np.random.default_rng(0).choice([-1.0, 1.0], (14, 5))
    whole = cells.cells(patterns)
    monkeypatch.setattr(cells, "_BLOCK", 64)
    assert np.array_equal(cells.cells(patterns), whole)


def test_a_repeated_pattern_among_independent_ones_costs_one_recursion(monkeypatch):
    recurse, calls = cells._cells, []
    monkeypatch.setattr(
        cells, "_cells", lambda *args, **options: calls.append(1) or recurse(*args, **options)
    )
    patterns = np.random.default_rng(0).choice([-1.0, 1.0], (12, 30))
    patterns[0] = patterns[1]
    assert cells.cells(patterns).tolist() == [cell for cell in range(2**12) if cell % 4 in (0, 3)]
    assert len(calls) == 2


def test_long_weight_vectors_move_in_small_batches():
    assert chains.batch_size(Machine((False, True), chains.MAX_WEIGHTS, 1, "gaussian")) == 1


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="ulimit -v caps memory on Linux only")
@pytest.mark.parametrize(
    "job",
    [
        "count --K 14 --N 28 --alpha 1/14 --instances 2",  # many units
        "count --K 1 --N 100000 --alpha 24/100000 --instances 2",  # the most cells, from many inputs
        "overlaps --K 1 --N 500000 --alpha 2e-6 --sweeps 32 --instances 4",  # the longest snapshots
    ],
)
def test_the_largest_jobs_run_under_a_cap(job):
    done = subprocess.run(
        [
            "sh",
            "-c",
            'ulimit -v 1000000 && exec "$@"',
            "sh",
            sys.executable,
            "-m",
            "replicalc",
            "simulate",
            *job.split(),
        ],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # each thread reserves addresses that it does not use
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
