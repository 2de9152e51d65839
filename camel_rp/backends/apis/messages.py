"""Anthropic's Messages API."""

import re
from dataclasses import replace
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

from camel_rp.backends.apis.base import Api, caps_in, completion, in_order, shared_fields
from camel_rp.backends.reasoning import BLOCKS
from camel_rp.backends.schemas import strict
from camel_rp.backends.wire import Answer, as_object, decode, objects_in, text_of, whole_number
from camel_rp.core.backend import BAD_SAMPLE, Json
from camel_rp.core.errors import UsageError
from camel_rp.core.requests import digest
from camel_rp.core.start_up import starting_up

CACHING = {"cache_control": {"type": "ephemeral"}}
_VERSION = "2026-10-21"
_USUAL_CAP = 16_384
"""Room to think and answer, and about the most that is written within the usual timeout."""
_CALL_ID = re.compile(r"[A-Za-z0-9_-]+")
_ANY_KEYS = re.compile(rb'"additionalProperties":(?!false)')
_FINISHES = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "refusal": "content_filter",
    "schema_enforcement_failed": BAD_SAMPLE,
}


def _check() -> None:
    if not find_spec("anthropic"):
        raise UsageError(
            "The Messages API needs Anthropic's SDK, which is not installed."
            ' Get it with: pip install "camel-rp[anthropic]"'
        )


@lru_cache(256)
def _schema(schema: bytes) -> Json | None:
    with starting_up():
        from anthropic import transform_schema

    if _ANY_KEYS.search(schema):  # The SDK would close such an object, and the model could only leave it empty.
        return None
    try:
        return transform_schema(strict(schema))
    except ValueError:  # The SDK refuses a field that has no type.
        return None


def _write(chat: Json) -> Json:
    body = shared_fields(chat) | {"max_tokens": min(caps_in(chat).values()), "messages": _turns(chat["messages"])}
    if system := "\n\n".join(message["content"] for message in chat["messages"] if message["role"] == "system"):
        body["system"] = system
    if tools := chat.get("tools"):
        body["tools"] = [_tool(tool["function"]) if "function" in tool else tool for tool in tools]
    output = dict(as_object(body.get("output_config")))
    if schema := as_object(as_object(chat.get("response_format")).get("json_schema")).get("schema"):
        output["format"] = {"type": "json_schema", "schema": schema}
    if (effort := chat.get("reasoning_effort")) == "none":
        body.setdefault("thinking", {"type": "disabled"})
    elif effort:
        body.setdefault("thinking", {"type": "adaptive"})
        output["effort"] = "low" if effort == "minimal" else effort
    return body | {"output_config": output} if output else body


def _tool(function: Json) -> Json:
    named = {name: function[name] for name in ("name", "description") if function.get(name)}
    return named | {"input_schema": function.get("parameters") or {"type": "object"}}


def _turns(messages: list[Json]) -> list[Json]:
    """Chat messages as this API's turns. The results of a round of calls make one user message."""
    turns: list[Json] = []
    ids: dict[str, str] = {}
    for position, message in enumerate(messages):
        role, text = message["role"], message["content"] or ""
        blocks = [{"type": "text", "text": text}] if text.strip() else []
        if role == "tool":
            role, call_id = "user", ids.get(message["tool_call_id"], message["tool_call_id"])
            blocks = [{"type": "tool_result", "tool_use_id": call_id, "content": text}]
        elif role == "assistant":
            calls = []
            for call in message.get("tool_calls", ()):
                # Other models write ids with other characters, and use them again in a later round.
                is_usable = _CALL_ID.fullmatch(given := call["id"]) and given not in ids
                ids[given] = given if is_usable else digest(given, position)
                name, arguments = call["function"]["name"], decode(call["function"]["arguments"].encode())
                calls.append({"type": "tool_use", "id": ids[given], "name": name, "input": arguments})
            blocks = in_order(message.get(BLOCKS, []), {"text": blocks, "tool_use": calls})
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        elif blocks and role != "system":
            turns.append({"role": role, "content": blocks})
    return turns


def _read(answer: Answer, _chat: Json) -> Answer:
    body = as_object(answer.body)
    if answer.status >= 300 or not isinstance(body.get("content"), list):
        return answer
    blocks, reason = objects_in(body["content"]), text_of(body.get("stop_reason"))
    calls, outline, has_thought = [], [], False
    for block in blocks if reason != "schema_enforcement_failed" else ():
        if (kind := block.get("type")) in ("thinking", "redacted_thinking"):
            outline.append(block)
            has_thought = True
        elif kind in ("text", "tool_use"):
            outline.append({"type": kind})
        if kind == "tool_use":
            function = {"name": block.get("name"), "arguments": block.get("input") or "{}"}
            calls.append({"id": block.get("id"), "function": function})
    message: Json = {"content": blocks, "tool_calls": calls, BLOCKS: outline if has_thought else []}
    finish = _FINISHES.get(reason, reason)
    if reason == "refusal" and (category := text_of(as_object(body.get("stop_details")).get("category"))):
        finish += f": {category}"
    chat = completion(message, finish, _usage(as_object(body.get("usage"))))
    return replace(answer, body=chat | {"error": body.get("error")})


def _usage(usage: Json) -> Json:
    """The usage in the chat API's terms. This API's three counts of input do not overlap, so they are added."""
    fresh, read, written = (
        whole_number(usage.get(f"{kind}input_tokens")) for kind in ("", "cache_read_", "cache_creation_")
    )
    return usage | {
        "prompt_tokens": fresh + read + written,
        "completion_tokens": usage.get("output_tokens"),
        "prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
    }


class _Events:
    """The SDK's own gatherer needs its client, and raises over fields that other servers leave out."""

    def __init__(self) -> None:
        self.finish = ""
        self._message: Json = {}
        self._usage: Json = {}
        self._blocks: dict[str, Json] = {}

    def add(self, event: Json) -> str:
        kind, index, delta = event.get("type"), str(event.get("index")), as_object(event.get("delta"))
        if kind == "message_start":
            self._message = as_object(event.get("message"))
            self._count(self._message.get("usage"))
        elif kind == "message_delta":
            self._message |= delta
            self._count(event.get("usage"))
            self.finish = text_of(delta.get("stop_reason")) or self.finish
        elif kind == "content_block_start":
            self._blocks[index] = as_object(event.get("content_block"))
            return text_of(self._blocks[index].get("text"))
        elif kind == "content_block_delta" and (block := self._blocks.get(index)):
            for name in delta.keys() & {"text", "thinking", "signature"}:
                block[name] = text_of(block.get(name)) + text_of(delta[name])
            if piece := text_of(delta.get("partial_json")):
                block["input"] = text_of(block.get("input")) + piece
            return text_of(delta.get("text"))
        return ""

    def body(self) -> Json:
        whole = {"content": list(self._blocks.values()), "usage": self._usage, "stop_reason": self.finish or "error"}
        return self._message | whole if self._message else {}

    def _count(self, usage: Any) -> None:
        self._usage |= {name: count for name, count in as_object(usage).items() if count is not None}


API = Api(
    "messages",
    "messages",
    _Events,
    _write,
    _read,
    schema=_schema,
    usual=CACHING,
    usual_cap=_USUAL_CAP,
    headers={"anthropic-version": _VERSION},
    rpm_header="anthropic-ratelimit-requests-limit",
    check=_check,
)
