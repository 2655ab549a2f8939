import itertools

import numpy as np
import pytest

from replicalc.simulate import chains
from replicalc.simulate.billiard import Billiard
from replicalc.simulate.machine import Machine, normalised

COMMITTEE = (False, False, True, True)


def votes_of(patterns, weights):
    return np.einsum("kpi,...ki->...kp", patterns, weights) > 0


def test_a_flight_follows_the_great_circle_and_reflects():
    quadrant = Billiard(np.tile(np.eye(2), (50, 1, 1)), tabulate=True)
    start = np.tile([np.cos(0.2), np.sin(0.2)], (50, 1))
    for side, angles in [(1.0, {0.9, 0.5}), (0.0, {0.9, -0.5})]:
        end = quadrant.fly(start, np.full((50, 2), side), 0.7, np.random.default_rng(0))
        assert set(np.arctan2(end[:, 1], end[:, 0]).round(12)) == angles


def test_tabulated_overlaps_change_no_flight():
    rng = np.random.default_rng(0)
    patterns, weights = rng.standard_normal((5, 30, 6)), normalised(rng.standard_normal((5, 6)))
    ends = []
    for tabulate in (True, False):
        billiard = Billiard(patterns, tabulate=tabulate)
        ends.append(billiard.fly(weights, np.sign(billiard.fields(weights)), 1.0, np.random.default_rng(1)))
    np.testing.assert_allclose(*ends, atol=1e-9)


@pytest.mark.parametrize("inputs", ["gaussian", "binary"])
@pytest.mark.parametrize(("confined", "P"), [(False, 7), (True, 3)])
def test_the_chain_samples_what_rejection_sampling_does(inputs, confined, P):
    machine, rng = Machine(COMMITTEE, 3, P, inputs), np.random.default_rng(5)
    patterns = machine.draw_inputs(rng, P)
    candidates = normalised(rng.standard_normal((300_000, 3, 3)))

    def constrained(weights):
        votes = votes_of(patterns, weights)
        return votes.reshape(len(weights), -1) if confined else machine.decode(votes.sum(axis=1))

    exact = candidates[(constrained(candidates) == constrained(candidates[:1])).all(axis=1)]
    copies = 1000
    chain = chains.students(
        machine,
        np.tile(patterns, (copies, 1, 1, 1)),
        np.tile(exact[0], (copies, 1, 1)),
        rng,
        confined=confined,
    )
    sampled = next(itertools.islice(chain, 150, None))
    assert len(exact) > 300
    assert (constrained(sampled) == constrained(exact[:1])).all()
    for power in (1, 2):
        ours, theirs = sampled**power, exact**power
        stderr = np.sqrt(ours.var(axis=0) / len(ours) + theirs.var(axis=0) / len(theirs))
        assert (np.abs(ours.mean(axis=0) - theirs.mean(axis=0)) < 4 * stderr).all()


def test_repeated_binary_patterns_let_no_student_through_a_wall():
    machine, rng = Machine(COMMITTEE, 4, 60, "binary"), np.random.default_rng(0)
    patterns, teacher = machine.draw_inputs(rng, 60), normalised(rng.standard_normal((1, 3, 4)))
    states = np.array(
        list(itertools.islice(chains.students(machine, patterns[None], teacher, rng, confined=True), 200))
    )
    assert (votes_of(patterns, states) == votes_of(patterns, teacher)).all()
