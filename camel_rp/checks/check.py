"""A check is an async function of a record. It gives a mark, or None if it has nothing to say."""

from collections.abc import Awaitable, Callable

from camel_rp.core.marks import Mark
from camel_rp.core.records import Record

Check = Callable[[Record], Awaitable[Mark | None]]


def rejection(name: str, reason: str) -> Mark | None:
    """A mark that rejects, or None if the reason is empty."""
    return Mark(name, True, None, reason) if reason else None
