"""What the asymptotic topics share: how a series becomes a step, a formula and a generated function."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import sympy as sp

from replicalc.symbolic import finite_parts
from replicalc.symbolic.balance import Balance
from replicalc.symbolic.boundary_layer import FinitePart
from replicalc.symbolic.expansion import Names, expand
from replicalc.symbolic.nodes import LineIntegral
from replicalc.symbolic.page import BigO, Page, shown
from replicalc.symbolic.power_log import LOG, Series, log_coefficients
from replicalc.symbolic.records import Definitions, Expansion, Formula, needed
from replicalc_derivations.parts.networks import OverlapMap
from replicalc_derivations.symbols import Q2, K, alpha, eps, in_overlaps, log_K, one_minus_Q2, q

scale = sp.Symbol("s", positive=True)  # the leading term of a capacity
shifted_log = sp.Symbol("L", real=True)  # ln s, less a constant

LAYER_CHECK = "tests/symbolic/test_expansion.py::test_boundary_layer_formula_against_quadrature"
ASYMPTOTIC = "The series is asymptotic: further terms help only far enough out"
FURTHER_ORDERS = (
    "Newton's method on the series of the entropy gives the further orders, in the leading term s."
)


@dataclass(frozen=True)
class Law:
    """The terms of an asymptotic series, largest first, and the abbreviations in them.

    ``remainders`` are the orders of what is left out after one term, two terms and so on, as far as known.
    """

    terms: tuple[sp.Expr, ...]
    where: Definitions = ()
    remainders: tuple[sp.Expr, ...] = ()

    @classmethod
    def of(cls, series: Series, where: Definitions = (), count: int | None = None) -> "Law":
        """The first ``count`` terms of a series, with each coefficient's common factors pulled out."""
        pulled = {exponent: sp.factor_terms(c) for exponent, c in series.terms.items()}
        log = sp.log(series.small.as_base_exp()[0])
        orders = [
            series.small**e * log ** max(log_coefficients(sp.expand(c))) for e, c in series.terms.items()
        ]
        return cls(Series(series.small, pulled, series.order).summands()[:count], where, tuple(orders[1:]))

    @property
    def leading(self) -> sp.Expr:
        """The first term, with its abbreviations written out."""
        return self.terms[0].subs(reversed(self.where))

    @property
    def expr(self) -> sp.Expr:
        """The sum of the terms."""
        return sp.Add(*self.terms)

    @property
    def remainder(self) -> sp.Expr | None:
        """The order of what all the terms leave out. None if they are exact, or if it was not worked out."""
        return self.remainders[len(self.terms) - 1] if len(self.remainders) >= len(self.terms) else None

    def plus(self, addend: sp.Expr) -> "Law":
        """This law with ``addend`` as a part of its first term."""
        return replace(self, terms=(addend + self.terms[0], *self.terms[1:]))

    def complement(self) -> "Law":
        """1 less this law: the overlap, from the law of its distance to 1."""
        return replace(self, terms=tuple(-term for term in self.terms)).plus(sp.S.One)

    def naming(self, constant: sp.Symbol, part: FinitePart) -> "Law":
        """This law with a symbol for a finite part, and the number as its definition."""
        terms = tuple(term.xreplace({part: constant}) for term in self.terms)
        return replace(self, terms=terms, where=needed(((constant, _value(part)), *self.where), *terms))

    def expansion(self, name: str, summary: str) -> Expansion:
        """The generated function ``asymptotics.name``."""
        used = sp.Tuple(*self.terms, *(meaning for _, meaning in self.where)).free_symbols
        arguments = tuple(symbol for symbol in (alpha, K, log_K) if symbol in used)
        return Expansion("asymptotics", name, summary, arguments, self.terms, self.where)

    def publish(self, page: Page, name: str, title: str, lhs: sp.Expr, **details: Any) -> Formula:
        """Close the page's steps with the sum of all the terms."""
        return page.formula(name, title, lhs, self.expr, self.where, remainder=self.remainder, **details)


@shown.register
def _(law: Law) -> sp.Expr:
    return law.expr + (0 if law.remainder is None else BigO(law.remainder))


@shown.register
def _(balance: Balance) -> sp.Expr:
    return balance.dominant


@cache
def _value(part: FinitePart) -> sp.Float:
    return finite_parts.evaluate(part)


def series(expr: sp.Expr, small: sp.Expr, terms: int = 1, names: Names | None = None) -> Law:
    """The first terms of ``expr`` as ``small`` vanishes. One more is computed, for the order of the rest."""
    return Law.of(expand(expr, small, terms + 1, names), count=terms)


def at_root(root: Balance, expr: sp.Expr, terms: int = 1, *constant: sp.Expr) -> Law:
    """The first terms of ``expr`` at the root of a balance. ``constant`` is a symbol and its finite part."""
    law = Law.of(root.expand(expr, terms + 1), count=terms)
    return law.naming(*constant) if constant else law


def through(overlap_map: OverlapMap, expr: sp.Expr) -> sp.Expr:
    """``expr`` in 1 - q alone, with Q2 given by this map."""
    return expr.xreplace({Q2: overlap_map.value, one_minus_Q2: overlap_map.complement}).xreplace({q: 1 - eps})


def in_K(expr: sp.Expr) -> sp.Expr:
    """``expr`` with ln K written out."""
    return expr.xreplace({log_K: sp.log(K)})


def as_integrals(expr: sp.Expr) -> sp.Expr:
    """``expr`` with its finite parts shown as integrals that converge."""
    return expr.replace(FinitePart, _convergent)


@cache
def _convergent(integrand: sp.Expr, u: sp.Symbol) -> sp.Expr:
    """Over the real line, or else with both halves folded together and the terms that grow taken off."""
    folded = FinitePart(integrand, u).rewrite(sp.Integral, deep=False)
    if not folded.has(sp.Heaviside):
        return LineIntegral(integrand, u)
    whole = folded.function.xreplace({folded.variables[0]: (size := sp.Dummy(positive=True))})
    within, beyond = (
        whole.xreplace({step: step.subs(size, at) for step in whole.atoms(sp.Heaviside)}) for at in (0, 2)
    )
    # Terms that are integrable at 0 have no finite part from there on, and may be taken off everywhere.
    is_integrable = expand(sp.expand(within - beyond), size).valuation > -1
    return sp.Integral((beyond if is_integrable else whole).xreplace({size: u}), (u, 0, sp.oo))


def new_page(*constants: tuple[sp.Symbol, FinitePart]) -> Page:
    """A page in the notation of the asymptotic topics. It shows these finite parts by their names."""
    names = {part: name for name, part in constants}
    return Page(lambda expr: in_overlaps(in_K(as_integrals(expr.xreplace(names)))))


def across_layer(page: Page, text: str, average: sp.Expr, small: sp.Symbol, *options: Any) -> sp.Expr:
    """The `series` of an average with a boundary layer. The formula behind it is typed in."""
    law = series(average, small, *options)
    page.quote(text, average, shown(law), by=LAYER_CHECK)
    return law.expr


def balance(page: Page, text: str, find: Callable[..., Balance], *arguments: Any) -> Balance:
    """Solve the condition that ``text`` states by ``find(*arguments)``, and show the terms that balance."""
    return page.derive(
        f"{text} Try a power law for the unknown. Only one exponent lets the largest terms cancel at a positive "
        "root, and these are the terms.",
        sp.S.Zero,
        find,
        *arguments,
    )


def vanishing_load(
    entropy: sp.Expr,
    solve: Callable[[sp.Expr, sp.Symbol], Balance],
    first: Balance,
    terms: int,
    *constant: sp.Expr,
) -> Law:
    """The load at which an entropy vanishes as ln K grows, from the balance that gives its leading term.

    The series runs in that leading term s, and in ``L = ln s + constant``, which keeps it short.
    """
    leading = first.expand(alpha).as_expr()
    (inverse,) = sp.solve(leading - scale, log_K)
    load = solve(entropy.subs(log_K, inverse), scale).expand(alpha, terms + 1)

    logarithmic = next(c for c in load.terms.values() if c.has(LOG))
    shift = sp.expand(-logarithmic.subs(LOG, 0) / logarithmic.diff(LOG))  # LOG is -ln s
    shortened = [(e, c.subs(LOG, shift - shifted_log)) for e, c in load.first(terms).terms.items()]
    where = ((scale, leading), (shifted_log, sp.log(scale) + shift))
    law = replace(Law.of(Series.of(load.small, shortened), where), remainders=Law.of(load).remainders)
    return law.naming(*constant) if constant else law
