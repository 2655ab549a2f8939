"""What a careful user writes for an odd committee: the paper's free energies, and finite differences."""

import numpy as np
from scipy import integrate, optimize
from scipy.special import erfcx, log_ndtr, ndtr, ndtri
from scipy.stats import qmc

STEP = 1e-5  # of central differences, in the logarithmic unknowns


def sinh_rule(count, scale):
    t = np.linspace(-1, 1, count) * np.arcsinh(7.5 / scale)
    x = scale * np.sinh(t)
    weights = np.cosh(t) * np.exp(-x * x / 2)
    return x, weights / weights.sum()


class TensorGrid:
    """K = 3 on a product of one-unit rules."""

    K = 3

    def __init__(self, nodes=120):
        self.x, self.weights = sinh_rule(nodes, 1.0)

    def _cavity(self, plus, minus):
        both = np.multiply.outer(plus, plus)
        return both + np.multiply.outer(plus, minus) + np.multiply.outer(minus, plus), both

    def _trace(self, plus, minus):
        if_plus, if_minus = self._cavity(plus, minus)
        return np.multiply.outer(plus, if_plus) + np.multiply.outer(minus, if_minus)

    def mean_log(self, kernel):
        w = self.weights
        return np.log(self._trace(kernel(self.x), kernel(-self.x))) @ w @ w @ w

    def marked_weights(self, kernel):
        """Fields and weights with which to average Tr[f at unit 1] / D."""
        plus, minus, w = kernel(self.x), kernel(-self.x), self.weights
        trace = self._trace(plus, minus)
        if_plus, if_minus = ((each / trace) @ w @ w * w for each in self._cavity(plus, minus))
        return self.x, if_plus + if_minus[::-1]


class Sobol:
    """Any odd K on 2^15 scrambled Sobol points, with the votes summed by recursion."""

    def __init__(self, K):
        self.K, self.x = K, ndtri(qmc.Sobol(K, seed=0).random_base2(15)).T.copy()

    def _tally(self, plus, minus):
        counts = np.zeros((len(plus) + 1, plus.shape[1]))
        counts[0] = 1
        for done, (up, down) in enumerate(zip(plus, minus, strict=True)):
            raised = counts[: done + 1] * up
            counts[: done + 1] *= down
            counts[1 : done + 2] += raised
        return counts

    def mean_log(self, kernel):
        return np.log(self._tally(kernel(self.x), kernel(-self.x))[self.K // 2 + 1 :].sum(axis=0)).mean()

    def marked_weights(self, kernel):
        plus, minus = kernel(self.x), kernel(-self.x)
        others = self._tally(plus[1:], minus[1:])
        if_plus, if_minus = others[self.K // 2 :].sum(axis=0), others[self.K // 2 + 1 :].sum(axis=0)
        trace = (plus[0] * if_plus + minus[0] * if_minus) * plus.shape[1]
        return np.concatenate((self.x[0], -self.x[0])), np.concatenate((if_plus / trace, if_minus / trace))


def slope(function, at):
    return (function(at + STEP) - function(at - STEP)) / (2 * STEP)


def dominant(average, alpha):
    """1 - q, 1 - q* and N_D, from g(1) and (23)."""

    def kernel(eps):
        return lambda x: ndtr(-x * np.sqrt((1 - eps) / eps))

    def volume(log_eps):
        eps = np.exp(log_eps)
        return log_eps / 2 + (1 - eps) / (2 * eps) + alpha * average.mean_log(kernel(eps))

    log_eps = optimize.brentq(lambda z: slope(volume, z), np.log(0.15), np.log(0.6), xtol=1e-9)
    eps = np.exp(log_eps)
    q, (x, weights), u = 1 - eps, average.marked_weights(kernel(eps)), np.linspace(-8, 8, 65)
    layer = ndtr(-u) * log_ndtr(-u) * (u[1] - u[0])

    def size(log_delta):
        delta = np.exp(log_delta)
        gap = eps - delta
        density = np.exp(-((u * np.sqrt(delta) - x[:, None] * np.sqrt(q)) ** 2) / (2 * gap))
        marked = weights @ density @ layer * np.sqrt(delta / (2 * np.pi * gap))
        return log_delta / 2 + (eps * gap + q * delta) / (2 * eps**2) + alpha * average.K * marked

    guess = -2 * np.log(alpha * average.K)
    log_delta = optimize.brentq(lambda z: slope(size, z), guess - 1, guess + 1.2, xtol=1e-9)
    return {
        "one_minus_q": eps,
        "one_minus_q_star": np.exp(log_delta),
        "entropy": volume(log_eps) - size(log_delta),
    }


def count(average, alpha):
    """1 - q, mu and N_R, from G with (15) and (16). E ln A is one-dimensional, and taken apart."""
    nodes, weights = sinh_rule(120, 1.0)

    def G(logs):
        eps, mu = np.exp(logs)
        q, X = 1 - eps, 1 + mu * eps

        def excess(x):
            return np.exp(-x * x * mu * q / (2 * X)) / np.sqrt(X)

        def chance(x):
            z = x * np.sqrt(q / eps)
            gaussian = excess(x)
            return (ndtr(-z) + gaussian * ndtr(z / np.sqrt(X))) / (1 + gaussian)

        energy = average.K * weights @ np.log1p(excess(nodes)) + average.mean_log(chance)
        return np.log(X) / 2 + mu * q / (2 * X) + alpha * energy

    def gradient(logs):
        return [slope(lambda t, axis=axis: G(logs + t * axis), 0) for axis in np.eye(2)]

    start = np.log([0.3, (alpha * average.K) ** 2])
    logs = optimize.root(gradient, start, options={"xtol": 1e-7, "eps": 1e-8}).x
    return {"one_minus_q": np.exp(logs[0]), "mu": np.exp(logs[1]), "entropy": G(logs)}


def perceptron_overlap(alpha):
    """The teacher's q at K = 1, by iterating its saddle-point equation around scipy.integrate.quad."""
    q = 0.5
    while True:

        def integrand(x, q=q):
            u = x * np.sqrt(q)
            return np.exp(-x * x / 2) / erfcx(u / np.sqrt(2))

        integral = integrate.quad(integrand, -np.inf, np.inf, epsabs=1e-13, epsrel=1e-13)[0]
        conjugate = 2 * alpha / np.pi * integral / np.sqrt(2 * np.pi * (1 - q))
        q, previous = conjugate / (1 + conjugate), q
        if abs(q - previous) < 1e-13:
            return q
