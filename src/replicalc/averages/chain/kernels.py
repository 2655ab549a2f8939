"""The generated code of one weight or one example, and the law of the field on which its nest is centred."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from replicalc.averages.chain.levels import Array
from replicalc.averages.chain.meshes import Bends, Fineness, require
from replicalc.averages.chain.tabulation import BEND
from replicalc_generated.prelude import gauss_legendre

_HALVINGS = 40


@dataclass(frozen=True)
class Kernel:
    """Each routine takes the parameters and the resolution last.

    Attributes
    ----------
    function, columns
        Of the field and the kernel's own variance. The first gives f. The second gives f, its slope and its curvature,
        the cost, and two derivatives in one more argument: the own variance at T = 0, and otherwise the strength.
    shape
        Likewise, though the field is idle. It gives the variance of a label's noise; what is negative if the minimiser
        jumps; and a slope and an offset for each place where f bends. ``kinks`` says which of those are sharp.
    sources
        Of a standard normal x. For each source it gives a weight, a rate, a shift, and the two ends of x. Those
        that are ``plain`` do not depend on x.
    """

    function: Callable[..., Any]
    columns: Callable[..., Any]
    shape: Callable[..., Any]
    sources: Callable[..., Any]
    kinks: tuple[bool, ...]
    plain: tuple[bool, ...]

    def layers(self, own: float, given: tuple[float, ...]) -> tuple[float, float, Bends]:
        """The blur, the slack and the bends. A kink has the width 0."""
        blur, slack, *parts = (float(each) for each in self.shape(0.0, own, *given))
        slopes, offsets = np.reshape(parts, (-1, 2)).T
        centres, widths = -offsets / slopes, np.where(self.kinks, 0.0, BEND / np.abs(slopes))
        is_bend = np.isfinite(centres + widths)
        return blur, slack, (centres[None, is_bend], widths[None, is_bend])

    def centres(
        self, pull: float, bends: Bends, fineness: Fineness, given: tuple[float, ...]
    ) -> tuple[Array, Array]:
        """The fields at which a function with these bends is needed; and their weights times 1, rate and rate^2."""

        def source(index: int, x: Array) -> Array:
            return np.array(np.broadcast_arrays(x, *self.sources(x, *given)[5 * index : 5 * index + 5]))[1:]

        def coordinates(index: int, x: Array) -> Array:
            """None may change by more than 1 in a panel."""
            weight, rate, shift, *_ = source(index, x)
            bent = np.arcsinh((rate * pull + shift - bends[0].T) / bends[1].T)
            return np.vstack([x / 1.6, np.arcsinh(weight / (1e-7 * weight.max() + 1e-300)) / 3, bent])

        found, (nodes, weights) = [], gauss_legendre(fineness.order + 1)
        for index, is_plain in enumerate(self.plain):
            if is_plain:
                weight, rate, shift, *_ = source(index, np.zeros(1))
                found.append(np.vstack([rate * pull + shift, weight, weight * rate, weight * rate**2]))
                continue
            ends = np.clip(source(index, np.zeros(1))[3:, 0], -fineness.reach - 0.5, fineness.reach + 0.5)
            edges = np.linspace(ends[0], ends[1], 13)
            for _ in range(_HALVINGS):
                is_long = (np.abs(np.diff(coordinates(index, edges))) > 1).any(axis=0)
                if not is_long.any():
                    break
                edges = np.union1d(edges, ((edges[:-1] + edges[1:]) / 2)[is_long])
            lengths = np.diff(edges)[:, None]
            x = (edges[:-1, None] + lengths * nodes).ravel()
            weight, rate, shift, *_ = source(index, x)
            weight = weight * (lengths * weights).ravel() * np.exp(-x * x / 2) / math.sqrt(2 * math.pi)
            found.append(np.vstack([rate * pull + shift, weight, weight * rate, weight * rate**2]))
        whole = np.hstack(found)
        require(np.isfinite(whole))
        return whole[0], whole[1:]
