"""What people type is understood, and all else is refused with its cause."""

import math

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from replicalc import InvalidInput, solve
from replicalc.model.activations.covariance import activation_text
from replicalc.model.activations.landmarks import breaks_of
from replicalc.model.activations.numerical import numpy_function
from replicalc.model.activations.parser import parse
from replicalc.model.activations.profile import profile_of
from replicalc_derivations.symbols import x

RELU = sp.Max(0, x)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x^2", x**2),
        ("max(0,x)", RELU),
        (" ReLU ", RELU),
        ("np.maximum(X, 0.0)", RELU),
        ("0.1*x", x / 10),
        ("log(cosh(20 x))", sp.log(sp.cosh(20 * x))),
        ("1e-1x^2 + 2(x - 1) + 3 exp(x)", x**2 / 10 + 2 * x - 2 + 3 * sp.exp(x)),
        ("x/2 if (x > 0) else 0.2x", sp.Piecewise((x / 2, x > 0), (x / 5, True))),
        ("1e-2*x", x / 100),
        ("Max(x, x/5)", sp.Max(x, x / 5)),
        ("|x|", abs(x)),
        ("where(|x| < 1, x, 0)", sp.Piecewise((x, abs(x) < 1), (0, True))),
        ("\N{MINUS SIGN}x^2 + x", x - x**2),
        ("tanh", sp.tanh(x)),
        ("\N{GREEK SMALL LETTER THETA}(x - 1) + Theta(x)", parse("step(x - 1) + step(x)")),
        ("e^x", sp.exp(x)),
        ("2^x", sp.exp(x * sp.log(2))),
        ("clip(x, -1, 1)", sp.Min(1, sp.Max(x, -1))),
        ("x if x > 0 else 0.2*x", sp.Piecewise((x, x > 0), (x / 5, True))),
        ("log(1 + exp(x))", parse("softplus")),
    ],
)
def test_text(text, expected):
    assert parse(text) == expected


@pytest.mark.parametrize(
    "build",
    [
        lambda x: sp.Max(x, 0.25 * x),
        lambda x: sp.Heaviside(x - 1) * sp.exp(-x),
        lambda x: sp.Piecewise((0, x < -1), (x, x <= 1), (1, True)),
        lambda x: sp.Piecewise((1, (x > 0) & (x < 1)), (0, True)),
        lambda x: sp.erf(x / sp.sqrt(2)) + sp.pi * abs(x),
    ],
)
def test_sympy_expressions_in_a_plain_symbol(build):
    parsed = parse(activation_text(build(sp.Symbol("x"))))
    for at in (-1.5, -0.5, 0.5, 1.5):
        assert float(parsed.subs(x, at)) == pytest.approx(float(build(x).subs(x, at)))


@pytest.mark.parametrize(
    ("activation", "cause"),
    [
        ("a*x", "symbol 'a' is unknown"),
        (sp.Symbol("z") ** 2, "symbol 'z' is unknown"),
        (sp.Max(0, sp.Symbol("x", positive=True)), "declared with a sign"),
        ("tahn(x)", "function 'tahn' is unknown. Did you mean tanh"),
        (sp.gamma(x), "function 'gamma' is unknown"),
        ("max(x)", "cannot take 1"),
        ("1/2x", "two ways"),
        ("e^-2 x", "two ways"),
        ("0x1f*x", "unknown"),
        ("", "cannot be read"),
        ("3", "constant"),
        ("x - x", "constant"),
        ("sin(x)^2 + cos(x)^2", "constant"),
        ("step(x - 100)", "constant"),
        ("1/x", "variance is infinite"),
        ("1/(x^2 - 2*x + 1)", "pole at x = 1"),
        ("1/sqrt(|x|)", "variance is infinite"),
        ("exp(x^2/4)", "variance is infinite"),
        ("exp(exp(x))", "variance is infinite"),
        ("exp(x^4/100000)", "variance is infinite"),
        ("x + exp(exp(x - 1e6))", "variance is infinite"),
        ("x + exp(3000 - 1000*(x - 50)^2)", "variance is infinite"),
        ("1/(x - 15)", "pole at x = 15"),
        ("1/(x - 500)", "pole at x = 500"),
        ("1/cos(x/100)", "pole at x = -?157"),
        ("log(x + 200)", "no real value"),
        ("abs(log(x))", "no real value"),
        ("sqrt(x)", "no real value"),
        ("x*sqrt(-1)", "not a finite real"),
        ("x/0", "not a finite real"),
        ("x^x", "positive number as its base"),
        ("sign(sin(2*x))", "more than 8"),
        ("9**9**9", "exponent 387420489 is too large"),
        ("(x^20)^20", "exponent 400 is too large"),
        ("x*exp(1e8*log(9))", "exponent"),
        ("x*12^0.123456789", "too fine"),
        ("1e300*x", "above 1e9"),
        ("1e999*x", "not allowed"),
        ("x+" * 100 + "x", "within 200"),
        ("-" * 30 + "x", "more than 20 deep"),
        ("__import__('os')", "function 'import' is unknown"),
        ("open('/etc/passwd')", "character"),
        ("os.system(x)", "function 'system' is unknown"),
        ("leaky_relu(x)", "0.01 in PyTorch"),
        ("nn.gelu(x)", "exact in some libraries"),
        ("gelu(x, approximate='fast')", "is unknown"),
        ("relu(x, axis=1)", "cannot take the argument axis"),
        ("layers.ReLU(6)", "Name the arguments"),
        ("lambda z: z + x", "also holds x"),
        ("np.where(x > 0)", "three arguments"),
        ("x.astype(int)", "whole numbers"),
        ("x.to(torch.long)", "whole numbers"),
        ("x.type(torch.LongTensor)", "whole numbers"),
        ("x.astype('i4')", "whole numbers"),
        ("x.astype(bool)", "whole numbers"),
        ("x // 2", "not allowed"),
        ("x + step(1e-400*x)", "too small"),
        ("x.real", "not allowed"),
        ("x if (x > 0) < x else 0", "holds another"),
        ("x if x else 0", "not a condition"),
        (math.tanh, "cannot be a"),
        (None, "cannot be a"),
    ],
)
def test_refusals(activation, cause):
    with pytest.raises(InvalidInput, match=cause):
        solve.gardner(K=math.inf, alpha=1, activation=activation)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "step(x-0,5)",
            "Heaviside(x-0,1)",
            "step(x - 0, 5)",
            "step(0,5-x)",
            "step(x-0,05)",
            "step(x-1,000)",
        ),
        *("max(x,0,5)", "min(1,5,x)", "relu(x-0,5)", "elu(x+1,5)", "leaky_relu(x,0,1)", "clip(x-0,5)"),
        *("log(1+x^2,5)", "softplus(x,1,25)", "0,5*x", "0, 5*x", "x^1,5", "exp(-,5*x)", "x > 0,5"),
    ],
)
def test_a_decimal_comma_is_named(text):
    with pytest.raises(InvalidInput, match="The comma in"):
        parse(text, "constraint", constant=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("clip(x,0,6)", sp.Min(6, RELU)),
        ("hardtanh(x,-1,1)", sp.Min(1, sp.Max(x, -1))),
        ("max(0,1-x)", sp.Max(0, 1 - x)),
        ("max(x, 0, 5)", sp.Max(x, 5)),
        ("where(x>0,1,0)", sp.Piecewise((1, x > 0), (0, True))),
        ("np.heaviside(x-1,0) + np.heaviside(x-2,0.5)", sp.Heaviside(x - 1) + sp.Heaviside(x - 2)),
        ("log(cosh(x),5)", sp.log(sp.cosh(x)) / sp.log(5)),
    ],
)
def test_a_comma_with_one_reading_separates(text, expected):
    assert parse(text) == expected


def test_finite_K_is_refused():
    with pytest.raises(InvalidInput, match="needs K=inf"):
        solve.gardner(K=3, alpha=1, activation="relu")


NAMES = [
    "abs",
    "exp",
    "log",
    "sqrt",
    "relu",
    "tanh",
    "erf",
    "sign",
    "step",
    "softplus",
    "sigmoid",
    "elu",
    "sin",
]
FORMULAS = st.recursive(
    st.sampled_from(["x", "x", "x", "0", "1", "9", "0.5", "1e9", "1e-9", "pi", "(-1)"]),
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from([*"+-*/^<"]), inner),
        st.builds("{}({})".format, st.sampled_from(NAMES), inner),
        st.builds("{}({}, {})".format, st.sampled_from(["max", "min"]), inner, inner),
        st.builds("({} if {} > {} else {})".format, inner, inner, inner, inner),
    ),
    max_leaves=8,
)
TOKENS = st.lists(st.sampled_from([*NAMES, *"x9.e()(),+-*/^|<=& ", "if", "else", "true", "piecewise"])).map(
    "".join
)


def is_understood_or_refused(text):
    try:
        g = parse(text)
        profile = profile_of(g, text)
    except InvalidInput as error:
        return str(error).startswith("activation=")
    return g.free_symbols == {x} and profile.reach >= 10


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.text(max_size=30) | TOKENS | FORMULAS)
def test_any_text(text):
    assert is_understood_or_refused(text)


@pytest.mark.slow
@settings(max_examples=5000, derandomize=True, deadline=None)
@given(TOKENS | FORMULAS)
def test_many_more_texts(text):
    assert is_understood_or_refused(text)


def test_another_argument_is_read_under_its_own_name():
    assert parse("1/2", argument="constraint", constant=True) == sp.S.Half
    with pytest.raises(InvalidInput, match="constraint='y' is not valid"):
        parse("y", argument="constraint")
    with pytest.raises(InvalidInput, match="constraint cannot be a list"):
        activation_text([], argument="constraint")


def test_breaks_and_values_of_an_expression():
    g = parse("(abs(x) < 1/2) + max(x, 2)")
    assert breaks_of(g) == pytest.approx([-0.5, 0, 0.5, 2])
    assert list(numpy_function(g)([0.0, 1.0, 3.0])) == [3, 2, 3]


@pytest.mark.parametrize(
    ("plain", "spellings"),
    [
        (
            "relu",
            "F.relu(x); jax.nn.relu; nn.ReLU(); nn.ReLU(True); torch.nn.ReLU(inplace=True)(x); x.relu()",
        ),
        ("relu", "x.clamp(min=0); np.clip(x, 0, None); jnp.clip(x, 0, jnp.inf); tf.keras.activations.relu"),
        ("relu", "lambda z: max(z, 0); g(x) = max(0, x); def f(h):\r\n  return K.maximum(h, 0.)"),
        ("tanh", "jnp.tanh(x); tf.math.tanh(x); nn.Tanh(); act = lambda x: torch.tanh(input=x)"),
        ("max(x, x/5)", "leaky_relu(x, 0.2); F.leaky_relu(x, negative_slope=0.2); nn.LeakyReLU(0.2, True)"),
        ("max(x, x/5)", "tf.nn.leaky_relu(x); keras.activations.relu(x, alpha=0.2); LeakyReLU(0.2)"),
        ("max(x, x/100)", "F.leaky_relu(x); jax.nn.leaky_relu; nn.LeakyReLU()"),
        ("max(x, 0.3*x)", "keras.layers.LeakyReLU(); prelu(x, 0.3)"),
        ("x if x > 0 else 0", "np.where(x>0, x, 0); torch.where(x > 0, x, torch.zeros_like(x))"),
        (
            "x*(x > 0)",
            "x * (x > 0).float(); x * (x > 0).astype(np.float32); x.to(torch.float64) * (x > 0).long()",
        ),
        ("softplus", "np.log1p(np.exp(x)); jnp.logaddexp(x, 0); F.softplus(x, beta=1, threshold=20)"),
        ("clip(x, -1, 1)", "hardtanh; jax.nn.hard_tanh(x); tf.clip_by_value(x, -1, 1)"),
        ("clip(x, 0, 6)", "relu6; nn.ReLU6(); layers.ReLU(max_value=6); F.hardtanh(x, min_val=0, max_val=6)"),
        ("gelu", "F.gelu(x); nn.GELU(); jax.nn.gelu(x, approximate=False)"),
        ("x*(1 + tanh(sqrt(2/pi)*(x + 0.044715*x^3)))/2", "jax.nn.gelu(x); nn.GELU(approximate='tanh')"),
        ("x^2", "np.square(x); x.pow(2); np.power(x, 2); x\N{SUPERSCRIPT TWO}"),
    ],
)
def test_spellings_of_other_libraries(plain, spellings):
    for text in spellings.split("; "):
        assert parse(text) == parse(plain), text


@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("selu", lambda v: 1.0507009873554805 * (v if v > 0 else 1.6732632423543772 * math.expm1(v))),
        ("celu(x, alpha=2)", lambda v: v if v > 0 else 2 * math.expm1(v / 2)),
        ("nn.ELU(0.5)", lambda v: v if v > 0 else math.expm1(v) / 2),
        ("mish", lambda v: v * math.tanh(math.log1p(math.exp(v)))),
        ("jax.nn.soft_sign", lambda v: v / (1 + abs(v))),
        ("hard_swish", lambda v: v * min(max(v + 3, 0), 6) / 6),
        ("F.logsigmoid(x)", lambda v: -math.log1p(math.exp(-v))),
        ("softshrink", lambda v: math.copysign(max(abs(v) - 0.5, 0), v)),
        ("nn.Threshold(1, -2)", lambda v: v if v > 1 else -2),
        ("relu(x, 0.1, 3, 1)", lambda v: min(v, 3) if v > 1 else (v - 1) / 10),
        ("scipy.stats.norm.cdf(x)", lambda v: (1 + math.erf(v / math.sqrt(2))) / 2),
        ("leaky_relu(x, 2)", lambda v: v if v > 0 else 2 * v),
        ("where(~(x > 0) | (x > 2), 1, x)", lambda v: v if 0 < v <= 2 else 1),
    ],
)
def test_units_against_their_definitions(text, function):
    at = [-4.0, -0.7, 0.2, 1.5, 3.5]
    assert list(numpy_function(parse(text))(at)) == pytest.approx(list(map(function, at)), abs=1e-14)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("log(cosh(200*x))", [1000 - math.log(2), 1000 - math.log(2)]),
        ("sinh(200*x)/cosh(200*x)", [-1, 1]),
        ("exp(100*x)/sqrt(1 + exp(200*x))", [math.exp(-500), 1]),
        ("log(exp(200*x) + exp(-100*x) + 2)", [500, 1000]),
        ("log(sigmoid(200*x))", [-1000, 0]),
        ("where(x > 0, log(2 + exp(200*x)), max(x, log(cosh(200*x))/x))", [-5, 1000]),
    ],
)
def test_parts_may_leave_the_range_of_doubles(text, values):
    assert list(numpy_function(parse(text))([-5.0, 5.0])) == pytest.approx(values, rel=1e-12, abs=1e-300)
