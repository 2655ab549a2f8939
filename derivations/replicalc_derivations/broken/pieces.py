"""A potential with any number of steps, as the pieces that repeat from level to level.

They are read off the calculation with one step. Each further step repeats its terms in the block size, and a level of
each nest. All pieces are terms of ln Z / N, or at T = 0 of minus the least energy.
"""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import sympy as sp

from replicalc.errors import InvalidInput
from replicalc.symbolic.joint import chance_between
from replicalc.symbolic.regime import Regime
from replicalc_derivations.replica.calculation import Calculation
from replicalc_derivations.replica.examples import Case
from replicalc_derivations.replica.general import notation
from replicalc_derivations.replica.glass import Glass
from replicalc_derivations.replica.kernels import Kernel, Warm
from replicalc_derivations.replica.notation import (
    Q_0,
    B,
    M,
    R,
    R_hat,
    V,
    V_hat,
    chi,
    q_hat,
    w_0,
    x_0,
    y,
    z,
)
from replicalc_derivations.replica.statement import Measure, Statement
from replicalc_derivations.symbols import Q2, h, lam, q, x

# A level runs from q and q_hat to ``width`` and ``width_hat`` above them. Inside it the eigenvalue is lam.
size, width, width_hat, top, top_hat = sp.symbols("size width width_hat top top_hat", positive=True)
# The argument of a kernel beside its field h. It is a variance: V or chi, or minus V_hat.
own = sp.Symbol("own", real=True)
strength = sp.Symbol("strength", positive=True)  # the power to which frozen weights raise the measure


class Source(NamedTuple):
    """For a standard normal x between two ends, with this weight, the field is centred on ``rate * pull + shift``."""

    weight: sp.Expr
    rate: sp.Expr
    shift: sp.Expr
    low: sp.Expr = -sp.oo
    high: sp.Expr = sp.oo


class Nest(NamedTuple):
    """A nest over a ``kernel`` in h and `own`. The ``blur`` adds to the variance that all replicas share."""

    kernel: sp.Expr
    curvature: sp.Expr
    cost: sp.Expr
    slack: sp.Expr
    blur: sp.Expr
    sources: tuple[Source, ...]


@dataclass(frozen=True)
class Pieces:
    """The terms without an average are one of each ``level``, and those of the two ends.

    Attributes
    ----------
    common
        That of the least overlap q, and the outermost eigenvalue lam.
    innermost
        That of the greatest overlap ``top``, its conjugate, and `own`.
    weights, examples
        The nests. Normal weights have none, and a spin glass has no examples.
    covariance
        That of the examples' fields, in q.
    conjugate
        A spin glass's, in q.
    V_hat
        Its value, or None if it is an unknown. It lies above minus the ``floor``.
    norm, most
        The norm if it is fixed, and a bound on it.
    unknowns
        The others beside the levels', each with the sense in which it is extremal, if it has one.
    observables
        Those that have no nest. In them q is the mean overlap of two replicas.
    """

    is_cold: bool
    level: sp.Expr
    common: sp.Expr
    innermost: sp.Expr
    weights: tuple[Nest, ...]
    examples: tuple[Nest, ...]
    covariance: sp.Expr
    conjugate: sp.Expr | None
    V_hat: sp.Expr | None
    floor: sp.Expr
    norm: sp.Expr | None
    most: sp.Expr
    teacher_norm: sp.Expr
    temperature: sp.Expr
    unknowns: dict[str, str] = field(hash=False)
    observables: dict[str, sp.Expr] = field(hash=False)
    is_a_count: bool


def pieces_of(one: Calculation, value: sp.Expr, observables: Mapping[str, sp.Expr]) -> Pieces:
    """Of a calculation with ``one`` step, whose potential has this ``value``."""
    stated, blocks, glass = one.statement, one.blocks, one if isinstance(one, Glass) else None
    is_cold, has_a_nest = stated.is_cold, one.weights.term.has(q_hat)
    (rise,), (rise_hat,), (outermost,) = blocks.rises, blocks.conjugate_rises, blocks.eigenvalues
    (block,), innermost = (blocks.rates, chi) if is_cold else (blocks.sizes, V)

    def ready(expr: sp.Expr) -> sp.Expr:
        return one.in_parameters(sp.S(expr))

    def at_the_top(expr: sp.Expr) -> sp.Expr:
        names = {q: top - rise, q_hat: top_hat - rise_hat, innermost: own, blocks.overlaps[-1]: top}
        return ready(sp.expand(expr.xreplace(names), log=False))

    closed = one.sites.free(one.sides[0]) if has_a_nest else one.weights.term
    if glass:
        closed = notation(closed + one.sides[1].term).xreplace(glass.conjugates)
    terms = sp.Add.make_args(sp.expand(closed * (-1 if is_cold else 1), log=False))
    level = sp.Add(*(each for each in terms if each.has(block)))
    common = sp.Add(*(each for each in terms if each.has(outermost) and not each.has(block)))
    rest = sp.Add(*terms) - level - common
    names = {block: size, rise: width, rise_hat: width_hat, innermost: lam}
    level = level.xreplace(names | {outermost: lam * (1 + size * width / lam)})

    temperature = sp.S.One if is_cold or (stated.loss is None and not glass) else stated.temperature
    domains, senses = one.unknowns(value)
    flipped = {"min": "max", "max": "min"} if is_cold or glass else {}
    named = {each.name: each for each in (R, R_hat, V_hat, M, *[chi] * is_cold) if each in domains}
    if one.fixed_norm is None:
        named["norm"] = (
            blocks.overlaps[-1] if is_cold else next(each for each in domains if each.name == "norm")
        )
    stiffness = sp.S.Zero if one.sites.has_one_norm or not has_a_nest else None
    if glass and stiffness is None:
        stiffness = at_the_top(glass.conjugates[V_hat])
    observables = {name: each for name, each in observables.items() if name in ("mse", "test_error")}
    if glass and not has_a_nest:
        observables["magnetization"] = ready(
            glass.magnetization(common * temperature).xreplace({outermost: lam})
        )
    return Pieces(
        is_cold,
        ready(level),
        ready(common.xreplace({outermost: lam})),
        at_the_top(rest + (glass.ferromagnetism / temperature if glass else 0)),
        (_of_weights(one),) * has_a_nest,
        () if glass else tuple(_of_examples(one)),
        dict(one.overlap_map).get(Q2, q),
        ready(glass.conjugate) if glass else None,
        stiffness,
        ready(one.sites.floor),
        None if one.fixed_norm is None else ready(one.fixed_norm),
        ready(one.most),
        ready(Q_0) if R in domains else sp.S.One,
        ready(temperature),
        {name: flipped.get(senses.get(each, ""), senses.get(each, "")) for name, each in named.items()},
        observables,
        one.is_a_count,
    )


def _nest(
    one: Calculation, kernel: Kernel, names: dict[sp.Symbol, sp.Expr], blur: sp.Expr, *sources: Source
) -> Nest:
    sign = 1 if isinstance(kernel, Warm) else -1
    parts = (sign * kernel.value, sign * kernel.curvature, kernel.cost, kernel.slack, blur)
    return Nest._make(
        [
            *(one.in_parameters(sp.S(each)).xreplace(names) for each in parts),
            tuple(Source._make(one.in_parameters(sp.S(part)) for part in each) for each in sources),
        ]
    )


def _of_weights(one: Calculation) -> Nest:
    """The pull is R_hat, or a spin glass's magnetization."""
    local, pull, sources = one.sites.field.xreplace({x: 0}), R_hat, []
    if isinstance(one, Glass):
        local, pull = local.xreplace(one.conjugates), M
    for weight, mean, variance in one.sites.teachers:
        centre = local.xreplace({w_0: mean + sp.sqrt(variance) * x})
        sources.append(Source(weight, centre.diff(pull), centre.xreplace({pull: 0})))
    return _nest(one, one.weights.kernel, {B: h, V_hat: -own}, sp.S.Zero, *sources)


def _of_examples(one: Calculation) -> Iterator[Nest]:
    """The pull is R."""
    for case, kernel in zip(one.examples.cases, one.example.kernels, strict=True):
        by_blur: dict[sp.Expr, list[Source]] = {}
        for blur, source in _sources(one, case):
            by_blur.setdefault(blur, []).append(source)
        for blur, sources in by_blur.items():
            yield _nest(one, kernel, {V: own, chi: own}, blur, *sources)


def _sources(one: Calculation, case: Case) -> Iterator[tuple[sp.Expr, Source]]:
    noises = one.statement.label.noises
    student, teacher = (each.xreplace({x: 0, x_0: x}) for each in one.examples.fields)
    for chance, value, test, low, high in case.outcomes:
        blur, doubt = (sp.Add(*(part.diff(each) ** 2 for each in noises)) for part in (value, test))
        if case.label == y and (not case.is_residual or blur.has(z, *noises) or (blur != 0 and doubt != 0)):
            raise InvalidInput(
                "Broken symmetry is not covered with this label and loss. A label that takes all real values has to "
                "be a function of z plus normal noise, and the loss a function of y - z. Or use ansatz='RS'."
            )
        weight, ends = case.times * chance.xreplace({z: teacher}), (-sp.oo, sp.oo)
        if doubt != 0:
            weight *= chance_between(low, high, teacher, doubt)
        elif teacher != 0:
            ends = tuple(
                each / teacher.diff(x) if each.is_finite is not False else each for each in (low, high)
            )
        label = value.xreplace(dict.fromkeys(noises, 0) | {z: teacher}) if case.is_residual else 0
        yield blur, Source(weight, student.diff(R), -sp.S(label), *ends)


def frozen(one: Calculation) -> Statement | None:
    """The model whose measure is this one's to the power `strength`, if its weights can freeze.

    They can if they are discrete, and an example's weight jumps: any move then costs like the root of its length.
    """
    stated = one.statement
    if isinstance(one, Glass) or not stated.weights.is_discrete:
        return None
    if stated.loss is None:
        jumps = stated.constraint is not None and stated.constraint.has(sp.Heaviside, sp.sign, sp.Piecewise)
    else:
        pairs = (
            pair
            for each in one.examples.cases
            for pair in itertools.pairwise(one.examples.cost(each).intervals)
        )
        jumps = any(stated.regime.sign((b.formula - a.formula).subs(z, a.high)) for a, b in pairs)
    if not jumps or one.is_a_count:
        return None
    # At T = 0 a law counts only by the values that it allows.
    power = 0 if stated.is_cold else strength
    is_hard = stated.constraint is None or isinstance(stated.constraint, sp.Heaviside)
    return replace(
        stated,
        weights=Measure(
            tuple(each._replace(weight=each.weight**power) for each in stated.weights.components)
        ),
        constraint=stated.constraint if is_hard else sp.Pow(stated.constraint, strength),
        temperature=(sp.S.One if stated.is_cold else stated.temperature) / strength,
        regime=Regime(stated.regime.witness | {strength: sp.S.Half}, stated.regime.constants),
    )
