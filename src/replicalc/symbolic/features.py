"""Where an integrand has a kink, a pole, a thin layer or a narrow peak, so that no quadrature steps over one.

Each of these lies where the argument of some function passes through zero or turns round. `arguments` says what each
function does to its argument. `replicalc.codegen.layers` solves for those places in symbols, as generated code needs.
`Features` searches for them at given numbers, which serves any argument.
"""

import enum
import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import sympy as sp
from sympy.functions.elementary.trigonometric import TrigonometricFunction

from replicalc.errors import DerivationError
from replicalc.symbolic.precision import Context, Number

Function = Callable[[Number], Number]  # NaN where it has no real value

MAX_PLACES = 150
_MAX_SAMPLES = 20_000
_ROUNDS = 8
_WAVES_REACH = 14
_CHANGE = 4  # of the argument of a smooth function, which one panel can hold


class Kind(enum.Enum):
    """What a function does to its argument."""

    KINK = enum.auto()  # not smooth at zero, as abs
    POLE = enum.auto()  # singular at zero, and without a scale of its own, as log and roots
    LAYER = enum.auto()  # changes on a scale of 1, as H
    GROWTH = enum.auto()  # the same, and it moves the weight of a Gaussian, as exp
    WAVE = enum.auto()  # periodic
    STAIRS = enum.auto()  # jumps without end, as floor
    PEAK = enum.auto()  # the argument is the logarithm of the whole integrand


# By the name of the class, since our own nodes are evaluated through this module. Any other function makes a layer.
_KINDS = {
    **dict.fromkeys(("Abs", "sign", "Heaviside", "Cases", "UnlocatedKink"), Kind.KINK),
    **dict.fromkeys(("exp", "sinh", "cosh"), Kind.GROWTH),
    **dict.fromkeys(("floor", "ceiling", "frac", "arg"), Kind.STAIRS),
    "log": Kind.POLE,
}
_HIGH_POWER = 20  # from here on a power is as steep as an exponential


class Argument(NamedTuple):
    """The function ``node`` acts on ``first - second``. It may stand ``inside`` another function."""

    node: sp.Basic
    kind: Kind
    inside: bool
    first: sp.Expr
    second: sp.Expr = sp.S.Zero


def arguments(expr: sp.Basic, x: sp.Symbol) -> list[Argument]:
    """What each function of ``x`` in ``expr`` acts on. The innermost come first."""
    found: dict[tuple[sp.Basic, bool], list[Argument]] = {}

    def visit(node: sp.Basic, inside: bool) -> None:
        if (node, inside) not in found and x in node.free_symbols:
            own = [Argument(node, kind, inside, *parts) for kind, parts in _acts_on(node)]
            for each in node.args:
                visit(each, inside or bool(own))
            found[node, inside] = [each for each in own if each.first.has(x) or each.second.has(x)]

    visit(expr, False)
    return [each for own in found.values() for each in own]


def degree(u: sp.Expr, x: sp.Symbol) -> float:
    """Of ``u`` as it is written, as a polynomial in ``x``. Infinite if it is none."""
    if x not in u.free_symbols or u == x:
        return int(u == x)
    if u.is_Add or u.is_Mul:
        degrees = [degree(each, x) for each in u.args]
        return max(degrees) if u.is_Add else sum(degrees)
    return int(u.exp) * degree(u.base, x) if u.is_Pow and u.exp.is_Integer and u.exp > 0 else math.inf


def _acts_on(node: sp.Basic) -> Iterator[tuple[Kind, tuple[sp.Expr, ...]]]:
    name = type(node).__name__
    if isinstance(node, sp.Max | sp.Min | sp.Rel):
        yield from ((Kind.KINK, pair) for pair in itertools.combinations(node.args, 2))
    elif node.is_Pow and not (node.base.is_Symbol and node.exp.is_Integer and node.exp > 0):
        if not (node.exp.is_Integer and 0 < node.exp < _HIGH_POWER):
            yield Kind.POLE, (node.base,)
        if not (node.exp.is_Number and abs(node.exp) < _HIGH_POWER):
            yield Kind.GROWTH, (node.exp * sp.log(sp.Abs(node.base, evaluate=False)),)
    elif name in _KINDS or isinstance(node, TrigonometricFunction):
        yield _KINDS.get(name, Kind.WAVE), node.args[:1]
    elif isinstance(node, sp.Function) and name not in ("Piecewise", "Magnitude"):
        parts = [each for each in node.args if not isinstance(each, sp.Tuple)]
        yield from ((Kind.LAYER, (each,)) for each in parts if name != "LogAddExp")
        yield from ((Kind.LAYER, pair) for pair in itertools.combinations(parts, 2))


class Features:
    """The ``edges`` of panels from ``start`` to ``stop``, and the ``samples`` that they were found from.

    Arguments are examined from the innermost outwards. Every place that is found gets samples at all distances from
    it, so the next argument, which is smooth elsewhere, is sampled finely wherever it can change quickly.

    Lengths from ``2**-bits`` to ``2**bits`` are searched. An integrand may be ``singular`` at some edges.
    Nothing is known beyond ``reach``.
    """

    def __init__(self, mp: Context, start: Number, stop: Number, bits: int) -> None:
        self._mp, self._start, self._stop, self._bits = mp, start, stop, bits
        self.places: dict[Number, list[Number]] = {}  # each with the distances of its samples, rising
        self.edges: set[Number] = {start, stop}
        self.singular: set[Number] = {start, stop}
        self.samples: set[Number] = set()
        self.reach = mp.inf
        far = [mp.ldexp(1, power) for power in (*range(1, 12), *range(12, bits, 4))]
        near = [mp.mpf(k) / 4 for k in range(32)] + [mp.mpf(k) for k in range(8, 32, 2)]
        self.edges |= self._inside([side * each for each in far for side in (-1, 1)])
        self.samples |= self._inside([side * each for each in near + far for side in (-1, 1)])
        for place in self._inside([mp.zero, start, stop]):
            self._add(place)

    def examine(self, argument: Function, kind: Kind) -> None:
        """Add the places and edges that one function of ``argument`` needs."""
        if kind is Kind.WAVE:
            self._follow(argument)
            return
        for _ in range(_ROUNDS):
            found = set(itertools.islice(self._zeros_and_turns(argument, kind), MAX_PLACES)) - set(
                self.places
            )
            if not found:
                break
            for place in found:
                self._add(place)
        else:
            raise DerivationError("its kinks or peaks lie too close together to be told apart")
        if kind is not Kind.KINK:
            for place, side in itertools.product(self.places, (-1, 1)):
                self._grade(argument, kind, place, side)

    def _inside(self, points: list[Number]) -> set[Number]:
        return {each for each in points if self._start <= each <= self._stop and self._mp.isfinite(each)}

    def _add(self, place: Number) -> None:
        if len(self.places) >= MAX_PLACES:
            raise DerivationError(f"it has more than {MAX_PLACES} kinks, layers and peaks")
        size = max(self._mp.mag(place), 0)
        distances = [self._mp.ldexp(1, power) for power in range(-2 * (self._bits // 2), size + 1, 2)]
        self.places[place] = distances
        self.edges.add(place)
        self.samples |= self._inside([place + side * each for each in distances for side in (-1, 0, 1)])

    def _follow(self, phase: Function) -> None:
        """Sample every turn of a wave: on an endless stretch, as far out as a Gaussian has weight."""
        if self._mp.isinf(self._stop - self._start):
            self.reach = _WAVES_REACH
        for a, b in itertools.pairwise(sorted(each for each in self.samples if abs(each) <= self.reach)):
            turns = abs(phase(b) - phase(a))
            if turns + len(self.samples) > _MAX_SAMPLES:
                raise DerivationError("it oscillates too quickly")
            if turns > 1:
                self.samples.update(self._mp.linspace(a, b, int(turns) + 2)[1:-1])

    def _zeros_and_turns(self, argument: Function, kind: Kind) -> Iterator[Number]:
        points = [(each, argument(each)) for each in sorted(self.samples) if abs(each) <= self.reach]
        for (a, left), (b, right) in itertools.pairwise(points):
            if kind is not Kind.PEAK and left * right < 0 and not self._is_known(argument, a, b):
                yield self._zero(argument, a, b)
        for (a, left), (b, middle), (c, right) in zip(points, points[1:], points[2:], strict=False):
            if b in self.places:
                continue
            rise = max(abs(left - middle), abs(right - middle))
            if middle == 0 and (left or right) and kind is not Kind.PEAK:
                if argument((a + 2 * b) / 3) and argument((2 * b + c) / 3):  # else it has only rounded to 0
                    yield b
            elif (left > middle <= right) or (left < middle >= right):
                side = 1 if left < middle else -1
                matters = {
                    Kind.LAYER: rise > 1,
                    Kind.GROWTH: rise > 1,
                    Kind.PEAK: rise > _CHANGE and side > 0,
                }.get(kind, side * middle < 0 and 2 * rise > abs(middle))
                if matters and not any(a <= place <= c for place in self.places):
                    yield self._turn(argument, side, a, b, c)

    def _is_known(self, argument: Function, a: Number, b: Number) -> bool:
        """Whether the sign changes at a place that is one of the two ends, to within rounding."""
        for place, other in ((a, b), (b, a)):
            if place in self.places:
                beside = place + self._mp.sign(other - place) * self._resolution(place) * 16
                if not argument(beside) * argument(other) < 0:
                    return True
        return False

    def _resolution(self, place: Number) -> Number:
        return self._mp.ldexp(max(abs(place), self._mp.ldexp(1, -self._bits)), 2 - self._mp.prec)

    def _zero(self, argument: Function, a: Number, b: Number) -> Number:
        left, right = argument(a), argument(b)
        guess = a - left * (b - a) / (right - left)  # right at once for a straight line
        step = self._resolution(guess)
        if a < guess < b and argument(guess - step) * argument(guess + step) < 0:
            return guess
        while b - a > self._resolution(a):
            middle = (a + b) / 2
            a, b = (middle, b) if argument(middle) * left > 0 else (a, middle)
        return b

    def _turn(self, argument: Function, side: int, a: Number, b: Number, c: Number) -> Number:
        """The maximum of ``side * argument`` between a and c, by golden sections."""
        best = side * argument(b)
        while c - a > self._mp.ldexp(max(1, abs(b)), -self._bits - 4):
            trial = b + 0.382 * (c - b if c - b > b - a else a - b)
            if (height := side * argument(trial)) > best:
                a, b, c, best = (b, trial, c, height) if trial > b else (a, trial, b, height)
            else:
                a, c = (a, trial) if trial > b else (trial, c)
        return b

    def _grade(self, argument: Function, kind: Kind, place: Number, side: int) -> None:
        """Panels that widen away from ``place``, from the least distance at which the argument changes much."""
        ladder = [place + side * each for each in self.places[place]]
        ladder = [each for each in ladder if self._start < each < self._stop]
        for rung, (near, far) in enumerate(itertools.pairwise(map(argument, ladder))):
            if abs(far - near) > (abs(near) / 2 if kind is Kind.POLE else _CHANGE):
                if rung == 0:  # at every scale
                    self.singular.add(place)
                else:
                    self.edges.update(ladder[rung:])
                return
