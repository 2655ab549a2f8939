"""Four of scikit-learn's learners on random data, against the replica calculation of each."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.svm import LinearSVC

from replicalc import theory

NOISY = "z + normal(0, 0.5)"
# The model; and the learner for P examples, in scikit-learn's own scale of the penalty.
LEARNERS = {
    "Ridge": (
        {"teacher": "normal", "label": NOISY, "loss": "square", "penalty": "0.02 w^2/2"},
        lambda P: Ridge(alpha=0.02),
    ),
    "Lasso": (
        {"teacher": "bernoulli(0.2)*normal(0, 1)", "label": NOISY, "loss": "square", "penalty": "0.3 |w|"},
        lambda P: Lasso(alpha=0.3 / P),
    ),
    "LogisticRegression": (
        {"teacher": "normal", "loss": "logistic", "penalty": "0.1 w^2/2"},
        lambda P: LogisticRegression(C=1 / 0.1),
    ),
    "LinearSVC": (
        {"teacher": "normal", "loss": "hinge", "penalty": "0.5 w^2/2"},
        lambda P: LinearSVC(C=1 / 0.5, loss="hinge", random_state=0),
    ),
}


def measured(name, alpha, rng, N=200, samples=20):
    """R, q and mse, each in a row with one column for each sample."""
    (model, learner), P, found = LEARNERS[name], round(alpha * N), []
    for _ in range(samples):
        teacher = rng.normal(size=N) * (1 if model["teacher"] == "normal" else rng.random(N) < 0.2)
        X = rng.normal(size=(P, N)) / np.sqrt(N)
        y = X @ teacher + 0.5 * rng.normal(size=P) if "label" in model else np.sign(X @ teacher)
        w = learner(P).set_params(fit_intercept=False, tol=1e-6, max_iter=10**5).fit(X, y).coef_.ravel()
        found.append([w @ teacher / N, w @ w / N, np.mean((w - teacher) ** 2)])
    return np.transpose(found)


def figure():
    rng, curve, loads = np.random.default_rng(0), np.linspace(0.1, 4, 60), [0.25, 0.5, 1, 1.5, 2, 3, 4]
    drawing, panels = plt.subplots(1, 4, figsize=(11, 2.7), layout="constrained")
    for ax, (name, (model, _)) in zip(panels, LEARNERS.items(), strict=True):
        machine, errors = theory(**model), np.array([measured(name, alpha, rng)[2] for alpha in loads])
        ax.plot(curve, [machine.solve(alpha=alpha)["mse"] for alpha in curve], "k", label="replicalc")
        spread = errors.std(axis=1, ddof=1) / np.sqrt(errors.shape[1])
        ax.errorbar(loads, errors.mean(axis=1), spread, fmt="o", ms=4, label="scikit-learn, N = 200")
        ax.set(title=name, xlabel=r"$\alpha$", xlim=(0, 4.2), ylim=(0, None))
    panels[0].set_ylabel("mse of the weights")
    panels[1].legend(frameon=False, loc="lower left")
    return drawing


if __name__ == "__main__":
    figure().savefig("learners.pdf")
