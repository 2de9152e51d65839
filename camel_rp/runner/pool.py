"""A bounded pool of conversations that pulls its work lazily, and stops cleanly."""

import asyncio
import gc
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from camel_rp.core.errors import Paused
from camel_rp.core.halt import Halt, Halted
from camel_rp.text.terminal import say

Item = TypeVar("Item")

_GRACE_SECONDS = 3
"""How long an interrupted run waits for the replies that it is already paying for."""
_GRACE_ON_PAUSE = 30
"""How long a pausing run waits for tools and people. A model call is waited for until its own timeout."""
_POLL_SECONDS = 0.1
_ALLOCATIONS_PER_COLLECTION = 200_000
"""More objects than 1,000 calls in flight hold, so that only real growth starts a collection."""


@contextmanager
def rarer_collections() -> Iterator[None]:
    """Run the garbage collector less often, and exempt what existed before the run, which is mostly imported code.

    At its default pace it keeps scanning the calls in flight, for a fifth of the CPU time.
    """
    before, is_ours_to_freeze = gc.get_threshold(), not gc.get_freeze_count()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION, 2, 2)
    if is_ours_to_freeze:
        gc.freeze()
    try:
        yield
    finally:
        gc.set_threshold(*before)
        if is_ours_to_freeze:
            gc.unfreeze()


async def drain(
    items: Iterator[Item],
    handle: Callable[[Item], Awaitable[bool]],
    size: int,
    halt: Halt,
    has_calls_in_flight: Callable[[], bool],
) -> None:
    """Handle the items, `size` at a time. `handle` returns whether to take more, and an exception halts them all."""

    async def work() -> None:
        try:
            for item in items:
                if halt.cause or not await handle(item):
                    return
        except Halted:
            pass
        except Exception as error:
            halt.set(error)

    workers = [asyncio.create_task(work()) for _ in range(size)]
    everyone, halted = asyncio.gather(*workers, return_exceptions=True), asyncio.create_task(halt.wait())
    try:
        either: list[asyncio.Future[Any]] = [everyone, halted]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        await asyncio.wait([everyone], timeout=_GRACE_ON_PAUSE if isinstance(halt.cause, Paused) else _GRACE_SECONDS)
        if isinstance(halt.cause, Paused) and has_calls_in_flight():
            say("Pausing once the replies in flight have come. Ctrl-C drops them.")
            while has_calls_in_flight():
                await asyncio.sleep(_POLL_SECONDS)
            await asyncio.wait([everyone], timeout=_GRACE_SECONDS)
    except asyncio.CancelledError as interruption:
        halt.set(interruption)
        await asyncio.wait([everyone], timeout=_GRACE_SECONDS)
        raise
    finally:
        for task in (halted, *workers):
            task.cancel()
        await everyone
    if halt.cause:
        raise halt.cause
