"""Calls and their answers as bytes.

A backend that cannot pickle or unpickle an object itself may hang, or give up all other work. Bytes always arrive,
and whoever opens them can say what is wrong.
"""

import pickle
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cloudpickle

from replicalc.errors import ReplicalcError


@dataclass(frozen=True)
class Lost:
    """Stands for the answer to a call that never gave one."""

    reason: str

    @classmethod
    def through(cls, error: BaseException, what: str, advice: str) -> "Lost":
        """The loss that ``error`` caused."""
        return cls(f"{what} ({type(error).__name__}: {str(error)[:200]}). {advice}")


def death(error: BaseException) -> Lost:
    """The loss of a call whose worker is gone."""
    return Lost.through(
        error,
        "A worker process died: it was killed, ran out of memory, or could not load its task",
        "Run again, with fewer jobs if memory is short.",
    )


def packed(content: object) -> bytes:
    """``content`` as a parcel, or else the news that it cannot be one."""
    try:
        return cloudpickle.dumps(content)
    except Exception as error:
        advice = "Run in one process, or leave out what cannot be pickled."
        return pickle.dumps(Lost.through(error, "A task or its result could not be pickled", advice))


def _opened(parcel: bytes) -> Any:
    try:
        return pickle.loads(parcel)
    except Exception as error:
        advice = "The workers need the same modules as this program."
        return Lost.through(error, "A task or its result could not be unpickled", advice)


def answer(parcel: bytes) -> bytes:
    """On a worker, make the call in ``parcel``. The parcel that goes back holds its value or its exception."""
    call: Callable[[], object] | Lost = _opened(parcel)
    try:
        return packed(call if isinstance(call, Lost) else call())
    except SystemExit as error:
        return packed(death(error))
    except BaseException as error:
        if not isinstance(error, ReplicalcError):
            error.add_note(f"In the worker:\n{traceback.format_exc()}")
        return packed(error)


def received(parcel: bytes | Lost) -> Any:
    """The value that `answer` sent, or a `Lost`. Raises what the call raised."""
    content = parcel if isinstance(parcel, Lost) else _opened(parcel)
    if isinstance(content, BaseException):
        raise content
    return content
