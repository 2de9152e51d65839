"""The rows of each format."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from camel_rp.core.backend import Json
from camel_rp.core.given import IMPORTED
from camel_rp.export.dialogue import Dialogue
from camel_rp.export.messages import RowMessage
from camel_rp.export.pairs import Pair, pairs
from camel_rp.flows.registry import BUILT_IN
from camel_rp.store.rows import dumps

_FROM_RECORD = (
    "id",
    "flow",
    "task",
    "specified_task",
    "assistant_role",
    "user_role",
    "stop_reason",
    "parent",
)
_SHAREGPT_ROLES = {"user": "human", "assistant": "gpt", "tool": "observation", "system": "system"}
_THOUGHT = re.compile(r"\s*<think>.*?</think>\s*", re.DOTALL)
_LEGACY_REASONS = {"task_done": "<CAMEL_TASK_DONE>", "max_turns": "max_num_messages"}


def _hf(dialogue: Dialogue) -> Iterator[Json]:
    record = dialogue.record
    yield {
        "messages": _chat(dialogue.system, dialogue.turns),
        **{name: getattr(record, name) for name in _FROM_RECORD},
        # One text column: a user's `prompt` column would switch TRL to another kind of training.
        "metadata": dumps(record.metadata | ({} if record.flow in BUILT_IN else record.context)),
        **_tools(dialogue.tools),
    }


def _messages(dialogue: Dialogue) -> Iterator[Json]:
    yield {"messages": _chat(dialogue.system, dialogue.turns), **_tools(dialogue.tools)}


def _openai(dialogue: Dialogue) -> Iterator[Json]:
    messages = _chat(dialogue.system, dialogue.turns)
    spellings = (call.as_given or dumps(call.arguments) for turn in dialogue.turns for call in turn.calls)
    for message in messages:
        if message["role"] == "tool":
            message.pop("name", None)
        for call in message.get("tool_calls", ()):
            call["function"]["arguments"] = next(spellings)
    yield {"messages": messages} | ({"tools": dialogue.tools} if dialogue.tools else {})


def _sharegpt(dialogue: Dialogue) -> Iterator[Json]:
    groups = groupby(dialogue.turns, lambda turn: "results" if turn.role == "tool" else object())
    said = [_sharegpt_turn(list(turns)) for _, turns in groups]
    yield {"conversations": said, "system": dialogue.system, **_tools([tool["function"] for tool in dialogue.tools])}


def _sharegpt_turn(turns: list[RowMessage]) -> Json:
    """Calls made at once are one turn, and so are their results."""
    first = turns[0]
    if calls := [{"name": call.name, "arguments": call.arguments} for call in first.calls]:
        thought = found[0] if (found := _THOUGHT.match(first.content)) else ""
        return {"from": "function_call", "value": thought + dumps(calls if len(calls) > 1 else calls[0])}
    value = dumps([turn.content for turn in turns]) if len(turns) > 1 else first.content
    return {"from": _SHAREGPT_ROLES[first.role], "value": value}


def _alpaca(dialogue: Dialogue) -> Iterator[Json]:
    *earlier, _, output = (turn.content for turn in dialogue.turns)
    instruction, given = dialogue.last_request()
    yield {
        "instruction": instruction,
        "input": given,
        "output": output,
        "system": dialogue.system,
        "history": [earlier[start : start + 2] for start in range(0, len(earlier), 2)],
    }


def _preference(dialogue: Dialogue) -> Iterator[Json]:
    return (preference_row(dialogue, pair) for pair in pairs(dialogue))


def preference_row(dialogue: Dialogue, pair: Pair) -> Json:
    return {
        "prompt": _chat(dialogue.system, pair.prompt),
        "chosen": _chat("", pair.chosen),
        "rejected": _chat("", pair.rejected),
        **_tools(dialogue.tools),
    }


def _camel(dialogue: Dialogue) -> Iterator[Json]:
    record = dialogue.record
    names = {"assistant": record.assistant_role or dialogue.speaker, "user": record.user_role or "user"}
    said = {
        f"message_{number}": {
            "role_type": turn.role.upper(),
            "role_name": names.get(turn.role, turn.role),
            "role": turn.role,
            "content": turn.content,
        }
        for number, turn in enumerate([*dialogue.turns, *dialogue.closing], 1)
    }
    yield {
        "id": str(record.metadata.get("id", record.id)) if record.flow == IMPORTED else record.id,
        "role_1": f"{names['assistant']}_RoleType.ASSISTANT",
        "role_2": f"{names['user']}_RoleType.USER",
        "original_task": record.task,
        "specified_task": record.specified_task or record.task,
        **said,
        "termination_reason": _LEGACY_REASONS.get(record.stop_reason, record.stop_reason),
        "num_messages": len(said),
    }


def _chat(system: str, turns: Iterable[RowMessage]) -> list[Json]:
    opening = [RowMessage("system", system)] if system else []
    return [_chat_message(turn) for turn in (*opening, *turns)]


def _chat_message(turn: RowMessage) -> Json:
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


def _tools(schemas: list[Json]) -> Json:
    """The schemas as JSON text, so that the column has one type."""
    return {"tools": dumps(schemas)} if schemas else {}


FORMATS: dict[str, Callable[[Dialogue], Iterator[Json]]] = {
    "hf": _hf,
    "messages": _messages,
    "openai": _openai,
    "sharegpt": _sharegpt,
    "alpaca": _alpaca,
    "preference": _preference,
    "camel": _camel,
}

WORDS_ONLY = ("alpaca", "camel")
"""The formats that have no place for a tool call."""

LLAMA_FACTORY: dict[str, Json] = {
    "sharegpt": {"formatting": "sharegpt", "columns": {"messages": "conversations", "system": "system"}},
    "alpaca": {
        "formatting": "alpaca",
        "columns": {
            "prompt": "instruction",
            "query": "input",
            "response": "output",
            "system": "system",
            "history": "history",
        },
    },
}
"""A format's entry in `dataset_info.json`, without the file's name."""
MEDIA_TAGS = ("<image>", "<video>", "<audio>")
"""LLaMA-Factory takes these for the places of files."""
