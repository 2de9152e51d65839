"""Waiting for a coroutine from plain code, also inside a notebook's running loop."""

import asyncio
import sys
import threading
from collections.abc import AsyncGenerator, Coroutine, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

Result = TypeVar("Result")


def wait_for(coroutine: Coroutine[Any, Any, Result]) -> Result:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _in_a_thread(coroutine)
    return asyncio.run(coroutine)


def iterate(items: AsyncGenerator[Result, None]) -> Iterator[Result]:
    """Iterate from plain code. The event loop runs in a thread, so that a slow reader cannot time a call out."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    pulling: list[asyncio.Task[Any] | None] = [None]

    async def pull() -> Result:
        pulling[0] = asyncio.current_task()
        return await anext(items)

    async def close() -> None:
        if (task := pulling[0]) and task.cancel():
            await asyncio.wait([task])
        await items.aclose()
        await loop.shutdown_asyncgens()

    try:
        with suppress(StopAsyncIteration):
            while True:
                yield asyncio.run_coroutine_threadsafe(pull(), loop).result()
    finally:
        if not sys.is_finalizing():  # At interpreter exit the thread no longer runs, so waiting would hang.
            asyncio.run_coroutine_threadsafe(close(), loop).result()
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()


def _in_a_thread(coroutine: Coroutine[Any, Any, Result]) -> Result:
    started: Future[asyncio.Task[Result]] = Future()

    async def main() -> Result:
        task = asyncio.create_task(coroutine)
        started.set_result(task)
        return await task

    with ThreadPoolExecutor(1) as thread:
        outcome = thread.submit(asyncio.run, main())
        try:
            return outcome.result()
        finally:
            if not outcome.done():
                task = started.result()
                task.get_loop().call_soon_threadsafe(task.cancel)
