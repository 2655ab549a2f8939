"""The overlap map of an activation, however it is given. The built-in activations need no SymPy."""

import functools
import math

from replicalc.errors import InvalidInput
from replicalc.model.activations.overlap_map import CLOSED_FORM, Covariance

BUILT_IN = ("sign", "relu", "erf")


def activation_text(activation: object, argument: str = "activation") -> str:
    """The text of an activation that is given as a name, a formula in x, or a SymPy expression.

    Messages call it ``argument``.
    """
    if isinstance(activation, str):
        text = activation.strip()
        return text.lower() if text.lower() in BUILT_IN else text
    if hasattr(type(activation), "free_symbols"):  # SymPy's text goes through the same whitelist
        from replicalc.model.activations.custom import written_out

        activation = written_out(activation, argument)
        for symbol in getattr(activation, "free_symbols", ()):
            if symbol.is_nonnegative or symbol.is_nonpositive or symbol.is_integer:
                raise InvalidInput(
                    f"{argument}={str(activation)[:60]!r} is not valid. Its symbol {symbol} is declared with a sign "
                    "or as an integer, so SymPy may have simplified it: Max(0, x) becomes x. A field takes every "
                    f"real value, so build the {argument} from Symbol('x', real=True)."
                )
        return str(activation)
    example = "'relu' or 'max(x, x/5)'" if argument == "activation" else "'step(1 - abs(x))'"
    raise InvalidInput(
        f"The {argument} cannot be a {type(activation).__name__}. Give text such as {example}, or a SymPy "
        "expression in x."
    )


def covariance_of(activation: object) -> Covariance:
    """The overlap map of an activation. One that is not built in is derived on first use."""
    text = activation_text(activation)
    if text in BUILT_IN:
        return _built_in(text)
    from replicalc.model.activations.custom import derive_activation

    derived = derive_activation(text).covariance
    return _built_in(derived.name) if derived.name in BUILT_IN else derived


@functools.cache
def _built_in(name: str) -> Covariance:
    from replicalc_generated import activations  # not above: `replicalc derive` must run without it

    inverse_slope = getattr(activations, f"{name.upper()}_INVERSE_SLOPE")
    return Covariance(
        name, CLOSED_FORM, getattr(activations, name), 1 / inverse_slope if inverse_slope else math.inf
    )
