"""Starting a job over its tasks: opening the run folder, and working out what it lacks."""

from collections.abc import Iterable, Iterator
from contextlib import AsyncExitStack, aclosing
from pathlib import Path

from camel_rp.backends.router import Router
from camel_rp.core.halt import Halt
from camel_rp.core.records import Task
from camel_rp.jobs.changes import reconcile
from camel_rp.jobs.job import Job
from camel_rp.jobs.served_tools import with_served_tools
from camel_rp.jobs.unused_roles import warn_of_unused_roles
from camel_rp.runner import own_flows
from camel_rp.runner.checking.checker import Checker, checker_for
from camel_rp.runner.checking.plan import CheckPlan
from camel_rp.runner.grounding.library import open_library
from camel_rp.runner.queue import Work, WorkQueue
from camel_rp.runner.rounds import Rounds
from camel_rp.runner.runner import Interaction, Runner
from camel_rp.sources.taskfile.values import column_name
from camel_rp.store.reader import RunReader
from camel_rp.store.schema import WORKSPACES
from camel_rp.store.writer import RunWriter, open_run
from camel_rp.text.terminal import say


async def run_job(
    job: Job, tasks: Iterable[Task], folder: Path, interaction: Interaction, plan: CheckPlan | None = None
) -> str:
    """Run every conversation that the folder lacks. Returns the id of the first task's conversation."""
    job = plan.told_to(job) if plan else job
    async with aclosing(Router(job.policy, Halt(), say)) as router, with_served_tools(job) as (job, servers):
        with WorkQueue(job, plan.checks.with_their_columns(tasks) if plan else tasks) as queue:
            for each in (job, *(side_run.job for side_run in (plan.side_runs if plan else ()))):
                await each.check_models(router)
            async with AsyncExitStack() as stack:
                store = await stack.enter_async_context(open_run(folder, say))
                job, overtaken = reconcile(job, store.reader)
                # Only at the first start, since a run that has begun cannot change its instructions.
                if not store.totals["run", "steps"]:
                    queue.check_instructions()
                change = await own_flows.change_of(job, store.reader)
                await own_flows.match_rows(job, store.reader, queue)
                library = await stack.enter_async_context(open_library(job, store, router))
                await _start(job, store, overtaken)
                if plan:
                    await store.correct_cells(queue.cells(list(map(column_name, plan.checks.columns.values()))))
                checker = await stack.enter_async_context(checker_for(plan, store, router))
                batcher = router.batcher_for(store.batches, job.every_model)
                left = _WorkLeft(job, queue, store, checker)
                works = left.find(in_mid_rounds=any(each.notes.conversations() for each in router.batchers))
                if interaction.gave_the_tasks and (departed := queue.count_departed()):
                    say(
                        f"{departed:,} of the rows in {folder} are no longer among the tasks. Their conversations stay."
                    )
                rounds = None
                if router.batchers:
                    stores = checker.ledger.stores if checker else [store]
                    waits, tells = job.settings["wait"], interaction.progress
                    rounds = Rounds(router.batchers, stores, left.find, waits=waits, tells=tells)
                pending = queue.count_pending()
                if change and (pending or checker):
                    raise own_flows.FlowChanged(change)
                if change:
                    say(change)
                if pending or (checker and checker.unchecked()) or (rounds and rounds.at_the_service):
                    wanted = min(queue.count_rows(), job.settings["limit"] or 2**62) * job.settings["samples"]
                    runner = Runner(job, store, router, library, servers, interaction, checker, batcher)
                    await runner.run(works, pending, wanted, rounds)
                    warn_of_unused_roles(job, store.totals)
                if checker:
                    checker.conclude()
            return queue.first().id


class _WorkLeft:
    def __init__(self, job: Job, queue: WorkQueue, store: RunWriter, checker: Checker | None) -> None:
        self._job, self._queue, self._store, self._checker = job, queue, store, checker

    def find(self, *, in_mid_rounds: bool = True) -> Iterator[Work | list[Work]]:
        """The work that is left. Between rounds of batches, failures are not retried, or the rounds would never end."""
        run, checker, queue = self._store.reader, self._checker, self._queue
        given_up = run.given_up() if in_mid_rounds else set()
        states = ((name, row_id, "ended" if name in given_up else state) for name, row_id, state in run.states())
        queue.compare(checker.states(given_up) if checker else states)
        self._store.expect(0 if checker and checker.target.wanted else queue.count_pending("new"))
        return queue.pending_series() if self._job.series_column else queue.pending()


async def _start(job: Job, store: RunWriter, overtaken: list[str]) -> None:
    store.note("export_style", job.flow.export_style)
    await store.start(job.setup, overtaken)
    await store.mend_transcripts()
    _restore_workspaces(job, store.reader)


def _restore_workspaces(job: Job, run: RunReader) -> None:
    for record in run.records() if job.flow.has_workspace else ():
        if record.id.isalnum():  # It becomes a path, and the folder may be someone else's.
            job.flow.write_workspace(run.folder / WORKSPACES / record.id, record.messages)
