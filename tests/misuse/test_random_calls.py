"""Random calls across many decades return sane fields within their uncertainty, or raise one of our errors.

The slow study makes REPLICALC_RANDOM_CALLS calls, 1,000 by default.
"""

import os

import pytest

import random_calls

STUDY = int(os.environ.get("REPLICALC_RANDOM_CALLS", "1000"))
QUICK = range(5250, 5400)  # a stretch that reaches every solver, and has no call that takes seconds


def check(numbers):
    records = [random_calls.run(number) for number in numbers]
    assert [record for record in records if record["outcome"] == "fault"] == []
    # Refusing everything would pass the first check.
    promised = [record for record in records if record["promised"]]
    missed = [record for record in promised if record["outcome"] in ("NotConverged", "inaccurate")]
    assert len(missed) <= 0.02 * len(promised), missed
    return records


def test_a_quick_sample():
    records = check(QUICK)
    assert {record["function"] for record in records} == set(random_calls.SHARES)
    assert sum(record.get("compared", False) for record in records) > 10


@pytest.mark.slow
@pytest.mark.parametrize("start", range(0, STUDY, 500))
def test_the_study(start):
    check(range(start, min(start + 500, STUDY)))
