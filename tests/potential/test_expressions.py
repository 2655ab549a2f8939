"""An expression is evaluated rightly however it is written, or the error names the cause."""

import importlib.util
import math
import pickle
import sys

import mpmath
import pytest
import sympy as sp
from scipy import optimize, special
from sympy import Heaviside, Integral, Max, Piecewise, Sum, besseli, cosh, exp, log, oo, pi, sqrt, stats

from replicalc import InvalidInput, NotConverged, Potential, solve, theory
from replicalc.symbolic import Average, H, expand, gaussian_average

a, b, h, m, q, r, T, x, y = sp.symbols("a b h m q r T x y")
k = sp.Symbol("k", integer=True)
z = stats.Normal("z", 0, 1)
FIELD = sqrt(q) * x + sqrt(r) * y


def label(value):
    return str(value)[:40] if isinstance(value, sp.Basic) else ""


@pytest.mark.parametrize(
    ("expr", "values", "expected"),
    [
        (a**2 * exp(a) / (exp(a) - 1) ** 2, {"a": 400}, 160000 * math.exp(-400)),
        (b * exp(-a), {"a": 800, "b": 1e300}, math.exp(-400) * 1e300 * math.exp(-400)),
        (a**2 / (1 + b**2), {"a": 1e200, "b": 2e200}, 0.25),
        (exp(a**2) * sp.erfc(a), {"a": 100}, special.erfcx(100)),
        (sp.gamma(a + 1) / sp.gamma(a), {"a": 500}, 500),
        (log(sp.binomial(a, b)), {"a": 2000, "b": 1000}, math.log(math.comb(2000, 1000))),
        (sp.factorial(a), {"a": -0.5}, math.sqrt(math.pi)),
        (sp.binomial(a, b), {"a": 0.5, "b": 2}, -0.125),
        (sp.harmonic(a), {"a": 0.5}, 2 - math.log(4)),
        (sp.LambertW(a), {"a": math.e}, 1),
        (sp.acot(a), {"a": -2}, -math.atan(0.5)),
        (sp.polylog(1.5, a), {"a": 0.5}, sum(0.5**n / n**1.5 for n in range(1, 60))),
        (sp.hyper([1], [2], a), {"a": 3}, math.expm1(3) / 3),
        (Piecewise((sp.sin(a) / a, sp.Ne(a, 0)), (1, True)), {"a": 0}, 1),
        (Piecewise((7, sp.Eq(2 * a, 1)), (1, True)), {"a": 0.5}, 7),
        (Heaviside(a) + sp.sign(a), {"a": 0}, 0.5),
        (Heaviside(1 - sp.tanh(a)), {"a": 100}, 1),
        (a * log(10**400), {"a": 0.5}, 200 * math.log(10)),
        (10**400 * log(1 + a / 10**400), {"a": 2}, 2),
        *((Average(exp(a * x - a**2 / 2), x), {"a": each}, 1) for each in (16, -100)),
        (1 + Average(Heaviside(x - a) * exp(a * x - a**2 / 2), x), {"a": 60}, 1.5),
        (Average(exp(a * x**2), x), {"a": 0.499}, 0.002**-0.5),
        (Average(Heaviside(a * x), x), {"a": 0}, 0.5),
        (Average(abs(x) ** -0.5, x), {}, math.gamma(0.25) / 2**0.25 / math.sqrt(math.pi)),
        (Average(Heaviside(x) * sqrt(x), x), {}, math.gamma(0.75) * 2**-0.75 / math.sqrt(math.pi)),
        (
            Average((1 - sp.cos(x)) / x**2, x),
            {},
            0.5 * math.sqrt(2 * math.pi) * math.erf(0.5**0.5) + math.expm1(-0.5),
        ),
        (Average(Average(exp(a * x * y), y), x), {"a": 0.6}, 1.25),
        (Integral(log(a + sp.cos(x)), (x, 0, pi)), {"a": 2}, math.pi * math.log(1 + math.sqrt(0.75))),
        (Integral(1 / (a + x**2), (x, 0, oo)), {"a": 4}, math.pi / 4),
        (Integral(exp(-((x - a) ** 2) / 8) * x**2, (x, -oo, oo)), {"a": 1}, 5 * math.sqrt(8 * math.pi)),
        (
            Integral(Piecewise((x, x > a), (0, True)) * exp(-(x**2) / 2), (x, -oo, oo)),
            {"a": 1},
            math.exp(-0.5),
        ),
        (stats.Probability(z > a), {"a": 1}, special.ndtr(-1)),
        (stats.Variance(a * z + 1), {"a": 2}, 4),
        (stats.Expectation(z, z > a), {"a": 0}, math.sqrt(2 / math.pi)),
        (stats.Expectation(exp(z * stats.Bernoulli("s", r))), {"r": 0.3}, 0.7 + 0.3 * math.exp(0.5)),
        (sp.Product(1 + a**k, (k, 1, 3)), {"a": 2}, 135),
    ],
    ids=label,
)
def test_a_value(expr, values, expected):
    point = Potential(expr).solve(**values)
    assert abs(point.value - expected) <= point.uncertainty["value"] + 1e-15 * abs(expected)
    assert point.uncertainty["value"] < 1e-9 * abs(expected)


def test_a_value_that_underflows_has_a_bound_above_zero():
    point = Potential(exp(-a)).solve(a=1000)
    assert point.value == 0 < point.uncertainty["value"] < 1e-300


@pytest.mark.parametrize(
    ("expr", "error", "cause"),
    [
        (Average(exp(x**4 / 1000), x), NotConverged, "outgrows the Gaussian"),
        (Average(1 + exp(-(x**3) / 10**30), x), NotConverged, "outgrows the Gaussian towards x=-inf"),
        (Average(exp(x**2 / 2), x), NotConverged, "outgrows the Gaussian"),
        (Average(1 / (x - 0.3), x), NotConverged, "pole at x=0.3"),
        (Average(1 + 1e-30 / (x - 50), x), NotConverged, "pole at x=50"),
        (Average(1 / (x + sp.tanh(x) - 1), x), NotConverged, "pole at x=0.52"),
        (Average(sp.tan(x / 20), x), NotConverged, "pole at x=-?31.4"),
        (Average(Average(exp(x**2 * y**2 / 100), y), x), NotConverged, "outgrows the Gaussian"),
        (Average(1 / (exp(Heaviside(x)) - 1), x), InvalidInput, "no real value"),
        (Average(log(x + 50), x), InvalidInput, "no real value at x=-50"),
        (exp(sp.Integer(1000)), NotConverged, r"10\^434.3 in size, beyond the largest double"),
    ],
    ids=label,
)
def test_what_does_not_exist_is_named(expr, error, cause):
    with pytest.raises(error, match=cause):
        Potential(expr).solve()


@pytest.mark.slow
@pytest.mark.parametrize("integrand", [exp(m + x**4 / 1000), 1 / (x - m)], ids=str)
def test_no_equilibrium_rests_on_a_divergent_average(integrand):
    with pytest.raises(NotConverged, match="diverges"):
        Potential(m**2 - m + Average(integrand, x), {m: (0, 1)}, extremize="min").solve()


@pytest.mark.parametrize(
    ("expr", "values", "root"),
    [
        (m**2 / 2 - T * log(besseli(0, m / T)), {"T": 0.25}, 0.8314620248),
        (m**2 / 2 - T * log(besseli(0, m / T)), {"T": 0.001}, 0.9994996244),
        (m**2 / 2 - T * log(besseli(0.5, m / T) / sqrt(m / T)), {"T": 0.001}, 0.998998998),
        (sp.loggamma(m) - m, {}, 3.203171468),
        (m / 2 + sp.acot(m), {}, 1),
        (m**2 / 2 - T * log(Sum(exp(k * m / T), (k, -1, 1))), {"T": 0.5}, 0.7423732370),
        (m**2 - m * log(10**400), {}, 460.5170186),
        pytest.param((m - 60) ** 2 + m * Average(exp(m * x - m**2 / 2), x), {}, 59.5, marks=pytest.mark.slow),
    ],
    ids=label,
)
def test_a_minimum(expr, values, root):
    assert Potential(expr, {m: (0, oo)}, extremize="min").solve(**values)["m"] == pytest.approx(
        root, rel=1e-9
    )


def test_a_value_at_one_place_makes_no_stationary_point_there():
    point = Potential(m**2 + Piecewise(((exp(m) - 1) / m, sp.Ne(m, 0)), (1, True)), {m: (-1, 1)}).solve()
    assert point["m"] == pytest.approx(
        optimize.brentq(lambda u: 2 * u**3 + (u - 1) * math.exp(u) + 1, -0.5, -0.1)
    )


def imported(potential, folder, monkeypatch):
    spec = importlib.util.spec_from_file_location("written", potential.write(folder))
    monkeypatch.setitem(sys.modules, "written", module := importlib.util.module_from_spec(spec))
    spec.loader.exec_module(module)
    return module


def test_a_written_module_follows_singularities_and_refuses_poles(tmp_path, monkeypatch):
    """The derivatives of these lie in a principal value, and in a jump."""
    averages = Average(log(abs(x - m)), x) + Average(sp.atan(1 / (x - m)), x) + Average(1 / (x**2 + a), x)
    module = imported(Potential(averages, {m: (-oo, oo)}), tmp_path, monkeypatch)
    lorentzian = math.sqrt(math.pi / 2) * special.voigt_profile(0.3, 1, 1) * math.sqrt(2 * math.pi)
    expected = (
        math.sqrt(2) * special.dawsn(0.3 / math.sqrt(2))
        + lorentzian
        - math.sqrt(math.pi / 2) * math.exp(-0.045)
    )
    assert module.equations(m=0.3, a=1)[0] == pytest.approx(expected, abs=1e-11)
    with pytest.raises(module.NotConverged, match=r"a=-4.*pole at x=-?2"):
        module.value(m=0.3, a=[1, -4])


@pytest.mark.slow
def test_a_narrow_peak_inside_a_nest_of_parisis_form():
    weight = 2 + 1e4 * exp(-(10**8) * (FIELD + sp.tanh(FIELD) - 1) ** 2)
    value = Potential(Average(log(Average(weight**m, y)), x) / m).solve(q=0.3, r=0.4, m=1).value
    place = mpmath.findroot(lambda u: u + mpmath.tanh(u) - 1, 0.5)
    area = mpmath.sqrt(mpmath.pi) / (1 + mpmath.sech(place) ** 2)
    mean = mpmath.quad(
        lambda u: mpmath.npdf(u, 0, 0.3**0.5) * mpmath.log(2 + area * mpmath.npdf(place, u, 0.4**0.5)),
        [-6, 0, 6],
    )
    assert value == pytest.approx(float(mean), abs=1e-8)


def site(field):
    return log(2 * cosh(field / T))


@pytest.mark.parametrize(
    "mean",
    [
        Integral(exp(-(x**2) / 2) / sqrt(2 * pi) * site(sqrt(q) * x), (x, -oo, oo)),
        2 * Integral(exp(-0.5 * x**2 / q) * site(x), (x, 0, oo)) / sqrt(2 * pi * q),
        stats.Expectation(site(sqrt(q) * z)),
        stats.Expectation(site(stats.Normal("h", 0, sqrt(q)))),
    ],
    ids=label,
)
def test_sympys_own_gaussian_means(mean):
    glass = Potential(-((1 - q) ** 2) / (4 * T) - T * mean, {q: (0, 1)}, extremize="max")
    assert glass.solve(T=0.5)["q"] == pytest.approx(0.5303683921, abs=1e-10)


def test_they_are_read_wherever_an_expression_is():
    tail = Integral(exp(-(y**2) / 2), (y, -x, oo)) / sqrt(2 * pi)
    assert gaussian_average(Sum(x ** (2 * k), (k, 0, 2)) + stats.Expectation((x + z) ** 2), x) == 7
    assert expand(Sum(exp(k * a), (k, 1, 2)), a, terms=2).as_expr() == 2 + 3 * a
    first, second = (solve.gardner(K=1, alpha=1, constraint=each).q for each in (tail, H(-x)))
    assert first == pytest.approx(second)
    assert theory(margin=Sum(sp.IndexedBase("J")[k], (k, 1, 2))).parameters == ("J[1]", "J[2]", "alpha")
    well = Potential((m - a) ** 2, {m: (0, Sum(k, (k, 1, 2)))})
    assert well.crossing(stats.Expectation((m * z) ** 2) - 4, a=(1, 2.5))["a"] == pytest.approx(2)


def test_indexed_symbols():
    spin, field = sp.IndexedBase("m"), sp.IndexedBase("h")
    magnets = Potential(
        Sum(spin[k] ** 2 / 2 - T * site(spin[k] + field[k]), (k, 1, 2)),
        {spin[1]: (0, 1), spin[2]: (-1, 1)},
        extremize="min",
    )
    point = pickle.loads(pickle.dumps(magnets)).solve(T=0.5, h_1=0, **{"h[2]": -0.1})
    assert (point[spin[1]], point["m[2]"]) == pytest.approx((0.9575040241, -0.9730156867))
    assert magnets.equations[0].subs({spin[1]: 0, field[1]: 0}) == 0


def test_a_name_whose_letters_python_folds():
    epsilon, micro = "\N{GREEK LUNATE EPSILON SYMBOL}", "\N{MICRO SIGN}"
    product = Potential(sp.Symbol(epsilon) * sp.Symbol(micro))
    typed = {"\N{GREEK SMALL LETTER EPSILON}": 2, "\N{GREEK SMALL LETTER MU}": 3}
    assert product.solve(**typed).values == {epsilon: 2, micro: 3}
    assert list(solve.sweep(product.solve, **typed))[:3] == [epsilon, micro, "value"]
    with pytest.raises(InvalidInput, match="twice"):
        product.solve(**typed, **{micro: 1})


def test_a_dummy_is_only_itself():
    u, v = sp.Dummy("x"), sp.Dummy("x")
    assert Potential(Average(Average((u + 2 * v) ** 2, v), u)).solve().value == pytest.approx(5)
    assert Potential(Average((u + x) ** 2, u)).solve(x=2).value == pytest.approx(5)
    with pytest.raises(InvalidInput, match="Two different symbols are called x"):
        Potential(u - v)


POSITIVE = sp.Symbol("x", positive=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda: Potential(Average(Max(POSITIVE, 0), POSITIVE)),
        lambda: Potential(Average(Piecewise((1, POSITIVE > 0), (0, True)), POSITIVE)),
        lambda: Potential(Average(abs(POSITIVE), x)),
        lambda: Potential(Integral(abs(POSITIVE) * exp(-(POSITIVE**2)), (POSITIVE, -oo, oo))),
        lambda: Potential(abs(POSITIVE), {POSITIVE: (-1, 1)}),
        lambda: Potential(abs(POSITIVE)).solve(x=-1),
        lambda: Average(Max(POSITIVE, 0), POSITIVE).evalf(),
        lambda: gaussian_average(Max(POSITIVE, 0), POSITIVE),
    ],
)
def test_a_declaration_that_does_not_hold_is_named(call):
    with pytest.raises(InvalidInput, match="x was declared positive"):
        call()


@pytest.mark.parametrize(
    ("expr", "cause"),
    [
        (Sum(a**k, (k, 0, b)), "fixed, finite number of terms"),
        (Sum(a**k, (k, 0, 10**9)), "limit is 2,000 terms"),
        (Integral(a * x, x), "no limits"),
        (a * z, "outside any Expectation"),
        (stats.Expectation(a * stats.Exponential("e", 1)), "law of e"),
        (sp.IndexedBase("m")[k], "index that is not a number"),
    ],
    ids=label,
)
def test_what_cannot_be_read_is_named(expr, cause):
    with pytest.raises(InvalidInput, match=cause):
        Potential(expr)
