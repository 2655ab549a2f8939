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
from replicalc.model.activations.numerical import FARTHEST, MAX_BREAKS, breaks_of, numpy_function
from replicalc.model.activations.overlap_map import Array
from replicalc.model.activations.parser import parse
from replicalc.model.constraints.energy import Energy
from replicalc.symbolic.page import Page
from replicalc.symbolic.steps import Cases
from replicalc.symbolic.tilted import logarithm
from replicalc_derivations.one_field import built_in
from replicalc_derivations.parts import energy
from replicalc_derivations.parts.constraints import Custom
from replicalc_derivations.parts.scenarios import STORAGE
from replicalc_derivations.symbols import x

_ROUGH = (sp.Heaviside, sp.sign, sp.Abs, sp.Max, sp.Min, sp.Piecewise)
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
    if (places := breaks_of(function, most=MAX_BREAKS + 1)) is None:
        raise refuse(f"It has more than {MAX_BREAKS} kinks, jumps or steps. Give a weight with fewer")
    edges = [places[0] - 2, *places, places[-1] + 2]
    smooth = [_smooth_part(function, low + (high - low) * 0.4817) for low, high in itertools.pairwise(edges)]
    kept = [k for k, place in enumerate(places) if smooth[k] != smooth[k + 1] or _vanishes(smooth[k], place)]
    weight = Weight(
        function, tuple(float(f"{places[k]:.15g}") for k in kept), (smooth[0], *(smooth[k + 1] for k in kept))
    )

    if all(piece == 0 for piece in weight.pieces):
        raise refuse(
            "It is zero everywhere, so no pattern can be stored. Give a weight that is positive somewhere"
        )
    for piece, (low, high) in zip(weight.pieces, weight.stretches, strict=True):
        if cause := _fault(piece, low, high):
            raise refuse(cause)
    if len(set(weight.pieces)) == 1 and not weight.pieces[0].has(x):
        raise refuse("It is a constant, and so constrains nothing. Give a weight that depends on x")
    return weight


def _vanishes(piece: sp.Expr, place: float) -> bool:
    """Whether a piece has a zero or a pole here, which its logarithm feels."""
    return piece.has(x) and not 1e-12 < abs(float(numpy_function(piece)(np.array(place)))) < 1e12


def _smooth_part(function: sp.Expr, inside: float) -> sp.Expr:
    """``function`` with each kink and step settled as it is at this place."""
    at = {x: sp.Float(inside)}

    def settled(node: sp.Expr) -> sp.Expr:
        if isinstance(node, sp.Piecewise):
            return next((value for value, condition in node.args if condition.xreplace(at)), sp.nan)
        if isinstance(node, sp.Max | sp.Min):
            return (max if isinstance(node, sp.Max) else min)(node.args, key=lambda each: each.evalf(subs=at))
        sign = sp.sign(node.args[0].evalf(subs=at))
        return {sp.Heaviside: (1 + sign) / 2, sp.sign: sign, sp.Abs: sign * node.args[0]}[node.func]

    try:
        return function.replace(lambda node: isinstance(node, _ROUGH), settled)
    except TypeError:  # SymPy's refusal to order numbers that are not real
        return sp.nan


def _log_values(piece: sp.Expr, at: Array) -> Array:
    """Its logarithm, which is NaN where the piece is negative or not real."""
    log = logarithm(piece)
    with np.errstate(all="ignore"):
        plain = np.log(numpy_function(piece)(at))
        if log is None or np.isfinite(plain).all():
            return plain
    (function,) = compiled([built_in.routine("log_weight", "The logarithm of a piece.", (x,), log)])
    with np.errstate(all="ignore"):
        return np.where(np.isfinite(plain), plain, function(at))


def _fault(piece: sp.Expr, low: float, high: float) -> str:
    if piece == 0:
        return ""
    start, stop = max(low, -FARTHEST), min(high, FARTHEST)
    at = start + (stop - start) * (np.arange(2000) + 0.4817) / 2000
    far = np.array([side * 10.0**k for side in (-1, 1) for k in (2, 3, 4) if low < side * 10.0**k < high])
    at = np.concatenate([at, far])
    values, logs = numpy_function(piece)(at), _log_values(piece, at)
    if (values < 0).any():
        return f"It is negative at x = {min(at[values < 0], key=abs):.3g}. Give a weight that is 0 or more everywhere"
    if np.isnan(logs[:2000]).any():
        place = min(at[np.isnan(logs)], key=abs)
        return f"It has no real value at x = {place:.3g}. Give a weight that is defined for all x"
    # A Gaussian of unit variance must have a mean of it, whatever its centre.
    if (logs > 0.4 * at**2 + 200).any() or (logs[2000:] > 0.01 * far**2 + 50 * abs(far)).any():
        return (
            "It is not integrable, or too nearly so: give a weight that grows no faster than an exponential"
        )
    for end, side in ((low, 1), (high, -1)):
        near, nearer = (
            _log_values(piece, end + side * np.array([1e-8, 1e-12])) if math.isfinite(end) else (0.0, 0.0)
        )
        if nearer - near > 1.0:
            return f"It has a pole at x = {end:.6g}, and so is not integrable or not bounded. Give a weight without it"
    return ""


def _distance_to_support(weight: Weight) -> tuple[float, float]:
    """The mean squared distance of a standard normal from where the weight is positive, and its relative error."""
    total = error = 0.0
    for piece, (low, high) in zip(weight.pieces, weight.stretches, strict=True):
        middle = (low + high) / 2  # infinite at either end, where one side is nearer throughout
        for edge in (low, high) if piece == 0 else ():
            if math.isfinite(edge):
                ends = sorted((edge, min(max(middle, -2.0 * FARTHEST), 2.0 * FARTHEST)))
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
