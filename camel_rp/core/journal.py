"""Steps, and the journal that keeps them."""

from dataclasses import dataclass
from typing import Any, Protocol

import orjson

from camel_rp.core.backend import Json, Reply
from camel_rp.core.records import Message
from camel_rp.core.replies.reading import Reading

RESTORED, OFFERED = "restored", "offered"
EDITED, CLOSING, REOPENS = "edited", "closing", "reopens"
"""Flags in a step's request: a person replaced its words; it wraps up; it supersedes the steps from its number on."""
ORIGIN = "origin"
"""In the first step of a conversation that was given: fields of its record, such as `system_prompts`."""
OUTLINE, ADOPTS = "outline", "adopts"
"""Keys in the first step after any older release's: what the seed drew; that their last reply was reused."""


@dataclass(slots=True)
class Step:
    """One effect of a conversation, and what was made of it."""

    number: int
    kind: str
    """`call`, `tool`, `human`, `say` (a message that needed no call), `step` (any other effect), or a decision."""
    agent: str
    key: str
    """A hash of what was asked, by which a resumed conversation knows that it asks the same."""
    request: Json
    model: str = ""
    reply: Reply | None = None
    result: Any = None
    started: float = 0
    seconds: float = 0
    reading: Reading | None = None
    role: str = ""
    """Its role in the transcript, if it entered it."""
    note: str = ""
    """The name under which the conversation remembers it, such as `specified_task`."""
    superseded: bool = False
    """It was paid for, then set aside when the conversation was reopened."""
    inherited: str = ""
    """In a fork, a parent's step: `restored` to the transcript or notes, or `offered` if it is asked for again."""

    @property
    def came_with_fork(self) -> bool:
        return bool(self.inherited) or EDITED in self.request

    @property
    def bought(self) -> Reply | None:
        """The reply, if a model call produced it. None for an imported or given message."""
        return None if self.kind == "say" else self.reply

    @property
    def text(self) -> str:
        return self.reading.text if self.reading else ""

    @property
    def message(self) -> Message:
        if self.role == "tool":
            handoff, has_failed = self.result.get("handoff", ""), bool(self.result.get("error"))
            call = self.request["id"]
            return Message(self.number, self.agent, "tool", self.text, "", call, handoff, has_failed=has_failed)
        calls = ""
        if self.reply and self.reply.tool_calls:
            bare = [{name: call[name] for name in ("id", "name", "arguments")} for call in self.reply.tool_calls]
            calls = orjson.dumps(bare).decode()
        flaw = self.reading.flaw if self.reading else ""
        return Message(self.number, self.agent, self.role, self.text, calls, flaw=flaw)


class Journal(Protocol):
    async def append(self, conversation: str, step: Step) -> None:
        """Returns once the step is committed."""

    def amend(self, conversation: str, step: Step) -> None:
        """Stores the step's reading, role and note, no later than the conversation's next step."""
