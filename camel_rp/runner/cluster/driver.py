"""The driver's side of a conversation that runs on a worker."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Sequence
from contextlib import asynccontextmanager
from typing import Any

from camel_rp.backends.prices import Price
from camel_rp.backends.router import Router
from camel_rp.core.backend import Call, Reply
from camel_rp.core.engine import Engine
from camel_rp.core.errors import Error, Paused
from camel_rp.core.journal import Step
from camel_rp.core.records import Record, Task
from camel_rp.core.threads import call_off_loop
from camel_rp.jobs.job import Job
from camel_rp.runner.cluster.connection import connected, packed, secrets_of
from camel_rp.runner.cluster.link import Inbox, Link
from camel_rp.runner.queue import Work
from camel_rp.store.writer import RunWriter

_EXCHANGES_A_SECOND = 100
"""Over all workers. Each is a Ray call, which costs the driver as much as several messages."""
_MOST_LOSSES = 5


class _WorkerLost(Exception):
    """The worker died. A call that it had in flight may have been billed."""


class _NeverSent(_WorkerLost, Error):
    """The worker died before the call was sent. Being an `Error` makes the budget release its reservation."""


class _BrokenOff(Exception):
    """The conversation stopped in the middle of a call. Its last message is back in the inbox."""


@asynccontextmanager
async def on_ray(job: Job, engine: Engine, router: Router, store: RunWriter, most: int) -> AsyncIterator["Cluster"]:
    with connected(str(job.settings["ray"])):
        import ray

        count = min(job.settings["workers"] or int(ray.cluster_resources().get("CPU", 1)), most) or 1
        bundle, secrets = packed(job), secrets_of(job)
        links = [Link(bundle, secrets, router.note_limits, count / _EXCHANGES_A_SECOND) for _ in range(count)]
        cluster = Cluster(job, engine, router, store, links)
        carriers: list[asyncio.Task[None]] = []
        try:
            for link in links:
                await link.start()
            carriers = [asyncio.create_task(cluster.carry(link)) for link in links]
            yield cluster
        finally:
            for carrier in carriers:
                carrier.cancel()
            for link in links:
                link.kill()


class Cluster:
    def __init__(self, job: Job, engine: Engine, router: Router, store: RunWriter, links: list[Link]) -> None:
        self.job, self.engine, self.router, self.store = job, engine, router, store
        self._links = links
        self._failure: Exception | None = None

    async def carry(self, link: Link) -> None:
        try:
            await link.carry_messages()
        except Exception as error:
            self._failure = error
            for inbox in link.inboxes.values():
                inbox.put_nowait(("raised", error))

    async def run_flow(self, work: Work, task: Task, recorded: Sequence[Step]) -> tuple[Record, int]:
        """Run a conversation on a worker. If that dies, another goes on from the journal."""
        losses = 0
        while losses < _MOST_LOSSES:
            if self._failure:
                raise self._failure
            link = min(self._links, key=lambda link: (not link.is_up, len(link.inboxes)))
            try:
                record, reopen_from = await _RemoteConversation(self, link, work.id, recorded).run(
                    (task, recorded, work.draw)
                )
            except _WorkerLost:
                await self.store.commit()
                before, recorded = len(recorded), self.store.reader.steps(work.id)
                losses = 1 if len(recorded) > before else losses + 1
                continue
            if self.engine.workspaces and self.job.flow.has_workspace:
                self.job.flow.write_workspace(self.engine.workspaces / work.id, record.messages)
            return record, reopen_from
        raise Paused(
            f"{_MOST_LOSSES} Ray workers died in a row at one step of conversation {work.id}."
            " Look in Ray's logs for the cause, such as a tool that crashes or a lack of memory."
        )


class _RemoteConversation:
    """The driver's side of one conversation, for as long as one worker runs it."""

    def __init__(self, cluster: Cluster, link: Link, conversation: str, recorded: Sequence[Step]) -> None:
        self._cluster, self._link, self._id = cluster, link, conversation
        self._steps = {step.number: step for step in recorded if not step.superseded}
        self._inbox = link.inboxes[conversation] = Inbox()

    async def run(self, beginning: Any) -> tuple[Record, int]:
        store, library = self._cluster.store, self._cluster.engine.library
        assert library
        self._post("begin", beginning)
        try:
            while True:
                kind, content = await self._next()
                if kind == "call":
                    await self._call(content)
                elif kind == "step":
                    self._steps[content.number] = content
                    await self._answer(store.append(self._id, content))
                elif kind == "amend":
                    step = self._steps[content[0]]
                    _, step.reading, step.role, step.note = content
                    store.amend(self._id, step)
                elif kind == "search":
                    await self._answer(library.search(content))
                elif kind == "said_before":
                    await self._answer(library.said_before(self._id))
                elif kind == "tool" and (servers := self._cluster.engine.servers):
                    await self._answer(servers.call_tool(self._id, *content))
                elif kind == "question":
                    await self._answer(call_off_loop(self._cluster.engine.person, *content))
                else:
                    return content  # type: ignore[no-any-return]
        finally:
            if self._is_current:
                del self._link.inboxes[self._id]

    async def _call(self, call: Call) -> None:
        try:
            reply = await self._cluster.router.govern(call, self._send)
        except _WorkerLost:
            raise
        except _BrokenOff:
            pass
        except Exception as error:
            self._post("raise", error)
        else:
            if reply.from_cache:
                self._post("reply", reply)

    async def _send(self, url: str, price: Price | None) -> Reply:
        if not self._is_current:
            raise _NeverSent
        self._post("send", (url, price))
        kind, content = await self._inbox.get()
        if kind == "reply":
            return content  # type: ignore[no-any-return]
        if kind == "failure":
            raise content
        if kind == "lost":
            raise _WorkerLost
        self._inbox.put_nowait((kind, content))
        raise _BrokenOff

    async def _answer(self, work: Awaitable[Any]) -> None:
        try:
            self._post("done", await work)
        except Exception as error:
            self._post("raise", error)

    async def _next(self) -> tuple[str, Any]:
        kind, content = await self._inbox.get()
        if kind == "lost":
            raise _WorkerLost
        if kind == "raised":
            raise content
        return kind, content

    @property
    def _is_current(self) -> bool:
        return self._link.inboxes.get(self._id) is self._inbox

    def _post(self, kind: str, content: Any) -> None:
        if self._is_current:
            self._link.outbox.append((self._id, kind, content))
