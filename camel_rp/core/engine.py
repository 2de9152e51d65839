"""What all the conversations of a run share, and what someone who watches them is told."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Backend, Reply
from camel_rp.core.journal import Step
from camel_rp.core.passages.retrieval import Grounding, Library
from camel_rp.core.prompts import Prompts
from camel_rp.core.records import Message, Record
from camel_rp.core.replies.reading import Reading
from camel_rp.core.settings.role_models import RoleModels
from camel_rp.core.tool_use.schemas import ToolServers


@dataclass(frozen=True, slots=True)
class Event:
    kind: Literal["text", "rejected", "message", "tool_call", "tool_result", "handoff", "end"]
    """`text` streams a reply raw, `rejected` names the guard that refused it, and `message` is what was kept."""
    agent: str
    step: int
    text: str = ""
    record: Record | None = None
    """On the `end` event of a stream."""


Watcher = Callable[[Event], None]


Person = Callable[[str, str], Any]
"""Given a seat's name and a question, returns what a person answers. It may be async."""

Vet = Callable[[Reply], Awaitable[Reading | None]]
Guarding = Callable[[Agent, Sequence[Message], str], Vet | None]
"""Given an agent, the transcript and the task, returns what runs the guards over its next turn, if it has any."""


@dataclass(frozen=True)
class Engine:
    backend: Backend
    role_models: RoleModels
    prompts: Prompts
    person: Person
    watcher: Watcher | None = None
    workspaces: Path | None = None
    """Where each conversation may keep a folder of files, named by its id."""
    grounding: Grounding = field(default_factory=Grounding)
    library: Library | None = None
    """None where no new step is taken, as in a strict replay."""
    servers: ToolServers | None = None
    guarding: Guarding | None = None
    checked: Mapping[str, str] = field(default_factory=dict)
    """The columns that the run's checks read, by what they hold: the `answer`, `calls`, `tests` or `needs`."""

    def tell(self, kind: Any, step: Step, text: str = "") -> None:
        if self.watcher:
            self.watcher(Event(kind, step.agent, step.number, text))

    def tell_message(self, step: Step, message: Message) -> None:
        if not self.watcher:
            return
        if message.handoff:
            self.watcher(Event("handoff", step.request["caller"], step.number, message.handoff))
        elif message.role == "tool":
            self.tell("tool_result", step, message.content)
        elif message.content:
            self.tell("message", step, message.content)
        for call in message.calls:
            self.tell("tool_call", step, f"{call['name']}({call['arguments']})")
