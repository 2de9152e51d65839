"""The reasoning that goes back to a model with its earlier messages, as far as the provider will take it."""

from collections.abc import Container, Iterator
from hashlib import sha256
from typing import Any

import orjson

from camel_rp.backends.wire import objects_in, text_of
from camel_rp.core.backend import Json, Request
from camel_rp.core.requests import digest

ITEMS, BLOCKS, DETAILS = "response_items", "content_blocks", "reasoning_details"
"""Fields of a reply's echo, with reasoning that only its maker can read: from Responses, Messages and OpenRouter."""
SEALED = (ITEMS, BLOCKS, DETAILS)
IN_WORDS = ("reasoning_content", "reasoning")
_WRITTEN_UNDER = "written_under"
_READS = {"chat": (DETAILS, *IN_WORDS), "responses": (ITEMS,), "messages": (BLOCKS,)}
_ECHOES = frozenset((*SEALED, *IN_WORDS, _WRITTEN_UNDER))


def binding(echo: Json, request: Request) -> Json:
    """A hash of the request, to keep with Claude's thinking, whose signature is valid only after the same messages."""
    if BLOCKS not in echo and not any(map(_is_claudes, objects_in(echo.get(DETAILS)))):
        return {}
    *_, whole = _prefixes(request)
    return {_WRITTEN_UNDER: whole}


def with_usable_reasoning(request: Request, api: str, refused: Container[str]) -> list[Json]:
    """The messages, without reasoning that is another API's, or was refused, or was signed under other messages.

    The last happens after a repair, since the note is not kept, and when a window moves or a prompt changes.
    """
    messages, prefixes = list(request.messages), list[str]()
    for position, message in enumerate(messages):
        if _ECHOES.isdisjoint(message):
            continue
        usable = [name for name in _READS[api] if name in message and not (refused and _is_in(refused, name, message))]
        if _WRITTEN_UNDER in message:
            prefixes = prefixes or list(_prefixes(request))
            if message[_WRITTEN_UNDER] != prefixes[position]:
                usable = []
        messages[position] = {name: value for name, value in message.items() if name in usable or name not in _ECHOES}
    return messages


def seals_in(messages: list[Json]) -> set[str]:
    """A short name for each piece of sealed reasoning, by which it is known as refused."""
    return {digest(message[name]) for message in messages for name in SEALED if name in message}


def _is_in(refused: Container[str], name: str, message: Json) -> bool:
    return (digest(message[name]) if name in SEALED else name) in refused


def _is_claudes(detail: Json) -> bool:
    maker = text_of(detail.get("format"))
    return maker.startswith("anthropic") or (maker in ("", "unknown") and bool(detail.get("signature")))


def _prefixes(request: Request) -> Iterator[str]:
    """A hash of all that stands before each message, and then of the whole."""
    running = sha256()
    parts: list[Any] = [request.tools, *request.messages]
    for part in parts:
        running.update(orjson.dumps(part, option=orjson.OPT_SORT_KEYS))
        yield running.hexdigest()[:16]
