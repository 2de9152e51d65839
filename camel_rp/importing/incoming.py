"""A conversation on its way in, whatever shape it came in."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import orjson

from camel_rp.core.backend import Json
from camel_rp.core.given import Said
from camel_rp.sources.taskfile.origin import Unreadable
from camel_rp.sources.taskfile.values import parsed

_LATEST_SECONDS = 10**11
"""A larger Unix time is in milliseconds, or finer."""


@dataclass
class Incoming:
    said: list[Said] = field(default_factory=list)
    system: str = ""
    tools: list[Json] = field(default_factory=list)
    """In the API's shape."""
    own_systems: dict[str, str] = field(default_factory=dict)
    own_tools: dict[str, list[Json]] = field(default_factory=dict)
    """By speaker, where they differ."""
    columns: Json = field(default_factory=dict)
    fields: dict[str, str] = field(default_factory=dict)
    """Of the record, such as `specified_task`."""
    closing: str = ""
    """The user's last words, if they are only a token that ends the task."""
    completion: int | None = None
    """The place in `said` where the row's completion begins, if it has one apart from its prompt."""
    rejected: Said | None = None
    """In a row of preferences, the answer that lost to its last one."""
    _unanswered: dict[str, Json] = field(default_factory=dict)
    _round: dict[str, Json] = field(default_factory=dict)
    """Those of the unanswered calls that were made last. Only they can be what a result without an id answers."""
    _calls: int = 0

    def add(self, said: Said) -> None:
        """Add a message. A call without an id gets one, and a result is matched to the call that it answers."""
        if not said.calls and said.role in ("user", "assistant"):
            self.said.append(said)
            return
        if said.calls and said.role != "assistant":
            raise Unreadable("a message that is not an assistant's calls a tool.")
        if said.role == "system" and not (self.said or self.system):
            self.system = said.content
            return
        if said.role == "tool":
            self._pair(said)
        elif said.calls and not (self.said and self.said[-1].calls):
            self._round = {}
        for call in said.calls:
            self._calls += 1
            if not call["id"] or call["id"] in self._round:
                call["id"] = f"call{self._calls:05}"
            self._unanswered[call["id"]] = self._round[call["id"]] = call
        self.said.append(said)

    def _pair(self, result: Said) -> None:
        by_name = (call for call in self._round.values() if call["name"] == result.speaker)
        call = self._unanswered.get(result.call_id) or next(by_name, None) or next(iter(self._round.values()), None)
        if not call:
            raise Unreadable("a tool's result answers no call. A call belongs in tool_calls, or a function_call turn.")
        result.call_id, result.speaker = call["id"], call["name"]
        del self._unanswered[call["id"]]
        self._round.pop(call["id"], None)


def objects(value: Any, what: str) -> list[Json]:
    """A cell as a list of objects. One object counts as a list of one, and an empty cell as none."""
    found = parsed(value) or []
    items = [item if isinstance(item, dict) else parsed(item) for item in found] if isinstance(found, list) else [found]
    if not all(isinstance(item, dict) for item in items):
        raise Unreadable(f"its {what} are not a list of objects.")
    return items


def text(value: Any) -> str:
    """What is not text, such as a number or a tool's structured result, becomes its JSON."""
    return value if isinstance(value, str) else "" if value is None else orjson.dumps(value).decode()


def call_of(given: Json) -> Json:
    function = parsed(given.get("function")) or given
    if not (isinstance(function, dict) and (name := text(function.get("name")))):
        raise Unreadable("a tool call has no name.")
    arguments = function.get("arguments") or function.get("args") or function.get("parameters") or {}
    if not isinstance(values := parsed(arguments), dict):
        raise Unreadable("a tool call's arguments are not a JSON object.")
    return {"id": text(given.get("id")), "name": name, "arguments": text(arguments if _is_json(arguments) else values)}


def _is_json(value: Any) -> bool:
    try:
        return isinstance(orjson.loads(value), dict)
    except orjson.JSONDecodeError:
        return False


def schemas(value: Any) -> list[Json]:
    """Tool schemas in the shape of OpenAI's chat API, whichever shape they came in."""
    found = []
    for tool in (tool for given in objects(value, "tools") for tool in _declared_in(given)):
        function = tool.get("function") or {name: part for name, part in tool.items() if name != "type"}
        if not isinstance(function, dict):
            raise Unreadable("its tools are not a list of objects.")
        if "input_schema" in function:  # Anthropic's name.
            function["parameters"] = function.pop("input_schema")
        found.append(
            {"type": "function", "function": function | {"name": text(function.get("name") or tool.get("type"))}}
        )
    return found


def _declared_in(tool: Json) -> list[Json]:
    """Gemini has several functions in one tool, and names a tool of its own by a key with no settings."""
    if declared := tool.get("functionDeclarations") or tool.get("function_declarations"):
        return objects(declared, "tools")
    return [{"name": name} for name in tool] if list(tool.values()) == [{}] else [tool]


def unix_time(value: Any) -> float:
    """A timestamp or an ISO date in Unix seconds. 0 if it is neither."""
    if not value:
        return 0
    with suppress(ValueError, TypeError, OverflowError):
        seconds = float(value)
        while _LATEST_SECONDS < seconds < 10**20:
            seconds /= 1000
        return seconds if 0 < seconds <= _LATEST_SECONDS else 0
    with suppress(ValueError, TypeError, OverflowError):
        moment = datetime.fromisoformat(value)
        return unix_time((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp())
    return 0
