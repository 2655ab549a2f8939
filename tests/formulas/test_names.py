"""Users' names and functions in LaTeX: as SymPy prints them, and never as a command of their own."""

import itertools
import random
import shutil
import subprocess
from contextlib import suppress

import pytest
import sympy as sp
from matplotlib.mathtext import MathTextParser

from replicalc import Potential, tex
from replicalc.formulas import latex
from replicalc.potential.export import document
from replicalc.solve import sweep
from replicalc.tables import labels
from replicalc.tables.symbols import symbol

AS_SYMPY = [
    *(r"\beta", "q_{EA}", r"\hat{q}", r"\Delta_0", r"\hat{q}_{1}", r"\sigma^2", "m^a_b", "q^alpha", "q^*"),
    *(
        r"\lambda_max",
        r"\mathcal{N}",
        r"\Delta E",
        r"q_{\mathrm{EA}}",
        r"T_{\rm c}",
        r"T_{\text{eff}}",
        r"\beta'",
    ),
    *(
        r"\tilde{\chi}^{(1)}",
        r"\varepsilon",
        "varphi",
        "betahat",
        r"\boldsymbol{\mu}",
        r"\dot{\hat{q}}",
        r"q_{a,b}",
    ),
]
OTHERS = {
    "\N{GREEK LUNATE EPSILON SYMBOL}": r"\epsilon",
    "\N{MICRO SIGN}_0": r"\mu_{0}",
    "\N{GREEK SMALL LETTER BETA}J": r"\beta J",
    "\N{GREEK CAPITAL LETTER DELTA}\N{SUBSCRIPT ZERO}": r"\Delta_{0}",
    "\N{GREEK THETA SYMBOL}_hat": r"\hat{\vartheta}",
    "q\N{COMBINING CIRCUMFLEX ACCENT}": r"\hat{q}",
    r"\hat\beta_c": r"\hat{\beta}_{c}",
    r"\hbar": r"\hbar",
    "m[1]": "m_{1}",
    "J[1, 2]": "J_{1,2}",
    "q_hat[i + 1]": r"\hat{q}_{i + 1}",
    r"\xi[mu]": r"\xi_{\mu}",
    "q_{EA}[1]": "q_{EA}{}_{1}",
}
TEXT = [
    *(r"\input{a}", r"\def\a{b}", r"\hat{\input{a}}", r"\text{\input a}", r"\betax", r"\hat", "q_{a", "q}{"),
    *(r"\beta$", r"\beta%", r"\beta&", r"\beta#", "^^5cinput", "q_{a}_{b}", "q^{a}'", "{}", "\\", "a^\n\nb"),
    *(r"\input[1]", r"m[\input]", "{" * 500 + "a" + "}" * 500, "\N{CYRILLIC SMALL LETTER ZHE}^2"),
]
a, b = sp.symbols("a b")


def compile_formulas(formulas, folder):
    (folder / "a.tex").write_text(document("\\]\n\\[".join(formulas)), encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "a.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:]


def test_names_are_set_alike_in_formulas_and_labels():
    for name, typeset in ({name: sp.latex(sp.Symbol(name)) for name in AS_SYMPY} | OTHERS).items():
        assert latex.to_latex(sp.Symbol(name)) == symbol(name) == typeset


def test_other_commands_stay_text():
    for name in TEXT:
        assert latex.to_latex(sp.Symbol(name)).startswith(r"\text{") or name == r"m[\input]"
        assert r"\input" not in latex.to_latex(sp.Symbol(name))
        assert symbol(name) is None


@pytest.mark.parametrize(
    ("expr", "typeset"),
    [
        (sp.IndexedBase("m")[1] ** 2, "m_{1}^{2}"),
        (sp.IndexedBase(r"\xi")[sp.Idx("mu"), a + 1], r"\xi_{\mu,1 + a}"),
        (sp.IndexedBase("q0")[-1], "q_{0,-1}"),
        (sp.IndexedBase("q_star")[1] ** 2, r"\left(q^*_{1}\right)^{2}"),
        (sp.Symbol("m^a") ** 2, r"\left(m^{a}\right)^{2}"),
        (sp.Float("1e400"), r"1 \cdot 10^{400}"),
        (sp.Ne(a, 0), r"a \neq 0"),
        (sp.DiracDelta(a, 1), sp.latex(sp.DiracDelta(a, 1))),
    ],
    ids=str,
)
def test_nodes(expr, typeset):
    assert latex.to_latex(expr) == typeset


def test_a_potential_shows_its_names_everywhere():
    q, beta, other = sp.Symbol("q_{EA}"), sp.Symbol(r"\beta"), sp.Symbol(r"$\input{a}$")
    potential = Potential(q**2 / 2 - beta * q * other, unknowns={q: (-5, 5)})
    table = sweep(potential.solve, **{beta.name: [1, 2], other.name: 1})
    assert r"q_{EA}^{2}" in potential.latex()
    assert labels.axis_label(beta.name, table.grid) == r"$\beta$"
    page = table._repr_html_()
    assert r">$\beta$</th>" in page
    assert r'mathjax_ignore">$\input{a}$</span>' in page
    assert r"\beta," in table.to_csv()


needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


@pytest.mark.slow
@needs_latex
def test_any_name_compiles_and_can_be_a_label(tmp_path):
    commands = [f"\\{name}" for name in sorted({*tex._ALONE, *tex._WITH_ARGUMENT})]
    pieces = [*commands, *"{}{}{}__^^'' aqq1,+*|([])<$%", r"\,", r"\text{a b}", "\N{MICRO SIGN}"] + [
        *"{}_^q"
    ] * 12
    rng = random.Random(0)
    drawn = ["".join(rng.choices(pieces, k=rng.randint(1, 6))) for _ in range(3000)]
    names = [
        *AS_SYMPY,
        *OTHERS,
        *TEXT[:-2],
        TEXT[-1],
        "\xe9",
        r"{\hat{q}^a}_1^2",
        *(f"{each}{{q}}" for each in commands),
        *drawn,
    ]
    compile_formulas(
        [latex.display([sp.Symbol(name) ** 2, sp.IndexedBase(sp.Symbol(name))[1]]) for name in names],
        tmp_path,
    )
    parser = MathTextParser("path")
    for typeset in set(filter(None, map(symbol, names))):
        parser.parse(f"${typeset}$")


@pytest.mark.slow
@needs_latex
def test_sympys_functions_and_conditions_compile(tmp_path):
    long = sum(sp.Symbol(f"c{n}") * a**n for n in range(25))
    calls = [
        sp.Piecewise((a, sp.Ne(a, 0) & (b > 1)), (b, sp.Eq(a, b) | ~((a > 1) & (b > 2))), (1, True)),
        sp.hyper([a, 1], [b], long),
    ]
    left_out = ("Piecewise", "hyper", "meijerg", "bell", "divisor_sigma")  # these take lists or whole numbers
    for name in sp.functions.__all__:
        function = getattr(sp, name, None)
        if isinstance(function, sp.FunctionClass) and name not in left_out:
            counts = function.nargs if function.nargs.is_FiniteSet else [3 if name == "lerchphi" else 2]
            for count, last in itertools.product(counts, (a, long)):
                with suppress(AttributeError, TypeError, ValueError):  # some take only whole numbers
                    calls.append(function(*[b] * (count - 1), last))
    assert len(calls) > 200
    compile_formulas([latex.display([each**2, 2 * each]) for each in calls], tmp_path)
