"""The judge during `generate`. Its calls share the run's router and budget, and go into curation's side runs."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

from camel_rp.backends.router import Router
from camel_rp.checks.judge import Finding
from camel_rp.checks.plain import PlainRecord
from camel_rp.core.backend import Reply
from camel_rp.core.errors import Parked
from camel_rp.core.journal import Step
from camel_rp.core.records import Record, Task
from camel_rp.core.tape import Tape
from camel_rp.jobs.changes import reconcile
from camel_rp.jobs.job import Job
from camel_rp.runner.checking.judging import assessment_in
from camel_rp.runner.checking.side_run import SideRun
from camel_rp.runner.conversation import run_flow
from camel_rp.runner.person import Terminal
from camel_rp.runner.queue import Work, first_work
from camel_rp.store.writer import RunWriter, open_run
from camel_rp.text.terminal import say

_TaskOf = Callable[[PlainRecord], Task]


class Ledgers:
    """One budget over several folders: a call is reserved in the one that will journal it."""

    def __init__(self, main: RunWriter) -> None:
        self.stores = [main]
        self.elsewhere: dict[str, RunWriter] = {}
        """By conversation, for those of a side run that are under way."""

    async def reserve(self, conversation: str, usd: float) -> None:
        await self._of(conversation).reserve(conversation, usd)

    def release(self, conversation: str) -> None:
        self._of(conversation).release(conversation)

    def forfeit(self, conversation: str) -> None:
        self._of(conversation).forfeit(conversation)

    def latest_replies(self, model: str, role: str) -> Sequence[Reply]:
        return [reply for store in self.stores for reply in store.latest_replies(model, role)]

    def _of(self, conversation: str) -> RunWriter:
        return self.elsewhere.get(conversation, self.stores[0])


class LiveJudge:
    """Judges conversations as they end, in one side run: under one rubric, or to settle answers."""

    def __init__(self, job: Job, store: RunWriter, router: Router, ledgers: Ledgers, task_of: _TaskOf) -> None:
        self._task_of = task_of
        self._job, self._store, self._router, self._ledgers = job, store, router, ledgers
        self._engine = job.engine(router, Terminal())
        self._states = {conversation: state for conversation, _, state in store.reader.states()}
        self._unserved_in_a_row = 0
        self._batcher = router.batcher_for(store.batches, job.every_model)
        ledgers.stores.append(store)

    async def __call__(self, record: Record) -> Finding | str:
        work = first_work(self._job, self._task_of(PlainRecord(record)))
        if self._states.get(work.id) == "ended" and (finding := self._store.reader.record(work.id)):
            return assessment_in(finding)
        self._ledgers.elsewhere[work.id] = self._store
        # Rank 0 goes first under a rate limit, since the conversation waits only for this call.
        self._router.enter(work.id, 0, self._batcher)
        try:
            return assessment_in(await self._assess(work))
        except Parked:
            self._store.park(work.id)
            raise
        finally:
            self._router.leave(work.id)
            del self._ledgers.elsewhere[work.id]

    async def _assess(self, work: Work) -> Record:
        task, state = work.task, self._states.get(work.id)
        recorded: list[Step] = []
        if state:
            task, recorded = await self._store.resume(work.id)
        else:
            self._store.begin(work.id, work.row_id, task)
            self._states[work.id] = "open"
        tape = Tape(work.id, self._store, recorded, work.draw)
        finding, reopen_from = await run_flow(self._job, self._engine, tape, task)
        await self._store.finish(finding, reopen_from)
        self._states[work.id] = "failed" if finding.error else "ended"
        failure = self._router.unserved(work.id)
        self._unserved_in_a_row = self._unserved_in_a_row + 1 if failure else 0
        # A judge that is down must not use up the tasks. A call that fails a second time is blamed on its conversation.
        if failure and state != "failed" and (self._unserved_in_a_row > 1 or not failure.others_were_served):
            raise failure.for_the_run
        return finding


@asynccontextmanager
async def live_judge(side_run: SideRun, router: Router, ledgers: Ledgers, task_of: _TaskOf) -> AsyncIterator[LiveJudge]:
    async with open_run(side_run.folder, say) as store:
        job, overtaken = reconcile(side_run.job, store.reader)
        await store.start(job.setup, overtaken)
        await store.mend_transcripts()
        yield LiveJudge(job, store, router, ledgers, task_of)
