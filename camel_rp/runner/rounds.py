"""A run on the Batch API. In each round every conversation goes up to its next call, and the calls go out together."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from tqdm import tqdm

from camel_rp.backends.batch.batcher import Batcher
from camel_rp.core.batches import Batch
from camel_rp.core.errors import Paused
from camel_rp.runner.queue import Work
from camel_rp.store.writer import RunWriter
from camel_rp.text.terminal import say

_FIRST_POLL, _LONGEST_POLL, _SLOWING = 0.25, 300, 1.3
_LONGEST_REST = 600


class Rounds:
    def __init__(
        self,
        batchers: Sequence[Batcher],
        stores: Sequence[RunWriter],
        find_work: Callable[[], Iterator[Work | list[Work]]],
        *,
        waits: bool,
        tells: bool,
    ) -> None:
        self.find_work = find_work
        self._batchers, self._stores, self._waits, self._tells = batchers, stores, waits, tells
        self._counts = stores[0].batches.learned
        self._fruitless = 0

    @property
    def at_the_service(self) -> list[Batch]:
        return [batch for batcher in self._batchers for batch in batcher.notes.batches()]

    def __str__(self) -> str:
        if not (batches := self.at_the_service):
            return f"round {self._counts.get('rounds', 0) + 1}"
        waited = tqdm.format_interval(max(time.time() - min(batch.sent_at for batch in batches), 0))
        return f"round {self._counts.get('rounds', 0)}: {_counted(batches)} waiting for {waited}"

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            yield
        except asyncio.CancelledError:
            if batches := self.at_the_service:
                say(f"The service goes on with {_counted(batches)}. The same command collects them.")
            raise
        finally:
            for batcher in self._batchers:
                batcher.close()

    async def start(self) -> None:
        for batcher in self._batchers:
            await batcher.check_services()
        await self._poll()
        self._begin()

    async def go_on(self) -> bool:
        """Send what the conversations wait for, and wait for it. False once no conversation can get further."""
        await asyncio.gather(*(store.commit() for store in self._stores))
        has_moved = any(batcher.calls_settled for batcher in self._batchers)
        is_fruitless = has_moved and not any(batcher.replies for batcher in self._batchers)
        self._fruitless = self._fruitless + 1 if is_fruitless else 0
        if self._waits and self._fruitless > 1:  # Back off while rounds bring no reply, as when the queue is full.
            await asyncio.sleep(min(_FIRST_POLL * 2 ** min(self._fruitless - 2, 20), _LONGEST_REST))
        self._counts["rounds"] = self._counts.get("rounds", 0) + 1
        sent = sum([await batcher.send() for batcher in self._batchers])
        self._counts["rounds"] -= not sent
        if self._tells and sent:
            say(f"Round {self._counts['rounds']}: sent {sent:,} call{'s' * (sent > 1)} to the Batch API.")
        batches = self.at_the_service
        if not self._waits and (batches or sent):
            raise Paused(f"Still at the service: {_counted(batches)}." if batches else "The service took no batch now.")
        await self._wait()
        self._begin()
        return bool(batches or sent or has_moved)

    def _begin(self) -> None:
        for batcher in self._batchers:
            batcher.begin_round()

    async def _wait(self) -> None:
        pause = _FIRST_POLL
        while self.at_the_service:
            deadlines = [left for each in self._batchers if (left := each.shipping.seconds_to_deadline())]
            nap = min([pause, *deadlines])
            await asyncio.sleep(nap)
            await self._poll()
            pause = _FIRST_POLL if nap < pause else min(pause * _SLOWING, _LONGEST_POLL)

    async def _poll(self) -> None:
        for batcher in self._batchers:
            await batcher.shipping.poll()


def _counted(batches: Sequence[Batch]) -> str:
    calls = sum(batch.calls for batch in batches)
    return f"{calls:,} call{'s' * (calls > 1)} in {len(batches):,} batch{'es' * (len(batches) > 1)}"
