"""Before any saddle point the calculation is exact. So its steps have to give the moments of Z at a small N."""

import itertools

import numpy as np
import pytest
import sympy as sp

from replicalc_derivations.replica.general import general
from replicalc_derivations.replica.notation import Labels

N, EXAMPLES = 3, 2
# Polynomials, so that a Gauss-Hermite rule is exact. The weights take the values ±1.
MODEL = {
    "omega": lambda y, z: 1 + y * z / 2 + z**2 / 5,
    "P_out": lambda y, z=0: (1 + y * z / 3) / 2,
    "P_0": lambda w: (1 + w / 4) / 2,
    "P_w": lambda w: 1 + w / 3,
}


def normals(count):
    nodes, weights = np.polynomial.hermite_e.hermegauss(4)
    index = np.array(list(itertools.product(range(4), repeat=count)))
    return nodes[index], (weights / weights.sum())[index].prod(axis=1)


def directly(labels, n):
    """The mean of Z^n over the inputs, the teacher and the labels, with Z summed over all students."""
    inputs, chances = normals(EXAMPLES * N)
    vectors = np.array(list(itertools.product((1, -1), repeat=N)))
    fields = inputs.reshape(-1, EXAMPLES, N) @ vectors.T / np.sqrt(N)
    measure, weight = ("P_0", "P_out") if labels is Labels.BAYES else ("P_w", "omega")
    total = 0
    for y in map(np.array, itertools.product(([1], [-1]), repeat=EXAMPLES)):
        Z = MODEL[weight](y, fields).prod(axis=1) @ MODEL[measure](vectors).prod(axis=1)
        taught = MODEL["P_out"](y, fields).prod(axis=1) @ MODEL["P_0"](vectors).prod(axis=1)
        total += chances @ (Z**n * (2.0**-EXAMPLES if labels is Labels.RANDOM else taught))
    return total


def evaluated(expr, **arrays):
    entries = {
        each: sp.Dummy() for each in expr.atoms(sp.Indexed, sp.Symbol) if not isinstance(each, sp.Symbol)
    }
    rest = expr.xreplace(entries)
    values = [arrays[each.base.name][tuple(map(int, each.indices))] for each in entries]
    plain = [each for each in rest.free_symbols if not each.is_Dummy]
    return sp.lambdify([*entries.values(), *plain], rest, [MODEL, "numpy"])(
        *values, *(arrays[each.name] for each in plain)
    )


def over_overlaps(labels, n):
    """The last step, with its integrals over Q_hat as discrete Fourier transforms, and those over Q as sums."""
    steps = {str(step.lhs): step.rhs for step in general(labels).opening.steps}
    (count,) = (each for each in steps["W_n"].free_symbols if str(each) == "n")

    def written_out(expr):
        return expr.subs(count, n).replace(lambda e: isinstance(e, sp.Sum | sp.Product), lambda e: e.doit())

    (integral,) = steps["S_n"].atoms(sp.Integral)
    one_weight, joint = written_out(integral.function), written_out(steps["S_n"] - sp.log(integral))
    replicas = range(labels is Labels.RANDOM, n + 1)
    pairs = list(itertools.combinations(replicas, 2))

    def matrices(entries, diagonal):
        choices = np.array(list(itertools.product(entries, repeat=len(pairs))))
        found = np.multiply.outer(diagonal * np.eye(n + 1), np.ones(len(choices), dtype=choices.dtype))
        for k, (a, b) in enumerate(pairs):
            found[a, b] = found[b, a] = choices[:, k]
        return found

    conjugates = matrices(1j * np.pi * np.arange(N + 1) / (N + 1), 0)
    spins = np.array(list(itertools.product((1, -1), repeat=len(replicas)))).T[..., None]
    spins = np.vstack([spins[:1]] * replicas[0] + [spins])
    closed = (evaluated(one_weight, w=spins, Q_hat=conjugates) * np.ones(conjugates.shape[-1])).sum(
        axis=0
    ) ** N
    overlaps = matrices(np.linspace(-1, 1, N + 1), 1)
    slopes = {each: joint.diff(each) for each in joint.atoms(sp.Indexed) if each.base.name == "Q"}
    assert sp.expand(joint - sum(each * slope for each, slope in slopes.items())) == 0
    rates = np.array([evaluated(each, Q_hat=conjugates) for each in slopes.values()])

    integrand = written_out(steps["W_n"].function)
    rest, exponential = integrand.as_independent(sp.exp)
    exponent = sp.powsimp(exponential).args[0]
    duals = sorted((each for each in exponent.atoms(sp.Indexed) if each.base.name == "z_hat"), key=str)
    covariance = sp.lambdify(list(slopes), -sp.hessian(exponent, duals))
    nodes, chances = normals(len(replicas))
    last = steps["E(Z**n)"].function
    total = 0
    for Q in np.moveaxis(overlaps, -1, 0):
        entries = np.array([Q[tuple(map(int, each.indices))] for each in slopes])
        if (size := (closed * np.exp(N * entries @ rates)).mean().real) < 1e-9:
            continue
        variances, axes = np.linalg.eigh(covariance(*entries))
        z = axes * np.sqrt(np.abs(variances)) @ nodes.T
        W = sum(evaluated(rest, y=y, z=np.vstack([z[:1]] * replicas[0] + [z])) @ chances for y in (1, -1))
        known = {"N": N, "alpha": sp.Rational(EXAMPLES, N), "S_n": np.log(size) / N, "W_n": W}
        total += float(last.subs({each: known[each.name] for each in last.free_symbols}))
    return total


@pytest.mark.parametrize("n", [1, 2, pytest.param(3, marks=pytest.mark.slow)])
@pytest.mark.parametrize("labels", Labels)
def test_the_sum_over_overlaps_is_the_moment(labels, n):
    assert over_overlaps(labels, n) == pytest.approx(directly(labels, n), rel=1e-7)
