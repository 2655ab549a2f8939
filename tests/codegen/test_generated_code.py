"""What the generator guarantees of any code it writes, shown on sample chapters."""

import math
import subprocess
import sys

import numpy as np
import pytest
import sympy as sp
from mpmath import mp
from scipy import special

from replicalc import DerivationError
from replicalc.codegen.constants import constant_digits
from replicalc.codegen.modules import module_source
from replicalc.codegen.package import package_files
from replicalc.codegen.targets import NUMPY
from replicalc.symbolic.nodes import Average, H, LineIntegral, LogH
from replicalc.symbolic.records import Chapter, Constant, Formula, Routine

x, y, u = sp.symbols("x y u", real=True)
a = sp.Symbol("a", positive=True)


def close(expected, rel=1e-14):
    return pytest.approx(expected, rel=rel, abs=0)


def source_of(body, where=(), arguments=(a,), **options):
    routine = Routine("m", "f", "A routine.", arguments, body, where)
    return module_source([routine], NUMPY, {}, summary="A module.", source="a test", **options)


@pytest.mark.parametrize(("eps", "expected"), [(1e-4, -3.60322253144e-3), (1e-8, -3.60323584624e-5)])
def test_an_average_finds_its_thin_layer(built, eps, expected):
    assert built.sample.entropy(eps) == close(expected, 3e-12)
    assert built.mp.sample.entropy(eps) == close(expected, 3e-12)


def test_averages_broadcast_across_layers_of_any_width(built):
    eps, mu = np.array([[0.9], [1e-3], [1e-12]]), np.array([0.1, 1e8])
    together = built.sample.two_stages(eps, mu)[0]
    assert together.shape == (3, 2)
    assert together == close(np.vectorize(built.sample.two_stages)(eps, mu)[0], 1e-13)
    assert built.sample.entropy(np.empty((0, 2))).shape == (0, 2)


def test_layers_away_from_zero_and_kinks(built):
    slope, offset = np.array([[0.01], [1.0], [1e6]]), np.array([-3.0, 0.5, 20.0])
    exact = special.ndtr(-offset)
    assert built.sample.shifted(slope, offset * np.hypot(1, slope)) == close(np.tile(exact, (3, 1)), 1e-12)
    assert built.mp.sample.shifted(1, 20 * mp.sqrt(2)) == close(exact[2], 1e-12)
    assert built.sample.kinked(0.3) == close(float(mp.npdf(0.3) - 0.3 * mp.ncdf(-0.3)))


def test_small_arguments_keep_their_digits(built):
    assert built.sample.small(1e-30) == close((1e-30, 1e-30, -2e-30))
    assert built.sample.logits(-800, -801) == close((-800 + math.log1p(math.exp(-1)), 0))


def test_angles_near_one_keep_their_digits():
    q, namespace = sp.Symbol("q"), {}
    exec(source_of((sp.asin(q), sp.acos(q)), ((q, 1 - a),), standalone=True), namespace)
    assert namespace["f"](1e-20) == close((math.pi / 2 - math.sqrt(2e-20), math.sqrt(2e-20)), 1e-15)


def test_every_output_has_the_broadcast_shape_and_its_own_memory(built):
    alpha = np.ones(5)
    results = built.sample.flat(alpha, 2)
    assert [each.shape for each in results] == [(5,)] * 4
    assert len({id(each) for each in (alpha, *results)}) == 5
    assert {type(each) for each in built.sample.flat(1, 2)} == {np.float64}


@pytest.mark.parametrize("K", [np.int64(10**6), 10**60, [10**60], np.float32(2**20), np.array([10**6])])
def test_integers_count_as_floats(built, K):
    assert built.sample.flat(1, K)[2] == close(np.asarray(K, dtype=float) ** 5 / 3)


@pytest.mark.parametrize("name", ["long", "assorted", "added", "law"])
def test_the_code_is_the_expression(built, sample_chapters, name):
    routine = next(each for chapter in sample_chapters.values() for each in chapter.code if each.name == name)
    point = [sp.Rational(3, 8), sp.Rational(5, 4)][: len(routine.arguments)]
    values = {
        sp.Symbol("twice", positive=True): built.mp.laws.TWICE,
        **dict(zip(routine.arguments, point, strict=True)),
    }
    with mp.workdps(45):
        exact = mp.mpf(routine.body.evalf(50, subs=values))
        assert abs(getattr(built.mp.sample, name)(*map(float, point)) / exact - 1) < 1e-43
    assert getattr(built.sample, name)(*map(float, point)) == close(float(exact), 1e-13)


def test_an_expansion_sums_its_terms(built):
    s = math.sqrt(500 * math.log(10))
    sums = [s, s - math.log(s), s - math.log(s) + built.laws.GAMMA / s]
    for laws in (built.laws, built.mp.laws):
        assert laws.capacity(10**500) == close(s)
        assert [laws.capacity(log_K=s * s, terms=terms) for terms in (1, 2, 3)] == close(sums)
    assert built.laws.capacity(1) == 0  # the logarithm in the next term is not taken
    assert built.laws.entropy(np.ones(4), [10**500]).shape == (4,)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        *(({"K": 3, "terms": terms}, ValueError, "from 1 to 3") for terms in (0, 4, 1.5, True, "2")),
        ({}, TypeError, "either K or log_K"),
        ({"K": 3, "log_K": 1}, TypeError, "either K or log_K"),
        ({"K": 0}, ValueError, "K=0"),
    ],
)
def test_an_expansion_refuses_what_it_lacks(built, arguments, error, message):
    for laws in (built.laws, built.mp.laws):
        with pytest.raises(error, match=message):
            laws.capacity(**arguments)


def test_a_constant_has_fifty_digits(built):
    assert built.laws.GAMMA == 0.6246581921385645
    with mp.workdps(55):
        integral = mp.quad(
            lambda u: mp.ncdf(u) * mp.log(mp.ncdf(u)), range(-18, 19, 6), method="gauss-legendre"
        )
        assert abs(built.mp.laws.GAMMA * mp.sqrt(mp.pi) * integral + 1) < 1e-50


def test_a_constant_has_no_more_digits_than_it_was_given():
    assert list(
        constant_digits([Constant("m", "C", "", a, sp.Float("0.1234567890123456789012") / 3)]).values()
    ) == ["0.04115226300411522630040".rstrip("0")]


def test_a_divergent_constant_is_refused():
    with pytest.raises(DerivationError, match="did not converge"):
        constant_digits([Constant("m", "C", "", a, LineIntegral(u**2, u))])


def test_the_twin_works_at_the_callers_precision_and_leaves_it(built):
    with mp.workdps(40):
        fine = built.mp.sample.entropy("0.5")
        assert mp.dps == 40
        assert abs(fine + mp.mpf(1) / 4) < 1e-39  # H(x) is uniform, and the integral of t ln t is -1/4
    assert mp.dps == 15


def test_only_what_is_used_is_computed_and_only_once():
    X, unused = sp.symbols("X unused")
    source = source_of(
        H(X) ** 2 + a * H(X) + Average(H(X) * LogH(a * x), x), ((X, 1 + a**2), (unused, sp.sin(a)))
    )
    assert "    X = " in source
    assert "sin" not in source
    assert source.count(" H(") == 1


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (sp.polylog(3, a), "polylog"),
        (sp.Function("H")(a), "node H"),
        (sp.Symbol("a"), "assumptions differ"),
        (Average(Average(H(x + y), y) ** 2, x), "Nested"),
        (Average(H(a * x**3), x), "not linear"),
    ],
)
def test_what_has_no_code_is_refused_by_name(body, message):
    with pytest.raises(DerivationError, match=f"m.f.*{message}"):
        source_of(body)


@pytest.mark.parametrize(
    ("chapter", "message"),
    [
        (Chapter("T", code=(Routine("m", "f", "", (a,), a),) * 2), "taken"),
        (Chapter("T", code=(Routine("prelude", "f", "", (a,), a),)), "taken"),
        (Chapter("T", (Formula("f", "", a, a, (), uses=("absent",)),)), "absent"),
        (Chapter("T", (Formula("f", "", a, a, ()), Formula("F", "", a, a, ()))), "Two formulas"),
    ],
)
def test_clashing_or_missing_names_are_refused(chapter, message):
    with pytest.raises(DerivationError, match=message):
        package_files({"topic": chapter})


def test_the_source_passes_the_linter(sample_files, tmp_path, pytestconfig):
    folder = tmp_path / "replicalc_generated"
    (folder / "mp").mkdir(parents=True)
    for name, text in sample_files.items():
        (folder / name).write_text(text)
        assert max(map(len, text.splitlines())) <= 110 or name.endswith(".json")
    config = pytestconfig.rootpath / "pyproject.toml"
    command = [sys.executable, "-m", "ruff", "check", "--no-cache", "--config", config, folder]
    done = subprocess.run(command, capture_output=True, text=True, cwd=pytestconfig.rootpath)
    assert done.returncode == 0, done.stdout


def test_the_numpy_package_needs_neither_sympy_nor_mpmath():
    program = (
        "import sys; sys.modules.update(sympy=None, mpmath=None, replicalc=None)\n"
        "from replicalc_generated import large_k; print(large_k.gardner_free_energy(0.5, 1) < 0)"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "True\n"
