"""Effective samples a second: the billiard chain of `replicalc.simulate` against plain Metropolis.

Run ``python benchmarks/chains.py``; it takes about five minutes. Every chain gets the same instances, at K = 3,
N = 120 and alpha = 2, and the same processor time. The observable is the overlap with the teacher. Metropolis
runs both as one chain in a loop and vectorised over the instances, each at the best of several step sizes.
"""

import time

import numpy as np

from replicalc.simulate.chains import batch_size, students
from replicalc.simulate.machine import Machine, normalised

MACHINE = Machine(outputs=(False, False, True, True), weights_per_unit=40, P=240, inputs="gaussian")
SECONDS = 20.0
SWEEPS_BETWEEN_RECORDS = 50
STEP_SIZES = {False: (0.022, 0.033, 0.05), True: (0.015, 0.022, 0.033)}


def metropolis(patterns, teacher, rng, *, confined, step):
    """One instance: kick a unit's weights, and keep the kick if the examples are still right."""
    weights = teacher.copy()
    votes = np.sign(np.einsum("kpi,ki->kp", patterns, weights))
    total = votes.sum(axis=0)
    targets, scale = total > 0, step / np.sqrt(weights.shape[1])
    while True:
        for kicks in scale * rng.standard_normal((SWEEPS_BETWEEN_RECORDS, *weights.shape)):
            for unit, kick in enumerate(kicks):
                trial = weights[unit] + kick
                new_votes = np.sign(patterns[unit] @ trial)
                if confined:
                    accepted = (new_votes == votes[unit]).all()
                else:
                    new_total = total + new_votes - votes[unit]
                    if accepted := ((new_total > 0) == targets).all():
                        votes[unit], total = new_votes, new_total
                if accepted:
                    weights[unit] = trial / np.sqrt(trial @ trial)
        yield weights[None]


def vectorised_metropolis(patterns, teachers, rng, *, confined, step):
    """The same chain, for all instances at once."""
    weights = teachers.copy()
    votes = (patterns @ weights[..., None])[..., 0] > 0
    positive = votes.sum(axis=1, dtype=np.int8)
    targets, scale = positive > 1, step / np.sqrt(weights.shape[2])
    while True:
        for kicks in scale * rng.standard_normal((SWEEPS_BETWEEN_RECORDS, MACHINE.K, *weights[:, 0].shape)):
            for unit, kick in enumerate(kicks):
                trial = normalised(weights[:, unit] + kick)
                new_votes = (patterns[:, unit] @ trial[..., None])[..., 0] > 0
                new_positive = positive + new_votes - votes[:, unit]
                kept = (new_votes == votes[:, unit] if confined else (new_positive > 1) == targets).all(
                    axis=1
                )
                weights[kept, unit], votes[kept, unit], positive[kept] = (
                    trial[kept],
                    new_votes[kept],
                    new_positive[kept],
                )
        yield weights


def record(chain, teachers, seconds):
    """The overlap with the teacher, indexed by time and instance, for this much processor time."""
    overlaps, end = [], time.process_time() + seconds
    while time.process_time() < end:
        overlaps.append((next(chain) * teachers).sum(axis=2).mean(axis=1))
    return np.array(overlaps)


def correlation_time(overlaps):
    """The integrated autocorrelation time in records, pooled over instances, with Sokal's window."""
    centred = overlaps - overlaps.mean(axis=0)
    power = np.abs(np.fft.rfft(centred, 2 * len(centred), axis=0)) ** 2
    covariance = np.fft.irfft(power.sum(axis=1))[: len(centred)]
    times = 2 * np.cumsum(covariance / covariance[0]) - 1
    return max(1.0, times[np.argmax(np.arange(len(times)) >= 5 * times)])


def samples_a_second(overlaps, seconds):
    """A chain that is short for its correlation time seems faster than it is, which favours the slow ones."""
    return overlaps.size / correlation_time(overlaps) / seconds


def main():
    rng = np.random.default_rng(0)
    patterns = np.stack([MACHINE.draw_inputs(rng, MACHINE.P) for _ in range(batch_size(MACHINE))])
    teachers = normalised(rng.standard_normal((len(patterns), MACHINE.K, MACHINE.weights_per_unit)))

    def speed(chain, starts=teachers, seconds=SECONDS):
        return samples_a_second(record(chain, starts, seconds), seconds)

    print(f"{'chain':8}{'billiard':>10}{'Metropolis':>12}{'ratio':>7}{'vectorised':>12}{'ratio':>7}")
    for name, confined in (("q", False), ("q_star", True)):
        ours = speed(students(MACHINE, patterns, teachers, rng, confined=confined))
        vectorised, step = max(
            (speed(vectorised_metropolis(patterns, teachers, rng, confined=confined, step=step)), step)
            for step in STEP_SIZES[confined]
        )
        share = SECONDS / len(patterns)
        records = [
            record(metropolis(examples, teacher, rng, confined=confined, step=step), teacher, 3 * share)
            for examples, teacher in zip(patterns, teachers, strict=True)
        ]
        records_a_second = sum(map(len, records)) / (3 * SECONDS)
        shortest = min(map(len, records))
        plain = records_a_second / correlation_time(np.hstack([overlaps[:shortest] for overlaps in records]))
        print(
            f"{name:8}{ours:10.1f}{plain:12.2f}{ours / plain:7.1f}{vectorised:12.2f}{ours / vectorised:7.1f}"
        )


if __name__ == "__main__":
    main()
