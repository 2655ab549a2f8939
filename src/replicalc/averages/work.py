"""A limit on the arithmetic of one solve. It counts operations, so a call ends the same way on any machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from replicalc.errors import Unresolved

_LARGEST_TABLE = 5e6  # entries; a dozen such arrays fit in 500 MB


class OutOfWork(Unresolved):
    """The solve has used up its allowance."""


@dataclass
class Account:
    """The work allowed and done, in about the nanoseconds that it takes on one core."""

    limit: float
    spent: float = 0.0


_accounts: ContextVar[tuple[Account, ...]] = ContextVar("work", default=())


@contextmanager
def work_limit(limit: float) -> Iterator[Account]:
    """Within this block, `spend` raises `OutOfWork` once the total passes ``limit``. Blocks may be nested."""
    account = Account(limit)
    token = _accounts.set((*_accounts.get(), account))
    try:
        yield account
    finally:
        _accounts.reset(token)


def check_table_size(entries: int) -> None:
    """Refuse a table of combinations of nodes before it fills the memory."""
    if entries > _LARGEST_TABLE:
        raise OutOfWork("the averages need a finer grid than fits in memory")


def spend(work: float) -> None:
    """Book work that is about to be done."""
    for account in _accounts.get():
        account.spent += work
        if account.spent > account.limit:
            raise OutOfWork("the averages did not settle within the limit on their work")
