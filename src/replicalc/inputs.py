"""Checks of the numbers that the public functions take."""

import math
import numbers
from decimal import Decimal

from replicalc.errors import InvalidInput

MAX_K_DIGITS = 101


def _shown(value: object) -> str:
    if isinstance(value, int) and value.bit_length() > 200:
        return f"about {'-' if value < 0 else ''}10^{math.log10(abs(value)):.0f}"
    return str(value)[:60] if isinstance(value, numbers.Real) else repr(value)[:60]


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def whole_number(name: str, value: object, minimum: int = 1) -> int:
    """``value`` as a Python integer of at least ``minimum``. ``3.0`` and ``1e100`` count as whole."""
    whole = None
    if _is_number(value):
        # Through its decimal text, so that 1e100 means 10**100 and not the nearest double.
        exact = Decimal(int(value) if isinstance(value, numbers.Integral) else repr(float(value)))  # type: ignore[arg-type]
        if exact.is_finite() and exact == exact.to_integral_value():
            whole = int(exact)
    if whole is None or whole < minimum:
        raise InvalidInput(f"{name}={_shown(value)} is not valid. Give a whole number from {minimum} up.")
    return whole


def is_infinite(value: object) -> bool:
    """Whether ``value`` is the number +infinity."""
    return _is_number(value) and value == math.inf


def unit_count(K: object) -> int:
    """The number of hidden units, a finite one."""
    count = whole_number("K", K)
    if count >= 10**MAX_K_DIGITS:
        raise InvalidInput(
            f"K={_shown(count)} has more than {MAX_K_DIGITS} digits. For a larger K use K=inf, or the "
            "expansions in replicalc_generated.asymptotics, which take log_K."
        )
    return count


def positive_number(name: str, value: object, *, zero: bool = False) -> float:
    """``value`` as a finite float above 0, or from 0 if ``zero`` is set."""
    try:
        number = float(value) if _is_number(value) else math.nan  # type: ignore[arg-type]
    except OverflowError:
        number = math.inf
    if not (0 < number < math.inf or (zero and number == 0)):
        bound = "from 0 up" if zero else "above 0"
        raise InvalidInput(f"{name}={_shown(value)} is not valid. Give a finite number {bound}.")
    return number
