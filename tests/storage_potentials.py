"""The derived potential of spherical storage with some steps, and its limit at the capacity, for any overlap map."""

from replicalc_derivations.broken import capacity
from replicalc_derivations.symbols import Q2, alpha, q


def potential(steps, constraint, overlap_map, load):
    own, value = capacity.storage(steps, constraint, ((Q2, overlap_map(q)),))
    return own.explicit(value).subs(alpha, load), own.unknowns(value)[0]


def least_load(steps, constraint, overlap_map):
    own, _ = capacity.storage(steps, constraint, ((Q2, overlap_map(q)),))
    load, unknowns = capacity.capacity(own.page, own, overlap_map(q).diff(q).subs(q, 1))
    return own.explicit(load), unknowns
