"""The arguments of `replicalc.theory` that state a model, as expressions; and the statement that they make."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import sympy as sp

from replicalc.errors import InvalidInput
from replicalc.model.statements.draws import NormalDraw
from replicalc.model.statements.laws import MAX_COMPONENTS, label_of, law_of, measure_of
from replicalc.symbolic.regime import Regime
from replicalc_derivations.replica.statement import (
    ALL_REALS,
    RANDOM_SIGNS,
    SPHERICAL,
    Component,
    Measure,
    Statement,
    signs,
)

SPHERE, REALS = sp.Symbol("spherical"), sp.Symbol("real")
_NOT_REAL = "The model is not real: it takes a root or a logarithm of a negative number, or divides by 0."


@dataclass(frozen=True)
class Expressions:
    """Arguments that make a `Statement`."""

    def xreplace(self, values: Mapping[sp.Symbol, sp.Expr]) -> Self:
        parts = {name: each for name, each in vars(self).items() if isinstance(each, sp.Basic)}
        return replace(self, **{name: each.xreplace(values) for name, each in parts.items()})

    @property
    def expressions(self) -> sp.Tuple:
        return sp.Tuple(*(each for each in vars(self).values() if isinstance(each, sp.Basic)))

    def statement(self, regime: Regime) -> Statement:
        raise NotImplementedError

    def check_real(self, regime: Regime) -> None:
        for node in sp.ordered(self.expressions.atoms(sp.Pow, sp.log)):
            is_safe = node.is_Pow and node.exp.is_Integer and node.exp > 0
            if node.free_symbols <= {*regime.witness} and not node.has(NormalDraw) and not is_safe:
                if not math.isfinite(regime.value(node)):
                    raise InvalidInput(_NOT_REAL)
                regime.sign(node.args[0])
        if self.expressions.has(sp.I, sp.nan, sp.zoo):
            raise InvalidInput(_NOT_REAL)


@dataclass(frozen=True)
class Arguments(Expressions):
    """In the derivation's w, y and z, and in stand-ins for the parameters. Weights that are counted are a tuple."""

    weights: sp.Basic | None = None
    teacher: sp.Expr | None = None
    label: sp.Expr | None = None
    loss: sp.Expr | None = None
    penalty: sp.Expr = sp.S.Zero
    temperature: sp.Expr = sp.S.Zero
    constraint: sp.Expr | None = None
    noise: sp.Expr = sp.S.Zero
    has_teacher: bool = False

    def statement(self, regime: Regime) -> Statement:
        """Raises `InvalidInput` if there is no such model at the regime's witness."""
        self.check_real(regime)
        if regime.sign(self.temperature) < 0:
            raise InvalidInput("temperature is negative. Give 0 for the minimiser, or more.")
        weights = None if self.weights is None else measure_from(self.weights, "weights", regime)
        if not self.has_teacher:
            constraint = None if self.loss is not None else self.constraint
            return Statement(
                weights or self._usual,
                None,
                RANDOM_SIGNS,
                constraint,
                self.loss,
                self.penalty,
                self.temperature,
                regime,
            )
        teacher = (
            (weights or SPHERICAL).as_law if self.teacher is None else law_of(self.teacher, "teacher", regime)
        )
        if regime.sign(self.noise) < 0 or regime.sign(1 - self.noise) <= 0:
            raise InvalidInput("noise is the chance of a flipped label. Give a number from 0 to below 1/2.")
        label = signs(self.noise) if self.label is None else label_of(self.label, regime)
        if self.loss is not None:
            return Statement(
                weights or ALL_REALS, teacher, label, None, self.loss, self.penalty, self.temperature, regime
            )
        if weights == ALL_REALS or (weights and {*weights.as_law.components} != {*teacher.components}):
            raise InvalidInput(
                "weights differs from teacher, and without a loss the student is Bayes-optimal. Leave out weights, or "
                "give a loss."
            )
        if teacher.is_discrete and not teacher.components[1:]:
            raise InvalidInput(
                "teacher is no law but one value, so a Bayes-optimal student has nothing to learn."
            )
        return Statement(teacher, teacher, label, regime=regime)

    @property
    def _usual(self) -> Measure:
        return SPHERICAL if self.loss is None else ALL_REALS


def measure_from(given: sp.Basic, role: str, regime: Regime) -> Measure:
    """That of a weight or a spin: from a law, a tuple of values, or one of the two names."""
    if given in (SPHERE, REALS):
        return SPHERICAL if given == SPHERE else ALL_REALS
    if not isinstance(given, sp.Tuple):
        measure = law_of(given, role, regime)
    elif len(regime.ascending(given)) < len(given):
        advice = " To give the values different chances, give a law." * (role == "weights")
        raise InvalidInput(f"{role} lists a value twice.{advice}")
    else:
        measure = measure_of([Component(sp.S.One, each) for each in given], role, regime)
    if measure.is_discrete and not measure.components[1:]:
        raise InvalidInput(f"{role} is no law but one value, so nothing can vary. Give two values or more.")
    return measure


def witnesses(parameters: Mapping[sp.Symbol, sp.Symbol]) -> Iterator[dict[sp.Symbol, sp.Expr]]:
    """Values to try for stand-ins, with the signs that the user's symbols declare. Small positive ones come first."""

    def value(k: int, size: float, symbol: sp.Symbol) -> sp.Expr:
        number = sp.Rational(f"{size * (1 + 0.3 * ((k + 1) * 0.6180339887 % 1)):.9f}")
        return -abs(number) if symbol.is_nonpositive else abs(number) if symbol.is_nonnegative else number

    usual = (0.17,) * len(parameters)
    others = (
        (*usual[:k], size, *usual[k + 1 :]) for size in (2.3, -0.17, 0.017) for k in range(len(parameters))
    )
    for sizes in itertools.islice(itertools.chain([usual], others), 13):
        yield {
            each: value(k, size, symbol)
            for k, (size, (each, symbol)) in enumerate(zip(sizes, parameters.items(), strict=True))
        }


def listed(value: object, role: str = "weights") -> list[object] | None:
    """The entries of a list of weights, also one in text such as ``"[0, 1]"``. None for anything else."""
    if isinstance(value, str):
        inside = re.fullmatch(
            r"\s*(?:\[(.*)\]|\{(.*)\}|\(([^()]*,[^()]*)\)|([^()]*,[^()]*))\s*", value[:400], re.DOTALL
        )
        if not inside:
            return None
        entries = "".join(filter(None, inside.groups())).strip().removesuffix(",")
        value = entries.split("," if "," in entries else None)
    if not isinstance(value, Iterable) or isinstance(value, Mapping | bytes):
        return None
    if len(items := list(itertools.islice(value, MAX_COMPONENTS + 1))) > MAX_COMPONENTS:
        raise InvalidInput(f"{role} lists more than {MAX_COMPONENTS} values, which is the limit.")
    return [each.item() if isinstance(each, np.generic) else each for each in items]
