"""The generated laws of learning, against solved saddle points."""

from functools import cache

import pytest

from asymptotics.convergence import HUGE_K, assert_each_term_helps, assert_ratio_tends_to_one, fitted_exponent
from replicalc import formulas, solve
from replicalc_generated import asymptotics

LOADS = (30.0, 100.0, 300.0)

teacher = cache(solve.teacher)


@pytest.mark.parametrize(
    ("field", "law", "exponent"),
    [
        ("one_minus_q", asymptotics.teacher_one_minus_q, -4),
        ("gibbs_error", asymptotics.gibbs_error, -1),
        ("bayes_error", asymptotics.bayes_error, -1),
    ],
)
def test_learning_follows_its_laws_in_alpha(field, law, exponent):
    solved = [getattr(teacher(K=HUGE_K, alpha=alpha), field) for alpha in LOADS]
    assert fitted_exponent(LOADS, solved) == pytest.approx(exponent, abs=0.005)
    assert_ratio_tends_to_one(solved, law(LOADS), within=1e-4)
    assert_each_term_helps(solved[-1], [law(LOADS[-1], terms=n) for n in (1, 2)], within=0.02)


def test_entropies_follow_their_laws_with_their_constants():
    alpha = LOADS[-1]
    solved = teacher(K=HUGE_K, alpha=alpha)
    assert_each_term_helps(
        solved.bayes_entropy, [asymptotics.bayes_entropy(alpha, terms=n) for n in (1, 2)], 0.02
    )
    assert_each_term_helps(
        solved.entropy, [asymptotics.teacher_entropy(alpha, HUGE_K, terms=n) for n in (1, 2)], 0.02
    )


def test_q_star_depends_on_alpha_K_alone():
    points = [(3, 10.0), (1, 100.0), (3, 100.0)]
    solved = [teacher(K=K, alpha=alpha).one_minus_q_star for K, alpha in points]
    assert fitted_exponent([K * alpha for K, alpha in points], solved) == pytest.approx(-2, abs=0.005)
    assert_ratio_tends_to_one(solved, [asymptotics.teacher_one_minus_q_star(a, K) for K, a in points], 1e-4)
    sums = [asymptotics.teacher_one_minus_q_star(100.0, 3, terms=n) for n in (1, 2)]
    assert_each_term_helps(solved[-1], sums, within=0.01)


@pytest.mark.parametrize("K", [3, 101])
def test_laws_beyond_the_crossover(K):
    alpha = 1e5
    solved = teacher(K=K, alpha=alpha)

    def law(name, **arguments):
        return formulas.get(f"late_{name}").lambdify()(**arguments)

    assert solved.one_minus_q / solved.one_minus_q_star == pytest.approx(law("overlap_ratio", K=K), rel=2e-3)
    assert solved.entropy == pytest.approx(law("teacher_entropy", K=K), abs=1e-3)
    assert solved.gibbs_error == pytest.approx(law("gibbs_error", alpha=alpha), rel=1e-3)
    assert solved.bayes_error == pytest.approx(law("bayes_error", alpha=alpha), rel=2e-3)


@pytest.mark.slow
@pytest.mark.parametrize("K", [101, 10001])
def test_the_gibbs_error_changes_its_law_around_the_crossover_load(K):
    load = formulas.get("crossover_load").lambdify()(K=K)
    before, after = (a * teacher(K=K, alpha=a).gibbs_error / asymptotics.GAMMA for a in (load / 5, load * 5))
    assert before > 1.7
    assert after < 1.05
