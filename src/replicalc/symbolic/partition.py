"""The partition function of one variable in a field: a sum of positive terms, with the derivatives of its logarithm."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import sympy as sp

from replicalc.symbolic.calculus import derivative
from replicalc.symbolic.joint import chance_between
from replicalc.symbolic.nodes import Average, Bose, H, LogAddExp, LogH, Logistic, density
from replicalc.symbolic.regime import Regime
from replicalc.symbolic.stretches import Stretch, taylor

OWN = sp.Symbol("u", real=True)  # the variable of an integral that does not close


class Term(NamedTuple):
    """``weight * exp(exponent) * rest``. The weight is free of the field, and the exponent quadratic in it.

    The rest is 1, a Gaussian tail or the difference of two, a cosh, or an average over `OWN`. That depends on the field
    only as if it shifted `OWN`, at the rate ``shift``.
    """

    weight: sp.Expr
    exponent: sp.Expr = sp.S.Zero
    rest: sp.Expr = sp.S.One
    shift: sp.Expr = sp.S.Zero

    @property
    def log_rest(self) -> sp.Expr:
        return LogH(*self.rest.args) if isinstance(self.rest, H) else sp.log(self.rest)


class Gaussian(NamedTuple):
    """The measure ``weight * exp(exponent) dz / sqrt(2 pi scale)``, whose exponent is quadratic in z and the field."""

    z: sp.Symbol
    field: sp.Symbol
    exponent: sp.Expr
    scale: sp.Expr
    weight: sp.Expr = sp.S.One

    def on(self, stretch: Stretch) -> Term:
        """The integral of a constant times the exponential of a quadratic. A stretch of no length is a delta."""
        low, high, formula = stretch
        factor, rest = formula.as_independent(self.z, as_Add=False)
        weight, exponent = self.weight * factor, self.exponent + (0 if rest == 1 else rest.exp)
        if low == high:
            return Term(weight / sp.sqrt(2 * sp.pi * self.scale), sp.factor(exponent.xreplace({self.z: low})))
        value, slope, curvature = taylor(exponent, self.z)
        variance = sp.factor(-1 / curvature)
        constant, peak = value.xreplace({self.field: 0}), value + slope**2 * variance / 2
        # Of the two ways to write the peak, the shorter has a complete square.
        peak = min(sp.factor(peak), constant + sp.factor(peak - constant), key=sp.count_ops)
        window = chance_between(low, high, sp.factor(slope * variance), variance)
        return Term(weight * sp.sqrt(sp.factor(variance / self.scale)), peak, window)

    def of(self, function: sp.Expr) -> Term:
        """The integral of any function, as an average."""
        _, slope, curvature = taylor(self.exponent, self.z)
        spread, centre = sp.sqrt(sp.factor(-1 / curvature)), sp.factor(-slope / curvature)
        mean = Average(function.xreplace({self.z: centre + spread * OWN}), OWN)
        return self.on(Stretch(-sp.oo, sp.oo, sp.S.One))._replace(
            rest=mean, shift=centre.diff(self.field) / spread
        )


@dataclass(frozen=True)
class Partition:
    """The sum of ``terms``, as a function of the ``field``."""

    terms: tuple[Term, ...]
    field: sp.Symbol

    @classmethod
    def of(cls, terms: Sequence[Term], field: sp.Symbol, regime: Regime) -> "Partition":
        """With each two exponentials that are mirror images as one cosh, and of a step the lower side first."""
        merged: list[Term] = []
        if _is_a_step(terms, field):
            heights = [each.weight * sp.exp(each.exponent) for each in terms]
            others = dict.fromkeys(sp.Tuple(*heights).free_symbols - {*regime.witness}, 1.0)
            terms = terms[:: 1 if regime.value(heights[0] - heights[1], others) < 0 else -1]
        for term in terms:
            image = term._replace(exponent=term.exponent.xreplace({field: -field}))
            twin = next((each for each in merged if _is_same(each, image)), None) if term.rest == 1 else None
            if twin is None or _is_same(term, image):
                merged.append(term)
            else:
                odd = sp.expand(term.exponent - twin.exponent) / 2
                merged[merged.index(twin)] = Term(
                    term.weight, sp.factor(term.exponent - odd), 2 * sp.cosh(odd)
                )
        return cls(tuple(merged), field)

    @property
    def value(self) -> sp.Expr:
        heights = [each.weight * sp.exp(each.exponent) for each in self.terms]
        if _is_a_step(self.terms, self.field):
            return heights[0] + (heights[1] - heights[0]) * self.terms[1].rest
        return sp.Add(*(height * each.rest for height, each in zip(heights, self.terms, strict=True)))

    @property
    def log(self) -> sp.Expr:
        if _is_a_step(self.terms, self.field):
            return sp.log(self.value)
        if len(self.terms) == 1:
            return sp.Add(*self.log_beside(0))
        return functools.reduce(
            LogAddExp, (_log_of_product(each.weight) + each.exponent + each.log_rest for each in self.terms)
        )

    def log_beside(self, index: int) -> tuple[sp.Expr, sp.Expr]:
        """The logarithm of one term without its rest, and what that of the sum has beyond it.

        Where that term leads, the second is small, and the first has a mean in closed form.
        """
        own = self.terms[index]
        ratios = (_log_ratio(each, own._replace(rest=sp.S.One)) for each in self.terms)
        return own.exponent + _log_of_product(own.weight), functools.reduce(LogAddExp, ratios)

    @functools.cached_property
    def _shares(self) -> list[sp.Expr]:
        """Of each term in the sum, in a form that cannot overflow."""
        others = (
            [_log_ratio(each, own) for j, each in enumerate(self.terms) if j != k]
            for k, own in enumerate(self.terms)
        )
        return [Logistic(-functools.reduce(LogAddExp, each)) if each else sp.S.One for each in others]

    def _derivatives(self, term: Term) -> tuple[sp.Expr, sp.Expr]:
        """The first two of its logarithm."""
        if isinstance(term.rest, Average):
            # By parts, a derivative falls on the Gaussian density, and not on the kinks and steps of the integrand.
            hermite = (sp.factor((-1) ** k * density(OWN).diff(OWN, k) / density(OWN)) for k in (1, 2))
            once, twice = (Average(each * term.rest.integrand, OWN) / term.rest for each in hermite)
            first, second = term.shift * once, term.shift**2 * (twice - once**2)
        elif term.rest.is_Add:
            first, second = _of_a_window(term.rest, self.field)
        else:
            first = term.log_rest.diff(self.field)
            first = sp.trigsimp(first) if first.has(sp.cosh) else first
            second = derivative(first.replace(sp.tanh, lambda u: 2 * Logistic(2 * u) - 1), {self.field: 1})
        return term.exponent.diff(self.field) + first, sp.factor(term.exponent.diff(self.field, 2)) + second

    @property
    def slope(self) -> sp.Expr:
        """Of the logarithm in the field."""
        return sp.Add(
            *(
                share * self._derivatives(each)[0]
                for share, each in zip(self._shares, self.terms, strict=True)
            )
        )

    @property
    def curvature(self) -> sp.Expr:
        """Of the logarithm: the mean of that of the terms, plus the variance of their slopes."""
        rows = [
            (share, *self._derivatives(each)) for share, each in zip(self._shares, self.terms, strict=True)
        ]
        within = (share * second for share, _, second in rows)
        between = (a[0] * b[0] * (a[1] - b[1]) ** 2 for a, b in itertools.combinations(rows, 2))
        return sp.Add(*within, *between)

    def rate(self, symbol: sp.Symbol) -> sp.Expr:
        """The derivative of the logarithm in a symbol that moves no step."""
        logs = (sp.log(each.weight) + each.exponent + each.log_rest for each in self.terms)
        return sp.Add(*(share * each.diff(symbol) for share, each in zip(self._shares, logs, strict=True)))


def _log_ratio(term: Term, other: Term) -> sp.Expr:
    sizes = _log_of_product(term.weight / other.weight) + term.log_rest - other.log_rest
    return sizes + sp.factor(term.exponent - other.exponent)


def _of_a_window(window: sp.Expr, field: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
    """The first two derivatives of ln(H(a) - H(b)), each from the side on which both tails are small."""
    (a,), (b,) = (each.args for each in sorted(window.atoms(H), key=lambda tail: -window.coeff(tail)))

    def from_one_side(near: sp.Expr, far: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        gap = LogH(far) - LogH(near)
        odds = Bose(-gap)  # of the far tail against the window
        first = LogH(near).diff(field) - odds * gap.diff(field)
        return first, LogH(near).diff(field, 2) - odds * gap.diff(field, 2) - odds * (1 + odds) * gap.diff(
            field
        ) ** 2

    above, below = from_one_side(a, b), from_one_side(-b, -a)
    first, second = (
        sp.Piecewise((up, a + b > 0), (down, True)) for up, down in zip(above, below, strict=True)
    )
    return first, second


def _log_of_product(weight: sp.Expr) -> sp.Expr:
    """Factor by factor. Two differences may both be negative, so a root of those stays whole."""
    total = sp.S.Zero
    for base, power in (each.as_base_exp() for each in sp.Mul.make_args(weight)):
        has_a_minus = any(
            each.is_negative for each in base.atoms(sp.Number) - {each.exp for each in base.atoms(sp.Pow)}
        )
        total += power * sp.expand_log(sp.log(base), force=not has_a_minus)
    return total


def _is_a_step(terms: Sequence[Term], field: sp.Symbol) -> bool:
    """Whether they are two constants, one on either side of a place."""
    is_flat = all(isinstance(each.rest, H) and not each.exponent.has(field) for each in terms)
    return len(terms) == 2 and is_flat and sp.expand(terms[0].rest.args[0] + terms[1].rest.args[0]) == 0


def _is_same(first: Term, second: Term) -> bool:
    return (first.weight, first.rest) == (second.weight, second.rest) and sp.expand(
        first.exponent - second.exponent
    ) == 0
