"""The functions behind `import camel_rp as rp`. Options are the command line's flags, with underscores."""

import asyncio
import secrets
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator, Mapping
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from camel_rp.core.engine import Event, Person, Watcher
from camel_rp.core.errors import UsageError
from camel_rp.core.records import Record, Task
from camel_rp.curate.options import CompareOptions, CurateOptions
from camel_rp.evaluation.options import EvaluateOptions
from camel_rp.export.options import ExportOptions, RowOptions
from camel_rp.flows.choosing import FlowLike
from camel_rp.importing.options import ImportOptions
from camel_rp.jobs.config import with_config
from camel_rp.jobs.job import Job
from camel_rp.jobs.options import GenerateOptions, RunOptions
from camel_rp.rewards.options import RewardOptions
from camel_rp.runner.blocking import iterate, wait_for
from camel_rp.runner.checking.plan import CheckPlan
from camel_rp.runner.dry_run import Estimate, dry_run
from camel_rp.runner.launch import run_job
from camel_rp.runner.progress import summary
from camel_rp.runner.rewind.fork import fork
from camel_rp.runner.rewind.strict_replay import replay_strictly
from camel_rp.runner.runner import Interaction
from camel_rp.sources.files import expanded
from camel_rp.sources.taskfile import read_tasks
from camel_rp.store.reader import RunReader
from camel_rp.store.totals import Status
from camel_rp.taskmaker.options import TaskFlags
from camel_rp.text import notebook
from camel_rp.text.terminal import say

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict
    from pandas import DataFrame

    from camel_rp.curate.pilot_report import PilotReport
    from camel_rp.curate.report import CurationReport
    from camel_rp.evaluation.figures import Evaluation
    from camel_rp.export.report import ExportReport

Folder = str | PathLike[str]
TaskLike = str | Mapping[str, Any] | Task
Tasks = Folder | Iterable[TaskLike]
"""A `Run` is a path too."""

_ONE_CONVERSATION = {"samples": 1, "ray": False, "workers": 0}


class Run:
    """A run folder. It can be read while the run is going."""

    def __init__(self, folder: Folder) -> None:
        self.folder = expanded(folder)
        RunReader(self.folder).close()

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    def __fspath__(self) -> str:
        return str(self.folder)

    def _repr_html_(self) -> str:
        return notebook.blocks([(repr(self), summary(self.status()))])

    def status(self) -> Status:
        from camel_rp.evaluation.result import status_of

        with RunReader(self.folder) as reader:
            return status_of(reader)

    def records(self, *, kept: bool | None = None) -> Iterator[Record]:
        """Each with its marks. `kept=True` gives those that an export takes, and `kept=False` the others."""
        with RunReader(self.folder) as reader:
            yield from (record for record in map(reader.with_marks, reader.records()) if kept in (None, record.kept))

    def to_pandas(self) -> "DataFrame":
        """A row for each conversation that has ended, with its scores and its task's columns."""
        from camel_rp.export.frame import frame_of

        return frame_of(self.records())

    def curate(self, *, progress: bool = True, **options: Unpack[CurateOptions]) -> "CurationReport":
        """Mark what exports should leave out. Earlier checks stay in force. Print the report to read it."""
        from camel_rp.curate.curation import curate

        [report] = curate([self.folder], progress=progress, **options)
        return report

    def compare(self, other: Folder, *, progress: bool = True, **options: Unpack[CompareOptions]) -> "PilotReport":
        """Set this run, A, beside another, B. Print the report to read it."""
        return compare(self, other, progress=progress, **options)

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
        return reader.with_marks(record)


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
    folder = _run_folder(out)
    plan, rest = CheckPlan.split_off(with_config(options, GenerateOptions), folder)
    job, interaction = _job(flow, rest), Interaction(progress, None, person, gave_the_tasks=progress)
    await run_job(job, job.read(tasks, folder), folder, interaction, plan)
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


async def aevaluate(
    flow: FlowLike,
    tasks: Tasks,
    *,
    out: Folder,
    progress: bool = True,
    person: Person | None = None,
    **options: Unpack[EvaluateOptions],
) -> "Evaluation":
    """Measure the assistant, unaided, on tasks or on the people of a run. Raises `BelowTheBar` under `fail_under`."""
    from camel_rp.evaluation.measurement import Measurement

    folder = _run_folder(out)
    interaction = Interaction(progress, None, person, gave_the_tasks=progress)
    return await Measurement.prepare(flow, tasks, folder, options).take(folder, interaction)


def evaluate(
    flow: FlowLike,
    tasks: Tasks,
    *,
    out: Folder,
    progress: bool = True,
    person: Person | None = None,
    **options: Unpack[EvaluateOptions],
) -> "Evaluation":
    """Measure the assistant, unaided, on tasks or on the people of a run. Raises `BelowTheBar` under `fail_under`."""
    return wait_for(aevaluate(flow, tasks, out=out, progress=progress, person=person, **options))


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


def tasks(*, out: Folder | None = None, **options: Unpack[TaskFlags]) -> list[Task]:
    """Have a model write tasks for `generate`, and save them to `out` or to a new file under `data/`."""
    from camel_rp.taskmaker.command import make_tasks, with_its_config

    file = expanded(out) if out else new_folder().with_suffix(".jsonl")
    wait_for(make_tasks(with_its_config(options), file))
    return list(read_tasks(file))


def estimate(
    flow: FlowLike, tasks: Tasks, *, out: Folder | None = None, **options: Unpack[GenerateOptions]
) -> Estimate:
    """What `generate` would cost with these arguments. It makes no call and writes nothing."""
    folder = expanded(out) if out else None
    plan, rest = CheckPlan.split_off(with_config(options, GenerateOptions), folder or Path())
    job = _job(flow, rest)
    return wait_for(dry_run(job, job.read(tasks, folder), folder, plan))


def compare(a: Folder, b: Folder, *, progress: bool = True, **options: Unpack[CompareOptions]) -> "PilotReport":
    """Set two pilot runs side by side. Print the report to read it."""
    from camel_rp.curate import pilots

    return pilots.compare(expanded(a), expanded(b), progress=progress, **options)


def import_run(source: Folder | Iterable[Any], *, out: Folder, **options: Unpack[ImportOptions]) -> Run:
    """Add conversations from elsewhere to a run: a file, a list of files, or the rows themselves."""
    from camel_rp.importing.importer import import_into

    say(str(wait_for(import_into(_run_folder(out), source, **options))))
    return Run(out)


def reward(**options: Unpack[RewardOptions]) -> Callable[..., list[float | None]]:
    """The checks as a function that TRL's `GRPOTrainer` takes. It gives None for a row that it cannot score."""
    from camel_rp.rewards.scoring import Reward

    return Reward(options)


def new_folder() -> Path:
    return Path("data", f"run-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}")


def _run_folder(out: Folder) -> Path:
    if not out:
        raise UsageError('Name the run folder, such as out="data/run".')
    return expanded(out)


def _job(flow: FlowLike, options: Mapping[str, Any]) -> Job:
    return Job.prepare(flow, _options(options))


def _options(options: Mapping[str, Any]) -> dict[str, Any]:
    # The arguments of the call outrank a config file's flow and folder.
    return {name: value for name, value in with_config(options).items() if name not in ("flow", "out", "dry_run")}
