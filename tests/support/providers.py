"""OpenAI's and Anthropic's APIs on loopback. Every request, reply and event has to fit the types of its maker's SDK."""

import json
import threading
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anthropic.types
import openai.types.chat
import openai.types.responses
from pydantic import TypeAdapter

from tests.support.sdk_types import misfit

APIS = ("chat", "responses", "messages")
FRESH, READ, WRITTEN, OUTPUT = 100, 700, 200, 50
"""The tokens of every call."""
_REQUESTS = {
    "chat": openai.types.chat.CompletionCreateParams,
    "responses": openai.types.responses.ResponseCreateParams,
    "messages": anthropic.types.MessageCreateParams,
}
_BOUNDS = ('"minimum":', '"maximum":', '"maxItems":', '"minLength":', '"maxLength":', '"oneOf":')
_adapter = cache(TypeAdapter)


@dataclass
class Asked:
    """A request, as far as a script cares."""

    api: str
    body: dict
    schema: dict | None
    roles: list
    """`user`, `assistant` or `tool`, for each message, call and result."""

    @property
    def results(self):
        """How many tool results it has had in this turn."""
        return self.roles[::-1][: self.roles[::-1].index("user")].count("tool")


@dataclass
class Said:
    text: str = ""
    calls: list = field(default_factory=list)
    """Each is a name and its arguments."""
    thought: str = ""
    ending: str = ""
    """`cut` or `filtered`, unless it is whole."""


class Refusal(Exception):
    pass


class Provider:
    """The script takes an `Asked`, and returns a `Said` or its text. It may raise a `Refusal`."""

    def __init__(self, script):
        self.script, self.asked, self.refusals, self.headers, self.account = script, [], [], [], "first"
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.options = {"base_url": self.url, "model": "other", "user_model": "user", "assistant_model": "assistant"}
        self.flags = [part for name, value in self.options.items() for part in (f"--{name.replace('_', '-')}", value)]
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, api, body):
        """The reply, and its events."""
        if fault := misfit(body, _REQUESTS[api]):
            raise Refusal(fault)
        return getattr(self, f"_{api}")(body)

    def _ask(self, *parts):
        said = self.script(asked := Asked(*parts))
        self.asked.append(asked)
        said = Said(said) if isinstance(said, str) else said
        return said, [(f"call_{len(asked.roles)}_{n}", *call) for n, call in enumerate(said.calls)]

    def _seal(self, *parts):
        return sha256(json.dumps([self.account, parts], sort_keys=True).encode()).hexdigest()

    def _chat(self, body):
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        said, calls = self._ask("chat", body, schema, [message["role"] for message in body["messages"]])
        calls = [
            {"id": i, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
            for i, name, arguments in calls
        ]
        finish = {"cut": "length", "filtered": "content_filter", "": "tool_calls" if calls else "stop"}[said.ending]
        usage = {"prompt_tokens": FRESH + READ + WRITTEN, "completion_tokens": OUTPUT}
        usage["total_tokens"] = sum(usage.values())
        usage["prompt_tokens_details"] = {"cached_tokens": READ, "cache_write_tokens": WRITTEN}
        head = {"id": "c", "created": 0, "model": body["model"], "usage": usage}
        message = {"role": "assistant", "content": said.text, "tool_calls": calls}
        choice = {"index": 0, "message": message, "finish_reason": finish}
        deltas = [{"content": piece} for piece in _pieces(said.text)]
        deltas += [{"tool_calls": [call | {"index": n}]} for n, call in enumerate(calls)]
        choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": finish}]
        chunks = [head | {"object": "chat.completion.chunk", "choices": [each | {"index": 0}]} for each in choices]
        reply = head | {"object": "chat.completion", "choices": [choice]}
        return _fitting(reply, openai.types.chat.ChatCompletion, chunks, openai.types.chat.ChatCompletionChunk)

    def _responses(self, body):
        items = body["input"]
        for item, following in zip(items, [*items[1:], {}], strict=True):
            if item["type"] == "reasoning" and item.get("encrypted_content") != self._seal(item["id"]):
                raise Refusal("The encrypted content could not be verified. (invalid_encrypted_content)")
            if item["type"] == "reasoning" and not following.get("id"):
                raise Refusal(
                    f"Item '{item['id']}' of type 'reasoning' was provided without its required following item."
                )
        called, answered = (
            [i["call_id"] for i in items if i["type"] == f"function_call{end}"] for end in ("", "_output")
        )
        if called != answered:
            raise Refusal("No tool output found for function call.")
        roles = [item.get("role") or ("tool" if "output" in item else "assistant") for item in items]
        said, calls = self._ask("responses", body, body.get("text", {}).get("format", {}).get("schema"), roles)
        output, name, done = [], f"rs_{len(self.asked)}", {"status": "completed"}
        if said.thought:
            summary = [{"type": "summary_text", "text": said.thought}]
            output.append({"type": "reasoning", "id": name, "summary": summary, "encrypted_content": self._seal(name)})
        if said.text:
            words = {"role": "assistant", "content": [{"type": "output_text", "text": said.text, "annotations": []}]}
            output.append(
                done | words | {"type": "message", "id": "m", "phase": "commentary" if calls else "final_answer"}
            )
        for i, name, arguments in calls:
            call = {"id": f"fc_{i}", "call_id": i, "name": name, "arguments": json.dumps(arguments)}
            output.append(done | call | {"type": "function_call"})
        usage = {"input_tokens": FRESH + READ + WRITTEN, "output_tokens": OUTPUT}
        usage |= {"total_tokens": sum(usage.values()), "output_tokens_details": {"reasoning_tokens": 10}}
        usage["input_tokens_details"] = {"cached_tokens": READ, "cache_write_tokens": WRITTEN}
        reply = {"id": "r", "object": "response", "created_at": 0, "model": body["model"], "output": output}
        reply |= done | {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "usage": usage}
        if said.ending:
            reason = {"cut": "max_output_tokens", "filtered": "content_filter"}[said.ending]
            reply |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
        place = {"item_id": "m", "output_index": 0, "content_index": 0, "logprobs": []}
        events = [place | {"type": "response.output_text.delta", "delta": piece} for piece in _pieces(said.text)]
        events += [
            {"type": "response.output_item.done", "item": item, "output_index": n} for n, item in enumerate(output)
        ]
        events.append({"type": f"response.{reply['status']}", "response": reply})
        events = [event | {"sequence_number": n} for n, event in enumerate(events)]
        return _fitting(reply, openai.types.responses.Response, events, openai.types.responses.ResponseStreamEvent)

    def _messages(self, body):
        schema = body.get("output_config", {}).get("format", {}).get("schema")
        if any(bound in json.dumps(schema) for bound in _BOUNDS):
            raise Refusal("output_config.format.schema: bounds are not supported")
        prefix, roles = self._check_history(body)
        said, calls = self._ask("messages", body, schema, roles)
        blocks = [{"type": "text", "text": said.text}] * bool(said.text)
        blocks += [{"type": "tool_use", "id": i, "name": name, "input": arguments} for i, name, arguments in calls]
        if said.thought:
            blocks.insert(
                0, {"type": "thinking", "thinking": said.thought, "signature": self._seal(prefix, said.thought)}
            )
        reason = {"cut": "max_tokens", "filtered": "refusal", "": "tool_use" if calls else "end_turn"}[said.ending]
        usage = {"input_tokens": FRESH, "cache_read_input_tokens": READ, "cache_creation_input_tokens": WRITTEN}
        reply = {"id": "m", "type": "message", "role": "assistant", "model": body["model"]}
        events = [{"type": "message_start", "message": reply | {"content": [], "usage": usage | {"output_tokens": 1}}}]
        for index, block in enumerate(blocks):
            events += [event | {"index": index} for event in _block_events(block)]
        last_usage = {"input_tokens": None, "output_tokens": OUTPUT}
        events += [{"type": "message_delta", "delta": {"stop_reason": reason}, "usage": last_usage}]
        reply |= {"content": blocks, "stop_reason": reason, "usage": usage | {"output_tokens": OUTPUT}}
        events.append({"type": "message_stop"})
        return _fitting(reply, anthropic.types.Message, events, anthropic.types.RawMessageStreamEvent)

    def _check_history(self, body):
        """A signature covers the system prompt, the tools and every earlier message."""
        prefix, roles, owed, ids = [body.get("system"), body.get("tools")], [], [], []
        for message in body["messages"]:
            blocks = message["content"]
            if [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"] != owed:
                raise Refusal("`tool_use` ids were found without `tool_result` blocks immediately after")
            ids += (owed := [block["id"] for block in blocks if block["type"] == "tool_use"])
            if len(set(ids)) < len(ids) or not all(each.replace("_", "").isalnum() for each in ids):
                raise Refusal("`tool_use` ids must be unique, and match the pattern")
            for block in blocks:
                if block["type"] == "text" and not block["text"].strip():
                    raise Refusal("text content blocks must be non-empty")
                if block["type"] == "thinking" and block["signature"] != self._seal(prefix, block["thinking"]):
                    raise Refusal("Invalid `signature` in `thinking` block. It is bound to a different conversation.")
                roles.append("tool" if block["type"] == "tool_result" else message["role"])
            prefix.append(message)
        return prefix, roles


def _pieces(text):
    return [text[start : start + 7] for start in range(0, len(text), 7)]


def _block_events(block):
    if block["type"] == "tool_use":
        empty = {"input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in _pieces(json.dumps(block["input"]))]
    else:
        empty = {name: "" for name in block if name != "type"}
        deltas = [{"type": f"{name}_delta", name: piece} for name in empty for piece in _pieces(block[name])]
    yield {"type": "content_block_start", "content_block": block | empty}
    yield from ({"type": "content_block_delta", "delta": delta} for delta in deltas)
    yield {"type": "content_block_stop"}


def _fitting(reply, reply_type, events, event_type):
    def stream():
        for event in events:
            _adapter(event_type).validate_python(event, extra="forbid")
            yield event

    reply_type.model_validate(reply, extra="forbid")
    return reply, stream()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        provider, body = self.server.provider, json.loads(self.rfile.read(int(self.headers["content-length"])))
        api, kind, status = self.path.split("/")[2], "application/json", 200
        provider.headers.append(self.headers)
        try:
            reply, events = provider.answer(api, body)
        except Refusal as refusal:
            provider.refusals.append(str(refusal))
            status, reply = 400, {"type": "error", "error": {"type": "invalid_request_error", "message": str(refusal)}}
        text = json.dumps(reply)
        if body.get("stream") and status == 200:
            named = ((f"event: {event['type']}\n" if "type" in event else "", json.dumps(event)) for event in events)
            kind, text = "text/event-stream", "".join(f"{name}data: {data}\n\n" for name, data in named)
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
