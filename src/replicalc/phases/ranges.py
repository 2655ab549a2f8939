"""The parameters that a user gives as ranges."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from replicalc.errors import InvalidInput
from replicalc.inputs import real_number
from replicalc.solve.continuation.family import Axis, Contradicted, Family
from replicalc.solve.stationary.coordinates import by_own_names
from replicalc.solve.stationary.landscape import Landscape, quietly
from replicalc.solve.stationary.system import Table

_MARGIN = 1e-3  # of a range, what is left out at an end at which the model's domain ends too
_USUAL_WIDTH = 3.0
_NARROWEST = 1e-9  # of its ends
_EXAMPLES = {
    1: "one parameter as the two ends of a range, as in alpha=(0.5, 1.0)",
    2: "two parameters as ranges, as in T=(0.2, 1.5), h=(-1, 1)",
}

Result = TypeVar("Result")


def family_of(
    landscape: Landscape, parameters: Mapping[str, Any], count: int, is_lenient: bool = False
) -> tuple[Family, tuple[str, ...]]:
    """With this many ranges, in the order given; and a note for each end that had to be moved.

    If it ``is_lenient``, a range may be reversed, and the model need not have a value throughout.
    """
    if "start" in parameters:
        raise InvalidInput("This call follows every branch that it finds, and takes no start.")
    named = by_own_names(landscape.parameters, landscape.unknowns, parameters)
    ranges = {name: ends for name, value in named.items() if (ends := _ends(name, value))}
    if len(ranges) != count:
        other = {1: " For one range, use transitions or branches.", 2: " For two ranges, use phase_diagram."}
        raise InvalidInput(f"Give {_EXAMPLES[count]}, and the others as numbers.{other.get(len(ranges), '')}")
    axes = []
    for name, ends in ranges.items():
        low, high = (real_number(name, each) for each in ends)
        if abs(high - low) <= _NARROWEST * abs(high):
            raise InvalidInput(f"The range of {name} is empty. Give two ends that differ within nine digits.")
        if high < low and not is_lenient:
            raise InvalidInput(
                f"The range of {name} is reversed. Give the lower end first: {name}=({high:g}, {low:g})."
            )
        if any(word in ("integer", "even", "odd") for each, word in landscape.declarations if each == name):
            raise InvalidInput(f"{name} was declared a whole number, so it cannot run over a range.")
        axes.append(Axis(name, *sorted((low, high))))
    landscape.numbers(named | {each.name: each.high for each in axes})
    family = Family(
        landscape, tuple(landscape.numbers(named | {each.name: each.low for each in axes})), tuple(axes)
    )
    with quietly():
        try:
            return _within_the_domain(family)
        except InvalidInput:
            if not is_lenient:
                raise
            landscape.check_conditions(family.parameters([np.array([0.0, 1.0])] * count), -1e-300)
            return family, ()


def _ends(name: str, value: Any) -> list[Any]:
    """Those of a range, or none if the value is a number."""
    if getattr(value, "is_Interval", False):
        return [value.start, value.end]
    if not np.iterable(value) or isinstance(value, str):
        return []
    if len(ends := list(itertools.islice(value, 3))) != 2 or isinstance(value, range):
        raise InvalidInput(
            f"{name}={repr(value)[:40]} is not valid. Give the two ends of a range, as in {name}=(0.5, 1.0). For a "
            "list of values, use solve.sweep."
        )
    return ends


def _at_a_spot(family: Family, values: Mapping[str, float]) -> tuple[list[Any], Table]:
    """The arguments and the results of the generated code at these parameters, in the middle of the domains."""
    landscape = family.landscape
    given = [values.get(*pair) for pair in zip(landscape.parameters, family.given, strict=True)]
    arguments = landscape.placed(list(0.4 + 0.37 * np.arange(family.size)), list(np.array(given)))
    return arguments, np.array(landscape.evaluate(*arguments, 2), dtype=float)


def _trouble(family: Family, values: Mapping[str, float]) -> str:
    """Why there is no model at these parameters, if there is none."""
    landscape = family.landscape
    try:
        landscape.check_conditions(
            [values.get(*pair) for pair in zip(landscape.parameters, family.given, strict=True)]
        )
        arguments, results = _at_a_spot(family, values)
        if not np.isfinite(results).all():
            return str(landscape.failure(arguments) or "")
    except InvalidInput as error:
        return str(error)
    idle = [name for name, size in zip(landscape.unknowns, results[3::2], strict=True) if not size]
    return (
        f"The potential does not depend on {idle[0]}{landscape.place(arguments[3 * family.size :])}."
        if idle
        else ""
    )


def end_note(name: str, end: float, moved: float) -> str:
    """What is said of an end that had to be moved."""
    return f"The model's domain ends at {name} = {end:g}, so {moved:.6g} was taken in its place."


def _within_the_domain(family: Family) -> tuple[Family, tuple[str, ...]]:
    """An end such as T = 0 is natural to write. Differences need room on both sides of it, so it is moved in."""
    axes, notes = list(family.axes), []
    middles = {each.name: float(each.at(0.463)) for each in axes}
    for k, axis in enumerate(family.axes):
        for side, (end, outwards) in enumerate(((axis.low, -1), (axis.high, 1))):
            if not any(
                _trouble(family, middles | {axis.name: each})
                for each in (end, axis.at(side + outwards * _MARGIN / 2))
            ):
                continue
            width = axis.high - axis.low
            # From 0 the position is logarithmic, so that a wide range need not lose its first decades.
            moved = end - outwards * _MARGIN * (width if side or end else min(width, _USUAL_WIDTH))
            if trouble := _trouble(family, middles | {axis.name: moved + outwards * abs(moved - end) / 2}):
                raise InvalidInput(
                    f"The range ({axis.low:g}, {axis.high:g}) of {axis.name} reaches outside the model's "
                    f"domain. {trouble}"
                )
            axes[k] = replace(axes[k], high=moved) if side else replace(axes[k], low=moved)
            notes.append(end_note(axis.name, end, moved))
        if axis.low < 0 < axis.high and (trouble := _trouble(family, middles | {axis.name: 0.0})):
            below, above = (
                _at_a_spot(family, middles | {axis.name: each * 1e-7 * axis.high})[1][::2] for each in (-1, 1)
            )
            if not np.allclose(below, above, rtol=1e-3, atol=0.0):
                raise InvalidInput(
                    f"The range of {axis.name} passes 0, where the model's domain ends. {trouble}"
                )
    return replace(family, axes=tuple(axes)), tuple(notes)


def checked(family: Family, work: Callable[[Family], Result]) -> Result:
    """What ``work`` gives with the generated code; or with the circuit, if that contradicts it anywhere."""
    with quietly():
        while True:
            try:
                return work(family)
            except Contradicted as failure:
                family = replace(family, landscape=failure.landscape)
