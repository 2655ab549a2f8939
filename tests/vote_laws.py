"""Laws of one unit, and the averages over K of them straight from their definitions."""

import itertools
import math

import numpy as np
from scipy.special import expit, log_expit, log_ndtr, logsumexp, xlog1py, xlogy

from replicalc.averages.votes.interface import UnitLaw
from replicalc.averages.votes.scenarios import RandomLabels, TeacherLabels

SCENARIOS = [RandomLabels(), TeacherLabels(), TeacherLabels(0.1)]


def unit_law(one_minus_q, step=0.1, reach=8.5):
    """The law at r = 1, and the square of the logit's slope, which weights the equation for q."""
    q = 1 - one_minus_q
    width = min(1.0, math.sqrt(one_minus_q / max(q, 1e-300)))
    half = int(math.asinh(reach / width) / step) + 1
    t = step * np.arange(-half, half + 1)
    x = width * np.sinh(t)
    weights = np.cosh(t) * np.exp(-x * x / 2)
    z = x * math.sqrt(q / one_minus_q)
    return UnitLaw(weights / weights.sum(), log_ndtr(z) - log_ndtr(-z)), 2.5 + z * z


def headline(trace, law, factor):
    """E ln P and the weighted second moment of the shift: what a solver reads."""
    averages = trace.averages(law)
    return np.array([averages.log_chance, (law.weights * factor) @ averages.shift[1]])


def one_unit(law, factor, noise=0.0):
    """The `headline` of a perceptron with a teacher. Decided nodes, which add nothing, are left out."""
    undecided = np.abs(law.logit) < 45
    rare = expit(-np.abs(law.logit[undecided]))
    seen, weights = noise + (1 - 2 * noise) * rare, law.weights[undecided]
    entropy, own = (-xlogy(each, each) - xlog1py(1 - each, -each) for each in (seen, noise))
    square = ((1 - 2 * noise) * rare * (1 - rare)) ** 2 / (seen * (1 - seen))
    return np.array([weights @ (own - entropy), (weights * factor[undecided]) @ square])


def _posteriors(decoder, logit):
    """For each output: ln P, d and c on the whole tensor grid, by listing all 2^K votes."""
    K, outputs = decoder.K, decoder.outputs()
    logits = np.array(np.meshgrid(*[logit] * K, indexing="ij"))
    for output in (True, False):
        votes = np.array([v for v in itertools.product((0, 1), repeat=K) if outputs[sum(v)] == output])
        logs = np.array([sum(log_expit((2 * v[i] - 1) * logits[i]) for i in range(K)) for v in votes])
        log_chance = logsumexp(logs, axis=0)
        posterior = np.exp(logs - log_chance)
        first, second = (np.tensordot(votes[:, i], posterior, 1) for i in (0, -1))
        both = np.tensordot(votes[:, 0] * votes[:, -1], posterior, 1)
        yield log_chance, first - expit(logits[0]), both - first * second


def brute_force(decoder, scenario, law, factor, teacher_logit=None):
    """Every average of the interface, by name."""
    K = decoder.K

    def by_node(values):
        for _ in range(K - 1):
            values = values @ law.weights
        return values

    found = dict.fromkeys(["log_chance", "shift", "pair", "gibbs", "cross"], 0.0)
    teachers = _posteriors(decoder, law.logit if teacher_logit is None else teacher_logit)
    for (log_chance, d, c), (log_teacher, d_teacher, _) in zip(
        _posteriors(decoder, law.logit), teachers, strict=True
    ):
        found["gibbs"] -= law.weights @ by_node(np.exp(log_chance) * np.expm1(log_chance))
        weight = 0.5 if scenario == RandomLabels() else np.exp(log_teacher)
        if noise := getattr(scenario, "noise", 0.0):
            weight = noise + (1 - 2 * noise) * weight
            log_chance, d = np.log(weight), d * (1 - noise / weight)
            found["log_chance"] -= (noise * math.log(noise) + (1 - noise) * math.log1p(-noise)) / 2
        found["log_chance"] += law.weights @ by_node(weight * log_chance)
        rows = np.array([K * by_node(weight * d**k) for k in (1, 2, 3, 4)])
        found["shift"] += (rows + np.array([[-1], [1], [-1], [1]]) * rows[:, ::-1]) / 2
        found["pair"] += K * (K - 1) * (law.weights * factor) @ by_node(weight * c**2 * factor)
        cross = K * by_node(weight * d * d_teacher)
        found["cross"] += (cross + cross[::-1]) / 2
    return found
