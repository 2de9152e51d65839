"""Where the flows of a run execute: in this process, or on Ray's workers."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Protocol

from camel_rp.backends.router import Router
from camel_rp.batch.conversation import converse
from camel_rp.batch.job import Job
from camel_rp.batch.spool import Work
from camel_rp.core.engine import Engine
from camel_rp.core.journal import Step
from camel_rp.core.records import Record, Task
from camel_rp.core.tape import Tape
from camel_rp.store.writer import RunWriter


class Crew(Protocol):
    async def converse(self, work: Work, task: Task, recorded: Sequence[Step]) -> tuple[Record, int]: ...


class _ThisProcess:
    def __init__(self, job: Job, engine: Engine, store: RunWriter) -> None:
        self._job, self._engine, self._store = job, engine, store

    async def converse(self, work: Work, task: Task, recorded: Sequence[Step]) -> tuple[Record, int]:
        return await converse(self._job, self._engine, Tape(work.id, self._store, recorded, work.draw), task)


@asynccontextmanager
async def hire(job: Job, engine: Engine, router: Router, store: RunWriter, most: int) -> AsyncIterator[Crew]:
    """`most` conversations will be under way at once. One that is watched stays here, where its text can stream."""
    if not job.settings.ray or engine.watcher:
        yield _ThisProcess(job, engine, store)
        return
    from camel_rp.batch.cluster.driver import on_ray

    async with on_ray(job, engine, router, store, most) as crew:
        yield crew
