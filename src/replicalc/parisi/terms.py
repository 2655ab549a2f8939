"""A derived potential at given values of all its unknowns, with its gradient and Hessian in their coordinates."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from replicalc.averages.chain.derived import Chain
from replicalc.averages.chain.kernels import Kernel
from replicalc.averages.chain.levels import Array
from replicalc.parisi.jets import Jets
from replicalc.parisi.pieces import Pieces, Scales
from replicalc.parisi.trials import Trial

_POSITIVE = ("chi", "strength")


class Side(NamedTuple):
    """The arguments of a `Chain`, as numbers."""

    variances: tuple[float, ...]
    sizes: tuple[float, ...]
    own: float
    pull: float
    given: tuple[float, ...]

    def chain(self, kernel: Kernel) -> Chain:
        return Chain(kernel, np.array(self.variances), np.array(self.sizes), *self[2:])


def coordinates(values: Mapping[str, float], scales: Scales) -> dict[str, float]:
    """Those of the unknowns beside the levels', in which each may be any real number."""
    found = {name: np.log(each) if name in _POSITIVE else each for name, each in values.items()}
    norm = values.get("norm", scales.norm)
    if "norm" in values:
        found["norm"] = np.arctanh(2 * norm / scales.norm - 1) if math.isfinite(scales.norm) else np.log(norm)
    if "R" in values:
        found["R"] = np.arctanh(values["R"] / np.sqrt(norm * scales.teacher_norm))
    return {name: float(each) for name, each in found.items()}


class Terms:
    """The variables are each depth and log size in turn; the ``rises`` of the conjugates; and the ``others``.

    ``chains`` holds those that are known already, and gains the new ones.
    """

    def __init__(
        self,
        pieces: Pieces,
        trial: Trial,
        rises: Array,
        others: Mapping[str, float],
        parameters: tuple[float, ...],
        resolution: int,
        chains: dict[tuple[Kernel, Side], Chain],
    ) -> None:
        self._pieces, self._chains, count = pieces, chains, len(trial)
        levels = np.column_stack([trial.depths, np.log(trial.sizes)]).ravel()
        self._jets = jets = Jets(np.concatenate([levels, rises, list(others.values())]))
        self.given = (*parameters, math.exp(others.get("strength", 0.0)), resolution)
        self.scales = Scales(*map(float, pieces.scales(*self.given)))
        self._known = known = self._named(others)
        one, zero, is_cold = jets.one, 0 * jets.one, pieces.is_cold

        # The overlaps run from R^2 over the teacher's norm to the student's.
        depths, self._sizes = jets.variables[: 2 * count : 2], jets.exp(jets.variables[1 : 2 * count : 2])
        rests = np.vstack([jets.product(known["span"], jets.exp(-depths)), *[zero] * is_cold])
        shared, widths = known["span"] - rests, -np.diff(rests, axis=0)
        shared[:count, 0] = known["span"][0, 0] * trial.overlaps
        overlaps, sizes = shared + known["norm"] - known["span"], self._sizes[: len(widths)]
        overlaps[:, 0] = shared[:, 0] + (known["norm"] - known["span"])[0, 0]
        own = known.get("chi", zero) if is_cold else rests[-1:]
        steps = jets.product(sizes, widths) if len(widths) else widths
        eigenvalues = np.cumsum(np.vstack([steps, own])[::-1], axis=0)[::-1]
        gaps = jets.variables[2 * count : 2 * count + len(rises)]
        conjugates = np.cumsum(gaps, axis=0) if len(rises) else 0 * overlaps
        if pieces.conjugate:
            conjugates = jets.piece(pieces.conjugate, self.given, q=overlaps)
        ends = known | {"top": overlaps[-1:], "top_hat": conjugates[-1:], "own": own}
        if pieces.stiffness:
            ends["V_hat"] = jets.piece(pieces.stiffness, self.given, **ends)

        terms = [
            jets.piece(pieces.common, self.given, q=overlaps[:1], lam=eigenvalues[:1], **known),
            jets.piece(pieces.innermost, self.given, **ends),
        ]
        if len(widths):
            outer = {"q": overlaps[:-1], "q_hat": conjugates[:-1], "width_hat": np.diff(conjugates, axis=0)}
            terms.append(
                jets.piece(pieces.level, self.given, size=sizes, width=widths, lam=eigenvalues[1:], **outer)
            )
        variances = rises if len(rises) else np.diff(conjugates[:, 0], prepend=0.0)
        pull = known.get("M", known.get("R_hat", zero))
        self.of_weights, nests = self._nests(
            pieces.weights, conjugates, variances, -ends.get("V_hat", zero), pull
        )
        variances = np.append(shared[0, 0], widths[:, 0])
        if pieces.covariance:
            shared = jets.piece(pieces.covariance, self.given, q=overlaps)
            variances, own = np.diff(shared[:, 0], prepend=0.0), one - shared[-1:]
        self.of_examples, more = self._nests(pieces.examples, shared, variances, own, known.get("R", zero))
        total = np.vstack([*terms, *nests, *(self.scales.alpha * each for each in more)])
        if "strength" in known:
            total = jets.product(
                total, jets.exp(-jets.variables[[2 * count + len(rises) + [*others].index("strength")]])
            )

        self.value, self.gradient, self.hessian = jets.parts(total.sum(axis=0, keepdims=True))
        self.magnitude = float(np.abs(total[:, 0]).sum())
        self.overlaps, self.eigenvalues, self.conjugates = overlaps[:, 0], eigenvalues[:, 0], conjugates[:, 0]
        self.values = {name: float(each[0, 0]) for name, each in known.items()}
        del self._jets, self._known, self._sizes, self._chains

    def _named(self, others: Mapping[str, float]) -> dict[str, Array]:
        """The other unknowns, the norm, and the ``span`` over which the overlaps range."""
        jets, most, first = self._jets, self.scales.norm, len(self._jets.variables) - len(others)
        known = {name: jets.variables[[first + k]] for k, name in enumerate(others)}
        known |= {name: jets.exp(known[name]) for name in _POSITIVE if name in known}
        if "norm" not in known:
            known["norm"] = most * jets.one
        elif math.isfinite(most):
            known["norm"] = most * (jets.one + jets.tanh(known["norm"])) / 2
        else:
            known["norm"] = jets.exp(known["norm"])
        known["span"] = known["norm"]
        if "R" in known:
            cosine = jets.tanh(known["R"])
            known["R"] = jets.product(cosine, jets.root(self.scales.teacher_norm * known["norm"]))
            known["span"] = jets.product(known["norm"], jets.one - jets.product(cosine, cosine))
        return known

    def _nests(
        self, kernels: tuple[Kernel, ...], borders: Array, variances: Array, own: Array, pull: Array
    ) -> tuple[Side, list[Array]]:
        sizes, zero = self._sizes, 0 * own
        side = Side(tuple(variances), tuple(sizes[:, 0]), own[0, 0], pull[0, 0], self.given)
        if not kernels:
            return side, []
        levels = np.stack([-borders[: len(sizes)], sizes], axis=1).reshape(2 * len(sizes), -1)
        last = (
            [borders[-1:], own]
            if self._pieces.is_cold
            else [borders[-1:] + own, self._known.get("strength", zero)]
        )
        arguments, nests = np.vstack([levels, *last, pull])[None], list[Any]()
        for kernel in kernels:
            if (kernel, side) not in self._chains:
                self._chains[kernel, side] = side.chain(kernel)
            chain = self._chains[kernel, side]
            gradient, hessian = chain.derivatives
            nests.append(self._jets.composed(chain.value, gradient[None], hessian[None], arguments))
        return side, nests
