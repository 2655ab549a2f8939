"""From the text of an activation to its overlap map, with a bound on the error."""

import contextlib
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.special import expit

from replicalc.codegen.modules import module_source
from replicalc.codegen.targets import NUMPY
from replicalc.errors import DerivationError, InvalidInput, NotConverged
from replicalc.model.activations.overlap_map import CLOSED_FORM, FULL_RANGE, ROUNDING, Array, Covariance
from replicalc.model.activations.parser import parse
from replicalc.model.activations.power_sum import LEVELS, PowerSum, power_sum
from replicalc.model.activations.profile import Profile, profile_of
from replicalc.symbolic.gaussian import gaussian_average
from replicalc.symbolic.nodes import Average, H, LogH
from replicalc.symbolic.precise import evaluate
from replicalc.symbolic.precision import sympy_lock, working_digits
from replicalc.symbolic.spellings import in_averages, without_indices
from replicalc_derivations.one_field import activation
from replicalc_derivations.symbols import q

SERIES = "Hermite series and quadrature"

# Errors are measured at these values of ln(q / (1-q)), and judged at the central ones.
_LOGITS = np.arange(-18.0, 33.0)
_CENTRAL = (_LOGITS >= -10) & (_LOGITS <= 14)
_GOAL, _WORST = 1e-9, 1e-4
_SAFETY = 4


@dataclass(frozen=True, eq=False)
class Activation:
    """A function ``g`` of x, with the ``closed_form`` of its overlap map if it has one.

    ``series`` is set if the numbers come from a sum of powers, and not from the closed form.
    """

    g: sp.Expr
    closed_form: sp.Expr | None
    series: PowerSum | None
    covariance: Covariance


@functools.lru_cache(maxsize=64)
def derive_activation(text: str) -> Activation:
    """Parse and check the activation, and find its overlap map: in closed form, or else as a series."""
    with sympy_lock():
        g = parse(text)
        name = next((name for name, known in activation.BUILT_IN.items() if known == g), text)
        profile = profile_of(g, name)
        Q = None
        with contextlib.suppress(DerivationError):
            Q = activation.closed_form(g)
            if covariance := _from_closed_form(name, Q):
                return Activation(g, Q, None, covariance)
    return Activation(g, Q, *_from_series(name, profile))


@sympy_lock()
def written_out(expr: Any, argument: str) -> Any:
    """A SymPy expression with its sums carried out, and its Gaussian integrals and expectations in closed form."""
    if not isinstance(expr, sp.Expr):
        return expr
    try:
        closed = without_indices(in_averages(expr)).replace(Average, gaussian_average)
    except DerivationError as error:
        raise InvalidInput(
            f"The {argument} holds an average that has no closed form. {error} Write the whole model as a Potential."
        ) from error
    return closed.replace(
        lambda node: isinstance(node, H | LogH), lambda node: node.rewrite(sp.erfc, deep=False)
    )


def _from_closed_form(name: str, Q: sp.Expr) -> Covariance | None:
    """Generated code for ``Q``, checked against high precision. None if floating point cannot do it justice."""
    routine = activation.overlap_routine("overlap_map", "one activation", activation.overlap_definitions(Q))
    namespace: dict[str, Any] = {}
    # The source is the generator's, from a derived expression: none of the user's text is in it.
    exec(
        module_source([routine], NUMPY, {}, summary=routine.summary, source=__name__, standalone=True),
        namespace,
    )
    values = namespace[routine.name]

    # Past the last point the errors stay as they are there, so that one lies at the end of the range.
    logits = np.append(_LOGITS, FULL_RANGE[1])
    exact = [Q, 1 - Q, Q.diff(q), Q.diff(q, 2)]
    with working_digits(400) as mp:
        points = ({q: mp.sigmoid(t)} for t in logits)
        reference = np.array([[float(evaluate(mp, each, known)) for each in exact] for known in points]).T
    try:
        with np.errstate(all="raise", under="ignore"):
            errors = _relative_errors(logits, values(expit(logits), expit(-logits)), reference)
    except (FloatingPointError, OverflowError):
        return None
    if not max(errors[:-1][_CENTRAL].max(), errors[-1]) < _GOAL / _SAFETY:
        return None
    starts_flat = abs(Q.diff(q).subs(q, 0).evalf(40, chop=True)) == 0
    return Covariance(
        name,
        CLOSED_FORM,
        values,
        float(activation.slope_at_one(Q)),
        error=_envelope(logits, errors),
        limits=(_LOGITS[0] if starts_flat or errors[0] > _GOAL else FULL_RANGE[0], FULL_RANGE[1]),
        starts_flat=starts_flat,
    )


def _from_series(name: str, profile: Profile) -> tuple[PowerSum, Covariance]:
    """The sum of powers, at finer and finer resolution until two agree."""
    overlaps = expit(_LOGITS), expit(-_LOGITS)
    fine = power_sum(profile, 0)
    for level in range(1, LEVELS):
        coarse, fine = fine, power_sum(profile, level)
        errors = _relative_errors(_LOGITS, coarse(*overlaps), fine(*overlaps))
        if errors[_CENTRAL].max() < _GOAL:
            break
    if not errors[_CENTRAL].max() < _WORST:
        raise NotConverged(
            f"The covariance of activation={name!r} was not found: two quadratures differ by "
            f"{errors[_CENTRAL].max():.1g}. Give a function that is less steep, or oscillates more slowly."
        )
    is_rough = math.isinf(profile.rough_part)
    slope_change = abs(fine.slope_at_one - coarse.slope_at_one) + profile.rough_part / fine.variance
    starts_flat = bool(fine.powers[0] > 1)
    return fine, Covariance(
        name,
        SERIES,
        fine,
        math.inf if is_rough else fine.slope_at_one,
        slope_error=0.0 if is_rough else ROUNDING + _SAFETY * slope_change / fine.slope_at_one,
        error=_envelope(_LOGITS, errors),
        limits=(_LOGITS[0] if starts_flat else FULL_RANGE[0], _LOGITS[-1]),
        starts_flat=starts_flat,
    )


def _relative_errors(logits: Array, found: ArrayLike, reference: ArrayLike) -> Array:
    """The worst of the four values at each point. The second derivative counts on the scale of the first."""
    scales = np.abs(reference)
    scales[3] += scales[2] / expit(-logits)
    with np.errstate(all="ignore"):
        return np.nan_to_num(np.abs(np.subtract(found, reference)) / scales, nan=np.inf).max(axis=0)


def _envelope(logits: Array, errors: Array) -> Callable[[ArrayLike], Array]:
    """A bound that is at least the error at its neighbours, and only grows away from q = 1/2."""
    widened = _SAFETY * ndimage.maximum_filter1d(errors, 5) + ROUNDING
    below, above = widened[logits < 0], widened[logits >= 0]
    bounds = np.concatenate([np.maximum.accumulate(below[::-1])[::-1], np.maximum.accumulate(above)])
    return lambda logit: np.interp(np.asarray(logit, dtype=float), logits, bounds)
