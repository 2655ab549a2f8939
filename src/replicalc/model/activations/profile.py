"""An activation as a numerical function: where it is not smooth, how far it reaches, and whether it is valid."""

import functools
import itertools
import math
from dataclasses import dataclass

import numpy as np
import sympy as sp

from replicalc.errors import DerivationError, InvalidInput
from replicalc.model.activations import landmarks
from replicalc.model.activations.landmarks import FARTHEST, MAX_BREAKS, NEAR, NEARER, log_size
from replicalc.model.activations.numerical import Function, checked_function
from replicalc.model.activations.overlap_map import Array
from replicalc.symbolic.nodes import Logistic
from replicalc.symbolic.precision import Number
from replicalc_derivations.symbols import x

MARGIN = 6  # how far the rules go beyond the reach
_CENTRE = 9  # a Gaussian field falls within this distance of 0


@dataclass(frozen=True)
class Profile:
    """``expr`` is smooth between the ``breaks``, and adds nothing to a Gaussian average beyond ``reach``.

    ``rough_part`` bounds the integral of the squared `derivative` right beside the breaks, where no
    quadrature rule sees it. It is infinite at a jump.
    """

    name: str
    expr: sp.Expr
    factor: sp.Expr
    breaks: Array
    reach: float
    rough_part: float

    @functools.cached_property
    def g(self) -> Function:
        """``expr`` times the ``factor``, for arrays."""
        return self._checked(self.expr)

    @functools.cached_property
    def derivative(self) -> Function:
        """Its derivative between the breaks."""
        far = (
            each for each in landmarks.all_breaks(self.expr) if self.reach <= abs(each) < self.reach + MARGIN
        )
        places = np.sort([*self.breaks, *far])
        # SymPy's slope of tanh, 1 - tanh^2, cancels.
        pieces = landmarks.smooth_pieces(
            self.expr.replace(sp.tanh, lambda u: 2 * Logistic(2 * u) - 1), places
        )
        conditions = [*(x < sp.Rational(each) for each in places), sp.true]
        return self._checked(sp.Piecewise(*zip((each.diff(x) for each in pieces), conditions, strict=True)))

    def _checked(self, expr: sp.Expr) -> Function:
        try:
            return checked_function(self.factor * expr, self.breaks, self.reach + MARGIN)
        except DerivationError as error:
            raise _refusal(self.name, f"{str(error).rstrip('.')}. Write it in another form") from error


def _refusal(name: str, cause: str) -> InvalidInput:
    return InvalidInput(f"activation={name!r} is not valid. {cause}.")


def profile_of(g: sp.Expr, name: str) -> Profile:
    """Examine ``g``. Raises `InvalidInput` unless it is real, varies, and has a finite variance."""
    g = g.as_independent(x, as_Add=True)[1]  # a constant changes nothing, but would cost digits
    places = landmarks.all_breaks(g)
    values = landmarks.survey(g, places)
    for place, value in values.items():
        if value != value:
            raise _refusal(
                name, f"It has no real value near x = {place:.3g}. Give a function that is defined for all x"
            )
    if not (central := {place: value for place, value in values.items() if abs(place) < _CENTRE}):
        raise _refusal(name, "It is infinite near x = 0, or its terms cancel there. Write it in another form")

    shares = {place: 2 * log_size(value) - place**2 / 2 for place, value in values.items()}
    top = max(shares[place] for place in central)
    felt = [abs(place) for place, share in shares.items() if share > top - 50]
    if top > -math.inf and (beyond := [each for each in felt if each > FARTHEST - 1]):
        raise _refusal(
            name,
            "Its variance is infinite, or comes from fields too far out for floating point, such as |x| = "
            f"{beyond[0]:.3g}. "
            "Give a function that grows more slowly than exp(x^2/5)",
        )
    if max(central.values()) - min(central.values()) <= 4e-14 * _largest_term(g):
        raise _refusal(
            name, "It is a constant wherever a Gaussian field falls. Give a function that varies near x = 0"
        )

    # Nor does a factor change anything. This one keeps the squares within the range of doubles.
    factor = sp.exp(-int(top / 2)) if abs(top) > 200 else sp.S.One
    reach, rough_part = max(10, math.ceil(felt[-1] + 0.75)), 0.0
    breaks = landmarks.breaks_of(g, reach)
    for place in sorted({*places, *([] if breaks is None else breaks)}, key=abs):
        if (sides := landmarks.beside(factor * g, place)) is None:
            continue
        near, nearer = sides
        if any(nearer) and not NEARER * max(map(abs, nearer)) ** 2 < 0.99 * NEAR * max(map(abs, near)) ** 2:
            raise _refusal(
                name,
                f"Its variance is infinite, through a pole at x = {place:.6g}. Give a function without it",
            )
        if abs(place) < FARTHEST:
            rough_part += _rough_part(near, nearer) * math.exp(-(place**2) / 2)
    if breaks is None:
        raise _refusal(
            name, f"It has more than {MAX_BREAKS} kinks, jumps or steps. Give a function with fewer"
        )
    return Profile(name, g, factor, breaks, reach, rough_part)


def _largest_term(g: sp.Expr) -> Number:
    """The size against which rounding is measured."""
    terms = itertools.product(sp.Add.make_args(g), (-1.1, -0.33, 0.43, 1.2))
    return max(abs(landmarks.value_at(term, place) or 0) for term, place in terms)


def _rough_part(near: list[Number], nearer: list[Number]) -> float:
    """The squared derivative, integrated over a tiny range at a break, from how it scales with that range."""
    wide, narrow = (max(abs(a - b) for a, b in itertools.pairwise(each)) for each in (near, nearer))
    if narrow <= 1e-30 * max(map(abs, nearer)):
        return 0.0
    ratio = (narrow / max(wide, narrow)) ** 2 * NEAR / NEARER
    return float(20 * narrow**2 / NEARER / (1 - ratio)) if ratio < 0.99 else math.inf
