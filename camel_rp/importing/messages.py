"""One message in the shape of OpenAI, TRL, Swarm or ShareGPT."""

import re
from collections.abc import Iterator
from typing import Any

from camel_rp.core.backend import Json
from camel_rp.core.given import Said
from camel_rp.importing.flaws import flaw_of
from camel_rp.importing.incoming import call_of, objects, text, unix_time
from camel_rp.sources.taskfile.origin import Unreadable
from camel_rp.sources.taskfile.values import parsed

_CALLERS = ("function_call", "tool_call")
_ROLES = {
    **dict.fromkeys(("user", "human", "prompter"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "bing", "bard", "model", "bot", "ai", *_CALLERS), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function", "observation", "function_response", "tool_response", "ipython"), "tool"),
}
_IN_WORDS = {given for given, role in _ROLES.items() if role != "tool" and given not in _CALLERS}
_WORDS = ("text", "input_text", "output_text", "refusal")
_THOUGHT = re.compile(r"\s*<think>.*?</think>\s*", re.DOTALL)


def is_message(row: Any) -> bool:
    return isinstance(row, dict) and (
        ("role" in row and not row.keys().isdisjoint(("content", "tool_calls", "function_call", "parts")))
        or row.keys() >= {"from", "value"}
    )


def plain_words(message: Json) -> Said | None:
    """Most messages have a role and a text, and nothing else to look for."""
    role, content = message.get("role") or message.get("from"), message.get("content") or message.get("value")
    if len(message) == 2 and isinstance(content, str) and isinstance(role, str) and role in _IN_WORDS:
        return Said(_ROLES[role], content)
    return None


def read_message(message: Json) -> Iterator[Said]:
    """Several, if it holds several tools' results."""
    given = _given_role(message)
    if given not in _ROLES:
        problem = f"an unknown role ({given[:30]!r})" if given else "no role"
        raise Unreadable(f"a message has {problem}. Give it user, assistant, system or tool.")
    said = Said(_ROLES[given], speaker=_first(message, "name", "sender", "speaker", "tool_name").strip())
    said.reasoning = _first(message, "reasoning_content", "reasoning", "thinking")
    said.started = unix_time(_first(message, "timestamp", "created_at"))
    said.call_id = text(message.get("tool_call_id"))
    said.flaw = flaw_of(message) if said.role == "assistant" else ""
    if calls := message.get("tool_calls") or message.get("function_call"):
        said.calls = list(map(call_of, objects(calls, "tool calls")))
    content: Any = next(
        (message[key] for key in ("content", "value", "parts", "text") if message.get(key) is not None), ""
    )
    if given in _CALLERS:
        thought = _THOUGHT.match(content := text(content))
        said.content = thought[0] if thought else ""
        said.calls = list(map(call_of, objects(content.removeprefix(said.content), "tool calls")))
    elif _is_in_parts(content, said.role):
        results = list(_take_parts(content, said))
        yield from results
        if results and not (said.content or said.calls):
            return
    else:
        said.content = text(content) or text(message.get("refusal"))
    yield said


def role_of(message: Json) -> str:
    """Empty if it is unknown."""
    return _ROLES.get(_given_role(message), "")


def _given_role(message: Json) -> str:
    return text(message.get("role") or message.get("from")).strip().lower()


def words_of(content: Any) -> str:
    """Of a text, or of a list of parts."""
    if content is None:
        return ""
    return "\n".join(said.content for said in read_message({"role": "system", "content": content}))


def results_in(value: str, calls: int) -> list[str]:
    """ShareGPT has the results of calls that were made at once as one list."""
    found = parsed(value)
    is_split = calls > 1 and isinstance(found, list) and len(found) == calls
    return found if is_split and all(isinstance(each, str) for each in found) else [value]


def _is_in_parts(content: Any, role: str) -> bool:
    if role != "tool":
        return isinstance(content, list)
    # A tool's own result may be any list.
    kinds = (
        [part.get("type") if isinstance(part, dict) else None for part in content] if isinstance(content, list) else []
    )
    return bool(kinds) and all(kind in ("text", "tool_call_response", "tool_result") for kind in kinds)


def _take_parts(parts: list[Any], said: Said) -> Iterator[Said]:
    """Words, reasoning and calls go into `said`. Results are messages of their own."""
    words = []
    for part in parts:
        part = _typed(part)
        kind = part["type"]
        if kind in _WORDS:
            words.append(_first(part, "text", "content", "refusal", "value"))
        elif kind in ("reasoning", "thinking"):
            said.reasoning += _first(part, "content", "thinking", "text", "value")
        elif kind in ("tool_call", "tool_use"):
            said.calls += map(call_of, objects(part.get("value") or {"args": part.get("input")} | part, "tool calls"))
        elif kind in ("tool_call_response", "tool_result"):
            is_nested = _is_in_parts(part.get("content"), "tool")
            result = words_of(part["content"]) if is_nested else _first(part, "response", "result", "content")
            call_id, has_failed = _first(part, "id", "tool_use_id"), bool(part.get("is_error"))
            yield Said("tool", result, _first(part, "name"), call_id=call_id, has_failed=has_failed)
        else:
            raise Unreadable(f"a message has a part that is not text ({text(kind)[:30]!r}). A run holds only text.")
    said.content = "\n".join(words)


def _typed(part: Any) -> Json:
    """A bare text has no type, and nor have Gemini's parts, which have one key that tells it."""
    if not isinstance(part, dict):
        return {"type": "text", "text": part}
    if part.get("type"):
        return part
    for key, kind in (("function_call", "tool_call"), ("function_response", "tool_call_response")):
        if part.get(key):
            return {**part[key], "type": kind}
    return part | {"type": "unknown" if part.get("text") is None else "reasoning" if part.get("thought") else "text"}


def _first(message: Json, *keys: str) -> str:
    for key in keys:
        if key in message and (found := text(message[key])):
            return found
    return ""
