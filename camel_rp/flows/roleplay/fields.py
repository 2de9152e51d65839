"""Replies in JSON. An endpoint without schemas may wrap one in prose, bend a type, or answer in plain words."""

import re
from collections.abc import Collection
from typing import Any

from camel_rp.core.backend import Json, Reply
from camel_rp.core.replies.debris import split_reasoning
from camel_rp.core.replies.reading import json_objects
from camel_rp.text.fences import MARK
from camel_rp.text.strings import storable, trim

TEXT: Json = {"type": "string"}
TEXTS: Json = {"type": "array", "items": TEXT}
_OPENS_AS_JSON = re.compile(rf'\s*+(?:{MARK}(?:json)?\s*+)?\{{\s*+(?:"\w+"\s*+:|\}}|\Z)')


def fields_in(reply: Reply, names: Collection[str], telling: Collection[str]) -> Json:
    """Empty if it has none. Beside prose, an object counts only by a `telling` name: another may be pasted material."""
    text = split_reasoning(reply.text)[1]
    wanted = names if _OPENS_AS_JSON.match(text) else telling
    return next((found for found in json_objects(text) if not found.keys().isdisjoint(wanted)), {})


def is_broken_json(text: str) -> bool:
    """Of a reply in which `fields_in` found nothing."""
    return bool(_OPENS_AS_JSON.match(text))


def text_of(value: Any) -> str:
    return trim(storable(value if isinstance(value, str) else " ".join(texts_of(value))))


def texts_of(value: Any) -> list[str]:
    if isinstance(value, dict):
        value = [f"{name}: {each}" for name, each in value.items()]
    items = value if isinstance(value, list) else [value]
    return [text for item in items if item and (text := storable(str(item)).strip())]
