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


def remembered(key: Hashable) -> list[Any] | None:
    """The list in which to keep the solutions of this kind, or None outside `warm_starts`."""
    memory = _memory.get()
    return None if memory is None else memory.setdefault(key, [])
