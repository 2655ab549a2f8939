"""From the arguments of `theory` to the parts of a model, and to their derivation."""

import functools
from dataclasses import dataclass, replace
from typing import Any

import sympy as sp

from replicalc.codegen.catalogue import catalogue_text
from replicalc.errors import DerivationError, InvalidInput
from replicalc.formulas.catalogue import Catalogue
from replicalc.model.activations.custom import derive_activation, written_out
from replicalc.model.ansatz import steps_of
from replicalc.model.constraints.custom import weight_of
from replicalc.model.setting import Setting, setting_of
from replicalc.model.statements.arguments import REALS, SPHERE, Arguments, witnesses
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


@dataclass(frozen=True)
class Model:
    """The parts that the arguments ask for, the values ``given`` to their parameters, and the user's symbols.

    ``arguments`` is the same model as a statement. It is ``a_tree`` if the solvers have it too. ``call`` holds the
    arguments of `theory` that give it, as they were read.
    """

    setting: Setting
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
        setting = setting_of(K, "committee", activation, name if is_a_tree else "spherical", **checked)
        chosen = _scenario(scenario, setting, has_teacher="teacher" in read)
        part, values = _constraint(setting, symbolic)
        if setting.steps == "full":
            raise InvalidInput(
                "ansatz='full' has no potential with finitely many unknowns: it is the limit of many steps. Give "
                "ansatz='2RSB' or the like here, or use solve.gardner for its numbers."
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
        return cls(setting, chosen, part, values, symbols, arguments, is_a_tree, call)

    @functools.cached_property
    def theory(self) -> Theory:
        """Its derivation, for a machine with one field."""
        if self.setting.votes:
            raise InvalidInput(
                f"K={self.setting.K:.6g} has no potential in one-dimensional averages: its average runs over K fields. "
                "Give K=1 or K=inf, or use the solvers, which take any K."
            )
        network, slope = _network(self.setting)
        if isinstance(self.setting.steps, int) and self.setting.steps:
            return derivation.broken(network, self.constraint, self.setting.steps, slope, self.given)
        constants, errors = {} if self.is_a_tree else stating.long_numbers(self.arguments.expressions), []
        arguments = self.arguments.xreplace(
            {sign * each: sign * name for name, each in constants.items() for sign in (1, -1)}
        )
        for witness in witnesses(self.symbols):
            try:
                statement = arguments.statement(
                    Regime(witness, {name: sp.Float(each, 17) for name, each in constants.items()})
                )
                if not self.is_a_tree:
                    return derivation.stated(statement)
                part = replace(self.constraint, **{name.name: value for name, value in self.given})  # type: ignore[type-var]
                return derivation.tree(
                    statement, WEIGHTS[self.setting.weights.name], network, part, self.scenario, slope
                )
            except InvalidInput as error:  # with other values of its parameters it may be a model
                errors.append(error)
        raise errors[0]

    @functools.cached_property
    def appendix(self) -> str:
        """Its formulas with their steps, as the text of a catalogue."""
        if self.setting.votes and not self.setting.steps:
            weights = WEIGHTS[self.setting.weights.name]
            chapter: Chapter = derivation.with_votes(weights, self.constraint, self.scenario, self.given)
        else:
            chapter = self.theory.chapter
        return catalogue_text([letters.with_users_symbols(chapter, self.symbols)], {})

    @functools.cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.appendix)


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
    """Only the paper's machines are covered beyond one layer, and with broken symmetry."""
    subject = next(iter(read), "this kind of weights")
    if own["K"] != 1:
        raise InvalidInput(
            f"{subject} is covered for one layer only. Give K=1; or for a tree, spherical or binary weights with "
            "margin, constraint or noise."
        )
    if steps_of(own["ansatz"]):
        raise InvalidInput(
            f"ansatz={own['ansatz']!r} is not covered with {subject}. Use ansatz='RS', whose replicon says whether "
            "that holds."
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
    if scenario is TEACHER and (setting.margin or setting.constraint or setting.steps):
        culprit = "margin" if setting.margin else "constraint" if setting.constraint else "ansatz"
        raise InvalidInput(
            f"{culprit} is covered in storage only, and not with a teacher or noise. Leave out one or the other."
            + " For a student that asks for a margin, give a loss." * (culprit != "ansatz")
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
