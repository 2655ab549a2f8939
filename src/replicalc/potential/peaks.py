"""Refusing a narrow peak of an integrand whose place cannot be solved for, and that the rules could step over."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import sympy as sp

from replicalc.codegen.layers import Layer, all_layers, has_known_zeros, unread
from replicalc.codegen.modules import compiled
from replicalc.errors import DerivationError, NotConverged
from replicalc.symbolic.calculus import prepared
from replicalc.symbolic.features import Argument, Kind
from replicalc.symbolic.nodes import Average
from replicalc.symbolic.precise import evaluate, zeros
from replicalc.symbolic.precision import sympy_lock, working_digits
from replicalc.symbolic.records import RESOLUTION, Routine

_REACH = 9
_NARROW = 0.01


@functools.lru_cache(maxsize=64)
@sympy_lock()
def _suspects(
    expr: sp.Expr, symbols: tuple[sp.Symbol, ...]
) -> list[tuple[Argument, sp.Symbol, Callable[..., Any]]]:
    """Each argument that may hide a peak, its variable, and the code of the layers that were solved for."""
    found, y = [], sp.Symbol("y", real=True)
    safe = {each: sp.Symbol(f"c{index}", real=True) for index, each in enumerate(symbols)}
    for average in sp.ordered(expr.atoms(Average)):
        x = average.variable
        for each in unread(average.integrand, x):
            node = each.node
            is_harmless = each.kind is Kind.KINK or (node.is_Pow and node.exp.is_Number and node.exp > 0)
            is_in_reach = node.free_symbols <= {x, *symbols} and not node.has(Average)
            if is_in_reach and not (is_harmless or has_known_zeros(each.first - each.second, x)):
                layers = all_layers(prepared(Average(node.xreplace(safe | {x: y}), y)).args[0], y)
                body = tuple(part for layer in [Layer(0, 1), *layers] for part in layer[:2])  # never empty
                routine = Routine("potential", "layers", "", (*safe.values(), RESOLUTION), body)
                found.append((each, x, compiled([routine])[0]))
    return found


def check_peaks(expr: sp.Expr, values: Mapping[sp.Symbol, float]) -> None:
    """Raise `NotConverged` if, at these values, a search finds a narrow feature where the rules have no layer."""
    for (node, kind, _, first, second), x, layers in _suspects(expr, tuple(values)):
        with np.errstate(all="ignore"), working_digits(30) as mp:
            slopes, offsets = np.reshape(layers(*values.values(), 0), (-1, 2)).T
            known = {symbol: mp.mpf(value) for symbol, value in values.items()}
            try:
                found = zeros(node, x, values, _REACH)
            except DerivationError as error:
                raise NotConverged(f"{node} cannot be searched for narrow peaks: {error}.") from error
            for place in found:
                left, middle, right = (
                    evaluate(mp, first - second, known | {x: mp.mpf(place + side * _NARROW)})
                    for side in (-1, 0, 1)
                )
                scale = abs(middle) if kind is Kind.POLE else 1
                is_narrow = min(abs(left - middle), abs(right - middle)) > scale
                is_felt = abs(middle) < min(abs(left), abs(right))  # or the zero is an inner argument's
                is_near = abs(slopes * place + offsets) < np.minimum(1, abs(slopes) * _NARROW)
                is_layer = is_near & ((abs(slopes) * _NARROW > 0.1) | node.is_Pow)  # a pole has no width
                if is_narrow and is_felt and not is_layer.any():
                    raise NotConverged(
                        f"{node} has a narrow peak or step near {x}={place:.2f}, whose place cannot be solved for. "
                        f"Write it in a function of {x} that can be inverted, such as {x} - {place:.2f}."
                    )
