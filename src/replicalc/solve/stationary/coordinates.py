"""The domains of a potential's unknowns, and the coordinates that the solver measures them by.

A coordinate runs over the whole real line: it is a logit between two ends, and a logarithm beside one.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from replicalc.errors import InvalidInput
from replicalc.inputs import real_number
from replicalc.solve.stationary.point import Point, hint, own_name
from replicalc.solve.stationary.system import Table

# Generated code takes each unknown with its distances from the two ends of its domain, and then the parameters.
Generated = Callable[..., tuple[Any, ...]]

# A 0 passes for either sign, since what SymPy simplifies holds in that limit, and zero fields are common.
_VIOLATIONS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("positive", "nonnegative"), lambda value: value < 0),
    **dict.fromkeys(("negative", "nonpositive"), lambda value: value > 0),
    "integer": lambda value: value % 1 != 0,
    "even": lambda value: value % 2 != 0,
    "odd": lambda value: value % 2 != 1,
}


def by_own_names(names: Sequence[str], unknowns: Sequence[str], given: Mapping[str, Any]) -> dict[str, Any]:
    """The values of the parameters with these ``names``. No other may be given."""
    takes = f"The parameters are: {', '.join(names)}." if names else "It has no parameters."
    found = {}
    for typed, value in given.items():
        name = own_name(typed, (*names, *unknowns))
        if name in unknowns:
            raise InvalidInput(f"{name} is an unknown, and takes no value. To start from one, give start=.")
        if name not in names:
            raise InvalidInput(f"The potential has no parameter {name!r}.{hint(name, names)} {takes}")
        if name in found:
            raise InvalidInput(f"The parameter {name} is given twice, under two spellings.")
        found[name] = value
    if missing := [name for name in names if name not in found]:
        raise InvalidInput(
            f"The parameter {missing[0]} has no value. Give it by name, or list it among the unknowns with its "
            f"domain. {takes}"
        )
    return found


@dataclass(frozen=True)
class Domains:
    """Each of ``domains`` takes the unknowns before its own, and the parameters.

    It gives two ends and a width. If those move with earlier unknowns, the slopes of both ends in each of them follow.
    """

    unknowns: tuple[str, ...]
    parameters: tuple[str, ...]
    domains: tuple[Generated, ...]
    declarations: tuple[tuple[str, str], ...]

    def check_declarations(self, values: Mapping[str, Any]) -> None:
        """Refuse a value that goes against what SymPy was told of its symbol."""
        for name, word in self.declarations:
            if name in values and np.any(_VIOLATIONS[word](np.asarray(values[name]))):
                raise InvalidInput(
                    f"{name} was declared {word}, and its value is not. SymPy may have simplified the expression by "
                    f"that already. Declare it as Symbol({name!r}, real=True), and write the expression again."
                )

    def place(self, given: Sequence[Any], digits: int = 10) -> str:
        """The parameters, for a message."""
        pairs = zip(self.parameters, given, strict=True)
        return " at " * bool(self.parameters) + ", ".join(
            f"{name}={np.ravel(value)[0]:.{digits}g}" for name, value in pairs
        )

    def ends(self, index: int, arguments: Sequence[Any], given: Sequence[Any]) -> tuple[Any, ...]:
        """The domain of one unknown, where the generated code has these ``arguments``."""
        return self.domains[index](*arguments[: 3 * index], *given)

    def ends_at(self, coordinates: Sequence[float], given: Sequence[float]) -> Table:
        """A row of the lower ends and one of the upper, at these coordinates."""
        arguments = self.placed(coordinates, given)
        return (
            np.array([self.ends(k, arguments, given)[:2] for k in range(len(self.unknowns))]).reshape(-1, 2).T
        )

    def stairs(self, given: Sequence[float]) -> Any:
        """`Surface.stairs`: a step is an unknown whose domain moves with an earlier one."""
        carried = self.charted([0.0] * len(self.unknowns), given)[2]
        stairs = np.arange(len(carried))
        for index, slopes in enumerate(carried):
            for below in np.flatnonzero(slopes)[-1:]:
                stairs[index] = stairs[below] if carried[below] else index
        return stairs

    def placed(self, coordinates: Sequence[Any], given: Sequence[Any]) -> list[Any]:
        """The arguments of the generated code at these coordinates."""
        return self.charted(coordinates, given)[0]

    def charted(
        self, coordinates: Sequence[Any], given: Sequence[Any]
    ) -> tuple[list[Any], list[Any], list[list[Any]]]:
        """Those arguments; each unknown's derivative in its coordinate; and those in the earlier unknowns."""
        arguments, rates, carried = list[Any](), [], []
        for index, t in enumerate(coordinates):
            low, high, width, *slopes = self.ends(index, arguments, given)
            is_lost = ~np.isfinite(sum(np.square(each) for each in arguments[::3]))  # a search has run off
            if not (np.greater_equal(width, 0) | is_lost).all():
                raise InvalidInput(
                    f"The domain of {self.unknowns[index]} is empty{self.place(given)}: its lower end must lie "
                    "below its upper one."
                )
            has_low, has_high = np.isfinite(low).any(), np.isfinite(high).any()
            if has_low and has_high:
                share, rest = special.expit(t), special.expit(-t)
                above, below = width * share, width * rest
                value, rate = np.where(t < 0, low + above, high - below), above * rest
            else:
                above, below, share, rest = np.exp(t), np.exp(-t), has_high, has_low
                value = low + above if has_low else high - below if has_high else np.sinh(t)
                rate = above if has_low else below if has_high else np.cosh(t)
            arguments += [value, above, below]
            rates.append(rate)
            carried.append([rest * a + share * b for a, b in zip(slopes[::2], slopes[1::2], strict=True)])
        return [*arguments, *given], rates, carried

    def coordinates(self, start: object, given: Sequence[float], is_closed: bool) -> Table:
        """The coordinates of a start. An unknown that it leaves out begins in the middle of its domain.

        They are infinite on an edge, where it may lie if the domain ``is_closed``, or if it is a `Point`.
        """
        if isinstance(start, Point):
            start, is_closed = {name: start[name] for name in self.unknowns}, True
        if not isinstance(start, Mapping):
            raise InvalidInput(
                f"start={repr(start)[:60]} is not valid. Give values by name, as in {{'q': 0.4}}."
            )
        named = {
            own_name(str(getattr(key, "name", key)), self.unknowns): value for key, value in start.items()
        }
        for name in named.keys() - self.unknowns:
            raise InvalidInput(
                f"start names {name!r}, which is not an unknown.{hint(name, self.unknowns)} The unknowns are: "
                f"{', '.join(self.unknowns) or 'none'}."
            )
        point = np.zeros(len(self.unknowns))
        for index, name in enumerate(self.unknowns):
            if name in named:
                low, high, *_ = self.ends(index, self.placed(list(point), given), given)
                is_end = is_closed and any(
                    isinstance(named[name], float) and named[name] == end for end in (low, high)
                )
                value = named[name] if is_end else real_number(f"start[{name!r}]", named[name])
                if not (low <= value <= high if is_closed else low < value < high):
                    raise InvalidInput(
                        f"start has {name}={value:g}, outside its {'open ' * (not is_closed)}domain "
                        f"({low:g}, {high:g})."
                    )
                if value in (low, high):
                    point[index] = math.inf if value == high else -math.inf
                elif math.isinf(low) and math.isinf(high):
                    point[index] = math.asinh(value)
                else:
                    above, below = (
                        math.log(each) if each < math.inf else 0.0 for each in (value - low, high - value)
                    )
                    point[index] = above - below
        return point
