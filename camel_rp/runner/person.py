"""A person at the terminal."""

import asyncio
import sys

from camel_rp.core.errors import Paused
from camel_rp.core.threads import call_off_loop
from camel_rp.text.strings import printable, storable


class Terminal:
    def __init__(self) -> None:
        self._one_at_a_time = asyncio.Lock()

    async def __call__(self, seat: str, question: str) -> str:
        async with self._one_at_a_time:
            print(printable(f"\n{question}\n{seat}> "), end="", file=sys.stderr, flush=True)
            line = await call_off_loop(_next_line)
        if not line:
            print(file=sys.stderr)
            raise Paused(f"The conversation waits for a person to answer as {seat}.")
        return storable(line.strip())


def _next_line() -> str:
    try:
        return sys.stdin.readline()
    except (OSError, ValueError):
        return ""
