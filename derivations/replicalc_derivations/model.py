"""The model: all that is typed in about the machine. Every topic starts from here.

A tree committee machine has K hidden units with separate inputs. Unit l votes
``tau_l = sign(J_l . xi_l)``, and a decoder turns the votes into the output. The weights that store
P = alpha N patterns with one given table of votes (an internal representation) have the volume V, (1).
"""

from collections.abc import Callable
from dataclasses import dataclass

import sympy as sp

from replicalc.symbolic.overlap_matrix import OverlapMatrix


def spherical_weights(overlaps: OverlapMatrix) -> sp.Expr:
    """The log-volume, per weight, of real weight vectors of unit norm that have these overlaps."""
    return overlaps.log_determinant() / 2


@dataclass(frozen=True)
class Model:
    """The parts of a machine. At finite K the decoder stays abstract, as the trace over allowed votes.

    ``majority_layers`` fixes it for large K: that many layers of wide majority votes lie between the units
    and the output.
    """

    weights_entropy: Callable[[OverlapMatrix], sp.Expr] = spherical_weights
    majority_layers: int = 1


COMMITTEE = Model()
PERCEPTRON = Model(majority_layers=0)
TWO_LAYERS = Model(majority_layers=2)
