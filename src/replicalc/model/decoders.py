"""Decoders: the machine's output as a function of the number of positive votes."""

from dataclasses import dataclass
from typing import Literal

from replicalc.errors import InvalidInput

MAX_SPELLED_UNITS = 128

Family = Literal["committee", "parity", "and", "spelled"]
NAMES: tuple[Family, ...] = ("committee", "parity", "and")


@dataclass(frozen=True)
class Decoder:
    """A decoder of ``K`` votes.

    ``name`` is one of `NAMES`, or the output for 0, 1, ... K positive votes spelled in digits.
    ``family`` is the named decoder that it equals after negating the output or all the votes, if any:
    neither changes a result of the theory.
    """

    K: int
    name: str
    family: Family

    def outputs(self) -> tuple[bool, ...]:
        """Whether the output is +1, for 0, 1, ... K positive votes. Only for a K that can be listed."""
        return _outputs(self.name, self.K)


def _outputs(name: str, K: int) -> tuple[bool, ...]:
    counts = range(K + 1)
    if name == "committee":
        return tuple(2 * positive > K for positive in counts)
    if name == "parity":
        return tuple((K - positive) % 2 == 0 for positive in counts)
    if name == "and":
        return tuple(positive == K for positive in counts)
    return tuple(digit == "1" for digit in name)


def _family(spelling: str, K: int) -> Family:
    outputs = _outputs(spelling, K)
    negated = tuple(not output for output in outputs)
    for name in NAMES:
        if _outputs(name, K) in (outputs, negated, outputs[::-1], negated[::-1]):
            return name
    return "spelled"


def decoder_name(decoder: object) -> str:
    """The clean form of a decoder's name or spelling, whatever K is."""
    name = decoder.strip().lower() if isinstance(decoder, str) else ""
    if name in NAMES or (name and set(name) <= {"0", "1"}):
        return name
    raise InvalidInput(
        f"decoder={repr(decoder)[:60]} is unknown. Use 'committee', 'parity', 'and', or the output for "
        "0, 1, ... K positive votes as a string of 0 and 1, such as '0011' for K=3."
    )


def parse_decoder(decoder: object, K: int) -> Decoder:
    """The decoder of ``K`` votes with this name or spelling."""
    name = decoder_name(decoder)
    for family in NAMES:
        if name == family:
            return Decoder(K, name, family)
    if len(name) > MAX_SPELLED_UNITS + 1:
        raise InvalidInput(
            f"The decoder has {len(name)} digits; the limit is {MAX_SPELLED_UNITS + 1}. "
            "Use 'committee', 'parity' or 'and' for a larger K."
        )
    if len(name) != K + 1:
        raise InvalidInput(
            f"decoder={name!r} has {len(name)} digits, but K={K} needs {K + 1}: "
            "give one output for each of 0, 1, ... K positive votes."
        )
    if len(set(name)) == 1:
        raise InvalidInput(f"decoder={name!r} is constant and stores nothing. Use both 0 and 1.")
    return Decoder(K, name, _family(name, K))
