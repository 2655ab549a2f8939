"""Sums over every combination of the grid's nodes: exact for any logits, and affordable for a few units."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from replicalc.averages.votes import cavity
from replicalc.averages.votes.generalization import bayes_error, chance_rule, gibbs_error
from replicalc.averages.votes.interface import Array, TraceAverages, UnitLaw
from replicalc.averages.votes.logits import log_add, log_chance
from replicalc.averages.votes.outputs import output_rows
from replicalc.averages.votes.pairs import pair_sum
from replicalc.averages.votes.rules.tallies import Indices
from replicalc.averages.votes.scenarios import Scenario
from replicalc.averages.work import check_table_size, spend
from replicalc.model.decoders import Decoder

_IMPOSSIBLE = -1e200  # the logarithm of a chance of 0; finite, so that differences are defined


@functools.lru_cache(maxsize=3)
def _growth(nodes: int, units: int) -> tuple[tuple[Indices, Indices, Array], ...]:
    """How the multisets of nodes grow, one unit at a time.

    Each step holds every new multiset's parent, its added node, and the factor by which it has more orderings.
    """
    check_table_size(math.comb(nodes + units - 1, units))
    steps = []
    last, repeats = np.zeros(1, np.intp), np.zeros(1, np.intp)
    for size in range(1, units + 1):
        parent, node = np.nonzero(np.arange(nodes) >= last[:, None])
        repeats = np.where(node == last[parent], repeats[parent] + 1, 1)
        steps.append((parent, node, size / repeats))
        last = node
    return tuple(steps)


def log_tables(law: UnitLaw, table: Array, units: int) -> Iterator[tuple[Array, Array]]:
    """Batches of weights, and of ln P by output, positive votes of the remaining units, and configuration.

    The configurations are those of ``units`` units; ``table`` has a row for each output.
    """
    up, down = log_chance(law.logit), log_chance(-law.logit)
    weights, logs = np.ones(1), np.where(table > 0, 0.0, _IMPOSSIBLE)[:, :, None]

    def grown(parent: Indices, node: Indices, orderings: Array) -> tuple[Array, Array]:
        before = logs.take(parent, axis=2)
        spend(25 * before.size)
        after = log_add(before[:, 1:] + up[node], before[:, :-1] + down[node])
        return weights[parent] * law.weights[node] * orderings, after

    if units == 0:
        yield weights, logs
        return
    *early, final = _growth(len(law.logit), units)
    for step in early:
        weights, logs = grown(*step)
    for start in range(0, len(final[0]), cavity.BATCH):
        batch = slice(start, start + cavity.BATCH)
        yield grown(final[0][batch], final[1][batch], final[2][batch])


@dataclass(frozen=True)
class TensorGrid:
    """The tensor grid of K >= 3 units, for any decoder but AND, whose cavity field is infinite."""

    decoder: Decoder
    scenario: Scenario
    method = "grid"

    def _log_cavities(self, law: UnitLaw) -> cavity.Cavities:
        rows = self.scenario.rows(output_rows(self.decoder))
        for weights, logs in log_tables(law, rows, self.decoder.K - 1):
            yield weights, logs[:, 1], logs[:, 0]

    def averages(self, law: UnitLaw, moments: int = 2) -> TraceAverages:
        others = self._log_cavities(self.scenario.resolved(law))
        return self.scenario.averages_from_logs(self.decoder.K, law, moments, others)

    def pair_covariance(self, law: UnitLaw, factor: Array) -> float:
        K, rows = self.decoder.K, output_rows(self.decoder)
        pair = UnitLaw(law.weights * factor, law.logit)
        batches = log_tables(law, rows, K - 2)
        total = sum(pair_sum(pair, weights, table) for weights, logs in batches for table in logs)
        return K * (K - 1) * total / len(rows)

    def errors(self, law: UnitLaw) -> tuple[float, float]:
        size = min(len(law.logit) // 3, 30) + 3  # follows the grid, so that refining it shows the error
        logs = self._log_cavities(chance_rule(law, size))
        cavities = [(weights, np.exp(plus), np.exp(minus)) for weights, plus, minus in logs]
        return gibbs_error(law, iter(cavities)), bayes_error(self.decoder, law, iter(cavities), size)
