"""Recognising nests of Parisi's form in an expression, however they are spelt.

Such a nest is a plain average of levels (1/size) ln E exp(size f). The variables of all its averages enter the
innermost f through one sum, the field.
"""

from dataclasses import dataclass, replace

import sympy as sp

from replicalc.codegen.layers import has_known_zeros, unread
from replicalc.symbolic.features import Kind
from replicalc.symbolic.nodes import Average
from replicalc.symbolic.tilted import logarithm

FIELD = sp.Dummy("field", real=True)
# No table follows these, unless a further average smooths them.
_ROUGH = (sp.Heaviside, sp.sign, sp.Abs, sp.Max, sp.Min, sp.Rel, sp.sin, sp.cos, sp.tan)

Variables = frozenset[sp.Symbol]
Linear = dict[sp.Expr, sp.Expr]  # the coefficient of each variable, and that of 1


@dataclass(frozen=True)
class ParisiNest:
    """The ``variances`` and ``sizes`` run inwards. The first variance is the plain average's, which has no size."""

    offset: sp.Expr
    variances: tuple[sp.Expr, ...]
    sizes: tuple[sp.Expr, ...]
    innermost: sp.Expr  # of FIELD


def without_nests(expr: sp.Expr) -> tuple[sp.Expr, dict[sp.Symbol, ParisiNest]]:
    """``expr`` with a symbol in place of each nest, and what those stand for."""
    symbols: dict[ParisiNest, sp.Symbol] = {}

    def named(term: sp.Expr, plain: tuple[sp.Symbol, ...]) -> sp.Expr | None:
        """The mean of ``term`` over the ``plain`` variables, if it is a multiple of a nest."""
        factor, core = _factored(term, frozenset(plain))
        if isinstance(core, Average) and plain:
            inner = named(core.integrand, (*plain, core.variable))
            return None if inner is None else factor * inner
        if (reading := _read(core, plain, len(plain))) is None:
            return None
        shift, nest = reading
        return factor * nest.sizes[0] * (symbols.setdefault(nest, sp.Dummy("nest", real=True)) + shift)

    def replaced(node: sp.Expr) -> sp.Expr:
        if not node.has(Average):
            return node
        if isinstance(node, Average):
            factor, total = _factored(node.integrand, frozenset([node.variable]))
            means = {term: named(term, (node.variable,)) for term in sp.Add.make_args(total)}
            rest = [term for term, mean in means.items() if mean is None]
            if len(rest) == len(means):
                return node
            found = (factor * mean for mean in means.values() if mean is not None)
            return sp.Add(*found, factor * Average(sp.Add(*rest), node.variable))
        if isinstance(node, sp.log) and (nest := named(node, ())) is not None:
            return nest
        parts = tuple(map(replaced, node.args))
        return node if parts == node.args else node.func(*parts)

    return replaced(expr), {symbol: nest for nest, symbol in symbols.items()}


def _factored(expr: sp.Expr, variables: Variables) -> tuple[sp.Expr, sp.Expr]:
    """The factor of ``expr`` that is free of the variables, and the rest. With no variables it is all rest."""
    constant = [each for each in sp.Mul.make_args(expr) if variables and not variables & each.free_symbols]
    return sp.Mul(*constant), sp.Mul(*(each for each in sp.Mul.make_args(expr) if each not in constant))


def _log_terms(weight: sp.Expr) -> list[sp.Expr] | None:
    """The terms of the logarithm of a weight; None if that may vanish or be negative."""
    if isinstance(weight, sp.exp):
        return list(sp.Add.make_args(weight.args[0]))
    if weight.is_Pow and not weight.exp.is_integer:
        return [weight.exp * each for each in _log_terms(weight.base) or [sp.log(weight.base)]]
    if weight.is_Pow and (inside := _log_terms(weight.base)):
        return [weight.exp * each for each in inside]
    if weight.is_Mul:
        parts = [_log_terms(each) for each in weight.args]
        return None if None in parts else [term for part in parts for term in part or ()]
    if isinstance(weight, Average):
        return [sp.log(weight, evaluate=False)] if _log_terms(weight.integrand) else None
    return [sp.log(weight)] if weight.is_positive or logarithm(weight) is not None else None


def _level(log: sp.Expr, variables: Variables) -> tuple[sp.Symbol, sp.Expr, sp.Expr, sp.Expr] | None:
    """y, size, shift and f, if ``log`` is ln E exp(size (f + shift)) over y."""
    if not (isinstance(log, sp.log) and isinstance(average := log.args[0], Average)):
        return None
    y, terms = average.variable, _log_terms(average.integrand)
    if terms is None or y in variables:
        return None
    variables |= {y}
    constant, varying = [], []
    while terms:
        factor, core = _factored(terms.pop(), variables)
        if core == 1:
            constant.append(factor)
        elif core.is_Add and core.has(Average):
            terms += [factor * each for each in core.args]
        else:
            varying.append((factor, core))
    if not varying:
        return None
    size = sp.Mul(*set.intersection(*(set(sp.Mul.make_args(factor)) for factor, _ in varying)))
    f = sp.Add(*(factor / size * core for factor, core in varying))
    return y, size, sp.Add(*(each / size for each in constant)), f


def _read(log: sp.Expr, variables: tuple[sp.Symbol, ...], plain: int) -> tuple[sp.Expr, ParisiNest] | None:
    """A shift and a nest, if ``log`` is its first size times their sum, with as many levels as can be had.

    ``variables`` are those of the averages around it, of which the first few are ``plain``.
    """
    if (level := _level(log, frozenset(variables))) is None:
        return None
    y, size, shift, f = level
    variables = (*variables, y)
    if inner := _read(f, variables, plain):
        more, nest = inner
        return shift / nest.sizes[0] + more, replace(nest, sizes=(size * nest.sizes[0], *nest.sizes))
    # One average is no nest, and two with no size between them are an ordinary one, as at replica symmetry.
    is_ordinary = len(variables) - plain == 1 and not f.has(Average) and (size.is_number or not plain)
    if is_ordinary or (field := _in_one_field(f, variables)) is None:
        return None
    offset, variances, innermost = field
    return shift, ParisiNest(offset, (sp.Add(*variances[:plain]), *variances[plain:]), (size,), innermost)


def _linear(expr: sp.Expr, variables: Variables) -> Linear | None:
    if expr in variables:
        return {expr: sp.S.One}
    if not variables & expr.free_symbols:
        return {sp.S.One: expr}
    if expr.is_Add:
        parts = [_linear(each, variables) for each in expr.args]
        known = [part for part in parts if part is not None]
        keys = {key for part in known for key in part}
        return None if None in parts else {key: sp.Add(*(each.get(key, 0) for each in known)) for key in keys}
    factor, core = _factored(expr, variables)
    inside = _linear(core, variables) if expr.is_Mul and not core.is_Mul else None
    return None if inside is None else {key: factor * value for key, value in inside.items()}


def _common_scale(variances: list[sp.Expr]) -> sp.Expr:
    """The root of the factors that all variances share. Without it, they do not all move with 1 - q."""
    scale, rest = sp.S.One, variances[0]
    shared = set.intersection(*(set(sp.Mul.make_args(each)) for each in variances))
    rest /= sp.Mul(*shared)
    for factor in sp.ordered(shared):
        base, power = factor.as_base_exp()
        if power.is_odd and base.is_Add and rest.as_coeff_Mul()[0] < 0:  # as in -q0 / (q1 - 1)
            base, rest = -base, -rest
        if power.is_Integer and not base.is_number:
            scale *= base ** (power / 2)
    return scale


def _is_singular(node: sp.log | sp.Pow) -> bool:
    """Whether it is a logarithm, a root or a pole of something that plainly vanishes at some field."""
    base = node.args[0]
    if (node.is_Pow and node.exp.is_Integer and node.exp > 0) or not base.has(FIELD) or base.has(Average):
        return False
    return base.xreplace({FIELD: 0}) == 0 or _linear(base.as_base_exp()[0], frozenset([FIELD])) is not None


def _unbent(u: sp.Expr) -> sp.Expr:
    """A blend of the pieces of ``u``, which is a polynomial if each of them is."""
    return u.replace(
        lambda node: isinstance(node, sp.Min | sp.Max | sp.Abs),
        lambda node: sp.Add(*(sp.Dummy(real=True) * each for each in node.args)),
    )


def _may_hide_a_peak(innermost: sp.Expr) -> bool:
    """Whether it may have a pole or a narrow peak at a place that the tables do not know of."""
    smoothed = [(each.integrand, each.variable) for each in innermost.atoms(Average)]
    for f, x in smoothed or [(innermost, FIELD)]:
        for node, kind, _, first, second in unread(f, x):
            is_harmless = kind is Kind.KINK or (node.is_Pow and node.exp.is_positive)
            if not (is_harmless or (kind is not Kind.POLE and has_known_zeros(_unbent(first - second), x))):
                return True
    return False


def _in_one_field(
    f: sp.Expr, variables: tuple[sp.Symbol, ...]
) -> tuple[sp.Expr, list[sp.Expr], sp.Expr] | None:
    """The field's offset, the variance that each variable adds to it, and ``f`` in terms of FIELD."""
    live = frozenset(variables)
    first: Linear = {}
    scale = offset = sp.S.Zero

    def in_field(form: Linear, own: Variables) -> sp.Expr:
        nonlocal scale, offset
        if not form.keys() >= live:
            raise _NoField
        constant = form.get(sp.S.One, sp.S.Zero)
        if not first:
            first.update(form)
            scale = _common_scale([form[each] ** 2 for each in variables])
            offset = sp.Add(*(t / scale for t in sp.Add.make_args(constant) if not own & t.free_symbols))
        ratio, *others = (form[each] / first[each] for each in variables)
        if any(each != ratio and sp.expand(each - ratio) != 0 for each in others):
            raise _NoField
        moved = (-ratio * scale * each for each in sp.Add.make_args(offset))
        return ratio * scale * FIELD + sp.Add(constant, *moved)

    def rewritten(node: sp.Expr, own: Variables) -> sp.Expr:
        if not live & node.free_symbols:
            return node
        if isinstance(node, Average):
            if node.variable in live:
                raise _NoField
            return Average(rewritten(node.integrand, own | {node.variable}), node.variable)
        if isinstance(node, _ROUGH) and not own & node.free_symbols:
            raise _NoField
        if node.is_Mul and (parts := _factored(node, live))[0] != 1 and parts[1].is_Add:
            return parts[0] * rewritten(parts[1], own)
        terms = sp.Add.make_args(node) if isinstance(node, sp.Expr) else ()
        linear = [each for each in terms if _linear(each, live) is not None]
        if (form := _linear(sp.Add(*linear), live)) and live & form.keys():
            return in_field(form, own) + sp.Add(
                *(rewritten(each, own) for each in terms if each not in linear)
            )
        return node.func(*(rewritten(each, own) for each in node.args))

    try:
        innermost = rewritten(f, frozenset())
    except _NoField:
        return None
    if any(map(_is_singular, innermost.atoms(sp.log, sp.Pow))) or _may_hide_a_peak(innermost):
        return None
    variances = [first[each] ** 2 / scale**2 for each in variables]
    if not sp.Tuple(offset, *variances).free_symbols <= f.free_symbols:  # they hold an inner variable
        return None
    return offset, variances, innermost


class _NoField(Exception):
    """The variables enter in more ways than one, or through a function that no table follows."""
