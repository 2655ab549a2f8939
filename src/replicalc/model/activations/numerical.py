"""An expression in x as a NumPy function, which is checked against mpmath and mended where doubles fail."""

import itertools
from collections.abc import Callable

import numpy as np
import sympy as sp
from numpy.polynomial import chebyshev

from replicalc.codegen.modules import compiled
from replicalc.errors import DerivationError
from replicalc.model.activations.landmarks import value_at
from replicalc.model.activations.overlap_map import Array
from replicalc_derivations.one_field import built_in
from replicalc_derivations.symbols import x

Function = Callable[[Array], Array]

_NODES = chebyshev.chebpts1(20)
_PROBES = np.array([1e-9, 1e-6, 1e-3]) * np.pi / 3  # distances from a break, where 0/0 costs digits
_TOLERANCE = 1e-12
_MOST_PANELS = 300


def numpy_function(expr: sp.Expr) -> Function:
    """``expr`` in generated code. Parts of it may leave the range of doubles, as in log(cosh(100 x))."""
    (generated,) = compiled([built_in.routine("function", "A function of one field.", (x,), expr)])

    def function(at: Array) -> Array:
        with np.errstate(all="ignore"):  # both sides of a case are evaluated
            return np.array(np.broadcast_to(generated(at), np.shape(at)), dtype=float)

    return function


def checked_function(expr: sp.Expr, breaks: Array, reach: float) -> Function:
    """``expr`` within ``reach``, with the digits that a Gaussian average of its square needs.

    Where generated code loses them, as for log(1 - tanh(x)^2), a Chebyshev series through mpmath's values takes
    over. Raises `DerivationError` if neither serves.
    """
    quick = numpy_function(expr)
    panels = list(itertools.pairwise(np.unique([*np.linspace(-reach, reach, 7), *breaks])))
    first = [_Panel(expr, breaks, *each) for each in panels]
    size = max(np.abs(each.exact * np.exp(-(each.at**2) / 4))[: len(_NODES)].max() for each in first)
    patches: list[tuple[float, float, Function]] = []
    for count, panel in enumerate(pending := first):
        if count > _MOST_PANELS:
            raise DerivationError(f"It loses its digits in floating point near x = {panel.low:.3g}")
        if panel.fits(quick, size):
            continue
        if panel.fits(series := panel.series(), size):
            patches.append((panel.low, panel.high, series))
        else:
            ends = panel.low, (panel.low + panel.high) / 2, panel.high
            pending += [_Panel(expr, breaks, *each) for each in itertools.pairwise(ends)]

    def function(at: Array) -> Array:
        values = quick(at)
        for low, high, series in patches:
            inside = (low <= at) & (at <= high)
            values[inside] = series(at[inside])
        return values

    return function


class _Panel:
    """The ``exact`` values of an expression ``at`` the nodes of a stretch, and then at points that test a fit."""

    def __init__(self, expr: sp.Expr, breaks: Array, low: float, high: float) -> None:
        self.low, self.high = low, high
        shares = [(_NODES + 1) / 2, np.array([0.013, 0.4817, 0.991])]
        shares += [_PROBES] * int(low in breaks) + [1 - _PROBES] * int(high in breaks)
        self.at = low + (high - low) * np.concatenate(shares)
        self._distance = np.minimum(np.abs(self.at[:, None] - breaks).min(axis=1), 1.0)
        values = [value_at(expr, each) for each in self.at]
        self.exact = np.array([np.nan if each is None else float(each) for each in values])
        is_missing = ~np.isfinite(self.exact)
        if (is_missing & (self._distance > 1e-14)).any():
            place = min(self.at[is_missing], key=abs)
            raise DerivationError(
                f"It cannot be evaluated near x = {place:.3g}: its terms cancel, or it is too large"
            )
        self.exact[is_missing] = 0.0

    def series(self) -> Function:
        nodes = slice(len(_NODES))
        return chebyshev.Chebyshev.fit(
            self.at[nodes], self.exact[nodes], len(_NODES) - 1, (self.low, self.high)
        )

    def fits(self, function: Function, size: float) -> bool:
        """An error counts for less in the tails, and on the short stretch beside a break."""
        with np.errstate(all="ignore"):
            allowed = _TOLERANCE * (np.abs(self.exact) + size * np.exp(self.at**2 / 4))
            errors = np.abs(function(self.at) - self.exact) * self._distance
            between = self.low + (self.high - self.low) * (np.arange(500) + 0.4817) / 500
            return bool(
                ((errors <= allowed) | (self._distance < 1e-14)).all()
                and np.isfinite(function(between)).all()
            )
