"""A tree machine with real weights: K units, each with its own N/K inputs, and a decoder of their votes."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Inputs = Literal["gaussian", "binary"]


@dataclass(frozen=True)
class Machine:
    """``outputs[c]`` is whether the output is +1 when ``c`` units vote +1. There are ``P`` examples."""

    outputs: tuple[bool, ...]
    weights_per_unit: int
    P: int
    inputs: Inputs

    @property
    def K(self) -> int:
        return len(self.outputs) - 1

    @property
    def N(self) -> int:
        return self.K * self.weights_per_unit

    def draw_inputs(self, rng: np.random.Generator, count: int) -> Floats:
        """``count`` random patterns, indexed by unit, pattern and input."""
        shape = (self.K, count, self.weights_per_unit)
        return rng.standard_normal(shape) if self.inputs == "gaussian" else rng.choice([-1.0, 1.0], shape)

    def decode(self, positive_votes: NDArray[np.int64]) -> Flags:
        """The output for each number of positive votes."""
        return np.array(self.outputs)[positive_votes]

    def steps(self) -> list[int]:
        """The numbers of positive votes at which one more changes the output."""
        return [count for count in range(self.K) if self.outputs[count] != self.outputs[count + 1]]

    def chance_of_deciding(self) -> float:
        """The chance that one unit's vote decides the output, when the others vote at random."""
        return sum(math.comb(self.K - 1, count) for count in self.steps()) / 2 ** (self.K - 1)


def normalised(vectors: Floats) -> Floats:
    """Unit vectors along the last axis."""
    return vectors / np.sqrt((vectors**2).sum(axis=-1, keepdims=True))
