"""The law of a weight as a mixture of points and normals, and that of a label as a list of outcomes."""

import math
from collections.abc import Sequence

import sympy as sp

from replicalc.errors import DerivationError, InvalidInput
from replicalc.model.statements.draws import NormalDraw, cases, is_normal, normal_keys, with_noises
from replicalc.symbolic.joint import chance_between, is_polynomial
from replicalc.symbolic.nodes import Logistic, in_tails
from replicalc.symbolic.regime import Regime
from replicalc.symbolic.steps import Cases, with_cases
from replicalc.symbolic.stretches import stretches
from replicalc_derivations.replica.notation import NOISES, z
from replicalc_derivations.replica.statement import Component, Label, Measure, Outcome

MAX_COMPONENTS = 12
MAX_OUTCOMES = 16
_FIELDS = (-30.3, -3.1, -1.13, -0.37, 0.23, 0.83, 2.3, 29.7)  # at which a label's chances are checked


def _check_draws(expr: sp.Expr, role: str, regime: Regime) -> None:
    for draw in sp.ordered(expr.atoms(NormalDraw)):
        if is_normal(draw):
            if not draw.args[2].has(z, NormalDraw) and regime.value(draw.args[2]) < 0:
                raise InvalidInput(f"{role} is no law: the deviation of a normal variable is negative.")
            continue
        chances = [each for each in draw.args[2::2] if not each.has(NormalDraw)]
        for at in _FIELDS if draw.has(z) else _FIELDS[:1]:
            values = [regime.value(each, {z: at}) for each in chances]
            is_whole = len(chances) < len(draw.args) // 2 or abs(sum(values) - 1) < 1e-9
            if not (all(each >= 0 for each in values) and is_whole):
                place = f" at z = {at:g}" * sp.Tuple(*chances).has(z)
                raise InvalidInput(
                    f"{role} is no law: it has the chances {', '.join(f'{each:.6g}' for each in values)}{place}. They "
                    "have to lie from 0 to 1, and add up to 1."
                )
        for each in chances if not draw.has(z) else ():
            regime.sign(each)


def _is_line(expr: sp.Expr, noises: Sequence[sp.Symbol]) -> bool:
    return is_polynomial(expr, *noises) and not any(expr.diff(each).has(z, *noises) for each in noises)


def law_of(expr: sp.Expr, role: str, regime: Regime) -> Measure:
    """Raises `InvalidInput` unless it is a mixture of points and normals."""
    _check_draws(expr, role, regime)
    noises, weights = (
        {key: sp.Dummy(real=True) for key in normal_keys(expr)},
        dict[tuple[sp.Expr, sp.Expr], sp.Expr](),
    )
    for chances, rest in cases(expr, role):
        line = with_noises(rest, noises)
        if not _is_line(line, [*noises.values()]):
            raise InvalidInput(
                f"{role} is not covered: it is no mixture of points and normals. A normal variable may be scaled and "
                "shifted by finite ones, and may stand inside no function."
            )
        variance = sp.expand(sp.Add(*(line.diff(each) ** 2 for each in noises.values())))
        key = (
            sp.expand(line.xreplace(dict.fromkeys(noises.values(), sp.S.Zero))),
            variance if regime.sign(variance) else sp.S.Zero,
        )
        weights[key] = weights.get(key, 0) + sp.Mul(*chances)
    return measure_of(
        [
            Component(min(weight, sp.factor(weight), key=sp.count_ops), *key)
            for key, weight in weights.items()
        ],
        role,
        regime,
    )


def measure_of(components: Sequence[Component], role: str, regime: Regime) -> Measure:
    """With the components in order."""
    if len(components) > MAX_COMPONENTS:
        raise InvalidInput(f"{role} has {len(components)} points and normals. The limit is {MAX_COMPONENTS}.")
    if any(math.isnan(regime.value(part)) for each in components for part in each):
        raise InvalidInput(f"{role} is not real.")
    if role != "field" and all(each[1:] == (0, 0) for each in components):
        raise InvalidInput(f"{role} is no law of weights: it is always 0.")
    return Measure(
        tuple(sorted(components, key=lambda each: (regime.value(each.variance), -regime.value(each.mean))))
    )


def label_of(expr: sp.Expr, regime: Regime) -> Label:
    """Raises `InvalidInput` unless it depends on z, and its steps lie where z plus one noise has some value."""
    _check_draws(expr, "label", regime)
    if len(keys := normal_keys(expr)) > len(NOISES):
        raise InvalidInput(f"label has {len(keys)} normal variables. The limit is {len(NOISES)}.")
    noises, chances = dict(zip(keys, NOISES, strict=False)), dict[Outcome, sp.Expr]()
    for factors, rest in cases(expr, "label"):
        for each in _outcomes(with_noises(rest, noises), [*noises.values()], regime):
            chances[each] = chances.get(each, 0) + sp.Mul(*map(_in_tails, factors))
    outcomes = tuple(each._replace(chance=chance) for each, chance in chances.items())
    if len(outcomes) > MAX_OUTCOMES:
        raise InvalidInput(f"label has {len(outcomes)} cases. The limit is {MAX_OUTCOMES}.")
    label = Label(
        outcomes, tuple(each for each in noises.values() if any(sp.Tuple(*own).has(each) for own in outcomes))
    )
    if _ignores_the_field(label, regime):
        raise InvalidInput(
            "label ignores z, the teacher's field, so nothing can be learned from it. For labels that are random "
            "signs, leave out teacher and label."
        )
    return label


def _outcomes(expr: sp.Expr, noises: list[sp.Symbol], regime: Regime) -> list[Outcome]:
    t = sp.Dummy(real=True)
    try:
        whole = with_cases(expr, (*noises, z))
        conditions = (each.args[0] for each in sp.ordered(whole.atoms(Cases)))
        first = next((each for each in conditions if each.has(z)), z)
        blur = sp.expand(sp.Add(*(first.diff(each) * each for each in noises)) / first.diff(z))
        tested = whole.replace(Cases, lambda u, *sides: Cases(sp.expand(u.xreplace({z: t - blur})), *sides))
        found = stretches(tested, t, regime)
    except DerivationError as error:
        raise InvalidInput(
            "label is not covered: its kinks and steps have to lie where z, or z plus one and the same noise, has some "
            "value. Write their conditions so that they are linear, as in sign(abs(z) - 1)."
        ) from error
    for low, high, formula in found:
        inside = min(max(0.3, regime.value(low) + 1e-3), regime.value(high) - 1e-3)
        if not _is_line(formula, noises) or blur.has(z):
            raise InvalidInput(
                "label is not covered: its normal noise has to be added, with a size that is free of z."
            )
        probes = [inside, *(each for each in _FIELDS if regime.value(low) < each < regime.value(high))]
        if any(math.isnan(regime.value(formula, {z: each} | dict.fromkeys(noises, 0.0))) for each in probes):
            raise InvalidInput("label has no real value for some z. Give one that is defined everywhere.")
        for each in noises:
            regime.sign(sp.expand(formula.diff(each) ** 2 + blur.diff(each) ** 2))
    return [Outcome(sp.S.One, formula, z + blur, low, high) for low, high, formula in found]


def _in_tails(chance: sp.Expr) -> sp.Expr:
    """With logistic functions and Gaussian tails as nodes, and 1 less one of those as its mirror image."""

    def logistic(base: sp.Expr, power: sp.Expr) -> sp.Expr:
        is_one = power == -1 and isinstance(base - 1, sp.exp) and base.has(z)
        return Logistic(-(base - 1).exp) if is_one else base**power

    chance = chance.replace(sp.Pow, logistic)
    for each in chance.atoms(Logistic):
        chance = chance.subs(sp.exp(-each.args[0]) * each, Logistic(-each.args[0]))
    return in_tails(chance)


def _ignores_the_field(label: Label, regime: Regime) -> bool:
    if any(each.value.has(z) for each in label.outcomes):
        return False
    totals = dict.fromkeys((each.value for each in label.outcomes), sp.S.Zero)
    for chance, value, test, low, high in label.outcomes:
        totals[value] += chance * chance_between(
            low, high, z, sp.Add(*(test.diff(each) ** 2 for each in label.noises))
        )
    ends = [regime.value(end) for each in label.outcomes for end in each[3:] if end.is_finite is not False]
    probes = [*_FIELDS, *(end + side * 1e-9 for end in ends for side in (-1, 1))]
    return all(
        len({round(regime.value(total, {z: each}), 13) for each in probes}) == 1 for total in totals.values()
    )
