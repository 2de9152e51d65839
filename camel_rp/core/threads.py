"""Calling a user's function without stalling other conversations."""

import asyncio
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from typing import Any


async def call_off_loop(function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
    if inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__):
        return await function(*arguments, **named)
    outcome: Future[Any] = Future()

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(function(*arguments, **named))
            except (StopIteration, SystemExit) as error:  # An event loop cannot carry either of these.
                outcome.set_exception(RuntimeError(f"it raised {error!r}"))
            except BaseException as error:
                outcome.set_exception(error)

    # A thread each, not a pool: one that hangs must neither hold up the next call nor the exit.
    threading.Thread(target=copy_context().run, args=[run], daemon=True).start()
    result = await asyncio.wrap_future(outcome)
    return await result if inspect.isawaitable(result) else result
