"""Writing a request in the way that one model at one endpoint accepts."""

from math import inf
from typing import Any

from camel_rp.backends.failures import Failure
from camel_rp.backends.wire import encode
from camel_rp.core.backend import Json, Request

_OTHER_CAP = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_SCHEMA_WORDS = ("response_format", "response format", "json_schema", "schema", "structured outputs")
_SHORTEST_REPLY, _SHORTEST_GUESS = 16, 128
_FEWEST_BYTES_PER_TOKEN = 2.5


class Dialect:
    """Learns from refusals, since no trial call is made."""

    def __init__(self, *, is_openai: bool) -> None:
        self._first_cap = self._cap = "max_completion_tokens" if is_openai else "max_tokens"
        self._unknown: set[str] = set()
        self._context: float = inf
        """Known once the server has refused a prompt and a cap that together exceed it."""
        self._longest_reply: float = inf

    def settings(self, request: Request) -> Json:
        """The fields that the user set."""
        model = request.model
        named = {"temperature": model.temperature, "top_p": model.top_p, "seed": request.seed}
        named[self._cap] = model.max_tokens
        return model.extra_body | {name: value for name, value in named.items() if value is not None}

    def body(self, request: Request, *, stream: bool, room: float = inf) -> Json:
        """`room` is the most that the context leaves for the reply."""
        messages = _without_system(request.messages) if "system" in self._unknown else request.messages
        body = self.settings(request) | {"model": request.model.model, "messages": messages}
        body.pop("stream", None)
        if request.tools:
            body["tools"] = request.tools
        if request.schema is not None and "response_format" not in self._unknown:
            schema = {"name": "reply", "strict": True, "schema": _strict(request.schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if stream:
            body["stream"] = True
            if "stream_options" not in self._unknown:
                body["stream_options"] = {"include_usage": True}
        # An estimate spares a refusal. Where little is left, it is worth one to learn the exact figure.
        if room == inf > self._context and (likely := self._likely_room(body)) > self._context / 2:
            room = likely
        return body | {name: min(cap, room, self._longest_reply) for name, cap in _caps(body).items()}

    def learn(self, failure: Failure, sent: Json) -> None:
        """Each lesson is learnt once and never undone, so resending comes to an end."""
        if _caps(sent) and failure.longest_reply:
            self._longest_reply = min(self._longest_reply, failure.longest_reply)
        elif self._first_cap in sent and failure.lacks(self._first_cap):
            self._cap = _OTHER_CAP[self._first_cap]
        elif "stream_options" in sent and any(map(failure.blames, ("stream_options", "include_usage"))):
            self._unknown.add("stream_options")
        elif "response_format" in sent and any(map(failure.blames, _SCHEMA_WORDS)):
            self._unknown.add("response_format")
        elif sent["messages"][0]["role"] == "system" and failure.refuses_system_role:
            self._unknown.add("system")

    def lower_cap(self, overflow: Failure, sent: Json) -> int:
        """A cap under which the prompt may fit, or 0 if it never will."""
        cap = min(_caps(sent).values(), default=0)
        context, prompt = overflow.context_size, overflow.prompt_size
        if context and prompt:
            lower = context - prompt if _SHORTEST_REPLY <= context - prompt < cap else 0
        else:
            may_fit = len(encode(sent["messages"])) / 8 < context if context else overflow.mentions_cap
            lower = min(cap, context or cap) // 2 if may_fit and cap >= 2 * _SHORTEST_GUESS else 0
        if lower and context:
            self._context = context
            likely = self._likely_room(sent)
            return likely if not prompt and lower < likely < cap else lower
        return lower

    def _likely_room(self, body: Json) -> int:
        return int(self._context - len(encode((body["messages"], body.get("tools")))) / _FEWEST_BYTES_PER_TOKEN)


def _caps(body: Json) -> dict[str, int]:
    return {name: body[name] for name in _OTHER_CAP if isinstance(body.get(name), int)}


def _without_system(messages: list[Json]) -> list[Json]:
    """The system prompt opens the first user message instead."""
    if messages[0]["role"] != "system":
        return messages
    system, first, *rest = messages
    return [first | {"content": f"{system['content']}\n\n{first['content']}"}, *rest]


def _strict(schema: Any) -> Any:
    """Strict mode wants every property required, and no others allowed."""
    if isinstance(schema, list):
        return [_strict(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    strict = {name: value for name, value in schema.items() if name != "default"}
    for name in strict.keys() & {"items", "prefixItems", "anyOf", "oneOf", "allOf"}:
        strict[name] = _strict(strict[name])
    for name in strict.keys() & {"properties", "$defs"}:
        strict[name] = {field: _strict(value) for field, value in strict[name].items()}
    if "properties" in strict:
        strict |= {"required": list(strict["properties"]), "additionalProperties": False}
    return strict
