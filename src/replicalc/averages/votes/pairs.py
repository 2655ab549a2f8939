"""The covariance c of the votes of units 1 and 2 given the output, averaged in square over those two.

Let a_j be the chance of the output when j of the two vote +1. With their chances p = 1 - q,

    P = q1 q2 a_0 + (p1 q2 + q1 p2) a_1 + p1 p2 a_2        c = p1 q1 p2 q2 (a_0 a_2 - a_1^2) / P^2
"""

import numpy as np

from replicalc.averages.votes.cavity import BATCH
from replicalc.averages.votes.interface import Array, UnitLaw
from replicalc.averages.votes.logits import log_add, log_chance, log_variance
from replicalc.averages.work import check_table_size, spend

_NO_UNDERFLOW = -300.0  # a log chance that survives being squared


def pair_sum(pair: UnitLaw, weights: Array, log_table: Array) -> float:
    """The sum of c^2 over configurations with these weights and ln a_j, averaged with the rule ``pair``."""
    check_table_size(len(pair.logit) ** 2 // 2)
    first, second = np.triu_indices(len(pair.logit))
    pair_weights = pair.weights[first] * pair.weights[second] * np.where(first == second, 1, 2)
    up, down = log_chance(pair.logit), log_chance(-pair.logit)
    one_way, other_way = up[first] + down[second], down[first] + up[second]
    prior = np.array([down[first] + down[second], log_add(one_way, other_way), up[first] + up[second]])
    log_table = log_table - log_table.max(axis=0)
    plain = prior.min(axis=0) > _NO_UNDERFLOW
    spend(len(weights) * (5 * plain.sum() + 40 * (~plain).sum()) + 50 * plain.size)
    evenness = np.exp(log_variance(one_way - other_way)[~plain]) / 4
    squares = _plain(np.exp(log_table), prior[:, plain], pair_weights[plain])
    return float(weights @ (squares + _in_logs(log_table, prior[:, ~plain], evenness, pair_weights[~plain])))


def _batches(count: int, pairs: int) -> list[slice]:
    step = max(1, BATCH // max(pairs, 1))
    return [slice(start, start + step) for start in range(0, count if pairs else 0, step)]


def _plain(table: Array, log_prior: Array, pair_weights: Array) -> Array:
    """The mean of c^2 for each configuration, over pairs of logits for which P cannot underflow."""
    # Each factor of c is split between the two P's, so that no ratio exceeds 1.
    prior = np.exp(log_prior - (log_prior[0] + log_prior[2]) / 2)
    root = np.sqrt(np.abs(table[0] * table[2] - table[1] ** 2))
    squares = np.zeros(len(root))
    for batch in _batches(len(root), len(pair_weights)):
        ratio = root[batch, None] / (table[:, batch].T @ prior)
        ratio *= ratio
        squares[batch] = (ratio * ratio) @ pair_weights
    return squares


def _in_logs(log_table: Array, log_prior: Array, evenness: Array, pair_weights: Array) -> Array:
    """The same for any logits, from the chances of 0, 1 and 2 + votes given the output."""
    squares = np.zeros(log_table.shape[1])
    for batch in _batches(len(squares), 4 * len(pair_weights)):
        posterior = log_table[:, batch, None] + log_prior[:, None, :]
        neither, one, both = np.exp(np.maximum(posterior - posterior.max(axis=0), -150.0))
        squares[batch] = (
            (neither * both - evenness * one * one) / (neither + one + both) ** 2
        ) ** 2 @ pair_weights
    return squares
