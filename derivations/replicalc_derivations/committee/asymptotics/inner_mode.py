"""The mode 122 of the infinitely wide committee, as code. It needs the internal representations of sign units."""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.symbolic.records import Chapter, Constant
from replicalc_derivations.committee.asymptotics import replicon_laws
from replicalc_derivations.committee.representations import count_stability
from replicalc_derivations.model import Model


@dataclass(frozen=True)
class InnerMode:
    """This topic makes code only."""

    chapter: Chapter


@cache
def derive(model: Model) -> InnerMode:
    """Its two values, which do not depend on the load."""
    values = {
        "SIGN_REPLICON_122": (
            "K^2 Delta of the mode 122 for sign units, at r = 1.",
            replicon_laws.derive(model).replicon_122,
        ),
        "SIGN_COUNT_REPLICON_122": ("The same as r -> 0.", count_stability.derive(model).replicon_122),
    }
    code = (
        Constant("activations", name, summary, sp.Symbol(name), value)
        for name, (summary, value) in values.items()
    )
    return InnerMode(Chapter("The mode 122 of sign units", code=tuple(code)))
