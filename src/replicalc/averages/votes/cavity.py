"""Averages over unit 1, on its whole grid, given the other units.

The others reach unit 1 through two numbers: the chances P+ and P- of the output when it votes +1 or -1.
With its mean vote m, the cavity field theta = ln(P+ / P-) and t = tanh(theta / 2),

    P = (P+ + P-) (1 + m t) / 2        d = (1 - m^2) t / (2 (1 + m t))

so only the law of theta is needed, and a few hundred nodes hold it. The averages are linear in the weights of
the others' configurations, which may be negative, and may come in batches.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from replicalc.averages.votes.interface import Array, TraceAverages, UnitLaw
from replicalc.averages.votes.logits import entropy, log_add, log_variance
from replicalc.averages.votes.rules.interpolation import compress
from replicalc.averages.work import spend
from replicalc_generated import _votes

Cavities = Iterator[tuple[Array, Array, Array]]

BATCH = 2**16  # elements in a temporary array: small enough for the processor's cache

# The resolution follows the grid's up to a limit. Only three units in storage resolve ridges at large fields.
_FINE, _FINEST = 150, 600
_LOG_SMALL = -690.0
DECISIVE_FIELD = 80.0  # with a teacher, larger fields act as this one does, to rounding


def _half(law: UnitLaw) -> tuple[Array, Array]:
    """The sizes of the logits in the second half of the grid, each with the weight of both its signs."""
    start = len(law.logit) // 2
    weights = 2 * law.weights[start:]
    weights[0] /= 1 + len(law.logit) % 2
    return np.abs(law.logit[start:]), weights


def _mirrored(half: Array, law: UnitLaw) -> Array:
    """Even moments of the shift, and odd ones for positive logits, spread over the whole grid."""
    whole = np.concatenate([half[:, ::-1], half[:, len(law.logit) % 2 :]], axis=1)
    whole[::2] *= np.sign(law.logit)
    return whole


def _merged(parts: list[tuple[Array, Array]], resolution: int) -> tuple[Array, Array]:
    """One law of the field's size, from those of the batches."""
    if len(parts) == 1:
        return parts[0]
    field, weights = (np.concatenate(each) for each in zip(*parts, strict=True))
    return compress(np.abs(field), weights, resolution)


def _norms(size: Array, field: Array) -> Iterator[tuple[NDArray[np.intp], Array, Array]]:
    """For batches of the logit's sizes: their indices, and by field ln(1 - m^2 t^2) and (1 - m^2) / (1 - m^2 t^2).

    The difference is taken as (1 - m^2) + m^2 (1 - t^2). Logarithms cost more, and serve where that would underflow.
    """
    log_v, square, log_spread = log_variance(size), np.tanh(size / 2) ** 2, log_variance(field)
    plain, step = log_v > _LOG_SMALL + 40, max(1, BATCH // (2 * max(len(field), 1)))
    spread = np.exp(np.maximum(log_spread, _LOG_SMALL))
    for rows in batched(np.flatnonzero(plain), step):
        v = np.exp(log_v[rows, None])
        norm = v + square[rows, None] * spread
        yield rows, np.log(norm), v / norm
    for rows in batched(np.flatnonzero(~plain), step):
        log_norm = log_add(log_v[rows, None], log_spread)  # m is 1 here
        yield rows, log_norm, np.exp(np.maximum(log_v[rows, None] - log_norm, _LOG_SMALL))


def batched(indices: NDArray[np.intp], step: int) -> Iterator[NDArray[np.intp]]:
    """The indices in runs of ``step``."""
    return (indices[start : start + step] for start in range(0, len(indices), step))


def storage_averages(K: int, law: UnitLaw, log_cavities: Cavities, moments: int) -> TraceAverages:
    """The averages in storage, from batches of weights, ln P+ and ln P-, with the rows of `output_rows`."""
    resolution, without_unit, parts = min(len(law.logit), _FINEST if K == 3 else _FINE), -math.log(2), []
    for weights, log_plus, log_minus in log_cavities:
        spend(1e5 + 60 * log_plus.size)
        without_unit += log_add(log_plus, log_minus).mean(axis=0) @ weights
        for field in np.abs(log_plus - log_minus):
            parts.append(compress(field, weights / len(log_plus), resolution))
    field, weights = _merged(parts, resolution)
    size, unit_weights = _half(law)
    spend(25 * len(size) * len(field))
    m, t = np.tanh(size / 2), np.tanh(field / 2)
    # For the two signs of the field, d = ratio t (+-1 - m t) / 2. Terms odd in the sign cancel.
    terms = [(k, j) for k in range(1, moments + 1) for j in range(k % 2, k + 1, 2)]
    columns = {power: weights * t**power for power in {k + j for k, j in terms}}
    shift, mean_log = np.zeros((moments, len(m))), np.empty(len(m))
    for rows, log_norm, ratio in _norms(size, field):
        mean_log[rows], powers = log_norm @ weights, [ratio]
        while len(powers) < moments:
            powers.append(powers[-1] * ratio)
        for k, j in terms:
            shift[k - 1, rows] += math.comb(k, j) / 2**k * (-m[rows]) ** j * (powers[k - 1] @ columns[k + j])
    return TraceAverages(float(without_unit + unit_weights @ mean_log / 2), K * _mirrored(shift, law))


def teacher_averages(
    K: int, law: UnitLaw, sources: Sequence[tuple[Cavities, float]], moments: int
) -> TraceAverages:
    """The averages with a teacher, from batches of weights, P+ and P-, with the rows of `with_complements`.

    Each source of batches comes with the label noise, above 0, that is still to be applied to them.

    The output's entropy is split into its entropy given unit 1's vote and its information about that vote.
    Neither is negative, so a small sum keeps its relative accuracy.
    """
    resolution, given_vote, parts = min(len(law.logit), _FINE), 0.0, []
    for cavities, noise in sources:
        for weights, plus, minus in cavities:
            spend(1e5 + 60 * plus.size)
            outputs = len(plus) // 2
            for rows in (plus, minus):
                doubt = _votes.doubt_term(rows[:outputs], rows[outputs:], noise)
                given_vote -= float((doubt @ weights).sum()) / outputs
            plus, minus = (_votes.seen_chance(rows[:outputs], noise) for rows in (plus, minus))
            field = np.minimum(np.abs(np.log(plus / minus)), DECISIVE_FIELD)
            parts.append(compress(field.ravel(), (weights * (plus + minus) / outputs).ravel(), resolution))
    field, weights = _merged(parts, resolution)
    size, unit_weights = _half(law)
    t, against_field, against_unit = np.tanh(np.abs(field) / 2), expit(-np.abs(field)), expit(-size)
    against_both = against_field + against_unit[:, None] * t  # (1 - m t) / 2
    information = unit_weights @ (entropy(against_both) - entropy(against_field)) @ weights
    shift = np.zeros((2, len(size)))
    shift[1] = (1 / (against_both * (1 - against_both))) @ (weights * t * t)
    shift[1] *= (against_unit * (1 - against_unit)) ** 2
    return TraceAverages(-float(given_vote + information), float(K) * _mirrored(shift, law)[:moments])
