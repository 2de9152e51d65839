"""JSON as endpoints send it: any field may be absent, null or of another type."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import orjson

from camel_rp.core.backend import Json
from camel_rp.text.strings import storable

_NUMBER = (int, float)


@dataclass(slots=True)
class Answer:
    status: int
    headers: Mapping[str, str]
    body: Any
    """The parsed JSON, or else the text."""
    streamed: bool = False


def encode(body: Any) -> bytes:
    try:
        return orjson.dumps(body)
    except orjson.JSONEncodeError:  # A lone surrogate, or an integer past 64 bits.
        return storable(json.dumps(body, ensure_ascii=False, default=str)).encode()


def decode(data: bytes) -> Any:
    """The JSON, or else the text. orjson would refuse a whole reply for one lone surrogate or NaN."""
    text = data.decode(errors="replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def objects_in(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def whole_number(value: Any) -> int:
    """The value as a count, or 0 if it is not a plausible one."""
    return int(value) if isinstance(value, _NUMBER) and 0 < value < 2**32 else 0


def first_choice(body: Any) -> Json:
    choices = as_object(body).get("choices")
    return as_object(choices[0]) if choices and isinstance(choices, list) else {}


def text_of(content: Any, kind: str = "text") -> str:
    """The text of a string, or of the parts of one kind in a list."""
    if isinstance(content, list):
        return "".join(text_of(part.get(kind)) for part in map(as_object, content) if part.get("type", kind) == kind)
    return content if isinstance(content, str) else ""
