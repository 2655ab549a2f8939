"""`audit.printed`, `audit.run` and the command."""

import html
import json
import math
import re

import numpy as np
import pytest
from typer.testing import CliRunner

from replicalc import InvalidInput, audit, formulas
from replicalc.audit.claims import Claim
from replicalc.audit.page import page
from replicalc.audit.paper import CLAIMS
from replicalc.cli.app import app

POINT = {"q": 0.3, "q_star": 0.5, "q_0": 0.4, "p": 0.2, "r": 0.8, "mu": 2.0, "alpha": 30.0, "K": 2}
FIELDS = {"12", "13", "14", "6", "37", "39", "40", "41", "43", "49"}
NUMBERED = [each.equation for each in CLAIMS if isinstance(each, Claim) and each.equation.isdigit()]


@pytest.fixture(scope="module")
def rows():
    return audit.run()


@pytest.mark.parametrize("typed", ["26", 26, np.int64(26), "eq26", "Eq. 26", " (26) "])
def test_spellings_of_an_equation(typed):
    assert audit.printed(typed).equation == 26


def test_the_first_line_of_an_equation_gives_the_equation():
    assert [audit.printed(each).equation for each in (4, 9, 17, 53)] == [5, 10, 18, 54]


@pytest.mark.parametrize("typed", [0, 57, -26, "", "nonsense", None, 26.5, True, 10**5000], ids=lambda _: "")
def test_an_unknown_equation_is_refused(typed):
    with pytest.raises(InvalidInput, match="Give a number"):
        audit.printed(typed)


def test_a_near_miss_gets_a_suggestion():
    with pytest.raises(InvalidInput, match="Did you mean crossover"):
        audit.run("cross_over")


def test_a_claim_in_words_has_no_formula():
    with pytest.raises(InvalidInput, match="has no formula"):
        audit.printed("other_modes")


def test_the_printed_26_is_off_by_pi_to_the_fourth():
    loads = np.array([1.0, 2.0, 3.0])
    printed, derived = (
        1 - each.lambdify()(K=3, alpha=loads) for each in (audit.printed(26), formulas.get(26))
    )
    np.testing.assert_allclose(derived / printed, math.pi**4, rtol=1e-10)


@pytest.mark.parametrize(
    "equation", [each for each in NUMBERED if each != "11"]
)  # s(r) is any function there
def test_printed_formulas_evaluate_like_the_derived_ones(equation, rows):
    def value(formula):
        function = formula.lambdify(tol=1e-5)
        given = POINT | {"x": [0.4, -0.9] if equation in FIELDS else 0.4}
        return function(
            **{name: given.get(name, len(name) + int(name[-1], 36)) for name in function.arguments}
        )

    row = next(each for each in rows if each.equation == equation)
    printed = value(audit.printed(equation))
    assert math.isfinite(printed)
    if row.verdict == "holds" and equation not in (
        "12",
        "27",
        "33",
        "34",
        "56",
    ):  # these differ in form or order
        assert printed == pytest.approx(value(formulas.get(equation)), rel=1e-4)


@pytest.mark.parametrize("width", [80, 120])
def test_the_page_fits_the_terminal(rows, width):
    lines = [line.plain for line in page(rows, width)]
    assert max(map(len, lines)) <= width
    assert "transcription" in " ".join(lines[-5:])


def test_a_narrow_terminal_crops_nothing():
    def words(columns):
        return (
            CliRunner().invoke(app, ["audit", "45", "alpha_c", "20"], env={"COLUMNS": columns}).stdout.split()
        )

    assert words("20") == words("200")
    assert "8.4528e-13." in words("20")


def test_both_formulas_of_a_row_have_one_left_side(rows):
    for row in rows:
        if row.derived_formula:
            assert row.derived_formula.lhs == row.printed_formula.lhs, row.equation


def test_45_is_compared_as_delta_and_says_so():
    (row,) = audit.run("45")
    assert row.derived_formula.lambdify()(K=10, alpha=16) == pytest.approx(math.pi**2 / 100)
    assert "Our formula gives K² Δ₀₁₁, and is restated" in row.evidence


def test_solved_values_bear_out_the_derived_formula_in_every_row(rows):
    compared = [row for row in rows if row.derived_formula and "saddle points" in row.method]
    assert len(compared) > 30
    for row in compared:
        ratios = re.search(r"solved [^.]* over the derived one is (.*?)\.(?: |$)", row.evidence)
        gaps = re.search(r"solved [^.]* minus the derived one is (.*?)\.(?: |$)", row.evidence)
        if ratios:
            at_the_capacity = row.equation in ("unstable_011", "marginal_011")  # where alpha is only 68
            assert float(ratios[1].split()[-1]) == pytest.approx(1, abs=0.11 if at_the_capacity else 1e-3)
        elif gaps:
            assert abs(float(gaps[1].split()[-1])) < 1e-3
        else:
            agreements = (
                "same goes for the derived",
                "and the derived formula gives",
                "and the derived one 0.",
            )
            assert any(each in row.evidence for each in (*agreements, "With the derived load")), row.evidence


def test_every_row_has_text_and_latex(rows):
    for row in rows:
        content = json.loads(json.dumps(row.to_dict()))
        assert {"equation", "verdict", "condition", "printed", "derived", "evidence"} <= set(content)
        assert "\\" not in content["printed"] + content["derived"] + content["evidence"]
        assert bool(content["printed_latex"]) == (row.printed_formula is not None)
        assert bool(content["derived_latex"]) == (row.derived_formula is not None)


@pytest.mark.slow
def test_the_command_prints_one_json_object_a_row(rows):
    result = CliRunner().invoke(app, ["audit", "--json"])
    assert result.exit_code == 0
    assert [json.loads(line) for line in result.stdout.splitlines()] == [row.to_dict() for row in rows]
    assert "transcription" in result.stderr


def test_the_command_takes_equations():
    result = CliRunner().invoke(app, ["audit", "eq", "26", "crossover"])
    assert result.exit_code == 0
    assert "(26)  misprint" in result.stdout
    assert "crossover  does not follow" in result.stdout
    assert "(24)" not in result.stdout


def test_the_command_refuses_an_unknown_equation():
    result = CliRunner().invoke(app, ["audit", "99"])
    assert (result.exit_code, result.stdout) == (2, "")
    assert "from 1 to 56" in result.stderr


def test_a_row_is_typeset_in_a_notebook():
    (row,) = audit.run("26")
    shown = row._repr_html_()
    assert "<strong>misprint</strong>" in shown
    assert html.escape(row.printed_formula.latex()) in shown
    assert html.escape(row.derived_formula.latex()) in shown
    assert "K &gt;&gt; 1" in shown
