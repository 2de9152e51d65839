"""The items of OpenAI's Responses API, as chat messages."""

from collections.abc import Iterable, Iterator

from camel_rp.core.backend import Json
from camel_rp.importing.incoming import objects, text
from camel_rp.sources.taskfile.values import parsed

_OF_THE_SERVER = {
    "web_search_call": ("action", "results"),
    "file_search_call": ("queries", "results"),
    "code_interpreter_call": ("code", "outputs"),
    "mcp_call": ("arguments", "output"),
}
"""One such item has both a call's input and its result, under these keys."""
_BOOKKEEPING = ("mcp_list_tools", "mcp_approval_request", "mcp_approval_response")


def is_item(message: Json) -> bool:
    """Whether it is an item of the Responses API other than a message, such as a call."""
    return "type" in message and not (message.get("role") or message.get("from"))


def as_messages(items: Iterable[Json]) -> list[Json]:
    """Reasoning, words and the calls that follow them are one message."""
    messages: list[Json] = []
    for message in (message for item in items for message in _converted(item)):
        last = messages[-1] if messages else {}
        goes_on = last.get("role") == message.get("role") == "assistant"
        if goes_on and message.get("tool_calls") and not message.get("content"):
            last["tool_calls"] = [*(last.get("tool_calls") or ()), *message["tool_calls"]]
            last["status"] = "incomplete" if message.get("status") == "incomplete" else last.get("status")
        else:
            messages.append(dict(message))
    return messages


def _converted(item: Json) -> Iterator[Json]:
    kind, call_id = text(item.get("type")), item.get("call_id") or item.get("id")
    if kind == "reasoning":
        parts = objects(item.get("content") or item.get("summary"), "reasoning's parts")
        if reasoning := "\n\n".join(text(part.get("text")) for part in parts):
            yield {"role": "assistant", "content": "", "reasoning": reasoning}
    elif kind in ("function_call", "custom_tool_call"):
        arguments = item.get("arguments") if kind == "function_call" else {"input": item.get("input")}
        yield _calling(call_id, item.get("name"), arguments) | {"status": item.get("status")}
    elif kind in ("function_call_output", "custom_tool_call_output"):
        yield {"role": "tool", "tool_call_id": call_id, "content": item.get("output")}
    elif kind in _OF_THE_SERVER:
        asked, answered = _OF_THE_SERVER[kind]
        arguments = item[asked] if isinstance(parsed(item.get(asked)), dict) else {asked: item.get(asked)}
        yield _calling(call_id, item.get("name") or kind.removesuffix("_call"), arguments)
        result = item.get(answered) or {key: item[key] for key in ("status", "error") if item.get(key)}
        yield {"role": "tool", "tool_call_id": call_id, "content": text(result)}
    elif kind not in _BOOKKEEPING:
        yield {"role": kind, **item} if is_item(item) else item


def _calling(call_id: object, name: object, arguments: object) -> Json:
    return {"role": "assistant", "tool_calls": [{"id": call_id, "name": name, "arguments": arguments}]}
