import itertools
import math

import numpy as np
import pytest
from scipy.optimize import linprog

from replicalc.model.decoders import parse_decoder
from replicalc.simulate import representations
from replicalc.simulate.cells import cells
from replicalc.simulate.machine import Machine


def cells_by_linear_programming(patterns):
    found = []
    for cell in range(2 ** len(patterns)):
        signs = np.array([1 if cell >> p & 1 else -1 for p in range(len(patterns))])
        program = linprog(
            np.zeros(patterns.shape[1]), -signs[:, None] * patterns, -np.ones(len(signs)), bounds=(None, None)
        )
        found += [cell] * (program.status == 0)
    return found


@pytest.mark.parametrize(
    ("P", "n"), [(1, 1), (5, 1), (3, 3), (4, 9), (64, 2), (40, 3), (24, 4), (20, 5), (12, 10)]
)
def test_gaussian_patterns_have_covers_count(P, n):
    patterns = np.random.default_rng(P).standard_normal((P, n))
    assert len(cells(patterns)) == 2 * sum(math.comb(P - 1, k) for k in range(n))


@pytest.mark.parametrize(
    ("inputs", "P", "n"), [("gaussian", 6, 3), *(("binary", 7, n) for n in (1, 2, 3, 4, 5, 8))]
)
def test_cells_are_the_sign_vectors_that_have_weights(inputs, P, n):
    (patterns,) = Machine((False, True), n, P, inputs).draw_inputs(np.random.default_rng(n), P)
    assert cells(patterns).tolist() == cells_by_linear_programming(patterns)


@pytest.mark.parametrize(("n", "functions"), [(2, 4), (3, 14), (4, 104), (5, 1882)])
def test_the_whole_hypercube_gives_the_known_numbers_of_threshold_functions(n, functions):
    assert len(cells(np.array(list(itertools.product([-1.0, 1.0], repeat=n))))) == functions


@pytest.mark.parametrize("inputs", ["gaussian", "binary"])
@pytest.mark.parametrize(
    ("decoder", "K", "n"),
    [("committee", 1, 4), ("committee", 3, 3), ("parity", 2, 3), ("and", 3, 2), ("01001", 4, 2)],
)
def test_the_total_equals_brute_force_for_every_set_of_outputs(inputs, decoder, K, n, monkeypatch):
    monkeypatch.setattr(representations, "_BLOCK", 50)
    P = 5
    machine = Machine(parse_decoder(decoder, K).outputs(), n, P, inputs)
    units = [cells(patterns) for patterns in machine.draw_inputs(np.random.default_rng(K), P)]
    choices = np.array(list(itertools.product(*units)), dtype=np.int64)
    outputs = np.array(machine.outputs)[(choices[:, :, None] >> np.arange(P) & 1).sum(axis=1)]
    for targets in map(np.array, itertools.product([False, True], repeat=P)):
        expected = (outputs == targets).all(axis=1).sum()
        assert representations.count_representations(machine, units, targets) == expected
