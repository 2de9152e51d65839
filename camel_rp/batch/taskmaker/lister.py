"""The flow that asks a model for one list."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from camel_rp.batch.taskmaker.lists import read_list
from camel_rp.core.agent import Agent
from camel_rp.core.backend import Reply
from camel_rp.core.chat import Chat
from camel_rp.core.debris import split_reasoning
from camel_rp.core.drafts import Form
from camel_rp.core.records import Task
from camel_rp.core.verdict import Verdict
from camel_rp.flows.base import Flow
from camel_rp.flows.roleplay import grammars
from camel_rp.flows.roleplay.phrases import is_refusal

LISTER = Agent("lister")
LISTS_OF_NAMES = frozenset({"assistant_roles", "user_roles", "domains", "topics", "subtopics"})

_CELL_COLUMNS = ("assistant_role", "user_role", "language", "domain", "topic", "subtopic", "persona")
# Letters of any script. A word is bounded, or a small model joins words up to get past the last one.
_LETTER = r"[^\x00-@\[-`\x7b-\x7f\u2000-\u303f]"
_NAME = rf"{_LETTER}{{2,24}}([ '-]{_LETTER}{{1,24}}){{0,6}}"

Cell = tuple[tuple[str, str], ...]
"""A place in a grid: its columns with their values."""


@dataclass(frozen=True, slots=True)
class Order:
    """A list that is wanted. Equal orders are one conversation in the run folder, and so are bought once."""

    prompt: str
    subject: str
    cell: Cell
    number: int = 1
    """Which of the cell's lists."""

    def as_task(self, count: int, taken: list[str]) -> Task:
        columns = dict(self.cell)
        roles = columns.pop("assistant_role", ""), columns.pop("user_role", "")
        columns["subject"] = self.subject
        return Task(self.prompt, *roles, columns | {"number": self.number, "count": count, "taken": taken})

    @classmethod
    def of(cls, task: Task) -> "Order":
        values = {"assistant_role": task.assistant_role, "user_role": task.user_role} | task.metadata
        cell = tuple((column, values[column]) for column in _CELL_COLUMNS if values.get(column))
        return cls(task.text, values["subject"], cell, task.metadata["number"])


class Lister(Flow):
    """The task's text names the prompt. The one message holds the items, one a line."""

    prompt_folders: ClassVar[tuple[str, ...]] = ("tasks",)
    columns: ClassVar[dict[str, str]] = dict.fromkeys(("subject", "number", *_CELL_COLUMNS[2:]), "")
    # Not columns, and so not part of a list's identity: one that was bought at another length still serves.
    variables: ClassVar[frozenset[str]] = frozenset({"count", "taken"})
    length: ClassVar[int] = 1

    async def __call__(self, chat: Chat, task: Task) -> str:
        count, names = task.metadata["count"], task.text in LISTS_OF_NAMES
        pattern = r"\n".join(rf"{n}\. {_NAME if names else grammars.TASK}" for n in range(1, count + 1))
        form = Form(partial(_judge, names=names), pattern=pattern)
        chat.keep(await chat.draft(LISTER, [{"role": "user", "content": prompt_for(task, chat.prompt)}], form))
        return "task_done"

    def cast(self) -> list[Agent]:
        return [LISTER]


def prompt_for(task: Task, render: Callable[..., str]) -> str:
    given = {name: task.metadata[name] for name in Lister.variables}
    return render(LISTER.name, request=render(task.text, **given), **given)


def _judge(reply: Reply, *, names: bool) -> Verdict:
    text = split_reasoning(reply.text)[1]
    if reply.is_filtered or is_refusal(text):
        return Verdict(fault="refusal")
    if items := read_list(text, names=names, cut_off=reply.is_cut_off):
        return Verdict("\n".join(items))
    return Verdict(fault="truncated" if reply.is_cut_off else "invalid_output" if text.strip() else "empty_reply")
