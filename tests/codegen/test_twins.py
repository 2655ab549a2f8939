"""Every generated function against its mpmath twin, over its whole domain."""

import functools
import inspect
import math
import pkgutil
import re
import zlib
from importlib import import_module

import numpy as np
import pytest
import sympy as sp
from mpmath import mp

import replicalc_generated
from replicalc.codegen.modules import module_source
from replicalc.codegen.polynomial_tables import READER
from replicalc.codegen.targets import MPMATH, NUMPY
from replicalc.symbolic.polynomial_table import PolynomialTable
from replicalc.symbolic.records import Routine
from replicalc_derivations import glossary
from replicalc_derivations.committee.kernels import edgeworth
from replicalc_derivations.model import COMMITTEE
from replicalc_generated import mp as twins
from replicalc_generated import prelude

TOLERANCE = 1e-12
ROUNDING = 8 * np.finfo(float).eps
UNDERFLOW = 1e-290

MODULES = [each.name for each in pkgutil.iter_modules(replicalc_generated.__path__) if not each.ispkg]
FUNCTIONS = [
    pytest.param(function, id=f"{module}.{name}")
    for module in MODULES
    if module not in ("prelude", READER)
    for name, function in vars(import_module(f"replicalc_generated.{module}")).items()
    if inspect.isfunction(function) and function.__module__ == f"replicalc_generated.{module}"
]


@functools.cache
def edgeworth_twins():
    """The package has no mpmath half of this module. Its twins come straight from the derivation."""
    records = edgeworth.derive(COMMITTEE).chapter.code
    tables = [each for each in records if isinstance(each, PolynomialTable)]
    routines = [each for each in records if not isinstance(each, PolynomialTable)]
    found = {table.name: functools.partial(term_by_term, table.body) for table in tables}
    exec(module_source(routines, MPMATH, {}, summary="Twins.", source="a test"), found)
    return found


def term_by_term(polynomials, **point):
    values = [mp.mpf(point.get(symbol.name, math.nan)) for symbol in polynomials[0].ring.symbols]

    @functools.cache
    def monomial(powers):
        return mp.fprod(value**power for value, power in zip(values, powers, strict=True) if power)

    return tuple(
        mp.fsum(monomial(powers) * int(c.numerator) / int(c.denominator) for powers, c in each.items())
        for each in polynomials
    )


def twin_of(function):
    module = function.__module__.rpartition(".")[2]
    found = (
        edgeworth_twins() if module == edgeworth.MODULE else vars(import_module(f"{twins.__name__}.{module}"))
    )
    return found[function.__name__]


# The decades that an argument spans. Any other name is a mean or a moment, and spans 1e-2 to 1e2.
DECADES = {"alpha": (-2, 6), "mu": (-6, 30), "r": (-6, 2), "stiffness": (-6, 12), "x": (-8, 1), "y": (-8, 1)}
DECADES |= {"h": (-8, 1), "u": (-6, 6), "logit": (-8, 6), "log_K": (0, 6), "Q2_slope": (-3, 6)}
DECADES |= {"margin": (-3, 0.7), "q_hat": (-6, 2)}
DECADES |= {"t": (-8, 1), "c": (-2, 12), "log_c": (-2, 2.7), "deficit": (-20, 1)}
SIGNED = re.compile(r"[txyhuwm]|phi|logit|margin|mean_(y|log).*|(?!Q2_).*(slope|curvature|value)|shift_[13]")


def complementary(rng, edge):
    """An overlap and its complement, either of which may be tiny. At the edge, the complement is 1e-12."""
    small = 1e-12 if edge else 10 ** rng.uniform(-12 if rng.random() < 0.5 else -2, math.log10(0.5))
    return (1 - small, small) if edge or rng.random() < 0.7 else (max(small, 1e-6), 1 - max(small, 1e-6))


def draw(names, rng, edge):
    point = {}
    for name in names:
        sign = rng.choice([-1, 1]) if SIGNED.fullmatch(name) else 1
        low, high = DECADES.get(name, (-2, 2))
        point[name] = sign * 10 ** (rng.uniform(low, high) if rng.random() < 0.6 else rng.uniform(-0.5, 1))
    q, eps = complementary(rng, edge)
    Q2, one_minus_Q2 = complementary(rng, edge)
    inner, outer = complementary(rng, False)
    u = rng.uniform(-8, 8) if "R" in names else point.get("u", 0.0)
    related = {
        "q": q,
        "one_minus_q": eps,
        "q_star": 1 - eps * outer,
        "one_minus_q_star": eps * outer,
        "q_star_minus_q": eps * inner,
        "p": math.sqrt(q * inner),
        "q_minus_p_squared": q * outer,
        "Q2": Q2,
        "one_minus_Q2": one_minus_Q2,
        "m": math.copysign(math.sqrt(Q2), rng.normal()),
        "one_minus_m2": one_minus_Q2,
        "K": float(int(10 ** rng.uniform(0.5, 100 if rng.random() < 0.3 else 6))),
        "u": u,
        "chance": Q2,
        "unit_error": Q2 / 2,
        "distance": 3 * Q2,
        "one_minus_chance": one_minus_Q2,
        "noise": min(point.get("noise", 1.0) / 100, 0.49),
        "R": prelude.hazard(u),
        "R_minus_u": prelude.hazard_excess(u),
        "ln_H": prelude.log_H(u),
        "H_of_u": prelude.H(u),
        "H_of_minus_u": prelude.H(-u),
    }
    return {name: float(related.get(name, value)) for name, value in point.items()}


def arguments_of(function):
    names = [name for name in inspect.signature(function).parameters if name not in ("terms", "resolution")]
    return [name for name in names if name != "K" or "log_K" not in names]


def options_of(function):
    if "resolution" in inspect.signature(function).parameters:
        return [{"resolution": len(prelude.RESOLUTIONS) - 1}]
    available = re.search(r"to sum, from 1 to (\d+)", function.__doc__)
    return [{"terms": terms} for terms in range(1, int(available[1]) + 1)] if available else [{}]


def integrates(function):
    return bool({"average", "panel_average", "tilted_average"} & set(function.__code__.co_names))


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


def sensitivity(twin, point, options, exact):
    """How much each result moves per relative change of the arguments. It dwarfs the result near a zero.

    A zero at the origin of a field escapes that measure, so it counts by the distance from there.
    """
    step = mp.mpf(10) ** (8 - mp.dps)
    moved = [as_tuple(twin(**(point | {name: point[name] * (1 + step)}), **options)) for name in point]
    moves = [sum(abs(row[index] - value) for row in moved) / step for index, value in enumerate(exact)]
    for name in {"h", "logit", "x"} & point.keys():
        unit = math.sqrt(point.get("one_minus_q", 1))
        for index, value in enumerate(as_tuple(twin(**(point | {name: 0}), **options))):
            moves[index] += abs(exact[index] * unit / point[name]) if value == 0 else 0
    return moves


def sizes(function, results):
    """What each error is relative to.

    The second and third Edgeworth terms are tables of polynomials of degree up to 16, of which only a weighted
    sum is used. Single entries cancel, so each table is measured as a whole.
    """
    is_table = function.__module__.endswith("edgeworth") and function.__name__.endswith(("_2", "_3"))
    return [max(map(abs, results)) if is_table else abs(value) for value in results]


def disagreements(function, count):
    twin = twin_of(function)
    rng = np.random.default_rng(zlib.crc32(f"{function.__module__}.{function.__name__}".encode()))
    found = []
    for index in range(count):
        point = draw(arguments_of(function), rng, edge=index % 8 == 0)
        for options in options_of(function):
            got = as_tuple(function(**point, **options))
            with mp.workdps(16 if integrates(function) else 60):
                exact = as_tuple(twin(**point, **options))
                errors = [abs(mp.mpf(a) - b) for a, b in zip(got, exact, strict=True)]
                allowed = [TOLERANCE * size + UNDERFLOW for size in sizes(function, exact)]
                if not all(error <= bound for error, bound in zip(errors, allowed, strict=True)):
                    # Only what the rounding of the arguments themselves would cause is forgiven.
                    moves = sensitivity(twin, point, options, exact)
                    allowed = [bound + ROUNDING * move for bound, move in zip(allowed, moves, strict=True)]
            found += [
                f"result {place} is {got[place]!r}, not {float(exact[place])!r}, at {point | options}"
                for place, bound in enumerate(allowed)
                if not errors[place] <= bound
            ]
    return found


@pytest.mark.parametrize("function", FUNCTIONS)
def test_agrees_with_its_twin_at_a_few_points(function):
    found = disagreements(function, 2 if integrates(function) else 8)
    assert not found, "\n".join(found[:10])


# These miss the tolerance, as the manual says. The test tells if they stop doing so.
SHORTFALLS = {
    "binary_teacher": "At large q_hat its entropic term is a difference of two terms of that size.",
}


@pytest.mark.slow
@pytest.mark.parametrize("function", FUNCTIONS)
def test_agrees_with_its_twin_everywhere(function, request):
    if function.__module__.endswith(".parts") and function.__name__ in SHORTFALLS:
        request.applymarker(pytest.mark.xfail(reason=SHORTFALLS[function.__name__], strict=True))
    found = disagreements(function, 40 if integrates(function) else 300)
    assert not found, "\n".join(found[:10])


@pytest.mark.parametrize("function", FUNCTIONS)
def test_any_one_argument_may_be_an_array(function):
    point = dict.fromkeys(arguments_of(function), 0.4) | ({"K": 5} if "K" in arguments_of(function) else {})
    function = functools.partial(function, **options_of(function)[-1])
    scalars = as_tuple(function(**point))
    assert all(isinstance(value, float) for value in scalars)
    for name, value in point.items():
        for array, scalar in zip(
            as_tuple(function(**point | {name: np.full(5, value)})), scalars, strict=True
        ):
            assert array.shape == (5,)
            np.testing.assert_allclose(array, scalar, rtol=1e-11, atol=1e-13, equal_nan=False)


def test_the_public_functions_are_among_those_found():
    found = {each.id for each in FUNCTIONS}
    assert {"large_k.count_saddle", "kernels.B", "asymptotics.count_capacity"} <= found


def test_every_docstring_says_what_each_argument_is():
    unexplained = [
        f"{each.id}({name})"
        for each in FUNCTIONS
        for name in inspect.signature(each.values[0]).parameters
        if not re.search(rf"\b{name}(, log_K)? : .*\n +(?! |{glossary.PLAIN})", each.values[0].__doc__)
    ]
    assert not unexplained, f"Describe these in replicalc_derivations/glossary.py: {unexplained}"


@pytest.mark.parametrize("word", ["stiffness", "response", "C0", "C2"])
def test_a_function_defines_the_private_words_that_it_uses(word):
    users = [
        each.values[0] for each in FUNCTIONS if re.search(rf"\b{word}\b", inspect.getsource(each.values[0]))
    ]
    assert users
    assert [each.__name__ for each in users if not re.search(rf"\b{word} (is|:) ", each.__doc__)] == []


def test_a_users_own_symbols_are_not_given_the_meanings_of_the_theory():
    K, spin = sp.Symbol("K", positive=True), sp.Symbol("spin", real=True)
    routine = Routine("mine", "energy", "The response of a spring.", (K, spin), K * spin**2)
    source = module_source([routine], NUMPY, {}, summary="Mine.", source="a test")
    assert f"K : array_like\n        {glossary.PLAIN} Positive." in source
    assert f"spin : array_like\n        {glossary.PLAIN} A real number." in source
    assert "Notes" not in source
