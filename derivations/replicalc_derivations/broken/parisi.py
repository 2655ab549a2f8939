"""Broken replica symmetry with one output field: the perceptron, and the wide tree with any overlap map Q(q)."""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Chapter
from replicalc_derivations.broken import capacity, levels
from replicalc_derivations.model import Model
from replicalc_derivations.parts.constraints import Margin
from replicalc_derivations.symbols import Q2_slope, alpha

_PUBLISHED = {1: "one step", 2: "two steps"}
_MAP = "K = 1 or K -> infinity. Q0, Q1, ... are Q(q0), Q(q1), ..., and the perceptron has Q(q) = q"


@dataclass(frozen=True)
class Topic:
    chapter: Chapter


@cache
def derive(model: Model) -> Topic:
    """The first two steps as formulas, and the routines for any number."""
    page, slope = Page(), sp.Symbol("Q_prime", positive=True)
    for steps, words in _PUBLISHED.items():
        own, entropy = capacity.storage(steps, Margin(), ((Q2_slope, slope),))
        entropy, unknowns = own.explicit(entropy), own.unknowns(entropy)[0]
        page.steps += [step for each in own.page.formulas for step in each.steps]
        at_load = page.formula(
            f"entropy_{steps}rsb",
            f"Gardner's volume with {words} of replica symmetry breaking",
            sp.Symbol("gardner_entropy"),
            entropy,
            condition=f"The least value over {', '.join(map(str, unknowns))}. {_MAP}",
        )
        load, unknowns = capacity.capacity(page, own, slope)
        page.formula(
            f"capacity_{steps}rsb",
            f"The capacity with {words} of replica symmetry breaking",
            alpha,
            load,
            uses=(at_load.name,),
            condition=f"The least value over {', '.join(map(str, unknowns))}. {_MAP}. Q' is the slope at q = 1",
        )
    return Topic(Chapter("Broken replica symmetry", tuple(page.formulas), levels.routines()))
