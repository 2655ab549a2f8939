"""Arrays with an exponent of their own, since a product of Gaussian tails underflows long before its log."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Floats: TypeAlias = Any  # a float, or an array of them


class Scaled(NamedTuple):
    """The number ``mantissa * exp(scale)``. Call under ``np.errstate(all="ignore")``, and check the result."""

    mantissa: Floats
    scale: Floats = None  # for a plain number

    @property
    def value(self) -> Floats:
        """In plain floating point."""
        return self.mantissa if self.scale is None else self.mantissa * np.exp(self.scale)

    def log(self) -> Floats:
        """The natural logarithm."""
        return np.log(self.mantissa) if self.scale is None else np.log(self.mantissa) + self.scale

    def log_size(self) -> Floats:
        """The logarithm of the absolute value."""
        return Scaled(np.abs(self.mantissa), self.scale).log()

    def power(self, exponent: Floats) -> "Scaled":
        """This number raised to ``exponent``."""
        return Scaled(
            np.power(self.mantissa, exponent), None if self.scale is None else self.scale * exponent
        )

    def take(self, indices: Floats, count: int) -> "Scaled":
        """Entries of a table of length ``count``, which may be given as one number."""
        return Scaled(*(None if part is None else np.broadcast_to(part, count)[indices] for part in self))


def multiply(factors: Sequence[Scaled]) -> Scaled:
    """The product of ``factors``."""
    scales = [factor.scale for factor in factors if factor.scale is not None]
    mantissa = functools.reduce(np.multiply, [factor.mantissa for factor in factors], np.float64(1))
    return Scaled(mantissa, functools.reduce(np.add, scales) if scales else None)


def _effective_scale(number: Scaled) -> Floats:
    """The scale, but so low for a zero that it never outweighs another term."""
    return np.where(number.mantissa == 0, -1e300, 0.0 if number.scale is None else number.scale)


def add(terms: Sequence[Scaled]) -> Scaled:
    """The sum of ``terms``."""
    if all(term.scale is None for term in terms):
        return Scaled(functools.reduce(np.add, [term.mantissa for term in terms], np.float64(0)))
    scales = [_effective_scale(term) for term in terms]
    top = functools.reduce(np.maximum, scales)
    return Scaled(
        sum(term.mantissa * np.exp(scale - top) for term, scale in zip(terms, scales, strict=True)), top
    )
