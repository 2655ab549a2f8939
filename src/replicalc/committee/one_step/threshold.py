"""ln Z where at least a given number of the K fields must be positive.

Let t be the last field that is needed. If t > 0 nothing is paid. For t < 0, one unit sits at t, and
``needed - 1`` lie above it with their weights. The likeliest to lie above are those with the largest x: the
upper group. Every other choice exchanges j of them for j of the lower group, so the count of votes is a sum over
j of products of two elementary symmetric polynomials. Each is scaled by its group's least decided unit, so
nothing overflows however sharp the fields are, and each is computed once for all the rows that share the group.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from replicalc.averages.work import spend
from replicalc.committee.one_step.fields import FieldRule, Picks
from replicalc.committee.one_step.trial import Array, Trial, log_sum, wrong_side
from replicalc_generated import one_step
from replicalc_generated.prelude import gauss_legendre, gaussian_rule

_BLOCK = 12_000  # rows times exchanges that are worked on at once


@dataclass(frozen=True)
class _Group:
    """The distinct rows of some columns of the picks, least decided unit first, and which one each row has."""

    picks: Picks
    of_row: Picks

    @classmethod
    def of(cls, picks: Picks, nodes: int) -> "_Group":
        if nodes ** picks.shape[1] >= 2**63:  # so many that hardly two rows agree
            return cls(picks, np.arange(len(picks)))
        keys = picks @ nodes ** np.arange(picks.shape[1])
        _, first, of_row = np.unique(keys, return_index=True, return_inverse=True)
        return cls(picks[first], of_row)

    def exchanges(self, log_odds: Array, hazard: Array, most: int) -> tuple[Array, Array, Array]:
        """The log of the scale, and for j up to ``most`` the sums over j units of their scaled odds' product.

        In the second table each product is multiplied by the sum of its units' hazards.
        """
        shape = (len(self.picks), log_odds.shape[1])
        scale = log_odds[self.picks[:, 0]] if most else np.zeros(shape)
        plain, marked = np.zeros((2, most + 1, *shape))
        plain[0] = 1
        for done, column in enumerate(self.picks.T if most else ()):
            odds, end = np.exp(log_odds[column] - scale), min(done + 1, most)
            marked[1 : end + 1] += odds * (marked[:end] + hazard[column] * plain[:end])
            plain[1 : end + 1] += odds * plain[:end]
        return scale, plain, marked

    def total(self, table: Array) -> Array:
        """The sum of a table's rows over the group's units."""
        return sum((table[column] for column in self.picks.T), np.zeros((len(self.picks), table.shape[1])))

    def log_law(self, log_yes: Array, log_no: Array) -> Array:
        """The log of the chance that 0, 1, ... of the group's units say yes."""
        law = np.full((self.picks.shape[1] + 1, len(self.picks)), -np.inf)
        law[0] = 0
        for done, column in enumerate(self.picks.T, start=1):
            raised = law[:done] + log_yes[column]
            law[:done] += log_no[column]
            law[1 : done + 1] = np.logaddexp(law[1 : done + 1], raised)
        return law


class Threshold:
    """ln Z for each row of ``rule``, by a rule in t that suits trials near ``near``.

    The integral over t is resolved to about ``digits`` powers of e.
    """

    def __init__(self, rule: FieldRule, needed: int, near: Trial, digits: float) -> None:
        K = rule.picks.shape[1]
        self._x, lower = rule.nodes[:, None], K - needed + 1
        self._most = min(needed - 1, lower)
        blocks = np.array_split(rule.picks, math.ceil(len(rule.picks) * (self._most + 1) / _BLOCK))
        self._blocks = [
            (_Group.of(rows[:, lower:], len(self._x)), _Group.of(rows[:, lower - 1 :: -1], len(self._x)))
            for rows in blocks
        ]
        self._t, self._weights = _rule_in_t(K, needed, near, digits)
        distinct = sum(group.picks.size for block in self._blocks for group in block)
        self._work = 4 * len(self._t) * (self._most + 2) * (distinct + 3 * len(rule.picks))

    def __call__(self, trial: Trial) -> Array:
        spend(self._work)
        below, density, above = wrong_side(trial, self._x, self._t)
        hazard, log_weight = np.exp(density - below), one_step.log_weight(self._t, trial.c)[0]
        negative, _, positive = one_step.field_law(
            math.sqrt(trial.q0) * self._x[:, 0], 0.0, trial.one_minus_q0
        )
        parts = []
        for upper, lower in self._blocks:
            count = self._count(upper, lower, below - above, hazard)
            logs = (upper.total(above) + log_weight)[upper.of_row] + lower.total(below)[lower.of_row]
            # Nothing is paid if more of the lower group are positive than of the upper group negative.
            lost = upper.log_law(negative, positive)
            gained = np.logaddexp.accumulate(lower.log_law(positive, negative)[:0:-1])[::-1]
            size = min(len(lost), len(gained))
            free = log_sum(lost[:size].T[upper.of_row] + gained[:size].T[lower.of_row])
            terms = np.column_stack([logs + np.log(count * self._weights + 1e-300), free])
            parts.append(log_sum(terms))
        return np.concatenate(parts)

    def _count(self, upper: _Group, lower: _Group, log_odds: Array, hazard: Array) -> Array:
        """The weight of all choices with one unit at t, over that of the upper group above and the lower below.

        The unit at t is one of those that count as below, with its hazard: its density over that chance.
        """
        upper_scale, fallen, fallen_marked = upper.exchanges(log_odds, hazard, self._most)
        lower_scale, risen, risen_marked = lower.exchanges(-log_odds, hazard, self._most)
        stayed_marked = np.maximum(lower.total(hazard) * risen - risen_marked, 0)
        first, second = upper.of_row, lower.of_row
        ratio = np.exp(upper_scale[first] + lower_scale[second])
        count = np.zeros_like(ratio)
        for j in range(self._most, 0, -1):
            count += fallen_marked[j][first] * risen[j][second] + fallen[j][first] * stayed_marked[j][second]
            count *= ratio
        return count + stayed_marked[0][second]


def mean_log_Z_of_one_unit(trial: Trial) -> float:
    """E ln Z for a single field that must be positive, to rounding."""
    x, weights = gaussian_rule(1 / trial.steepness)
    return float(weights @ wrong_side(trial, x, np.array(-50.0))[2])


def _rule_in_t(K: int, needed: int, near: Trial, digits: float) -> tuple[Array, Array]:
    """Gauss-Legendre nodes over the negative t that matter, as many as the width of the law of t asks for."""
    tail, shrink = math.exp(-digits), 1 + near.c * near.one_minus_q0
    # Without the weights, t is an order statistic of K standard normals. They only draw it towards 0.
    lowest = min(special.ndtri(special.betaincinv(K - needed + 1, needed, tail)), -1 / K)
    spread = math.sqrt(near.one_minus_q0 / shrink)
    drawn = math.hypot(math.sqrt(near.q0) * lowest / shrink, math.sqrt(2 * digits) * spread)
    reach = min(-lowest, drawn + math.sqrt(near.q0) * -lowest / shrink / 2)
    undecided = 1 + 2 * min(needed - 1, K - needed) * math.sqrt(near.one_minus_q0)
    width = spread / math.sqrt(undecided)
    nodes, weights = gauss_legendre(math.ceil(digits / 3 + reach / width * math.sqrt(digits) / 4))
    return -reach * nodes, reach * weights
