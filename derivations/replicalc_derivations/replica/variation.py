"""A replicon's eigenvalue from the entries of a Hessian: that of ln det, and that of independent replicas."""

from collections import Counter
from collections.abc import Callable

import sympy as sp

from replicalc.errors import DerivationError
from replicalc.symbolic.algebra import require_zero
from replicalc.symbolic.overlap_matrix import OverlapMatrix
from replicalc.symbolic.page import Page
from replicalc.symbolic.replicons import Combination, Orbit, Replica, between_blocks
from replicalc_derivations.replica.notation import S_n, a, b, conjugates, overlaps

# The first two derivatives in the field of ln Z, where Z is one replica's factor.
score, bend = sp.symbols("Z_1 Z_2", real=True)
MODE = {orbit: weight for orbit, weight in between_blocks(sp.S.One).items() if weight != 0}
CHECK = "tests/models/test_parts.py::test_the_replicon_is_the_curvature_towards_one_step_of_breaking"


def entry_name(letter: str, replicas: Orbit, mode: Combination) -> sp.Symbol:
    """Such as F_a1b1_a1c1: letters are blocks, and digits places in a block. Blocks of one need no digits."""
    names = ["abcd"[block] + str(place + 1) * (mode is not MODE) for block, place in replicas]
    pairs = ("".join(names[k : k + 2]) for k in range(0, len(names), 2))
    return sp.Symbol("_".join([letter, *pairs]), real=True)


def in_entries(letter: str, mode: Combination) -> sp.Expr:
    """The eigenvalue, in the names of the entries."""
    return sp.Add(*(weight * entry_name(letter, orbit, mode) for orbit, weight in mode.items()))


def entry_steps(
    page: Page, text: str, letter: str, mode: Combination, entry: Callable[[Orbit], sp.Expr]
) -> sp.Expr:
    """The eigenvalue, with a step for each kind of entry. ``text`` goes with the first."""
    terms = []
    for orbit, weight in mode.items():
        shared = len(set(orbit[:2]) & set(orbit[2:]))
        words = text if shared == 2 else f"The two overlaps share {'one' if shared else 'no'} replica."
        terms.append(weight * page.derive(words, entry_name(letter, orbit, mode), entry, orbit))
    total = sp.Add(*terms)
    return (
        total if total != 0 else sp.Add(*terms, evaluate=False)
    )  # that they cancel is for the next step to show


def of_log_determinant(
    page: Page,
    entropy: Callable[[OverlapMatrix], sp.Expr],
    overlaps: OverlapMatrix,
    mode: Combination,
    by: str,
) -> sp.Expr:
    """The eigenvalue of a weights' entropy that is a multiple of ln det, with the steps to its entries."""
    multiple = sp.factor(entropy(overlaps) / overlaps.log_determinant())
    if not multiple.is_number:
        raise DerivationError(
            "The replicons are derived for a weights' entropy that is a multiple of ln det."
        )
    inverse, values = overlaps.inverse(), {}

    def kind(one: Replica, other: Replica) -> Orbit:
        return (0, 0), ((0, int(one != other)) if one[0] == other[0] else (1, 0))

    def second_derivative(C: Callable[..., sp.Expr], i: object, j: object, k: object, m: object) -> sp.Expr:
        return -2 * multiple * (C(i, k) * C(j, m) + C(i, m) * C(j, k))

    texts: dict[Orbit, str] = {
        (
            (0, 0),
            (0, 0),
        ): "First the weights' entropy. Call the inverse of the overlap matrix C. On its diagonal:",
        ((0, 0), (0, 1)): "Between two replicas of one block:",
        ((0, 0), (1, 0)): "Between two replicas:" if mode is MODE else "Between two blocks:",
    }
    needed = {kind(one, other) for orbit in mode for one in orbit[:2] for other in orbit[2:]}
    for pair in sorted(needed):
        name = entry_name("C", pair, mode)
        values[name] = page.derive(texts[pair], name, inverse.entry, *pair)
    replicas = sp.symbols("beta gamma delta epsilon")
    hessian = page.quote(
        "The Hessian of ln det is a sum of two products of these. For the overlaps of any two pairs of replicas, "
        "that of the weights' entropy is",
        sp.IndexedBase("S")[replicas],
        second_derivative(lambda *pair: sp.IndexedBase("C")[pair], *replicas),
        by=by,
    )
    return entry_steps(
        page,
        "Take each kind of entry in turn. First the two overlaps are the same.",
        "S",
        mode,
        lambda orbit: hessian.replace(
            sp.Indexed,
            lambda _, *pair: entry_name("C", kind(*(orbit[replicas.index(each)] for each in pair)), mode),
        ),
    ).xreplace(values)


def of_independent_replicas(page: Page | None = None, letter: str = "L", factor: str = "Z") -> sp.Expr:
    """The replicon eigenvalue of ln E prod Z at a fixed field, in `score` and `bend`.

    A derivative in an overlap acts as one derivative in the field of each of its two replicas. The steps call the
    entries ``letter``, and Z ``factor``.
    """
    require_zero(sum(MODE.values()), "the product of first derivatives drops out")
    page, (first, second) = page or Page(), sp.symbols(f"{factor}_1 {factor}_2", real=True)
    text = (
        f"A derivative in an overlap is one derivative of {factor} in the field of each of its two replicas. Let "
        f"{first} and {second} be the first two derivatives of ln {factor}. Then"
    )
    ratios = {
        1: first,
        2: page.define(text, sp.Symbol(f"{factor}_prime_prime") / sp.Symbol(factor), second + first**2),
    }
    total = entry_steps(
        page,
        "At a fixed field, and but for a term that all share, these are the entries of the Hessian. First the two "
        "overlaps are the same.",
        letter,
        MODE,
        lambda orbit: sp.Mul(*(ratios[k] for k in Counter(orbit).values())),
    )
    eigenvalue = page.derive("Apply the Hessian to the replicon.", in_entries(letter, MODE), sp.factor, total)
    return eigenvalue.xreplace({first: score, second: bend})


def coupled(opening: Page, of_conjugate: sp.Expr, of_overlap: sp.Expr) -> sp.Expr:
    """The determinant of the Hessian in the replicons of the overlaps and of their conjugates."""
    (exponent,) = (sp.S(each.rhs) for each in opening.steps if each.lhs == S_n)
    scale, pairs = (exponent - sp.Add(*exponent.atoms(sp.log))).as_independent(sp.Sum)
    joint = (
        2 * scale * pairs.function.diff(overlaps[a, b], conjugates[a, b])
    )  # each pair stands in the sum twice
    return sp.Matrix([[of_conjugate, joint], [joint, of_overlap]]).det()
