"""Asking a model for lists, each in a conversation of its own."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import orjson

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Reply
from camel_rp.core.chat import Chat
from camel_rp.core.drafts import ReplyRules
from camel_rp.core.prompts import Prompts
from camel_rp.core.records import Record, Task
from camel_rp.core.replies.debris import split_reasoning
from camel_rp.core.replies.reading import Reading
from camel_rp.flows.base import Flow
from camel_rp.flows.shapes import SENTENCE
from camel_rp.flows.traits import Axis
from camel_rp.jobs.job import Job
from camel_rp.runner.launch import run_job
from camel_rp.runner.runner import Interaction
from camel_rp.sources.tool_schemas import tools_in
from camel_rp.store.reader import RunReader
from camel_rp.taskmaker.assistant_goals import GOALS, PRESSURE, REPLIES, REQUESTS, RULES
from camel_rp.taskmaker.difficulty import levels_for, without_label
from camel_rp.taskmaker.giveaways import gives_away
from camel_rp.taskmaker.lists import has_markers, read_list
from camel_rp.taskmaker.options import ListerOptions
from camel_rp.taskmaker.tool_goals import read_goals, reply_schema

LISTER = Agent("lister")
ANSWERABLE, UNANSWERABLE = "documents", "unanswerable"
"""The prompts for tasks from passages."""
FROM_TOOLS, LIKE = "tools", "like"
_IN_JSON = (FROM_TOOLS, *REPLIES)
_ABOUT_AN_ASSISTANT = (GOALS, PRESSURE, REQUESTS, LIKE)

_ALWAYS_IN_ID = ("subject", "number", "language", "domain", "topic", "subtopic", "persona")
"""Stored lists have these columns in their ids, whatever their grid."""
_NOT_OF_THE_CELL = ("subject", "number", "count", "taken")
_IN_OTHER_WORDS = "It copied from the page, or spoke of it. Use the words of someone who has never seen it."
# Letters of any script. A word is bounded, or a small model joins words up to get past the last one.
_LETTER = r"[^\x00-@\[-`\x7b-\x7f\u2000-\u303f]"
_NAME = rf"{_LETTER}{{2,24}}([ '-]{_LETTER}{{1,24}}){{0,6}}"

Cell = tuple[tuple[str, str], ...]
"""A place in a grid: its columns with their values."""


@dataclass(frozen=True, slots=True)
class ListRequest:
    """A list that is wanted. Equal requests are one conversation in the run folder, and so are bought once."""

    prompt: str
    subject: str
    cell: Cell
    number: int = 1
    """Which of the cell's lists."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "cell", tuple(sorted(self.cell)))

    def as_task(self, count: int, taken: list[str]) -> Task:
        columns = dict(self.cell)
        roles = columns.pop("assistant_role", ""), columns.pop("user_role", "")
        columns["subject"] = self.subject
        return Task(self.prompt, *roles, columns | {"number": self.number, "count": count, "taken": taken})

    @classmethod
    def of(cls, task: Task) -> "ListRequest":
        values = {"assistant_role": task.assistant_role, "user_role": task.user_role} | task.metadata
        cell = tuple((column, values[column]) for column in values if values[column] and column not in _NOT_OF_THE_CELL)
        return cls(task.text, values["subject"], cell, task.metadata["number"])


class Item(NamedTuple):
    text: str
    difficulty: str = ""
    columns: str = ""
    """For a goal that came in JSON: a JSON object of its other columns."""

    @classmethod
    def with_columns(cls, line: str) -> "Item":
        row = orjson.loads(line)
        return cls(row.pop("task"), columns=orjson.dumps(row).decode())


class Lister(Flow):
    """Asks for one list. The task's text names the prompt, and the one message holds the items, one a line."""

    option_type = ListerOptions
    prompt_folders = ("tasks",)
    # Not columns, and so not part of a list's identity: one that was bought at another length still serves.
    variables = frozenset({"count", "taken", "difficulties", "dialogue_language", "setting"})
    most_turns = 1

    def __init__(self, axes: Sequence[Axis], more_columns: Sequence[str] = (), language: str = "") -> None:
        super().__init__(language=language)
        self._axes = axes
        own = [axis.column for axis in axes if axis.column not in ("assistant_role", "user_role")]
        self.columns = dict.fromkeys((*_ALWAYS_IN_ID, *own, *more_columns), "")

    async def __call__(self, chat: Chat, task: Task) -> str:
        count, names = task.metadata["count"], any(axis.has_names and axis.name == task.text for axis in self._axes)
        pattern = r"\n".join(rf"{n}\. {_NAME if names else SENTENCE}" for n in range(1, count + 1))
        read = partial(_read, count=count, names=names, passages=task.metadata.get("passages", ""))
        rules = REPLIES.get(task.text) or ReplyRules(read, pattern=pattern)
        if task.text == FROM_TOOLS:
            tools = {tool.name: tool for tool in tools_in(task.metadata["tools"], "tools")}
            kind = task.metadata["kind"]
            rules = ReplyRules(partial(read_goals, tools, kind), reply_schema(tools, kind))
        prompt = prompt_for(task, chat.prompt, self.options["language"])
        chat.keep(await chat.draft(LISTER, [{"role": "user", "content": prompt}], rules))
        return "task_done"

    def callers(self) -> list[Agent]:
        return [LISTER]


def prompt_for(task: Task, render: Callable[..., str], language: str) -> str:
    count = task.metadata["count"]
    given = {"count": count, "taken": task.metadata["taken"], "difficulties": levels_for(ListRequest.of(task), count)}
    if task.text in _ABOUT_AN_ASSISTANT:
        given["setting"] = render("setting")
    request = render(task.text, **given)
    prompt = request if task.text in _IN_JSON else render(LISTER.name, request=request, **given)
    # A rule keeps the words of the system prompt, so that files in several languages name it alike.
    is_translated = language and task.text != RULES
    return f"{prompt}\n\n{render('language', dialogue_language=language)}" if is_translated else prompt


def _read(reply: Reply, *, count: int, names: bool, passages: str) -> Reading:
    text = split_reasoning(reply.text)[1]
    if reply.is_filtered:
        return Reading(fault="refusal")
    items = read_list(text, names=names, cut_off=reply.is_cut_off)
    # Too few lines, and no numbers, are an answer in prose, such as a refusal.
    if items and (has_markers(text) or len(items) >= max(count, 2)):
        kept = [item for item in items if not (passages and gives_away(item, passages))]
        return Reading("\n".join(kept)) if kept else Reading(fault="invalid_output", detail=_IN_OTHER_WORDS)
    return Reading(fault="truncated" if reply.is_cut_off else "invalid_output" if text.strip() else "empty_reply")


class BoughtLists:
    """The lists that this command has asked for, bought now or found in the run folder.

    It ignores the folder's other lists. So a command gives the same file however often it is run.
    """

    def __init__(self, job: Job, folder: Path) -> None:
        self._job, self._folder = job, folder
        self.lists: dict[ListRequest, list[Item]] = {}
        """Empty for a request that the model did not fill."""
        self.failures: list[Record] = []

    async def buy(self, tasks: Iterable[Task]) -> None:
        wanted = {ListRequest.of(task): task for task in tasks}
        await run_job(self._job, wanted.values(), self._folder, Interaction(progress=True))
        with RunReader(self._folder) as reader:
            prompts = Prompts(reader.setup().prompts)
            for record in reader.records():
                if (request := ListRequest.of(_task(record))) in wanted:
                    texts = [text for message in record.messages for text in message.content.split("\n")]
                    read = Item.with_columns if request.prompt in _IN_JSON else Item
                    self.lists[request] = list(map(read, filter(None, texts)))
                    if "difficulties" in prompts.variables(request.prompt):
                        labelled = map(without_label, texts, levels_for(request, len(texts)))
                        self.lists[request] = [Item(*pair) for pair in labelled]
                    if not record.messages:
                        self.failures.append(record)


def _task(record: Record) -> Task:
    return Task(record.task, record.assistant_role, record.user_role, record.metadata)
