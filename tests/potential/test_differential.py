"""Random expressions against mpmath: each value and derivative is right within its bound, or refused with a reason."""

import joblib
import pytest

from random_expressions import counts, judged


def assert_right_or_refused(outcomes):
    assert [each for each in outcomes if "WRONG" in each.verdicts] == []
    for tally in counts(outcomes):
        right = tally["right"] + tally["right, with a wide bound"]
        assert right > len(outcomes) / 2
        assert tally["refused"] < 0.02 * (right + tally["refused"])


def test_a_quick_sample():
    assert_right_or_refused([judged(seed) for seed in range(1, 75)])


@pytest.mark.slow
def test_ten_thousand(capsys):
    outcomes = joblib.Parallel(-1)(map(joblib.delayed(judged), range(10_000)))
    with capsys.disabled():
        print("\nvalues: {}\nderivatives: {}".format(*map(dict, counts(outcomes))))
    assert_right_or_refused(outcomes)
