"""Where an integrand changes quickly, solved for in symbols from the arguments of its functions."""

from typing import NamedTuple

import sympy as sp

from replicalc.symbolic import nodes
from replicalc.symbolic.calculus import Magnitude, at_minimiser, derivative
from replicalc.symbolic.features import Argument, Kind, arguments
from replicalc.symbolic.shorthands import LogCosh, LogI0
from replicalc.symbolic.steps import INVERSES, Cases
from replicalc.symbolic.tilted import Tilt

_LOGARITHMS = (sp.log, nodes.LogH, nodes.LogAddExp, LogCosh, LogI0)
_SATURATED = 30  # an argument from which on a function has reached its asymptote
_POSITIVE = (
    sp.exp,
    sp.cosh,
    sp.erfc,
    sp.Heaviside,
    nodes.H,
    nodes.Hazard,
    nodes.HazardExcess,
    nodes.Logistic,
)


class Layer(NamedTuple):
    """A quick change where ``slope * x + offset`` is of order 1, or a ``kink`` where that is zero."""

    slope: sp.Expr
    offset: sp.Expr
    kink: bool = False

    @property
    def is_central(self) -> bool:
        """Whether the sinh-mapped trapezoid rule resolves this layer."""
        return self.offset == 0 and not self.kink


def all_layers(integrand: sp.Basic, x: sp.Symbol) -> list[Layer]:
    """The layers of an integrand, also one with inner averages. `unread` says where some may be missing.

    Every function or singular power of a polynomial in ``x`` counts, and so does each zero of another sum inside
    one, if `_zeros` can locate it.
    """
    inner = {each.variable for each in integrand.atoms(nodes.Average, Tilt) if x in each.free_symbols}
    integrand = integrand.replace(lambda node: isinstance(node, nodes.Minimum), at_minimiser)
    found = []
    for each in sorted(arguments(integrand, x), key=lambda each: sp.default_sort_key(each.node)):
        u = each.first - each.second
        own = [layer for side in _sides(u, x) for layer in _of_polynomial(side, each.kind, x)]
        own += _at_zeros(u, each.kind, x) + _at_a_floor(each, x)
        found += [_smoothed(layer, inner) for layer in own]
    for tilt in sp.ordered(integrand.atoms(Tilt)):
        found += _past_a_soft_step(tilt.log_weight, x, inner) + _across_a_gap(tilt.log_weight, x, inner)
    for root in sp.ordered(integrand.atoms(nodes.Root)):
        found = [each for layer in found for each in _beside_a_root(layer, root, x)]
    return list(dict.fromkeys(_upright(layer) for layer in found))


def _beside_a_root(layer: Layer, root: nodes.Root, x: sp.Symbol) -> list[Layer]:
    """A layer of the equation of a root is smeared out between the places that its two sides give it."""
    f, g = root.args
    layer = layer._replace(slope=layer.slope.xreplace({g: 0}))
    if g not in layer.offset.free_symbols:
        return [layer]
    offset, step = layer.offset.xreplace({g: 0}), (-f / derivative(f, {g: 1})).xreplace({g: 0})
    beside = (step.xreplace({x: (side * _SATURATED - offset) / layer.slope}) for side in (-1, 1))
    return [layer._replace(offset=layer.offset.xreplace({g: each})) for each in beside]


def unread(integrand: sp.Basic, x: sp.Symbol) -> list[Argument]:
    """The arguments that may hide a narrow peak from `all_layers`. Two rules can step over one, and agree."""

    def is_read(node: sp.Basic, u: sp.Expr, kind: Kind) -> bool:
        if kind is Kind.POLE:  # the narrow dip of a logarithm has little weight, and wide flanks
            return isinstance(node, sp.log) or _is_positive(u, x)
        if kind is Kind.GROWTH or isinstance(node, nodes.LogAddExp):
            return _is_exponent(u, x)
        return kind in (Kind.KINK, Kind.LAYER) and _has_degree(u, x, 1)

    return [
        each
        for each in arguments(integrand, x)
        if not is_read(each.node, each.first - each.second, each.kind)
    ]


def has_known_zeros(u: sp.Expr, x: sp.Symbol) -> bool:
    """Whether `all_layers` puts a layer wherever the argument ``u``, or a sum in it, vanishes."""
    sums = [each for each in _parts(u, x) if each.is_Add]
    is_solved = bool(sums) and all(not _is_linear(each, x) and _zeros(each, x) for each in sums)
    return is_solved or _has_degree(u, x, 2)


def _is_positive(u: sp.Expr, x: sp.Symbol) -> bool:
    """Whether ``u`` has no near zero, which a power would turn into a peak."""
    varying = [each for each in u.args if x in each.free_symbols]
    if u.is_Add and len(varying) > 1 and any(each.as_coeff_Mul()[0] < 0 for each in u.args):
        return False
    if u.is_Add or u.is_Mul or u.is_Pow or isinstance(u, nodes.Average):
        return all(_is_positive(each, x) for each in varying)
    return isinstance(u, _POSITIVE)


def _is_exponent(u: sp.Expr, x: sp.Symbol) -> bool:
    """Whether ``u`` is a quadratic plus the logarithm of a moderate power of something positive."""
    if _has_degree(u, x, 2):
        return True
    if u.is_Add:
        return all(_is_exponent(each, x) for each in u.args)
    factor, rest = u.as_independent(x, as_Add=False)
    if factor.is_number and abs(factor) > 12:
        return False
    if isinstance(rest, sp.log):
        size = rest.args[0]
        return _is_positive(size.args[0] if isinstance(size, sp.Abs) else size, x)
    return _is_exponent(rest, x) if rest.is_Add else isinstance(rest, _LOGARITHMS)


def _sides(u: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """``u`` on each side of the steps that it is a polynomial in."""
    step = next((each for each in _parts(u, x) if isinstance(each, Cases)), None)
    if step is None:
        return [u]
    finite = (side for side in step.args[1:] if side not in (sp.oo, -sp.oo, sp.nan))
    return [each for side in finite for each in _sides(u.xreplace({step: side}), x)]


def _of_polynomial(u: sp.Expr, kind: Kind, x: sp.Symbol) -> list[Layer]:
    # Any other term is built from functions, which have layers of their own.
    u = sp.Add(*(term for term in sp.Add.make_args(u) if _is_polynomial(term, x)))
    derivatives = [u]
    while x in derivatives[-1].free_symbols:
        derivatives.append(derivatives[-1].diff(x))
    degree, top = len(derivatives) - 1, derivatives[-1]
    if degree == 0 or top == 0:
        return []
    second = derivatives[-2].xreplace({x: sp.S.Zero})
    if degree == 1 and kind is Kind.KINK:  # only its place counts: the two sides have layers of their own
        size = Cases(Magnitude(top) - 1, Magnitude(top), 1)
        return [Layer(top / size, second / size, True)]
    if degree == 1:
        shifts = (top, -top) if kind is Kind.GROWTH else ()  # exp(slope x) moves the Gaussian to x = slope
        return [Layer(top, second, kind is Kind.POLE), *(Layer(sp.S.One, shift) for shift in shifts)]
    height = u.xreplace({x: -second / top}) if kind is Kind.POLE else 1
    steepness = Magnitude(top / height) ** sp.Rational(1, degree) if height != 0 else sp.S.One
    return [Layer(steepness, second * steepness / top, height == 0)]


def _at_zeros(u: sp.Expr, kind: Kind, x: sp.Symbol) -> list[Layer]:
    """The layers of exp(-c (x^2 - 2)^2) and the like, where a sum that is not linear passes through 0."""
    parts = _parts(u, x) if kind is not Kind.KINK else []
    sums = [each for each in parts if each.is_Add and not _is_linear(each, x)]
    sums = sums or [each for each in parts if each.func in INVERSES]  # as in tanh(c tanh(x))
    found = []
    for place in dict.fromkeys(place for each in sums for place in _zeros(each, x)):
        slope = derivative(u, {x: 1})
        height, slope, bend = (each.xreplace({x: place}) for each in (u, slope, derivative(slope, {x: 1})))
        scale = Magnitude(height) + sp.Float(1e-12) * Magnitude(slope) if kind is Kind.POLE else 1
        steepness = 1 + Magnitude(slope) / scale + sp.sqrt(Magnitude(bend) / scale)
        if not steepness.has(sp.I, sp.nan, sp.zoo, nodes.Average, Tilt):
            found.append(Layer(steepness, -place * steepness))
    return found


def _in_the_tail(u: Layer, depth: sp.Expr) -> Layer:
    """The layer in which H(u) falls through exp(-depth). It is the thinner, the further out it lies."""
    excess = 2 * depth - sp.log(1 + 4 * sp.pi * Magnitude(depth))
    place = sp.sqrt((excess + Magnitude(excess)) / 2)
    return Layer((1 + place) * u.slope, (1 + place) * (u.offset - place))


def _at_a_floor(argument: Argument, x: sp.Symbol) -> list[Layer]:
    """Where a tail gives way to a small constant, as in ln(exp(-beta) + H(u)) at a low temperature."""
    if isinstance(argument.node, nodes.LogAddExp | nodes.Logistic):
        depth, tail = (argument.first - argument.second).as_independent(x, as_Add=True)
        sign, tail = tail.as_coeff_Mul()
        depth = sign * depth
        if isinstance(tail, LogCosh) and _is_linear(u := tail.args[0], x):
            place = sp.log(2) + (Magnitude(depth) - depth) / 2  # as in ln(1 + 2 exp(-D/T) cosh(u))
            return [Layer(u.diff(x), u.xreplace({x: sp.S.Zero}) + side * place) for side in (-1, 1)]
    elif argument.kind is Kind.POLE:
        floor, tail = argument.first.as_independent(x, as_Add=True)
        height, tail = tail.as_independent(x, as_Add=False)
        # One that is not exponentially small, such as a rate of noise, lies where the usual rules resolve it.
        if not (floor.has(sp.exp) or (floor.is_number and 0 < abs(floor) < 1e-6)):
            return []
        depth = sp.log(Magnitude(height / floor))
    else:
        return []
    if not isinstance(tail, nodes.H | nodes.LogH) or not _is_linear(u := tail.args[0], x):
        return []
    return [_in_the_tail(Layer(u.diff(x), u.xreplace({x: sp.S.Zero})), depth)]


def _past_a_soft_step(log_weight: sp.Expr, x: sp.Symbol, inner: set[sp.Symbol]) -> list[Layer]:
    """The same where the tail is an inner average over a step between two constant weights."""
    found = []
    for step in sp.ordered(log_weight.atoms(Cases)):
        u, depth = step.args[0], step.args[1] - step.args[2]
        is_deep = not depth.has(x, *inner, sp.oo, -sp.oo, sp.nan) and not (depth.is_number and abs(depth) < 4)
        if is_deep and u.has(*inner) and _is_linear(u, x):
            layer = _smoothed(Layer(u.diff(x), u.xreplace({x: sp.S.Zero}), True), inner)
            side = Cases(depth, -1, 1)
            found.append(_in_the_tail(Layer(side * layer.slope, side * layer.offset), Magnitude(depth)))
    return found


def _across_a_gap(log_weight: sp.Expr, x: sp.Symbol, inner: set[sp.Symbol]) -> list[Layer]:
    """Midway between two windows, where the tail of one overtakes that of the other."""
    found = []
    for step in sp.ordered(log_weight.atoms(Cases)):
        if isinstance(below := step.args[2], Cases) and below.args[1] == -sp.oo:
            ends = (step.args[0], below.args[0])
            if all(u.has(*inner) and _is_linear(u, x) for u in ends) and not (ends[0] - ends[1]).has(
                x, *inner
            ):
                first, second = (
                    _smoothed(Layer(u.diff(x), u.xreplace({x: sp.S.Zero}), True), inner) for u in ends
                )
                gap = 1 + Magnitude(first.offset - second.offset)
                found.append(Layer(gap * first.slope, gap * (first.offset + second.offset) / 2))
    return found


def _has_degree(u: sp.Expr, x: sp.Symbol, degree: int) -> bool:
    """Whether ``u`` is a polynomial in ``x`` of at most this degree."""
    if x not in u.free_symbols:
        return True
    return degree > 0 and _is_polynomial(u, x) and _has_degree(u.diff(x), x, degree - 1)


def _is_linear(u: sp.Expr, x: sp.Symbol) -> bool:
    return x in u.free_symbols and _has_degree(u, x, 1)


def _parts(expr: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """``expr``, and all that it is a polynomial in."""
    if x not in expr.free_symbols:
        return []
    is_polynomial = expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_positive)
    return [expr, *(part for each in expr.args if is_polynomial for part in _parts(each, x))]


def _zeros(expr: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """Where ``expr`` may vanish, if it is a chain of functions that can be inverted. A place may have no value."""
    shift, varying = expr.as_independent(x, as_Add=True)
    scale, core = varying.as_independent(x, as_Add=False)
    if x not in core.free_symbols:
        return []
    level, inside = -shift / scale, list[sp.Expr]()
    if core == x:
        return [level]
    if core.is_Add and _is_polynomial(expr, x) and _is_linear(slope := expr.diff(x), x):
        vertex = -slope.xreplace({x: sp.S.Zero}) / slope.diff(x)
        inside = [(x - vertex) ** 2 + 2 * expr.xreplace({x: vertex}) / slope.diff(x)]
    elif isinstance(core, Cases):
        inside = [side - level for side in core.args[1:]]
    elif core.func is sp.erf and (abs(level) - 1).is_nonnegative:
        return []
    elif core.func in INVERSES and not (core.func is sp.exp and level.is_nonpositive):
        inside = [core.args[0] - INVERSES[core.func](level)]
    elif (
        core.is_Pow
        and core.exp.is_Integer
        and core.exp > 0
        and not (core.exp.is_even and level.is_nonpositive)
    ):
        inside = [core.base + side * Magnitude(level) ** (1 / core.exp) for side in (-1, 1)]
    places = (place for each in inside for place in _zeros(each, x))
    return [each for each in places if not each.has(sp.I, sp.nan, sp.zoo, sp.oo, -sp.oo)]


def _is_polynomial(term: sp.Expr, x: sp.Symbol) -> bool:
    if term == x or x not in term.free_symbols:
        return True
    if term.is_Pow:
        return bool(term.exp.is_Integer and term.exp > 0) and _is_polynomial(term.base, x)
    return (term.is_Add or term.is_Mul) and all(_is_polynomial(each, x) for each in term.args)


def _smoothed(layer: Layer, inner: set[sp.Symbol]) -> Layer:
    """A function of slope x + c y, averaged over y, changes over a range that is wider by c."""
    held = inner & (layer.slope.free_symbols | layer.offset.free_symbols)
    if not held:
        return layer
    slope, at_zero = layer.slope.xreplace(dict.fromkeys(held, sp.S.One)), dict.fromkeys(held, sp.S.Zero)
    typical = {each: each.xreplace(dict.fromkeys(held, sp.S.One)) for each in layer.offset.atoms(Magnitude)}
    layer = layer._replace(offset=layer.offset.xreplace(typical))
    spread = sp.Add(*(derivative(layer.offset, {y: 1}) ** 2 for y in held)).xreplace(at_zero)
    width = sp.sqrt(spread + (0 if layer.kink and spread != 0 else 1))
    return Layer(slope / width, layer.offset.xreplace(at_zero) / width)


def _upright(layer: Layer) -> Layer:
    """The same layer for u and for -u."""
    return Layer(-layer.slope, -layer.offset, layer.kink) if layer.slope.could_extract_minus_sign() else layer
