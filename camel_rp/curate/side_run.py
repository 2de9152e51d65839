"""Curation's model calls. They are runs like any other, in folders of their own under the curated run's."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import ClassVar

from camel_rp.checks.plain import PlainRecord
from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.records import Message, Record, Task
from camel_rp.core.requests import digest
from camel_rp.flows.base import Flow
from camel_rp.runner.blocking import wait_for
from camel_rp.runner.job import Job
from camel_rp.runner.progress import money, say
from camel_rp.runner.runner import Interaction, run_job
from camel_rp.store.reader import RunReader
from camel_rp.store.schema import DATABASE
from camel_rp.store.totals import NANO

SIDE_RUNS = "curation"
JUDGE, SUMMARIZER, SINGLE_SHOT = Agent("judge"), Agent("summarizer"), Agent("single_shot")


class SideFlow(Flow):
    """Its task is a finished conversation, and its last message is its finding."""

    prompt_folders: ClassVar[tuple[str, ...]] = ("curate",)
    columns: ClassVar[dict[str, str]] = {"edition": ""}
    has_chosen_folder: ClassVar[bool] = False
    uses: ClassVar[tuple[str, ...]]
    """The prompts in `prompts/curate/` that this flow uses."""

    def seats(self) -> list[str]:
        return [JUDGE.name, SUMMARIZER.name, SINGLE_SHOT.name]


class SideRun:
    def __init__(self, run_folder: Path, flow: SideFlow, settings: Json) -> None:
        job, used = Job.prepare(flow, settings), {*flow.uses, "output", "repair"}
        self.job = replace(job, own={name: text for name, text in job.own.items() if name in used})
        # The folder's name ignores the reply cap: a budget sets one, and raising it should retry only cut replies.
        models = {role: model | {"max_tokens": None} for role, model in self.job.setup.models.items()}
        # Older folders have the secrets of `extra_body` in the hash too.
        with_secrets = {role: models[role] | {"extra_body": m.extra_body} for role, m in self.job.models.items()}
        keys = [digest(flow.describe(), each, sorted(self.job.own.items())) for each in (with_secrets, models)]
        older, folder = (run_folder / SIDE_RUNS / f"{flow.name}-{key[:12]}" for key in keys)
        self.folder = older if older.exists() else folder

    def run(self, conversations: Iterable[PlainRecord], *, progress: bool) -> None:
        """Examine those that the folder has no finding on."""
        tasks = map(_task, conversations)
        if first := next(tasks, None):
            wait_for(run_job(self._within_budget(), chain([first], tasks), self.folder, Interaction(progress)))

    def _within_budget(self) -> Job:
        settings = self.job.settings
        elsewhere = _spent(path for path in self.folder.parent.glob("*") if path != self.folder)
        if settings["budget"] is None or not elsewhere:
            return self.job
        left = max(settings["budget"] - elsewhere, 0)
        say(f"Other judging in {self.folder.parent} has cost {money(elsewhere)}, which leaves {money(left)}.")
        return replace(self.job, settings=settings | {"budget": left})


def findings(folder: Path) -> Iterator[tuple[str, Record]]:
    """The side run's records, each with the edition of the conversation that it examined."""
    for reader in _begun([folder]):
        yield from ((record.metadata["edition"], record) for record in reader.records())


def cost(folders: Iterable[Path]) -> float | None:
    costs = [reader.status().cost for reader in _begun(folders)]
    return None if None in costs else sum(filter(None, costs))


def _spent(folders: Iterable[Path]) -> float:
    totals = [reader.totals() for reader in _begun(folders)]
    return sum(each["money", "cost"] + each["money", "reserved"] for each in totals) / NANO


def _begun(folders: Iterable[Path]) -> Iterator[RunReader]:
    for folder in folders:
        # A run that was killed as it began leaves an empty database.
        with suppress(FileNotFoundError, NotADirectoryError):
            if (folder / DATABASE).stat().st_size:
                with RunReader(folder) as reader:
                    yield reader


def _task(conversation: PlainRecord) -> Task:
    record = conversation.record
    about = {"edition": conversation.edition, "dialogue": conversation.dialogue, "final_answer": record.final_answer}
    return Task(conversation.task, record.assistant_role, record.user_role, about)


def examined(task: Task) -> Record:
    """The conversation that a side run's task is about, as far as the task holds it."""
    said = [Message(0, speaker, speaker, text) for speaker, text in task.metadata["dialogue"]]
    return Record(id=task.metadata["edition"], flow="", task=task.text, stop_reason="", messages=said)
