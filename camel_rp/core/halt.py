"""The one signal by which a run stops starting calls, while those in flight finish."""

import asyncio
from contextlib import suppress


class Halted(Exception):
    """The run is stopping. The conversation stays open, to be resumed."""


class Halt:
    def __init__(self) -> None:
        self.cause: BaseException | None = None
        self._event = asyncio.Event()

    def set(self, cause: BaseException) -> None:
        self.cause = self.cause or cause
        self._event.set()

    def check(self) -> None:
        if self.cause:
            raise Halted

    async def wait(self) -> None:
        await self._event.wait()

    async def sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.wait()
        self.check()
