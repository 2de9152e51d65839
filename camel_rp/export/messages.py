"""A transcript's messages as the turns of a training row."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace

import orjson

from camel_rp.core.backend import Json
from camel_rp.core.records import Message


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: Json
    as_given: str = ""
    """The arguments as an imported conversation spelled them."""


@dataclass(frozen=True, slots=True)
class RowMessage:
    role: str
    content: str
    calls: Sequence[ToolCall] = ()
    answers: ToolCall | None = None
    name: str = ""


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
        turns.append(RowMessage(message["role"], message["content"] or "", calls, answers))
    return turns


def verbatim(said: Iterable[Message]) -> list[RowMessage]:
    """Every message where it stands, with its speaker and the ids of its calls."""
    turns = []
    by_id: dict[str, ToolCall] = {}
    for message in said:
        calls = [ToolCall(c["id"], c["name"], orjson.loads(c["arguments"]), c["arguments"]) for c in message.calls]
        by_id |= {call.id: call for call in calls}
        name = "" if message.speaker == message.role or message.role == "tool" else message.speaker
        turns.append(RowMessage(message.role, message.content, calls, by_id.get(message.tool_call_id), name))
    return turns


def as_two_sides(said: Iterable[Message]) -> list[Message]:
    """Each message is spoken by its role, and consecutive ones of the assistant are joined."""
    sides: list[Message] = []
    for message in said:
        if sides and sides[-1].role == message.role == "assistant":
            content = f"{sides.pop().content}\n\n{message.content}".strip()
            sides.append(replace(message, speaker=message.role, content=content))
        else:
            sides.append(replace(message, speaker=message.role))
    return sides


def without_mended_calls(said: Sequence[Message], invalid: Container[int]) -> list[Message]:
    """Leaves out each call that could not be run, if a later round of its turn has one that could.

    `invalid` holds the steps of their results.
    """
    kept: list[Message] = []
    dropped: set[str] = set()
    is_mended = round_is_sound = False
    for message in reversed(said):
        if message.handoff or not (message.role == "tool" or message.tool_calls):
            is_mended = False
        if message.role == "tool" and message.step in invalid and is_mended:
            dropped.add(message.tool_call_id)
        elif message.role == "tool":
            round_is_sound |= message.step not in invalid
            kept.append(message)
        else:
            if not dropped:
                kept.append(message)
            elif calls := [call for call in message.calls if call["id"] not in dropped]:
                kept.append(replace(message, tool_calls=orjson.dumps(calls).decode()))
            is_mended, round_is_sound, dropped = is_mended or round_is_sound, False, set()
    return kept[::-1]
