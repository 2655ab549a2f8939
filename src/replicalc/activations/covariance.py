"""The overlap map Q2(q) as the solvers need it. The built-in activations need no SymPy."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from replicalc.errors import InvalidInput

Array = NDArray[np.float64]

BUILT_IN = ("sign", "relu", "erf")
CLOSED_FORM = "closed form"

# The range of ln(q / (1-q)) in which a closed form neither overflows nor underflows.
FULL_RANGE = (-690.0, 230.0)
ROUNDING = 2e-14


@dataclass(frozen=True, eq=False)
class Covariance:
    """The normalised covariance Q2(q) of one activation.

    Attributes
    ----------
    name
        Text that gives this activation again.
    method
        How Q2 was found.
    values
        Takes q and 1 - q; returns Q2, 1 - Q2, and the first two derivatives of Q2 in q.
    error
        Takes ln(q / (1-q)), within ``limits``; returns a bound on the relative error of those values.
    slope_at_one, slope_error
        The derivative of Q2 at q = 1, which may be infinite, and a bound on its relative error.
    starts_flat
        Whether the derivative vanishes at q = 0, as for an even activation. Then q = 0 is a saddle point.
    """

    name: str
    method: str
    values: Callable[[ArrayLike, ArrayLike], tuple[Array, ...]]
    slope_at_one: float
    slope_error: float = ROUNDING
    error: Callable[[ArrayLike], Array] = lambda logit: np.full(np.shape(logit), ROUNDING)
    limits: tuple[float, float] = FULL_RANGE
    starts_flat: bool = False


def activation_text(activation: object) -> str:
    """The text of an activation that is given as a name, a formula in x, or a SymPy expression."""
    if isinstance(activation, str):
        text = activation.strip()
        return text.lower() if text.lower() in BUILT_IN else text
    if hasattr(type(activation), "free_symbols"):  # SymPy's text goes through the same whitelist
        for symbol in getattr(activation, "free_symbols", ()):
            if symbol.is_nonnegative or symbol.is_nonpositive or symbol.is_integer:
                raise InvalidInput(
                    f"activation={str(activation)[:60]!r} is not valid. Its symbol {symbol} is declared with a sign "
                    "or as an integer, so SymPy may have simplified it: Max(0, x) becomes x. A field takes every "
                    "real value, so build the activation from Symbol('x', real=True)."
                )
        return str(activation)
    raise InvalidInput(
        f"An activation cannot be a {type(activation).__name__}. Give a name such as 'relu', a formula in x "
        "such as 'max(x, x/5)', or a SymPy expression in x."
    )


def covariance_of(activation: object) -> Covariance:
    """The overlap map of an activation. One that is not built in is derived on first use."""
    text = activation_text(activation)
    if text in BUILT_IN:
        return _built_in(text)
    from replicalc.activations.custom import derive_activation

    derived = derive_activation(text).covariance
    return _built_in(derived.name) if derived.name in BUILT_IN else derived


@functools.cache
def _built_in(name: str) -> Covariance:
    from replicalc_generated import activations  # not above: `replicalc derive` must run without it

    inverse_slope = getattr(activations, f"{name.upper()}_INVERSE_SLOPE")
    return Covariance(
        name, CLOSED_FORM, getattr(activations, name), 1 / inverse_slope if inverse_slope else math.inf
    )
