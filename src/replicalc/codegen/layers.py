"""Where an integrand changes quickly, read off the arguments of its special functions."""

from typing import NamedTuple

import sympy as sp

from replicalc.errors import DerivationError
from replicalc.symbolic import nodes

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


def _upright(layer: Layer) -> Layer:
    """The same layer for u and for -u."""
    return Layer(-layer.slope, -layer.offset, layer.kink) if layer.slope.could_extract_minus_sign() else layer
