"""Power-log series, Gaussian tails and boundary layers, against mpmath."""

import mpmath
import pytest
import sympy as sp

from replicalc.errors import DerivationError, InvalidInput
from replicalc.symbolic import finite_parts
from replicalc.symbolic.boundary_layer import FinitePart
from replicalc.symbolic.expansion import expand
from replicalc.symbolic.nodes import Average, H, Hazard, HazardExcess, LogH, density
from replicalc.symbolic.power_log import LOG, Series

t, a = sp.symbols("t a", positive=True)
x, u = sp.symbols("x u", real=True)
HALF = sp.S.Half

MPMATH = [
    {
        "H": lambda z: mpmath.ncdf(-z),
        "LogH": lambda z: mpmath.log(mpmath.ncdf(-z)),
        "Hazard": lambda z: mpmath.npdf(z) / mpmath.ncdf(-z),
        "HazardExcess": lambda z: mpmath.npdf(z) / mpmath.ncdf(-z) - z,
    },
    "mpmath",
]


def assert_error_is_the_next_term(terms, exact, rel):
    """What each partial sum leaves out is, to leading order, the first term that it omits."""
    assert len(terms) > 1
    for count, term in enumerate(terms):
        assert float((exact - sum(terms[:count])) / term) == pytest.approx(1, rel=rel)


@pytest.mark.parametrize(
    "expr",
    [
        sp.sqrt(1 + t) / (t - t**2),
        sp.log(t + t ** sp.Rational(3, 2)) / (1 + t),
        sp.exp(t * sp.log(t)) - 1,
        (1 + t) ** (1 / t),
        (2 * t + t**2) ** sp.Rational(-2, 3),
        sp.sqrt(1 + t**3) - 1,
        abs(t**2 - t) + t**5 + t**6,
        sp.asin(1 - t),
        sp.acos(t - 1),
        sp.asin(2 * (1 - t) / 3) / sp.asin(sp.Rational(2, 3)) - 1,
        sp.acos(2 / sp.pi * sp.asin(1 - t)),
        sp.atan(1 / t + 1),
        sp.atan(t * sp.log(t)),
        (sp.sqrt(1 - (1 - t) ** 2) + (1 - t) * sp.acos(t - 1) - 1) / (sp.pi - 1) - 1,
        sp.loggamma(1 / t + HALF),
        H(1 + t),
        LogH(t),
        LogH(1 / t),
        LogH(2 / t + 1),
        Hazard(1 / sp.sqrt(t)),
        HazardExcess(1 / t),
        Hazard(1 / t) * HazardExcess(1 / t) - 1,
    ],
    ids=str,
)
def test_each_term_is_what_the_ones_before_leave_out(expr):
    series = expand(expr, t, terms=4)
    assert len(series.terms) == 4
    with mpmath.workdps(400):
        point = mpmath.mpf(10) ** -16
        exact = sp.lambdify(t, expr, MPMATH)(point)
        assert_error_is_the_next_term(sp.lambdify(t, series.summands(), MPMATH)(point), exact, rel=1e-3)


def test_a_large_variable_expands_in_its_reciprocal():
    series = expand(a * sp.log(1 + a), 1 / a, terms=3)
    assert series.summands() == (a * sp.log(a), 1, -1 / (2 * a))


def test_the_error_order_follows_the_arithmetic():
    rough = Series.of(t, [(-1, 1), (0, 3)], order=1)
    assert (rough * rough).order == 0
    assert (rough + Series.of(t, [(2, 1)])).terms == rough.terms
    assert rough.power(-1, depth=10) == Series.of(t, [(1, 1), (2, -3)], order=3)
    assert rough.log(order=10) == Series.of(t, [(0, -LOG), (1, 3)], order=2)
    assert (rough - rough).order == 1


def test_what_is_smaller_than_every_power_drops_out():
    assert expand(H(1 / t) * LogH(1 / t) + LogH(-1 / t) + sp.exp(-1 / t), t).vanishes
    assert expand(H(-1 / t) + HazardExcess(-1 / t), t, terms=5).as_expr() == 1 + 1 / t


def test_equal_logarithms_cancel():
    assert expand(sp.log(6 * t + t**2) - sp.log(2 * t) - sp.log(3), t).as_expr() == t / 6


@pytest.mark.parametrize(
    ("expr", "reason"),
    [
        (sp.exp(1 / t), "faster than every power"),
        (1 / sp.log(t), "holds a logarithm"),
        (1 / H(1 / t), "smaller than every power"),
        (sp.sqrt(t - 1), "negative"),
        (sp.log(t - 1), "negative"),
        (sp.sin(1 / t), "No rule"),
        (t**a, "not a rational power"),
        (LogH(x / t), "sign of x is unknown"),
        (sp.exp(t) * sp.exp(-t / (1 + t)) * sp.exp(-(t**2) / (1 + t)) - 1, "fewer terms"),
        (Average(LogH(x / t) * H((x - 1) / t), x), "more than one layer"),
        (Average(LogH(x / t + 1 / t**2), x), "moves to infinity"),
        (Average(sp.log(t + H(x)), x), "No closed form"),
    ],
    ids=str,
)
def test_what_has_no_series_is_refused(expr, reason):
    with pytest.raises(DerivationError, match=reason):
        expand(expr, t, terms=4)


@pytest.mark.parametrize(
    "f", [LogH(u), H(u) * LogH(u), Hazard(u) ** 2, u * Hazard(u), (Hazard(u) * HazardExcess(u)) ** 2], ids=str
)
@pytest.mark.slow
def test_boundary_layer_formula_against_quadrature(f):
    series = expand(Average(f.subs(u, a * x), x), 1 / a, terms=4)
    values = {part: finite_parts.evaluate(part) for part in series.as_expr().atoms(FinitePart)}
    slope, function = 1000, sp.lambdify(u, f, MPMATH)
    with mpmath.workdps(45):
        panels = [0, *(2**k for k in range(15))]
        exact = mpmath.quad(
            lambda z: (function(z) + function(-z)) * mpmath.npdf(z, 0, slope), panels, method="gauss-legendre"
        )
        terms = [term.xreplace(values).subs(a, slope).evalf(40) for term in series.summands()]
        assert_error_is_the_next_term(terms, sp.Float(exact, 45), rel=0.01)


def test_a_layer_agrees_with_a_closed_form():
    # E H(ax) H(-ax) is an orthant probability.
    layer = expand(Average(H(a * x) * H(-a * x), x), 1 / a, terms=2).as_expr()
    closed = expand(sp.acos(a**2 / (1 + a**2)) / (2 * sp.pi), 1 / a, terms=2).as_expr()
    values = {part: finite_parts.evaluate(part) for part in layer.atoms(FinitePart)}
    assert abs((layer.xreplace(values) - closed).subs(a, 1).evalf(40)) < 1e-29


def test_an_average_without_a_layer_is_taken_term_by_term():
    averaged = expand(Average(sp.exp(-(x**2) * (1 + t)), x), t, terms=3)
    assert averaged.terms == expand(1 / sp.sqrt(3 + 2 * t), t, terms=3).terms


def test_finite_part_of_log_h():
    assert float(finite_parts.evaluate(FinitePart(LogH(u), u))) == pytest.approx(-2.30141591328022, abs=1e-14)


@pytest.mark.parametrize(
    "f", [H(u) * (Hazard(u) * HazardExcess(u)) ** 2, H(u) * LogH(u), density(u) * Hazard(u)], ids=str
)
def test_ratios_found_by_parts_agree_with_quadrature(f):
    top, bottom = FinitePart(f, u), FinitePart(H(u) * Hazard(u) ** 2, u)
    numerical = finite_parts.evaluate(top) / finite_parts.evaluate(bottom)
    assert abs(numerical - finite_parts.ratio(top, bottom)) < 1e-28


def test_unrelated_integrals_have_no_ratio():
    with pytest.raises(DerivationError, match="does not relate"):
        finite_parts.ratio(FinitePart(H(u) * Hazard(u) ** 3, u), FinitePart(H(u) * Hazard(u) ** 2, u))


KAPPA, M = sp.Symbol("kappa", real=True), sp.Symbol("m", positive=True)
STEEP, SHIFTED = x * sp.sqrt((1 - t) / t), (KAPPA + sp.sqrt(1 - t) * x) / sp.sqrt(t)


def test_a_margin_moves_the_layer():
    leading = expand(Average(LogH(SHIFTED), x), t).as_expr()
    assert sp.expand(leading + ((1 + KAPPA**2) * H(-KAPPA) + KAPPA * density(KAPPA)) / (2 * t)) == 0


def test_a_finite_part_with_a_parameter_has_a_value():
    series = expand(Average(sp.log(M + (1 - M) * H(STEEP)), x), t, 2).as_expr()
    assert float(series.subs({t: sp.Rational(1, 1000), M: 0.2})) == pytest.approx(-0.7956, abs=1e-5)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("f", "terms"),
    [
        (LogH(SHIFTED.subs(KAPPA, -0.37)), 2),
        (sp.log(2 * sp.cosh(x / sp.sqrt(t))), 2),
        (sp.exp(-(x**2) / t), 2),
        (sp.Max(0, x - t), 3),
        slow(LogH(SHIFTED), 5),
        slow(sp.log(M + (1 - M) * H(SHIFTED)), 3),
        slow(H(SHIFTED) * LogH(SHIFTED), 2),
        slow(Hazard(STEEP), 3),
        slow(LogH(STEEP) * H(x), 3),
        slow(sp.tanh((x + 1) / sp.sqrt(t)) ** 2, 3),
        slow(sp.log((1 + sp.erf(STEEP)) / 2), 3),
        slow(sp.exp(-(STEEP**2)) / H(STEEP) ** 2, 2),
        slow(LogH(x + t), 3),
    ],
    ids=str,
)
def test_the_series_of_an_average_against_its_quadrature(f, terms):
    point = {t: sp.Rational(1, 10**4), KAPPA: HALF, M: sp.Rational(1, 5)}
    summands = [each.subs(point).evalf(18) for each in expand(Average(f, x), t, terms).summands()]
    assert_error_is_the_next_term(summands, Average(f, x).subs(point).evalf(18), rel=0.05)


def test_error_functions_go_through_the_tail():
    assert expand(sp.erf(1 / t), t, 3).as_expr() == 1
    assert (
        expand(sp.log(sp.erfc(1 / t)), t, 3).as_expr() == -1 / t**2 + sp.log(t) - sp.log(sp.pi) / 2 - t**2 / 2
    )
    assert expand(sp.erf(t) * sp.cosh(t), t, 2).as_expr() == (
        2 * t / sp.sqrt(sp.pi) + t**3 / (3 * sp.sqrt(sp.pi))
    )


def test_a_plain_symbol_serves_as_the_small_one():
    plain = sp.Symbol("t")
    assert expand(sp.sqrt(plain**2 + t**3), plain, 2).as_expr() == plain + plain**2 / 2


@pytest.mark.parametrize(
    ("expr", "terms"), [((1 + t + a) ** 10_000, 2), (LogH(a + M * t) / sp.cbrt(1 + a + t), 30)], ids=str
)
def test_too_much_work_is_refused(expr, terms):
    with pytest.raises(DerivationError, match="grows too large"):
        expand(expr, t, terms)


@pytest.mark.parametrize(("expr", "terms"), [("t", 1), ([t], 1), (sp.nan, 1), (t, 0), (t, 1.5)], ids=str)
def test_bad_arguments(expr, terms):
    with pytest.raises(InvalidInput):
        expand(expr, t, terms)
