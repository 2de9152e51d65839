"""Resuming a run whose flow is a user's function. It declares no prompts or columns, so replays detect changes."""

from camel_rp.core.errors import Diverged, UsageError
from camel_rp.core.records import Task
from camel_rp.flows.choosing import OwnFlow
from camel_rp.jobs.job import Job
from camel_rp.runner.queue import WorkQueue
from camel_rp.runner.rewind.strict_replay import difference_from
from camel_rp.store.reader import RunReader

_REPLAYED, _CONFIRMATIONS = 50, 3


class FlowChanged(UsageError, Diverged):
    """The flow would add another kind of data to the run."""


async def change_of(job: Job, run: RunReader) -> str:
    """Says how the flow now differs from the one that made the run. Empty if it does not."""
    sample = run.some_completed(_REPLAYED) if isinstance(job.flow, OwnFlow) else []

    async def differences() -> list[str]:
        return [await difference_from(run, conversation, job, run.task(conversation)) for conversation in sample]

    if not any(found := await differences()):
        return ""
    for _ in range(_CONFIRMATIONS):
        if await differences() != found:
            return ""  # The flow depends on a clock or on chance, so a replay cannot show a change.
    return (
        f"{run.folder} holds a run that was made with other settings, or other code, for the flow {job.flow.name}."
        f" {next(filter(None, found))}\nUse those to continue it, or choose another --out."
    )


async def match_rows(job: Job, run: RunReader, queue: WorkQueue) -> None:
    async def is_unaffected(conversation: str, task: Task) -> bool:
        if not run.has(conversation):
            return True
        as_it_was = await difference_from(run, conversation, job, run.task(conversation))
        return as_it_was == await difference_from(run, conversation, job, task)

    if isinstance(job.flow, OwnFlow):
        await queue.match(run.task_rows(), is_unaffected)
