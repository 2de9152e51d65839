"""Messages in the shape that chat templates read."""

from collections.abc import Iterable

from camel_rp.core.backend import Json
from camel_rp.export.messages import RowMessage
from camel_rp.store.rows import dumps

REASONING_FIELDS = ("reasoning_content", "thinking")
"""Some templates read the one, and some the other."""


def chat(system: str, turns: Iterable[RowMessage]) -> list[Json]:
    return [*_opening(system), *completion(turns)]


def prompt(system: str, turns: Iterable[RowMessage]) -> list[Json]:
    """The messages of a prompt, without reasoning: templates that show it only there would shift TRL's loss mask."""
    return [*_opening(system), *map(_message, turns)]


def completion(turns: Iterable[RowMessage]) -> list[Json]:
    return [_with_reasoning(turn) if turn.reasoning else _message(turn) for turn in turns]


def tools_column(schemas: list[Json]) -> Json:
    """The schemas as JSON text, so that the column has one type."""
    return {"tools": dumps(schemas)} if schemas else {}


def _opening(system: str) -> list[Json]:
    return [{"role": "system", "content": system}] if system else []


def _with_reasoning(turn: RowMessage) -> Json:
    # gpt-oss refuses a call that has both words and `thinking`.
    fields = REASONING_FIELDS[:1] if turn.calls and turn.content else REASONING_FIELDS
    return _message(turn) | dict.fromkeys(fields, turn.reasoning)


def _message(turn: RowMessage) -> Json:
    message: Json = {"role": turn.role, "content": turn.content}
    if turn.name:
        message["name"] = turn.name
    if turn.answers:
        message |= {"name": turn.answers.name, "tool_call_id": turn.answers.id}
    if turn.calls:
        message["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in turn.calls
        ]
    return message
