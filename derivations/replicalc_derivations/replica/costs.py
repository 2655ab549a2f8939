"""A loss or a penalty as a function of one variable: whether it is one, where it is least, and how far from convex."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp

from replicalc.errors import DerivationError, InvalidInput
from replicalc.symbolic.nodes import in_tails
from replicalc.symbolic.regime import Regime
from replicalc.symbolic.shorthands import LogCosh, Shorthand
from replicalc.symbolic.steps import Cases
from replicalc.symbolic.stretches import Stretch, quadratic, stretches
from replicalc.symbolic.tilted import in_logarithms
from replicalc_derivations.replica.notation import y

_DISTANCES = np.geomspace(1e-2, 1e2, 25) * 1.0137
_FAR, _FURTHER = 1e12, 1e100
MAX_STRETCHES = 9


@dataclass(frozen=True)
class Cost:
    """Its ``stretches`` in the ``variable``. One of no length is a place where it dips below both of its sides.

    Its formulas may hold the label y, of which ``labels`` are some typical values.
    """

    role: str
    variable: sp.Symbol
    stretches: tuple[Stretch, ...]
    regime: Regime
    labels: Sequence[float] = (1.0,)

    @classmethod
    def of(
        cls, role: str, expr: sp.Expr, t: sp.Symbol, regime: Regime, labels: Sequence[float] = (1.0,)
    ) -> "Cost":
        """Raises `InvalidInput` unless ``expr`` is real and bounded below, with kinks that can be located."""
        try:
            found = stretches(expr, t, regime, y)
        except DerivationError as error:
            raise InvalidInput(
                f"The {role} is not covered: its kinks and steps have to lie where a linear expression vanishes. With "
                "a label that takes all real values, that expression may hold y and z as y - z only."
            ) from error
        if len(found) > MAX_STRETCHES:
            raise InvalidInput(
                f"The {role} has {len(found) - 1} kinks and steps. The limit is {MAX_STRETCHES - 1}."
            )
        smooth = cls(role, t, tuple(found), regime, labels)
        for each in found:
            smooth._check(each)
        dips = [] if expr.has(y) else smooth._dips(expr)
        parts = [part for each in (*found, *dips) for part in _cut(each, dips, regime)]
        return cls(
            role, t, tuple(sorted(parts, key=lambda each: tuple(map(regime.value, each[:2])))), regime, labels
        )

    def _values(self, formula: sp.Expr, places: Sequence[float]) -> Iterator[list[float]]:
        """A row for each typical label."""
        for label in self.labels if formula.has(y) else self.labels[:1]:
            yield [self.regime.value(formula, {self.variable: each, y: label}) for each in places]

    def _inside(self, stretch: Stretch) -> list[float]:
        low, high = map(self.regime.value, stretch[:2])
        around = [end for end in (low, high, 0.0) if math.isfinite(end)]
        places = (end + side * each for end in around for side in (-1, 1) for each in _DISTANCES)
        return sorted({each for each in (*places, (low + high) / 2) if low < each < high})

    def _check(self, stretch: Stretch) -> None:
        t, formula = self.variable, stretch.formula
        if any(math.isnan(each) for row in self._values(formula, self._inside(stretch)[::4]) for each in row):
            raise InvalidInput(
                f"The {self.role} has no real value for some {t}. Give one that is defined everywhere."
            )
        low, high = map(self.regime.value, stretch[:2])
        approaches = [
            (end, [math.copysign(each, end) for each in (_FAR, _FURTHER)])
            for end in (low, high)
            if math.isinf(end)
        ]
        approaches += [(0.0, [side / _FAR, side / _FURTHER]) for side in (-1, 1) if low < side / _FAR < high]
        for end, places in approaches:
            if any(
                near - nearer > 10 or nearer == -math.inf for near, nearer in self._values(formula, places)
            ):
                raise InvalidInput(
                    f"The {self.role} is unbounded below, as {t} -> {end:g}. So it has no minimiser, and no Gibbs "
                    "measure. Check its sign, and those of its parameters."
                )
        if math.isinf(high - low):  # that has to hold for other values of the parameters too
            for term in sp.Add.make_args(sp.expand_mul(formula, deep=False)):
                factor = term.as_independent(t, y, as_Add=False)[0]
                if term.has(t) and not (term.is_polynomial(t) and sp.degree(term, t) < _degree(formula, t)):
                    self.regime.sign(factor)

    def _dips(self, expr: sp.Expr) -> list[Stretch]:
        t, found = self.variable, []
        zeros = [each.args[0] for each in expr.atoms(sp.sign, sp.Heaviside)]
        zeros += [each.lhs - each.rhs for each in expr.atoms(sp.Rel)]
        lines = (parts for u in zeros if (parts := quadratic(u.replace(sp.Abs, lambda v: v), t)))
        for place in self.regime.ascending(
            -value / slope for value, slope, bend in lines if slope != 0 and bend == 0
        ):
            own, at = expr.xreplace({t: place}), self.regime.value(place)
            sides = [
                each
                for each in self.stretches
                if self.regime.value(each.low) <= at <= self.regime.value(each.high)
            ]
            if all(self.regime.value(each.formula.xreplace({t: place}) - own) > 1e-30 for each in sides):
                found.append(Stretch(place, place, own))
        return found

    @property
    def intervals(self) -> list[Stretch]:
        """Without single places, which no integral sees."""
        return [each for each in self.stretches if each.low != each.high]

    @property
    def is_piecewise_quadratic(self) -> bool:
        """And convex on each stretch, so that its Gaussian integrals close."""
        parts = [quadratic(each.formula, self.variable) for each in self.intervals]
        return all(each and not each[2].has(y) and self.regime.sign(each[2]) >= 0 for each in parts)

    @property
    def is_convex(self) -> bool:
        """As far as its slopes on a grid show."""
        t, pairs = self.variable, list(itertools.pairwise(self.stretches))
        if any(each.low == each.high for each in self.stretches) or any(
            each.formula.has(y) for pair in pairs for each in pair
        ):
            return False
        steps, kinks = (
            [(b.formula - a.formula).diff(t, k).subs(t, a.high) for a, b in pairs] for k in (0, 1)
        )
        bends = (
            each
            for own in self.stretches
            for row in self._values(own.formula.diff(t, 2), self._inside(own)[::2])
            for each in row
        )
        return (
            not any(map(self.regime.sign, steps))
            and all(self.regime.sign(each) >= 0 for each in kinks)
            and min(bends) > -1e-30
        )

    @property
    def is_scale_free(self) -> bool:
        """Whether it sees only the sign of its variable."""
        return all(
            not each.formula.has(self.variable) and {*each[:2]} <= {-sp.oo, 0, sp.oo}
            for each in self.stretches
        )

    @property
    def far_curvature(self) -> sp.Expr:
        """The greatest c for which it grows at least like c t^2 / 2 on both sides, as its quadratic terms show."""
        terms = (sp.Add.make_args(sp.expand_mul(self.stretches[k].formula, deep=False)) for k in (0, -1))
        bends = [
            sp.Add(*(parts[2] for term in each if (parts := quadratic(term, self.variable))))
            for each in terms
        ]
        least = self.regime.ascending(bends)[0]
        return least if self.regime.sign(least) > 0 else sp.S.Zero

    @property
    def concavity(self) -> sp.Expr:
        """A bound on minus the curvature of the stretches that are no quadratics. It is 0 if they are convex.

        It is read off a grid, and so is a heuristic.
        """
        worst = [sp.S.Zero]
        for each in (each for each in self.intervals if not quadratic(each.formula, self.variable)):
            scale, shape = sp.factor_terms(each.formula.diff(self.variable, 2)).as_independent(
                self.variable, y, as_Add=False
            )
            sign, places = self.regime.sign(scale), self._inside(each)
            least = min(sign * value for row in self._values(shape, places) for value in row)
            if least < -1e-30:
                if shape.free_symbols != {self.variable}:
                    raise InvalidInput(
                        f"The {self.role} is not covered at the temperature 0: it is not convex, and how far depends "
                        "on a parameter or on the label. Give numbers for its parameters, or a temperature above 0."
                    )
                fine = (np.linspace(*pair, 6) for pair in itertools.pairwise(places))
                (values,) = self._values(shape, [*itertools.chain(*fine)])
                worst.append(
                    sign * scale * sp.Rational(f"{-1.02 * min(sign * value for value in values):.3g}")
                )
        return self.regime.ascending(worst)[-1]

    @property
    def stable_stretches(self) -> list[Stretch]:
        """With functions such as ln(1 + exp(u)) as nodes, whose derivatives cannot overflow."""
        slopes = (
            each.formula.diff(self.variable).xreplace({self.variable: end})
            for each in self.intervals
            for end in each[:2]
            if end.is_finite is not False
        )
        if any(each.has(sp.zoo, sp.nan) for each in slopes):
            raise InvalidInput(
                f"The {self.role} is not covered at the temperature 0: its slope is infinite at a kink."
            )
        return [each._replace(formula=_in_nodes(each.formula)) for each in self.stretches]

    @property
    def minimisers(self) -> list[Stretch]:
        """The intervals on which it has its least value; or else the one place. None if those are not known."""
        t, candidates = self.variable, []
        for low, high, formula in self.stretches:
            parts = quadratic(formula, t)
            vertex = -parts[1] / parts[2] if parts and parts[2] != 0 else sp.S.Zero
            if formula.has(y):
                return []
            places = [each for each in (low, high, vertex) if each.is_finite is not False]
            inside = (
                each
                for each in places
                if self.regime.value(low) <= self.regime.value(each) <= self.regime.value(high)
            )
            is_least = (
                each
                for each in inside
                if each != vertex or each in (low, high) or formula.diff(t).subs(t, each) == 0
            )
            points = [Stretch(each, each, formula.subs(t, each)) for each in is_least]
            candidates += points if formula.has(t) else [Stretch(low, high, formula)]
        if not candidates:
            return []
        least = self.regime.ascending(each.formula for each in candidates)[0]
        lowest = min(
            value
            for each in self.intervals
            for row in self._values(each.formula, self._inside(each)[::4])
            for value in row
        )
        best = list(dict.fromkeys(each for each in candidates if not self.regime.sign(each.formula - least)))
        intervals = [each for each in best if each.low != each.high]
        return [] if lowest < self.regime.value(least) - 1e-12 else intervals or best[: len(best) == 1]


def _degree(formula: sp.Expr, t: sp.Symbol) -> int:
    return max((sp.degree(each, t) for each in sp.Add.make_args(formula) if each.is_polynomial(t)), default=0)


def _cut(stretch: Stretch, dips: list[Stretch], regime: Regime) -> list[Stretch]:
    low, high, formula = stretch
    inside = [each.low for each in dips if regime.value(low) < regime.value(each.low) < regime.value(high)]
    return [Stretch(*ends, formula) for ends in itertools.pairwise([low, *inside, high])]


def _in_nodes(formula: sp.Expr) -> sp.Expr:
    stable = in_logarithms(in_tails(formula)).replace(LogCosh, LogCosh.spelled_out)
    return formula if stable.has(Shorthand, Cases) else stable
