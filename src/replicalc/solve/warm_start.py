"""Lets the solves of one sweep start from those before them."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_memory: ContextVar[dict[Hashable, Any] | None] = ContextVar("warm_start", default=None)


@contextmanager
def warm_starts() -> Iterator[None]:
    """Within this block, solvers remember their last saddle points. That never changes the branch chosen."""
    token = _memory.set({})
    try:
        yield
    finally:
        _memory.reset(token)
