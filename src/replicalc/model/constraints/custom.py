"""From the text of a constraint to generated code, by the road that the built-in ones took ahead of time."""

import functools
import itertools
import math
from dataclasses import dataclass

import numpy as np
import sympy as sp
from scipy import integrate

from replicalc.codegen.modules import compiled
from replicalc.errors import DerivationError, InvalidInput
from replicalc.model.activations import landmarks
from replicalc.model.activations.landmarks import FARTHEST, MAX_BREAKS
from replicalc.model.activations.overlap_map import Array
from replicalc.model.activations.parser import parse
from replicalc.model.constraints.energy import Energy
from replicalc.symbolic.page import Page
from replicalc.symbolic.steps import Cases
from replicalc_derivations.one_field import built_in
from replicalc_derivations.parts import energy
from replicalc_derivations.parts.constraints import Custom
from replicalc_derivations.parts.scenarios import STORAGE
from replicalc_derivations.symbols import x

_FLAT = 1e-13  # a mean stability that counts as 0


@dataclass(frozen=True)
class Weight:
    """A pattern's weight as it was typed, and the smooth ``pieces`` that it consists of between its ``breaks``."""

    function: sp.Expr
    breaks: tuple[float, ...]
    pieces: tuple[sp.Expr, ...]

    @property
    def stretches(self) -> list[tuple[float, float]]:
        """The ends of each piece."""
        return list(itertools.pairwise((-math.inf, *self.breaks, math.inf)))

    @property
    def in_cases(self) -> sp.Expr:
        """The weight with every step linear in x."""
        whole = self.pieces[0]
        for place, piece in zip(self.breaks, self.pieces[1:], strict=True):
            whole = Cases(x - sp.Rational(place), piece, whole)
        return whole


@functools.lru_cache(maxsize=64)
def weight_of(text: str) -> Weight:
    """Read and check a constraint. Raises `InvalidInput` unless it is a weight: not negative, and integrable."""

    def refuse(cause: str) -> InvalidInput:
        return InvalidInput(f"constraint={text[:60]!r} is not valid. {cause}.")

    function = parse(text, "constraint", constant=True)
    if (near := landmarks.breaks_of(function, most=MAX_BREAKS + 1)) is None:
        raise refuse(f"It has more than {MAX_BREAKS} kinks, jumps or steps. Give a weight with fewer")
    # A weight that grows draws the field to steps that lie far out.
    places = np.sort([*near, *(each for each in landmarks.all_breaks(function) if abs(each) >= FARTHEST)])
    if cause := _fault(function, places):
        raise refuse(cause)
    smooth = landmarks.smooth_pieces(function, places)
    kept = [k for k in range(len(places)) if smooth[k] != smooth[k + 1]]
    weight = Weight(
        function, tuple(float(f"{places[k]:.15g}") for k in kept), (smooth[0], *(smooth[k + 1] for k in kept))
    )

    if all(piece == 0 for piece in weight.pieces):
        raise refuse(
            "It is zero everywhere, so no pattern can be stored. Give a weight that is positive somewhere"
        )
    if len(set(weight.pieces)) == 1 and not weight.pieces[0].has(x):
        raise refuse("It is a constant, and so constrains nothing. Give a weight that depends on x")
    return weight


def _fault(function: sp.Expr, places: Array) -> str:
    """Why ``function`` is no weight, if it is none."""
    for place, value in landmarks.survey(function, places).items():
        if value != value:
            return f"It has no real value at x = {place:.3g}. Give a weight that is defined for all x"
        if value < 0:
            return f"It is negative at x = {place:.3g}. Give a weight that is 0 or more everywhere"
        # A Gaussian of unit variance must have a mean of it, whatever its centre.
        most = 0.4 * place**2 + 200 if abs(place) < 100 else 0.01 * place**2 + 50 * abs(place)
        if landmarks.log_size(value) > most:
            return (
                f"It is not integrable, or too nearly so, as x = {place:.3g} shows. Give a weight that grows no "
                "faster than an exponential"
            )
    for place in sorted(places, key=abs):
        near, nearer = landmarks.beside(function, place) or ([0], [0])
        if max(nearer) > math.e * max(near):
            return (
                f"It has a pole at x = {place:.6g}, and so is not integrable or not bounded. "
                "Give a weight without it"
            )
    return ""


def _distance_to_support(weight: Weight) -> tuple[float, float]:
    """The mean squared distance of a standard normal from where the weight is positive, and its relative error."""
    total = error = 0.0
    for piece, (low, high) in zip(weight.pieces, weight.stretches, strict=True):
        middle = (low + high) / 2  # infinite at either end, where one side is nearer throughout
        for edge in (low, high) if piece == 0 else ():
            if math.isfinite(edge):
                ends = sorted(np.clip((edge, middle), -2.0 * FARTHEST, 2.0 * FARTHEST))
                part = integrate.quad(
                    lambda z, edge=edge: (z - edge) ** 2 * math.exp(-z * z / 2),
                    *ends,
                    epsabs=0,
                    epsrel=1e-13,
                    limit=200,
                    full_output=True,
                )
                total, error = total + part[0], error + part[1]
    return total / math.sqrt(2 * math.pi), error / total + 1e-13 if total else 0.0


@functools.lru_cache(maxsize=64)
def energy_of(text: str) -> Energy:
    """The energy of storage under this constraint."""
    weight = weight_of(text)
    try:
        term = energy.Energy.of(Page(), Custom(weight.in_cases), STORAGE)
        # Both sides of each case are evaluated, and the one that is not taken may have no value.
        terms, replicon = (
            np.errstate(all="ignore")(each)
            for each in compiled(built_in.energy_routines("custom", term, STORAGE))
        )
    except DerivationError as error:
        raise InvalidInput(
            f"constraint={text[:60]!r} cannot be evaluated. {error.__cause__ or error}"
        ) from error
    distance, doubt = _distance_to_support(weight)
    starts_flat = bool(abs(terms(1e-305, 1.0, 4)[1]) < _FLAT**2)
    return Energy(
        terms,
        False,
        replicon,
        (float(energy.cost_of_distance()) * distance, doubt),
        starts_flat=starts_flat,
        limits=(-14.0 if starts_flat else -690.0, 22.0),
        spacing=0.5,
        resolution=2,
        cost=12,
        scan_error=lambda logit: 1e-9 * (1 + np.exp(logit / 2) + starts_flat * np.exp(-logit / 2)),
    )
