"""How many steps of replica symmetry breaking a user asks for."""

import re
from typing import Literal

from replicalc.errors import InvalidInput

Steps = int | Literal["full"]

MOST_STEPS = 10
_STEPS = re.compile(r"(\d{1,6})(?:step)?rsb")


def steps_of(ansatz: object) -> Steps:
    """The number of steps of symmetry breaking that an ansatz names."""
    name = re.sub(r"[\s_\-\N{EN DASH}]+", "", ansatz[:40].lower()) if isinstance(ansatz, str) else ""
    if name in ("full", "frsb", "fullrsb"):
        return "full"
    if not (match := _STEPS.fullmatch("0rsb" if name == "rs" else name)):
        raise InvalidInput(
            f"ansatz={repr(ansatz)[:60]} is unknown. Use 'RS', '1RSB', '2RSB' and so on, or 'full'."
        )
    if int(match[1]) > MOST_STEPS:
        raise InvalidInput(
            f"ansatz={ansatz!r} has too many steps. Give up to {MOST_STEPS}, or ansatz='full'."
        )
    return int(match[1])


def ansatz_name(steps: Steps) -> str:
    """The name that a result shows."""
    return "full" if steps == "full" else f"{steps}RSB" if steps else "RS"
