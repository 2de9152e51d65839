"""Hermes' rows, which have their calls, results and schemas between tags in the text."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from camel_rp.core.backend import Json
from camel_rp.importing.incoming import text
from camel_rp.importing.messages import role_of
from camel_rp.sources.taskfile.values import parsed

_CALL, _RESULT = "tool_call", "tool_response"
# In the original dataset, a line break beside a tag may be a backslash and an n.
_PADDING = re.compile(r"\A(?:\s|\\n)++|(?<=[}\]])(?:\s|\\n)++\Z")


def has_tagged_calls(messages: list[Json]) -> bool:
    return any(f"</{_CALL}>" in _words(message) for message in messages)


def tools_in(system: str) -> list[Json]:
    """The schemas in a system prompt's <tools> tags, as a list or one a line. A mere mention of the tags is skipped."""
    for listed in _between("tools", system)[1]:
        found = whole if isinstance(whole := parsed(listed), list) else list(map(parsed, listed.splitlines()))
        if found and all(isinstance(tool, dict) for tool in found):
            return found
    return []


def as_messages(messages: list[Json], *, has_tools: bool) -> Iterator[Json]:
    """The messages with tagged calls parsed. Tags count if a result follows, or if they end an answer with tools."""
    was_called = False
    for message, following in pairwise([*messages, {}]):
        if was_called and (results := _results(message)):
            yield from results
            continue
        was_called = False
        is_answered = role_of(following) == "tool" or _results(following)
        ends_so = has_tools and _words(message).rstrip().endswith(f"</{_CALL}>")
        if role_of(message) == "assistant" and not message.get("tool_calls") and (is_answered or ends_so):
            thought, end, answer = _words(message).rpartition("</think>")
            words, tagged = _between(_CALL, answer)
            calls = list(map(parsed, tagged))
            if was_called := bool(calls) and all(isinstance(call, dict) for call in calls):
                message = message | {"content": (thought + end + words).strip(), "tool_calls": calls}
        yield message


def _results(message: Json) -> list[Json]:
    rest, tagged = _between(_RESULT, _words(message))
    return [] if rest.strip() or role_of(message) == "assistant" else list(map(_result, tagged))


def _result(tagged: str) -> Json:
    fields: Any = parsed(tagged)
    if isinstance(fields, dict) and {"name", "content"} <= fields.keys() <= {"name", "content", "tool_call_id"}:
        return {"role": "tool", "name": fields["name"], "content": text(fields["content"])}
    return {"role": "tool", "content": tagged}


def _between(tag: str, content: str) -> tuple[str, list[str]]:
    """What is outside the pairs of tags, and what is within each."""
    *closed, last = content.split(f"</{tag}>")
    pieces = [piece.rpartition(f"<{tag}>") for piece in closed]
    outside = "".join(before if opening else within for before, opening, within in pieces) + last
    return outside, [_PADDING.sub("", within).strip() for _, opening, within in pieces if opening]


def _words(message: Json) -> str:
    return content if isinstance(content := message.get("content") or message.get("value"), str) else ""
