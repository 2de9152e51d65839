"""The driver's end of one worker, across the restarts that Ray gives it."""

import asyncio
from collections.abc import Callable
from typing import Any

from camel_rp.core.errors import Paused, UsageError
from camel_rp.runner.cluster import WorkerMessage
from camel_rp.runner.cluster.worker import Worker

Inbox = asyncio.Queue[tuple[str, Any]]


class Link:
    def __init__(self, job: bytes, secrets: dict[str, str], on_limits: Callable[..., None], pause: float) -> None:
        import ray

        self.inboxes: dict[str, Inbox] = {}
        """One for each conversation on this worker. Other messages are dropped, so no step is recorded twice."""
        self.outbox: list[WorkerMessage] = []
        self.is_up = False
        self._session = 0
        self._start_with, self._on_limits, self._pause = (job, secrets), on_limits, pause
        # It mostly waits for replies, so it reserves no CPU and fits beside the model servers.
        # One that reserved nothing at all would be placed at random, not spread.
        placement = {"num_cpus": 0, "memory": 2**20, "scheduling_strategy": "SPREAD"}
        self._actor: Any = ray.remote(Worker).options(max_restarts=-1, **placement).remote()

    async def start(self) -> None:
        from ray.exceptions import RayError

        self._session += 1
        try:
            await self._actor.start.options(max_task_retries=-1).remote(self._session, *self._start_with)
        except RayError as error:
            cause = str(error).strip().rpartition("\n")[2][:300].rstrip(".")
            if self._session > 1:
                raise Paused(f"Ray cannot restart a worker: {cause}.") from None
            raise UsageError(
                f"A Ray worker cannot start: {cause}. Install this version of camel-rp, and whatever your tools"
                " import, on every node."
            ) from None
        self.is_up = True

    async def carry_messages(self) -> None:
        from ray.exceptions import RayError

        while True:
            sent, self.outbox = self.outbox, []
            try:
                messages = await self._actor.exchange.remote(self._session, sent)
            except RayError:
                messages = None
            if messages is None:
                self._lose_conversations()
                await self.start()
                continue
            for conversation, kind, content in messages:
                if kind == "limits":
                    self._on_limits(*content)
                elif inbox := self.inboxes.get(conversation):
                    inbox.put_nowait((kind, content))
            await asyncio.sleep(self._pause)

    def kill(self) -> None:
        import ray

        ray.kill(self._actor)

    def _lose_conversations(self) -> None:
        self.is_up = False
        for inbox in self.inboxes.values():
            inbox.put_nowait(("lost", None))
        self.inboxes, self.outbox = {}, []
