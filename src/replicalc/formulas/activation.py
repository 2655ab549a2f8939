"""The formulas of the infinitely wide tree for any activation. Unlike the paper's, they are derived on demand."""

import functools
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import sympy as sp
from scipy.special import expit
from sympy.core.function import AppliedUndef

from replicalc.codegen.catalogue import catalogue_text
from replicalc.codegen.preludes.for_numpy import Floats
from replicalc.errors import InvalidInput
from replicalc.formulas.catalogue import Catalogue
from replicalc.formulas.evaluation import DEFAULT_TOLERANCE, Evaluator
from replicalc.formulas.formula import Formula
from replicalc.model.activations.custom import Activation, derive_activation
from replicalc.model.activations.export import chapter_of
from replicalc.model.activations.overlap_map import Covariance

_FROM_SERIES = ("Q2", "one_minus_Q2", "Q2_slope", "Q2_curvature")


class _SeriesEvaluator(Evaluator):
    """The function of an expression in which the overlap map and its derivatives are left as symbols."""

    def __init__(self, expr: sp.Expr, covariance: Covariance, tol: float) -> None:
        expr = expr.xreplace({1 - sp.Symbol("Q2"): sp.Symbol("one_minus_Q2")})
        super().__init__(expr, tol=tol)
        self._plain, self._covariance = Evaluator(expr, tol=tol), covariance
        self.arguments = tuple(sorted({*self.arguments, "q"} - {*_FROM_SERIES}))

    def __call__(self, *positional: Any, **given: Any) -> Floats:
        self._check_names(bool(positional), given, None)
        q, highest = np.asarray(given["q"]), expit(self._covariance.limits[1])
        if q.dtype.kind not in "fiu" or not np.all((q >= 0) & (q <= highest)):
            raise InvalidInput(
                f"q={given['q']!r:.60} is not valid. Give a number from 0 to 1 - {1 - highest:.1e}."
            )
        given |= zip(_FROM_SERIES, self._covariance.values(q, 1 - q), strict=True)
        return self._plain(**{name: given[name] for name in self._plain.arguments})


@dataclass(frozen=True, repr=False)
class _SeriesFormula(Formula):
    """A formula that shows the overlap map as the integral that defines it, and evaluates it by its series."""

    covariance: Covariance

    def lambdify(self, *, tol: float = DEFAULT_TOLERANCE) -> Evaluator:
        left, right = self.sides
        return _SeriesEvaluator(left if str(left) in _FROM_SERIES else right, self.covariance, tol)


class _ActivationCatalogue(Catalogue):
    def __init__(self, derived: Activation) -> None:
        chapter, digits = chapter_of(derived)
        super().__init__(catalogue_text([chapter], digits))
        self._derived = derived
        self._by_equation[19] = "wide_overlap_map"  # it takes the place of the arcsine law

    def get(self, typed: object) -> Formula:
        try:
            return super().get(typed)
        except InvalidInput:
            raise InvalidInput(
                f"{repr(typed)[:60]} names no formula for activation={self._derived.covariance.name!r}. Choose one "
                f"of {', '.join(self.names())}. The paper's other formulas are for sign units."
            ) from None

    def _read(self, entry: dict[str, Any]) -> Formula:
        formula = super()._read(entry)
        if not any(
            isinstance(name, AppliedUndef) for name, _ in formula.where
        ):  # g(x) is needed by integrals only
            return formula
        parts = {field.name: getattr(formula, field.name) for field in fields(formula)}
        return _SeriesFormula(**parts, covariance=self._derived.covariance)


@functools.lru_cache(maxsize=16)
def derived_catalogue(text: str) -> Catalogue:
    """The formulas of the wide tree with this activation."""
    return _ActivationCatalogue(derive_activation(text))
