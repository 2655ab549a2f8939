"""Which method takes the average with one step of breaking for a decoder, and where its search starts."""

import math

import numpy as np

from replicalc.committee.one_step import methods
from replicalc.committee.one_step.methods import Method
from replicalc.committee.one_step.trial import Array
from replicalc.errors import InvalidInput
from replicalc.model.decoders import Decoder

# The largest K of each method.
MULTISETS = 9
SAMPLED = 64  # for a committee; other thresholds are always sampled
SADDLE_POINT = 10**9
RESOLVED_AND = 7


def covers(decoder: Decoder) -> bool:
    """Whether there is a method: for parity, and wherever the output changes once as the positive votes grow."""
    return decoder.family != "spelled" or int(np.count_nonzero(np.diff(decoder.outputs()))) == 1


def needed_fields(decoder: Decoder) -> list[int]:
    """How many fields each output needs on its side, without repeats."""
    if decoder.family in ("committee", "and"):
        first = decoder.K // 2 + 1 if decoder.family == "committee" else decoder.K
    else:
        changes = np.flatnonzero(np.diff(decoder.outputs()))
        if len(changes) > 1:
            raise InvalidInput(
                f"ansatz='1RSB' does not cover decoder={decoder.name!r}, whose output changes {len(changes)} "
                "times as the positive votes grow. It covers 'committee', 'parity', 'and', and every decoder "
                "whose output changes once, such as '00011'. ansatz='RS' covers this one."
            )
        first = int(changes[0]) + 1
    return sorted({first, decoder.K + 1 - first})


def threshold_method(K: int, needed: list[int]) -> tuple[Method, Array]:
    """The method for this threshold, and a rough place to start from: well away from the symmetric solution."""
    if K in needed:
        return methods.all_or_one(K), np.array([K + 0.3, 1.7 + 0.57 * K])
    off_centre = needed[-1] - needed[0]
    start = committee_start(math.log(K))
    if off_centre > 1:
        start = np.array([1.0, 2.7 + (start[1] - 2.7) / (1 + 1.5 * off_centre / math.sqrt(K))])
    if K <= MULTISETS:
        return methods.product_rule(K, needed), start
    if K <= SAMPLED or off_centre > 1:
        return methods.sampled(K, needed), start
    return methods.saddle_point(K, needed) if K <= SADDLE_POINT else methods.many_units(math.log(K)), start


def committee_start(log_K: float) -> Array:
    """A rough logit of q0, and ln c."""
    return np.array([math.log(1.1 + log_K / 2.5), log_K / 2 + 1.8 + 2.5 * math.log(log_K + 0.2)])
