"""OpenAI's chat completions. The journal has their shape, so only a stream needs work."""

from camel_rp.backends.apis.base import Api, completion
from camel_rp.backends.reasoning import DETAILS, IN_WORDS
from camel_rp.backends.replies import texts_of
from camel_rp.backends.wire import as_object, encode, first_choice, objects_in, text_of
from camel_rp.core.backend import Json


class _Chunks:
    def __init__(self) -> None:
        self.finish = self._tier = ""
        self._usage: Json = {}
        self._texts: list[tuple[str, str, str]] = []
        self._calls = _CallChunks()

    def add(self, chunk: Json) -> str:
        choice = first_choice(chunk)
        self._usage = as_object(chunk.get("usage")) or self._usage
        self._tier = text_of(chunk.get("service_tier")) or self._tier
        if not choice or choice.get("index"):
            return ""
        self.finish = text_of(choice.get("finish_reason")) or self.finish
        self._texts.append(texts_of(as_object(choice.get("delta"))))
        self._calls.add(as_object(choice.get("delta")))
        return self._texts[-1][0]

    def body(self) -> Json:
        if not self._texts:
            return {}
        texts = map("".join, zip(*self._texts, strict=True))
        parts = [{kind: text} for kind, text in zip(("text", "thinking", "refusal"), texts, strict=True)]
        message = {"content": parts} | self._calls.fields()
        return completion(message, self.finish, self._usage) | {"service_tier": self._tier}


class _CallChunks:
    """Gathers tool calls, and the fields that go back with them, from the deltas of a stream."""

    def __init__(self) -> None:
        self._calls: list[Json] = []
        self._by_index: dict[str, Json] = {}
        self._details: list[Json] = []
        self._reasoning_fields: Json = {}

    def add(self, delta: Json) -> None:
        self._reasoning_fields |= {name: "" for name in IN_WORDS if isinstance(delta.get(name), str)}
        self._details += objects_in(delta.get(DETAILS))
        for piece in objects_in(delta.get("tool_calls")):
            call, function = self._call_of(piece), as_object(piece.get("function"))
            call["function"]["name"] = call["function"]["name"] or text_of(function.get("name"))
            arguments = function.get("arguments") or ""
            call["function"]["arguments"] += arguments if isinstance(arguments, str) else encode(arguments).decode()
            call |= {name: piece[name] for name in ("id", "extra_content") if piece.get(name)}

    def fields(self) -> Json:
        return {"tool_calls": self._calls, DETAILS: self._details} | self._reasoning_fields

    def _call_of(self, piece: Json) -> Json:
        """Some servers give every call the same index, or none; a new id then marks a new call."""
        index = str(piece.get("index"))
        call = self._by_index.get(index)
        if call is None or (piece.get("id") and piece["id"] != call.get("id", piece["id"])):
            call = self._by_index[index] = {"function": {"name": "", "arguments": ""}}
            self._calls.append(call)
        return call


API = Api("chat", "chat/completions", _Chunks, write=lambda chat: chat, read=lambda answer, _: answer)
