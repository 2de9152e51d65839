"""A trainer's prompt and completion, as the record that a check reads."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from camel_rp.checks.columns import items
from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.given import IMPORTED, given_steps
from camel_rp.core.records import Record
from camel_rp.core.replies.debris import split_reasoning
from camel_rp.core.requests import digest
from camel_rp.importing.incoming import Incoming
from camel_rp.importing.shapes import read_row
from camel_rp.sources.taskfile.origin import Unreadable
from camel_rp.sources.taskfile.values import parsed

Side = str | Sequence[Json]
"""Plain text, or messages."""

_NO_COLUMNS = ("completion_ids", "environments")


@dataclass(frozen=True)
class Rollout:
    record: Record
    prompt_length: int
    is_readable: bool
    """Otherwise, as with a malformed call, the record is the prompt alone."""

    @property
    def without_earlier_answers(self) -> Record:
        said = self.record.messages
        asked = [message for message in said[: self.prompt_length] if message.role == "user"]
        return self.record.model_copy(update={"messages": asked + said[self.prompt_length :]})


def rollouts(prompts: Sequence[Side], completions: Sequence[Side], keywords: Mapping[str, Any]) -> Iterator[Rollout]:
    """A rollout for each completion. The keywords that have a value for each row are the dataset's columns."""
    columns = {
        name: cells
        for name, cells in keywords.items()
        if isinstance(cells, list | tuple) and len(cells) == len(prompts) and name not in _NO_COLUMNS
    }
    for place, (prompt, completion) in enumerate(zip(prompts, completions, strict=True)):
        row = {name: cells[place] for name, cells in columns.items()}
        asked = _messages(prompt, "user")
        try:
            before = _read(asked, row)
        except Unreadable as fault:
            raise UsageError(f"A prompt cannot be read: {fault}") from None
        try:
            whole, is_readable = _read([*asked, *_messages(completion or "", "assistant")], row), True
        except Unreadable:
            whole, is_readable = before, False
        yield Rollout(_record(whole, row), len(before.said), is_readable)


def _messages(side: Side, role: str) -> list[Json]:
    return [{"role": role, "content": side}] if isinstance(side, str) else list(side)


def _read(messages: list[Json], row: Json) -> Incoming:
    return read_row({"messages": messages, "tools": row.get("tools")})[1]


def _record(incoming: Incoming, row: Json) -> Record:
    for said in incoming.said:
        said.flaw = ""  # Checks read no further than a flaw, and must reach the completion.
        if said.role == "assistant":
            said.content = split_reasoning(said.content)[1]
    opening = next((said.content for said in incoming.said if said.role == "user"), "")
    task = str(row.get("task") or opening)
    # An export's own columns are text, and its `metadata` has the values as the task had them.
    exact = parsed(row.get("metadata"))
    return Record(
        id=digest(task, incoming.system, incoming.tools, [said.calls for said in incoming.said]),
        flow=IMPORTED,
        task=task,
        stop_reason=IMPORTED,
        needs=list(map(str, items(row.get("needs")))),
        messages=[step.message for step in given_steps(incoming.said, {})],
        system_prompts={"assistant": incoming.system},
        tools={"assistant": incoming.tools} if incoming.tools else {},
        metadata=row | exact if isinstance(exact, dict) else row,
    )
