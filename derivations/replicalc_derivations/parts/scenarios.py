"""Scenarios of the tree: where the patterns' labels come from, and which entropy is reported."""

from dataclasses import dataclass

import sympy as sp

from replicalc_derivations.replica.notation import Labels


@dataclass(frozen=True)
class Scenario:
    """``symbol`` is the entropy that is ``reported``. The true saddle point is the one on which it is lowest."""

    name: str
    labels: Labels
    symbol: sp.Symbol
    reported: str

    def entropy(self, log_volume: sp.Expr, log_total: sp.Expr) -> sp.Expr:
        """That entropy, from the log-volumes of the solutions and of all weights."""
        return log_volume if self.labels is Labels.RANDOM else log_total - log_volume


STORAGE = Scenario(
    "storage",
    Labels.RANDOM,
    sp.Symbol("gardner_entropy", real=True),
    "Gardner's entropy is the logarithm of the volume V_G of the solutions, or of their number, over N.",
)
TEACHER = Scenario(
    "teacher",
    Labels.BAYES,
    sp.Symbol("S_G", real=True),
    "The chance of the labels is the share of all weights that agree with them. So their entropy S_G is the "
    "log-volume of all weights, less that of the solutions.",
)
