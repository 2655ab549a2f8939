import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replicalc import InvalidInput
from replicalc.cli.numbers import parse_numbers


@pytest.mark.parametrize(
    ("text", "K"),
    [
        ("3", 3),
        (" 3.0 ", 3),
        ("1e6", 10**6),
        ("1E+6+1", 10**6 + 1),
        ("10^6+1", 10**6 + 1),
        ("2*10**100 - 1", 2 * 10**100 - 1),
        ("1e100", 10**100),
        ("1_000_001", 10**6 + 1),
        ("Inf", math.inf),
    ],
)
def test_whole_numbers_are_exact(text, K):
    (value,) = parse_numbers("--K", [text], whole=True)
    assert (value, type(value)) == (K, type(K))


def test_real_numbers_and_ranges():
    assert parse_numbers("--alpha", ["1/3", ".5", "10^-3", "-2^2"]) == [1 / 3, 0.5, 1e-3, -4]
    assert parse_numbers("--alpha", ["0.1:0.5:5", "7"]) == [0.1, 0.2, 0.3, 0.4, 0.5, 7]
    assert parse_numbers("--alpha", ["100:0.01:5:log"]) == [100, 10, 1, 0.1, 0.01]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1:4:4", [1, 2, 3, 4]),
        ("1:5:5", [1, 2, 3, 4, 5]),
        ("1:81:5:log", [1, 3, 9, 27, 81]),
        ("1:10^100+1:3:log", [1, 10**50 + 1, 10**100 + 1]),
        ("10:1e100:4:log", [10, 10**34, 10**67, 10**100]),
        ("3:7:9:log", [3, 5, 7]),
    ],
)
def test_ranges_of_K_are_whole(text, values):
    assert parse_numbers("--K", [text], whole=True) == values


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("0,5", "ambiguous"),
        ("", "not a number"),
        ("nan", "not a number"),
        ("1 2", "not a number"),
        ("1.2.3", "not a number"),
        ("9**9**9", "not a number"),
        ("abs(3)", "not a number"),
        ("1e999999999", "out of range"),
        ("9^999", "out of range"),
        ("1/0", "zero"),
        ("1" * 5000, "longer"),
        ("1:2", "not a range"),
        ("1:inf:3", "not a range"),
        ("1:2:0.1", "not the step"),
        ("1:2:1e9", "100,000"),
        ("0:2:5:log", "above 0"),
    ],
    ids=lambda value: value[:12],
)
def test_refusals_say_why(text, reason):
    with pytest.raises(InvalidInput, match=reason):
        parse_numbers("--alpha", [text])


@settings(derandomize=True, database=None, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*"0129._e^*/+-: ", "inf", ":log", "99"]), max_size=8), st.booleans())
def test_any_text_gives_numbers_or_a_refusal(pieces, whole):
    try:
        values = parse_numbers("--K", ["".join(pieces)], whole=whole)
    except InvalidInput:
        return
    assert values
    assert not any(map(math.isnan, values))
