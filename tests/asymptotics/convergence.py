"""How a law is compared with solved saddle points."""

import itertools

import numpy as np
import pytest
from scipy.optimize import brentq

HUGE_K = 10**100 + 1


def fitted_exponent(variable, values):
    return np.polyfit(np.log(np.array(variable, dtype=float)), np.log(np.abs(values)), 1)[0]


def assert_falls(errors):
    sizes = np.abs(errors)
    assert all(later < earlier for earlier, later in itertools.pairwise(sizes)), errors


def assert_ratio_tends_to_one(solved, law, within):
    errors = np.array(solved) / np.array(law) - 1
    assert_falls(errors)
    assert abs(errors[-1]) < within


def assert_each_term_helps(exact, partial_sums, within):
    """Each term shrinks the error, and is itself the error of the sum before it."""
    errors = exact - np.array(partial_sums)
    assert_falls(errors)
    assert errors[:-1] / np.diff(partial_sums) == pytest.approx(1, abs=within)


def root_near(function, guess):
    """The root of a function of a positive number, within a factor of 20 of the guess."""
    return guess * np.exp(brentq(lambda step: function(guess * np.exp(step)), -3, 3, xtol=1e-15))
