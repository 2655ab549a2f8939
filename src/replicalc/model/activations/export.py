"""An activation's theory as a chapter of formulas, and as a module that needs only NumPy and SciPy."""

import functools
import inspect
import math
import textwrap
from dataclasses import replace

import sympy as sp

from replicalc.codegen.constants import constant_digits
from replicalc.codegen.modules import module_source
from replicalc.codegen.targets import NUMPY
from replicalc.model.activations.custom import Activation
from replicalc.model.activations.overlap_map import Covariance
from replicalc.model.activations.power_sum import PowerSum, sum_of_powers
from replicalc.symbolic.precision import sympy_lock
from replicalc.symbolic.records import Chapter, Constant, Routine
from replicalc_derivations.committee.asymptotics import own_activation
from replicalc_derivations.model import COMMITTEE
from replicalc_derivations.one_field import wide
from replicalc_derivations.parts import activations
from replicalc_derivations.symbols import alpha

_WRAPPER = '''
def {name}({parameters}) -> Floats:
    """{summary}"""
    one_minus_q = as_float(one_minus_q)
    q = 1 - one_minus_q
    Q2, one_minus_Q2, Q2_slope, Q2_curvature = overlap_map(q, one_minus_q)
    return _{name}({arguments})
'''
_SERIES = '''
Array: TypeAlias = NDArray[np.float64]


{function}

# The powers of q in Q2, each with its weight: the Hermite series, with its tail lumped.
_TERMS = np.array([
{table}
])


def overlap_map(q: ArrayLike, one_minus_q: ArrayLike) -> tuple[Array, ...]:
    """Q2, 1 - Q2, and the first two derivatives of Q2 in q.

    The relative error is below {error:.0e} for 1 - q from 1e-6 up, and below {worst:.0e} from {closest:.0e} up.
    """
    if np.any(np.less(one_minus_q, {closest:.0e})):
        raise ValueError("one_minus_q is too small for the series. Give a value from {closest:.0e} to 1.")
    return sum_of_powers(q, one_minus_q, _TERMS[:, 0], _TERMS[:, 1])
'''


@functools.lru_cache(maxsize=16)
@sympy_lock()
def chapter_of(derived: Activation) -> tuple[Chapter, dict[Constant, str]]:
    """The formulas and the laws at large load, and the digits of the constants in them."""
    covariance = derived.covariance
    if derived.closed_form is not None:
        slope = activations.slope_at_one(derived.closed_form)
    else:  # with the digits that the quadrature vouches for
        digits = max(int(-math.log10(max(covariance.slope_error, 1e-15))), 1)
        slope = sp.Float(f"{covariance.slope_at_one:.{digits}g}", 15)
    chapter = own_activation.chapter_for(COMMITTEE, derived.g, derived.closed_form, slope)
    return chapter, constant_digits(each for each in chapter.code if isinstance(each, Constant))


@sympy_lock()
def module_text(derived: Activation) -> str:
    """The source of the standalone module. Its functions take ``one_minus_q``, and ``alpha`` if they need it."""
    chapter, digits = chapter_of(derived)
    general = wide.derive(COMMITTEE).routines
    records = [*chapter.code, *(replace(each, name=f"_{each.name}") for each in general)]
    if derived.series is None:
        where = activations.overlap_definitions(derived.closed_form)
        records.append(activations.overlap_routine("overlap_map", f"g = {derived.g}", where))
    summary = (
        f"The infinitely wide tree with the activation g = {derived.g}, in the replica-symmetric theory.\n\n"
        f"Its overlap map is by {derived.covariance.method}. The saddle point at a load alpha solves "
        "gardner_load(one_minus_q) = alpha, or teacher_load(one_minus_q) = alpha. Where several do, or where "
        "q = 0 is a saddle point too, the one of lowest entropy counts."
    )
    blocks = [
        module_source(
            records, NUMPY, digits, summary=summary, source="replicalc_derivations", standalone=True
        ),
        *([] if derived.series is None else [_series_text(derived.series, derived.covariance)]),
        *map(_wrapper, general),
        _capacity_text(chapter),
    ]
    return "\n\n\n".join(block.strip() for block in blocks) + "\n"


def _wrapper(routine: Routine) -> str:
    taken = ["one_minus_q", "alpha"] if alpha in routine.arguments else ["one_minus_q"]
    return _WRAPPER.format(
        name=routine.name,
        summary=routine.summary,
        parameters=", ".join(f"{name}: ArrayLike" for name in taken),
        arguments=", ".join(map(str, routine.arguments)),
    )


def _series_text(series: PowerSum, covariance: Covariance) -> str:
    closest = 10.0 ** math.ceil(-covariance.limits[1] / math.log(10))
    rows = (
        f"({power:.0f}.0, {weight!r}),"
        for power, weight in zip(series.powers, series.weights.tolist(), strict=True)
    )
    return _SERIES.format(
        function=inspect.getsource(sum_of_powers),
        table=textwrap.indent("\n".join(rows), "    "),
        error=2 * covariance.error(14.0),
        worst=2 * covariance.error(covariance.limits[1]),
        closest=closest,
    )


def _capacity_text(chapter: Chapter) -> str:
    (capacity,) = (float(each.expr) for each in chapter.formulas if each.name == "wide_gardner_capacity")
    value = "math.inf" if math.isinf(capacity) else repr(capacity)
    return f"#: The load at which q reaches 1: a replica-symmetric estimate.\nGARDNER_CAPACITY = {value}"
