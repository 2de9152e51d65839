"""Writing a request in the way that one model at one endpoint accepts."""

from typing import Any

from camel_rp.backends.failures import Failure
from camel_rp.core.backend import Json, Request

_OTHER_CAP = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_SCHEMA_WORDS = ("response_format", "response format", "json_schema", "schema", "structured outputs")


class Dialect:
    """Learns from refusals, since no trial call is made."""

    def __init__(self, *, is_openai: bool) -> None:
        self._first_cap = self._cap = "max_completion_tokens" if is_openai else "max_tokens"
        self._unknown: set[str] = set()

    def settings(self, request: Request) -> Json:
        """The fields that the user set."""
        model = request.model
        named = {"temperature": model.temperature, "top_p": model.top_p, "seed": request.seed}
        named[self._cap] = model.max_tokens
        return model.extra_body | {name: value for name, value in named.items() if value is not None}

    def body(self, request: Request, *, stream: bool) -> Json:
        body = self.settings(request) | {"model": request.model.model, "messages": request.messages}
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
        return body

    def learn(self, failure: Failure, sent: Json) -> None:
        """Each lesson is learnt once and never undone, so resending comes to an end."""
        if self._first_cap in sent and failure.lacks(self._first_cap):
            self._cap = _OTHER_CAP[self._first_cap]
        elif "stream_options" in sent and any(map(failure.blames, ("stream_options", "include_usage"))):
            self._unknown.add("stream_options")
        elif "response_format" in sent and any(map(failure.blames, _SCHEMA_WORDS)):
            self._unknown.add("response_format")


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
