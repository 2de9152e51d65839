"""Replies in JSON. An endpoint without schemas may wrap one in prose, bend a type, or answer in plain words."""

import json
import re
from collections.abc import Collection
from typing import Any

from camel_rp.core.backend import Json
from camel_rp.core.replies.debris import split_reasoning
from camel_rp.core.replies.reading import json_objects
from camel_rp.text.fences import MARK
from camel_rp.text.strings import storable, trim

TEXT: Json = {"type": "string"}
TEXTS: Json = {"type": "array", "items": TEXT}
_OPENS_AS_JSON = re.compile(rf'\s*+(?:{MARK}(?:json)?\s*+)?\{{\s*+(?:"\w+"\s*+:|\}}|\Z)')


def fields_in(reply: str, names: Collection[str], telling: Collection[set[str]]) -> Json:
    """The reply's JSON object that has one of these fields, or an empty one.

    Beside prose, an object counts only if it has a whole set from `telling`, since it may be pasted material.
    """
    text = split_reasoning(reply)[1]
    wanted = [{name} for name in names] if is_meant_as_json(text) else telling
    return next((found for found in json_objects(text) if any(each <= found.keys() for each in wanted)), {})


def is_meant_as_json(text: str) -> bool:
    """Whether the text opens as a JSON object that is either broken or followed by no words."""
    if not _OPENS_AS_JSON.match(text):
        return False
    try:
        _, end = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))
    except (ValueError, RecursionError):
        return True
    return not any(map(str.isalnum, text[end:]))


def text_of(value: Any) -> str:
    return trim(storable(value if isinstance(value, str) else " ".join(texts_of(value))))


def texts_of(value: Any) -> list[str]:
    if isinstance(value, dict):
        value = [f"{name}: {each}" for name, each in value.items()]
    items = value if isinstance(value, list) else [value]
    return [text for item in items if item and (text := storable(str(item)).strip())]
