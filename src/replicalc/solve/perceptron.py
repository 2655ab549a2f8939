"""One perceptron learning a rule from clean labels. At the load alpha K it gives any machine's q*."""

from dataclasses import dataclass

from replicalc.model.constraints.energy import with_teacher
from replicalc.model.machine import PERCEPTRON, Machine
from replicalc.model.weights import SPHERICAL, Weights
from replicalc.solve.one_field import saddle


@dataclass(frozen=True)
class Perceptron:
    """The saddle point. ``error`` bounds the relative error of q, of 1 - q, and of S_G from size 1 up."""

    q: float
    one_minus_q: float
    bayes_entropy: float
    error: float


def learning_perceptron(alpha: float, weights: Weights = SPHERICAL) -> Perceptron:
    """The overlap and S_G of a perceptron that has seen ``alpha`` examples a weight."""
    fields = saddle.learning(Machine(weights, PERCEPTRON, with_teacher(0.0)), alpha, 1e-12)
    q, eps, entropy = fields["q"], fields["one_minus_q"], fields["bayes_entropy"]
    scales = {"q": q, "one_minus_q": eps, "bayes_entropy": max(entropy, 1.0)}
    return Perceptron(
        q, eps, entropy, max(fields["uncertainty"][name] / size for name, size in scales.items() if size)
    )
