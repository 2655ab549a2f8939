"""``replicalc scalings``: the derived large-K laws beside solved saddle points, and the capacity against K."""

import math
import textwrap
from collections.abc import Iterable
from typing import Any

import typer

_LOADS = (10.0, 100.0, 1000.0)
_LARGE_K = 10**100 + 1
_SIZES = {"3": 3, "9": 9, "101": 101, "10^6+1": 10**6 + 1, "10^100+1": _LARGE_K}
_RULED_OUT = "!"


def scalings() -> None:
    """Print the scalings of q, q*, Q2 and Gamma, then the estimates of the capacity and its proved bounds."""
    _overlaps()
    _capacities()


def _law(equation: str) -> str:
    from replicalc import formulas
    from replicalc.formulas.text import to_text

    formula = formulas.get(equation)
    return f"({equation})  {to_text(formula.lhs)} = {to_text(formula.expr)}"


def _print(heading: Iterable[str], columns: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    """Right-aligned columns. A narrow terminal wraps the lines, and so never crops a number."""
    cells = [list(columns), *map(list, rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    header, *body = ("  " + "   ".join(map(str.rjust, line, widths)).rstrip() for line in cells)
    typer.echo(
        "\n".join(
            [*heading, "", header, "  " + "\N{BOX DRAWINGS LIGHT HORIZONTAL}" * (len(header) - 2), *body, ""]
        )
    )


def _overlaps() -> None:
    from replicalc import solve
    from replicalc_generated import asymptotics

    points = [solve.dominant(K=_LARGE_K, alpha=alpha, tol=1e-8) for alpha in _LOADS]
    laws = {
        "1-q": ("one_minus_q", asymptotics.storage_one_minus_q(_LOADS)),
        "1-Q2": ("one_minus_Q2", asymptotics.storage_one_minus_Q2(_LOADS)),
        "1-q*": ("one_minus_q_star", asymptotics.storage_one_minus_q_star(_LOADS, _LARGE_K)),
    }
    rows = []
    for label, (field, values) in laws.items():
        for point, law in zip(points, values, strict=True):
            solved = getattr(point, field)
            rows.append((label, f"{point.alpha:g}", f"{solved:.6e}", f"{law:.6e}", f"{solved / law:.6f}"))
    # The law for 1-q* goes as the square of Gamma, so a solved q* measures it.
    ratio = math.sqrt(points[-1].one_minus_q_star / laws["1-q*"][1][-1])
    gamma = asymptotics.GAMMA
    rows.append(("Gamma", f"{_LOADS[-1]:g}", f"{gamma * ratio:.7f}", f"{gamma:.7f}", f"{ratio:.6f}"))
    heading = [
        "Derived scalings, beside saddle points solved at K = 10^100+1:",
        "",
        *map(_law, ("24", "25", "26", "27")),
    ]
    _print(heading, ("", "alpha", "solved", "scaling", "ratio"), rows)


def _capacities() -> None:
    from replicalc import solve
    from replicalc.committee import ladder

    solved = {
        estimate: [solve.capacity(K=K, **estimate.arguments) for K in _SIZES.values()]
        for estimate in ladder.AT_ANY_K
    }
    rows = [
        [estimate.name, *(_estimate(each.alpha, each.uncertainty["alpha"], each.K) for each in results), ""]
        for estimate, results in solved.items()
    ]
    full = solve.capacity(K=ladder.FULL_K, **ladder.FULL.arguments)
    rows.append(
        [ladder.FULL.name, *[""] * len(_SIZES), _estimate(full.alpha, full.uncertainty["alpha"], full.K)]
    )
    rows.append(["law (21)", *(_estimate(each.asymptote, 0, each.K) for each in solved[ladder.COUNT]), ""])
    heading = [
        "The committee's capacity, in patterns a weight. Replica estimates, not proved:",
        "",
        *(f"  {each.name}: {each.meaning}" for each in (*ladder.AT_ANY_K, ladder.FULL)),
        f"  law {_law('21')}, the limit of alpha_R at large K",
    ]
    _print(heading, ["K", *(f"{label} " for label in (*_SIZES, "inf"))], rows)
    typer.echo(f"  {_RULED_OUT} Above a proved bound, so it cannot be the capacity.\n")

    rows = [
        [bound.name, *(f"{math.ceil(1000 * bound.at(K)) / 1000:.3f}" for K in _SIZES.values())]
        for bound in ladder.BOUNDS
    ]
    heading = [
        "Upper bounds, proved without replicas (docs/bound.md), and rounded up:",
        "",
        *(f"  {each.name}: {each.meaning}" for each in ladder.BOUNDS),
    ]
    _print(heading, ["K", *_SIZES], rows)
    typer.echo(textwrap.fill(ladder.HEURISTIC, 80))


def _estimate(alpha: Any, error: float, K: float) -> str:
    """The digits that ``error`` supports, to three decimals at most, and a mark if a bound at ``K`` refutes them."""
    from replicalc.committee import ladder
    from replicalc.tables import digits

    text = digits.bounded(alpha, max(error, 1e-3), 5)
    return text + (_RULED_OUT if alpha - error > ladder.ceiling(K) else " ")
