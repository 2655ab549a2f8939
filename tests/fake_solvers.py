"""Solvers with real result types but made-up, instant numbers, to test what surrounds them."""

import math
from dataclasses import dataclass
from functools import cached_property

from replicalc import NoSolution, NotConverged
from replicalc.inputs import is_infinite, positive_number, unit_count
from replicalc.solve.results import DominantResult, SpectrumResult

EDGE = 1.73
CAPACITY = 4.0
examined = []


@dataclass(frozen=True, kw_only=True)
class FakeDominant(DominantResult):
    @cached_property
    def stable(self):
        examined.append(self.alpha)
        if self.K == 7 and self.alpha > 3:
            raise NotConverged("No replicon here.")
        return self.alpha < EDGE


@dataclass(frozen=True, kw_only=True)
class FakeSpectrum(SpectrumResult):
    @cached_property
    def stable(self):
        return not 0.8 < self.r < 2


def _saddle_point(K, alpha, decoder):
    K = K if is_infinite(K) else unit_count(K)
    alpha = positive_number("alpha", alpha)
    if alpha > CAPACITY:
        raise NoSolution(f"alpha={alpha} is past the capacity {CAPACITY}.")
    q = math.tanh(alpha / 3)
    overlaps = {"q": q, "one_minus_q": 1 - q, "q_star": 1 - 1e-3 / alpha, "one_minus_q_star": 1e-3 / alpha}
    provenance = {"branch": "q > 0", "method": "made up", "residual": 1.234e-13}
    return (
        {"K": K, "alpha": alpha, "decoder": decoder, "Q2": None, "one_minus_Q2": None} | overlaps | provenance
    )


def dominant(*, K, alpha, decoder="committee", activation="sign", tol=1e-5) -> FakeDominant:
    point = _saddle_point(K, alpha, decoder)
    entropy = alpha * (3 - alpha) / 3 * (1 - 1 / point["K"])
    return FakeDominant(
        **point,
        activation=str(activation),
        gardner_entropy=-alpha / 3,
        entropy=entropy,
        uncertainty=dict.fromkeys(("q", "one_minus_q", "entropy", "gardner_entropy"), tol)
        | dict.fromkeys(("q_star", "one_minus_q_star"), tol / 1000),
        notes=(f"The entropy {entropy:.2f} is negative.",) if entropy < 0 else (),
    )


def spectrum(*, K, alpha, r, decoder="committee") -> FakeSpectrum:
    w = math.log(r) - alpha
    return FakeSpectrum(
        **_saddle_point(K, alpha, decoder), r=r, g=0.0, w=w, entropy=alpha - r, uncertainty={}
    )
