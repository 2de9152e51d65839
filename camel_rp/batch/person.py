"""A person at the terminal."""

import asyncio
import sys
import threading
from concurrent.futures import Future

from camel_rp.core.errors import Paused
from camel_rp.core.text import printable


class Terminal:
    def __init__(self) -> None:
        self._one_at_a_time = asyncio.Lock()

    async def __call__(self, seat: str, question: str) -> str:
        async with self._one_at_a_time:
            print(printable(f"\n{question}\n{seat}> "), end="", file=sys.stderr, flush=True)
            line = await asyncio.wrap_future(_next_line())
        if not line:
            print(file=sys.stderr)
            raise Paused(f"The conversation waits for a person to answer as {seat}.")
        return line.strip().encode(errors="replace").decode()


def _next_line() -> Future[str]:
    """A read of the terminal cannot be cancelled, so it gets a thread that does not hold up the exit."""
    line: Future[str] = Future()

    def read() -> None:
        if line.set_running_or_notify_cancel():
            try:
                line.set_result(sys.stdin.readline())
            except (OSError, ValueError):
                line.set_result("")

    threading.Thread(target=read, daemon=True).start()
    return line
