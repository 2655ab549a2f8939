"""Exact ground states of small Sherrington-Kirkpatrick systems, extrapolated in N, beside the replica estimates.

Run ``python benchmarks/ground_states.py``; it takes about two minutes and prints Markdown.
"""

import numpy as np
from scipy.special import gammaln

from replicalc import spin_glass

SAMPLES = {12: 20000, 14: 20000, 16: 16000, 18: 12000, 20: 8000, 22: 5000, 24: 2500}


def states(count):
    return (1 - 2 * (np.arange(2**count)[:, None] >> np.arange(count) & 1)).astype(np.float32)


def mean_energy(N, samples, rng):
    """That of a spin in the ground state, with its standard error. Every configuration is tried."""
    half, pairs = N // 2, N * (N - 1) // 2
    left, right = states(half)[: 2 ** (half - 1)], states(N - half)  # a mirror image has the same energy
    # The energy is proportional to the length of the couplings, whose mean is known. That removes most of the noise.
    length = np.sqrt(2 / N) * np.exp(gammaln((pairs + 1) / 2) - gammaln(pairs / 2))
    energies = []
    for _ in range(samples):
        J = np.triu(rng.standard_normal((N, N)), 1).astype(np.float32)
        own = [
            ((s @ part) * s).sum(axis=1) for s, part in ((left, J[:half, :half]), (right, J[half:, half:]))
        ]
        joint = np.column_stack([left @ J[:half, half:], np.ones(len(left), np.float32)]) @ np.vstack(
            [right.T, own[1]]
        )
        energies.append((joint.min(axis=1) + own[0]).min() * length / np.linalg.norm(J) / N)
    return np.mean(energies), np.std(energies, ddof=1) / np.sqrt(samples)


def extrapolated(measured, power=2 / 3):
    """The limit of a straight line in N^-power, with its standard error."""
    means, errors = np.transpose(list(measured.values()))
    line, covariance = np.polyfit(np.array(list(measured)) ** -power, means, 1, w=1 / errors, cov="unscaled")
    return line[1], np.sqrt(covariance[1, 1])


def main():
    rng = np.random.default_rng(0)
    measured = {N: mean_energy(N, samples, rng) for N, samples in SAMPLES.items()}
    print("| | Energy of a spin |\n|---|---|")
    for N, (mean, error) in measured.items():
        print(f"| N = {N}, {SAMPLES[N]} samples | {mean:.4f} ± {error:.4f} |")
    for power in (0.6, 2 / 3, 0.75):
        print(
            "| Limit of a line in N^-{:.3g} | {:.4f} ± {:.4f} |".format(power, *extrapolated(measured, power))
        )
    for ansatz in ("RS", "1RSB", "2RSB", "full"):
        print(f"| {ansatz} | {spin_glass('q^2/2', ansatz=ansatz).solve(T=0).value:.7f} |")


if __name__ == "__main__":
    main()
