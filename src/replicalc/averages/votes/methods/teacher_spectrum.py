"""The student's averages when the outputs follow a teacher with logits of its own: the spectrum at any r."""

import math

import numpy as np
from scipy.special import expit

from replicalc.averages.votes.interface import Array, TraceAverages
from replicalc.averages.votes.logits import log_add, log_chance, lumped
from replicalc.averages.votes.methods.tensor_grid import log_tables
from replicalc.averages.votes.outputs import output_rows
from replicalc.averages.votes.rules.interpolation import compress
from replicalc.averages.work import spend
from replicalc.errors import InvalidInput, NotConverged
from replicalc.model.decoders import Decoder

MAX_SPECTRUM_UNITS = 5
_MOST_MULTISETS = 4_000_000


def spectrum_averages(
    decoder: Decoder, weights: Array, teacher_logit: Array, logit: Array
) -> tuple[TraceAverages, Array]:
    """The averages with each output weighted by the teacher's chance of it, exactly on the given grid.

    Returns
    -------
    averages
        E ln P and two moments of the student's shift d.
    cross
        K E[d_T d] at each node, where d_T is the teacher's shift.
    """
    K, nodes = decoder.K, len(weights)
    if K > MAX_SPECTRUM_UNITS:
        raise InvalidInput(
            f"K={K} is too large for a teacher at general r. Use K from 1 to {MAX_SPECTRUM_UNITS}."
        )
    others = lumped(weights, logit, teacher_logit)
    if math.comb(len(others[0].logit) + K - 2, K - 1) > _MOST_MULTISETS:
        raise NotConverged(f"A grid of {nodes} nodes is too fine for K={K}. Ask for a larger tol.")
    table = output_rows(decoder)
    student, teacher = (log_tables(law, table, K - 1) for law in others)
    log_up, log_down = log_chance(logit)[:, None], log_chance(-logit)[:, None]
    teacher_up, teacher_down = expit(teacher_logit), expit(-teacher_logit)
    decisive = K * float(np.abs(logit).max()) + 50
    mean_log, sums = 0.0, np.zeros((3, nodes))
    for (shares, logs), (_, teacher_logs) in zip(student, teacher, strict=True):
        spend(200 * logs.size + 800 * nodes**2)
        shares = shares * 2 / len(table)
        field = np.clip(logs[:, 1] - logs[:, 0], -decisive, decisive).ravel()
        # Given the teacher's first vote, the weight of an output no longer depends on unit 1.
        for vote, sign, chance in ((0, -1, teacher_down), (1, 1, teacher_up)):
            given = shares * np.exp(teacher_logs[:, vote])
            mean_log += float((given * logs[:, vote]).sum() * (weights @ chance))
            theta, masses = compress(field, given.ravel(), 2 * nodes)
            # ln(P / P given the vote)
            log_ratio = log_add(log_up + theta * (1 - vote), log_down - theta * vote)
            mean_log += float((weights * chance) @ log_ratio @ masses)
            shift = _shift(logit[:, None], theta)
            first = shift @ masses
            sums += [chance * first, chance * (shift**2 @ masses), sign * teacher_up * teacher_down * first]
    sums = K * (sums + np.array([[-1], [1], [1]]) * sums[:, ::-1]) / 2
    return TraceAverages(mean_log, sums[:2]), sums[2]


def _shift(logit: Array, field: Array) -> Array:
    """expit(logit + field) - expit(logit), as a product that does not cancel."""
    sign = np.where(field < 0, -1.0, 1.0)
    return -sign * np.expm1(-np.abs(field)) * expit(sign * (logit + field)) * expit(-sign * logit)
