"""Where an integrand changes quickly, read off the arguments of its special functions."""

from typing import NamedTuple

import sympy as sp

from replicalc.errors import DerivationError
from replicalc.symbolic import nodes
from replicalc.symbolic.calculus import Magnitude, derivative
from replicalc.symbolic.steps import INVERSES, Cases, with_cases
from replicalc.symbolic.tilted import Tilt

_STEPS = (nodes.H, nodes.LogH, nodes.Hazard, nodes.HazardExcess, sp.erf, sp.erfc)
_KINKS = (sp.Abs, sp.sign, sp.Max, sp.Min)
_EXPONENTIALS = (sp.exp, sp.sinh, sp.cosh)


class Layer(NamedTuple):
    """A quick change where ``slope * x + offset`` is of order 1, or a ``kink`` where that is zero."""

    slope: sp.Expr
    offset: sp.Expr
    kink: bool = False

    @property
    def is_central(self) -> bool:
        """Whether the sinh-mapped trapezoid rule resolves this layer."""
        return self.offset == 0 and not self.kink


def find_layers(integrand: sp.Expr, x: sp.Symbol) -> list[Layer]:
    """The layers of ``integrand`` in ``x``. Raises `DerivationError` if one cannot be located."""
    found = [
        layer
        for node in sp.ordered(integrand.atoms(sp.Function, sp.Max, sp.Min))
        for layer in _layers_of(node, x)
    ]
    return list(dict.fromkeys(_upright(layer) for layer in found))


def _layers_of(node: sp.Function, x: sp.Symbol) -> list[Layer]:
    if x not in node.free_symbols:
        return []
    argument = node.args[0] - node.args[1] if len(node.args) == 2 else node.args[0]
    if isinstance(node, _STEPS + _KINKS):
        slope = argument.diff(x)
        if x in slope.free_symbols or len(node.args) > 2:
            raise DerivationError(f"Cannot locate the layer of {node}: its argument is not linear in {x}.")
        return [Layer(slope, argument.subs(x, 0), isinstance(node, _KINKS))]
    if not isinstance(node, (*_EXPONENTIALS, sp.tanh, nodes.Logistic, nodes.LogAddExp)):
        return []
    # Any other term of an exponent is built from special functions, which have layers of their own.
    polynomial = sp.Add(*(term for term in sp.Add.make_args(argument) if term.is_polynomial(x)))
    slope, curvature = polynomial.diff(x).subs(x, 0), polynomial.diff(x, 2)
    if x in curvature.free_symbols:
        raise DerivationError(f"Cannot locate the layer of {node}: its argument is not quadratic in {x}.")
    if curvature != 0:
        steepness = sp.sqrt(sp.Abs(curvature, evaluate=False))
        return [Layer(steepness, slope * steepness / curvature)]
    if slope == 0:
        return []
    if isinstance(node, _EXPONENTIALS):  # exp(slope x) moves the Gaussian to x = slope
        return [Layer(sp.S.One, slope), Layer(sp.S.One, -slope)]
    return [Layer(slope, polynomial.subs(x, 0))]


def all_layers(integrand: sp.Basic, x: sp.Symbol) -> list[Layer]:
    """The layers of any integrand, also one with inner averages, for a rule whose error will be measured.

    Every function or singular power of a polynomial in ``x`` counts, and so does each zero of another sum inside
    one, if `_zeros` can locate it. Kinks and steps must be `Cases`.
    """
    inner = {each.variable for each in integrand.atoms(nodes.Average, Tilt) if x in each.free_symbols}
    found = []
    for node in sp.ordered(integrand.atoms(sp.Function, sp.Pow)):
        if x in node.free_symbols and not isinstance(node, Magnitude):
            found += [_smoothed(layer, inner) for layer in (*_candidates(node, x), *_at_zeros(node, x))]
            found += [_smoothed(layer, inner) for layer in _at_a_floor(node, x)]
    for tilt in sp.ordered(integrand.atoms(Tilt)):
        found += _past_a_soft_step(tilt.log_weight, x, inner) + _across_a_gap(tilt.log_weight, x, inner)
    return list(dict.fromkeys(_upright(layer) for layer in found))


def _candidates(node: sp.Expr, x: sp.Symbol) -> list[Layer]:
    is_polynomial = node.is_Pow and node.exp.is_Integer and node.exp > 0
    is_singular = isinstance(node, sp.log) or (node.is_Pow and not is_polynomial)
    argument = node.args[0] - node.args[1] if isinstance(node, nodes.LogAddExp) else node.args[0]
    if node.is_Pow and x in node.exp.free_symbols:
        return _candidates(sp.exp(node.exp * sp.log(node.base), evaluate=False), x)
    # Any other term is built from functions, which have layers of their own.
    argument = sp.Add(*(term for term in sp.Add.make_args(argument) if _is_polynomial(term, x)))
    derivatives = [argument]
    while x in derivatives[-1].free_symbols:
        derivatives.append(derivatives[-1].diff(x))
    degree, top = len(derivatives) - 1, derivatives[-1]
    if degree == 0 or top == 0 or (is_polynomial and (node.exp == 2 or node.base == x)):
        return []
    second = derivatives[-2].xreplace({x: sp.S.Zero})
    if degree == 1 and isinstance(
        node, Cases
    ):  # only its place counts: the two sides have layers of their own
        size = Cases(Magnitude(top) - 1, Magnitude(top), 1)
        return [Layer(top / size, second / size, True)]
    if degree == 1:
        layer = Layer(top, second, is_singular)
        # exp(slope x) also moves the Gaussian to x = slope.
        shifts = (top, -top) if isinstance(node, _EXPONENTIALS) else ()
        return [layer, *(Layer(sp.S.One, shift) for shift in shifts)]
    height = argument.xreplace({x: -second / top}) if is_singular else 1
    steepness = Magnitude(top / height) ** sp.Rational(1, degree) if height != 0 else sp.S.One
    return [Layer(steepness, second * steepness / top, height == 0)]


def _at_zeros(node: sp.Expr, x: sp.Symbol) -> list[Layer]:
    """The layers of exp(-c (x^2 - 2)^2) and the like, where a sum that is not linear passes through 0."""
    if isinstance(node, Cases) or (node.is_Pow and node.exp.is_Integer and node.exp > 0):
        return []
    argument = node.args[0] - node.args[1] if isinstance(node, nodes.LogAddExp) else node.args[0]
    sums = [each for each in _sums(argument, x) if not _is_linear(each, x)]
    found = []
    for place in dict.fromkeys(place for each in sums for place in _zeros(each, x)):
        slope = derivative(argument, {x: 1})
        height, slope, bend = (
            each.xreplace({x: place}) for each in (argument, slope, derivative(slope, {x: 1}))
        )
        is_singular = isinstance(node, sp.log) or node.is_Pow
        scale = Magnitude(height) + sp.Float(1e-12) * Magnitude(slope) if is_singular else 1
        steepness = 1 + Magnitude(slope) / scale + sp.sqrt(Magnitude(bend) / scale)
        if not steepness.has(sp.I, sp.nan, sp.zoo, nodes.Average, Tilt):
            found.append(Layer(steepness, -place * steepness))
    return found


def unlocated_sums(integrand: sp.Expr, x: sp.Symbol) -> list[tuple[sp.Expr, sp.Expr]]:
    """Each function with a sum inside its argument, such as x + tanh(x) - 1, whose zeros `all_layers` does not find."""
    return [
        (node, total)
        for node in sp.ordered(integrand.atoms(sp.Function, sp.Pow))
        if not (node.is_Pow and node.exp.is_Integer and node.exp > 0) and isinstance(node.args[0], sp.Expr)
        for total in _sums(node.args[0], x)
        if total != node.args[0] and not _is_linear(total, x) and not _zeros(with_cases(total, (x,)), x)
    ]


def _in_the_tail(u: Layer, depth: sp.Expr) -> Layer:
    """The layer in which H(u) falls through exp(-depth). It is the thinner, the further out it lies."""
    excess = 2 * depth - sp.log(1 + 4 * sp.pi * Magnitude(depth))
    place = sp.sqrt((excess + Magnitude(excess)) / 2)
    return Layer((1 + place) * u.slope, (1 + place) * (u.offset - place))


def _at_a_floor(node: sp.Expr, x: sp.Symbol) -> list[Layer]:
    """Where a tail gives way to a small constant, as in ln(exp(-beta) + H(u)) at a low temperature."""
    if isinstance(node, nodes.LogAddExp | nodes.Logistic):
        depth, tail = (node.args[0] - sp.Add(*node.args[1:])).as_independent(x, as_Add=True)
        sign, tail = tail.as_coeff_Mul()
        depth = sign * depth
    elif isinstance(node, sp.log) or (node.is_Pow and not (node.exp.is_Integer and node.exp > 0)):
        floor, tail = node.args[0].as_independent(x, as_Add=True)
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


def _is_linear(u: sp.Expr, x: sp.Symbol) -> bool:
    return x in u.free_symbols and _is_polynomial(u, x) and x not in u.diff(x).free_symbols


def _sums(expr: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """The sums that ``expr`` is a polynomial in."""
    if x not in expr.free_symbols or not (
        expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_positive)
    ):
        return []
    return [expr] * bool(expr.is_Add) + [total for each in expr.args for total in _sums(each, x)]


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
    elif core.func in INVERSES:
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
    spread = sp.Add(*(derivative(layer.offset, {y: 1}) ** 2 for y in held)).xreplace(at_zero)
    width = sp.sqrt(spread + (0 if layer.kink and spread != 0 else 1))
    return Layer(slope / width, layer.offset.xreplace(at_zero) / width)


def _upright(layer: Layer) -> Layer:
    """The same layer for u and for -u."""
    return Layer(-layer.slope, -layer.offset, layer.kink) if layer.slope.could_extract_minus_sign() else layer
