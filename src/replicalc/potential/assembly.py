"""From the arguments of the solvers to the parts of a model, and to their derivation."""

import functools
from dataclasses import dataclass
from typing import Any

import sympy as sp

from replicalc.codegen.catalogue import catalogue_text
from replicalc.errors import DerivationError, InvalidInput
from replicalc.formulas.catalogue import Catalogue
from replicalc.model.activations.custom import derive_activation, written_out
from replicalc.model.constraints.custom import weight_of
from replicalc.model.setting import Setting, setting_of
from replicalc.potential import letters, reading
from replicalc.symbolic.nodes import Average
from replicalc.symbolic.records import Chapter, Definitions
from replicalc.symbolic.steps import as_piecewise, with_cases
from replicalc_derivations import theory as derivation
from replicalc_derivations.one_field import built_in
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
from replicalc_derivations.symbols import x

# What the checks of the solvers see in place of a parameter that is a symbol.
_STAND_INS = {"margin": 1.0, "noise": 0.25, "constraint": "x"}


@dataclass(frozen=True)
class Model:
    """The parts that the arguments ask for, the values ``given`` to their parameters, and the user's symbols."""

    setting: Setting
    scenario: Scenario
    constraint: Constraint
    given: Definitions
    symbols: letters.StandIns

    @classmethod
    def of(cls, K: object, scenario: object, activation: object, weights: object, **given: Any) -> "Model":
        """Check the arguments, as the solvers do."""
        symbols: dict[sp.Symbol, sp.Symbol] = {}
        symbolic = {name: _with_parameters(name, given[name], symbols) for name in _STAND_INS}
        stand_ins = {name: _STAND_INS[name] for name, value in symbolic.items() if value is not None}
        setting = setting_of(K, "committee", activation, weights, **given | stand_ins)
        chosen = _scenario(scenario, setting)
        values: Definitions = ()
        part: Constraint = SIGN
        if setting.constraint:
            part = Custom(symbolic["constraint"] or _typed_weight(setting.constraint))
        elif setting.noise:
            part, values = LabelNoise(), ((noise, symbolic["noise"] or sp.Rational(repr(setting.noise))),)
        elif setting.margin:
            part, values = Margin(), ((margin, symbolic["margin"] or sp.Rational(repr(setting.margin))),)
        if setting.steps == "full":
            raise InvalidInput(
                "ansatz='full' has no potential with finitely many unknowns: it is the limit of many steps. Give "
                "ansatz='2RSB' or the like here, or use solve.gardner for its numbers."
            )
        return cls(setting, chosen, part, values, symbols)

    @functools.cached_property
    def theory(self) -> derivation.Theory:
        """Its derivation, for a machine with one field."""
        if self.setting.votes:
            raise InvalidInput(
                f"K={self.setting.K:.6g} has no potential in one-dimensional averages: its average runs over K fields. "
                "Give K=1 or K=inf, or use the solvers, which take any K."
            )
        network, slope = _network(self.setting)
        if isinstance(self.setting.steps, int) and self.setting.steps:
            return derivation.broken(network, self.constraint, self.setting.steps, slope, self.given)
        return derivation.symmetric(
            built_in.WEIGHTS[self.setting.weights.name],
            network,
            self.constraint,
            self.scenario,
            slope,
            self.given,
        )

    @functools.cached_property
    def catalogue(self) -> Catalogue:
        """Its formulas, with their steps."""
        if self.setting.votes and not self.setting.steps:
            weights = built_in.WEIGHTS[self.setting.weights.name]
            chapter: Chapter = derivation.with_votes(weights, self.constraint, self.scenario, self.given)
        else:
            chapter = self.theory.chapter
        return Catalogue(catalogue_text([letters.with_users_symbols(chapter, self.symbols)], {}))


def _with_parameters(name: str, value: object, symbols: dict[sp.Symbol, sp.Symbol]) -> sp.Expr | None:
    """An argument in stand-ins, if it holds any of the user's symbols. Those are added to ``symbols``."""
    if not isinstance(value, sp.Expr):
        return None
    expr = written_out(reading.expression(value, name), name) if value.free_symbols else value
    own = {each for each in expr.free_symbols if each.name != "x" or name != "constraint"}
    stand_ins = {each.name: stand_in for stand_in, each in symbols.items()}
    for each in sorted(own, key=str):
        symbols.setdefault(stand_ins.setdefault(each.name, letters.stand_in(len(symbols))), each)
    real = {each: stand_ins[each.name] if each in own else x for each in expr.free_symbols}
    return expr.xreplace(real) if own else None


def _scenario(name: object, setting: Setting) -> Scenario:
    known = {each.name: each for each in (STORAGE, TEACHER)}
    default = TEACHER if setting.noise else STORAGE
    scenario = default if name is None else known.get(name.strip().lower()) if isinstance(name, str) else None
    if scenario is None:
        raise InvalidInput(f"scenario={repr(name)[:60]} is unknown. Use 'storage' or 'teacher'.")
    if scenario is STORAGE and setting.noise:
        raise InvalidInput(
            "noise is not covered in storage, whose labels are random already. Use scenario='teacher'."
        )
    if scenario is TEACHER and (setting.margin or setting.constraint or setting.steps):
        culprit = "margin" if setting.margin else "constraint" if setting.constraint else "ansatz"
        raise InvalidInput(
            f"{culprit} is covered in storage only, and not with a teacher or noise. Leave out one or the other."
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
