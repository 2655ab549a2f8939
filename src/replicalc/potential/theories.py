"""`theory`: the `Potential` that the derivation of a model arrives at."""

from typing import Any

import sympy as sp

from replicalc.errors import InvalidInput
from replicalc.potential.assembly import Model
from replicalc.potential.letters import in_users_symbols
from replicalc.potential.potential import Potential
from replicalc.symbolic.precision import sympy_lock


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
        It knows its own senses, so that ``solve`` gives the physical point.

    Examples
    --------
    >>> binary = theory(K=1, weights="binary")
    >>> round(binary.crossing(binary.expr, alpha=(0.5, 1.0))["alpha"], 7)
    0.8330786
    """
    model = Model.of(
        K, scenario, activation, weights, margin=margin, constraint=constraint, noise=noise, ansatz=ansatz
    )
    return potential_of(model)


def potential_of(model: Model) -> Potential:
    """The model's potential, in plain symbols and the user's own."""
    derived = model.theory

    names = {each.name for each in derived.unknowns}
    complements = {f"one_minus_{each.name}" for each, (_, high) in derived.unknowns.items() if high == 1}
    for symbol in model.symbols.values():
        if symbol.name in {"alpha", *names, *complements}:
            raise InvalidInput(
                f"The symbol {symbol} is a field of this theory's result. Call it something else."
            )

    def plain(expr: sp.Expr) -> sp.Expr:
        return in_users_symbols(expr, model.symbols)

    unknowns = {plain(each): tuple(map(plain, ends)) for each, ends in derived.unknowns.items()}
    potential = Potential(plain(derived.expr), unknowns, extremize=derived.senses)
    potential.steps = model.catalogue.get(derived.name).steps
    return potential


class _Broken(Potential):
    """A theory with broken symmetry in a pickle of format 2. It opens as a `Potential` whose least value counts."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__class__ = Potential  # type: ignore[assignment]
        Potential.__init__(self, state["expr"], state["unknowns"], extremize="min")
        self.steps = state["steps"]
