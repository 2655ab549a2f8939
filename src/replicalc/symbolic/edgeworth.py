"""Edgeworth expansions, in SymPy's sparse polynomial rings.

A sum of independent terms is nearly Gaussian. Its higher cumulants, exponentiated, form a differential
operator that corrects the Gaussian, and each derivative of a Gaussian is a Hermite polynomial times it.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import sympy as sp
from sympy.polys import ring_series
from sympy.polys.rings import PolyElement

Powers = tuple[int, ...]


@dataclass(frozen=True)
class Truncated:
    """Arithmetic on polynomials in which powers of the generator ``small`` above ``order`` are dropped."""

    small: PolyElement
    order: int

    def product(self, *factors: PolyElement) -> PolyElement:
        """The product of ``factors``."""
        return reduce(lambda a, b: ring_series.rs_mul(a, b, self.small, self.order + 1), factors)

    def exp(self, series: PolyElement) -> PolyElement:
        """The exponential of a series that starts at 0."""
        return self._taylor(lambda k: 1 / sp.factorial(k), series)

    def log(self, series: PolyElement) -> PolyElement:
        """The logarithm of a series that starts at 1."""
        return self._taylor(lambda k: -sp.Rational((-1) ** k, k) if k else 0, series - 1)

    def inverse(self, series: PolyElement) -> PolyElement:
        """The reciprocal of a series that starts at 1."""
        return self._taylor(lambda k: (-1) ** k, series - 1)

    def _taylor(self, coefficient: Callable[[int], sp.Expr], step: PolyElement) -> PolyElement:
        if step.coeff_wrt(self.small, 0):
            raise ValueError(f"The series does not start where it should: {step.coeff_wrt(self.small, 0)}")
        total, power = step.ring.zero, step.ring.one
        for k in range(self.order + 1):
            total += power * step.ring(coefficient(k))
            power = self.product(power, step)
        return total


def collect(polynomial: PolyElement, generators: Sequence[PolyElement]) -> dict[Powers, PolyElement]:
    """The coefficient of each product of powers of ``generators``."""
    ring = polynomial.ring
    places = [ring.index(generator) for generator in generators]
    groups: dict[Powers, dict[Powers, object]] = defaultdict(dict)
    for powers, number in polynomial.items():
        rest = tuple(0 if place in places else power for place, power in enumerate(powers))
        groups[tuple(powers[place] for place in places)][rest] = number
    return {powers: ring.from_dict(group) for powers, group in groups.items()}


def replace_powers(
    polynomial: PolyElement, generator: PolyElement, image: Callable[[int], PolyElement | int]
) -> PolyElement:
    """``polynomial`` with ``image(k)`` in place of ``generator**k``: how an average or an operator acts."""
    parts = collect(polynomial, [generator])
    return sum((part * image(k) for (k,), part in parts.items()), polynomial.ring.zero)


def nested(polynomial: PolyElement) -> sp.Expr:
    """``polynomial`` as a short expression: a fraction times integer polynomials, one inside another."""
    ring = polynomial.ring
    present = [each for each, degree in zip(ring.gens, polynomial.degrees(), strict=True) if degree > 0]
    if len(polynomial) <= 1:
        return polynomial.as_expr()
    content, whole = polynomial.primitive()
    inner = nested if len(present) > 2 else PolyElement.as_expr
    parts = collect(whole, present[-1:])
    total = sp.Add(*(present[-1].as_expr() ** k * inner(part) for (k,), part in parts.items()))
    # Unevaluated, or SymPy would multiply the fraction back in.
    return total if content == 1 else sp.Mul(ring.domain.to_sympy(content), total, evaluate=False)


def hermite(degree: int, variable: PolyElement) -> PolyElement:
    """He_degree: what ``(-d/dx)^degree`` multiplies the Gaussian density by."""
    polynomial = variable.ring.one
    for _ in range(degree):
        polynomial = variable * polynomial - polynomial.diff(variable)
    return polynomial


def on_tail(operator: PolyElement, derivative: PolyElement, u: PolyElement, R: PolyElement) -> PolyElement:
    """``operator`` applied to H(u), over H(u). ``derivative`` stands for -d/du, and ``R`` for density / H."""
    return replace_powers(operator, derivative, lambda k: R * hermite(k - 1, u) if k else 1)


def cumulants_of(generating: PolyElement, variable: PolyElement, order: int) -> dict[int, PolyElement]:
    """The cumulants 1 to ``order``, from the moment generating function as a series in ``variable``."""
    logarithm = Truncated(variable, order).log(generating)
    return {j: logarithm.coeff_wrt(variable, j) * int(sp.factorial(j)) for j in range(1, order + 1)}
