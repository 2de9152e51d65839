"""Reading the tool calls of a reply, and the fields that providers want back with them."""

from typing import Any

import orjson

from camel_rp.backends.wire import as_object, encode, text_of, well_formed
from camel_rp.core.backend import Json, Request
from camel_rp.core.requests import digest

_ID_LENGTH = 9  # The only length that Mistral's templates take.


def read_calls(message: Json, request: Request) -> list[Json]:
    calls: list[Json] = []
    taken = {earlier.get("tool_call_id") for earlier in request.messages}
    for raw in _objects(message.get("tool_calls")):
        function, identifier = as_object(raw.get("function")), well_formed(text_of(raw.get("id")))
        if not identifier or identifier in taken:
            identifier = digest(len(request.messages), len(calls))[:_ID_LENGTH]
        taken.add(identifier)
        arguments = function.get("arguments") or ""
        call: Json = {
            "id": identifier,
            "name": well_formed(text_of(function.get("name"))),
            "arguments": well_formed(arguments) if isinstance(arguments, str) else encode(arguments).decode(),
        }
        if extra := raw.get("extra_content"):  # Gemini's thought signature.
            call["echo"] = {"extra_content": _storable(extra)}
        calls.append(call)
    return calls


def read_echo(message: Json) -> Json:
    echo: Json = {}
    if isinstance(message.get("reasoning_content"), str):  # DeepSeek
        echo["reasoning_content"] = ""
    if details := message.get("reasoning_details"):  # OpenRouter
        echo["reasoning_details"] = _storable(details)
    return echo


class CallChunks:
    """Gathers the same from the deltas of a stream."""

    def __init__(self) -> None:
        self._calls: list[Json] = []
        self._by_index: dict[str, Json] = {}
        self._details: list[Json] = []
        self._has_reasoning_content = False

    def add(self, delta: Json) -> None:
        self._has_reasoning_content |= isinstance(delta.get("reasoning_content"), str)
        self._details += _objects(delta.get("reasoning_details"))
        for piece in _objects(delta.get("tool_calls")):
            call, function = self._call_of(piece), as_object(piece.get("function"))
            call["function"]["name"] = call["function"]["name"] or text_of(function.get("name"))
            arguments = function.get("arguments") or ""
            call["function"]["arguments"] += arguments if isinstance(arguments, str) else encode(arguments).decode()
            call |= {name: piece[name] for name in ("id", "extra_content") if piece.get(name)}

    def fields(self) -> Json:
        fields: Json = {"tool_calls": self._calls, "reasoning_details": self._details}
        return fields | ({"reasoning_content": ""} if self._has_reasoning_content else {})

    def _call_of(self, piece: Json) -> Json:
        """Some servers give every call the same index, or none; a new id then marks a new call."""
        index = str(piece.get("index"))
        call = self._by_index.get(index)
        if call is None or (piece.get("id") and piece["id"] != call.get("id", piece["id"])):
            call = self._by_index[index] = {"function": {"name": "", "arguments": ""}}
            self._calls.append(call)
        return call


def _objects(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _storable(value: Any) -> Any:
    return orjson.loads(encode(value))
