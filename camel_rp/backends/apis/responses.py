"""OpenAI's Responses API, with nothing stored there."""

from dataclasses import replace

from camel_rp.backends.apis.base import Api, caps_in, completion, in_order, shared_fields
from camel_rp.backends.reasoning import ITEMS
from camel_rp.backends.wire import Answer, as_object, objects_in, text_of, whole_number
from camel_rp.core.backend import Json
from camel_rp.core.requests import digest

_LONGEST_CALL_ID = 64
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_LASTING_ERRORS = ("invalid_prompt", "data_residency_mismatch")


def _write(chat: Json) -> Json:
    body = shared_fields(chat) | {"input": [item for message in chat["messages"] for item in _items(message)]}
    if caps := caps_in(chat):
        body["max_output_tokens"] = min(caps.values())
    if tools := chat.get("tools"):
        # Left to itself, this API makes a tool strict, and every optional argument a required one.
        body["tools"] = [
            {"type": "function", "strict": False, **tool["function"]} if "function" in tool else tool for tool in tools
        ]
    if wanted := as_object(chat.get("response_format")):
        wanted = {"type": wanted.get("type"), **as_object(wanted.get("json_schema"))}
        body["text"] = as_object(body.get("text")) | {"format": wanted}
    if effort := chat.get("reasoning_effort"):
        body["reasoning"] = as_object(body.get("reasoning")) | {"effort": effort}
    return body


def _items(message: Json) -> list[Json]:
    role, text = message["role"], message["content"] or ""
    if role == "tool":
        return [{"type": "function_call_output", "call_id": _call_id(message["tool_call_id"]), "output": text}]
    words: Json = {"type": "message", "role": role, "content": text}
    if role != "assistant":
        return [words]
    outline = message.get(ITEMS, [])
    if any(place["type"] == "message" and "content" not in place for place in outline):
        words["content"] = [{"type": "output_text", "text": text, "annotations": []}]
    calls = [
        {"type": "function_call", "call_id": _call_id(call["id"]), **call["function"]}
        for call in message.get("tool_calls", ())
    ]
    return in_order(outline, {"message": [words] if text else [], "function_call": calls})


def _call_id(given: str) -> str:
    return given if 0 < len(given) <= _LONGEST_CALL_ID else digest(given)


def _read(answer: Answer, chat: Json) -> Answer:
    body = as_object(answer.body)
    if as_object(body.get("error")).get("code") in _LASTING_ERRORS and answer.status < 300:
        return replace(answer, status=400)
    if answer.status >= 300 or not isinstance(body.get("output"), list):
        return answer
    usage = as_object(body.get("usage"))
    usage = usage | {
        "prompt_tokens": usage.get("input_tokens"),
        "completion_tokens": usage.get("output_tokens"),
        "prompt_tokens_details": usage.get("input_tokens_details"),
    }
    message = _message(objects_in(body["output"]))
    finish = _finish(body, chat) or ("tool_calls" if message["tool_calls"] else "stop")
    kept = {"error": body.get("error"), "service_tier": body.get("service_tier")}
    return replace(answer, body=completion(message, finish, usage) | kept)


def _finish(response: Json, chat: Json) -> str:
    """The finish reason in the chat API's terms. Empty if the reply is whole."""
    status = response.get("status") or "completed"
    if status == "incomplete":
        reason = text_of(as_object(response.get("incomplete_details")).get("reason"))
        return "length" if reason in ("", "max_output_tokens") else reason
    if status != "completed":
        return "error"
    # llama.cpp calls a reply completed also when the cap has cut it off.
    written = whole_number(as_object(response.get("usage")).get("output_tokens"))
    return "length" if written in caps_in(chat).values() else ""


def _message(output: list[Json]) -> Json:
    has_answer = any(item.get("type") == "message" and item.get("phase") != "commentary" for item in output)
    thoughts, texts, refusals, calls, outline = [], [], [], [], []
    for item in output:
        kind, content = item.get("type"), item.get("content")
        place = {name: item[name] for name in ("type", "id", "status", "phase") if item.get(name)}
        if kind == "reasoning":
            parts = objects_in(content) or objects_in(item.get("summary"))
            thoughts += [text_of(part.get("text")) for part in parts]
            # An item with neither only refers to reasoning that the server did not store.
            if item.get("encrypted_content") or content:
                outline.append({name: value for name, value in item.items() if value is not None})
        elif kind == "message":
            said = "".join(text_of(part.get("text")) for part in objects_in(content))
            refusals += [text_of(part.get("refusal")) for part in objects_in(content)]
            if has_answer and item.get("phase") == "commentary":
                thoughts.append(said)
                outline.append(place | {"role": "assistant", "content": objects_in(content)})
            else:
                texts.append(said)
                outline.append(place)
        elif kind == "function_call":
            calls.append({"id": item.get("call_id"), "function": item})
            outline.append(place)
    content = [{"text": "\n\n".join(texts)}, {"thinking": "\n\n".join(thoughts)}, {"refusal": "".join(refusals)}]
    has_reasoning = any(place["type"] == "reasoning" for place in outline)
    return {"content": content, "tool_calls": calls, ITEMS: outline if has_reasoning else []}


class _Events:
    def __init__(self) -> None:
        self.finish = ""
        self._response: Json = {}
        self._items: list[Json] = []

    def add(self, event: Json) -> str:
        kind = event.get("type")
        if kind in _ENDINGS:
            self.finish, self._response = kind, as_object(event.get("response"))
        elif kind == "response.output_item.added":
            self._response = {"status": "in_progress", "output": []}
        elif kind == "response.output_item.done":
            self._items.append(as_object(event.get("item")))
        return text_of(event.get("delta")) if kind == "response.output_text.delta" else ""

    def body(self) -> Json:
        """An item's encrypted reasoning is whole only in the event that ends the item."""
        has_all = self._items and len(self._items) >= len(objects_in(self._response.get("output")))
        return self._response | {"output": self._items} if has_all else self._response


API = Api(
    "responses", "responses", _Events, _write, _read, usual={"store": False, "include": ["reasoning.encrypted_content"]}
)
