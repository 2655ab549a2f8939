"""`theory`: the `Potential` that the derivation of a model arrives at."""

import functools
import numbers
from collections.abc import Mapping
from typing import Any

import sympy as sp

from replicalc.codegen.modules import MARK
from replicalc.errors import InvalidInput
from replicalc.formulas import Step
from replicalc.formulas.catalogue import Catalogue
from replicalc.formulas.pages import page_latex
from replicalc.inputs import real_number
from replicalc.potential import export
from replicalc.potential.assembly import Model
from replicalc.potential.letters import in_users_symbols
from replicalc.potential.potential import Potential
from replicalc.potential.premises import observables_of, premises_of
from replicalc.solve.stationary.point import own_name
from replicalc.symbolic.arguments import in_fractions
from replicalc.symbolic.precision import sympy_lock
from replicalc_derivations.replica import appendix


@sympy_lock()
def theory(
    K: float = 1,
    *,
    teacher: object = None,
    label: object = None,
    loss: object = None,
    penalty: object = 0,
    weights: object = None,
    temperature: object = 0,
    scenario: str | None = None,
    activation: object = "sign",
    margin: float | sp.Expr = 0.0,
    constraint: object = None,
    noise: float | sp.Expr = 0.0,
    ansatz: str = "RS",
) -> "Theory":
    """Do the replica calculation of a model: a student with N weights w, which sees alpha N examples.

    Their inputs are independent, with the variance 1/N. Each of the first six arguments is a SymPy expression, its
    text, or a name such as ``"binary"`` or ``"hinge"``. Any other symbol in them becomes a parameter, beside ``alpha``.

    Parameters
    ----------
    teacher
        The law of one of the teacher's weights, in finite and normal variables of `sympy.stats`. With none, the labels
        are random signs.
    label
        In the teacher's field z, and such variables. ``sign(z)`` by default.
    loss
        What an example costs, in its label y and the student's field z. With none, the student is Bayes-optimal, or
        has to store every example.
    penalty
        What a weight w costs.
    weights
        ``"spherical"``, ``"binary"``, a list of values, or a law. By default they are the teacher's if the student is
        Bayes-optimal, all real numbers with a loss, and otherwise spherical.
    temperature
        T in the measure ``weights`` times exp(-(losses + penalties)/T). At 0 the student is the minimiser.
    K, scenario, activation, margin, constraint, noise, ansatz
        As for `replicalc.solve.gardner` and `replicalc.solve.teacher`, at ``K=1`` or ``K=math.inf``, and with finitely
        many steps. ``scenario="teacher"`` gives a teacher with the student's kind of weights.

    Returns
    -------
    Potential
        Its ``steps`` derive it. Its value is ``gardner_entropy`` in storage, and ``bayes_entropy`` for a Bayes-optimal
        student. With a loss it is ln Z / N, or at the temperature 0 the least sum of losses and penalties, over N.
        Its points have ``R``, ``q``, ``norm``, ``mse``, ``training_loss``, ``test_error`` and ``replicon``, where those
        have a meaning.

    Raises
    ------
    InvalidInput
        If that is no model, or one that is not covered.

    Examples
    --------
    >>> machine = theory(teacher="normal", loss="hinge", penalty="w^2/4")
    >>> round(machine.solve(alpha=2)["R"], 8)
    0.93154865
    """
    stated = {
        "teacher": teacher,
        "label": label,
        "loss": loss,
        "penalty": penalty,
        "temperature": temperature,
    }
    tree = {
        "scenario": scenario,
        "activation": activation,
        "margin": margin,
        "constraint": constraint,
        "noise": noise,
    }
    return Theory(Model.of(weights, K=K, ansatz=ansatz, **stated, **tree))


class Theory(Potential):
    """A potential with its derivation. ``more`` are parameters that it takes and no longer depends on."""

    def __init__(self, model: Model, more: tuple[sp.Symbol, ...] = ()) -> None:
        derived = model.theory
        _check_names(model, derived)
        _adopt(self, derived, model, (*model.symbols.values(), *more))
        if derived.many:
            self._degenerate = Potential.__new__(Potential)
            _adopt(
                self._degenerate, derived.many, model, tuple(map(self._symbols.__getitem__, self.parameters))
            )
        self._call, self._appendix = model.call, model.appendix

    @property
    def steps(self) -> tuple[Step, ...]:  # type: ignore[override]
        """Every step, from the model to the saddle-point equations and the observables."""
        return tuple(step for each in _formulas(self._appendix) for step in each.own_steps)

    @sympy_lock()
    def latex(self, steps: bool = True) -> str:
        """The derivation, as a document for pdflatex. Without ``steps``, what `Potential.latex` gives."""
        return (
            export.declared(page_latex(_formulas(self._appendix), steps=True)) if steps else super().latex()
        )

    def _document(self) -> str:
        return f"% {MARK}.\n{self.latex()}\n"

    @sympy_lock()
    def _at(self, parameters: Mapping[str, Any]) -> Potential:
        """Itself, if its conditions hold. Otherwise the model is derived again, with numbers for those parameters."""
        given = {own_name(name, self.parameters): each for name, each in parameters.items()}
        values = {
            self._symbols[name]: in_fractions(sp.Float(real_number(name, each)))
            for name, each in given.items()
            if name in self.parameters and isinstance(each, numbers.Real | sp.Number)
        }
        if values.get(self._symbols["alpha"], 0) < 0:
            raise InvalidInput("alpha is negative. It is the number of examples a weight.")
        if values.get(self._symbols["alpha"]) == 0 and {"chi", "V_hat"} & {
            each.name for each in self.unknowns
        }:
            raise InvalidInput("This theory is singular without examples. Give an alpha above 0.")
        broken = (
            each
            for each in self._conditions
            if each.free_symbols <= {*values} and not each.xreplace(values).is_positive
        )
        if not (fixed := {symbol: values[symbol] for each in broken for symbol in each.free_symbols}):
            return self
        self._landscape().check_declarations({each.name: float(value) for each, value in fixed.items()})
        try:
            own = _specialised(
                tuple(self._call.items()),
                frozenset(fixed.items()),
                tuple(self._symbols[each] for each in self.parameters),
            )
        except InvalidInput as error:
            place = ", ".join(
                f"{each.name}={float(value):g}" for each, value in sorted(fixed.items(), key=str)
            )
            raise InvalidInput(f"There is no model at {place}: {error}") from error
        return own._at(parameters)


@functools.lru_cache(maxsize=32)
def _specialised(
    call: tuple[tuple[str, Any], ...],
    fixed: frozenset[tuple[sp.Symbol, sp.Expr]],
    parameters: tuple[sp.Symbol, ...],
) -> Theory:
    values = {symbol.name: value for symbol, value in fixed}

    def at(argument: Any) -> Any:
        if not isinstance(argument, sp.Basic):
            return argument
        return argument.xreplace(
            {each: values[each.name] for each in argument.free_symbols if each.name in values}
        )

    return Theory(Model.of(**{name: at(each) for name, each in call}), parameters)


@functools.lru_cache(maxsize=8)
def _formulas(text: str) -> tuple[Any, ...]:
    catalogue = Catalogue(text)
    return tuple(map(catalogue.get, catalogue.names()))


def _check_names(model: Model, derived: appendix.Theory) -> None:
    theories = [derived, *filter(None, [derived.many])]
    names = {
        name
        for each in theories
        for name in (*(unknown.name for unknown in each.unknowns), *observables_of(each))
    }
    names |= {f"one_minus_{each.name}" for each, (_, high) in derived.unknowns.items() if high == 1}
    for symbol in model.symbols.values():
        if symbol.name in {"alpha", *names}:
            raise InvalidInput(
                f"The symbol {symbol} is a field of this theory's result. Call it something else."
            )


def _adopt(
    potential: Potential, derived: appendix.Theory, model: Model, parameters: tuple[sp.Symbol, ...]
) -> None:
    """Make ``potential`` the derived one, in plain symbols and the user's own."""

    def plain(expr: sp.Expr) -> sp.Expr:
        return in_users_symbols(expr, model.symbols)

    Potential.__init__(
        potential,
        plain(derived.expr),
        {plain(each): tuple(map(plain, ends)) for each, ends in derived.unknowns.items()},
        extremize=derived.senses,
        observables={name: plain(each) for name, each in observables_of(derived).items()},
    )
    potential._symbols = {each.name: each for each in parameters} | potential._symbols
    potential.parameters = tuple(sorted({*potential.parameters, *(each.name for each in parameters)}))
    potential._slopes = tuple((each.name, plain(slope)) for each, slope in derived.slopes.items())
    potential._conditions = tuple(map(plain, derived.conditions))
    potential._premises = premises_of(derived, [*map(str, potential._conditions)])


class _Broken(Potential):
    """A theory with broken symmetry in a pickle of format 2. It opens as a `Potential` whose least value counts."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__class__ = Potential  # type: ignore[assignment]
        Potential.__init__(self, state["expr"], state["unknowns"], extremize="min")
        self.steps = state["steps"]
