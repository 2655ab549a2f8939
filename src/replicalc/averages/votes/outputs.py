"""A decoder's outputs as rows of 0 and 1 over the number of + votes."""

import numpy as np

from replicalc.averages.votes.interface import Array
from replicalc.model.decoders import Decoder


def is_threshold(decoder: Decoder) -> bool:
    """Whether the output changes once as the + votes go from none to all. Not for a huge parity or AND."""
    return decoder.family == "committee" or np.count_nonzero(np.diff(decoder.outputs())) == 1


def output_rows(decoder: Decoder) -> Array:
    """A row for each output whose averages differ: 1 where that many + votes give it.

    Negating every vote changes no average, so a row may be mirrored. A threshold's rows are made to rise, and
    an odd committee then has a single one.
    """
    row = np.array(decoder.outputs(), dtype=float)
    first, second = (each if each[-1] >= each[0] else each[::-1] for each in (row, 1 - row))
    same = np.array_equal(first, second) or np.array_equal(first, second[::-1])
    return np.array([first] if same else [first, second])


def with_complements(rows: Array) -> Array:
    """The rows, and then the other output of each: a teacher needs P and 1 - P, both to relative accuracy."""
    return np.concatenate([rows, 1 - rows])
