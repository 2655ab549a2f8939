"""The weights' side of a replica-symmetric theory, along one coordinate that runs from q = 0 to q = 1.

For spherical weights that coordinate t is ln(q / (1-q)). Binary weights have a conjugate overlap, from which q follows
without solving anything. There t sets the conjugate overlap, in such a way that it stays near that logit.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from replicalc.errors import InvalidInput
from replicalc_generated import parts

TO_ROUNDING = 3  # the resolution from which their generated rules are as accurate as doubles


class Overlap(NamedTuple):
    """q and what the weights make of it: numbers, or arrays of one shape.

    ``entropy`` is the entropic term, and ``slope`` its derivative in q. ``conjugate`` is q-hat, which is twice the
    size of that slope.
    """

    q: Any
    one_minus_q: Any
    entropy: Any
    slope: Any
    conjugate: Any


@dataclass(frozen=True)
class Weights:
    """One kind of weights. Its generated routines take ``_arguments(t, teacher, resolution)``.

    ``highest`` is the last t, in storage and with a teacher, at which they stay within double precision.
    """

    name: str
    _arguments: Callable[[Any, bool, int], tuple[Any, ...]]
    highest: tuple[float, float]
    is_discrete: bool

    def at(self, t: Any, teacher: bool, resolution: int = TO_ROUNDING) -> Overlap:
        """The overlap at this coordinate. At t = -inf it is 0."""
        routine = getattr(parts, f"{self.name}_{'teacher' if teacher else 'storage'}")
        return Overlap(*routine(*self._arguments(t, teacher, resolution)))

    def replicon_factor(self, t: Any, resolution: int = TO_ROUNDING) -> Any:
        """The weights' factor in the replicon of storage: (1-q)^2 for spherical ones."""
        return getattr(parts, f"{self.name}_replicon")(*self._arguments(t, False, resolution))

    @property
    def log_total(self) -> float:
        """The log-volume of all weights over N, or the logarithm of their number."""
        return float(getattr(parts, f"{self.name.upper()}_LOG_TOTAL"))

    @property
    def divergence(self) -> float:
        """The limit of 1 - q times the entropic term of storage, as q -> 1."""
        return float(getattr(parts, f"{self.name.upper()}_DIVERGENCE"))

    @property
    def capacity_share(self) -> float:
        """The load at which q reaches 1, as a share of that of spherical weights."""
        return self.divergence / SPHERICAL.divergence


def _overlaps(t: Any, teacher: bool, resolution: int) -> tuple[Any, ...]:
    return expit(t), expit(np.negative(t))


def _conjugate(t: Any, teacher: bool, resolution: int) -> tuple[Any, ...]:
    # 1 - q falls exponentially in q-hat with a teacher, and like its inverse root in storage.
    return 2 * np.logaddexp(0.0, t) if teacher else np.exp(t) * (1 + np.exp(t)), resolution


SPHERICAL = Weights("spherical", _overlaps, (230.0, 660.0), is_discrete=False)
BINARY = Weights("binary", _conjugate, (150.0, 100.0), is_discrete=True)
_NAMES = {"spherical": SPHERICAL, "binary": BINARY, "ising": BINARY}


def weights_named(name: object) -> Weights:
    """The weights that a user asked for."""
    weights = _NAMES.get(name.strip().lower()) if isinstance(name, str) else None
    if weights is None:
        raise InvalidInput(f"weights={repr(name)[:60]} is unknown. Use 'spherical' or 'binary'.")
    return weights
