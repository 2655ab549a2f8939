"""From the arguments of `theory` to the parts of a model, and to their derivation."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import sympy as sp

from replicalc.codegen.catalogue import catalogue_text
from replicalc.errors import DerivationError, InvalidInput
from replicalc.formulas.catalogue import Catalogue
from replicalc.model.activations.custom import derive_activation, written_out
from replicalc.model.ansatz import Steps, ansatz_name, steps_of
from replicalc.model.constraints.custom import weight_of
from replicalc.model.setting import Setting, setting_of
from replicalc.model.statements.arguments import REALS, SPHERE, Arguments, Expressions, witnesses
from replicalc.potential import letters, reading, stating
from replicalc.symbolic.nodes import Average
from replicalc.symbolic.records import Chapter, Definitions
from replicalc.symbolic.regime import Regime
from replicalc.symbolic.steps import as_piecewise, with_cases
from replicalc_derivations import theory as derivation
from replicalc_derivations.parts.activations import BUILT_IN, closed_form, slope_at_one
from replicalc_derivations.parts.constraints import (
    SIGN,
    Constraint,
    Custom,
    LabelNoise,
    Margin,
    margin,
    noise,
)
from replicalc_derivations.parts.networks import Network, Perceptron, WideTree
from replicalc_derivations.parts.scenarios import STORAGE, TEACHER, Scenario
from replicalc_derivations.parts.weights import WEIGHTS
from replicalc_derivations.replica.appendix import Theory
from replicalc_derivations.replica.notation import y, z
from replicalc_derivations.replica.statement import Statement
from replicalc_derivations.symbols import x

# What the checks of the solvers see in place of a parameter that is a symbol.
_STAND_INS = {"margin": 1.0, "noise": 0.25, "constraint": "x"}
_OF_A_TREE = {
    "K": 1,
    "scenario": None,
    "activation": "sign",
    "margin": 0.0,
    "constraint": None,
    "noise": 0.0,
    "ansatz": "RS",
}
_OF_A_LAYER = ("teacher", "label", "loss", "penalty", "temperature")


class Stated:
    """A model in stand-ins for the user's ``symbols``. ``call`` holds the arguments of `of` that give it."""

    steps: Steps
    symbols: letters.StandIns
    call: dict[str, Any]

    @classmethod
    def of(cls, *arguments: Any, **given: Any) -> "Stated":
        raise NotImplementedError

    @functools.cached_property
    def theory(self) -> Theory:
        raise NotImplementedError

    def _derived(
        self, arguments: Expressions, derive: Callable[[Statement], Theory], is_short: bool = False
    ) -> Theory:
        """At the first values of the parameters for which it is a model. Long numbers get names meanwhile."""
        constants, errors = {} if is_short else stating.long_numbers(arguments.expressions), []
        arguments = arguments.xreplace(
            {sign * each: sign * name for name, each in constants.items() for sign in (1, -1)}
        )
        values = {name: sp.Float(each, 17) for name, each in constants.items()}
        for witness in witnesses(self.symbols):
            try:
                return derive(arguments.statement(Regime(witness, values)))
            except InvalidInput as error:
                errors.append(error)
        raise errors[0]

    @property
    def has_votes(self) -> bool:
        return False

    @property
    def _chapter(self) -> Chapter:
        return self.theory.chapter

    @functools.cached_property
    def appendix(self) -> str:
        """Its formulas with their steps, as the text of a catalogue."""
        return catalogue_text([letters.with_users_symbols(self._chapter, self.symbols)], {})

    @functools.cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.appendix)


@dataclass(frozen=True)
class Model(Stated):
    """The parts that the arguments ask for, the values ``given`` to their parameters, and the user's symbols.

    ``arguments`` is the same model as a statement. It is ``a_tree`` if the solvers have it too.
    """

    setting: Setting
    steps: Steps
    scenario: Scenario
    constraint: Constraint
    given: Definitions
    symbols: letters.StandIns
    arguments: Arguments
    is_a_tree: bool
    call: dict[str, Any]

    @classmethod
    def of(cls, weights: object = None, **given: Any) -> "Model":
        """Check the arguments, as the solvers do."""
        symbols: dict[sp.Symbol, sp.Symbol] = {}
        own = {name: given.get(name, default) for name, default in _OF_A_TREE.items()}
        read = {
            name: stating.expression(given[name], name) for name in _OF_A_LAYER if given.get(name) is not None
        }
        read = {
            name: each for name, each in read.items() if each != 0 or name not in ("penalty", "temperature")
        }
        measure = None if weights is None else stating.weights(weights)
        name = (
            "spherical"
            if measure in (None, SPHERE)
            else "binary"
            if measure == sp.Tuple(1, -1) or measure == sp.Tuple(-1, 1)
            else ""
        )
        is_a_tree = bool(name) and not read

        symbolic = {name: _with_parameters(name, own[name], symbols) for name in _STAND_INS}
        checked = own | {name: _STAND_INS[name] for name, value in symbolic.items() if value is not None}
        if not is_a_tree:
            _check_layer(checked, read)
        K, scenario, activation = (checked.pop(each) for each in ("K", "scenario", "activation"))
        # With one field every constraint has a theory with broken symmetry, though the solvers of trees lack it.
        steps = steps_of(checked.pop("ansatz") if K in (1, math.inf) else checked["ansatz"])
        setting = setting_of(K, "committee", activation, name if is_a_tree else "spherical", **checked)
        chosen = _scenario(scenario, setting, has_teacher="teacher" in read)
        part, values = _constraint(setting, symbolic)
        if steps and chosen is TEACHER and "loss" not in read:
            raise InvalidInput(
                f"ansatz={ansatz_name(steps)!r} is not needed: without a loss the student is Bayes-optimal, and then "
                "replica symmetry is not broken. Use ansatz='RS', or give a loss."
            )
        if not is_a_tree:
            _check_combination(setting, chosen, read)
        arguments = Arguments(
            measure if measure in (None, SPHERE, REALS) else stating.with_stand_ins(measure, symbols),
            constraint=part.weight(y * z).xreplace(dict(values)),
            noise=dict(values).get(noise, sp.S.Zero),
            has_teacher=chosen is TEACHER,
            **{name: stating.with_stand_ins(each, symbols) for name, each in read.items()},
        )
        call = (
            own
            | read
            | {"scenario": chosen.name, "weights": measure.name if measure in (SPHERE, REALS) else measure}
        )
        return cls(setting, steps, chosen, part, values, symbols, arguments, is_a_tree, call)

    @functools.cached_property
    def theory(self) -> Theory:
        """Its derivation, for a machine with one field."""
        if self.setting.votes:
            raise InvalidInput(
                f"K={self.setting.K:.6g} has no potential in one-dimensional averages: its average runs over K fields. "
                "Give K=1 or K=inf, or use the solvers, which take any K."
            )
        if not self.is_a_tree:
            return self._derived(self.arguments, lambda statement: derivation.stated(statement, self.steps))
        (network, slope), weights = _network(self.setting), WEIGHTS[self.setting.weights.name]
        part = replace(self.constraint, **{name.name: value for name, value in self.given})  # type: ignore[type-var]
        return self._derived(
            self.arguments,
            lambda statement: derivation.tree(
                statement, weights, network, part, self.scenario, slope, self.steps
            ),
            is_short=True,
        )

    @property
    def has_votes(self) -> bool:
        return bool(self.setting.votes)

    @property
    def _chapter(self) -> Chapter:
        if not self.has_votes or self.steps:
            return self.theory.chapter
        weights = WEIGHTS[self.setting.weights.name]
        return derivation.with_votes(weights, self.constraint, self.scenario, self.given)


def _with_parameters(name: str, value: object, symbols: dict[sp.Symbol, sp.Symbol]) -> sp.Expr | None:
    """An argument in stand-ins, if it holds any of the user's symbols. Those are added to ``symbols``."""
    if not isinstance(value, sp.Expr) or not value.free_symbols:
        return None
    expr, own = written_out(reading.expression(value, name), name), {"x": x} if name == "constraint" else {}
    return (
        stating.with_stand_ins(expr, symbols, own)
        if {each.name for each in expr.free_symbols} - {*own}
        else None
    )


def _constraint(setting: Setting, symbolic: dict[str, sp.Expr | None]) -> tuple[Constraint, Definitions]:
    if setting.constraint:
        return Custom(symbolic["constraint"] or _typed_weight(setting.constraint)), ()
    if setting.noise:
        return LabelNoise(), ((noise, symbolic["noise"] or sp.Rational(repr(setting.noise))),)
    if setting.margin:
        return Margin(), ((margin, symbolic["margin"] or sp.Rational(repr(setting.margin))),)
    return SIGN, ()


def _check_layer(own: dict[str, Any], read: dict[str, sp.Expr]) -> None:
    """Only the paper's machines are covered beyond one layer."""
    subject = next(iter(read), "this kind of weights")
    if own["K"] != 1:
        raise InvalidInput(
            f"{subject} is covered for one layer only. Give K=1; or for a tree, spherical or binary weights with "
            "margin, constraint or noise."
        )


def _check_combination(setting: Setting, scenario: Scenario, read: dict[str, sp.Expr]) -> None:
    """No argument may be ignored."""
    if "label" in read and scenario is STORAGE:
        raise InvalidInput(
            "label needs a teacher, whose field z it is an expression in. Give teacher='normal', say."
        )
    if "label" in read and setting.noise:
        raise InvalidInput(
            "noise flips the teacher's sign, and label replaces that. Give label='sign(z)*bernoulli(0.9, 1, -1)', say."
        )
    if "loss" in read and (setting.margin or setting.constraint):
        raise InvalidInput(
            "loss and a margin or a constraint both set an example's weight. Give loss='step(1 - y*z)', say, alone."
        )
    for name in {"penalty", "temperature"} & read.keys() if "loss" not in read else ():
        raise InvalidInput(
            f"{name} needs a loss. Without one the student is Bayes-optimal, or stores every example. Give "
            "loss='square', say."
        )


def _scenario(name: object, setting: Setting, has_teacher: bool) -> Scenario:
    known = {each.name: each for each in (STORAGE, TEACHER)}
    default = TEACHER if setting.noise or has_teacher else STORAGE
    scenario = default if name is None else known.get(name.strip().lower()) if isinstance(name, str) else None
    if scenario is None:
        raise InvalidInput(f"scenario={repr(name)[:60]} is unknown. Use 'storage' or 'teacher'.")
    if scenario is STORAGE and has_teacher:
        raise InvalidInput(
            "scenario='storage' has random labels, and so no teacher. Leave out one or the other."
        )
    if scenario is STORAGE and setting.noise:
        raise InvalidInput(
            "noise is not covered in storage, whose labels are random already. Use scenario='teacher'."
        )
    if scenario is TEACHER and (setting.margin or setting.constraint):
        culprit = "margin" if setting.margin else "constraint"
        raise InvalidInput(
            f"{culprit} is covered in storage only, and not with a teacher or noise. Leave out one or the other."
            " For a student that asks for a margin, give a loss."
        )
    return scenario


def _typed_weight(text: str) -> sp.Expr:
    """As it was typed, unless its steps can be located only by their numerical places."""
    weight = weight_of(text)
    try:
        with_cases(Average(weight.function, x))
    except DerivationError:
        return as_piecewise(weight.in_cases)
    return weight.function


def _network(setting: Setting) -> tuple[Network, sp.Expr]:
    """The network, and the slope of its overlap map at q = 1."""
    if setting.decoder:
        return Perceptron(), sp.S.One
    if g := BUILT_IN.get(setting.activation):
        return WideTree(g), slope_at_one(closed_form(g))
    derived = derive_activation(setting.activation)
    if derived.closed_form is None:
        return WideTree(derived.g, closes=False), sp.Float(derived.covariance.slope_at_one, 10)
    return WideTree(derived.g), slope_at_one(derived.closed_form)
