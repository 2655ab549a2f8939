"""One pattern's energy as generated code, for a machine with one field."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from typing import Any

from replicalc.model.activations.overlap_map import FULL_RANGE, ROUNDING
from replicalc_generated import parts


def _not_for_a_teacher(Q2: Any, one_minus_Q2: Any, resolution: int) -> Any:
    raise NotImplementedError("The replicon is derived for storage.")


@dataclass(frozen=True, eq=False)
class Energy:
    """One constraint in one scenario. Its functions take Q2, 1 - Q2 and the resolution of their rules.

    Attributes
    ----------
    terms, replicon
        The energy with its slope in Q2; and its replicon eigenvalue, in storage.
    divergence
        The limit of 1 - Q2 times the energy as Q2 -> 1, with a bound on its relative error.
    is_exact
        Whether tests against mpmath show its rules to be accurate to rounding, from the resolution 3 on.
    starts_flat
        Whether the slope vanishes at Q2 = 0, as for an even weight.
    limits
        The range of ln(q / (1-q)) in which the functions are accurate.
    spacing, resolution, cost, scan_error
        For a scan of that range: its step, its rule, how many times more a point takes than with one average, and a
        bound on the relative error of the slope there.
    """

    terms: Callable[[Any, Any, int], tuple[Any, ...]]
    teacher: bool
    replicon: Callable[[Any, Any, int], Any] = _not_for_a_teacher
    divergence: tuple[float, float] = (0.0, 0.0)
    _: KW_ONLY
    is_exact: bool = False
    starts_flat: bool = False
    limits: tuple[float, float] = (FULL_RANGE[0], math.inf)
    spacing: float = 0.25
    resolution: int = 3
    cost: int = 1
    scan_error: Callable[[Any], Any] = lambda logit: 0.0


@lru_cache(maxsize=128)
def with_margin(margin: float) -> Energy:
    """Storage with a hard constraint."""
    if not margin:
        return Energy(
            parts.sign_storage,
            False,
            parts.sign_replicon,
            (float(parts.sign_divergence()), 0.0),
            is_exact=True,
        )
    # With a negative margin, H and the excess of its hazard magnify their rounding.
    divergence = (float(parts.margin_divergence(margin)), ROUNDING * (1 + min(margin, 0.0) ** 4 / 20))
    return Energy(
        lambda Q2, rest, resolution: parts.margin_storage(Q2, rest, margin, resolution),
        False,
        lambda Q2, rest, resolution: parts.margin_replicon(Q2, rest, margin, resolution),
        divergence,
        scan_error=lambda logit: 1e-11,
    )


@lru_cache(maxsize=128)
def with_teacher(noise: float) -> Energy:
    """Labels from a teacher, of which the share ``noise`` is flipped."""
    if not noise:
        return Energy(parts.sign_teacher, True, is_exact=True)
    return Energy(
        lambda Q2, rest, resolution: parts.noise_teacher(Q2, rest, noise, resolution),
        True,
        scan_error=lambda logit: 1e-9,
    )
