"""One message in the shape of OpenAI, TRL, Swarm or ShareGPT."""

import re
from collections.abc import Iterator
from dataclasses import replace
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
_CALLS = ("tool_call", "tool_use", "server_tool_use", "mcp_tool_use")
_GEMINI_PARTS = {
    **dict.fromkeys(("function_call", "functionCall"), "tool_call"),
    **dict.fromkeys(("function_response", "functionResponse"), "tool_call_response"),
}
_THOUGHT = re.compile(r"\s*<think>.*?</think>\s*", re.DOTALL)


def is_message(row: Any) -> bool:
    return isinstance(row, dict) and (
        ("role" in row and not row.keys().isdisjoint(("content", "tool_calls", "function_call", "parts")))
        or row.keys() >= {"from", "value"}
    )


def plain_words(message: Json) -> Said | None:
    """A shortcut for the usual message, which has only a role and a text. None for any other."""
    role, content = message.get("role") or message.get("from"), message.get("content") or message.get("value")
    if len(message) == 2 and isinstance(content, str) and isinstance(role, str) and role in _IN_WORDS:
        return Said(_ROLES[role], content)
    return None


def read_message(message: Json) -> Iterator[Said]:
    """Read one message. It gives several if it holds several tools' results."""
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
        yield from _in_parts(content, said)
        return
    else:
        said.content = text(content) or text(message.get("refusal"))
    yield said


def role_of(message: Json) -> str:
    """The message's role under our name for it. Empty if it is unknown."""
    return _ROLES.get(_given_role(message), "")


def _given_role(message: Json) -> str:
    return text(message.get("role") or message.get("from")).strip().lower()


def words_of(content: Any) -> str:
    """The words of a message's content, which is a text or a list of parts."""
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
    return isinstance(content, list) and bool(content) and all(map(_is_of_a_result, content))


def _is_of_a_result(part: Any) -> bool:
    kinds = ("text", "input_text", "tool_call_response", "tool_result")
    return isinstance(part, dict) and (part.get("type") in kinds or not _GEMINI_PARTS.keys().isdisjoint(part))


def _in_parts(given: list[Any], said: Said) -> Iterator[Said]:
    """Read content that is in parts. Each tool result becomes a message, and splits the answer around it."""
    parts, words, has_results = list(map(_typed, given)), list[str](), False
    # Anthropic cuts a sentence into parts where a citation begins and ends.
    between = "" if any(part.get("citations") for part in parts) else "\n"
    for part in parts:
        kind = text(part["type"])
        if kind in _WORDS:
            words.append(_first(part, "text", "content", "refusal", "value"))
        elif kind in ("reasoning", "thinking"):
            said.reasoning += _first(part, "content", "thinking", "text", "value")
        elif kind in _CALLS:
            said.calls += map(call_of, objects(part.get("value") or {"args": part.get("input")} | part, "tool calls"))
        elif kind == "tool_call_response" or kind.endswith("tool_result"):
            if said.calls:
                yield replace(said, content=between.join(words))
                said, words = replace(said, calls=[], reasoning=""), []
            has_results = True
            yield _result(part)
        elif kind != "redacted_thinking":
            raise not_text(kind)
    said.content = between.join(words)
    if said.content or said.calls or not has_results:
        yield said


def _result(part: Json) -> Said:
    if _is_in_parts(part.get("content"), "tool"):
        result = words_of(part["content"])
    else:
        result = _first(_readable(part), "response", "result", "content")
    call_id, has_failed = _first(part, "id", "tool_use_id"), bool(part.get("is_error"))
    return Said("tool", result, _first(part, "name"), call_id=call_id, has_failed=has_failed)


def _readable(part: Json) -> Json:
    """A web search result without its encrypted pages, which only Anthropic can read."""
    if part["type"] != "web_search_tool_result" or not isinstance(pages := part.get("content"), list):
        return part
    return {"content": [{key: cell for key, cell in page.items() if key != "encrypted_content"} for page in pages]}


def not_text(kind: Any) -> Unreadable:
    return Unreadable(f"a message has a part that is not text ({text(kind)[:30]!r}). A run holds only text.")


def _typed(part: Any) -> Json:
    """The part with a `type`, which a bare text and Gemini's parts lack."""
    if not isinstance(part, dict):
        return {"type": "text", "text": part}
    if part.get("type"):
        return part
    for key, kind in _GEMINI_PARTS.items():
        if part.get(key):
            return {**part[key], "type": kind}
    if code := part.get("executableCode") or part.get("executable_code"):
        return {"type": "tool_call", "name": "code_execution", "args": code}
    if outcome := part.get("codeExecutionResult") or part.get("code_execution_result"):
        return {"type": "tool_call_response", "response": outcome}
    return part | {"type": "unknown" if part.get("text") is None else "reasoning" if part.get("thought") else "text"}


def _first(message: Json, *keys: str) -> str:
    for key in keys:
        if key in message and (found := text(message[key])):
            return found
    return ""
