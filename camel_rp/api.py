"""The functions behind `import camel_rp as rp`. Options are the command line's flags, with underscores."""

import asyncio
import secrets
from collections.abc import AsyncGenerator, Iterable, Iterator, Mapping
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from camel_rp.core.engine import Event, Person, Watcher
from camel_rp.core.errors import UsageError
from camel_rp.core.records import Record, Task
from camel_rp.curate.options import CompareOptions, CurateOptions
from camel_rp.export.options import ExportOptions, RowOptions
from camel_rp.flows.base import FlowLike
from camel_rp.runner.blocking import iterate, wait_for
from camel_rp.runner.checking.plan import CheckPlan
from camel_rp.runner.config import with_config
from camel_rp.runner.job import Job
from camel_rp.runner.launch import run_job
from camel_rp.runner.options import GenerateOptions, RunOptions
from camel_rp.runner.rewind.fork import fork
from camel_rp.runner.rewind.strict_replay import replay_strictly
from camel_rp.runner.runner import Interaction
from camel_rp.sources.files import expanded
from camel_rp.sources.taskfile import read_tasks
from camel_rp.store.reader import RunReader
from camel_rp.store.totals import Status

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict

    from camel_rp.curate.pilot_report import PilotReport
    from camel_rp.curate.report import CurationReport
    from camel_rp.export.report import ExportReport

Folder = str | PathLike[str]
TaskLike = str | Mapping[str, Any] | Task
Tasks = Folder | Iterable[TaskLike]

_ONE_CONVERSATION = {"samples": 1, "ray": False, "workers": 0}


class Run:
    """A run folder. It can be read while the run is going."""

    def __init__(self, folder: Folder) -> None:
        self.folder = expanded(folder)
        RunReader(self.folder).close()

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    def status(self) -> Status:
        with RunReader(self.folder) as reader:
            return reader.status()

    def records(self) -> Iterator[Record]:
        with RunReader(self.folder) as reader:
            yield from reader.records()

    def curate(self, *, progress: bool = True, **options: Unpack[CurateOptions]) -> "CurationReport":
        """Mark what exports should leave out, in place of the last call's marks. Print the report to read it."""
        from camel_rp.curate.curation import curate

        return curate(self.folder, progress=progress, **options)

    def compare(
        self, other: "Run | Folder", *, progress: bool = True, **options: Unpack[CompareOptions]
    ) -> "PilotReport":
        """Set this run, A, beside another, B. Print the report to read it."""
        from camel_rp.curate.pilots import compare

        folder = other.folder if isinstance(other, Run) else expanded(other)
        return compare(self.folder, folder, progress=progress, **options)

    def replay(self, conversation: str, flow: FlowLike = "", **options: Unpack[RunOptions]) -> Record:
        """Run the flow against the stored steps, with no call. Raises `Diverged` at the first that differs."""
        return wait_for(replay_strictly(self.folder, conversation, flow, _options(options)))

    def fork(
        self,
        conversation: str,
        flow: FlowLike = "",
        *,
        at: int | None = None,
        edit: str | None = None,
        on_event: Watcher | None = None,
        person: Person | None = None,
        **options: Unpack[RunOptions],
    ) -> Record:
        """Keep the steps up to `at`, with `edit` in place of the last, and go on live as a new conversation."""
        interaction = Interaction(False, on_event, person)
        return wait_for(
            fork(self.folder, conversation, at, edit, flow, _options({**options, **_ONE_CONVERSATION}), interaction)
        )

    def to_dataset(self, **options: Unpack[RowOptions]) -> "Dataset | DatasetDict":
        """The rows of the `hf` export; by split, if `test_size` is given."""
        from camel_rp.export.exporter import to_dataset

        return to_dataset([self.folder], **options)

    def export(self, out: Folder, **options: Unpack[ExportOptions]) -> "ExportReport":
        """Write a dataset. The report, when printed, says what was left out and why."""
        from camel_rp.export.exporter import export

        return export([self.folder], Path(out), **options)


async def arun(
    flow: FlowLike,
    task: TaskLike,
    *,
    out: Folder | None = None,
    on_event: Watcher | None = None,
    person: Person | None = None,
    **options: Unpack[RunOptions],
) -> Record:
    """Have one conversation, and save it to `out` or to a new folder under `data/`."""
    if isinstance(task, str) and not task.strip():
        raise UsageError("The task is empty. Say what the agents are to do.")
    folder = expanded(out) if out else new_folder()
    conversation = await run_job(
        _job(flow, {**options, **_ONE_CONVERSATION}), read_tasks([task]), folder, Interaction(False, on_event, person)
    )
    with RunReader(folder) as reader:
        record = reader.record(conversation)
    assert record
    return record


async def agenerate(
    flow: FlowLike,
    tasks: Tasks,
    *,
    out: Folder,
    progress: bool = True,
    person: Person | None = None,
    **options: Unpack[GenerateOptions],
) -> Run:
    """Have a conversation for each task that `out` lacks one for."""
    if not out:
        raise UsageError('Name the run folder, such as out="data/run".')
    plan, rest = CheckPlan.split_off(with_config(options, GenerateOptions), expanded(out))
    job, interaction = _job(flow, rest), Interaction(progress, None, person, gave_the_tasks=progress)
    await run_job(job, job.read(tasks), expanded(out), interaction, plan)
    return Run(out)


def run(
    flow: FlowLike,
    task: TaskLike,
    *,
    out: Folder | None = None,
    on_event: Watcher | None = None,
    person: Person | None = None,
    **options: Unpack[RunOptions],
) -> Record:
    """Have one conversation, and save it to `out` or to a new folder under `data/`."""
    return wait_for(arun(flow, task, out=out, on_event=on_event, person=person, **options))


def generate(
    flow: FlowLike,
    tasks: Tasks,
    *,
    out: Folder,
    progress: bool = True,
    person: Person | None = None,
    **options: Unpack[GenerateOptions],
) -> Run:
    """Have a conversation for each task that `out` lacks one for."""
    return wait_for(agenerate(flow, tasks, out=out, progress=progress, person=person, **options))


async def astream(
    flow: FlowLike,
    task: TaskLike,
    *,
    out: Folder | None = None,
    person: Person | None = None,
    **options: Unpack[RunOptions],
) -> AsyncGenerator[Event, None]:
    """Have one conversation, as `run` does, and yield its events. The last, `end`, holds the record."""
    events: asyncio.Queue[Event | None] = asyncio.Queue()
    conversation = asyncio.create_task(arun(flow, task, out=out, on_event=events.put_nowait, person=person, **options))
    conversation.add_done_callback(lambda _: events.put_nowait(None))
    try:
        while event := await events.get():
            yield event
        record = conversation.result()
        yield Event("end", "", 0, record.stop_reason, record)
    finally:
        conversation.cancel()
        await asyncio.gather(conversation, return_exceptions=True)


def stream(
    flow: FlowLike,
    task: TaskLike,
    *,
    out: Folder | None = None,
    person: Person | None = None,
    **options: Unpack[RunOptions],
) -> Iterator[Event]:
    """Have one conversation, as `run` does, and yield its events. The last, `end`, holds the record."""
    return iterate(astream(flow, task, out=out, person=person, **options))


def new_folder() -> Path:
    return Path("data", f"run-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}")


def _job(flow: FlowLike, options: Mapping[str, Any]) -> Job:
    return Job.prepare(flow, _options(options))


def _options(options: Mapping[str, Any]) -> dict[str, Any]:
    # The arguments of the call outrank a config file's flow and folder.
    return {name: value for name, value in with_config(options).items() if name not in ("flow", "out")}
