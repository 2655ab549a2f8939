"""`theory` and `spin_glass`: from a model, as a user states it, to its potential."""

import sympy as sp

from replicalc.potential.assembly import Model, Stated
from replicalc.potential.broken import BrokenTheory
from replicalc.potential.glasses import GlassModel
from replicalc.potential.theories import Theory
from replicalc.symbolic.precision import sympy_lock


@sympy_lock()
def theory(
    K: float = 1,
    *,
    teacher: object = None,
    label: object = None,
    loss: object = None,
    penalty: object = 0,
    weights: object = None,
    temperature: object = 0,
    scenario: str | None = None,
    activation: object = "sign",
    margin: float | sp.Expr = 0.0,
    constraint: object = None,
    noise: float | sp.Expr = 0.0,
    ansatz: str = "RS",
) -> Theory:
    """Do the replica calculation of a model: a student with N weights w, which sees alpha N examples.

    Their inputs are independent, with the variance 1/N. Each of the first six arguments is a SymPy expression, its
    text, or a name such as ``"binary"`` or ``"hinge"``. Any other symbol in them becomes a parameter, beside ``alpha``.

    Parameters
    ----------
    teacher
        The law of one of the teacher's weights, in finite and normal variables of `sympy.stats`. With none, the labels
        are random signs.
    label
        In the teacher's field z, and such variables. ``sign(z)`` by default.
    loss
        What an example costs, in its label y and the student's field z. With none, the student is Bayes-optimal, or
        has to store every example.
    penalty
        What a weight w costs.
    weights
        ``"spherical"``, ``"binary"``, a list of values, or a law. By default they are the teacher's if the student is
        Bayes-optimal, all real numbers with a loss, and otherwise spherical.
    temperature
        T in the measure ``weights`` times exp(-(losses + penalties)/T). At 0 the student is the minimiser.
    K, scenario, activation, margin, constraint, noise
        As for `replicalc.solve.gardner` and `replicalc.solve.teacher`, at ``K=1`` or ``K=math.inf``.
        ``scenario="teacher"`` gives a teacher with the student's kind of weights.
    ansatz
        ``"RS"``; a number of steps of breaking, as in ``"1RSB"``; or ``"full"``. A Bayes-optimal student needs none.

    Returns
    -------
    Potential
        Its ``steps`` derive it. Its value is ``gardner_entropy`` in storage, and ``bayes_entropy`` for a Bayes-optimal
        student. With a loss it is ln Z / N, or at the temperature 0 the least sum of losses and penalties, over N.
        Its points have ``R``, ``q``, ``norm``, ``mse``, ``training_loss``, ``test_error`` and ``replicon``, where those
        have a meaning.

    Raises
    ------
    InvalidInput
        If that is no model, or one that is not covered.

    Examples
    --------
    >>> machine = theory(teacher="normal", loss="hinge", penalty="w^2/4")
    >>> round(machine.solve(alpha=2)["R"], 8)
    0.93154865
    """
    stated = {
        "teacher": teacher,
        "label": label,
        "loss": loss,
        "penalty": penalty,
        "temperature": temperature,
    }
    tree = {
        "scenario": scenario,
        "activation": activation,
        "margin": margin,
        "constraint": constraint,
        "noise": noise,
    }
    return theory_of(Model.of(weights, K=K, ansatz=ansatz, **stated, **tree))


@sympy_lock()
def spin_glass(
    covariance: object,
    /,
    spins: object = "binary",
    *,
    field: object = 0,
    ferromagnetic: object = 0,
    ansatz: str = "RS",
    temperature: object = "T",
) -> Theory:
    """Do the replica calculation of N spins with random couplings.

    Each argument is a SymPy expression or its text. Any other symbol in them becomes a parameter.

    Parameters
    ----------
    covariance
        xi(q): two configurations with the overlap q have energies of covariance N xi(q). It is a polynomial without
        negative coefficients. Sherrington and Kirkpatrick's model has ``q**2/2``.
    spins
        ``"binary"``, ``"spherical"``, or a list of values.
    field
        That on each spin, or its law in finite and normal variables of `sympy.stats`.
    ferromagnetic
        J0, which adds the energy -N J0 M^2/2 at the magnetization M.
    ansatz
        ``"RS"``; a number of steps of breaking, as in ``"1RSB"``; or ``"full"``.
    temperature
        The parameter ``T`` by default. With 0, the steps and the written module are those of the ground state.

    Returns
    -------
    Potential
        Its ``steps`` derive it. Its value is the free energy of a spin, with the sphere's entropy taken as 0; and at
        ``T=0`` the energy of the ground state.

    Raises
    ------
    InvalidInput
        If that is no model, or one that is not covered.

    Examples
    --------
    >>> point = spin_glass("q^2/2", field="h", ansatz="1RSB").solve(T=0.3, h=0.3)
    >>> round(point.value, 8), round(point["m"], 6)
    (-0.81181272, 0.295929)
    """
    return theory_of(GlassModel.of(covariance, spins, field, ferromagnetic, ansatz, temperature))


def theory_of(model: Stated) -> Theory:
    """The potential that the derivation of a model arrives at."""
    return (BrokenTheory if model.steps else Theory)(model)
