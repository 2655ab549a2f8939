"""What the figures share: a look for each K, the axis of loads, and numbers for captions."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from replicalc import audit
from replicalc.report.curves import Axis, Curve, Point, law_points
from replicalc.tables import digits
from replicalc.tables.table import Table

MILLION, GOOGOL = 10**6 + 1, 10**100 + 1  # odd, so that the committee has no ties
LOAD = Axis("alpha", r"load $\alpha$", limits=(0, None))
LOG_LOAD = Axis("alpha", r"load $\alpha$", log=True)
MISSING = "[missing]"  # in a caption, for a number that rests on a failed point

_LOOKS = {3: 1, 9: 2, 101: 3, 10001: 5, MILLION: 4}


def size(K: int) -> str:
    """``K`` for a caption, as 101 or 10^6+1."""
    power = round(math.log10(K))
    return f"10^{power}+1" if power > 3 and 10**power + 1 == K else str(K)


def machine_curve(K: int, points: Sequence[Point]) -> Curve:
    """Solved points in the look that the committee of ``K`` has in every figure."""
    return Curve(f"$K = {size(K)}$", "solved", points, _LOOKS[K])


def printed_points(equation: str, x: str, **arguments: Any) -> list[Point]:
    """A formula as the paper prints it, along its argument ``x``. It need not depend on every argument."""
    law = audit.printed(equation).lambdify()
    return law_points(lambda **given: law(**{name: given[name] for name in law.arguments}), x, **arguments)


def number(value: float, places: int = 2) -> str:
    """``value`` for a caption."""
    return f"{value:.{places}f}" if math.isfinite(value) else MISSING


def quoted(table: Table, field: str, row: int = 0, max_digits: int = 3) -> str:
    """A solved value for a caption, with no more digits than its error bound supports."""
    found = table.grid.rows[row]
    if found.result is None:
        return MISSING
    return digits.bounded(found.value(field), found.uncertainty[field], max_digits)


def listed(items: Iterable[str]) -> str:
    """Words joined as in a sentence."""
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last
