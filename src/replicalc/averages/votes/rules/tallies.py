"""The likely ways to deal units out to the nodes of a short rule, and the votes that each way gives.

A multinomial law is a product of Poisson laws with a fixed total, so the nodes can be filled one at a time, and
a way can be dropped as soon as it is unlikely. Where a node holds many units the summand is smooth in their
number, and every few numbers are enough: the trapezoid rule, whose error falls exponentially.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.special import gammaln

from replicalc.averages.votes.interface import Array
from replicalc.averages.votes.logits import TINY, log_chance
from replicalc.averages.work import check_table_size, spend

Indices = NDArray[np.intp]

_BLOCK = 2**14  # pairs
# Memory, in the entries that `check_table_size` counts. A way has its stages and votes, and a pair only its weight.
_ENTRIES_A_WAY, _PAIRS_AN_ENTRY = 5, 3


@dataclass(frozen=True)
class Tallies:
    """Ways to fill some nodes: how many ``units`` each holds, and its Poisson weight.

    ``stages`` has, for each node, the ways that were extended and the number of units that each got.
    """

    units: Indices
    log_weight: Array
    stages: list[tuple[Indices, Indices]]

    def votes(self, logit: Array) -> Array:
        """The chance of each number of + votes (column), for each way."""
        votes, units = np.ones((1, 1)), np.zeros(1, np.intp)
        for node, (parent, counts) in enumerate(self.stages):
            units = units[parent] + counts
            distinct, choice = np.unique(counts, return_inverse=True)
            added = _binomials(distinct, logit[node])
            votes = _convolved(votes, parent, added, choice, units.max() + 1) if node else added[choice]
        return votes


def strides(means: Array, depth: float) -> tuple[int, ...]:
    """The longest steps through Poisson counts that leave an error of exp(-depth) in their total weight."""
    cosine = 1 - depth / np.maximum(means, TINY)
    steps = np.where(cosine < -1, 1, 2 * np.pi / np.arccos(np.clip(cosine, -1, 1 - 1e-12)))
    return tuple(int(step) for step in steps)


def log_poisson(counts: Indices, mean: Array | float) -> Array:
    """The log of the Poisson law."""
    return counts * np.log(np.maximum(mean, TINY)) - mean - gammaln(counts + 1)


def log_peaks(means: Array, steps: Indices) -> Array:
    """The largest log weight that each node can contribute."""
    return log_poisson(means.astype(np.intp), means) + np.log(steps)


def faded(log_weight: Array, log_floor: float) -> Array:
    """The weights, brought to 0 at the floor so that a sum stays smooth as its terms cross it."""
    return np.exp(log_weight) * np.expm1(np.minimum(2 * (log_floor - log_weight), 0.0)) ** 2


def _binomials(counts: Indices, logit: float) -> Array:
    """The law of the + votes among each number of like units."""
    plus = np.arange(counts[-1] + 1)
    minus = counts[:, None] - plus
    up, down = log_chance(np.array([logit, -logit]))
    log_factorial = gammaln(plus + 1)
    logs = log_factorial[counts, None] - log_factorial - log_factorial[np.abs(minus)] + plus * up
    return np.exp(np.where(minus >= 0, logs + minus * down, -np.inf))


def _convolved(first: Array, rows: Indices, second: Array, choice: Indices, length: int) -> Array:
    """The first ``length`` terms of the convolutions of ``first[rows]`` with ``second[choice]``, row by row.

    Each row of ``second`` acts as one banded matrix. Sums of positive terms keep the tails.
    """
    width = first.shape[1]
    spend(length * (len(rows) * (width / 16 + 3) + len(second) * width))
    padded = np.zeros((len(second), width - 1 + length))
    padded[:, width - 1 : width - 1 + second.shape[1]] = second[:, :length]
    convolved = np.empty((len(rows), length))
    for index, band in enumerate(sliding_window_view(padded, length, axis=1)[:, ::-1]):
        chosen = np.flatnonzero(choice == index)
        convolved[chosen] = first.take(rows[chosen], axis=0) @ band.copy()
    return convolved


def deal(means: Array, steps: Indices, most: int, log_floor: float) -> Tallies:
    """Every way to put up to ``most`` units on nodes with these mean counts, down to a Poisson weight."""
    units, log_weight, stages = np.zeros(1, np.intp), np.zeros(1), []
    peaks = log_peaks(means, steps)
    for node, (mean, step) in enumerate(zip(means, steps, strict=True)):
        counts = np.arange(0, min(most, int(mean + 12 * mean**0.5 + 40)) + 1, step)
        added = log_poisson(counts, mean) + np.log(step)
        needed = log_floor - peaks[node + 1 :].sum() - added
        possible = np.flatnonzero(needed < log_weight.max(initial=-np.inf))
        room = min(most, np.iinfo(np.intp).max) - counts[possible]
        likely = (log_weight[:, None] > needed[possible]) & (units[:, None] <= room)
        check_table_size(_ENTRIES_A_WAY * int(np.count_nonzero(likely)))
        parent, choice = np.nonzero(likely)
        choice = possible[choice]
        units, log_weight = units[parent] + counts[choice], log_weight[parent] + added[choice]
        stages.append((parent, counts[choice]))
    return Tallies(units, log_weight, stages)


def partners(low: Tallies, high: Tallies, units: int, log_floor: float) -> tuple[Indices, Indices, Indices]:
    """The ways in ``high`` that complete each way in ``low`` to ``units`` units, with a weight above the floor.

    Sorted by size and then by falling weight they form one run: returns that order, and each run's start and
    length.
    """
    span = 4 * float(1 + abs(log_floor) + np.abs(low.log_weight).max() + np.abs(high.log_weight).max())
    keys = high.units * span - high.log_weight
    order = np.argsort(keys)
    wanted = (units - low.units) * span
    starts = np.searchsorted(keys[order], wanted - span / 2)
    return order, starts, np.searchsorted(keys[order], wanted + low.log_weight - log_floor) - starts


class Pairing(NamedTuple):
    """A block of pairs: ways that put up to ``units`` units on the first nodes, by ways for the last ones.

    ``likely`` marks the `partners` among them, row by row, and ``weights`` has an entry for each of those.
    """

    units: int
    first: Indices
    last: Indices
    likely: NDArray[np.bool_]
    weights: Array


def pairings(low: Tallies, high: Tallies, units: int, log_floor: float) -> Iterator[Pairing]:
    """Every way with its `partners`, in blocks that hold few other pairs."""
    order, starts, lengths = partners(low, high, units, log_floor)
    check_table_size(int(lengths.sum()) // _PAIRS_AN_ENTRY)
    ends = starts + lengths
    ways = np.lexsort((-lengths, low.units))
    ways = ways[lengths[ways] > 0]
    while len(ways):
        ahead = ways[: _BLOCK // lengths[ways[0]] + 1]
        # The more units a way has, the earlier its partners come.
        begin, end = starts[ahead], np.maximum.accumulate(ends[ahead])
        count = max(1, int(np.count_nonzero((end - begin) * np.arange(1, len(ahead) + 1) <= _BLOCK)))
        first, ways = ways[:count], ways[count:]
        places = np.arange(begin[count - 1], end[count - 1])
        last = order[places[0] : places[-1] + 1]
        likely = ((places >= starts[first, None]) & (places < ends[first, None])).ravel()
        log_weight = (low.log_weight[first, None] + high.log_weight[last]).ravel()[likely]
        yield Pairing(int(low.units[first[-1]]), first, last, likely, faded(log_weight, log_floor))


def output_chances(votes: Array, table: Array, width: int) -> Array:
    """The chance of each output (first axis) for each row of ``votes``, with 0 ... width - 1 more + votes."""
    padded = np.zeros((len(table), votes.shape[1] + width - 1))
    padded[:, : table.shape[1]] = table[:, : padded.shape[1]]
    return votes @ sliding_window_view(padded, width, axis=1).copy()
