"""Running a job over its tasks, into a run folder."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from time import monotonic

from camel_rp.backends.budget import OverBudget
from camel_rp.backends.embedded import DEFAULT_MODEL
from camel_rp.backends.router import Router
from camel_rp.core.backend import CONTEXT_LIMIT
from camel_rp.core.engine import Person, Watcher
from camel_rp.core.errors import Diverged, Paused, Waiting
from camel_rp.core.halt import Halt
from camel_rp.core.journal import Step
from camel_rp.core.records import Record, Task
from camel_rp.core.schema_tools import ToolServers
from camel_rp.core.tape import Tape
from camel_rp.runner.admission import Admission, start_budget
from camel_rp.runner.breaker import Breaker
from camel_rp.runner.changes import reconcile
from camel_rp.runner.checking.checker import Checker, checker_for
from camel_rp.runner.checking.plan import CheckPlan
from camel_rp.runner.conversation import converse, cost_of
from camel_rp.runner.grounding.library import RunLibrary, open_library
from camel_rp.runner.grounding.memory import Memory
from camel_rp.runner.grounding.series import have_series
from camel_rp.runner.job import Job
from camel_rp.runner.person import Terminal
from camel_rp.runner.pool import drain, rarer_collections
from camel_rp.runner.progress import Progress, money, say
from camel_rp.runner.queue import Work, WorkQueue
from camel_rp.runner.served_tools import with_served_tools
from camel_rp.sources.taskfile.values import column_name
from camel_rp.store.reader import RunReader
from camel_rp.store.schema import WORKSPACES
from camel_rp.store.totals import Status
from camel_rp.store.writer import RunWriter, open_run

_TICK_SECONDS = 0.5
_THEY_STAY = "Their conversations stay."

Converse = Callable[[Work, Task, Sequence[Step]], Awaitable[tuple[Record, int]]]


@dataclass(frozen=True)
class Interaction:
    """How a run deals with whoever started it."""

    progress: bool = False
    watcher: Watcher | None = None
    person: Person | None = None
    gave_the_tasks: bool = False
    """Whether to tell them of stored rows that the tasks now lack."""


async def run_job(
    job: Job, tasks: Iterable[Task], folder: Path, interaction: Interaction, plan: CheckPlan | None = None
) -> str:
    """Have every conversation that the folder lacks. Returns the id of the first task's."""
    halt = Halt()
    async with aclosing(Router(job.policy, halt, say)) as router, with_served_tools(job) as (job, servers):
        with WorkQueue(job, plan.checks.with_their_columns(tasks) if plan else tasks) as queue:
            for each in (job, *(side_run.job for side_run in (plan.judges.values() if plan else ()))):
                await each.check_models(router)
            async with AsyncExitStack() as stack:
                store = await stack.enter_async_context(open_run(folder, say))
                job, overtaken = reconcile(job, store.reader)
                library = await stack.enter_async_context(open_library(job, store, router, halt))
                await _start(job, store, overtaken)
                if plan:
                    await store.correct_cells(queue.cells(list(map(column_name, plan.checks.columns.values()))))
                checker = await stack.enter_async_context(checker_for(plan, store, router))
                queue.compare(checker.states() if checker else store.reader.states())
                store.expect(0 if checker and checker.target.wanted else queue.count_pending("new"))
                if interaction.gave_the_tasks and (departed := queue.count_departed()):
                    say(f"{departed:,} of the rows in {folder} are no longer among the tasks. {_THEY_STAY}")
                if (pending := queue.count_pending()) or (checker and checker.unchecked()):
                    wanted = min(queue.count_rows(), job.settings["limit"] or 2**62) * job.settings["samples"]
                    works = queue.pending_series() if job.series_column else queue.pending()
                    await Runner(job, store, router, library, servers, interaction, checker).run(
                        works, pending, wanted, halt
                    )
                if checker:
                    checker.conclude()
            return queue.first().id


async def _start(job: Job, store: RunWriter, overtaken: list[str]) -> None:
    store.note("export_style", job.flow.export_style)
    await store.start(job.setup, overtaken)
    await store.mend_transcripts()
    _restore_workspaces(job, store.reader)


def _restore_workspaces(job: Job, run: RunReader) -> None:
    for record in run.records() if job.flow.has_workspace else ():
        if record.id.isalnum():  # It becomes a path, and the folder may be someone else's.
            job.flow.write_workspace(run.folder / WORKSPACES / record.id, record.messages)


@cache
def _mention_trial_model() -> None:
    """Once, since some commands run several jobs."""
    say("Using SmolLM2-360M, a small, slow trial model. Name a better one with --model (and --base-url).")


class Runner:
    def __init__(
        self,
        job: Job,
        store: RunWriter,
        router: Router,
        library: RunLibrary,
        servers: ToolServers | None,
        interaction: Interaction,
        checker: Checker | None = None,
    ) -> None:
        self._job, self._store, self._interaction, self._checker = job, store, interaction, checker
        self._library, workspaces = library, store.reader.folder / WORKSPACES
        self._engine = job.engine(
            router, interaction.person or Terminal(), library, interaction.watcher, workspaces, servers
        )
        ledger, spent_elsewhere = (checker.ledger, checker.spent_elsewhere) if checker else (store, 0)
        self._admission: Admission | None = start_budget(job, store, router, ledger, spent_elsewhere)
        self._router, self._breaker = router, Breaker(store, job.concurrency)
        self._ended = self._begun = self._last_rank = 0
        self._is_short_of_money = self._has_warned = False
        self._waiting = 0
        self._diverged, self._first_divergence = 0, ""

    async def run(self, works: Iterator[Work | list[Work]], pending: int, wanted: int, halt: Halt) -> None:
        if any(model.model == DEFAULT_MODEL for model in self._job.models.values()):
            _mention_trial_model()
        checker = self._checker
        # Under a target, progress is counted in kept conversations.
        target = checker.target if checker and checker.target.wanted else None
        total, before = (target.wanted or 0, target.kept) if target else (wanted, wanted - pending)
        progress = Progress(total, before) if self._interaction.progress else None
        started = monotonic()
        # Under a rate limit, older conversations go first, while their prefixes are still cached. The last pool
        # of them ranks alike and so ends together: a few stragglers could not use the rate.
        self._last_rank = pending - self._job.concurrency

        def report() -> None:
            gained = target.kept - before if target else self._ended
            seconds_left = (total - before - gained) * (monotonic() - started) / gained if gained > 0 else None
            self._store.note("seconds_left", seconds_left)
            self._store.note("replicas", self._router.replica_report())
            tally = checker.report() if checker else None
            if progress:
                progress.update(gained, replace(Status.of(self._store.totals, seconds_left=seconds_left), checks=tally))

        async def tick() -> None:
            while True:
                await asyncio.sleep(_TICK_SECONDS)
                report()
                with suppress(Paused):  # The conversations meet a full disk too, and pause the run.
                    await self._store.commit()

        ticker = asyncio.create_task(tick())
        try:
            if checker:
                unchecked, check = iter(checker.unchecked()), partial(self._check_stored, checker)
                await drain(unchecked, check, self._job.concurrency, halt, self._router.is_answering)
                self._raise_if_unfinished()
            await self._library.embed()
            size = min(self._job.concurrency, pending)
            async with self._here_or_on_ray(size) as have_conversation:
                with rarer_collections():
                    await drain(works, partial(self._handle, have_conversation), size, halt, self._router.is_answering)
            await self._breaker.conclude()
        finally:
            ticker.cancel()
            report()
            if progress:
                progress.close()
        self._raise_if_unfinished()

    @asynccontextmanager
    async def _here_or_on_ray(self, most_at_once: int) -> AsyncIterator[Converse]:
        """A conversation that is watched stays here, where its text can stream."""
        job, engine, store = self._job, self._engine, self._store
        if not job.settings["ray"] or engine.watcher or not most_at_once:
            yield lambda work, task, recorded: converse(job, engine, Tape(work.id, store, recorded, work.draw), task)
            return
        from camel_rp.runner.cluster.driver import on_ray

        async with on_ray(job, engine, self._router, store, most_at_once) as cluster:
            yield cluster.converse

    async def _check_stored(self, checker: Checker, conversation: str) -> bool:
        try:
            await checker.check_stored(conversation)
        except OverBudget:
            self._is_short_of_money = True
        return not self._is_short_of_money

    async def _handle(self, have_conversation: Converse, work: Work | list[Work]) -> bool:
        """A conversation or a series. Returns whether to take more work."""
        if isinstance(work, Work):
            return bool(await self._pursue(have_conversation, work))

        async def remembering(memory: Memory, work: Work, task: Task, recorded: Sequence[Step]) -> tuple[Record, int]:
            with self._library.remembering(work.id, memory):
                return await have_conversation(work, task, recorded)

        def have(member: Work, memory: Memory) -> Awaitable[Record | bool]:
            return self._pursue(partial(remembering, memory), member)

        return await have_series(have, self._store.reader, self._checker, work)

    async def _pursue(self, have_conversation: Converse, work: Work) -> Record | bool:
        have = partial(self._have, have_conversation)
        try:
            outcome = await (self._checker.pursue(work, have) if self._checker else have(work))
        except OverBudget:
            self._is_short_of_money = True
            return True
        self._ended += isinstance(outcome, Record) or bool(self._checker and outcome)
        return outcome

    async def _have(self, have_conversation: Converse, work: Work) -> Record | bool:
        """The record or, if the conversation did not end, whether to take more work."""
        admission = self._admission
        if not await self._breaker.may_begin():
            return False
        if admission and work.state != "open" and (self._is_short_of_money or not await admission.has_room()):
            self._is_short_of_money = True
            return False
        self._router.halt.check()  # It may have waited for its turn, and must not be left open with no step.
        finished = False
        self._router.enter(work.id, min(self._begun, self._last_rank))
        self._begun += 1
        self._breaker.enter()
        if admission:
            admission.enter(work.id)
        try:
            task, recorded = await self._open(work)
            if admission:
                admission.enter(work.id, cost_of(recorded) or 0)
            record, reopen_from = await have_conversation(work, task, recorded)
            (record.parent, record.parent_step), record.attempt = work.parent, work.attempt
            await self._breaker.finish(work, record, reopen_from, self._router.unserved(work.id))
            self._warn_of_dropped_messages(record)
            finished = not record.error
            return record
        except Waiting:
            self._waiting += 1
        except Diverged as difference:
            self._diverged += 1
            self._first_divergence = self._first_divergence or f"{work.id}: {difference}"
        finally:
            self._router.leave(work.id)
            self._breaker.leave()
            if admission:
                admission.leave(work.id, finished=finished)
        return True

    async def _open(self, work: Work) -> tuple[Task, list[Step]]:
        if work.state == "new" and work.attempt > 1:
            await self._store.fork(work.id, work.parent[0], work.task, None, work.inherited, work.row_id)
        if work.state != "new" or work.attempt > 1:
            return await self._store.resume(work.id)
        self._store.begin(work.id, work.row_id, work.task)
        return work.task, []

    def _warn_of_dropped_messages(self, record: Record) -> None:
        if record.stop_reason == CONTEXT_LIMIT and not self._has_warned:
            reading = [step.reading for step in self._store.reader.steps(record.id) if not step.superseded][-1]
            if reading and reading.detail:
                self._has_warned = True
                say(reading.detail)

    def _raise_if_unfinished(self) -> None:
        if self._diverged:
            raise Diverged(
                f"{self._diverged:,} conversation(s) no longer ask what their journal recorded, and were left as they"
                f" are. The first is {self._first_divergence}. Restore the code that made them, or go on from a step"
                " with: camel-rp replay DIR ID --continue"
            )
        if self._is_short_of_money and not (self._checker and self._checker.target.is_met):
            raise Paused(
                f"What is left of the budget of {money(self._job.settings['budget'])} is too little to go on."
                " Raise --budget. Each call sets aside its longest possible reply, so in a new run a lower"
                " --max-tokens needs less."
            )
        if self._waiting:
            raise Paused(f"{self._waiting:,} conversation(s) wait for a person to answer. Continue at a terminal.")
