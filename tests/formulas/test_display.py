"""Formulas in the terminal, in LaTeX and in a notebook."""

import html
import re
import shutil
import subprocess

import pytest
import sympy as sp
from latex2mathml.converter import convert
from typer.testing import CliRunner

from replicalc import formulas
from replicalc.cli.app import app
from replicalc.formulas import latex, prose, text
from replicalc.symbolic.nodes import FIELD, VOTE, Average, H, HazardExcess, LogH, Trace
from replicalc.symbolic.page import BigO, Mean
from replicalc.tex import escape

a, b, q, r, x, K = sp.symbols("a b q r x K")
eps, gap, q_star = sp.symbols("one_minus_q q_star_minus_q q_star")
f = sp.Function("f")
NAMES = [name for name in formulas.names() if not re.fullmatch(r"eq\d+", name)]


def show(*arguments):
    return CliRunner().invoke(app, ["show", *arguments], env={"COLUMNS": "80"})


@pytest.mark.parametrize(
    ("expr", "plain", "typeset"),
    [
        (a - eps, "a - (1 - q)", r"a - \left(1 - q\right)"),
        (-eps, "-(1 - q)", r"-\left(1 - q\right)"),
        (a / gap, "a/(q* - q)", r"\frac{a}{q^* - q}"),
        (q_star**2, "(q*)²", r"\left(q^*\right)^{2}"),
        (-1 / (q - 1), "1/(1 - q)", r"\frac{1}{1 - q}"),
        (a / (q - 1) ** 3, "-a/(1 - q)³", r"-\frac{a}{\left(1 - q\right)^{3}}"),
        ((q - 1) ** 2, "(1 - q)²", r"\left(1 - q\right)^{2}"),
        (sp.log(eps) / 2, "(1/2) ln(1 - q)", r"\frac{1}{2}\, \ln{\left(1 - q\right)}"),
        (sp.Symbol("log_K") ** 2, "(ln K)²", r"\left(\ln K\right)^{2}"),
        (LogH(x) ** 2, "(ln H(x))²", r"\left(\ln H{\left(x\right)}\right)^{2}"),
        (a * HazardExcess(-x), "a (R(-x) + x)", r"a\, \left(R{\left(-x\right)} + x\right)"),
        (1 / sp.sqrt(2 * sp.pi), "1/√(2 π)", r"\frac{1}{\sqrt{2\, \pi}}"),
        (3 * 2**a, "3 · 2^a", r"3 \cdot 2^{a}"),
        (sp.Symbol("N_D"), "N_D", r"\mathcal{N}_{D}"),
        (Average(a + x, x), "∫Dx [a + x]", r"\int Dx\, \left[a + x\right]"),
        (Average(H(x), x) ** 2, "(∫Dx H(x))²", r"\left(\int Dx\, H{\left(x\right)}\right)^{2}"),
        (Mean(x**2), "⟨x²⟩", r"\langle x^{2} \rangle"),
        (BigO(q) - a, "-a + O(q)", r"-a + O{\left(q\right)}"),
        (sp.Integral(f(x), x), "∫dx f(x)", r"\int dx\, f{\left(x\right)}"),
        (
            Average(sp.log(Average(H(a * x) ** r, a)), x),
            "∫Dx ln(∫Da H(a x)^r)",
            r"\int Dx\, \ln{\left(\int Da\, H{\left(a\, x\right)}^{r}\right)}",
        ),
        (
            a + sp.Piecewise((x, x >= 0), (1, True)),
            "a + {x if x ≥ 0; 1 otherwise}",
            r"a + \begin{cases} x & \text{if }\, x \geq 0 \\ 1 & \text{otherwise} \end{cases}",
        ),
    ],
    ids=str,
)
def test_notation(expr, plain, typeset):
    assert (text.to_text(expr), latex.to_latex(expr)) == (plain, typeset)


@pytest.mark.parametrize(
    ("name", "typeset"),
    [
        ("q_hat", r"\hat{q}"),
        ("qhat", r"\hat{q}"),
        ("q0", "q_{0}"),
        ("q0_hat", r"\hat{q}_{0}"),
        ("m_1", "m_{1}"),
        ("margin", r"\kappa"),
        ("noise", r"\eta"),
        ("\N{GREEK SMALL LETTER BETA}_c", r"\beta_{c}"),
    ],
)
def test_symbols_as_users_name_them(name, typeset):
    assert latex.to_latex(sp.Symbol(name)) == typeset


@pytest.mark.parametrize(
    ("sentence", "typeset"),
    [
        ("1 << alpha^2 << K", r"$1 \ll {\alpha}{}^{2} \ll {K}$"),
        ("As r -> 0, q* = 1.", r"As ${r} \to 0$, ${q^*} = 1$."),
        ("A load alpha K (see (23))", r"A load ${\alpha}\, {K}$ (see (23))"),
        ("the r-th large-K cross-over at sqrt(K)", r"the ${r}$-th large-${K}$ cross-over at $\sqrt{{K}}$"),
        ("see count_entropy, on margin and noise", r"see count\_entropy, on margin and noise"),
        (r"\input{file} 5% #$", r"\textbackslash{}input\{file\} 5\% \#\$"),
        (r"sqrt(\bad)", r"$\sqrt{\text{\textbackslash{}}\text{bad}}$"),
    ],
)
def test_the_mathematics_in_a_sentence(sentence, typeset):
    assert prose.to_latex(sentence) == typeset


def test_no_ascii_mathematics_is_left_in_the_latex_page():
    words = re.sub(r"(?s)\\\[.*?\\\]|\$.*?\$|\\texttt\{.*?\}", "", show("eq45", "--steps", "--latex").stdout)
    assert "Condition" in words
    assert not re.findall(
        r"\b(?:alpha|mu|lam|sqrt|infinity|Q2)\b|textless|textgreater|asciicircum|q\*", words
    )


def test_show_gives_a_series_its_remainder_and_the_expression_none():
    assert (
        "- 128/(π² \N{GREEK SMALL LETTER ALPHA}²) + O(1/\N{GREEK SMALL LETTER ALPHA}³)" in show("eq24").stdout
    )
    assert r"+ O{\left(\alpha\, \ln \alpha\right)}" in show("eq20", "--latex").stdout
    assert not any(formulas.get(name).expr.has(BigO) for name in NAMES)


def test_a_trace_shows_its_marked_units_and_the_product_over_the_others():
    assert latex.to_latex(Trace(f(VOTE * FIELD), FIELD)) == (
        r"\operatorname{Tr}_{\{\tau_{\ell}\}} x_{1}\, \prod_{\ell=2}^{K} f{\left(\tau_{\ell}\, x_{\ell}\right)}"
    )


def test_a_series_starts_with_its_leading_terms():
    assert formulas.get("eq24").latex() == r"q = 1 - \frac{128}{\pi^{2}\, \alpha^{2}}"
    assert (
        formulas.get("count_entropy")
        .latex()
        .count(r"\mathcal{N}_{R} = \ln K - \frac{\pi^{2}\, \alpha^{2}}{256}")
        == 1
    )


def test_abbreviations_are_shown_below():
    formula = formulas.get("eq15")
    assert str(formula).splitlines()[1].startswith("where X = 1 + ")
    assert r"\text{where}\quad & X = 1 + \mu" in formula.latex()
    assert formula.latex() in formula._repr_latex_()


def test_users_text_stays_text_in_latex():
    assert escape(r"\input{a}_$%") == r"\textbackslash{}input\{a\}\_\$\%"
    assert latex.to_latex(sp.Symbol(r"\bad$")) == r"\text{\textbackslash{}bad\$}"


@pytest.mark.parametrize("width", [25, 70])
def test_each_broken_line_of_latex_stands_on_its_own(width):
    for name in ("eq5", "eq23", "eq33", "eq39", "dominant_capacity"):
        for line in latex.equation_lines(formulas.get(name).sides, width):
            assert line.count("{") == line.count("}")
            assert line.count(r"\left") == line.count(r"\right")


def test_every_equation_converts_to_mathml():
    for formula in map(formulas.get, NAMES):
        for sides in (formula.sides, *(step.sides for step in formula.own_steps if step.sides)):
            for line in latex.equation_lines(sides):
                assert "\\" not in convert(line), line


def test_breaking_terminal_lines_loses_nothing():
    sides = formulas.get("eq23").sides
    lines = text.display(sides, width=60)
    assert max(map(len, lines)) <= 60
    assert " ".join(line.strip() for line in lines) == " = ".join(map(text.to_text, sides))


def test_show_lists_every_formula():
    listed = {line.split()[0] for line in show().stdout.splitlines() if line}
    assert set(NAMES) <= listed


def test_show_prints_a_formula_with_its_condition_and_note():
    result = show("eq", "26")
    assert result.exit_code == 0
    assert all(part in result.stdout for part in ("q* = 1 - ", "Condition: ", "Note: ", "Gamma = 0.624658"))


def test_show_walks_through_every_step_in_order():
    statuses = re.findall(r"^ *\d+\. \[([a-z ]+)\]", show("eq24", "--steps").stdout, re.MULTILINE)
    assert statuses == [step.status for step in formulas.get("eq24").steps]


def test_show_suggests_a_name():
    result = show("arcsin_law")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "arcsine_law" in result.stderr


def test_no_class_name_leaks_into_any_page():
    page = show("--steps").stdout
    assert "∫Dx" in page
    assert not re.findall(r"(?:Average|LogH|Hazard\w*|Trace|Integral|Derivative|Subs)\(|Dummy|\*\*", page)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_formula_and_step_compiles_and_fits_the_page(tmp_path):
    (tmp_path / "all.tex").write_text(show("--steps", "--latex").stdout)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Overfull" not in done.stdout


def test_steps_are_typeset_in_a_notebook():
    for step in formulas.get("eq24").own_steps:
        shown = step._repr_html_()
        assert step.status in shown.lower()
        assert html.escape(step.text) in shown
        assert not step.sides or html.escape(latex.display(step.sides)) in shown


@pytest.mark.parametrize("printer", [sp.latex, sp.pretty])
def test_sympys_own_printers_take_a_trace(printer):
    assert "Tr" in printer(formulas.get("eq6").expr)
    assert "Tr" in printer(formulas.get("eq5").expr)


def test_one_step_at_finite_K_shows_the_capacity_that_is_solved():
    shown = show("--K", "3", "--ansatz", "1RSB").output
    assert "[one_step_functional]" in shown
    assert "[assumed] One step of breaking" in shown
    assert "mean_log_Z" not in shown
    assert show("--K", "3", "--ansatz", "2RSB").exit_code


def test_an_equation_of_the_paper_is_not_in_another_model():
    refused = show("eq24", "--margin", "1")
    assert "gardner_entropy" in refused.output + str(refused.exception)
