"""The minimisers that scikit-learn finds on random data."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from replicalc import theory

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "learners.py"))


@pytest.mark.parametrize("name", EXAMPLE["LEARNERS"])
def test_a_real_learner_follows_the_curve(name):
    machine, rng = theory(**EXAMPLE["LEARNERS"][name][0]), np.random.default_rng(1)
    for alpha in (0.5, 2):
        point, samples = machine.solve(alpha=alpha), EXAMPLE["measured"](name, alpha, rng, samples=30)
        errors = samples.std(axis=1, ddof=1) / np.sqrt(30)
        assert (errors < 0.08 * samples.mean(axis=1)).all()
        assert (abs(samples.mean(axis=1) - [point["R"], point["q"], point["mse"]]) < 3.5 * errors).all()
