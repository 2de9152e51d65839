"""Running the conversations that a run folder lacks, a bounded number at a time."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from time import monotonic

from camel_rp.backends.batch.batcher import Batcher
from camel_rp.backends.budget import OverBudget
from camel_rp.backends.embedded import DEFAULT_MODEL
from camel_rp.backends.router import Router
from camel_rp.core.backend import CONTEXT_LIMIT
from camel_rp.core.engine import Person, Watcher
from camel_rp.core.errors import Diverged, Parked, Paused, Waiting
from camel_rp.core.journal import Step
from camel_rp.core.records import Record, Task
from camel_rp.core.tape import Tape
from camel_rp.core.tool_use.schemas import ToolServers
from camel_rp.jobs.job import Job
from camel_rp.jobs.unused_roles import warn_of_mistyped_roles
from camel_rp.runner.admission import Admission, start_budget
from camel_rp.runner.breaker import Breaker
from camel_rp.runner.checking.checker import Checker
from camel_rp.runner.conversation import cost_of, run_flow
from camel_rp.runner.grounding.library import READ_AGAIN, RunLibrary
from camel_rp.runner.grounding.memory import Memory
from camel_rp.runner.grounding.series import run_series
from camel_rp.runner.person import Terminal
from camel_rp.runner.pool import drain, rarer_collections
from camel_rp.runner.progress import Progress, money
from camel_rp.runner.queue import Work
from camel_rp.runner.rounds import Rounds
from camel_rp.store.schema import WORKSPACES
from camel_rp.store.totals import Status
from camel_rp.store.writer import RunWriter
from camel_rp.text.terminal import say

_TICK_SECONDS = 0.5

RunFlow = Callable[[Work, Task, Sequence[Step]], Awaitable[tuple[Record, int]]]


@dataclass(frozen=True)
class Interaction:
    """How a run deals with whoever started it."""

    progress: bool = False
    watcher: Watcher | None = None
    person: Person | None = None
    gave_the_tasks: bool = False
    """Whether to tell them of stored rows that the tasks now lack."""


@cache
def _mention_trial_model() -> None:
    """Cached so that it is said once, though some commands run several jobs."""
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
        batcher: Batcher | None = None,
    ) -> None:
        self._batcher = batcher
        self._job, self._store, self._interaction, self._checker = job, store, interaction, checker
        self._library, workspaces = library, store.reader.folder / WORKSPACES
        self._engine = job.engine(
            router, interaction.person or Terminal(), library, interaction.watcher, workspaces, servers
        )
        ledger, spent_elsewhere = (checker.ledger, checker.spent_elsewhere) if checker else (store, 0)
        self._admission: Admission | None = start_budget(job, store, router, ledger, spent_elsewhere)
        self._router, self._breaker = router, Breaker(store, job.concurrency)
        self._run_flow: RunFlow = self._run_flow_here
        self._ended = self._begun = self._last_rank = 0
        self._is_short_of_money = self._has_warned = self._has_checked_roles = False
        self._waiting, self._lacks_documents = 0, False
        self._diverged, self._first_divergence = 0, ""

    async def run(
        self, works: Iterator[Work | list[Work]], pending: int, wanted: int, rounds: Rounds | None = None
    ) -> None:
        if any(model.model == DEFAULT_MODEL for model in self._job.models.values()):
            _mention_trial_model()
        checker = self._checker
        # Under a target, progress is counted in kept conversations.
        target = checker.target if checker and checker.target.wanted else None
        total, before = (target.wanted or 0, target.kept) if target else (wanted, wanted - pending)
        progress = Progress(total, before) if self._interaction.progress else None
        started = monotonic()
        # Under a rate limit, older conversations go first, while their prefixes are still cached. The final
        # `concurrency` conversations share one priority, so that they end together: a few stragglers could not use the
        # whole rate.
        self._last_rank = pending - self._job.concurrency

        def report() -> None:
            gained = target.kept - before if target else self._ended
            seconds_left = (
                (total - before - gained) * (monotonic() - started) / gained if gained > 0 and not rounds else None
            )
            self._store.note("seconds_left", seconds_left)
            self._store.note("replicas", self._router.replica_report())
            if progress:
                tally = checker.report() if checker else None
                status = replace(Status.of(self._store.totals, seconds_left=seconds_left), checks=tally)
                progress.update(gained, status, str(rounds or ""))

        async def tick() -> None:
            while True:
                await asyncio.sleep(_TICK_SECONDS)
                report()
                with suppress(Paused):  # On a full disk, the conversations' own commits pause the run.
                    await self._store.commit()

        ticker = asyncio.create_task(tick())
        try:
            size = min(self._job.concurrency, pending)
            if rounds:
                await self._in_rounds(rounds, works, size)
            else:
                await self._work_through(works, size)
            await self._breaker.conclude()
        finally:
            ticker.cancel()
            report()
            if progress:
                progress.close()
        self._raise_if_unfinished()

    async def _in_rounds(self, rounds: Rounds, works: Iterator[Work | list[Work]], size: int) -> None:
        if self._job.settings["ray"]:
            say("Ray is not used while calls are in batches: one process keeps up with them.")
        with rounds.running():
            await rounds.start()
            await self._work_through(works, size)
            while await rounds.go_on():
                self._is_short_of_money, self._waiting, self._diverged = False, 0, 0
                await self._work_through(rounds.find_work(), size)

    async def _work_through(self, works: Iterator[Work | list[Work]], size: int) -> None:
        halt, is_answering = self._router.halt, self._router.is_answering
        if checker := self._checker:
            unchecked, check = iter(checker.unchecked()), partial(self._check_stored, checker)
            await drain(unchecked, check, self._job.concurrency, halt, is_answering)
            if not self._router.batchers:
                self._raise_if_unfinished()
        await self._library.embed()
        async with self._on_ray_if_asked(size):
            with rarer_collections():
                await drain(works, self._run_work, size, halt, is_answering)

    @asynccontextmanager
    async def _on_ray_if_asked(self, most_at_once: int) -> AsyncIterator[None]:
        """A conversation that is watched stays here, where its text can stream."""
        if not self._job.settings["ray"] or self._engine.watcher or self._router.batchers or not most_at_once:
            yield
            return
        from camel_rp.runner.cluster.driver import on_ray

        async with on_ray(self._job, self._engine, self._router, self._store, most_at_once) as cluster:
            self._run_flow = cluster.run_flow
            yield

    def _run_flow_here(self, work: Work, task: Task, recorded: Sequence[Step]) -> Awaitable[tuple[Record, int]]:
        return run_flow(self._job, self._engine, Tape(work.id, self._store, recorded, work.draw), task)

    async def _check_stored(self, checker: Checker, conversation: str) -> bool:
        try:
            with suppress(Parked):
                await checker.check_stored(conversation)
        except OverBudget:
            self._is_short_of_money = True
        return not self._is_short_of_money or bool(self._router.batchers)

    async def _run_work(self, work: Work | list[Work]) -> bool:
        """Run one task or series. Returns whether to take more work, which in a round of batches is always so."""
        try:
            if isinstance(work, Work):
                wants_more = bool(await self._run_task(work))
            else:
                wants_more = await run_series(self._run_task, self._store.reader, self._checker, work)
        except Parked:
            # Parking never awaits, so yield here, or the progress bar and Ctrl-C would stall for a whole round.
            await asyncio.sleep(0)
            return True
        return wants_more or bool(self._router.batchers)

    async def _run_task(self, work: Work, memory: Memory | None = None) -> Record | bool:
        """Run the task's conversation or, under checks, as many attempts as it takes."""
        run = partial(self._run_conversation, memory=memory)
        try:
            outcome = await (self._checker.attempt_until_passed(work, run) if self._checker else run(work))
        except OverBudget:
            self._is_short_of_money = True
            return True
        self._ended += isinstance(outcome, Record) or bool(self._checker and outcome)
        return outcome

    async def _run_conversation(self, work: Work, memory: Memory | None) -> Record | bool:
        """The record or, if the conversation did not end, whether to take more work."""
        admission = self._admission
        if self._breaker.doubts(work.id):  # It failed in an earlier round, and the breaker holds its error.
            return True
        if not self._library.serves(work.id):
            self._lacks_documents = True
            return True
        in_a_batch = self._batcher and work.state != "new" and self._batcher.notes.call_of(work.id)
        if not (in_a_batch or await self._breaker.may_begin()):
            return False
        if admission and not in_a_batch and not await self._is_admitted(admission, work):
            self._is_short_of_money = True
            return work.state == "open"  # Keep going through the open ones, which are queued first.
        self._router.halt.check()  # The run may have halted while this waited. Do not open a conversation then.
        finished = False
        self._router.enter(work.id, min(self._begun, self._last_rank), self._batcher)
        self._begun += 1
        self._breaker.enter()
        if admission:
            admission.enter(work.id)
        try:
            task, recorded = await self._open(work)
            if admission:
                admission.enter(work.id, cost_of(recorded) or 0)
            with self._library.remembering(work.id, memory) if memory is not None else nullcontext():
                record, reopen_from = await self._run_flow(work, task, recorded)
            (record.parent, record.parent_step), record.attempt = work.parent, work.attempt
            await self._breaker.finish(work, record, reopen_from, self._router.unserved(work.id))
            self._warn_of_dropped_messages(record)
            if record.completed and not self._has_checked_roles:
                self._has_checked_roles = True
                warn_of_mistyped_roles(self._job, self._store.totals)
            finished = not record.error
            return record
        except Parked:
            self._store.park(work.id)
            self._breaker.note_parked()
            if admission:
                admission.park(work.id)
            raise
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

    async def _is_admitted(self, admission: Admission, work: Work) -> bool:
        """Whether the budget lets it run. One that has taken a step always may, so that its cost is not wasted."""
        if work.state == "open" and self._store.reader.steps(work.id):
            return True
        return not self._is_short_of_money and await admission.has_room()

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
        if self._lacks_documents:
            raise Paused(READ_AGAIN)
        if self._waiting:
            raise Paused(f"{self._waiting:,} conversation(s) wait for a person to answer. Continue at a terminal.")
