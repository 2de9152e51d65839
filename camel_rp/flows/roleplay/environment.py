"""A model plays the tools that have no code, and some calls fail as real services do."""

import json
import random
import re
from contextlib import suppress
from functools import partial
from typing import Any

import orjson

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json, Reply
from camel_rp.core.chat import Chat
from camel_rp.core.drafts import ReplyRules
from camel_rp.core.records import Task
from camel_rp.core.replies.reading import INVALID_OUTPUT, Reading, plain
from camel_rp.core.tool_use.schemas import OUTAGES, SchemaTool
from camel_rp.text.fences import MARK, TAGGED
from camel_rp.text.strings import storable

ENVIRONMENT = Agent("environment")
_OPENING = re.compile(r"[\[{]")
_FENCED = re.compile(rf"{TAGGED}\s(.*?){MARK}", re.DOTALL)


def column_as_text(task: Task, name: str) -> str:
    cell = task.metadata.get(name) or ""
    return cell if isinstance(cell, str) else orjson.dumps(cell).decode()


class Environment:
    def __init__(self, chat: Chat, task: Task, assistant: Agent, share_of_errors: float) -> None:
        self._chat, self._task, self._assistant, self._share = chat, task, assistant, share_of_errors

    async def stand_in(self, call: Json) -> tuple[str, Json] | None:
        """The text and the outcome of a call, or None if the tool itself is to run."""
        chat, tool = self._chat, self._assistant.toolbox.get(call["name"])
        seed = chat.engine.role_models.model_for(self._assistant).seed or 0
        draw = random.Random(f"{seed} {chat.id} {len(chat.messages)}")
        if tool and draw.random() < self._share:
            return draw.choice(OUTAGES), {"error": True, "simulated": True}
        if not isinstance(tool, SchemaTool) or tool.is_served:
            return None
        prompt = chat.prompt(
            "environment",
            facts=column_as_text(self._task, "facts"),
            expected=column_as_text(self._task, "expected"),
            earlier=self._earlier_calls(),
            schema=orjson.dumps(tool.schema()["function"]).decode(),
            output=orjson.dumps(tool.output).decode() if tool.output else "",
            call=written(call),
        )
        return await chat.ask(ENVIRONMENT, prompt, rules=ReplyRules(partial(_read, tool))), {"simulated": True}

    def _earlier_calls(self) -> list[tuple[str, str]]:
        calls: dict[str, str] = {}
        earlier = []
        for message in self._chat.messages:
            calls |= {call["id"]: written(call) for call in message.calls}
            if message.role == "tool":
                earlier.append((calls[message.tool_call_id], message.content))
        return earlier


def written(call: Json) -> str:
    return f"{call['name']}({call['arguments']})"


def _read(tool: SchemaTool, reply: Reply) -> Reading:
    reading = plain(reply)
    if reading.fault:
        return reading
    try:
        result = _without_echo(tool, _json_in(reading.text))
        text = storable(json.dumps(result, ensure_ascii=False, allow_nan=False, separators=(",", ":")))
    except (ValueError, RecursionError):
        return Reading(reading.text, INVALID_OUTPUT, "It was not a result in valid JSON. Reply with the result alone.")
    if wrong := tool.objection_to_result(result):
        return Reading(reading.text, INVALID_OUTPUT, f"It does not fit the result's schema: {wrong}.")
    return Reading(text)


def _without_echo(tool: SchemaTool, result: Any) -> Any:
    """The result without a copy of the call, which small models add and no real service sends back."""
    if tool.output or not (isinstance(result, dict) and result.get("name") == tool.name and "arguments" in result):
        return result
    rest = {key: value for key, value in result.items() if key not in ("name", "arguments")}
    if not rest:
        raise ValueError("Only the call")
    return rest["result"] if rest.keys() == {"result"} else rest


def _json_in(text: str) -> Any:
    """The JSON value in a reply. Broken JSON raises, so that no inner part is taken for the whole."""
    text = [text, *_FENCED.findall(text)][-1] if not text.startswith(("{", "[", '"')) else text
    with suppress(ValueError):
        return json.loads(text)
    opening = _OPENING.search(text)
    return json.JSONDecoder().raw_decode(text, opening.start() if opening else len(text))[0]
