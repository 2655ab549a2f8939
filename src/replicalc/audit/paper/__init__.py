"""The transcription: every numbered equation and quantitative claim of the paper, with the checks that judge it.

Nothing else in the package knows a printed formula. No verdict is stored here but ``definition`` and ``open``.
"""

import difflib
import numbers
import re
from dataclasses import replace

from replicalc.audit.claims import Claim, Declared
from replicalc.audit.paper import approach, count, dominant, generalization, stability
from replicalc.errors import InvalidInput
from replicalc.formulas.catalogue import FIRST_LINES

SECTIONS = {
    "I": ("Introduction", approach.INTRODUCTION),
    "II": ("The volumes of internal representations", approach.VOLUMES),
    "III": ("N_R at large K", count.COUNT),
    "IV": ("N_D at large K", dominant.DOMINANT),
    "V": ("Stability", stability.STABILITY),
    "VI": ("M_D at large K", generalization.GENERALIZATION),
}
CLAIMS: list[Claim | Declared] = [
    replace(claim, section=section) for section, (_, claims) in SECTIONS.items() for claim in claims
]

_BY_NAME = {claim.equation.lower(): claim for claim in CLAIMS}
_NUMBER = re.compile(r"(?:eq(?:n|uation)?\.?)?[\s_-]*\(?\s*([0-9]{1,9})\s*\)?")


def find(typed: object) -> Claim | Declared:
    """The claim with this equation number or name."""
    is_number = isinstance(typed, numbers.Integral) and abs(int(typed)) < 10**9
    if not (is_number or isinstance(typed, str)):
        raise InvalidInput(
            f"An equation cannot be named by this {type(typed).__name__}. Give a number such as 26, or a name."
        )
    text = str(typed).strip()[:100]
    key = re.sub(r"[\s-]+", "_", text.lower())
    if not text.startswith("-") and (match := _NUMBER.fullmatch(text.lower())):
        key = str(int(match[1]) + (int(match[1]) in FIRST_LINES))
    if key in _BY_NAME:
        return _BY_NAME[key]
    names = [name for name in _BY_NAME if not name.isdigit()]
    near = [*difflib.get_close_matches(key, names), *(name for name in names if len(key) > 3 and key in name)]
    advice = (
        f"Did you mean {' or '.join(_BY_NAME[n].equation for n in dict.fromkeys(near))}? " if near else ""
    )
    last = max(int(name) for name in _BY_NAME if name.isdigit())
    raise InvalidInput(
        f"The paper has no equation or claim {text!r}. {advice}"
        f"Give a number from 1 to {last}, or a name that `replicalc audit` lists."
    )
