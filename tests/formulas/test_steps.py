"""No step of any derivation misleads: its integrals exist, its matrices are shown, and a letter means one thing."""

import itertools
import math
import re
from collections import defaultdict

import pytest
import sympy as sp
from sympy.core.function import AppliedUndef

from replicalc import formulas, theory
from replicalc.formulas.notation import parse_name
from replicalc.symbolic.nodes import LineIntegral, LogH
from replicalc.symbolic.precise import evaluate, precise_value
from replicalc.symbolic.precision import working_digits

NAMES = [name for name in formulas.names() if not re.fullmatch(r"eq\d+", name)]

# Each of these is one quantity, to which several formulas of a derivation come back: in a limit, or as a series.
RESTATED = {
    *(
        "D",
        "G0",
        "Lambda_011",
        "Lambda_122",
        "M_D",
        "N_D",
        "N_R",
        "P",
        "Q1",
        "Q2",
        "S",
        "S_G",
        "S_n",
        "Sigma",
        "b",
        "b_T",
    ),
    *(
        "alpha_1RSB",
        "alpha_D",
        "alpha_G",
        "alpha_R",
        "bayes_error",
        "gibbs_error",
        "c",
        "mu",
        "phi",
        "phi_P",
        "tau_bar",
    ),
    *("w", "E", "W_n", "q_hat", "V_hat"),
}
# Other than a function's arguments and the variables of sums and averages, these have few homes each.
WIDE = ("wide_gardner_entropy", "wide_bayes_entropy", "entropy_1rsb", "entropy_2rsb")
HOMES = {
    "t": {"one_step_functional", "one_step_unit", "majority_distance"},
    "k": {"trace"},
    "chi": {"trace", "wide_gardner_capacity"},
    "z": {"trace", "arcsine_law", "one_step_unit", *WIDE},
    "Z": {"trace", "wide_replicon_011", *WIDE},
    "M": {"trace"},
    "p": {"teacher_free_energy", "bayes_optimal_overlap", "gardner_capacity"},
}


def sides(steps):
    return sp.Tuple(*(side for step in steps for side in step.sides))


def test_no_letter_is_both_a_function_and_a_symbol():
    for formula in map(formulas.get, NAMES):
        shown = sides(formula.steps)
        functions = {parse_name(each.name) for each in shown.atoms(AppliedUndef)}
        both = functions & {parse_name(each.name) for each in shown.atoms(sp.Symbol)}
        # u(h, y) is u with its arguments, and the entropy N(w) is set in another alphabet. The replica b is
        # only ever an index.
        assert {each.base for each in both} <= {"u", "N", "b"}, formula.name


def test_a_letter_is_introduced_once_in_a_derivation():
    twice = set()
    for formula in map(formulas.get, NAMES):
        homes = defaultdict(set)
        for step in formula.steps:
            if isinstance(step.lhs, sp.Symbol | AppliedUndef):
                homes[step.lhs.name].add(step.formula)
        twice |= {name for name, each in homes.items() if len(each) > 1}
    assert twice <= RESTATED


def test_the_letters_of_the_model_are_not_used_again():
    for formula in map(formulas.get, NAMES):
        for each in sides(formula.own_steps).atoms(sp.Symbol):
            assert formula.name in HOMES.get(each.name, NAMES), each


def test_every_integral_over_an_endless_range_has_an_integrand_that_decays():
    shown = sides(step for name in NAMES for step in formulas.get(name).own_steps)
    ends = [(each.integrand, each.variable, side) for each in shown.atoms(LineIntegral) for side in (-1, 1)]
    for each in shown.atoms(sp.Integral):
        variable, *limits = each.limits[0]
        ends += [(each.function, variable, int(sp.sign(end))) for end in limits if end.is_infinite]
    assert len(ends) > 6
    with working_digits(60) as mp:
        for integrand, variable, side in ends:
            known = dict.fromkeys(integrand.free_symbols, mp.mpf(0.5)) | {variable: mp.mpf(side * 10**4)}
            assert abs(evaluate(mp, integrand, known)) < 1e-7, integrand


@pytest.mark.slow
def test_the_integral_that_is_shown_is_the_constant_that_is_used():
    step = next(step for step in formulas.get("eq24").steps if str(step.lhs) == "C0")
    assert step.rhs.has(LogH)
    value = dict(formulas.get("storage_one_minus_q").where)[step.lhs]
    assert float(precise_value(step.rhs, {}, 15)) == pytest.approx(float(value), abs=1e-13)


@pytest.mark.parametrize("mode", ["011", "122"])
def test_a_replicon_follows_from_the_entries_that_are_shown(mode):
    steps, combination = formulas.get(f"replicon_{mode}").own_steps, formulas.get(f"eigenvalue_{mode}").expr
    shown = {str(step.lhs): step.rhs for step in steps if step.status == "derived"}
    entries = {each: each.name[1:] for each in combination.free_symbols if each.name.startswith("F_")}
    assert all(
        letter + index in shown for letter, index in itertools.product(("S", "L", "L_bar"), entries.values())
    )
    total = combination.xreplace({each: shown["S" + index] for each, index in entries.items()})
    at = {"q": 0.3, "q_star": 0.7, "r": 2.5, "n": 0.2, "lam": 0.3 + 2.5 * 0.4}
    total = total.xreplace({each: shown[each.name] for each in total.free_symbols if each.name in shown})
    assert float(total.subs(at)) == pytest.approx(float(shown["Lambda_S"].subs(at)))


CLASHES = [
    "lam",
    "h",
    "x",
    "y",
    "z",
    "c",
    "Q",
    "Q2",
    "n",
    "P",
    "S",
    "v",
    "y_1",
    "H",
    "N",
    "lam0",
    "\\lambda",
    "margin",
]


def assert_no_clash(name, build):
    own, plain = (theory(**build(sp.Symbol(each))) for each in (name, "mine"))
    assert set(own.parameters) == {"alpha", name}
    at = {"alpha": 0.4} | {each.name: 0.3 + 0.1 * k for k, each in enumerate(own.unknowns)}
    found, expected = (
        each._code.landscape.at(at | {key: 0.2}) for each, key in ((own, name), (plain, "mine"))
    )
    assert found == pytest.approx(expected, rel=1e-12)
    looks = [{parse_name(each.name) for each in sides(one.steps).atoms(sp.Symbol)} for one in (own, plain)]
    assert len(looks[0]) == len(looks[1]) or name == "margin"


@pytest.mark.parametrize(
    "name", [each if each in "hx" else pytest.param(each, marks=pytest.mark.slow) for each in CLASHES]
)
def test_a_margin_may_have_any_name(name):
    assert_no_clash(name, lambda symbol: {"margin": symbol})


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lam", "h", "y", "z", "c", "y1", "Q", "noise", "resolution"])
@pytest.mark.parametrize(
    "build",
    [
        lambda symbol: {"margin": symbol, "ansatz": "1RSB"},
        lambda symbol: {"margin": 2 * symbol, "weights": "binary", "K": math.inf, "activation": "relu"},
        lambda symbol: {"noise": symbol / 2},
        lambda symbol: {"constraint": sp.exp(-symbol * sp.Heaviside(-sp.Symbol("x")))},
    ],
    ids=["broken", "binary", "noise", "constraint"],
)
def test_any_parameter_may_have_any_name(name, build):
    assert_no_clash(name, build)


def test_the_steps_say_how_a_parameter_is_written():
    assert "h_given" in theory(margin=sp.Symbol("h")).steps[0].text
    assert not any("given here" in step.text for step in theory(margin=sp.Symbol("kappa")).steps)
