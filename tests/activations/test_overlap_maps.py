"""The overlap map Q2(q): closed forms against known kernels, and the series against closed forms."""

import math

import numpy as np
import pytest
import sympy as sp
from scipy import integrate
from scipy.special import expit, ndtr

from replicalc import DerivationError
from replicalc.model.activations import covariance, custom
from replicalc.model.activations.covariance import covariance_of
from replicalc.model.activations.parser import parse
from replicalc.model.activations.profile import profile_of
from replicalc_derivations.committee.asymptotics import large_k
from replicalc_derivations.model import COMMITTEE
from replicalc_derivations.one_field import activation
from replicalc_derivations.symbols import q

slow = pytest.mark.slow
ARC_COSINE = (sp.sqrt(1 - q**2) + q * (sp.pi - sp.acos(q))) / (2 * sp.pi)  # E relu(u) relu(v)
RELU = ARC_COSINE - 1 / (2 * sp.pi)


@pytest.mark.parametrize(
    ("text", "known"),
    [
        ("sign", sp.asin(q)),
        ("3*step(x) + 7", sp.asin(q)),
        ("erf", sp.asin(2 * q / 3)),
        ("relu", RELU),
        ("abs", RELU - q / 4),
        ("max(x, x/5)", 16 * RELU + 5 * q),
        ("sigmoid(sign(x))", sp.asin(q)),
        ("x^3", 9 * q + 6 * q**3),
        ("x^2 + x", q + 2 * q**2),
        ("sin", sp.sinh(q)),
        ("exp", sp.exp(q) - 1),
    ],
)
def test_closed_forms(text, known):
    Q = activation.closed_form(parse(text))
    for at in (sp.Rational(1, 7), sp.Rational(99, 100)):
        assert abs((Q - known / known.subs(q, 1)).subs(q, at).evalf(30, chop=True)) < 1e-25
    assert covariance_of(text).method == "closed form"


@pytest.mark.parametrize(
    "text", ["tanh", "relu(x - 1)", "sin(relu(x))", "sin(x + 2.000000001)", "x*exp(-1e8)"]
)
def test_no_closed_form_is_said_at_once(text):
    with pytest.raises(DerivationError, match="No closed form"):
        activation.closed_form(parse(text))


def test_sign_gives_the_arcsine_law_of_the_committee():
    assert activation.closed_form(parse("sign")) == large_k.derive(COMMITTEE).overlap_map.value


def test_built_in_names_agree_and_equal_formulas_take_them():
    assert tuple(activation.BUILT_IN) == covariance.BUILT_IN
    assert covariance_of("max(0, x)") is covariance_of(" ReLU") is covariance_of(sp.Max(sp.Symbol("x"), 0))


@pytest.mark.parametrize("name", covariance.BUILT_IN)
def test_built_in_maps_keep_their_stated_accuracy_at_both_ends(name):
    known, Q = covariance_of(name), activation.closed_form(parse(name))
    for logit in (-600, -40, -3, 0, 2, 9, 30, 220):
        at = 1 / (1 + sp.exp(sp.Float(-logit, 700)))
        exact = [float(each.subs(q, at).evalf(700)) for each in (Q, 1 - Q, Q.diff(q), Q.diff(q, 2))]
        found = known.values(float(at), float(1 - at))
        assert found == pytest.approx(exact, rel=float(known.error(logit)), abs=0)


@pytest.mark.parametrize(
    "text",
    [
        "abs(x) + sign(x)/3",
        *(
            pytest.param(each, marks=slow)
            for each in ("relu", "abs", "gelu", "erf(5*x)", "x^3*erf(x)", "cos(3*x)", "x^20")
        ),
    ],
)
def test_series_against_closed_forms(text):
    closed = covariance_of(text)
    _, series = custom._from_series(text, profile_of(parse(text), text))
    logits = np.linspace(-17.7, 31.7, 78)
    found, exact = (each.values(expit(logits), expit(-logits)) for each in (series, closed))
    assert np.all(
        custom._relative_errors(logits, found, exact) <= series.error(logits) + closed.error(logits)
    )
    assert series.error(14) < 1e-9
    assert series.slope_at_one == pytest.approx(
        closed.slope_at_one, rel=series.slope_error + closed.slope_error
    )
    assert series.starts_flat == closed.starts_flat


def test_clipped_unit_by_prices_theorem():
    # The slope of the covariance is the chance that both fields lie where the unit is linear.
    def both_inside(q):
        def integrand(u):
            inside = np.diff(ndtr((np.array([-1, 1]) - q * u) / math.sqrt(1 - q**2)))[0]
            return inside * math.exp(-(u**2) / 2) / math.sqrt(2 * math.pi)

        return integrate.quad(integrand, -1, 1, points=[-0.99, 0.99], epsabs=1e-14, epsrel=1e-13)[0]

    clipped, variance = covariance_of("clip(x, -1, 1)"), 1 - 2 * math.exp(-0.5) / math.sqrt(2 * math.pi)
    assert clipped.method == "Hermite series and quadrature"
    for at in (0.0, 0.3, 0.9, 0.9999):
        assert clipped.values(at, 1 - at)[2] == pytest.approx(both_inside(at) / variance, rel=1e-11)
    assert clipped.slope_at_one == pytest.approx((1 - 2 * ndtr(-1)) / variance, rel=clipped.slope_error)


@slow
@pytest.mark.parametrize(("text", "g"), [("tanh", np.tanh), ("softplus", lambda x: np.logaddexp(0, x))])
def test_smooth_units_against_a_tensor_grid(text, g):
    x = np.linspace(-10, 10, 201)
    weights = np.exp(-(x**2) / 2) / np.exp(-(x**2) / 2).sum()
    centred = g(x) - weights @ g(x)
    for at in (0.1, 0.7, 0.999):
        exact = (
            (weights * centred)
            @ g(at * x[:, None] + math.sqrt(1 - at**2) * x)
            @ weights
            / (weights @ centred**2)
        )
        assert covariance_of(text).values(at, 1 - at)[0] == pytest.approx(exact, rel=1e-12)


@pytest.mark.parametrize(
    ("text", "is_rough"),
    [
        ("step(x - 1)", True),
        ("x + 1e-6*sign(x - 0.3)", True),
        ("sqrt(|x|)", True),
        ("|x|^0.75", False),
        ("(exp(x) - 1)/x", False),
        ("relu(x - 1)", False),
    ],
)
def test_an_infinite_slope_is_recognised(text, is_rough):
    assert math.isinf(profile_of(parse(text), text).rough_part) == is_rough


def test_overlap_map_is_the_correlation_of_the_sums():
    # Two wide machines whose fields have the correlation q disagree with the chance acos(Q2) / pi.
    at, samples = 0.6, 20_000
    u, noise = np.random.default_rng(0).standard_normal((2, samples, 200), dtype=np.float32)
    outputs = [
        np.maximum(field, 0).mean(axis=1) > 1 / math.sqrt(2 * math.pi) for field in (u, at * u + 0.8 * noise)
    ]
    expected = math.acos(covariance_of("relu").values(at, 1 - at)[0]) / math.pi
    assert np.mean(outputs[0] != outputs[1]) == pytest.approx(expected, abs=3 * 0.5 / math.sqrt(samples))


@pytest.mark.parametrize(
    ("text", "capacity"),
    [
        ("(exp(20*x)-1)/(exp(20*x)+1)", 11.538220762),
        pytest.param("max(x,0)+log1p(exp(-abs(x)))", 2.161056105, marks=pytest.mark.slow),
    ],
)
def test_a_unit_as_it_is_written_for_floating_point(text, capacity):
    assert 2 * covariance_of(text).slope_at_one == pytest.approx(capacity, abs=1e-9)
