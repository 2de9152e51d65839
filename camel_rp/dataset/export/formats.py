"""The rows of each format."""

from collections.abc import Callable, Iterable, Iterator

import orjson

from camel_rp.core.backend import Json
from camel_rp.dataset.export.dialogue import Dialogue, Turn
from camel_rp.dataset.export.pairs import pairs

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
_SHAREGPT_ROLES = {"user": "human", "assistant": "gpt"}
_LEGACY_REASONS = {"task_done": "<CAMEL_TASK_DONE>", "max_turns": "max_num_messages"}


def _hf(dialogue: Dialogue) -> Iterator[Json]:
    record = dialogue.record
    yield {
        "messages": _chat(dialogue.system, dialogue.turns),
        **{name: getattr(record, name) for name in _FROM_RECORD},
        # One text column: a user's `prompt` column would switch TRL to another kind of training.
        "metadata": orjson.dumps(record.metadata).decode(),
    }


def _messages(dialogue: Dialogue) -> Iterator[Json]:
    yield {"messages": _chat(dialogue.system, dialogue.turns)}


def _sharegpt(dialogue: Dialogue) -> Iterator[Json]:
    said = [{"from": _SHAREGPT_ROLES[turn.role], "value": turn.content} for turn in dialogue.turns]
    yield {"conversations": said, "system": dialogue.system}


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
    for pair in pairs(dialogue):
        yield {
            "prompt": _chat(dialogue.system, pair.prompt),
            "chosen": [{"role": "assistant", "content": pair.chosen}],
            "rejected": [{"role": "assistant", "content": pair.rejected}],
        }


def _camel(dialogue: Dialogue) -> Iterator[Json]:
    record = dialogue.record
    names = {"assistant": record.assistant_role, "user": record.user_role}
    said = {
        f"message_{number}": {
            "role_type": turn.role.upper(),
            "role_name": names[turn.role],
            "role": turn.role,
            "content": turn.content,
        }
        for number, turn in enumerate(dialogue.turns, 1)
    }
    yield {
        "id": record.id,
        "role_1": f"{record.assistant_role}_RoleType.ASSISTANT",
        "role_2": f"{record.user_role}_RoleType.USER",
        "original_task": record.task,
        "specified_task": record.specified_task or record.task,
        **said,
        "termination_reason": _LEGACY_REASONS.get(record.stop_reason, record.stop_reason),
        "num_messages": len(said),
    }


def _chat(system: str, turns: Iterable[Turn]) -> list[Json]:
    opening = [Turn("system", system)] if system else []
    return [{"role": turn.role, "content": turn.content} for turn in (*opening, *turns)]


FORMATS: dict[str, Callable[[Dialogue], Iterator[Json]]] = {
    "hf": _hf,
    "messages": _messages,
    "sharegpt": _sharegpt,
    "alpaca": _alpaca,
    "preference": _preference,
    "camel": _camel,
}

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
"""A format's entry in `dataset_info.json`, but for the file's name."""
