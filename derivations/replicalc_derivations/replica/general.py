"""The passes on a page, for a model whose laws are left open. They are the same for all with one kind of labels."""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.symbolic.page import Page
from replicalc_derivations.replica import ansatz, decouple, disorder, limits
from replicalc_derivations.replica.blocks import Blocks
from replicalc_derivations.replica.notation import (
    EXAMPLES,
    G_E,
    P_0,
    Q_0,
    SITES,
    E,
    Labels,
    N,
    P_out,
    P_w,
    R,
    S,
    S_n,
    V,
    W_n,
    a,
    b,
    conjugates,
    fields,
    inputs,
    j,
    labels,
    nu,
    omega,
    overlaps,
    shared,
    w,
    weights,
)
from replicalc_derivations.replica.replicate import replicate
from replicalc_derivations.symbols import Q2, n, one_minus_Q2, q

MOMENTS = "tests/stated/test_moments.py::test_the_sum_over_overlaps_is_the_moment"
LEARNERS = "tests/stated/test_learners.py::test_a_real_learner_follows_the_curve"
SIMULATED = "tests/simulate/test_simulations.py::test_the_gap_to_the_theory_vanishes_as_one_over_N"
EXPLICIT_BLOCKS = "tests/broken/test_derivation.py::test_the_nest_is_the_moment_of_explicit_blocks"
Z = sp.Symbol("Z", positive=True)

_STUDENT = (
    "The partition function Z sums over the N weights with the measure P_w, and gives each example the weight omega. "
    "An integral over dw or dy runs over all of those, and is a sum where they are discrete."
)
_LABELS = {
    Labels.RANDOM: "The labels are independent of the inputs.",
    Labels.TEACHER: "The labels come from a teacher, whose weights have the law P_0.",
    Labels.BAYES: "A Bayes-optimal student weighs each vector of weights by its chance to be the teacher, and to give "
    "these labels. So its partition function Z is the chance of the labels. An integral over dw or dy runs over all "
    "of those, and is a sum where they are discrete.",
}
_SYMMETRY = {
    Labels.RANDOM: "Replica symmetry: two replicas have the overlap q, and each has q + V with itself.",
    Labels.TEACHER: "Replica symmetry: two students have the overlap q, and each has q + V with itself. Each has the "
    "overlap R with the teacher, which has Q_0 with itself.",
    Labels.BAYES: "Replica symmetry, with the teacher as one of the replicas: any two have the overlap q, and each has "
    "q + V = Q_0 with itself.",
}
_CONJUGATES = {
    Labels.RANDOM: "The conjugates have the same form.",
    Labels.TEACHER: "The conjugates have the same form, with R_hat between the teacher and a student. The "
    "teacher's own law fixes Q_0, so that needs none.",
    Labels.BAYES: "The conjugates have the same form. The law P_0 fixes the norms, so those need none.",
}


def notation(expr: sp.Expr) -> sp.Expr:
    """``expr`` in the overlaps themselves."""
    return expr.xreplace({shared: q - R**2 / Q_0})


def through_the_tree(expr: sp.Expr) -> sp.Expr:
    """An example's expression in the overlap Q2 that the output's field has in a wide tree."""
    return expr.xreplace({q: Q2, V: one_minus_Q2})


def as_a_tree(page: Page) -> None:
    """The step that lets a wide tree take the same road as one layer."""
    page.assume(
        "In a tree each unit has such a weights' term. The field of the output is normal too, but two replicas' "
        "fields have the covariance Q2, a function of their overlap. So in the factor of one example Q2 stands for q, "
        "and 1 - Q2 for V.",
        by="tests/activations/test_overlap_maps.py::test_overlap_map_is_the_correlation_of_the_sums",
    )


@dataclass(frozen=True)
class Side:
    """The ``term`` of the weights or of one example. It holds a partition function with this name and meaning."""

    page: Page
    term: sp.Expr
    name: sp.Expr
    meaning: sp.Expr
    blocks: Blocks = Blocks()  # noqa: RUF009 (it cannot be changed)

    @property
    def call(self) -> sp.Expr:
        """That function as it stands in the term."""
        (call,) = self.term.atoms(self.name.func)
        return call

    @property
    def field(self) -> sp.Expr:
        """The part of its field that all replicas share."""
        return self.call.args[-1].xreplace(dict.fromkeys(self.blocks.fields, 0))

    @property
    def nest(self) -> sp.Expr:
        """What the term averages, as a function of that part. It is for blocks."""
        (own,) = (each for each in sp.Add.make_args(self.term) if each.has(self.call))
        outermost, call = limits.outermost_log(own), self.call
        product = next(each for each in sp.preorder_traversal(own) if outermost in (each, *each.args))
        factor = product.xreplace({outermost: 1}) if product.is_Mul else sp.S.One
        law, size = factor.as_independent(*self.blocks.sizes, *self.blocks.rates, as_Add=False)
        field = self.name.args[-1] + call.args[-1] - self.field
        return law.as_coeff_Mul()[0] * size * outermost.xreplace({call: call.func(*call.args[:-1], field)})

    def nested(self, value: sp.Expr) -> sp.Expr:
        """The `nest`, where one replica's ln Z, or at T = 0 its least energy, is this function of the field."""
        if not self.blocks.steps:
            return value
        (call,) = self.nest.atoms(self.name.func)
        own = value.xreplace({self.name.args[-1]: call.args[-1]})
        return self.nest.xreplace({sp.log(call): own, call: own})


@dataclass(frozen=True)
class General:
    """The ``opening`` leads to the ``moment`` E(Z^n). The ansatz of the ``symmetry`` turns it into the two sides."""

    opening: Page
    moment: sp.Integral
    symmetry: Page
    weights: Side
    example: Side


@cache
def general(kind: Labels, blocks: Blocks = Blocks()) -> General:  # noqa: B008
    """The calculation up to ln Z / N."""
    page = Page(notation)
    field = page.define(
        "There are N weights w, and alpha N examples. Their inputs X are independent normal numbers of the variance "
        "1/N. The field z of an example is",
        fields[nu],
        sp.Sum(inputs[nu, j] * weights[j], SITES),
    )
    moment = _replicated(page, kind)
    overlap = page.define(
        "The overlap of two replicas.", overlaps[a, b], sp.Sum(weights[a, j] * weights[b, j], SITES) / N
    )
    exponent = page.derive(
        "Average over the inputs of one example, one at a time. Its fields in all replicas are jointly normal, with "
        "the overlaps as their covariances.",
        sp.log(E(sp.exp(sp.Sum(sp.I * disorder.sources[a] * fields[a], (a, *disorder.replicas_of(moment)))))),
        disorder.characteristic_exponent,
        field,
        overlap,
        moment,
    )
    example = page.derive(
        "Their density is the Fourier transform of that, where each dz_hat includes a factor 1/(2 pi). So every "
        "example gives the same factor.",
        W_n,
        disorder.one_example,
        moment,
        exponent,
    )
    entropic = in_overlaps_of(page, overlap, moment)
    collected = page.derive(
        "Collect the N weights and the alpha N examples. So far all is exact.", E(Z**n), _collected, moment
    )
    return with_ansatz(page, collected, kind, blocks, entropic, sp.log(example))


def in_overlaps_of(page: Page, overlap: sp.Expr, moment: sp.Integral) -> sp.Expr:
    """The steps to S_n, the logarithm of the integral over all weights that have given overlaps."""
    fixing = disorder.fixing_exponent(overlap, moment)
    page.quote(
        "Sort the weights by their overlaps. Each delta function is a Fourier integral over a conjugate overlap, along "
        "the imaginary axis.",
        sp.S.One,
        sp.Integral(sp.exp(fixing), sp.Symbol("Q_hat"), sp.Symbol("Q")),
        by=MOMENTS,
    )
    return page.derive(
        "The integral over the weights is now a product of N equal ones. Call its logarithm N S_n.",
        S_n,
        disorder.weights_exponent,
        moment,
        fixing,
    )


def with_ansatz(
    opening: Page, moment: sp.Integral, kind: Labels, blocks: Blocks, entropic: sp.Expr, energetic: sp.Expr
) -> General:
    """All passes after the mean over the disorder. ``energetic`` is ln W_n."""
    page, matrices = Page(notation), ansatz.matrices_of(kind, blocks)
    page.assume(
        "For large N the integral is ruled by a point at which its exponent is stationary. The replica trick: continue "
        "that exponent from whole n. Its slope at n = 0 is the mean of ln Z, over N.",
        by=SIMULATED,
    )
    text, check = (_breaking(kind, blocks), EXPLICIT_BLOCKS) if blocks.steps else (_SYMMETRY[kind], SIMULATED)
    page.assume(text, overlaps[a, b], matrices[overlaps].entry(), by=check)
    page.assume(_CONJUGATES[kind], conjugates[a, b], matrices[conjugates].entry(), by=check)
    subject = "the factor of one example" if energetic.has(sp.Integral) else "the energy's term"
    return General(
        opening,
        moment,
        page,
        _side(entropic, matrices, blocks, "the weights' term", S_n, S),
        _side(energetic, matrices, blocks, subject, sp.log(W_n), G_E),
    )


def _breaking(kind: Labels, blocks: Blocks) -> str:
    return (
        f"Parisi's ansatz: divide the replicas into blocks of {', these into blocks of '.join(map(str, blocks.sizes))}"
        ". "
        "Let I_k be 1 for two replicas in the same block of k, and otherwise 0. Two replicas that share no block have "
        "the overlap q0, and each block that they share raises it. A replica's overlap with itself is greater by V."
        + " Each has the overlap R with the teacher, which has Q_0 with itself."
        * (kind is Labels.TEACHER)
    )


def _replicated(page: Page, kind: Labels) -> sp.Integral:
    def over_weights(measure: sp.FunctionClass, weight: sp.FunctionClass) -> sp.Integral:
        examples = sp.Product(weight(labels[nu], fields[nu]), EXAMPLES)
        return sp.Integral(sp.Product(measure(weights[j]), SITES) * examples, w)

    chance = sp.Product(P_out(labels[nu]), EXAMPLES) if kind is Labels.RANDOM else over_weights(P_0, P_out)
    if kind is Labels.BAYES:
        partition = page.define(_LABELS[kind], Z, chance)
    else:
        partition = page.define(_STUDENT, Z, over_weights(P_w, omega))
        page.define(_LABELS[kind], sp.Function("P_y")(sp.Symbol("y")), chance)
    teacher = "" if kind is Labels.RANDOM else " The teacher is one more, with the number 0."
    return page.derive(
        f"For a whole n, Z^n is an integral over n copies of the weights, the replicas.{teacher} Average it over the "
        "labels.",
        sp.Function("E_y")(Z**n),
        replicate,
        partition,
        chance,
    )


def _collected(moment: sp.Integral) -> sp.Integral:
    counts = {each.limits[-1][0]: each.limits[-1][2] for each in moment.function.args}
    exponent = sp.factor_terms(counts[j] * S_n + counts[nu] * sp.log(W_n))
    return sp.Integral(sp.exp(exponent), sp.Symbol("Q_hat"), sp.Symbol("Q"))


def _side(
    expr: sp.Expr,
    matrices: dict[sp.IndexedBase, ansatz.Bordered],
    blocks: Blocks,
    subject: str,
    lhs: sp.Expr,
    slope: sp.Symbol,
) -> Side:
    page, is_broken = Page(notation), blocks.steps > 0
    expr = page.derive(f"Insert the ansatz into {subject}.", lhs, ansatz.insert, expr, matrices)
    if not expr.has(sp.Integral):
        return Side(
            page, page.derive("Take the first order in n.", slope, limits.first_order, expr), lhs, lhs
        )
    expr = page.derive(
        "The exponential of a square is the mean of an exponential over a standard normal. That makes the exponent "
        "linear in the sum over the replicas."
        + " Each block b gets a normal of its own, and E_b is the mean over those."
        * is_broken,
        lhs,
        decouple.linearise,
        expr,
        blocks,
    )
    whole = page.derive(
        "Given those fields, the replicas are independent."
        + " So are the blocks within a larger one, which all give the same mean." * is_broken,
        lhs,
        decouple.factorise,
        expr,
        blocks,
    )
    page.derive(
        "Each replica gives this partition function."
        + " A field u of its own has made its exponent linear, and the integral over z_hat has fixed z."
        * (slope == G_E),
        whole.name,
        lambda: whole.meaning,
    )
    text = "Take the first order in n." + " The nest of averages is Parisi's recursion." * is_broken
    term = page.derive(text, slope, limits.first_order, whole.expr)
    return Side(page, term, whole.name, whole.meaning, blocks)
