"""The topics, in the order in which they are derived and published."""

from replicalc_derivations import (
    count,
    count_stability,
    dominant,
    edgeworth,
    free_energy,
    large_k,
    legendre,
    saddle,
    stability,
    teacher,
    unit_kernels,
    vote_shift,
    wide,
)

TOPICS = (
    free_energy,
    saddle,
    legendre,
    dominant,
    count,
    unit_kernels,
    vote_shift,
    large_k,
    edgeworth,
    stability,
    count_stability,
    teacher,
    wide,
)
