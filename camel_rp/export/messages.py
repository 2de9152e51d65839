"""A transcript's messages as the turns of a training row."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field, replace

import orjson

from camel_rp.core.backend import Json, Reply
from camel_rp.core.records import Message


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: Json
    as_given: str = ""
    """The arguments as an imported conversation spelled them."""


@dataclass(slots=True)
class RowMessage:
    role: str
    content: str
    calls: Sequence[ToolCall] = ()
    answers: ToolCall | None = None
    name: str = ""
    # Two conversations say the same if they differ only in these.
    step: int = field(default=0, compare=False, repr=False)
    """Of the speaker's own message, if the export has a use for it. Of several that are joined, the last."""
    is_masked: bool = field(default=False, compare=False, repr=False)
    reasoning: str = field(default="", compare=False, repr=False)

    @property
    def tagged(self) -> str:
        """The content with its reasoning in <think> tags, for a format that has no field for it."""
        return f"<think>\n{self.reasoning}\n</think>\n\n{self.content}" if self.reasoning else self.content


def telling_its_step(message: Message) -> Reply:
    """A stand-in reply, whose `echo` carries the message's step number through `Perspective` to `turns_of`."""
    return Reply(tool_calls=message.calls, echo={"step": message.step})


def turns_of(request: Iterable[Json]) -> list[RowMessage]:
    """Calls get new ids, of the nine letters and digits that the strictest chat templates insist on."""
    turns: list[RowMessage] = []
    by_id: dict[str, ToolCall] = {}
    count = 0
    for message in request:
        calls = []
        for sent in message.get("tool_calls", ()):
            function, count = sent["function"], count + 1
            by_id[sent["id"]] = ToolCall(f"call{count:05}", function["name"], orjson.loads(function["arguments"]))
            calls.append(by_id[sent["id"]])
        answers = by_id.get(message.get("tool_call_id", ""))
        turns.append(RowMessage(message["role"], message["content"] or "", calls, answers, "", message.get("step", 0)))
    return turns


def verbatim(said: Iterable[Message]) -> list[RowMessage]:
    """Every message where it stands, with its speaker and the ids of its calls."""
    turns = []
    by_id: dict[str, ToolCall] = {}
    for message in said:
        calls: Sequence[ToolCall] = ()
        if message.tool_calls:
            calls = [ToolCall(c["id"], c["name"], orjson.loads(c["arguments"]), c["arguments"]) for c in message.calls]
            by_id |= {call.id: call for call in calls}
        name = "" if message.speaker == message.role or message.role == "tool" else message.speaker
        turns.append(
            RowMessage(message.role, message.content, calls, by_id.get(message.tool_call_id), name, message.step)
        )
    return turns


def as_two_sides(said: Iterable[Message], masked: Container[int]) -> list[Message]:
    """Each message is spoken by its role, and consecutive ones of the assistant are joined, if masked alike."""
    sides: list[Message] = []
    for message in said:
        follows_up = sides and sides[-1].role == message.role == "assistant"
        if follows_up and (sides[-1].step in masked) == (message.step in masked):
            content = f"{sides.pop().content}\n\n{message.content}".strip()
            sides.append(replace(message, speaker=message.role, content=content))
        else:
            sides.append(message if message.speaker == message.role else replace(message, speaker=message.role))
    return sides
