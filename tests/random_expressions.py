"""Expressions drawn from the whole grammar of a `Potential`, each with its value and its derivative from mpmath."""

import collections
import dataclasses
import operator
import random

import mpmath
import numpy as np
import sympy as sp
from sympy import stats
from sympy.codegen import cfunctions
from sympy.utilities.lambdify import MPMATH_TRANSLATIONS

from replicalc import Potential, ReplicalcError
from replicalc.errors import DerivationError
from replicalc.solve.stationary.scrutiny import is_vast
from replicalc.symbolic import Average, H, LogH
from replicalc.symbolic.precise import precise_value

m, a, b, x, y = sp.symbols("m a b x y", real=True)
k = sp.Symbol("k", integer=True)
HALF = sp.S.Half

COMMON = [
    *(
        sp.exp,
        sp.exp,
        sp.cosh,
        sp.sinh,
        sp.tanh,
        sp.erf,
        sp.erfc,
        H,
        LogH,
        sp.atan,
        sp.asinh,
        sp.sech,
        sp.Abs,
    ),
    *(lambda u: sp.exp(-u), lambda u: sp.exp(-(u**2)), lambda u: u**2, lambda u: u**3),
    *(lambda u: sp.log(1 + sp.exp(u)), lambda u: sp.log(sp.cosh(u)), lambda u: sp.log(1 + u**2)),
    *(
        lambda u: sp.log(sp.Abs(u)),
        lambda u: sp.sqrt(sp.Abs(u)),
        lambda u: sp.sqrt(1 + u**2),
        lambda u: sp.Max(u, 0),
    ),
    *(
        lambda u: 1 / (1 + u**2),
        lambda u: 1 / (1 + sp.exp(u)),
        lambda u: 1 - sp.tanh(u),
        lambda u: 1 + sp.erf(u),
    ),
    *(lambda u: sp.log(sp.besseli(0, u)), lambda u: sp.exp(u) - 1),
]
# These oscillate, or have poles or a narrow domain, so that few of their averages exist or are quick in mpmath.
RARE = [
    *[sp.Heaviside, sp.sign] * 2,
    *(
        sp.log,
        sp.sqrt,
        sp.sin,
        sp.cos,
        sp.tan,
        sp.cot,
        sp.sec,
        sp.csc,
        sp.coth,
        sp.csch,
        sp.sinc,
        lambda u: 1 / u,
    ),
    *(sp.asin, sp.acos, sp.acot, sp.asec, sp.acsc, sp.acosh, sp.atanh, sp.acoth, sp.asech, sp.acsch, sp.cbrt),
    *(
        sp.gamma,
        sp.loggamma,
        sp.factorial,
        sp.digamma,
        sp.trigamma,
        sp.harmonic,
        sp.erfi,
        sp.erfinv,
        sp.erfcinv,
    ),
    *(
        sp.LambertW,
        lambda u: sp.LambertW(-1 / (3 + u**2), -1),
        sp.Ei,
        sp.E1,
        sp.li,
        sp.Si,
        sp.Ci,
        sp.Shi,
        sp.Chi,
    ),
    *(
        sp.airyai,
        sp.airybi,
        sp.fresnels,
        sp.fresnelc,
        sp.elliptic_k,
        sp.elliptic_e,
        lambda u: sp.polylog(2, u),
    ),
    *(
        lambda u, f=f, n=n: f(n, u)
        for f in (sp.besseli, sp.besselk, sp.besselj, sp.bessely)
        for n in (0, 1, 2.5)
    ),
    *(lambda u: sp.uppergamma(2.5, u), lambda u: sp.lowergamma(1.5, u), lambda u: sp.zeta(3, 1 + u**2)),
    *(
        cfunctions.log1p,
        cfunctions.expm1,
        cfunctions.log2,
        lambda u: 1 - sp.cos(u),
        lambda u: sp.Abs(u) ** 0.3,
    ),
]
PAIRS = [
    *[operator.add, operator.sub, operator.mul] * 3,
    *(operator.truediv, sp.Max, sp.Min, lambda u, v: sp.log(sp.exp(u) + sp.exp(v))),
]
RARE_PAIRS = [
    lambda u, v: sp.Piecewise((u, v > 0), (v, True)),
    *(sp.atan2, lambda u, v: sp.Abs(u) ** v, lambda u, v: sp.beta(sp.Abs(u), sp.Abs(v))),
    *(lambda u, v: sp.log(sp.binomial(sp.Abs(u) + sp.Abs(v), sp.Abs(v))), lambda u, v: H(u) - H(v)),
    lambda u, v: sp.Piecewise((u / v, sp.Ne(v, 0)), (u, True)),
    lambda u, v: sp.log(sp.Sum(sp.exp(k * u + k**2 * v), (k, -1, 2))),
]


def tree(draw, depth, leaf, functions, pairs):
    if depth == 0:
        return leaf()
    parts = (tree(draw, draw.randrange(depth), leaf, functions, pairs) for _ in range(2))
    if draw.random() < 0.55:
        return draw.choice(functions)(tree(draw, depth - 1, leaf, functions, pairs))
    return draw.choice(pairs)(*draw.sample([tree(draw, depth - 1, leaf, functions, pairs), next(parts)], 2))


def closed(draw):
    def leaf():
        return draw.choice([m, m, a * m, m / a, m + b, a, b, m - HALF, 3 * b / 7, m**2, sp.pi * m, 0.3 * a])

    expr = tree(draw, draw.randint(1, 4), leaf, COMMON * 2 + RARE, PAIRS * 2 + RARE_PAIRS)
    return expr, expr.replace(sp.Sum, lambda *parts: sp.Sum(*parts).doit(deep=False))


def averaged(draw):
    """An average as it is given, in one of SymPy's spellings or as a nest; and as it stands for mpmath."""
    fields = [draw.choice([a * x + m, m * x + b, x - m, m * x]), draw.choice([x, a * x, x + b, m])]

    def leaf():
        u, v = draw.choice(fields), draw.choice(fields)
        steps = [sp.Heaviside(u), sp.sign(u) * v, sp.Piecewise((v, u**2 > 1), (m, True))]
        return u if draw.random() < 0.85 else draw.choice(steps)

    f = tree(draw, draw.randint(1, 3), leaf, COMMON, PAIRS)
    f, spelling = f if f.has(x) else f + fields[0], draw.random()
    if spelling < 0.15:
        given = sp.Integral(f * sp.exp(-(x**2) / 2), (x, -sp.oo, sp.oo)) / sp.sqrt(2 * sp.pi)
    elif spelling < 0.3:
        given = stats.Expectation(f.xreplace({x: stats.Normal("z", 0, 1)}))
    elif spelling < 0.35:
        given = Average(Average(f.xreplace({x: (3 * x + 4 * y) / 5}), y), x)
    else:
        given = Average(f, x)
    outer = draw.choice([lambda u: u] * 3 + [sp.log])
    return outer(given), outer(Average(f, x))


def drawn(seed):
    """One in 25 is an average. Parameters span 12 decades, and one in ten of a closed form's spans 200."""
    draw = random.Random(seed)
    is_average = seed % 25 == 0
    while True:
        try:
            given, plain = averaged(draw) if is_average else closed(draw)
        except (TypeError, ValueError, RecursionError):  # SymPy cannot order what is not real
            continue
        if m in plain.free_symbols and not plain.has(
            sp.I, sp.nan, sp.zoo, sp.oo, -sp.oo, sp.re, sp.im, sp.arg
        ):
            break

    def number():
        decades = draw.choice([1, 1, 3, 3, 6] if is_average else [1, 1, 1, 1, 3, 3, 3, 6, 6, 100])
        return draw.choice([1, 1, -1]) * 10 ** draw.uniform(-decades, decades)

    return given, plain, {each.name: number() for each in (m, a, b) if each in given.free_symbols}


class NoValue(ArithmeticError):
    """What is not real, or has a pole."""


class OutOfReach(ArithmeticError):
    """What would take mpmath too long."""


def upper_tail(u):
    return mpmath.erfc(u / mpmath.sqrt(2)) / 2


IN_MPMATH = {
    "Add": lambda *terms: mpmath.fsum(terms),
    "Mul": lambda *factors: mpmath.fprod(factors),
    "Pow": operator.pow,
    "Abs": abs,
    "Max": max,
    "Min": min,
    "H": upper_tail,
    "LogH": lambda u: mpmath.log(upper_tail(u)) if u > 0 else mpmath.log1p(-upper_tail(-u)),
    "Heaviside": lambda u, half: (1 + mpmath.sign(u)) / 2,
    "LambertW": lambda u, branch=0: mpmath.lambertw(u, int(branch)),
    "polygamma": lambda n, u: mpmath.polygamma(int(n), u),
    "uppergamma": mpmath.gammainc,
    "lowergamma": lambda s, u: mpmath.gammainc(s, 0, u),
    "erfcinv": lambda u: mpmath.erfinv(1 - u),
    "log2": lambda u: mpmath.log(u, 2),
}
ORDERS = {
    ">": operator.gt,
    "<": operator.lt,
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
}
ELEMENTARY = {"Add", "Mul", "Abs", "Max", "Min", "Heaviside", "sign", "log", "atan", "atan2", "asinh", "tanh"}


def in_mpmath(expr, values):
    if expr.is_Symbol:
        return values[expr.name]
    if expr.is_Atom:
        return bool(expr) if expr.is_Boolean else mpmath.mpf(expr._to_mpmath(mpmath.mp.prec))
    if isinstance(expr, sp.Piecewise):
        return in_mpmath(next(value for value, holds in expr.args if in_mpmath(holds, values)), values)
    # Far in its tail 1 + erf cancels beyond any number of digits, and a step of the 0 that is left would be wrong.
    if expr.is_Add and len(expr.args) == 2 and expr.args[0] == 1:
        sign, term = expr.args[1].as_coeff_Mul()
        if abs(sign) == 1 and isinstance(term, sp.erf):
            return in_mpmath(sp.erfc(sp.Mul(-sign, term.args[0], evaluate=False), evaluate=False), values)
    parts, name = [in_mpmath(each, values) for each in expr.args], type(expr).__name__
    if expr.is_Relational:
        return ORDERS[expr.rel_op](*parts)
    if expr.is_Boolean:
        return {"And": all, "Or": any, "Not": lambda p: not p[0], "ITE": lambda p: p[1] if p[0] else p[2]}[
            name
        ](parts)
    # mpmath takes a time in proportion to a negative argument of these, or to the digits of a large one of any.
    if name == "lowergamma" and parts[-1] < 0:
        raise NoValue
    is_slow = name in ("polygamma", "harmonic") and parts[-1] < -2000
    if is_slow or (name not in ELEMENTARY and abs(parts[-1]) > 1e150):
        raise OutOfReach
    try:
        value = (IN_MPMATH.get(name) or getattr(mpmath, MPMATH_TRANSLATIONS.get(name, name.lower())))(*parts)
    except (ZeroDivisionError, ValueError):
        raise NoValue from None
    except (OverflowError, mpmath.libmp.NoConvergence):
        raise OutOfReach from None
    if mpmath.im(value) or not mpmath.isfinite(value):
        raise NoValue
    return mpmath.re(value)


def reference(expr, values, digits):
    """The value and the derivative in m, from a central difference; and how far each may be off."""
    is_average = expr.has(Average)
    with mpmath.workdps(digits):
        exact = {name: mpmath.mpf(value) for name, value in values.items()}
        step = abs(exact["m"]) * mpmath.mpf(10) ** (-2 * digits // 5)

        def at(shift):
            moved = exact | {"m": exact["m"] + shift}
            return precise_value(expr, moved, digits) if is_average else in_mpmath(expr, moved)

        above, below = at(step), at(-step)
        value = (above + below) / 2 if is_average else at(0)
        rounding = mpmath.mpf(10) ** (3 - digits) * (abs(value) + (isinstance(expr, sp.log) and is_average))
        return [(value, rounding), ((above - below) / (2 * step), rounding / step)]


@dataclasses.dataclass
class Outcome:
    """``verdicts`` are those on the value and on the derivative."""

    seed: int
    verdicts: tuple
    details: list


def _ours(given, values):
    """The value as a user gets it, and the derivative as a written module does. Each has a bound, or is an error."""
    found = []
    try:
        point = Potential(given).solve(**values)
        found.append([(point.value, point.uncertainty["value"])])
    except ReplicalcError as error:
        found.append(error)
    try:
        landscape = Potential(given, {m: (-sp.oo, sp.oo)})._code.landscape
        parameters = [values[name] for name in landscape.parameters]
        arguments = [values["m"], 1.0, 1.0, *parameters]
        with np.errstate(all="ignore"):
            (_, slope), (_, bound) = landscape.bounded(arguments)
            found.append([(slope, bound)] if np.isfinite(slope + bound) else landscape.failure(arguments))
            is_trusted = not (landscape.needs_check(parameters) or is_vast(values["m"]))
            if is_trusted and not landscape.is_adaptive:  # then the solver uses the generated code alone
                for claims, claim in zip(
                    found, zip(*landscape.generated(arguments), strict=True), strict=True
                ):
                    if isinstance(claims, list) and np.isfinite(sum(claim)):
                        claims.append(claim)
    except ReplicalcError as error:
        found.append(error)
    return found


def _verdict(claims, right, doubt):
    if not isinstance(claims, list):
        return "refused" if abs(right) < 1e308 else "beyond doubles"
    if any(abs(mpmath.mpf(float(value)) - right) > bound + doubt for value, bound in claims):
        return "WRONG"
    return "right" if claims[0][1] <= 1e-6 * max(abs(right), 1) else "right, with a wide bound"


def judged(seed):
    """mpmath gets more digits as long as it disagrees, since terms may cancel beyond those that it has."""
    given, plain, values = drawn(seed)
    found, verdicts, expected = _ours(given, values), (), None
    for digits in (30, 50) if plain.has(Average) else (50, 300, 1500):
        try:
            expected = reference(plain, values, digits)
        except NoValue:
            verdicts = ("WRONG" if isinstance(found[0], list) else "no value", "no value")
        except (OutOfReach, DerivationError, MemoryError) as error:
            lacking = "no reference" if isinstance(found[0], list) else "no value in either"
            verdicts, expected = verdicts or (lacking, lacking), error
            break
        else:
            verdicts = tuple(_verdict(claims, *right) for claims, right in zip(found, expected, strict=True))
        if "WRONG" not in verdicts:
            break
    return Outcome(seed, verdicts, [given, values, found, expected])


def counts(outcomes):
    """Of the verdicts on values, and of those on derivatives."""
    return [collections.Counter(column) for column in zip(*(each.verdicts for each in outcomes), strict=True)]
