"""``derive --check`` under another SymPy: the order of terms is no difference, and all else is."""

import json

import pytest

from replicalc.codegen import output
from replicalc.codegen.modules import SYMPY_LINE, banner
from replicalc.codegen.reordering import is_reordered

OLD = """
def f(q, K, terms):
    "A function."
    t1 = np.sqrt(q)
    t2 = 2**(-K)
    def integrands(x):
        t3 = t1 * x
        return (H(t3 - q), t2 / t1)
    (mean1, mean2) = average(integrands, (t1,))
    total = mean1 - mean2
    if terms == 1:
        total = total + 1
    return total * q
"""
NEW = """
def f(q, K, terms):
    "A function."
    t1 = (1 / 2)**K
    t2 = np.sqrt(q)
    def integrands(x):
        return (H(-q + x * t2), 1 / t2 * t1)
    (mean1, mean2) = average(integrands, (t2,))
    total = -mean2 + mean1
    if terms == 1:
        total = 1 + total
    return q * total
"""


def test_code_in_another_order_is_the_same():
    assert is_reordered("a.py", OLD, NEW)
    assert is_reordered("mp/a.py", OLD, NEW.replace("(1 / 2)", "(mp.mpf(1) / 2)"))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("-q + x", "q + x"),
        ("(1 / 2)", "(1 / 3)"),
        ("(t2,)", "(t1,)"),
        ("(mean1, mean2)", "(mean2, mean1)"),
        ("-mean2 + mean1", "mean2 - mean1"),
        ("1 + total", "2 + total"),
        ("terms == 1", "terms == 2"),
        ("q, K", "K, q"),
        ("np.sqrt", "np.exp"),
        ("A function", "Another function"),
        ("q * total", "q * total\nedited = 1"),
        ("q * total", "q * ("),
    ],
)
def test_any_other_change_is_a_difference(right, wrong):
    assert not is_reordered("a.py", OLD, NEW.replace(right, wrong))


def test_the_catalogue_and_sentences_may_be_reordered_too():
    def catalogue(text, tree):
        return json.dumps({"text": f"It occurs {text} times.", "value": tree})

    old = catalogue("-1 + n/m", ["Add", 1, ["Pow", "a", "b"]])
    assert is_reordered("c.json", old, catalogue("n/m - 1", ["Add", ["Pow", "a", "b"], 1]))
    assert not is_reordered("c.json", old, catalogue("1 - n/m", ["Add", ["Pow", "a", "b"], 1]))
    assert not is_reordered("c.json", old, catalogue("n/m - 1", ["Add", ["Pow", "b", "a"], 1]))
    assert is_reordered("a.tex", "$- 1 + {n}/ {m}$ times", "${n}/ {m} - 1$ times")
    assert not is_reordered("a.tex", "$- 1 + {n}/ {m}$ times", "$1 - {n}/ {m}$ times")


@pytest.mark.parametrize(
    ("line", "differs"), [(SYMPY_LINE, True), (SYMPY_LINE.replace("1.", "0.", 1), False)]
)
def test_the_order_counts_under_the_sympy_that_derived_the_folder(tmp_path, line, differs):
    head = banner("a test")
    output.update(tmp_path, {"__init__.py": head + line, "a.py": head + OLD})
    assert (
        bool(output.differences(tmp_path, {"__init__.py": head + SYMPY_LINE, "a.py": head + NEW})) == differs
    )
