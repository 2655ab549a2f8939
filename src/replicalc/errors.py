"""The errors that replicalc raises on purpose."""

from typing import Any


class ReplicalcError(Exception):
    """Base of every error that replicalc raises on purpose."""


class InvalidInput(ReplicalcError, ValueError):
    """An argument lies outside its valid range, or cannot be understood."""


class NoSolution(ReplicalcError):
    """The theory has no saddle point at these arguments."""


class NotConverged(ReplicalcError):
    """A saddle point may exist, but it was not found with an error estimate that holds."""


class Ambiguous(ReplicalcError):
    """There are several stationary points, which ``points`` holds, and nothing says which is the physical one."""

    def __init__(self, message: str, points: tuple[Any, ...] = ()) -> None:
        super().__init__(message)
        self.points = points


class Unresolved(NotConverged):
    """The bare cause of a failure deep in a solve. The solver adds the arguments and the next step."""


class DerivationError(ReplicalcError):
    """A symbolic step has no result: an average does not close, or no dominant balance exists."""
