"""The rows of each format."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby

from camel_rp.core.backend import Json
from camel_rp.core.given import IMPORTED
from camel_rp.core.marks import NEED
from camel_rp.export import turn_rows
from camel_rp.export.chat import chat, completion, prompt, tools_column
from camel_rp.export.dialogue import Dialogue
from camel_rp.export.messages import RowMessage
from camel_rp.export.options import ExportOptions
from camel_rp.export.pairs import Pair, pairs
from camel_rp.flows.registry import BUILT_IN
from camel_rp.store.rows import dumps

Rows = Callable[[Dialogue], Iterator[Json]]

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


def _with_columns(rows_of: Rows, dialogue: Dialogue) -> Iterator[Json]:
    record = dialogue.record
    columns = {name: getattr(record, name) for name in _FROM_RECORD}
    # One text column: a user's `prompt` column would switch TRL to another kind of training.
    columns["metadata"] = dumps(record.metadata | ({} if record.flow in BUILT_IN else record.context))
    columns |= tools_column(dialogue.tools)
    columns |= turn_rows.needs_column(record)
    if verdicts := record.need_verdicts:
        columns["needs_met"] = [verdict.met for verdict in verdicts]
    scored = (mark for mark in record.marks if not mark.name.startswith(NEED))
    columns |= {f"score_{mark.name}": float(mark.score) for mark in scored if mark.score is not None}
    for row in rows_of(dialogue):
        row.pop("tools", None)  # `columns` has it, in the right order.
        yield row | columns


def _messages(dialogue: Dialogue) -> Iterator[Json]:
    yield {"messages": chat(dialogue.system, dialogue.turns), **tools_column(dialogue.tools)}


def _openai(dialogue: Dialogue) -> Iterator[Json]:
    if not (turns := _to_the_last_target(dialogue.turns)):
        return
    messages = chat(dialogue.system, turns)
    for message, turn in zip(messages[-len(turns) :], turns, strict=True):
        if turn.is_masked:
            message["weight"] = 0
    spellings = (call.as_given or dumps(call.arguments) for turn in turns for call in turn.calls)
    for message in messages:
        if message["role"] == "tool":
            message.pop("name", None)
        for call in message.get("tool_calls", ()):
            call["function"]["arguments"] = next(spellings)
    yield {"messages": messages} | ({"tools": dialogue.tools} if dialogue.tools else {})


def _to_the_last_target(turns: list[RowMessage]) -> list[RowMessage]:
    """The turns without masked ones at the end, which no training target follows."""
    own = [(count, turn) for count, turn in enumerate(turns, 1) if turn.role == "assistant"]
    if not own or not own[-1][1].is_masked:
        return turns
    end = max((count for count, turn in own if turn.step and not (turn.is_masked or turn.calls)), default=0)
    return turns[:end] if end > 1 else []


def _sharegpt(dialogue: Dialogue) -> Iterator[Json]:
    groups = groupby(dialogue.turns, lambda turn: "results" if turn.role == "tool" else object())
    said = [_sharegpt_turn(list(turns)) for _, turns in groups]
    functions = [tool["function"] for tool in dialogue.tools]
    yield {"conversations": said, "system": dialogue.system, **tools_column(functions)}


def _sharegpt_turn(turns: list[RowMessage]) -> Json:
    """Calls made at once are one turn, and so are their results."""
    first = turns[0]
    if calls := [{"name": call.name, "arguments": call.arguments} for call in first.calls]:
        thought = found[0] if (found := _THOUGHT.match(first.tagged)) else ""
        return {"from": "function_call", "value": thought + dumps(calls if len(calls) > 1 else calls[0])}
    value = dumps([turn.content for turn in turns]) if len(turns) > 1 else first.tagged
    return {"from": _SHAREGPT_ROLES[first.role], "value": value}


def _alpaca(dialogue: Dialogue) -> Iterator[Json]:
    *earlier, _, output = (turn.tagged for turn in dialogue.turns)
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
        "prompt": prompt(dialogue.system, pair.prompt),
        "chosen": completion(pair.chosen),
        "rejected": completion(pair.rejected),
        **tools_column(dialogue.tools),
    }


def _camel(dialogue: Dialogue) -> Iterator[Json]:
    record = dialogue.record
    names = {"assistant": record.assistant_role or dialogue.speaker, "user": record.user_role or "user"}
    said = {
        f"message_{number}": {
            "role_type": turn.role.upper(),
            "role_name": names.get(turn.role, turn.role),
            "role": turn.role,
            "content": turn.tagged,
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


def rows_in(options: ExportOptions) -> Rows:
    conversation = turn_rows.targets if options["per_turn"] else _messages
    formats: dict[str, Rows] = {
        "hf": partial(_with_columns, conversation),
        "messages": conversation,
        "openai": _openai,
        "sharegpt": _sharegpt,
        "alpaca": _alpaca,
        "preference": _preference,
        "kto": turn_rows.kto,
        "prompts": partial(turn_rows.prompts, per_turn=options["per_turn"]),
        "camel": _camel,
    }
    return formats[options["format"]]


PER_TURN = ("hf", "messages", "kto", "prompts")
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
