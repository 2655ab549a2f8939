"""Overlap maps by name, with the perceptron's among them."""

import numpy as np

from replicalc.model.activations.covariance import covariance_of
from replicalc.model.activations.overlap_map import Covariance

_IDENTITY = Covariance("x", "closed form", lambda q, rest: (q, rest, np.ones_like(q), np.zeros_like(q)), 1.0)


def overlap_map(name):
    return _IDENTITY if name == "perceptron" else covariance_of(name)
