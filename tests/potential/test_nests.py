"""Nests of Parisi's form take the chain, and agree with tensor quadrature, closed forms and the built-in model."""

import ast
import math
import runpy

import numpy as np
import pytest
import sympy as sp
from scipy import special

from replicalc import Potential, solve, theory
from replicalc.averages.chain.recursion import Recursion
from replicalc.averages.chain.tables import Resolution
from replicalc.potential.code import Code
from replicalc.potential.nests import without_nests
from replicalc.symbolic import Average, H, LogH

q0, q1, q2, m, m1, m2, T, h, x, y, z, w = sp.symbols("q0 q1 q2 m m1 m2 T h x y z w")
U = h + sp.sqrt(q0) * x + sp.sqrt(q1 - q0) * y
U2 = U + sp.sqrt(q2 - q1) * z
ONE = ((q0, (sp.S.Zero, sp.S.One)), (q1, (q0, sp.S.One)), (m, (-sp.oo, sp.oo)))
TWO = (*ONE[:2], (q2, (q1, sp.S.One)), (m1, (sp.S.Zero, sp.S.One)), (m2, (m1, sp.S.One)))
ROUNDING = 4e-15


def level(f, size, variable):
    return sp.log(Average(sp.exp(size * f), variable)) / size


def code(expr, domains=ONE):
    return Code(expr, domains, (T, h))


def one_step(made, low, step, size, t, field, resolution=3, rest=None):
    """The value and the gradient, and their sizes, at q0 = low and q1 = low + step = 1 - rest."""
    rest = 1 - low - step if rest is None else rest
    arguments = (low, low, 1 - low, low + step, step, rest, size, 1.0, 1.0, t, field)
    results = np.array(made.landscape.evaluate(*arguments, resolution))
    return results[::2], results[1::2]


def two_steps(made, a, b, c, outer, inner, t, field, resolution=3):
    overlaps = (a, a, 1 - a, b, b - a, 1 - b, c, c - b, 1 - c)
    sizes = (outer, outer, 1 - outer, inner, inner - outer, 1 - inner)
    return np.array(made.landscape.evaluate(*overlaps, *sizes, t, field, resolution))[::2]


def tensor(f, field, overlaps, sizes, spacing=0.04):
    """The nest by the trapezoid rule in every variable."""
    nodes = np.arange(-9.6, 9.61, spacing)
    weights = np.exp(-(nodes**2) / 2) / np.exp(-(nodes**2) / 2).sum()
    for step in np.diff(overlaps, prepend=0.0):
        field = np.add.outer(field, math.sqrt(step) * nodes)
    values = f(field)
    for size in reversed(sizes):
        values = special.logsumexp(size * values, b=weights, axis=-1) / size
    return values @ weights


def with_differences(function, point, step=2e-4):
    moves = step * np.eye(len(point))
    slopes = [
        (
            8 * (function(*(point + e)) - function(*(point - e)))
            - function(*(point + 2 * e))
            + function(*(point - 2 * e))
        )
        / (12 * step)
        for e in moves
    ]
    return [function(*point), *slopes]


def hinge(u, v, t):
    """ln E exp(min(u + sqrt(v) w, 0) / t)."""
    below = u / t + v / (2 * t * t) + special.log_ndtr(-(u + v / t) / math.sqrt(v))
    return np.logaddexp(special.log_ndtr(u / math.sqrt(v)), below)


GLASS = code(Average(level(sp.log(2 * sp.cosh(U / T)), m, y), x))
MARGIN = code(Average(level(LogH(-U / sp.sqrt(1 - q1)), m, y), x))
INNERMOST = {
    "glass": (sp.log(2 * sp.cosh(U / T)), lambda u, v: np.logaddexp(u / 0.4, -u / 0.4)),
    "errors": (
        sp.log(sp.exp(-1 / T) + (1 - sp.exp(-1 / T)) * H(-U / sp.sqrt(1 - q1))),
        lambda u, v: np.log(math.exp(-2.5) - math.expm1(-2.5) * special.ndtr(u / math.sqrt(v))),
    ),
    "three states": (
        sp.log(1 + 2 * sp.exp(-2 / T) * sp.cosh(2 * U / T)),
        lambda u, v: np.log1p(2 * math.exp(-5) * np.cosh(5 * u)),
    ),
    "hinge": (
        sp.log(Average(sp.exp(sp.Min(U + sp.sqrt(1 - q1) * w, 0) / T), w)),
        lambda u, v: hinge(u, v, 0.4),
    ),
}


@pytest.mark.parametrize("name", INNERMOST)
def test_one_step_agrees_with_tensor_quadrature(name):
    f, numeric = INNERMOST[name]
    made = code(Average(level(f, m, y), x))
    assert len(made.program.nests) == 1
    expected = with_differences(
        lambda a, b, size: tensor(lambda u: numeric(u, 1 - b), 0.3, [a, b], [size], 0.07),
        np.array([0.3, 0.7, 0.4]),
    )
    for resolution, tolerance in ((0, 1e-4), (2, 1e-8), (3, 1e-9)):
        assert one_step(made, 0.3, 0.4, 0.4, 0.4, 0.3, resolution)[0] == pytest.approx(
            expected, abs=tolerance
        )


G = 2 * sp.cosh(U2 / T)
SPELLINGS = [
    Average(level(level(sp.log(G), m2, z), m1, y), x),
    Average(sp.log(Average(Average(G**m2, z) ** (m1 / m2), y)), x) / m1,
    Average(level(level(T * sp.log(sp.expand(G)), m2 / T, z), m1 / T, y), x) / T,
    Average(x + sp.log(Average(Average(2**m2 * (G / 2) ** m2, z) ** (m1 / m2), y)) / m1, x),
    Average(level(level(sp.log(sp.exp(U2 / T) + sp.exp(sp.expand(-U2 / T))), m2, z), m1, y), x),
]


@pytest.mark.parametrize("expr", SPELLINGS)
def test_spellings_of_two_steps_agree(expr):
    made = code(expr, TWO)
    assert [each.counts[0] for each in made.program.nests] == [2]
    point = np.array([0.2, 0.5, 0.8, 0.3, 0.6])
    expected = tensor(lambda u: np.logaddexp(u / 0.8, -u / 0.8), 0.3, point[:3], point[3:], 0.24)
    found = two_steps(made, *point, 0.8, 0.3)
    assert found[0] == pytest.approx(expected, abs=1e-11)
    if expr is SPELLINGS[0]:
        assert found == pytest.approx(
            with_differences(lambda *at: two_steps(made, *at, 0.8, 0.3)[0], point), abs=1e-8
        )
    else:
        assert found == pytest.approx(two_steps(GLASS_2, *point, 0.8, 0.3), abs=1e-10)


GLASS_2 = code(SPELLINGS[0], TWO)


@pytest.mark.parametrize(
    "argument",
    [
        -h / sp.sqrt(1 - q1) - x * sp.sqrt(q0 / (1 - q1)) - y * sp.sqrt((q1 - q0) / (1 - q1)),
        -h / sp.sqrt(1 - q1) + x * sp.sqrt(-q0 / (q1 - 1)) - y * sp.sqrt((q0 - q1) / (q1 - 1)),
        -U / sp.sqrt(1 - q1),
    ],
)
def test_arrangements_of_the_field_keep_their_digits(argument):
    made = code(Average(sp.log(Average(H(argument) ** m, y)), x) / m)
    point = (0.5, 0.5 - 1e-10, 0.3, 1.0, 1.0, 3, 1e-10)
    assert one_step(made, *point)[0] == pytest.approx(one_step(MARGIN, *point)[0], rel=1e-9)


@pytest.mark.parametrize(
    "expr",
    [
        Average(sp.log(Average(sp.exp(sp.Min(U, 0)), y)), x),
        Average(sp.log(Average(sp.cosh(U), y)), x),
        Average(level(sp.Abs(U), m, y), x),
        Average(H(x) * level(sp.log(sp.cosh(U)), m, y), x),
        Average(level(sp.log(sp.cosh(U)) + sp.tanh(x - y), m, y), x),
        Average(level(sp.log(sp.cosh(U)) + x * y, m, y), x),
        Average(level(sp.log(sp.cosh(x * y)), m, y), x),
        Average(sp.log(Average((U**2) ** m, y)), x),
        Average(sp.log(Average(sp.tanh(U) ** m, y)), x),
    ],
)
def test_other_nests_keep_tensor_quadrature(expr):
    assert without_nests(expr) == (expr, {})


@pytest.mark.parametrize(
    ("rest", "step", "size"),
    [
        (1e-2, 0.4, 0.5),
        (1e-2, 0.4, 1e-3),
        (1e-2, 1e-7, 0.5),
        (1e-12, 0.4, 0.5),
        (1e-12, 0.4, 1e-6),
        (1e-12, 1e-7, 0.5),
    ],
)
def test_margin_agrees_with_the_built_in_model(rest, step, size):
    low = 1 - rest - step
    built_in = Recursion(
        low, np.array([rest + step, rest]), np.array([size, 1.0]), -1.0, False, Resolution.of_grade(7, -1)
    )
    by_v0, by_size, by_v1, _ = built_in.derivatives()[0]
    found, _ = one_step(MARGIN, low, step, size, 1.0, 1.0, 4, rest)
    assert found == pytest.approx([built_in.value, -by_v0, -by_v1, by_size], rel=1e-7)


@pytest.mark.parametrize("size", [1e-9, 1e-6, 1e-2, 1.0, 30.0, -0.3])
@pytest.mark.parametrize(("low", "step"), [(0.3, 0.4), (0.0, 0.4), (0.3, 1e-13), (1e-14, 1e-14), (0.3, 0.0)])
def test_a_parabola_has_its_closed_form_within_rounding(low, step, size):
    s = sp.Symbol("s")
    exact = -(h**2 + q0) / (2 * (T + m * s)) - sp.log(1 + m * s / T) / (2 * m)
    at = dict(zip((q0, s, m, T, h), map(sp.Rational, (low, step, size, 0.5, 0.3)), strict=True))
    forms = (exact, exact.diff(q0) - exact.diff(s), exact.diff(s), exact.diff(m))
    expected = np.array([float(each.xreplace(at).evalf(30)) for each in forms])
    found, sizes = one_step(PARABOLA, low, step, size, 0.5, 0.3, 4)
    assert np.all(np.abs(found - expected) <= 5 * ROUNDING * sizes)
    assert np.all(sizes < 100)


PARABOLA = code(Average(level(-(U**2) / (2 * T), m, y), x))


def test_a_cold_glass_has_two_distant_peaks():
    # At m = 1 the level only adds a constant.
    found, _ = one_step(GLASS, 0.3, 0.6, 1.0, 0.002, 0.1)
    fields = (0.1 + math.sqrt(0.3) * (nodes := np.arange(-9, 9, 5e-4))) / 0.002
    weights = np.exp(-(nodes**2) / 2) / np.exp(-(nodes**2) / 2).sum()
    assert found[0] == pytest.approx(weights @ np.logaddexp(fields, -fields) + 0.3 / 0.002**2, rel=1e-12)
    assert found[1:3] == pytest.approx(
        [-(weights @ np.tanh(fields) ** 2) / 2 / 0.002**2, 0.5 / 0.002**2], rel=1e-9
    )


def test_a_point_without_a_value_leaves_its_batch_alone():
    sizes, steps = np.array([0.5, -5.0, np.nan, 2.0, 0.5]), np.array([0.4, 0.4, 0.4, 1e-3, -0.1])
    arguments = (0.3, 0.3, 0.7, 0.3 + steps, steps, 0.7 - steps, sizes, 1.0, 1.0, 0.5, 0.3)
    values = PARABOLA.landscape.evaluate(*arguments, 0)[0]
    assert np.isnan(values).tolist() == [False, True, True, False, True]
    assert values[0] == pytest.approx(one_step(PARABOLA, 0.3, 0.4, 0.5, 0.5, 0.3, 0)[0][0], rel=1e-13)


def test_a_hidden_kink_has_no_value():
    made = code(Average(level(Average(sp.Abs(U * w), w), m, y), x))
    assert np.isnan(one_step(made, 0.3, 0.4, 0.4, 1.0, 0.3, 0)[0]).all()


def test_several_nests_and_a_condition():
    total = code(GLASS.expr * MARGIN.expr + GLASS.expr)
    point = (0.3, 0.4, 0.4, 0.4, 0.3)
    (a, *da), (b, *db) = (one_step(each, *point)[0] for each in (GLASS, MARGIN))
    expected = [a * b + a, *(np.multiply(da, b + 1) + np.multiply(db, a))]
    assert len(total.program.nests) == 2
    assert one_step(total, *point)[0] == pytest.approx(expected, rel=1e-12)
    condition = GLASS.observable(MARGIN.expr - 1).evaluate
    assert condition(0.3, 0.3, 0.7, 0.7, 0.4, 0.3, 0.4, 1.0, 1.0, 0.4, 0.3, 3)[0] == pytest.approx(b - 1)


def test_plain_averages_may_be_two_or_none():
    f = sp.log(2 * sp.cosh(U2 / T))
    noisy = code(Average(Average(level(f.subs(h, h * w).subs(q2, q1), m, y), x), w))
    assert one_step(noisy, 0.2, 0.4, 0.4, 0.5, 0.3)[0] == pytest.approx(
        one_step(GLASS, 0.29, 0.4, 0.4, 0.5, 0.0)[0]
    )
    bare = code(level(level(f.subs(q0, 0), m2, z), m1, y), TWO)
    point = (0.0, 0.5, 0.8, 0.3, 0.6, 0.5, 0.3)
    assert len(noisy.program.nests) == len(bare.program.nests) == 1
    assert np.delete(two_steps(bare, *point), 1) == pytest.approx(np.delete(two_steps(GLASS_2, *point), 1))


def test_a_written_module_has_the_chain_only_if_it_needs_it(tmp_path):
    energy = -(1 - 2 * q1 + (1 - m) * q1**2 + m * q0**2) / (4 * T) - T * GLASS.expr
    path = Potential(energy, {q0: (0, 1), q1: (q0, 1), m: (0, 1)}).write(tmp_path)
    tree = ast.parse(path.read_text())
    assert not [each for each in ast.walk(tree) if "replicalc" in (getattr(each, "module", None) or "")]
    value = runpy.run_path(str(path))["value"](q0=0.490883, q1=0.844009, m=0.295929, T=0.3, h=0.3)
    assert value == pytest.approx(-0.81181272283, abs=1e-11)
    assert "with_nests" not in Potential(Average(sp.cosh(m * x), x), {m: (0, 1)}).files()["potential.py"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "alpha"),
    [({"K": 1, "margin": -1}, 11.5), ({"K": math.inf, "activation": "relu"}, 2.55), ({"K": math.inf}, 4.0)],
)
def test_a_theory_is_stationary_where_the_built_in_solver_ends(model, alpha):
    found = solve.gardner(**model, alpha=alpha, ansatz="3RSB")
    potential = theory(**model, ansatz="3RSB")
    unknowns = dict(zip(map(str, potential.unknowns), (*found.overlaps, *found.parisi[:-1]), strict=True))
    value, *gradient = potential._code.landscape.at(unknowns | {"alpha": alpha})
    assert value == pytest.approx(found.gardner_entropy, abs=1e-8)
    assert np.abs(gradient).max() < 1e-4
