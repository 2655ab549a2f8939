"""The arguments of `replicalc.spin_glass`, as expressions; and the statement that they make."""

from dataclasses import dataclass

import sympy as sp

from replicalc.errors import InvalidInput
from replicalc.model.statements.arguments import Expressions, measure_from
from replicalc.model.statements.laws import law_of
from replicalc.symbolic.regime import Regime
from replicalc_derivations.replica.notation import M
from replicalc_derivations.replica.statement import Component, Measure, Statement
from replicalc_derivations.symbols import q

MOST_SPINS_COUPLED = 64
_EXAMPLE = "such as q^2/2 + q^4/4"


@dataclass(frozen=True)
class GlassArguments(Expressions):
    """In the overlap q, and in stand-ins for the parameters."""

    spins: sp.Basic
    covariance: sp.Expr
    field: sp.Expr
    ferromagnetic: sp.Expr
    temperature: sp.Expr

    def statement(self, regime: Regime) -> Statement:
        """Raises `InvalidInput` if there is no such model at the regime's witness."""
        self.check_real(regime)
        if regime.sign(self.temperature) < 0:
            raise InvalidInput("T is negative. Give 0 for the ground state, or more.")
        self._check_covariance(regime)
        pull = self.ferromagnetic * M if regime.sign(self.ferromagnetic) else sp.S.Zero
        law = (
            law_of(self.field, "field", regime).components
            if self.field != 0
            else (Component(sp.S.One, sp.S.Zero),)
        )
        field = Measure(tuple(each._replace(mean=each.mean + pull) for each in law))
        return Statement(
            measure_from(self.spins, "spins", regime),
            None if field.mean_square == 0 else field,
            temperature=self.temperature,
            regime=regime,
            covariance=self.covariance,
            ferromagnetic=self.ferromagnetic,
        )

    def _check_covariance(self, regime: Regime) -> None:
        """Couplings of p spins add a positive multiple of q^p."""
        powers = [each.exp for each in self.covariance.atoms(sp.Pow) if each.base.has(q)]
        if not self.covariance.is_polynomial(q) or any(each > MOST_SPINS_COUPLED for each in powers):
            raise InvalidInput(
                f"The covariance is not covered. Give a polynomial in q, {_EXAMPLE}, whose powers are whole numbers "
                f"up to {MOST_SPINS_COUPLED}."
            )
        terms = dict(sp.Poly(self.covariance, q).terms())
        if max(terms) > (MOST_SPINS_COUPLED,):
            raise InvalidInput(
                f"The covariance couples more than {MOST_SPINS_COUPLED} spins, which is the limit."
            )
        if max(terms) < (2,):
            raise InvalidInput(f"The covariance couples no spins. Give one in the overlap q, {_EXAMPLE}.")
        for (power,), factor in terms.items():
            if regime.sign(factor) < 0:
                raise InvalidInput(f"That is no covariance: the coefficient of q^{power} is negative.")
