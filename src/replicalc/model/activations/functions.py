"""The functions that a formula may use, under the names and keywords of NumPy, SciPy, JAX, PyTorch and Keras."""

from collections.abc import Callable

import sympy as sp

from replicalc.symbolic.nodes import LogAddExp, Logistic

MAX_EXPONENT = 20
_EXPONENT_GRID = 300  # hundredths and thirds. SymPy takes exact roots, at a cost that grows with their order


class Refused(Exception):
    """Why the text is not an activation."""


def exp(z: sp.Expr) -> sp.Expr:
    for term in sp.Add.make_args(z):  # SymPy turns exp(n log(b)) into b**n
        factor, rest = term.as_coeff_Mul()
        if rest.has(sp.log) and (rest.is_number or isinstance(rest, sp.log)):
            check_exponent(factor)
    return sp.exp(z)


def log(z: sp.Expr) -> sp.Expr:
    return LogAddExp(0, (z - 1).args[0]) if isinstance(z - 1, sp.exp) and z.free_symbols else sp.log(z)


def _log_of_base(base: sp.Expr) -> sp.Expr:
    if not (base.is_number and base.is_positive and base != 1):
        raise Refused(f"A logarithm cannot have the base {base}. Give a positive number other than 1")
    return sp.log(base)


def power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    if exponent.is_number:
        check_exponent(exponent)
        return base**exponent
    if not (base.is_number and base.is_positive):
        raise Refused("An exponent that is no number needs a positive number as its base")
    return exp(exponent * sp.log(base))


def check_exponent(exponent: sp.Expr) -> None:
    if abs(exponent) > MAX_EXPONENT:
        raise Refused(f"The exponent {exponent} is too large. Keep it from -{MAX_EXPONENT} to {MAX_EXPONENT}")
    if exponent.is_Rational and _EXPONENT_GRID % exponent.q:
        raise Refused(f"The exponent {exponent} is too fine. Round it to two decimals")


_HALF, _ONE = sp.S.Half, sp.S.One
_SELU_ALPHA, _SELU_SCALE = sp.Rational("1.6732632423543772"), sp.Rational("1.0507009873554805")


def _sigmoid(z: sp.Expr) -> sp.Expr:
    return Logistic(z) if z.free_symbols else 1 / (1 + exp(-z))


def _clip(z: sp.Expr, low: sp.Expr | None = None, high: sp.Expr | None = None) -> sp.Expr:
    z = z if low is None else sp.Max(z, low)
    return z if high is None else sp.Min(z, high)


def _relu(
    z: sp.Expr, slope: sp.Expr = sp.S.Zero, high: sp.Expr | None = None, threshold: sp.Expr = sp.S.Zero
) -> sp.Expr:
    if threshold != 0:
        return sp.Piecewise((_clip(z, high=high), z > threshold), (slope * (z - threshold), True))
    if not slope.is_number:
        raise Refused("The slope of a ReLU must be a number")
    return _clip((sp.Max if slope <= 1 else sp.Min)(z, slope * z), high=high)


def _elu(z: sp.Expr, alpha: sp.Expr = _ONE) -> sp.Expr:
    return sp.Max(z, 0) + alpha * (exp(sp.Min(z, 0)) - 1)


def _gelu(z: sp.Expr, approximate: object = False) -> sp.Expr:
    if approximate in (False, "none"):
        return z * (1 + sp.erf(z / sp.sqrt(2))) / 2
    if approximate in (True, "tanh"):
        return z * (1 + sp.tanh(sp.sqrt(2 / sp.pi) * (z + sp.Rational("0.044715") * z**3))) / 2
    raise Refused(f"approximate={approximate!r} is unknown. Give True, False, 'tanh' or 'none'")


def _softplus(z: sp.Expr, beta: sp.Expr = _ONE, threshold: sp.Expr = sp.oo) -> sp.Expr:
    # PyTorch turns linear at the threshold only to avoid overflow. From its default on, that changes 2e-9.
    if not threshold >= 20:
        raise Refused("A softplus with a threshold below 20 jumps there. Write its two cases with where")
    return log(1 + exp(beta * z)) / beta


def _step(z: sp.Expr, at_zero: sp.Expr = _HALF) -> sp.Expr:
    if not (at_zero.is_number and 0 <= at_zero <= 1):
        raise Refused(f"A step cannot have the value {at_zero} at its jump. Give one from 0 to 1, or none")
    return sp.Heaviside(z)


def _hardsigmoid(z: sp.Expr) -> sp.Expr:
    return _clip(z / 6 + _HALF, 0, 1)


# Each takes the arguments that its signature shows. Names are in lower case, without underscores.
FUNCTIONS: dict[str, Callable[..., sp.Expr]] = {
    "abs": lambda z: sp.Abs(z),
    "add": lambda a, b: a + b,
    "asinh": lambda z: sp.asinh(z),
    "atan": lambda z: sp.atan(z),
    "cbrt": lambda z: sp.sign(z) * sp.cbrt(abs(z)),
    "celu": lambda z, alpha=_ONE: sp.Max(z, 0) + alpha * (exp(sp.Min(z, 0) / alpha) - 1),
    "clampmax": lambda z, high: sp.Min(z, high),
    "clampmin": lambda z, low: sp.Max(z, low),
    "clip": _clip,
    "cos": lambda z: sp.cos(z),
    "cosh": lambda z: sp.cosh(z),
    "divide": lambda a, b: a / b,
    "elu": _elu,
    "erf": lambda z: sp.erf(z),
    "erfc": lambda z: sp.erfc(z),
    "exp": lambda z: exp(z),
    "exp2": lambda z: power(sp.S(2), z),
    "expm1": lambda z: exp(z) - 1,
    "gelu": _gelu,
    "hardshrink": lambda z, threshold=_HALF: sp.Piecewise((z, abs(z) > threshold), (0, True)),
    "hardsigmoid": _hardsigmoid,
    "hardswish": lambda z: z * _hardsigmoid(z),
    "hardtanh": lambda z, low=-1, high=1: _clip(z, low, high),
    "heaviside": _step,
    "identity": lambda z: z,
    "leakyrelu": lambda z, slope: _relu(z, slope),
    "log": lambda z, base=sp.E: log(z) / _log_of_base(base),
    "log10": lambda z: log(z) / sp.log(10),
    "log1p": lambda z: log(1 + z),
    "log2": lambda z: log(z) / sp.log(2),
    "logaddexp": lambda a, b: (
        LogAddExp(*sp.ordered([a, b])) if (a - b).free_symbols else a + log(1 + exp(b - a))
    ),
    "logsigmoid": lambda z: -_softplus(-z),
    "max": lambda a, b, *more: sp.Max(a, b, *more),
    "min": lambda a, b, *more: sp.Min(a, b, *more),
    "mish": lambda z: z * sp.tanh(_softplus(z)),
    "multiply": lambda a, b: a * b,
    "ndtr": lambda z: (1 + sp.erf(z / sp.sqrt(2))) / 2,
    "negative": lambda z: -z,
    "oneslike": lambda z: _ONE,
    "power": lambda z, exponent: power(z, exponent),
    "prelu": lambda z, slope=_HALF / 2: _relu(z, slope),
    "reciprocal": lambda z: 1 / z,
    "relu": _relu,
    "relu6": lambda z: _clip(z, 0, 6),
    "rsqrt": lambda z: 1 / sp.sqrt(z),
    "sech": lambda z: 1 / sp.cosh(z),
    "selu": lambda z: _SELU_SCALE * _elu(z, _SELU_ALPHA),
    "sigmoid": _sigmoid,
    "sign": lambda z: sp.sign(z),
    "silu": lambda z, beta=_ONE: z * _sigmoid(beta * z),
    "sin": lambda z: sp.sin(z),
    "sinh": lambda z: sp.sinh(z),
    "softplus": _softplus,
    "softshrink": lambda z, threshold=_HALF: z - _clip(z, -threshold, threshold),
    "softsign": lambda z: z / (1 + abs(z)),
    "sqrt": lambda z: sp.sqrt(z),
    "square": lambda z: z**2,
    "squareplus": lambda z, b=4: (z + sp.sqrt(z**2 + b)) / 2,
    "subtract": lambda a, b: a - b,
    "tanh": lambda z: sp.tanh(z),
    "tanhshrink": lambda z: z - sp.tanh(z),
    "threshold": lambda z, threshold, value: sp.Piecewise((z, z > threshold), (value, True)),
    "zeroslike": lambda z: sp.S.Zero,
}


def _spellings(**by_meaning: str) -> dict[str, str]:
    return {each: meaning for meaning, spellings in by_meaning.items() for each in spellings.split()}


ALIASES = _spellings(
    abs="absolute fabs",
    asinh="arcsinh",
    atan="arctan",
    clip="clamp clipbyvalue",
    divide="div truedivide",
    exp="exponential",
    hardswish="hardsilu",
    heaviside="step theta",
    identity="linear float double float32 float64 array asarray tensor constant",
    log="ln",
    max="maximum fmax",
    min="minimum fmin",
    multiply="mul",
    negative="neg",
    power="pow",
    sigmoid="logistic expit",
    sign="sgn",
    silu="swish",
    subtract="sub",
)
# What other libraries call an argument, where the function has none of that name.
KEYWORDS = _spellings(
    z="x input features",
    low="min a_min min_val min_value clip_value_min x_min",
    high="max a_max max_val max_value clip_value_max x_max",
    slope="negative_slope alpha weight init",
    threshold="lambd",
    b="other",
)
