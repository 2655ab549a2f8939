"""`theory`: from the arguments of the solvers to the parts of a model, and to its derived `Potential`."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sympy as sp

from replicalc.codegen.catalogue import catalogue_text
from replicalc.errors import DerivationError, InvalidInput, NoSolution
from replicalc.formulas.catalogue import Catalogue
from replicalc.model.activations.custom import derive_activation
from replicalc.model.constraints.custom import weight_of
from replicalc.potential import reading
from replicalc.potential.potential import Potential
from replicalc.solve.setting import Setting, setting_of
from replicalc.solve.stationary.landscape import parameter_values
from replicalc.solve.stationary.point import Point
from replicalc.solve.storage import gardner
from replicalc.symbolic.nodes import Average
from replicalc.symbolic.precision import sympy_lock
from replicalc.symbolic.records import Chapter, Definitions, unabbreviated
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

# What the derivations call their own symbols. With broken symmetry, numbered ones follow these.
_TAKEN = {
    "alpha",
    "c",
    "h",
    "lam",
    "m",
    "n",
    "q",
    "q_hat",
    "Q",
    "v",
    "x",
    "y",
    "z",
    "P",
    "S",
    "G",
    "D",
    "one_minus_q",
    "one_minus_Q",
}
# What the checks of the solvers see in place of a parameter that is a symbol.
_STAND_INS = {"margin": 1.0, "noise": 0.25, "constraint": "x"}


@sympy_lock()
def theory(
    K: float = 1,
    *,
    scenario: str | None = None,
    activation: object = "sign",
    weights: str = "spherical",
    margin: float | sp.Expr = 0.0,
    constraint: object = None,
    noise: float | sp.Expr = 0.0,
    ansatz: str = "RS",
) -> Potential:
    """Derive the replica theory of a perceptron (``K=1``) or an infinitely wide tree (``K=math.inf``).

    The arguments are those of `replicalc.solve.gardner` and `replicalc.solve.teacher`, with finitely many steps in
    ``ansatz``. ``margin`` and ``noise`` may be SymPy symbols, and ``constraint`` may hold some: they become parameters,
    beside ``alpha``. ``scenario`` is ``"storage"`` or ``"teacher"``; by default it is storage unless there is noise.

    Returns
    -------
    Potential
        Its value is ``gardner_entropy`` in storage, and ``bayes_entropy`` with a teacher. Its ``steps`` derive it.

    Examples
    --------
    >>> binary = theory(K=1, weights="binary")
    >>> round(binary.crossing(binary.expr, alpha=(0.5, 1.0))["alpha"], 7)
    0.8330786
    """
    model = Model.of(
        K, scenario, activation, weights, margin=margin, constraint=constraint, noise=noise, ansatz=ansatz
    )
    return model.potential


@dataclass(frozen=True)
class Model:
    """The parts that the arguments ask for, the values ``given`` to their parameters, and the user's ``symbols``."""

    setting: Setting
    scenario: Scenario
    constraint: Constraint
    given: Definitions
    symbols: Mapping[str, sp.Symbol]

    @classmethod
    def of(cls, K: object, scenario: object, activation: object, weights: object, **given: Any) -> "Model":
        """Check the arguments, as the solvers do."""
        symbols: dict[str, sp.Symbol] = {}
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
        return cls(setting, chosen, part, tuple(each for each in values if each[0] != each[1]), symbols)

    @functools.cached_property
    def _theory(self) -> derivation.Theory:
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
            chapter = self._theory.chapter
        return Catalogue(catalogue_text([chapter], {}))

    @property
    def potential(self) -> Potential:
        """Its potential, in plain symbols and the user's own."""
        theory, own = self._theory, self.symbols

        def plain(expr: sp.Expr) -> sp.Expr:
            return expr.xreplace(
                {each: own.get(each.name) or sp.Symbol(each.name) for each in expr.atoms(sp.Symbol)}
            )

        unknowns = {plain(each): tuple(map(plain, ends)) for each, ends in theory.unknowns.items()}
        potential = (
            _Broken(plain(theory.expr), unknowns, self)
            if self.setting.steps
            else Potential(plain(theory.expr), unknowns)
        )
        potential.steps = self.catalogue.get(theory.name).steps
        return potential


class _Broken(Potential):
    """A potential with broken symmetry, whose nested averages have a back end of their own: Parisi's recursion."""

    def __init__(self, expr: sp.Expr, unknowns: Mapping[Any, Any], model: Model) -> None:
        super().__init__(expr, unknowns)
        assert isinstance(model.constraint, Margin)
        self._activation, self._K, self._steps = (
            model.setting.activation,
            model.setting.K,
            model.setting.steps,
        )
        self._margin = unabbreviated(model.constraint.margin, model.given)

    def solve(
        self, /, *, start: Mapping[Any, float] | None = None, tol: float | None = None, **parameters: float
    ) -> Point:
        """The least value over the unknowns; or with ``start``, the stationary point near that."""
        if start is not None:
            return super().solve(start=start, tol=tol, **parameters)
        given = dict(
            zip(
                self.parameters,
                parameter_values(self.parameters, tuple(map(str, self.unknowns)), parameters),
                strict=True,
            )
        )
        margin = float(self._margin.xreplace({each: given[each.name] for each in self._margin.free_symbols}))
        found = gardner(
            K=self._K,
            alpha=given["alpha"],
            activation=self._activation,
            margin=margin,
            ansatz=f"{self._steps}RSB",
            tol=tol,
        )
        overlaps, sizes = found.overlaps or (), (found.parisi or ())[:-1]
        if len(overlaps) + len(sizes) < len(self.unknowns):
            raise NoSolution(
                f"At alpha={given['alpha']:g} the least value lies on an edge of the domains, where levels merge: "
                f"{len(overlaps) - 1} steps of breaking do as well. Use solve.gardner for it."
            )
        errors = [found.uncertainty["overlaps"]] * len(overlaps) + [found.uncertainty["parisi"]] * len(sizes)
        names = [each.name for each in self.unknowns]
        return Point(
            values=given | dict(zip(names, (*overlaps, *sizes), strict=True)),
            value=found.gardner_entropy,
            residual=found.residual,
            uncertainty=dict(zip(names, errors, strict=True))
            | {"value": found.uncertainty["gardner_entropy"]},
            notes=found.notes,
        )


def _with_parameters(name: str, value: object, symbols: dict[str, sp.Symbol]) -> sp.Expr | None:
    """An argument in real symbols, if it holds any of the user's. Those are added to ``symbols``."""
    if not isinstance(value, sp.Expr):
        return None
    own = {each for each in value.free_symbols if each.name != "x" or name != "constraint"}
    for each in sorted(own, key=str):
        if each.name.rstrip("0123456789") in _TAKEN:
            raise InvalidInput(
                f"{name} holds the symbol {each}, which the theory uses itself. Call it something else."
            )
        symbols.setdefault(each.name, each)
    real = {each: x if each not in own else sp.Symbol(each.name, real=True) for each in value.free_symbols}
    return reading.expression(value, name).xreplace(real) if own else None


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
