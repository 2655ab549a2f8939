"""Newton's method within a trust region: one iteration, which steps on a linear model of equations to find their
root, or on a quadratic model of a value to find its minimum.
"""

from typing import Any, Protocol, Self, TypeVar

import numpy as np


class LocalModel(Protocol):
    """What is known near the present point, or near each of a batch of them."""

    most_steps: int
    longest_step: float

    def is_finished(self, radius: Any) -> Any:
        """Whether it has converged, or cannot within a trust region of this radius."""

    def after_step(self, radius: Any) -> tuple[Self, Any, Any]:
        """The model after a trial step, the step's length, and the share of the promised progress that it made.

        A step that makes none is not taken.
        """


Local = TypeVar("Local", bound=LocalModel)


def newton(model: Local, radius: Any) -> Local:
    """The model at which the iteration ends, from a trust region of this radius."""
    for _ in range(model.most_steps):
        if np.all(model.is_finished(radius)):
            break
        model, length, progress = model.after_step(radius)
        wider = np.minimum(np.maximum(radius, 2 * length), model.longest_step)
        narrower = length / np.where(progress > 0, 2, 4)
        radius = np.where(progress > 0.7, wider, np.where(progress >= 0.25, radius, narrower))
    return model
