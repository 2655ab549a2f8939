"""The errors that replicalc raises on purpose."""


class ReplicalcError(Exception):
    """Base of every error that replicalc raises on purpose."""


class InvalidInput(ReplicalcError, ValueError):
    """An argument lies outside its valid range, or cannot be understood."""


class NoSolution(ReplicalcError):
    """The theory has no saddle point at these arguments."""


class NotConverged(ReplicalcError):
    """A saddle point may exist, but it was not found with an error estimate that holds."""


class Unresolved(NotConverged):
    """The bare cause of a failure deep in a solve. The solver adds the arguments and the next step."""


class DerivationError(ReplicalcError):
    """A symbolic step has no result: an average does not close, or no dominant balance exists."""
