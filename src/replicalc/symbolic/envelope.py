"""The Moreau envelope: the least value of a cost plus a quadratic spring, as a function of the field that pulls on it.

The cost is cut into *runs* on which the sum is convex. On one run the minimiser is continuous, and rises with the
field: it moves through each stretch, and rests at each kink. From one run to the next it jumps.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import sympy as sp

from replicalc.symbolic.algebra import solve_linear
from replicalc.symbolic.calculus import derivative
from replicalc.symbolic.nodes import Minimum, Root
from replicalc.symbolic.regime import Regime
from replicalc.symbolic.stretches import Stretch, quadratic

FORCE, TIE = sp.symbols("g t", real=True)  # the variables of a numerical minimum, and of a numerical jump


class Envelope(NamedTuple):
    """Functions of the field. The minimiser is continuous while ``slack`` is positive."""

    value: sp.Expr
    minimiser: sp.Expr
    cost: sp.Expr  # at the minimiser
    curvature: sp.Expr  # of the value, between the jumps
    slack: sp.Expr


class _Piece(NamedTuple):
    """The first four fields of an `Envelope`, ``until`` the field has this value."""

    until: sp.Expr
    fields: tuple[sp.Expr, ...]


@dataclass(frozen=True)
class Spring:
    """An ``energy`` that is quadratic in ``z``, whose minimum rises with the ``field``."""

    energy: sp.Expr
    z: sp.Symbol
    field: sp.Symbol
    regime: Regime

    @property
    def stiffness(self) -> sp.Expr:
        return sp.factor(self.energy.diff(self.z, 2))

    def envelope(self, cost: Sequence[Stretch]) -> Envelope:
        """A stretch that is no quadratic has to be convex together with the spring."""
        bends = {each: parts[2] for each in cost if (parts := quadratic(each.formula, self.z))}
        concave = [bend for bend in bends.values() if self.regime.sign(bend) < 0]
        runs = self._runs(cost)
        slack = sp.S.One if len(runs) == 1 else sp.S.NegativeOne
        whole = Envelope._make([*self._least(runs), slack])
        if not concave:
            return whole
        # Where the spring is too weak for a stretch, only its ends can be minimisers.
        worst = self.regime.ascending(concave)[0]
        ends = (self._ends(each, cost) if bends.get(each) == worst else [each] for each in cost)
        weak, margin = self.envelope([part for each in ends for part in each]), self.stiffness + worst
        fields = (sp.Piecewise((a, margin > 0), (b, True)) for a, b in zip(whole[:4], weak, strict=False))
        return Envelope._make([*fields, margin if len(runs) == 1 else slack])

    def _ends(self, stretch: Stretch, cost: Sequence[Stretch]) -> list[Stretch]:
        """Those that no neighbour holds as well, at the same cost."""
        points = [Stretch(end, end, self._at(stretch.formula, end)) for end in stretch[:2]]
        return [
            point
            for point in points
            if not any(
                point.low in other[:2]
                and not self.regime.sign(self._at(other.formula, point.low) - point.formula)
                for other in cost
                if other != stretch and (other.high == stretch.low or not self._is_concave(other))
            )
        ]

    def _is_concave(self, stretch: Stretch) -> bool:
        return bool((parts := quadratic(stretch.formula, self.z)) and self.regime.sign(parts[2]) < 0)

    def _at(self, formula: sp.Expr, place: sp.Expr, order: int = 0) -> sp.Expr:
        return (
            formula.diff(self.z, order).xreplace({self.z: place})
            if order
            else formula.xreplace({self.z: place})
        )

    def _runs(self, cost: Sequence[Stretch]) -> list[list[_Piece]]:
        runs = [[cost[0]]]
        for left, right in itertools.pairwise(cost):
            step, kink = (self._at(right.formula - left.formula, left.high, order) for order in (0, 1))
            goes_on = left.low != left.high == right.low != right.high and not self.regime.sign(step)
            runs += [] if goes_on and self.regime.sign(kink) >= 0 else [[]]
            runs[-1].append(right)
        return [self._convex(run) for run in runs]

    def _convex(self, run: Sequence[Stretch]) -> list[_Piece]:
        def arrival(stretch: Stretch, place: sp.Expr) -> sp.Expr:
            """The field at which the minimiser of this stretch's formula lies here."""
            if place.is_infinite:
                return place
            return sp.expand(solve_linear(self._at(stretch.formula + self.energy, place, 1), self.field))

        def resting(stretch: Stretch, place: sp.Expr, until: sp.Expr) -> _Piece:
            cost = sp.factor(self._at(stretch.formula, place))
            return self._piece(until, cost + self._at(self.energy, place), place, cost)

        pieces: list[_Piece] = []
        for stretch in run if run[0].low != run[0].high else ():
            start = arrival(stretch, stretch.low)
            if start.is_finite is not False and not (pieces and sp.expand(start - pieces[-1].until) == 0):
                pieces.append(resting(stretch, stretch.low, start))
            pieces.append(self._moving(stretch, arrival(stretch, stretch.high)))
        return pieces + ([] if run[-1].high == sp.oo else [resting(run[-1], run[-1].high, sp.oo)])

    def _piece(self, until: sp.Expr, value: sp.Expr, minimiser: sp.Expr, cost: sp.Expr) -> _Piece:
        return _Piece(until, (value, minimiser, cost, sp.factor(value.diff(self.field, 2))))

    def _moving(self, stretch: Stretch, until: sp.Expr) -> _Piece:
        z, (low, high, formula) = self.z, stretch
        if quadratic(formula, z):
            place = sp.factor(solve_linear((formula + self.energy).diff(z), z))
            value, cost = (sp.factor(self._at(each, place)) for each in (formula + self.energy, formula))
            return self._piece(until, value, place, cost)
        # In the spring's force, nothing cancels when the spring is stiff.
        rest = sp.factor(solve_linear(self.energy.diff(z), z))
        place, floor = rest + FORCE / self.stiffness, sp.factor(self._at(self.energy, rest))
        # Beyond its ends the formula may bend the wrong way, so its tangents stand in for it.
        tangents = [
            (self._at(formula, end) + self._at(formula, end, 1) * (z - end), is_beyond)
            for end, is_beyond in ((low, z < low), (high, z > high))
            if end.is_finite is not False
        ]
        extended = sp.Piecewise(*tangents, (formula, True))
        total = self._at(extended, place) + sp.factor(self._at(self.energy, place) - floor)
        minimiser = place.xreplace({FORCE: Root(FORCE + self._at(extended, place, 1), FORCE)})
        bend, pull = (
            self._at(derivative(derivative(formula, {z: 1}), {z: 1}), minimiser),
            rest.diff(self.field),
        )
        curvature = floor.diff(self.field, 2) + pull**2 * bend / (1 + bend / self.stiffness)
        fields = (floor + Minimum(total, FORCE), minimiser, self._at(formula, minimiser), curvature)
        return _Piece(until, fields)

    def _least(self, runs: list[list[_Piece]]) -> list[sp.Expr]:
        """Each run is the best, unless an earlier one is, until the first later one overtakes it."""
        chosen = []
        for k, run in enumerate(runs):
            ties = [self._tie(run, later) for later in runs[k + 1 :]]
            ties = [
                each
                for index, each in enumerate(ties)
                if not any(self._is_below(other, each, index <= j) for j, other in enumerate(ties))
            ]
            chosen.append((sp.Min(*ties, evaluate=False) if len(ties) > 1 else (*ties, sp.oo)[0], run))
        pieces: list[_Piece] = []
        for until, run in chosen:
            for piece in run:
                is_last = self._is_below(until, piece.until, False)
                if not (is_last or self._is_below(piece.until, until, False)):
                    # Each run keeps its own cases: with the lesser of two ends, several steps would share one place.
                    whole = [
                        _Piece(end, tuple(self._piecewise(own, k) for k in range(4))) for end, own in chosen
                    ]
                    return [self._piecewise(whole, index) for index in range(4)]
                end = until if is_last else piece.until
                if not (pieces and self._is_below(end, pieces[-1].until, False)):
                    pieces.append(piece._replace(until=end))
                if is_last:
                    break
        return [self._piecewise(pieces, index) for index in range(4)]

    def _is_below(self, first: sp.Expr, second: sp.Expr, strictly: bool) -> bool:
        """Whether that can be proved."""
        if first == second or second == sp.oo or first == -sp.oo:
            return not (strictly and first == second)
        return self.regime.proven_sign(sp.expand(second - first)) in ((1,) if strictly else (0, 1))

    def _piecewise(self, pieces: Sequence[_Piece], index: int) -> sp.Expr:
        return sp.Piecewise(
            *(
                (each.fields[index], True if each.until == sp.oo else self.field < each.until)
                for each in pieces
            )
        )

    def _tie(self, first: list[_Piece], second: list[_Piece]) -> sp.Expr:
        """The field at which a later run overtakes an earlier. The difference of their values only rises."""
        for pair in itertools.product(
            *(zip([-sp.oo, *(each.until for each in run)], run, strict=False) for run in (first, second))
        ):
            if parts := quadratic(pair[0][1].fields[0] - pair[1][1].fields[0], self.field):
                c, b, a = map(sp.factor, parts)
                discriminant = sp.factor(b**2 - 2 * a * c)
                if (a, b) == (0, 0) or (a != 0 and self.regime.proven_sign(discriminant) not in (0, 1)):
                    continue
                place = sp.factor(-c / b) if a == 0 else sp.expand((sp.sqrt(discriminant) - b) / a)
                if all(
                    self._is_below(low, place, False) and self._is_below(place, each.until, False)
                    for low, each in pair
                ):
                    return place
        return Root(self._in_steps(first) - self._in_steps(second), TIE)

    def _in_steps(self, run: list[_Piece]) -> sp.Expr:
        """Its value at the field `TIE`. SymPy would lift a Piecewise out of the root, when that is in a condition."""
        value = run[0].fields[0] + sp.Add(
            *(
                sp.Heaviside(self.field - a.until) * (b.fields[0] - a.fields[0])
                for a, b in itertools.pairwise(run)
            )
        )
        return value.xreplace({self.field: TIE})
