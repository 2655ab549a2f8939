"""The topics, in the order in which they are derived and published."""

from replicalc_derivations import large_load
from replicalc_derivations.broken import parisi
from replicalc_derivations.committee.asymptotics import (
    crossover,
    gardner_capacity,
    inner_mode,
    large_k,
    learning_curve,
    many_units,
    replicon_laws,
)
from replicalc_derivations.committee.kernels import edgeworth, large_k_gradient, unit_kernels, votes
from replicalc_derivations.committee.one_step import capacity
from replicalc_derivations.committee.representations import (
    count,
    count_saddle,
    count_stability,
    dominant,
    free_energy,
    legendre,
    parity,
    saddle,
    stability,
    teacher,
    teacher_free_energy,
    vote_shift,
)
from replicalc_derivations.one_field import activation, built_in, wide

TOPICS = (
    free_energy,
    saddle,
    legendre,
    dominant,
    count,
    count_saddle,
    unit_kernels,
    vote_shift,
    large_k,
    large_k_gradient,
    many_units,
    large_load,
    gardner_capacity,
    parity,
    edgeworth,
    votes,
    stability,
    count_stability,
    teacher_free_energy,
    teacher,
    wide,
    replicon_laws,
    learning_curve,
    crossover,
    activation,
    inner_mode,
    built_in,
    parisi,
    capacity,
)
